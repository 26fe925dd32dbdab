"""A second torch device that keeps its data on the CPU, for machines without a GPU.

It refuses what CUDA refuses, and counts what would cost a GPU time. It uses torch's experimental
interfaces and changes the whole process, so it is registered only by ``pytest --device emulated``.
"""

import ctypes
import threading
from collections import Counter
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend
from torch.utils.dlpack import from_dlpack, to_dlpack

NAME = "emulated"
settings = SimpleNamespace(
    has_float64=True, has_kernels=True, missing=(), memory=8 * 2**30, n_devices=1
)

_aten, _libraries, _counters, _current = torch.ops.aten, [], [], threading.local()
_Generator, _generator, _own_generators = torch.Generator, torch.Generator(), set()
_watchers = []
_CPU = torch._C.DispatchKeySet(torch._C.DispatchKey.CPU)
_DLPACK_CPU, _DLPACK_EXTENSION = 1, 12

# These change only a tensor's description, so the CPU's code serves any device.
_VIEWS = {"as_strided", "view", "_reshape_alias", "unfold", "view_as_real", "view_as_complex"}
# CUDA needs the result, or its size, on the host before it can go on.
_WAITING = {
    *("_local_scalar_dense", "equal", "nonzero", "masked_select", "bincount"),
    *("_unique2", "unique_dim", "unique_consecutive", "_linalg_svd", "_linalg_eigh"),
}
# Kernels that torch 2.7, our lowest, has for the CPU and not for MPS; of those a net or a query
# might want. `_linalg_svd` is not here, since torch itself takes it to the CPU.
MISSING_ON_MPS = {
    *("_embedding_bag", "_embedding_bag_forward_only", "index_copy", "index_reduce", "put", "take"),
    *("kthvalue", "mode", "nanmedian", "unique_dim", "_cummax_helper", "_cummin_helper"),
    *("_logcumsumexp", "logspace", "erfc", "igamma", "igammac", "_pdist_forward"),
    *("_linalg_eigh", "linalg_eig", "linalg_qr", "linalg_lstsq", "linalg_lu_solve"),
    *("cholesky_inverse", "_cholesky_solve_helper", "linalg_matrix_exp"),
    *("_standard_gamma", "_sample_dirichlet", "binomial", "poisson", "log_normal", "geometric"),
    *("_upsample_bicubic2d_aa", "avg_pool3d", "max_pool3d_with_indices", "channel_shuffle"),
}


class _Module:
    """What ``torch.cuda`` is to CUDA."""

    is_available = is_initialized = staticmethod(lambda: True)
    _is_in_bad_fork = staticmethod(lambda: False)
    device_count = staticmethod(lambda: settings.n_devices)
    current_device = staticmethod(lambda: getattr(_current, "index", 0))
    manual_seed_all = staticmethod(_generator.manual_seed)
    get_rng_state = staticmethod(lambda device=None: _generator.get_state())
    set_rng_state = staticmethod(lambda state, device=None: _generator.set_state(state))
    mem_get_info = staticmethod(lambda device=None: (settings.memory, settings.memory))
    get_amp_supported_dtype = staticmethod(lambda: [torch.bfloat16, torch.float16])

    @staticmethod
    @contextmanager
    def device(index):
        before, _current.index = _Module.current_device(), index
        try:
            yield
        finally:
            _current.index = before


class _AnyGenerator(type):
    """Stands for ``torch.Generator``, which a device written in Python cannot extend."""

    def __instancecheck__(cls, value):
        return isinstance(value, _Generator)

    def __call__(cls, device="cpu"):
        generator = _Generator()
        is_ours = torch.device(device).type == NAME
        (_own_generators.add if is_ours else _own_generators.discard)(generator._cdata)
        return generator


@contextmanager
def counting():
    """Yield a counter of launches, waits, uploads, downloads and the bytes of the last two."""
    _counters.append(counts := Counter())
    try:
        yield counts
    finally:
        _counters.pop()


@contextmanager
def watching(look):
    """Call `look` at each operation and copy, in the thread that asks for it."""
    _watchers.append(look)
    try:
        yield
    finally:
        _watchers.pop()


def _count(**amounts):
    for look in _watchers:
        look()
    for counts in _counters:
        counts.update({name: int(amount) for name, amount in amounts.items()})


