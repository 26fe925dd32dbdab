"""A linear head that tunes and calibrates itself by leaving out one scene at a time."""

from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data
from torch import Tensor
from torch.nn.functional import one_hot

from skactive._inference import (
    GivesHeldOut,
    GivesModel,
    Model,
    Setup,
    SklearnModel,
    TakesUnknown,
    learnt_a_matrix,
    most_probable,
    overrides,
)
from skactive._pool import to_host
from skactive._utils.devices import full_precision, resolve_device, to_device
from skactive._utils.label_matrix import (
    check_matrix,
    is_matrix,
    label_codes,
    n_columns,
    weights_of_yes,
)
from skactive._utils.scenes import find_scenes, share_of_scene, split_lone_scenes
from skactive._utils.seeds import draw_seed
from skactive._utils.validation import check_between, check_class_weight, check_count, check_weights
from skactive.models._block_tuning import rows_to_tune_on, tune
from skactive.models._calibration import Calibration, calibrate
from skactive.models._pool_features import BLOCK_WIDTH
from skactive.models._regression import Regression, with_constant
from skactive.models._ridge_by_class import fit_sigmoids
from skactive.models._ridge_model import RidgeModel, probabilities

N_MEMBERS = 25  # As many as the dropout passes that a strategy asks for by default.
ROUNDING = 1e-7  # Of the widest block's spread. A block with no more is constant.
# How far the regression evens out the classes, from 0 to 1. At 0, a rare class's scores would be
# too faint to share one sharpness with a common class's.
EVENNESS = 0.85


class BlockRidge(ClassifierMixin, GivesModel, GivesHeldOut, TakesUnknown, BaseEstimator):
    """Ridge regression on the classes, which learns how far to trust each block of features.

    Ridge regression predicts each label from all the others in closed form. Those predictions
    choose the blocks' weights and the penalty, and turn scores into probabilities that follow the
    pool's class shares. Near-copies are left out together, and count as one label. It serves every
    strategy: its members are 25 draws from the posterior, and it is its own last layer.

    With :doc:`several labels a row </multi_label>`, each class has a sigmoid of its own, and is
    learnt from the rows where it is known.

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
        keep a weight of 1, and may name some that have no label yet. With several labels a
        row, it multiplies the class's odds, which ``"balanced"`` makes even.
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
        y : array-like of shape (rows,) or (rows, classes)
            Their labels, or a matrix of 1, 0 and NaN for not known.
        sample_weight : array-like of shape (rows,), default=None
            How much each row counts beside the others.

        Returns
        -------
        self
        """
        check_class_weight(self.class_weight)
        if is_matrix(y):
            return self._fit_matrix(X, y, np.arange(n_columns(y)), sample_weight)
        X, y = validate_data(self, to_host(X), to_host(y), dtype=[np.float64, np.float32])
        if y.dtype.kind not in "biuU":  # It would take many rare classes for a regression.
            check_classification_targets(y)
        X, y, weights = _with_weight(X, y, sample_weight)
        self.multilabel_ = False
        self.classes_, codes = np.unique(y, return_inverse=True)
        rng = np.random.default_rng(draw_seed(self.random_state))

        self._learn_scaling(X, codes, rng)
        scenes = find_scenes(self._embed(X), codes)
        shares = share_of_scene(scenes)
        self.mean_ = np.average(X, axis=0, weights=shares)
        self.class_weight_ = self._class_weights(np.bincount(codes, shares))

        regression = _regress(self._embed(X), codes, weights, scenes, self.alpha_)
        held_out = regression.held_out(scenes)
        calibration = self._calibrate(regression, held_out, codes, weights, scenes)
        self.weights_, self.intercept_ = _calibrated_layer(regression, calibration)
        self.held_out_ = _held_out_probs(regression, held_out, calibration, codes, scenes)
        self.member_weights_ = _draw_members(regression, held_out, calibration.sharpness, rng)
        return self

    @full_precision()
    def _fit_matrix(self, X: Any, y: Any, classes: np.ndarray, weights: Any) -> Self:
        X = validate_data(self, to_host(X), dtype=[np.float64, np.float32])
        X, y, weights = _with_weight(X, check_matrix(y, len(X)), weights)
        self.multilabel_ = True
        self.classes_ = classes
        self.class_weight_ = weights_of_yes(self.class_weight, classes, y)
        rng = np.random.default_rng(draw_seed(self.random_state))

        self._learn_scaling(X, y, rng)
        points = self._embed(X)
        scenes = find_scenes(points, label_codes(y))
        model = fit_sigmoids(points, y, weights, scenes, self.alpha_, N_MEMBERS, rng)
        self.weights_ = model.weights
        self.intercept_ = model.intercept + np.log(self.class_weight_)
        self.held_out_ = model.held_out_probs(self.class_weight_)
        self.member_weights_ = model.members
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
        return to_host(probabilities(logits, learnt_a_matrix(self)))

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's most probable label, or a matrix if it was trained on one.

        Parameters
        ----------
        X : array of shape (rows, features)
            The features.
        """
        return most_probable(self, self.predict_proba(X))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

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

    def _learn_scaling(self, X: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> None:
        """Scale each block to its share, which is tuned with the penalty on one row a scene."""
        width = X.shape[1]
        if self.block_width is not None:
            width = check_count(self.block_width, "block_width")
        block_of = np.arange(X.shape[1]) // width
        self.mean_, self.scale_ = _standardiser(X, block_of)
        codes = label_codes(y)
        sample = rows_to_tune_on(codes, rng)
        scenes = find_scenes(self._embed(X[sample]), codes[sample])
        first_shots = sample[np.unique(scenes, return_index=True)[1]]
        blocks = self._embed(X[first_shots]).split(width, dim=1)
        self.block_weights_, self.alpha_ = self._tuned(blocks, y[first_shots])
        self.scale_ *= np.sqrt(self.block_weights_)[block_of]

    def _tuned(self, blocks: tuple[Tensor, ...], y: np.ndarray) -> tuple[np.ndarray, float]:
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
            return tune(blocks, y, shares, alpha)
        return shares, alpha

    def _calibrate(
        self,
        regression: Regression,
        held_out: Tensor,
        codes: np.ndarray,
        weights: np.ndarray,
        scenes: np.ndarray,
    ) -> Calibration:
        """Return what makes true probabilities of the scores, and then weighs the classes."""
        scores = to_host(held_out).astype(float)
        intercept = to_host(regression.intercept)
        rigidity = regression.rigidity()
        sharpness, offsets = calibrate(scores, intercept, codes, weights, scenes, rigidity)
        return Calibration(sharpness, offsets + np.log(self.class_weight_))

    def _class_weights(self, counts: np.ndarray) -> np.ndarray:
        if self.class_weight == "balanced":
            return counts.mean() / counts
        given = self.class_weight or {}
        return np.array([given.get(name, 1) for name in self.classes_.tolist()], float)


def _with_weight(X: np.ndarray, y: np.ndarray, sample_weight: Any) -> tuple[np.ndarray, ...]:
    """Return the rows that have some weight, their labels and their weights."""
    weights = check_weights(1 if sample_weight is None else sample_weight, len(y))
    assert weights is not None
    if not weights.any():
        raise ValueError("Every sample_weight is zero, so there is nothing to train on.")
    is_used = weights > 0
    return X[is_used], y[is_used], weights[is_used]


def _standardiser(X: np.ndarray, block_of: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean, and the scale that gives each block a mean squared length of 1."""
    spreads = np.sqrt(np.bincount(block_of, X.var(axis=0, dtype=float)))
    is_constant = spreads <= ROUNDING * spreads.max()
    return X.mean(axis=0, dtype=float), 1 / np.where(is_constant, np.inf, spreads)[block_of]


