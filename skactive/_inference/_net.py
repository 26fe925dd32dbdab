"""skorch nets: the trunk runs once a row, and every short cut is checked against the plain path."""

import copy
from collections.abc import Callable, Iterator, Set
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from skorch import NeuralNet
from torch import Tensor, nn
from torch.nn.parameter import is_lazy

from skactive._inference._dropout import DropoutPass, FoldedLinear, Masks
from skactive._inference._model import (
    LastLayer,
    Model,
    Need,
    Outputs,
    Setup,
    features_as_embeddings,
)
from skactive._inference._reader import NetReader
from skactive._inference._trace import PROBE_ROWS, ForwardTrace
from skactive._inference._tuning import fold_batch_norm, inference_copy, put_channels_last
from skactive._pool import Batch, first_non_finite, rows_of, to_host
from skactive._utils.devices import (
    autocast,
    autocast_dtype,
    is_on_gpu,
    takes_channels_last,
    to_device,
    widest_float,
    working_bytes,
)
from skactive._utils.seeds import derive, seeded
from skactive._utils.validation import encode

CPU_BATCH_BYTES = 8 * 2**20  # A batch's widest activation should stay in the processor's cache.
MAX_PASS_BYTES = 256 * 2**20
MIN_BATCH_ROWS = 4  # Smaller batches round differently, and one row loses its axis to `squeeze()`.
HALF_PRECISION_TOLERANCE = 0.1
GPU_TOLERANCE = 5e-3  # CUDA convolutions round to TF32 by default.
MIN_ROWS_TO_TUNE = 128  # For fewer, making a quicker copy of a net costs more than it saves.


@dataclass
class _Passes:
    """How to run a number of dropout passes: all at once if `shared`, else one after another."""

    masks: Masks
    shared: bool
    folded: FoldedLinear | None = None


