"""A Gaussian process over embeddings, which knows what a label would teach before it is bought."""

import torch
from torch import Tensor

from skactive.strategies import to_device
from skactive.strategies._similarity import CosineSpace, nearest_cosine

NOISE = 0.3  # A label's variance, where the prior's is 1.
NEAR = 0.1  # Of the usual distance between two rows.
MAX_KNOWN_ROWS = 1500


class GaussianProcess:
    """The posterior covariance of some `points`, given labels at the `known` ones.

    The kernel is the inner product, since the models that it stands for are linear in embeddings.
    Past `MAX_KNOWN_ROWS`, known points only keep their near-copies from being picked.
    """

    def __init__(self, space: CosineSpace, points: Tensor, known: Tensor) -> None:
        self.space, self.points = space, points
        self.nearest, known = nearest_cosine(points, known), known[:MAX_KNOWN_ROWS]
        prior = (known @ known.T).cpu() + NOISE * torch.eye(len(known), device="cpu")
        factor = to_device(torch.linalg.cholesky(prior), points.device)
        explained = torch.linalg.solve_triangular(factor, known @ points.T, upper=False)
        self.covariance = (points @ points.T).addmm_(explained.T, explained, alpha=-1)
        self.variance = self.covariance.diagonal().clone()
        self.is_picked = torch.zeros_like(self.variance, dtype=torch.bool)
        # The covariance after the picks is `covariance - steps.T @ steps`, which is never formed.
        self.steps = points.new_empty(0, len(points))

    def aim_at(self, weights: Tensor) -> None:
        """Say how much each point's variance matters."""
        self.weights = weights
        self.reach = self.covariance.addmm(self.steps.T, self.steps, alpha=-1).square_() @ weights

    def pick(self, worth: Tensor | float = 1.0) -> Tensor:
        """Take the point whose label, times its `worth`, removes most variance from the others."""
        others = (self.reach - self.weights * self.variance.square()).clamp(min=1e-9)
        novelty = ((1 - self.nearest) / (NEAR * self.space.width)).clamp(1e-5, 1) ** 3
        gains = worth * novelty * others / (self.variance + NOISE)
        row = gains.masked_fill(self.is_picked, -1).argmax(dim=0, keepdim=True)

        step = self.covariance[row][0] - self.steps[:, row][:, 0] @ self.steps
        step /= (self.variance[row] + NOISE).sqrt()
        weighted = step * self.weights
        product = self.covariance @ weighted - self.steps @ weighted @ self.steps
        self.reach += step * (step * (step @ weighted) - 2 * product)
        self.variance -= step.square()
        self.steps = torch.cat([self.steps, step[None]])
        self.nearest = self.nearest.maximum(self.points @ self.points[row][0])
        self.is_picked.index_fill_(0, row, True)
        return row
