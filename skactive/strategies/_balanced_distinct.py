"""Balanced sampling that passes over near-copies, and not only exact ones."""

import numpy as np

from skactive.strategies import Candidates, Context
from skactive.strategies._balanced import BalancedSampling
from skactive.strategies._gaussian_process import NEAR
from skactive.strategies._least_variance import MAX_SAMPLE_ROWS
from skactive.strategies._similarity import CosineSpace, near_copies

MAX_SCREENED_ROWS = 20_000  # Screening is quadratic in them.


class BalancedDistinct(BalancedSampling):
    """If some picks are near-copies, it picks again from the rows that are not.

    `wideness`, up to 1, scales the distance of a near-copy: in few dimensions, rows lie close
    together without being copies.
    """

    def __init__(self, *, shortlist: int | None, wideness: float) -> None:
        self.shortlist = shortlist
        self.wideness = wideness

    def select(self, candidates: Candidates, n_instances: int, context: Context) -> np.ndarray:
        space = CosineSpace(context.sample(MAX_SAMPLE_ROWS).embeddings)
        labelled = space(context.labelled.embeddings)
        distance = space.width * NEAR * self.wideness

        def are_copies(indices: np.ndarray) -> np.ndarray:
            return near_copies(space(candidates[indices].embeddings), labelled, distance)

        picks = super().select(candidates, n_instances, context)
        if not are_copies(picks).any():
            return picks
        others = np.setdiff1d(np.arange(min(len(candidates), MAX_SCREENED_ROWS)), picks)
        screened = np.r_[picks, others]
        distinct = screened[~are_copies(screened)]
        if len(distinct) <= n_instances:
            copies = picks[~np.isin(picks, distinct)]
            return np.r_[distinct, copies][:n_instances]
        distinct.sort()
        return distinct[super().select(candidates[distinct], n_instances, context)]
