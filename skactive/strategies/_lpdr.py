"""Algorithm 1 of "Least Probable Disagreement Region for Active Learning"."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from skactive.functional import dissent
from skactive.strategies import Context, Plan, Rows, Strategy, check_between, check_count, to_device
from skactive.strategies._uncertainty import entropy_of

_TESTED_TARGETS = 0.01, 0.25
_TARGET_WITHOUT_A_BATCH = 0.05
MIN_SAMPLE_ROWS = 2000  # The paper's own m, so that its pools are used whole.
MIN_FLIPPED_ROWS = 20  # In the sample, at the target, so that a disagreement is not mostly chance.
N_SLOW_HYPOTHESES = 8  # To find the first σ with, where each is a run of the net.
SIGMA_RANGE = 1e-8, 1e6
N_BISECTIONS = 13  # Of that range, which gives σ to about 0.2%.


class LPDR(Strategy):
    """Pick the rows whose label flips most often when the weights are shaken.

    Hypotheses are drawn around the trained weights with a spread σ, which is steered so that each
    disagrees with the model on a share ρ* of the pool. A row's score is their variation ratio, with
    less weight on hypotheses that err on the labelled set. From "Least Probable Disagreement Region
    for Active Learning". It needs no dropout.

    Parameters
    ----------
    n_hypotheses : int, default=100
        The paper's N.
    sigma : float or "auto", default="auto"
        The first σ, which then carries from round to round. ``"auto"`` carries nothing, and starts
        each query from the σ whose disagreement is ρ*. The paper is ``sigma=0.01`` with the
        learner's ``subsample=m``.
    beta : float, default=1.0
        How fast σ adapts. Zero holds it fixed.
    target : float, default=None
        ρ*. ``None`` is the batch size over the pool size, kept within 0.01 and 0.25; or 0.05 when
        only scores are asked for.
    layers : {"last", "all"}, default="last"
        Which weights are shaken. ``"all"`` needs a torch net, and runs it once a hypothesis.

    Attributes
    ----------
    sigma_ : float
        In a learner's ``strategy_``, with a numeric `sigma`: where the next query starts. It
        moves at ``teach``.
    """

    def __init__(
        self,
        *,
        n_hypotheses: int = 100,
        sigma: float | str = "auto",
        beta: float = 1.0,
        target: float | None = None,
        layers: str = "last",
    ) -> None:
        self.n_hypotheses = n_hypotheses
        self.sigma = sigma
        self.beta = beta
        self.target = target
        self.layers = layers

    def plan_query(self) -> Plan:
        return Plan(
            score=("hypotheses",), layers=self.layers, tiebreak=entropy_of, multi_label=True
        )

    def prepare(self, context: Context) -> None:
        n = check_count(self.n_hypotheses, "n_hypotheses", 2)
        beta = check_between(self.beta, "beta", 0, allow_low=True)
        target = self._target(context)
        sample = context.sample(max(MIN_SAMPLE_ROWS, math.ceil(MIN_FLIPPED_ROWS / target)))
        self._hypotheses = context.hypotheses(self.layers)
        disagreement = self._hypotheses.disagreement(sample, n)

        if self.sigma == "auto":
            n_tried = n if self.layers == "last" else N_SLOW_HYPOTHESES
            sigma = _bisect(disagreement, range(n_tried), target)
        else:
            sigma = self.carried_state()["sigma_"]
        self._sigmas = np.empty(n)
        rhos = np.empty(n)
        for index in range(n):
            self._sigmas[index] = sigma
            rhos[index] = disagreement([index], sigma)
            sigma *= math.exp(-beta * (rhos[index] - target))
        self.sigma_ = sigma
        context.info.update(sigma=sigma, disagreement=float(rhos.mean()))
        self._gammas = self._weigh(context, sample.probs)

    def score(self, chunk: Rows) -> Tensor:
        votes = self._votes(chunk)
        if not chunk.is_multi_label:
            return dissent(votes, self._gammas, chunk.probs.shape[1])
        by_class = [dissent(own.long(), self._gammas, 2) for own in votes.unbind(dim=2)]
        return torch.stack(by_class).mean(dim=0)

    def upper(self, n_classes: int) -> float:
        return 1 - 1 / n_classes

    def carried_state(self) -> dict[str, Any]:
        if self.sigma == "auto":
            return {}
        first = check_between(self.sigma, 'sigma, if not "auto",', 0)
        return {"sigma_": getattr(self, "sigma_", first)}

    def _target(self, context: Context) -> float:
        if self.target is not None:
            return check_between(self.target, "target", 0, 1)
        if context.n_instances is None:
            return _TARGET_WITHOUT_A_BATCH
        return float(np.clip(context.n_instances / context.n_pool, *_TESTED_TARGETS))

    def _votes(self, rows: Rows) -> Tensor:
        return self._hypotheses.predict(rows, range(self.n_hypotheses), self._sigmas)

    def _weigh(self, context: Context, like: Tensor) -> Tensor:
        """γ = exp(-(ε' - ε)₊), from the errors on the labelled set."""
        if len(context.labels) == 0:
            return like.new_ones(self.n_hypotheses)
        probs = context.labelled.probs
        if context.labelled.is_multi_label:
            labels = to_device(context.labels, probs.device, probs.dtype)
            trained = probs.round()
        else:
            labels = to_device(context.labels, probs.device)
            trained = probs.argmax(dim=1)
        errors = _error_rates(self._votes(context.labelled), labels, probs.dtype)
        trained_error = _error_rates(trained[None], labels, probs.dtype)
        gammas = torch.exp(-(errors - trained_error).clamp(min=0))
        # On this grid float32 sums are exact, so a GPU's order of adding cannot decide a tie.
        steps = 2 ** (24 - len(errors).bit_length())
        return ((gammas * steps).round() / steps).to(like.dtype)


def _error_rates(votes: Tensor, labels: Tensor, dtype: torch.dtype) -> Tensor:
    """Return each hypothesis's share of the rows on which some known answer is not its own."""
    is_wrong = (votes != labels) & ~labels.isnan()
    return is_wrong.reshape(len(votes), len(labels), -1).any(dim=2).to(dtype).mean(dim=1)


def _bisect(disagreement: Callable[[range, float], float], indices: range, target: float) -> float:
    """Return the σ at which the hypotheses' mean disagreement is `target`."""
    low, high = SIGMA_RANGE
    for _ in range(N_BISECTIONS):
        middle = math.sqrt(low * high)
        if disagreement(indices, middle) < target:
            low = middle
        else:
            high = middle
    return math.sqrt(low * high)
