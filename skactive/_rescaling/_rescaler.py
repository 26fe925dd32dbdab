"""The rescaling as a scikit-learn transformer."""

from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import torch
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from skactive._pool import to_host
from skactive._rescaling._beta_on_gpu import finished_on_host
from skactive._rescaling._families import FAMILIES
from skactive._rescaling._fitting import Fits, Statistics, check_range
from skactive._rescaling._transform import as_float64, like, namespace, stays_on_gpu
from skactive._utils.devices import to_device
from skactive._utils.validation import check_between, check_labels


class EVTRescaler(TransformerMixin, BaseEstimator):
    """Remove the effect of class size from acquisition scores.

    The largest of many scores is high just because they are many. This fits a distribution F to the
    N scores of each pseudo-class and maps a score y to g(y) = F⁻¹(F(y)^N), so that a class's best
    row is distributed like a single draw. From "Nonlinear Rescaling of Acquisition Metric Values
    Based on Distribution Fitting" (Park and Sung).

    Parameters
    ----------
    distribution : {"beta", "gamma", "normal"}, default="beta"
        The family of F. Beta and gamma refuse negative scores, and rank exact zeros last.
    upper : float, default=None
        Beta's bound; scores at it rank first. ``None`` is the strategy's own bound inside a
        learner, and otherwise just above the largest score.

    Attributes
    ----------
    distributions_ : dict
        A frozen SciPy distribution for each pseudo-label. A class with fewer than ten usable
        scores, or constant ones, has the fit to all classes together. If that fails too, every
        value is ``None``, a warning says so, and the scores keep their order.
    class_counts_ : dict
        N for each pseudo-label: the number of its scores, less any at zero or at the bound.
    n_features_in_ : int
        Always 2.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> labels = np.repeat([0, 1], [9000, 1000])
    >>> X = np.column_stack([rng.beta(2, 8, 10_000), labels])
    >>> keys = EVTRescaler(upper=1).fit(X).score_samples(X)
    >>> np.bincount(labels[np.argsort(-X[:, 0])[:100]])
    array([92,  8])
    >>> np.bincount(labels[np.argsort(-keys)[:100]])
    array([55, 45])
    """

    def __init__(self, distribution: str = "beta", *, upper: float | None = None) -> None:
        self.distribution = distribution
        self.upper = upper

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit a distribution to each pseudo-class.

        Parameters
        ----------
        X : array or tensor of shape (rows, 2)
            Each row's score and pseudo-label.
        y : None
            Ignored.

        Returns
        -------
        self
        """
        self.check_parameters()
        upper = self._bound()
        scores, labels = self._columns(X)
        classes, codes = np.unique(labels, return_inverse=True)
        if upper is None and self.distribution == "beta":
            upper = just_above(float(scores.max()))
        statistics = Statistics.of(
            to_device(scores, "cpu"),
            to_device(codes, "cpu"),
            len(classes),
            self.distribution,
            upper,
        )
        validate_data(self, X, skip_check_array=True)
        names = _names(classes)
        return self._adopt(Fits.of(statistics), {name: code for code, name in enumerate(names)})

    def transform(self, X: Any) -> Any:
        """Return g, which is 0 for most rows of a large class: rank by :meth:`score_samples`.

        Parameters
        ----------
        X : array or tensor of shape (rows, 2)
            Each row's score and pseudo-label.

        Returns
        -------
        array or tensor of shape (rows, 1)
        """
        keys = self._keys(X)
        g = keys if self._fits.family == "normal" else namespace(keys).exp(keys)
        return like(g[:, None], X)

    def score_samples(self, X: Any) -> Any:
        """Return keys that rank as g does and never underflow: log g, or g for the normal.

        Parameters
        ----------
        X : array or tensor of shape (rows, 2)
            Each row's score and pseudo-label.

        Returns
        -------
        array or tensor of shape (rows,)
        """
        return like(self._keys(X), X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the name of the one output column.

        Parameters
        ----------
        input_features : None
            Ignored.
        """
        check_is_fitted(self)
        return np.array(["rescaled_score"], dtype=object)

    @cached_property
    def distributions_(self) -> dict[Any, Any]:
        # Built on demand: freezing 1,000 SciPy distributions takes longer than a query's ranking.
        check_is_fitted(self)
        return {label: self._fits.distribution(code) for label, code in self._codes.items()}

    def check_parameters(self) -> None:
        """Raise a ``ValueError`` if a parameter is invalid, without waiting for any scores."""
        if not isinstance(self.distribution, str) or self.distribution not in FAMILIES:
            raise ValueError(
                f"Unknown distribution {self.distribution!r}. Choose from {', '.join(FAMILIES)}."
            )
        if self.upper is not None:
            check_between(self.upper, "upper", 0)

    def _bound(self, strategy_bound: float | None = None) -> float | None:
        """Return beta's bound, if it is known before the scores are."""
        if self.distribution != "beta":
            return None
        return strategy_bound if self.upper is None else float(self.upper)

    def _adopt(self, fits: Fits, codes: dict[Any, int]) -> Self:
        """Become fitted. `codes` gives each pseudo-label's place in `fits`."""
        self.__dict__.pop("distributions_", None)
        self._fits = fits
        self._codes = codes
        self.class_counts_ = {label: int(fits.count[code]) for label, code in codes.items()}
        self.n_features_in_ = 2
        return self

    def _keys(self, X: Any) -> Any:
        check_is_fitted(self)
        has_numbers = not isinstance(next(iter(self._codes)), str)
        is_fitted = self._fits.parameters is not None
        if not (stays_on_gpu(X, self._fits.family) and has_numbers and is_fitted):
            return self._keys_on_host(X)
        scores, labels = _checked_table(X).detach().double().T.contiguous()
        validate_data(self, X, skip_check_array=True, reset=False)
        pairs = np.array(sorted(self._codes.items()), float)
        names, codes = to_device(pairs.T.copy(), X.device)
        places = torch.searchsorted(names, labels).clamp(max=len(names) - 1)
        # Bad rows become NaN, and so reach the host's checks.
        scores = scores.where(names[places] == labels, torch.nan)
        keys = self._fits.keys_on_gpu(
            scores, codes[places].long(), is_bounded=self.upper is not None
        )
        return finished_on_host(keys, partial(self._keys_on_host, X))

    def _keys_on_host(self, X: Any, rows: Any = slice(None)) -> np.ndarray:
        scores, labels = self._columns(X)
        validate_data(self, X, skip_check_array=True, reset=False)
        fits = self._fits
        # A bound that was only guessed from earlier scores may be passed.
        bound = None if self.upper is None else fits.upper
        check_range(float(scores.min()), float(scores.max()), fits.family, bound)
        classes, indices = np.unique(labels, return_inverse=True)
        if unknown := [name for name in _names(classes) if name not in self._codes]:
            raise ValueError(
                f"The pseudo-labels {unknown} were not seen in fit. Fit the rescaler on the pool "
                "that it is to rank."
            )
        codes = np.array([self._codes[name] for name in _names(classes)])
        return fits.keys(scores[rows], codes[indices[rows]])

    def _columns(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        table = to_host(_checked_table(X))
        scores = as_float64(table[:, 0])
        labels = table[:, 1]
        if len(bad := np.flatnonzero(~np.isfinite(scores))):
            raise ValueError(f"The score of row {bad[0]} is NaN or infinity.")
        if labels.dtype.kind in "OU":
            return scores, check_labels(labels, name="the pseudo-labels")
        labels = as_float64(labels)
        if len(bad := np.flatnonzero(~np.isfinite(labels) | (labels != labels.round()))):
            raise ValueError(
                f"The pseudo-label of row {bad[0]} is {labels[bad[0]]}, not a class. "
                "The columns are the score, then the pseudo-label, without NaN."
            )
        return scores, labels

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = self.distribution != "normal"
        return tags


def _checked_table(X: Any) -> Any:
    if sparse.issparse(X):
        raise ValueError("EVTRescaler takes two dense columns, not sparse input.")
    table = X if isinstance(X, torch.Tensor) else np.asarray(X)
    if table.ndim != 2 or table.shape[1] != 2 or len(table) == 0:
        raise ValueError(
            "EVTRescaler takes at least one row of exactly two columns, the score and the "
            f"pseudo-label, not an input of shape {tuple(table.shape)}. Reshape your data "
            "with np.column_stack([scores, pseudo_labels])."
        )
    is_complex = np.iscomplexobj(table) if isinstance(table, np.ndarray) else table.is_complex()
    if is_complex:
        raise ValueError("Complex data not supported.")
    return table


def just_above(largest_score: float) -> float:
    """A bound for scores that come with none."""
    return largest_score * (1 + 1e-6) if largest_score > 0 else 1.0


def _names(classes: np.ndarray) -> list[Any]:
    return [int(name) if isinstance(name, float) else name for name in classes.tolist()]
