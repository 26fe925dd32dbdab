"""How a query reads an ``Ensemble``."""

from collections.abc import Callable, Set
from typing import Any

import torch

from skactive._inference import Model, Need, Outputs, Setup, make_model, probe_rows
from skactive._pool import Batch, Pool


class EnsembleModel(Model):
    """A :class:`skactive.Ensemble`, whose members are models themselves."""

    def __init__(self, ensemble: Any, setup: Setup, combine: Callable | None = None) -> None:
        """`combine` is the ``predict_proba`` of a subclass that does not just take the mean."""
        features = setup.pool
        if setup.transformers:
            features = Pool(probe_rows(setup.transformers, setup.pool), setup.pool.name)
        self.members = [
            make_model(
                member, ensemble.classes_, features, setup.n_rows, setup.seed, setup.is_multi_label
            )
            for member in ensemble.estimators_
        ]
        super().__init__(f"the Ensemble of {self.members[0].name}", ensemble.classes_, setup)
        self.combine = combine
        self.device = self.members[0].device

    def on_device(self, features: Batch) -> Batch:
        first = self.members[0]
        return features if self.combine or first.transformers else first.on_device(features)

    def run(self, features: Batch, needs: Set[Need]) -> Outputs:
        each_needs: set[Need] = {"probs", "embeddings"} if "embeddings" in needs else {"probs"}
        each = [member.run(member.features(features), each_needs) for member in self.members]
        members = self.spread(torch.stack([outputs["probs"] for outputs in each], dim=1))
        outputs: Outputs = {need: members for need in needs if isinstance(need, int)}
        outputs["probs"] = members.mean(dim=1)
        if self.combine:
            outputs["probs"] = self.spread(members.new_tensor(self.combine(features)))
        if "embeddings" in needs:
            outputs["embeddings"] = torch.cat([outputs["embeddings"] for outputs in each], dim=1)
        return outputs
