"""scikit-learn classifiers, and its own committees: forests, bagging and voting."""

from collections.abc import Iterator, Set
from functools import cache
from typing import Any

import numpy as np
import torch
from scipy import sparse, special
from sklearn.ensemble import (
    BaggingClassifier,
    ExtraTreesClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.neural_network import MLPClassifier
from torch import Tensor

from skactive._inference._model import (
    MAX_SPARSE_COLUMNS,
    LastLayer,
    Model,
    Need,
    Outputs,
    Setup,
    as_matrix,
    features_as_embeddings,
)
from skactive._inference._multi_label import yes_probabilities
from skactive._inference._placement import holds_net
from skactive._pool import Batch, n_rows, to_host
from skactive._utils.devices import to_device

_ACTIVATIONS: dict[str, Any] = {
    "identity": np.asarray,
    "logistic": special.expit,
    "relu": lambda values: np.maximum(values, 0),
    "tanh": np.tanh,
}
SUM_TOLERANCE = 0.02  # Enough for a net that computes in bfloat16.


class SklearnModel(Model):
    """Any classifier with ``predict_proba``."""

    def __init__(self, estimator: Any, setup: Setup) -> None:
        super().__init__(type(estimator).__name__, estimator.classes_, setup)
        self.estimator = estimator
        self.embeds_input = not isinstance(estimator, MLPClassifier)
        self._saw_sparse = False
        self._holds_net = holds_net(estimator)

    def run(self, features: Batch, needs: Set[Need]) -> Outputs:
        X = to_host(features)
        self._saw_sparse = sparse.issparse(features)

        @cache
        def probs() -> Tensor:
            return self.spread(torch.from_numpy(self._probabilities(self.estimator, X)))

        outputs: Outputs = {}
        for need in needs:
            if need == "probs":
                outputs[need] = probs()
            elif need == "embeddings":
                hidden = not self.embeds_input
                outputs[need] = self._hidden(X) if hidden else features_as_embeddings(X, probs)
            else:
                probs()  # The members would not check the rows as the committee does.
                members = np.stack(list(self._members(X, int(need))), axis=1)
                outputs[need] = self.spread(torch.from_numpy(members))
        return outputs

    def _probabilities(self, estimator: Any, X: Batch) -> np.ndarray:
        """Return what ``predict_proba`` gives, unless that is something else, such as logits."""
        if self.is_multi_label:
            return yes_probabilities(estimator.predict_proba(X), self.estimator.classes_)
        probs = np.array(estimator.predict_proba(X))
        is_wrong = probs.min(axis=1) < 0
        if self._holds_net:  # Others' sums can be off by rounding, as naive Bayes's are.
            is_wrong |= abs(probs.sum(axis=1) - 1) > SUM_TOLERANCE
        if is_wrong.any():
            raise ValueError(
                f"{type(estimator).__name__}.predict_proba gave {probs[is_wrong][0].round(3)}, "
                "which are not probabilities. If a skorch net inside it returns logits, give that "
                "net criterion=torch.nn.CrossEntropyLoss, or use skactive.models.CNNClassifier."
            )
        return probs

    def _hidden(self, X: Batch) -> Tensor:
        mlp = self.estimator
        values = X if sparse.issparse(X) else as_matrix(X)
        for weight, bias in zip(mlp.coefs_[:-1], mlp.intercepts_[:-1], strict=True):
            values = _ACTIVATIONS[mlp.activation](values @ weight + bias)
        return torch.from_numpy(as_matrix(values))

    def _members(self, X: Batch, n_passes: int) -> Iterator[np.ndarray]:
        committee = self.estimator
        if isinstance(committee, VotingClassifier):
            inputs = [X] * len(committee.estimators_)
        elif isinstance(committee, RandomForestClassifier | ExtraTreesClassifier):
            inputs = [X if sparse.issparse(X) else np.asarray(X)] * len(committee.estimators_)
        elif isinstance(committee, BaggingClassifier):
            array = X if sparse.issparse(X) else np.asarray(X)
            inputs = (array[:, columns] for columns in committee.estimators_features_)  # type: ignore[assignment]
        else:
            raise self.identical_members_error(n_passes)
        # All these members were trained on positions in the committee's classes.
        for member, rows in zip(committee.estimators_, inputs, strict=True):
            probs = np.zeros((n_rows(X), len(self.columns)))
            if self.is_multi_label:
                probs = self._probabilities(member, rows)
            elif hasattr(member, "predict_proba"):
                probs[:, member.classes_.astype(int)] = self._probabilities(member, rows)
            else:
                probs[np.arange(len(probs)), member.predict(rows).astype(int)] = 1
            yield probs

    def last_layer(self) -> LastLayer:
        estimator = self.estimator
        if isinstance(estimator, MLPClassifier):
            weight, bias = estimator.coefs_[-1].T, estimator.intercepts_[-1]
        elif hasattr(estimator, "coef_") and hasattr(estimator, "intercept_"):
            weight, bias = as_matrix(estimator.coef_), estimator.intercept_
        else:
            return super().last_layer()
        is_binary = len(self.columns) == 2 and not self.is_multi_label
        if len(weight) != (1 if is_binary else len(self.columns)):
            return super().last_layer()  # One-against-one, whose rows are not classes.
        if weight.shape[1] > MAX_SPARSE_COLUMNS and self._saw_sparse:
            raise ValueError(
                f"This strategy would make sparse rows of {weight.shape[1]:,} columns dense. Put "
                'TruncatedSVD before the classifier, or use strategy="margin".'
            )
        has_bias = getattr(estimator, "fit_intercept", True)
        return LastLayer(
            to_device(weight, self.device),
            to_device(bias, self.device) if has_bias else None,
            to_device(self.columns, self.device),
        )
