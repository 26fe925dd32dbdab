"""A GPU gives what the CPU gives, for everything that a user can run on one."""

import pickle
import shutil

import joblib
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from torch import nn

from skactive import ActiveLearner, Ensemble, EVTRescaler, load, save
from skactive.experiments import simulate
from skactive.experiments._run import Run
from skactive.models import BlockRidge, CNNClassifier, PoolFeatures
from skactive.strategies import LPDR, STRATEGIES
from tests.nets import as_net

NAMES = [name for name in STRATEGIES if name != "auto"]
pytestmark = pytest.mark.filterwarnings("ignore:The rescaler changes nothing")


class Net(nn.Module):
    """Its dropout is only for scoring, as each device draws its own masks in training."""

    def __init__(self):
        super().__init__()
        self.convolve, self.last = nn.Conv2d(1, 4, 3), nn.Linear(144, 10)

    def forward(self, x):
        return self.last(F.dropout(self.convolve(x).tanh().flatten(1), 0.3, training=False))


@pytest.fixture(autouse=True)
def no_tf32(monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)


@pytest.fixture
def X(digit_images):
    # Without the noise, many rows tie and rounding decides between them.
    return digit_images[0][:400] + np.random.default_rng(0).random((400, 1, 8, 8), "f") / 8


@pytest.fixture
def y(digit_images):
    return digit_images[1][:400]


def net_on(device, **options):
    return as_net(Net, optimizer=torch.optim.SGD, lr=0.3, device=device, **options)


def two_rounds(estimator, X, y, strategy, **options):
    learner = ActiveLearner(estimator, strategy, random_state=0, **options).fit(X[:40], y[:40])
    first = learner.query(X, 6, exclude=range(40))
    second = learner.teach(X[first], y[first]).query(X, 6, exclude=[*range(40), *first])
    return [*first, *second]


@pytest.mark.parametrize("name", NAMES)
def test_every_strategy_with_a_net(name, X, y, gpu):
    assert two_rounds(net_on(gpu), X, y, name) == two_rounds(net_on("cpu"), X, y, name)


@pytest.mark.parametrize("name", NAMES)
def test_every_strategy_with_the_folder_jobs_head(name, gpu):
    rng = np.random.default_rng(0)
    y = rng.choice(4, 900, p=[0.6, 0.3, 0.07, 0.03])
    X = (rng.normal(size=(900, 128)) + 3 * np.eye(128)[y]).astype("f")
    assert two_rounds(BlockRidge(device=gpu), X, y, name) == two_rounds(
        BlockRidge(device="cpu"), X, y, name
    )


def test_pool_features(X, gpu):
    found, expected = (
        PoolFeatures(device=d).fit_transform(X.reshape(400, 64)) for d in (gpu, "cpu")
    )
    assert_allclose(found @ found.T, expected @ expected.T, atol=1e-3)


def test_a_class_with_no_label_keeps_its_place_among_the_columns(X, y, gpu):
    X = X.reshape(400, 64)
    known = np.isin(y, [0, 2, 5])

    def picks(device):
        learner = ActiveLearner(BlockRidge(device=device), "entropy", classes=range(10))
        learner.fit(X[known], y[known])
        return learner.query(X, 5).tolist()

    assert picks(gpu) == picks("cpu")


@pytest.mark.parametrize("family", ["beta", "gamma", "normal"])
def test_the_rescaler(family, X, y, gpu):
    options = {"strategy": "bald", "rescaler": EVTRescaler(family)}
    assert two_rounds(net_on(gpu), X, y, **options) == two_rounds(net_on("cpu"), X, y, **options)


@pytest.mark.parametrize("name", ["variation_ratio", "balanced"])
def test_an_ensemble(name, X, y, gpu):
    found, expected = (two_rounds(Ensemble(net_on(d), 3), X, y, name) for d in (gpu, "cpu"))
    assert found == expected


