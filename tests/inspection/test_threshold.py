import numpy as np
import pytest

from skactive.inspection import Scored, least_recall, n_needed, threshold_for, with_free_room


def plain(scores):
    return Scored(np.asarray(scores, float), np.ones(len(scores)), np.ones(len(scores)))


@pytest.mark.parametrize("n_known", [19, 30, 39, 100])
def test_new_positives_are_caught_as_promised(n_known):
    known = [*map(plain, np.random.default_rng(0).random((3000, n_known)))]
    recalls = np.array([threshold_for(each, 0.95, 0) for each in known])  # Scores are uniform.
    assert 0.948 < recalls.mean() < 0.95 + 1 / (n_known + 1)
    floors = [least_recall(each, at) for each, at in zip(known[:500], recalls, strict=False)]
    assert 0.92 < np.mean(recalls[:500] >= floors) < 0.99


def test_caution_adds_half_a_standard_error():
    scores = plain(np.arange(475) / 475)
    assert threshold_for(scores, 0.95) - threshold_for(scores, 0.95, 0) == pytest.approx(0.005, 0.5)


def test_near_copies_count_as_one():
    copies = Scored(np.zeros(40), np.ones(40), np.full(40, 8.0))
    assert copies.n_effective == 5
    assert [n_needed(recall) for recall in (0.9, 0.95, 0.99)] == [9, 19, 99]


def test_a_gap_between_the_classes_is_shared():
    assert with_free_room(1, plain([0, 5, 9])) == 3
    assert with_free_room(10, plain([0, 5, 9])) == 10
