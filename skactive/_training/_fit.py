"""Fitting a copy of any estimator, the same way for the same seed."""

import copy
from collections.abc import Callable
from contextlib import nullcontext
from itertools import takewhile
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone, is_regressor
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.utils import get_tags
from skorch import NeuralNet, NeuralNetRegressor
from torch import nn

from skactive._pool import Batch, first_non_finite, naming_bad_rows
from skactive._random import derive, seeded
from skactive._training._copying import copy_modules
from skactive._training._estimators import (
    Committee,
    Portable,
    final_step,
    map_final,
    split_template,
)
from skactive._training._interrupts import interruptible
from skactive._training._net import device_of, fit_net, has_default_hold_out
from skactive._validation import NonFiniteRowError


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


def fit_clone(
    estimator: Any,
    X: Batch,
    y: np.ndarray,
    classes: np.ndarray,
    seed: int,
    *,
    previous: Any = None,
    reseed: bool = False,
    verbose: int = 0,
    drop_hold_out: bool = True,
) -> Any:
    """Return a trained copy of `estimator`, leaving it and `previous` untouched.

    A skorch net with ``warm_start=True`` continues from `previous`. A ``random_state`` that the
    user has set is kept, unless `reseed`.
    """

    def fit_final(final: Any, X: Batch) -> Any:
        if isinstance(final, FrozenEstimator):
            return final
        if isinstance(final, Committee):
            return final._fit_members(X, y, classes, verbose)
        if not isinstance(final, NeuralNet):
            final.fit(X, y)
            return final
        if final.warm_start and previous is not None:
            final = _resume(final_step(previous), final)
        fit_net(final, X, y, classes, verbose, drop_hold_out and has_default_hold_out(final))
        return final

    fresh = clone(estimator)
    for name, part in estimator.get_params(deep=True).items():
        if isinstance(part, nn.Module) and isinstance(_owner(fresh, name), NeuralNet):
            vars(_owner(fresh, name))[name.rpartition("__")[2]] = copy_modules(part, [part])
    _set_random_states(fresh, seed, reseed)
    final = final_step(fresh)
    # An ensemble's members seed themselves, perhaps in threads that would wait on this one.
    scope = nullcontext() if isinstance(final, Committee) else seeded(seed, device_of(final))
    with scope, interruptible(), naming_bad_rows(X, np.arange(len(y)), "the labelled set"):
        wrapped = map_final(fresh, lambda step: _FinalStep(step, fit_final))
        # A copy, as a step with copy=False would write into the labelled set.
        try:
            return map_final(wrapped.fit(copy.deepcopy(X), y), lambda step: step.estimator)
        except (LookupError, AttributeError, TypeError):
            if not (drop_hold_out and has_default_hold_out(final_step(estimator))):
                raise
    # A callback of the user's may have looked for the hold-out.
    options = {"previous": previous, "reseed": reseed, "verbose": verbose}
    return fit_clone(estimator, X, y, classes, seed, **options, drop_hold_out=False)


def _resume(trained: NeuralNet, fresh: NeuralNet) -> NeuralNet:
    net = copy_modules(Portable(trained), [trained.module_]).estimator
    net.max_epochs, net.batch_size = fresh.max_epochs, fresh.batch_size
    if net.lr != fresh.lr:
        net.set_params(lr=fresh.lr)
    # This was settled for the smaller labelled set.
    vars(net).pop("iterator_train__drop_last", None)
    if hasattr(fresh, "iterator_train__drop_last"):
        net.iterator_train__drop_last = fresh.iterator_train__drop_last
    return net


def _set_random_states(estimator: Any, seed: int, reseed: bool) -> None:
    for name, part in [("", estimator), *estimator.get_params(deep=True).items()]:
        takes_seed = isinstance(part, BaseEstimator) and not isinstance(part, NeuralNet)
        if not takes_seed or "random_state" not in part.get_params(deep=False):
            continue
        is_trained = isinstance(_owner(estimator, name), FrozenEstimator)
        if not is_trained and (reseed or part.random_state is None):
            part.set_params(random_state=derive(seed, name) // 2)


def _owner(estimator: Any, name: str) -> Any:
    path = name.rpartition("__")[0]
    return estimator.get_params(deep=True)[path] if path else estimator


class _FinalStep(BaseEstimator):
    """Stands in for the classifier, so that any kind of pipeline fits its steps its own way."""

    def __init__(self, estimator: Any, train: Callable[[Any, Batch], Any]) -> None:
        self.estimator = estimator
        self.train = train

    def fit(self, X: Batch, y: np.ndarray) -> Self:
        self.estimator = self.train(self.estimator, X)
        return self
