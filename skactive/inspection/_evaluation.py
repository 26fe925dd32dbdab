"""What an audit says of a model, and how that is printed."""

import math
from dataclasses import dataclass, field
from typing import Any

from skactive._utils.messages import as_table

TAILS = (0.025, 0.975)


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95% interval.

    Attributes
    ----------
    estimate, low, high : float
        The best guess, and the interval's ends.
    """

    estimate: float
    low: float
    high: float


@dataclass(frozen=True)
class NewImages:
    """What to expect of a model on new rows that are like the whole pool's.

    Attributes
    ----------
    accuracy, balanced_accuracy, classes
        As in :class:`Evaluation`. A class's ``"count"`` is still that of the pool.
    """

    accuracy: Estimate
    balanced_accuracy: Estimate | None
    classes: dict[Any, dict[str, Estimate | None]]


@dataclass(frozen=True)
class Detection:
    """How well a model tells all other classes from one background class.

    Attributes
    ----------
    background : object
        That class.
    caught : Estimate or None
        The share of the other classes' rows that are not called background.
    false_alarms : Estimate or None
        The share of the background's rows that are called something else.
    """

    background: Any
    caught: Estimate | None
    false_alarms: Estimate | None


@dataclass(frozen=True)
class Evaluation:
    """What an audit says of a model, to print or to read. A figure that it can't give is ``None``.

    Attributes
    ----------
    accuracy : Estimate
        The share of the unlabelled rows that the model gets right.
    balanced_accuracy : Estimate or None
        The mean recall of the known classes; ``None`` if the audit missed over a quarter.
    classes : dict
        For each class, its ``"precision"`` and ``"recall"`` on the unlabelled rows, and its
        ``"count"`` of rows.
    confusions : dict
        For each pair of a true and a wrongly predicted class that the audit met, about how many
        rows are so; the largest first.
    n_audited, n_unlabelled : int
        The audit's labels, and the rows that they stand for.
    more_labels : dict
        For each class that lacks a figure, about how many more audit labels would give it; or
        ``None`` if no number would.
    new_images : NewImages or None
        The figures for new rows, which join the audit with the labelled rows' held-out predictions.
    n_skipped : int
        The audit's skipped rows. They count as mistakes, and the intervals allow for any label.
    n_later_labels : int
        The labels that the judged model lacks, if it is the one from when the audit was drawn.
    detection : Detection or None
        In a folder's report with a background class. It is for new rows if `new_images` is given.
    notes : list of str
        In a folder's report, what any threshold rests on.
    folders : dict or None
        In a report by folder: for each subfolder, each class's count as an :class:`Estimate`.
    multi_label : bool
        Whether a row may have several labels. It is then right only if its every class is,
        `confusions` has sets of classes as text, and there is no `balanced_accuracy`.
    """

    accuracy: Estimate
    balanced_accuracy: Estimate | None
    classes: dict[Any, dict[str, Estimate | None]]
    confusions: dict[tuple[Any, Any], float]
    n_audited: int
    n_unlabelled: int
    more_labels: dict[Any, int | None]
    new_images: NewImages | None = None
    n_skipped: int = 0
    n_later_labels: int = 0
    detection: Detection | None = None
    notes: list[str] = field(default_factory=list)
    folders: dict[str, dict[Any, Estimate]] | None = None
    multi_label: bool = False

    def __str__(self) -> str:
        lines = []
        if self.n_later_labels:
            lines.append(
                "This is the model as it was when the audit was drawn, without the "
                f"{self.n_later_labels:,} later labels."
            )
        lines.append(
            f"From {self.n_audited:,} audited of {self.n_unlabelled:,} unlabelled, with 95% "
            "intervals:"
        )
        lines += _figure_lines(self, self.multi_label)
        if self.new_images:
            lines.append("On new images like these:")
            figures = _figure_lines(self.new_images, self.multi_label, has_count=False)
            lines += [f"  {line}" for line in figures]
        if self.detection:
            lines += _detection_lines(self.detection) + self.notes
        if self.folders:
            lines += as_table([["Folder", "Class", "Count"], *_folder_rows(self.folders)])
        return "\n".join(lines + self._advice())

    def _advice(self) -> list[str]:
        """Say what more labels would bring."""
        lines = []
        for count in sorted({*self.more_labels.values()}, key=lambda count: count or 0):
            names = ", ".join(str(name) for name, each in self.more_labels.items() if each == count)
            if count:
                advice = f"About {count:,} more labels would help."
                lines.append(f"The audit can't say all about {names}. {advice}")
            else:
                lines.append(
                    f"No audit can say all about {names}: the model never predicts it, or no "
                    "unlabelled row has it."
                )
        left = self.n_unlabelled - self.n_audited - self.n_skipped
        if left and self.n_audited:
            # Four times the labels, less what the pool's being finite saves.
            needed = math.ceil(3 * self.n_audited * left / (self.n_unlabelled + 3 * self.n_audited))
            lines.append(f"To halve the intervals, draw about {needed:,} more for the audit.")
        return lines


def _figure_lines(
    figures: Evaluation | NewImages, multi_label: bool, has_count: bool = True
) -> list[str]:
    formats = {"precision": ".0%", "recall": ".0%"}
    if has_count:
        formats["count"] = ",.0f"
    table = [["Class", *map(str.capitalize, formats)]]
    for name, of_class in figures.classes.items():
        table.append([str(name), *(_shown(of_class[key], form) for key, form in formats.items())])
    says_nothing = (figures.accuracy.low, figures.accuracy.high) == (0, 1)
    accuracy = _shown(None if says_nothing else figures.accuracy, ".1%")
    if multi_label:
        return [f"Every class right: {accuracy}", *as_table(table)]
    return [
        f"Accuracy: {accuracy}",
        f"Balanced accuracy: {_shown(figures.balanced_accuracy, '.1%')}",
        *as_table(table),
    ]


def _detection_lines(detection: Detection) -> list[str]:
    return [
        f"Caught, of all that is not {detection.background}: {_shown(detection.caught, '.1%')}",
        f"False alarms, of {detection.background}: {_shown(detection.false_alarms, '.1%')}",
    ]


def _folder_rows(folders: dict[str, dict[Any, Estimate]]) -> list[list[str]]:
    return [
        [folder, str(name), _shown(count, ",.0f")]
        for folder, counts in folders.items()
        for name, count in counts.items()
        if count.high
    ]


def _shown(figure: Estimate | None, form: str) -> str:
    if figure is None:
        return "can't say"
    return f"{figure.estimate:{form}} ({figure.low:{form}} to {figure.high:{form}})"


def around(estimate: float, ends: Any) -> Estimate:
    """Return the estimate with these ends, widened if need be to hold it."""
    return Estimate(float(estimate), float(min(estimate, ends[0])), float(max(estimate, ends[1])))
