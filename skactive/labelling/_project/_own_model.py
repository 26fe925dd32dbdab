"""A user's own learner in place of the built-in model. It takes the images' paths."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from skactive._inference import (
    final_step,
    is_frozen,
    is_plain_net,
    learnt_a_matrix,
    split_template,
)
from skactive._learner import ActiveLearner
from skactive._pool import take
from skactive.inspection import novelty
from skactive.labelling._backbones import Backbone
from skactive.labelling._project._folder import Folder
from skactive.labelling._project._labels import JobLabels
from skactive.labelling._project._model import (
    ClassWeight,
    FolderModel,
    Novelty,
    class_names,
    labelled_rows,
)


class OwnModel:
    """The user's learner gives the settings, and is never changed."""

    class_weight: ClassWeight = None
    is_quick = False

    def __init__(self, learner: ActiveLearner, seed: int) -> None:
        if not isinstance(learner, ActiveLearner):
            raise ValueError(
                f"learner must be an ActiveLearner, not {learner!r:.60}. Wrap it in one."
            )
        learner._check_parameters()
        self.learner = learner
        self.seed = seed
        self.classes: Sequence[str] = [*self.names()] if is_frozen(learner.estimator) else ()
        self.multi_label = learnt_a_matrix(learner) or learnt_a_matrix(learner.estimator)

    def names(self) -> dict[str, Any]:
        """Return the classes that the learner knows of, by their text in a label file."""
        learner = self.learner
        sources = learner, final_step(learner.estimator)
        found = [learner.classes, *(getattr(each, "classes_", None) for each in sources)]
        known = next((each for each in found if each is not None), ())
        if isinstance(known, list) and known is not learner.classes:  # One array for each class.
            known = range(len(known))
        return {str(name): name for name in np.asarray(known).tolist()}

    def as_classes(self, labels: Iterable[str]) -> np.ndarray:
        """Return labels as the learner has its classes, which may be numbers."""
        names = self.names()
        if all(isinstance(name, str) for name in names.values()):
            return np.array([*labels], str)
        try:
            return np.array([names[label] if label in names else int(label) for label in labels])
        except ValueError as error:
            raise ValueError(
                f"The learner's classes are numbers, and a label is not: {error}."
            ) from None

    def columns(self, labels: JobLabels) -> list[str]:
        """With several labels an image: the learner's own classes in order, or else the labels'."""
        own = [*self.names()]
        if self.learner.classes is None and not self.classes:
            return sorted(labels.classes)
        if unknown := [name for name in labels.classes if name not in own]:
            raise ValueError(f"{unknown[0]!r} is not among the learner's classes, {own}.")
        return own

    def viewer(self) -> Backbone:
        """Return a backbone, never run, that sees images as the learner does, on its device."""
        steps, final = split_template(self.learner.estimator)
        own = next((step for step in steps if isinstance(step, Backbone)), None)
        if own is None:
            return Backbone(detail=False, device=str(getattr(final, "device", None) or "cpu"))
        return copy.copy(own).set_params(detail=False)

    @contextmanager
    def prepare(self, folder: Folder, bar: Any) -> Iterator[Any]:
        yield folder.readable_rows(bar)

    def fit(self, folder: Folder, labels: JobLabels, **querying: Any) -> ActiveLearner:
        learner = self._untaught(labels, querying)
        if not labels.can_teach(learner.classes):
            return _adopted(learner, folder) if self.classes else learner
        return learner.fit(*self._labelled(folder, labels))

    def _labelled(self, folder: Folder, labels: JobLabels) -> tuple[Any, np.ndarray]:
        if labels.multi_label:
            return labelled_rows(folder, labels, self.columns(labels))
        X, y = labelled_rows(folder, labels)
        return X, self.as_classes(y.tolist())

    def _untaught(self, labels: JobLabels, querying: dict[str, Any]) -> ActiveLearner:
        """Unlike ``clone``, this keeps the training of a net that is to go on from it."""
        settings = self.learner.get_params(deep=False) | querying
        if labels.multi_label:
            settings["classes"] = self.columns(labels) or None
        elif settings["classes"] is None and labels.declared_classes:
            settings["classes"] = self.as_classes(labels.declared_classes)
        if settings["random_state"] is None:
            settings["random_state"] = self.seed
        return type(self.learner)(**settings)

    def publish(self, learner: ActiveLearner) -> bool:
        return True

    def favouring(self, learner: ActiveLearner, name: str, factor: float) -> FolderModel:
        inner = ActiveLearner(**learner.get_params(deep=False))
        return OwnModel(
            ActiveLearner(Favouring(inner, name, factor), classes=learner.classes_), self.seed
        )

    def novelty(self, folder: Folder, labels: JobLabels) -> Novelty:
        return lambda learner, _paths, rows: novelty(learner, rows)

    def export(self, folder: Folder, labels: JobLabels) -> Pipeline:
        learner = self.fit(folder, labels)
        return Pipeline([("learner", _without_paths(learner, folder))])

    def evidence(self, folder: Folder, learner: ActiveLearner, path: str, name: str) -> np.ndarray:
        raise ValueError("Only the built-in model can show where its evidence lies.")


class ShippedOwnModel(OwnModel):
    """One that ``train`` wrote. It is frozen, so labels only tell its strategy what is known."""

    def __init__(self, learner: ActiveLearner, seed: int) -> None:
        super().__init__(learner, seed)
        self.classes = [*self.names()]

    def fit(self, folder: Folder, labels: JobLabels, **querying: Any) -> ActiveLearner:
        learner = copy.copy(self.learner).set_params(**querying)
        if not labels.can_teach(self.classes):
            return learner
        return learner.teach(*self._labelled(folder, labels))


def _adopted(frozen: ActiveLearner, folder: Folder) -> ActiveLearner:
    """A frozen model's classes are settled when it first sees a row."""
    frozen.predict_proba(take(folder.rows, [0]))
    return frozen


def _without_paths(learner: ActiveLearner, folder: Folder) -> ActiveLearner:
    """Freeze it, so that its file names none of this machine's images."""
    trained = learner.estimator_
    if is_frozen(trained):
        return _adopted(ActiveLearner(**learner.get_params(deep=False)), folder)
    if isinstance(trained, Favouring):
        trained.learner_ = _without_paths(trained.learner_, folder)
    final = final_step(trained)
    if is_plain_net(final) and not learner.multilabel_:
        if len(final.classes_) != len(learner.classes_):
            return learner  # Only the learner knows which of the net's outputs are classes.
        final.classes = learner.classes_
    settings = learner.get_params(deep=False) | {"estimator": FrozenEstimator(trained)}
    return _adopted(ActiveLearner(**settings), folder)


class Favouring(ClassifierMixin, BaseEstimator):
    """A learner with one class's odds multiplied."""

    def __init__(self, learner: ActiveLearner, name: str, factor: float) -> None:
        self.learner = learner
        self.name = name
        self.factor = factor

    def fit(self, X: Any, y: Any) -> Self:
        self.learner_ = copy.copy(self.learner).fit(X, y)
        self.classes_ = self.learner_.classes_
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        odds = self.learner_.predict_proba(X) * np.where(
            class_names(self.learner_) == self.name, self.factor, 1
        )
        return odds / odds.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]
