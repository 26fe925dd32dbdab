"""One round on a folder: read the labels, train, and write a batch or the predictions."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

from skactive._images import find_images
from skactive._learner import ActiveLearner, parse_strategy
from skactive._pool import take
from skactive._random import draw_seed
from skactive._validation import check_count
from skactive.labelling._accuracy import cross_validated_accuracy
from skactive.labelling._backbone import Backbone
from skactive.labelling._defaults import FOLDER_BACKBONES
from skactive.labelling._folder_features import open_features
from skactive.labelling._labels import check_and_merge, check_classes, merge, read_file
from skactive.labelling._matching import Matcher
from skactive.labelling._output import BATCH_SUFFIXES, Output
from skactive.labelling._records import FilePath, Pick, as_paths
from skactive.labelling._report import Report
from skactive.labelling._spreadsheet import to_csv
from skactive.models import BlockRidge


def query_folder(
    folder: FilePath,
    output: FilePath,
    n_instances: int = 50,
    *,
    labels: FilePath | Iterable[FilePath] = (),
    exclude: FilePath | Iterable[FilePath] = (),
    classes: Iterable[str] | None = None,
    strategy: str = "auto",
    backbone: Backbone | None = None,
    random_state: int | None = 0,
    force: bool = False,
) -> Report:
    """Write the batch of images to label next, as ``skactive query`` does.

    Parameters
    ----------
    folder : path
        The folder of images.
    output : path
        A page to label in (``.html``), a table to fill in (``.csv``), or Label Studio tasks
        (``.json``) with their config beside them (``.xml``).
    n_instances : int, default=50
        How many images to pick.
    labels : path or list of paths, optional
        The label files so far, the latest last. With none, the batch spreads over the folder.
    exclude : path or list of paths, optional
        Earlier outputs, or lists of paths, whose images are not to be picked.
    classes : list of str, optional
        All the classes, seen or not. Any other label is then an error.
    strategy : str, default="auto"
        A strategy's name, with ``+evt`` to rescale its scores.
    backbone : Backbone, optional
        What turns images into features; by default DINOv2-small and ResNet-50 together. All its
        blocks are used, and its device serves the whole round.
    random_state : int or None, default=0
        The seed of training and picking.
    force : bool, default=False
        Whether an existing output may be replaced. One that holds labels never is.

    Returns
    -------
    Report
        The round's figures, and the images picked.
    """
    check_count(n_instances, "The number of images to pick")
    querying = parse_strategy(strategy)
    label_files, exclude_files = as_paths(labels), as_paths(exclude)
    out = Output(Path(output), BATCH_SUFFIXES, label_files + exclude_files, force)
    job = _Round(Path(folder), label_files, classes, backbone, random_state)
    job.hold_back(exclude_files)
    job.taken(leaving=n_instances)  # Fail before the long wait if we can.
    with job.reading_images():
        learner = job.train(job.labels, **querying)
        positions, scores = learner.query(
            job.features, n_instances, exclude=job.taken(leaving=n_instances), return_scores=True
        )
        guesses, picks = job.guesses(learner), []
        for position, score in zip(positions, scores, strict=True):
            predicted, confidence = guesses[position] if guesses else (None, None)
            picks.append(Pick(job.paths[position], predicted, confidence, float(score)))
        report = job.report(learner, guesses, [pick.path for pick in picks], out.paths)
    out.write_batch(job.folder, picks, list(report.counts))
    return report


def predict_folder(
    folder: FilePath,
    output: FilePath,
    *,
    labels: FilePath | Iterable[FilePath],
    classes: Iterable[str] | None = None,
    backbone: Backbone | None = None,
    random_state: int | None = 0,
    force: bool = False,
) -> Report:
    """Write the model's prediction for every readable image, as ``skactive predict`` does.

    Parameters
    ----------
    folder : path
        The folder of images.
    output : path
        The CSV file to write, with the columns ``path``, ``predicted`` and ``confidence``.
    labels : path or list of paths
        The label files, the latest last.
    classes, backbone, random_state, force
        As in :func:`query_folder`.

    Returns
    -------
    Report
        The round's figures.
    """
    label_files = as_paths(labels)
    out = Output(Path(output), (".csv",), label_files, force)
    job = _Round(Path(folder), label_files, classes, backbone, random_state)
    _require_two_classes(job.labels)
    with job.reading_images():
        _require_two_classes(job.labels)
        guesses = job.guesses(learner := job.train(job.labels))
        report = job.report(learner, guesses, job.paths, out.paths)
    rows = ((path, *guess) for path, guess in zip(job.paths, guesses, strict=True))
    out.write(to_csv(("path", "predicted", "confidence"), rows))
    return report


def _has_two_classes(labels: dict[str, str]) -> bool:
    return len(set(labels.values())) >= 2


def _require_two_classes(labels: dict[str, str]) -> None:
    if not _has_two_classes(labels):
        found = f"only {min(labels.values())!r}" if labels else "none"
        raise ValueError(
            f"Predicting needs labels of two classes, but there are {found}. Add --labels FILE."
        )


class _Round:
    """A folder's images, what the label files say of them, and the model's settings."""

    def __init__(
        self,
        folder: Path,
        label_files: list[Path],
        classes: Iterable[str] | None,
        backbone: Backbone | None,
        random_state: int | None,
    ) -> None:
        self.folder = folder
        self.classes = check_classes(classes)
        self.backbone = clone(backbone or Backbone(FOLDER_BACKBONES)).set_params(blocks=True).fit()
        self.seed = draw_seed(random_state)
        self.paths = find_images(folder)
        self._matcher = Matcher(folder, self.paths)
        files = [read_file(file, self._matcher) for file in label_files]
        merged = check_and_merge([row for rows in files for row in rows], self.classes)
        self.labels = merged.labels
        self.earlier_labels = merge([row for rows in files[:-1] for row in rows]).labels
        self.left_out = {"skipped": merged.skipped, "in conflict": set(merged.conflicting)}

    def hold_back(self, files: list[Path]) -> None:
        """Keep the images that these files list from being picked."""
        rows = [row for file in files for row in read_file(file, self._matcher, need_labels=False)]
        listed = {path for _, images in rows for path in images}
        self.left_out["held back"] = listed.difference(self.labels, *self.left_out.values())

    def taken(self, leaving: int) -> np.ndarray:
        """Return the mask of images not to pick, if it leaves enough."""
        taken = set(self.labels).union(*self.left_out.values())
        mask = np.array([path in taken for path in self.paths])
        if (left := np.sum(~mask)) < leaving:
            raise ValueError(
                f"Asked for {leaving} images, but {left} of the {len(mask)} in {self.folder} are "
                "left to label." + f" Use -n {left}." * bool(left)
            )
        return mask

    @contextmanager
    def reading_images(self) -> Iterator[None]:
        """Open every image's features, and forget the images that cannot be read."""
        with open_features(self.folder, self.paths, self.backbone) as self.features:
            for path in set(self.paths).difference(self.features.paths):
                self.labels.pop(path, None)
                self.earlier_labels.pop(path, None)
            self.paths = self.features.paths
            yield

    def train(self, labels: dict[str, str], **querying: Any) -> ActiveLearner:
        """Return a learner that knows these labels."""
        learner = self._learner(**querying)
        return learner.fit(*self._labelled_set(labels)) if labels else learner

    def guesses(self, learner: ActiveLearner) -> list[tuple[str, float]]:
        """Return each image's likeliest class and its probability; nothing before two classes."""
        if not _has_two_classes(self.labels):
            return []
        names, guesses = learner.classes_.tolist(), []
        for probs in map(learner.predict_proba, self.features.parts()):
            guesses += [
                (names[k], p)
                for k, p in zip(probs.argmax(axis=1), probs.max(axis=1).tolist(), strict=True)
            ]
        return guesses

    def report(
        self,
        learner: ActiveLearner,
        guesses: list[tuple[str, float]],
        paths: list[str],
        files: list[Path],
    ) -> Report:
        """Work out the round's figures."""
        counts = Counter(self.labels.values())
        n_changed, head = None, BlockRidge(device=self.backbone.device)
        if guesses:  # Tuning again in each fold would take longer than the rest of the round.
            tuned = learner.estimator_
            head.set_params(block_weights=tuned.block_weights_, alpha=tuned.alpha_)
        if guesses and _has_two_classes(self.earlier_labels):
            before = self.guesses(self.train(self.earlier_labels))
            n_changed = sum(old != new for (old, _), (new, _) in zip(before, guesses, strict=True))
        return Report(
            n_images=len(self.paths),
            counts={name: counts[name] for name in self.classes or sorted(counts)},
            left_out={reason: len(images) for reason, images in self.left_out.items() if images},
            balanced_accuracy=cross_validated_accuracy(head, *self._labelled_set(self.labels)),
            n_changed=n_changed,
            paths=paths,
            files=files,
        )

    def _learner(self, **querying: Any) -> ActiveLearner:
        head = BlockRidge(device=self.backbone.device)
        return ActiveLearner(head, classes=self.classes, random_state=self.seed, **querying)

    def _labelled_set(self, labels: dict[str, str]) -> tuple[np.ndarray, np.ndarray]:
        positions = [position for position, path in enumerate(self.paths) if path in labels]
        return take(self.features, positions), np.array([labels[self.paths[p]] for p in positions])
