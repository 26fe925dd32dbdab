"""Hypotheses near the trained model: its weights plus σ times Gaussian noise."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import ArrayLike
from torch import Tensor

from skactive._inference import Model
from skactive._query._rows import Rows
from skactive._utils.devices import to_device, working_bytes
from skactive._utils.seeds import derive

CPU_BLOCK_NUMBERS = 2**20
CPU_NOISE_BYTES = 256 * 2**20
# Noise moves the gap between two logits by this many σ × |embedding| once in 10¹² draws.
MAX_SHIFT = 10

Indices = Sequence[int] | np.ndarray
Disagreement = Callable[[Indices, float], float]


class Hypotheses(ABC):
    """Numbered copies of the model, whose weights have Gaussian noise of a chosen spread σ.

    Hypothesis i has the same noise for every σ and every row. Get them from
    :meth:`Context.hypotheses`.
    """

    def __init__(self, seed: int) -> None:
        self._seed = seed

    @abstractmethod
    def predict(self, rows: Rows, indices: Indices, sigmas: ArrayLike) -> Tensor:
        """Return the predicted positions in ``classes_``, as (hypotheses, rows).

        With several labels a row, it is the mask of those predicted: (hypotheses, rows, classes).

        Parameters
        ----------
        rows : Rows
            The rows.
        indices : sequence of int
            The hypotheses' numbers.
        sigmas : float or array-like
            One σ for all, or one each.
        """

    @abstractmethod
    def disagreement(self, rows: Rows, n_hypotheses: int) -> Disagreement:
        """Return ρ(indices, σ): the mean share of `rows` whose prediction those hypotheses change.

        Parameters
        ----------
        rows : Rows
            The rows.
        n_hypotheses : int
            The function takes indices below this.
        """

    def flip_sigmas(self, rows: Rows, indices: Indices) -> np.ndarray:
        """Return the σ past which each hypothesis changes each row's prediction.

        Only noise on the last layer has such a threshold. The result is (hypotheses, rows).

        Parameters
        ----------
        rows : Rows
            The rows.
        indices : sequence of int
            The hypotheses' numbers.
        """
        raise ValueError('flip_sigmas needs hypotheses with layers="last".')

    def _seeds(self, indices: Indices) -> list[int]:
        return [derive(self._seed, index) for index in indices]


class AllLayers(Hypotheses):
    """Noise on every weight, so that each hypothesis is one run of the net."""

    def __init__(self, model: Model, seed: int) -> None:
        super().__init__(seed)
        self.model = model

    def predict(self, rows: Rows, indices: Indices, sigmas: ArrayLike) -> Tensor:
        each = np.broadcast_to(np.asarray(sigmas), len(indices))
        return torch.stack(
            [*self.model.perturbed(rows._get("features"), self._seeds(indices), each)]
        )

    def disagreement(self, rows: Rows, n_hypotheses: int) -> Disagreement:
        trained = self.model.decide(rows.probs)

        def rho(indices: Indices, sigma: float) -> float:
            votes = self.predict(rows, indices, sigma)
            is_changed = (votes != trained).reshape(len(votes), len(rows), -1).any(dim=2)
            return int(is_changed.sum()) / is_changed.numel()

        return rho


class OnlyLastLayer(Hypotheses):
    """Noise on the last layer, so that each hypothesis is one product with the embeddings."""

    def __init__(self, model: Model, seed: int, sample: Rows) -> None:
        super().__init__(seed)
        self._kept: dict[int, Any] = {}
        width = sample.embeddings.shape[1]
        self.layer = model.last_layer()
        # The last linear layer to run need not be what decides, so check that it is.
        if width != self.layer.weight.shape[1] or (self._shortfall(sample) > model.tolerance).any():
            raise model.no_last_layer_error()

    def predict(self, rows: Rows, indices: Indices, sigmas: ArrayLike) -> Tensor:
        inputs = self._inputs(rows)
        logits = self._logits(rows)
        scales = to_device(np.broadcast_to(sigmas, len(indices)), logits.device, logits.dtype)
        votes = self.layer.columns.new_empty(len(indices), len(rows))
        near: Any = slice(None)
        # Most rows are too far from a boundary to flip. A GPU would have to wait to know which.
        if logits.is_cpu:
            best, top = logits.max(dim=0, keepdim=True)
            gaps = best[0] - logits.scatter(0, top, -torch.inf).amax(dim=0)
            votes[:] = top
            near = torch.where(gaps <= MAX_SHIFT * scales.abs().max() * inputs.norm(dim=1))[0]
            inputs, logits = inputs[near], logits[:, near]
        for block, shifts in self._shifts(inputs, indices) if len(inputs) else ():
            votes[block, near] = _argmax_of_classes(
                shifts.mul_(scales[block, None, None]).add_(logits)
            )
        return self.layer.columns[votes]

    def flip_sigmas(self, rows: Rows, indices: Indices) -> np.ndarray:
        logits = self._logits(rows)
        best, top = logits.max(dim=0)
        gaps = best - logits
        sigmas = logits.new_empty(len(indices), len(rows))
        for block, shifts in self._shifts(self._inputs(rows), indices):
            gains = shifts.sub_(shifts.gather(1, top.expand(len(shifts), 1, -1))).clamp_(min=0)
            sigmas[block] = (
                torch.div(gaps, gains, out=gains).nan_to_num_(torch.inf, torch.inf).amin(dim=1)
            )
        return sigmas.numpy(force=True)

    def disagreement(self, rows: Rows, n_hypotheses: int) -> Disagreement:
        flips_at = self.flip_sigmas(rows, range(n_hypotheses))
        return lambda indices, sigma: float((flips_at[np.asarray(indices)] < sigma).mean())

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_kept": {}}  # Quicker to draw again than to send.

    def _shortfall(self, rows: Rows) -> Tensor:
        """Return how much less probable the layer's choices are than the model's."""
        chosen = self.layer.columns[self._logits(rows).argmax(dim=0)]
        return rows.probs.amax(dim=1) - rows.probs.gather(1, chosen[:, None])[:, 0]

    def _inputs(self, rows: Rows) -> Tensor:
        embeddings = rows.embeddings
        return embeddings if self.layer.bias is None else F.pad(embeddings, (0, 1), value=1)

    def _logits(self, rows: Rows) -> Tensor:
        """Return the logits as (classes, rows), in which reductions over classes are quickest."""
        embeddings = rows.embeddings
        bias = self.layer.bias
        logits = self.layer.weight.to(embeddings.dtype) @ embeddings.T
        return self._by_class(logits if bias is None else logits + bias.to(logits.dtype)[:, None])

    def _shifts(self, inputs: Tensor, indices: Indices) -> Iterator[tuple[slice, Tensor]]:
        """Yield what noise of σ = 1 adds to the logits, as (hypotheses, classes, rows)."""
        budget = CPU_BLOCK_NUMBERS if inputs.is_cpu else working_bytes(inputs.device) // 8
        size = max(1, budget // (len(self.layer.weight) * max(inputs.shape)))
        for start in range(0, len(indices), size):
            block = slice(start, start + size)
            yield block, self._by_class(self._noise(indices[block], inputs) @ inputs.T)

    def _noise(self, indices: Indices, inputs: Tensor) -> Tensor:
        """Return noise drawn on the CPU, so that every device has the same. Keep what fits."""
        found: dict[int, Any] = {index: self._kept.get(index) for index in indices}
        if new := [index for index, noise in found.items() if noise is None]:
            drawn = torch.empty(len(new), len(self.layer.weight), inputs.shape[1], device="cpu")
            for noise, seed in zip(drawn, self._seeds(new), strict=True):
                noise.normal_(generator=torch.Generator("cpu").manual_seed(seed))
            found |= zip(new, to_device(drawn, inputs.device, inputs.dtype), strict=True)
            budget = CPU_NOISE_BYTES if inputs.is_cpu else working_bytes(inputs.device)
            if (len(self._kept) + len(new)) * drawn[0].numel() * inputs.itemsize <= budget:
                self._kept |= found
        return torch.stack([found[index] for index in indices])

    def _by_class(self, logits: Tensor) -> Tensor:
        """A single logit is the second class's, against zero for the first."""
        return F.pad(logits, (0, 0, 1, 0)) if logits.shape[-2] == 1 else logits


