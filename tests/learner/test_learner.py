import copy
import random

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import skactive
from skactive import AcquisitionScorer, ActiveLearner, Ensemble, EVTRescaler
from skactive.strategies import BALD, Strategy
from tests.nets import MLP, as_net


@pytest.fixture
def X(flat_digits):
    return flat_digits[0][:600]


@pytest.fixture
def y(flat_digits):
    return flat_digits[1][:600]


@pytest.fixture
def learner(X, y):
    return ActiveLearner(LogisticRegression(), "entropy", random_state=0).fit(X[:50], y[:50])


def test_picks_are_the_highest_entropies_of_the_same_model(learner, X, y):
    expected = stats.entropy(LogisticRegression().fit(X[:50], y[:50]).predict_proba(X), axis=1)
    picks, scores = learner.query(X, 7, return_scores=True)
    assert_array_equal(picks, np.argsort(-expected)[:7])
    assert_allclose(scores, expected[picks], rtol=1e-5)
    assert_allclose(learner.score_samples(X), expected, rtol=1e-5)


def test_exclude_takes_positions_or_a_mask(learner, X):
    best = learner.query(X, 10)
    for exclude in (best[:4], list(best[:4]) * 2, set(best[:4]), np.isin(range(600), best[:4])):
        assert_array_equal(learner.query(X, 6, exclude=exclude), best[4:])
    assert_array_equal(learner.query(X, 10, exclude=[]), best)


def test_subsample_is_drawn_after_exclude_and_anew_each_round(learner, X, y):
    learner.set_params(subsample=5)
    first = learner.query(X, 20, exclude=range(500))
    assert len(set(first)) == 20
    assert first.min() >= 500
    assert (np.diff(learner.score_samples(X)[first]) <= 0).all()
    assert set(learner.teach(X[:1], y[:1]).query(X, 20, exclude=range(500))) != set(first)


@pytest.mark.parametrize("distribution", ["beta", "gamma", "normal"])
def test_rescaled_picks_are_those_of_the_transformer(learner, X, distribution):
    learner.set_params(rescaler=EVTRescaler(distribution))
    picks, keys = learner.query(X, 40, return_scores=True)
    table = np.column_stack([learner.score_samples(X), learner.predict(X)])
    alone = EVTRescaler(distribution, upper=np.log(10)).fit(table)
    assert_array_equal(picks, np.argsort(-alone.score_samples(table))[:40])
    assert_allclose(keys, alone.score_samples(table)[picks])
    assert learner.rescaler_.class_counts_ == alone.class_counts_
    assert not hasattr(learner.rescaler, "class_counts_")


@pytest.mark.parametrize("strategy", ["random", "bald", "lpdr"])
@pytest.mark.parametrize("random_state", [None, 0, np.random.RandomState(0)])
def test_a_query_repeats_and_global_generators_are_untouched(X, y, strategy, random_state):
    def states():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()

    before = states()
    learner = ActiveLearner(as_net(MLP), strategy, random_state=random_state).fit(X[:40], y[:40])
    assert_array_equal(learner.query(X, 8), learner.query(X, 8))
    assert states() == before


def test_the_seed_alone_decides_a_whole_run(X, y, device):
    def run(seed):
        torch.rand(1)  # Whatever else the program draws must not matter.
        learner = ActiveLearner(as_net(MLP, device=device), "bald", random_state=seed)
        picks = learner.fit(X[:30], y[:30]).query(X, 10)
        return learner.teach(X[picks], y[picks]).query(X, 10).tolist()

    assert run(0) == run(0) != run(1)


def test_ties_are_broken_by_chance_and_not_by_pool_order(learner, X):
    with pytest.warns(UserWarning, match="only ties rank"):
        picks = learner.query(np.zeros((1000, 64)), 100)
    assert len(set(picks)) == 100
    assert 400 < picks.mean() < 600


