from dataclasses import replace

import numpy as np
import pytest
import torch

from skactive.experiments import load_protocol
from skactive.experiments._models import make_estimator

WRN, SHORT, LONG = "wrn-16-8", [60, 80], [60, 120, 160]
# Tables 1 and 2: model, epochs, validation, first labels, last labels, learning rate, schedule and
# training batch. Then the ρ* = q / m of Appendix D.
LPDR_PAPER = {
    "mnist": ("scnn", 50, 5000, 20, 1020, 1e-3, None, 32, 0.01),
    "cifar10": ("kcnn", 150, 5000, 200, 10200, 1e-4, None, 64, 0.05),
    "svhn": ("kcnn", 150, 5000, 200, 10200, 1e-4, None, 64, 0.05),
    "emnist": ("kcnn", 100, 5000, 235, 15235, 1e-4, None, 64, 0.075),
    "cifar100": ("kcnn", 150, 5000, 2000, 27000, 1e-4, None, 64, 0.1),
    "cifar100-wrn": (WRN, 100, 5000, 5000, 25000, 0.05, SHORT, 128, 0.2),
    "tiny-imagenet": (WRN, 200, 10000, 10000, 50000, 0.1, LONG, 128, 0.25),
    "food101": (WRN, 200, 15150, 6000, 30000, 0.1, LONG, 128, 0.2),
    "ham10000": (WRN, 100, 1500, 500, 3500, 0.05, SHORT, 64, 0.1),
}
NAMES = ["step-10", "step-5", *(f"lpdr-{name}" for name in LPDR_PAPER)]


@pytest.mark.parametrize("name", LPDR_PAPER)
def test_lpdr_presets_are_the_papers_tables(name):
    p = load_protocol(f"lpdr-{name}")
    last = p.n_initial + p.n_rounds * p.batch_size
    loop = (p.model, p.training["max_epochs"], p.n_validation, p.n_initial, last)
    training = (p.training["lr"], p.training.get("milestones"), p.training["batch_size"])
    assert (*loop, *training, p.batch_size / p.subsample) == LPDR_PAPER[name]
    assert p.training["optimizer"] == ("nesterov" if p.model == WRN else "adam")


@pytest.mark.parametrize(("name", "n_pool"), [("step-10", 27_500), ("step-5", 30_000)])
def test_rescaling_presets_stop_on_passing_30_percent(name, n_pool):
    p = load_protocol(name)
    last = p.n_initial + p.n_rounds * p.batch_size
    assert last - p.batch_size < 0.3 * n_pool <= last


# Nets that have taken one step on noise score every row alike.
@pytest.mark.filterwarnings("ignore:.*(rescaler changes nothing|only ties rank)")
@pytest.mark.parametrize("name", NAMES)
def test_every_preset_runs_a_shortened_round(name):
    full = load_protocol(name)
    # The six strategies are the same in all nine LPDR presets, and each wide net costs a second.
    strategies = {"lpdr": full.strategies["lpdr"]} if full.model == WRN else full.strategies
    if full.model == "resnet18":
        labels = ["entropy", "bald+evt"] if name == "step-10" else ["bald", "entropy+evt"]
        strategies = {label: full.strategies[label] for label in labels}
    short = replace(
        full,
        strategies=strategies,
        training={**full.training, "max_epochs": 1},
        seeds=1,
        n_rounds=1,
        n_initial=11,
        batch_size=2,
        subsample=full.subsample and 8,
        n_pool=24,
        n_validation=min(full.n_validation, 4),
        n_test=4,
    )
    side = 18 if full.model == "kcnn" else 8
    shape = (side, side) if "mnist" in name else (3, side, side)
    X = np.random.default_rng(0).integers(256, size=(80, *shape), dtype=np.uint8)
    y = np.arange(80) % 2
    results = short.run((X, y, X, y), device="cpu", verbose=0)
    assert results["strategy"].tolist() == np.repeat(list(strategies), 2).tolist()
    assert results["n_labels"].tolist() == [11, 13] * len(strategies)
    assert results["auc"].between(0, 1).all()


def test_nesterov_follows_its_schedule():
    training = {**load_protocol("lpdr-ham10000").training, "max_epochs": 5, "milestones": [2, 4]}
    net = make_estimator("linear", training, "cpu").fit(np.eye(4, dtype=np.float32), [0, 1, 0, 1])
    assert net.history[:, "event_lr"] == pytest.approx([0.05, 0.05, 0.01, 0.01, 0.002])
    assert isinstance(net.optimizer_, torch.optim.SGD)
    assert net.optimizer_.defaults["nesterov"]


def test_unknown_names_list_the_known_ones():
    with pytest.raises(ValueError, match=f"Choose from {', '.join(NAMES)}"):
        load_protocol("mnist")
    with pytest.raises(ValueError, match="Choose from small-cnn"):
        replace(load_protocol("step-5"), model="cnn").run()
    with pytest.raises(ValueError, match="forest is not a net"):
        replace(load_protocol("step-5"), model="forest").run()
