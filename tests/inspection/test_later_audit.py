"""Audits on arrays, once the labelling has gone on or some rows were too hard."""

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression

from skactive import ActiveLearner
from skactive.inspection import draw_audit, evaluate, evaluate_audit
from skactive.models import BlockRidge

SHARES = [0.6, 0.3, 0.1]
N_POOL = 600
N_POOLS = 6
N_AUDITS = 30
LABELLED = np.arange(30)


def rows_of(n, seed):
    rng = np.random.default_rng(seed)
    y = rng.choice(len(SHARES), n, p=SHARES)
    return rng.normal(1.8 * np.eye(len(SHARES), 5)[y]), y


def audited_pool(seed):
    X, y = rows_of(N_POOL, seed)
    model = LogisticRegression().fit(X[LABELLED], y[LABELLED])
    audits = [draw_audit(model, X, 120, exclude=LABELLED, random_state=n) for n in range(N_AUDITS)]
    surest_first = np.argsort(-model.predict_proba(X).max(axis=1))
    return X, y, audits, surest_first[surest_first >= len(LABELLED)]


@pytest.fixture(scope="module")
def pools():
    """Even steps make few distinct audits of one small pool, so coverage is taken over several."""
    return [audited_pool(seed) for seed in range(N_POOLS)]


@pytest.fixture
def pool(pools):
    return pools[0]


def holds(figure, truth):
    return figure.low - 1e-9 <= truth <= figure.high + 1e-9


def accuracy_is_held(X, y, audit, later):
    labelled = np.r_[LABELLED, later]
    model = LogisticRegression().fit(X[labelled], y[labelled])
    positions, weights = audit
    found = evaluate_audit(model, X, positions, y[positions], weights, exclude=labelled)
    return holds(found.accuracy, np.delete(model.predict(X) == y, labelled).mean())


@pytest.mark.parametrize("n_later", [350, 540, 565])
def test_what_is_left_of_an_audit_stands_for_what_is_left_of_the_pool(pools, n_later):
    held = [
        accuracy_is_held(X, y, audit, surest[:n_later])
        for X, y, audits, surest in pools
        for audit in audits
    ]
    assert np.mean(held) >= 0.93


def test_but_not_if_it_was_held_back(pool):
    X, y, audits, surest = pool
    held = [accuracy_is_held(X, y, a, surest[~np.isin(surest, a[0])][:280]) for a in audits]
    assert np.mean(held) < 0.7


def test_an_audit_that_was_taught_is_refused(pool):
    X, y, audits, _ = pool
    with pytest.raises(ValueError, match="Picks that ignore an audit would not meet so much"):
        accuracy_is_held(X, y, audits[0], audits[0][0][:60])


def test_an_audit_of_all_that_is_left_is_exact_whatever_its_weights():
    weights = np.array([30.0, 1, 1, 1])
    for is_worn in (False, True):
        found = evaluate({0: 4}, [0] * 4, [1, 0, 0, 0], weights, {}, is_worn=is_worn)
        assert (found.accuracy.low, found.accuracy.estimate, found.accuracy.high) == (0.75,) * 3
        assert found.confusions == {(1, 0): 1}


def test_rows_that_stand_only_for_themselves_say_nothing_of_the_others():
    found = evaluate({0: 12}, [0] * 10, [0] * 10, np.ones(10), {}, is_worn=True).accuracy
    assert (found.low, found.high) == (10 / 12, 1)


def test_the_rows_outside_a_worn_audit_are_beta_binomial():
    truths = (np.arange(100) % 5 > 0).tolist()
    found = evaluate({True: 500}, [True] * 100, truths, np.full(100, 5.0), {}, is_worn=True)
    expected = (80 + stats.betabinom.ppf([0.025, 0.975], 400, 80.5, 20.5)) / 500
    assert [found.accuracy.low, found.accuracy.high] == pytest.approx(expected, abs=0.005)


def test_skipped_rows_never_flatter_and_their_intervals_span_any_answers(pool):
    X, y, audits, _ = pool
    model = LogisticRegression().fit(X[LABELLED], y[LABELLED])
    positions, weights = audits[0]
    guesses = model.predict(X[positions])
    hard = np.flatnonzero(guesses != y[positions])[:12]

    def judge(labels, **options):
        return evaluate_audit(model, X, positions, labels, weights, exclude=LABELLED, **options)

    blank = y[positions].astype(object)
    blank[hard] = None
    found = judge(blank, skipped=positions[hard])
    assert (found.n_audited, found.n_skipped) == (108, 12)
    assert found.accuracy.estimate == pytest.approx(judge(y[positions]).accuracy.estimate)
    for answers in (guesses[hard], y[positions][hard], 0, 1, 2):
        labels = y[positions]
        labels[hard] = answers
        given = judge(labels)
        pairs = [(found.accuracy, given.accuracy)]
        pairs += [(found.balanced_accuracy, given.balanced_accuracy)]
        for name, figures in found.classes.items():
            pairs += [(figure, given.classes[name][kind]) for kind, figure in figures.items()]
        for wide, narrow in pairs:
            noise = 0.05 * (wide.high - wide.low)
            assert wide.low - noise <= narrow.low <= narrow.high <= wide.high + noise


def test_a_skipped_row_leaves_a_perfect_recall_possible():
    guesses = [0, 1] * 10
    truths = [*guesses[:-1], None]
    found = evaluate({0: 99, 1: 99}, guesses, truths, np.ones(20), {}, held_out=([0, 1], [0, 1]))
    for figures in (found, found.new_images):
        assert figures.classes[0]["recall"].estimate < figures.classes[0]["recall"].high == 1


def test_new_images_are_harder_than_the_rest_that_picks_leave(pool):
    X, y, _, surest = pool
    labelled = np.r_[LABELLED, surest[-250:]]
    learner = ActiveLearner(BlockRidge()).fit(X[labelled], y[labelled])
    positions, weights = draw_audit(learner, X, 200, exclude=labelled, random_state=0)
    found = evaluate_audit(learner, X, positions, y[positions], weights, exclude=labelled)
    X_new, y_new = rows_of(20_000, N_POOLS)
    is_right = learner.predict(X_new) == y_new
    recalls = np.bincount(y_new, is_right) / np.bincount(y_new)
    assert found.accuracy.low > is_right.mean()
    assert holds(found.new_images.accuracy, is_right.mean())
    assert holds(found.new_images.balanced_accuracy, recalls.mean())
    assert holds(found.new_images.classes[1]["recall"], recalls[1])
