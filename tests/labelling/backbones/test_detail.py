"""Small things in large images: their shapes, their blocks, and the evidence for them."""

import json
import runpy
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import tifffile
import timm
import torch
import transformers
from numpy.testing import assert_allclose
from PIL import Image, ImageDraw

from skactive import load
from skactive._vision.pixels import size_at
from skactive.labelling import Backbone, query_folder, train_folder
from skactive.labelling._backbones._pooling import odd_places
from skactive.labelling._project import open_job
from tests.labelling.running import write_labels

RECIPE = Path(__file__).parents[3] / "docs" / "onnx_recipe.py"
VIT = {"hidden_size": 16, "num_hidden_layers": 4, "num_attention_heads": 2, "patch_size": 14}
NOISE = np.random.default_rng(0).integers(0, 256, (84, 84, 3), dtype=np.uint8)
WIDE, TALL = NOISE[:42], NOISE[:, :42]  # Each has the area of a square of 59 pixels.


def saved(model, folder="model"):
    model.eval().requires_grad_(False).save_pretrained(folder)
    transformers.ViTImageProcessor(do_normalize=False).save_pretrained(folder)
    return model


def dino():
    torch.manual_seed(0)
    return saved(transformers.Dinov2Model(transformers.Dinov2Config(image_size=56, **VIT)))


@pytest.mark.parametrize(
    ("size", "expected"),
    [((640, 640), (224, 224)), ((1130, 460), (350, 140)), ((3, 9000), (56, 896))],
)
def test_a_shape_is_kept_at_the_squares_area(size, expected):
    assert size_at(size, 224) == expected


def test_a_transformer_sees_each_image_in_its_own_shape():
    model = dino()
    images = [WIDE, TALL, WIDE[::-1]]
    blocks = Backbone("model", image_size=59, blocks=True, detail=True).transform(images)
    assert list(blocks) == ["0:patches", "0:peaks", "0:odd", "0:last"]
    for row, image in enumerate(images):
        pixels = torch.tensor(image.copy()).permute(2, 0, 1)[None] / 255
        output = model(pixels, output_hidden_states=True)
        halfway = output.hidden_states[2][0, 1:]
        grid = halfway.T.reshape(1, -1, image.shape[0] // 14, image.shape[1] // 14)
        assert_allclose(blocks["0:last"][row], output.pooler_output[0], atol=1e-4)
        assert_allclose(blocks["0:peaks"][row], halfway.amax(dim=0), atol=1e-4)
        assert_allclose(blocks["0:odd"][row], odd_places(grid)[0], atol=1e-4)


def test_a_model_that_takes_only_squares_gets_squares():
    torch.save(timm.create_model("test_vit").state_dict(), "test_vit.pth")
    ramp = np.tile(np.linspace(0, 255, 84, dtype=np.uint8), (42, 1))
    squashed = Backbone("test_vit.pth", image_size=64).transform([ramp])
    found = Backbone("test_vit.pth", image_size=64, detail=True).transform([ramp])
    assert np.linalg.norm(found - squashed) < 0.02 * np.linalg.norm(squashed)


def test_an_odd_place_is_as_plain_in_a_large_image_as_in_a_small_one():
    for side in (9, 40):
        maps = torch.zeros(1, 2, side, side)
        maps[0, :, 4, 4] = torch.tensor([3.0, -1.0])
        maps[0, 1, 0, -1] = 5  # As padding leaves a corner.
        assert_allclose(odd_places(maps)[0], np.array([3, -1]) * 24 / 25, atol=1e-4)
    assert_allclose(odd_places(torch.ones(1, 2, 9, 9)), 0, atol=1e-6)


@pytest.mark.parametrize(
    ("size", "given", "said"),
    [
        ((192, 192), {}, "as squares of 128 by 128"),
        ((400, 100), {}, "in their own shape, at the area of 224 by 224"),
        ((400, 100), {"image_size": 32}, "in their own shape, at the area of 32 by 32"),
        ((400, 100), {"detail": False}, "as squares of 128 by 128"),
    ],
)
def test_the_size_is_chosen_by_the_usual_image_and_said(weights, size, given, said):
    Path("photos").mkdir()
    for name, own in {"a.png": size, "b.jpg": size, "icon.png": (8, 8)}.items():
        Image.fromarray(NOISE).resize(own).save(f"photos/{name}")
    report = query_folder("photos", "next.csv", 1, backbone=Backbone(weights, **given))
    assert said in str(report)


def test_the_size_of_a_tiff_that_pillow_cannot_open_counts(weights):
    Path("photos").mkdir()
    bands = np.zeros((200, 300, 6), np.uint8)
    tifffile.imwrite("photos/a.tif", bands, photometric="minisblack", planarconfig="contig")
    report = query_folder("photos", "next.csv", 1, backbone=Backbone(weights, channels=[5]))
    assert "in their own shape" in report.notes[0]


@pytest.fixture
def spots():
    """Wide and tall plates, half with a small spot. Returns where, as shares of their sides."""
    rng = np.random.default_rng(0)
    Path("photos").mkdir()
    places = {}
    for number in range(40):
        width, height = (400, 200) if number % 4 < 2 else (200, 400)
        plate = Image.fromarray(rng.integers(90, 110, (height, width, 3), dtype=np.uint8))
        name = f"{'spot' if number % 2 else 'plain'}{number}.png"
        if number % 2:
            places[name] = across, down = rng.uniform(0.15, 0.85, 2)
            x, y = across * width, down * height
            ImageDraw.Draw(plate).ellipse((x - 9, y - 9, x + 9, y + 9), fill="red")
        plate.save(f"photos/{name}")
    paths = sorted(file.name for file in Path("photos").iterdir())
    write_labels("labels.csv", paths[::2], lambda path: "spot" if path in places else "plain")
    return places


def test_the_evidence_lies_on_the_spot(weights, spots):
    job = open_job("photos", [Path("labels.csv")], Backbone(weights), None, 0)
    with job.trained("A test") as learner:
        for path, place in spots.items():
            evidence = job.model.evidence(job.folder, learner, path, "spot")
            strongest = np.unravel_index(evidence.argmax(), evidence.shape)
            assert evidence.max() == 1
            assert_allclose(strongest, place[::-1] * evidence.shape, atol=24)
        assert not np.allclose(job.model.evidence(job.folder, learner, path, "plain"), evidence)
        with pytest.raises(ValueError, match="not yet learnt the class 'dent'"):
            job.model.evidence(job.folder, learner, path, "dent")


def test_both_shipped_files_see_each_image_in_its_own_shape(weights, spots):
    dino()
    backbone = Backbone(["model", weights], image_size=100)
    for file in ("m.skactive", "m.onnx"):
        train_folder("photos", file, labels="labels.csv", backbone=backbone)
    files = sorted(Path("photos").iterdir())
    model = load("m.skactive")
    assert (model[0].detail, model[0].image_size) == (True, 100)

    pixels_of = runpy.run_path(str(RECIPE))["pixels_of"]
    session = onnxruntime.InferenceSession("m.onnx")
    about = session.get_modelmeta().custom_metadata_map
    found = [session.run(None, {"images": pixels_of(file, about)[None]})[0][0] for file in files]
    assert json.loads(about["classes"]) == model.classes_.tolist()
    assert_allclose(found, model.predict_proba(files), atol=1e-3)
    (square,) = session.run(None, {"images": np.zeros((3, 100, 100, 3), np.uint8)})
    assert square.shape == (3, 2)
