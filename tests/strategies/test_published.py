"""Each published strategy against a slow, literal version of its paper."""

import itertools
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.ensemble import BaggingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression

from skactive import ActiveLearner
from skactive.strategies import BADGE, LDM, LPDR, BatchBALD, CoreSet, PowerSampling, TypiClust
from skactive.strategies._batchbald import _Labellings

rng = np.random.default_rng(0)
y = np.arange(12) % 3
X = rng.normal(size=(12, 4)) + np.eye(4)[y]
POOL = rng.normal(size=(40, 4))


def fitted(strategy, estimator=None, seed=0):
    estimator = LogisticRegression() if estimator is None else estimator
    return ActiveLearner(estimator, strategy, random_state=seed).fit(X, y)


def watched(strategy_class, **parameters):
    """A strategy that leaves what `select` was given, and a twin of its generator, in `seen`."""
    seen = SimpleNamespace()

    class Watched(strategy_class):
        def select(self, candidates, n_instances, context):
            context.rng, seen.rng = np.random.default_rng(7), np.random.default_rng(7)
            seen.positions, seen.context = candidates.positions, context
            return super().select(candidates, n_instances, context)

    return Watched(**parameters), seen


def kmeans_plus_plus(distances, first, n, rng):
    picks = [first]
    while len(picks) < n:
        weights = distances[:, picks].min(axis=1) ** 2
        picks.append(rng.choice(len(weights), p=weights / weights.sum()))
    return picks


@pytest.mark.parametrize(
    ("name", "formula"),
    [("margin", lambda p: 1 - (p[-1] - p[-2])), ("least_confidence", lambda p: 1 - p[-1])],
)
def test_scores_from_the_largest_probabilities(name, formula):
    learner = fitted(name)
    expected = np.array([formula(sorted(row)) for row in learner.predict_proba(POOL)])
    np.testing.assert_allclose(learner.score_samples(POOL), expected)
    assert learner.query(POOL, 5).tolist() == np.argsort(-expected)[:5].tolist()


@pytest.mark.parametrize("name", ["margin", "least_confidence"])
def test_rows_are_still_ranked_where_the_top_probability_rounds_to_one(name):
    learner = ActiveLearner(LogisticRegression(), name).fit([[-1, 0], [0, 1], [1, 0]], [0, 1, 2])
    pool = [[300, 0], [100, 0], [200, 0]]
    assert (learner.predict_proba(pool).max(axis=1) == 1).all()
    assert learner.query(pool, 3).tolist() == [1, 2, 0]


def test_badge_is_kmeans_plus_plus_on_the_full_gradients():
    strategy, seen = watched(BADGE)
    picks = (learner := fitted(strategy)).query(POOL, 10)
    rows = POOL[seen.positions]
    probs = learner.predict_proba(rows)
    residuals = np.eye(3)[probs.argmax(axis=1)] - probs
    gradients = np.array([np.outer(r, h).ravel() for r, h in zip(residuals, rows, strict=True)])
    first = np.linalg.norm(gradients, axis=1).argmax()
    expected = kmeans_plus_plus(cdist(gradients, gradients), first, 10, seen.rng)
    assert picks.tolist() == seen.positions[expected].tolist()


@pytest.mark.parametrize("offset", [0, 1000])
def test_coreset_keeps_taking_the_farthest_row(offset):
    centres, expected = X, []
    for _ in range(10):
        expected.append(cdist(POOL, centres).min(axis=1).argmax())
        centres = np.vstack([centres, POOL[expected[-1]]])
    labelled, pool = ((rows + offset).astype(np.float32) for rows in (X, POOL))
    learner = ActiveLearner(FrozenEstimator(LogisticRegression().fit(X, y)), CoreSet())
    assert learner.fit(labelled, y).query(pool, 10).tolist() == expected


