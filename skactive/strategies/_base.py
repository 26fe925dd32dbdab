"""The base class of every strategy."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from torch import Tensor

from skactive._inference import Candidates, Context, Rows
from skactive._validation import check_count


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

    # Whether exact copies of a labelled or better-ranked row go to the back of the shortlist.
    _avoids_copies: ClassVar[bool] = False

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

    def upper(self, n_classes: int) -> float | None:
        """Return the largest score possible, or ``None`` if there is no bound.

        Parameters
        ----------
        n_classes : int
            The number of classes.
        """
        return None

    def _tiebreak(self, chunk: Rows) -> Tensor | None:
        """What ranks rows of equal score, highest first, before chance does."""
        return None

    def _group(self, chunk: Rows) -> Tensor | None:
        """Each row's group, a small integer from 0, if every group needs its own shortlist."""
        return None

    def _shortlist_size(self, n_instances: int) -> int | None:
        """Rows in the shortlist, or in each group's; ``None`` is all of them."""
        if self.shortlist is None:
            return None
        return check_count(self.shortlist, "shortlist") * n_instances

    def _initial_state(self) -> dict[str, float]:
        """The attributes carried from round to round, with their first values."""
        return {}

    def _next_state(self) -> dict[str, float]:
        """Their values for the next round, once this copy has served a query."""
        return {}

    def _report(self) -> dict[str, Any]:
        """Figures about the query served, for the learner's ``query_info_``."""
        return {}
