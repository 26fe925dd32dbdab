import copy
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.datasets import load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from skorch import NeuralNetClassifier

from skactive.experiments import format_summary, read_results, simulate
from skactive.experiments._describe import (
    as_of_today,
    describe,
    first_difference,
    has_head_without_class_weight,
)
from skactive.labelling import Backbone
from skactive.models import BlockRidge
from skactive.strategies import LPDR

SIZES = {"n_initial": 30, "batch_size": 10, "n_rounds": 3, "seeds": 2, "verbose": 0}
# σ carries from round to round, so going on needs more than the labels bought so far.
STRATEGIES = {"random": "random", "lpdr": LPDR(sigma=0.01, n_hypotheses=10)}


class Stoppable(LogisticRegression):
    n_fits = 0
    stop_at = None

    def fit(self, X, y):
        if Stoppable.n_fits == Stoppable.stop_at:
            raise KeyboardInterrupt
        Stoppable.n_fits += 1
        return super().fit(X, y)


@pytest.fixture
def run(flat_digits, tmp_path):
    def run(strategies=STRATEGIES, estimator=None, data=flat_digits, stop_at=None, **options):
        Stoppable.n_fits, Stoppable.stop_at = 0, stop_at
        estimator = Stoppable(tol=0.01) if estimator is None else estimator
        results = simulate(estimator, data, strategies, **SIZES | {"folder": tmp_path} | options)
        return results.drop(columns=["fit_seconds", "query_seconds"])

    return run


def test_a_stopped_simulation_goes_on_as_if_never_stopped(run, tmp_path):
    expected = run(folder=None)
    with pytest.raises(KeyboardInterrupt):
        run(stop_at=6)
    assert len(read_results(tmp_path)) == 6

    pd.testing.assert_frame_equal(run(), expected)
    assert Stoppable.n_fits == 16 - 6
    assert not list(tmp_path.rglob("*.pickle"))
    saved = read_results(tmp_path)[expected.columns]
    pd.testing.assert_frame_equal(saved, expected, rtol=1e-5)


def test_a_second_simulation_is_kept_out_of_a_folder_in_use(run, tmp_path, monkeypatch):
    expected, refusals = run(folder=None, seeds=1), []

    def fit(self, X, y):
        if not refusals:  # The first has no results yet, so its settings alone would not bind.
            refusals.append(None)
            with pytest.raises(ValueError, match="Another simulation is running"):
                run(batch_size=5)
        return LogisticRegression.fit(self, X, y)

    monkeypatch.setattr(Stoppable, "fit", fit)
    pd.testing.assert_frame_equal(run(seeds=1), expected)
    assert refusals
    assert read_results(tmp_path)["n_labels"].unique().tolist() == [30, 40, 50, 60]
    with pytest.raises(ValueError, match="other settings"):
        run(batch_size=5)


def test_a_damaged_checkpoint_costs_only_its_own_run(run, tmp_path):
    expected = run(folder=None, seeds=1)
    with pytest.raises(KeyboardInterrupt):
        run(seeds=1, stop_at=6)
    [checkpoint] = tmp_path.rglob("*.pickle")
    checkpoint.write_bytes(checkpoint.read_bytes()[:100])
    with pytest.warns(UserWarning, match="again"):
        pd.testing.assert_frame_equal(run(seeds=1), expected)
    assert Stoppable.n_fits == 4


def test_more_strategies_and_seeds_run_alone(run, tmp_path):
    run(["random"])
    assert len(run(["random", "entropy"], seeds=3)) == 24
    assert Stoppable.n_fits == 24 - 8
    assert len(run(["entropy"], seeds=[2])) == 4
    assert (Stoppable.n_fits, len(read_results(tmp_path))) == (0, 24)


def test_other_settings_are_refused_and_change_nothing(run, flat_digits, tmp_path):
    run(seeds=1)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*") if path.is_file()}
    X = flat_digits[0].copy()
    X[-1, -1] += 0.01
    for options, message in [
        ({"batch_size": 5}, "batch_size was 10 and is now 5"),
        ({"imbalance": "step:2"}, "imbalance was None and is now 'step:2'"),
        ({"estimator": Stoppable(tol=0.01, C=2)}, "estimator.C was 1.0 and is now 2"),
        ({"estimator": MultinomialNB()}, "estimator.class was 'Stoppable'"),
        ({"data": (X, *flat_digits[1:])}, "data.X_train was"),
        ({"strategies": ["entropy", "lpdr"]}, "Give lpdr another label"),
    ]:
        with pytest.raises(ValueError, match=f"made with other settings: .*{message}"):
            run(**options)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*") if path.is_file()} == before


