"""Which copy of a net a device gets, and in what layout."""

import pytest
import torch

from skactive._inference import _placement
from skactive.labelling._backbones import _weights
from skactive.models import CNNClassifier


def is_channels_first(module):
    return all(each.stride() == torch.empty(each.shape).stride() for each in module.parameters())


def test_each_card_gets_a_backbone_of_its_own(weights, monkeypatch):
    monkeypatch.setattr(_weights, "_load_net", lambda *key: key[-1])

    def cached_for(device, current):
        monkeypatch.setattr(torch.cuda, "current_device", lambda: current)
        return str(_weights.load_net(str(weights), _weights.Sight(16), torch.device(device)))

    assert [cached_for("cuda", current) for current in (0, 1)] == ["cuda:0", "cuda:1"]
    assert cached_for("cuda:0", current=1) == "cuda:0"
    assert cached_for("mps", current=1) == "mps"


@pytest.mark.parametrize("takes_it", [True, False])
def test_a_backbone_is_channels_last_only_where_that_works(weights, monkeypatch, takes_it):
    monkeypatch.setattr(_weights, "takes_channels_last", lambda _: takes_it)
    net = _weights._load_net.__wrapped__(str(weights), "", _weights.Sight(16), torch.device("cpu"))
    assert is_channels_first(net) != takes_it


def test_a_trained_net_leaves_channels_last_behind_when_it_moves(digit_images, monkeypatch):
    X, y = digit_images
    net = CNNClassifier(max_epochs=1, device="cpu").fit(X[:20], y[:20])
    assert not is_channels_first(net.module_)
    monkeypatch.setattr(_placement, "takes_channels_last", lambda _: False)  # As on MPS.
    _placement.move(net, "cpu")
    assert is_channels_first(net.module_)
