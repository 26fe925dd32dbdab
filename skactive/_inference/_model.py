"""The interface that hides skorch, pipelines and devices from the strategies."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from skactive._inference._parts import transform_rows
from skactive._inference._trace import PROBE_ROWS
from skactive._pool import Batch, Pool, is_table, naming_bad_rows, numeric_columns, to_host
from skactive._utils.devices import is_on_gpu, to_device
from skactive._utils.label_matrix import EVEN_ODDS
from skactive._utils.validation import encode

MAX_SPARSE_COLUMNS = 2**15
"""Embeddings are dense, so wider sparse rows are projected down."""
SKETCH_COLUMNS = 1024

Need = str | int
"""An output's name, or a number of passes for that many members' probabilities."""

Outputs = dict[Need, Any]
"""What was computed for some rows. Rows are the first axis, even for members."""


@dataclass
class LastLayer:
    """A linear layer on the embeddings. With a single output, that is the second class's logit.

    With several labels a row, each output is one class's log odds.
    """

    weight: Tensor
    bias: Tensor | None
    columns: Tensor
    """The position in ``classes_`` of each class that the layer can predict."""


@dataclass(frozen=True)
class Setup:
    """What a model is set up for: `n_rows` like those of `pool`, with `classes` as the columns."""

    transformers: list[Any]
    """The steps of a pipeline that come before the classifier."""
    classes: np.ndarray
    pool: Pool
    n_rows: int
    seed: int
    is_multi_label: bool = False


def probe_positions(pool: Pool) -> np.ndarray:
    return np.resize(pool.first_positions, PROBE_ROWS)


def probe_rows(transformers: list[Any], pool: Pool) -> Batch:
    """Return a few rows as the classifier gets them, to try it on."""
    positions = probe_positions(pool)
    rows = pool.read(positions)
    with naming_bad_rows(rows, positions, pool.name):
        return transform_rows(transformers, rows)


class Model(ABC):
    """A trained classifier, set up for one query."""

    device = torch.device("cpu")
    tolerance = 1e-4
    """The relative error that rounding can explain."""
    embeds_input = False
    """Whether its embeddings are just its input, whatever it has learnt."""

    def __init__(self, name: str, own_classes: np.ndarray, setup: Setup) -> None:
        self.name = name
        self.transformers = setup.transformers
        self.is_multi_label = setup.is_multi_label
        self.n_classes = len(setup.classes)
        self.columns = np.arange(self.n_classes)
        if not self.is_multi_label:
            self.columns = encode(own_classes, setup.classes)

    def features(self, rows: Batch) -> Batch:
        """Pass rows through the pipeline's transformers."""
        return transform_rows(self.transformers, rows)

    def on_device(self, features: Batch) -> Batch:
        """Return features on the model's GPU, with their values unchanged, if it takes them so."""
        return features

    @abstractmethod
    def run(self, features: Batch, needs: Set[Need]) -> Outputs:
        """Compute everything in `needs`."""

    def decide(self, probs: Tensor) -> Tensor:
        """Return each row's likeliest class; or with several labels a row, the mask of those."""
        return probs > EVEN_ODDS if self.is_multi_label else probs.argmax(dim=-1)

    def last_layer(self) -> LastLayer:
        raise self.no_last_layer_error()

    def no_last_layer_error(self) -> ValueError:
        return ValueError(
            f"This strategy perturbs the model's last linear layer, but {self.name} has none. Use "
            'a skorch net, LogisticRegression or MLPClassifier, or strategy="entropy".'
        )

    def perturbed(self, features: Batch, seeds: list[int], sigmas: np.ndarray) -> Iterator[Tensor]:
        """Yield what it would `decide`, with Gaussian noise on every weight, for each seed."""
        raise ValueError(
            f'layers="all" needs a torch net, but the model is {self.name}. Use layers="last".'
        )

    def identical_members_error(self, n_passes: int) -> ValueError:
        return ValueError(
            f"This strategy needs predictions that vary, but those of {self.name} do not. Use a "
            "net with dropout, a forest, or a skactive.Ensemble of an estimator that trains with "
            'some randomness; or use strategy="entropy".'
        )

    def spread(self, probs: Tensor) -> Tensor:
        """Put the model's own columns in the order of ``classes_``, with zeros for the rest."""
        if np.array_equal(self.columns, np.arange(self.n_classes)):
            return probs
        columns = to_device(self.columns, probs.device)
        zeros = probs.new_zeros(*probs.shape[:-1], self.n_classes)
        return zeros.scatter_(-1, columns.expand_as(probs), probs)  # MPS may lack `index_copy_`.


def as_matrix(features: Batch, *, exact: bool = False) -> np.ndarray | None:
    """Return one vector of floats a row, or ``None`` if the rows are not numbers.

    They are float32 unless they were float64 or, if `exact`, any type that float32 would round.
    """
    if isinstance(features, dict):
        parts = [part for part in map(as_matrix, features.values()) if part is not None]
        return np.hstack(parts) if parts else None
    if is_table(features):
        features = numeric_columns(features)
    array = features.toarray() if sparse.issparse(features) else np.asarray(to_host(features))
    if array.size == 0 or array.dtype.kind in "US" or isinstance(array.flat[0], str):
        return None
    is_wide = not np.can_cast(array.dtype, np.float32) if exact else array.dtype == np.float64
    try:
        floats = np.array(array, np.float64 if is_wide else np.float32, order="C")
    except (TypeError, ValueError):
        return None
    return floats.reshape(len(floats), -1)


def features_as_embeddings(features: Batch, probs: Callable[[], Tensor]) -> Tensor:
    """Return embeddings for a model with no hidden layer: its input, with NaN as zero."""
    if is_on_gpu(features):  # The check on the probabilities deals with NaN.
        return features.reshape(len(features), -1).nan_to_num(0, 0, 0)
    if sparse.issparse(features):
        features = features.astype(np.float32)
        if features.shape[1] > MAX_SPARSE_COLUMNS:
            features = _sketched(features)
    matrix = as_matrix(features)
    if matrix is None:
        return probs()
    embeddings = torch.from_numpy(matrix)
    if embeddings.sum().isfinite():
        return embeddings
    # The model says whether it takes these rows: if not, it raises or its NaN is passed on.
    return embeddings.nan_to_num(0, 0, 0) + 0 * probs().sum(dim=1, keepdim=True).cpu()


def _sketched(rows: Any) -> Any:
    """Add sparse columns together with random signs, which keeps distances, roughly."""
    width = rows.shape[1]
    rng = np.random.default_rng(0)
    signs = rng.choice([-1, 1], width).astype(np.int8)
    targets = rng.integers(SKETCH_COLUMNS, size=width)
    return rows @ sparse.csr_array((signs, targets, np.arange(width + 1)), (width, SKETCH_COLUMNS))
