"""Blocks of features, from timm's and transformers' models, and the rehearsal of a job on them."""

import json
import re
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import timm
import torch
import transformers
from numpy.testing import assert_allclose
from PIL import Image
from safetensors.torch import save_file

from skactive.cli import main
from skactive.experiments import ResultsFolder, read_results
from skactive.labelling import Backbone, query_folder, read_features
from skactive.labelling._backbones import _runner

NAMES = [f"{colour}{n}.png" for n in range(2) for colour in ("red", "blue")]
MEAN, STD = [0.1, 0.5, 0.9], [0.2, 0.3, 0.4]
VIT = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "patch_size": 4}


@pytest.fixture
def files(make_folder):
    return [make_folder(NAMES) / name for name in NAMES]


def pixels(files, mean=MEAN, std=STD):
    images = (np.stack([Image.open(file) for file in files]) / 255 - mean) / std
    return torch.tensor(images, dtype=torch.float32).permute(0, 3, 1, 2)


def saved(model, folder="model"):
    model.eval().requires_grad_(False).save_pretrained(folder)
    transformers.ViTImageProcessor(image_mean=MEAN, image_std=STD).save_pretrained(folder)
    return model


def test_a_timm_cnn_gives_its_middle_stages_and_its_output(weights, files):
    model = timm.create_model("test_resnet", checkpoint_path=str(weights)).eval()
    config = model.pretrained_cfg
    stages = model.forward_intermediates(pixels(files, config["mean"], config["std"]))[1]
    blocks = Backbone(weights, image_size=16, blocks=True).transform(files)
    assert list(blocks) == ["0:middle", "0:late", "0:last"]
    assert_allclose(blocks["0:middle"], stages[2].mean(dim=(2, 3)).detach(), atol=1e-4)
    assert_allclose(blocks["0:last"], Backbone(weights, image_size=16).transform(files), atol=1e-5)


@pytest.mark.parametrize(
    "build",
    [
        lambda: transformers.Dinov2Model(transformers.Dinov2Config(image_size=16, **VIT)),
        lambda: transformers.ViTForImageClassification(
            transformers.ViTConfig(image_size=16, intermediate_size=8, **VIT)
        ),
    ],
)
def test_a_transformer_gives_its_class_token_and_its_patches(build, files):
    model = saved(build()).base_model
    tokens = model(pixels(files)).last_hidden_state
    blocks = Backbone("model", image_size=16, blocks=True).transform(files)
    assert_allclose(blocks["0:last"], tokens[:, 0], atol=1e-4)
    assert_allclose(blocks["0:patches"], tokens[:, 1:].mean(dim=1), atol=1e-4)
    assert Backbone("model", image_size=32).transform(files).shape == (4, 16)

    for file in files:
        Image.open(file).resize((18, 18)).save(file)
    whole_patches = torch.nn.functional.interpolate(pixels(files), (16, 16), mode="bicubic")
    expected = model(whole_patches).last_hidden_state[:, 0]
    assert_allclose(Backbone("model", image_size=18).transform(files), expected, atol=1e-4)


def test_several_models_stand_side_by_side_and_share_the_cache(weights, files, monkeypatch):
    saved(
        transformers.ResNetModel(
            transformers.ResNetConfig(embedding_size=4, hidden_sizes=[6, 8], depths=[1, 1])
        )
    )
    alone = [Backbone(model, image_size=16).transform(files) for model in ("model", weights)]
    monkeypatch.setattr(_runner, "load_net", None)
    assert_allclose(Backbone(["model", weights], image_size=16).transform(files), np.hstack(alone))
    with pytest.raises(ValueError, match="each only once"):
        Backbone([weights, weights]).transform(files)


def test_a_timm_folders_own_normalisation_is_used(weights, files, tmp_path):
    save_file(torch.load(weights), tmp_path / "model.safetensors")
    config = {"architecture": "test_resnet"}
    (tmp_path / "config.json").write_text(json.dumps(config))
    Backbone(tmp_path, image_size=16).transform(files)  # These must not be taken from the cache.
    config["pretrained_cfg"] = {"mean": MEAN, "std": STD}
    (tmp_path / "config.json").write_text(json.dumps(config))
    model = timm.create_model("test_resnet", checkpoint_path=str(weights)).eval()
    expected = model.forward_head(model.forward_features(pixels(files)), pre_logits=True).detach()
    assert_allclose(Backbone(tmp_path, image_size=16).transform(files), expected, atol=1e-4)


