import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import load_iris
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skactive import ActiveLearner
from skactive.inspection import find_class, novelty, suspect_labels
from skactive.inspection._novelty import LabelledBlocks
from skactive.models import BlockRidge, CNNClassifier, SmallCNN

either_head = pytest.mark.parametrize("head", [BlockRidge(), LogisticRegression()], ids=repr)


@either_head
def test_wrong_labels_are_suspected_first(head, flat_digits):
    X, y = (each[:300] for each in flat_digits)
    noisy, wrong = y.copy(), np.arange(0, 300, 20)
    noisy[wrong] = (y[wrong] + 3) % 10
    learner = ActiveLearner(head, classes=range(11)).fit(X, noisy)
    positions, predicted = suspect_labels(learner)
    assert sorted(positions) == [*range(300)]
    assert np.isin(wrong, positions[:30]).mean() > 0.9
    assert np.mean(predicted == y[positions]) > 0.9
    assert_array_equal(learner.y_, noisy)


@either_head
@pytest.mark.parametrize("n_others", [0, 60])
@pytest.mark.parametrize("n_rows", [200, 1797])
def test_one_example_finds_its_class(head, n_others, n_rows, flat_digits):
    X, y = (each[:n_rows] for each in flat_digits)
    known = [6, *np.flatnonzero(y != 6)[:n_others]]
    learner = ActiveLearner(head, "margin").fit(X[known], y[known])
    found = find_class(learner, X, 6, 10, exclude=known)
    assert len(set(found) - set(known)) == 10
    assert np.mean(y[found] == 6) >= 0.9
    assert (learner.strategy, len(learner.y_)) == ("margin", len(known))


def test_near_copies_of_a_find_or_of_the_example_give_way(flat_digits, device):
    X, y = flat_digits
    learner = ActiveLearner(BlockRidge(device=device)).fit(X[:10], y[:10])
    originals = np.r_[np.arange(len(X)), np.repeat(find_class(learner, X, 6, 5), 20), [6] * 20]
    noise = np.random.default_rng(0).normal(0, 0.005, (len(originals), 64)).astype(np.float32)
    found = originals[find_class(learner, X[originals] + noise, 6, 20, exclude=range(10))]
    assert len(set(found) - {6}) == 20
    assert set(y[found]) == {6}


def test_a_tight_class_of_few_features_is_not_taken_for_copies():
    X, y = load_iris(return_X_y=True)
    learner = ActiveLearner(LogisticRegression()).fit(X[::50], y[::50])
    assert set(y[find_class(learner, X, 0, 25, exclude=[0, 50, 100])]) == {0}


@either_head
def test_an_unseen_class_is_novel_and_one_familiar_row_in_twenty_is(head, flat_digits):
    X, y = flat_digits
    rows = np.random.default_rng(0).permutation(np.flatnonzero(y != 4))
    learner = ActiveLearner(head).fit(X[rows[:400]], y[rows[:400]])
    assert 0.02 < np.mean(novelty(learner, X[rows[400:]]) > 0.95) < 0.09
    assert np.mean(novelty(learner, X[y == 4]) > 0.95) > 0.8
    assert_array_equal(novelty(learner, X[rows[:5]]), 0)


def test_copies_among_the_labels_do_not_make_every_row_novel(flat_digits):
    X, y = flat_digits
    rows = np.random.default_rng(0).permutation(len(y))
    twice = np.tile(rows[:300], 2)
    learner = ActiveLearner(BlockRidge()).fit(X[twice], y[twice])
    assert np.mean(novelty(learner, X[rows[300:]]) > 0.95) < 0.1


def test_a_pipeline_that_ends_in_a_learner_is_searched_through_its_steps(flat_digits):
    X, y = flat_digits
    scaler = StandardScaler().fit(X)
    whole = make_pipeline(FrozenEstimator(scaler), ActiveLearner(BlockRidge())).fit(X[:50], y[:50])
    scaled = scaler.transform(X)
    assert_array_equal(find_class(whole, X, 3, 5), find_class(whole[-1], scaled, 3, 5))
    assert_array_equal(novelty(whole, X), novelty(whole[-1], scaled))


def test_a_net_is_inspected_on_its_device(digit_images, device):
    X, y = digit_images
    net = CNNClassifier(SmallCNN, max_epochs=30, device=device)
    learner = ActiveLearner(net, random_state=0).fit(X[:100], y[:100])
    assert np.mean(y[find_class(learner, X, 0, 10, exclude=range(100))] == 0) >= 0.9
    assert np.median(novelty(learner, 1 - X[100:200])) > np.median(novelty(learner, X[100:200]))


def test_a_mistake_is_named(flat_digits):
    X, y = flat_digits
    learner = ActiveLearner(LogisticRegression(), classes=range(10)).fit(X[:3], y[:3])
    with pytest.raises(ValueError, match=r"No row is labelled 7.*0, 1, 2"):
        find_class(learner, X, 7)
    with pytest.raises(ValueError, match="once some class has two"):
        suspect_labels(learner)
    for other in (ActiveLearner(LogisticRegression()), LogisticRegression().fit(X[:9], y[:9])):
        with pytest.raises(ValueError, match="needs a fitted ActiveLearner"):
            novelty(other, X)


def two_shots():
    """Two shots of each of 120 items, and then new items."""
    rng = np.random.default_rng(0)
    y = np.arange(620) % 6
    X = 0.3 * rng.normal(size=(6, 256))[y] + rng.normal(size=(620, 256))
    items = np.tile(np.arange(120), 2)
    return X[items] + rng.normal(0, 0.2, (240, 256)), y[items], X[120:]


@either_head
def test_a_wrong_label_is_not_excused_by_its_second_shot(head):
    X, y, _ = two_shots()
    wrong = np.flatnonzero(np.arange(240) % 120 < 8)
    y[wrong] = (y[wrong] + 1) % 6
    positions, _ = suspect_labels(ActiveLearner(head).fit(X, y))
    assert np.isin(wrong, positions[:24]).mean() >= 0.85


def test_second_shots_do_not_make_every_row_novel():
    X, y, X_new = two_shots()
    learner = ActiveLearner(BlockRidge()).fit(X, y)
    assert np.mean(novelty(learner, X_new) > 0.95) < 0.15
    blocks = LabelledBlocks().fit({"X": X}, y)
    assert np.mean(blocks.novelty({"X": X_new.astype(np.float32)}, learner, X_new) > 0.95) < 0.2


@pytest.mark.parametrize("class_weight", ["balanced", {3: 1000}])
def test_class_weights_excuse_no_label(class_weight, flat_digits):
    X, y = flat_digits[0][:200], np.minimum(flat_digits[1][:200], 4)
    plain, weighted = (
        suspect_labels(ActiveLearner(BlockRidge(class_weight=each)).fit(X, y))
        for each in (None, class_weight)
    )
    assert_array_equal(weighted[1][np.argsort(weighted[0])], plain[1][np.argsort(plain[0])])
    assert len(set(weighted[0][:20]) & set(plain[0][:20])) >= 19


def test_balanced_weights_sway_no_review_of_labels_with_bursts():
    X, y, _ = two_shots()
    rows = np.r_[np.arange(120), np.tile(np.flatnonzero(y[:120] == 0), 9)]
    plain, balanced = (
        suspect_labels(ActiveLearner(BlockRidge(class_weight=each)).fit(X[rows], y[rows]))[0]
        for each in (None, "balanced")
    )
    assert set(balanced[:5]) == set(plain[:5])
