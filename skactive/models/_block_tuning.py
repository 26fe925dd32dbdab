"""Choosing the blocks' shares and the penalty, by how well each label is predicted by the rest."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, one_hot

from skactive._pool import to_host
from skactive._utils.devices import to_device
from skactive.models._regression import inverse

MAX_ROWS = 600  # A step is cubic in the rows.
MAX_CLASSES = 100  # So that each has several of those rows, to predict one another.
N_STEPS, FIRST_STEP = 8, 0.4
# A smaller penalty lets in faint directions, such as a scratch on one of several backgrounds. It
# also flatters the labels, so it must cut their loss by a share, and by more than chance could.
ALPHAS = 3.0, 0.5, 0.08, 0.013
MIN_GAIN, MIN_GAIN_NATS = 0.3, 5
# The priors' precisions, on the logs. The penalty matters less than the blocks, and overfits.
SHARES_PRIOR, ALPHA_PRIOR = 0.25, 30
USUAL_SHARPNESS = 1.5  # For scores of unit size.


def rows_to_tune_on(codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return up to `MAX_ROWS` positions, of which a rare class gives all that it has."""
    counts = np.bincount(codes)
    rows = np.flatnonzero(np.isin(codes, np.argsort(-counts, kind="stable")[:MAX_CLASSES]))
    keys = rng.random(len(rows)) * counts[codes[rows]]
    return np.sort(rows[np.argsort(keys)[:MAX_ROWS]])


@torch.enable_grad()
def tune(
    blocks: tuple[Tensor, ...], labels: np.ndarray, shares: np.ndarray | None, alpha: float | None
) -> tuple[np.ndarray, float]:
    """Descend the leave-one-out log loss in whichever of `shares` and `alpha` is ``None``."""
    loss_of = LeaveOneOutLoss(blocks, labels)
    usual_alpha = _usual_alpha(loss_of) if alpha is None else alpha
    logs = loss_of.grams.new_zeros(len(blocks) + 2)  # Of the penalty, the sharpness and the shares.

    def values() -> tuple[Tensor, Tensor]:
        return (
            logs[2:].softmax(dim=0) if shares is None else logs.new_tensor(shares),
            usual_alpha * logs[0].exp() if alpha is None else logs.new_tensor(alpha),
        )

    # Adam, by hand: importing torch's optimisers takes longer than all of this.
    mean = square = torch.zeros_like(logs)
    for step in range(N_STEPS):
        logs.requires_grad_()
        prior = SHARES_PRIOR * (logs[2:] - logs[2:].mean()).square().sum()
        prior = prior + ALPHA_PRIOR * logs[0] ** 2
        loss = loss_of(*values(), USUAL_SHARPNESS * logs[1].exp()) + prior / 2
        (gradient,) = torch.autograd.grad(loss, logs)
        mean = mean.lerp(gradient, 0.4)
        square = square.lerp(gradient.square(), 0.1)
        size = (square / (1 - 0.9 ** (step + 1))).sqrt() + 0.1
        direction = mean / (1 - 0.6 ** (step + 1)) / size
        logs = (logs - FIRST_STEP * (1 - step / N_STEPS) * direction).detach()
    found_shares, found_alpha = values()
    return to_host(found_shares).astype(float), float(found_alpha)


@torch.no_grad()
def _usual_alpha(loss_of: "LeaveOneOutLoss") -> float:
    """Return the first of `ALPHAS`, unless the labels clearly call for another."""
    shares = loss_of.grams.new_ones(len(loss_of.grams)) / len(loss_of.grams)
    factors = USUAL_SHARPNESS * np.geomspace(1 / 3, 3, 7)
    held_out = (loss_of.held_out(shares, shares.new_tensor(alpha)) for alpha in ALPHAS)
    table = [[loss_of.of_scores(scores * factor) for factor in factors] for scores in held_out]
    losses = to_host(torch.stack([torch.stack(row).min() for row in table]))
    is_clear = losses[0] - losses.min() > max(MIN_GAIN * losses[0], MIN_GAIN_NATS)
    return ALPHAS[losses.argmin() if is_clear else 0]


class LeaveOneOutLoss:
    """The log loss of each label under a ridge regression on the others. Classes count alike."""

    def __init__(self, blocks: tuple[Tensor, ...], labels: np.ndarray) -> None:
        _, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
        centred = [block - block.mean(dim=0) for block in blocks]
        # The constant gives back what centring took, or the other rows would betray each row.
        self.grams = torch.stack([block @ block.T + 1 / len(codes) for block in centred]).float()
        device = self.grams.device
        self.codes = to_device(codes, device)
        self.targets = one_hot(self.codes).float() - 1 / len(counts)
        self.weights = to_device(len(codes) / len(counts) / counts[codes], device, torch.float32)
        self.has_peers = to_device(counts[codes] > 1, device)

    def __call__(self, shares: Tensor, alpha: Tensor, sharpness: Tensor) -> Tensor:
        return self.of_scores(sharpness * self.held_out(shares, alpha))

    def held_out(self, shares: Tensor, alpha: Tensor) -> Tensor:
        """Return each label's scores from the others, at unit size."""
        gram = torch.tensordot(shares, self.grams, dims=1)
        precision = inverse(gram + torch.diag(alpha / self.weights))
        held_out = self.targets - precision @ self.targets / precision.diagonal()[:, None]
        return held_out / (held_out.square().mean() + 1e-12).sqrt()

    def of_scores(self, logits: Tensor) -> Tensor:
        losses = cross_entropy(logits, self.codes, reduction="none")
        return losses @ (self.weights * self.has_peers)
