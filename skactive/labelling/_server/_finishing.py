"""The server's side of ``--finish``: after each fit, what to ask next, or that it is done."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from skactive._learner import ActiveLearner
from skactive.inspection import Finisher, Opinion, Standing, Step, is_beginner
from skactive.labelling._formats import Pick
from skactive.labelling._project import (
    CONFIDENCE,
    Bound,
    Folder,
    Job,
    KeptProof,
    has_model,
    picks_at,
    pictures_of,
    stamp,
    standing_of,
)
from skactive.labelling._store import LabelStore, names_after

N_AHEAD = 24  # Enough to last a quick labeller until the next model.
MIN_GRID = 12  # Fewer are as quickly answered one by one.


@dataclass(frozen=True)
class Progress:
    picks: list[Pick] = field(default_factory=list)
    drawn: frozenset[str] = frozenset()
    """The images that prove the bound, and are still to be answered. No view may guess at them."""
    grid: list[Pick] = field(default_factory=list)
    """Images that need a label anyway, and are most likely all of one class."""
    n_left: int | None = None
    bound: Bound | None = None
    """Only once the folder is finished."""

    def as_state(self) -> dict[str, Any]:
        end = self.bound and {"claim": self.bound.claim, "table": self.bound.table()}
        grid = {"name": self.grid[0].predicted, "size": len(self.grid)} if self.grid else None
        return {"nLeft": self.n_left, "grid": grid, "end": end}


class Finishing:
    """The proof is read from the journal in each round, so it outlasts a restart."""

    def __init__(self, accuracy: float, seed: int, store: LabelStore) -> None:
        self._finisher = Finisher(accuracy, CONFIDENCE, seed)
        self._store = store
        self._folder: Folder | None = None
        self._pictures: list[str] = []
        self._last: tuple[Opinion, Standing] | None = None

    def progress(
        self, job: Job, learner: ActiveLearner, renames: list[list[str]], spread: list[Pick]
    ) -> Progress:
        """Plan for labels that have followed `renames`. `spread` is the strategy's picks."""
        standing = standing_of(job)
        self._follow(job, standing)
        finisher = self._finisher
        multi_label = job.labels.multi_label
        while True:
            text = self._store.finishing()
            kept = KeptProof.parse(text)
            new_names = names_after(renames[kept.n_renames :])
            before = finisher.proof = kept.proof_for(self._pictures, new_names, multi_label)
            progress = self._progress(job, learner, standing, spread)
            finished_as = stamp(self._pictures, standing) if progress.bound else ""
            now = replace(kept, accuracy=finisher.accuracy, finished_as=finished_as)
            if finisher.proof is not before:
                now = now.with_proof(finisher.proof, self._pictures, len(renames))
            # Another server may have drawn meanwhile, and two proofs would double the risk.
            if now == kept or self._store.keep_finishing(str(now), in_place_of=text):
                return progress

    def _follow(self, job: Job, standing: Standing) -> None:
        if job.folder is not self._folder:
            self._folder = job.folder
            self._pictures = pictures_of(job)
        elif self._last:
            opinion, earlier = self._last
            answered = np.flatnonzero(earlier.is_open & ~standing.is_open)
            self._finisher.learn_from(opinion, answered, standing.labels)
        self._last = None

    def _progress(
        self, job: Job, learner: ActiveLearner, standing: Standing, spread: list[Pick]
    ) -> Progress:
        finisher = self._finisher
        if not _can_guess(job, learner):
            return Progress(spread)
        opinion = Opinion.of(job.guesser(learner), standing, finisher.proof)
        self._last = opinion, standing
        if finisher.is_done(standing):
            bound = Bound.of(finisher, standing, finisher.guesses(opinion), job.labels.multi_label)
            return Progress(n_left=0, bound=bound)
        if not standing.is_open.any():
            return Progress(n_left=0)
        if is_beginner(len(job.labels), len(standing.labels)) and not finisher.proof:
            return Progress(spread)
        step = finisher.next_step(standing, opinion, N_AHEAD)
        drawn = [job.folder.paths[row] for row in step.drawn]
        checks = [Pick(path, extras={"check": "yes"}) for path in drawn]
        picks = checks or picks_at(job, learner, step.doubtful)
        return Progress(picks, frozenset(drawn), _grid(job, step, opinion), step.n_left)


def _can_guess(job: Job, learner: ActiveLearner) -> bool:
    """With no model, labels that are all alike are a guess too."""
    are_alike = len({*job.labels.by_path.values()}) == 1
    return has_model(learner) or (are_alike and bool(job.labels.classes))


def _grid(job: Job, step: Step, opinion: Opinion) -> list[Pick]:
    if job.labels.multi_label:  # A grid answers one class, and a label needs them all.
        return []
    for name, count in Counter(opinion.guesses[step.likely_right]).most_common(1):
        if count >= MIN_GRID:
            rows = step.likely_right[opinion.guesses[step.likely_right] == name]
            return [Pick(job.folder.paths[row], name) for row in rows[:N_AHEAD]]
    return []
