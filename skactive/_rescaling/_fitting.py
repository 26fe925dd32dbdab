"""Maximum-likelihood fits for all classes at once, from statistics that merge across chunks."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy import special, stats
from torch import Tensor

from skactive._rescaling._beta import Array
from skactive._rescaling._beta_on_gpu import rescale_beta
from skactive._rescaling._families import rescale
from skactive._utils.devices import to_device

MIN_SCORES = 10  # Fewer say too little about a class's own shape.
# In float32, an entropy of log C can land 3e-7 above it, or a rounding below.
_AT_BOUND = 1 - 2e-7
_PAST_BOUND = 1 + 1e-4
_CONSTANT = 1e-9  # A relative variance below this is a constant, or rounding.

# Newton's steps for the beta's shapes, as shares of those.
_MAX_STEP = 0.8  # Keeps both positive.
_CONVERGED_STEP = 1e-8  # The next would be about its square, which is rounding.
_FAILED_STEP = 1e-4  # A class that still moves so far after `_MAX_BETA_STEPS` has no fit.
_MAX_BETA_STEPS = 60
_GAMMA_STEPS = 6  # Ample from a start within 1.5%, as each doubles the digits.

# The search for the n best rows.
_SAMPLED_BEST = 8  # Of those n, so many are expected in the sample.
_SURPLUS = 2  # Times n rows are meant to pass, so that one try is nearly always enough.
_WIDENING = 4  # Times as many are meant to pass the next try.
_THRESHOLD_SLACK = 1e-6  # Covers the rounding of a key that is turned back into a score.


@dataclass
class Statistics:
    """For each class, the count and two numbers that are sufficient for the family.

    They are the means of log x and log(1 - x) for beta, where x is the score over `upper`; of
    log x and x for gamma; and the mean and variance for the normal.
    """

    family: str
    upper: float | None
    count: np.ndarray
    first: np.ndarray
    second: np.ndarray
    present: np.ndarray
    """Whether the class has any row, usable or not."""

    @classmethod
    def of(
        cls, scores: Tensor, labels: Tensor, n_classes: int, family: str, upper: float | None
    ) -> "Statistics":
        """Summarise float64 `scores`. Beta needs `upper`."""
        count = torch.bincount(labels, minlength=n_classes)
        present = count > 0
        if family != "normal" and len(scores):
            low, high = map(float, scores.aminmax())
            check_range(low, high, family, upper)
            bound = upper * _AT_BOUND if upper else np.inf
            if low == 0 or high >= bound:
                usable = (scores > 0) & (scores < bound)
                scores, labels = scores[usable], labels[usable]
                count = torch.bincount(labels, minlength=n_classes)

        def mean(values: Tensor) -> Tensor:
            return values.new_zeros(n_classes).scatter_add_(0, labels, values) / count.clamp(min=1)

        if family == "beta":
            x = scores / upper  # type: ignore[operator]
            first = mean(x.log())
            second = mean(x.neg_().log1p_())
        elif family == "gamma":
            first = mean(scores.log())
            second = mean(scores)
        else:
            first = mean(scores)
            second = mean((scores - first[labels]).square())
        return cls(family, upper, *(t.numpy(force=True) for t in (count, first, second, present)))

    def __add__(self, other: "Statistics") -> "Statistics":
        pairs = zip(self._columns(), other._columns(), strict=True)
        return self._merged(*map(np.stack, pairs))

    def pooled(self) -> "Statistics":
        """All classes as one."""
        return self._merged(*(values[:, None] for values in self._columns()))

    def _columns(self) -> tuple[Array, ...]:
        return self.count, self.first, self.second, self.present

    def _merged(self, count: Array, first: Array, second: Array, present: Array) -> "Statistics":
        share = count / np.maximum(count.sum(axis=0), 1)
        mean = (share * first).sum(axis=0)
        if self.family == "normal":
            second = second + (first - mean) ** 2
        second = (share * second).sum(axis=0)
        present = np.asarray(present.any(axis=0))
        return Statistics(self.family, self.upper, count.sum(axis=0), mean, second, present)

    def parameters(self) -> np.ndarray:
        """SciPy's shapes, loc and scale, as (parameters, classes): NaN where there is no fit."""
        with np.errstate(all="ignore"):
            fitted = np.stack(np.broadcast_arrays(*_SOLVERS[self.family](self)))
        fitted[:, (self.count < MIN_SCORES) | ~np.isfinite(fitted).all(axis=0)] = np.nan
        return fitted


def check_range(low: float, high: float, family: str, upper: float | None) -> None:
    if family != "normal" and low < 0:
        raise ValueError(
            f"Negative values in data: the {family} distribution cannot fit the score {low:.6g}. "
            'Use distribution="normal".'
        )
    if upper is not None and high > upper * _PAST_BOUND:
        raise ValueError(f"The score {high:.6g} is above upper={upper:.6g}. Raise upper.")


def _solve_beta(statistics: Statistics) -> tuple[Any, ...]:
    """Newton's method on the likelihood equations, from a start by the geometric means."""
    mean_log, mean_log_rest = statistics.first, statistics.second
    geometric, geometric_rest = np.exp(mean_log), np.exp(mean_log_rest)
    spread = -np.expm1(mean_log_rest) - geometric  # Jensen's gap: zero for a constant.
    spread[~(spread > _CONSTANT * np.minimum(geometric, geometric_rest))] = np.nan
    a = 0.5 + geometric / (2 * spread)
    b = 0.5 + geometric_rest / (2 * spread)
    for _ in range(_MAX_BETA_STEPS):
        digamma_of_sum = special.psi(a + b)
        miss_a = special.psi(a) - digamma_of_sum - mean_log
        miss_b = special.psi(b) - digamma_of_sum - mean_log_rest
        coupling = _trigamma(a + b)
        curve_a = _trigamma(a) - coupling
        curve_b = _trigamma(b) - coupling
        determinant = curve_a * curve_b - coupling**2
        step_a = (curve_b * miss_a + coupling * miss_b) / determinant / a
        step_b = (curve_a * miss_b + coupling * miss_a) / determinant / b
        damping = np.maximum(1, np.maximum(step_a, step_b) / _MAX_STEP)
        a = a * (1 - step_a / damping)
        b = b * (1 - step_b / damping)
        change = np.maximum(abs(step_a), abs(step_b))
        if not (change > _CONVERGED_STEP).any():
            break
    return np.where(change < _FAILED_STEP, a, np.nan), b, 0.0, statistics.upper


