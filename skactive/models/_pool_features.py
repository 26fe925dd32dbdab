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
CPU_CHUNK_ROWS, GPU_CHUNK_ROWS = 256, 2048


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
        self.n_neighbors_ = min(check_count(self.n_neighbors, "n_neighbors", 0), len(kept) // 100)
        sample = read(in_order := np.sort(kept))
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
            features[start : (start := start + len(points))] = to_host(rows)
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
        if not reset and widths != (known := {k: len(v[0]) for k, v in self.whiteners_.items()}):
            raise ValueError(f"X has the blocks and widths {widths}, but the pool had {known}.")
        return blocks


def _whitener(rows: Tensor, rng: np.random.Generator) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Return a block's mean and scale, and the centre and whitening axes of its unit vectors."""
    mean, deviation = rows.mean(dim=0), rows.std(dim=0, correction=0)
    # These floors keep quiet features and short axes from becoming as loud as the rest. In a small
    # pool they are mostly noise.
    doubt = (30 / len(rows)) ** 2
    scale = (deviation + deviation.mean() * max(0.1, 10 * doubt)).clamp(min=1e-30)
    points = normalize((rows - mean) / scale)
    points -= (centre := points.mean(dim=0))
    # With nearly as many axes as rows, whitening would put all rows equally far apart.
    n_axes = min(BLOCK_WIDTH, max(4, len(rows) // 8), *rows.shape)
    # Subspace iteration: a whole decomposition of 2,048 features takes longer than a round.
    basis = points.new_tensor(rng.standard_normal((rows.shape[1], min(n_axes + 32, *rows.shape))))
    for _ in range(2):
        basis = torch.linalg.qr((points.T @ (points @ basis)).cpu()).Q.to(rows.device)
    projected = (points @ basis).cpu().double()
    variances, axes = (
        part.flip(-1)[..., :n_axes] for part in torch.linalg.eigh(projected.T @ projected)
    )
    floor = variances[0] * max(1e-4, doubt)
    axes = axes / (variances + floor).clamp(min=1e-12) ** (WHITENING / 2)
    return mean, scale, centre, pad(basis @ axes.float().to(rows.device), (0, BLOCK_WIDTH - n_axes))


def whitened(rows: Tensor, mean: Tensor, scale: Tensor, centre: Tensor, axes: Tensor) -> Tensor:
    return normalize((normalize((rows - mean) / scale) - centre) @ axes)


def smoothed(points: Tensor, samples: Tensor, n_neighbors: int) -> Tensor:
    """Add to `points` (rows, blocks, 128) their neighbours in `samples` (blocks, rows, 128)."""
    if n_neighbors == 0:
        return points.flatten(1)
    cosines = points.transpose(0, 1) @ samples.mT
    own, joint = (
        each.topk(n_neighbors, sorted=False).indices for each in (cosines, cosines.sum(dim=0))
    )
    means = [
        _mean_of_rows(block, torch.cat([near, joint], dim=1))
        for near, block in zip(own, samples, strict=True)
    ]
    return normalize(points + torch.stack(means, dim=1), dim=2).flatten(1)


def _mean_of_rows(matrix: Tensor, rows: Tensor) -> Tensor:
    # A bag needs no copy of the rows, but in ONNX it becomes a loop.
    return (
        matrix[rows].mean(dim=1) if torch.compiler.is_exporting() else embedding_bag(rows, matrix)
    )
