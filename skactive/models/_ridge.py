"""A linear head that tunes and calibrates itself by leaving out one scene at a time."""

from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data
from torch import Tensor
from torch.nn.functional import one_hot, pad

from skactive._inference import GivesHeldOut, GivesModel, Model, Setup, SklearnModel, overrides
from skactive._pool import to_host
from skactive._utils.devices import full_precision, resolve_device, to_device
from skactive._utils.scenes import find_scenes, share_of_scene, split_lone_scenes
from skactive._utils.seeds import draw_seed
from skactive._utils.validation import check_between, check_class_weight, check_count, check_weights
from skactive.models._block_tuning import rows_to_tune_on, tune
from skactive.models._calibration import calibrate
from skactive.models._pool_features import BLOCK_WIDTH
from skactive.models._regression import Regression
from skactive.models._ridge_model import RidgeModel

N_MEMBERS = 25
# How far the regression evens out the classes, from 0 to 1. At 0, a rare class's scores would be
# too faint to share one sharpness with a common class's.
EVENNESS = 0.85


class BlockRidge(ClassifierMixin, GivesModel, GivesHeldOut, BaseEstimator):
    """Ridge regression on the classes, which learns how far to trust each block of features.

    Ridge regression predicts each label from all the others in closed form. Those predictions
    choose the blocks' weights and the penalty, and turn scores into probabilities that follow the
    pool's class shares. Near-copies are left out together, and count as one label. It serves every
    strategy: its members are 25 draws from the posterior, and it is its own last layer.

    Parameters
    ----------
    block_width : int or None, default=128
        The columns in each block, as :class:`PoolFeatures` gives them. ``None`` is one block.
    block_weights : "auto" or array-like of shape (blocks,), default="auto"
        Each block's share of a row's squared length.
    alpha : "auto" or float, default="auto"
        The penalty, for rows of unit length. In float32, under 0.001 counts as about that.
    class_weight : "balanced" or dict, default=None
        Multiplies each class's probability, to miss fewer of it at the price of false alarms.
        ``"balanced"`` divides by the class's number of labels. A dict may leave out classes, which
        keep a weight of 1, and may name some that have no label yet.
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
    class_weight_ : ndarray of shape (classes,)
        What each class's probability is multiplied by.
    held_out_ : ndarray of shape (rows, classes)
        Each training row's probabilities, as predicted without it and its near-copies. Copies
        that are most of a class's labels stay in.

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
        class_weight: Any = None,
        device: str = "auto",
        random_state: Any = 0,
    ) -> None:
        self.block_width = block_width
        self.block_weights = block_weights
        self.alpha = alpha
        self.class_weight = class_weight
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
            How much each row counts beside the others.

        Returns
        -------
        self
        """
        check_class_weight(self.class_weight)
        X, y = validate_data(self, to_host(X), to_host(y), dtype=[np.float64, np.float32])
        if y.dtype.kind not in "biuU":  # It would take many rare classes for a regression.
            check_classification_targets(y)
        weights = check_weights(1 if sample_weight is None else sample_weight, len(y))
        assert weights is not None
        if not weights.any():
            raise ValueError("Every sample_weight is zero, so there is nothing to train on.")
        X, y, weights = X[weights > 0], y[weights > 0], weights[weights > 0]
        self.classes_, codes = np.unique(y, return_inverse=True)
        rng = np.random.default_rng(draw_seed(self.random_state))

        width = (
            X.shape[1] if self.block_width is None else check_count(self.block_width, "block_width")
        )
        block_of = np.arange(X.shape[1]) // width
        self.mean_, self.scale_ = _standardiser(X, block_of)
        tuning = rows_to_tune_on(codes, rng)
        scenes = find_scenes(self._embed(X[tuning]), codes[tuning])
        tuning = tuning[np.unique(scenes, return_index=True)[1]]
        blocks = self._embed(X[tuning]).split(width, dim=1)
        self.block_weights_, self.alpha_ = self._tuned(blocks, codes[tuning])
        self.scale_ *= np.sqrt(self.block_weights_)[block_of]

        scenes = find_scenes(self._embed(X), codes)
        self.mean_ = np.average(X, axis=0, weights=share_of_scene(scenes))
        self._solve(self._embed(X), codes, weights, scenes, rng)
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
        logits = points @ points.new_tensor(self.weights_) + points.new_tensor(self.intercept_)
        return to_host(logits.softmax(dim=1))

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's most probable label.

        Parameters
        ----------
        X : array of shape (rows, features)
            The features.
        """
        positions = self.predict_proba(X).argmax(axis=1)
        return self.classes_[positions]

    def _as_model(self, setup: Setup) -> Model:
        if overrides(self, "predict_proba"):
            return SklearnModel(self, setup)
        return RidgeModel(self, setup)

    def _linear_layer(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the weight and bias for which ``X @ weight + bias`` are the logits."""
        weight = self.scale_[:, None] * self.weights_
        return weight, self.intercept_ - self.mean_ @ weight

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
        if shares is None or alpha is None:
            return tune(blocks, codes, shares, alpha)
        return shares, alpha

    def _solve(
        self,
        points: Tensor,
        codes: np.ndarray,
        weights: np.ndarray,
        scenes: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        regression = _regress(points, codes, weights, scenes, self.alpha_)
        held_out, intercept = regression.held_out(scenes), to_host(regression.intercept)
        scores, rigidity = to_host(held_out).astype(float), regression.rigidity()
        sharpness, offsets = calibrate(scores, intercept, codes, weights, scenes, rigidity)
        self.class_weight_ = self._class_weights(np.bincount(codes, share_of_scene(scenes)))
        offsets += np.log(self.class_weight_)

        if (judged := split_lone_scenes(scenes, codes)).max() > scenes.max():
            scores = to_host(regression.held_out(judged))
        self.held_out_ = softmax(sharpness * (scores + intercept) + offsets, axis=1)

        # The last column of the regression's points is a constant.
        slopes, constant = to_host(regression.slopes), float(regression.points[0, -1])
        self.weights_ = sharpness * slopes[:-1]
        self.intercept_ = sharpness * (intercept + constant * slopes[-1]) + offsets

        noise = float((held_out - regression.targets).square().mean().sqrt())
        self.member_weights_ = np.empty((len(self.weights_), N_MEMBERS, len(offsets)), np.float32)
        for member in range(N_MEMBERS):  # One at a time, as each needs (rows, classes) numbers.
            draw = to_host(regression.draw_slopes(noise, rng))
            self.member_weights_[:, member] = sharpness * draw[:-1]

    def _class_weights(self, counts: np.ndarray) -> np.ndarray:
        if self.class_weight == "balanced":
            return counts.mean() / counts
        given = self.class_weight or {}
        return np.array([given.get(name, 1) for name in self.classes_.tolist()], float)


def _standardiser(X: np.ndarray, block_of: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean, and the scale that gives each block a mean squared length of 1."""
    spreads = np.sqrt(np.bincount(block_of, X.var(axis=0, dtype=float)))
    is_constant = spreads <= 1e-7 * spreads.max()
    return X.mean(axis=0, dtype=float), 1 / np.where(is_constant, np.inf, spreads)[block_of]


def _regress(
    points: Tensor, codes: np.ndarray, weights: np.ndarray, scenes: np.ndarray, alpha: float
) -> Regression:
    """Fit the classes' indicators. The shots of a scene share one row's weight."""
    # Centred rows add up to zero, so the others would betray one that is left out. A constant
    # column as large as the centre's standard error gives back what centring took.
    points = pad(points, (0, 1), value=(scenes.max() + 1) ** -0.5)
    shares = share_of_scene(scenes)
    evened = shares / np.bincount(codes, shares)[codes] ** EVENNESS
    weights = evened / evened.mean() * weights / np.median(weights)
    targets = one_hot(to_device(codes, points.device)).to(points.dtype)
    return Regression(points, targets - 1 / targets.shape[1], points.new_tensor(weights), alpha)