def test_the_estimator_and_the_callers_arrays_are_not_shared(X, y):
    estimator, rows, labels = (
        make_pipeline(StandardScaler(copy=False), LogisticRegression()),
        X.copy(),
        y.copy(),
    )
    learner = ActiveLearner(estimator, "entropy").fit(rows[:30], labels[:30])
    learner.query(rows, 3)
    assert_array_equal(rows, X)
    rows[:], labels[:] = 0, 0
    assert_array_equal(learner.X_, X[:30])
    assert_array_equal(learner.y_, y[:30])
    assert not hasattr(estimator[-1], "coef_")


def test_teach_adds_and_restarts_and_fit_forgets(X, y):
    forest = RandomForestClassifier(5, warm_start=True, random_state=0)
    taught = ActiveLearner(forest).teach(X[:20], y[:20]).teach(X[20:60], y[20:60])
    assert_array_equal(taught.predict_proba(X), clone(forest).fit(X[:60], y[:60]).predict_proba(X))
    assert_array_equal(taught.fit(X[:2], y[:2]).classes_, [0, 1])


def test_a_changed_strategy_takes_effect_at_once(X, y):
    learner = ActiveLearner(as_net(MLP), BALD(), random_state=0).fit(X[:30], y[:30])
    many = learner.score_samples(X)
    assert not np.allclose(learner.set_params(strategy__n_passes=3).score_samples(X), many)


@pytest.mark.parametrize("holder", [ActiveLearner, AcquisitionScorer])
def test_a_named_strategy_takes_nested_parameters(holder):
    named = holder(LogisticRegression(), "bald").set_params(strategy__n_passes=3)
    assert repr(named.strategy) == "BALD(n_passes=3)"
    named.set_params(strategy="power_bald", strategy__strategy__n_passes=4)
    assert repr(named.strategy) == "PowerSampling(strategy=BALD(n_passes=4))"
    with pytest.raises(ValueError, match="Invalid parameter 'n_passes' for estimator Margin"):
        named.set_params(strategy="margin", strategy__n_passes=3)


@pytest.mark.parametrize("estimator", [LogisticRegression(), as_net(MLP, max_epochs=40)])
def test_classes_may_be_declared_or_arrive_late(estimator, X, y):
    names = np.array(["zero", "one", "two"])[y[y < 3]]
    rows, early = X[y < 3], np.flatnonzero(names != "one")[:20]
    declared = ActiveLearner(estimator, classes=["zero", "two", "one"]).fit(
        rows[early], names[early]
    )
    assert_array_equal(declared.classes_, ["one", "two", "zero"])
    assert declared.predict_proba(rows)[:, 0].mean() < 0.05
    late = ActiveLearner(estimator).fit(rows[early], names[early])
    assert_array_equal(late.classes_, ["two", "zero"])
    assert late.teach(rows[:60], names[:60]).score(rows, names) > 0.85


def test_with_no_model_query_takes_a_row_from_each_cluster():
    rows, blobs = make_blobs([500, 60, 20], centers=[[0, 0], [30, 0], [0, 30]], random_state=0)
    learner = ActiveLearner(LogisticRegression(), random_state=0)
    assert_array_equal(blobs[learner.query(rows, 3)], [0, 1, 2])
    learner.fit(rows[:2], ["a", "a"])
    assert learner.estimator_ is None
    assert_array_equal(learner.predict(rows[:2]), ["a", "a"])
    assert set(blobs[learner.query(rows, 2, exclude=blobs == 0)]) == {1, 2}
    assert sorted(learner.query(np.ones((5, 2)), 5)) == [0, 1, 2, 3, 4]
    with pytest.raises(NotFittedError, match="only class"):
        learner.score_samples(rows)


def test_a_text_pipeline_starts_cold_and_goes_on():
    texts = ["red apple", "green apple", "fast car", "slow car"] * 5
    learner = ActiveLearner(make_pipeline(TfidfVectorizer(), LogisticRegression()), random_state=0)
    first = skactive.take(texts, learner.query(texts, 4))
    learner.teach(first, [text.split()[1] for text in first])
    assert learner.predict(["an apple"]) == ["apple"]
    assert len(learner.query(texts, 2)) == 2


