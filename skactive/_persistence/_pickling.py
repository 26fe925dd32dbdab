"""A pickle of estimators, with arrays and tensors kept outside it and only listed names inside."""

import io
import pickle
from collections.abc import Collection
from pathlib import Path, PurePath
from types import MethodType
from typing import Any

import numpy as np
import torch
from sklearn.base import BaseEstimator
from skorch import NeuralNet
from torch import Tensor, nn

from skactive._inference import move_to_present_devices
from skactive._persistence._migrations import migrating
from skactive._persistence._saved_names import saved_name
from skactive._persistence._trust import admit

_LAZY_HOOKS = ("_infer_parameters", "_lazy_load_hook")
_LAZY_KINDS: dict[str, Any] = {
    "lazy_parameter": nn.UninitializedParameter,
    "lazy_tensor": nn.UninitializedBuffer,
}


def _same(value: Any) -> Any:
    return value


def _objects(items: list[Any], shape: tuple[int, ...]) -> np.ndarray:
    return np.fromiter(items, object, len(items)).reshape(shape)


def _lazy_hook(module: nn.Module, name: str) -> Any:
    if name not in _LAZY_HOOKS:
        raise pickle.UnpicklingError(f"{name!r} is not a lazy module's hook")
    return getattr(module, name)


def _set_attributes(shell: Any, attributes: dict[str, Any]) -> None:
    vars(shell).update(attributes)


def _empty_net(name: str) -> None:
    """Stands for :meth:`_Unpickler.empty_net`."""


_HELPERS = {
    "same": _same,
    "objects": _objects,
    "lazy_hook": _lazy_hook,
    "set_attributes": _set_attributes,
    "empty_net": _empty_net,
}
_HELPER_NAMES = {id(helper): name for name, helper in _HELPERS.items()}


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, arrays: list[np.ndarray], tensors: list[Tensor]) -> None:
        super().__init__(file, protocol=5)
        self.arrays = arrays
        self.tensors = tensors
        self.known: dict[int, tuple[Any, tuple]] = {}

    def persistent_id(self, value: Any) -> tuple | None:
        if id(value) in _HELPER_NAMES:
            return "helper", _HELPER_NAMES[id(value)]
        if value is print:  # The default of skorch's callbacks.
            return ("print",)
        if isinstance(value, type) and value.__module__.startswith("skactive."):
            return "class", saved_name(value)
        if isinstance(value, np.dtype) and value.names is None:
            return "dtype", value.str
        if isinstance(value, PurePath):
            return "path", str(value)
        is_plain_array = isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject
        if not (is_plain_array or isinstance(value, Tensor)):
            return None
        if id(value) not in self.known:  # An optimiser holds the very tensors that its module does.
            self.known[id(value)] = value, self._set_aside(value)
        return self.known[id(value)][1]

    def _set_aside(self, value: Any) -> tuple:
        if not isinstance(value, Tensor):
            self.arrays.append(np.asarray(value))
            return "array" if isinstance(value, np.ndarray) else "scalar", len(self.arrays) - 1
        is_lazy = nn.parameter.is_lazy(value)
        self.tensors.append(
            torch.empty(0, dtype=value.dtype, device="cpu") if is_lazy else value.detach().cpu()
        )
        kind = "parameter" if isinstance(value, nn.Parameter) else "tensor"
        return f"lazy_{kind}" if is_lazy else kind, len(self.tensors) - 1, value.requires_grad

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, NeuralNet):  # Its own __getstate__ nests a pickle that nothing checks.
            if "<locals>" in (name := saved_name(type(value))):
                raise pickle.PicklingError(f"Can't pickle local class {name}")
            return _empty_net, (name,), vars(value), None, None, _set_attributes
        if isinstance(value, BaseEstimator) and hasattr(value, "_with_weights"):  # A Backbone.
            return value._with_weights().__reduce_ex__(5)
        if isinstance(value, np.ndarray):
            return _objects, (value.ravel().tolist(), value.shape)
        if isinstance(value, nn.Module) and hasattr(value, "_orig_mod"):
            return _same, (value._orig_mod,)
        if isinstance(value, MethodType) and value.__name__ in _LAZY_HOOKS:
            return _lazy_hook, (value.__self__, value.__name__)
        return NotImplemented


