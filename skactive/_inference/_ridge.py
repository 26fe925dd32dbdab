"""Our own linear head, whose outputs stay on its device."""

from collections.abc import Set
from typing import Any

import torch

from skactive._devices import resolve_device, to_device
from skactive._inference._model import LastLayer, Model, Need, Outputs
from skactive._pool import Batch
from skactive.models import BlockRidge


class RidgeModel(Model):
    """A :class:`~skactive.models.BlockRidge`. Its embeddings have the blocks at their weights."""

    def __init__(self, head: BlockRidge, *arguments: Any) -> None:
        super().__init__(type(head).__name__, *arguments)
        self.head, self.device = head, torch.device(resolve_device(head.device))
        self.weights = to_device(head.weights_, self.device, torch.float32)
        self.intercept = to_device(head.intercept_, self.device, torch.float32)

    def run(self, features: Batch, needs: Set[Need]) -> Outputs:
        points = self.head._embed(self.head._checked(features)).float()
        outputs: Outputs = {"probs": self._probabilities(points @ self.weights)}
        if "embeddings" in needs:
            outputs["embeddings"] = points
        for need in (need for need in needs if isinstance(need, int)):
            members = torch.tensordot(
                points, to_device(self.head.member_weights_, self.device), dims=1
            )
            outputs[need] = self._probabilities(members)
        return outputs

    def last_layer(self) -> LastLayer:
        return LastLayer(self.weights.T, self.intercept, to_device(self.columns, self.device))

    def _probabilities(self, scores: torch.Tensor) -> torch.Tensor:
        return self.spread((scores + self.intercept).softmax(dim=-1))
