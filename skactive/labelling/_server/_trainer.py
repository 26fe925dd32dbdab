"""The thread that reads the images, and then keeps a model in step with the label file."""

import threading
import warnings
from concurrent.futures import CancelledError
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from skactive._learner import ActiveLearner
from skactive._utils.messages import collecting_warnings
from skactive.labelling._formats import Pick
from skactive.labelling._project import (
    Job,
    JobLabels,
    LabelFile,
    doubtful_picks,
    found_picks,
    has_model,
    picks_at,
)

N_PICKS = 60  # Enough to last a quick labeller until the next model.
FIRST_BATCH = 20  # The first picks spread over the folder, which fewer labels cannot improve on.


@dataclass
class TrainedRound:
    """A learner, the job as it stood when that was trained, and what it would have labelled."""

    job: Job
    learner: ActiveLearner
    version: int
    picks: list[Pick]
    _found: dict[str, list[Pick]] = field(default_factory=dict)

    @cached_property
    def doubtful(self) -> list[Pick]:
        return doubtful_picks(self.job, self.learner) if has_model(self.learner) else []

    def guessed(self, name: str) -> list[Pick]:
        """Return the unlabelled images that it takes to be of a class, the surest first."""
        guesses, confidences, is_open = self._guesses
        rows = np.flatnonzero((guesses == name) & is_open)
        rows = rows[np.argsort(-confidences[rows], kind="stable")[: 20 * N_PICKS]]
        return [Pick(self.job.folder.paths[row], name, float(confidences[row])) for row in rows]

    def found(self, name: str) -> list[Pick]:
        if name not in self._found:
            taken, self._found[name] = self.job.taken(), []
            if name in self.job.labels.by_path.values() and (n := _n_picks(taken)):
                self._found[name] = found_picks(self.job, self.learner, name, n)
        return self._found[name]

    @cached_property
    def _guesses(self) -> tuple[Any, Any, np.ndarray]:
        guesses, confidences = self.job.guesses(self.learner)
        return guesses, confidences, ~self.job.taken()[: len(guesses)]


class Trainer(threading.Thread):
    """`model` is ``None`` until the images are read. `error` says why there is no newer one."""

    def __init__(self, job: Job, labels: LabelFile) -> None:
        super().__init__(daemon=True)
        self._job, self._labels = job, labels
        self._n_reads, self._total = 0, job.folder.n_reads
        self._wake, self._trained, self._is_stopped = (
            threading.Event(),
            threading.Condition(),
            False,
        )
        self.model: TrainedRound | None = None
        self.error: str | None = None

    @property
    def progress(self) -> float:
        return self._n_reads / self._total

    def update(self) -> None:
        """Count an image as read, as a progress bar does."""
        self._n_reads += 1
        if self._is_stopped:
            raise CancelledError

    def wake(self) -> None:
        self._wake.set()

    def stop(self) -> None:
        self._is_stopped = True
        self.wake()
        self.join()

    def latest(self) -> TrainedRound:
        """Wait for the model that knows every label saved so far."""
        if self.model is None:
            raise ValueError(self.error or "The images are still being read. Try again after that.")
        version = self._labels.version
        self.wake()
        with self._trained:
            self._trained.wait_for(lambda: self._knows(version) or self.error or self._is_stopped)
        if not self._knows(version):
            raise ValueError(self.error or "The server is stopping.")
        return self.model

    def run(self) -> None:
        try:
            with self._job.prepared(bar=self):
                while not self._is_stopped:
                    self._wake.clear()
                    if not self._knows(self._labels.version):
                        self._retrain()
                    self._announce()
                    self._wake.wait()
        except CancelledError:
            pass
        except Exception as error:  # Labelling can go on, so the page must hear of any fault.
            self._fail(error)
        self._announce()

    def _knows(self, version: int) -> bool:
        return self.model is not None and self.model.version >= version

    def _retrain(self) -> None:
        version, rows = self._labels.rows()
        images = self._job.folder.positions
        try:
            with collecting_warnings():  # Of conflicts, which the page offers for review.
                labels = JobLabels.from_rows(rows, images, self._job.labels.declared_classes)
            job = replace(self._job, labels=labels)
            learner = job.fit()
            self.model = TrainedRound(job, learner, version, self._next_picks(job, learner))
            self.error = None
        except Exception as error:
            self._fail(error)

    def _next_picks(self, job: Job, learner: ActiveLearner) -> list[Pick]:
        taken = job.taken()
        earlier = self.model.picks if self.model else []
        positions: Any = [job.folder.positions[pick.path] for pick in earlier]
        positions = [position for position in positions if not taken[position]]
        keeps_first_batch = len(job.labels) < FIRST_BATCH and len(positions) >= N_PICKS // 2
        if not keeps_first_batch and _n_picks(taken):
            positions = learner.query(job.pool, _n_picks(taken), exclude=taken)
        return picks_at(job, learner, positions)

    def _fail(self, error: Exception) -> None:
        self.error = str(error) or type(error).__name__
        warnings.warn(f"The model has stopped learning: {self.error}", stacklevel=1)

    def _announce(self) -> None:
        with self._trained:
            self._trained.notify_all()


def _n_picks(taken: np.ndarray) -> int:
    return min(N_PICKS, int(np.sum(~taken)))