def test_a_model_of_one_size_gets_that_size(files):
    torch.save(timm.create_model("levit_128s").state_dict(), "levit_128s.pth")
    assert Backbone("levit_128s.pth", blocks=True).transform(files[:1])["0:last"].shape == (1, 384)


def test_a_checkpoint_that_lacks_a_layer_is_refused(files):
    model = saved(transformers.Dinov2Model(transformers.Dinov2Config(image_size=16, **VIT)))
    model.config.num_hidden_layers = 3
    model.config.out_features = model.config.out_indices = None
    model.config.save_pretrained("model")
    with pytest.raises(ValueError, match="would be left random"):
        Backbone("model").transform(files)


def test_bfloat16_is_used_only_when_asked_for_and_is_cached_apart(weights, files):
    def features(**options):
        return Backbone(weights, image_size=16, **options).transform(files)

    full = features(cache=False)
    assert 0 < abs(features(mixed_precision=True) - full).max() < 0.05 * abs(full).max()
    assert (features() == full).all()


def test_a_rehearsal_leaves_out_a_bad_image_with_its_label(weights, make_folder, monkeypatch):
    monkeypatch.setattr("skactive.labelling._backbones._folder_features.PART_ROWS", 2)
    paths = ["pool/blue/1.png", "pool/blue/2.png", "pool/red/1.png", "test/red/1.png"]
    folder = make_folder(paths)
    (folder / "pool/blue/0.png").touch()
    backbone = Backbone(weights, image_size=16)
    with pytest.warns(UserWarning, match="Skipped pool/blue/0.png"):
        data = read_features(folder, backbone)
    assert data.y_train.tolist() == ["blue", "blue", "red"]
    expected = backbone.transform([folder / path for path in paths[:3]])
    assert_allclose(data.X_train["0:last"], expected, atol=1e-5)


@pytest.mark.parametrize("parts", [["pool", "test"], ["pool"]])
def test_a_rehearsal_starts_with_the_batch_of_the_real_job(parts, weights, make_folder):
    paths = [
        f"{c}/{n:02}.png"
        for c, size in [("blue", 5), ("green", 10), ("red", 25)]
        for n in range(size)
    ]
    make_folder([f"{part}/{path}" for part in parts for path in paths], "data")
    line = f"simulate data --backbone {weights} --image-size 16 --initial 6 --batch 4 --rounds 1"
    assert main([*line.split(), "--seeds", "1", "--quiet"]) == 0
    results = read_results("out")
    assert results["strategy"].unique().tolist() == ["random", "auto"]
    assert results["balanced_accuracy"].iloc[-1] > 0.9
    if "test" in parts:
        [record] = make_folder([], "out").glob("runs/auto*/seed-0.json")
        real = query_folder("data/pool", "a.csv", 6, backbone=Backbone(weights, image_size=16))
        assert [paths[row] for row in json.loads(record.read_text())["labelled"][:6]] == real.paths


def test_a_released_rehearsal_goes_on_with_the_features_that_it_had(weights, make_folder):
    paths = [f"{colour}/{n}.png" for colour in ("blue", "red") for n in range(8)]
    folder = make_folder(paths, "data")
    for path in paths:  # Large enough that a new rehearsal would look for small things.
        Image.open(folder / path).resize((300, 200)).save(folder / path)
    line = f"simulate data --backbone {weights} --initial 4 --batch 2 --rounds 1 --quiet".split()
    with mock.patch.object(ResultsFolder, "predates_class_weight", return_value=True):
        assert main([*line, "--seeds", "1"]) == 0
    for file in Path("out").rglob("s*.json"):  # As that release described its head.
        file.write_text(re.sub(r'"class_weight": [^,]*,', "", file.read_text()))
    assert main([*line, "--seeds", "2"]) == 0
    assert read_results("out")["seed"].nunique() == 2
