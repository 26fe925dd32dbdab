"""Unlabelled rows, weights, corrections, and labels that are too few."""

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.ensemble import VotingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PowerTransformer, StandardScaler
from skorch.dataset import ValidSplit
from torch import nn

from skactive import ActiveLearner, Ensemble, load, save
from skactive.models import CNNClassifier
from tests.nets import MLP, as_net

NAMES = np.array(list("abcdefghij"))


@pytest.fixture
def X(flat_digits):
    return flat_digits[0][:300]


@pytest.fixture
def y(flat_digits):
    return flat_digits[1][:300]


def logistic(**options):
    return ActiveLearner(LogisticRegression(), "entropy", random_state=0, **options)


@pytest.mark.parametrize(
    ("missing", "partly"),
    [
        (-1, lambda y: np.r_[y, [-1] * 250]),
        (-1, lambda y: [*NAMES[y], *[-1] * 250]),
        (-1, lambda y: np.array([*NAMES[y], *[-1] * 250])),
        (np.nan, lambda y: np.r_[y, [np.nan] * 250]),
        (np.nan, lambda y: [*NAMES[y], *[np.nan, None] * 125]),
        (np.nan, lambda y: pd.Series([*y, *[None] * 250], dtype="Int64")),
        (np.nan, lambda y: pd.Series([*NAMES[y], *[None] * 250], dtype="category")),
        ("", lambda y: np.r_[NAMES[y], [""] * 250]),
    ],
)
def test_rows_with_the_missing_label_are_left_out(missing, partly, X, y):
    learner, expected = logistic(missing_label=missing), logistic().fit(X[:50], y[:50])
    learner.fit(X[::-1], partly(y[:50])[::-1], sample_weight=np.r_[np.zeros(250), np.ones(50)])
    assert_array_equal(learner.X_, X[:50][::-1])
    assert len(learner.classes_) == 10
    assert_allclose(learner.predict_proba(X), expected.predict_proba(X), atol=1e-3)
    assert learner.score(X, partly(y[:50])) == expected.score(X[:50], y[:50])


def test_a_learner_may_start_with_every_row_unlabelled(X, y):
    learner = logistic(missing_label=np.nan).fit(X, np.full(300, np.nan))
    assert len(learner.X_) == len(learner.y_) == len(learner.classes_) == 0
    with pytest.raises(NotFittedError, match="too few"):
        learner.predict(X)
    picks = learner.query(X, 20)
    learner.teach(X[picks], NAMES[y[picks]]).teach(X[:2], [None, None])
    assert learner.y_.tolist() == NAMES[y[picks]].tolist()
    frozen = ActiveLearner(FrozenEstimator(learner.estimator_), missing_label=-1)
    assert len(frozen.fit(X, [-1] * 300).query(X, 3)) == 3


def test_errors_count_the_unlabelled_rows_too(X):
    rows = X[:4].copy()
    rows[[0, 3], 5] = np.nan
    with pytest.raises(ValueError, match="Row 3 of X"):
        logistic(missing_label=-1).fit(rows, [-1, 0, 1, 1])
    with pytest.raises(ValueError, match="row 2 in y is missing"):
        logistic(missing_label=-1).fit(X[:4], [-1, 0, None, 1])
    with pytest.raises(ValueError, match="must not list missing_label"):
        logistic(missing_label=-1, classes=[-1, 0, 1]).fit(X[:2], [0, 1])
    with pytest.raises(ValueError, match="one value"):
        logistic(missing_label=[-1, 0]).fit(X[:2], [0, 1])


@pytest.mark.filterwarnings("error")
def test_a_class_of_minus_one_with_most_rows_is_pointed_out(X, y):
    with pytest.warns(UserWarning, match="missing_label=-1") as caught:
        logistic().fit(X, np.where(np.arange(300) < 100, y, -1))
    assert caught[0].filename == __file__
    logistic().fit(X, np.where(y > 2, 1, -1))
    logistic(classes=[-1, 1]).fit(X, np.where(y > 2, -1, 1))


@pytest.mark.parametrize(
    "labels",
    [
        [[0, 1], [1], [2]],
        [{"a", "b"}, {"a"}, {"b"}],
        pd.Series([[0, 1]] * 3),
    ],
)
def test_lists_of_labels_are_refused(labels, X):
    with pytest.raises(ValueError, match="several labels for one row"):
        logistic().fit(X[:3], labels)


def test_weights_are_kept_with_the_labels_and_reach_the_last_step(X, y):
    pipeline, weights = make_pipeline(StandardScaler(), GaussianNB()), np.linspace(1, 9, 50)
    learner = ActiveLearner(pipeline).fit(X[:50], y[:50])
    assert learner.sample_weight_ is None
    learner.teach(X[50:100], y[50:100], sample_weight=weights).teach(X[100:150], y[100:150])
    assert_array_equal(learner.sample_weight_, all_weights := np.r_[[1] * 50, weights, [1] * 50])
    pipeline.fit(X[:150], y[:150], gaussiannb__sample_weight=all_weights)
    assert_allclose(learner.estimator_[-1].theta_, pipeline[-1].theta_)


