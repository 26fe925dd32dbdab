import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import DataConversionWarning
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from skorch import NeuralNetBinaryClassifier, NeuralNetClassifier
from skorch.callbacks import EarlyStopping
from torch import nn

from skactive import ActiveLearner, Ensemble, load, save
from skactive.inspection import evaluate_audit, finish_pool
from skactive.models import BlockRidge, CNNClassifier, FineTunedCNN
from tests.multi_label.sets import Tagger, hiding, make_sets, tagger

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X, Y = make_sets()
TRAIN, TEST = slice(300), slice(300, None)


def logistic():
    return LogisticRegression(C=30)


def forest():
    return RandomForestClassifier(15, max_features=None, random_state=0)


def mlp():
    return MLPClassifier(16, learning_rate_init=0.05, max_iter=40, random_state=0)


ESTIMATORS = {
    "ridge": BlockRidge,
    "logistic": logistic,
    "one against the rest": lambda: OneVsRestClassifier(logistic()),
    "multi-output": lambda: MultiOutputClassifier(logistic()),
    "chain": lambda: ClassifierChain(logistic()),
    "forest": forest,
    "mlp": mlp,
    "pipeline": lambda: make_pipeline(StandardScaler(), OneVsRestClassifier(logistic())),
    "search": lambda: GridSearchCV(OneVsRestClassifier(logistic()), {"estimator__C": [30]}, cv=2),
    "ensemble": lambda: Ensemble(tagger(), 2),
    "cnn": lambda: CNNClassifier(Tagger, lr=0.03, max_epochs=8),
    "net": tagger,
    "classifier net": lambda: tagger(NeuralNetClassifier),
    "stopping net": lambda: tagger(NeuralNetClassifier, callbacks=[EarlyStopping(patience=9)]),
    "sigmoid net": lambda: tagger(criterion=nn.BCELoss, module__finish=nn.Sigmoid()),
    "binary net": lambda: tagger(NeuralNetBinaryClassifier, module__outputs=1),
}


@pytest.mark.parametrize("share_hidden", [0, 0.5])
@pytest.mark.parametrize("name", ESTIMATORS)
def test_any_estimator_learns_a_matrix_and_takes_no_gap_for_a_no(name, share_hidden, tmp_path):
    learner = ActiveLearner(ESTIMATORS[name](), random_state=0)
    learner.fit(X[TRAIN], hiding(Y[TRAIN], share_hidden))
    probs = learner.predict_proba(X[TEST])
    predicted = learner.predict(X[TEST])
    assert_array_equal(predicted, probs > 0.5)
    assert (predicted == Y[TEST]).mean() > 0.91
    assert probs[Y[TEST] == 1].mean() > 0.7
    assert learner.score(X[TEST], Y[TEST]) == (predicted == Y[TEST]).all(axis=1).mean()

    save(learner, tmp_path / "saved.skactive")
    trusted = ["tests.multi_label.sets.Tagger"]
    loaded = load(tmp_path / "saved.skactive", trusted=trusted)
    assert_array_equal(loaded.y_, learner.y_)
    assert_allclose(loaded.predict_proba(X[TEST]), probs, atol=1e-6)
    assert_array_equal(loaded.query(X[TEST], 5), learner.query(X[TEST], 5))


def test_each_class_is_learnt_from_just_the_rows_where_it_is_known():
    partial = np.where(np.random.default_rng(1).random(Y.shape) < 0.4, np.nan, Y)
    probs = ActiveLearner(logistic()).fit(X, partial).predict_proba(X)
    for column, answers in enumerate(partial.T):
        known = ~np.isnan(answers)
        alone = logistic().fit(X[known], answers[known]).predict_proba(X)[:, 1]
        assert_allclose(probs[:, column], alone, atol=1e-5)


@pytest.mark.parametrize("make", [forest, mlp, KNeighborsClassifier, ESTIMATORS["chain"]])
def test_scikit_learns_own_results_are_kept_trained_or_frozen(make):
    own = make().fit(X[TRAIN], Y[TRAIN])
    expected = own.predict_proba(X[TEST])
    if isinstance(expected, list):
        expected = np.column_stack([each[:, 1] for each in expected])
    trained = ActiveLearner(make()).fit(X[TRAIN], Y[TRAIN])
    for learner in (trained, ActiveLearner(FrozenEstimator(own))):
        assert_allclose(learner.predict_proba(X[TEST]), expected, atol=1e-6)
        assert learner.multilabel_
        assert len(learner.query(X[TEST], 3)) == 3


