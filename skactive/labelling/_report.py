"""What a round tells the user."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Report:
    """The figures of one round, by which to decide when to stop. Printing it gives the summary.

    Attributes
    ----------
    n_images : int
        The readable images in the folder.
    counts : dict of str to int
        The labels in each class.
    left_out : dict of str to int
        Images that are neither trained on nor offered, by reason.
    balanced_accuracy : float or None
        Cross-validated on the labels, over the classes that have at least two. Hard picks make
        it pessimistic; the first batch's typical images, and classes not yet found, do the
        opposite. ``None`` until two classes have two labels.
    n_changed : int or None
        How many images' predictions the last label file changed. ``None`` if the files before it
        have fewer than two classes.
    paths : list of str
        The images in the output, in its order.
    files : list of pathlib.Path
        The files written.
    """

    n_images: int
    counts: dict[str, int]
    left_out: dict[str, int]
    balanced_accuracy: float | None
    n_changed: int | None
    paths: list[str]
    files: list[Path]

    def __str__(self) -> str:
        others = "".join(f", {count:,} {reason}" for reason, count in self.left_out.items())
        lines = [f"Images: {self.n_images:,} ({sum(self.counts.values()):,} labelled{others})"]
        if any(self.counts.values()):
            width = max(map(len, self.counts))
            lines.append("Labels by class:")
            lines += [f"  {name:<{width}} {count:>5,}" for name, count in self.counts.items()]
            lines += [self._accuracy_line(), self._change_line()]
        written = " and ".join(map(str, self.files))
        lines.append(f"Wrote {written} ({len(self.paths):,} image{'s' * (len(self.paths) != 1)})")
        return "\n".join(lines)

    def _accuracy_line(self) -> str:
        if self.balanced_accuracy is None:
            return "Balanced accuracy: not known until two classes have two labels each"
        tested = sum(count > 1 for count in self.counts.values())
        scope = f" on the {tested} classes with two labels" * (tested < len(self.counts))
        return (
            f"Balanced accuracy: {self.balanced_accuracy:.0%}{scope}, cross-validated\n"
            "  This is pessimistic, since the picks are hard cases; but the first batch is easy\n"
            "  and classes still to be found do not count, so early figures can flatter."
        )

    def _change_line(self) -> str:
        start = "Predictions changed by the latest labels:"
        if self.n_changed is None:
            return f"{start} not known until an earlier label file has two classes"
        share = self.n_changed / self.n_images
        return f"{start} {self.n_changed:,} of {self.n_images:,} ({share:.1%})"
