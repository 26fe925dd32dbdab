"""A finished pool keeps its promise, whatever the model is."""

import numpy as np
import pytest
from scipy import stats
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import load_digits
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skactive import ActiveLearner
from skactive.inspection import GONE, Finisher, Guesser, Opinion, Proof, Standing, finish_pool
from skactive.inspection._proof import risk_of_attempt


class Given(ClassifierMixin, BaseEstimator):
    """Each row is its own probabilities."""

    def fit(self, X=None, y=None):
        self.classes_ = np.arange(2)
        return self

    def predict_proba(self, X):
        return np.asarray(X)


def pool_of(doubts):
    """Rows that are all guessed to be of class 0."""
    return np.c_[1 - doubts, doubts]


def unlabelled(n_rows):
    return Standing(np.full(n_rows, None), np.ones(n_rows, bool))


def answer(standing, rows, y):
    standing.labels[rows] = y[rows].tolist()
    standing.is_open[rows] = False


def begun(n_rows):
    standing = unlabelled(n_rows)
    return standing, Proof.begin(0, np.zeros(n_rows, object), standing)


def test_the_bound_holds_at_every_look_where_an_ordinary_interval_does_not():
    n_rows, n_wrong, n_runs, confidence = 400, 80, 300, 0.8
    y = (np.arange(n_rows) < n_wrong).astype(int)
    ours = ordinary = 0
    for seed in range(n_runs):
        standing, proof = begun(n_rows)
        stakes = np.full(n_rows, 0.3)
        proof = proof.with_draws(np.arange(n_rows), stakes, 200, np.random.default_rng(seed))
        looks = np.arange(5, 201, 5)
        n_found = np.cumsum(y[proof.drawn])[looks - 1]
        is_broken = []
        for n_drawn, found in zip(looks, n_found, strict=True):
            answer(standing, proof.drawn[:n_drawn], y)
            is_broken.append(proof.most_wrong(standing, confidence) < n_wrong - found)
        ours += any(is_broken)
        p_values = stats.hypergeom.cdf(n_found, n_rows, n_wrong, looks)
        ordinary += (p_values <= 1 - confidence).any()
    assert 0.05 < ours / n_runs <= 1 - confidence
    assert ordinary / n_runs > 2 * (1 - confidence)


def test_the_game_is_fair_with_uneven_chances_and_other_labels_between_draws():
    y = np.array([1, 1, 1, 0, 0, 0, 0, 1, 0, 0])
    stakes = np.linspace(0.1, 0.6, 10)
    wealths = []
    for seed in range(3000):
        rng = np.random.default_rng(seed)
        standing, proof = begun(10)
        for _ in range(2):
            rows = np.flatnonzero(proof.drawable(standing))
            proof = proof.with_draws(rows, stakes[rows], 2, rng)
            answer(standing, proof.drawn, y)
            answer(standing, np.flatnonzero(standing.is_open)[:1], y)
        wealths.append(np.exp(proof.bets(standing).log_wealth(y[standing.is_open].sum())[-1]))
    assert np.mean(wealths) == pytest.approx(1, abs=3 * stats.sem(wealths))
    assert stats.sem(wealths) < 0.01


def test_the_attempts_share_one_risk():
    assert 0.0499 < sum(risk_of_attempt(attempt, 0.95) for attempt in range(10_000)) <= 0.05


def clean_proof():
    """Return 1,000 right guesses, 100 of them drawn and answered, and the bound that that gives."""
    standing, proof = begun(1000)
    proof = proof.with_draws(np.arange(1000), np.full(1000, 0.9), 100, np.random.default_rng(0))
    answer(standing, proof.drawn, np.zeros(1000, int))
    return standing, proof, proof.most_wrong(standing, 0.95)


def test_a_clean_sample_gives_nearly_the_exact_bound():
    *_, bound = clean_proof()
    risk = risk_of_attempt(0, 0.95)
    exact = max(n for n in range(100) if stats.hypergeom.cdf(0, 1000, n, 100) > risk)
    assert exact <= bound <= 1.2 * exact


def test_a_drawn_row_cannot_be_passed_over():
    standing, proof, bound = clean_proof()
    first = proof.drawn[0]
    standing.labels[first] = None  # It is skipped.
    assert proof.most_wrong(standing, 0.95) > 1.5 * bound
    standing.is_open[first] = True  # Its answer is cleared.
    assert proof.most_wrong(standing, 0.95) == 901
    standing.is_open[first] = False
    standing.labels[first] = 1  # It is corrected.
    assert proof.most_wrong(standing, 0.95) > 1.5 * bound


def test_added_rows_count_as_wrong_and_a_removed_draw_as_lost():
    standing, proof, bound = clean_proof()
    more = unlabelled(1007)
    answer(more, proof.drawn + 7, np.zeros(1007, int))
    assert proof.moved(np.r_[[GONE] * 7, np.arange(1000)]).most_wrong(more, 0.95) == bound + 7
    kept = np.delete(np.arange(1000), proof.drawn[0])
    fewer = Standing(standing.labels[kept], standing.is_open[kept])
    assert proof.moved(kept).most_wrong(fewer, 0.95) > 1.5 * bound


def misleading(kind, rng, n_rows=500):
    doubts = rng.beta(0.3, 6, n_rows).clip(max=0.49)
    is_wrong = {
        "true": rng.random(n_rows) < doubts,
        "surest where wrong": doubts <= np.sort(doubts)[26],  # Just over the 25 allowed.
        "blind to a class": rng.random(n_rows) < 0.07,
    }[kind]
    return pool_of(doubts), is_wrong.astype(int)


