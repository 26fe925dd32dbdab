"""What an estimator of ours can give beyond scikit-learn's methods.

It declares each by deriving from a class here, so no lower layer needs to know its type.
"""

from typing import TYPE_CHECKING, Any, Self

import numpy as np

from skactive._pool import Batch

if TYPE_CHECKING:
    from skactive._inference._model import Model, Setup


class GivesModel:
    """It has embeddings, members or a last layer of its own."""

    def _as_model(self, setup: "Setup") -> "Model":
        raise NotImplementedError


class GivesHeldOut:
    """It knows each training row's probabilities under a fit without that row."""

    classes_: np.ndarray
    held_out_: np.ndarray
    class_weight_: np.ndarray
    """What each class's probabilities have been multiplied by."""


class TakesUnknown:
    """It learns a matrix of several labels a row at once, even with NaN or a single column."""

    def _fit_matrix(
        self, X: Batch, y: np.ndarray, classes: np.ndarray, weights: np.ndarray | None
    ) -> Self:
        raise NotImplementedError


class Committee(GivesModel):
    """It trains clones of an `estimator`, and so takes the rows and weights which that takes."""

    estimator: Any

    def _fit_members(
        self, X: Batch, y: np.ndarray, classes: np.ndarray, weights: np.ndarray | None, verbose: int
    ) -> Self:
        raise NotImplementedError


class SelfPreparingNet:
    """It is a skorch net that sizes itself, and takes any labels and any dtype."""

    classes: Any
    classes_: Any

    def _as_array(self, rows: Batch) -> Any:
        raise NotImplementedError


class Pretrained:
    """It resizes images itself, and has features for them before it is trained."""

    def _features(self, rows: Batch) -> np.ndarray:
        raise NotImplementedError
