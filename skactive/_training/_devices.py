"""Which torch device a name or a net stands for."""

import math
from typing import Any

import torch
from skorch import NeuralNet


def device_of(net: Any) -> torch.device | None:
    device = getattr(net, "device", None) if isinstance(net, NeuralNet) else None
    return torch.device(resolve_device(device)) if isinstance(device, str | torch.device) else None


def resolve_device(device: Any) -> str:
    """Return the name of a device that is present; for ``"auto"``, the best one."""
    counts = {"cuda": torch.cuda.device_count(), "mps": int(torch.mps.is_available()), "cpu": 1}
    present = [kind for kind, count in counts.items() if count]
    if device == "auto":
        return present[0]
    try:
        named = torch.device(device)
    except (RuntimeError, TypeError):
        named = None
    if named is None or (named.index or 0) >= counts.get(named.type, math.inf):
        raise ValueError(f"There is no device {device!r}. Use auto or {' or '.join(present)}.")
    return str(named)