def test_a_nets_starting_weights_are_settings_but_its_verbosity_is_not(run):
    def net(fill, verbose=0):
        layer = torch.nn.Linear(64, 10)
        torch.nn.init.constant_(layer.weight, fill)
        torch.nn.init.zeros_(layer.bias)
        options = {"max_epochs": 1, "train_split": None, "verbose": verbose}
        return NeuralNetClassifier(layer, criterion=torch.nn.CrossEntropyLoss, **options)

    first = run(["random"], net(0), seeds=1)
    pd.testing.assert_frame_equal(run(["random"], net(0, verbose=1), seeds=1), first)
    with pytest.raises(ValueError, match=r"estimator\.module\.weights\.weight was"):
        run(["random"], net(0.1), seeds=1)


def test_settings_that_never_gave_a_result_can_be_corrected(run):
    with pytest.raises(ValueError, match="'C' parameter"):
        run(["random"], Stoppable(C=-1))
    assert len(run(["random"])) == 8


def test_a_results_file_from_elsewhere_is_never_overwritten(run, tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(ValueError, match="Choose another folder"):
        run()
    assert (tmp_path / "results.csv").read_text() == "mine"


def test_an_estimator_that_cannot_be_pickled_still_runs(run):
    estimator = make_pipeline(FunctionTransformer(lambda X: np.sqrt(X)), MultinomialNB())
    with pytest.warns(UserWarning, match="restart from its first round"):
        assert len(run(["random"], estimator, seeds=1)) == 4


def test_any_text_is_a_label(run, tmp_path):
    labels = ["NA", "0.10", "ρ* = 1/2", "a", "A", "../up"]
    run(dict.fromkeys(labels, "random"), MultinomialNB(), seeds=1, n_rounds=1)
    assert read_results(tmp_path)["strategy"].unique().tolist() == labels
    assert len(list(tmp_path.glob("runs/*/seed-0.json"))) == len(labels)


@pytest.mark.filterwarnings("error:Starting")
def test_a_folder_that_the_first_release_left_unfinished_goes_on(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "data" / "stopped_simulation", tmp_path / "old")
    strategies = {"random+evt": "random+evt", "lpdr": LPDR(sigma=0.5, n_hypotheses=10)}
    sizes = {"n_initial": 12, "batch_size": 3, "n_rounds": 3, "seeds": 1, "verbose": 0}
    data, stopped = 2 * load_iris(return_X_y=True), read_results(tmp_path / "old")
    resumed, whole = (
        simulate(LinearDiscriminantAnalysis("lsqr"), data, strategies, folder=folder, **sizes)
        for folder in (tmp_path / "old", None)
    )
    times = ["fit_seconds", "query_seconds"]
    shared = stopped.columns.drop(times)
    pd.testing.assert_frame_equal(resumed[shared], whole[shared])
    # That release did not record macro-F1.
    assert resumed["macro_f1"].tolist()[6:] == whole["macro_f1"].tolist()[6:]
    assert resumed["macro_f1"][:6].isna().all()
    assert "macro-F1" in format_summary(resumed)
    assert "macro-F1" not in format_summary(stopped)
    # The same times to the digit show that the finished rounds were not run again.
    np.testing.assert_allclose(resumed[times][:6], stopped[times], rtol=1e-5)


@pytest.mark.filterwarnings("error:Starting")
def test_a_folder_of_the_head_that_balanced_its_classes_goes_on_so(tmp_path):
    shutil.copytree(
        Path(__file__).parents[1] / "data" / "stopped_head_simulation", tmp_path / "old"
    )
    stopped = read_results(tmp_path / "old")

    def aucs(head, folder, seeds):
        sizes = {"n_initial": 12, "batch_size": 3, "n_rounds": 3, "seeds": seeds, "verbose": 0}
        data = 2 * load_iris(return_X_y=True)
        return simulate(head, data, ["margin"], folder=folder, **sizes)["auc"].tolist()

    resumed = aucs(BlockRidge(), tmp_path / "old", [0])
    assert len(resumed) == 4
    np.testing.assert_allclose(resumed[:2], stopped["auc"], rtol=1e-5)
    added = aucs(BlockRidge(), tmp_path / "old", [1])
    assert added == aucs(BlockRidge(class_weight="balanced"), None, [1])
    assert added != aucs(BlockRidge(), None, [1])


def test_such_a_head_is_known_inside_a_pipeline():
    now = describe(make_pipeline(FunctionTransformer(), BlockRidge()))
    stored = copy.deepcopy(now)
    del stored["steps"][1][1]["class_weight"]
    assert first_difference(stored, now) is None
    assert has_head_without_class_weight(stored)
    assert not has_head_without_class_weight(now)


def test_a_backbone_of_the_first_release_is_no_change_of_settings():
    now = describe(make_pipeline(Backbone(), BlockRidge()))
    stored = copy.deepcopy(now)
    for name in ("blocks", "mixed_precision", "pixel_range"):
        del stored["steps"][0][1][name]
    assert first_difference(as_of_today(stored), as_of_today(now)) is None
    changed = describe(make_pipeline(Backbone(blocks=True), BlockRidge()))
    assert "blocks was False" in first_difference(as_of_today(stored), as_of_today(changed))
