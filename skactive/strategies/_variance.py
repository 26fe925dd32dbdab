"""The default strategy, which chooses its method by the embeddings."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from torch import Tensor
from torch.nn.functional import normalize

from skactive.strategies import Candidates, Context, Plan, Rows, Strategy
from skactive.strategies._balanced import BalancedSampling
from skactive.strategies._balanced_distinct import BalancedDistinct
from skactive.strategies._first_batch import cover_regions
from skactive.strategies._least_variance import MAX_SAMPLE_ROWS, LeastVariance, LeastVarianceOfSets

MIN_DIMENSIONS = 64  # In fewer, a handful of labels leaves a linear model little variance to go by.


class VarianceReduction(Strategy):
    """Pick the rows whose labels would say most about the rest, above all about rare classes.

    A Bayesian linear model on the embeddings has a variance that falls with each label, whatever
    that label is. Each pick is the row that removes most variance from doubtful rows of small
    classes, weighted by how likely it is to be of a class with few labels. One pick in twenty goes
    instead where the variance is greatest, to find classes that have no label. The idea is that of
    Cohn, Ghahramani and Jordan, "Active Learning with Statistical Models" (1996).

    That needs embeddings in which no few directions drown the rest, such as
    :class:`~skactive.models.PoolFeatures` gives. Where they have fewer than 64 effective
    dimensions, the picks are made as :class:`BalancedSampling` makes them. Either way, a near-copy
    of a labelled or picked row is taken only when little else is left.

    With :doc:`several labels a row </multi_label>` it always goes by variance, and a pick is
    weighted by its doubt about the classes that have few labels.

    With no labels yet, it spreads the first batch with equal regard for dense and sparse regions.
    While all labels are of one class, it does the same over the regions that they don't cover.

    Parameters
    ----------
    shortlist : int or None, default=20
        How many rows compete for each pick; at least 2,000 do in all. ``None`` is as many as may,
        which by variance is 2,000 for each pick.

    Notes
    -----
    By variance, a score is only the key by which the shortlist is drawn at random, and at most
    1,500 labels, drawn at random, lower the variance. ``score_samples`` has no batch to draw for,
    and gives the scores of :class:`BalancedSampling`.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from sklearn.linear_model import LogisticRegression
    >>> from skactive import ActiveLearner
    >>> X, y = make_blobs([900, 70, 30], centers=6 * np.eye(3, 200), random_state=0)
    >>> learner = ActiveLearner(LogisticRegression(), VarianceReduction(), random_state=0)
    >>> picks = learner.fit(X[:60], y[:60]).query(X, 20, exclude=range(60))
    >>> learner.query_info_["method"], bool((y[picks] > 0).mean() > 0.7)
    ('variance', True)
    """

    def __init__(self, *, shortlist: int | None = 20) -> None:
        self.shortlist = shortlist

    def plan_query(self) -> Plan:
        return replace(BalancedSampling().plan_query(), group=self._group, multi_label=True)

    def prepare(self, context: Context) -> None:
        self._method = self._choose_method(context)
        self._method.prepare(context)

    def score(self, chunk: Rows) -> Tensor | ArrayLike:
        return self._method.score(chunk)

    def select(
        self, candidates: Candidates, n_instances: int, context: Context
    ) -> Tensor | ArrayLike:
        return self._method.select(candidates, n_instances, context)

    def select_first(self, points: Tensor, n_instances: int, rng: np.random.Generator) -> list[int]:
        return self.select_unlike(points, points[:0], n_instances, rng)

    def select_unlike(
        self, points: Tensor, known: Tensor, n_instances: int, rng: np.random.Generator
    ) -> list[int]:
        return cover_regions(points, known, n_instances)

    def upper(self, n_classes: int) -> float:
        return 1.0

    def _choose_method(self, context: Context) -> Strategy:
        if context.labelled.is_multi_label:
            context.info.update(method="variance")
            return LeastVarianceOfSets(shortlist=self.shortlist)
        if context.n_instances is None:
            return BalancedSampling(shortlist=self.shortlist)
        dimensions = _effective_dimensions(context.sample(MAX_SAMPLE_ROWS).embeddings)
        if dimensions >= MIN_DIMENSIONS:
            context.info.update(method="variance", dimensions=dimensions)
            return LeastVariance(shortlist=self.shortlist)
        context.info.update(method="balanced", dimensions=dimensions)
        return BalancedDistinct(shortlist=self.shortlist, wideness=dimensions / MIN_DIMENSIONS)

    def _group(self, chunk: Rows) -> Tensor | ArrayLike:
        group = self._method.plan_query().group
        assert group is not None
        return group(chunk)


def _effective_dimensions(embeddings: Tensor) -> float:
    """The d at which random directions have the mean squared cosine of these rows, which is 1/d."""
    directions = normalize((embeddings - embeddings.mean(dim=0)).float(), eps=1e-30)
    squares = float((directions @ directions.T).square_().fill_diagonal_(0).sum())
    n_pairs = len(directions) * (len(directions) - 1)
    return min(embeddings.shape[1], n_pairs / squares) if squares > 0 else 1.0
