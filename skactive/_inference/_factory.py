"""From a trained estimator to the model that reads it."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted
from skorch import NeuralNet

from skactive._inference._model import Model
from skactive._inference._net import NetModel
from skactive._inference._ridge import RidgeModel
from skactive._inference._sklearn import EnsembleModel, SklearnModel
from skactive._inference._trace import PROBE_ROWS
from skactive._inference._tuning import inference_copy
from skactive._pool import Batch, Pool, naming_bad_rows
from skactive._random import seeded
from skactive._training import (
    Committee,
    NetReader,
    SelfPreparingNet,
    check_steady,
    is_frozen,
    is_users,
    output_numbers,
    split_pipeline,
    transform_rows,
)
from skactive._validation import encode
from skactive.models import BlockRidge

# For fewer rows, making a quicker copy of a net costs more than it saves.
MIN_ROWS_TO_TUNE = 128


def make_model(estimator: Any, classes: np.ndarray, pool: Pool, n_rows: int, seed: int) -> Model:
    """Set up a trained `estimator` for `n_rows` like those of `pool`, with `classes` as columns."""
    transformers, final = split_pipeline(estimator)
    if final is not estimator and any(is_users(estimator, m) for m in ("predict_proba", "predict")):
        if not np.isin(final.classes_, classes).all():
            raise ValueError(
                f"{type(estimator).__name__} has its own way to predict, so its net's outputs must "
                "be the classes. Number those from 0 and list all in classes, or use CNNClassifier."
            )
        transformers, final = [], estimator
    if isinstance(final, Committee):
        features = Pool(_probe(transformers, pool), pool.name) if transformers else pool
        members = [make_model(m, final.classes_, features, n_rows, seed) for m in final.estimators_]
        combine = final.predict_proba if final._has_own("predict_proba") else None
        return EnsembleModel(
            members, combine, transformers, encode(final.classes_, classes), len(classes)
        )
    if isinstance(final, BlockRidge) and not is_users(final, "predict_proba"):
        return RidgeModel(final, transformers, encode(final.classes_, classes), len(classes))
    if not isinstance(final, NeuralNet):
        return SklearnModel(final, transformers, encode(final.classes_, classes), len(classes))

    if isinstance(final, SelfPreparingNet):
        own, outputs_for = final.classes_, partial(output_numbers, final.classes_)
    elif is_frozen(estimator, wholly=False):
        own, outputs_for = frozen_classes(estimator, pool), np.arange  # type: ignore[assignment]
    else:
        own, outputs_for = (
            classes,
            partial(output_numbers, classes, names=getattr(final, "classes", None)),
        )
    probe, tune = _probe(transformers, pool), n_rows >= MIN_ROWS_TO_TUNE
    columns = encode(own, classes)
    with naming_bad_rows(probe, _probe_positions(pool), pool.name):
        return NetModel(final, probe, outputs_for, seed, tune, transformers, columns, len(classes))


def frozen_classes(estimator: Any, pool: Pool, *, is_new: bool = False) -> np.ndarray:
    """Return what each column of a trained estimator stands for. A net that `is_new` is tried."""
    transformers, final = split_pipeline(estimator)
    try:
        check_is_fitted(final)
    except NotFittedError as error:
        raise NotFittedError(
            f"The {type(final).__name__} inside FrozenEstimator is not trained. Fit it (or "
            "initialize() a skorch net with trained weights), or pass it without FrozenEstimator."
        ) from error
    known = getattr(final, "classes_", None)
    if not isinstance(final, NeuralNet) or isinstance(final, SelfPreparingNet):
        return np.asarray(known)
    probe = _probe(transformers, pool)
    with seeded(0):
        reader = NetReader(inference_copy(final), probe)
    if is_new:
        check_steady(reader.predict_proba, probe, reader.device)
    width = reader.width
    if getattr(final, "classes", None) is None:
        return np.arange(width)  # skorch's own guess omits the classes that its labels lacked.
    if len(final.classes) != width:
        raise ValueError(
            f"The frozen net has {width} outputs but {len(final.classes)} classes. Name each "
            "output in its classes parameter."
        )
    return np.asarray(known)


def _probe_positions(pool: Pool) -> np.ndarray:
    return np.resize(pool.first_positions, PROBE_ROWS)


def _probe(transformers: list[Any], pool: Pool) -> Batch:
    positions = _probe_positions(pool)
    rows = pool.read(positions)
    with naming_bad_rows(rows, positions, pool.name):
        return transform_rows(transformers, rows)
