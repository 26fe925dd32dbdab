"""The beta rescaling in a fixed number of float64 tensor operations, none of which waits.

torch has no incomplete beta function, and a continued fraction would take thousands of small
steps. So the tail is integrated numerically, at all of its nodes at once. Points are logits, in
which the log-CDF is concave. A result that cannot be vouched for is NaN, and is left to SciPy.
"""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from skactive._utils.devices import to_device

NEWTON_STEPS = 14  # Enough for shapes up to about 1,000.
BLOCK_ROWS = 2**18

# Double-exponential quadrature over (0, ∞): Takahasi and Mori (1974).
_STEP = 0.05
_GRID = np.arange(-76, 51) * _STEP
_NODES = np.exp(np.pi / 2 * np.sinh(_GRID))
_LOG_WEIGHTS = np.log(_STEP * np.pi / 2 * np.cosh(_GRID) * _NODES)


def rescale_beta(log_x: Tensor, n: Tensor, a: Tensor, b: Tensor) -> Tensor:
    """Return log F⁻¹(F(x)^n) from log x. The arguments are flat, and of one length."""
    blocks = zip(*(values.split(BLOCK_ROWS) for values in (log_x, n, a, b)), strict=True)
    return torch.cat([_rescale(*block) for block in blocks])


def finished_on_host(values: Tensor, compute: Callable[[np.ndarray], np.ndarray]) -> Tensor:
    """Replace each NaN by what `compute` gives for its position."""
    if (missing := values.isnan()).any():
        rows = np.flatnonzero(missing.cpu().numpy())
        values[to_device(rows, values.device)] = to_device(compute(rows), values.device)
    return values


def _rescale(log_x: Tensor, n: Tensor, a: Tensor, b: Tensor) -> Tensor:
    rule = to_device(np.stack([_NODES, _LOG_WEIGHTS]), log_x.device)
    log_beta = a.lgamma() + b.lgamma() - (a + b).lgamma()
    log_p = n * _log_cdf(log_x - _log_complement(log_x), a, b, log_beta, rule, checked=True)

    upper = log_p > -math.log(2)  # There, solve for the mirrored distribution's lower tail.
    target, a, b = _log_complement(log_p).where(upper, log_p), b.where(upper, a), a.where(upper, b)
    # The tail's asymptote starts left of the root, from where Newton cannot overshoot.
    logit = (target + a.log() + log_beta) / a
    for steps_left in reversed(range(NEWTON_STEPS)):
        value = _log_cdf(logit, a, b, log_beta, rule, checked=steps_left == 0)
        step = (target - value) * (value - _log_density(logit, a, b) + log_beta).exp()
        logit = logit + step
    logit = logit.masked_fill(step.abs() > 1e-7 * (1 + logit.abs()), torch.nan)

    # Where even the survival function has underflowed, g(x) is x to many digits.
    stays = (log_x >= 0) | log_x.isinf() | (n == 1) | (log_p >= -1e-300)
    return log_x.where(stays, logsigmoid((-logit).where(upper, logit)).minimum(log_x))


def _log_cdf(
    logit: Tensor, a: Tensor, b: Tensor, log_beta: Tensor, rule: Tensor, *, checked: bool
) -> Tensor:
    mirror = logit > (a / b).log()  # Integrate away from the mode.
    logit, a, b = (-logit).where(mirror, logit), b.where(mirror, a), a.where(mirror, b)
    x, total = logit.sigmoid(), a + b
    # The log-density's slope, plus the root of its curvature, is how fast the tail falls.
    rate = a - total * x + (total * x * (1 - x)).sqrt()
    terms = _log_density(logit[:, None] - rule[0] / rate[:, None], a[:, None], b[:, None])
    terms = terms.add_(rule[1]).sub_(height := _log_density(logit, a, b)[:, None]).exp_()
    area = terms.sum(dim=1)
    if checked:  # Halving the step about squares the error.
        error = (2 * terms[:, ::2].sum(dim=1) - area).abs() + 1e7 * terms[:, -1]
        area = area.masked_fill(error > 1e-6 * area, torch.nan)
    tail = (area / rate).log() + height[:, 0] - log_beta
    return (-tail.exp()).log1p().where(mirror, tail)


def _log_density(logit: Tensor, a: Tensor, b: Tensor) -> Tensor:
    """Of the logit, and without the constant."""
    return logsigmoid(logit).mul_(a).addcmul_(logsigmoid(-logit), b)


def _log_complement(log_p: Tensor) -> Tensor:
    return (-log_p.expm1()).log()