class LastLayerOfSets(OnlyLastLayer):
    """With several labels a row, a prediction changes when any class's logit changes its sign."""

    def predict(self, rows: Rows, indices: Indices, sigmas: ArrayLike) -> Tensor:
        logits = self._logits(rows)
        scales = to_device(np.broadcast_to(sigmas, len(indices)), logits.device, logits.dtype)
        votes = logits.new_empty(len(indices), *logits.shape, dtype=torch.bool)
        for block, shifts in self._shifts(self._inputs(rows), indices):
            votes[block] = shifts.mul_(scales[block, None, None]).add_(logits) > 0
        return votes.mT

    def flip_sigmas(self, rows: Rows, indices: Indices) -> np.ndarray:
        logits = self._logits(rows)
        sigmas = logits.new_empty(len(indices), len(rows))
        for block, shifts in self._shifts(self._inputs(rows), indices):
            at_zero = -logits / shifts
            sigmas[block] = at_zero.where(at_zero >= 0, torch.inf).amin(dim=1)
        return sigmas.numpy(force=True)

    def _shortfall(self, rows: Rows) -> Tensor:
        lead_of_yes = 2 * rows.probs - 1
        return -lead_of_yes * self._logits(rows).T.sign()

    def _by_class(self, logits: Tensor) -> Tensor:
        return logits


def _argmax_of_classes(logits: Tensor) -> Tensor:
    """``logits.argmax(dim=1)``, which on a CPU is several times slower than this."""
    if not logits.is_cpu:
        return logits.argmax(dim=1)
    countdown = torch.arange(logits.shape[1], 0, -1, dtype=logits.dtype, device="cpu")[:, None]
    is_best = logits.sub_(logits.amax(dim=1, keepdim=True)).sign_().add_(1)
    return logits.shape[1] - is_best.mul_(countdown).amax(dim=1).long()
