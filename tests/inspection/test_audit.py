from collections import defaultdict

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, precision_recall_fscore_support

from skactive import ActiveLearner
from skactive.inspection import draw_audit, evaluate, evaluate_audit

SIZES = [1500, 700, 300, 120, 50, 30]


@pytest.fixture(scope="module")
def pool():
    """A model, overlapping classes of very different sizes, and the ten labels of each."""
    y = np.repeat(np.arange(len(SIZES)), SIZES)
    X = np.random.default_rng(0).normal(2.6 * np.eye(len(SIZES))[y])
    labelled = (np.cumsum([0, *SIZES[:-1]])[:, None] + np.arange(10)).ravel()
    return LogisticRegression().fit(X[labelled], y[labelled]), X, y, labelled


def truths(model, X, y, labelled):
    rest, guesses = np.delete(y, labelled), np.delete(model.predict(X), labelled)
    precision, recall, *_ = precision_recall_fscore_support(rest, guesses)
    return {
        "accuracy": [np.mean(rest == guesses)],
        "balanced_accuracy": [balanced_accuracy_score(rest, guesses)],
        "precision": precision,
        "recall": recall,
        "count": SIZES,
    }


def estimates(pool, positions, weights):
    model, X, y, labelled = pool
    result = evaluate_audit(
        model, X, positions, y[positions], weights, exclude=labelled, y_excluded=y[labelled]
    )
    kinds = "precision", "recall", "count"
    by_class = {kind: [figures[kind] for figures in result.classes.values()] for kind in kinds}
    return {
        "accuracy": [result.accuracy],
        "balanced_accuracy": [result.balanced_accuracy],
    } | by_class


def test_intervals_hold_the_truth_and_know_rare_classes_better_than_a_random_sample(pool):
    model, X, y, labelled = pool
    expected, holds, widths = truths(*pool), defaultdict(list), defaultdict(list)
    rng = np.random.default_rng(0)
    for seed in range(200):
        found = estimates(pool, *draw_audit(model, X, 200, exclude=labelled, random_state=seed))
        for kind, figures in found.items():
            pairs = zip(figures, expected[kind], strict=True)
            holds[kind] += [each.low <= truth <= each.high for each, truth in pairs if each]
        assert found["accuracy"][0].high - found["accuracy"][0].low < 0.15
        if seed < 20:
            plain = rng.choice(np.delete(np.arange(len(y)), labelled), 200, replace=False)
            for name, each in {"audit": found, "plain": estimates(pool, plain, 1)}.items():
                widths[name].append(each["precision"][-1].high - each["precision"][-1].low)
    for kind, found in holds.items():
        assert len(found) > 0.95 * 200 * len(expected[kind]), kind
        assert np.mean(found) >= 0.92, kind
    assert np.mean(widths["audit"]) < 0.9 * np.mean(widths["plain"])


@pytest.mark.parametrize("n", [2, 12])  # Fewer than the classes, and more.
def test_a_weight_is_one_over_the_chance_of_being_drawn(pool, n):
    model, X = pool[0], pool[1][::90]
    totals = np.zeros(len(X))
    for seed in range(1500):
        positions, weights = draw_audit(model, X, n, random_state=seed)
        assert len(set(positions)) == n
        assert weights.sum() == pytest.approx(len(X))
        totals[positions] += weights
    assert_allclose(totals / 1500, 1, atol=4 * np.sqrt(weights.max() / 1500))


def test_an_audit_of_every_row_is_exact(pool):
    model, X, y, labelled = pool
    positions, weights = draw_audit(model, X, len(y) - len(labelled), exclude=labelled)
    assert_array_equal(weights, 1)
    expected = truths(*pool)
    for kind, figures in estimates(pool, positions, weights).items():
        for end in ("estimate", "low", "high"):
            assert_allclose([getattr(each, end) for each in figures], expected[kind])


def test_a_plain_sample_of_a_large_pool_gets_jeffreys_interval(pool):
    model, X, y, _ = pool
    X, y, positions = np.tile(X, (30, 1)), np.tile(y, 30), np.arange(0, 2700, 27)
    found = evaluate_audit(model, X, positions, y[positions], np.ones(100)).accuracy
    right = np.sum(model.predict(X[positions]) == y[positions])
    assert found.estimate == pytest.approx(right / 100)
    expected = stats.beta.ppf([0.025, 0.975], right + 0.5, 100 - right + 0.5)
    assert_allclose([found.low, found.high], expected, atol=1e-3)


