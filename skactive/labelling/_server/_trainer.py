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
    doubtful_picks,
    found_picks,
    has_model,
    picks_at,
)
from skactive.labelling._store import LabelStore

N_PICKS = 60  # Enough to last a quick labeller until the next model.
N_GUESSED = 1200  # The same, for fifty grids.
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
        if not has_model(self.learner):
            return []
        guesses, confidences = self._guesses
        rows = np.flatnonzero((guesses == name) & ~self._taken[: len(guesses)])
        surest = rows[np.argsort(-confidences[rows], kind="stable")[:N_GUESSED]]
        return [Pick(self.job.folder.paths[row], name, float(confidences[row])) for row in surest]

    def found(self, name: str) -> list[Pick]:
        """Return the images most like a class's labelled ones, if it has any."""
        if name not in self._found:
            self._found[name] = []
            n_picks = _n_picks(self._taken)
            if n_picks and name in self.job.labels.by_path.values():
                self._found[name] = found_picks(self.job, self.learner, name, n_picks)
        return self._found[name]

    @cached_property
    def _guesses(self) -> tuple[np.ndarray, np.ndarray]:
        return self.job.guesses(self.learner)

    @cached_property
    def _taken(self) -> np.ndarray:
        return self.job.taken()


class Trainer(threading.Thread):
    """`trained` is ``None`` until the images are read. `error` says why there is no newer one."""

    def __init__(self, job: Job, store: LabelStore) -> None:
        super().__init__(daemon=True)
        self.trained: TrainedRound | None = None
        self.error: str | None = None
        self._job = job
        self._store = store
        self._n_reads = 0
        self._total_reads = job.folder.n_reads
        self._wake = threading.Event()
        self._round_ended = threading.Condition()
        self._is_stopped = False

    @property
    def progress(self) -> float:
        return self._n_reads / self._total_reads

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
        if self.trained is None:
            raise ValueError(self.error or "The images are still being read. Try again after that.")
        version = self._store.version
        self.wake()
        with self._round_ended:
            self._round_ended.wait_for(
                lambda: self._knows(version) or self.error or self._is_stopped
            )
        if not self._knows(version):
            raise ValueError(self.error or "The server is stopping.")
        return self.trained

    def run(self) -> None:
        try:
            with self._job.prepared(bar=self):
                while not self._is_stopped:
                    self._wake.clear()
                    if not self._knows(self._store.version):
                        self._retrain()
                    self._announce()
                    self._wake.wait()
        except CancelledError:
            pass
        except Exception as error:  # Labelling can go on, so the page must hear of any fault.
            self._fail(error)
        self._announce()

    def _knows(self, version: int) -> bool:
        return self.trained is not None and self.trained.version >= version

    def _retrain(self) -> None:
        version, rows = self._store.rows()
        images = self._job.folder.positions
        try:
            with collecting_warnings():  # Of conflicts, which the page offers for review.
                labels = JobLabels.from_rows(rows, images, self._job.labels.declared_classes)
            job = replace(self._job, labels=labels)
            learner = job.fit()
            self.trained = TrainedRound(job, learner, version, self._next_picks(job, learner))
            self.error = None
        except Exception as error:
            self._fail(error)

    def _next_picks(self, job: Job, learner: ActiveLearner) -> list[Pick]:
        taken = job.taken()
        earlier = self.trained.picks if self.trained else []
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
        with self._round_ended:
            self._round_ended.notify_all()


def _n_picks(taken: np.ndarray) -> int:
    return min(N_PICKS, int(np.sum(~taken)))