def test_a_frozen_net_with_a_binary_loss_gives_sigmoids():
    net = tagger(train_split=None).fit(X, Y.astype(np.float32))
    learner = ActiveLearner(FrozenEstimator(net), classes=["c", "b", "a"])
    assert_allclose(learner.predict_proba(X), net.forward(X).sigmoid(), atol=1e-5)
    assert learner.teach(X[:5], Y[:5]).classes_.tolist() == ["c", "b", "a"]


def test_a_frozen_model_refuses_labels_of_the_other_form():
    with pytest.raises(ValueError, match="y must be a matrix"):
        ActiveLearner(FrozenEstimator(forest().fit(X, Y))).fit(X, Y[:, 0])
    with pytest.raises(ValueError, match="not trained on such a matrix"):
        ActiveLearner(FrozenEstimator(forest().fit(X, Y.sum(axis=1)))).fit(X, Y)


@pytest.mark.parametrize(
    ("inner", "grid"),
    [
        (tagger(NeuralNetClassifier, train_split=None, max_epochs=10), {"lr": [0.05]}),
        (MultiOutputClassifier(logistic()), {"estimator__C": [30]}),
    ],
)
def test_a_search_over_what_needs_a_whole_matrix_gets_one_or_says_so(inner, grid):
    learner = ActiveLearner(GridSearchCV(inner, grid, cv=2), random_state=0)
    assert learner.fit(X[TRAIN], Y[TRAIN]).score(X[TEST], Y[TEST]) > 0.8
    with pytest.raises(ValueError, match="cannot take answers that are not known"):
        learner.fit(X, hiding(Y))


def test_an_estimators_own_threshold_is_kept():
    learner = ActiveLearner(FixedThresholdClassifier(logistic(), threshold=0.05)).fit(X, Y)
    assert_array_equal(learner.predict(X), learner.predict_proba(X) >= 0.05)


@pytest.mark.parametrize(
    "form", [sparse.csr_array, torch.tensor, pd.DataFrame, np.ndarray.tolist, lambda y: y > 0]
)
def test_a_matrix_may_come_in_any_form(form):
    assert_array_equal(ActiveLearner(logistic()).fit(X[:50], form(Y[:50])).y_, Y[:50])


def test_gaps_of_any_kind_are_unknown_and_a_row_of_them_is_left_out():
    y = [[1, None], [pd.NA, 0], [-1, np.nan], [0, 1]]
    learner = ActiveLearner(logistic(), missing_label=-1).fit(X[:4], y)
    assert_array_equal(learner.y_, [[1, np.nan], [np.nan, 0], [0, 1]])
    assert_array_equal(learner.X_, X[[0, 1, 3]])


def test_two_columns_are_always_several_labels_and_one_is_flat():
    one_hot = np.eye(2)[Y[:50, 0]]
    with pytest.warns(UserWarning, match="exactly one 1"):
        assert ActiveLearner(logistic()).fit(X[:50], one_hot).predict(X[:4]).shape == (4, 2)
    with pytest.warns(DataConversionWarning):
        assert ActiveLearner(logistic()).fit(X[:50], Y[:50, :1]).predict(X[:4]).shape == (4,)


@pytest.mark.parametrize("make", [BlockRidge, logistic, forest])
def test_one_column_that_classes_names_is_a_matrix(make):
    learner = ActiveLearner(make(), classes=["crack"]).fit(X[TRAIN], Y[TRAIN, :1])
    assert learner.predict_proba(X[TEST]).shape == (600, 1)
    assert learner.score(X[TEST], Y[TEST, :1]) > 0.9
    assert len(learner.query(X[TEST], 4)) == 4


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        (Y[:40], Y[:40, 0], "one label a row, but the earlier labels are a matrix of 3"),
        (Y[:40, 0], Y[:40], "a matrix of 3 classes, but the earlier labels are one label"),
        (Y[:40], Y[:40, :2], "with NaN for the earlier rows"),
        (Y[:40], 2 * Y[:40], "row 0 has 2"),
        (Y[:40], Y[:40] / 2, "has 0.5"),
        (Y[:40], Y[:39], "40 rows but y has 39"),
    ],
)
def test_labels_of_another_form_are_refused_and_nothing_is_lost(first, second, message):
    learner = ActiveLearner(logistic()).fit(X[:40], first)
    with pytest.raises(ValueError, match=message):
        learner.teach(X[:40], second)
    assert_array_equal(learner.y_, first)


def test_a_tables_columns_name_the_classes_and_must_keep_their_order():
    table = pd.DataFrame(Y, columns=["rust", "crack", "dent"])
    learner = ActiveLearner(logistic()).fit(X[:50], table[:50]).teach(X[50:60], Y[50:60])
    assert learner.classes_.tolist() == ["rust", "crack", "dent"]
    with pytest.raises(ValueError, match="y has the columns"):
        learner.teach(X[:5], table[["dent", "rust", "crack"]][:5])


