"""A folder's images, what its label files say of them, and the model that they train."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

from skactive._learner import ActiveLearner
from skactive._pool import take
from skactive._utils.files import FilePath
from skactive._utils.messages import warn
from skactive._utils.seeds import draw_seed
from skactive.inspection import top_classes
from skactive.labelling._backbones import Backbone, open_features
from skactive.labelling._formats import LabelRows, Pick, Reader, is_used, merge
from skactive.labelling._project._class_weight import (
    ClassWeight,
    tidy_class_weight,
    unknown_classes,
)
from skactive.labelling._project._report import Report
from skactive.labelling.defaults import FOLDER_BACKBONES
from skactive.models import BlockRidge


class Job:
    """What every command on a folder starts from. `reading` has the options of `read_labels`."""

    def __init__(
        self,
        folder: FilePath,
        label_files: Sequence[Path],
        backbone: Backbone | None,
        class_weight: ClassWeight,
        random_state: int | None,
        audits: Sequence[Path] = (),
        **reading: Any,
    ) -> None:
        self.folder, self.seed = Path(folder), draw_seed(random_state)
        self.class_weight = tidy_class_weight(class_weight)
        self.backbone = clone(backbone or Backbone(FOLDER_BACKBONES)).set_params(blocks=True).fit()
        self.reader = Reader(folder, **reading)
        rows = self.reader.read_all(label_files, audits)
        self._list([*self.reader.matcher.paths, *self.reader.matcher.outside])
        self.adopt(rows)

    def adopt(self, rows: LabelRows) -> None:
        """Go by these rows from now on."""
        self.rows, merged = rows, merge(rows)
        self.row_counts, self.labels, self.label_counts_by_file = merged.rows, dict[str, str](), []
        for file in rows.files:  # So the labels are in the order in which they were given.
            used = (images[0] for entry, images in file if is_used(entry))
            known = (path for path in used if path in merged.labels and path in self.positions)
            self.labels |= {path: merged.labels[path] for path in known}
            self.label_counts_by_file.append(len(self.labels))
        self.left_out = {"skipped": merged.skipped, "in conflict": set(merged.conflicting)}
        self.hold_back(
            {i for audit in rows.audits for _, images in audit for i in images}, "audited"
        )

    def hold_back(self, paths: set[str], reason: str = "held back") -> None:
        """Keep these images from being picked."""
        self.left_out[reason] = paths.difference(self.labels, *self.left_out.values())

    @contextmanager
    def reading_images(self, bar: Any = None) -> Iterator[None]:
        """Open every image's features, and forget the images that cannot be read."""
        self.backbone.fit([os.path.join(self.folder, path) for path in self.paths])
        self.backbone.pixel_range = self.backbone.pixel_range_
        with open_features(self.folder, self.paths, self.backbone, bar) as self.features:
            self._list(self.features.paths)
            self.forget(self.labels.keys() - self.positions.keys())
            yield

    def forget(self, paths: Collection[str]) -> None:
        """Drop these images' labels."""
        kept = np.r_[0, np.cumsum([path not in paths for path in self.labels], dtype=int)]
        self.label_counts_by_file = kept[self.label_counts_by_file].tolist()
        self.labels = {path: label for path, label in self.labels.items() if path not in paths}

    @property
    def classes(self) -> list[str]:
        """As they were declared, or else first used. So each keeps its key as others are added."""
        return self.reader.classes or [*dict.fromkeys(self.labels.values())]

    @property
    def own_paths(self) -> list[str]:
        """The images in the folder. They come before any labelled ones from outside it."""
        return self.paths[: self._n_own]

    def taken(self, leaving: int = 0) -> np.ndarray:
        """Return the mask of images not to pick, if it leaves enough."""
        return self.mask(set(self.labels).union(*self.left_out.values()), leaving)

    def mask(self, paths: Iterable[str], leaving: int = 0) -> np.ndarray:
        """Return the mask of these images and of those outside the folder."""
        mask = np.arange(len(self.paths)) >= self._n_own
        mask[[self.positions[path] for path in paths if path in self.positions]] = True
        if (left := np.sum(~mask)) < leaving:
            raise ValueError(
                f"Asked for {leaving} images, but {left} of the {self._n_own} in {self.folder} are "
                "left to label." + f" Use -n {left}." * bool(left)
            )
        return mask

    def require_two_classes(self, task: str) -> None:
        """Refuse labels that can train no model, or not the one that the weights ask for."""
        if len(classes := set(self.labels.values())) < 2:
            found = f"only {min(classes)!r}" if classes else "none"
            raise ValueError(
                f"{task} needs labels of two classes, but there are {found}. Add --labels FILE."
            )
        if problem := unknown_classes(self.class_weight, self.classes):
            raise ValueError(problem)

    def warn_of_unused_weights(self, classes: Collection[str]) -> None:
        """While labelling goes on, a weight may be for a class that is still to be found."""
        if problem := unknown_classes(self.class_weight, classes):
            warn(problem)

    def labelled(self, n_labels: int | None = None) -> list[str]:
        """Return the first labelled images, in the order in which a learner is given them."""
        return sorted([*self.labels][:n_labels], key=self.positions.__getitem__)

    def train(self, n_labels: int | None = None, **querying: Any) -> ActiveLearner:
        """Return a learner that knows the labels, or only the first `n_labels`."""
        head = BlockRidge(class_weight=self.class_weight, device=self.backbone.device)
        classes = self.reader.classes
        learner = ActiveLearner(head, classes=classes, random_state=self.seed, **querying)
        if not (paths := self.labelled(n_labels)):
            return learner
        X = take(self.features, [self.positions[path] for path in paths])
        return learner.fit(X, np.array([self.labels[path] for path in paths]))

    def guesses(self, learner: ActiveLearner, positions: Any = None) -> tuple[Any, Any]:
        """Return the likeliest class and its probability, by default for the folder's images."""
        rows = np.arange(self._n_own) if positions is None else np.asarray(positions)
        if not has_model(learner) or not len(rows):
            return np.full(len(rows), None), np.full(len(rows), None)
        columns, confidences = top_classes(learner, self.features, rows)
        return learner.classes_[columns], confidences

    def picks(self, learner: ActiveLearner, positions: Any, scores: Any = None) -> list[Pick]:
        columns = [*self.guesses(learner, positions), *([] if scores is None else [scores])]
        rows = zip(positions, *(column.tolist() for column in columns), strict=True)
        return [Pick(self.paths[position], *figures) for position, *figures in rows]

    def report(self, learner: ActiveLearner, paths: list[str], files: list[Path]) -> Report:
        """Work out a round's figures."""
        counts, n_changed = Counter(self.labels.values()), None
        earlier = max({0, *self.label_counts_by_file} - {len(self.labels)}, default=0)
        if has_model(before := self.train(earlier)):
            n_changed = int(np.sum(self.guesses(before)[0] != self.guesses(learner)[0]))
        return Report(
            n_images=self._n_own,
            counts={name: counts[name] for name in self.reader.classes or sorted(counts)},
            left_out={reason: len(images) for reason, images in self.left_out.items() if images},
            balanced_accuracy=_held_out_recall(learner) if has_model(learner) else None,
            n_changed=n_changed,
            paths=paths,
            files=files,
            rows=self.row_counts,
            n_outside=sum(self.positions[path] >= self._n_own for path in self.labels),
        )

    def _list(self, paths: list[str]) -> None:
        self.paths, self.positions = paths, {path: at for at, path in enumerate(paths)}
        self._n_own = len(paths) - sum(
            path in self.positions for path in self.reader.matcher.outside
        )


def has_model(learner: ActiveLearner) -> bool:
    return getattr(learner, "estimator_", None) is not None


def _held_out_recall(learner: ActiveLearner) -> float | None:
    """Return the mean recall of the classes with two labels or more, if there are two such."""
    _, codes, counts = np.unique(learner.y_, return_inverse=True, return_counts=True)
    recalls = np.bincount(codes, learner.estimator_.held_out_.argmax(axis=1) == codes) / counts
    return float(recalls[counts > 1].mean()) if np.sum(counts > 1) > 1 else None
