"""The features and the head that the folder job uses."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_classification
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize

from skactive import ActiveLearner, load, save
from skactive.models import BlockRidge, PoolFeatures, _ridge
from skactive.strategies import STRATEGIES
from tests.contexts import context_of


@pytest.fixture(scope="module")
def blocks(flat_digits):
    X, y = flat_digits
    return {"noise": np.random.default_rng(0).normal(size=(len(X), 150)), "pixels": X}, y


def some(blocks, rows):
    return {name: values[rows] for name, values in blocks.items()}


def test_whitening_is_that_of_a_whole_decomposition(flat_digits, device):
    X = flat_digits[0].astype(float)
    points = normalize((X - X.mean(axis=0)) / (X.std(axis=0) + X.std(axis=0).mean() / 10))
    left, lengths, _ = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    floor = (30 / len(X) * lengths[0]) ** 2
    expected = normalize(left * lengths / (lengths**2 + floor) ** 0.375)
    found = PoolFeatures(n_neighbors=0, device=device).fit_transform(X)
    assert_allclose(found[:99] @ found.T, expected[:99] @ expected.T, atol=2e-3)


def test_a_new_row_gains_its_neighbours_in_its_block_and_in_all(blocks, device):
    pool, new = some(blocks[0], slice(1000)), some(blocks[0], slice(1000, 1005))
    plain = PoolFeatures(n_neighbors=0, device=device).fit(pool)
    others, points = (plain.transform(rows).reshape(-1, 2, 128) for rows in (pool, new))
    found = PoolFeatures(n_neighbors=7, device=device).fit(pool).transform(new).reshape(5, 2, 128)
    for point, result in zip(points, found, strict=True):
        cosines = (others * point).sum(axis=2)
        for block in range(2):
            near = np.r_[np.argsort(-cosines[:, block])[:7], np.argsort(-cosines.sum(axis=1))[:7]]
            expected = point[block] + others[near, block].mean(axis=0)
            assert_allclose(result[block], expected / np.linalg.norm(expected), atol=1e-4)


def test_only_a_bounded_sample_is_kept_and_other_blocks_are_refused(blocks):
    features = PoolFeatures(max_samples=300).fit(blocks[0])
    assert features.samples_.shape == (300, 2, 128)
    with pytest.raises(ValueError, match="but the pool had"):
        features.transform({"pixels": blocks[0]["pixels"]})


@pytest.mark.parametrize("n_labels", [30, 200])  # Fewer than the features, and more.
def test_the_head_is_ridge_regression_and_leaves_labels_out_exactly(
    n_labels, flat_digits, monkeypatch, device
):
    X, y = flat_digits[0][:n_labels].astype(float), flat_digits[1][:n_labels]
    seen, given = [], np.linspace(1, 3, n_labels)
    monkeypatch.setattr(_ridge, "_sharpness", lambda scores, _: seen.append(scores.cpu()) or 1.0)
    head = BlockRidge(alpha=0.3, device=device).fit(X, y, sample_weight=given)

    weights = given / np.bincount(y, given)[y] * n_labels / 10
    points, targets = X - np.average(X, axis=0, weights=weights), np.eye(10)[y] - 0.1
    points /= np.average((points**2).sum(axis=1), weights=weights) ** 0.5
    ridge = Ridge(0.3, fit_intercept=False)
    assert_allclose(
        head.weights_ / _ridge.EASIER_POOL, ridge.fit(points, targets, weights).coef_.T, atol=1e-4
    )
    without_first = ridge.fit(points[1:], targets[1:], weights[1:]).predict(points[:1])
    assert_allclose(seen[0][:1], without_first, atol=1e-4)


def test_a_block_of_noise_costs_little(blocks):
    X, y = PoolFeatures().fit_transform(blocks[0]), blocks[1]
    head = BlockRidge().fit(X[:200], y[:200])
    equal = BlockRidge(block_weights=[1, 1]).fit(X[:200], y[:200])
    alone = BlockRidge().fit(X[:200, 128:], y[:200]).score(X[:, 128:], y)
    assert head.block_weights_[1] > 2 * head.block_weights_[0]
    assert head.score(X, y) > max(equal.score(X, y), alone - 0.02)


@pytest.mark.parametrize("apart", [0.5, 1, 2])
def test_confidence_matches_accuracy(apart):
    sizes = {"n_features": 40, "n_informative": 10, "n_classes": 5, "n_clusters_per_class": 1}
    X, y = make_classification(4000, class_sep=apart, random_state=0, **sizes)
    head = BlockRidge().fit(X[:300], y[:300])
    assert head.predict_proba(X[300:]).max(axis=1).mean() == pytest.approx(
        head.score(X[300:], y[300:]), abs=0.05
    )


def test_members_spread_as_the_posterior_does(flat_digits, monkeypatch):
    monkeypatch.setattr(_ridge, "N_MEMBERS", 2000)
    X, y = flat_digits[0][:50, 20:26].astype(float), np.arange(50) % 2
    head = BlockRidge(alpha=2).fit(X, y)
    points = (X - head.mean_) * head.scale_
    expected, found = (
        np.linalg.inv(points.T @ points + 2 * np.eye(6)),
        np.cov(head.member_weights_[..., 0]),
    )
    assert_allclose(found / found.trace(), expected / expected.trace(), atol=0.02)


@pytest.fixture(scope="module")
def learner(blocks):
    model = make_pipeline(FrozenEstimator(PoolFeatures().fit(blocks[0])), BlockRidge())
    return ActiveLearner(model, classes=range(11), random_state=0).fit(
        some(blocks[0], slice(60)), blocks[1][:60]
    )


@pytest.mark.parametrize("name", STRATEGIES)
def test_every_strategy_works_with_them(name, learner, blocks):
    assert len(set(learner.set_params(strategy=name).query(some(blocks[0], slice(300)), 5))) == 5


def test_the_learner_reads_the_head_as_it_is_and_saves_it(learner, blocks, tmp_path):
    expected = learner.estimator_.predict_proba(blocks[0])
    assert_allclose(
        context_of(learner, blocks[0]).sample(2000).probs[:, :10].cpu(), expected, atol=1e-5
    )
    save(learner, tmp_path / "learner")
    assert_array_equal(load(tmp_path / "learner").predict(blocks[0]), expected.argmax(axis=1))


@pytest.mark.parametrize(
    "options", [{"block_weights": [1, 2]}, {"block_weights": [0]}, {"alpha": 0}, {"block_width": 0}]
)
def test_a_bad_parameter_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        BlockRidge(**options).fit([[0], [1]], [0, 1])
