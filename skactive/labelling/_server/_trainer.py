"""The thread that reads the images, and then keeps a model in step with the labels."""

import math
import threading
import warnings
from collections import deque
from concurrent.futures import CancelledError
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from skactive._learner import ActiveLearner
from skactive._utils.messages import collecting_warnings
from skactive._utils.stopping import stopping_on
from skactive.labelling._formats import Pick
from skactive.labelling._project import Folder, Job, JobLabels, picks_at
from skactive.labelling._server._finishing import Finishing
from skactive.labelling._server._round import N_PICKS, TrainedRound, n_picks
from skactive.labelling._server._turns import DeviceTurns
from skactive.labelling._store import LabelStore

FIRST_BATCH = 20  # The first picks spread over the folder, which fewer labels cannot improve on.
STOP_SECONDS = 2
N_OPEN_POOLS = 2  # A request may still be using the one before the latest.


class Trainer(threading.Thread):
    """`trained` is ``None`` until the images are read. `error` says why there is no newer one."""

    def __init__(self, job: Job, store: LabelStore, finishing: Finishing | None) -> None:
        super().__init__(daemon=True)
        self.trained: TrainedRound | None = None
        self.error: str | None = None
        self.device = DeviceTurns(job.folder.backbone.device)
        self._job = job
        self._store = store
        self._finishing = finishing
        self._listed = self._listing
        self._pools = deque[ExitStack]()
        self._n_reads = 0
        self._total_reads = len(job.folder.paths)
        self._wake = threading.Event()
        self._round_ended = threading.Condition()
        self._stopping = threading.Event()
        self._failed_version: float = -1

    @property
    def progress(self) -> float:
        return self._n_reads / self._total_reads

    def update(self) -> None:
        """Count an image as read, as a progress bar does."""
        self._n_reads += 1
        if self._stopping.is_set():
            raise CancelledError
        self.device.give_way()  # Reading may take minutes, while the last round serves the page.

    def wake(self) -> None:
        self._wake.set()

    def stop(self) -> None:
        self._stopping.set()
        self.wake()
        # Our own nets stop within a batch. Another library's fit can't be stopped, and is left.
        self.join(None if self._job.model.is_quick else STOP_SECONDS)

    def wait_for_first(self) -> None:
        with self._round_ended:
            self._round_ended.wait_for(
                lambda: self.trained or self.error or self._stopping.is_set()
            )

    def latest(self) -> TrainedRound:
        """Wait for the model that knows every label saved, and every image listed, so far."""
        if self.trained is None:
            raise ValueError(self.error or "The images are still being read. Try again after that.")
        version = self._store.version
        self.wake()
        with self._round_ended:
            self._round_ended.wait_for(
                lambda: self._knows(version) or self._has_failed(version) or self._stopping.is_set()
            )
        if not self._knows(version):
            raise ValueError(self.error or "The server is stopping.")
        return self.trained

    def run(self) -> None:
        try:
            self._read(self._job.folder)
            while not self._stopping.is_set():
                self._wake.clear()
                with stopping_on(self._stopping):
                    self._catch_up()
                self._announce()
                self._wake.wait()
        except CancelledError:
            pass
        except Exception as error:  # Labelling can go on, so the page must hear of any fault.
            self._failed_version = math.inf
            self._fail(error)
        finally:
            self._close_pools(n_kept=0)
        self._announce()

    @property
    def _listing(self) -> list[str]:
        """The folder's images. The store makes a new list whenever any of them has changed."""
        return self._job.reader.matcher.paths

    def _has_failed(self, version: int) -> bool:
        return bool(self.error) and self._failed_version >= version

    def _knows(self, version: int) -> bool:
        return self.trained is not None and self.trained.version >= version

    def _catch_up(self) -> None:
        version = self._store.version
        # A slow fit that has failed would keep the machine busy, to fail again.
        is_futile = version == self._failed_version and not self._job.model.is_quick
        if self._knows(version) or is_futile:
            return
        try:
            version, rows, renames = self._store.rows()
            with collecting_warnings():  # Of conflicts and broken images, which the page tells of.
                if self._listed is not self._listing:
                    self._read_again()
                labels = JobLabels.from_rows(rows, self._job.folder.positions, self._store.declared)
            self._train(version, labels, renames)
            self.error = None
        except CancelledError:
            raise
        except Exception as error:
            self._failed_version = version
            self._fail(error)

    def _read(self, folder: Folder) -> None:
        job = replace(self._job, folder=folder)
        self._n_reads = 0
        self._total_reads = len(folder.paths)
        pool = ExitStack()
        with self.device.turn():
            pool.enter_context(job.prepared(bar=self))
        self._pools.append(pool)
        self._job = job
        self._close_pools(n_kept=N_OPEN_POOLS)

    def _read_again(self) -> None:
        """Follow a change of the images. Meanwhile the last round goes on serving the page."""
        listed = self._listing
        self._read(self._job.folder.again(listed))
        self._listed = listed

    def _close_pools(self, n_kept: int) -> None:
        while len(self._pools) > n_kept:
            self._pools.popleft().close()

    def _train(self, version: int, labels: JobLabels, renames: list[list[str]]) -> None:
        job = replace(self._job, labels=labels)
        with self.device.turn():
            learner = job.fit()
            while not job.model.publish(learner):
                learner = job.fit()
            picks = self._next_picks(job, learner)
            progress = None
            if self._finishing:
                progress = self._finishing.progress(job, learner, renames, picks)
        ruled_out = self._store.known.ruled_out
        self.trained = TrainedRound(job, learner, version, ruled_out, picks, self.device, progress)

    def _next_picks(self, job: Job, learner: ActiveLearner) -> list[Pick]:
        taken = job.taken()
        earlier = [pick.path for pick in self.trained.picks] if self.trained else []
        positions: Any = [job.folder.positions.get(path) for path in earlier]
        positions = [at for at in positions if at is not None and not taken[at]]
        keeps_first_batch = len(job.labels) < FIRST_BATCH and len(positions) >= N_PICKS // 2
        if not keeps_first_batch and n_picks(taken):
            positions = learner.query(job.pool, n_picks(taken), exclude=taken)
        return picks_at(job, learner, positions)

    def _fail(self, error: Exception) -> None:
        self.error = str(error) or type(error).__name__
        warnings.warn(f"The model has stopped learning: {self.error}", stacklevel=1)

    def _announce(self) -> None:
        with self._round_ended:
            self._round_ended.notify_all()
