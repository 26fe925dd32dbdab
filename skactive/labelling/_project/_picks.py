"""Images to offer: a strategy's, a search's, doubtful labels, and an audit's sample."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import chain
from typing import Any

from skactive._learner import ActiveLearner
from skactive._utils.seeds import derive
from skactive.inspection import as_cells, draw_audit, find_class, suspect_labels
from skactive.labelling._formats import Pick
from skactive.labelling._project._draws import audit_answers, audit_class_sets
from skactive.labelling._project._fairness import LabelHistory
from skactive.labelling._project._job import Job
from skactive.labelling._project._model import class_names, has_model


def picks_at(job: Job, learner: ActiveLearner, positions: Any, scores: Any = None) -> list[Pick]:
    """Return the images at these positions, with the learner's guesses if it has any."""
    paths = [job.folder.paths[position] for position in positions]
    guesses = confidences = nothing = [None] * len(paths)
    if paths and has_model(learner):
        guesses, confidences = (column.tolist() for column in job.guesses(learner, positions))
    scores = nothing if scores is None else scores.tolist()
    return [Pick(*row) for row in zip(paths, guesses, confidences, scores, strict=True)]


def found_picks(job: Job, learner: ActiveLearner, name: str, n_instances: int) -> list[Pick]:
    """Return the images most likely to be of one class."""
    label = dict(zip(class_names(learner), learner.classes_.tolist(), strict=True)).get(name, name)
    taken = job.folder.mask(job.labels.taken_for(name))
    positions = find_class(learner, job.pool, label, n_instances, exclude=taken)
    return picks_at(job, learner, positions)


def doubtful_picks(job: Job, learner: ActiveLearner, reviewed: Collection[str] = ()) -> list[Pick]:
    """Return the labelled images, the most likely to be wrong first."""
    labelled = job.labels.in_order_of(job.folder.positions)
    rows, guesses = suspect_labels(learner)
    is_own = rows < len(labelled)  # A notebook's learner may have other labels, which come last.
    paths = [labelled[row] for row in rows[is_own]]
    if job.labels.multi_label:
        guesses = as_cells(guesses, class_names(learner))
    return [
        Pick(path, guess, extras={"current": job.labels.by_path[path]})
        for path, guess in zip(paths, guesses[is_own].astype(str).tolist(), strict=True)
        if path not in reviewed
    ]


def audit_picks(job: Job, learner: ActiveLearner, n_instances: int) -> list[Pick]:
    """Return the sample with no guesses, which would sway whoever labels it."""
    job.folder.require_left(job.labels.by_path, n_instances)
    labelled = job.folder.mask(job.labels.by_path)
    seed = _seed_of_next_draw(job)
    drawn, weights = draw_audit(learner, job.pool, n_instances, exclude=labelled, random_state=seed)
    paths = [job.folder.paths[position] for position in drawn]
    name = str(LabelHistory(job).name_for(paths, seed))
    picks = []
    for path, weight in zip(paths, weights, strict=True):
        extras = {
            "weight": f"{weight:.4f}",  # Some spreadsheets take three decimals for thousands.
            "draw": name,
            "checksum": job.reader.matcher.checksums.of(path),
        }
        picks.append(Pick(path, extras=extras))
    return picks


def with_free_labels(job: Job, picks: Iterable[Pick]) -> list[Pick]:
    """Fill in the label of each pick that an audit has answered."""
    answers = audit_answers(job.labels)
    if job.labels.multi_label:
        whole = audit_class_sets(job.labels).items()
        answers = {path: answer.cell for path, answer in whole if not answer.unknown(job.classes)}
    return [replace(pick, label=answers.get(pick.path)) for pick in picks]


def _seed_of_next_draw(job: Job) -> int:
    """The same seed would draw the same images again, so it takes in the earlier draws."""
    audits = job.labels.rows.audits
    earlier = {entry.draw or entry.weight for entry, _ in chain(*audits)}
    return derive(job.seed, *sorted(earlier)) if earlier else job.seed
