import json

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, balanced_accuracy_score, confusion_matrix, roc_auc_score
from sklearn.naive_bayes import MultinomialNB

from skactive import ActiveLearner, EVTRescaler
from skactive.datasets import load_dataset
from skactive.experiments import simulate
from skactive.models import CNNClassifier, SmallCNN
from skactive.strategies import LPDR, Entropy, Strategy

SIZES = {"n_initial": 30, "batch_size": 10, "n_rounds": 2, "seeds": 1, "verbose": 0}
TIMINGS = ["fit_seconds", "query_seconds"]


def run(data, strategies=("random", "entropy"), estimator=None, **options):
    estimator = MultinomialNB() if estimator is None else estimator
    return simulate(estimator, data, strategies, **SIZES | options)


def labelled(folder, strategy, seed=0):
    [path] = folder.glob(f"runs/{strategy}-*/seed-{seed}.json")
    return np.array(json.loads(path.read_text())["labelled"])


def test_a_run_is_the_loop_written_out_by_hand(flat_digits, tmp_path):
    X, y, X_test, y_test = flat_digits
    X_test, y_test = X_test[y_test != 3], y_test[y_test != 3]
    X_test, y_test = X_test[40:], y_test[40:]
    with pytest.warns(UserWarning, match=r"classes \[3\] have no test rows"):
        results = run((X, y, X_test, y_test), ["entropy"], n_initial=80, folder=tmp_path)
    bought = labelled(tmp_path, "entropy")

    assert results["n_labels"].tolist() == [80, 90, 100]
    for row in results.itertuples():
        known = bought[: row.n_labels]
        model = MultinomialNB().fit(X[known], y[known])
        predicted, probs = model.predict(X_test), model.predict_proba(X_test)
        with pytest.warns(UserWarning, match="classes not in y_true"):
            recall = balanced_accuracy_score([*y_test], predicted)
        auc = np.mean([roc_auc_score(y_test == c, probs[:, c]) for c in np.unique(y_test)])
        assert row.balanced_accuracy == pytest.approx(recall)
        assert row.accuracy == pytest.approx(accuracy_score(y_test, predicted))
        table = confusion_matrix(y_test, predicted, labels=range(10))
        f1 = 2 * table.diagonal() / (table.sum(axis=0) + table.sum(axis=1)).clip(1)
        assert row.macro_f1 == pytest.approx(f1[np.unique(y_test)].mean())
        assert row.auc == pytest.approx(auc)
        assert row.labels_7 == np.count_nonzero(y[known] == 7)

        probs = model.predict_proba(X)
        entropy = -(probs * np.log(probs)).sum(axis=1)
        entropy[known] = -1
        if row.round < 2:
            assert set(bought[row.n_labels :][:10]) == set(np.argsort(-entropy)[:10])


def test_strategies_share_a_seeds_first_labels_and_weights(tmp_path):
    net = CNNClassifier(SmallCNN, max_epochs=2, device="cpu")
    options = {"seeds": [3, 8], "n_rounds": 1, "imbalance": "step:5", "folder": tmp_path}
    results = run(load_dataset("digits"), ["random", "bald+evt", "bald+ens"], net, **options)
    first_fits = results.query("round == 0").groupby("seed")["auc"]
    assert first_fits.nunique().tolist() == [1, 1]
    assert first_fits.first().nunique() == 2
    random, bald = labelled(tmp_path, "random", 3), labelled(tmp_path, "bald+evt", 3)
    assert (random[:30] == bald[:30]).all()
    assert set(random[30:]) != set(bald[30:])
    assert set(random[:30]) != set(labelled(tmp_path, "random", 8)[:30])


def test_an_ensemble_only_picks_and_a_single_model_is_tested(flat_digits):
    forest = ExtraTreesClassifier(3)
    results = run(flat_digits, ["random", "random+ens"], forest).set_index("strategy")
    assert results.loc["random+ens", "auc"].tolist() == results.loc["random", "auc"].tolist()


@pytest.mark.parametrize(
    ("imbalance", "rare"),
    [("step:5", range(5)), ("step:2:0.2", range(2)), ("long-tail:100", range(3, 10)), (None, [])],
)
def test_the_rare_share_counts_the_classes_that_were_cut(flat_digits, imbalance, rare):
    results = run(flat_digits, ["random"], imbalance=imbalance)
    in_rare = results[[f"labels_{label}" for label in rare]].sum(axis=1, min_count=1)
    expected = (in_rare / results["n_labels"]).tolist()
    assert results["rare_share"].tolist() == pytest.approx(expected, nan_ok=True)


def test_imbalance_and_n_pool_shape_the_pool(flat_digits):
    whole_pool = {"n_pool": 120, "n_initial": 60, "batch_size": 30, "stratify_initial": True}
    counts = run(flat_digits, ["random"], imbalance="step:5", **whole_pool).filter(like="labels_")
    assert counts.iloc[0].tolist() == [2] * 5 + [10] * 5
    assert counts.iloc[-1].tolist() == [4] * 5 + [20] * 5


def test_a_strategy_can_be_a_name_an_object_a_table_or_a_learner(flat_digits):
    model = LogisticRegression()
    strategies = {
        "name": "entropy+evt",
        "learner": ActiveLearner(model, Entropy(), rescaler=EVTRescaler()),
        "object": LPDR(sigma=0.5, beta=0, n_hypotheses=5),
        "table": {"name": "lpdr", "sigma": 0.5, "beta": 0, "n_hypotheses": 5},
    }
    results = run(flat_digits, strategies, model).set_index("strategy").drop(columns=TIMINGS)
    np.testing.assert_array_equal(results.loc["name"], results.loc["learner"])
    np.testing.assert_array_equal(results.loc["object"], results.loc["table"])
    assert results.loc["table", "sigma"].tolist()[1:] == [0.5, 0.5]
    assert results.loc["name", "sigma"].isna().all()


