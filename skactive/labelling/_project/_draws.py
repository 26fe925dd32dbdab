"""Reading the rows of filled-in audits as draws and their answers."""

import math
from collections import defaultdict
from dataclasses import dataclass
from itertools import chain

from skactive._utils.class_sets import ClassSet
from skactive._utils.messages import warn
from skactive.labelling._formats import (
    Entry,
    LabelRows,
    Matched,
    agreed_answers,
    is_used,
    votes_by_image,
)
from skactive.labelling._project._draw_names import DrawName
from skactive.labelling._project._folder import Folder
from skactive.labelling._project._labels import JobLabels

FOREIGN_WEIGHT_RATIO = 2  # Weights that stand for more than this many folders are refused.


@dataclass(frozen=True)
class Draw:
    """One sample of the images that had no label."""

    name: DrawName | None
    weights: dict[str, float]
    """Those of its images that are still in the folder."""
    reached: set[str]
    """Those that were labelled or skipped in it."""
    total_weight: float
    n_lost: int
    """Its images that are no longer in the folder, whose weights are in the total."""
    is_repeated: bool
    """Whether several files answer its images."""

    @property
    def n_unlabelled(self) -> float:
        """How many images it was drawn from."""
        return self.name.n_unlabelled if self.name else self.total_weight


def read_draws(folder: Folder, rows: LabelRows) -> list[Draw]:
    """Return each draw once, though a file may have several, and several files may share one."""
    parts: dict[str | int, dict[int, list[Matched]]] = defaultdict(lambda: defaultdict(list))
    for number, audit in enumerate(rows.audits):
        for entry, images in audit:
            if entry.label or entry.weight:
                parts[entry.draw or number][number].append((entry, images))
    return [_draw(folder, [*files.values()]) for files in parts.values()]


def audit_answers(labels: JobLabels) -> dict[str, str]:
    """Return the class of each audited image on which the audits agree, or that is corrected."""
    if labels.multi_label:
        return {path: answer.cell for path, answer in audit_class_sets(labels).items()}
    votes = votes_by_image(chain(*labels.rows.audits))
    answers = {path: min(found) for path, found in votes.items() if len(found) == 1}
    for path in labels.rows.corrected & votes.keys() & labels.by_path.keys():
        answers[path] = labels.by_path[path]
    return answers


def audit_class_sets(labels: JobLabels) -> dict[str, ClassSet]:
    """The same with several labels an image, where an answer may leave classes open."""
    rows = [*chain(*labels.rows.audits)]
    answers = agreed_answers(rows)
    for path in labels.rows.corrected & votes_by_image(rows).keys():
        if corrected := labels.answer(path):
            answers[path] = answers.get(path, corrected).updated(corrected)
    return answers


def spent_audit(rows: LabelRows) -> dict[str, str]:
    """Map the images whose labels come from an audit, given only as labels, to their rows."""
    audited = {path for _, images in chain(*rows.audits) for path in images}
    return {
        images[0]: entry.place
        for entry, images in chain(*rows.files)
        if entry.is_drawn and entry.label and is_used(entry) and images[0] not in audited
    }


def warn_of_spent_audit(rows: LabelRows) -> None:
    if places := [*spent_audit(rows).values()]:
        warn(
            f"{places[0]} is from an audit, as {len(places)} labels are in all. They are trained "
            "on, so that audit is spent: it cannot judge this model. To keep it, give it to "
            "`query` and `report` as --audit instead."
        )


def _draw(folder: Folder, files: list[list[Matched]]) -> Draw:
    weights = {}
    lost = {}
    reached_in: dict[str, set[int]] = defaultdict(set)
    for number, rows in enumerate(files):
        for entry, images in rows:
            if len(images) == 1 and images[0] in folder.positions:
                weights[images[0]] = _weight(entry)
                if is_used(entry):
                    reached_in[images[0]].add(number)
            elif entry.weight:
                lost[entry.name] = _weight(entry)
        _check_drawn(rows)
    first, _ = files[0][0]
    total = sum(weights.values()) + sum(lost.values())
    if sum(weights.values()) > FOREIGN_WEIGHT_RATIO * folder.n_own:
        raise ValueError(
            f"{first.place} begins an audit whose weights stand for {total:,.0f} images, but "
            f"{folder.root} has {folder.n_own:,}. Is it of another folder, or were its weights "
            "changed?"
        )
    is_repeated = any(len(numbers) > 1 for numbers in reached_in.values())
    return Draw(DrawName.parse(first.draw), weights, set(reached_in), total, len(lost), is_repeated)


def _check_drawn(rows: list[Matched]) -> None:
    if not any(entry.is_drawn for entry, _ in rows):
        first, _ = rows[0]
        raise ValueError(
            f"{first.place} has no 'draw', so it is not from an audit, whatever its weights. Only "
            "a sample that `skactive audit` drew, with its columns kept, can measure the model."
        )


def _weight(entry: Entry) -> float:
    if not entry.weight:
        raise ValueError(
            f"{entry.place} has no weight, so it is not from an audit. Only a sample that "
            "`skactive audit` drew can measure the model."
        )
    try:
        weight = float(entry.weight.replace(",", "."))
    except ValueError:
        weight = math.nan
    if not 0 < weight < math.inf:
        raise ValueError(f"{entry.place}: the weight {entry.weight!r} is not a number above 0.")
    return weight
