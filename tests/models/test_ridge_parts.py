"""Each part of the head, against the slow and obvious computation."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.linear_model import Ridge

from skactive._utils.scenes import find_scenes, in_lone_scenes, split_lone_scenes
from skactive.models import BlockRidge, _block_tuning, _calibration, _ridge
from skactive.models._regression import Regression

SHAPES = [(20, 50), (60, 6)]  # Fewer rows than features, and more.
ALPHA = 0.7


def problem(n_rows, width):
    rng = np.random.default_rng(0)
    return rng.normal(size=(n_rows, width)), rng.normal(size=(n_rows, 3)), 0.5 + rng.random(n_rows)


def regress(arrays):
    return Regression(*map(torch.tensor, arrays), ALPHA)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_regression_is_scikit_learns(shape):
    expected, found = Ridge(ALPHA).fit(*problem(*shape)), regress(problem(*shape))
    assert_allclose(found.slopes.T, expected.coef_)
    assert_allclose(found.intercept, expected.intercept_)


@pytest.mark.parametrize("shape", SHAPES)
def test_held_out_scores_are_those_of_a_fit_without_the_group(shape):
    X, targets, weights = problem(*shape)
    groups = np.random.default_rng(0).permutation(np.r_[[0] * 9, 1, 1, 2, 2, 3 : len(X) - 10])
    regression = regress((X, targets, weights))
    targets -= regression.intercept.numpy()
    found = regression.held_out(groups)
    for group in set(groups):
        rest = groups != group
        refit = Ridge(ALPHA, fit_intercept=False).fit(X[rest], targets[rest], weights[rest])
        assert_allclose(found[~rest], refit.predict(X[~rest]), atol=1e-8)


def test_draws_spread_as_the_posterior_does_and_rigidity_is_by_leverage():
    X, _, weights = arrays = problem(12, 4)
    regression, rng = regress(arrays), np.random.default_rng(0)
    covariance = np.linalg.inv(X.T * weights @ X + ALPHA * np.eye(4))
    draws = np.hstack([regression.draw_slopes(2, rng) - regression.slopes for _ in range(1000)])
    assert_allclose(draws @ draws.T / 3000, 4 * covariance, atol=0.4 * covariance.max())
    leverage = weights * np.diag(X @ covariance @ X.T)
    assert regression.rigidity() == pytest.approx(1 - np.average(leverage, weights=weights))


def test_the_calibration_is_the_most_probable():
    rng = np.random.default_rng(0)
    codes = rng.choice(3, 200, p=[0.8, 0.15, 0.05])
    scores, weights = 0.2 * np.eye(3)[codes] + rng.normal(0, 0.2, (200, 3)), rng.random(200)
    commonness = np.array([1, 0, -1])

    def loss(values):
        log_ratio, slope, *own = values
        logits = 9 * np.exp(log_ratio) * scores + slope * commonness + own
        prior = (log_ratio / _calibration.LOG_SHARPNESS_SPREAD) ** 2
        prior += (slope / _calibration.COMMONNESS_SPREAD) ** 2
        prior += np.sum(np.square(own)) / _calibration.OFFSET_SPREAD**2
        return prior / 2 - weights @ log_softmax(logits, axis=1)[range(200), codes]

    log_ratio, slope, *own = minimize(loss, np.zeros(5)).x
    found = _calibration.most_probable(scores, codes, weights, commonness, 9)
    assert found.sharpness == pytest.approx(9 * np.exp(log_ratio), rel=1e-3)
    assert_allclose(found.offsets, slope * commonness + own, atol=1e-3)


def test_the_calibration_is_given_lone_labels_and_missing_scenes_as_stated(monkeypatch):
    monkeypatch.setattr(_calibration, "most_probable", lambda *arguments: arguments)
    codes, scenes = np.array([0, 0, 0, 0, 1]), np.array([0, 0, 1, 2, 3])
    weights, held_out = np.full(5, 7), np.ones((5, 2))
    scores, _, evidence, commonness, _ = _calibration.calibrate(
        held_out, np.array([0.1, -0.1]), codes, weights, scenes, 0.5
    )
    assert_allclose(scores, [[3 / 2 + 0.1, 0.9]] * 4 + [[1.1, 0.9]])
    assert_allclose(evidence, [0.5, 0.5, 1, 1, 3 / 4])
    assert_allclose(commonness, 0.5**2 * np.log(3) * np.array([0.5, -0.5]))


def test_the_expected_sharpness_is_a_lead_over_the_wrong_scores_variance():
    codes = np.arange(3000) % 20
    scores = 9 * np.eye(20)[codes] + np.random.default_rng(0).normal(0, 0.02, (3000, 20))
    expected = _calibration.USUAL_SIGNAL * np.log(20) ** 0.5 / 0.02**2
    found = _calibration.expected_sharpness(scores, codes) - _calibration.LEAST_SHARPNESS
    assert found == pytest.approx(expected, rel=0.03)


def test_the_tuning_loss_is_that_of_refitting_without_each_label():
    X, codes = problem(13, 10)[0], np.array([0] * 8 + [1] * 4 + [2])
    loss = _block_tuning.LeaveOneOutLoss(torch.tensor(X).split(5, dim=1), codes)
    points = np.c_[(X - X.mean(axis=0)) * np.repeat([0.8, 0.2], 5) ** 0.5, [13**-0.5] * 13]
    targets, weights = np.eye(3)[codes] - 1 / 3, 13 / 3 / np.bincount(codes)[codes]
    scores = np.empty((13, 3))
    for row in range(13):
        rest = (np.delete(each, row, axis=0) for each in (points, targets, weights))
        scores[row] = Ridge(ALPHA, fit_intercept=False).fit(*rest).predict(points[[row]])
    losses = -log_softmax(2 * scores / np.sqrt(np.mean(scores**2)), axis=1)[range(13), codes]
    found = loss(torch.tensor([0.8, 0.2]), torch.tensor(ALPHA), torch.tensor(2.0))
    assert float(found) == pytest.approx(losses[:12] @ weights[:12], rel=1e-4)


def test_tuning_has_several_rows_of_each_class_that_it_has():
    codes = np.arange(10_000) // 20
    rows = _block_tuning.rows_to_tune_on(codes, np.random.default_rng(0))
    assert len(set(rows)) == _block_tuning.MAX_ROWS
    assert np.median(np.unique(codes[rows], return_counts=True)[1]) >= 5


def test_a_copy_of_each_row_does_not_sway_the_tuning():
    rng, y = np.random.default_rng(0), np.arange(60) % 3
    X = np.hstack([rng.normal(size=(60, 100)), rng.normal(2 * np.eye(3, 100)[y])])
    once, twice = (
        BlockRidge(block_width=100).fit(np.tile(X, (n, 1)), np.tile(y, n)) for n in (1, 2)
    )
    assert_allclose(twice.block_weights_, once.block_weights_, atol=1e-4)


@pytest.mark.parametrize("n_rows", [30, 200])
def test_the_head_is_its_parts_together(n_rows, device, monkeypatch):
    calibration = 3, np.array([0.5, 0, -0.5])
    monkeypatch.setattr(_ridge, "calibrate", lambda *_: calibration)
    rng = np.random.default_rng(0)
    X, y = 5 + rng.normal(size=(n_rows + 5, 100)), np.minimum(np.arange(n_rows) % 7, 2)
    given = np.linspace(1, 3, n_rows)
    head = BlockRidge(alpha=ALPHA, device=device).fit(X[:n_rows], y, sample_weight=given)

    points = (X - X[:n_rows].mean(axis=0)) / X[:n_rows].var(axis=0).sum() ** 0.5
    evened = np.bincount(y)[y] ** -_ridge.EVENNESS
    ridge = Ridge(ALPHA).fit(points[:n_rows], np.eye(3)[y], evened / evened.mean() * given / 2)
    expected = softmax(3 * ridge.predict(points) + [0.5, 0, -0.5], axis=1)
    assert_allclose(head.predict_proba(X), expected, atol=1e-4)
    weight, bias = head._linear_layer()
    assert_allclose(softmax(X @ weight + bias, axis=1), expected, atol=1e-4)


@pytest.mark.parametrize(("n_scenes", "n_shots"), [(15, 2), (40, 10), (900, 3)])
def test_the_shots_of_a_scene_are_found_in_any_order(n_scenes, n_shots):
    rng = np.random.default_rng(0)
    truth = rng.permutation(np.arange(n_scenes * n_shots) % n_scenes)
    X = 100 + rng.normal(size=(n_scenes, 200))[truth] + rng.normal(0, 0.25, (len(truth), 200))
    scenes = find_scenes(torch.tensor(X), truth % 3)
    assert len(set(scenes)) == len(set(zip(scenes, truth, strict=True))) == n_scenes


@pytest.mark.parametrize("width", [1, 2, 10, 200])
def test_a_cloud_of_distinct_rows_is_many_scenes(width):
    X = np.random.default_rng(0).normal(size=(1500, width))
    scenes = find_scenes(torch.tensor(X), np.zeros(1500, int))
    assert np.bincount(scenes).max() <= (150 if width < 10 else 2)


@pytest.mark.parametrize("n_shots", [1, 2])
def test_parts_before_one_camera_are_no_copies_but_their_second_shots_are(n_shots):
    rng, part = np.random.default_rng(0), np.tile(np.arange(300), n_shots)
    X = 3 * rng.normal(size=(30, 200))[part % 30] + rng.normal(size=(300, 200))[part]
    X += rng.normal(0, 0.1, X.shape)
    assert_array_equal(
        find_scenes(torch.tensor(X), (rng.random(300) < 0.15)[part].astype(int)), part
    )


def test_a_scene_with_most_of_a_class_is_lone():
    scenes, codes = np.array([0, 0, 1, 1, 2, 2, 2, 3, 4]), np.array([0, 0, 0, 0, 1, 1, 0, 1, 2])
    assert_array_equal(in_lone_scenes(scenes, codes), [0, 0, 0, 0, 1, 1, 1, 0, 1])
    assert_array_equal(split_lone_scenes(scenes, codes), [0, 0, 1, 1, 3, 4, 5, 2, 6])


def test_the_tuned_penalty_is_the_most_probable():
    rng, codes = np.random.default_rng(0), np.arange(300) % 3
    X = torch.tensor(rng.normal(np.eye(3, 200)[codes] * 2) / 200**0.5)
    loss = _block_tuning.LeaveOneOutLoss((X,), codes)
    usual = _block_tuning._usual_alpha(loss)

    def posterior(logs):
        alpha, sharpness = torch.tensor(np.exp(logs) * [usual, 1.5], dtype=torch.float32)
        return float(loss(torch.ones(1), alpha, sharpness)) + 30 * logs[0] ** 2 / 2

    best = minimize(posterior, [0.1, 0.1], method="Nelder-Mead").x[0]
    found = np.log(_block_tuning.tune((X,), codes, None, None)[1] / usual)
    assert found == pytest.approx(best, rel=0.5)
