"""The rescaling for a distribution whose parameters are known."""

from typing import Any

import numpy as np
import torch

from skactive._rescaling._beta import Array, namespace
from skactive._rescaling._families import rescale

_SHAPE_NAMES = {"beta": ["a", "b"], "gamma": ["a"], "norm": []}


def evt_transform(y: Any, n: Any, distribution: Any, *, log: bool = False) -> Any:
    """Return g(y) = F⁻¹(F(y)^n), which gives the largest of `n` draws the distribution of one.

    Parameters
    ----------
    y : float, array or tensor
        The scores.
    n : float, array or tensor
        The population's size, at least 1.
    distribution : frozen scipy.stats.beta, gamma or norm
        The distribution F.
    log : bool, default=False
        Return log g, which stays exact where g underflows. Not for the normal.

    Returns
    -------
    float, array or tensor
        In float64. A tensor stays on its device (in float32 on MPS).

    Examples
    --------
    >>> from scipy import stats
    >>> evt_transform([0.5, 0.9], 2, stats.beta(1, 1))
    array([0.25, 0.81])
    """
    family, shape, loc, scale = _parameters(distribution)
    if log and family == "normal":
        raise ValueError("log=True needs a beta or gamma distribution: a normal g can be negative.")
    scores = as_float64(y, family)
    xp = namespace(scores)
    sizes = like(as_float64(n, family), scores)
    if xp.isnan(scores).any():
        raise ValueError("y contains NaN.")
    if not (xp.isfinite(sizes) & (sizes >= 1)).all():
        raise ValueError(f"n must be finite and at least 1, not {n!r}.")

    ones = xp.ones_like(scores + sizes)
    values = ((scores - loc) / scale * ones).reshape(-1)
    parameters = [(value * ones).reshape(-1) for value in (sizes, *shape)]
    with np.errstate(divide="ignore"):
        if family == "normal":
            g = loc + scale * rescale(family, values, *parameters)
        else:
            inside = xp.clip(values, 0, 1 if family == "beta" else None)
            log_g = rescale(family, xp.log(inside), *parameters) + np.log(scale)
            g = loc + xp.exp(log_g)
            if log:
                g = xp.log(g) if loc else log_g
    return restore(g.reshape(ones.shape), y)[()]


def _parameters(distribution: Any) -> tuple[str, list[float], float, float]:
    name = getattr(getattr(distribution, "dist", None), "name", None)
    if name not in _SHAPE_NAMES:
        raise ValueError(
            "distribution must be a frozen scipy.stats beta, gamma or norm, such as "
            f"scipy.stats.beta(2, 5), not {name or distribution!r}."
        )
    names = [*_SHAPE_NAMES[name], "loc", "scale"]
    given = {"loc": 0, "scale": 1, **dict(zip(names, distribution.args, strict=False))}
    values = [(given | distribution.kwds)[key] for key in names]
    if any(np.ndim(value) for value in values) or not np.isfinite(distribution.mean()):
        raise ValueError(f"The {name} distribution needs valid scalar parameters, not {values}.")
    *shape, loc, scale = map(float, values)
    return "normal" if name == "norm" else name, shape, loc, scale


def as_float64(values: Any, family: str) -> Array:
    """Keep a tensor on its device where the tensor code can serve it, and else use NumPy."""
    if not isinstance(values, torch.Tensor):
        return np.asarray(values, dtype=np.float64)
    if family == "beta" and values.device.type != "mps":
        return values.detach().double()
    return values.detach().cpu().double().numpy()


def like(values: Array, other: Array) -> Array:
    """Return `values` as the kind of array that `other` is, on its device."""
    if isinstance(other, torch.Tensor):
        return torch.as_tensor(values, device=other.device)
    return values.numpy(force=True) if isinstance(values, torch.Tensor) else values


def restore(values: Array, original: Any) -> Array:
    """Undo :func:`as_float64`."""
    if isinstance(original, torch.Tensor) and original.device.type == "mps":
        values = values.astype(np.float32)
    return like(values, original)
