"""One strategy's loop for one seed, with the true labels as the oracle."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import clone

from skactive._inference import move, parts_with_a_device
from skactive._learner import ActiveLearner
from skactive._pool import take
from skactive.datasets import DataSplit
from skactive.experiments._contenders import Contender
from skactive.experiments._measure import count_labels, measure_model
from skactive.experiments._schedule import Schedule
from skactive.experiments._store import Record, RunFiles
from skactive.experiments._validation_set import with_validation


@dataclass
class _Progress:
    """All that is needed to go on from the last finished round."""

    learner: ActiveLearner
    tested: ActiveLearner  # The learner itself, unless another model is trained on its picks.
    labelled: np.ndarray  # Positions in the pool, in the order bought.
    rows: list[dict[str, Any]] = field(default_factory=list)


class Run:
    """The rounds of one contender and seed."""

    def __init__(
        self, contender: Contender, seed: int, data: DataSplit, schedule: Schedule
    ) -> None:
        self.contender = contender
        self.seed = seed
        self.data = data
        self.schedule = schedule
        self.draw = schedule.draw(data, seed)
        self.classes = np.unique(data.y_train)
        self.X, self.y = _rows(data.X_train, data.y_train, self.draw.pool)
        self.test_set = _rows(data.X_test, data.y_test, self.draw.test)
        if schedule.features is not None:
            features = clone(schedule.features).fit(self.X)
            self.X = features.transform(self.X)
            self.test_set = features.transform(self.test_set[0]), self.test_set[1]

    def finish(self, files: RunFiles | None, on_fits: Callable[[int], object] | None) -> Record:
        """Run the rounds that are left, recording each and telling `on_fits` of it."""
        progress = (files and files.load_checkpoint()) or self._start()
        self._follow_devices(progress)
        n_reported = 0
        while len(progress.rows) <= self.schedule.n_rounds:
            self._play_round(progress)
            if files:
                files.save(self._record(progress), progress)
            if on_fits:
                on_fits(len(progress.rows) - n_reported)
                n_reported = len(progress.rows)
        return self._record(progress)

    def _follow_devices(self, progress: _Progress) -> None:
        """Put a resumed run on the devices that are asked for now."""
        asked = parts_with_a_device([self.contender.learner, self.contender.tested])
        devices = {type(part): vars(part)["device"] for part in asked}
        for learner in (progress.learner, progress.tested):
            for part in parts_with_a_device(
                [learner.estimator, getattr(learner, "estimator_", None)]
            ):
                if (device := devices.get(type(part))) not in (None, vars(part)["device"]):
                    move(part, device)

    def _start(self) -> _Progress:
        learner = tested = self._prepared(self.contender.learner)
        if self.contender.tested is not None:
            tested = self._prepared(ActiveLearner(self.contender.tested, "random"))
        if self.schedule.query_initial:
            return _Progress(learner, tested, learner.query(self.X, self.schedule.n_initial))
        return _Progress(learner, tested, np.searchsorted(self.draw.pool, self.draw.initial))

    def _prepared(self, learner: ActiveLearner) -> ActiveLearner:
        learner = clone(learner).set_params(classes=self.classes, random_state=self.seed)
        if len(self.draw.validation):
            validation_set = _rows(self.data.X_train, self.data.y_train, self.draw.validation)
            learner.set_params(estimator=with_validation(learner.estimator, *validation_set))
        return learner

    def _play_round(self, progress: _Progress) -> None:
        """Buy a batch (except at first), train and test."""
        learner = progress.learner
        picks = progress.labelled
        query_seconds = np.nan
        query_info = {}
        if progress.rows:
            start = time.perf_counter()
            picks = learner.query(self.X, self.schedule.batch_size, exclude=progress.labelled)
            query_seconds = time.perf_counter() - start
            query_info = learner.query_info_
            progress.labelled = np.concatenate([progress.labelled, picks])

        bought = _rows(self.X, self.y, picks)
        start = time.perf_counter()
        learner.teach(*bought)
        fit_seconds = time.perf_counter() - start
        if progress.tested is not learner:
            progress.tested.teach(*bought)

        progress.rows.append(
            {
                "strategy": self.contender.label,
                "seed": self.seed,
                "round": len(progress.rows),
                "n_labels": len(progress.labelled),
                **measure_model(progress.tested, *self.test_set),
                "fit_seconds": fit_seconds,
                "query_seconds": query_seconds,
                "sigma": float(query_info.get("sigma", np.nan)),
                "disagreement": float(query_info.get("disagreement", np.nan)),
                **count_labels(self.y[progress.labelled], self.y, self.classes),
            }
        )

    def _record(self, progress: _Progress) -> Record:
        return {
            "finished": len(progress.rows) > self.schedule.n_rounds,
            "rows": progress.rows,
            "labelled": self.draw.pool[progress.labelled].tolist(),
        }


def _rows(X: Any, y: np.ndarray, positions: np.ndarray) -> tuple[Any, np.ndarray]:
    if np.array_equal(positions, np.arange(len(y))):
        return X, y
    return take(X, positions), y[positions]
