"""Rows that each hold any of three classes: a common one, a middling one and a rare one."""

import numpy as np
import torch
from skorch import NeuralNet
from torch import nn

SHARES = (0.5, 0.25, 0.06)


def make_sets(n_rows=900, width=12, noise=0.3, seed=0):
    rng = np.random.default_rng(seed)
    Y = (rng.random((n_rows, len(SHARES))) < SHARES).astype(int)
    X = Y @ np.eye(len(SHARES), width) + noise * rng.normal(size=(n_rows, width))
    return X.astype(np.float32), Y


def hiding(Y, share=0.5, seed=1):
    """Hide that share of the yeses. A model that took those for noes would miss half of each."""
    is_hidden = (Y == 1) & (np.random.default_rng(seed).random(Y.shape) < share)
    return np.where(is_hidden, np.nan, Y)


class Tagger(nn.Module):
    def __init__(self, outputs=3, finish=None):
        super().__init__()
        self.body = nn.Sequential(nn.Flatten(), nn.Linear(12, 24), nn.ReLU(), nn.Dropout(0.2))
        self.last = nn.Linear(24, outputs)
        self.finish = finish

    def forward(self, x):
        logits = self.last(self.body(x))
        return logits if self.finish is None else self.finish(logits)


def tagger(kind=NeuralNet, **options):
    defaults = {
        "criterion": nn.BCEWithLogitsLoss,
        "optimizer": torch.optim.Adam,
        "lr": 0.05,
        "max_epochs": 20,
        "verbose": 0,
    }
    return kind(Tagger, **defaults | options)
