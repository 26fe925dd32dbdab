"""What an estimator can take, as far as that can be known without training it."""

import copy
from itertools import takewhile
from typing import Any

import numpy as np
from sklearn.base import clone, is_regressor
from sklearn.pipeline import make_pipeline
from sklearn.utils import get_tags
from skorch import NeuralNetRegressor

from skactive._inference._declarations import Pretrained
from skactive._inference._parts import final_step, split_template
from skactive._pool import Batch, Pool, first_non_finite, holds_objects, naming_bad_rows
from skactive._utils.seeds import seeded
from skactive._utils.validation import NonFiniteRowError


def check_classifier(estimator: Any) -> None:
    final = final_step(estimator)
    if isinstance(final, type) or not hasattr(final, "fit"):
        raise ValueError(
            f"estimator must be a classifier object, not {final!r:.60}. Wrap a torch module in "
            "skorch.NeuralNetClassifier or skactive.models.CNNClassifier."
        )
    regresses = isinstance(final, NeuralNetRegressor) or (
        hasattr(final, "__sklearn_tags__") and is_regressor(final)
    )
    if regresses or not hasattr(final, "predict_proba"):
        raise ValueError(
            f"{type(final).__name__} gives no class probabilities. Use a classifier with "
            "predict_proba, or wrap this one in sklearn.calibration.CalibratedClassifierCV."
        )


def check_finite_rows(estimator: Any, X: Batch, source: str, positions: np.ndarray) -> None:
    """Refuse NaN and infinity without training, unless the estimator deals with them."""
    if first_non_finite(X) is None:
        return
    transformers, final = split_template(estimator)
    if steps := unsupervised(transformers):
        with seeded(0), naming_bad_rows(X, positions, source):
            X = make_pipeline(*steps).fit_transform(copy.deepcopy(X))
    allows_nan = len(steps) < len(transformers) or (
        hasattr(final, "__sklearn_tags__") and get_tags(final).input_tags.allow_nan
    )
    if (row := first_non_finite(X, allow_nan=allows_nan)) is not None:
        raise NonFiniteRowError(positions[row], source)


def unsupervised(transformers: list[Any]) -> list[Any]:
    """Return clones of the transformers up to the first that needs labels."""

    def fits_alone(step: Any) -> bool:
        return not (hasattr(step, "__sklearn_tags__") and get_tags(step).target_tags.required)

    return [clone(step) for step in takewhile(fits_alone, transformers)]


def open_pool(data: Any, name: str, estimator: Any, labelled: Batch = None) -> Pool:
    """Open rows for `estimator`, with any Pillow images in the form of the `labelled` rows."""
    pool = Pool(data, name, like=labelled).check_not_empty()
    resizes = isinstance(split_template(estimator)[1], Pretrained)
    if labelled is None and pool.image_shape and (resizes or _takes_images(estimator, pool)):
        pool.image_shape = None
    return pool


def _takes_images(estimator: Any, pool: Pool) -> bool:
    """Whether a pipeline's steps make numbers of Pillow images."""
    rows = copy.deepcopy(pool.read_raw(pool.first_positions[:2]))
    for step in unsupervised(split_template(estimator)[0]):
        try:
            with seeded(0):
                rows = step.fit(rows).transform(rows)
        except Exception:  # It wants arrays.
            return False
        if not (holds_objects(rows) or isinstance(rows, list)):
            return True
    return False