class _Shell:
    """A net while the pickle is read, with no methods that the pickle could call."""


class _Refused:
    """Takes the place of a name that is not admitted, so that all of them can be listed."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pass

    __call__ = __setstate__ = __setitem__ = append = extend = __init__


class _Unpickler(pickle.Unpickler):
    def __init__(
        self,
        data: bytes,
        arrays: list[np.ndarray],
        tensors: list[Tensor],
        trusted: Collection[str],
        file_format: int,
    ) -> None:
        super().__init__(io.BytesIO(data))
        self.arrays = arrays
        self.tensors = tensors
        self.trusted = trusted
        self.file_format = file_format
        self.refused: set[str] = set()
        self.nets: list[tuple[Any, type]] = []
        self.parameters: dict[tuple, Any] = {}

    def find_class(self, module: str, name: str) -> Any:
        found = self._admit(f"{module}.{name}")
        if isinstance(found, type) and issubclass(found, NeuralNet):
            raise pickle.UnpicklingError("a skorch net is stored with a pickle of its own")
        return migrating(found, self.file_format)

    def _admit(self, name: str) -> Any:
        found = admit(name, self.trusted)
        if found is None:
            self.refused.add(name)
        return _Refused if found is None else found

    def empty_net(self, name: str) -> _Shell:
        self.nets.append((_Shell(), self._admit(name)))
        return self.nets[-1][0]

    def persistent_load(self, reference: Any) -> Any:
        match reference:
            case "helper", name:
                return self.empty_net if name == "empty_net" else _HELPERS[name]
            case ("print",):
                return print
            case "class", name:
                return self.find_class(*name.rsplit(".", 1))
            case "dtype", text:
                return np.dtype(text)
            case "path", text:
                return Path(text)
            case "array", index:
                return self.arrays[index]
            case "scalar", index:
                return self.arrays[index][()]
            case "tensor", index, _:
                return self.tensors[index]
        if reference not in self.parameters:
            kind, index, learns = reference
            tensor = self.tensors[index]
            if kind == "parameter":
                self.parameters[reference] = nn.Parameter(tensor, learns)
            else:
                self.parameters[reference] = _LAZY_KINDS[kind](learns, dtype=tensor.dtype)
        return self.parameters[reference]


def dumps(value: Any, arrays: list[np.ndarray], tensors: list[Tensor]) -> bytes:
    """Pickle `value`, appending its arrays and tensors to the lists."""
    file = io.BytesIO()
    try:
        _Pickler(file, arrays, tensors).dump(value)
    except (pickle.PicklingError, AttributeError, TypeError, RuntimeError) as error:
        raise ValueError(
            f"The learner cannot be saved: {error}. Define its classes and functions at the top "
            "level of a module, and not as lambdas."
        ) from error
    return file.getvalue()


def loads(
    data: bytes,
    arrays: list[np.ndarray],
    tensors: list[Tensor],
    trusted: Collection[str],
    file_format: int,
) -> Any:
    unpickler = _Unpickler(data, arrays, tensors, trusted, file_format)
    try:
        value = unpickler.load()
    except Exception:
        if not unpickler.refused:  # Otherwise the stand-ins are the likely cause.
            raise
    if unpickler.refused:
        raise ValueError(
            "The file names untrusted classes or functions, and loading would run their code. If "
            f"you know them and the file's source, pass trusted={sorted(unpickler.refused)}."
        )
    for shell, kind in unpickler.nets:
        if not issubclass(kind, NeuralNet):
            raise pickle.UnpicklingError(f"{kind.__name__} is not a skorch net")
        shell.__class__ = kind
    move_to_present_devices(value)  # Tensors load on the CPU.
    return value
