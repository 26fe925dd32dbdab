"""The beta distribution's log-CDF and its inverse, in the far tail, where SciPy's underflow.

All arguments are flat and of one length. Points are logits, s = log(x / (1 - x)), which keep both
ends of (0, 1) exact and make the log-CDF concave.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy import special

Array = np.ndarray
LOG_HALF = -math.log(2)  # Above it, only the upper tail has the digits.
LOG_ALMOST_ONE = -1e-300  # Above it the upper tail has underflowed, and g(x) is x to many digits.
_STEP_TOLERANCE = 1e-9  # Newton squares the error, so after such a step only rounding is left.
_TERM_TOLERANCE = 2e-15  # A few roundings of float64.

# These only end a loop that would not converge.
_MAX_TERMS = 100_000
_MAX_STEPS = 100


def log_cdf(log_x: Array, a: Array, b: Array) -> Array:
    """log F(x) from log x < 0."""
    return _log_cdf(log_x - np.log(-np.expm1(log_x)), a, b, special.betaln(a, b))


def log_ppf(log_p: Array, a: Array, b: Array) -> Array:
    """log x such that log F(x) is `log_p` < 0."""
    upper = log_p > LOG_HALF  # There, solve for the mirrored distribution's lower tail.
    target = np.where(upper, np.log(-np.expm1(log_p)), log_p)
    logit = _solve_lower_half(target, np.where(upper, b, a), np.where(upper, a, b))
    return _log_sigmoid(np.where(upper, -logit, logit))


def newton(x: Array, todo: Array, step_at: Callable[[Array], Array]) -> Array:
    """Move each of `x[todo]`, in place, by `step_at` its position until that is negligible."""
    for _ in range(_MAX_STEPS):
        if not len(todo):
            break
        step = step_at(todo)
        x[todo] += step
        todo = todo[abs(step) > _STEP_TOLERANCE * (1 + abs(x[todo]))]
    return x


def _solve_lower_half(log_p: Array, a: Array, b: Array) -> Array:
    log_beta = special.betaln(a, b)
    # The tail's asymptote starts left of the root, from where Newton cannot overshoot.
    logit = (log_p + np.log(a) + log_beta) / a

    def step_at(rows: Array) -> Array:
        arguments = logit[rows], a[rows], b[rows], log_beta[rows]
        value = _log_cdf(*arguments)
        return (log_p[rows] - value) * np.exp(value - _log_density(*arguments))

    return newton(logit, np.flatnonzero(np.isfinite(logit)), step_at)


def _log_cdf(logit: Array, a: Array, b: Array, log_beta: Array) -> Array:
    # The continued fraction converges below this point; above it, use 1 - I(1 - x; b, a).
    mirror = logit > np.log((a + 1) / (b + 1))
    logit = np.where(mirror, -logit, logit)
    a, b = np.where(mirror, b, a), np.where(mirror, a, b)
    fraction = _continued_fraction(np.exp(_log_sigmoid(logit)), a, b)
    value = _log_density(logit, a, b, log_beta) + np.log(fraction / a)
    value[mirror] = np.log1p(-np.exp(value[mirror]))
    return value


def _continued_fraction(x: Array, a: Array, b: Array) -> Array:
    """DLMF 8.17.22 by Lentz's method, dropping each entry once it has converged."""
    d = 1 / (1 - (a + b) * x / (a + 1))
    c = np.ones_like(x)
    result = d.copy()
    todo = np.flatnonzero(np.isfinite(d))
    for m in range(1, _MAX_TERMS):
        if not len(todo):
            break
        change = np.ones_like(x)
        scaled = x / (a + 2 * m)
        even_term = m * (b - m) * scaled / (a + (2 * m - 1))
        odd_term = -(a + m) * (a + b + m) * scaled / (a + (2 * m + 1))
        for term in (even_term, odd_term):
            d = 1 / (1 + term * d)
            c = 1 + term / c
            change = change * d * c
        result[todo] *= change
        going = abs(d * c - 1) + abs(change - 1) > _TERM_TOLERANCE
        if not going.all():
            todo, x, a, b, c, d = (values[going] for values in (todo, x, a, b, c, d))
    return result


def _log_density(logit: Array, a: Array, b: Array, log_beta: Array) -> Array:
    """The log-density of the logit, not of x."""
    return a * _log_sigmoid(logit) + b * _log_sigmoid(-logit) - log_beta


def _log_sigmoid(logit: Array) -> Array:
    return -np.logaddexp(0, -logit)
