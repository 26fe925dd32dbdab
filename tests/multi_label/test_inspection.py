import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_score, recall_score

from skactive import ActiveLearner
from skactive.inspection import (
    draw_audit,
    evaluate_audit,
    find_class,
    finish_pool,
    novelty,
    suspect_labels,
)
from skactive.models import BlockRidge
from tests.multi_label.sets import hiding, make_sets

X, Y = make_sets(1500, noise=0.35)
LABELLED = np.arange(150)
NAMES = ["rust", "crack", "dent"]


def taught(estimator=None, y=Y):
    learner = ActiveLearner(estimator or BlockRidge(), classes=NAMES, random_state=0)
    return learner.fit(X[LABELLED], y[LABELLED])


def audited(model, size, seed=0, truth=Y, labels=Y):
    rows, weights = draw_audit(model, X, size, exclude=LABELLED, random_state=seed)
    known = {"exclude": LABELLED, "y_excluded": labels[LABELLED]}
    return evaluate_audit(model, X, rows, truth[rows], weights, **known)


def test_an_audit_draws_more_of_the_rarest_class():
    model = taught()
    rows, weights = draw_audit(model, X, 150, random_state=0)
    is_rare = model.predict(X[rows])[:, 2] == 1
    assert weights[is_rare].max() < weights[~is_rare].mean() / 1.5


@pytest.mark.parametrize("is_learner", [True, False])
def test_an_audit_of_every_row_gives_scikit_learns_figures(is_learner):
    model = taught() if is_learner else RandomForestClassifier(9).fit(X[:150], Y[:150])
    result = audited(model, 1350)
    truth, predicted = Y[150:], model.predict(X[150:])
    assert result.accuracy.estimate == pytest.approx((truth == predicted).all(axis=1).mean())
    for column, figures in enumerate(result.classes.values()):
        pair = truth[:, column], predicted[:, column]
        assert figures["precision"].estimate == pytest.approx(precision_score(*pair))
        assert figures["recall"].estimate == pytest.approx(recall_score(*pair))
        assert figures["count"].estimate == pytest.approx(Y[:, column].sum())
    assert sum(result.confusions.values()) == pytest.approx((truth != predicted).any(axis=1).sum())
    assert "Every class right" in str(result)


def test_each_classs_intervals_hold():
    learner = taught()
    truth, predicted = Y[150:], learner.predict(X[150:])
    held = []
    for seed in range(20):
        result = audited(learner, 150, seed)
        pairs = [(result.accuracy, (truth == predicted).all(axis=1).mean())]
        for column, figures in enumerate(result.classes.values()):
            pairs.append((figures["recall"], recall_score(truth[:, column], predicted[:, column])))
            pairs.append((figures["count"], Y[:, column].sum()))
        held += [figure.low <= value <= figure.high for figure, value in pairs]
        assert (
            result.classes["dent"]["precision"].high - result.classes["dent"]["precision"].low < 0.6
        )
    assert np.mean(held) >= 0.92


def test_an_audit_allows_for_either_answer_where_there_is_none():
    truth = np.c_[Y[:, :2], np.full(len(Y), np.nan)]
    labels = np.c_[hiding(Y[:, :1]), Y[:, 1:]]
    result = audited(taught(y=labels), 1350, truth=truth, labels=labels)
    rust, dent = result.classes["rust"]["count"], result.classes["dent"]
    assert rust.low == Y[:, 0].sum() - np.isnan(labels[LABELLED]).sum()
    assert rust.high == Y[:, 0].sum()
    assert dent["precision"] is None
    assert dent["count"].low <= Y[:, 2].sum() <= dent["count"].high
    assert result.accuracy.low == 0
    assert result.new_images.classes["rust"]["recall"] is None
    assert result.new_images.classes["crack"]["recall"].estimate > 0.7


@pytest.mark.parametrize("estimator", [BlockRidge(), LogisticRegression(C=30)])
def test_a_wrong_answer_is_suspected_and_a_missing_one_is_not(estimator):
    X, Y = make_sets(150, noise=0.15)
    y = hiding(Y, 0.3)
    y[[4, 9], [0, 1]] = 1 - Y[[4, 9], [0, 1]]
    rows, predicted = suspect_labels(ActiveLearner(estimator).fit(X, y))
    assert {*rows[:2]} == {4, 9}
    assert_array_equal(predicted[:2], Y[rows[:2]])


def test_a_search_finds_a_class_even_from_yeses_alone():
    assert Y[find_class(taught(), X, "dent", 20, exclude=LABELLED), 2].mean() > 0.8
    only_yeses = np.c_[Y[:, :2], np.where(Y[:, 2], 1, np.nan)]
    assert Y[find_class(taught(y=only_yeses), X, "dent", 20, exclude=LABELLED), 2].mean() > 0.5
    with pytest.raises(ValueError, match="No row is labelled 'dent'"):
        find_class(taught(y=Y * [1, 1, 0]), X, "dent")


def test_a_strange_row_is_novel():
    assert novelty(taught(), np.array([X[0], -np.ones(12)]))[0] == 0


def test_a_finished_pool_has_every_class_right_on_the_promised_share():
    X, Y = make_sets(1500, noise=0.22)
    learner = ActiveLearner(BlockRidge(), random_state=0)
    done = finish_pool(learner, X, lambda rows: Y[rows], accuracy=0.95, random_state=0)
    assert (done.labels != Y).any(axis=1).mean() <= done.error_bound <= 0.05
    assert_array_equal(done.labels[done.by_person], Y[done.by_person])
    assert done.by_person.mean() < 0.4


def test_a_model_that_is_blind_to_one_class_cannot_bend_the_promise():
    blind = FrozenEstimator(BlockRidge().fit(X, Y * [1, 0, 1]))
    done = finish_pool(ActiveLearner(blind), X, lambda rows: Y[rows], accuracy=0.9, random_state=0)
    assert (done.labels != Y).any(axis=1).mean() <= done.error_bound <= 0.1


def test_a_partial_answer_is_kept_but_proves_nothing():
    X, Y = make_sets(400, noise=0.1)
    partial = np.c_[1 - Y[:8, :1], np.full((8, 2), np.nan)]

    def ask(rows):
        return [None if row < 8 else Y[row] for row in rows]

    model = BlockRidge().fit(X, Y)
    done = finish_pool(
        model, X, ask, accuracy=0.9, exclude=range(8), y_excluded=partial, random_state=0
    )
    assert_array_equal(done.labels[:8], np.c_[partial[:, :1], Y[:8, 1:]])
    assert not done.by_person[:8].any()
