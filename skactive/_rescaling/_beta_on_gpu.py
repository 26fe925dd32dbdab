"""The beta rescaling in a fixed number of float64 tensor operations, none of which waits.

torch has no incomplete beta function, and a continued fraction would take thousands of small
steps. So the tail is integrated numerically, at all of its nodes at once. Points are logits, in
which the log-CDF is concave. A result that cannot be vouched for is NaN, and is left to SciPy.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from skactive._rescaling._beta import LOG_ALMOST_ONE, LOG_HALF
from skactive._utils.devices import to_device

NEWTON_STEPS = 14  # Enough for shapes up to about 1,000.
BLOCK_ROWS = 2**18  # Bounds memory, as each row has a number at every node.
_MAX_LAST_STEP = 1e-7  # Newton squares the error, so after such a step it has converged.
_MAX_COARSE_ERROR = 1e-6  # With every other node. Halving the step about squares the error.
_LAST_TERM_WEIGHT = 1e7  # A tail that is cut off is not squared away, so it must be far smaller.

# Double-exponential quadrature over (0, ∞): Takahasi and Mori (1974).
_STEP = 0.05
_GRID = np.arange(-76, 51) * _STEP  # So that the nodes run from about 1e-15 to 1e4.
_NODES = np.exp(np.pi / 2 * np.sinh(_GRID))
_LOG_WEIGHTS = np.log(_STEP * np.pi / 2 * np.cosh(_GRID) * _NODES)


def rescale_beta(log_x: Tensor, n: Tensor, a: Tensor, b: Tensor) -> Tensor:
    """Return log F⁻¹(F(x)^n) from log x. The arguments are flat, and of one length."""
    blocks = zip(*(values.split(BLOCK_ROWS) for values in (log_x, n, a, b)), strict=True)
    return torch.cat([_rescale(*block) for block in blocks])


def finished_on_host(values: Tensor, compute: Callable[[np.ndarray], np.ndarray]) -> Tensor:
    """Replace each NaN by what `compute` gives for its position."""
    missing = values.isnan()
    if missing.any():
        rows = np.flatnonzero(missing.cpu().numpy())
        values[to_device(rows, values.device)] = to_device(compute(rows), values.device)
    return values


def _rescale(log_x: Tensor, n: Tensor, a: Tensor, b: Tensor) -> Tensor:
    rule = to_device(np.stack([_NODES, _LOG_WEIGHTS]), log_x.device)
    log_beta = a.lgamma() + b.lgamma() - (a + b).lgamma()
    logit_x = log_x - _log_complement(log_x)
    log_p = n * _log_cdf(logit_x, a, b, log_beta, rule, checked=True)

    upper = log_p > LOG_HALF  # There, solve for the mirrored distribution's lower tail.
    target = _log_complement(log_p).where(upper, log_p)
    a, b = b.where(upper, a), a.where(upper, b)
    # The tail's asymptote starts left of the root, from where Newton cannot overshoot.
    logit = (target + a.log() + log_beta) / a
    for steps_left in reversed(range(NEWTON_STEPS)):
        value = _log_cdf(logit, a, b, log_beta, rule, checked=steps_left == 0)
        step = (target - value) * (value - _log_density(logit, a, b) + log_beta).exp()
        logit = logit + step
    logit = logit.masked_fill(step.abs() > _MAX_LAST_STEP * (1 + logit.abs()), torch.nan)
    log_g = logsigmoid((-logit).where(upper, logit))

    stays = (log_x >= 0) | log_x.isinf() | (n == 1) | (log_p >= LOG_ALMOST_ONE)
    return log_x.where(stays, log_g.minimum(log_x))


def _log_cdf(
    logit: Tensor, a: Tensor, b: Tensor, log_beta: Tensor, rule: Tensor, *, checked: bool
) -> Tensor:
    nodes, log_weights = rule
    mirror = logit > (a / b).log()  # Integrate away from the mode.
    logit = (-logit).where(mirror, logit)
    a, b = b.where(mirror, a), a.where(mirror, b)
    x = logit.sigmoid()
    total = a + b
    # The log-density's slope, plus the root of its curvature, is how fast the tail falls.
    rate = a - total * x + (total * x * (1 - x)).sqrt()
    log_height = _log_density(logit, a, b)
    log_terms = _log_density(logit[:, None] - nodes / rate[:, None], a[:, None], b[:, None])
    terms = log_terms.add_(log_weights).sub_(log_height[:, None]).exp_()
    area = terms.sum(dim=1)
    if checked:
        coarse_area = 2 * terms[:, ::2].sum(dim=1)
        error = (coarse_area - area).abs() + _LAST_TERM_WEIGHT * terms[:, -1]
        area = area.masked_fill(error > _MAX_COARSE_ERROR * area, torch.nan)
    tail = (area / rate).log() + log_height - log_beta
    return (-tail.exp()).log1p().where(mirror, tail)


def _log_density(logit: Tensor, a: Tensor, b: Tensor) -> Tensor:
    """Of the logit, and without the constant."""
    return logsigmoid(logit).mul_(a).addcmul_(logsigmoid(-logit), b)


def _log_complement(log_p: Tensor) -> Tensor:
    return (-log_p.expm1()).log()