class NetModel(Model):
    """A trained skorch net."""

    def __init__(
        self,
        net: NeuralNet,
        own_classes: np.ndarray,
        outputs_for: Callable[[int], np.ndarray],
        probe: Batch,
        setup: Setup,
    ) -> None:
        """`outputs_for(width)` gives the net's outputs that stand for `own_classes`."""
        with seeded(setup.seed):
            self.reader = NetReader(inference_copy(net), probe, is_multi_label=setup.is_multi_label)
        super().__init__(type(self.reader.net.module_).__name__, own_classes, setup)
        self.device = self.reader.device
        self.seed = setup.seed
        self.outputs = outputs_for(self.reader.width)
        # Autocast is per thread, so note the user's choice for the workers.
        self.autocast = autocast_dtype(self.device)
        on_cpu = self.device.type == "cpu"
        self.batch_bytes = CPU_BATCH_BYTES if on_cpu else working_bytes(self.device)
        weight_bytes = sum(p.nbytes for p in net.module_.parameters() if not is_lazy(p))
        if on_cpu and weight_bytes > 4 * self.batch_bytes:
            self.batch_bytes *= 2  # Each batch lays the weights out anew, so have fewer.
        self.probe = probe
        self._passes: dict[int, _Passes] = {}
        self._untuned = self.reader
        self._inspect(tune=setup.n_rows >= MIN_ROWS_TO_TUNE)

    def _inspect(self, tune: bool) -> None:
        """Learn the module's structure from one pass and, if `tune`, make a quicker copy."""
        trace, expected = self._trace(self.probe)
        if any(list(site.shape).count(PROBE_ROWS) > 1 for site in trace.dropouts):
            trace.settle_row_axes(self._trace(rows_of(self.probe, slice(1, None)))[0])
        self.sites = trace.dropouts
        self.row_bytes = trace.row_bytes
        # A loader of the user's own may augment, and any DataLoader draws a seed.
        self.is_random = trace.is_random or not self.reader.is_plain
        self.foldable = trace.linear_after_first_dropout()
        last = trace.head(expected)
        self.head = last.index if last and last is not trace.linears[-1] else None
        self.last = last if last and last.input.shape[:-1] == expected.shape[:1] else None
        if trace.is_reduced:
            self.tolerance = HALF_PRECISION_TOLERANCE
        elif self.device.type != "cpu":
            self.tolerance = GPU_TOLERANCE
        if tune and any(type(layer) is nn.Conv2d for layer in self.reader.net.module_.modules()):
            self._tune(trace, expected)

    def _tune(self, trace: ForwardTrace, expected: Tensor) -> None:
        """Go over to a quicker copy of the net, if that gives the `expected` output."""
        self.reader = copy.copy(self.reader)
        self.reader.net = inference_copy(self.reader.net)
        with torch.no_grad():
            fold_batch_norm(self.reader.net.module_, trace.convolutions_before_batch_norm())
            if takes_channels_last(self.device):
                put_channels_last(self.reader.net.module_)

        def output() -> Tensor:
            return self._one_pass(self._probe_inputs(), DropoutPass(self.head))[0]

        if not self._matches(expected, output):
            self.reader = self._untuned

    def _trace(self, rows: Batch) -> tuple[ForwardTrace, Tensor]:
        with seeded(self.seed, self.device):
            inputs = self.reader.whole(rows)
            with ForwardTrace() as trace:
                return trace, self.reader.output(inputs)

    def _probe_inputs(self) -> Any:
        return self.reader.whole(self.probe)

    def _matches(self, expected: Tensor, short_cut: Callable[[], Tensor]) -> bool:
        """Whether a short cut runs, and gives the plain path's result."""
        try:
            with self._running():
                found = short_cut()
        except Exception:  # A user's module can fail in any way, and the plain path remains.
            return False
        if found.shape != expected.shape:
            return False
        found, expected = torch.stack([found.float(), expected.float()]).cpu()
        error = self.tolerance * float(expected.nan_to_num(0, 0, 0).abs().max())
        return torch.allclose(found, expected, rtol=0, atol=error, equal_nan=True)

    @contextmanager
    def _running(self) -> Iterator[None]:
        chance = seeded(self.seed, self.device) if self.is_random else nullcontext()
        with torch.no_grad(), chance, autocast(self.device, self.autocast):
            yield

    def _one_pass(self, inputs: Any, mode: DropoutPass) -> tuple[Tensor, Tensor]:
        with mode:
            output = self.reader.output(inputs)
        return output, mode.embeddings if self.last and mode.embeddings is not None else output

    def _many_passes(self, inputs: Any, passes: _Passes, numbers: range) -> tuple[Tensor, Tensor]:
        """Return every pass's output, and the embeddings of the first."""
        if not passes.shared:
            # A copy each time, as the module may work in place.
            each = (
                self._one_pass(copy.deepcopy(inputs), DropoutPass(self.head, passes.masks, n))
                for n in numbers
            )
            first, embeddings = next(each)
            return torch.stack([first, *(output for output, _ in each)]), embeddings
        at_once = max(1, MAX_PASS_BYTES // self.row_bytes[1])
        outputs, embeddings = torch.vmap(
            lambda number: self._one_pass(
                inputs, DropoutPass(self.head, passes.masks, number, passes.folded)
            ),
            chunk_size=at_once if at_once < len(numbers) else None,
        )(torch.arange(numbers.start, numbers.stop, device=self.device))
        return outputs, embeddings[0].clone()

    def _plan(self, n_passes: int) -> _Passes:
        if not self.sites:
            raise self.identical_members_error(n_passes)
        if n_passes not in self._passes:
            self._passes[n_passes] = self._quickest_passes(n_passes)
        return self._passes[n_passes]

    def _quickest_passes(self, n_passes: int) -> _Passes:
        """Return the quickest way to run the passes that gives the plain loop's result."""
        masks = Masks(self.sites, n_passes, self.seed)
        plain = _Passes(masks, shared=False)
        short_cuts = [_Passes(masks, shared=True)]
        if self.foldable and FoldedLinear.fits(self.foldable, self.sites[0], n_passes):
            folded = FoldedLinear(self.foldable, self.sites[0], masks)
            short_cuts.insert(0, _Passes(masks, shared=True, folded=folded))

        def first_passes(passes: _Passes) -> Tensor:
            return self._many_passes(self._probe_inputs(), passes, range(min(n_passes, 2) + 1))[0]

        with self._running():
            expected = first_passes(plain)
        for short_cut in short_cuts:
            if self._matches(expected, partial(first_passes, short_cut)):
                return short_cut
        return plain

    def on_device(self, features: Batch) -> Batch:
        reader = self.reader
        is_direct = reader.is_plain and reader.has_stock_probabilities
        if self.device.type == "cpu" or not is_direct or not isinstance(features, np.ndarray):
            return features
        widest = np.float64 if widest_float(self.device) == torch.float64 else np.float32
        if features.dtype not in (np.uint8, np.float32, widest):
            return features  # The host must convert them first.
        if reader.as_array(features[:1]).shape != features[:1].shape:
            return features  # Or resize them.
        return to_device(np.ascontiguousarray(features), self.device)

    def run(self, features: Batch, needs: Set[Need]) -> Outputs:
        if not is_on_gpu(features) and first_non_finite(features, allow_nan=True) is not None:
            raise ValueError("The net's input contains infinity.")  # tanh or ReLU would hide it.
        outputs: Outputs = {}
        for n_passes in [need for need in needs if isinstance(need, int)] or [0]:
            outputs |= self._run(features, n_passes, "embeddings" in needs and bool(self.last))
        if not self.reader.has_stock_probabilities:
            outputs["probs"] = self._own_probabilities(features)
        if is_on_gpu(features) and features.is_floating_point():
            # Looking now would be one more wait, so leave such rows to the check on the outputs.
            is_infinite = features.isinf().reshape(len(features), -1).any(dim=1, keepdim=True)
            outputs["probs"] = outputs["probs"].masked_fill(is_infinite.to(self.device), torch.nan)
        if "embeddings" in needs and not self.last:
            embeddings = features_as_embeddings(features, lambda: outputs["probs"])
            outputs["embeddings"] = to_device(embeddings, self.device, outputs["probs"].dtype)
        return outputs

    def _own_probabilities(self, features: Batch) -> Tensor:
        """Return the probabilities of a subclass that has its own, such as calibrated ones."""
        with self._running(), DropoutPass():
            probs = self.reader.net.predict_proba(to_host(self.reader.as_array(features)))
        if probs.shape[1:] == (self.reader.width,):
            probs = probs[:, self.outputs]
        if (probs < 0).any():
            raise ValueError(
                f"{type(self.reader.net).__name__}.predict_proba gave negative values."
            )
        if not self.is_multi_label:
            probs = probs / probs.sum(axis=1, keepdims=True)
        elif probs.shape[1:] != (self.n_classes,):
            raise ValueError(
                f"{type(self.reader.net).__name__}.predict_proba gave the shape {probs.shape}, "
                "not (rows, classes)."
            )
        return self.spread(to_device(probs, self.device, torch.float32))

    def _batch_rows(self, n_passes: int) -> int:
        trunk, head = self.row_bytes
        widest = max(trunk, head)
        passes = self._plan(n_passes) if n_passes else None
        if passes and passes.shared:  # After the first dropout, a row is there once for each pass.
            unfolded = 0 if passes.folded else 4 * self.sites[0].shape[1:].numel()
            widest = max(widest, (n_passes + 1) * max(head, unfolded))
        return max(MIN_BATCH_ROWS, self.batch_bytes // widest)

    def _run(self, features: Batch, n_passes: int, embed: bool) -> Outputs:
        raw = []
        embedded = []
        with self._running():
            for inputs in self.reader.batches(features, self._batch_rows(n_passes)):
                real = slice(None)
                if isinstance(inputs, Tensor) and len(inputs) < MIN_BATCH_ROWS:
                    real = slice(len(inputs))
                    inputs = torch.cat([inputs] * MIN_BATCH_ROWS)[:MIN_BATCH_ROWS]
                if n_passes:
                    passes = self._plan(n_passes)
                    output, embeddings = self._many_passes(inputs, passes, range(n_passes + 1))
                else:
                    output, embeddings = self._one_pass(inputs, DropoutPass(self.head))
                    output = output[None]
                raw.append(output[:, real])
                if embed:
                    embedded.append(embeddings[real])
        probs = self.spread(self.reader.probabilities(torch.cat(raw, dim=1), self.outputs))
        outputs: Outputs = {"probs": probs[0]}
        if n_passes:
            outputs[n_passes] = probs[1:].transpose(0, 1)
        if embed:
            outputs["embeddings"] = torch.cat(embedded).to(probs.dtype)
        return outputs

    def own_predictions(self, features: Batch) -> np.ndarray:
        """Return the positions in ``classes_``, or the matrix, that its own ``predict`` gives."""
        with self._running(), DropoutPass():
            chosen = self.reader.net.predict(to_host(self.reader.as_array(features)))
        if self.is_multi_label:
            return chosen
        if not np.isin(chosen, self.outputs).all():
            raise ValueError(
                f"{type(self.reader.net).__name__}.predict gave {np.unique(chosen)}, but only the "
                f"outputs {self.outputs} stand for a class."
            )
        return self.columns[encode(np.ravel(chosen), self.outputs)]

    def last_layer(self) -> LastLayer:
        n_outputs = 1 if self.reader.is_binary else self.reader.width
        if self.last is None or len(self.last.weight) != n_outputs:
            raise self.no_last_layer_error()
        weight, bias = self.last.weight.detach(), self.last.bias
        used = slice(None) if self.reader.is_binary else to_device(self.outputs, weight.device)
        columns = to_device(self.columns, self.device)
        return LastLayer(weight[used], None if bias is None else bias.detach()[used], columns)

    def no_last_layer_error(self) -> ValueError:
        return ValueError(
            "This strategy perturbs the model's last linear layer, but the prediction of "
            f"{self.name} does not come from one. End it with torch.nn.Linear, or use "
            'LPDR(layers="all").'
        )

    def perturbed(self, features: Batch, seeds: list[int], sigmas: np.ndarray) -> Iterator[Tensor]:
        reader = copy.copy(self._untuned)
        reader.net = inference_copy(reader.net, own_weights=True)
        module = reader.net.module_
        trained = list(self._untuned.net.module_.parameters())
        with self._running():
            batches = list(reader.batches(features, self._batch_rows(0)))
        for seed, sigma in zip(seeds, sigmas.tolist(), strict=True):
            generator = torch.Generator(self.device).manual_seed(derive(seed, "all"))
            with self._running(), DropoutPass():
                for noisy, weights in zip(module.parameters(), trained, strict=True):
                    noise = torch.randn(weights.shape, generator=generator, device=self.device)
                    noisy.copy_(weights + sigma * noise)
                # A copy each time, as the module may work in place.
                output = torch.cat([reader.output(copy.deepcopy(inputs)) for inputs in batches])
            yield self.decide(self.spread(reader.probabilities(output, self.outputs)))

    def identical_members_error(self, n_passes: int) -> ValueError:
        return ValueError(
            f"This strategy needs predictions that vary, but {n_passes} passes through "
            f"{self.name} were identical. Add a torch.nn.Dropout layer, wrap the net in "
            'skactive.Ensemble, or use strategy="lpdr".'
        )
