"""How unlike the labelled rows a row is."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, TransformerMixin
from torch import Tensor
from torch.nn.functional import normalize

from skactive._inference import split_pipeline, transform_rows
from skactive._pool import Pool, take
from skactive._utils.parts import in_parts
from skactive._utils.scenes import scenes_to_judge_by
from skactive.inspection._guesser import PART_ROWS
from skactive.inspection._search import MAX_SAMPLE_ROWS, opened, using
from skactive.strategies import (
    Context,
    CosineSpace,
    Plan,
    Rows,
    Strategy,
    nearest_cosine,
    to_device,
)

MAX_KEPT_ROWS = 2048
COPY_COSINE = 1 - 1e-5
ROUNDING = 1e-6  # Of a cosine.


def novelty(learner: Any, X: Any) -> np.ndarray:
    """Return how unlike every labelled row each row is, from 0 to 1.

    It is the share of the labelled rows that are nearer to another label than this row is to any.
    A label's near-copies don't count as other labels. So above 0.95, a row is stranger than
    nineteen labels in twenty, and its prediction is a guess.

    Distances are between the model's embeddings. Those from :class:`~skactive.models.PoolFeatures`
    make a row from far outside the pool look ordinary, so a model from ``skactive train`` measures
    on its backbone's output too, and gives the larger.

    Parameters
    ----------
    learner : ActiveLearner, or a Pipeline that ends in one
        Fitted on two classes or more.
    X : pool
        The rows.

    Returns
    -------
    ndarray of shape (rows,)

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.linear_model import LogisticRegression
    >>> from skactive import ActiveLearner
    >>> X, y = load_iris(return_X_y=True)
    >>> learner = ActiveLearner(LogisticRegression()).fit(X / 8, y)
    >>> novelty(learner, np.array([X[0] / 8, [0, 1, 0, 1]]))
    array([0., 1.])
    """
    steps, last = split_pipeline(learner)
    for at, step in enumerate(steps):
        if isinstance(step, LabelledBlocks):
            parts = in_parts(np.arange(len(Pool(X, "X"))), PART_ROWS)
            blocks = (transform_rows(steps[:at], take(X, part)) for part in parts)
            return np.concatenate(
                [step.novelty(each, last, transform_rows(steps[at:], each)) for each in blocks]
            )
    learner, X = opened(learner, X)
    return using(learner, _Novelty()).score_samples(X)


class LabelledBlocks(TransformerMixin, BaseEstimator):
    """A step that changes nothing, and remembers the backbone's output for the labelled images.

    Pool features keep only what varies within the pool. So they show a new class of its kind, but
    make an image of quite another kind look ordinary.
    """

    def fit(self, X: Mapping[str, np.ndarray], y: Any) -> Self:
        known = _directions(X)[:MAX_KEPT_ROWS]
        codes = np.unique(y, return_inverse=True)[1][:MAX_KEPT_ROWS]
        self.known_ = known.half().numpy()
        self.scenes_ = scenes_to_judge_by(known, codes)
        return self

    def transform(self, X: Any) -> Any:
        return X

    def novelty(self, blocks: Mapping[str, np.ndarray], learner: Any, features: Any) -> np.ndarray:
        """Return the larger of the novelties of some images' `blocks` and of their `features`."""
        known = normalize(torch.tensor(self.known_).float())
        own = _rank(_directions(blocks), known, _usual_cosines(known, self.scenes_))
        return np.maximum(own.numpy(), novelty(learner, features))


class _Novelty(Strategy):
    def plan_query(self) -> Plan:
        return Plan(score=["embeddings"], multi_label=True)

    def prepare(self, context: Context) -> None:
        if len(context.labels) < 2:
            raise ValueError("Novelty is measured against the labelled rows, so it needs some.")
        embeddings = context.labelled.embeddings
        self.space = CosineSpace(_some(embeddings), shorten=False)
        self.known = self.space(embeddings)
        self.usual = _usual_cosines(self.known, scenes_to_judge_by(embeddings, context.labels))

    def score(self, chunk: Rows) -> Tensor:
        return _rank(self.space(chunk.embeddings), self.known, self.usual)


def _directions(blocks: Mapping[str, np.ndarray]) -> Tensor:
    return normalize(torch.cat([normalize(torch.tensor(rows)) for rows in blocks.values()], dim=1))


def _some(rows: Tensor) -> Tensor:
    return rows[:: 1 + len(rows) // MAX_SAMPLE_ROWS]


def _usual_cosines(known: Tensor, scenes: np.ndarray) -> Tensor:
    """Return some labelled rows' cosines to the nearest that is no copy, nor of the same scene."""
    cosines = _some(known) @ known.T
    scene = to_device(scenes, known.device)
    is_copy = (cosines > COPY_COSINE) | (_some(scene)[:, None] == scene)
    return cosines.masked_fill(is_copy, -1).amax(dim=1)


def _rank(points: Tensor, known: Tensor, usual: Tensor) -> Tensor:
    return (usual > nearest_cosine(points, known)[:, None] + ROUNDING).float().mean(dim=1)
