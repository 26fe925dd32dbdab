"""Training a skorch net on a small labelled set, clear of skorch's traps."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from sklearn.base import BaseEstimator
from skorch import NeuralNet, NeuralNetClassifier
from skorch.callbacks import InputShapeSetter
from skorch.dataset import ValidSplit
from torch import nn
from torch.utils.data import DataLoader
from tqdm.auto import tqdm

from skactive._pool import Batch, rows_of
from skactive._training._reader import NetReader, SelfPreparingNet, is_stock, output_numbers
from skactive._validation import NonFiniteRowError, encode


def fit_net(
    net: NeuralNet, X: Batch, y: np.ndarray, classes: np.ndarray, verbose: int, drop_hold_out: bool
) -> None:
    """Train `net` in place: from the start if it is new, and onwards if it is initialised."""
    warm_start = net.warm_start
    if isinstance(net, SelfPreparingNet):
        net.classes = classes
    else:
        X, y = _prepare(net, X, y, classes, drop_hold_out)
        net.warm_start = True  # It is initialised now, and `fit` must not do so again.
    with _watched(net, verbose):
        net.fit(X, y)
    net.warm_start = warm_start
    weights = (p for p in net.module_.parameters() if not nn.parameter.is_lazy(p))
    losses = [epoch["train_loss"] for epoch in net.history[-1:] if "train_loss" in epoch]
    if not (np.isfinite(losses).all() and all(weight.isfinite().all() for weight in weights)):
        raise ValueError(
            "Training diverged: the loss or the weights are not finite. Lower lr, scale the "
            "inputs (pixels to 0..1), or check that the criterion suits the module's output."
        )


def _prepare(
    net: NeuralNet, X: Batch, y: np.ndarray, classes: np.ndarray, drop_hold_out: bool
) -> tuple[Any, Any]:
    """Initialise and adjust a user's net, and return the data as it takes them."""
    if not net.initialized_:
        net.initialize()
        for _, callback in net.callbacks_:
            if isinstance(callback, InputShapeSetter):  # The probe needs the module at its size.
                callback.on_train_begin(net, X, y)
    reader = NetReader(net, rows_of(X, slice(8)), as_trained=True)
    if (row := reader.first_refused_row(X)) is not None:
        raise NonFiniteRowError(row, "the labelled set")
    X, targets = reader.as_array(X), output_numbers(classes, reader.width)[encode(y, classes)]
    if reader.is_binary:
        targets = targets.reshape((-1, 1)[: reader.output_ndim]).astype(np.float32)
        _check_binary_criterion(net, reader.returns_probabilities)
    else:
        _match_criterion(net, reader.returns_probabilities)
    if isinstance(net, NeuralNetClassifier):
        net.classes = np.arange(reader.width)  # Else skorch drops classes that y lacks.
    if drop_hold_out and not any(reads_hold_out(*named) for named in net.callbacks_):
        net.train_split = None
    _check_hold_out(net, targets)
    _settle_batches(net, len(net.get_split_datasets(X, targets)[0]))
    return X, targets


def _check_binary_criterion(net: NeuralNet, returns_probabilities: bool) -> None:
    if returns_probabilities and isinstance(net.criterion_, nn.BCEWithLogitsLoss):
        raise ValueError("BCEWithLogitsLoss applies a sigmoid itself. Remove the module's.")
    if isinstance(net.criterion_, nn.NLLLoss | nn.CrossEntropyLoss):
        raise ValueError(
            f"The net has one output, which {type(net.criterion_).__name__} cannot train. Give it "
            "one output a class, or use skorch.NeuralNetBinaryClassifier."
        )


def _match_criterion(net: NeuralNet, returns_probabilities: bool) -> None:
    """Swap a criterion that would train to NaN, or cap the confidence, for its right twin."""
    if not is_stock(net, "get_loss"):
        return  # The user's own loss may expect anything.
    criterion = net.criterion_
    # Only NeuralNetClassifier takes the log for NLLLoss. Cross-entropy suits log-probabilities too.
    takes_log = isinstance(net, NeuralNetClassifier)
    if type(criterion) not in (nn.NLLLoss, nn.CrossEntropyLoss):
        return
    smoothing = getattr(criterion, "label_smoothing", 0.0)
    if returns_probabilities and (smoothing or not takes_log):
        raise ValueError(
            f"The module returns probabilities, but {type(criterion).__name__} here expects their "
            "logs. Remove the module's softmax."
        )
    right = nn.NLLLoss if returns_probabilities else nn.CrossEntropyLoss
    if type(criterion) is not right:
        net.criterion_ = right(
            criterion.weight, ignore_index=criterion.ignore_index, reduction=criterion.reduction
        )


