"""A skorch classifier whose defaults suit a small, growing labelled set."""

import inspect
import math
from typing import Any, Self

import numpy as np
import skorch
import torch
from sklearn.utils import Tags
from sklearn.utils.class_weight import compute_class_weight
from skorch import NeuralNetClassifier
from skorch.utils import is_dataset, to_tensor
from torch import nn

from skactive._inference import (
    NetReader,
    SelfPreparingNet,
    check_steady,
    device_of,
    has_flat_loss,
    has_plain_batches,
    infer_in_bfloat16,
    learnt_a_matrix,
    logits_of,
    most_probable,
    move_to_present_devices,
    output_numbers,
    to_array,
)
from skactive._pool import (
    Batch,
    Pool,
    are_pairs,
    first_non_finite,
    holds_objects,
    holds_paths,
    to_host,
)
from skactive._training import (
    labels_of,
    numbered_rows,
    prepare_net,
    reads_hold_out,
    should_drop_last,
    split_labels,
    without_unknown,
)
from skactive._utils.devices import resolve_device, takes_channels_last, to_device
from skactive._utils.label_matrix import check_matrix, column_names, is_matrix, weights_of_yes
from skactive._utils.validation import (
    NonFiniteRowError,
    check_classes,
    check_count,
    check_labels,
    encode,
    record_features,
)
from skactive._vision.pixels import MIN_SIDE, as_sources, read_all_pixels
from skactive._vision.rendering import Rendering
from skactive._vision.scale import MAX_SAMPLES, common_range
from skactive.models._images import SlicedBatches, for_module, module_shape, prediction_rows
from skactive.models._modules import SCNN, ImageModule

PATH_SIDE = 64
_AUTO_EPOCHS = 50
_AUTO_STEPS = 300
_ROUNDING = 1e-5
_BRIGHTEST = 1.001  # Resizing can take a white pixel just past 1.