def _relabelled(tensor, kind):
    """Return a tensor on the same memory that claims to be on another device."""
    capsule = to_dlpack(tensor)
    open_capsule = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address = open_capsule(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    (ctypes.c_int32 * 2).from_address(address + 8)[:] = kind, 0
    return from_dlpack(capsule)


def _is_ours(value):
    return isinstance(value, Tensor) and value.device.type == NAME


def _on_host(value):
    if isinstance(value, torch.device):
        return torch.device("cpu")
    if not _is_ours(value):
        return value
    if value.numel() == 0:
        return torch.empty(value.shape, dtype=value.dtype, device="cpu")
    return _relabelled(value, _DLPACK_CPU)


def _on_device(tensor):
    if tensor.dtype == torch.float64 and not settings.has_float64:
        raise TypeError("This device has no float64.")
    return _relabelled(tensor, _DLPACK_EXTENSION)


def _check_devices(name, args, kwargs):
    if name in ("index", "index_put_", "_index_put_impl_"):  # Indices may be on the host.
        if not _is_ours(args[0]):
            raise RuntimeError("indices should be either on cpu or on the same device")
        indices = [each for each in args[1] if each is not None]
        _count(waits=sum(each.is_cpu or each.dtype == torch.bool for each in indices))
        args = args[0], [*filter(_is_ours, indices)], *args[2:]
    leaves = tree_leaves((args, kwargs))
    devices = {v.device for v in leaves if isinstance(v, Tensor) and (v.ndim or not v.is_cpu)}
    if len(devices) > 1:
        raise RuntimeError(f"{name}: expected all tensors to be on the same device, not {devices}")
    if any(isinstance(v, _Generator) and v._cdata not in _own_generators for v in leaves):
        raise RuntimeError(f"{name}: expected a generator on the device, but found 'cpu'")


def _check_kernel(name):
    if not settings.has_kernels and not name.startswith("empty"):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")
    if name.removesuffix("_") in settings.missing:
        raise NotImplementedError(f"The operator 'aten::{name}' is not implemented for {NAME}.")


def _run(operation, *args, **kwargs):
    """Do an operation on the CPU, in the memory of its arguments."""
    name = operation.overloadpacket.__name__
    if name in _VIEWS or name == "set_":
        return operation.redispatch(_CPU, *args, **kwargs)
    _check_kernel(name)
    _check_devices(name, args, kwargs)
    _count(**{f"used {_Module.current_device()}": 1})
    _count(launches=not name.startswith(("empty", "_local")), waits=name in _WAITING)
    if any(each.name == "generator" and each.kwarg_only for each in operation._schema.arguments):
        kwargs["generator"] = kwargs.get("generator") or _generator
    given = tree_leaves((args, kwargs))
    host_args, host_kwargs = tree_map(_on_host, (args, kwargs))
    originals = dict(zip(map(id, tree_leaves((host_args, host_kwargs))), given, strict=True))

    def back(result):
        if not isinstance(result, Tensor):
            return result
        if (original := originals.get(id(result))) is None:
            return _on_device(result)
        if original.shape != result.shape:  # An `out` that had to grow.
            _become(original, _on_device(result))
        return original

    return tree_map(back, operation(*host_args, **host_kwargs))


def _become(tensor, other):
    layout = other.untyped_storage(), 0, other.shape, other.stride()
    return _aten.set_.source_Storage_storage_offset.redispatch(_CPU, tensor, *layout)


def _resize(tensor, size, memory_format=None):
    return tensor if list(tensor.shape) == size else _become(tensor, tensor.new_empty(size))


def _copy(source, target, non_blocking=False):
    if _is_ours(source) and _is_ours(target):
        _count(launches=1)
    elif _is_ours(target):
        _count(uploads=1, uploaded_bytes=source.nbytes, waits=not non_blocking)
    else:
        _count(downloads=1, downloaded_bytes=source.nbytes, waits=1)
    _on_host(target).copy_(_on_host(source))
    return target


def _rebuilt(values, device, requires_grad):
    return values.to(device).requires_grad_(requires_grad)


def _reduce(tensor, protocol, others=Tensor.__reduce_ex__):
    """torch pickles and copies a tensor by its storage, for which it would need an allocator."""
    if not _is_ours(tensor):
        return others(tensor, protocol)
    return _rebuilt, (_on_host(tensor.detach()).clone(), tensor.device, tensor.requires_grad)


def _stay_on_host(storage, location):
    return storage if str(location).startswith(NAME) else None


def _deepcopy(tensor, memo, others=Tensor.__deepcopy__):
    if not _is_ours(tensor):
        return others(tensor, memo)
    return tensor.detach().clone().requires_grad_(tensor.requires_grad)


def _in_lower_precision(operation, *args):
    dtype = torch.get_autocast_dtype(NAME)
    with torch.autocast(NAME, enabled=False):
        return operation(*(a.to(dtype) if isinstance(a, Tensor) else a for a in args))


def _lstm_cell(input_gates, hidden_gates, cell, input_bias=None, hidden_bias=None):
    """Off the CPU, torch calls a fused kernel, which the CPU lacks."""
    gates = input_gates + hidden_gates + (0 if input_bias is None else input_bias + hidden_bias)
    admit, keep, new, show = gates.chunk(4, dim=1)
    cell = keep.sigmoid() * cell + admit.sigmoid() * new.tanh()
    return show.sigmoid() * cell.tanh(), cell, gates


def register():
    """Add the device to torch."""
    _setup_privateuseone_for_python_backend(NAME, _Module())
    torch.Generator = _AnyGenerator("Generator", (), {})
    Tensor.__reduce_ex__, Tensor.__deepcopy__ = _reduce, _deepcopy
    torch.serialization.register_package(0, lambda _: None, _stay_on_host)
    aten, others = torch.library.Library("aten", "IMPL"), torch.library.Library("_", "IMPL")
    _libraries.extend([aten, others])
    others.fallback(_run, "PrivateUse1")
    aten.impl("_copy_from", _copy, "PrivateUse1")
    aten.impl("resize_", _resize, "PrivateUse1")
    aten.impl("_has_compatible_shallow_copy_type", lambda *_: True, "PrivateUse1")
    for key in ("PrivateUse1", "AutogradPrivateUse1"):
        aten.impl("_thnn_fused_lstm_cell", _lstm_cell, key)
    # torch would take these apart, and round otherwise than on the CPU.
    for name in ("convolution", "convolution_backward", "native_layer_norm"):
        aten.impl(name, partial(_run, getattr(_aten, name).default), "PrivateUse1")
    others.fallback(torch.library.fallthrough_kernel, "AutocastPrivateUse1")
    for name in ("conv2d", "linear", "matmul"):
        cast = partial(_in_lower_precision, getattr(_aten, name).default)
        aten.impl(name, cast, "AutocastPrivateUse1")