@pytest.mark.parametrize("kind", ["true", "surest where wrong", "blind to a class"])
def test_a_misleading_model_cannot_break_the_promise(kind):
    n_broken = 0
    for seed in range(20):
        X, y = misleading(kind, np.random.default_rng(seed))
        done = finish_pool(Given().fit(), X, y.take, accuracy=0.95, random_state=seed)
        assert done.error_bound <= 0.05
        assert (done.labels == y)[done.by_person].all()
        n_broken += np.mean(done.labels != y) > done.error_bound
    assert n_broken <= 2


def test_where_the_model_is_no_help_nearly_everything_is_labelled():
    y = np.random.default_rng(0).integers(0, 2, 300)
    X = pool_of(np.full(300, 1e-9))
    done = finish_pool(Given().fit(), X, y.take, accuracy=0.98, random_state=0)
    assert done.by_person.mean() > 0.93
    assert np.mean(done.labels == y) >= 0.98


def test_a_model_that_is_right_but_unsure_is_soon_believed():
    X = pool_of(np.random.default_rng(0).uniform(0.3, 0.45, 5000))
    done = finish_pool(Given().fit(), X, np.zeros_like, accuracy=0.98, random_state=0)
    assert done.by_person.sum() < 500


def test_a_much_better_model_gets_a_new_proof_with_less_risk():
    y = np.ones(2000, int)
    standing, proof = begun(2000)
    finisher = Finisher(0.95, 0.95, seed=0)
    finisher.proof = proof
    opinion = Opinion.of(Guesser(Given().fit(), pool_of(np.full(2000, 0.999))), standing, proof)
    step = finisher.next_step(standing, opinion)
    assert finisher.proof.attempt == 1
    assert len(step.drawn)
    assert (finisher.guesses(opinion) == y).all()


@pytest.fixture(scope="module")
def digits():
    X, y = load_digits(return_X_y=True)
    return X[:900] / 16, np.array([f"digit {each}" for each in y[:900]])


def test_a_learner_retrains_and_each_row_is_asked_once(digits):
    X, y = digits
    learner = ActiveLearner(LogisticRegression(max_iter=300), "margin")
    asked = []

    def ask(rows):
        asked.extend(rows.tolist())
        return y[rows]

    known = [40, 3, 17]
    options = {"accuracy": 0.97, "exclude": known, "y_excluded": y[known], "random_state": 0}
    done = finish_pool(learner, X, ask, **options)
    assert sorted(asked + known) == np.flatnonzero(done.by_person).tolist()
    assert np.mean(done.labels != y) <= done.error_bound <= 0.03
    assert done.by_person.mean() < 0.6
    assert len(done.learner.y_) == done.by_person.sum()
    assert not hasattr(learner, "y_")
    assert (finish_pool(learner, X, y.take, **options).by_person == done.by_person).all()


@pytest.mark.parametrize("kind", ["frozen", "fitted", "unfitted", "pipeline"])
def test_any_kind_of_model_serves(digits, kind):
    X, y = digits
    plain = LogisticRegression(max_iter=300)
    model = {
        "frozen": lambda: ActiveLearner(FrozenEstimator(plain.fit(X[:300], y[:300]))),
        "fitted": lambda: plain.fit(X[:300], y[:300]),
        "unfitted": lambda: plain,
        "pipeline": lambda: make_pipeline(StandardScaler(), ActiveLearner(plain)).fit(
            X[:300], y[:300]
        ),
    }[kind]()
    is_known = np.arange(900) < 300
    options = {"accuracy": 0.95, "exclude": is_known, "y_excluded": y[:300], "random_state": 0}
    done = finish_pool(model, X, y.take, **options)
    assert np.mean(done.labels != y) <= done.error_bound <= 0.05
    assert 300 < done.by_person.sum() < 650
    assert len(getattr(done.learner, "y_", ())) in (0, done.by_person.sum())


def test_rows_that_are_too_hard_count_as_wrong():
    X = pool_of(np.full(200, 0.01))

    def ask(rows):
        return [None if row < 30 else 0 for row in rows]

    with pytest.warns(UserWarning, match="30 rows were too hard.*only 85.0%"):
        done = finish_pool(Given().fit(), X, ask, accuracy=0.95, random_state=0)
    assert (done.error_bound, done.by_person.sum()) == (0.15, 170)


def test_an_accuracy_of_one_has_everything_labelled():
    done = finish_pool(Given().fit(), pool_of(np.zeros(40)), np.zeros_like, accuracy=1)
    assert done.by_person.all()
    assert done.error_bound == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"accuracy": 98}, "accuracy must be a number above 0 and below 1"),
        ({"confidence": 1}, "confidence must be"),
        ({"exclude": [1, 2]}, "y_excluded must have one label for each of 2 rows"),
        ({"ask": lambda rows: [0]}, "ask must return one label for each of"),
        ({"ask": lambda rows: ["cat"] * len(rows)}, "ask gave 'cat', but the classes are like 0"),
    ],
)
def test_bad_input_is_named(options, message):
    options = {"accuracy": 0.9, "ask": np.zeros_like} | options
    with pytest.raises(ValueError, match=message):
        finish_pool(Given().fit(), pool_of(np.full(200, 0.1)), **options)
