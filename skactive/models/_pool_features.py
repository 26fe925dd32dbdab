"""Features that learn from the unlabelled pool."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data
from torch import Tensor
from torch.nn.functional import embedding_bag, normalize, pad

from skactive._inference import to_array
from skactive._pool import n_rows, rows_of, to_host
from skactive._utils.devices import full_precision, resolve_device, to_device
from skactive._utils.seeds import draw_seed
from skactive._utils.validation import check_count

BLOCK_WIDTH = 128
WHITENING = 0.75  # 1 would make every axis as long as the first, noise included.
MAX_AXIS_ROWS = 3000
CPU_CHUNK_ROWS = 256
GPU_CHUNK_ROWS = 2048
ROWS_PER_NEIGHBOUR = 100  # More neighbours would reach beyond a rare class.

# Floors keep quiet features and short axes from becoming as loud as the rest. They are higher in a
# pool that is not far above `SMALL_POOL`, where those are mostly noise.
MIN_DEVIATION = 0.1  # Of the features' mean.
MIN_VARIANCE = 1e-4  # Of the first axis's.
SMALL_POOL = 30
SMALL_POOL_DEVIATION = 10
# With nearly as many axes as rows, whitening would put all rows equally far apart.
ROWS_PER_AXIS = 8
MIN_AXES = 4
# Subspace iteration, as a whole decomposition of 2,048 features takes longer than a round.
SPARE_AXES = 32
N_ITERATIONS = 2


class PoolFeatures(TransformerMixin, BaseEstimator):
    """Whiten a backbone's features on the unlabelled pool, and smooth them over their neighbours.

    Each block of features is standardised, reduced to its main axes and mostly whitened. Each row
    then gains the mean of its nearest rows in the pool, found both in that block and in all blocks
    together. Every block of the result has 128 columns and unit length.

    Fit it on the pool and wrap it in a ``FrozenEstimator``, or a learner would fit it again on the
    labelled rows alone.

    Parameters
    ----------
    n_neighbors : int, default=15
        How many rows each is averaged with, but at most a hundredth of the pool.
    max_samples : int, default=5000
        The most rows of the pool that are kept, to be those neighbours.
    device : str, default="auto"
        Where to compute; by default, on the best device present.
    random_state : int, default=0
        Chooses the rows that are kept.

    Attributes
    ----------
    samples_ : ndarray of shape (rows, blocks, 128)
        The rows that are kept, whitened.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from sklearn.frozen import FrozenEstimator
    >>> from sklearn.pipeline import make_pipeline
    >>> from skactive.models import BlockRidge
    >>> X, y = load_digits(return_X_y=True)
    >>> model = make_pipeline(FrozenEstimator(PoolFeatures().fit(X)), BlockRidge())
    >>> model.fit(X[:100], y[:100]).score(X, y) > 0.8
    True
    """

    def __init__(
        self,
        *,
        n_neighbors: int = 15,
        max_samples: int = 5000,
        device: str = "auto",
        random_state: Any = 0,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.max_samples = max_samples
        self.device = device
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each block's axes, and keep a sample of the pool.

        Parameters
        ----------
        X : array of shape (rows, features), or a dict of them
            The pool. An array is one block; ``Backbone(blocks=True)`` gives a dict of blocks.
        y : None
            Ignored.

        Returns
        -------
        self
        """
        blocks = self._checked(X, reset=True)
        return self._fit_sample(n_rows(blocks), partial(rows_of, blocks))

    @full_precision()
    def _fit_sample(self, n_pool: int, read: Callable[[np.ndarray], dict[str, np.ndarray]]) -> Self:
        """Fit on a pool of which only the rows that are kept need to be `read`."""
        rng = np.random.default_rng(draw_seed(self.random_state))
        kept = rng.permutation(n_pool)[: check_count(self.max_samples, "max_samples")]
        n_neighbors = check_count(self.n_neighbors, "n_neighbors", 0)
        self.n_neighbors_ = min(n_neighbors, len(kept) // ROWS_PER_NEIGHBOUR)
        in_order = np.sort(kept)
        sample = read(in_order)
        for_axes = np.searchsorted(in_order, kept[:MAX_AXIS_ROWS])
        self.whiteners_ = {
            name: [to_host(part) for part in _whitener(self._tensor(rows[for_axes]), rng)]
            for name, rows in sample.items()
        }
        self.samples_ = to_host(torch.cat(list(self._whitened(sample))))
        return self

    @full_precision()
    def transform(self, X: Any) -> np.ndarray:
        """Return the features, as ``float32`` of shape (rows, 128 × blocks).

        Parameters
        ----------
        X : array of shape (rows, features), or a dict of them
            Any rows, in the pool or not.
        """
        check_is_fitted(self)
        blocks = self._checked(X, reset=False)
        samples = self._tensor(self.samples_).transpose(0, 1).contiguous()
        features = np.empty((n_rows(blocks), len(blocks) * BLOCK_WIDTH), np.float32)
        start = 0
        for points in self._whitened(blocks):
            rows = smoothed(points, samples, self.n_neighbors_)
            features[start : start + len(rows)] = to_host(rows)
            start += len(rows)
        return features

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _whitened(self, blocks: dict[str, np.ndarray]) -> Iterator[Tensor]:
        """Yield chunks of (rows, blocks, 128)."""
        whiteners = {name: [*map(self._tensor, parts)] for name, parts in self.whiteners_.items()}
        size = CPU_CHUNK_ROWS if resolve_device(self.device) == "cpu" else GPU_CHUNK_ROWS
        for start in range(0, n_rows(blocks), size):
            rows = {name: self._tensor(blocks[name][start : start + size]) for name in whiteners}
            yield torch.stack([whitened(rows[name], *whiteners[name]) for name in rows], dim=1)

    def _tensor(self, values: np.ndarray) -> Tensor:
        return to_device(to_array(values, np.float32), resolve_device(self.device))

    def _checked(self, X: Any, *, reset: bool) -> dict[str, np.ndarray]:
        if isinstance(X, Mapping) and not sparse.issparse(X):
            blocks = {name: check_array(to_host(rows)) for name, rows in X.items()}
        else:
            blocks = {"X": validate_data(self, to_host(X), reset=reset)}
        widths = {name: rows.shape[1] for name, rows in blocks.items()}
        if reset:
            return blocks
        known = {name: len(mean) for name, (mean, *_) in self.whiteners_.items()}
        if widths != known:
            raise ValueError(f"X has the blocks and widths {widths}, but the pool had {known}.")
        return blocks


def _whitener(rows: Tensor, rng: np.random.Generator) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Return a block's mean and scale, and the centre and whitening axes of its unit vectors."""
    doubt = (SMALL_POOL / len(rows)) ** 2
    mean = rows.mean(dim=0)
    deviation = rows.std(dim=0, correction=0)
    least_deviation = deviation.mean() * max(MIN_DEVIATION, SMALL_POOL_DEVIATION * doubt)
    scale = (deviation + least_deviation).clamp(min=1e-30)
    points = normalize((rows - mean) / scale)
    centre = points.mean(dim=0)

    n_axes = min(BLOCK_WIDTH, max(MIN_AXES, len(rows) // ROWS_PER_AXIS), *rows.shape)
    basis, variances, axes = _main_axes(points - centre, n_axes, rng)
    least_variance = variances[0] * max(MIN_VARIANCE, doubt)
    axes = axes / (variances + least_variance).clamp(min=1e-12) ** (WHITENING / 2)
    return mean, scale, centre, pad(basis @ axes.float().to(rows.device), (0, BLOCK_WIDTH - n_axes))


def _main_axes(
    centred: Tensor, n_axes: int, rng: np.random.Generator
) -> tuple[Tensor, Tensor, Tensor]:
    """Return a basis, and the variances and axes within it, longest first."""
    shape = centred.shape[1], min(n_axes + SPARE_AXES, *centred.shape)
    basis = centred.new_tensor(rng.standard_normal(shape))
    for _ in range(N_ITERATIONS):
        basis = torch.linalg.qr((centred.T @ (centred @ basis)).cpu()).Q.to(centred.device)
    projected = (centred @ basis).cpu().double()
    variances, axes = torch.linalg.eigh(projected.T @ projected)
    return basis, variances.flip(0)[:n_axes], axes.flip(1)[:, :n_axes]


def whitened(rows: Tensor, mean: Tensor, scale: Tensor, centre: Tensor, axes: Tensor) -> Tensor:
    return normalize((normalize((rows - mean) / scale) - centre) @ axes)


def smoothed(points: Tensor, samples: Tensor, n_neighbors: int) -> Tensor:
    """Add to `points` (rows, blocks, 128) their neighbours in `samples` (blocks, rows, 128)."""
    if n_neighbors == 0:
        return points.flatten(1)
    cosines = points.transpose(0, 1) @ samples.mT
    own = cosines.topk(n_neighbors, sorted=False).indices
    joint = cosines.sum(dim=0).topk(n_neighbors, sorted=False).indices
    means = [
        _mean_of_rows(block, torch.cat([near, joint], dim=1))
        for near, block in zip(own, samples, strict=True)
    ]
    return normalize(points + torch.stack(means, dim=1), dim=2).flatten(1)


def _mean_of_rows(matrix: Tensor, rows: Tensor) -> Tensor:
    # A bag needs no copy of the rows. But it is a loop in ONNX, and MPS lacks it before torch 2.10.
    if torch.compiler.is_exporting() or not matrix.is_cpu:
        return matrix[rows].mean(dim=1)
    return embedding_bag(rows, matrix)
