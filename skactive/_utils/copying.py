"""Faithful copies of torch modules, which ``copy.deepcopy`` alone does not make."""

import copy
import inspect
import io
import pickle
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import cloudpickle
import numpy as np
import torch
from torch import Tensor, nn

from skactive._utils.devices import is_on_gpu


def copy_modules(value: Any, modules: Iterable[nn.Module], *, share_tensors: bool = False) -> Any:
    """Deep-copy `value`, which holds `modules`."""
    layers = [layer for module in modules for layer in module.modules()]
    held = list(_opened([vars(layer) for layer in layers], set()))
    tensors = [item for item in held if isinstance(item, Tensor)]
    memo: dict[int, Any] = {id(tensor): tensor for tensor in tensors if share_tensors}
    # `deepcopy` refuses a tensor that still has its graph.
    memo |= {id(tensor): tensor.detach() for tensor in tensors if tensor.grad_fn is not None}
    if not any(_reaches(function, layers) for function in filter(inspect.isfunction, held)):
        return copy.deepcopy(value, memo)
    # It would also leave a lambda or hook calling the original's layers. cloudpickle does not.
    data, set_aside = _pickle_without(value, Tensor | type)
    return _Unpickler(data, copy.deepcopy(set_aside, memo)).load()


class OnHost:
    """A copy of any value with its GPU tensors on the CPU, from where they can go to any GPU."""

    def __init__(self, value: Any) -> None:
        self.data, self.set_aside = _pickle_without(value, Tensor | np.ndarray | type)
        self.moved = [
            k for k, v in self.set_aside.items() if is_on_gpu(v) and not nn.parameter.is_lazy(v)
        ]
        self.set_aside |= self._tensors_on(torch.device("cpu"))

    def to(self, device: torch.device) -> Any:
        return _Unpickler(self.data, self.set_aside | self._tensors_on(device)).load()

    def _tensors_on(self, device: torch.device) -> dict[int, Tensor]:
        def moved(tensor: Tensor) -> Tensor:
            values = tensor.detach().to(device)
            if isinstance(tensor, nn.Parameter):
                return nn.Parameter(values, tensor.requires_grad)
            return values

        return {key: moved(self.set_aside[key]) for key in self.moved}


def _pickle_without(value: Any, kinds: Any) -> tuple[bytes, dict[int, Any]]:
    """Return a pickle, and by their ids the objects of these `kinds`, which it leaves out."""
    file = io.BytesIO()
    pickler = _Pickler(file, kinds)
    pickler.dump(value)
    return file.getvalue(), pickler.set_aside


class _Pickler(cloudpickle.Pickler):
    """Pickles all but the objects of some kinds, which it sets aside."""

    def __init__(self, file: io.BytesIO, kinds: Any) -> None:
        super().__init__(file)
        self.kinds = kinds
        self.set_aside = dict[int, Any]()

    def persistent_id(self, item: Any) -> int | None:
        if not isinstance(item, self.kinds):
            return None
        self.set_aside[id(item)] = item
        return id(item)


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes, set_aside: dict[int, Any]) -> None:
        super().__init__(io.BytesIO(data))
        self.set_aside = set_aside

    def persistent_load(self, key: int) -> Any:
        return self.set_aside[key]


def _reaches(function: Any, layers: list[nn.Module]) -> bool:
    """Whether pickling a function would take one of `layers` along."""
    pickler = _Pickler(io.BytesIO(), nn.Module | Tensor | type)
    with suppress(TypeError, pickle.PicklingError):  # It holds a lock, a file or the like.
        pickler.dump(function)
    return any(id(layer) in pickler.set_aside for layer in layers)


def _opened(item: Any, seen: set[int]) -> Iterator[Any]:
    """Yield what nested lists, tuples and dicts hold."""
    if not isinstance(item, dict | list | tuple):
        yield item
    elif id(item) not in seen:
        seen.add(id(item))
        for part in item.values() if isinstance(item, dict) else item:
            yield from _opened(part, seen)
