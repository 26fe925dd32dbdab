"""Past 1,000 picks, quicker methods take over. They must pick as the plain ones would."""

from collections import Counter

import numpy as np
import pytest
import torch
from scipy import stats
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression

from skactive import ActiveLearner
from skactive.models import BlockRidge
from skactive.strategies import BatchBALD, _seeding
from tests.contexts import context_of


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    for name in ("strategies._seeding", "strategies._batchbald"):
        monkeypatch.setattr(f"skactive.{name}.MAX_PLAIN_PICKS", 2)
    monkeypatch.setattr("skactive._query._cold_start.MAX_CLUSTERS", 4)
    monkeypatch.setattr(_seeding, "BLOCK_ROWS", 8)


@pytest.mark.parametrize("limit", [2, 1000])
def test_draws_have_the_chances_of_k_means_plus_plus(limit, monkeypatch):
    monkeypatch.setattr(_seeding, "MAX_PLAIN_PICKS", limit)
    places = torch.tensor([0.0, 2, 3, 5, 5.5])
    table, rng = (places[:, None] - places).square(), np.random.default_rng(0)
    draws = (
        _seeding.draw_apart(torch.tensor(0), 3, lambda r, c: table[r][:, c], rng)
        for _ in range(2000)
    )
    found = Counter(tuple(map(int, picks[1:])) for picks in draws)
    chances = {}
    for second in range(1, 5):
        nearest = table[[0, second]].amin(dim=0).double()
        for third in set(range(1, 5)) - {second}:
            chances[second, third] = float(
                table[0, second] / table[0].sum() * nearest[third] / nearest.sum()
            )
    expected = np.array([*chances.values()])
    assert (
        stats.chisquare([found[pair] for pair in chances], 2000 * expected / expected.sum()).pvalue
        > 1e-3
    )


def test_coreset_picks_are_the_plain_ones(monkeypatch, device):
    X, y = make_blobs(500, 5, random_state=0)
    learner = ActiveLearner(BlockRidge(device=device), "coreset").fit(X[:20], y[:20])
    picks = learner.query(X, 100).tolist()
    monkeypatch.setattr(_seeding, "MAX_PLAIN_PICKS", 1000)
    assert picks == learner.query(X, 100).tolist()


@pytest.mark.filterwarnings("ignore:.*only ties rank")
@pytest.mark.parametrize(
    "strategy", ["badge", "coreset", "ldm", BatchBALD(n_configurations=10)], ids=str
)
@pytest.mark.parametrize("n_distinct", [1, 7, 120])
def test_a_whole_pool_can_be_picked_whatever_its_copies(strategy, n_distinct, device):
    X, y = make_blobs(120, 5, random_state=0)
    learner = ActiveLearner(BlockRidge(device=device), strategy, random_state=0).fit(X[:20], y[:20])
    assert sorted(learner.query(np.resize(X[:n_distinct], X.shape), 120)) == list(range(120))


def test_a_first_batch_still_reaches_every_cluster():
    grid = 10 * np.indices((4, 4)).reshape(2, -1).T * [1, 1.1]
    X, y = make_blobs(1600, centers=grid, cluster_std=0.3, random_state=0)
    picks, shares = ActiveLearner(LogisticRegression(), "margin", random_state=0).query(
        X, 16, return_scores=True
    )
    assert sorted(y[picks]) == list(range(16))
    assert shares.sum() == pytest.approx(1)
    assert len(set(ActiveLearner(LogisticRegression(), "margin").query(np.ones((30, 2)), 30))) == 30


@pytest.mark.parametrize("sigma", [1e-3, 0.03, 1])
def test_skipping_rows_far_from_a_boundary_changes_no_vote(sigma, flat_digits, monkeypatch):
    X, y = flat_digits
    context = context_of(ActiveLearner(LogisticRegression()).fit(X[:200], y[:200]), X)
    rows, hypotheses = context.sample(1000), context.hypotheses()
    votes = hypotheses.predict(rows, range(50), sigma)
    flips = (votes != rows.probs.argmax(dim=1)).numpy()
    assert flips.any()
    assert np.array_equal(flips, hypotheses.flip_sigmas(rows, range(50)) < sigma)
    monkeypatch.setattr("skactive._query._hypotheses.MAX_SHIFT", np.inf)
    assert torch.equal(votes, hypotheses.predict(rows, range(50), sigma))
