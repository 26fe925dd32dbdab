"""All of a folder's model that comes after the backbone, as one torch module."""

import numpy as np
import torch
from torch import Tensor, nn

from skactive._learner import ActiveLearner
from skactive._utils.validation import encode
from skactive.models import PoolFeatures, smoothed, whitened

NEVER = -1e30  # The logit of a class that was declared but has no label: probability 0.


class Head(nn.Module):
    """Maps each model's blocks to the logits of the learner's classes, on the CPU."""

    def __init__(self, features: PoolFeatures, learner: ActiveLearner) -> None:
        super().__init__()
        self.whiteners = {
            name: [*map(torch.tensor, parts)] for name, parts in features.whiteners_.items()
        }
        self.samples = torch.tensor(features.samples_).transpose(0, 1).contiguous()
        self.n_neighbors = features.n_neighbors_
        ridge = learner.estimator_
        weights = np.zeros((len(ridge.scale_), len(learner.classes_)))
        bias = np.full(len(learner.classes_), NEVER)
        columns = encode(ridge.classes_, learner.classes_)
        weights[:, columns], bias[columns] = ridge._linear_layer()
        self.weights = torch.tensor(weights).float()
        self.bias = torch.tensor(bias).float()

    def forward(self, by_model: list[dict[str, Tensor]]) -> Tensor:
        blocks = {
            f"{number}:{name}": block
            for number, own in enumerate(by_model)
            for name, block in own.items()
        }
        points = [whitened(blocks[name], *parts) for name, parts in self.whiteners.items()]
        features = smoothed(torch.stack(points, dim=1), self.samples, self.n_neighbors)
        return features @ self.weights + self.bias
