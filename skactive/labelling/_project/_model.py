"""The third part of a job: the model that its labels train."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

import numpy as np
from sklearn.pipeline import Pipeline

from skactive._learner import ActiveLearner
from skactive._pool import take
from skactive._utils.files import naming_full_disk
from skactive._utils.validation import check_class_weight
from skactive.inspection import MAX_KEPT_ROWS, LabelledBlocks
from skactive.labelling._formats import tidy
from skactive.labelling._project._evidence import evidence_map
from skactive.labelling._project._folder import Folder
from skactive.labelling._project._labels import JobLabels
from skactive.labelling._project._model_file import on_device
from skactive.models import BlockRidge

ClassWeight = str | Mapping[str, float] | None
Novelty = Callable[[ActiveLearner, list[str], Any], np.ndarray]
"""Takes some images' paths, and their rows of the pool."""


class FolderModel(Protocol):
    """What the commands and the server ask of a model. It holds settings, and nothing learnt."""

    class_weight: ClassWeight
    classes: Sequence[str]
    """Those that it knows without any label of this folder."""
    multi_label: bool
    """Whether it is known, without any label of this folder, to give an image several classes."""
    is_quick: bool
    """Whether a fit takes so little that a figure or a curve is worth several."""

    def prepare(self, folder: Folder, bar: Any) -> AbstractContextManager[Any]:
        """Read the images, and give the pool: a row for each that stays in ``folder.paths``."""

    def fit(self, folder: Folder, labels: JobLabels, **querying: Any) -> ActiveLearner:
        """Return a new learner that knows these labels, and takes rows of the pool."""

    def publish(self, learner: ActiveLearner) -> bool:
        """Note that the screen now goes by this learner. ``False`` asks for another fit first."""

    def novelty(self, folder: Folder, labels: JobLabels) -> Novelty:
        """Return what measures how unlike every label some images are."""

    def favouring(self, learner: ActiveLearner, name: str, factor: float) -> "FolderModel":
        """Return a model like that of `learner`, with one class's odds multiplied."""

    def export(self, folder: Folder, labels: JobLabels) -> Pipeline:
        """Return the whole model, from images to classes, tied to no device and no cache."""

    def evidence(self, folder: Folder, learner: ActiveLearner, path: str, name: str) -> np.ndarray:
        """Return how much each place of an image speaks for a class, from 0 to 1."""


class RidgeModel:
    """The built-in model: a `BlockRidge` head on the folder's features."""

    classes: Sequence[str] = ()
    multi_label = False
    is_quick = True

    def __init__(self, class_weight: ClassWeight, seed: int) -> None:
        check_class_weight(class_weight)
        if isinstance(class_weight, Mapping):  # Its names must match the labels, which are tidied.
            class_weight = {tidy(str(name)): weight for name, weight in class_weight.items()}
        self.class_weight: ClassWeight = class_weight
        self.seed = seed

    def prepare(self, folder: Folder, bar: Any) -> AbstractContextManager[Any]:
        return folder.reading_features(bar)

    def fit(self, folder: Folder, labels: JobLabels, **querying: Any) -> ActiveLearner:
        head = BlockRidge(class_weight=self.class_weight, device=folder.backbone.device)
        classes = sorted(labels.classes) if labels.multi_label else labels.declared_classes
        learner = ActiveLearner(head, classes=classes or None, random_state=self.seed, **querying)
        if not labels.can_teach(classes):
            return learner
        return learner.fit(*labelled_rows(folder, labels, classes))

    def publish(self, learner: ActiveLearner) -> bool:
        return True

    def novelty(self, folder: Folder, labels: JobLabels) -> Novelty:
        known = labelled_blocks(folder, labels)
        return lambda learner, paths, rows: known.novelty(
            folder.features.blocks(paths), learner, rows
        )

    def favouring(self, learner: ActiveLearner, name: str, factor: float) -> FolderModel:
        head = learner.estimator_
        weights = dict(zip(head.classes_.tolist(), head.class_weight_.tolist(), strict=True))
        return RidgeModel(weights | {name: weights[name] * factor}, self.seed)

    def export(self, folder: Folder, labels: JobLabels) -> Pipeline:
        # Saving would only warn, and this model is no use without its weights.
        with naming_full_disk(tempfile.gettempdir()):
            folder.backbone._packed_weights()
        steps = [
            ("backbone", folder.backbone._with_weights().set_params(cache=False, verbose=0)),
            ("labelled", labelled_blocks(folder, labels)),
            ("features", folder.features.transformer()),
            ("learner", self.fit(folder, labels)),
        ]
        return on_device(Pipeline(steps), "auto")

    def evidence(self, folder: Folder, learner: ActiveLearner, path: str, name: str) -> np.ndarray:
        features = folder.features.transformer()
        return evidence_map(folder.backbone, features, learner, folder.root / path, name)


def labelled_rows(folder: Folder, labels: JobLabels, columns: Any = None) -> tuple[Any, np.ndarray]:
    """Return the rows and their labels: with several an image, a matrix of these `columns`."""
    paths = labels.in_order_of(folder.positions)
    X = take(folder.rows, [folder.positions[path] for path in paths])
    if labels.multi_label:
        return X, labels.matrix(paths, columns)
    return X, np.array([labels.by_path[path] for path in paths])


def labelled_blocks(folder: Folder, labels: JobLabels) -> LabelledBlocks:
    """Return what novelty is measured from: the labelled images, thinned evenly if many."""
    paths = labels.in_order_of(folder.positions)
    step = 1 + len(paths) // MAX_KEPT_ROWS
    kept = paths[::step]
    y = [labels.by_path[path] for path in kept]
    return LabelledBlocks().fit(folder.features.blocks(kept), y)


def has_model(learner: ActiveLearner) -> bool:
    """Whether a learner can predict, which takes labels of two classes."""
    return getattr(learner, "estimator_", None) is not None


def class_names(learner: ActiveLearner) -> np.ndarray:
    """Return its classes as label files have them. A user's own may be numbers."""
    return np.asarray(learner.classes_).astype(str)


def check_fits_onnx(model: FolderModel) -> None:
    if not isinstance(model, RidgeModel):
        raise ValueError("Only the built-in model can be written for ONNX. Write a .skactive file.")
