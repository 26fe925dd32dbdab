"""Learners in threads: none waits for another, and none loses labels."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch.nn.functional as F
from numpy.testing import assert_array_equal
from sklearn.linear_model import LogisticRegression
from skorch.callbacks import Callback
from torch import nn

from skactive import ActiveLearner
from skactive._utils.seeds import seeded
from skactive.models import CNNClassifier, SmallCNN
from skactive.strategies import LPDR
from tests.nets import Functional, Residual, as_net, selu

TIMEOUT = 30  # Only a failing test waits this long.


def in_a_thread(function, *arguments):
    """Fails where a deadlock would hang."""
    results = []
    thread = threading.Thread(target=lambda: results.append(function(*arguments)), daemon=True)
    thread.start()
    thread.join(TIMEOUT)
    return results[0]


@pytest.mark.parametrize(("method", "n_labels"), [("teach", 70), ("fit", 20)])
def test_a_query_that_ends_late_leaves_the_next_round_alone(method, n_labels, flat_digits):
    X, y = flat_digits

    class Overtaken(LPDR):
        def select(self, candidates, n_instances, context):
            in_a_thread(getattr(learner, method), X[50:70], y[50:70])
            return range(n_instances)

    learner = ActiveLearner(LogisticRegression(), Overtaken(sigma=0.01), random_state=0)
    expected = ActiveLearner(LogisticRegression(), LPDR(sigma=0.01), random_state=0)
    picks = learner.fit(X[:50], y[:50]).query(X, 5)
    assert_array_equal(picks, expected.fit(X[:50], y[:50]).query(X, 5))
    assert len(learner.y_) == n_labels
    assert not hasattr(learner, "query_info_")
    assert learner.teach(X[:1], y[:1]).strategy_.sigma_ == 0.01


def test_labels_taught_at_the_same_time_are_all_kept(flat_digits):
    X, y = flat_digits
    learner = ActiveLearner(LogisticRegression()).fit(X[:20], y[:20])
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda i: learner.teach(X[i : i + 5], y[i : i + 5]), range(20, 100, 5)))
    assert sorted(learner.y_) == sorted(y[:100])


def test_an_estimator_may_use_a_learner_from_its_own_threads(flat_digits):
    class Nested(LogisticRegression):
        def fit(self, X, y):
            self.inner_ = in_a_thread(ActiveLearner(as_net(selu)).fit, X, y)
            return super().fit(X, y)

    X, y = flat_digits
    assert len(ActiveLearner(Nested()).fit(X[:30], y[:30]).estimator_.inner_.y_) == 30


@pytest.mark.parametrize(
    "build",
    [
        lambda **options: as_net(Functional, **options),
        lambda **options: as_net(Residual, **options),
        lambda **options: CNNClassifier(SmallCNN, max_epochs=4, device="cpu", **options),
    ],
)
def test_nets_train_at_the_same_time_as_they_would_alone(build, digit_images):
    X, y = digit_images
    barrier = threading.Barrier(1)

    class Meets(Callback):
        def on_epoch_end(self, net, **kwargs):
            barrier.wait(TIMEOUT)

    def probabilities(seed):
        learner = ActiveLearner(build(callbacks=[Meets()]), random_state=seed)
        return learner.fit(X[:60], y[:60]).predict_proba(X[:50])

    alone, before = list(map(probabilities, range(3))), torch.get_rng_state()
    barrier = threading.Barrier(3)
    with ThreadPoolExecutor(3) as threads:
        assert_array_equal(list(threads.map(probabilities, range(3))), alone)
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize(
    "draw",
    [
        lambda x: nn.Conv2d(3, 4, 3).weight + nn.init.xavier_normal_(torch.empty(4, 3, 3, 3)),
        lambda x: nn.init.trunc_normal_(x.clone()) + nn.init.orthogonal_(x.clone()),
        lambda x: torch.rand(3) + torch.randn(3) + torch.randint(9, (3,)) + torch.randperm(3),
        lambda x: torch.rand_like(x) + torch.randn_like(x) + x.bernoulli(),
        lambda x: F.dropout(x.to(memory_format=torch.channels_last), 0.3),
        lambda x: F.dropout(x.clone(), 0.3, inplace=True) + torch.dropout(x, 0.2, True),
        lambda x: F.dropout2d(x) + F.dropout(x, training=False),
        lambda x: F.alpha_dropout(x, 0.2, True) + F.feature_alpha_dropout(x, 0.4, True),
    ],
)
def test_a_second_thread_draws_what_the_first_would(draw):
    def seeded_draw():
        with seeded(5):
            return draw(torch.linspace(0, 1, 120).view(2, 3, 4, 5))

    expected = seeded_draw()
    with seeded(1):
        before, found = torch.get_rng_state(), in_a_thread(seeded_draw)
        assert torch.equal(torch.get_rng_state(), before)
    torch.testing.assert_close(found, expected)
