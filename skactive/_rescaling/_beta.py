"""The beta distribution's log-CDF and its inverse, on float64 arrays or tensors.

torch has no incomplete beta function, and SciPy's underflows, so these serve tensors everywhere and
arrays in the far tail. All arguments are flat and of one length. Points are logits, s =
log(x / (1 - x)), which keep both ends of (0, 1) exact and make the log-CDF concave.
"""

import math
from typing import Any

import numpy as np
import torch
from scipy import special

Array = Any
_MAX_TERMS = 100_000
_MAX_STEPS = 100


def namespace(values: Array) -> Any:
    return torch if isinstance(values, torch.Tensor) else np


def log_cdf(log_x: Array, a: Array, b: Array) -> Array:
    """log F(x) from log x < 0."""
    xp = namespace(log_x)
    return _log_cdf(log_x - xp.log(-xp.expm1(log_x)), a, b, _log_beta(a, b))


def log_ppf(log_p: Array, a: Array, b: Array) -> Array:
    """log x such that log F(x) is `log_p` < 0."""
    xp = namespace(log_p)
    upper = log_p > -math.log(2)  # There, solve for the mirrored distribution's lower tail.
    target = xp.where(upper, xp.log(-xp.expm1(log_p)), log_p)
    logit = _solve_lower_half(target, xp.where(upper, b, a), xp.where(upper, a, b))
    return _log_sigmoid(xp.where(upper, -logit, logit))


def _solve_lower_half(log_p: Array, a: Array, b: Array) -> Array:
    xp, log_beta = namespace(log_p), _log_beta(a, b)
    # The tail's asymptote starts left of the root, from where Newton cannot overshoot.
    logit = (log_p + xp.log(a) + log_beta) / a
    todo = xp.where(xp.isfinite(logit))[0]
    for _ in range(_MAX_STEPS):
        if not len(todo):
            break
        arguments = logit[todo], a[todo], b[todo], log_beta[todo]
        value = _log_cdf(*arguments)
        step = (log_p[todo] - value) * xp.exp(value - _log_density(*arguments))
        logit[todo] += step
        todo = todo[abs(step) > 1e-9 * (1 + abs(logit[todo]))]
    return logit


def _log_cdf(logit: Array, a: Array, b: Array, log_beta: Array) -> Array:
    xp = namespace(logit)
    # The continued fraction converges below this point; above it, use 1 - I(1 - x; b, a).
    mirror = logit > xp.log((a + 1) / (b + 1))
    logit, a, b = xp.where(mirror, -logit, logit), xp.where(mirror, b, a), xp.where(mirror, a, b)
    fraction = _continued_fraction(xp.exp(_log_sigmoid(logit)), a, b)
    value = _log_density(logit, a, b, log_beta) + xp.log(fraction / a)
    value[mirror] = xp.log1p(-xp.exp(value[mirror]))
    return value


def _continued_fraction(x: Array, a: Array, b: Array) -> Array:
    """DLMF 8.17.22 by Lentz's method, dropping each entry once it has converged."""
    xp = namespace(x)
    d = 1 / (1 - (a + b) * x / (a + 1))
    c, result, todo = xp.ones_like(x), d + 0, xp.where(xp.isfinite(d))[0]
    for m in range(1, _MAX_TERMS):
        if not len(todo):
            break
        change: Array = 1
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
    xp = namespace(logit)
    return -xp.logaddexp(xp.zeros_like(logit), -logit)


def _log_beta(a: Array, b: Array) -> Array:
    if isinstance(a, torch.Tensor):
        return a.lgamma() + b.lgamma() - (a + b).lgamma()
    return special.betaln(a, b)