def test_a_frozen_model_needs_no_fit_and_keeps_its_columns(X, y):
    names = list("jihgfedcba")
    net = as_net(MLP, classes=names).fit(X[:99], y[:99])
    weights = copy.deepcopy(net.module_.state_dict())
    learner = ActiveLearner(FrozenEstimator(net), "lpdr")
    assert len(learner.query(X, 3)) == 3
    learner.teach(X[:2], ["a", "a"])
    assert_array_equal(learner.classes_, names)
    assert_allclose(learner.predict_proba(X), net.predict_proba(X), atol=1e-6)
    torch.testing.assert_close(net.module_.state_dict(), weights)
    with pytest.raises(ValueError, match="same kind"):
        ActiveLearner(FrozenEstimator(net)).fit(X[:2], [0, 1])


def test_a_frozen_net_has_a_class_for_every_output(X, y):
    gaps = as_net(MLP, train_split=None).fit(X[y > 6], y[y > 6])
    loaded = as_net(gaps.module_).initialize()
    for net in (gaps, loaded):
        assert_array_equal(ActiveLearner(FrozenEstimator(net)).predict(X), gaps.predict(X))
    with pytest.raises(NotFittedError, match="not trained"):
        ActiveLearner(FrozenEstimator(as_net(MLP))).query(X)


def test_the_three_kinds_of_pipeline_agree(X, y):
    options = {"strategy": "bald", "rescaler": EVTRescaler(), "random_state": 0}
    inside = ActiveLearner(make_pipeline(StandardScaler(), as_net(MLP)), **options).fit(
        X[:60], y[:60]
    )
    outside = make_pipeline(StandardScaler(), ActiveLearner(as_net(MLP), **options)).fit(
        X[:60], y[:60]
    )
    assert_array_equal(skactive.query(outside, X, 9, exclude=[3]), inside.query(X, 9, exclude=[3]))

    frozen = FrozenEstimator(inside.estimator_)
    scorer = AcquisitionScorer(frozen, "bald", random_state=0)
    keys = make_pipeline(scorer, EVTRescaler(upper=np.log(10))).fit(X).score_samples(X)
    assert_array_equal(np.argsort(-keys)[:9], ActiveLearner(frozen, **options).query(X, 9))
    with pytest.raises(ValueError, match="ends in one"):
        skactive.query(inside.estimator_, X)


def test_a_users_strategy_gets_every_step(X, y):
    class FarFromLabels(Strategy):
        def __init__(self, *, shortlist=3):
            self.shortlist = shortlist

        def prepare(self, context):
            self.centre = context.labelled.embeddings.mean(dim=0)

        def score(self, chunk):
            return (chunk.embeddings - self.centre).norm(dim=1).numpy()

        def select(self, candidates, n_instances, context):
            return candidates.probs[:, 0].argsort()[:n_instances]

    learner = ActiveLearner(LogisticRegression(), FarFromLabels()).fit(X[:50], y[:50])
    shortlist = np.argsort(-np.linalg.norm(X - X[:50].mean(axis=0), axis=1))[:12]
    expected = shortlist[np.argsort(learner.predict_proba(X[shortlist])[:, 0])[:4]]
    assert_array_equal(learner.query(X, 4), expected)
    assert not hasattr(learner.strategy_, "centre")
    with pytest.warns(UserWarning, match="whole pool"):
        learner.set_params(rescaler=EVTRescaler(), strategy__shortlist=None).query(X, 4)


@pytest.mark.parametrize(
    ("score", "select", "message"),
    [
        (lambda chunk: chunk.probs, range, "one number a row"),
        (lambda chunk: np.where(chunk.positions == 77, np.nan, 1), range, "row 77"),
        (lambda chunk: chunk.noise, lambda n: [0] * n, "distinct"),
    ],
)
def test_a_faulty_strategy_is_caught(learner, X, score, select, message):
    class Faulty(Strategy):
        def score(self, chunk):
            return score(chunk)

        def select(self, candidates, n_instances, context):
            return select(n_instances)

    with pytest.raises(ValueError, match=message):
        learner.set_params(strategy=Faulty()).query(X, 3)


