"""A linear head that tunes and calibrates itself by leaving out one label at a time."""

from typing import Any, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data
from torch import Tensor
from torch.nn.functional import cross_entropy, one_hot

from skactive._devices import full_precision, resolve_device, to_device
from skactive._pool import to_host
from skactive._random import draw_seed
from skactive._validation import check_between, check_count, check_weights
from skactive.models._pool_features import BLOCK_WIDTH

N_MEMBERS = 25
# A picked row is unlike the other labels, so left out it is harder than the pool's rows are.
# Without this factor on the logits, mean confidence on three real pools was up to 0.05 too low.
EASIER_POOL = 1.1
MAX_TUNING_ROWS, TUNING_STEPS = 600, 8


class BlockRidge(ClassifierMixin, BaseEstimator):
    """Ridge regression on the classes, which learns how far to trust each block of features.

    Every class has the same total weight. Ridge regression predicts each label from all the others
    in closed form. Those predictions choose the blocks' weights, the penalty, and the temperature
    that turns scores into calibrated probabilities. It serves every strategy: its members are 25
    draws from the posterior, and it is its own last layer.

    Parameters
    ----------
    block_width : int or None, default=128
        The columns in each block, as :class:`PoolFeatures` gives them. ``None`` is one block.
    block_weights : "auto" or array-like of shape (blocks,), default="auto"
        Each block's share of a row's squared length.
    alpha : "auto" or float, default="auto"
        The penalty, for rows of unit length.
    device : str, default="auto"
        Where to compute; by default, on the best device present.
    random_state : int, default=0
        Draws the members and, from more than 600 labels, those to tune on.

    Attributes
    ----------
    classes_ : ndarray
        The classes, sorted.
    block_weights_ : ndarray of shape (blocks,)
        They sum to 1.
    alpha_ : float
        The penalty.
    held_out_ : ndarray of shape (rows, classes)
        Each training row's probabilities, as predicted from all the other rows.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> y = np.arange(90) % 3
    >>> X = np.hstack([rng.normal(size=(90, 40)), rng.normal(3 * np.eye(3, 40)[y])])
    >>> noise, signal = BlockRidge(block_width=40).fit(X, y).block_weights_
    >>> bool(signal > noise)
    True
    """

    def __init__(
        self,
        *,
        block_width: int | None = BLOCK_WIDTH,
        block_weights: Any = "auto",
        alpha: float | str = "auto",
        device: str = "auto",
        random_state: Any = 0,
    ) -> None:
        self.block_width = block_width
        self.block_weights = block_weights
        self.alpha = alpha
        self.device = device
        self.random_state = random_state

    @full_precision()
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Tune, solve and calibrate.

        Parameters
        ----------
        X : array of shape (rows, features)
            The features.
        y : array-like of shape (rows,)
            Their labels.
        sample_weight : array-like of shape (rows,), default=None
            How much each row counts within its class.

        Returns
        -------
        self
        """
        X, y = validate_data(self, to_host(X), to_host(y), dtype=[np.float64, np.float32])
        if y.dtype.kind not in "biuU":  # It would take many rare classes for a regression.
            check_classification_targets(y)
        weights = check_weights(1 if sample_weight is None else sample_weight, len(y))
        assert weights is not None
        if not weights.any():
            raise ValueError("Every sample_weight is zero, so there is nothing to train on.")
        X, y, weights = X[weights > 0], y[weights > 0], weights[weights > 0]
        self.classes_, codes = np.unique(y, return_inverse=True)
        weights = weights / np.bincount(codes, weights)[codes] * len(y) / len(self.classes_)
        rng = np.random.default_rng(draw_seed(self.random_state))

        width = (
            X.shape[1] if self.block_width is None else check_count(self.block_width, "block_width")
        )
        block_of = np.arange(X.shape[1]) // width
        self.mean_ = _centre(X, weights)
        spreads = np.sqrt(np.bincount(block_of, weights @ np.square(X - self.mean_) / len(y)))
        self.scale_ = 1 / np.where(spreads > 1e-7 * spreads.max(), spreads, np.inf)[block_of]
        tuning = _evenly_by_class(codes, rng)
        shares, self.alpha_ = self._tuned(self._embed(X[tuning]).split(width, dim=1), codes[tuning])
        self.block_weights_, self.scale_ = shares, self.scale_ * np.sqrt(shares)[block_of]

        points = self._embed(X)
        self._solve(
            points, torch.as_tensor(codes, device=points.device), points.new_tensor(weights), rng
        )
        return self

    @full_precision()
    def predict_proba(self, X: Any) -> np.ndarray:
        """Return calibrated probabilities, with columns in the order of ``classes_``.

        Parameters
        ----------
        X : array of shape (rows, features)
            The features.
        """
        points = self._embed(self._checked(X))
        return to_host((points @ points.new_tensor(self.weights_)).softmax(dim=1))

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's most probable label.

        Parameters
        ----------
        X : array of shape (rows, features)
            The features.
        """
        positions = self.predict_proba(X).argmax(axis=1)
        return self.classes_[positions]

    def _checked(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, to_host(X), reset=False, dtype=[np.float64, np.float32])

    def _embed(self, X: np.ndarray) -> Tensor:
        """Return the rows as the weights see them: centred, with each block at its share."""
        points = (X - self.mean_.astype(X.dtype)) * self.scale_.astype(X.dtype)
        return to_device(points, resolve_device(self.device))

    def _tuned(self, blocks: tuple[Tensor, ...], codes: np.ndarray) -> tuple[np.ndarray, float]:
        """Return the blocks' shares and the penalty: those given, or those that predict best."""
        shares = alpha = None
        if not (isinstance(self.block_weights, str) and self.block_weights == "auto"):
            shares = np.asarray(self.block_weights, dtype=float)
            if shares.shape != (len(blocks),) or not (shares.min() >= 0 < shares.sum()):
                raise ValueError(
                    f'block_weights must be "auto" or {len(blocks)} numbers from 0, one for each '
                    f"block, not {self.block_weights!r}."
                )
            shares = shares / shares.sum()
        if self.alpha != "auto":
            alpha = check_between(self.alpha, 'alpha, if not "auto",', 0)
        return (
            _tune(blocks, codes, shares, alpha)
            if shares is None or alpha is None
            else (shares, alpha)
        )

    def _solve(
        self, points: Tensor, codes: Tensor, weights: Tensor, rng: np.random.Generator
    ) -> None:
        (n, width), targets = points.shape, _targets(codes, points)
        # `solver` maps targets to coefficients. Invert whichever matrix is the smaller.
        if n <= width:
            solver = points.T @ _inverse(points @ points.T + torch.diag(self.alpha_ / weights))
        else:
            weighted, penalty = (
                points.T * weights,
                torch.diag(points.new_full([width], self.alpha_)),
            )
            solver = _inverse(weighted @ points + penalty) @ weighted
        coefficients, leverage = solver @ targets, (points * solver.T).sum(dim=1, keepdim=True)
        held_out = (points @ coefficients - leverage * targets) / (1 - leverage).clamp(min=1e-6)
        sharpness = EASIER_POOL * _sharpness(held_out, codes)
        self.weights_ = to_host(sharpness * coefficients)
        self.held_out_ = to_host((sharpness * held_out).softmax(dim=1))

        # A draw from the prior, corrected by the labels with fresh noise, is a posterior draw.
        noise = float((held_out - targets).square().mean().sqrt())
        prior, errors = (
            noise
            * points.new_tensor(
                rng.standard_normal((size, N_MEMBERS * targets.shape[1]), np.float32)
            )
            for size in (width, n)
        )
        prior /= self.alpha_**0.5
        draws = prior + solver @ (errors / weights[:, None].sqrt() - points @ prior)
        members = coefficients[:, None] + draws.unflatten(1, (N_MEMBERS, -1))
        self.member_weights_ = to_host((sharpness * members).float())


