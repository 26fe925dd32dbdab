"""A folder, its labels and its model, put together as every command needs them."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from skactive._learner import ActiveLearner, parse_strategy
from skactive._utils.files import FilePath
from skactive._utils.label_matrix import has_both_answers
from skactive._utils.messages import warn
from skactive._utils.seeds import draw_seed
from skactive._vision.scale import warn_of_another_scale
from skactive.inspection import Guesser
from skactive.labelling._backbones import Backbone
from skactive.labelling._formats import LabelReader
from skactive.labelling._project._draws import warn_of_spent_audit
from skactive.labelling._project._folder import Folder
from skactive.labelling._project._labels import JobLabels
from skactive.labelling._project._model import ClassWeight, FolderModel, RidgeModel, class_names
from skactive.labelling._project._model_file import (
    NO_TRAINING,
    ONE_CLASS_ONLY,
    load_model,
    promise_of,
    takes_features,
)
from skactive.labelling._project._own_model import OwnModel, ShippedOwnModel
from skactive.labelling._project._promise import RecallPromise
from skactive.labelling._project._shipped_model import ShippedModel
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
    promise: RecallPromise | None = None
    notes: list[str] = field(default_factory=list)
    """How the images are seen, if that was chosen from them."""
    threshold_notes: list[str] = field(default_factory=list)
    """What the threshold of its `promise` rests on and costs, once that is set."""
    is_shipped: bool = False
    """Whether its model was trained elsewhere, with any threshold."""
    querying: dict[str, Any] = field(default_factory=dict)
    """A strategy and rescaler in place of the model's own."""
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
        return self.model.fit(self.folder, self.labels, **self.querying | querying)

    def export(self) -> Pipeline:
        model = self.model.export(self.folder, self.labels)
        if self.promise:
            model.steps.insert(-1, ("promise", self.promise))
        return model

    def guesser(self, learner: ActiveLearner) -> Guesser:
        """With several labels an image, a guess keeps what a person has said of the image."""

        def known(rows: np.ndarray) -> np.ndarray:
            paths = (self.folder.paths[row] for row in rows)
            return self.labels.matrix(paths, class_names(learner).tolist())

        return Guesser(learner, self.pool, True, known if self.labels.multi_label else None)

    def chances(self, learner: ActiveLearner, name: str) -> np.ndarray:
        """Return one class's probability for each of the folder's own images."""
        parts = self.guesser(learner).in_parts(np.arange(self.folder.n_own))
        return np.concatenate([probs @ (class_names(learner) == name) for probs in parts])

    def guesses(self, learner: ActiveLearner, positions: Any = None) -> tuple[Any, Any]:
        """Return the likeliest answer and its probability, by default for the folder's images."""
        rows = np.arange(self.folder.n_own) if positions is None else np.asarray(positions)
        return self.guesser(learner).guesses(rows)

    @property
    def classes(self) -> list[str]:
        return [*dict.fromkeys([*self.model.classes, *self.labels.classes])]

    def taken(self) -> np.ndarray:
        """Return the mask of images not to pick."""
        return self.folder.mask(self.labels.taken)

    def require_two_classes(self, task: str) -> None:
        """Refuse labels that can train no model, or not the one that the weights ask for."""
        classes = {*self.labels.by_path.values(), *self.model.classes}
        if self.labels.multi_label:
            y = self.labels.matrix(self.labels.by_path, self.labels.classes)
            if not (self.model.classes or has_both_answers(y).any()):
                raise ValueError(
                    f"{task} needs an image that holds some class, and one that is known not to. "
                    "Add --labels FILE."
                )
        elif len(classes) < 2:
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
    *,
    learner: ActiveLearner | None = None,
    model: FilePath | Pipeline | None = None,
    strategy: str = "auto",
    background: str | None = None,
    recall: float | None = None,
    **reading: Any,
) -> Job:
    """List the images and read the labels. `reading` has the options of `read_labels`."""
    seed = draw_seed(random_state)
    querying = {} if strategy == "auto" else parse_strategy(strategy)
    pipeline = None if model is None else load_model(model)
    own, backbone = _model_and_backbone(pipeline, learner, backbone, class_weight, seed)
    promise = RecallPromise.asked_for(background, recall)
    if pipeline is not None:
        promise = promise_of(pipeline, background, recall)
    backbone._check_parameters()
    if own.multi_label:
        reading["multi_label"] = True
    reader = JournalReader(root, **reading)
    rows = reader.read_all(label_files, audits)
    if reader.multi_label:
        _check_takes_several(own, promise)
    paths, outside = reader.matcher.paths, reader.matcher.outside
    files = [os.path.join(root, path) for path in (*paths, *outside)]
    if model is not None:
        warn_of_another_scale(backbone._rendering(), files)
    folder = Folder(Path(root), paths, outside, backbone._suited_to(files))
    labels = JobLabels.from_rows(rows, folder.positions, reader.classes)
    warn_of_spent_audit(rows)
    job = Job(
        folder, labels, own, reader, seed, promise, is_shipped=model is not None, querying=querying
    )
    if isinstance(own, RidgeModel) and (backbone.image_size is None or folder.backbone.detail):
        job.notes.append(f"Images are seen {folder.backbone._sight()}.")
    if promise and labels:
        promise.check_class({*labels.by_path.values(), *own.classes})
    return job


def _check_takes_several(model: FolderModel, promise: RecallPromise | None) -> None:
    if model.classes and not model.multi_label:
        raise ValueError(ONE_CLASS_ONLY)
    if promise:
        raise ValueError(
            "--background is for one class an image, so it cannot take --multi-label. To miss "
            "fewer of a class, give --class-weight."
        )


def _model_and_backbone(
    shipped: Pipeline | None,
    learner: ActiveLearner | None,
    backbone: Backbone | None,
    class_weight: ClassWeight,
    seed: int,
) -> tuple[FolderModel, Backbone]:
    if shipped is None and learner is None:
        return RidgeModel(class_weight, seed), backbone or Backbone(FOLDER_BACKBONES)
    if shipped is not None and (backbone or class_weight or learner is not None):
        raise ValueError(NO_TRAINING)
    if backbone or class_weight:
        raise ValueError(
            "A learner replaces the backbone and class weights. Give one or the other."
        )
    if shipped is not None and takes_features(shipped):
        seen_by = clone(shipped[0]).set_params(cache=shipped[0].cache or True)
        return ShippedModel(shipped, seed), seen_by
    given: Any = learner if shipped is None else shipped[-1]
    own = OwnModel(given, seed) if shipped is None else ShippedOwnModel(given, seed)
    return own, own.viewer()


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
