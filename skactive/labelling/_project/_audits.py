"""From a job's draws to one weighted sample, and the labels of the model that it can judge."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import chain

from skactive._utils.class_sets import ClassSet
from skactive._utils.messages import warn
from skactive.inspection import FEW_ROWS, WEIGHT_ROUNDING
from skactive.labelling._project._draws import Draw, audit_answers, audit_class_sets, read_draws
from skactive.labelling._project._fairness import LabelHistory
from skactive.labelling._project._folder import Folder
from skactive.labelling._project._job import Job
from skactive.labelling._project._labels import JobLabels
from skactive.labelling.defaults import DRAW_AGAIN

NOTABLE_SHARE = 0.01  # Of the unlabelled images. A draw that fails to stand for more is noted.

_NOT_KNOWN_FAIR = (
    "Labels have been given since the audit was drawn, and it may have been held back when they "
    "were picked, or have been trained on. So it is no fair sample of what is left."
)


@dataclass(frozen=True)
class AuditSample:
    """The audited images that a model has not learnt, and what a reader should know of them."""

    judged: JobLabels
    """The labels of that model."""
    truths: dict[str, str | None]
    """``None`` for an image that was skipped, or answered in two ways."""
    weights: dict[str, float]
    is_worn: bool
    """Whether images have been labelled or removed since a draw."""
    n_undrawn: int
    n_later_labels: int
    notes: list[str]
    class_sets: dict[str, ClassSet]
    """With several labels an image, `truths` with the classes that each is about."""


@dataclass(frozen=True)
class _Choice:
    """Some draws, and the labels of the model for which they are fair."""

    draws: list[Draw]
    judged: JobLabels
    n_later_labels: int = 0


def audit_sample(job: Job) -> AuditSample:
    """Pool the draws that can judge the present model; or failing those, an earlier one."""
    if not job.labels.rows.audits:
        raise ValueError(
            "A report needs an audit. Draw one with `skactive audit`, and give --audit."
        )
    folder = job.folder
    answers = audit_answers(job.labels)
    notes: list[str] = []
    begun = _begun(read_draws(folder, job.labels.rows), answers)
    choice = _choose(job, begun, notes)
    judged = choice.judged
    draws = _covering(choice.draws, folder, judged, notes)
    if choice.n_later_labels:  # A later label serves where the audit has no answer.
        answers = job.labels.by_path | answers

    n_left = folder.n_left(judged.by_path)
    drawn = {path for draw in draws for path in draw.weights}
    left = drawn - judged.by_path.keys()
    is_worn = left != drawn or any(draw.n_unlabelled > n_left + WEIGHT_ROUNDING for draw in draws)
    later = job.labels.by_path.keys() if choice.n_later_labels else set[str]()
    reached = [(draw.reached | later) & draw.weights.keys() & left for draw in draws]
    weights = _pooled_weights(draws, reached, left, is_worn)
    truths = {path: answers.get(path) for path in weights}
    n_undrawn = max(_n_undrawn(draw, folder, judged) for draw in draws)

    notes += _notes_on_files(draws, n_left)
    notes += _notes_on_rows(drawn, left, truths, n_left)
    if n_undrawn:
        notes.append(
            f"At least {n_undrawn:,} images were added or lost their labels after the draw, so the "
            "audit does not stand for them. The intervals allow for any result on them. "
            f"{DRAW_AGAIN}"
        )
    class_sets = _class_sets(job, truths, notes)
    for note in notes:
        warn(note)
    return AuditSample(
        judged, truths, weights, is_worn, n_undrawn, choice.n_later_labels, notes, class_sets
    )


def _class_sets(job: Job, truths: dict[str, str | None], notes: list[str]) -> dict[str, ClassSet]:
    if not job.labels.multi_label:
        return {}
    own = audit_class_sets(job.labels)
    found = {path: own.get(path) or job.labels.answer(path) for path in truths if truths[path]}
    answers = {path: answer for path, answer in found.items() if answer}
    if open_classes := {name for each in answers.values() for name in each.unknown(job.classes)}:
        notes.append(
            f"Some of the audit's answers are from before {', '.join(sorted(open_classes))} was "
            "asked about. The intervals allow for either answer, so go over those images again."
        )
    return answers


def _begun(draws: list[Draw], answers: dict[str, str]) -> list[Draw]:
    """Leave out a draw whose only answers came from others, as those are no random part of it."""
    answered = [draw for draw in draws if draw.reached & answers.keys()]
    if not answered:
        raise ValueError("The audit has no labels yet. Fill in its label column, and save it.")

    def is_begun(draw: Draw) -> bool:
        elsewhere = chain(*(other.weights for other in answered if other is not draw))
        return len(draw.reached) == len(draw.weights) or bool(draw.reached.difference(elsewhere))

    return [*filter(is_begun, answered)] or answered


def _choose(job: Job, draws: list[Draw], notes: list[str]) -> _Choice:
    history = LabelHistory(job)
    labels = job.labels
    fair = [draw for draw in draws if history.is_fair(draw)]
    early = history.ahead_of_their_turn({path for draw in fair for path in draw.weights})
    present = labels.without(early.union(*map(history.corrections_to, fair)))
    if fair and job.folder.n_left(present.by_path):
        choice = _Choice(fair, present)
        if early:
            notes.append(
                f"{len(early)} labels came from the audit with a part of a batch that is still "
                "blank. They stay in the audit, and the model that is judged here lacks them."
            )
    else:
        reason = "Every image has a label, so none is left to audit." if fair else _NOT_KNOWN_FAIR
        if not fair:
            _refuse_if_spent(draws, labels, history)
        choice = _as_at_the_draw(draws, labels, history, reason, notes)
    if n_unused := len(draws) - len(choice.draws):
        notes.append(
            f"{n_unused} of the {len(draws)} draws cannot judge this model, as later labels may "
            "have depended on them. They are left out."
        )
    return choice


def _refuse_if_spent(draws: list[Draw], labels: JobLabels, history: LabelHistory) -> None:
    trained = [labels.by_path.keys() - history.corrections_to(draw) for draw in draws]
    if all(draw.weights.keys() <= paths for draw, paths in zip(draws, trained, strict=True)):
        raise ValueError(
            "Every image of the audit is among the labels too, and a model cannot be judged on "
            "what it was trained on. Leave the audit's rows out of --labels."
        )


def _as_at_the_draw(
    draws: list[Draw], labels: JobLabels, history: LabelHistory, reason: str, notes: list[str]
) -> _Choice:
    """Return the latest draws whose labels can be told from the later ones."""
    by_labels = defaultdict(list)
    for draw in draws:
        if (paths := history.labelled_at(draw)) is not None:
            by_labels[frozenset(paths)].append(draw)
    if not by_labels:
        raise ValueError(
            f"{reason} Nor can the labels that it was drawn from be told among these. Give only "
            f"those, to judge the model as it was then. {DRAW_AGAIN}"
        )
    then = max(by_labels, key=len)
    n_later = len(labels) - len(then)
    which = "the labels of that time"
    if not any(draw.name for draw in by_labels[then]):
        which = "taken to be the earliest in the files, as the audit records only their number"
    notes.append(
        f"{reason} The figures are of the model as it was at the draw, from {len(then):,} labels "
        f"({which}), without the {n_later:,} later ones. {DRAW_AGAIN}"
    )
    return _Choice(by_labels[then], labels.without(labels.by_path.keys() - then), n_later)


def _n_undrawn(draw: Draw, folder: Folder, judged: JobLabels) -> int:
    """Count the unlabelled images that are known to have had no chance of being drawn."""
    if draw.name is None:
        return 0
    n_added = folder.n_own - draw.name.n_images
    return max(0, n_added, folder.n_left(judged.by_path) - draw.name.n_unlabelled)


def _covering(draws: list[Draw], folder: Folder, judged: JobLabels, notes: list[str]) -> list[Draw]:
    """Leave out draws from before images were added, if there is one from after."""
    counts = [_n_undrawn(draw, folder, judged) for draw in draws]
    most = min(counts) + NOTABLE_SHARE * folder.n_left(judged.by_path)
    kept = [draw for draw, count in zip(draws, counts, strict=True) if count <= most]
    if n_unused := len(draws) - len(kept):
        notes.append(f"{n_unused} of the draws are from before images were added, and left out.")
    return kept


def _pooled_weights(
    draws: list[Draw], reached: list[set[str]], left: set[str], is_worn: bool
) -> dict[str, float]:
    """Each draw is a fair sample by itself, and counts by its number of rows."""
    n_reached = sum(map(len, reached))
    weights: dict[str, float] = defaultdict(float)
    for draw, paths in zip(draws, reached, strict=True):
        if not paths:
            continue
        # A row stands in for those that were not reached, or are missing from the file, too.
        stands_for = sum(weight for path, weight in draw.weights.items() if path in left)
        stands_for *= draw.n_unlabelled / draw.total_weight
        scale = (stands_for if is_worn else 1) / sum(draw.weights[path] for path in sorted(paths))
        for path in sorted(paths):
            weights[path] += draw.weights[path] * scale * len(paths) / n_reached
    return dict(weights)


def _notes_on_files(draws: list[Draw], n_left: int) -> list[str]:
    notes = []
    if any(draw.is_repeated for draw in draws):
        notes.append(f"Two files hold the same draw, which counts once. {DRAW_AGAIN}")
    if n_lost := sum(draw.n_lost for draw in draws):
        notes.append(f"{n_lost} of the audit's images are no longer in the folder, and left out.")
    for draw in draws:
        expected = draw.name.n_unlabelled if draw.name else n_left
        if draw.total_weight < (1 - NOTABLE_SHARE) * expected:
            cause = "If rows were deleted for being hard, the figures flatter."
            if draw.name is None:
                cause += " If images were added or labelled since the draw, they may not hold."
            notes.append(
                f"An audit's rows stand for {draw.total_weight:,.0f} images, not {expected:,}. "
                f"{cause}"
            )
    return notes


def _notes_on_rows(
    drawn: set[str], left: set[str], truths: dict[str, str | None], n_left: int
) -> list[str]:
    notes = []
    if n_blank := len(left - truths.keys()):
        notes.append(
            f"Of the audit's {len(left)} images, {_are(n_blank)} not labelled. The figures take "
            "those to be like the rest, so skip a hard image rather than leave it blank."
        )
    if n_unknown := [*truths.values()].count(None):
        notes.append(
            f"Of the audit's {len(left)} images, {_are(n_unknown)} skipped or in conflict. "
            "Those count as mistakes, and the intervals allow for any label."
        )
    if left != drawn and len(truths) < min(FEW_ROWS, n_left):
        how_many = f"Only {len(truths)}" if truths else "None"
        notes.append(
            f"{how_many} of the audit's {len(drawn)} images are left to judge by, as the others' "
            f"turn came to be labelled. So it says little of the {n_left:,} with no label. "
            f"{DRAW_AGAIN}"
        )
    return notes


def _are(count: int) -> str:
    return "1 is" if count == 1 else f"{count} are"
