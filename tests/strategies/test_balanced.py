"""The balanced strategy: where its batch goes, with any classifier."""

import numpy as np
import pytest
import torch
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from skactive import ActiveLearner
from skactive.strategies import BalancedSampling
from skactive.strategies._similarity import CosineSpace

CLASSIFIERS = [
    LogisticRegression(),
    RandomForestClassifier(10),
    KNeighborsClassifier(3),
    GaussianNB(),
    DecisionTreeClassifier(),
]


def blobs(sizes, seed=0, apart=6):
    return make_blobs(sizes, centers=apart * np.eye(len(sizes)), random_state=seed)


def fitted(X, y, estimator=CLASSIFIERS[0], strategy="balanced", seed=0, **options):
    return ActiveLearner(estimator, strategy, random_state=seed, **options).fit(X, y)


def test_the_score_is_the_corrected_belief_times_what_the_model_misses():
    learner, (pool, _) = fitted(*blobs([24, 8, 3], apart=2)), blobs([20] * 3, 1, apart=2)
    expected = []
    for probs in learner.predict_proba(pool):
        beliefs = probs / [5, 3, 2]
        expected.append(beliefs.max() / beliefs.sum() * (1 - probs[beliefs.argmax()]))
    np.testing.assert_allclose(learner.score_samples(pool), expected)


def test_the_batch_levels_the_label_counts():
    pool, truth = blobs([400] * 4, 1, apart=12)
    picks = fitted(*blobs([30, 14, 6, 3], apart=12)).query(pool, 20)
    # 19 picks raise the last two classes to 14, and the last pick is the search's.
    assert np.bincount(truth[picks[:19]]).tolist() == [0, 0, 8, 11]
    assert (truth[picks[:3]] == 3).all()


def test_cover_is_the_greedy_maximum_of_weighted_likeness():
    generator = torch.Generator().manual_seed(0)
    embeddings, weights = (torch.rand(*shape, generator=generator) for shape in [(33, 5), (30,)])
    points = (space := CosineSpace(embeddings))(embeddings)

    def coverage(rows):
        return weights @ space.kernel(points[:30] @ points[rows].T).amax(dim=1)

    rows = [30, 31, 32]
    for _ in range(6):
        rows.append(max(set(range(30)) - set(rows), key=lambda row: coverage([*rows, row])))
    assert space.cover(points[:30], weights, points[30:], 6).tolist() == rows[3:]


def test_one_long_axis_does_not_decide_who_is_a_neighbour():
    generator = torch.Generator().manual_seed(0)
    embeddings = torch.randn(600, 200, generator=generator)
    embeddings[:, 0] *= 100
    embeddings[:12, 1:30] += 2  # A rare class, strewn along the long axis like all the rest.
    points = CosineSpace(embeddings)(embeddings)
    plain = torch.cdist(embeddings[:12], embeddings).topk(6, largest=False).indices[:, 1:]
    ours = (points[:12] @ points.T).topk(6).indices[:, 1:]
    assert (plain < 12).float().mean() < 0.2 < 0.5 < (ours < 12).float().mean()


def test_neighbours_overrule_strays_in_the_rare_class(monkeypatch):
    rng = np.random.default_rng(0)
    # The model sees only the first feature. By it, the rare rows and the strays look alike.
    X, y = np.c_[[-3, -3, -2, -2, 2], np.zeros(5)], [0, 0, 0, 0, 1]
    rare = rng.normal([0.6, 30], 0.02, (12, 2))
    strays = np.c_[np.full(12, 0.5), -30 - 0.5 * np.arange(12)]
    common = np.c_[rng.normal(-3, 0.1, 600), rng.uniform([-37, 32], [-29, 40], (300, 2)).ravel()]
    pool = np.vstack([rare, strays, common])
    pool[:, 1] *= 10
    learner = fitted(X, y, strategy=BalancedSampling(shortlist=None))
    assert learner.query(pool)[0] in range(12)
    monkeypatch.setattr("skactive.strategies._balanced._NEIGHBOURS", 0)
    assert learner.query(pool)[0] in range(12, 24)


