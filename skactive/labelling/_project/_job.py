"""A folder, its labels and its model, put together as every command needs them."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from skactive._learner import ActiveLearner
from skactive._utils.files import FilePath
from skactive._utils.messages import warn
from skactive._utils.seeds import draw_seed
from skactive.inspection import top_classes
from skactive.labelling._backbones import Backbone
from skactive.labelling._formats import LabelReader
from skactive.labelling._project._draws import warn_of_spent_audit
from skactive.labelling._project._folder import Folder
from skactive.labelling._project._labels import JobLabels
from skactive.labelling._project._model import ClassWeight, FolderModel, RidgeModel
from skactive.labelling._store import JournalReader
from skactive.labelling.defaults import FOLDER_BACKBONES


@dataclass
class Job:
    folder: Folder
    labels: JobLabels
    model: FolderModel
    reader: LabelReader
    """It read the labels, and reads any other file about the folder with the same options."""
    seed: int
    seen: str = ""
    """How the images are seen, in words, if that was chosen from them."""
    pool: Any = None
    """While `prepared`, what the model's learners take for each of the folder's paths."""

    @contextmanager
    def prepared(self, bar: Any = None) -> Iterator[None]:
        """Read the images, which is the long wait, and drop the labels of unreadable ones."""
        with self.model.prepare(self.folder, bar) as self.pool:
            unreadable = self.labels.by_path.keys() - self.folder.positions.keys()
            self.labels = self.labels.without(unreadable)
            yield

    @contextmanager
    def trained(self, task: str) -> Iterator[ActiveLearner]:
        """Yield a learner that can predict, for a `task` that needs one."""
        self.require_two_classes(task)
        with self.prepared():
            self.require_two_classes(task)  # All of a class's images may have been unreadable.
            yield self.fit()

    def fit(self, **querying: Any) -> ActiveLearner:
        return self.model.fit(self.folder, self.labels, **querying)

    def export(self) -> Pipeline:
        return self.model.export(self.folder, self.labels)

    def guesses(self, learner: ActiveLearner, positions: Any = None) -> tuple[Any, Any]:
        """Return the likeliest class and its probability, by default for the folder's images."""
        rows = np.arange(self.folder.n_own) if positions is None else np.asarray(positions)
        columns, confidences = top_classes(learner, self.pool, rows)
        return learner.classes_[columns], confidences

    def taken(self) -> np.ndarray:
        """Return the mask of images not to pick."""
        return self.folder.mask(self.labels.taken)

    def require_two_classes(self, task: str) -> None:
        """Refuse labels that can train no model, or not the one that the weights ask for."""
        classes = set(self.labels.by_path.values())
        if len(classes) < 2:
            found = f"only {min(classes)!r}" if classes else "none"
            raise ValueError(
                f"{task} needs labels of two classes, but there are {found}. Add --labels FILE."
            )
        if problem := _unused_weights(self.model.class_weight, self.labels.classes):
            raise ValueError(problem)

    def warn_of_unused_weights(self, classes: Collection[str]) -> None:
        """While labelling goes on, a weight may be for a class that is still to be found."""
        if problem := _unused_weights(self.model.class_weight, classes):
            warn(problem)


def open_job(
    root: FilePath,
    label_files: Sequence[Path],
    backbone: Backbone | None,
    class_weight: ClassWeight,
    random_state: int | None,
    audits: Sequence[Path] = (),
    **reading: Any,
) -> Job:
    """List the images and read the labels. `reading` has the options of `read_labels`."""
    seed = draw_seed(random_state)
    model = RidgeModel(class_weight, seed)
    backbone = backbone or Backbone(FOLDER_BACKBONES)
    backbone._check_parameters()
    reader = JournalReader(root, **reading)
    rows = reader.read_all(label_files, audits)
    paths, outside = reader.matcher.paths, reader.matcher.outside
    files = [os.path.join(root, path) for path in (*paths, *outside)]
    suited = backbone._suited_to(files)
    is_chosen = backbone.image_size is None or suited.detail
    seen = f"Images are seen {suited._sight()}." if is_chosen else ""
    folder = Folder(Path(root), paths, outside, suited)
    labels = JobLabels.from_rows(rows, folder.positions, reader.classes)
    warn_of_spent_audit(rows)
    return Job(folder, labels, model, reader, seed, seen)


def _unused_weights(class_weight: ClassWeight, classes: Collection[str]) -> str | None:
    """Say which weights are for none of these classes, if any are."""
    named = class_weight if isinstance(class_weight, Mapping) else {}
    unknown = [repr(name) for name in named if name not in classes]
    if not unknown:
        return None
    return (
        f"--class-weight names {', '.join(unknown)}, which no image is labelled. The classes so "
        f"far are: {', '.join(sorted(classes)) or 'none'}."
    )
