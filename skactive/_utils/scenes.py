"""Which rows are shots of one scene. A model that has seen one has as good as seen them all."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from skactive._utils.label_matrix import label_codes

# Of the median squared distance between rows. On real photos it takes in most second shots
# that are reframed by a tenth, and few pairs of distinct things.
COPY_DISTANCE = 0.25
FRACTIONS = 1, 1 / 4, 1 / 16  # Of that distance, tried in turn.
MAX_DISAGREEMENT = 0.3  # Between copies' classes, where that of any two rows is 1.
WIDE = 64  # In fewer effective dimensions, rows lie close together without being copies.
MEDIAN_SQUARED_NORMAL = 0.455
ROUNDING = 1e-5  # Of the median squared length.

# These bound time and memory.
MAX_SAMPLE_ROWS = 512
BLOCK_ROWS = 1024
MAX_COMPARED_SCENES = 4096


def find_scenes(points: Tensor, codes: np.ndarray) -> np.ndarray:
    """Return a number for each row, from 0, which it shares with its near-copies.

    Copies have one class, but for slips. Where near rows often differ in class, as the parts before
    a fixed camera do, what counts is finer than their distance, and only nearer rows are copies.
    """
    points = points.cpu()
    points = (points - points.mean(dim=0)).float()
    distance = _copy_distance(points)
    by_chance = 1 - np.square(np.bincount(codes) / len(codes)).sum()
    for fraction in FRACTIONS:
        first_shot = _first_shots(points, fraction * distance)
        n_copies = np.count_nonzero(first_shot != np.arange(len(codes)))
        if np.count_nonzero(codes != codes[first_shot]) <= MAX_DISAGREEMENT * by_chance * n_copies:
            return np.unique(first_shot, return_inverse=True)[1]
    return np.arange(len(codes))


def _first_shots(points: Tensor, reach: float) -> np.ndarray:
    """Return for each row the first of its scene, whose squared distance is within `reach`.

    Only first rows draw others in, so a dense cloud is not joined up by a chain of neighbours.
    """
    first_shot = np.arange(len(points))
    firsts = first_shot[:0]
    for block in np.split(np.arange(len(points)), range(BLOCK_ROWS, len(points), BLOCK_ROWS)):
        compared = np.r_[firsts[-MAX_COMPARED_SCENES:], block]
        is_near = _squared_distances(points[block], points[compared]).numpy() <= reach
        is_first = np.ones(len(compared), dtype=bool)
        for own_place, row, near in zip(range(-len(block), 0), block, is_near, strict=True):
            earlier = np.flatnonzero(near[:own_place] & is_first[:own_place])
            if len(earlier):
                first_shot[row] = compared[earlier[0]]
                is_first[own_place] = False
        firsts = compared[is_first]
    return first_shot


def share_of_scene(scenes: np.ndarray) -> np.ndarray:
    """Return a weight for each row, so that each scene's add up to 1."""
    return 1 / np.bincount(scenes)[scenes]


def in_lone_scenes(scenes: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Return the mask of rows whose scene has most of some class's labels, as a lone label's has.

    With such a scene left out, the class is as good as unknown. `codes` may be a matrix of labels.
    """
    if codes.ndim == 2:
        return np.any([in_lone_scenes(scenes, (each == 1).astype(int)) for each in codes.T], axis=0)
    pairs = scenes * (codes.max() + 1) + codes
    _, pair_of_row, pair_sizes = np.unique(pairs, return_inverse=True, return_counts=True)
    has_most = pair_sizes[pair_of_row] > np.bincount(codes)[codes] / 2
    return np.isin(scenes, scenes[has_most])


def split_lone_scenes(scenes: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Return the scenes, with each row of a lone one in a scene of its own.

    A class whose rows are all alike may be one scene or many. Judged without any of them, each of
    its labels would look wrong.
    """
    apart = scenes.max() + 1 + np.arange(len(scenes))
    return np.unique(np.where(in_lone_scenes(scenes, codes), apart, scenes), return_inverse=True)[1]


def scenes_to_judge_by(points: Tensor, y: np.ndarray) -> np.ndarray:
    """Return the scenes whose rows must not vouch for each other, in a review or as familiar."""
    return split_lone_scenes(find_scenes(points, label_codes(y)), y)


def _copy_distance(centred: Tensor) -> float:
    """Return the squared distance within which two rows are near-copies."""
    if len(centred) < 2:
        return 0.0
    sample = centred[np.random.default_rng(0).permutation(len(centred))[:MAX_SAMPLE_ROWS]]
    pairs = tuple(torch.triu_indices(len(sample), len(sample), 1, device="cpu"))
    directions = normalize(sample, eps=1e-30)
    # Medians, so that the copies themselves have no say. A cosine's variance is 1 / dimensions.
    usual_distance = float(_squared_distances(sample, sample)[pairs].median())
    usual_square = float((directions @ directions.T)[pairs].square().median())
    dimensions = MEDIAN_SQUARED_NORMAL / max(usual_square, 1e-12)
    wideness = min(dimensions, centred.shape[1], WIDE) / WIDE
    rounding = ROUNDING * float(sample.square().sum(dim=1).median())
    return max(COPY_DISTANCE * wideness * usual_distance, rounding)


def _squared_distances(rows: Tensor, others: Tensor) -> Tensor:
    lengths = rows.square().sum(dim=1)[:, None] + others.square().sum(dim=1)
    return lengths.addmm_(rows, others.T, alpha=-2)
