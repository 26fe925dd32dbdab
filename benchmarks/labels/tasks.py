"""The suite's tasks: data, imbalance and model."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch import nn

from skactive.datasets import DataSplit
from skactive.models import CNNClassifier, SmallCNN

STEPS = 200
BIRD = 2


class FixedStepsClassifier(CNNClassifier):
    """Trains for about as many steps whatever the number of labels."""

    def fit_loop(self, X: Any, y: Any = None, epochs: int | None = None, **params: Any) -> Any:
        return super().fit_loop(X, y, round(STEPS / math.ceil(len(X) / self.batch_size)), **params)


class DropoutThenLinear(nn.Sequential):
    def __init__(self, input_shape: tuple[int], n_classes: int) -> None:
        super().__init__(nn.Dropout(0.5), nn.Linear(input_shape[0], n_classes))


class RegressionWithDropout(CNNClassifier):
    """The same logistic regression as a net, so that BALD and its kin have dropout to sample."""

    def fit_loop(self, X: Any, y: Any = None, epochs: int | None = None, **params: Any) -> Any:
        fitted = regression(self.class_weight).fit(np.asarray(X), np.asarray(y))
        weight, bias = torch.tensor(fitted.coef_).float(), torch.tensor(fitted.intercept_).float()
        if len(fitted.classes_) == 2:
            weight, bias = torch.cat([-weight, weight]) / 2, torch.cat([-bias, bias]) / 2
        linear = self.module_[1].requires_grad_(False)
        linear.weight.zero_()[fitted.classes_] = weight
        linear.bias.fill_(-1e4)[fitted.classes_] = bias  # An unseen class has probability 0.
        return self


def regression(class_weight: str | None = None) -> LogisticRegression:
    return LogisticRegression(class_weight=class_weight, max_iter=300)


@dataclass(frozen=True)
class Task:
    title: str
    source: str
    n_pool: int
    imbalance: str | None
    class_weight: str | None = None
    binary: bool = False

    def estimator(self, *, with_dropout: bool = False) -> Any:
        if self.source == "mnist":
            return FixedStepsClassifier(SmallCNN, lr=5e-3, device="cpu")
        if with_dropout:
            return RegressionWithDropout(
                DropoutThenLinear, class_weight=self.class_weight, device="cpu"
            )
        return regression(self.class_weight)

    def relabel(self, data: DataSplit) -> DataSplit:
        """Make birds class 0, which step imbalance makes rare, if the task is binary."""
        if not self.binary:
            return data
        y_train, y_test = ((y != BIRD).astype(int) for y in (data.y_train, data.y_test))
        return data._replace(y_train=y_train, y_test=y_test)


TASKS = {
    "mnist-step": Task("MNIST, step-10", "mnist", 8250, "step:10"),
    "cifar-step": Task("CIFAR-10, step-10", "cifar", 6600, "step:10"),
    "cifar-step-weighted": Task(
        "CIFAR-10, step-10, weighted", "cifar", 6600, "step:10", "balanced"
    ),
    "cifar-tail": Task("CIFAR-10, long tail", "cifar", 6200, "long-tail:100"),
    "cifar-binary": Task("CIFAR-10, 2% birds", "cifar", 7500, "step:49", binary=True),
    "mnist-even": Task("MNIST, balanced", "mnist", 6000, None),
}
