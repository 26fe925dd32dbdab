"""Fitting a copy of any estimator, the same way for the same seed."""

import copy
import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator
from skorch import NeuralNet, NeuralNetBinaryClassifier
from torch import nn

from skactive._inference import (
    NO_AND_YES,
    Committee,
    EncodedLabels,
    NetReader,
    Portable,
    SelfPreparingNet,
    TakesUnknown,
    check_steady,
    comes_trained,
    device_of,
    final_step,
    holds_net,
    holds_xgboost,
    map_final,
    overrides,
)
from skactive._pool import Batch, naming_bad_rows, rows_of
from skactive._training._hold_out import has_default_hold_out
from skactive._training._interrupts import interruptible
from skactive._training._multi_label import fit_per_class, whole_matrix_for
from skactive._training._net import PROBE_ROWS, fit_net
from skactive._utils.copying import copy_modules
from skactive._utils.seeds import derive, seeded
from skactive._utils.validation import TooFewLabelsError

# What a net that goes on training takes from its present parameters.
_FOLLOWED = ("max_epochs", "batch_size", "train_split", "iterator_")


def fit_clone(
    estimator: Any,
    X: Batch,
    y: np.ndarray,
    classes: np.ndarray,
    seed: int,
    *,
    weights: np.ndarray | None = None,
    previous: Any = None,
    reseed: bool = False,
    verbose: int = 0,
) -> Any:
    """Return a trained copy of `estimator`, leaving it and `previous` untouched.

    A skorch net with ``warm_start=True`` continues from `previous`, or else from any training of
    its own. A ``random_state`` that the user has set is kept, unless `reseed`.
    """
    template = final_step(estimator)
    positions = np.arange(len(y))
    if weights is not None and not weights.all():
        positions = np.flatnonzero(weights)
        X, y, weights = rows_of(X, positions), y[positions], weights[positions]

    def fit_final(final: Any, X: Batch, y: np.ndarray) -> Any:
        if isinstance(final, Committee) and not overrides(final, "fit"):
            final.estimator = template.estimator  # A clone would have lost any training.
            return final._fit_members(X, y, classes, weights, verbose)
        if y.ndim == 2 and not _is_for_a_matrix(final, y):
            if isinstance(final, TakesUnknown) and not overrides(final, "fit"):
                return final._fit_matrix(X, y, classes, weights)
            if (whole := whole_matrix_for(final, y)) is None:
                return fit_per_class(final, X, y, weights, fit_binary)
            y = whole
        if not isinstance(final, NeuralNet):
            return _fit_classifier(final, X, y, weights)
        start = template if previous is None else final_step(previous)
        if comes_trained(start) and final.warm_start:
            final = _resumed(start, final, y)
        fit_net(final, X, y, classes, weights=weights, drop_hold_out=drop_hold_out, verbose=verbose)
        if not isinstance(final, SelfPreparingNet):  # Which checks itself.
            reader = NetReader(final, rows_of(X, slice(PROBE_ROWS)), is_multi_label=y.ndim == 2)
            check_steady(reader.predict_proba, X, device_of(final))
        return final

    def fit_binary(binary: Any, X: Batch, y: np.ndarray, weights: np.ndarray | None) -> Any:
        return fit_clone(binary, X, y, NO_AND_YES, seed, weights=weights, verbose=verbose)

    def fit() -> Any:
        fresh = _clone(estimator)
        _set_random_states(fresh, seed, reseed)
        wrapped = map_final(fresh, lambda step: _FinalStep(step, fit_final))
        with seeded(seed, device_of(estimator)), interruptible():
            # A copy, as a step with copy=False would write into the labelled set.
            return map_final(wrapped.fit(copy.deepcopy(X), y), lambda step: step.estimator)

    drop_hold_out = isinstance(template, NeuralNet) and has_default_hold_out(template)
    with naming_bad_rows(X, positions, "the labelled set"):
        try:
            return fit()
        except (AssertionError, AttributeError, LookupError, TypeError):
            if not drop_hold_out:
                raise
        drop_hold_out = False  # A callback of the user's may have looked for it.
        return fit()


def _is_for_a_matrix(final: Any, y: np.ndarray) -> bool:
    """Whether it is frozen, or a net that may have an output for each of several classes."""
    is_net = isinstance(final, NeuralNet) and not isinstance(final, NeuralNetBinaryClassifier)
    return isinstance(final, FrozenEstimator) or (is_net and y.shape[1] > 1)


def _fit_classifier(final: Any, X: Batch, y: np.ndarray, weights: np.ndarray | None) -> Any:
    if isinstance(final, FrozenEstimator):
        return final
    for name, value in final.get_params(deep=True).items():
        if name.endswith("n_neighbors") and len(y) < (value or 0):  # It would fit, but not predict.
            raise TooFewLabelsError(f"{name} is {value}")
    options = {} if weights is None else {"sample_weight": weights.copy()}
    try:
        final.fit(X, y, **options)
    except ValueError:
        if not holds_xgboost(final):
            raise
        return EncodedLabels(final).fit(X, y, **options)
    if holds_net(final):
        check_steady(final.predict_proba, X, device_of(final))
    return final


def _clone(estimator: Any) -> Any:
    """scikit-learn's ``clone``, with faithful copies of the modules that nets were given."""
    fresh = clone(estimator)
    parts, clones = ({"": each, **each.get_params(deep=True)} for each in (estimator, fresh))
    for path, net in parts.items():
        if isinstance(net, NeuralNet) and clones[path] is not net:
            given = net.get_params(deep=False).items()
            modules = {name: value for name, value in given if isinstance(value, nn.Module)}
            vars(clones[path]).update(copy_modules(modules, modules.values()))
    return fresh


def _resumed(trained: NeuralNet, fresh: NeuralNet, y: np.ndarray) -> NeuralNet:
    """Return a copy of `trained` that is set to go on as `fresh` says."""
    known = getattr(trained, "classes_", y) if isinstance(trained, SelfPreparingNet) else y
    if y.ndim == 1 and (new := set(y.tolist()) - set(known.tolist())):
        warnings.warn(
            f"The trained {type(trained).__name__} has no output for {sorted(new)}, so it starts "
            "again. To keep its training, give it all the classes when you first train it.",
            stacklevel=2,
        )
        return fresh
    net = copy_modules(Portable(trained), [trained.module_]).estimator
    for name in [name for name in vars(net) if name.startswith(_FOLLOWED)]:
        del vars(net)[name]
    vars(net).update({k: v for k, v in vars(fresh).items() if k.startswith(_FOLLOWED)})
    if net.lr != fresh.lr:
        net.set_params(lr=fresh.lr)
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

    def __init__(self, estimator: Any, train: Callable[[Any, Batch, np.ndarray], Any]) -> None:
        self.estimator = estimator
        self.train = train

    def fit(self, X: Batch, y: Any) -> Self:
        """Train on what the steps before have made of the rows, and a resampler of the labels."""
        self.estimator = self.train(self.estimator, X, np.asarray(y))
        return self
