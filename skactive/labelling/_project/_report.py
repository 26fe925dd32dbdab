"""What a round tells the user."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Report:
    """The figures of one command on a folder. Printing it gives the summary.

    Attributes
    ----------
    n_images : int
        The readable images in the folder.
    counts : dict of str to int
        The labels in each class.
    left_out : dict of str to int
        Images that are neither trained on nor offered, by reason.
    balanced_accuracy : float or None
        Cross-validated on the labels, over the classes that have at least two; ``None`` until two
        do. The labels are no fair sample, so this can be far above or below the model's accuracy.
        :func:`report_folder` measures that.
    n_changed : int or None
        How many images' predictions the last label file changed. ``None`` if the files before it
        have fewer than two classes.
    paths : list of str
        The images in the output, in its order.
    files : list of pathlib.Path
        The files written.
    rows : dict of str to int
        How many of the label files' rows were ``"used"``, and how many were not, by reason.
    n_outside : int
        The labelled images that are in class folders, and not in the folder itself.
    """

    n_images: int
    counts: dict[str, int]
    left_out: dict[str, int]
    balanced_accuracy: float | None
    n_changed: int | None
    paths: list[str]
    files: list[Path]
    rows: dict[str, int] = field(default_factory=dict)
    n_outside: int = 0

    def __str__(self) -> str:
        kinds = {"labelled": sum(self.counts.values()) - self.n_outside, **self.left_out}
        lines = [f"Images: {self.n_images:,}" + _in_brackets(kinds) * any(kinds.values())]
        if self.n_outside:
            lines.append(f"Labelled images outside the folder: {self.n_outside:,}")
        if self.rows:
            lines.append(
                f"Rows in label files: {sum(self.rows.values()):,}{_in_brackets(self.rows)}"
            )
        if any(self.counts.values()):
            width = max(map(len, self.counts))
            lines.append("Labels by class:")
            lines += [f"  {name:<{width}} {count:>5,}" for name, count in self.counts.items()]
            lines.append(self._change_line())
        size = f" ({len(self.paths):,} image{'s' * (len(self.paths) != 1)})" * bool(self.paths)
        return "\n".join([*lines, f"Wrote {' and '.join(map(str, self.files))}{size}"])

    def _change_line(self) -> str:
        start = "Predictions changed by the latest labels:"
        if self.n_changed is None:
            return f"{start} not known until an earlier label file has two classes"
        share = self.n_changed / self.n_images
        return f"{start} {self.n_changed:,} of {self.n_images:,} ({share:.1%})"


def _in_brackets(counts: dict[str, int]) -> str:
    return f" ({', '.join(f'{count:,} {kind}' for kind, count in counts.items())})"
