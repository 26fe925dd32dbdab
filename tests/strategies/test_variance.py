"""The default strategy, by both of its methods."""

import numpy as np
import pytest
import torch
from sklearn.datasets import make_blobs
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from skactive import ActiveLearner
from skactive.models import BlockRidge
from skactive.strategies import VarianceReduction, get_strategy
from skactive.strategies._gaussian_process import NOISE, GaussianProcess
from skactive.strategies._similarity import CosineSpace

WIDTHS = {"balanced": 12, "variance": 400}


def blobs(sizes, width, seed=0, apart=7):
    X, y = make_blobs(sizes, centers=apart * np.eye(len(sizes), width), random_state=seed)
    return X.astype(np.float32), y


def fitted(X, y, estimator=None, seed=0):
    return ActiveLearner(
        LogisticRegression() if estimator is None else estimator, random_state=seed
    ).fit(X, y)


def test_auto_means_variance_reduction():
    assert type(get_strategy("auto")) is VarianceReduction


def test_each_pick_removes_most_variance_from_the_other_rows():
    generator = torch.Generator().manual_seed(0)
    embeddings, weights, worth = (
        torch.rand(*s, generator=generator) for s in [(35, 40), (30,), (30,)]
    )
    points = (space := CosineSpace(embeddings))(embeddings)
    kernel = space.kernel(points @ points.T).double()

    def variance(rows):
        noisy = kernel[rows][:, rows] + NOISE * torch.eye(len(rows))
        return (kernel - kernel[:, rows] @ torch.linalg.solve(noisy, kernel[rows])).diagonal()[:30]

    def gain(row):
        return (
            worth[row]
            * ((variance(rows) - variance([*rows, row])) * weights)[torch.arange(30) != row].sum()
        )

    rows, process = list(range(30, 35)), GaussianProcess(space, points[:30], points[30:])
    process.aim_at(weights)
    for _ in range(8):
        rows.append(max(set(range(30)) - set(rows), key=gain))
        assert process.pick(worth) == rows[-1]


@pytest.mark.parametrize(
    ("method", "estimator"),
    [
        *((method, each) for method in WIDTHS for each in (LogisticRegression(), BlockRidge())),
        ("balanced", RandomForestClassifier()),
    ],
    ids=repr,
)
@pytest.mark.parametrize("common", [500, 6000])  # The larger pool does not fit the shortlist.
def test_rare_classes_get_much_of_the_batch(method, estimator, common):
    pool, truth = blobs([common, common, common // 20, common // 20], WIDTHS[method], 1)
    learner = fitted(*blobs([25, 25, 3, 3], WIDTHS[method]), estimator)
    assert (truth[learner.query(pool, 20)] >= 2).sum() >= 10
    assert learner.query_info_["method"] == method


@pytest.mark.parametrize("method", WIDTHS)
@pytest.mark.parametrize("size", [600, 6000])
def test_a_class_with_no_label_is_found_where_the_model_is_sure(method, size):
    pool, truth = blobs([size, size, size // 25], WIDTHS[method], 1)
    pool[truth == 2, :3] += 7, -14, 14
    for seed in range(3):
        learner = fitted(*blobs([20, 20], WIDTHS[method]), seed=seed)
        assert 2 in truth[learner.query(pool, 20)]
        assert learner.query_info_["method"] == method


@pytest.mark.parametrize("method", WIDTHS)
@pytest.mark.parametrize("jitter", [0, 0.01, 0.05])
def test_no_label_goes_to_another_frame_of_a_scene(method, jitter):
    scenes, y = blobs([120, 60, 12], WIDTHS[method], apart=3)
    frames = np.repeat(scenes, 15, axis=0)
    frames += np.random.default_rng(0).normal(0, jitter, frames.shape).astype(np.float32)
    learner = fitted(frames[: 15 * 30 : 15], y[:30])
    picked = learner.query(frames, 50) // 15
    assert learner.query_info_["method"] == method
    assert len(set(picked) - set(range(30))) == 50


@pytest.mark.parametrize("method", WIDTHS)
@pytest.mark.parametrize(("n_rows", "n_instances"), [(4500, 300), (300, 300), (301, 300)])
def test_a_large_batch_is_distinct(method, n_rows, n_instances):
    pool, _ = blobs([n_rows - 50, 50], WIDTHS[method], 1)
    assert len(set(fitted(*blobs([20, 5], WIDTHS[method])).query(pool, n_instances))) == n_instances
    assert len(set(ActiveLearner(LogisticRegression()).query(pool, n_instances))) == n_instances


def test_with_one_class_labelled_the_batch_is_as_balanced_picks_it():
    pool, truth = blobs([300, 10], 12)
    learners = (
        ActiveLearner(LogisticRegression(), s, random_state=0) for s in ("auto", "balanced")
    )
    common = pool[truth == 0][:5]
    ours, theirs = (each.teach(common, [0] * 5).query(pool, 10).tolist() for each in learners)
    assert ours == theirs


def test_the_first_batch_finds_more_small_classes_than_k_means():
    pool, truth = blobs([600] * 3 + [12] * 12, 30, apart=6)
    ours, theirs = (
        np.mean(
            [
                len(
                    set(
                        truth[
                            ActiveLearner(LogisticRegression(), name, random_state=s).query(
                                pool, 18
                            )
                        ]
                    )
                )
                for s in range(3)
            ]
        )
        for name in ("auto", "margin")
    )
    assert ours > theirs + 2
