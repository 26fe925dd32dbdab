"""Hypotheses near the trained model: its weights plus σ times Gaussian noise."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import ArrayLike
from torch import Tensor

from skactive._inference._model import Model
from skactive._inference._rows import Rows
from skactive._random import derive

_BLOCK_ELEMENTS = 2**20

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
        trained = rows.probs.argmax(dim=1)

        def rho(indices: Indices, sigma: float) -> float:
            votes = self.predict(rows, indices, sigma)
            return int((votes != trained).sum()) / votes.numel()

        return rho


class OnlyLastLayer(Hypotheses):
    """Noise on the last layer, so that each hypothesis is one product with the embeddings."""

    def __init__(self, model: Model, seed: int, sample: Rows) -> None:
        super().__init__(seed)
        width = sample.embeddings.shape[1]
        self.layer = model.last_layer()
        # The last linear layer to run need not be what decides, so check that it is.
        if width != self.layer.weight.shape[1]:
            raise model.no_last_layer_error()
        chosen = self.layer.columns[self._logits(sample).argmax(dim=0)]
        shortfall = sample.probs.amax(dim=1) - sample.probs.gather(1, chosen[:, None])[:, 0]
        if (shortfall > model.tolerance).any():
            raise model.no_last_layer_error()

    def predict(self, rows: Rows, indices: Indices, sigmas: ArrayLike) -> Tensor:
        logits = self._logits(rows)
        scales = torch.tensor(np.broadcast_to(np.asarray(sigmas), len(indices)), dtype=logits.dtype)
        scales = scales.to(logits.device, non_blocking=True)
        votes = [
            _argmax_of_classes(shifts.mul_(scales[block, None, None]).add_(logits))
            for block, shifts in self._shifts(rows, indices)
        ]
        return self.layer.columns[torch.cat(votes)]

    def disagreement(self, rows: Rows, n_hypotheses: int) -> Disagreement:
        # Logits are linear in σ, so each row and hypothesis has one σ past which it flips.
        logits = self._logits(rows)
        best, top = logits.max(dim=0)
        flips = []
        for _, shifts in self._shifts(rows, range(n_hypotheses)):
            gains = shifts - shifts.gather(1, top.expand(len(shifts), 1, -1))
            flips.append(torch.where(gains > 0, (best - logits) / gains, torch.inf).amin(dim=1))
        flips_at = torch.cat(flips).numpy(force=True)
        return lambda indices, sigma: float((flips_at[np.asarray(indices)] < sigma).mean())

    def _logits(self, rows: Rows) -> Tensor:
        """Return the logits as (classes, rows), in which reductions over classes are quickest."""
        embeddings, bias = rows.embeddings, self.layer.bias
        logits = self.layer.weight.to(embeddings.dtype) @ embeddings.T
        return _both_classes(logits if bias is None else logits + bias.to(logits.dtype)[:, None])

    def _shifts(self, rows: Rows, indices: Indices) -> Iterator[tuple[slice, Tensor]]:
        """Yield what noise of σ = 1 adds to the logits, as (hypotheses, classes, rows)."""
        embeddings, (outputs, width) = rows.embeddings, self.layer.weight.shape
        inputs = embeddings if self.layer.bias is None else F.pad(embeddings, (0, 1), value=1)
        budget = _BLOCK_ELEMENTS * (1 if inputs.is_cpu else 64)
        size = max(1, budget // (outputs * max(len(rows), width)))
        generator, seeds = torch.Generator(inputs.device), self._seeds(indices)
        for start in range(0, len(seeds), size):
            block = slice(start, start + size)
            noise = torch.empty(len(seeds[block]), outputs, inputs.shape[1], device=inputs.device)
            for draw, seed in zip(noise, seeds[block], strict=True):
                draw.normal_(generator=generator.manual_seed(seed))
            yield block, _both_classes(noise.to(inputs.dtype) @ inputs.T)


def _both_classes(logits: Tensor) -> Tensor:
    """A single logit is the second class's, against zero for the first."""
    return F.pad(logits, (0, 0, 1, 0)) if logits.shape[-2] == 1 else logits


def _argmax_of_classes(logits: Tensor) -> Tensor:
    """``logits.argmax(dim=1)``, which on a CPU is several times slower than this."""
    if not logits.is_cpu:
        return logits.argmax(dim=1)
    countdown = torch.arange(logits.shape[1], 0, -1, dtype=logits.dtype)[:, None]
    is_best = logits.sub_(logits.amax(dim=1, keepdim=True)).sign_().add_(1)
    return logits.shape[1] - is_best.mul_(countdown).amax(dim=1).long()