def _solve_gamma(statistics: Statistics) -> tuple[Any, ...]:
    """Newton's method in 1 / a, from a closed-form approximation."""
    spread = np.log(statistics.second) - statistics.first
    spread[~(spread > _CONSTANT)] = np.nan
    a = (3 - spread + np.sqrt((spread - 3) ** 2 + 24 * spread)) / (12 * spread)
    for _ in range(_GAMMA_STEPS):
        miss = np.log(a) - special.psi(a) - spread
        a = 1 / (1 / a + miss / (a - a**2 * _trigamma(a)))
    return a, 0.0, statistics.second / a


def _solve_normal(statistics: Statistics) -> tuple[Any, ...]:
    scale = np.sqrt(statistics.second)
    return statistics.first, np.where(scale > _CONSTANT * abs(statistics.first), scale, np.nan)


def _trigamma(x: Array) -> Array:
    return special.zeta(2, x)


_SOLVERS = {"beta": _solve_beta, "gamma": _solve_gamma, "normal": _solve_normal}


@dataclass
class Fits:
    """Each class's distribution and size. With no `parameters`, scores keep their raw order."""

    family: str
    upper: float | None
    count: np.ndarray
    parameters: np.ndarray | None

    @classmethod
    def of(cls, statistics: Statistics) -> "Fits":
        parameters = statistics.parameters()
        if np.isnan(parameters).any():
            pooled = statistics.pooled().parameters()
            parameters = np.where(np.isnan(parameters), pooled, parameters)
        if np.isnan(parameters).any():
            warnings.warn(
                f"The rescaler changes nothing: the {statistics.count.sum()} usable scores "
                f"are too few or too alike to fit a {statistics.family} distribution.",
                stacklevel=2,
            )
            return cls(statistics.family, statistics.upper, statistics.count, None)
        return cls(statistics.family, statistics.upper, statistics.count, parameters)

    def distribution(self, label: int) -> Any:
        if self.parameters is None:
            return None
        *shape, loc, scale = self.parameters[:, label].tolist()
        family = {"beta": stats.beta, "gamma": stats.gamma, "normal": stats.norm}[self.family]
        return family(*shape, loc=loc, scale=scale)

    def keys(self, scores: Array, labels: Array) -> Array:
        """log g, or g for the normal."""
        if self.upper is not None:
            scores = np.where(scores >= self.upper * _AT_BOUND, self.upper, scores)
        with np.errstate(divide="ignore"):
            raw_keys = scores if self.family == "normal" else np.log(scores)
            return self._rescale(raw_keys, labels, power=1)

    def keys_on_gpu(self, scores: Tensor, labels: Tensor, *, is_bounded: bool) -> Tensor:
        """As :meth:`keys` for a fitted beta, but NaN for a score that is left to the host."""
        assert self.parameters is not None
        assert self.upper is not None
        table = np.stack([np.maximum(self.count, 1.0), *self.parameters[:2]])
        x = scores / self.upper
        is_refused = x > _PAST_BOUND if is_bounded else x.isinf()
        log_x = x.masked_fill(x >= _AT_BOUND, 1).masked_fill(is_refused, torch.nan).log()
        n, a, b = to_device(table, x.device)[:, labels]
        return rescale_beta(log_x, n, a, b) + np.log(self.upper)

    def best(self, scores: np.ndarray, labels: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the indices and keys of some rows, among which are the `n` of highest key.

        g rises within a class, so a key is one threshold a class on the raw scores. A thin sample
        suggests a key that about 2n rows pass, and only those rows need special functions.
        """
        stride = max(1, n // _SAMPLED_BEST)
        sample = np.sort(self.keys(scores[::stride], labels[::stride]))[::-1]
        rank = _SURPLUS * n // stride
        while rank < len(sample):
            rows = np.flatnonzero(scores >= self._thresholds(sample[rank])[labels])
            keys = self.keys(scores[rows], labels[rows])
            if (keys >= sample[rank]).sum() >= n:
                return rows, keys
            rank *= _WIDENING
        return np.arange(len(scores)), self.keys(scores, labels)

    def _thresholds(self, key: float) -> Array:
        """For each class, a score just under the one that has this key."""
        classes = np.arange(len(self.count))
        raw_keys = self._rescale(np.full(len(classes), key), classes, power=-1)
        scores = raw_keys if self.family == "normal" else np.exp(raw_keys)
        return scores - _THRESHOLD_SLACK * abs(scores)

    def _rescale(self, keys: Array, labels: Array, power: int) -> Array:
        """Apply g (`power` 1) or its inverse (-1) to log scores, or to scores for the normal."""
        if self.parameters is None:
            return keys
        n = (np.maximum(self.count, 1.0) ** power)[labels]
        *shape, loc, scale = self.parameters[:, labels]
        if self.family == "normal":
            return loc + scale * rescale(self.family, (keys - loc) / scale, n)
        log_scale = np.log(scale)
        return rescale(self.family, keys - log_scale, n, *shape) + log_scale
