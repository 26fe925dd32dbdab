"""The default strategy, by both of its methods."""

import numpy as np
import pytest
import torch
from sklearn.datasets import make_blobs
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from skactive import ActiveLearner, EVTRescaler
from skactive.models import BlockRidge
from skactive.strategies import VarianceReduction, _least_variance, get_strategy
from skactive.strategies._first_batch import cover_regions
from skactive.strategies._gaussian_process import NOISE, GaussianProcess
from skactive.strategies._named import AUTO_WITH_RESCALER
from skactive.strategies._similarity import CosineSpace
from tests.contexts import context_of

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
    kernel = (points @ points.T).double()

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


def test_a_batch_is_what_the_stated_objective_gives(monkeypatch):
    monkeypatch.setattr(_least_variance, "SEARCH_SHARE", 1 / 16)
    X, y = blobs([140, 40, 30], 200, apart=3)
    learner, pool = fitted(X[:20], y[:20], BlockRidge()), X[20:]
    context = context_of(learner, pool)
    rows = context.sample(len(pool))
    space, probs = CosineSpace(rows.embeddings, shorten=False), rows.probs.double().numpy()
    points = (
        torch.cat([space(rows.embeddings), space(context.labelled.embeddings)]).double().numpy()
    )
    kernel, n_pool = points @ points.T, len(pool)

    def variance(known):
        noisy = kernel[np.ix_(known, known)] + NOISE * np.eye(len(known))
        explained = kernel[:, known] * np.linalg.solve(noisy, kernel[known]).T
        return (kernel.diagonal() - explained.sum(axis=1))[:n_pool]

    def best(worth, importance):
        def gain(row):
            removed = importance * (variance(known) - variance([*known, row]))
            return worth[row] * np.delete(removed, row).sum()

        return max(set(range(n_pool)) - set(known), key=gain)

    known, counts = list(range(n_pool, len(points))), np.bincount(y[:20]).astype(float)
    importance = (probs * (1 - probs) / np.sqrt(counts + probs.sum(axis=0) + 5)).sum(axis=1)
    for _ in range(15):
        known.append(best((probs / (counts + 1)).sum(axis=1) ** 0.4, importance))
        counts += probs[known[-1]]
    known.append(best(np.ones(n_pool), variance(known) ** 4))
    assert learner.query(pool, 16).tolist() == rows.positions[known[20:]].tolist()
    assert learner.query_info_["method"] == "variance"


def test_a_shortlisted_row_stands_for_those_that_were_not_drawn():
    odds = torch.tensor([0.1, 1, 5])
    noise = torch.rand(20_000, 3, generator=torch.Generator().manual_seed(0))
    drawn = (odds / (odds - noise.log()) > 0.7).float().mean(dim=0)
    torch.testing.assert_close(
        _least_variance.inclusion_probability(odds, 0.7), drawn, atol=0.01, rtol=0
    )


@pytest.mark.filterwarnings("error")
def test_auto_with_a_rescaler_is_a_strategy_that_the_rescaler_acts_on():
    pool, _ = blobs([3000, 300, 100], 12, 1, apart=3)
    learner = fitted(*blobs([25, 10, 5], 12, apart=3)).set_params(rescaler=EVTRescaler())
    picks = learner.query(pool, 20).tolist()
    assert picks == learner.set_params(strategy=AUTO_WITH_RESCALER).query(pool, 20).tolist()
    assert picks != learner.set_params(rescaler=None).query(pool, 20).tolist()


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


@pytest.mark.parametrize("steps", [[], [StandardScaler()]], ids=repr)
def test_with_one_class_labelled_the_batch_goes_where_no_label_is(steps):
    pool, blob = blobs([150] * 8 + [15] * 2, 30)
    known = np.concatenate([np.flatnonzero(blob == each)[:4] for each in range(8)])
    learner = fitted(pool[known], ["common"] * 32, make_pipeline(*steps, LogisticRegression()))
    assert {8, 9} <= set(blob[learner.query(pool, 3, exclude=known)])


def test_with_one_class_labelled_a_label_may_have_a_category_that_the_pool_lacks():
    learner = fitted(
        np.array([["rare"]]), [0], make_pipeline(OneHotEncoder(), LogisticRegression())
    )
    assert len(set(learner.query(np.array([["a"], ["b"], ["c"]] * 5), 3) % 3)) == 3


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


def test_the_shortlists_weights_add_up_to_about_the_pool(monkeypatch):
    totals = []

    def pick(self, rows, sampling_weight, n_instances, context):
        totals.append(float(sampling_weight.sum()))
        return torch.arange(n_instances)

    monkeypatch.setattr(_least_variance.LeastVariance, "_pick", pick)
    fitted(*blobs([25, 3], 200)).query(blobs([7600, 400], 200, 1)[0], 5)
    assert totals == [pytest.approx(8000, rel=0.1)]


def test_a_near_copy_of_a_label_gives_way_even_where_most_variance_is_left():
    embeddings = torch.rand(31, 40, generator=torch.Generator().manual_seed(0))
    embeddings[:10] = embeddings[30]
    space = CosineSpace(embeddings)
    process = GaussianProcess(space, space(embeddings[:30]), space(embeddings[30:]))
    process.aim_at(torch.tensor([100.0] * 10 + [1.0] * 20))
    assert process.pick() >= 10


def test_the_first_batch_takes_a_pair_before_any_lone_row():
    pool = np.eye(12)
    pool[11] += pool[10]
    assert cover_regions(torch.tensor(pool), torch.empty(0, 12).double(), 1)[0] in (10, 11)


def test_the_first_batch_takes_no_outlier_while_a_group_is_left():
    rng = np.random.default_rng(0)
    groups = np.repeat(rng.normal(size=(6, 200)), 10, axis=0) + rng.normal(0, 0.5, (60, 200))
    pool = np.vstack([groups, rng.normal(size=(20, 200))])
    assert sorted(ActiveLearner(LogisticRegression()).query(pool, 6) // 10) == [*range(6)]
