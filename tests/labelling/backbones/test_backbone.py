import json
import os
import pickle
import shutil
import sqlite3
import warnings
from contextlib import closing
from unittest import mock

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from safetensors.torch import save_file
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skactive import ActiveLearner
from skactive._vision.pretrained import load_trunk
from skactive.labelling import Backbone
from skactive.labelling._backbones import _features
from skactive.labelling._backbones._frozen_net import FrozenNet

NAMES = [f"{colour}{n}.png" for n in range(3) for colour in ("red", "blue")]


@pytest.fixture
def files(make_folder):
    photos = make_folder(NAMES)
    return [photos / name for name in NAMES]


@pytest.fixture
def backbone(weights):
    return Backbone(weights, image_size=16)


@pytest.fixture
def computed(monkeypatch, backbone, files):
    """The sizes of the batches that the model is given from now on."""
    backbone.transform([Image.new("RGB", (1, 1))])  # Loading it runs a probe.
    sizes, forward = [], FrozenNet.forward
    monkeypatch.setattr(
        FrozenNet, "forward", lambda net, images: sizes.append(len(images)) or forward(net, images)
    )
    return sizes


def test_features_are_those_of_timms_own_model_and_transform(weights, files, device):
    model = timm.create_model("test_resnet", checkpoint_path=str(weights)).eval()
    resizing = {"input_size": 32, "crop_pct": 1, "interpolation": "bicubic"}
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model) | resizing)
    batch = torch.stack([transform(Image.open(file)) for file in files])
    expected = model.forward_head(model.forward_features(batch), pre_logits=True).detach()
    features = Backbone(weights, image_size=32, device=device).transform(files)
    np.testing.assert_allclose(
        features, expected, rtol=1e-2 if device != "cpu" else 1e-4, atol=1e-4
    )


def test_paths_images_and_arrays_give_the_same_features(backbone, files):
    images = [Image.open(file) for file in files]
    pixels = np.stack(images)
    channels_first = torch.from_numpy(pixels).permute(0, 3, 1, 2)
    column = np.array(files, dtype=str)[:, None]
    for X in (images, pixels, channels_first, column):
        np.testing.assert_allclose(backbone.transform(X), backbone.transform(files), atol=1e-5)


def test_it_serves_a_learner_in_a_pipeline_on_a_list_of_paths(backbone, files):
    model = make_pipeline(backbone, StandardScaler(), LogisticRegression())
    learner = ActiveLearner(model, "entropy").fit(files[:2], ["red", "blue"])
    learner = pickle.loads(pickle.dumps(learner))
    assert learner.predict(files).tolist() == ["red", "blue"] * 3
    assert sorted(learner.query(files, 4, exclude=[0, 1])) == [2, 3, 4, 5]
    assert len(set(clone(learner).query([str(file) for file in files], 2))) == 2


