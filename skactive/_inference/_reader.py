"""Getting rows into a skorch net, and class probabilities out of it."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext
from typing import Any

import numpy as np
import skorch
import torch
from scipy import sparse
from skorch import NeuralNet
from torch import Tensor, nn
from torch.utils.data import DataLoader

from skactive._inference._declarations import SelfPreparingNet
from skactive._inference._output_kind import Kind, OutputKinds
from skactive._inference._overrides import overrides
from skactive._inference._parts import Portable
from skactive._pool import Batch, first_non_finite, holds_paths, n_rows, rows_of, to_host
from skactive._utils.devices import autocast, is_on_gpu, to_device
from skactive._utils.validation import encode

Inputs = Any
"""What a module is called with: a tensor, or a dict or list of them."""

NET_TAKES_NO_PATHS = (
    "A skorch net takes arrays, and these rows are paths or text. For image files, give its module "
    "to skactive.models.CNNClassifier or FineTunedCNN, or put a step before it to read them."
)
_HARMLESS_LOADER_OPTIONS = {
    *("batch_size", "shuffle", "drop_last", "pin_memory"),
    *("num_workers", "persistent_workers", "prefetch_factor"),
}


def map_inputs(function: Callable[..., Any], *inputs: Inputs) -> Inputs:
    """Apply `function` to the matching tensors of one or more inputs."""
    first = inputs[0]
    if isinstance(first, Mapping):
        return {key: map_inputs(function, *(each[key] for each in inputs)) for key in first}
    if isinstance(first, list | tuple):
        return [map_inputs(function, *parts) for parts in zip(*inputs, strict=True)]
    return function(*inputs)


def to_array(rows: Batch, dtype: Any = None) -> Any:
    """Return rows as an array that torch can view. A tensor on a GPU stays there."""
    if isinstance(rows, Mapping):
        # Beside other inputs, integers are indices or masks.
        return {
            key: to_array(values, dtype if to_host(values[:1]).dtype.kind == "f" else None)
            for key, values in rows.items()
        }
    if is_on_gpu(rows):
        return rows if dtype is None else rows.to(getattr(torch, np.dtype(dtype).name))
    if dtype is not None and hasattr(rows, "iloc"):
        rows = rows.to_numpy(dtype, na_value=np.nan)
    array = rows.toarray() if sparse.issparse(rows) else np.asarray(to_host(rows))
    if array.dtype.kind == "c":
        raise ValueError("Complex data not supported.")
    dtype = dtype or array.dtype.newbyteorder("=")
    if min(array.strides) < 0:  # NumPy ignores the stride of an axis of length 1; torch does not.
        array = array.copy()
    return np.require(array, dtype, ["C_CONTIGUOUS", "WRITEABLE"])


def has_plain_batches(net: NeuralNet, iterator: str) -> bool:
    """Whether slicing an array gives the batches that the net's own loader would."""
    return (
        not overrides(net, "get_dataset", "get_iterator")
        and net.dataset is skorch.dataset.Dataset
        and getattr(net, iterator) is DataLoader
        and set(net.get_params_for(iterator)) <= _HARMLESS_LOADER_OPTIONS
    )


def logits_of(output: Any) -> Any:
    """Return the ``logits`` of an output that has them, as Hugging Face's do; else the output."""
    if isinstance(output, Mapping) and "logits" in output:
        return output["logits"]
    return output if isinstance(output, tuple) else getattr(output, "logits", output)


def infer_in_bfloat16(device: torch.device, infer: Callable, /, *args: Any, **kwargs: Any) -> Any:
    """Run a net's forward pass in mixed precision. Unlike float16, this needs no loss scaling."""
    with autocast(device, torch.bfloat16):
        output = infer(*args, **kwargs)
    if isinstance(output, tuple):
        return output[0].float(), *output[1:]
    return output.float() if isinstance(output, Tensor) else output