class CNNClassifier(SelfPreparingNet, NeuralNetClassifier):
    """A skorch ``NeuralNetClassifier`` that is ready for active learning.

    It trains on every label with cross-entropy, Adam and shuffling, on the best device present. It
    takes any labels, and images of shape ``(n, C, H, W)``, ``(n, H, W)`` or ``(n, H, W, C)``.
    ``uint8`` is divided by 255; any other dtype is used as it is. It also takes the paths of image
    files, each of which it reads whole, in RGB, as a square of `image_size`.

    Parameters
    ----------
    module : torch module or its class, default=SCNN
        It returns logits. A class that takes ``input_shape`` and ``n_classes`` is sized from the
        data.
    lr : float, default=1e-3
        The learning rate.
    batch_size : int, default=32
        Rows in a training step.
    max_epochs : int or "auto", default="auto"
        ``"auto"`` is 50 epochs or 300 steps, whichever is more.
    class_weight : "balanced" or dict, default=None
        Weights for the loss, by label. ``"balanced"`` gives each class the same total weight.
    mixed_precision : bool, default=False
        Train and predict under bfloat16 autocast. This can change the picks.
    image_size : int, default=None
        The side of that square. By default it is 64, or that of the arrays it was trained on.
    device : str or torch.device, default="auto"
        ``"auto"`` is CUDA, else MPS, else the CPU.
    **skorch_parameters
        Any parameter of ``skorch.NeuralNetClassifier``, such as ``callbacks`` or
        ``optimizer__weight_decay``.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> digits = load_digits()
    >>> images, parity = digits.images / 16, np.where(digits.target % 2, "odd", "even")
    >>> net = CNNClassifier(max_epochs=2).fit(images[:100], parity[:100])
    >>> net.classes_.tolist(), net.predict_proba(images[100:]).shape
    (['even', 'odd'], (1697, 2))
    """

    labels_: np.ndarray
    outputs_: np.ndarray
    multilabel_: bool

    def __init__(
        self,
        module: Any = SCNN,
        *,
        lr: float = 1e-3,
        batch_size: int = 32,
        max_epochs: int | str = "auto",
        class_weight: Any = None,
        mixed_precision: bool = False,
        image_size: int | None = None,
        device: Any = "auto",
        **skorch_parameters: Any,
    ) -> None:
        defaults = {
            "criterion": nn.CrossEntropyLoss,
            "optimizer": torch.optim.Adam,
            "train_split": None,
            "verbose": 0,
        }
        if not {"iterator_train", "iterator_train__sampler"} & skorch_parameters.keys():
            defaults["iterator_train__shuffle"] = True
        super().__init__(
            module,
            lr=lr,
            batch_size=batch_size,
            max_epochs=max_epochs,
            device=device,
            **(defaults | skorch_parameters),
        )
        self.class_weight = class_weight
        self.mixed_precision = mixed_precision
        self.image_size = image_size

    @property
    def device(self) -> Any:
        """The device in use. ``get_params`` gives the parameter, which may be ``"auto"``."""
        device = vars(self)["device"]
        return resolve_device(device) if str(device) == "auto" else device

    @device.setter
    def device(self, device: Any) -> None:
        self.__dict__["device"] = device

    @property
    def classes_(self) -> np.ndarray:
        """The classes, in the order of the columns of ``predict_proba``."""
        return self.labels_

    def fit(self, X: Any, y: Any, **fit_params: Any) -> Self:
        """Size the module from the data, and train it.

        Parameters
        ----------
        X : pool
            The images.
        y : array-like of shape (n,) or (n, classes)
            Their labels, or a matrix of 1, 0 and NaN. ``None`` takes those of a ``Dataset``.
        **fit_params
            Passed to the module.
        """
        if not self.warm_start:
            self.initialized_ = False
        return self.partial_fit(X, y, **fit_params)

    def partial_fit(self, X: Any, y: Any = None, classes: Any = None, **fit_params: Any) -> Self:
        """Train onwards from the present weights.

        Parameters
        ----------
        X : pool
            The images.
        y : array-like of shape (n,) or (n, classes)
            Their labels.
        classes : array-like, default=None
            All classes, if the first call's labels lack some.
        **fit_params
            Passed to the module.
        """
        if not getattr(self, "history_", None):
            self._learn_scale(X)
        pool = self._open(X)
        if y is None and (is_dataset(X) or are_pairs(X)):
            y = [X[index][1] for index in range(len(pool))]
        labels = (check_matrix if is_matrix(y) else check_labels)(y, len(pool))
        rows = pool.read_all()
        if (row := first_non_finite(rows)) is not None:
            raise NonFiniteRowError(row, "X")
        if not (self.initialized_ and hasattr(self, "labels_")):
            self._size_from(rows, labels, self.classes if classes is None else classes)
        targets = self._targets(labels)
        self._weigh_classes(labels)
        names = self.labels_
        outputs = self.outputs_
        # Scoring callbacks compare predictions with targets, so for now classes are output numbers.
        self.label_names_ = names
        self.labels_ = outputs
        try:
            super().partial_fit(self._as_array(rows), targets, **fit_params)
        finally:
            self.labels_ = self.__dict__.pop("label_names_")
        # skorch's own, as ours would raise for a net that has diverged, and hide that cause.
        check_steady(super().predict_proba, rows, device_of(self))
        return self

    def _open(self, X: Any) -> Pool:
        """Open rows, with any Pillow images at the size that the net was trained on."""
        pool = Pool(X).check_not_empty()
        if isinstance(pool.first_row, dict):
            raise ValueError(
                f"CNNClassifier takes one input, but the rows have {list(pool.first_row)}. Pass "
                "only the images; skactive.take reads them from a dataset."
            )
        if holds_paths(pool.first_row):
            return Pool(pool.through(self._decoded))
        shape = getattr(self, "input_shape_", [])
        if pool.image_shape and self.initialized_ and len(shape) == 3:
            channels, height, width = shape
            pool.image_shape = (height, width) if channels == 1 else (height, width, channels)
        return pool

    def _learn_scale(self, X: Any) -> None:
        """The first images set the scale of those with more than 8 bits."""
        pool = Pool(X).check_not_empty()
        if holds_paths(pool.first_row) or pool.image_shape:
            sample = np.arange(0, len(pool), math.ceil(len(pool) / MAX_SAMPLES))
            rows = pool.read_raw(sample)
            if not isinstance(rows, dict):
                self.pixel_range_ = common_range(as_sources(rows, type(self).__name__))

    def _decoded(self, rows: Batch) -> np.ndarray:
        """Return image files as bytes, of (images, side, side, 3)."""
        side = vars(self).get("image_size")  # A net of format 2 has none.
        if side is None:
            side = getattr(self, "input_shape_", [PATH_SIDE])[-1]
        side = check_count(side, "image_size", minimum=MIN_SIDE)
        sources = as_sources(to_host(rows), type(self).__name__)
        return read_all_pixels(sources, side, Rendering(getattr(self, "pixel_range_", None)))

    def _size_from(self, rows: Batch, y: np.ndarray, declared: Any) -> None:
        self.multilabel_ = y.ndim == 2
        classes = column_names(declared, y.shape[1]) if y.ndim == 2 else check_classes(declared, y)
        record_features(self, rows)
        rows = to_array(rows, np.float32 if holds_objects(rows) else None)
        if rows.ndim == 1:
            raise ValueError(
                f"X has shape {rows.shape}, so its rows are single numbers. Reshape your data."
            )
        self.input_shape_ = module_shape(rows.shape[1:])
        self.labels_ = classes
        self.saw_bytes_ = rows.dtype == np.uint8
        self.saw_unit_range_ = _in_unit_range(rows)
        if not self.initialized_:
            self.initialize()
        if self.train_split is None and any(reads_hold_out(*named) for named in self.callbacks_):
            raise ValueError(
                "A callback monitors a validation set, but CNNClassifier holds none out. Pass a "
                'train_split, or monitor "train_loss".'
            )
        if self.multilabel_:
            self._prepare_for_matrix(rows[:2])
            return
        output = self.evaluation_step((to_device(self._as_array(rows[:2]), "cpu"), None))
        output = output[0] if isinstance(output, tuple) else output
        if isinstance(self.criterion_, nn.CrossEntropyLoss) and _are_probabilities(output):
            raise ValueError("CNNClassifier needs logits. Remove the module's softmax.")
        self.width_ = output.shape[1]
        self.outputs_ = output_numbers(classes, self.width_)

    def _prepare_for_matrix(self, probe: np.ndarray) -> None:
        if has_flat_loss(self):
            self.criterion_ = nn.BCEWithLogitsLoss()
        reader = NetReader(self, probe, is_multi_label=True)
        if reader.returns_probabilities:
            raise ValueError("CNNClassifier needs logits. Remove the module's sigmoid.")
        self.width_ = len(self.labels_)
        self.outputs_ = np.arange(self.width_)
        prepare_net(self, reader, self.width_)

    def _targets(self, labels: np.ndarray) -> np.ndarray:
        if labels.shape[1:] != ((self.width_,) if learnt_a_matrix(self) else ()):
            raise ValueError(f"y has the shape {labels.shape}, unlike the net's earlier labels.")
        if labels.ndim == 2:
            return labels.astype(np.float32)
        names = getattr(self, "label_names_", self.labels_)
        return self.outputs_[encode(labels, check_classes(names, labels))]

    def _weigh_classes(self, labels: np.ndarray) -> None:
        if self.class_weight is None:
            return
        if labels.ndim == 2:
            if not hasattr(self.criterion_, "pos_weight"):
                raise ValueError("class_weight needs a criterion that has a pos_weight, or None.")
            odds = weights_of_yes(self.class_weight, self.labels_, labels)
            self.criterion_.pos_weight = to_device(odds, device_of(self), torch.float32)
            return
        if not hasattr(self.criterion_, "weight"):
            raise ValueError("class_weight needs a criterion that has a weight, or None.")
        seen = np.unique(labels)
        weights = np.ones(self.width_, np.float32)
        given = self.class_weight
        if isinstance(given, dict):  # It may name classes that are still to be seen.
            given = dict.fromkeys(seen.tolist(), 1) | given
        by_class = compute_class_weight(given, classes=seen, y=labels)
        weights[self._targets(seen)] = by_class
        self.criterion_.weight = to_device(weights, device_of(self))

    def _as_array(self, rows: Batch) -> Any:
        """Return rows as bytes or float32, if they are like the training images."""
        rows = to_array(self._decoded(rows) if holds_paths(rows) else rows)
        is_bytes = rows.dtype in (np.uint8, torch.uint8)
        rows = rows if is_bytes else to_array(rows, np.float32)
        if not hasattr(self, "input_shape_"):
            return rows
        if (shape := module_shape(rows.shape[1:])) != self.input_shape_:
            if len(shape) == len(self.input_shape_) == 1:
                raise ValueError(
                    f"X has {shape[0]} features, but CNNClassifier is expecting "
                    f"{self.input_shape_[0]} features as input."
                )
            raise ValueError(
                f"The net was trained on rows of shape {self.input_shape_}, not {shape}. "
                "Reshape your data."
            )
        if is_bytes == self.saw_bytes_:
            return rows
        are_floats_in_range = self.saw_unit_range_ if is_bytes else _in_unit_range(rows)
        if not are_floats_in_range:
            raise ValueError(
                "CNNClassifier divides uint8 images by 255, but not other dtypes, and here uint8 "
                "meets other images whose values are not within 0 and 1. Use one dtype."
            )
        return rows

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return probabilities, with columns in the order of ``classes_``.

        Parameters
        ----------
        X : pool
            The images.
        """
        if is_dataset(X) and not hasattr(self, "label_names_"):  # Else a callback is asking.
            pool = self._open(X)
            blocks = pool.stream(pool.blocks(np.arange(len(pool))))
            return np.concatenate([self.predict_proba(rows) for _, rows in blocks])
        if learnt_a_matrix(self):
            logits = self.forward(X)
            probs = to_host((logits[0] if isinstance(logits, tuple) else logits).sigmoid())
        else:
            probs = super().predict_proba(X)
        if len(self.outputs_) < self.width_:
            probs = probs[:, self.outputs_].clip(np.finfo(probs.dtype).tiny)
            probs /= probs.sum(axis=1, keepdims=True)
        if (row := first_non_finite(probs)) is not None:
            raise ValueError(f"The net returned NaN or infinity for row {row} of X.")
        return probs

    def predict(self, X: Any) -> np.ndarray:
        """Return the most probable label of each image, or a matrix if it was trained on one.

        Parameters
        ----------
        X : pool
            The images.
        """
        return most_probable(self, self.predict_proba(X))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.three_d_array = True
        tags.classifier_tags.multi_label = True
        return tags

    # What follows adapts skorch's steps.

    def get_params(self, deep: bool = True, **kwargs: Any) -> dict[str, Any]:
        return super().get_params(deep, **kwargs) | {"device": vars(self)["device"]}

    def get_params_for(self, prefix: str) -> dict[str, Any]:
        params = super().get_params_for(prefix)
        if (
            prefix == "module"
            and hasattr(self, "labels_")
            and not isinstance(self.module, nn.Module)
        ):
            sizes = {"input_shape": self.input_shape_, "n_classes": len(self.labels_)}
            accepted = inspect.signature(self.module).parameters
            return {name: size for name, size in sizes.items() if name in accepted} | params
        if prefix == "optimizer" and self.optimizer in (torch.optim.Adam, torch.optim.AdamW):
            return params if "foreach" in params else {"fused": True} | params
        return params

    def __setstate__(self, state: dict[str, Any]) -> None:
        is_auto = state["device"] == "auto"  # A name that skorch does not know.
        super().__setstate__(state | {"device": "cpu"} if is_auto else state)
        if is_auto:
            self.device = "auto"
            move_to_present_devices(self)

    def initialize(self) -> Self:
        resolve_device(self.device)  # Refuses one that is absent.
        return super().initialize()

    def initialize_module(self) -> Self:
        super().initialize_module()
        if isinstance(self.module_, ImageModule) and takes_channels_last(self.device):
            self.module_.to(memory_format=torch.channels_last)
        return self

    def get_default_callbacks(self) -> list[tuple[str, Any]]:
        # With one step an epoch, formatting a log that is never shown takes as long as training.
        callbacks = super().get_default_callbacks()
        unused = set() if self.verbose or self.get_params_for("callbacks") else {"print_log"}
        return [(name, callback) for name, callback in callbacks if name not in unused]

    def fit_loop(self, X: Any, y: Any = None, epochs: int | None = None, **params: Any) -> Self:
        if epochs is None and self.max_epochs == "auto":
            steps = 1 if self.batch_size == -1 else math.ceil(len(X) / self.batch_size)
            epochs = max(_AUTO_EPOCHS, math.ceil(_AUTO_STEPS / steps))
        elif epochs is None:
            epochs = check_count(self.max_epochs, 'max_epochs, if not "auto",', 0)
        return super().fit_loop(X, y, epochs, **params)

    def get_dataset(self, X: Any, y: Any = None) -> Any:
        if not is_dataset(X):
            pool = self._open(X)
            X = to_host(self._as_array(pool.read(np.arange(len(pool)))))
        return super().get_dataset(X, y)

    def get_split_datasets(self, X: Any, y: Any = None, **fit_params: Any) -> tuple[Any, Any]:
        def read_validation(dataset: Any) -> Any:
            names = getattr(self, "label_names_", self.labels_)
            rows, targets = numbered_rows(
                dataset, labels_of(dataset), names, self.outputs_, self.width_
            )
            return skorch.dataset.Dataset(self._as_array(rows), targets)

        if y is None or learnt_a_matrix(self):
            return super().get_split_datasets(X, y, **fit_params)
        return split_labels(self, read_validation, super().get_split_datasets, X, y, **fit_params)

    def get_iterator(self, dataset: Any, training: bool = False) -> Any:
        name = "iterator_train" if training else "iterator_valid"
        is_subset = isinstance(dataset, torch.utils.data.Subset)
        inner = dataset.dataset if is_subset else dataset
        if type(inner) is not skorch.dataset.Dataset or not has_plain_batches(self, name):
            return super().get_iterator(dataset, training)
        X, y = inner.X, inner.y
        if is_subset:
            indices = np.asarray(dataset.indices)
            X = X[indices]
            y = None if y is None else y[indices]
        options = self.get_params_for(name)
        size = options.get("batch_size", self.batch_size)
        size = len(dataset) if size == -1 else check_count(size, "batch_size")
        if not training and "batch_size" not in options:
            size = max(size, prediction_rows(X, torch.device(self.device)))
        shuffle = training and options.get("shuffle", False)
        drop_last = training and should_drop_last(self, len(dataset))
        if drop_last and not (shuffle or options.get("drop_last")):  # It would be the same rows.
            size = math.ceil(len(dataset) / (len(dataset) // size))
            drop_last = False
        return SlicedBatches(self._as_array(X), y, self.device, size, shuffle, drop_last)

    def get_loss(self, y_pred: Any, y_true: Any, *args: Any, **kwargs: Any) -> Any:
        if getattr(self, "multilabel_", False):  # A net of format 2 lacks it.
            y_pred, y_true = without_unknown(y_pred, y_true, are_probabilities=False)
        return super().get_loss(y_pred, y_true, *args, **kwargs)

    def infer(self, x: Any, **fit_params: Any) -> Any:
        x = for_module(to_tensor(x, device=self.device))
        infer = super().infer

        def logits() -> Any:
            return logits_of(infer(x, **fit_params))

        return infer_in_bfloat16(x.device, logits) if self.mixed_precision else logits()


def _are_probabilities(output: torch.Tensor) -> bool:
    sums_to_one = (output.sum(dim=1) - 1).abs() < _ROUNDING
    return output.shape[1] > 1 and bool((output >= 0).all() & sums_to_one.all())


def _in_unit_range(rows: Any) -> bool:
    return not (rows.min() < 0 or rows.max() > _BRIGHTEST)
