"""Sample weights: who can take them, and how they reach a skorch net's loss."""

import inspect
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from sklearn.base import MetaEstimatorMixin
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter
from skorch import NeuralNet
from torch import Tensor, nn
from torch.utils.data import DataLoader, Subset

from skactive._inference import Committee, is_frozen
from skactive._pool import rows_of
from skactive._utils.devices import to_device


def check_takes_weights(estimator: Any, weights: np.ndarray) -> None:
    """Refuse weights that `estimator`, or a part of it, could not be trained with."""
    _check_fit(estimator)
    if len(weights) and not weights.any():
        raise ValueError("Every sample_weight is zero, so there is nothing to train on.")


def _check_fit(estimator: Any) -> None:
    if isinstance(estimator, Pipeline):
        for _, step in estimator.steps[:-1]:
            if hasattr(step, "fit_resample"):
                raise _refusal(step, "it changes the rows that the weights belong to")
        _check_fit(estimator.steps[-1][1])
    elif isinstance(estimator, Committee):
        _check_fit(estimator.estimator)
    elif not (isinstance(estimator, NeuralNet) or is_frozen(estimator)):
        # A search or a vote hands its keyword arguments on. Any other might ignore them.
        hands_on = (
            isinstance(estimator, MetaEstimatorMixin)
            and inspect.getfullargspec(inspect.unwrap(estimator.fit)).varkw
        )
        if not (hands_on or has_fit_parameter(estimator, "sample_weight")):
            raise _refusal(estimator, "its fit has no such parameter")
        parts = estimator.get_params(deep=False) if hasattr(estimator, "get_params") else {}
        for part in [parts.get("estimator"), *dict(parts.get("estimators", ())).values()]:
            if isinstance(part, NeuralNet | Pipeline):
                raise _refusal(part, f"it is inside a {type(estimator).__name__}")
            if hasattr(part, "fit"):
                _check_fit(part)


def _refusal(part: Any, reason: str) -> ValueError:
    return ValueError(f"{type(part).__name__} cannot take sample_weight: {reason}.")


class WeightedLoss:
    """Two of skorch's steps, which together weigh each training row's loss."""

    def __init__(self, net: NeuralNet, weights: np.ndarray) -> None:
        self.net = net
        self.weights = to_device(weights, "cpu", torch.float32)

    def get_iterator(self, inner: Callable, dataset: Any, training: bool = False) -> Any:
        loader = inner(dataset, training)
        if not training:
            return loader
        weights = self.weights
        if isinstance(dataset, Subset):
            weights = rows_of(weights, np.asarray(dataset.indices))
        if len(weights) != len(dataset):
            raise _refusal(self.net, "its train_split does not say which rows it trains on")
        self.batches = _WeightedBatches(loader, weights / weights.mean())
        return self.batches

    def get_loss(
        self, inner: Callable, output: Any, y: Tensor, *args: Any, **kwargs: Any
    ) -> Tensor:
        if not kwargs.get("training"):
            return inner(output, y, *args, **kwargs)
        criterion = self.net.criterion_
        if (reduction := getattr(criterion, "reduction", None)) not in ("mean", "sum"):
            raise _refusal(criterion, 'it has no reduction of "mean" or "sum" to turn off')
        criterion.reduction = "none"
        try:
            losses = inner(output, y, *args, **kwargs)
        finally:
            criterion.reduction = reduction
        if losses.shape[:1] != (len(y),):
            raise _refusal(self.net, "its loss is not one number for each row")
        weights = to_device(self.batches.weights, losses.device)
        losses = losses.reshape(len(y), -1) * weights[:, None]
        if reduction == "sum":
            return losses.sum()
        if isinstance(criterion, nn.NLLLoss | nn.CrossEntropyLoss) and criterion.weight is not None:
            return losses.sum() / criterion.weight[y.to(losses.device)].sum()  # As torch does.
        return losses.mean()


class _WeightedBatches:
    """A loader's batches. While one is in use, `weights` are those of its rows."""

    def __init__(self, loader: Any, all_weights: Tensor) -> None:
        has_indices = isinstance(loader, DataLoader) and loader.batch_sampler is not None
        if not (has_indices or hasattr(loader, "with_indices")):
            raise _refusal(loader, "it does not say which rows are in a batch")
        self.loader = loader
        self.all_weights = all_weights

    def __len__(self) -> int:
        return len(self.loader)

    def __iter__(self) -> Iterator[Any]:
        for indices, batch in self._with_indices():
            self.weights = self.all_weights[indices]
            yield batch

    def _with_indices(self) -> Iterator[tuple[Any, Any]]:
        loader = self.loader
        if not isinstance(loader, DataLoader):
            return loader.with_indices()
        batches: Any = loader.batch_sampler
        return ((rows, loader.collate_fn([loader.dataset[i] for i in rows])) for rows in batches)
