"""What a command returns and prints when it ends."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from skactive._learner import ActiveLearner
from skactive.labelling._project._draws import spent_audit
from skactive.labelling._project._job import Job
from skactive.labelling._project._model import has_model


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
    n_spent : int
        The labels from an audit that was given as labels, and so cannot judge this model.
    n_free : int
        The images in the output whose labels were filled in from an audit.
    n_unreadable : int
        The images in the output that could not be read, and so have no prediction.
    notes : list of str
        What was chosen for the user: the size that images are seen at, and any threshold.
    is_built_in : bool
        Whether the model is ours. If not, `balanced_accuracy` and `n_changed` are ``None``.
    n_labelled : int
        The labelled images. With several labels an image, `counts` may add up to more or less,
        and `balanced_accuracy` is ``None``.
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
    n_spent: int = 0
    n_free: int = 0
    n_unreadable: int = 0
    notes: list[str] = field(default_factory=list)
    is_built_in: bool = True
    n_labelled: int = 0

    def __str__(self) -> str:
        kinds = {"labelled": self.n_labelled - self.n_outside, **self.left_out}
        by_kind = _in_brackets(kinds) if any(kinds.values()) else ""
        lines = [f"Images: {self.n_images:,}{by_kind}"]
        if self.n_outside:
            lines.append(f"Labelled images outside the folder: {self.n_outside:,}")
        if self.rows:
            lines.append(
                f"Rows in label files: {sum(self.rows.values()):,}{_in_brackets(self.rows)}"
            )
        if self.n_spent:
            lines.append(f"Labels from an audit, which is spent by training: {self.n_spent:,}")
        if any(self.counts.values()):
            width = max(map(len, self.counts))
            lines.append("Labels by class:")
            lines += [f"  {name:<{width}} {count:>5,}" for name, count in self.counts.items()]
            lines += self._change_lines()
        lines += self.notes
        lines.append(self._output_line())
        return "\n".join(lines)

    def _output_line(self) -> str:
        line = f"Wrote {' and '.join(map(str, self.files))}"
        if not self.paths:
            return line
        unit = "image" if len(self.paths) == 1 else "images"
        free = f", {self.n_free:,} labelled already from the audit" if self.n_free else ""
        unreadable = f", {self.n_unreadable:,} unreadable" if self.n_unreadable else ""
        return f"{line} ({len(self.paths):,} {unit}{free}{unreadable})"

    def _change_lines(self) -> list[str]:
        start = "Predictions changed by the latest labels:"
        if self.n_changed is None:
            unknown = f"{start} not known until an earlier label file has two classes"
            return [unknown] if self.is_built_in else []
        share = self.n_changed / self.n_images
        return [f"{start} {self.n_changed:,} of {self.n_images:,} ({share:.1%})"]


def summarise(job: Job, learner: ActiveLearner, paths: list[str], files: list[Path]) -> Report:
    """Work out the figures of a command that writes the images `paths` to `files`."""
    folder, labels = job.folder, job.labels
    is_quick = job.model.is_quick  # Or else these two figures would cost several fits.
    counts = labels.counts
    is_judged = has_model(learner) and is_quick and not labels.multi_label
    return Report(
        n_images=folder.n_own,
        counts={name: counts[name] for name in labels.declared_classes or sorted(counts)},
        left_out={reason: len(images) for reason, images in labels.left_out.items() if images},
        balanced_accuracy=_held_out_recall(learner) if is_judged else None,
        n_changed=_n_changed(job, learner) if is_quick else None,
        paths=paths,
        files=files,
        rows=labels.row_counts,
        n_outside=sum(folder.positions[path] >= folder.n_own for path in labels.by_path),
        n_spent=len(spent_audit(labels.rows)),
        is_built_in=is_quick,
        notes=_notes_on_sets(job) + job.notes + job.threshold_notes,
        n_labelled=len(labels),
    )


def _notes_on_sets(job: Job) -> list[str]:
    labels = job.labels
    if not (labels.multi_label and labels):
        return []
    y = labels.matrix(labels.by_path, job.classes)
    notes = [f"Images of no class: {np.sum((y == 0).all(axis=1)):,}"]
    n_open = dict(zip(job.classes, np.isnan(y).sum(axis=0), strict=True))
    if lacking := [f"{name} for {count:,}" for name, count in n_open.items() if count]:
        notes.append(f"Not known among the labelled images: {', '.join(lacking)}")
    return notes


def _n_changed(job: Job, learner: ActiveLearner) -> int | None:
    """Count the predictions that differ from those before the last file that added a label."""
    labels = job.labels
    n_earlier = max((count for count in labels.count_after_file if count < len(labels)), default=0)
    earlier = job.model.fit(job.folder, labels.first(n_earlier))
    if not has_model(earlier):
        return None
    before, _ = job.guesses(earlier)
    now, _ = job.guesses(learner)
    return int(np.sum(before != now))


def _held_out_recall(learner: ActiveLearner) -> float | None:
    """Return the mean recall of the classes with two labels or more, if there are two such."""
    _, codes, counts = np.unique(learner.y_, return_inverse=True, return_counts=True)
    is_right = learner.estimator_.held_out_.argmax(axis=1) == codes
    recalls = np.bincount(codes, is_right) / counts
    measurable = recalls[counts > 1]
    return float(measurable.mean()) if len(measurable) > 1 else None


def _in_brackets(counts: dict[str, int]) -> str:
    return f" ({', '.join(f'{count:,} {kind}' for kind, count in counts.items())})"
