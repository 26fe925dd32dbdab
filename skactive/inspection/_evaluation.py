"""What an audit says of a model, and how that is printed."""

import math
from dataclasses import dataclass
from typing import Any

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
    """

    accuracy: Estimate
    balanced_accuracy: Estimate | None
    classes: dict[Any, dict[str, Estimate | None]]
    confusions: dict[tuple[Any, Any], float]
    n_audited: int
    n_unlabelled: int
    more_labels: dict[Any, int | None]

    def __str__(self) -> str:
        table = [["Class", "Precision", "Recall", "Count"]]
        formats = {"precision": ".0%", "recall": ".0%", "count": ",.0f"}
        for name, figures in self.classes.items():
            cells = [_shown(figures[key], form) for key, form in formats.items()]
            table.append([str(name), *cells])
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        return "\n".join(
            [
                f"From {self.n_audited:,} audited of {self.n_unlabelled:,} unlabelled, with 95% "
                "intervals:",
                f"Accuracy: {_shown(self.accuracy, '.1%')}",
                f"Balanced accuracy: {_shown(self.balanced_accuracy, '.1%')}",
                *("   ".join(map(str.ljust, row, widths)).rstrip() for row in table),
                *self._advice(),
            ]
        )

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
        left = self.n_unlabelled - self.n_audited
        if left:
            # Four times the labels, less what the pool's being finite saves.
            needed = math.ceil(3 * self.n_audited * left / (self.n_unlabelled + 3 * self.n_audited))
            lines.append(f"To halve the intervals, audit about {needed:,} more, with another seed.")
        return lines


def _shown(figure: Estimate | None, form: str) -> str:
    if figure is None:
        return "can't say"
    return f"{figure.estimate:{form}} ({figure.low:{form}} to {figure.high:{form}})"


def around(estimate: float, ends: Any) -> Estimate:
    """Return the estimate with these ends, widened if need be to hold it."""
    return Estimate(float(estimate), float(min(estimate, ends[0])), float(max(estimate, ends[1])))
