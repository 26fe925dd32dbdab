"""Every short cut against the slow, obvious loop."""

import copy
from unittest import mock

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn import ensemble
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Perceptron, SGDClassifier
from sklearn.naive_bayes import GaussianNB
from torch import nn

from skactive import ActiveLearner, Ensemble, EVTRescaler
from skactive._inference._factory import make_model
from skactive._inference._store import OutputStore
from skactive._pool._pool import Pool
from skactive._query._rows import Rows
from skactive.models import SCNN, CNNClassifier, ResNet18, WideResNet
from skactive.strategies import BALD, Entropy, VariationRatio
from tests import nets
from tests.contexts import context_of
from tests.nets import MLP, as_net

MODULES = {
    "mlp": MLP,
    "functional": nets.Functional,
    "residual": nets.Residual,
    "in place": nets.InPlace,
    "sequence first": nets.SequenceFirst,
    "selu": nets.selu,
    "scnn": lambda: SCNN((1, 8, 8), 10),
    "wide": lambda: WideResNet((1, 8, 8), 10, depth=10, width=1),
}


def rows_for(net, X, n_rows=10_000):
    model = make_model(FrozenEstimator(net), np.arange(10), Pool(X), n_rows, seed=0)
    return model, Rows(OutputStore(model, Pool(X), {"probs"}), np.arange(len(X)), 0)


def slow_pass(module, X, masks, number):
    """One row at a time through an untouched module, with torch's dropout given our masks."""
    site = 0

    def dropout(values, p=0.5, training=True, inplace=False):
        nonlocal site
        kept = torch.tensor(masks.kept(site, values.shape)[number], device=values.device)
        site += 1
        return values.mul_(kept / (1 - p)) if inplace else values * kept / (1 - p)

    def alpha_dropout(values, p=0.5, training=False, inplace=False):
        floor = -1.0507009873554805 * 1.6732632423543772
        dropped = dropout(values - floor, p) * (1 - p) + floor
        return (dropped - p * floor) / ((1 - p) * (1 + p * floor**2)) ** 0.5

    probs = []
    with mock.patch.multiple(F, dropout=dropout, dropout2d=dropout, alpha_dropout=alpha_dropout):
        for row in X:
            site = 0
            output = module(row[None].clone())
            probs.append((output[0] if isinstance(output, tuple) else output).softmax(1))
    return torch.cat(probs)


@pytest.mark.parametrize("name", MODULES)
@pytest.mark.parametrize("tiny_budgets", [False, True])
def test_passes_equal_the_slow_loop(name, tiny_budgets, digit_images, device, monkeypatch):
    if tiny_budgets:
        monkeypatch.setattr("skactive._inference._net.CPU_BATCH_BYTES", 3000)
        monkeypatch.setattr("skactive._inference._dropout.CPU_CACHE_BYTES", 0)
    X, y = digit_images
    net = as_net(MODULES[name], max_epochs=3, device=device)
    net = ActiveLearner(net, random_state=0).fit(X[:60], y[:60]).estimator_
    pool = X[100:123].copy()
    model, rows = rows_for(net, pool)
    members, tolerance = rows.members(4), 1e-5 if device == "cpu" else 5e-3
    assert_array_equal(pool, X[100:123])

    module, inputs = (
        copy.deepcopy(net.module_).eval().requires_grad_(False),
        torch.tensor(pool, device=device),
    )
    expected = torch.stack([slow_pass(module, inputs, model._plan(4).masks, n) for n in range(4)])
    assert_allclose(members.cpu(), expected.cpu(), atol=tolerance)
    assert_allclose(rows.probs.cpu(), net.predict_proba(pool.copy()), atol=tolerance)
    assert not torch.allclose(members[0], members[1])


@pytest.mark.parametrize(
    ("name", "shared", "folded"),
    [
        ("mlp", True, True),
        ("functional", True, True),
        ("scnn", True, True),
        ("residual", True, False),
        ("selu", True, False),
        ("in place", False, False),
    ],
)
def test_short_cuts_are_taken_where_they_hold(name, shared, folded, digit_images):
    model, _ = rows_for(as_net(MODULES[name]()).initialize(), digit_images[0][:9])
    plan = model._plan(3)
    assert (plan.shared, plan.folded is not None) == (shared, folded)


