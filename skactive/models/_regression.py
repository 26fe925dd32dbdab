"""Weighted ridge regression, and what it knows in closed form: held-out errors and a posterior."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from skactive._utils.devices import to_device

# Under a smaller penalty, the errors that all else here comes from are lost in rounding.
MIN_ALPHA_IN_EPS = 10_000
MIN_SLACK = 1e-6  # One minus a leverage, which for a very heavy row rounds to 0.


class Regression:
    """A ridge regression of `targets` on `points`, with an intercept that has no penalty."""

    def __init__(self, points: Tensor, targets: Tensor, weights: Tensor, alpha: float) -> None:
        alpha = max(alpha, MIN_ALPHA_IN_EPS * torch.finfo(points.dtype).eps)
        self.points = points
        self.weights = weights
        self.alpha = alpha
        self.solver = _solver(points, weights, alpha)
        # Generalised least squares: a row counts by how much of a constant the slopes leave to it.
        unexplained = weights * (1 - points @ self.solver.sum(dim=1))
        self.intercept = unexplained @ targets / unexplained.sum()
        self.targets = targets - self.intercept
        self.slopes = self.solver @ self.targets

    def held_out(self, groups: np.ndarray) -> Tensor:
        """Return each row's scores, less the intercept, from a fit that lacks its whole group.

        The intercept stays. Fitted again, it would always move against the class that is left out.
        """
        errors = self.targets - self.points @ self.slopes
        in_order = np.argsort(groups, kind="stable")
        sizes = np.bincount(groups)[groups[in_order]]
        for size in np.unique(sizes):
            rows = to_device(in_order[sizes == size].reshape(-1, size), errors.device)
            errors[rows] = _without_own_pull(
                self.points[rows], self.solver.T[rows].mT, errors[rows]
            )
        return self.targets - errors

    def rigidity(self) -> float:
        """Return one minus the mean leverage: 0 if it fits every row, 1 if no row moves it."""
        leverage = (self.points * self.solver.T).sum(dim=1)
        return float(1 - leverage @ self.weights / self.weights.sum())

    def draw_slopes(self, noise: float | Tensor, rng: np.random.Generator) -> Tensor:
        """Return a draw from the posterior, for targets that have this much `noise`."""

        def normal(like: Tensor) -> Tensor:
            draws = rng.standard_normal(like.shape, np.float32)
            return noise * to_device(draws, like.device, like.dtype)

        # A draw from the prior, corrected by the labels with fresh noise, is a posterior draw.
        prior = normal(self.slopes) / self.alpha**0.5
        errors = normal(self.targets) / self.weights[:, None].sqrt()
        return self.slopes + prior + self.solver @ (errors - self.points @ prior)


def with_constant(points: Tensor, scenes: np.ndarray) -> Tensor:
    """Centred rows add up to zero, so the others would betray one that is left out.

    A constant column as large as the centre's standard error gives back what centring took.
    """
    return pad(points, (0, 1), value=(scenes.max() + 1) ** -0.5)


def inverse(matrix: Tensor) -> Tensor:
    if matrix.is_mps:
        return torch.linalg.inv(matrix.cpu()).to(matrix.device)
    return torch.linalg.inv(matrix)


def _solver(points: Tensor, weights: Tensor, alpha: float) -> Tensor:
    """Return the matrix that maps targets to slopes, by inverting the smaller of two matrices."""
    n_rows, width = points.shape
    if n_rows <= width:
        return points.T @ inverse(points @ points.T + torch.diag(alpha / weights))
    weighted = points.T * weights
    return inverse(weighted @ points + alpha * _identity(width, points)) @ weighted


def _without_own_pull(points: Tensor, solver: Tensor, errors: Tensor) -> Tensor:
    """Return (I − H)⁻¹ `errors` for each group, where H = `points @ solver` is its leverage."""
    _, n_rows, width = points.shape
    if n_rows == 1:
        return errors / (1 - points @ solver).clamp(min=MIN_SLACK)
    if n_rows <= width:
        return inverse(_identity(n_rows, points) - points @ solver) @ errors
    return errors + points @ inverse(_identity(width, points) - solver @ points) @ (solver @ errors)


def _identity(size: int, like: Tensor) -> Tensor:
    return torch.eye(size, dtype=like.dtype, device=like.device)