def _centre(X: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the weighted mean; or zero for wide features that are about centred already.

    The pool's centre is better known than the labels': using theirs costs a point of accuracy.
    """
    mean = np.average(X, axis=0, weights=weights)
    is_centred = mean @ mean < np.average(np.square(X).sum(axis=1), weights=weights) / 3
    return 0 * mean if is_centred and X.shape[1] >= BLOCK_WIDTH else mean


def _evenly_by_class(codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return up to `MAX_TUNING_ROWS` positions, of which a rare class gives all that it has."""
    keys = rng.random(len(codes)) * np.bincount(codes)[codes]
    return np.sort(np.argsort(keys)[:MAX_TUNING_ROWS])


def _targets(codes: Tensor, like: Tensor) -> Tensor:
    targets = one_hot(codes).to(like.dtype)
    return targets - 1 / targets.shape[1]


def _inverse(matrix: Tensor) -> Tensor:
    return (
        torch.linalg.inv(matrix.cpu()).to(matrix.device)
        if matrix.is_mps
        else torch.linalg.inv(matrix)
    )


@torch.enable_grad()
def _tune(
    blocks: tuple[Tensor, ...], labels: np.ndarray, shares: Any, alpha: float | None
) -> tuple[np.ndarray, float]:
    """Descend the leave-one-out log loss in whichever of `shares` and `alpha` is ``None``."""
    grams = torch.stack([block @ block.T for block in blocks]).float()
    codes = torch.as_tensor(np.unique(labels, return_inverse=True)[1], device=grams.device)
    targets, weights = _targets(codes, grams), 1 / torch.bincount(codes)[codes]
    weights = weights / weights.mean()
    logs = grams.new_zeros(len(blocks) + 2, requires_grad=True)
    log_alpha_prior = 4  # The penalty matters less than the blocks, and is easier to overfit.

    def values() -> tuple[Tensor, Tensor]:
        return (
            logs[2:].softmax(dim=0) if shares is None else grams.new_tensor(shares),
            logs[0].exp() if alpha is None else grams.new_tensor(alpha),
        )

    # Adam, by hand: importing torch's optimisers takes longer than all of this.
    mean = square = torch.zeros_like(logs)
    for step in range(TUNING_STEPS):
        share, penalty = values()
        inverse = _inverse(torch.tensordot(share, grams, dims=1) + torch.diag(penalty / weights))
        held_out = targets - inverse @ targets / inverse.diagonal()[:, None]
        logits = 1.5 * logs[1].exp() * held_out / (held_out.square().mean() + 1e-12).sqrt()
        prior = (logs[2:] - logs[2:].mean()).square().sum() + log_alpha_prior * logs[0] ** 2
        loss = cross_entropy(logits, codes, reduction="none") @ weights + prior / 2
        (gradient,) = torch.autograd.grad(loss, logs)
        mean, square = mean.lerp(gradient, 0.4), square.lerp(gradient.square(), 0.1)
        direction = (
            mean / (1 - 0.6 ** (step + 1)) / ((square / (1 - 0.9 ** (step + 1))).sqrt() + 0.1)
        )
        logs = (logs - 0.4 * (1 - step / TUNING_STEPS) * direction).detach().requires_grad_()
    share, penalty = values()
    return to_host(share).astype(float), float(penalty.detach())


def _sharpness(held_out: Tensor, codes: Tensor) -> float:
    """Return the factor on the scores that gives the held-out labels their least log loss."""
    factors = np.geomspace(1, 100, 61)
    losses = torch.stack(
        [cross_entropy(held_out * float(f), codes, reduction="sum") for f in factors]
    )
    # The prior counts where a few labels are all right, or all wrong.
    return float(factors[np.argmin(to_host(losses) + np.log(factors / 10) ** 2 / 2)])