@pytest.mark.parametrize(
    ("module", "left"),
    [(lambda: ResNet18((1, 8, 8), 10), 0), (nets.Functional, 0), (nets.Residual, 1)],
)
def test_batch_norm_is_folded_unless_the_convolution_has_another_reader(module, left, digit_images):
    model, rows = rows_for(as_net(module()).initialize(), digit_images[0][:9])
    assert model.reader is not model._untuned
    with mock.patch.object(torch, "batch_norm", wraps=torch.batch_norm) as batch_norm:
        _ = rows.probs
    assert batch_norm.call_count == left


def test_masks_keep_units_at_the_right_rate(digit_images):
    model, _ = rows_for(as_net(MLP, module__rate=0.3).initialize(), digit_images[0][:9])
    assert model._plan(500).masks.kept(0, (1, 24)).mean() == pytest.approx(0.7, abs=0.02)


@pytest.mark.parametrize("strategy", ["entropy", "bald", "variation_ratio", "lpdr"])
def test_the_trunk_runs_once_a_row(strategy, digit_images):
    X, y = digit_images
    learner = ActiveLearner(as_net(nets.Functional), strategy, rescaler=EVTRescaler()).fit(
        X[:30], y[:30]
    )
    counts = []
    learner.estimator_.module_.convolve.register_forward_hook(lambda _, i, o: counts.append(len(o)))
    learner.query(np.concatenate([X, X]), 10)
    assert 2 * len(X) <= sum(counts) < 2 * len(X) + 150


@pytest.mark.parametrize("strategy", ["random", "entropy", "bald", "variation_ratio", "lpdr"])
def test_the_chunk_size_changes_nothing(strategy, digit_images, device, monkeypatch):
    X, y = digit_images
    net = CNNClassifier(module__channels=(4, 4), max_epochs=15, lr=0.01, device=device)
    learner = ActiveLearner(net, strategy, rescaler=EVTRescaler(), random_state=0).fit(
        X[:60], y[:60]
    )
    scores, picks = learner.score_samples(X[:500]), learner.query(X[:500], 10, exclude=[7])
    monkeypatch.setattr("skactive._inference._store.MAX_CHUNK_ROWS", 37)
    monkeypatch.setattr("skactive._query._collector.BUFFER_ROWS", 50)
    monkeypatch.setattr("skactive._pool._pool.BLOCK_BYTES", 256 * 101)
    assert_allclose(learner.score_samples(X[:500]), scores, atol=1e-5)
    assert_array_equal(learner.query(X[:500], 10, exclude=[7]), picks)


@pytest.mark.parametrize("strategy", ["bald", "variation_ratio", Entropy(n_passes=5)])
@pytest.mark.parametrize(
    "estimator",
    [
        as_net(MLP, module__rate=0),
        as_net(nn.Linear(64, 10)),
        LogisticRegression(),
        Ensemble(LogisticRegression(), 2),
        ensemble.GradientBoostingClassifier(n_estimators=1),
    ],
)
def test_a_model_that_cannot_vary_is_refused(strategy, estimator, flat_digits):
    X, y = flat_digits
    with pytest.raises(ValueError, match="predictions that vary"):
        ActiveLearner(estimator, strategy).fit(X[:30], y[:30]).query(X)


def test_dropout_that_does_not_reach_the_output_is_refused(flat_digits):
    class Unused(MLP):
        def forward(self, x):
            return self.last(self.hidden(x)), self.dropout(x)

    X, y = flat_digits
    with pytest.raises(ValueError, match="25 passes through Unused were identical"):
        ActiveLearner(as_net(Unused), "bald").fit(X[:30], y[:30]).query(X)


def member_probabilities(committee, X):
    features = getattr(committee, "estimators_features_", [slice(None)] * 4)
    probs = np.zeros((len(committee.estimators_), len(X), 10))
    for each, member, columns in zip(probs, committee.estimators_, features, strict=False):
        if hasattr(member, "predict_proba"):
            each[:, member.classes_.astype(int)] = member.predict_proba(X[:, columns])
        else:
            each[range(len(X)), member.predict(X[:, columns])] = 1
    assert_allclose(probs.mean(axis=0), committee.predict_proba(X), atol=1e-6)
    return probs


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "committee",
    [
        Ensemble(as_net(MLP), 3),
        ensemble.RandomForestClassifier(4),
        ensemble.BaggingClassifier(LogisticRegression(), 4, max_features=0.5),
        ensemble.BaggingClassifier(Perceptron(), 4),
        ensemble.VotingClassifier(
            [("a", GaussianNB()), ("b", LogisticRegression())], voting="soft"
        ),
    ],
)
def test_committees_give_their_members(committee, flat_digits):
    X, y = flat_digits[0][:200], flat_digits[1]
    learner = ActiveLearner(committee, BALD(), random_state=0).fit(X[:25], y[:25])
    probs = member_probabilities(learner.estimator_, X)
    bald = stats.entropy(probs.mean(axis=0), axis=1) - stats.entropy(probs, axis=2).mean(axis=0)
    assert_allclose(learner.score_samples(X), bald, atol=1e-5)
    ratio = 1 - stats.mode(probs.argmax(axis=2)).count / len(probs)
    assert_allclose(
        learner.set_params(strategy=VariationRatio()).score_samples(X), ratio, atol=1e-6
    )
    picks = learner.query(X, 20)
    entropy = stats.entropy(probs.mean(axis=0), axis=1)
    best = np.lexsort([-entropy, -ratio])[:20]
    assert_allclose([ratio[picks], entropy[picks]], [ratio[best], entropy[best]], atol=1e-6)


