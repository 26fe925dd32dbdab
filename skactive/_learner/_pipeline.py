"""Querying through a pipeline that ends in a learner."""

from functools import partial
from typing import Any

from skactive._inference import open_pool, split_pipeline, transform_rows
from skactive._learner._learner import ActiveLearner


def query(estimator: Any, X_pool: Any, n_instances: int = 1, **options: Any) -> Any:
    """Query through a fitted ``Pipeline`` that ends in an :class:`ActiveLearner`.

    Parameters
    ----------
    estimator : Pipeline or ActiveLearner
        The pool passes through its transformers a block at a time.
    X_pool : pool
        The rows to pick from.
    n_instances : int, default=1
        How many rows to pick.
    **options
        ``exclude`` and ``return_scores``, as in :meth:`ActiveLearner.query`.

    Returns
    -------
    ndarray of shape (n_instances,)
        Positions in `X_pool`, best first.
    """
    transformers, learner = split_pipeline(estimator)
    if not isinstance(learner, ActiveLearner):
        raise ValueError(
            f"query needs an ActiveLearner, or a Pipeline that ends in one, not {learner!r:.60}."
        )
    if transformers:
        X_pool = open_pool(X_pool, "X_pool", estimator).through(
            partial(transform_rows, transformers)
        )
    return learner.query(X_pool, n_instances, **options)