def test_a_learner_draws_what_its_estimator_does_and_never_a_labelled_row(pool):
    model, X, y, labelled = pool
    learner = ActiveLearner(LogisticRegression()).fit(X[labelled], y[labelled].astype(str))
    first, again, other = (
        draw_audit(each, X, 300, exclude=labelled, random_state=seed)[0]
        for each, seed in [(model, 0), (learner, 0), (learner, 1)]
    )
    assert_array_equal(first, again)
    assert set(first) != set(other)
    assert not set(first) & set(labelled)


@pytest.mark.parametrize(
    ("positions", "y", "weights", "cause"),
    [
        ([20, 0], [0, 0], [1, 1], "Row 0 is in both the audit and exclude"),
        ([20, 20], [0, 0], [1, 1], "distinct positions"),
        ([20, 21], [0], [1, 1], "one label for each"),
        ([20, 21], [0, 0], [1, 0], "above 0"),
        ([20, 21], [0, 0], None, "needs its weight"),
        ([20, 21], ["0", "0"], [1, 1], "the model's classes are like"),
        ([20, 21], [0, np.nan], [1, 1], "Row 21 has no label"),
        ([20, 21], [0, None], [1, 1], "Row 21 has no label"),
    ],
)
def test_a_mistake_is_named(pool, positions, y, weights, cause):
    model, X, _, labelled = pool
    with pytest.raises(ValueError, match=cause):
        evaluate_audit(model, X, positions, y, weights, exclude=labelled)


def test_half_of_a_pool_is_worth_twice_its_rows_of_an_endless_one():
    truths = np.arange(400) % 5 > 0
    found = evaluate({True: 800}, [True] * 400, truths.tolist(), np.ones(400), {}).accuracy
    expected = stats.beta.ppf([0.025, 0.975], 640.5, 160.5)
    assert_allclose([found.low, found.high], expected, atol=1 / 800)


@pytest.mark.parametrize("n_pool", [4000, 400_000])
def test_with_many_rows_a_class_balanced_accuracy_has_the_textbook_interval(n_pool):
    sizes, recalls = np.array([1200, 500, 300]), np.array([0.9, 0.7, 0.6])
    truths = np.repeat([0, 1, 2], sizes)
    is_right = np.concatenate([np.arange(n) < n * r for n, r in zip(sizes, recalls, strict=True)])
    guesses = np.where(is_right, truths, (truths + 1) % 3)
    n_predicted = dict(enumerate(np.bincount(guesses) * n_pool // 2000))
    found = evaluate(n_predicted, guesses, truths, np.ones(2000), {}).balanced_accuracy
    variance = (1 - 2000 / n_pool) * np.sum(recalls * (1 - recalls) / sizes) / 3**2
    assert found.estimate == pytest.approx(recalls.mean())
    assert found.high - found.estimate == pytest.approx(1.96 * variance**0.5, rel=0.01)
    assert found.estimate - found.low == pytest.approx(1.96 * variance**0.5, rel=0.01)


def test_balanced_accuracy_allows_for_what_a_small_audit_cannot_see():
    def interval(n_predicted, weight_of_common):
        labels = [0] * 6 + [1, 2, 3] * 3
        weights = np.where(np.array(labels) == 0, weight_of_common, 10.0)
        found = evaluate(n_predicted, labels, labels, weights, {}).balanced_accuracy
        return found.low, found.high

    even = dict.fromkeys(range(4), 250)
    assert interval(even, 100)[0] < interval(even, 10)[0] - 0.1  # A miss may hide in a heavy row.
    assert interval({0: 6, 1: 3, 2: 3, 3: 4}, 10)[0] < 0.98  # All right is not proof.
    low, high = interval(even | {4: 1}, 10)  # The fifth class may have any recall.
    assert low < 4 / 5 < high == 1


def test_a_few_light_errors_do_not_make_an_interval_narrow():
    truths = [False] * 2 + [True] * 48
    weights = np.array([1.0] * 2 + [100.0] * 48)
    found = evaluate({True: 10**6}, [True] * 50, truths, weights, {}).accuracy
    assert found.low == pytest.approx(stats.beta.ppf(0.025, 48.5, 0.5), abs=0.005)
