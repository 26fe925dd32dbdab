"""Choosing the blocks' shares and the penalty, by how well each label is predicted by the rest."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, one_hot

from skactive._pool import to_host
from skactive._utils.devices import to_device
from skactive._utils.label_matrix import by_known_rows
from skactive.models._regression import inverse

MAX_ROWS = 600  # A step is cubic in the rows.
MAX_CLASSES = 100  # So that each has several of those rows, to predict one another.
MAX_GROUPS = 4  # Of classes that are known on the same rows. Each is one more inverse a step.
# A smaller penalty lets in faint directions, such as a scratch on one of several backgrounds. It
# also flatters the labels, so it must cut their loss by a share, and by more than chance could.
ALPHAS = 3.0, 0.5, 0.08, 0.013
ALPHAS_OF_SETS = 1.0, 0.17, 0.028  # The same, with several labels a row.
MIN_GAIN = 0.3
MIN_GAIN_NATS = 5
# The priors' precisions, on the logs. The penalty matters less than the blocks, and overfits.
SHARES_PRIOR = 0.25
ALPHA_PRIOR = 30
USUAL_SHARPNESS = 1.5  # For scores of unit size.
SHARPNESS_FACTORS = np.geomspace(1 / 3, 3, 7)  # Each of `ALPHAS` is judged at the best of these.

# Adam's settings. Its memory is short, as the steps are few.
N_STEPS = 8
FIRST_STEP = 0.4
MEAN_RATE = 0.4
SQUARE_RATE = 0.1
FLAT_GRADIENT = 0.1  # A smaller one is mostly noise, and gets a shorter step.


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
    if labels.ndim == 2 and not by_known_rows(labels):  # There is nothing to go by.
        even = np.full(len(blocks), 1 / len(blocks))
        return even if shares is None else shares, alpha or ALPHAS_OF_SETS[0]
    loss_of = (LeaveOneOutLoss if labels.ndim == 1 else LossOfSets)(blocks, labels)
    usual_alpha = _usual_alpha(loss_of) if alpha is None else alpha

    def values(logs: Tensor) -> tuple[Tensor, Tensor]:
        """`logs` are those of the penalty's factor, the sharpness's, and then the shares."""
        return (
            logs[2:].softmax(dim=0) if shares is None else logs.new_tensor(shares),
            usual_alpha * logs[0].exp() if alpha is None else logs.new_tensor(alpha),
        )

    def loss_with_priors(logs: Tensor) -> Tensor:
        prior = SHARES_PRIOR * (logs[2:] - logs[2:].mean()).square().sum()
        prior = prior + ALPHA_PRIOR * logs[0] ** 2
        return loss_of(*values(logs), USUAL_SHARPNESS * logs[1].exp()) + prior / 2

    start = loss_of.grams.new_zeros(len(blocks) + 2)
    found_shares, found_alpha = values(_descend(loss_with_priors, start))
    return to_host(found_shares).astype(float), float(found_alpha)


def _descend(loss_at: Callable[[Tensor], Tensor], point: Tensor) -> Tensor:
    """Adam, with shrinking steps. Importing torch's optimisers takes longer than all the tuning."""
    mean = square = torch.zeros_like(point)
    for step in range(N_STEPS):
        point.requires_grad_()
        (gradient,) = torch.autograd.grad(loss_at(point), point)
        mean = mean.lerp(gradient, MEAN_RATE)
        square = square.lerp(gradient.square(), SQUARE_RATE)
        unbiased_mean = mean / (1 - (1 - MEAN_RATE) ** (step + 1))
        unbiased_square = square / (1 - (1 - SQUARE_RATE) ** (step + 1))
        direction = unbiased_mean / (unbiased_square.sqrt() + FLAT_GRADIENT)
        point = (point - FIRST_STEP * (1 - step / N_STEPS) * direction).detach()
    return point


@torch.no_grad()
def _usual_alpha(loss_of: "_HeldOutLoss") -> float:
    """Return the first of its `alphas`, unless the labels clearly call for another."""
    shares = loss_of.grams.new_ones(len(loss_of.grams)) / len(loss_of.grams)
    factors = USUAL_SHARPNESS * SHARPNESS_FACTORS
    held_out = (loss_of.held_out(shares, shares.new_tensor(alpha)) for alpha in loss_of.alphas)
    table = [[loss_of.of_scores(scores * factor) for factor in factors] for scores in held_out]
    losses = to_host(torch.stack([torch.stack(row).min() for row in table]))
    is_clear = losses[0] - losses.min() > max(MIN_GAIN * losses[0], MIN_GAIN_NATS)
    return loss_of.alphas[losses.argmin() if is_clear else 0]


