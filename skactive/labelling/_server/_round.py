"""One trained model, and the images that it would have labelled."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from skactive._learner import ActiveLearner
from skactive._utils.class_sets import NO_CLASS
from skactive.labelling._formats import Pick
from skactive.labelling._project import Job, doubtful_picks, found_picks, has_model, picks_at
from skactive.labelling._server._finishing import Progress
from skactive.labelling._server._likeness import likeness
from skactive.labelling._server._turns import DeviceTurns

N_PICKS = 60  # Enough to last a quick labeller until the next model.
N_GUESSED = 1200  # The same, for fifty grids.
MIN_EXAMPLES = 3  # With fewer that hold a class, or fewer that lack it, its probabilities are wild.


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
    _scores: dict[str, np.ndarray] = field(default_factory=dict)
    _with_guess: dict[str, Pick] = field(default_factory=dict)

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

    def likeliest(self, name: str) -> Iterator[Pick]:
        """With several labels an image, yield them all, each with a guess at this class alone.

        A class that is hardly known gets no guess, and those most like its examples come first.
        """
        if not has_model(self.learner):
            return
        is_learnt = self._has_learnt(name)
        if name not in self._scores:
            score = likeness if self.job.labels.counts[name] and not is_learnt else Job.chances
            with self.device.turn():
                self._scores[name] = score(self.job, self.learner, name)
        scores = self._scores[name]
        for row in np.argsort(-scores, kind="stable"):
            guess = name if scores[row] > 0.5 else NO_CLASS
            yield Pick(self.job.folder.paths[row], guess if is_learnt else None)

    def with_guesses(self, paths: list[str]) -> list[Pick]:
        """Return those of these images that it has read, as picks."""
        positions = self.job.folder.positions
        paths = [path for path in paths if path in positions]
        if new := [positions[path] for path in paths if path not in self._with_guess]:
            with self.device.turn():
                picks = picks_at(self.job, self.learner, new)
            self._with_guess.update({pick.path: pick for pick in picks})
        return [self._with_guess[path] for path in paths]

    def found(self, name: str) -> list[Pick]:
        """Return the images most like a class's labelled ones, if it has any."""
        if name not in self._found:
            self._found[name] = self._search(name)
        return self._found[name]

    def _has_learnt(self, name: str) -> bool:
        labels = self.job.labels
        n_with = labels.counts[name]
        n_without = len(labels) - len(labels.lacking([name])) - n_with
        return name in self.job.model.classes or min(n_with, n_without) >= MIN_EXAMPLES

    def _search(self, name: str) -> list[Pick]:
        others = {path for path, names in self.ruled_out.items() if name in names}
        job = replace(self.job, labels=self.job.labels.leaving_out(others, "ruled out"))
        n_wanted = n_picks(job.folder.mask(job.labels.taken_for(name)))
        if not n_wanted or not job.labels.counts[name]:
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