@pytest.mark.parametrize("estimator", CLASSIFIERS, ids=lambda e: type(e).__name__)
def test_rare_classes_get_most_of_the_batch_with_any_classifier(estimator):
    pool, truth = blobs([900, 900, 40, 40], 1)
    picks = fitted(*blobs([25, 25, 3, 3]), estimator).query(pool, 20)
    assert np.bincount(truth[picks], minlength=4)[2:].min() >= 6


@pytest.mark.parametrize("classes", [None, [0, 1, 2]])
@pytest.mark.parametrize("size", [1000, 30_000])
def test_an_unseen_class_is_found_where_the_model_is_sure(classes, size):
    centres = [[0, 0], [4, 0], [-9, 7]]
    pool, truth = make_blobs([size, size, size // 50], centers=centres, random_state=1)
    X, y = make_blobs([15, 15], centers=centres[:2], random_state=0)
    assert 2 not in truth[fitted(X, y, strategy="margin", classes=classes).query(pool, 20)]
    for seed in range(4):
        assert 2 in truth[fitted(X, y, seed=seed, classes=classes).query(pool, 20)]


def test_a_declared_class_that_the_pool_lacks_does_not_take_the_batch():
    pool, truth = blobs([900, 900, 60], 1)
    picks = fitted(*blobs([25, 25, 3]), classes=range(4)).query(pool, 20)
    assert (truth[picks] == 2).sum() >= 15


@pytest.mark.parametrize("n_instances", [1, 3])
def test_a_batch_smaller_than_the_classes_goes_to_the_least_labelled(n_instances):
    X, y = blobs([6] * 17 + [2, 3, 4], apart=12)
    pool, truth = blobs([30] * 20, 1, apart=12)
    picks = [fitted(X, y, seed=seed).query(pool, n_instances) for seed in range(8)]
    assert (truth[picks] >= 17).mean() > 0.8  # The search takes one pick in twenty.


@pytest.mark.parametrize("as_pool", [np.asarray, sparse.csr_array])
def test_copies_wait_until_no_other_row_is_left(as_pool):
    X, y = blobs([20, 3])
    rows = np.vstack([blobs([27, 3], 1)[0], X])
    learner, pool = fitted(as_pool(X), y), as_pool(np.repeat(rows, 40, axis=0))
    for n_instances in (20, 30, 35):
        originals = learner.query(pool, n_instances)[:30] // 40
        assert len(set(originals)) == len(originals)
        assert originals.max() < 30


def test_near_copies_are_not_bought_together():
    rows, _ = blobs([150, 150], 1, apart=2)
    pool = np.repeat(rows, 5, axis=0) + np.random.default_rng(0).normal(0, 1e-3, (1500, 2))
    assert len(set(fitted(*blobs([10, 10], apart=2)).query(pool, 20) // 5)) >= 19


def test_the_features_units_do_not_matter():
    (X, y), (pool, _) = blobs([20, 10, 4], apart=3), blobs([200, 100, 30], 1, apart=3)
    plain, shrunk = (
        fitted(X * scale, y, KNeighborsClassifier()).query(pool * scale, 10)
        for scale in (1, 2.0**-60)
    )
    assert plain.tolist() == shrunk.tolist()


@pytest.mark.parametrize("shortlist", [1, 20, None])
def test_a_large_batch_is_distinct_and_takes_the_whole_rare_class(shortlist):
    pool, truth = blobs([900, 100], 1)
    learner = fitted(*blobs([20, 5]), strategy=BalancedSampling(shortlist=shortlist))
    picks = learner.query(pool, 500)
    assert len(set(picks)) == 500
    assert (truth[picks] == 1).sum() >= 97