def has_default_hold_out(net: Any) -> bool:
    split = net.train_split if isinstance(net, NeuralNet) else None
    is_default = isinstance(split, ValidSplit) and split.cv == 5 and split.random_state is None
    return is_default and not isinstance(net, SelfPreparingNet)


def _check_hold_out(net: NeuralNet, targets: np.ndarray) -> None:
    if not isinstance(split := net.train_split, ValidSplit):
        return
    try:
        split(range(len(targets)), targets)
    except ValueError as error:
        raise ValueError(
            f"The net's train_split cannot hold rows out of these {len(targets)} labels ({error}). "
            "Pass train_split=None and have callbacks monitor train_loss, or label more rows."
        ) from error


def reads_hold_out(name: str, callback: BaseEstimator) -> bool:
    """Whether a callback's ``monitor`` or ``on_train`` says that it needs a validation set."""
    if name in ("valid_loss", "valid_acc"):
        return False  # skorch's defaults, which only report.
    monitor = getattr(callback, "monitor", None)
    monitors_it = callable(monitor) or "valid" in str(monitor).split("_")
    return monitors_it or not getattr(callback, "on_train", True)


def _settle_batches(net: NeuralNet, n_train: int) -> None:
    options = net.get_params_for("iterator_train")
    if net.iterator_train is not DataLoader or options.keys() & {"sampler", "batch_sampler"}:
        return
    # Labels arrive in batches of similar rows, so their order is far from random.
    net.iterator_train__shuffle = options.get("shuffle", True)
    size = options.get("batch_size", net.batch_size)
    net.iterator_train__drop_last = should_drop_last(
        net.module_, n_train, size, options.get("drop_last", False)
    )


def should_drop_last(module: nn.Module, n_train: int, batch_size: int, asked: bool) -> bool:
    """Drop a last batch of one row, which breaks batch norm, but never the only batch."""
    has_batch_norm = any("BatchNorm" in type(layer).__name__ for layer in module.modules())
    return 0 < batch_size < n_train and (asked or (has_batch_norm and n_train % batch_size == 1))


@contextmanager
def _watched(net: NeuralNet, verbose: int) -> Iterator[None]:
    """While the net trains, unpack tuples for the loss and show progress."""
    total = net.max_epochs if isinstance(net.max_epochs, int) else None
    with tqdm(total=total, desc="Training", unit="epoch", leave=False, disable=not verbose) as bar:
        net.get_loss = partial(_get_loss, net)
        if verbose:
            net.on_epoch_end = partial(_count_epoch, net, bar)
        try:
            yield
        finally:
            for name in ("get_loss", "on_epoch_end"):
                vars(net).pop(name, None)


def _get_loss(net: NeuralNet, output: Any, /, *args: Any, **kwargs: Any) -> Any:
    takes_tensor = is_stock(net, "get_loss") and type(net.criterion_).__module__.startswith(
        "torch."
    )
    output = output[0] if takes_tensor and isinstance(output, tuple) else output
    return type(net).get_loss(net, output, *args, **kwargs)


def _count_epoch(net: NeuralNet, bar: tqdm, /, *args: Any, **kwargs: Any) -> None:
    type(net).on_epoch_end(net, *args, **kwargs)
    bar.update()


def device_of(net: Any) -> torch.device | None:
    device = getattr(net, "device", None) if isinstance(net, NeuralNet) else None
    return torch.device(resolve_device(device)) if isinstance(device, str | torch.device) else None


def resolve_device(device: Any) -> str:
    """Return the name of a device that is present; for ``"auto"``, the best one."""
    counts = {"cuda": torch.cuda.device_count(), "mps": int(torch.mps.is_available()), "cpu": 1}
    present = [kind for kind, count in counts.items() if count]
    if device == "auto":
        return present[0]
    try:
        named = torch.device(device)
    except (RuntimeError, TypeError):
        named = None
    if named is None or (named.index or 0) >= counts.get(named.type, math.inf):
        raise ValueError(f"There is no device {device!r}. Use auto or {' or '.join(present)}.")
    return str(named)