def with_gap(X, row, value=np.nan):
    rows = X.copy()
    rows[row, 20] = value
    return rows


@pytest.mark.parametrize("estimator", [LogisticRegression(), as_net(MLP, max_epochs=1)])
@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda al, X: al.query(X[:0]), "empty"),
        (lambda al, X: al.query([]), "empty"),
        (lambda al, X: al.query("photos"), "'str'"),
        (lambda al, X: al.query(iter(X)), "read by position"),
        (lambda al, X: al.query(with_gap(X, 321), exclude=[5]), "Row 321 of X_pool"),
        (lambda al, X: al.query(with_gap(X, 2, -np.inf)), "Row 2 of X_pool"),
        (lambda al, X: al.query(X[:, :60]), "60 features.*expecting 64"),
        (lambda al, X: al.query(X[0]), r"row\[None\]"),
        (lambda al, X: al.query(X, 598, exclude=[1, 2, 3]), "598.*only 597"),
        (lambda al, X: al.query(X, 0), "n_instances"),
        (lambda al, X: al.query(X, 2.0), "n_instances"),
        (lambda al, X: al.query(X, exclude=[600]), "position 600"),
        (lambda al, X: al.query(X, exclude=np.arange(600) % 2), "mask of 0s and 1s"),
        (lambda al, X: al.query([*X[:3].tolist(), [None] * 64]), "Row 3 of X_pool"),
        (lambda al, X: al.query(pd.DataFrame(with_gap(X, 9)).astype("Float32")), "Row 9 of X_pool"),
        (lambda al, X: al.query(X, exclude=[-1]), "position -1"),
        (lambda al, X: al.query(X, exclude=[True, False]), "mask has 2"),
        (lambda al, X: al.query(X, exclude=X[:3]), "integer positions"),
        (lambda al, X: al.teach(X[:2], None), "missing"),
        (lambda al, X: al.teach(X[:2], [1, None]), "row 1 in y is missing"),
        (lambda al, X: al.teach(X[:2], ["a", np.nan]), "row 1 in y is missing"),
        (lambda al, X: al.teach(X[:2], pd.array([pd.NA, 1])), "row 0 in y is missing"),
        (lambda al, X: al.teach(X[:2], [1]), "2 rows but y has 1"),
        (lambda al, X: al.teach(X[:2], ["1", "2"]), "same kind"),
        (lambda al, X: al.teach(X[:2], [0.5, 1.5]), "continuous"),
        (lambda al, X: al.teach(X[:2, :9], [1, 2]), "9 features"),
        (lambda al, X: al.teach(with_gap(X[:2], 1), [1, 2]), "Row 1 of X"),
        (lambda al, X: al.fit(with_gap(X[:2], 1), [1, 1]), "Row 1 of X"),
        (lambda al, X: al.fit(X[:0], []), "empty"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(estimator, call, message, X, y):
    learner = ActiveLearner(estimator, "entropy").fit(X[:20], y[:20])
    before = dict(vars(learner))
    with pytest.raises(ValueError, match=message):
        call(learner, X)
    assert vars(learner).keys() == before.keys()
    assert all(vars(learner)[name] is value for name, value in before.items())


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"strategy": "entrpy"}, "'entrpy'.*entropy"),
        ({"strategy": BALD}, "Strategy object"),
        ({"rescaler": "beta"}, "EVTRescaler"),
        ({"rescaler": EVTRescaler("t")}, "Unknown distribution"),
        ({"classes": [0, 1]}, r"\[2, 3\] are not in classes"),
        ({"subsample": 0.5}, "subsample"),
        ({"random_state": "x"}, "random_state"),
        ({"estimator": LinearSVC()}, "predict_proba"),
        ({"estimator": MLP()}, "Wrap a torch module"),
    ],
)
def test_bad_parameters_are_named(parameters, message, X, y):
    with pytest.raises(ValueError, match=message):
        ActiveLearner(**{"estimator": LogisticRegression()} | parameters).fit(X[:4], y[:4])