def test_answers_are_corrected_and_forgotten():
    learner = ActiveLearner(logistic()).fit(X[:40], Y[:40])
    learner.relabel([0, 1], [[1, 1, np.nan], [np.nan] * 3]).relabel([1, 2], [0, 0, 1]).forget([3])
    assert_array_equal(learner.y_, [[1, 1, np.nan], [0, 0, 1], [0, 0, 1], *Y[5:40]])


@pytest.mark.parametrize("make", [BlockRidge, logistic, forest, mlp])
def test_a_class_that_lacks_an_answer_gets_its_share(make):
    y = np.c_[Y[:99, 0], np.zeros(99), np.full(99, np.nan)]
    probs = ActiveLearner(make()).fit(X[:99], y).predict_proba(X)
    assert_allclose(probs[:, 1:], np.tile([0.005, 0.5], (900, 1)), atol=1e-6)


def test_with_nothing_to_tell_apart_there_is_no_model_yet():
    learner = ActiveLearner(BlockRidge()).fit(X[:9], np.zeros((9, 3)))
    assert learner.estimator_ is None
    assert not learner.predict(X).any()
    assert len(learner.query(X, 5)) == 5


def test_labels_too_few_for_one_class_are_kept():
    with pytest.warns(UserWarning, match="too few"):
        learner = ActiveLearner(KNeighborsClassifier()).fit(X[:3], [[1, 0], [0, np.nan], [1, 1]])
    assert learner.teach(X[3:30], Y[3:30, :2]).estimator_ is not None


@pytest.mark.parametrize(
    ("net", "message"),
    [
        (tagger(NeuralNetClassifier, criterion=nn.NLLLoss), "BCEWithLogitsLoss"),
        (tagger(module__outputs=5), "3 classes, but the net's outputs are 5"),
        (tagger(module__finish=nn.Softmax(dim=1)), "softmax"),
        (tagger(module__finish=nn.Sigmoid()), "applies a sigmoid itself"),
        (CNNClassifier(Tagger, module__finish=nn.Sigmoid()), "Remove the module's sigmoid"),
    ],
)
def test_a_net_that_is_not_for_a_matrix_says_why(net, message):
    with pytest.raises(ValueError, match=message):
        ActiveLearner(net).fit(X[:40], Y[:40])


@pytest.mark.parametrize("name", ["ridge", "logistic", "net", "cnn"])
def test_a_heavy_row_counts_for_more(name):
    weights = np.where(Y[TRAIN, 1], 30.0, 1.0)
    plain, weighted = (
        ActiveLearner(ESTIMATORS[name](), random_state=0).fit(X[TRAIN], Y[TRAIN], each)
        for each in (None, weights)
    )
    assert weighted.predict_proba(X)[:, 1].mean() > plain.predict_proba(X)[:, 1].mean() + 0.02


def test_a_warm_net_goes_on():
    learner = ActiveLearner(tagger(warm_start=True, max_epochs=2)).fit(X[:40], hiding(Y[:40]))
    assert len(learner.teach(X[40:60], Y[40:60]).estimator_.history) == 4


@pytest.mark.parametrize("name", ["ridge", "cnn", "ensemble"])
def test_our_estimators_take_a_matrix_by_themselves(name):
    torch.manual_seed(0)
    model = ESTIMATORS[name]().fit(X[TRAIN], hiding(Y[TRAIN]))
    assert (model.predict(X[TEST]) == Y[TEST]).mean() > 0.91
    frozen = ActiveLearner(FrozenEstimator(model))
    assert_allclose(frozen.predict_proba(X[TEST]), model.predict_proba(X[TEST]), atol=1e-5)
    if name != "ensemble":  # Its nets have a binary loss.
        assert model.fit(X[:40], Y[:40].sum(axis=1).clip(max=2)).predict(X[:2]).shape == (2,)


def test_a_pretrained_net_starts_from_the_ridge_of_its_features():
    images = np.uint8(200 * Y[:120, None, None, :] + np.zeros((32, 32, 1)))
    net = FineTunedCNN(nn.AdaptiveAvgPool2d(1), image_size=32, max_epochs=1)
    learner = ActiveLearner(net, classes=["red", "green", "blue"], random_state=0)
    assert learner.fit(images, hiding(Y[:120], 0.3)).score(images, Y[:120]) == 1


