"""Choosing a device, where there is none but the CPU."""

import numpy as np
import pytest
import torch
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline

from skactive import ActiveLearner, load, save
from skactive._utils.devices import resolve_device
from skactive.labelling import Backbone
from skactive.models import BlockRidge, CNNClassifier, PoolFeatures, SmallCNN


def test_a_card_with_no_working_driver_is_not_chosen(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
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
