"""The beta distribution's log-CDF and its inverse, in the far tail, where SciPy's underflow.

All arguments are flat and of one length. Points are logits, s = log(x / (1 - x)), which keep both
ends of (0, 1) exact and make the log-CDF concave.
"""

import math

import numpy as np
from scipy import special

Array = np.ndarray
_MAX_TERMS = 100_000
_MAX_STEPS = 100


def log_cdf(log_x: Array, a: Array, b: Array) -> Array:
    """log F(x) from log x < 0."""
    return _log_cdf(log_x - np.log(-np.expm1(log_x)), a, b, special.betaln(a, b))


def log_ppf(log_p: Array, a: Array, b: Array) -> Array:
    """log x such that log F(x) is `log_p` < 0."""
    upper = log_p > -math.log(2)  # There, solve for the mirrored distribution's lower tail.
    target = np.where(upper, np.log(-np.expm1(log_p)), log_p)
    logit = _solve_lower_half(target, np.where(upper, b, a), np.where(upper, a, b))
    return _log_sigmoid(np.where(upper, -logit, logit))


def _solve_lower_half(log_p: Array, a: Array, b: Array) -> Array:
    log_beta = special.betaln(a, b)
    # The tail's asymptote starts left of the root, from where Newton cannot overshoot.
    logit = (log_p + np.log(a) + log_beta) / a
    todo = np.where(np.isfinite(logit))[0]
    for _ in range(_MAX_STEPS):
        if not len(todo):
            break
        arguments = logit[todo], a[todo], b[todo], log_beta[todo]
        value = _log_cdf(*arguments)
        step = (log_p[todo] - value) * np.exp(value - _log_density(*arguments))
        logit[todo] += step
        todo = todo[abs(step) > 1e-9 * (1 + abs(logit[todo]))]
    return logit


def _log_cdf(logit: Array, a: Array, b: Array, log_beta: Array) -> Array:
    # The continued fraction converges below this point; above it, use 1 - I(1 - x; b, a).
    mirror = logit > np.log((a + 1) / (b + 1))
    logit, a, b = np.where(mirror, -logit, logit), np.where(mirror, b, a), np.where(mirror, a, b)
    fraction = _continued_fraction(np.exp(_log_sigmoid(logit)), a, b)
    value = _log_density(logit, a, b, log_beta) + np.log(fraction / a)
    value[mirror] = np.log1p(-np.exp(value[mirror]))
    return value


def _continued_fraction(x: Array, a: Array, b: Array) -> Array:
    """DLMF 8.17.22 by Lentz's method, dropping each entry once it has converged."""
    d = 1 / (1 - (a + b) * x / (a + 1))
    c, result, todo = np.ones_like(x), d + 0, np.where(np.isfinite(d))[0]
    for m in range(1, _MAX_TERMS):
        if not len(todo):
            break
        change = np.ones_like(x)
        scaled = x / (a + 2 * m)
        for term in (
            m * (b - m) * scaled / (a + (2 * m - 1)),
            -(a + m) * (a + b + m) * scaled / (a + (2 * m + 1)),
        ):
            d, c = 1 / (1 + term * d), 1 + term / c
            change = change * d * c
        result[todo] *= change
        going = abs(d * c - 1) + abs(change - 1) > 2e-15
        if not going.all():
            todo, x, a, b, c, d = (values[going] for values in (todo, x, a, b, c, d))
    return result


def _log_density(logit: Array, a: Array, b: Array, log_beta: Array) -> Array:
    """The log-density of the logit, not of x."""
    return a * _log_sigmoid(logit) + b * _log_sigmoid(-logit) - log_beta


def _log_sigmoid(logit: Array) -> Array:
    return -np.logaddexp(0, -logit)