def test_a_pipeline_bytes_and_a_pool_that_is_on_the_device(X, y, gpu):
    def picks(device, rows):
        net = CNNClassifier(Net, lr=0.02, max_epochs=5, class_weight="balanced", device=device)
        piped = make_pipeline(FunctionTransformer(), net)
        return [two_rounds(each, rows, y, "balanced") for each in (net, piped)]

    pixels = (X * 200).astype(np.uint8)
    assert (
        picks(gpu, pixels) == picks(gpu, torch.tensor(pixels, device=gpu)) == picks("cpu", pixels)
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.float16])
def test_copies_of_labelled_rows_are_passed_over(dtype, X, y, gpu):
    X = X.astype(np.float16).astype(np.float32)
    learner = ActiveLearner(net_on(gpu), "balanced", random_state=0).fit(X[:40], y[:40])
    pool = np.concatenate([X[:45], X[:40]]).astype(dtype)
    assert sorted(learner.query(pool, 5)) == [40, 41, 42, 43, 44]


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_row_is_named(bad, X, y, gpu):
    learner = ActiveLearner(net_on(gpu), "entropy").fit(X[:40], y[:40])
    X[123, 0, 4, 4] = bad
    with pytest.raises(ValueError, match="Row 123 of X_pool contains NaN or infinity"):
        learner.query(X)


def test_noise_on_all_layers_meets_its_target(X, y, gpu):
    """That noise is drawn on the device, so it is not the CPU's."""
    strategy = LPDR(layers="all", n_hypotheses=20, target=0.1)
    learner = ActiveLearner(net_on(gpu), strategy, random_state=0).fit(X[:40], y[:40])
    assert_array_equal(learner.query(X, 5), learner.query(X, 5))
    assert learner.query_info_["disagreement"] == pytest.approx(0.1, abs=0.04)


def test_labels_weights_classes_and_positions_may_be_on_the_device(X, y, gpu):
    def picks(convert):
        learner = ActiveLearner(
            net_on(gpu), "entropy", classes=convert(np.arange(10)), random_state=0
        )
        learner.fit(X[:40], convert(y[:40]), convert(np.linspace(1, 2, 40, dtype="f")))
        learner.relabel(convert(np.arange(2)), convert(y[2:4])).forget(convert(np.arange(1)))
        return learner.query(X, 5, exclude=convert(np.arange(40))).tolist(), learner.score(
            X, convert(y)
        )

    expected = picks(np.asarray)
    assert picks(lambda values: torch.tensor(values, device=gpu)) == expected
    assert picks(lambda values: list(torch.tensor(values, device=gpu))) == expected


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("is_on_it", [False, True])
def test_a_default_device_changes_nothing(name, is_on_it, X, y, gpu):
    torch.manual_seed(0)
    frozen = FrozenEstimator(net_on(gpu if is_on_it else "cpu").fit(X[:60], y[:60]))
    learner = ActiveLearner(frozen, name, rescaler=EVTRescaler(), random_state=0).fit(
        X[:40], y[:40]
    )
    expected = learner.query(X, 4)
    with torch.device(gpu):
        assert_array_equal(learner.query(X, 4), expected)


@pytest.mark.parametrize("kind", ["stock", "ours", "ridge", "ridge on the CPU"])
def test_training_under_a_default_device_repeats(kind, X, y, gpu):
    estimator = {
        "stock": net_on(gpu),
        "ours": CNNClassifier(Net, max_epochs=3, device=gpu),
        "ridge": make_pipeline(PoolFeatures(device=gpu), BlockRidge(device=gpu)),
        "ridge on the CPU": make_pipeline(PoolFeatures(device="cpu"), BlockRidge(device="cpu")),
    }[kind]
    X = X.reshape(400, 64) if "ridge" in kind else X
    with torch.device(gpu):
        assert len(ActiveLearner(estimator).query(X, 3)) == 3
        assert two_rounds(estimator, X, y, "auto") == two_rounds(estimator, X, y, "auto")


def test_a_net_with_no_device_is_seeded_where_its_module_is(X, y, gpu):
    module = nn.Sequential(nn.Flatten(), nn.Dropout(), nn.Linear(64, 10)).to(gpu)

    class Fed(type(as_net(module))):  # With no device, skorch moves nothing.
        def infer(self, x):
            return super().infer(x.to(gpu))

        def get_loss(self, output, y, **options):
            return F.cross_entropy(output, y.to(gpu))

    learner = ActiveLearner(Fed(module, device=None, max_epochs=2, verbose=0), random_state=0)
    assert_array_equal(*(learner.fit(X[:40], y[:40]).predict_proba(X) for _ in range(2)))


