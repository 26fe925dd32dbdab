"""Training a skorch net on a small labelled set, clear of skorch's traps."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from skorch import NeuralNet, NeuralNetClassifier
from skorch.callbacks import InputShapeSetter
from skorch.dataset import Dataset
from torch import nn
from tqdm.auto import tqdm

from skactive._inference import (
    NetReader,
    SelfPreparingNet,
    device_of,
    infer_in_bfloat16,
    logits_of,
    output_numbers,
    overrides,
    to_array,
)
from skactive._pool import Batch, rows_of
from skactive._training._batches import get_iterator
from skactive._training._hold_out import labels_of, numbered_rows, reads_hold_out, split_labels
from skactive._training._multi_label import prepare_net, without_unknown
from skactive._training._sample_weights import WeightedLoss
from skactive._utils.devices import autocast_dtype, full_precision
from skactive._utils.stopping import check_not_stopped
from skactive._utils.validation import NonFiniteRowError, encode

PROBE_ROWS = 8

Step = tuple[str, Callable[..., Any]]
Steps = list[Step]
"""Functions that wrap a net's methods, by name. Each is given the method as its first argument."""


def fit_net(
    net: NeuralNet,
    X: Batch,
    y: np.ndarray,
    classes: np.ndarray,
    *,
    weights: np.ndarray | None,
    drop_hold_out: bool,
    verbose: int,
) -> None:
    """Train `net` in place: from the start if it is new, and onwards if it is initialised."""
    warm_start = net.warm_start
    steps: Steps = [
        ("get_iterator", partial(get_iterator, net)),
        ("get_loss", partial(_get_loss, net)),
        ("on_batch_begin", _unless_stopped),
    ]
    if isinstance(net, SelfPreparingNet):
        net.classes = classes
    else:
        if y.ndim == 2:
            X, y, own_step = _prepare_for_matrix(net, X, y)
        else:
            X, y, read_validation = _prepare(net, X, y, classes)
            own_step = "get_split_datasets", partial(split_labels, net, read_validation)
        net.warm_start = True  # It is initialised now, and `fit` must not do so again.
        if drop_hold_out and not any(reads_hold_out(*named) for named in net.callbacks_):
            net.train_split = None
        steps.insert(0, own_step)
        if not overrides(net, "get_loss"):
            steps.append(("infer", _infer))
    if weights is not None and np.ptp(weights) > 0:
        weighted = WeightedLoss(net, weights)
        steps += [("get_iterator", weighted.get_iterator), ("get_loss", weighted.get_loss)]
    device = device_of(net)
    if autocast_dtype(device):
        steps += [("infer", partial(infer_in_bfloat16, device))]
    total = net.max_epochs if isinstance(net.max_epochs, int) else None
    bar = tqdm(total=total, desc="Training", unit="epoch", leave=False, disable=not verbose)
    if verbose:
        steps += [("on_epoch_end", partial(_count_epoch, bar))]
    with bar, full_precision(), _wrapped(net, steps):
        net.fit(X, y)
    net.warm_start = warm_start
    _check_converged(net)


def _initialised(net: NeuralNet, X: Batch, y: np.ndarray) -> NetReader:
    if not net.initialized_:
        net.initialize()
        for _, callback in net.callbacks_:
            if isinstance(callback, InputShapeSetter):  # The probe needs the module at its size.
                callback.on_train_begin(net, X, y)
    probe = rows_of(X, slice(PROBE_ROWS))
    reader = NetReader(net, probe, as_trained=True, is_multi_label=y.ndim == 2)
    if (row := reader.first_refused_row(X)) is not None:
        raise NonFiniteRowError(row, "the labelled set")
    return reader


def _prepare_for_matrix(net: NeuralNet, X: Batch, y: np.ndarray) -> tuple[Any, Any, Step]:
    """Initialise a user's net. Return the data as it takes them, and the step of its loss."""
    reader = _initialised(net, X, y)
    prepare_net(net, reader, y.shape[1])
    get_loss = partial(_loss_of_known, reader.returns_probabilities)
    return reader.as_array(X), y.astype(np.float32), ("get_loss", get_loss)