def _regress(
    points: Tensor, codes: np.ndarray, weights: np.ndarray, scenes: np.ndarray, alpha: float
) -> Regression:
    """Fit the classes' indicators. The shots of a scene share one row's weight."""
    points = with_constant(points, scenes)
    shares = share_of_scene(scenes)
    evened = shares / np.bincount(codes, shares)[codes] ** EVENNESS
    weights = evened / evened.mean() * weights / np.median(weights)
    targets = one_hot(to_device(codes, points.device)).to(points.dtype)
    return Regression(points, targets - 1 / targets.shape[1], points.new_tensor(weights), alpha)


def _calibrated_layer(
    regression: Regression, calibration: Calibration
) -> tuple[np.ndarray, np.ndarray]:
    """Return the logits' weights and their intercept, which takes in the constant column."""
    sharpness, offsets = calibration
    slopes = to_host(regression.slopes)
    constant = float(regression.points[0, -1])
    intercept = to_host(regression.intercept) + constant * slopes[-1]
    return sharpness * slopes[:-1], sharpness * intercept + offsets


def _held_out_probs(
    regression: Regression,
    held_out: Tensor,
    calibration: Calibration,
    codes: np.ndarray,
    scenes: np.ndarray,
) -> np.ndarray:
    """Return each label's probabilities without its scene; or in a lone scene, without its row."""
    sharpness, offsets = calibration
    scores = to_host(held_out).astype(float)
    judged = split_lone_scenes(scenes, codes)
    if judged.max() > scenes.max():
        scores = to_host(regression.held_out(judged))
    return softmax(sharpness * (scores + to_host(regression.intercept)) + offsets, axis=1)


def _draw_members(
    regression: Regression, held_out: Tensor, sharpness: float, rng: np.random.Generator
) -> np.ndarray:
    """Return (features, members, classes). The noise is that of the held-out errors."""
    noise = float((held_out - regression.targets).square().mean().sqrt())
    width, n_classes = regression.slopes[:-1].shape
    members = np.empty((width, N_MEMBERS, n_classes), np.float32)
    for member in range(N_MEMBERS):  # One at a time, as each needs (rows, classes) numbers.
        members[:, member] = sharpness * to_host(regression.draw_slopes(noise, rng))[:-1]
    return members