def test_coreset_without_labels_still_spreads_out():
    pool = np.repeat(100 * np.eye(4), 10, axis=0) + POOL
    learner = ActiveLearner(FrozenEstimator(LogisticRegression().fit(X, y)), "coreset")
    assert sorted(learner.query(pool, 4) // 10) == [0, 1, 2, 3]


def test_typiclust_cycles_through_large_clusters_with_fewest_labels():
    sizes = [9, 30, 12, 50, 3, 7, 4]  # Two labels and five picks make seven clusters.
    clusters = np.repeat(np.arange(7), sizes)
    points = 1000 * np.eye(7)[clusters] + np.random.default_rng(1).normal(size=(sum(sizes), 7))
    labelled = [np.flatnonzero(clusters == cluster)[0] for cluster in (3, 0)]
    taken = list(labelled)
    for cluster in [1, 2, 5, 3, 0]:
        rows = np.setdiff1d(np.flatnonzero(clusters == cluster), taken)
        nearest = np.sort(cdist(points[rows], points[rows], "sqeuclidean"))[:, 1:]
        taken.append(rows[nearest[:, : min(20, len(rows) // 2)].mean(axis=1).argmin()])
    learner = ActiveLearner(LogisticRegression(), TypiClust(), random_state=0)
    picks = learner.fit(points[labelled], [0, 1]).query(points, 5, exclude=labelled)
    assert picks.tolist() == taken[2:]


def joint_entropy(members, rows):
    labellings = itertools.product(range(members.shape[2]), repeat=len(rows))
    return stats.entropy([members[:, rows, labels].prod(axis=1).mean() for labels in labellings])


def test_batchbald_greedily_maximises_the_joint_information():
    committee = BaggingClassifier(LogisticRegression(C=30), 6, max_features=2, bootstrap=False)
    learner = fitted(BatchBALD(shortlist=None), committee)
    parts = zip(learner.estimator_, learner.estimator_.estimators_features_, strict=True)
    members = np.array([member.predict_proba(POOL[:15, columns]) for member, columns in parts])

    def information(rows):
        return joint_entropy(members, rows) - stats.entropy(members[:, rows], axis=2).mean(0).sum()

    expected = []
    for _ in range(4):
        left = (row for row in range(15) if row not in expected)
        expected.append(max(left, key=lambda row: information([*expected, row])))
    assert learner.query(POOL[:15], 4).tolist() == expected
    assert expected != np.argsort(-learner.score_samples(POOL[:15]))[:4].tolist()


def test_batchbald_sampled_labellings_estimate_the_exact_entropy():
    members = np.random.default_rng(0).dirichlet([0.5] * 3, size=(8, 20))
    probs = torch.tensor(members, dtype=torch.float32)
    exact, sampled = (
        _Labellings(torch.zeros(1, 8), limit, np.random.default_rng(0)) for limit in (3**9, 4000)
    )
    for row, labellings in itertools.product(range(9), (exact, sampled)):
        labellings.extend(probs[:, row])
    assert sampled.sampled
    assert not exact.sampled
    estimate, truth = (each.conditional_entropy(probs)[9:] for each in (sampled, exact))
    np.testing.assert_allclose(estimate, truth, atol=0.015)


@pytest.mark.parametrize("beta", [1, 2])
def test_power_sampling_draws_without_replacement_in_proportion_to_a_power(beta):
    class Shortlist(list):
        scores = np.array([3.0, 2.0, 1.0, 0.0, -1.0])

    context = SimpleNamespace(rng=np.random.default_rng(0))
    draws = [PowerSampling(beta=beta).select(Shortlist(range(5)), 3, context) for _ in range(4000)]
    counts, weights = Counter(map(tuple, draws)), Shortlist.scores[:3] ** beta
    orders = list(itertools.permutations(range(3)))
    chances = [
        weights[a] / weights.sum() * weights[b] / weights[[b, c]].sum() for a, b, c in orders
    ]
    assert set(counts) == set(orders)
    assert stats.chisquare([counts[o] for o in orders], 4000 * np.array(chances)).pvalue > 0.001


def test_power_sampling_has_its_strategy_s_scores_and_carries_its_state():
    inner = LPDR(sigma=0.5, n_hypotheses=10)
    plain, power = fitted(inner), fitted(PowerSampling(strategy=inner))
    for learner in (plain, power):
        learner.query(POOL, 4)
        learner.teach(POOL[:3], [0, 1, 2])
    assert power.strategy_.sigma_ == plain.strategy_.sigma_ != 0.5
    np.testing.assert_array_equal(power.score_samples(POOL), plain.score_samples(POOL))


@pytest.mark.parametrize("max_draws", [None, 4])
def test_ldm_follows_the_paper_s_two_loops(max_draws):
    strategy, seen = watched(LDM, patience=3, max_draws=max_draws)
    picks, scores = fitted(strategy).query(POOL, 6, return_scores=True)
    rows = seen.context.sample(len(POOL))
    hypotheses, trained = seen.context.hypotheses(), rows.probs.argmax(dim=1)

    least, numbers = np.ones(len(POOL)), itertools.count()
    for sigma in 10 ** np.linspace(-5, 0, 51):
        in_vain = drawn = 0
        while in_vain < 3 and drawn != max_draws:
            votes = hypotheses.predict(rows, [next(numbers)], [sigma])
            flipped = rows.positions[(votes[0] != trained).numpy()]
            rho, drawn = len(flipped) / len(POOL), drawn + 1
            in_vain = 0 if (least[flipped] > rho).any() else in_vain + 1
            least[flipped] = np.minimum(least[flipped], rho)
    np.testing.assert_allclose(scores, 1 - least[picks], atol=1e-6)

    least, points = least[seen.positions], POOL[seen.positions]
    gamma = np.exp(-np.maximum(least - least[6], 0) / least[6])
    gamma[6:] = np.minimum(1, gamma[6:] * 6 / gamma[6:].sum())
    distances = gamma[:, None] * cdist(points, points, "cosine")
    assert picks.tolist() == seen.positions[kmeans_plus_plus(distances, 0, 6, seen.rng)].tolist()