def test_running_out_of_memory_makes_chunks_smaller(flat_digits):
    class Cramped(MLP):
        def forward(self, x):
            if len(x) > 40:
                raise torch.OutOfMemoryError
            return super().forward(x)

    class CrampedBALD(BALD):
        def score(self, chunk):
            if len(chunk) > 100:
                raise torch.OutOfMemoryError
            return super().score(chunk)

    X, y = flat_digits
    roomy, cramped = (
        ActiveLearner(as_net(module), strategy, random_state=0).fit(X[:30], y[:30]).query(X, 5)
        for module, strategy in [(MLP, BALD()), (Cramped, CrampedBALD())]
    )
    assert_array_equal(cramped, roomy)


def test_reduced_precision_is_used_only_when_asked_for(digit_images):
    X, y = digit_images
    learner = ActiveLearner(as_net(nets.Functional), "bald", random_state=0).fit(X[:50], y[:50])
    full = learner.score_samples(X)
    with torch.autocast("cpu", torch.bfloat16):
        reduced = learner.score_samples(X)
        assert len(learner.set_params(strategy="lpdr").query(X, 3)) == 3
    assert 1e-5 < abs(reduced - full).max() < 0.02


def test_a_module_that_draws_numbers_in_eval_leaves_the_generator_alone(flat_digits):
    class LayerDrop(MLP):
        def forward(self, x):
            is_skipped = torch.rand(()) < 0.1
            return super().forward(0 * x if self.training and is_skipped else x)

    X, y = flat_digits
    learner = ActiveLearner(as_net(LayerDrop), "bald").fit(X[:30], y[:30])
    before = torch.get_rng_state()
    assert_array_equal(learner.score_samples(X), learner.score_samples(X))
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize("name", ["functional", "residual", "in place"])
def test_passes_and_hypotheses_never_wait_for_the_device(name, digit_images, device):
    X, y = digit_images
    net = as_net(MODULES[name], max_epochs=1, device=device)
    learner = ActiveLearner(net, random_state=0).fit(X[:20], y[:20])
    context = context_of(learner, X)
    rows, hypotheses = context.sample(64), context.hypotheses()
    rows.members(5)  # Plans the passes, which is done once a query.

    def waits(work):
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
            work()
        return {event.name for event in profile.events()} & {"aten::item", "aten::nonzero"}

    assert waits(lambda: bool(rows.probs.sum())) == {"aten::item"}
    assert not waits(lambda: context._store.model.run(X[:50], {5}))
    if device != "cpu":  # There, it pays to look for the rows that cannot flip.
        assert not waits(lambda: hypotheses.predict(rows, range(10), 0.1))


def test_masks_are_shared_when_a_sequence_is_as_long_as_the_probe(digit_images):
    rows = np.repeat(digit_images[0][:1, :, :5], 4, axis=0)
    members = rows_for(as_net(nets.SequenceFirst).initialize(), rows)[1].members(3)
    assert_allclose(members, members[:, :1].expand(-1, 4, -1), atol=1e-6)


def test_very_wide_sparse_rows_are_never_made_dense():
    X = sparse.random(60, 2**20, 2e-5, "csr", random_state=np.random.default_rng(0))
    learner = ActiveLearner(SGDClassifier("log_loss", max_iter=5, tol=None), "lpdr")
    learner.fit(X[:10], [0, 1] * 5)
    embeddings = context_of(learner, X).sample(60).embeddings
    assert_allclose(embeddings.norm(dim=1), sparse.linalg.norm(X, axis=1), rtol=0.25)
    with pytest.raises(ValueError, match="TruncatedSVD"):
        learner.query(X)
