"""Each family's log-CDF and its inverse, accurate in both tails.

A point is a key: the log of the standardised value for beta and gamma, where values underflow,
and the standardised value itself for the normal. Arguments are flat, of one length, and finite.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from skactive._rescaling import _beta
from skactive._rescaling._beta import LOG_ALMOST_ONE, LOG_HALF, Array, newton

MIN_LOG_P = -20  # SciPy's inverses lose accuracy, then return NaN, further out.
MIN_LOG = -600  # Safely above where float64 underflows.
_MIN_MIRRORED = 1e-3  # Below it, 1 - x has lost too many of x's digits.


class Family(NamedTuple):
    log_cdf: Callable[..., Array]
    inverse: Callable[..., Array]


def _beta_log_cdf(log_x: Array, a: Array, b: Array) -> Array:
    x = np.exp(log_x)
    # Beyond the mean, F is near 1 and only the survival function has the digits. Mirroring gives
    # it cheaply.
    high = x > a / (a + b)
    mirrored = high & (x > _MIN_MIRRORED)
    tiny = high & ~mirrored
    tail = special.betainc(
        np.where(mirrored, b, a), np.where(mirrored, a, b), np.where(mirrored, -np.expm1(log_x), x)
    )
    tail[tiny] = special.betaincc(a[tiny], b[tiny], x[tiny])
    value = np.where(high, np.log1p(-tail), np.log(tail))
    far = ~(value > MIN_LOG) | (log_x < MIN_LOG)
    value[far] = _beta.log_cdf(log_x[far], a[far], b[far])
    return value


def _beta_inverse(log_p: Array, a: Array, b: Array) -> Array:
    log_x = _invert_near(log_p, special.betaincinv, special.betainccinv, a, b)
    far = ~(log_x > MIN_LOG)
    log_x[far] = _beta.log_ppf(log_p[far], a[far], b[far])
    return log_x


def _gamma_log_cdf(log_x: Array, a: Array) -> Array:
    x = np.exp(log_x)
    value = np.log(special.gammainc(a, x))
    high = value > LOG_HALF
    value[high] = np.log1p(-special.gammaincc(a[high], x[high]))
    far = ~(value > MIN_LOG) | (log_x < MIN_LOG)
    value[far] = _gamma_tail(log_x[far], a[far])[0]
    return value


def _gamma_tail(log_x: Array, a: Array) -> tuple[Array, Array]:
    """log F and its slope in log x, from the series DLMF 8.5.1."""
    x = np.exp(log_x)
    series = special.hyp1f1(1, a + 1, x)
    return a * log_x - x - special.gammaln(a + 1) + np.log(series), a / series


def _gamma_inverse(log_p: Array, a: Array) -> Array:
    log_x = _invert_near(log_p, special.gammaincinv, special.gammainccinv, a)
    todo = np.flatnonzero(~(log_x > MIN_LOG))
    # log F is concave in log x, and this start is left of the root, so Newton cannot overshoot.
    log_x[todo] = (log_p[todo] + special.gammaln(a[todo] + 1)) / a[todo]

    def step_at(rows: Array) -> Array:
        value, slope = _gamma_tail(log_x[rows], a[rows])
        return (log_p[rows] - value) / slope

    return newton(log_x, todo, step_at)


def _invert_near(log_p: Array, ppf: Callable, isf: Callable, *shape: Array) -> Array:
    """log x from SciPy where it can be trusted, and NaN elsewhere."""
    x = np.full_like(log_p, np.nan)
    high = log_p > LOG_HALF
    low = ~high & (log_p > MIN_LOG_P)
    x[low] = ppf(*(values[low] for values in shape), np.exp(log_p[low]))
    x[high] = isf(*(values[high] for values in shape), -np.expm1(log_p[high]))
    return np.log(x)


FAMILIES = {
    "beta": Family(_beta_log_cdf, _beta_inverse),
    "gamma": Family(_gamma_log_cdf, _gamma_inverse),
    "normal": Family(special.log_ndtr, special.ndtri_exp),
}


def rescale(family: str, keys: Array, n: Array, *shape: Array) -> Array:
    """Return the key of F⁻¹(F(y)^n) from the key of y. The ends of the support stay put."""
    log_cdf, inverse = FAMILIES[family]
    result = keys.copy()
    inside = np.isfinite(keys) & (n != 1)
    if family == "beta":
        inside &= keys < 0
    rows = np.flatnonzero(inside)
    with np.errstate(divide="ignore", invalid="ignore"):
        # F(y)**n underflows from n ≈ 500, so stay in logs.
        log_p = n[rows] * log_cdf(keys[rows], *(values[rows] for values in shape))
        moves = log_p < LOG_ALMOST_ONE
        rows = rows[moves]
        result[rows] = inverse(log_p[moves], *(values[rows] for values in shape))
    return np.where(n >= 1, np.minimum(result, keys), np.maximum(result, keys))
