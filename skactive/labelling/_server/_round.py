"""One trained model, and the images that it would have labelled."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from skactive._learner import ActiveLearner
from skactive.labelling._formats import Pick
from skactive.labelling._project import Job, doubtful_picks, found_picks, has_model
from skactive.labelling._server._finishing import Progress
from skactive.labelling._server._turns import DeviceTurns

N_PICKS = 60  # Enough to last a quick labeller until the next model.
N_GUESSED = 1200  # The same, for fifty grids.


@dataclass
class TrainedRound:
    """A learner, the job as it stood when that was trained, and what it would have labelled."""

    job: Job
    learner: ActiveLearner
    version: int
    ruled_out: dict[str, list[str]]
    """The classes that an image is known not to be of."""
    picks: list[Pick]
    """Made in advance, so that the Label view never waits for the device."""
    device: DeviceTurns
    finishing: Progress | None = None
    _found: dict[str, list[Pick]] = field(default_factory=dict)

    @cached_property
    def doubtful(self) -> list[Pick]:
        if not has_model(self.learner):
            return []
        with self.device.turn():
            return doubtful_picks(self.job, self.learner)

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
            self._found[name] = self._search(name)
        return self._found[name]

    def _search(self, name: str) -> list[Pick]:
        others = {path for path, names in self.ruled_out.items() if name in names}
        job = replace(self.job, labels=self.job.labels.leaving_out(others, "ruled out"))
        n_wanted = n_picks(job.taken())
        if not n_wanted or name not in job.labels.by_path.values():
            return []
        with self.device.turn():
            return found_picks(job, self.learner, name, n_wanted)

    @cached_property
    def _guesses(self) -> tuple[np.ndarray, np.ndarray]:
        with self.device.turn():
            return self.job.guesses(self.learner)

    @cached_property
    def _taken(self) -> np.ndarray:
        return self.job.taken()


def n_picks(taken: np.ndarray) -> int:
    return min(N_PICKS, int(np.sum(~taken)))