class CountsRows(Strategy):
    seen = 0

    def score(self, chunk):
        CountsRows.seen += len(chunk.probs)
        return -chunk.probs.max(dim=1).values


def test_subsample_limits_the_rows_scored(flat_digits, monkeypatch):
    monkeypatch.setattr(CountsRows, "seen", 0)
    results = run(flat_digits, [CountsRows()], subsample=100)
    assert 2 * 100 <= CountsRows.seen < 2 * 150  # A query also tries a strategy on a few rows.
    assert results["strategy"][0] == "CountsRows()"


def test_a_learner_keeps_its_own_subsample(flat_digits, monkeypatch):
    monkeypatch.setattr(CountsRows, "seen", 0)
    run(flat_digits, [ActiveLearner(MultinomialNB(), CountsRows(), subsample=100)], subsample=500)
    assert 2 * 100 <= CountsRows.seen < 2 * 150


def test_data_frames_and_text_labels_give_the_arrays_results(flat_digits, tmp_path):
    X, y, X_test, y_test = flat_digits
    names = np.array(list("abcdefghij"))
    backwards = np.arange(len(X))[::-1]
    frames = pd.DataFrame(X, backwards), pd.Series(names[y], backwards), pd.DataFrame(X_test)
    results = run((*frames, names[y_test].tolist()), imbalance="step:5", folder=tmp_path)
    expected = run(flat_digits, imbalance="step:5")
    assert results["auc"].tolist() == pytest.approx(expected["auc"].tolist())
    assert results["labels_c"].tolist() == expected["labels_2"].tolist()


class Spy(CNNClassifier):
    fits = ()

    def fit(self, X, y, **parameters):
        super().fit(X, y, **parameters)
        held_out = self.train_split(None, None)[1]
        Spy.fits += ((self, np.asarray(X), held_out),)
        return self


def test_the_validation_set_is_held_out_and_picks_the_epoch(monkeypatch):
    monkeypatch.setattr(Spy, "fits", ())
    X, y, X_test, y_test = load_dataset("digits")
    data = X[:200], y[:200] + 5, X_test, y_test + 5  # Labels that are not output numbers.
    net = Spy(SmallCNN, max_epochs=12, lr=0.03, device="cpu")
    run(data, ["random"], net, n_validation=150, n_rounds=1, batch_size=20)
    assert len(Spy.fits) == 2
    for fitted, X_fit, held_out in Spy.fits:
        assert len(held_out.y) == 150
        assert not {row.tobytes() for row in X_fit} & {row.tobytes() for row in held_out.X}
        accuracy = np.mean(fitted.predict(held_out.X) == held_out.y)
        assert accuracy == pytest.approx(max(fitted.history[:, "valid_acc"]))
        assert accuracy > 0.2


@pytest.mark.parametrize("backend", ["threading", "dask"])
def test_parallel_runs_give_the_same_results(flat_digits, tmp_path, backend):
    expected = run(flat_digits, seeds=2).drop(columns=TIMINGS)
    if backend == "dask":
        distributed = pytest.importorskip("distributed")
        cluster = distributed.Client(
            processes=False, n_workers=2, threads_per_worker=1, dashboard_address=None
        )
    else:
        cluster = joblib.parallel_config()
    with cluster, joblib.parallel_config(backend):
        results = run(flat_digits, seeds=2, n_jobs=2, folder=tmp_path)
    pd.testing.assert_frame_equal(results.drop(columns=TIMINGS), expected)


def test_progress_counts_every_fit(flat_digits, capsys):
    run(flat_digits, verbose=1)
    assert "6/6" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strategies": ["entropi"]}, "entropi"),
        ({"strategies": ["entropy+etv"]}, "etv"),
        ({"strategies": []}, "at least one strategy"),
        ({"strategies": ["random", "random"]}, "listed twice"),
        ({"strategies": [Entropy]}, "must be a name, a Strategy object"),
        ({"imbalance": "step"}, "step:RHO"),
        ({"imbalance": "step:ten"}, "'step:ten'"),
        ({"batch_size": 1000}, "need 2030 rows, but the pool has 1258"),
        ({"n_rounds": 0}, "n_rounds must be an integer of at least 1"),
        ({"n_test": 5000}, "n_test=5000 is more than the 539 rows"),
        ({"seeds": [1, 1]}, "each only once"),
    ],
)
def test_bad_settings_are_refused_before_a_folder_is_made(flat_digits, tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        run(flat_digits, folder=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_data_that_does_not_fit_together_is_refused(flat_digits):
    X, y, X_test, y_test = flat_digits
    for data, message in [
        ((X, y), "must be"),
        ((X, X_test, y, y_test), "in that order"),
        ((X, y, X_test[:, :1], y_test), r"test rows \(1,\)"),
        ((X, y, X_test, y_test + 1), r"test classes \[10\]"),
        ((X, y, X_test, y_test.astype(str)), "same kind"),
    ]:
        with pytest.raises(ValueError, match=message):
            run(data)
    with pytest.raises(ValueError, match="best epoch of a skorch net"):
        run(flat_digits, n_validation=10)
