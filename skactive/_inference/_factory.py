"""From a trained estimator to the model that reads it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted
from skorch import NeuralNet

from skactive._inference._declarations import GivesModel, SelfPreparingNet
from skactive._inference._model import Model, Setup, probe_positions, probe_rows
from skactive._inference._multi_label import has_binary_loss, has_flat_loss, learnt_a_matrix
from skactive._inference._net import NetModel
from skactive._inference._overrides import overrides
from skactive._inference._parts import is_frozen, is_plain_net, searched, split_pipeline
from skactive._inference._reader import NetReader, output_numbers
from skactive._inference._sklearn import SklearnModel
from skactive._inference._steadiness import check_steady
from skactive._inference._tuning import inference_copy
from skactive._pool import Pool, naming_bad_rows
from skactive._utils.seeds import seeded


def make_model(
    estimator: Any,
    classes: np.ndarray,
    pool: Pool,
    n_rows: int,
    seed: int,
    is_multi_label: bool = False,
) -> Model:
    """Set up a trained `estimator` for `n_rows` like those of `pool`, with `classes` as columns."""
    transformers, final = split_pipeline(estimator)
    setup = Setup(transformers, classes, pool, n_rows, seed, is_multi_label)
    if final is not estimator and overrides(estimator, "predict_proba", "predict"):
        if not (is_multi_label or np.isin(final.classes_, classes).all()):
            raise ValueError(
                f"{type(estimator).__name__} has its own way to predict, so its net's outputs must "
                "be the classes. Number those from 0 and list all in classes, or use CNNClassifier."
            )
        return SklearnModel(estimator, replace(setup, transformers=[]))
    inner, best = split_pipeline(searched(final))
    is_reached = hasattr(final, "best_estimator_") and isinstance(best, NeuralNet | GivesModel)
    if is_reached and not overrides(final, "predict_proba"):
        # The search has trained the net with its own criterion, which may not suit its output.
        whole = SklearnModel(final, setup)
        whole.run(probe_rows(transformers, pool), {"probs"})
        setup = replace(setup, transformers=transformers + inner)
        final = best
    if isinstance(final, GivesModel):
        return final._as_model(setup)
    if isinstance(final, NeuralNet):
        return _net_model(estimator, final, setup)
    return SklearnModel(final, setup)


def _net_model(estimator: Any, net: NeuralNet, setup: Setup) -> NetModel:
    outputs_for: Callable[[int], np.ndarray]
    if setup.is_multi_label:
        own_classes = setup.classes
        outputs_for = np.arange
    elif isinstance(net, SelfPreparingNet):
        own_classes = net.classes_
        outputs_for = partial(output_numbers, own_classes)
    elif is_frozen(estimator, wholly=False):
        own_classes = frozen_classes(estimator, setup.pool)
        outputs_for = np.arange
    else:
        own_classes = setup.classes
        outputs_for = partial(output_numbers, own_classes, names=getattr(net, "classes", None))
    probe = probe_rows(setup.transformers, setup.pool)
    with naming_bad_rows(probe, probe_positions(setup.pool), setup.pool.name):
        return NetModel(net, own_classes, outputs_for, probe, setup)


def _check_trained(final: Any) -> None:
    try:
        check_is_fitted(final)
    except NotFittedError as error:
        raise NotFittedError(
            f"The {type(final).__name__} inside FrozenEstimator is not trained. Fit it (or "
            "initialize() a skorch net with trained weights), or pass it without FrozenEstimator."
        ) from error


def frozen_width(estimator: Any, pool: Pool, *, is_expected: bool) -> int:
    """Count the classes of a trained estimator that gives several labels a row; else return 0.

    A plain net does if it has several outputs, and either a binary loss or it `is_expected` to.
    """
    transformers, final = split_pipeline(estimator)
    _check_trained(final)
    if not is_plain_net(final):
        return len(final.classes_) if learnt_a_matrix(final) else 0
    is_able = learnt_a_matrix(final) or has_binary_loss(final)
    if not (is_able or (is_expected and not has_flat_loss(final))):
        return 0
    with seeded(0):
        reader = NetReader(inference_copy(final), probe_rows(transformers, pool))
    return 0 if reader.is_binary else reader.width


def frozen_classes(estimator: Any, pool: Pool, *, is_new: bool = False) -> np.ndarray:
    """Return what each column of a trained estimator stands for. A net that `is_new` is tried."""
    transformers, final = split_pipeline(estimator)
    _check_trained(final)
    known = getattr(final, "classes_", None)
    if not is_plain_net(final):
        return np.asarray(known)
    probe = probe_rows(transformers, pool)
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
