"""A net's training batches, for a labelled set of any size."""

from collections.abc import Callable, Sized
from typing import Any

import torch
from skorch import NeuralNet
from torch.utils.data import DataLoader, RandomSampler

from skactive._inference import SelfPreparingNet

SHORT_FOR_ANY = 2  # Rows, if they are at most a quarter of a batch.
SHORT_FOR_SGD = 16  # Rows, if at most an eighth. Adaptive optimisers shorten such a step.


def get_iterator(net: NeuralNet, inner: Callable, dataset: Any, training: bool = False) -> Any:
    """skorch's step of this name, after fitting the loader's options to `dataset`."""
    options = net.get_params_for("iterator_train")
    sampler = options.get("batch_sampler", options.get("sampler"))
    if training and sampler is not None:
        _check_sampler(getattr(sampler, "sampler", sampler), len(dataset), "sampler" in options)
    elif training and not isinstance(net, SelfPreparingNet) and isinstance(dataset, Sized):
        if net.iterator_train is DataLoader and options.get("shuffle", True):
            # Labels arrive in batches of similar rows, so their order is far from random.
            net.iterator_train__shuffle = True
            net.iterator_train__drop_last = should_drop_last(net, len(dataset))
        else:  # Skipping might pass over the same rows each time, so the other batches take them.
            while _ends_short(net, len(dataset)):
                net.iterator_train__batch_size = _batch_size(net) + 1
            if options.get("drop_last") and _batch_size(net) > len(dataset):
                net.iterator_train__drop_last = False
    loader = inner(dataset, training)
    if isinstance(getattr(loader, "sampler", None), RandomSampler):
        _draw_on_default_device(loader.sampler)
    return loader


def _draw_on_default_device(sampler: RandomSampler) -> None:
    """After ``torch.set_default_device``, shuffling fails without a generator on that device."""
    device = torch.get_default_device()
    if sampler.generator is None and device.type != "cpu":
        seed = int(torch.randint(2**31, (), device="cpu"))
        sampler.generator = torch.Generator(device).manual_seed(seed)


def should_drop_last(net: NeuralNet, n_rows: int) -> bool:
    """Whether to skip each epoch's last batch: if asked to, or if it is short, but not the only."""
    is_asked = net.get_params_for("iterator_train").get("drop_last", False)
    return (is_asked and 0 < _batch_size(net) < n_rows) or _ends_short(net, n_rows)


def _ends_short(net: NeuralNet, n_rows: int) -> bool:
    """Whether an epoch would end on so few rows as to harm the net.

    A step on a few rows is as long as any other, but points almost anywhere. On 129 digits in
    batches of 128, it takes SGD from 0.92 to 0.13.
    """
    size = _batch_size(net)
    if not 0 < size < n_rows:
        return False
    short = min(SHORT_FOR_ANY, size // 4)
    if isinstance(getattr(net, "optimizer_", None), torch.optim.SGD):
        short = max(short, min(SHORT_FOR_SGD, size // 8))
    if any("BatchNorm" in type(layer).__name__ for layer in net.module_.modules()):
        short = max(short, 1)  # It fails on a single row.
    return 0 < n_rows % size <= short


def _batch_size(net: NeuralNet) -> int:
    return net.get_params_for("iterator_train").get("batch_size", net.batch_size) or -1


def _check_sampler(sampler: Any, n_rows: int, yields_rows: bool) -> None:
    """Refuse a sampler made for another number of rows, which would pass over the new labels."""
    source = getattr(sampler, "weights", getattr(sampler, "data_source", None))
    if isinstance(source, Sized):
        size = len(source)
    elif isinstance(sampler, Sized):  # It may repeat rows on purpose.
        size = min(n_rows, len(sampler) if yields_rows else _rows_in(sampler))
    else:
        return
    if size != n_rows:
        raise ValueError(
            f"The net's {type(sampler).__name__} was made for {size} rows, but there are {n_rows} "
            "to train on. Remove the sampler and pass sample_weight to teach, or use "
            'CNNClassifier(class_weight="balanced").'
        )


def _rows_in(batches: Any) -> int:
    return sum(len(batch) if isinstance(batch, Sized) else 1 for batch in batches)
