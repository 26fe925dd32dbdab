"""A model that ``skactive train`` wrote, at work on another folder."""

import copy
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from skactive._learner import ActiveLearner
from skactive._utils.label_matrix import with_columns
from skactive.labelling._project._folder import Folder
from skactive.labelling._project._labels import JobLabels
from skactive.labelling._project._model import RidgeModel, labelled_rows


class ShippedModel(RidgeModel):
    """It keeps its own features and labels. Any labels of the new folder are added to those."""

    def __init__(self, pipeline: Pipeline, seed: int) -> None:
        super().__init__(None, seed)
        self.pipeline = pipeline
        self.classes = np.asarray(pipeline[-1].classes_).tolist()
        self.multi_label = pipeline[-1].multilabel_

    def prepare(self, folder: Folder, bar: Any) -> AbstractContextManager[Any]:
        return folder.reading_features(bar, self.pipeline["features"])

    def fit(self, folder: Folder, labels: JobLabels, **querying: Any) -> ActiveLearner:
        learner = copy.copy(self.pipeline[-1]).set_params(random_state=self.seed, **querying)
        if not labels.can_teach([*self.classes, *labels.classes]):
            return learner
        if self.multi_label:
            return self._with_sets(learner, folder, labels)
        if not set(labels.classes) <= set(self.classes):
            learner.set_params(classes=None)
        return learner.teach(*labelled_rows(folder, labels))

    def _with_sets(
        self, learner: ActiveLearner, folder: Folder, labels: JobLabels
    ) -> ActiveLearner:
        """A class that is new to the model is not known for its own labels."""
        classes = [*dict.fromkeys([*self.classes, *labels.classes])]
        X, y = labelled_rows(folder, labels, classes)
        own = with_columns(learner.y_, [*self.classes], classes)
        return learner.set_params(classes=classes).fit(np.r_[learner.X_, X], np.r_[own, y])