def test_only_a_changed_file_is_computed_again(backbone, files, computed):
    first = backbone.transform(files)
    np.testing.assert_array_equal(backbone.transform(files), first)
    assert sum(computed) == 6

    # The same size and modification time, as some editors and copiers leave them.
    Image.new("RGB", (4, 4), "red").save(bitmap := files[0].with_suffix(".bmp"))
    before, status = backbone.transform([bitmap]), bitmap.stat()
    Image.new("RGB", (4, 4), "blue").save(bitmap)
    os.utime(bitmap, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert not np.allclose(backbone.transform([bitmap, *files])[:1], before)
    assert sum(computed) == 8


def test_a_moved_folder_keeps_its_features(backbone, files, computed):
    first = backbone.transform(files)
    shutil.move("photos", "moved")
    np.testing.assert_array_equal(backbone.transform([f"moved/{name}" for name in NAMES]), first)
    assert sum(computed) == 6


def test_a_stopped_run_resumes(backbone, files, computed, monkeypatch):
    def interrupted(source, *arguments, pixels=_features.read_pixels, **options):
        if source == str(files[4]):
            raise KeyboardInterrupt
        return pixels(source, *arguments, **options)

    monkeypatch.setattr(_features, "_FILES_AT_ONCE", 2)
    with monkeypatch.context() as patch:
        patch.setattr(_features, "read_pixels", interrupted)
        with pytest.raises(KeyboardInterrupt):
            backbone.transform(files)
    assert sum(computed) == 4
    assert len(backbone.transform(files)) == sum(computed) == 6


def test_other_weights_or_another_size_do_not_share_features(weights, files):
    copy = shutil.copy(weights, ".")
    first = Backbone(copy, image_size=16).transform(files)
    assert not np.allclose(Backbone(copy, image_size=32).transform(files), first)
    torch.save(timm.create_model("test_resnet").state_dict(), copy)
    assert not np.allclose(Backbone(copy, image_size=16).transform(files), first)


def test_a_damaged_cache_is_made_again(backbone, files, cache):
    first = backbone.transform(files)
    (database,) = cache.iterdir()
    database.write_bytes(b"damaged" * 1000)
    with pytest.warns(UserWarning, match="damaged"):
        np.testing.assert_allclose(backbone.transform(files), first, atol=1e-5)


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE features SET vector = zeroblob(length(vector))",
        "UPDATE features SET vector = substr(vector, 1, 10)",
        "UPDATE features SET vector = NULL",
        "UPDATE features SET (vector, checksum) = (SELECT vector, checksum FROM features LIMIT 1)",
        "UPDATE blocks SET width = width - 1",
        "DELETE FROM blocks",
    ],
)
def test_wrong_values_in_a_sound_database_are_computed_again(backbone, files, cache, damage):
    first = backbone.transform(files)
    with closing(sqlite3.connect(*cache.iterdir())) as database, database:
        database.execute(damage)
    with pytest.warns(UserWarning, match="damaged in part"):
        np.testing.assert_allclose(backbone.transform(files), first, atol=1e-5)
    with warnings.catch_warnings(action="error"):
        np.testing.assert_allclose(backbone.transform(files), first, atol=1e-5)


@pytest.mark.filterwarnings("ignore:The feature cache")
def test_a_changed_byte_in_the_cache_never_changes_the_features(backbone, files, cache):
    first = backbone.transform(files)
    (database,) = cache.iterdir()
    whole, refusals = np.fromfile(database, np.uint8), []
    for position in np.random.default_rng(0).choice(np.flatnonzero(whole), 60):
        damaged = whole.copy()
        damaged[position] ^= 0xFF
        damaged.tofile(database)
        try:
            np.testing.assert_allclose(backbone.transform(files), first, atol=1e-5)
        except OSError as error:
            refusals.append(str(error))
    assert all(database.name in message for message in refusals)


def test_the_cache_can_be_moved_or_switched_off(backbone, files, cache, tmp_path):
    backbone.set_params(cache=False).transform(files)
    backbone.set_params(cache="elsewhere").transform(files)
    assert not cache.exists()
    assert len(list((tmp_path / "elsewhere").iterdir())) == 1


def test_a_folder_from_the_hub_names_its_own_architecture(backbone, weights, files, tmp_path):
    (hub := tmp_path / "download").mkdir()
    save_file(torch.load(weights), hub / "model.safetensors")
    (hub / "config.json").write_text(json.dumps({"architecture": "test_resnet"}))
    features = Backbone(hub, image_size=16).transform(files)
    np.testing.assert_allclose(features, backbone.transform(files), atol=1e-5)


def test_a_transformer_of_fixed_size_takes_another(files):
    torch.save(timm.create_model("test_vit").state_dict(), "test_vit.pt")
    assert Backbone("test_vit.pt", image_size=32).transform(files).shape == (6, 64)


def test_weights_that_lack_a_layer_are_refused(weights, files):
    state = torch.load(weights)
    del state["conv1.0.weight"]
    torch.save(state, "test_resnet.pth")
    with pytest.raises(ValueError, match=r"Cannot tell which model.*conv1\.0\.weight"):
        Backbone("test_resnet.pth").transform(files)


