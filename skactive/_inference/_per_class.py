"""Several labels a row from any classifier: a copy of it for each class."""

from collections.abc import Set
from typing import Any

import numpy as np
import torch
from scipy.special import logit
from sklearn.base import BaseEstimator, ClassifierMixin
from torch import Tensor

from skactive._inference._declarations import GivesModel
from skactive._inference._factory import make_model
from skactive._inference._model import LastLayer, Model, Need, Outputs, Setup, probe_rows
from skactive._inference._store import predict_probs
from skactive._pool import Batch, Pool
from skactive._utils.devices import to_device
from skactive._utils.label_matrix import predicted_matrix

NO_AND_YES = np.arange(2)


class OnePerClass(ClassifierMixin, GivesModel, BaseEstimator):
    """Trained classifiers of yes and no.

    A class that lacks either answer has ``None``, and its share of `shares` as every probability.
    """

    multilabel_ = True

    def __init__(self, estimators: list[Any], shares: np.ndarray) -> None:
        self.estimators = estimators
        self.shares = shares

    @property
    def classes_(self) -> np.ndarray:
        return np.arange(len(self.shares))

    def fit(self, X: Any, y: Any) -> Any:
        raise TypeError("This is a learner's trained model. Fit the learner instead.")

    def predict_proba(self, X: Any) -> np.ndarray:
        pool = Pool(X)
        setup = Setup([], self.classes_, pool, len(pool), seed=0, is_multi_label=True)
        return predict_probs(self._as_model(setup), pool)

    def predict(self, X: Any) -> np.ndarray:
        return predicted_matrix(self.predict_proba(X))

    def _as_model(self, setup: Setup) -> Model:
        return PerClassModel(self, setup)

    def __sklearn_is_fitted__(self) -> bool:
        return True


class PerClassModel(Model):
    """Its member i is every class's member i."""

    def __init__(self, whole: OnePerClass, setup: Setup) -> None:
        features = setup.pool
        if setup.transformers:
            features = Pool(probe_rows(setup.transformers, setup.pool), setup.pool.name)
        self.parts = {
            column: make_model(estimator, NO_AND_YES, features, setup.n_rows, setup.seed)
            for column, estimator in enumerate(whole.estimators)
            if estimator is not None
        }
        first = next(iter(self.parts.values()))
        super().__init__(first.name, whole.classes_, setup)
        self.device = first.device
        self.tolerance = first.tolerance
        self.shares = whole.shares
        self.embeds_input = first.embeds_input

    def run(self, features: Batch, needs: Set[Need]) -> Outputs:
        each: list[Outputs] = []
        for part in self.parts.values():
            has_embeddings = self.embeds_input and bool(each)
            wanted = needs - {"embeddings"} if has_embeddings else needs
            each.append(part.run(part.features(features), wanted))
        outputs: Outputs = {}
        for need in needs:
            found = [own[need] for own in each if need in own]
            outputs[need] = torch.cat(found, dim=1) if need == "embeddings" else self._joined(found)
        return outputs

    def last_layer(self) -> LastLayer:
        layers = [part.last_layer() for part in self.parts.values()]
        rows = [_of_yes(layer.weight)[None] for layer in layers]
        weight = torch.cat(rows) if self.embeds_input else torch.block_diag(*rows)
        biases = [weight.new_zeros(1) if each.bias is None else each.bias for each in layers]
        trained = to_device(np.array([*self.parts]), weight.device)
        weights = weight.new_zeros(self.n_classes, weight.shape[1])
        weights[trained] = weight
        bias = to_device(logit(self.shares), weight.device, weight.dtype)
        bias[trained] = torch.stack([*map(_of_yes, biases)]).to(weight.dtype)
        return LastLayer(weights, bias, to_device(self.columns, weight.device))

    def _joined(self, of_parts: list[Tensor]) -> Tensor:
        like = of_parts[0][..., 1]
        columns = [torch.full_like(like, share) for share in self.shares.tolist()]
        for column, probs in zip(self.parts, of_parts, strict=True):
            columns[column] = probs[..., 1]
        return torch.stack(columns, dim=-1)


def _of_yes(values: Tensor) -> Tensor:
    """Return a layer's part for the log odds, whether it has one output or two."""
    return values[0] if len(values) == 1 else values[1] - values[0]
