"""What users override is what runs."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.tree import ExtraTreeClassifier
from skorch import NeuralNetClassifier
from torch import nn

from skactive import ActiveLearner, Ensemble, EVTRescaler, load, save
from skactive.models import CNNClassifier
from tests.contexts import context_of
from tests.nets import MLP, as_net

NET = {"criterion": nn.CrossEntropyLoss, "lr": 0.5, "verbose": 0}


@pytest.fixture
def X(flat_digits):
    return flat_digits[0][:400]


@pytest.fixture
def y(flat_digits):
    return flat_digits[1][:400]


class Smoothed:
    def predict_proba(self, X):
        return super().predict_proba(X) / 2 + 0.05


class Flipping(NeuralNetClassifier):
    def forward_iter(self, X, **options):
        return (logits.flip(1) for logits in super().forward_iter(X, **options))


@pytest.mark.parametrize(
    "member",
    [
        type("Net", (Smoothed, NeuralNetClassifier), {})(MLP, **NET),
        type("Ours", (Smoothed, CNNClassifier), {})(MLP, max_epochs=3),
        type("Tree", (Smoothed, ExtraTreeClassifier), {})(),
        Flipping(MLP, **NET),
    ],
)
def test_an_ensemble_uses_its_members_own_probabilities(member, X, y):
    learner = ActiveLearner(Ensemble(member, 2), "bald").fit(X[:100], y[:100])
    probs = np.array([each.predict_proba(X) for each in learner.estimator_.estimators_])
    assert_allclose(learner.estimator_.predict_proba(X), probs.mean(axis=0), atol=1e-6)
    assert_allclose(context_of(learner, X).sample(400).members(2), probs, atol=1e-6)


def test_an_ensembles_own_fit_and_probabilities_are_used(X, y):
    class Mine(Smoothed, Ensemble):
        def fit(self, X, y):
            return super().fit(X[:50], y[:50])

    learner = ActiveLearner(Mine(ExtraTreeClassifier(), 2), "entropy").fit(X, y)
    assert learner.estimator_.estimators_[0].tree_.n_node_samples[0] == 50
    assert_allclose(learner.score_samples(X), stats.entropy(learner.estimator_.predict_proba(X).T))


@pytest.mark.parametrize(
    ("base", "arguments", "options"),
    [
        (LogisticRegression, [], {}),
        (NeuralNetClassifier, [MLP], NET),
        (CNNClassifier, [MLP], {"max_epochs": 1}),
    ],
)
def test_an_estimators_own_predict_is_used(base, arguments, options, X, y):
    class Contrary(base):
        def predict(self, X):
            return self.classes_[self.predict_proba(X).argmin(axis=1)]

    names = np.array(list("abcdefghij"))
    learner = ActiveLearner(Contrary(*arguments, **options)).fit(X[:100], names[y[:100]])
    assert_array_equal(learner.predict(X), names[learner.predict_proba(X).argmin(axis=1)])


@pytest.mark.parametrize("final", [LogisticRegression(), as_net(MLP)])
def test_a_pipelines_own_probabilities_are_used(final, X, y):
    pipeline = type("Mine", (Smoothed, Pipeline), {})([("final", final)])
    learner = ActiveLearner(pipeline).fit(X[:100], y[:100])
    assert_allclose(learner.predict_proba(X), learner.estimator_.predict_proba(X))


class OwnKeys(EVTRescaler):
    def score_samples(self, X):
        return super().score_samples(X) + 1e6 * (X[:, 1] == 3)


class OwnTransform(EVTRescaler):
    def transform(self, X):
        return -X[:, :1]


class OwnFit(EVTRescaler):
    def fit(self, X, y=None):
        return super().fit(X[::2])


@pytest.mark.parametrize(
    ("kind", "method"),
    [(OwnKeys, "score_samples"), (OwnTransform, "transform"), (OwnFit, "score_samples")],
)
def test_a_rescalers_own_methods_rank_the_pool(kind, method, X, y, tmp_path):
    learner = ActiveLearner(LogisticRegression(), "entropy", rescaler=kind()).fit(X[:50], y[:50])
    table = np.column_stack([learner.score_samples(X), learner.predict(X)])
    alone = kind(upper=np.log(10)).fit(table)
    picks, keys = learner.query(X, 20, return_scores=True)
    assert_array_equal(picks, np.argsort(-getattr(alone, method)(table).ravel())[:20])
    assert_allclose(keys, getattr(alone, method)(table).ravel()[picks])
    save(learner, tmp_path / "learner")
    loaded = load(tmp_path / "learner", trusted=[f"{__name__}.{kind.__name__}"])
    assert loaded.rescaler_.class_counts_ == alone.class_counts_


class TwoHeads(nn.Module):
    def __init__(self, gives):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(64, 32), nn.ReLU(), nn.Dropout())
        self.head, self.gives = nn.Linear(32, 10), gives
        self.aside = nn.Sequential(nn.Linear(64, 3), nn.Linear(3, 1 if gives == "tempered" else 10))

    def forward(self, x):
        logits, aside = self.head(self.body(x)), self.aside(x)
        return {
            "tuple": (logits, aside),
            "tempered": logits / (1 + aside.abs()),
            "dict": {"aside": aside, "logits": logits},
            "object": SimpleNamespace(logits=logits),
        }[self.gives]


@pytest.mark.parametrize("kind", [as_net, CNNClassifier])
@pytest.mark.parametrize("gives", ["tuple", "tempered", "dict", "object"])
def test_embeddings_come_from_the_head_that_classifies(kind, gives, X, y):
    learner = ActiveLearner(kind(TwoHeads(gives), max_epochs=3), "lpdr").fit(X[:100], y[:100])
    with torch.no_grad():
        expected = learner.estimator_.module_.cpu().eval().body(torch.tensor(X))
    rows = context_of(learner, X).sample(400)
    rows.members(3)
    assert_allclose(rows.embeddings, expected, atol=1e-5)
    assert len(learner.query(X, 3)) == 3


def test_a_predict_that_replaces_none_is_no_rule_of_its_own():
    class Plain(BaseEstimator):
        def fit(self, X, y):
            self.classes_ = np.unique(y)
            return self

        def predict_proba(self, X):
            return np.tile([0.2, 0.8], (len(X), 1))

        def predict(self, X):
            return np.ones(len(X))  # Column numbers, as a plain wrapper of a net may give.

    assert ActiveLearner(Plain()).fit([[0], [1]], ["a", "b"]).predict([[0]]).tolist() == ["b"]