@pytest.mark.parametrize("kind", [as_net, CNNClassifier])
@pytest.mark.parametrize(
    "options", [{}, {"criterion__reduction": "sum"}, {"criterion__weight": torch.arange(1.0, 11)}]
)
def test_a_weighted_step_is_one_down_the_weighted_loss(kind, options, X, y):
    module, weights = nn.Linear(64, 10), np.random.default_rng(0).uniform(0.1, 5, 40)
    net = kind(module, optimizer=torch.optim.SGD, lr=0.1, max_epochs=1, batch_size=40, **options)
    learner = ActiveLearner(net).fit(X[:40], y[:40], sample_weight=weights)

    by_class = options.get("criterion__weight", torch.ones(10))[y[:40]]
    losses = -module(torch.tensor(X[:40])).log_softmax(1)[range(40), y[:40]] * by_class
    total = (losses * torch.tensor(weights / weights.mean())).sum()
    (total if "criterion__reduction" in options else total / by_class.sum()).backward()
    expected = module.weight - 0.1 * module.weight.grad
    torch.testing.assert_close(learner.estimator_.module_.weight.cpu(), expected)


@pytest.mark.parametrize(
    "estimator",
    [
        as_net(MLP, max_epochs=25, batch_size=32),
        as_net(MLP, max_epochs=25, batch_size=32, train_split=ValidSplit(4)),
        CNNClassifier(MLP, max_epochs=25, lr=0.02),
        Ensemble(as_net(MLP, max_epochs=40), 2),
        GridSearchCV(LogisticRegression(), {"C": [1]}, cv=2),
    ],
)
def test_light_rows_barely_count(estimator, X, y):
    """Each row comes twice, with its right label and a wrong one."""
    rows, labels = np.repeat(X[:120], 2, axis=0), np.c_[y[:120], (y[:120] + 1) % 10].ravel()
    learner = ActiveLearner(estimator, random_state=0)
    assert learner.fit(rows, labels, sample_weight=[1, 0.01] * 120).score(X, y) > 0.75
    assert learner.fit(rows, labels, sample_weight=[0.01, 1] * 120).score(X, y) < 0.1


class Opaque(nn.Module):
    def forward(self, logits, y):
        return nn.functional.cross_entropy(logits, y)


@pytest.mark.parametrize(
    ("estimator", "weights", "message"),
    [
        (KNeighborsClassifier(1), [1, 2], "KNeighborsClassifier cannot take sample_weight"),
        (make_pipeline(PCA(1), KNeighborsClassifier(1)), [1, 2], "KNeighborsClassifier cannot"),
        (Ensemble(LinearDiscriminantAnalysis()), [1, 2], "LinearDiscriminantAnalysis cannot"),
        (CalibratedClassifierCV(KNeighborsClassifier()), [1, 2], "KNeighborsClassifier cannot"),
        (GridSearchCV(as_net(MLP), {}), [1, 2], "NeuralNetClassifier cannot.*GridSearchCV"),
        (as_net(MLP, criterion=Opaque), [1, 2], "Opaque cannot take sample_weight"),
        (LogisticRegression(), [1], r"2 rows but sample_weight has shape \(1,\)"),
        (LogisticRegression(), [1, -1], "row 1 is -1"),
        (LogisticRegression(), [np.nan, 1], "row 0 is nan"),
        (LogisticRegression(), [0, 0], "is zero"),
    ],
)
def test_weights_that_cannot_be_used_are_refused(estimator, weights, message, X, y):
    learner = ActiveLearner(estimator)
    with pytest.raises(ValueError, match=message):
        learner.teach(X[:2], y[:2], sample_weight=weights)
    assert not hasattr(learner, "y_")


def test_corrections_give_the_model_of_the_right_labels(X, y):
    wrong = np.where(np.arange(200) < 80, (y[:200] + 1) % 10, y[:200])
    clean = logistic().fit(X[80:200], y[80:200]).predict_proba(X)
    weighted = logistic().fit(X[:200], wrong, sample_weight=wrong == y[:200])
    assert_array_equal(weighted.predict_proba(X), clean)
    learner = logistic().fit(X[:200], wrong)
    assert_array_equal(learner.relabel(range(79, -1, -1), y[79::-1]).y_, y[:200])
    assert_array_equal(learner.forget(np.arange(200) < 80).predict_proba(X), clean)


def test_relabelling_follows_the_classes_and_keeps_the_weights(X):
    learner = logistic(missing_label="").fit(pd.DataFrame(X[:4]), list("abcc"), [1, 2, 3, 4])
    before = learner.y_
    learner.relabel([0, 2], ["a longer name", ""])
    assert learner.y_.tolist() == learner.classes_.tolist() == ["a longer name", "b", "c"]
    assert learner.sample_weight_.tolist() == [1, 2, 4]
    assert_array_equal(learner.X_, X[[0, 1, 3]])
    assert before.tolist() == list("abcc")
    assert learner.relabel([0, 1], "c").estimator_ is None
    assert len(learner.forget(range(3)).query(pd.DataFrame(X), 2)) == 2