def test_the_ridges_probabilities_are_true_and_its_held_out_ones_are_honest():
    X, Y = make_sets(3300, width=150, noise=0.5)
    ridge = BlockRidge(block_width=50).fit(X[:300], Y[:300])
    probs = ridge.predict_proba(X[300:])
    assert ridge.block_weights_.argmax() == 0
    assert_allclose(probs.mean(axis=0), Y[300:].mean(axis=0), atol=0.04)
    is_likely = probs > 0.5
    assert probs[is_likely].mean() == pytest.approx(Y[300:][is_likely].mean(), abs=0.05)
    on_new = log_loss(Y[300:].ravel(), probs.ravel())
    assert log_loss(Y[:300].ravel(), ridge.held_out_.ravel()) == pytest.approx(on_new, rel=0.15)


def test_a_class_weight_multiplies_the_odds():
    def odds(**options):
        learner = ActiveLearner(BlockRidge(**options), classes=["c", "b", "a"]).fit(X, Y)
        probs = learner.predict_proba(X[:50] / 2)
        return probs / (1 - probs)

    assert_allclose(odds(class_weight={"a": 4}) / odds(), np.tile([1, 1, 4], (50, 1)), rtol=1e-3)


def test_a_class_weight_makes_a_cnn_name_that_class_more_often():
    def shares(**options):
        learner = ActiveLearner(ESTIMATORS["cnn"]().set_params(**options), random_state=0)
        return learner.fit(X[TRAIN], Y[TRAIN]).predict(X[TEST]).mean(axis=0)

    ratios = shares(class_weight={2: 100}) / shares()
    assert ratios[2] > 1.5
    assert_allclose(ratios[:2], 1, atol=0.25)


@pytest.mark.parametrize("name", ["ridge", "cnn", "net"])
@pytest.mark.parametrize("strategy", ["auto", "bald", "lpdr"])
def test_a_matrix_is_learnt_on_any_device(name, strategy, device):
    estimator = ESTIMATORS[name]().set_params(device=device)
    learner = ActiveLearner(estimator, strategy, random_state=0).fit(X[:150], hiding(Y[:150], 0.2))
    assert (learner.predict(X[TEST]) == Y[TEST]).mean() > 0.85
    assert len(set(learner.query(X[TEST], 5))) == 5


def test_what_a_masked_array_hides_is_not_known():
    y = hiding(Y)
    masked = np.ma.array(np.nan_to_num(y).astype(int), mask=np.isnan(y))
    assert_array_equal(ActiveLearner(logistic()).fit(X, masked).y_, y[~np.isnan(y).all(axis=1)])


def test_a_table_whose_columns_have_moved_is_refused_wherever_it_is_given():
    table = pd.DataFrame(Y, columns=["a", "b", "c"])
    learner = ActiveLearner(logistic()).fit(X, table)
    moved = table[["c", "a", "b"]]
    for call in (
        lambda: learner.score(X, moved),
        lambda: learner.relabel([0, 1], moved[:2]),
        lambda: evaluate_audit(learner, X, range(9), moved[:9], [100] * 9),
        lambda: finish_pool(learner, X, moved.iloc.__getitem__, accuracy=0.9),
    ):
        with pytest.raises(ValueError, match=r"y has the columns \['c', 'a', 'b'\]"):
            call()


@pytest.mark.parametrize("estimator", [KNeighborsClassifier(), CalibratedClassifierCV(logistic())])
def test_a_class_with_too_few_answers_costs_the_others_nothing(estimator):
    y = Y.astype(float)
    y[:, 2] = np.r_[1, 0, 0, np.full(len(y) - 3, np.nan)]
    with pytest.warns(UserWarning, match="Column 2 of y is not learnt yet"):
        learner = ActiveLearner(estimator).fit(X, y)
    assert (learner.predict(X)[:, :2] == Y[:, :2]).mean() > 0.9
    assert_allclose(learner.predict_proba(X)[:, 2], 1.5 / 4)


def test_a_forests_list_of_weights_is_dealt_among_the_classes():
    weights = [{0: 1, 1: weight} for weight in (2, 3, 4)]
    learner = ActiveLearner(forest().set_params(class_weight=weights)).fit(X, hiding(Y))
    assert [each.class_weight for each in learner.estimator_.estimators] == weights


def test_a_step_that_needs_flat_labels_is_told_where_to_go():
    pipeline = make_pipeline(SelectKBest(k=4), logistic())
    with pytest.raises(ValueError, match="inside a OneVsRestClassifier"):
        ActiveLearner(pipeline).fit(X, Y)
    assert ActiveLearner(OneVsRestClassifier(pipeline)).fit(X, hiding(Y)).score(X, Y) > 0.7