def _loss_of_known(
    are_probabilities: bool, inner: Callable, output: Any, y: Any, /, *args: Any, **kwargs: Any
) -> Any:
    first, *others = output if isinstance(output, tuple) else [output]
    first, y = without_unknown(first, y, are_probabilities)
    return inner((first, *others) if others else first, y, *args, **kwargs)


def _prepare(
    net: NeuralNet, X: Batch, y: np.ndarray, classes: np.ndarray
) -> tuple[Any, Any, Callable]:
    """Initialise a user's net. Return the data as it takes them, and a validation set's reader."""
    names = getattr(net, "classes", None) if net.initialized_ else None
    reader = _initialised(net, X, y)
    if reader.is_binary:
        _check_binary_criterion(net, reader.returns_probabilities)
    else:
        _match_criterion(net, reader.returns_probabilities)
    if isinstance(net, NeuralNetClassifier) and names is None:
        net.classes = np.arange(reader.width)  # Else skorch drops classes that y lacks.
    outputs = output_numbers(classes, reader.width, names)

    def as_data(rows: Batch, targets: np.ndarray) -> tuple[Any, np.ndarray]:
        if reader.is_binary:
            targets = targets.reshape((-1, 1)[: reader.output_ndim]).astype(np.float32)
        return reader.as_array(rows), targets

    def read_validation(dataset: Any) -> Any:
        if np.array_equal(classes, outputs) and type(dataset) is not Dataset:
            return dataset
        labels = labels_of(dataset)
        are_outputs = labels.dtype.kind != "U" and np.isin(labels, range(reader.width)).all()
        if are_outputs and not np.array_equal(classes, outputs) and not set(labels) <= set(classes):
            return dataset  # The user has numbered them already.
        rows, targets = numbered_rows(dataset, labels, classes, outputs, reader.width)
        is_float = isinstance(X, np.ndarray) and X.dtype.kind == "f"
        return Dataset(*as_data(to_array(rows, X.dtype) if is_float else rows, targets))

    return *as_data(X, outputs[encode(y, classes)]), read_validation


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
    if overrides(net, "get_loss"):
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


def _check_converged(net: NeuralNet) -> None:
    weights = (p for p in net.module_.parameters() if not nn.parameter.is_lazy(p))
    losses = [epoch["train_loss"] for epoch in net.history[-1:] if "train_loss" in epoch]
    if not (np.isfinite(losses).all() and all(weight.isfinite().all() for weight in weights)):
        raise ValueError(
            "Training diverged: the loss or the weights are not finite. Lower lr, scale the "
            "inputs (pixels to 0..1), or check that the criterion suits the module's output."
        )


@contextmanager
def _wrapped(net: NeuralNet, steps: Steps) -> Iterator[None]:
    """Wrap the net's methods for one block, so that it keeps its class and can still be saved."""
    try:
        for name, step in steps:
            setattr(net, name, partial(step, getattr(net, name)))
        yield
    finally:
        for name, _ in steps:
            vars(net).pop(name, None)


def _unless_stopped(inner: Callable, /, *args: Any, **kwargs: Any) -> None:
    check_not_stopped()
    inner(*args, **kwargs)


def _infer(inner: Callable, /, *args: Any, **kwargs: Any) -> Any:
    return logits_of(inner(*args, **kwargs))


def _get_loss(net: NeuralNet, inner: Callable, output: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Give torch's own criteria the first of several outputs."""
    is_torchs = type(net.criterion_).__module__.startswith("torch.")
    if isinstance(output, tuple) and is_torchs and not overrides(net, "get_loss"):
        output = output[0]
    return inner(output, *args, **kwargs)


def _count_epoch(bar: tqdm, inner: Callable, /, *args: Any, **kwargs: Any) -> None:
    inner(*args, **kwargs)
    bar.update()