@pytest.mark.parametrize(
    "estimator",
    [
        make_pipeline(SimpleImputer(), as_net(MLP)),
        HistGradientBoostingClassifier(max_iter=2, min_samples_leaf=3),
    ],
)
def test_gaps_are_fine_where_the_estimator_takes_them(estimator, X, y):
    rows = with_gap(X, slice(0, None, 3))
    learner = ActiveLearner(estimator)
    assert len(learner.query(rows, 2)) == 2
    assert len(learner.fit(rows[:40], y[:40]).query(rows, 5)) == 5


def test_nan_from_the_model_names_the_row(X, y):
    learner = ActiveLearner(as_net(MLP), "bald").fit(X[:20], y[:20])
    with pytest.raises(ValueError, match="MLP returned NaN or infinity for row 432"):
        learner.query(np.where(np.arange(600)[:, None] == 432, np.float32(3e38), X))


def test_reordered_columns_are_refused(X, y):
    frame = pd.DataFrame(X).add_prefix("pixel")
    learner = ActiveLearner(as_net(MLP)).fit(frame[:20], y[:20])
    with pytest.raises(ValueError, match="same order"):
        learner.query(frame.iloc[:, ::-1])
    with pytest.raises(ValueError, match="same order"):
        Ensemble(as_net(MLP), 2).fit(frame[:20], y[:20]).predict(frame.iloc[:, ::-1])


def test_bytes_beside_unit_floats_are_refused(digit_images):
    X, y = digit_images
    learner = ActiveLearner(as_net(MLP)).fit(X[:20], y[:20])
    with pytest.raises(ValueError, match="different scales"):
        learner.query((X * 255).astype(np.uint8))


def test_verbose_shows_progress(X, y, capsys):
    ActiveLearner(as_net(MLP), verbose=1).fit(X[:20], y[:20]).query(X)
    shown = capsys.readouterr().err
    assert "Training" in shown
    assert "Scoring" in shown


def test_excluded_rows_never_reach_the_model(X, y):
    rows = with_gap(X, [0, 2])
    inside = ActiveLearner(make_pipeline(PCA(64), as_net(MLP)), "bald").fit(X[:70], y[:70])
    assert len(inside.query(rows, 3, exclude=[0, 2])) == 3
    outside = make_pipeline(PCA(8), ActiveLearner(LogisticRegression())).fit(X[:70], y[:70])
    assert len(skactive.query(outside, rows, 3, exclude=[0, 2])) == 3


def test_rows_that_would_block_later_rounds_are_refused_at_once(X, y):
    with pytest.raises(ValueError, match="features"):
        ActiveLearner(FrozenEstimator(LogisticRegression().fit(X, y))).teach(X[:2, :3], y[:2])
    scaled = make_pipeline(StandardScaler(), LogisticRegression())
    with pytest.raises(ValueError, match="Row 1 of X"):
        ActiveLearner(scaled).teach(with_gap(X[:2], 1), [0, 0])


def test_ragged_rows_join_whatever_their_lengths():
    tokens = [["a", "b"], ["c", "d"], ["a"], ["c", "c", "e"]]
    pipeline = Ensemble(make_pipeline(TfidfVectorizer(analyzer=list), LogisticRegression(C=99)), 2)
    learner = ActiveLearner(pipeline)
    assert len(learner.query(tokens, 2)) == 2
    learner.fit(tokens[:2], [0, 1]).teach(tokens[2:3], [0])
    assert learner.X_.tolist() == tokens[:3]
    assert_array_equal(learner.predict(tokens), [0, 1, 0, 1])