@pytest.mark.parametrize("name", ["test_resnet.r160_in1k", "test_resnet.mine", "test_resnet-0a1b"])
def test_a_weights_file_is_named_after_its_model(name, backbone, weights, files):
    features = Backbone(shutil.copy(weights, f"{name}.pth"), image_size=16).transform(files)
    np.testing.assert_array_equal(features, backbone.transform(files))


def test_the_tag_in_a_files_name_decides_the_normalisation(tmp_path):
    file = tmp_path / "mobilenetv3_large_100.miil_in21k.pth"
    torch.save(timm.create_model("mobilenetv3_large_100").state_dict(), file)
    _, mean, std = load_trunk(str(file))
    assert (*mean, *std) == (0, 0, 0, 1, 1, 1)  # The default tag has ImageNet's.


def test_weights_that_give_nan_are_refused(weights, files):
    state = torch.load(weights)
    state["conv1.0.weight"][0] = torch.nan
    torch.save(state, "test_resnet.pth")
    with pytest.raises(ValueError, match="gives NaN"):
        Backbone("test_resnet.pth", image_size=16).transform(files)


def test_a_weights_file_of_another_name_is_refused(weights, files):
    with pytest.raises(ValueError, match=r"no model 'best'.*Name the file after"):
        Backbone(shutil.copy(weights, "best.pth")).transform(files)


@pytest.mark.parametrize("contents", [[1, 2], torch.zeros(2), {"model": 3}])
def test_a_file_without_a_state_dict_is_refused(contents, files):
    torch.save(contents, "test_resnet.pth")
    with pytest.raises(ValueError, match="not a weights file"):
        Backbone("test_resnet.pth").transform(files)


def test_a_failed_download_says_what_to_do(files, monkeypatch):
    def offline(*args, **kwargs):
        raise ConnectionError("no route")

    monkeypatch.setattr(timm, "create_model", offline)
    with pytest.raises(ValueError, match=r"\(no route\).* local weights file"):
        Backbone().transform(files)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ("photos/red0.png", "not the single"),
        ([], "no images"),
        (["gone.jpg"], r"gone\.jpg: No such file"),
        (np.zeros((2, 8, 8)), "not float64"),
    ],
)
def test_what_is_not_a_list_of_images_is_refused(backbone, X, message):
    with pytest.raises(ValueError, match=message):
        backbone.transform(X)


@pytest.fixture
def two_models(weights, tmp_path):
    (tmp_path / "other").mkdir()
    other = tmp_path / "other" / "test_resnet.safetensors"
    save_file(timm.create_model("test_resnet").state_dict(), other)
    return [weights, other]


def test_an_image_is_decoded_and_counted_once_for_all_models(two_models, files):
    backbone = Backbone(two_models, image_size=16)
    bar = mock.Mock()
    with mock.patch.object(_features, "read_pixels", wraps=_features.read_pixels) as decode:
        backbone._transform_readable([*map(str, files)], bar)
    assert decode.call_count == 1 + len(files)  # The first is tried before the models are loaded.
    assert bar.update.call_count == len(files)


def test_models_whose_caches_hold_different_images_give_the_right_rows(two_models, files):
    alone = [Backbone(model, image_size=16, cache=False).transform(files) for model in two_models]
    Backbone(two_models[0], image_size=16).transform(files[:3])
    Backbone(two_models[1], image_size=16).transform(files[2::2])
    for _ in range(2):
        both = Backbone(two_models, image_size=16).transform(files)
        np.testing.assert_allclose(both, np.hstack(alone), atol=1e-4)


def test_a_batch_that_does_not_fit_the_device_is_halved(monkeypatch, backbone, files):
    expected = backbone.set_params(cache=False).transform(files)
    forward = FrozenNet.forward
    room = 2

    def in_little_memory(net, images):
        if len(images) > room:
            raise torch.OutOfMemoryError
        return forward(net, images)

    monkeypatch.setattr(FrozenNet, "forward", in_little_memory)
    np.testing.assert_allclose(backbone.transform(files), expected, atol=1e-4)
    room = 0
    with pytest.raises(torch.OutOfMemoryError):
        backbone.transform(files)
