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

MIN_SCORES = 10
# In float32, an entropy of log C can land 3e-7 above it, or a rounding below.
_AT_BOUND, _PAST_BOUND = 1 - 2e-7, 1 + 1e-4
_CONSTANT = 1e-9  # A relative variance below this is a constant, or rounding.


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
            first, second = mean(x.log()), mean(x.neg_().log1p_())
        elif family == "gamma":
            first, second = mean(scores.log()), mean(scores)
        else:
            first = mean(scores)
            second = mean((scores - first[labels]).square())
        return cls(family, upper, *(t.numpy(force=True) for t in (count, first, second, present)))

    def __add__(self, other: "Statistics") -> "Statistics":
        both = (
            np.stack([getattr(self, name), getattr(other, name)])
            for name in ("count", "first", "second", "present")
        )
        return self._merged(*both)

    def pooled(self) -> "Statistics":
        """All classes as one."""
        columns = (self.count, self.first, self.second, self.present)
        return self._merged(*(values[:, None] for values in columns))

    def _merged(self, count: Array, first: Array, second: Array, present: Array) -> "Statistics":
        share = count / np.maximum(count.sum(axis=0), 1)
        mean = (share * first).sum(axis=0)
        if self.family == "normal":
            second = second + (first - mean) ** 2
        second, present = (share * second).sum(axis=0), np.asarray(present.any(axis=0))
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
    mean_log, mean_log_rest = statistics.first, statistics.second
    low, high = np.exp(mean_log), np.exp(mean_log_rest)
    spread = -np.expm1(mean_log_rest) - low  # Jensen's gap: zero for a constant.
    spread[~(spread > _CONSTANT * np.minimum(low, high))] = np.nan
    a, b = 0.5 + low / (2 * spread), 0.5 + high / (2 * spread)
    for _ in range(60):
        both, curve = special.psi(a + b), special.zeta(2, a + b)
        miss_a, miss_b = special.psi(a) - both - mean_log, special.psi(b) - both - mean_log_rest
        curve_a, curve_b = special.zeta(2, a) - curve, special.zeta(2, b) - curve
        determinant = curve_a * curve_b - curve**2
        step_a = (curve_b * miss_a + curve * miss_b) / determinant / a
        step_b = (curve_a * miss_b + curve * miss_a) / determinant / b
        damping = np.maximum(1, np.maximum(step_a, step_b) / 0.8)  # Keeps both positive.
        a, b = a * (1 - step_a / damping), b * (1 - step_b / damping)
        change = np.maximum(abs(step_a), abs(step_b))
        if not (change > 1e-8).any():
            break
    return np.where(change < 1e-4, a, np.nan), b, 0.0, statistics.upper


def _solve_gamma(statistics: Statistics) -> tuple[Any, ...]:
    spread = np.log(statistics.second) - statistics.first
    spread[~(spread > _CONSTANT)] = np.nan
    a = (3 - spread + np.sqrt((spread - 3) ** 2 + 24 * spread)) / (12 * spread)
    for _ in range(6):  # Newton in 1 / a, from a start within 1.5%.
        miss = np.log(a) - special.psi(a) - spread
        a = 1 / (1 / a + miss / (a - a**2 * special.zeta(2, a)))
    return a, 0.0, statistics.second / a


def _solve_normal(statistics: Statistics) -> tuple[Any, ...]:
    scale = np.sqrt(statistics.second)
    return statistics.first, np.where(scale > _CONSTANT * abs(statistics.first), scale, np.nan)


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
        own = statistics.parameters()
        parameters: np.ndarray | None = own
        if np.isnan(own).any():
            parameters = np.where(np.isnan(own), statistics.pooled().parameters(), own)
            if np.isnan(parameters).any():
                parameters = None
                warnings.warn(
                    f"The rescaler changes nothing: the {statistics.count.sum()} usable scores "
                    f"are too few or too alike to fit a {statistics.family} distribution.",
                    stacklevel=2,
                )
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
            return self._rescale(scores if self.family == "normal" else np.log(scores), labels, 1)

    def keys_on_gpu(self, scores: Tensor, labels: Tensor, *, is_bounded: bool) -> Tensor:
        """As :meth:`keys` for a fitted beta, but NaN for a score that is left to the host."""
        assert self.parameters is not None
        assert self.upper is not None
        table = np.stack([np.maximum(self.count, 1.0), *self.parameters[:2]])
        x = scores / self.upper
        is_refused = x > _PAST_BOUND if is_bounded else x.isinf()
        log_x = x.masked_fill(x >= _AT_BOUND, 1).masked_fill(is_refused, torch.nan).log()
        return rescale_beta(log_x, *to_device(table, x.device)[:, labels]) + np.log(self.upper)

    def best(self, scores: np.ndarray, labels: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the indices and keys of some rows, among which are the `n` of highest key.

        g rises within a class, so a key is one threshold a class on the raw scores. A thin sample
        suggests a key that about 2n rows pass, and only those rows need special functions.
        """
        stride, classes = max(1, n // 8), np.arange(len(self.count))
        sample = np.sort(self.keys(scores[::stride], labels[::stride]))[::-1]
        rank = 2 * n // stride
        while rank < len(sample):
            thresholds = self._rescale(np.full(len(classes), sample[rank]), classes, -1)
            thresholds = thresholds if self.family == "normal" else np.exp(thresholds)
            rows = np.flatnonzero(scores >= (thresholds - 1e-6 * abs(thresholds))[labels])
            keys = self.keys(scores[rows], labels[rows])
            if (keys >= sample[rank]).sum() >= n:
                return rows, keys
            rank *= 4
        return np.arange(len(scores)), self.keys(scores, labels)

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
