import json
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from skactive.cli import main
from skactive.datasets import load_dataset

LOOP = ["--initial", "30", "--batch", "20", "--rounds", "5"]


def simulate(*arguments):
    return main(["simulate", *map(str, arguments)])


@pytest.fixture
def features(tmp_path):
    X_train, y_train, X_test, y_test = load_dataset("digits")
    flat = {"x_train": X_train.reshape(-1, 64) / 255, "x_test": X_test.reshape(-1, 64) / 255}
    np.savez(tmp_path / "features.npz", y_train=y_train, y_test=y_test, **flat)
    return tmp_path / "features.npz"


def test_simulate_prints_the_comparison_and_writes_a_row_for_each_fit(tmp_path, capsys):
    options = ["--strategies", "random,entropy+evt,lpdr", "--imbalance", "step:5", "--seeds", 2]
    assert simulate("digits", *options, *LOOP, "--epochs", 1, "-o", tmp_path) == 0

    results = pd.read_csv(tmp_path / "results.csv")
    assert results["strategy"].tolist() == np.repeat(["random", "entropy+evt", "lpdr"], 12).tolist()
    assert results["n_labels"].tolist() == [30, 50, 70, 90, 110, 130] * 6
    final = results.query("strategy == 'lpdr' and n_labels == 130")["balanced_accuracy"].mean()
    table = [line.split()[:2] for line in capsys.readouterr().out.splitlines()]
    assert ["lpdr", f"{100 * final:.1f}"] in table
    plots = {path.stem: Image.open(path).format for path in tmp_path.glob("*.png")}
    names = ["learning_curves", "ranks", "dolan_more", "rare_share", "sigma", "disagreement"]
    width, height = Image.open(tmp_path / "learning_curves.png").size
    assert width > 3 * height  # A panel for each measure.
    assert plots == dict.fromkeys(names, "PNG")


def test_options_override_a_protocol_and_its_strategies_keep_their_parameters(features, tmp_path):
    options = ["--model", "linear", "--epochs", 1, "--validation", 0, "--rounds", 1, "--seeds", 1]
    options += ["--strategies", "mc-bald,entropy+evt", "--device", "cpu", "-o", tmp_path / "out"]
    assert simulate(features, "--protocol", "lpdr-mnist", *options) == 0
    settings = json.loads((tmp_path / "out" / "settings.json").read_text())
    assert (settings["subsample"], settings["n_validation"], settings["n_rounds"]) == (2000, 0, 1)
    assert (settings["estimator"]["max_epochs"], settings["estimator"]["batch_size"]) == (1, 32)
    [bald] = tmp_path.glob("out/runs/mc-bald-*/strategy.json")
    assert json.loads(bald.read_text())["strategy"]["n_passes"] == 100


def test_training_options_reach_the_net_and_not_the_loop(features, tmp_path):
    options = ["--model", "linear", "--epochs", 2, "--train-batch", 7, "--lr", 0.02, "--batch", 10]
    options += ["--strategies", "random", "--rounds", 1, "--seeds", 1, "-o", tmp_path / "out"]
    assert simulate(features, *options) == 0
    settings = json.loads((tmp_path / "out" / "settings.json").read_text())
    net = settings["estimator"]
    assert (net["max_epochs"], net["batch_size"], net["lr"]) == (2, 7, 0.02)
    assert settings["batch_size"] == 10


def test_after_a_kill_the_same_command_keeps_what_was_done(features, tmp_path):
    options = [str(features), "--strategies", "entropy,lpdr", "--seeds", "2", *LOOP, "--quiet"]
    out = tmp_path / "out"
    command = [sys.executable, "-m", "skactive", "simulate", *options, "-o", out]
    with subprocess.Popen(command) as process:
        while not any(out.glob("runs/lpdr-*/*.pickle")) and process.poll() is None:
            time.sleep(0.005)
        process.kill()
    assert process.returncode != 0
    [record] = out.glob("runs/lpdr-*/seed-0.json")
    first_fit = json.loads(record.read_text())["rows"][0]

    assert simulate(*options, "-o", out) == simulate(*options, "-o", tmp_path / "whole") == 0
    assert json.loads(record.read_text())["rows"][0]["fit_seconds"] == first_fit["fit_seconds"]
    resumed, whole = (pd.read_csv(path / "results.csv") for path in (out, tmp_path / "whole"))
    columns = [name for name in whole if not name.endswith("_seconds")]
    pd.testing.assert_frame_equal(resumed[columns], whole[columns])


def test_a_protocols_training_is_dropped_for_a_model_that_is_not_a_net(features, tmp_path):
    options = ["--model", "logistic", "--strategies", "random", "--rounds", 1, "--batch", 10]
    assert simulate(features, "--protocol", "step-5", *options, "--seeds", 1, "-o", tmp_path) == 0
    assert pd.read_csv(tmp_path / "results.csv")["n_labels"].tolist() == [100, 110]


def test_results_are_not_written_among_the_class_folders(tmp_path, capsys):
    assert simulate(tmp_path, "-o", tmp_path / "out") == 1
    assert "would be read as a class" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Give the data"),
        (["nowhere.npz"], "nowhere.npz is neither a file"),
        (["digits", "--strategies", "random,entropi"], "entropi"),
        (["digits", "--protocol", "step10"], "step-10"),
        (["digits", "--model", "vgg"], "small-cnn"),
        (["digits", "--imbalance", "5"], "step:RHO"),
        (["digits", "--batch", "5000"], "the pool has 1258"),
        (["digits", "--device", "abacus"], "abacus"),
    ],
)
def test_a_mistake_ends_in_one_line(tmp_path, capsys, arguments, message):
    assert simulate(*arguments, "--quiet", "-o", tmp_path) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith("skactive: error: ")
    assert message in line
