"""Modules as users write them, for 8×8 digits."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from skorch import NeuralNetClassifier
from torch import nn


def as_net(module, **options):
    defaults = {"criterion": nn.CrossEntropyLoss, "optimizer": torch.optim.Adam, "lr": 0.02}
    return NeuralNetClassifier(module, **(defaults | {"max_epochs": 8, "verbose": 0} | options))


class MLP(nn.Module):
    def __init__(self, outputs=10, rate=0.5, finish=None):
        super().__init__()
        self.hidden, self.dropout = nn.Linear(64, 24), nn.Dropout(rate)
        self.last, self.finish = nn.Linear(24, outputs), finish

    def forward(self, x):
        logits = self.last(self.dropout(self.hidden(x.flatten(1)).relu()))
        return logits if self.finish is None else self.finish(logits, dim=1)


class Functional(nn.Module):
    """Functional dropout, `view`, batch norm, a branch on the shape, and a tuple out."""

    def __init__(self):
        super().__init__()
        self.last = nn.Linear(16, 10)  # Declared first, but run last.
        self.convolve, self.norm = nn.Conv2d(1, 6, 3), nn.BatchNorm2d(6)
        self.hidden = nn.Linear(6 * 9, 16)

    def forward(self, x):
        if x.dim() == 3:
            x = x[:, None]
        x = F.max_pool2d(F.relu(self.norm(self.convolve(x))), 2)
        x = F.dropout(x, 0.25, self.training).view(len(x), -1)
        hidden = F.dropout(self.hidden(x).tanh(), 0.5, training=self.training)
        return F.log_softmax(self.last(hidden), dim=1), hidden


class Residual(nn.Module):
    """A skip connection round channel dropout, and a convolution read beside its batch norm."""

    def __init__(self):
        super().__init__()
        self.first, self.norm = nn.Conv2d(1, 4, 3, padding=1), nn.BatchNorm2d(4)
        self.branch = nn.Sequential(nn.Dropout2d(0.3), nn.Conv2d(4, 4, 3, padding=1))
        self.last = nn.Linear(256, 10)

    def forward(self, x):
        raw = self.first(x)
        total = raw * 1
        total += self.branch(self.norm(raw).relu())
        return self.last(total.flatten(1))


class InPlace(nn.Module):
    """Writes into its input, and drops in place without taking the result."""

    def __init__(self):
        super().__init__()
        self.hidden, self.last = nn.Linear(64, 24), nn.Linear(24, 10)

    def forward(self, x):
        hidden = self.hidden(x.mul_(2).flatten(1))
        F.dropout(hidden, 0.5, self.training, inplace=True)
        return self.last(hidden)


class SequenceFirst(nn.Module):
    """Dropout where rows are the second axis, before a layer that vmap cannot batch."""

    def __init__(self):
        super().__init__()
        self.dropout, self.lstm, self.last = nn.Dropout(0.2), nn.LSTM(8, 12), nn.Linear(12, 10)

    def forward(self, x):
        return self.last(self.lstm(self.dropout(x[:, 0].transpose(0, 1)))[0][-1])


def selu():
    layers = nn.Flatten(), nn.Linear(64, 24), nn.SELU(), nn.AlphaDropout(0.2), nn.Linear(24, 10)
    return nn.Sequential(*layers)


def lazy():
    return nn.Sequential(nn.LazyLinear(32), nn.ReLU(), nn.Dropout(0.1), nn.Linear(32, 6))


class Flat(nn.Sequential):
    """For CNNClassifier, which sizes it for rows of any shape."""

    def __init__(self, input_shape, n_classes):
        layers = nn.Linear(math.prod(input_shape), 32), nn.ReLU(), nn.Linear(32, n_classes)
        super().__init__(nn.Flatten(), *layers)
        generator = torch.Generator().manual_seed(0)  # As skorch has no random_state.
        for weights in self.parameters():
            nn.init.normal_(weights, std=0.2, generator=generator)


def mean_colours(images):
    return np.array([np.mean(image.convert("RGB"), axis=(0, 1)) for image in images])
