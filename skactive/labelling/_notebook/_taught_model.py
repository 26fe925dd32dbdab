"""The learner of a notebook, which goes on being the user's while the screen teaches it."""

import copy
from typing import Any
from weakref import WeakKeyDictionary

import joblib
import numpy as np

from skactive._inference import open_pool
from skactive._learner import ActiveLearner, LastQuery, Learnt, records_of, set_records
from skactive._pool import Batch, concatenate, n_rows, rows_of, to_host
from skactive._utils.label_matrix import with_columns
from skactive.labelling._project import Folder, JobLabels, OwnModel, class_names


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
        self._from_screen.update(_digests(X))
        known_digests = _digests(known.X) if known else []
        others = np.flatnonzero([each not in self._from_screen for each in known_digests])
        earlier = known.y[others] if known else np.empty(0)
        if labels.multi_label:
            y = self._matrix(learner, labels, paths, earlier)
        else:
            y = self.as_classes(labels.by_path[path] for path in paths)
            y = np.array([*y.tolist(), *earlier.tolist()]) if known else y
        weights = None
        if known:
            X = concatenate([X, rows_of(known.X, others)]) if paths else rows_of(known.X, others)
            if _digests(X) == known_digests and _has_labels(learner, y):
                return learner
            if known.weights is not None:
                weights = np.r_[np.ones(len(paths)), known.weights[others]]
        if y.size:
            return learner.fit(X, y, weights)
        set_records(learner, Learnt(), LastQuery())
        return learner

    def _matrix(
        self, learner: ActiveLearner, labels: JobLabels, paths: list[str], earlier: np.ndarray
    ) -> np.ndarray:
        """Return the screen's labels and then the user's `earlier` ones, and name the columns."""
        if len(earlier) and earlier.ndim == 1:
            raise ValueError("The learner has one label a row, and the screen gives several.")
        own = class_names(learner).tolist() if len(earlier) else []
        columns = self.columns(labels)
        if learner.classes is None:
            columns = [*dict.fromkeys([*own, *columns])]
            learner.classes = [self.names().get(name, name) for name in columns] or None
        y = labels.matrix(paths, columns)
        return np.r_[y, with_columns(earlier, own, columns)] if own else y

    def publish(self, learner: ActiveLearner) -> bool:
        """Hand the result to the user's learner, unless they have taught it meanwhile."""
        with self.learner._teaching():
            is_current = records_of(self.learner)[0].labelled is self._sources[learner]
            if is_current:
                set_records(self.learner, *records_of(learner))
        return is_current


def _has_labels(learner: ActiveLearner, y: np.ndarray) -> bool:
    if y.ndim == 1:
        return np.array_equal(y, learner.y_)
    is_named_alike = np.array_equal(learner.classes, learner.classes_)
    return is_named_alike and np.array_equal(y, learner.y_, equal_nan=True)


def _digests(rows: Batch) -> list[str]:
    rows = to_host(rows)
    return [joblib.hash(_plain(rows[row])) for row in range(n_rows(rows))]


def _plain(row: Any) -> Any:
    """A path is the same as text or as a ``Path``, and an image whatever its layout in memory."""
    values = np.asarray(row)
    return (values.shape, values.tobytes()) if values.ndim else str(row)
