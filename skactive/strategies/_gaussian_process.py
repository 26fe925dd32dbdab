"""A Gaussian process over embeddings, which knows what a label would teach before it is bought."""

import torch
from torch import Tensor

from skactive.strategies import to_device
from skactive.strategies._similarity import CosineSpace, nearest_cosine

NOISE = 0.3  # A label's variance, where the prior's is 1.
NEAR = 0.1  # Of the usual distance between two rows.
NOVELTY_POWER = 3  # How steeply a row's gain falls as it comes nearer than that to a label.
MIN_NOVELTY = 1e-5  # Copies still rank among themselves.
MIN_REACH = 1e-9  # Rounding can leave it below zero.
MAX_KNOWN_ROWS = 1500  # The work is cubic in them.


class GaussianProcess:
    """The posterior covariance of some `points`, given labels at the `known` ones.

    The kernel is the inner product, since the models that it stands for are linear in embeddings.
    Past `MAX_KNOWN_ROWS`, known points only keep their near-copies from being picked.
    """

    def __init__(self, space: CosineSpace, points: Tensor, known: Tensor) -> None:
        self.space = space
        self.points = points
        self.nearest = nearest_cosine(points, known)
        known = known[:MAX_KNOWN_ROWS]
        prior = (known @ known.T).cpu() + NOISE * torch.eye(len(known), device="cpu")
        factor = to_device(torch.linalg.cholesky(prior), points.device)
        explained = torch.linalg.solve_triangular(factor, known @ points.T, upper=False)
        self.covariance = (points @ points.T).addmm_(explained.T, explained, alpha=-1)
        self.variance = self.covariance.diagonal().clone()
        self.is_picked = torch.zeros_like(self.variance, dtype=torch.bool)
        self.updates = points.new_empty(0, len(points))
        """Each pick's u, of :meth:`_observe`. `covariance` stays as it was before any pick."""

    def aim_at(self, weights: Tensor) -> None:
        """Say how much each point's variance matters."""
        self.weights = weights
        covariance = self.covariance.addmm(self.updates.T, self.updates, alpha=-1)
        self.reach = covariance.square_() @ weights
        """For each point i, Σⱼ wⱼ Cᵢⱼ²."""

    def pick(self, worth: Tensor | float = 1.0) -> Tensor:
        """Take the point whose label, times its `worth`, removes most variance from the others.

        A label at i takes Cᵢⱼ² / (Cᵢᵢ + noise) from the variance at j.
        """
        others = (self.reach - self.weights * self.variance.square()).clamp(min=MIN_REACH)
        gains = worth * self._novelty() * others / (self.variance + NOISE)
        row = gains.masked_fill(self.is_picked, -1).argmax(dim=0, keepdim=True)
        self._observe(row)
        return row

    def _novelty(self) -> Tensor:
        """1 for most points, and near 0 for a near-copy of a known or picked one."""
        distance = (1 - self.nearest) / (NEAR * self.space.width)
        return distance.clamp(MIN_NOVELTY, 1) ** NOVELTY_POWER

    def _observe(self, row: Tensor) -> None:
        """Condition on a label: C ← C − u uᵀ, where u = C[row] / √(C[row, row] + noise)."""
        c_row = self.covariance[row][0] - self.updates[:, row][:, 0] @ self.updates
        u = c_row / (self.variance[row] + NOISE).sqrt()

        # Σⱼ wⱼ (Cᵢⱼ − uᵢ uⱼ)² = reachᵢ + uᵢ² (u · wu) − 2 uᵢ (C wu)ᵢ, so C is never formed again.
        wu = self.weights * u
        c_wu = self.covariance @ wu - self.updates @ wu @ self.updates
        self.reach += u * (u * (u @ wu) - 2 * c_wu)
        self.variance -= u.square()
        self.updates = torch.cat([self.updates, u[None]])

        self.nearest = self.nearest.maximum(self.points @ self.points[row][0])
        self.is_picked.index_fill_(0, row, True)
