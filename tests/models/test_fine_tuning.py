import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from sklearn.base import clone
from skorch.callbacks import Callback
from torchvision.transforms import Normalize

from skactive import ActiveLearner, load, save
from skactive.models import FineTunedCNN
from skactive.models._fine_tuning import PretrainedCNN

PATHS = [
    f"{c}/{n}.png" for c, size in [("red", 14), ("green", 5), ("blue", 3)] for n in range(size)
]
LABELS = np.array([path.split("/")[0] for path in PATHS])


@pytest.fixture
def files(make_folder):
    photos = make_folder(PATHS)
    Image.open(photos / PATHS[0]).resize((30, 20)).save(photos / PATHS[0])
    return [photos / path for path in PATHS]


@pytest.fixture
def net(weights, device):
    return FineTunedCNN(weights, image_size=16, max_epochs=2, device=device)


@pytest.mark.parametrize("strategy", ["entropy", "bald", "variation_ratio", "lpdr", "auto"])
def test_it_serves_the_strategies_from_paths(strategy, net, files):
    learner = ActiveLearner(net, strategy, random_state=0)
    first = learner.query(files, 4)
    assert len(set(first)) == 4
    learner.fit(files[::2], LABELS[::2])
    assert len(set(learner.query(files, 5, exclude=range(0, 22, 2)))) == 5
    assert_array_equal(learner.predict(files), LABELS)


def test_paths_images_and_arrays_give_the_same_model(net, files, tmp_path):
    images = [Image.open(file) for file in files]
    learner = ActiveLearner(net, random_state=0).fit(files, LABELS)
    expected = learner.predict_proba(files)
    assert_allclose(clone(learner).fit(images, LABELS).predict_proba(images), expected, atol=1e-5)
    arrays = np.stack(images[1:]).transpose(0, 3, 1, 2)
    assert_allclose(learner.estimator_.predict_proba(arrays), expected[1:], atol=1e-5)
    save(learner, tmp_path / "learner")
    assert_array_equal(load(tmp_path / "learner").predict_proba(files), expected)


def test_it_starts_from_a_solved_head_and_then_trains_every_layer(net, files):
    frozen = clone(net).set_params(max_epochs=0).fit(files, LABELS)
    assert frozen.score(files, LABELS) == 1
    before, after = (each.module_.trunk for each in (frozen, net.fit(files, LABELS)))
    assert not torch.equal(next(before.parameters()), next(after.parameters()))
    assert torch.equal(before.bn1.running_mean, after.bn1.running_mean)


class RateRecorder(Callback):
    def on_epoch_end(self, net, **kwargs):
        net.history.record("rate", net.optimizer_.param_groups[0]["lr"])


def test_each_fit_warms_up_and_then_follows_a_cosine(net, files):
    net.set_params(lr=1e-3, max_epochs=3, warm_start=True, callbacks=[RateRecorder()])
    net.fit(files, LABELS)
    net.partial_fit(files, LABELS, epochs=2)
    net.set_params(lr=1e-4).fit(files, LABELS)
    expected = [2e-4, 7.5e-4, 2.5e-4, 2e-4, 5e-4, 2e-5, 7.5e-5, 2.5e-5]
    assert_allclose(net.history[:, "rate"], expected)


def test_each_epoch_sees_new_views_and_prediction_sees_none(net, files):
    net.set_params(warm_start=True, iterator_train__shuffle=False).fit(files[12:16], LABELS[12:16])
    seen = []
    net.module_.trunk.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    net.fit(files[12:16], LABELS[12:16])
    for _ in range(2):
        net.predict(files[12:16])
    assert [torch.equal(*seen[start : start + 2]) for start in (0, 2)] == [False, True]


@pytest.mark.parametrize("mirror", [True, False])
def test_left_and_right_are_swapped_only_if_allowed(mirror, weights):
    module = PretrainedCNN(2, str(weights), mirror).train()
    seen = []
    module.trunk.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    brighter_on_the_right = torch.linspace(0, 1, 16).expand(64, 3, 16, 16)
    module(brighter_on_the_right)
    left, right = (half.mean(dim=(1, 2, 3)) for half in seen[0].chunk(2, dim=3))
    assert bool((left > right).any()) == mirror


def test_the_trunk_gets_pixels_normalised_as_in_its_training(weights):
    import timm  # A GPU's machine may lack it.

    model = timm.create_model("test_resnet", checkpoint_path=str(weights)).eval()
    model.reset_classifier(0)
    normalise = Normalize(model.pretrained_cfg["mean"], model.pretrained_cfg["std"])
    images = torch.rand(2, 3, 16, 16)
    features = PretrainedCNN(2, str(weights), mirror=True).eval().features(images)
    torch.testing.assert_close(features, model(normalise(images)))


def test_an_image_that_cannot_be_read_is_named(net, files):
    with pytest.raises(ValueError, match=r"gone\.jpg: No such file"):
        ActiveLearner(net).fit([files[0], "gone.jpg"], ["a", "b"])


def test_deep_images_keep_the_scale_of_the_first_ones(net):
    noise = np.random.default_rng(0).integers(0, 512, (4, 16, 16), dtype=np.uint16)
    noise[2:] //= 4
    images = [Image.fromarray(29_696 + each) for each in noise]
    net.set_params(max_epochs=0).fit(images, ["warm", "warm", "cool", "cool"])
    expected = net.predict_proba(np.rint(noise[2:] / 512 * 255).astype(np.uint8))
    assert_allclose(net.predict_proba(images[2:]), expected, atol=1e-5)
