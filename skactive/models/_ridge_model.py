"""How a query reads a ``BlockRidge``, whose outputs then stay on its device."""

from collections.abc import Set
from typing import Any

import torch
from torch import Tensor

from skactive._inference import LastLayer, Model, Need, Outputs, Setup
from skactive._pool import Batch
from skactive._utils.devices import resolve_device, to_device


def probabilities(logits: Tensor, is_multi_label: bool) -> Tensor:
    return logits.sigmoid() if is_multi_label else logits.softmax(dim=-1)


class RidgeModel(Model):
    """Its embeddings have the blocks at their weights, and its members are posterior draws."""

    def __init__(self, head: Any, setup: Setup) -> None:
        super().__init__(type(head).__name__, head.classes_, setup)
        self.head = head
        self.device = torch.device(resolve_device(head.device))
        self.weights = to_device(head.weights_, self.device, torch.float32)
        self.intercept = to_device(head.intercept_, self.device, torch.float32)

    def run(self, features: Batch, needs: Set[Need]) -> Outputs:
        points = self.head._embed(self.head._checked(features)).float()
        outputs: Outputs = {"probs": self._probabilities(points @ self.weights)}
        if "embeddings" in needs:
            outputs["embeddings"] = points
        for n_members in (need for need in needs if isinstance(need, int)):
            draws = to_device(self.head.member_weights_, self.device)
            outputs[n_members] = self._probabilities(torch.tensordot(points, draws, dims=1))
        return outputs

    def last_layer(self) -> LastLayer:
        return LastLayer(self.weights.T, self.intercept, to_device(self.columns, self.device))

    def _probabilities(self, scores: Tensor) -> Tensor:
        return self.spread(probabilities(scores + self.intercept, self.is_multi_label))
