import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from skactive import EVTRescaler, evt_transform
from skactive._rescaling._fitting import Fits, Statistics

FAMILIES = ["beta", "gamma", "normal"]
seeds = st.integers(0, 2**32 - 1)


def table(seed=0, sizes=(3000, 300, 40), shapes=((0.3, 4), (2, 5), (8, 3))):
    rng = np.random.default_rng(seed)
    scores = [rng.beta(*shape, size) for size, shape in zip(sizes, shapes, strict=True)]
    return np.column_stack([np.concatenate(scores), np.repeat(range(len(sizes)), sizes)])


def parameters(distribution):
    return [*distribution.args, distribution.kwds["loc"], distribution.kwds["scale"]]


@pytest.mark.parametrize(
    ("family", "scipy_fit"),
    [
        ("beta", lambda x: stats.beta.fit(x, floc=0, fscale=1.5)),
        ("gamma", lambda x: stats.gamma.fit(x, floc=0)),
        ("normal", stats.norm.fit),
    ],
)
def test_fits_equal_scipys(family, scipy_fit):
    X = table()
    rescaler = EVTRescaler(family, upper=1.5).fit(X)
    assert rescaler.class_counts_ == {0: 3000, 1: 300, 2: 40}
    for label, distribution in rescaler.distributions_.items():
        assert_allclose(parameters(distribution), scipy_fit(X[X[:, 1] == label, 0]), rtol=1e-6)


@given(st.floats(0.03, 300), st.floats(0.5, 3000), seeds)
def test_the_beta_fit_solves_the_likelihood_equations(true_a, true_b, seed):
    X = table(seed, [200], [(true_a, true_b)])
    X = X[X[:, 0] < 0.999999]
    a, b = EVTRescaler(upper=1).fit(X).distributions_[0].args
    likelihood = [
        stats.beta.logpdf(X[:, 0], a * da, b * db).sum()
        for da, db in [(1, 1), (1.001, 1), (0.999, 1), (1, 1.001), (1, 0.999)]
    ]
    assert np.argmax(likelihood) == 0


@pytest.mark.parametrize("family", FAMILIES)
def test_transform_is_g_of_each_class(family):
    X = table()
    rescaler = EVTRescaler(family).fit(X)
    g = rescaler.transform(X)
    assert g.shape == (len(X), 1)
    for label, n in rescaler.class_counts_.items():
        rows = X[:, 1] == label
        expected = evt_transform(X[rows, 0], n, rescaler.distributions_[label])
        assert_allclose(g[rows, 0], expected, rtol=1e-7, atol=1e-300)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_tensor_comes_back_on_its_device(family, device):
    X = table().astype(np.float32)
    tensor = torch.tensor(X, device=device)
    rescaler = EVTRescaler(family).fit(tensor)
    keys, g = rescaler.score_samples(tensor), rescaler.transform(tensor)
    assert keys.device.type == g.device.type == device
    assert_allclose(keys.cpu(), EVTRescaler(family).fit(X).score_samples(X), rtol=1e-6)


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        (0, np.nan, "score of row 7 is NaN"),
        (0, np.inf, "score of row 7 is NaN or infinity"),
        (0, -0.1, "Negative values"),
        (0, 1.5, "above upper"),
        (1, 0.5, "pseudo-label of row 7 is 0.5"),
        (1, 99, r"\[99\] were not seen"),
    ],
)
def test_a_tensors_bad_row_is_named(column, value, message, device):
    X = table().astype(np.float32)
    rescaler = EVTRescaler(upper=1).fit(X)
    X[7, column] = value
    with pytest.raises(ValueError, match=message):
        rescaler.transform(torch.tensor(X, device=device))


def test_rows_that_a_gpu_cannot_finish_are_done_on_the_host(device, monkeypatch):
    monkeypatch.setattr("skactive._rescaling._beta_on_gpu.NEWTON_STEPS", 2)
    X = table().astype(np.float32)
    rescaler = EVTRescaler().fit(X)
    found = rescaler.score_samples(torch.tensor(X, device=device))
    assert_allclose(found.cpu(), rescaler.score_samples(X), rtol=1e-6)


@given(st.sampled_from(FAMILIES), seeds)
def test_row_order_and_class_names_do_not_matter(family, seed):
    X = table(seed, (200, 50, 5))
    order = np.random.default_rng(seed).permutation(len(X))
    names = np.array(["owl", "cat", "dog"])[X[order, 1].astype(int)]
    renamed = pd.DataFrame({"score": X[order, 0], "label": names})
    expected = EVTRescaler(family).fit(X).score_samples(X)[order]
    assert_allclose(EVTRescaler(family).fit(renamed).score_samples(renamed), expected, rtol=1e-7)


