"""Models that are named on the hub, read from a made-up cache of its downloads."""

import json
import sys
from pathlib import Path

import pytest
import timm
import torch
import transformers
from huggingface_hub import constants
from PIL import Image
from safetensors.torch import save_file

from skactive.labelling import Backbone
from skactive.labelling._backbones import _weights, pack
from tests.labelling.backbones.tiny_models import IMAGES, SIDE, VIT, assert_near, saved

TIMM_REPOSITORY = "timm/test_resnet.r160_in1k"


@pytest.fixture(autouse=True)
def offline(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    # transformers 4 copies both when it is imported.
    hub = transformers.utils.hub
    monkeypatch.setattr(hub, "TRANSFORMERS_CACHE", str(tmp_path / "hub"), raising=False)
    monkeypatch.setattr(hub, "_is_offline_mode", True, raising=False)
    _weights._load_net.cache_clear()
    _weights._pack.cache_clear()
    Image.fromarray(IMAGES[0]).save("image.png")


def features(model, **options):
    return Backbone(model, image_size=SIDE, **options).transform(["image.png"])


def download(repository, digit, write):
    """Make what `write` writes the repository's latest revision, and return its folder."""
    home = Path("hub", "models--" + repository.replace("/", "--"))
    snapshot = home / "snapshots" / (digit * 40)
    snapshot.mkdir(parents=True)
    write(snapshot)
    (home / "refs").mkdir(exist_ok=True)
    (home / "refs" / "main").write_text(snapshot.name)
    return snapshot


def write_timm(folder, without=None):
    model_args = {"global_pool": "max", "output_stride": 16} if "someone" in str(folder) else {}
    state = timm.create_model("test_resnet", **model_args).state_dict()
    state.pop(without, None)
    save_file(state, folder / "model.safetensors")
    known = timm.get_pretrained_cfg("test_resnet").to_dict(remove_source=True)
    config = {"architecture": "test_resnet", "pretrained_cfg": known, "model_args": model_args}
    (folder / "config.json").write_text(json.dumps(config | {"num_classes": known["num_classes"]}))


def write_vit(folder):
    saved(transformers.ViTModel(transformers.ViTConfig(**VIT)), folder=folder)


@pytest.mark.parametrize(
    ("name", "repository", "write"),
    [
        ("test_resnet.r160_in1k", TIMM_REPOSITORY, write_timm),
        ("test_resnet", TIMM_REPOSITORY, write_timm),
        ("hf-hub:someone/net", "someone/net", write_timm),
        ("someone/net", "someone/net", write_timm),
        ("someone/vit", "someone/vit", write_vit),
    ],
)
def test_a_new_revision_has_features_of_its_own(name, repository, write):
    for digit in "12":
        expected = features(download(repository, digit, write), cache=False)
        assert_near(features(name), expected)
        assert_near(_from_packed(name), expected)


def _from_packed(name):
    net = _weights.load_net(pack(name), _weights.Sight(SIDE), torch.device("cpu"))
    return net(torch.tensor(IMAGES[0][None]))["last"].numpy()


@pytest.mark.parametrize(
    ("name", "repository", "write"),
    [("test_resnet", TIMM_REPOSITORY, write_timm), ("someone/vit", "someone/vit", write_vit)],
)
def test_the_revision_that_was_identified_is_the_one_loaded(name, repository, write, monkeypatch):
    expected = features(download(repository, "1", write), cache=False)
    identified = _weights.downloaded_snapshot(name)
    download(repository, "2", write)  # As a library does by itself, when it is online.
    monkeypatch.setattr(_weights, "downloaded_snapshot", lambda _: identified)
    assert_near(features(name), expected)


def test_a_first_use_is_identified_by_what_it_downloads(monkeypatch):
    monkeypatch.setattr(_weights, "_write_folder", lambda *_: download("a/b", "1", write_timm))
    assert _weights.identify("a/b") == _weights.identify("a/b")
    assert Path("hub").exists()


@pytest.mark.parametrize("name", ["test_resnet.r160_in1k", TIMM_REPOSITORY])
def test_a_download_that_lacks_a_layer_is_refused(name):
    download(TIMM_REPOSITORY, "1", lambda folder: write_timm(folder, without="bn1.weight"))
    with pytest.raises(ValueError, match=r"Missing.*bn1\.weight"):
        features(name)


def test_identifying_a_download_needs_neither_library(monkeypatch):
    download(TIMM_REPOSITORY, "1", write_timm)
    download("someone/vit", "1", write_vit)
    for library in ("timm", "transformers"):
        monkeypatch.setitem(sys.modules, library, None)
    assert _weights.identify("test_resnet.r160_in1k") != _weights.identify("someone/vit")