def output_numbers(classes: np.ndarray, width: int, names: Any = None) -> np.ndarray:
    """Return the output that stands for each class, of `width` outputs that may have `names`."""
    if names is not None and len(names) == width and set(classes.tolist()) <= set(names):
        return encode(classes, np.asarray(names))
    if classes.dtype.kind in "iuf" and np.isin(classes, np.arange(width)).all():
        return classes.astype(np.int64)
    if len(classes) > width:
        raise ValueError(
            f"There are {len(classes)} classes, but the net has outputs for only {width}. Widen "
            "its last layer, or use skactive.models.CNNClassifier, which sizes itself."
        )
    return np.arange(len(classes))


class NetReader:
    """Feeds rows to an initialised net in the dtype that it takes, and reads its probabilities."""

    def __init__(
        self,
        net: NeuralNet,
        probe: Batch,
        *,
        as_trained: bool = False,
        is_multi_label: bool = False,
    ) -> None:
        """Try the net on the rows of `probe`. `as_trained` reads the output that the loss sees."""
        self.net = net
        self.is_multi_label = is_multi_label
        self.nonlinearity = None if as_trained else net.predict_nonlinearity
        self.parameter = next(net.module_.parameters(), torch.empty(0, device="cpu"))
        self.device = torch.device(self.parameter.device if net.device is None else net.device)
        self.is_plain = has_plain_batches(net, "iterator_valid")
        self.has_stock_probabilities = not overrides(net, "predict_proba", "forward_iter")
        output = self._find_layout(probe)
        if output.ndim > 2 or len(output) != n_rows(probe):
            raise ValueError(
                f"The net returned shape {tuple(output.shape)} for {n_rows(probe)} rows, not "
                "(rows, classes). Check the shape of X and the module's last layer."
            )
        self.output_ndim = output.ndim
        n_outputs = output.shape[1] if output.ndim == 2 else 1
        self.is_binary = n_outputs == 1 and not is_multi_label
        self.width = 2 if self.is_binary else n_outputs
        kind = self._kind(probe, training=as_trained)
        if is_multi_label and kind == "softmax":
            raise ValueError("A softmax gives a row one class, not several. Remove the module's.")
        # Cross-entropy takes several sigmoids for logits, and so must we.
        is_squashed = self.is_binary or is_multi_label or isinstance(net.criterion_, nn.BCELoss)
        self.returns_probabilities = kind == "softmax" or (kind == "sigmoid" and is_squashed)

    def _find_layout(self, probe: Batch) -> Tensor:
        """Try rows as they are, since a module may want bytes or indices, and then as floats."""
        floats = np.float64 if self.parameter.dtype == torch.float64 else np.float32
        layouts: list[tuple[Any, bool]] = [(None, False), (floats, False)]
        if hasattr(probe, "columns"):
            layouts.append((floats, True))
        errors = []
        for self._dtype, self._by_column in layouts:
            try:
                return torch.cat([self.output(inputs) for inputs in self.batches(probe)])
            except (RuntimeError, TypeError, ValueError, IndexError) as error:
                errors.append(error)
        if holds_paths(probe) and not isinstance(self.net, SelfPreparingNet):
            raise ValueError(NET_TAKES_NO_PATHS) from errors[1]
        if isinstance(errors[1], TypeError | ValueError | torch.OutOfMemoryError):
            raise errors[1]
        shape = f" of shape {tuple(probe.shape[1:])}" if hasattr(probe, "shape") else ""
        raise ValueError(
            f"The net cannot take rows{shape}: {errors[1]}. Reshape your data, or check the "
            "module's first layer."
        ) from errors[1]

    def _kind(self, probe: Batch, training: bool) -> Kind:
        inputs = self.whole(probe)
        module = self.net.module_
        buffers = [(buffer, buffer.clone()) for buffer in module.buffers()] if training else []
        is_compiled = hasattr(module, "_orig_mod")
        eager = torch.compiler.set_stance("force_eager") if is_compiled else nullcontext()
        with eager, OutputKinds() as kinds:
            output = self.output(inputs, training=training)
        for buffer, before in buffers:  # Batch norm must not learn from a probe.
            buffer.detach().copy_(before)
        expects = isinstance(self.net.criterion_, nn.BCELoss) or callable(self.nonlinearity)
        is_binary = self.is_binary or self.is_multi_label
        return kinds.of(output, is_binary=is_binary, expects_probabilities=expects)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"net": Portable(self.net)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, net=state["net"].estimator)

    def as_array(self, rows: Batch) -> Any:
        """Return rows as the net's dataset takes them."""
        if isinstance(self.net, SelfPreparingNet):
            return self.net._as_array(rows)
        if self._by_column:  # As skorch passes a DataFrame.
            rows = {name: rows[name].to_numpy()[:, None] for name in rows.columns}
        return to_array(rows, self._dtype)

    def batches(self, rows: Batch, size: int | None = None) -> Iterator[Inputs]:
        """Yield the module's inputs on its device, `size` rows at a time if they can be sliced."""
        if not self.is_plain:
            dataset = self.net.get_dataset(to_host(self.as_array(rows)))
            for batch in self.net.get_iterator(dataset, training=False):
                yield map_inputs(self._to_device, skorch.dataset.unpack_data(batch)[0])
            return
        size = size or n_rows(rows)
        for start in range(0, n_rows(rows), size):
            part = rows_of(rows, slice(start, start + size))
            yield map_inputs(self._to_device, self.as_array(part))

    def whole(self, rows: Batch) -> Inputs:
        """Return a few rows as one batch."""
        first, *rest = self.batches(rows)
        return map_inputs(lambda *parts: torch.cat(parts), first, *rest) if rest else first

    def _to_device(self, values: Any) -> Any:
        if not isinstance(values, np.ndarray | Tensor):
            return values
        tensor = to_device(values, self.device)
        # Always a copy, as a module that works in place would write into the user's pool.
        return tensor.clone() if is_on_gpu(values) or tensor.is_cpu else tensor

    def output(self, inputs: Inputs, *, training: bool = False) -> Tensor:
        output = logits_of(self.net.evaluation_step((inputs, None), training))
        output = output[0] if isinstance(output, tuple | list) else output
        if not isinstance(output, Tensor):
            raise TypeError(
                f"The module returned a {type(output).__name__}. Return the class scores as a "
                "tensor, first in a tuple, or under the name logits."
            )
        return self.nonlinearity(output) if callable(self.nonlinearity) else output

    def probabilities(self, output: Tensor, outputs: np.ndarray) -> Tensor:
        """Turn what the module returned into probabilities over the chosen `outputs`."""
        output = output if output.dtype == torch.float64 else output.float()
        if self.is_multi_label:
            return output if self.returns_probabilities else output.sigmoid()
        if self.is_binary:
            output = output.squeeze(-1) if self.output_ndim == 2 else output
            other = 1 - output if self.returns_probabilities else torch.zeros_like(output)
            output = torch.stack([other, output], dim=-1)
        if not np.array_equal(outputs, np.arange(self.width)):
            output = output[..., to_device(outputs, output.device)]
        if not self.returns_probabilities:
            return output.softmax(dim=-1)  # Log-probabilities are logits too.
        output = output.clamp(min=torch.finfo(output.dtype).tiny)
        return output / output.sum(dim=-1, keepdim=True)

    def predict_proba(self, rows: Batch) -> Tensor:
        """Return the probabilities of all the net's outputs, for a few rows."""
        return self.probabilities(self.output(self.whole(rows)), np.arange(self.width))

    def first_refused_row(self, rows: Batch) -> int | None:
        """Return a row with infinity, or with NaN that the module does not deal with."""
        infinite = first_non_finite(rows, allow_nan=True)
        any_kind = first_non_finite(rows)
        if infinite is not None or any_kind is None:
            return infinite
        inputs = self.whole(rows_of(rows, slice(any_kind, any_kind + 1)))
        return None if self.output(inputs).isfinite().all() else any_kind
