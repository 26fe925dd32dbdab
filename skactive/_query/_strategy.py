"""The contract between a query and its strategy."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from torch import Tensor

from skactive._query._context import Context
from skactive._query._rows import Candidates, Rows


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What a strategy needs from the model, and how its shortlist is made.

    All that is declared comes from one pass of each row through the model. Anything else is still
    given when it is asked for, at the cost of another pass over some rows.

    Parameters
    ----------
    score : collection of str, default=("probs",)
        What ``score`` reads: any of ``"probs"``, ``"embeddings"``, ``"members"`` and
        ``"hypotheses"``. With none, only the shortlist goes through the model.
    select : collection of str, default=()
        What else a query reads, in ``prepare``, ``select``, `group` or `tiebreak`.
    n_passes : int, default=25
        The number of dropout passes that ``"members"`` stands for.
    layers : {"last", "all"}, default="last"
        The weights that ``"hypotheses"`` perturb.
    min_shortlist : int, default=1
        The shortlist's least length, however small the batch.
    group : callable, default=None
        Maps a chunk to each row's group, an integer from 0. Each group gets a shortlist of its own.
    tiebreak : callable, default=None
        Maps a chunk to numbers that rank rows of equal score, highest first. Chance ranks the rest.
    skip_copies : bool, default=False
        Whether exact copies of a labelled or better row give way to all other rows.
    multi_label : bool, default=False
        Whether the strategy is sound with several labels a row. If not, it is refused there.
    """

    score: Collection[str] = ("probs",)
    select: Collection[str] = ()
    n_passes: int = 25
    layers: str = "last"
    min_shortlist: int = 1
    group: Callable[[Rows], Tensor | ArrayLike] | None = None
    tiebreak: Callable[[Rows], Tensor | ArrayLike] | None = None
    skip_copies: bool = False
    multi_label: bool = False


class Strategy(BaseEstimator, ABC):
    """Base class of the query strategies. Only :meth:`score` is required.

    Each query works on a copy of the strategy, so :meth:`prepare` may store what it likes on
    ``self``. A subclass with its own :meth:`select` gives itself a ``shortlist`` parameter: the
    number of candidates as a multiple of ``n_instances``, or ``None`` for the whole pool.

    Examples
    --------
    >>> class RunnerUp(Strategy):
    ...     def score(self, chunk):
    ...         return chunk.probs.topk(2, dim=1).values[:, 1]
    """

    shortlist: int | None = 1

    def plan_query(self) -> Plan:
        """Declare what the strategy needs, and how its shortlist is made.

        By default it needs probabilities and, if it has its own :meth:`select`, embeddings.
        """
        return Plan(select=() if type(self).select is Strategy.select else ("embeddings",))

    def prepare(self, context: Context) -> None:
        """Do the work that is needed once a query, before any row is scored.

        Parameters
        ----------
        context : Context
            The labelled set, samples of the pool, the batch size and the generator.
        """

    @abstractmethod
    def score(self, chunk: Rows) -> Tensor | ArrayLike:
        """Return one number a row; higher is more worth labelling.

        Parameters
        ----------
        chunk : Rows
            Some rows of the pool. A row's score must not depend on the others.
        """

    def select(
        self, candidates: Candidates, n_instances: int, context: Context
    ) -> Tensor | ArrayLike:
        """Return the indices in `candidates` of the rows to label, best first.

        Parameters
        ----------
        candidates : Candidates
            The shortlist, best first.
        n_instances : int
            How many distinct indices to return.
        context : Context
            The object that :meth:`prepare` was given.
        """
        return range(n_instances)

    def select_first(
        self, points: Tensor, n_instances: int, rng: np.random.Generator
    ) -> Tensor | ArrayLike | None:
        """Return the indices in `points` of a batch for when there are no labels.

        ``None`` leaves it to the learner, which takes the rows nearest the k-means centres.

        Parameters
        ----------
        points : tensor of shape (rows, features)
            A sample of the pool in random order, after any steps that need no labels.
        n_instances : int
            How many distinct indices to return.
        rng : numpy.random.Generator
            The same for a repeated query.
        """
        return None

    def select_unlike(
        self, points: Tensor, known: Tensor, n_instances: int, rng: np.random.Generator
    ) -> Tensor | ArrayLike | None:
        """As :meth:`select_first`, for when there are labels but no model, as with only one class.

        Parameters
        ----------
        points : tensor of shape (rows, features)
            A sample of the pool in random order, after any steps that need no labels.
        known : tensor of shape (labels, features)
            The labelled rows, or a sample of them, after the same steps.
        n_instances : int
            How many distinct indices to return.
        rng : numpy.random.Generator
            The same for a repeated query.
        """
        return None

    def upper(self, n_classes: int) -> float | None:
        """Return the largest score possible, or ``None`` if there is no bound.

        Parameters
        ----------
        n_classes : int
            The number of classes. With several labels a row it is 2, as each is a yes or a no.
        """
        return None

    def carried_state(self) -> dict[str, Any]:
        """Return the attributes to carry from round to round, by name.

        A new strategy returns their first values. What it returns after a query is set on the
        strategy of the round that the next ``teach`` starts.
        """
        return {}