def test_a_warm_net_does_not_remember_what_was_forgotten(X, y):
    learner = ActiveLearner(as_net(MLP, warm_start=True)).fit(X[:30], y[:30])
    assert len(learner.teach(X[30:40], y[30:40]).estimator_.history) == 16
    assert len(learner.forget([0]).estimator_.history) == 8
    assert len(learner.relabel([0], [3]).estimator_.history) == 8


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda al: al.forget([30]), "labelled set's 30 rows"),
        (lambda al: al.forget([-1]), "position -1"),
        (lambda al: al.relabel([0, 1], [1]), "2 positions but y has 1"),
        (lambda al: al.relabel([4, 4], [1, 2]), "Position 4 is given more than once"),
        (lambda al: al.relabel([0], ["a"]), "same kind"),
        (lambda al: al.relabel([0], [None]), "missing"),
        (lambda al: al.relabel([0], [11]), "not in classes"),
    ],
)
def test_a_bad_correction_changes_nothing(call, message, X, y):
    learner = logistic(classes=range(10)).fit(X[:30], y[:30])
    model = learner.estimator_
    with pytest.raises(ValueError, match=message):
        call(learner)
    assert learner.estimator_ is model
    assert_array_equal(learner.y_, y[:30])


def test_weights_and_corrections_survive_saving(X, y, tmp_path):
    learner = logistic(missing_label=pd.NA)
    learner.fit(X, np.where(np.arange(300) < 60, y, np.nan), np.linspace(1, 9, 300))
    save(learner.forget([3]).relabel([0], [5]), tmp_path / "learner")
    loaded = load(tmp_path / "learner")
    for each in (learner, loaded):
        each.teach(X[60:63], [np.nan, 1, 2], sample_weight=3).relabel([1], [7]).relabel([2], None)
    assert_array_equal(loaded.y_, learner.y_)
    assert_array_equal(loaded.sample_weight_, learner.sample_weight_)
    assert_array_equal(loaded.predict_proba(X), learner.predict_proba(X))


@pytest.mark.parametrize(
    "estimator",
    [
        CalibratedClassifierCV(LogisticRegression()),
        GridSearchCV(LogisticRegression(), {"C": [1]}),
        KNeighborsClassifier(20),
        VotingClassifier([("knn", KNeighborsClassifier(20))], voting="soft"),
        make_pipeline(PCA(5), QuadraticDiscriminantAnalysis()),
        make_pipeline(PCA(30), LogisticRegression()),
        make_pipeline(PCA(64), as_net(MLP, max_epochs=40)),
        Ensemble(make_pipeline(PCA(30), LogisticRegression()), 2),
    ],
)
def test_an_estimator_that_needs_more_labels_keeps_them_and_gives_a_batch(estimator, X, y):
    learner = ActiveLearner(estimator, random_state=0)
    with pytest.warns(UserWarning, match="15 labels are too few") as caught:
        learner.teach(X[:15], y[:15])
    assert caught[-1].filename == __file__
    assert len(learner.y_) == 15
    assert len(set(learner.query(X, 10, exclude=range(15)))) == 10
    for method in (learner.predict, learner.predict_proba, learner.score_samples):
        with pytest.raises(NotFittedError, match="too few"):
            method(X)
    assert learner.teach(X[15:250], y[15:250]).score(X, y) > 0.8


def test_the_first_label_of_a_late_class_is_kept(X, y):
    learner = ActiveLearner(CalibratedClassifierCV(LogisticRegression(), cv=3))
    learner.fit(X[y < 9], y[y < 9])
    with pytest.warns(UserWarning, match="too few"):
        learner.teach(X[y == 9][:1], [9])
    assert learner.teach(X[y == 9][1:9], [9] * 8).score(X, y) > 0.9


@pytest.mark.parametrize(
    "estimator",
    [
        LogisticRegression(C=-1),
        LogisticRegression(class_weight={"cat": 2}),
        make_pipeline(PCA(65), LogisticRegression()),
        as_net(MLP, module__outputs=3),
        make_pipeline(PowerTransformer("box-cox"), LogisticRegression()),
    ],
)
def test_a_failure_that_more_labels_would_not_mend_is_still_an_error(estimator, X, y):
    learner = ActiveLearner(estimator)
    with pytest.raises(ValueError, match=r"'C'|class_weight|n_components|only 3|strictly positive"):
        learner.teach(X[:15], y[:15])
    assert not hasattr(learner, "y_")


def test_a_class_whose_rows_have_no_weight_is_no_second_class():
    learner = ActiveLearner(LogisticRegression()).fit([[0], [1]], ["a", "b"], [1, 0])
    assert learner.estimator_ is None
    assert learner.predict([[1]]).tolist() == ["a"]
