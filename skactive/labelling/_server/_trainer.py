"""The thread that reads the images, and then keeps a model in step with the label file."""

import copy
import threading
import warnings
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from skactive._learner import ActiveLearner
from skactive._utils.messages import collecting_warnings
from skactive.inspection import find_class
from skactive.labelling._formats import Pick
from skactive.labelling._project import Job, LabelFile, doubtful_picks, has_model

N_PICKS = 60  # Enough to last a quick labeller until the next model.
FIRST_BATCH = 20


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
        return doubtful_picks(self.job, self.learner, set()) if has_model(self.learner) else []

    def guessed(self, name: str) -> list[Pick]:
        """Return the unlabelled images that it takes to be of a class, the surest first."""
        guesses, confidences, is_open = self._guesses
        rows = np.flatnonzero((guesses == name) & is_open)
        rows = rows[np.argsort(-confidences[rows], kind="stable")[: 20 * N_PICKS]]
        return [Pick(self.job.paths[row], name, float(confidences[row])) for row in rows]

    def found(self, name: str) -> list[Pick]:
        if name not in self._found:
            taken, self._found[name] = self.job.taken(), []
            if name in self.job.labels.values() and (n := _n_picks(taken)):
                rows = find_class(self.learner, self.job.features, name, n, exclude=taken)
                self._found[name] = self.job.picks(self.learner, rows)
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
        self._n_reads, self._total = 0, len(job.paths) * len(job.backbone._models())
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
            with self._job.reading_images(bar=self):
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
        job, (version, rows) = copy.copy(self._job), self._labels.rows()
        try:
            with collecting_warnings():  # Of conflicts, which the page offers for review.
                job.adopt(rows)
            learner, taken = job.train(), job.taken()
            earlier = [job.positions[pick.path] for pick in self.model.picks] if self.model else []
            picks: Any = [row for row in earlier if not taken[row]]
            # The first picks spread over the folder, which a handful of labels cannot improve on.
            if (len(job.labels) >= FIRST_BATCH or len(picks) < N_PICKS // 2) and _n_picks(taken):
                picks = learner.query(job.features, _n_picks(taken), exclude=taken)
            self.model, self.error = (
                TrainedRound(job, learner, version, job.picks(learner, picks)),
                None,
            )
        except Exception as error:
            self._fail(error)

    def _fail(self, error: Exception) -> None:
        self.error = str(error) or type(error).__name__
        warnings.warn(f"The model has stopped learning: {self.error}", stacklevel=1)

    def _announce(self) -> None:
        with self._trained:
            self._trained.notify_all()


def _n_picks(taken: np.ndarray) -> int:
    return min(N_PICKS, int(np.sum(~taken)))
