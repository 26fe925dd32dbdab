"""Images of more than 8 bits share one scale."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from skactive import load
from skactive._vision.scale import common_range
from skactive.cli import main
from skactive.datasets import load_dataset
from skactive.labelling import Backbone, predict_folder, train_folder

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

SCENE = np.random.default_rng(0).integers(0, 4096, (48, 48), dtype=np.uint16)
DARK = SCENE // 20  # On its own, it would pass for an image of 8 bits.


@pytest.fixture
def backbone(weights):
    return Backbone(weights, image_size=16)


def saved(*images, folder="photos"):
    Path(folder).mkdir(parents=True, exist_ok=True)
    files = [f"{folder}/{number}.tif" for number in range(len(images))]
    for file, pixels in zip(files, images, strict=True):
        Image.fromarray(pixels).save(file)
    return files


def in_8_bits(images, black, white):
    shares = (np.array(images, float) - black) / (white - black)
    return np.rint(255 * shares.clip(0, 1)).astype(np.uint8)


def test_a_hot_pixel_and_a_dark_frame_keep_the_folders_scale(backbone):
    hot = SCENE.copy()
    hot[5, 5] = 65535
    expected = backbone.transform(in_8_bits([SCENE, hot, DARK], 0, 4096))
    files = saved(SCENE, hot, DARK)
    assert_allclose(backbone.transform(files), expected, atol=1e-4)
    assert_allclose(backbone.transform(files[1:2]), expected[1:2], atol=1e-4)
    assert_allclose(backbone.fit(files).transform(files[2:]), expected[2:], atol=1e-4)


def test_one_overexposed_frame_does_not_darken_the_rest():
    with pytest.warns(UserWarning, match="from 0 to 4096, which clips 1 of the 21 .*--pixel-range"):
        assert common_range(saved(*[SCENE] * 20, SCENE * 16)) == (0, 4096)


@pytest.mark.parametrize(
    ("pixels", "expected"),
    [
        (SCENE * 16, (0, 65536)),
        (SCENE.astype(np.int32) - 1000, (-1024, 3328)),
        (np.where(SCENE > 9, SCENE / 4096, np.nan).astype(np.float32), (0, 1)),
        (SCENE.astype(np.uint8), None),
    ],
)
def test_the_range_holds_the_values(pixels, expected):
    assert common_range(saved(pixels)) == expected


def test_the_range_can_be_set_and_the_cache_follows_it(backbone):
    files = saved(SCENE, DARK)
    backbone.transform(files)
    expected = backbone.transform(in_8_bits([SCENE, DARK], 100, 611))
    assert_allclose(
        backbone.set_params(pixel_range=(100, 611)).transform(files), expected, atol=1e-4
    )


@pytest.mark.parametrize("ends", [(5, 5), (9, 0), 4095, (0, np.nan), (0, np.inf)])
def test_a_range_that_is_none_is_refused(backbone, ends):
    with pytest.raises(ValueError, match="a low and a high value"):
        backbone.set_params(pixel_range=ends).transform(saved(SCENE))


def test_a_shipped_model_keeps_the_scale(backbone):
    files = saved(SCENE, SCENE.T, SCENE[::-1], DARK, DARK.T, DARK[::-1])
    rows = [f"{file},{'day' if n < 3 else 'night'}" for n, file in enumerate(files)]
    Path("labels.csv").write_text("\n".join(["path,label", *rows]))
    train_folder("photos", "model.skactive", labels="labels.csv", backbone=backbone)
    model = load("model.skactive")
    assert model.predict(files[3:]).tolist() == ["night"] * 3
    expected = model.predict_proba(in_8_bits([DARK], 0, 4096))
    assert_allclose(model.predict_proba(files[3:4]), expected, atol=1e-2)


def test_the_command_takes_a_range_for_the_model_to_keep(weights):
    saved(SCENE, DARK)
    Path("labels.csv").write_text("path,label\n0.tif,day\n1.tif,night")
    line = "train photos -o model.skactive --labels labels.csv --image-size 16 --pixel-range 9 99"
    assert main([*line.split(), "--backbone", str(weights)]) == 0
    assert load("model.skactive")[0].pixel_range == (9, 99)


def test_a_data_set_of_class_folders_has_one_scale():
    for part in ("train", "test"):
        saved(SCENE, folder=f"data/{part}/day")
        saved(DARK, folder=f"data/{part}/night")
    data = load_dataset("data")
    for X in (data.X_train, data.X_test):
        assert_allclose(X[:, 0], in_8_bits([SCENE, DARK], 0, 4096))


def test_predicting_warns_only_of_a_scale_that_is_far_from_the_models(backbone):
    saved(SCENE, DARK)
    Path("labels.csv").write_text("path,label\n0.tif,day\n1.tif,night")
    train_folder("photos", "model.skactive", labels="labels.csv", backbone=backbone)

    def predict(pixels):
        saved(pixels, folder="new")
        predict_folder("new", "out.csv", model="model.skactive", force=True)

    predict(SCENE // 2)
    predict(SCENE + 500)
    for pixels in (SCENE * 16, SCENE // 16):
        with pytest.warns(UserWarning, match="from 0 to 4096, but these seem to run"):
            predict(pixels)
