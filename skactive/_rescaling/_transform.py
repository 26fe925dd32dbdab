"""The rescaling for a distribution whose parameters are known."""

from typing import Any

import numpy as np
import torch

from skactive._pool import to_host
from skactive._rescaling._beta_on_gpu import finished_on_host, rescale_beta
from skactive._rescaling._families import rescale
from skactive._utils.devices import is_on_gpu, to_device, widest_float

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
    sizes = as_float64(n)
    if not (np.isfinite(sizes) & (sizes >= 1)).all():
        raise ValueError(f"n must be finite and at least 1, not {n!r}.")
    size = np.broadcast_shapes(np.shape(y), sizes.shape)

    def keys_on_host(rows: Any = slice(None)) -> np.ndarray:
        values = (as_float64(y) - loc) / scale
        if np.isnan(values).any():
            raise ValueError("y contains NaN.")
        if family == "beta":
            values = values.clip(max=1)
        if family != "normal":
            with np.errstate(divide="ignore"):
                values = np.log(values.clip(min=0))
        columns = [np.broadcast_to(each, size).ravel()[rows] for each in (values, sizes, *shape)]
        return rescale(family, *columns)

    def keys_on_gpu() -> torch.Tensor:
        log_x = ((y.detach().double() - loc) / scale).clamp(0, 1).log()
        parameters = [to_device(np.asarray(each), y.device) for each in (sizes, *shape)]
        columns = [each.expand(size).flatten() for each in (log_x, *parameters)]
        return finished_on_host(rescale_beta(*columns), keys_on_host)

    keys: Any = keys_on_gpu() if stays_on_gpu(y, family) else keys_on_host()
    keys = keys.reshape(size)
    if family == "normal":
        g = loc + scale * keys
    elif log and loc == 0:
        g = keys + np.log(scale)  # Never through g itself, which may underflow.
    else:
        g = loc + namespace(keys).exp(keys + np.log(scale))
        if log:
            with np.errstate(divide="ignore"):
                g = namespace(g).log(g)
    return like(g, y)[()]


def _parameters(distribution: Any) -> tuple[str, list[float], float, float]:
    name = getattr(getattr(distribution, "dist", None), "name", None)
    if name not in _SHAPE_NAMES:
        raise ValueError(
            "distribution must be a frozen scipy.stats beta, gamma or norm, such as "
            f"scipy.stats.beta(2, 5), not {name or distribution!r}."
        )
    names = [*_SHAPE_NAMES[name], "loc", "scale"]
    positional = dict(zip(names, distribution.args, strict=False))
    given = {"loc": 0, "scale": 1} | positional | distribution.kwds
    values = [given[key] for key in names]
    if any(np.ndim(value) for value in values) or not np.isfinite(distribution.mean()):
        raise ValueError(f"The {name} distribution needs valid scalar parameters, not {values}.")
    *shape, loc, scale = map(float, values)
    family = "normal" if name == "norm" else name
    return family, shape, loc, scale


def stays_on_gpu(values: Any, family: str) -> bool:
    """Whether the tensor code serves these values. It has only the beta family, in float64."""
    return family == "beta" and is_on_gpu(values) and widest_float(values.device) == torch.float64


def as_float64(values: Any) -> np.ndarray:
    return np.asarray(to_host(values), dtype=np.float64)


def namespace(values: Any) -> Any:
    return torch if isinstance(values, torch.Tensor) else np


def like(values: Any, original: Any) -> Any:
    """Return `values` as a tensor on the device of `original`, if that is a tensor."""
    return to_device(values, original.device) if isinstance(original, torch.Tensor) else values
