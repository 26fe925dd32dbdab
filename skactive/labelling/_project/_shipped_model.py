"""A model that ``skactive train`` wrote, at work on another folder."""

import copy
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from skactive._learner import ActiveLearner
from skactive.labelling._project._folder import Folder
from skactive.labelling._project._labels import JobLabels
from skactive.labelling._project._model import RidgeModel, labelled_rows


class ShippedModel(RidgeModel):
    """It keeps its own features and labels. Any labels of the new folder are added to those."""

    def __init__(self, pipeline: Pipeline, seed: int) -> None:
        super().__init__(None, seed)
        self.pipeline = pipeline
        self.classes = np.asarray(pipeline[-1].classes_).tolist()

    def prepare(self, folder: Folder, bar: Any) -> AbstractContextManager[Any]:
        return folder.reading_features(bar, self.pipeline["features"])

    def fit(self, folder: Folder, labels: JobLabels, **querying: Any) -> ActiveLearner:
        learner = copy.copy(self.pipeline[-1]).set_params(random_state=self.seed, **querying)
        if not len(labels):
            return learner
        if not set(labels.classes) <= set(self.classes):
            learner.set_params(classes=None)
        return learner.teach(*labelled_rows(folder, labels))
