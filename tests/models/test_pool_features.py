"""The features and the head that the folder job uses."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize

from skactive import ActiveLearner, load, save
from skactive.models import BlockRidge, PoolFeatures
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


def test_a_block_of_noise_costs_little(blocks):
    X, y = PoolFeatures().fit_transform(blocks[0]), blocks[1]
    head = BlockRidge().fit(X[:200], y[:200])
    equal = BlockRidge(block_weights=[1, 1]).fit(X[:200], y[:200])
    alone = BlockRidge().fit(X[:200, 128:], y[:200]).score(X[:, 128:], y)
    assert head.block_weights_[1] > 2 * head.block_weights_[0]
    assert head.score(X, y) > max(equal.score(X, y), alone - 0.02)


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