def test_auto_stays_auto_and_means_the_gpu(X, y, gpu, monkeypatch):
    monkeypatch.setattr("skactive._utils.devices.GPUS", (gpu,))
    net = CNNClassifier(Net, max_epochs=1).fit(X[:40], y[:40])
    assert net.get_params()["device"] == clone(net).get_params()["device"] == "auto"
    for each in (net, pickle.loads(pickle.dumps(net))):
        assert each.module_.last.weight.device.type == gpu
        assert each.predict(X[:3]).shape == (3,)


def test_a_saved_learner_goes_on_there_or_on_the_cpu(X, y, gpu, tmp_path, monkeypatch):
    net = net_on(gpu, warm_start=True, optimizer__momentum=0.5)
    learner = ActiveLearner(net, "lpdr", random_state=0).fit(X[:40], y[:40])
    save(learner, path := tmp_path / "learner.skactive")
    expected = learner.teach(X[40:50], y[40:50]).query(X, 5)
    for device in (gpu, "cpu"):
        loaded = load(path, trusted=[f"{__name__}.Net"])
        assert loaded.estimator_.module_.last.weight.device.type == device
        assert_array_equal(loaded.teach(X[40:50], y[40:50]).query(X, 5), expected)
        monkeypatch.setattr(torch.get_device_module(gpu), "is_available", lambda: False)


def test_a_simulation_resumes_on_the_device_that_is_asked_for(X, y, gpu, tmp_path, monkeypatch):
    def run(device, folder):
        sizes = {"n_initial": 30, "batch_size": 5, "n_rounds": 3, "seeds": 1, "verbose": 0}
        results = simulate(
            net_on(device), (X, y, X, y), ["bald"], folder=tmp_path / folder, **sizes
        )
        return results.filter(like="labels")

    def play_until_stopped(self, progress, play=Run._play_round):
        if len(progress.rows) == stop:
            raise KeyboardInterrupt
        play(self, progress)
        used.append(progress.learner.estimator_.module_.last.weight.device.type)

    expected = run("cpu", "whole")
    monkeypatch.setattr(Run, "_play_round", play_until_stopped)
    for first, second in [("cpu", gpu), (gpu, "cpu")]:
        used, stop = [], 2
        with pytest.raises(KeyboardInterrupt):
            run(first, "stopped")
        stop = None
        assert run(second, "stopped").equals(expected)
        assert used == [first, first, second, second]
        shutil.rmtree(tmp_path / "stopped")


def test_workers_give_the_picks_of_one_process(X, y, gpu, monkeypatch):
    monkeypatch.setattr("skactive.strategies._balanced.MAX_SAMPLE_ROWS", 64)
    expected = two_rounds(Ensemble(net_on(gpu), 2), X, y, "balanced")
    with joblib.parallel_config("threading", n_jobs=2):
        assert two_rounds(Ensemble(net_on(gpu), 2), X, y, "balanced") == expected


def test_autocast_trains_and_scores_any_net_in_mixed_precision(X, y, device):
    seen = set()

    class Watched(Net):
        def forward(self, x):
            seen.add((self.training, (logits := super().forward(x)).dtype))
            return logits

    def fitted():
        net = as_net(Watched, device=device, max_epochs=20)
        return ActiveLearner(net, LPDR(layers="all", n_hypotheses=4), random_state=0).fit(
            X[:80], y[:80]
        )

    exact = fitted().score(X, y)
    seen.clear()
    with torch.autocast(device, torch.bfloat16):
        learner = fitted()
        assert learner.score(X, y) == pytest.approx(exact, abs=0.03)
        assert learner.score_samples(X).any()
        assert learner.query(X, 3, return_scores=True)[1][0] > 0
    assert {(True, torch.bfloat16), (False, torch.bfloat16)} <= seen


def test_autocast_leaves_the_head_in_full_precision(X, y, device):
    model = make_pipeline(PoolFeatures(device=device), BlockRidge(device=device))
    learner, X = ActiveLearner(model, random_state=0), X.reshape(400, 64)
    expected = learner.fit(X[:80], y[:80]).predict_proba(X)
    with torch.autocast(device, torch.bfloat16):
        assert_array_equal(learner.fit(X[:80], y[:80]).predict_proba(X), expected)
