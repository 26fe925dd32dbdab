"""Choosing a device, where there is none but the CPU."""

from functools import cache
from unittest import mock

import numpy as np
import pytest
import torch
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline

from skactive import ActiveLearner, load, save
from skactive._utils import devices
from skactive._utils.devices import resolve_device
from skactive.labelling import Backbone
from skactive.models import BlockRidge, CNNClassifier, PoolFeatures, SmallCNN


@pytest.fixture(autouse=True)
def untried_cards(monkeypatch):
    for name in ("_suits_auto", "_has_kernels"):
        monkeypatch.setattr(devices, name, cache(getattr(devices, name).__wrapped__))


@pytest.fixture
def card(monkeypatch):
    """Pretend that there is one. The result stands for its first kernel."""
    monkeypatch.setattr(devices, "GPUS", ("cuda",))
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", kernel := mock.Mock())
    return kernel


@pytest.mark.parametrize(
    "message",
    [
        "CUDA error: no kernel image is available for execution on the device",
        "HIP error: invalid device function",
    ],
)
def test_a_card_that_torch_has_no_kernels_for_is_passed_over_or_refused(card, message):
    card.side_effect = RuntimeError(message)
    with pytest.warns(UserWarning, match="no kernels for the card 'cuda'.*CPU is used") as warned:
        assert [resolve_device("auto"), resolve_device("auto")] == ["cpu", "cpu"]
    assert len(warned) == card.call_count == 1
    with pytest.raises(ValueError, match=r"no kernels for the card 'cuda:0'.*device cpu"):
        resolve_device("cuda:0")


def test_a_card_that_is_full_for_the_moment_is_still_chosen(card):
    card.side_effect = RuntimeError("CUDA error: out of memory")
    assert resolve_device("auto") == "cuda"


def test_opening_a_head_leaves_the_card_alone(card, tmp_path):
    save(ActiveLearner(BlockRidge()), tmp_path / "file")
    assert load(tmp_path / "file").estimator.device == "auto"
    card.assert_not_called()


def test_auto_learns_on_the_cpu_if_the_gpu_has_no_kernels(emulated, gpu, flat_digits, monkeypatch):
    X, y = flat_digits
    monkeypatch.setattr(devices, "GPUS", (gpu,))
    monkeypatch.setattr(emulated.settings, "has_kernels", False)
    with pytest.warns(UserWarning, match="no kernels"):
        assert BlockRidge().fit(X[:100], y[:100]).score(X, y) > 0.7
    with pytest.raises(ValueError, match="no kernels"):
        BlockRidge(device=gpu).fit(X[:100], y[:100])


def test_a_card_with_no_working_driver_is_not_chosen(card, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert resolve_device("auto") != "cuda"
    with pytest.raises(ValueError, match="no device 'cuda'"):
        resolve_device("cuda")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert resolve_device("auto") == "cuda"


def test_auto_stays_the_parameter_after_training_and_saving(digit_images, tmp_path):
    X, y = digit_images
    learner = ActiveLearner(CNNClassifier(SmallCNN, max_epochs=1)).fit(X[:20], y[:20])
    save(learner, tmp_path / "file")
    for net in (learner.estimator, learner.estimator_, load(tmp_path / "file").estimator_):
        assert net.get_params()["device"] == "auto"
        assert net.device == resolve_device("auto")


def test_every_part_saved_on_an_absent_device_opens_on_the_cpu(tmp_path):
    features = FrozenEstimator(PoolFeatures(device="cuda:63"))
    pipeline = make_pipeline(Backbone(device="cuda:63"), features, BlockRidge(device="cuda:63"))
    save(ActiveLearner(pipeline), tmp_path / "file")
    backbone, features, head = load(tmp_path / "file").estimator
    assert [backbone.device, features.estimator.device, head.device] == ["cpu"] * 3


def test_labels_and_positions_of_32_bits_are_taken(digit_images):
    X, y = digit_images

    def picks(dtype):
        learner = ActiveLearner(CNNClassifier(SmallCNN, max_epochs=2), "lpdr", random_state=0)
        learner.fit(X[:30], y[:30].astype(dtype))
        return learner.query(X[:200], 5, exclude=np.arange(30, dtype=dtype)).tolist()

    assert picks(np.int32) == picks(np.int64)
