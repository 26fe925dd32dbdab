"""A first batch, for when there is no model to ask."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import pairwise_distances
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.random_projection import SparseRandomProjection
from skorch import NeuralNet

from skactive._inference import (
    NET_TAKES_NO_PATHS,
    Pretrained,
    SelfPreparingNet,
    as_matrix,
    check_finite_rows,
    searched,
    split_template,
    unsupervised,
)
from skactive._pool import (
    Batch,
    Pool,
    Selection,
    check_even_rows,
    concatenate,
    holds_paths,
    n_rows,
    naming_bad_rows,
    rows_of,
    to_host,
)
from skactive._query._steps import QueryResult, check_picks
from skactive._query._strategy import Strategy
from skactive._utils.devices import full_precision
from skactive._utils.parts import in_parts
from skactive._utils.seeds import seeded

MIN_SAMPLE_ROWS = 2000
ROWS_PER_CLUSTER = 10
MAX_FEATURES = 1024
MAX_CLUSTERS = 1000
CENTRES_AT_ONCE = 256


def at_random(selection: Selection, n: int, seed: int) -> QueryResult:
    rng = np.random.default_rng(seed)
    return QueryResult(rng.permutation(selection.sample(n, rng)), np.ones(n))


def spread_over(
    estimator: Any,
    strategy: Strategy,
    pool: Pool,
    selection: Selection,
    labelled: Batch,
    n: int,
    seed: int,
) -> QueryResult:
    """Pick from a sample: as the strategy says, or by k-means, whose scores are the shares."""
    rng = np.random.default_rng(seed)
    positions = selection.sample(max(MIN_SAMPLE_ROWS, ROWS_PER_CLUSTER * n), rng)
    if labelled is not None:
        chosen = np.random.default_rng(seed).permutation(n_rows(labelled))[:MIN_SAMPLE_ROWS]
        labelled = rows_of(labelled, chosen)
    points, known = np.split(_points(estimator, pool, positions, labelled, seed), [len(positions)])
    order = rng.permutation(len(positions))  # So that ties are not settled by pool order.
    positions, points = positions[order], points[order]
    method: Callable[..., Any] = strategy.select_unlike if len(known) else strategy.select_first
    arguments = [torch.from_numpy(each) for each in (points, known) if len(each)]
    with torch.no_grad(), full_precision():
        picks = method(*arguments, n, rng)
    if picks is not None:
        return QueryResult(positions[check_picks(picks, method, n, len(points))], np.ones(n))
    chosen, sizes = _cluster_centres(points, n, seed)
    return QueryResult(positions[chosen], sizes / len(points))


def _cluster_centres(points: np.ndarray, n: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the points nearest `n` k-means centres, and their clusters' sizes, largest first."""
    if n > MAX_CLUSTERS:  # k-means is quadratic in the batch, so cut across the longest axis.
        with np.errstate(invalid="ignore"):  # The points may all be equal.
            order = np.argsort(PCA(1, random_state=seed).fit_transform(points)[:, 0], kind="stable")
        cut = len(order) * (n // 2) // n
        halves = [(order[:cut], n // 2), (order[cut:], n - n // 2)]
        found = [(rows, *_cluster_centres(points[rows], count, seed)) for rows, count in halves]
        sizes = np.concatenate([sizes for _, _, sizes in found])
        ranks = np.argsort(-sizes, kind="stable")
        return np.concatenate([rows[picks] for rows, picks, _ in found])[ranks], sizes[ranks]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Fewer distinct rows than clusters.
        kmeans = KMeans(n, n_init=1, random_state=seed).fit(points)
    sizes = np.bincount(kmeans.labels_, minlength=n)
    clusters = np.argsort(-sizes, kind="stable")
    chosen: list[int] = []
    for centres in in_parts(kmeans.cluster_centers_[clusters], CENTRES_AT_ONCE):
        for distances in pairwise_distances(centres, points):
            distances[chosen] = np.inf
            chosen.append(int(distances.argmin()))
    return np.array(chosen), sizes[clusters]


def _points(
    estimator: Any, pool: Pool, positions: np.ndarray, labelled: Batch, seed: int
) -> np.ndarray:
    """The sample and then any `labelled` rows, as the classifier would see them without labels."""
    transformers, final = split_template(estimator)
    inner, final = split_template(searched(final))
    transformers = transformers + inner
    steps = unsupervised(transformers)
    if isinstance(final, Pretrained) and len(steps) == len(transformers):
        steps.append(FunctionTransformer(final._features))
    elif isinstance(final, NeuralNet) and not transformers and holds_paths(pool.first_row):
        if not isinstance(final, SelfPreparingNet):
            raise ValueError(NET_TAKES_NO_PATHS)
        steps.append(FunctionTransformer(final._as_array))
    parts = []
    for block, rows in pool.stream(pool.blocks(positions)):
        check_finite_rows(estimator, rows, pool.name, block)
        if not steps:
            check_even_rows(rows, block, pool.name)
        parts.append(to_host(rows) if steps else _projected(rows, seed))
    if labelled is not None:
        parts.append(to_host(labelled) if steps else _projected(labelled, seed))
    if not steps:
        return np.concatenate(parts)
    rows = concatenate(parts)
    sample = rows_of(rows, slice(len(positions)))
    with seeded(seed), naming_bad_rows(sample, positions, pool.name):
        return _projected(make_pipeline(*steps).fit_transform(rows), seed)


def _projected(rows: Batch, seed: int) -> np.ndarray:
    """Return the rows as dense vectors, randomly projected if they are long."""
    matrix: Any = rows if sparse.issparse(rows) else as_matrix(rows)
    if matrix is None:
        raise ValueError(
            "While there is no model, query clusters the rows, but these are not "
            'numbers. Put a transformer before the classifier, or use strategy="random".'
        )
    if not sparse.issparse(matrix):
        matrix = np.nan_to_num(matrix, copy=False)
    if matrix.shape[1] > MAX_FEATURES:
        projection = SparseRandomProjection(MAX_FEATURES, dense_output=True, random_state=seed)
        matrix = projection.fit_transform(matrix)
    return matrix.toarray() if sparse.issparse(matrix) else matrix