class _HeldOutLoss(ABC):
    """The log loss of each label under a ridge regression on the others."""

    alphas: tuple[float, ...]

    def __init__(self, blocks: tuple[Tensor, ...]) -> None:
        centred = [block - block.mean(dim=0) for block in blocks]
        # The constant gives back what centring took, or the other rows would betray each row.
        self.grams = torch.stack([block @ block.T + 1 / len(block) for block in centred]).float()

    def __call__(self, shares: Tensor, alpha: Tensor, sharpness: Tensor) -> Tensor:
        return self.of_scores(sharpness * self.held_out(shares, alpha))

    @abstractmethod
    def held_out(self, shares: Tensor, alpha: Tensor) -> Tensor:
        """Return each label's scores from the others, at unit size."""

    @abstractmethod
    def of_scores(self, logits: Tensor) -> Tensor: ...


def _left_out(gram: Tensor, penalties: Tensor, targets: Tensor) -> Tensor:
    precision = inverse(gram + torch.diag(penalties))
    return targets - precision @ targets / precision.diagonal()[:, None]


class LeaveOneOutLoss(_HeldOutLoss):
    """For one class a row. Classes count alike."""

    alphas = ALPHAS

    def __init__(self, blocks: tuple[Tensor, ...], labels: np.ndarray) -> None:
        super().__init__(blocks)
        _, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
        device = self.grams.device
        self.codes = to_device(codes, device)
        self.targets = one_hot(self.codes).float() - 1 / len(counts)
        self.weights = to_device(len(codes) / len(counts) / counts[codes], device, torch.float32)
        self.has_peers = to_device(counts[codes] > 1, device)

    def held_out(self, shares: Tensor, alpha: Tensor) -> Tensor:
        gram = torch.tensordot(shares, self.grams, dims=1)
        held_out = _left_out(gram, alpha / self.weights, self.targets)
        return held_out / (held_out.square().mean() + 1e-12).sqrt()

    def of_scores(self, logits: Tensor) -> Tensor:
        losses = cross_entropy(logits, self.codes, reduction="none")
        return losses @ (self.weights * self.has_peers)


class LossOfSets(_HeldOutLoss):
    """For several labels a row, over the known answers. A class's yeses weigh as its noes do."""

    alphas = ALPHAS_OF_SETS

    def __init__(self, blocks: tuple[Tensor, ...], y: np.ndarray) -> None:
        super().__init__(blocks)
        largest = sorted(by_known_rows(y), key=lambda group: -len(group[0]) * len(group[1]))
        self.groups = [
            _Group.of(rows, y[np.ix_(rows, columns)], self.grams.device)
            for rows, columns in largest[:MAX_GROUPS]
        ]

    def held_out(self, shares: Tensor, alpha: Tensor) -> Tensor:
        gram = torch.tensordot(shares, self.grams, dims=1)
        return torch.cat([group.held_out(gram, alpha).flatten() for group in self.groups])

    def of_scores(self, logits: Tensor) -> Tensor:
        answers = torch.cat([group.answers.flatten() for group in self.groups])
        weights = torch.cat([(group.balance * group.worth).flatten() for group in self.groups])
        return binary_cross_entropy_with_logits(logits, answers, weights, reduction="sum")


class _Group(NamedTuple):
    """Classes that are known on the same rows."""

    rows: Tensor
    answers: Tensor
    balance: Tensor
    """Each answer's weight. A class's yeses add up to a half, as do its noes."""
    worth: Tensor
    """How many rows each class's loss counts as."""

    @classmethod
    def of(cls, rows: np.ndarray, y: np.ndarray, device: torch.device) -> "_Group":
        n_yes = y.sum(axis=0)
        n_no = len(y) - n_yes
        balance = np.where(y == 1, 1 / n_yes, 1 / n_no) / 2
        worth = 2 * (np.minimum(n_yes, n_no) - 1)  # A lone answer has no other to predict it.
        floats = (to_device(each, device, torch.float32) for each in (y, balance, worth))
        return cls(to_device(rows, device), *floats)

    def held_out(self, gram: Tensor, alpha: Tensor) -> Tensor:
        """Return scores of unit size, which are 0 halfway between a class's yeses and noes."""
        targets = self.answers - self.answers.mean(dim=0)
        scores = _left_out(gram[self.rows][:, self.rows], alpha.expand(len(self.rows)), targets)
        scores = scores - (self.balance * scores).sum(dim=0)
        return scores / ((self.balance * scores.square()).sum(dim=0) + 1e-12).sqrt()