def test_classes_that_share_a_distribution_get_equal_picks():
    raw, rescaled = [], []
    for seed in range(20):
        X = table(seed, (10_000, 1000), [(2, 8)] * 2)
        raw += X[np.argsort(-X[:, 0])[:30], 1].tolist()
        keys = EVTRescaler(upper=1).fit(X).score_samples(X)
        rescaled += X[np.argsort(-keys)[:30], 1].tolist()
    assert np.mean(raw) < 0.15
    assert np.mean(rescaled) == pytest.approx(0.5, abs=0.07)


def test_keys_do_not_underflow_in_a_large_class():
    X = table(sizes=[20_000], shapes=[(0.05, 6)])
    keys = EVTRescaler(upper=1).fit(X).score_samples(X)
    assert np.isfinite(keys).all()
    assert_array_equal(np.argsort(keys), np.argsort(X[:, 0]))


def test_zeros_rank_last_the_bound_first_and_neither_is_fitted():
    X = table()
    extra = np.array([[0.0, 0]] * 500 + [[1 + 3e-7, 0], [1.0, 1]])
    rescaler = EVTRescaler(upper=1).fit(np.vstack([X, extra]))
    assert rescaler.class_counts_[0] == 3000
    assert_allclose(rescaler.score_samples(X), EVTRescaler(upper=1).fit(X).score_samples(X))
    assert_array_equal(rescaler.score_samples(extra), [-np.inf] * 500 + [0, 0])


def test_a_score_one_float32_rounding_under_the_bound_is_at_it():
    almost = [[float(np.nextafter(np.float32(1), np.float32(0))), 0]]
    rescaler = EVTRescaler(upper=1).fit(np.vstack([table(), almost]))
    assert rescaler.class_counts_[0] == 3000
    assert_array_equal(rescaler.score_samples(almost), [0])


@pytest.mark.parametrize("family", FAMILIES)
def test_small_and_constant_classes_take_the_pooled_fit_with_their_own_size(family):
    X = np.vstack([table(sizes=(500, 300, 4)), [[0.1, 3]] * 50])
    rescaler = EVTRescaler(family, upper=1).fit(X)
    pooled = EVTRescaler(family, upper=1).fit(X * [1, 0]).distributions_[0]
    for label, size in [(2, 4), (3, 50)]:
        assert_allclose(parameters(rescaler.distributions_[label]), parameters(pooled))
        assert rescaler.class_counts_[label] == size


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("scores", [[0.3, 0.1, 0.2], [0.4] * 30, [0.0] * 30])
def test_with_no_fit_at_all_the_raw_order_stays(family, scores):
    X = np.column_stack([scores, np.arange(len(scores)) % 2])
    with pytest.warns(UserWarning, match="changes nothing"):
        rescaler = EVTRescaler(family).fit(X)
    assert_allclose(rescaler.transform(X)[:, 0], scores)


@pytest.mark.parametrize("family", FAMILIES)
def test_statistics_add_up_across_chunks(family):
    X = torch.tensor(table())
    upper = 1.0 if family == "beta" else None

    def summary(rows):
        return Statistics.of(rows[:, 0], rows[:, 1].long(), 3, family, upper)

    merged = summary(X[:1000]) + summary(X[1000:3100]) + summary(X[3100:])
    assert_allclose(merged.parameters(), summary(X).parameters(), rtol=1e-10)


@given(st.sampled_from(FAMILIES), st.integers(1, 400), seeds, st.booleans())
def test_thresholds_find_the_rows_that_ranking_all_would(family, n, seed, discrete):
    scores, labels = table(seed, (1500, 300, 40)).T
    scores, labels = scores.round(1) if discrete else scores, labels.astype(int)
    upper = 1.0 if family == "beta" else None
    fits = Fits.of(Statistics.of(torch.tensor(scores), torch.tensor(labels), 3, family, upper))
    keys = fits.keys(scores, labels)
    rows, _ = fits.best(scores, labels, n)
    assert set(np.flatnonzero(keys >= np.sort(keys)[-n])) <= set(rows)


@pytest.mark.parametrize(
    ("rescaler", "X", "message"),
    [
        (EVTRescaler("weibull"), [[0.1, 0]], "weibull"),
        (EVTRescaler(upper=-1), [[0.1, 0]], "upper"),
        (EVTRescaler(upper=1), [[1.2, 0]], "above upper"),
        (EVTRescaler(), [[-0.1, 0]], "Negative"),
        (EVTRescaler("gamma"), [[-0.1, 0]], "Negative"),
        (EVTRescaler(), [[0.1, 0], [np.nan, 0]], "row 1"),
        (EVTRescaler(), [[1, 0.25]], "score, then the pseudo-label"),
        (EVTRescaler(), np.ones((4, 3)), "two columns"),
        (EVTRescaler(), np.ones((0, 2)), "at least one row"),
    ],
)
def test_bad_input_is_named(rescaler, X, message):
    with pytest.raises(ValueError, match=message):
        rescaler.fit(X)


def test_an_unseen_pseudo_label_is_refused():
    with pytest.raises(ValueError, match=r"\[7\] were not seen"):
        EVTRescaler().fit(table()).transform([[0.1, 7]])
