"""What a saved backbone holds, and how those of earlier formats are read."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
import transformers
from numpy.testing import assert_allclose
from PIL import Image
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from skactive import ActiveLearner, load, save
from skactive.labelling import Backbone, train_folder
from tests.labelling.backbones.tiny_models import IMAGES, SIDE, VIT, assert_near, prepared, saved

DATA = Path(__file__).parents[2] / "data"


def holds(file, word):
    with zipfile.ZipFile(file) as archive:
        return any(word in archive.read(name) for name in archive.namelist())


def test_a_saved_learner_names_no_folder_and_needs_none(weights, tmp_path):
    folder = tmp_path / "private"
    saved(transformers.ViTModel(transformers.ViTConfig(**VIT)), folder=folder)
    config = json.loads((folder / "config.json").read_text())
    config["teacher"] = {"_name_or_path": str(folder)}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "twin").mkdir()
    models = [folder, shutil.copy(weights, folder), shutil.copy(weights, folder / "twin")]
    pipeline = make_pipeline(Backbone(models, image_size=SIDE), LogisticRegression())
    learner = ActiveLearner(pipeline).fit(np.stack(IMAGES), [0, 1, 0, 1])
    expected = learner.predict_proba(np.stack(IMAGES))
    save(learner, "learner.skactive")
    shutil.rmtree(folder)
    assert learner.estimator[0].model == models
    assert not holds("learner.skactive", b"private")
    loaded = load("learner.skactive")
    assert_allclose(loaded.predict_proba(np.stack(IMAGES)), expected, atol=1e-5)
    assert len(loaded.teach(np.stack(IMAGES[:1]), [0]).y_) == 5


def test_an_onnx_file_of_a_bgr_autoencoder_is_right_and_names_no_folder(tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    model = transformers.ViTMAEModel(transformers.ViTMAEConfig(**VIT))
    saved(model, transformers.MobileViTImageProcessor(), tmp_path / "private")
    Path("photos").mkdir()
    for number, image in enumerate(IMAGES):
        Image.fromarray(image).save(f"photos/{number}.png")
    Path("labels.csv").write_text("path,label\n0.png,a\n1.png,b\n2.png,a\n3.png,b\n")
    backbone = Backbone(tmp_path / "private", image_size=SIDE)
    for file in ("model.onnx", "model.skactive"):
        train_folder("photos", file, labels="labels.csv", backbone=backbone)
    [found] = onnxruntime.InferenceSession("model.onnx").run(None, {"images": np.stack(IMAGES)})
    assert_allclose(found, load("model.skactive").predict_proba(IMAGES), atol=1e-3)
    assert not holds("model.skactive", b"private")
    graph = Path("model.onnx").read_bytes()
    for folder in (tmp_path, DATA.parents[1], Path(transformers.__file__).parents[1]):
        assert bytes(folder) not in graph


def test_backbones_of_format_2_give_what_they_gave_and_again_once_saved():
    """The file has three untrained models that are now read otherwise, from the folder "private".

    They are BEiT, DINOv2 with registers, and ViT with a random pooler and EfficientNet's processor.
    """
    then = json.loads((DATA / "format2_backbones.json").read_text())
    learner = load(DATA / "format2_backbones.skactive")
    save(learner, "again.skactive")
    assert not holds("again.skactive", b"private")
    for each in (learner, load("again.skactive")):
        backbone, head = each.estimator_  # An older scikit-learn can't run a newer one's head.
        logits = backbone.transform(each.X_) @ head.coef_[0] + head.intercept_
        assert_allclose(expit(logits), np.array(then["probabilities"])[:, 1], atol=1e-4)
        blocks = each.estimator[0].set_params(blocks=True).transform(each.X_[:1])
        assert list(blocks) == list(then["blocks of the first image"])
        for name, expected in then["blocks of the first image"].items():
            assert_near(blocks[name][0], expected)


def test_a_backbone_of_format_2_without_weights_is_read_as_then_and_cached_apart():
    model = saved(transformers.BeitModel(transformers.BeitConfig(**VIT)), folder="nets/mine")
    output = model(prepared(transformers.ViTImageProcessor()))
    Image.fromarray(IMAGES[0]).save("image.png")
    now = Backbone("nets/mine", image_size=SIDE).transform(["image.png"])
    assert_near(now, output.pooler_output[:1])
    learner = load(DATA / "format2_no_weights.skactive")
    save(learner, "again.skactive")
    for each in (learner, load("again.skactive")):
        backbone = each.estimator[0].set_params(image_size=SIDE, cache=True)
        assert_near(backbone.transform(["image.png"]), output.last_hidden_state[:1, 0])
