"""The models that a protocol or the command line can name."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from skorch.callbacks import LRScheduler
from torch import nn

from skactive._utils.devices import resolve_device
from skactive._utils.validation import check_between, check_count
from skactive.models import KCNN, SCNN, BlockRidge, CNNClassifier, ResNet18, SmallCNN, WideResNet


class DropoutLinear(nn.Sequential):
    """The end of the rescaling paper's ResNet-18, to train on features from a frozen trunk."""

    def __init__(self, input_shape: tuple[int, ...], n_classes: int) -> None:
        super().__init__(
            nn.Flatten(), nn.Dropout(0.5), nn.Linear(math.prod(input_shape), n_classes)
        )


FOLDER_MODEL = "folder"
NETS = {
    "small-cnn": SmallCNN,
    "scnn": SCNN,
    "kcnn": KCNN,
    "resnet18": ResNet18,
    "wrn-16-8": WideResNet,
    "linear": DropoutLinear,
}
_CLASSIFIERS = {
    "logistic": lambda: [StandardScaler(), LogisticRegression(max_iter=1000)],
    "forest": lambda: [RandomForestClassifier()],
}
_OPTIMIZERS: dict[str, dict[str, Any]] = {
    "adam": {"optimizer": torch.optim.Adam},
    # The LPDR paper gives no momentum; 0.9 is the usual one.
    "nesterov": {
        "optimizer": torch.optim.SGD,
        "optimizer__momentum": 0.9,
        "optimizer__nesterov": True,
    },
}


def make_estimator(name: str, training: Mapping[str, Any], device: str) -> Any:
    """Return the estimator of that name. `Protocol` documents `training`."""
    device = resolve_device(device)
    if name in NETS:
        return CNNClassifier(NETS[name], device=device, **_net_parameters(**training))
    if name not in (*_CLASSIFIERS, FOLDER_MODEL):
        known = ", ".join([*NETS, *_CLASSIFIERS, FOLDER_MODEL])
        raise ValueError(f"There is no model {name!r}. Choose from {known}.")
    if name == FOLDER_MODEL and set(training) <= {"class_weight"}:
        return BlockRidge(device=device, **training)
    if training:
        raise ValueError(
            f"The model {name} is not a net, so it cannot be trained with {dict(training)}. "
            "The model linear is a net that takes the same data."
        )
    return make_pipeline(FunctionTransformer(_flatten), *_CLASSIFIERS[name]())


def _net_parameters(
    optimizer: str = "adam", decay: float = 0.1, milestones: Any = (), **parameters: Any
) -> dict[str, Any]:
    if optimizer not in _OPTIMIZERS:
        raise ValueError(f"The optimizer must be one of {list(_OPTIMIZERS)}, not {optimizer!r}.")
    if "lr" in parameters:
        check_between(parameters["lr"], "The learning rate", 0)
    if milestones:
        epochs = [check_count(epoch, "Each milestone") for epoch in milestones]
        schedule = LRScheduler("MultiStepLR", milestones=epochs, gamma=decay)
        parameters["callbacks"] = [("schedule", schedule), *parameters.get("callbacks", [])]
    return _OPTIMIZERS[optimizer] | parameters


def _flatten(X: Any) -> np.ndarray:
    return np.reshape(X, (len(X), -1))
