"""The learner of a notebook, which goes on being the user's while the screen teaches it."""

import copy
from typing import Any
from weakref import WeakKeyDictionary

import joblib
import numpy as np

from skactive._inference import open_pool
from skactive._learner import ActiveLearner, LastQuery, Learnt, records_of, set_records
from skactive._pool import Batch, concatenate, n_rows, rows_of, to_host
from skactive.labelling._project import Folder, JobLabels, OwnModel


class TaughtModel(OwnModel):
    """Each fit has the screen's labels, and whatever else the user has taught the learner.

    A row is known by its values. So none is taught twice, even to a learner that was loaded.
    """

    def __init__(self, learner: ActiveLearner, seed: int) -> None:
        super().__init__(learner, seed)
        self._from_screen: set[str] = set()
        self._sources = WeakKeyDictionary[ActiveLearner, Any]()
        """For each fit, the user's labelled set that it took in."""

    def fit(self, folder: Folder, labels: JobLabels, **querying: Any) -> ActiveLearner:
        learner = copy.copy(self.learner)
        source = self._sources[learner] = records_of(learner)[0].labelled
        known = source if source and len(source.y) else None
        paths = labels.in_order_of(folder.positions)
        pool = open_pool(folder.rows, "X_pool", learner.estimator, known.X if known else None)
        X = pool.read_all(np.array([folder.positions[path] for path in paths], int))
        y = self.as_classes(labels.by_path[path] for path in paths)
        self._from_screen.update(_digests(X))
        weights = None
        if known:
            known_digests = _digests(known.X)
            others = np.flatnonzero([each not in self._from_screen for each in known_digests])
            X = concatenate([X, rows_of(known.X, others)]) if paths else rows_of(known.X, others)
            y = np.array([*y.tolist(), *known.y[others].tolist()])
            if _digests(X) == known_digests and np.array_equal(y, known.y):
                return learner
            if known.weights is not None:
                weights = np.r_[np.ones(len(paths)), known.weights[others]]
        if len(y):
            return learner.fit(X, y, weights)
        set_records(learner, Learnt(), LastQuery())
        return learner

    def publish(self, learner: ActiveLearner) -> bool:
        """Hand the result to the user's learner, unless they have taught it meanwhile."""
        with self.learner._teaching():
            is_current = records_of(self.learner)[0].labelled is self._sources[learner]
            if is_current:
                set_records(self.learner, *records_of(learner))
        return is_current


def _digests(rows: Batch) -> list[str]:
    rows = to_host(rows)
    return [joblib.hash(_plain(rows[row])) for row in range(n_rows(rows))]


def _plain(row: Any) -> Any:
    """A path is the same as text or as a ``Path``, and an image whatever its layout in memory."""
    values = np.asarray(row)
    return (values.shape, values.tobytes()) if values.ndim else str(row)
