"""The head's probabilities are true: with one class dominant, few labels or near-copies."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.datasets import make_classification
from sklearn.metrics import f1_score, recall_score

from skactive import ActiveLearner
from skactive.models import BlockRidge
from tests.contexts import context_of

NEEDLE = [0.94, 0.03, 0.02, 0.01]


def draw(y, apart, width=256, seed=0):
    """Gaussian classes whose centres are about `apart` from each other, centred on all the rows."""
    rng = np.random.default_rng(seed)
    centres = rng.normal(size=(y.max() + 1, width)) * apart / np.sqrt(2 * width)
    X = centres[y] + rng.normal(size=(len(y), width))
    return (X - X.mean(axis=0)).astype(np.float32)


def needle(n_rows, apart=6, width=256):
    y = np.random.default_rng(0).choice(4, n_rows, p=NEEDLE)
    return draw(y, apart, width), y


def overconfidence(model, X, y):
    return model.predict_proba(X).max(axis=1).mean() - model.score(X, y)


def share_error(probs):
    return abs(probs.mean(axis=0) - NEEDLE).sum() / 2


@pytest.mark.parametrize(("width", "apart"), [(2, 2), (10, 2), (256, 3), (256, 6)])
@pytest.mark.parametrize("n_labels", [300, 3000])
def test_probabilities_follow_the_shares_of_a_pool_that_one_class_dominates(width, apart, n_labels):
    X, y = needle(n_labels + 3000, apart, width)
    head = BlockRidge().fit(X[:n_labels], y[:n_labels])
    X, y = X[n_labels:], y[n_labels:]
    assert share_error(head.predict_proba(X)) < 0.05
    assert head.score(X, y) > np.mean(y == 0) - 0.01
    assert abs(overconfidence(head, X, y)) < 0.05


def test_the_default_loop_finds_needles_and_stays_true():
    X, y = needle(5000)
    pool, X_test, y_test = X[:2000], X[2000:], y[2000:]
    learners = {}
    for strategy in ("auto", "random"):
        learner = ActiveLearner(BlockRidge(), strategy, classes=range(4), random_state=0)
        labelled = np.flatnonzero(y == 0)[:20]  # So the first batch holds one class only.
        learner.teach(pool[labelled], y[labelled])
        for _ in range(6):
            picks = learner.query(pool, 30, exclude=labelled)
            labelled = np.r_[labelled, picks]
            learner.teach(pool[picks], y[picks])
        learners[strategy] = learner
    ours, random = (
        f1_score(y_test, each.predict(X_test), average="macro") for each in learners.values()
    )
    learner = learners["auto"]
    assert ours > random + 0.15
    assert np.mean(learner.y_ > 0) > 4 * np.mean(y > 0)
    assert learner.score(X_test, y_test) > 0.97
    assert share_error(learner.predict_proba(X_test)) < 0.03
    assert abs(overconfidence(learner, X_test, y_test)) < 0.03


@pytest.mark.parametrize("apart", [0.5, 1, 2])
def test_confidence_matches_accuracy(apart):
    sizes = {"n_features": 40, "n_informative": 10, "n_classes": 5, "n_clusters_per_class": 1}
    X, y = make_classification(4000, class_sep=apart, random_state=0, **sizes)
    assert abs(overconfidence(BlockRidge().fit(X[:300], y[:300]), X[300:], y[300:])) < 0.05


@pytest.mark.parametrize(
    ("n_classes", "n_each", "apart", "within"),
    [(2, 1, 5, 0.15), (15, 1, 7, 0.15), (15, 2, 7, 0.12), (300, 6, 9, 0.05)],
)
def test_confidence_holds_with_few_labels_of_a_class(n_classes, n_each, apart, within):
    y, n_labels = np.arange(n_classes * n_each + 1500) % n_classes, n_classes * n_each
    gaps = []
    for seed in range(1 if n_classes > 100 else 5):
        X = draw(y, apart, seed=seed)
        head = BlockRidge().fit(X[:n_labels], y[:n_labels])
        gaps.append(overconfidence(head, X[n_labels:], y[n_labels:]))
    assert abs(np.mean(gaps)) < within


@pytest.mark.parametrize("n_shots", [2, 6])
def test_more_shots_of_each_item_add_no_confidence(n_shots):
    y = np.arange(2120) % 10
    X, shots = draw(y, 4.5), np.tile(np.arange(120), n_shots)
    again = X[shots] + np.random.default_rng(1).normal(0, 0.3, (len(shots), 256))
    head = BlockRidge().fit(again, y[shots])
    assert abs(overconfidence(head, X[120:], y[120:])) < 0.08
    held_out_accuracy = np.mean(head.held_out_.argmax(axis=1) == y[shots])
    assert held_out_accuracy == pytest.approx(head.score(X[120:], y[120:]), abs=0.12)


def test_classes_that_are_each_all_alike_are_predicted_and_held_out_surely():
    y = np.arange(600) % 12
    X = draw(y, 300)
    head = BlockRidge().fit(X[:60], y[:60])
    assert head.predict_proba(X)[range(600), y].min() > 0.95
    assert head.held_out_[range(60), y[:60]].min() > 0.9


def test_a_faint_defect_is_learnt_before_several_fixed_cameras():
    rng = np.random.default_rng(0)
    y = (rng.random(2300) < 0.15).astype(int)
    X = 5 * rng.normal(size=(20, 256))[rng.integers(20, size=2300)] + rng.normal(size=(2300, 256))
    X[:, :16] += 1.5 * y[:, None]
    head = BlockRidge().fit(X[:300], y[:300])
    assert recall_score(y[300:], head.predict(X[300:])) > 0.9
    assert abs(overconfidence(head, X[300:], y[300:])) < 0.03


def test_equal_rows_of_mixed_classes_get_their_rates():
    X, y = np.repeat([[0], [1]], 500, axis=0), np.repeat([0, 1, 0, 1], [450, 50, 330, 170])
    assert_allclose(BlockRidge().fit(X, y).predict_proba([[0], [1]])[:, 1], [0.1, 0.34], atol=0.03)


def test_one_heavy_label_or_a_tiny_penalty_does_not_wreck_it():
    y = np.arange(1100) % 2
    X = draw(y, 5)
    heavy = BlockRidge().fit(X[:100], y[:100], np.r_[1e4, np.ones(99)])
    assert heavy.score(X, y) > BlockRidge().fit(X[:100], y[:100]).score(X, y) - 0.03
    assert BlockRidge(alpha=1e-10).fit(X[:100], y[:100]).score(X, y) > 0.8


@pytest.fixture(scope="module")
def labelled():
    X, y = needle(3000, apart=4)
    return X[:400], y[:400], X[400:], y[400:]


def test_a_weight_multiplies_its_classes_probability(labelled):
    X, y, X_new, _ = labelled
    names = np.array(["sound", "crack", "dent", "rust"])[y]
    plain = BlockRidge().fit(X, names)
    weighted = BlockRidge(class_weight={"crack": 5, "not seen yet": 2}).fit(X, names)
    for found, probs in [
        (weighted.predict_proba(X_new), plain.predict_proba(X_new)),
        (weighted.held_out_, plain.held_out_),
    ]:
        expected = probs * [5, 1, 1, 1]
        assert_allclose(found, expected / expected.sum(axis=1, keepdims=True), atol=1e-5)


def test_balanced_weights_trade_accuracy_for_recall(labelled):
    X, y, X_new, y_new = labelled
    plain, balanced = (BlockRidge(class_weight=w).fit(X, y) for w in (None, "balanced"))
    recalls = [recall_score(y_new, h.predict(X_new), average="macro") for h in (plain, balanced)]
    assert recalls[1] > recalls[0] + 0.1
    assert balanced.score(X_new, y_new) < plain.score(X_new, y_new)
    expected = softmax(np.log(plain.predict_proba(X_new)) - np.log(np.bincount(y)), axis=1)
    assert_allclose(balanced.predict_proba(X_new), expected, atol=1e-5)


def test_strategies_members_and_hypotheses_see_the_same_probabilities(labelled, device):
    X, y, X_new, _ = labelled
    learner = ActiveLearner(BlockRidge(device=device), random_state=0).fit(X, y)
    rows = context_of(learner, X_new).sample(1000)
    expected = learner.estimator_.predict_proba(X_new[rows.positions])
    assert_allclose(rows.probs.cpu(), expected, atol=1e-5)
    members = rows.members(25).mean(dim=0).cpu().numpy()
    assert_allclose(members.mean(axis=0), expected.mean(axis=0), atol=0.04)
    layer = rows._store.model.last_layer()
    logits = rows.embeddings @ layer.weight.T + layer.bias
    assert_allclose(logits.softmax(dim=1).cpu(), expected, atol=1e-5)


@pytest.mark.parametrize(
    "options",
    [
        {"block_weights": [1, 2]},
        {"block_weights": [0]},
        {"alpha": 0},
        {"block_width": 0},
        {"class_weight": "even"},
        {"class_weight": [1, 2]},
        {"class_weight": {1: -1}},
        {"class_weight": {1: np.nan}},
    ],
)
def test_a_bad_parameter_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        BlockRidge(**options).fit([[0], [1]], [0, 1])
