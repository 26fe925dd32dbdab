"""The quick ways of running a net give what the plain one does."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from torch import nn

from skactive.labelling import Backbone
from skactive.labelling._backbones import _runner
from skactive.labelling._backbones._batches import run_on_cores
from skactive.labelling._backbones._frozen_net import FrozenNet, Layers, Normalisation
from skactive.labelling._backbones._setting_up import with_norms_folded

IMAGES = np.random.default_rng(0).integers(0, 256, (11, 16, 16, 3), dtype=np.uint8)


@pytest.fixture
def three_cores():
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    yield
    torch.set_num_threads(before)


def test_each_core_has_batches_of_its_own_and_the_count_is_put_back(three_cores):
    together = threading.Barrier(3, timeout=20)
    sizes = []

    def run(batch):
        together.wait()
        sizes.append(len(batch))
        return [(item, torch.get_num_threads()) for item in batch]

    assert [*run_on_cores(str, run, 20, 5)] == [(str(number), 1) for number in range(20)]
    assert sorted(sizes) == [3, 3, 3, 3, 4, 4]
    with ThreadPoolExecutor(1) as new_thread:
        assert new_thread.submit(torch.get_num_threads).result() == 3


def test_several_cores_give_each_image_its_own_features(weights, three_cores):
    backbone = Backbone(weights, image_size=16, device="cpu")
    alone = np.concatenate([backbone.transform([image]) for image in IMAGES])
    assert_allclose(backbone.transform(IMAGES), alone, atol=1e-4)


def test_a_gpus_batches_follow_its_memory(weights, monkeypatch):
    (runner,) = Backbone(weights, device="cpu")._runners()
    assert runner.net.side == 128
    runner.device = torch.device("cuda")
    for memory, size in [(2**27, 32), (2**31, 128), (2**10, 1)]:
        monkeypatch.setattr(_runner, "working_bytes", lambda _, memory=memory: memory)
        assert runner.batch_size == size


class Trunk(nn.Module):
    def __init__(self, is_norm_first):
        super().__init__()
        self.conv = nn.Conv2d(3, 3, 3)
        self.norm = nn.BatchNorm2d(3)
        self.is_norm_first = is_norm_first
        nn.init.uniform_(self.norm.running_mean, 1, 2)

    def forward(self, pixels):
        if self.is_norm_first:
            return self.conv(self.norm(pixels))
        return self.norm(self.conv(pixels))


@pytest.mark.parametrize("is_norm_first", [False, True])
def test_a_norm_is_folded_only_into_the_convolution_that_feeds_it(is_norm_first):
    def read(trunk, pixels):
        return Layers([trunk(pixels)], None)

    net = FrozenNet(Trunk(is_norm_first), read, 16, Normalisation([0.0] * 3, [1.0] * 3)).eval()
    folded = with_norms_folded(net)
    assert isinstance(folded.trunk.norm, nn.BatchNorm2d) == is_norm_first
    assert isinstance(net.trunk.norm, nn.BatchNorm2d)
    images = torch.tensor(IMAGES)
    assert torch.allclose(folded(images)["last"], net(images)["last"], atol=1e-5)
