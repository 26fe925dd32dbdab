"""A user's own torch module and transform, and image files in place of arrays."""

import copy

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from sklearn.model_selection import GridSearchCV
from torch import nn
from torchvision import transforms
from torchvision.transforms import v2

from skactive import ActiveLearner, load, save
from skactive.labelling import Backbone
from skactive.models import CNNClassifier, FineTunedCNN
from skactive.models._transforms import SplitTransform

PICTURES = np.random.default_rng(0).integers(0, 256, (24, 16, 16, 3), dtype=np.uint8)
PIXELS = torch.tensor(PICTURES).permute(0, 3, 1, 2) / 255
Y = np.array(["a", "b"] * 12)
NORMAL = {"mean": [0.5] * 3, "std": [0.25] * 3}


@pytest.fixture
def files(tmp_path):
    for number, picture in enumerate(PICTURES):
        Image.fromarray(picture).save(tmp_path / f"{number}.png")
    return [tmp_path / f"{number}.png" for number in range(len(PICTURES))]


@pytest.fixture
def module():
    torch.manual_seed(0)
    return nn.Sequential(nn.Conv2d(3, 6, 3), nn.BatchNorm2d(6), nn.ReLU())


def assert_unchanged(module, before):
    assert module.training
    assert all(weight.requires_grad for weight in module.parameters())
    assert all(map(torch.equal, module.state_dict().values(), before.state_dict().values()))


def test_a_net_learns_from_files_as_from_their_pixels(files):
    def learner():
        return ActiveLearner(CNNClassifier(max_epochs=2, image_size=16), "bald", random_state=0)

    assert_array_equal(learner().query(files, 3), learner().query(PICTURES, 3))
    from_files, from_pixels = (learner().fit(X[:12], Y[:12]) for X in (files, PICTURES))
    assert_allclose(from_files.predict_proba(files), from_pixels.predict_proba(PICTURES), atol=1e-6)
    assert CNNClassifier(max_epochs=1).fit(files, Y).input_shape_ == (3, 64, 64)


@pytest.mark.parametrize("strategy", ["bald", "lpdr"])
def test_a_strategy_reaches_the_best_net_of_a_search(files, strategy):
    search = GridSearchCV(CNNClassifier(max_epochs=1, image_size=16), {"lr": [0.01, 0.001]}, cv=2)
    learner = ActiveLearner(search, strategy, random_state=0)
    assert len(learner.query(files, 2)) == 2
    learner.fit(files[:12], Y[:12])
    assert np.ptp(learner.score_samples(files)) > 0
    assert_allclose(
        learner.predict_proba(files), learner.estimator_.predict_proba(files), atol=1e-5
    )


def test_a_module_is_a_backbone_whose_cache_follows_its_weights(module, files, tmp_path):
    backbone = Backbone(module, image_size=16, cache=tmp_path / "cache")
    imagenet = v2.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    for _ in range(2):
        before = copy.deepcopy(module)
        found = backbone.transform(files)
        assert_unchanged(module, before)
        assert_allclose(found, before.eval()(imagenet(PIXELS)).mean(dim=(2, 3)).detach(), atol=1e-5)
        nn.init.normal_(module[0].weight)
    assert len([*(tmp_path / "cache").iterdir()]) == 2
    Backbone(copy.deepcopy(before).train(), image_size=16, cache=backbone.cache).transform(files)
    assert len([*(tmp_path / "cache").iterdir()]) == 2


TRANSFORMS = {
    "pillow": [
        transforms.RandomResizedCrop(12),
        transforms.ColorJitter(0.3),
        transforms.RandomGrayscale(0.001),
        transforms.ToTensor(),
        transforms.Normalize(**NORMAL),
    ],
    "tensors": [v2.RandomResizedCrop(12), v2.Normalize(**NORMAL), v2.RandomErasing()],
}


@pytest.mark.parametrize("kind", TRANSFORMS)
def test_random_steps_act_only_in_training(kind):
    split = SplitTransform(transforms.Compose(TRANSFORMS[kind]), 16)
    assert not torch.equal(split(PIXELS, True), split(PIXELS, True))
    expected = v2.Normalize(**NORMAL)(v2.Resize(12)(PIXELS))
    assert_allclose(split(PIXELS, False), expected, atol=0.03)


def test_a_module_is_fine_tuned_with_new_augmentation_in_each_epoch(module, files, tmp_path):
    before = copy.deepcopy(module)
    seen = []
    handle = nn.modules.module.register_module_forward_pre_hook(
        lambda layer, inputs: seen.append(inputs[0]) if type(layer) is nn.Conv2d else None
    )
    transform = transforms.Compose(TRANSFORMS["pillow"])
    net = FineTunedCNN(module, transform=transform, image_size=16, max_epochs=2, batch_size=24)
    with handle:
        learner = ActiveLearner(net, "bald", random_state=0).fit(files, Y)
    *_, first_epoch, second_epoch = (float(each.sum()) for each in seen if len(each) == 24)
    assert first_epoch != pytest.approx(second_epoch)
    assert_unchanged(module, before)
    assert_array_equal(learner.predict_proba(files), learner.predict_proba(files))
    assert len(learner.query(files, 3)) == 3
    save(learner, tmp_path / "saved")
    assert_allclose(load(tmp_path / "saved").predict_proba(files), learner.predict_proba(files))
