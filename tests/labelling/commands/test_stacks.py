"""Choosing channels and pages, in every command that reads images."""

import csv
from pathlib import Path

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal

from skactive import load
from skactive.cli import main
from skactive.datasets import load_dataset

SHIPPED_IN_FORMAT_2 = Path(__file__).parents[2] / "data" / "shipped_format2.skactive"
NOISE = np.random.default_rng(0).integers(0, 40, (6, 2, 5, 24, 24), dtype=np.uint8)
LABELS = ["dim"] * 3 + ["lit"] * 3


def save_stacks(folder, stacks):
    Path(folder).mkdir(parents=True)
    for number, stack in enumerate(stacks):
        tifffile.imwrite(f"{folder}/{number}.tif", stack, imagej=True, metadata={"axes": "ZCYX"})


@pytest.fixture
def stacks():
    """Two pages of five channels. The classes differ in the second page's fourth channel."""
    stacks = NOISE.copy()
    stacks[3:, 1, 3] += 200
    return stacks


@pytest.fixture
def train(stacks, weights):
    save_stacks("photos", stacks)
    rows = [f"{number}.tif,{label}" for number, label in enumerate(LABELS)]
    Path("labels.csv").write_text("\n".join(["path,label", *rows]))
    line = "train photos -o model.skactive --labels labels.csv --image-size 16 --backbone"
    return lambda flags: main([*line.split(), str(weights), *flags.split()])


def predicted(line):
    assert main(["predict", *line.split(), "-o", "out.csv", "--force"]) == 0
    with open("out.csv", encoding="utf-8-sig") as file:
        return [row["predicted"] for row in csv.DictReader(file)]


@pytest.mark.parametrize("page", ["2", "max"])
def test_a_shipped_model_keeps_the_choices(train, page):
    assert train(f"--channels 4 --page {page}") == 0
    assert predicted("photos --model model.skactive") == LABELS


def test_new_images_may_have_their_channels_and_pages_in_another_order(train, stacks):
    train("--channels 4 --page 2")
    save_stacks("new", stacks[:, ::-1, ::-1])
    assert predicted("new --model model.skactive --channels 2 --page 1") == LABELS


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        ("--page 2", "--channels 1 2 3"),
        ("--channels 4", "--page max"),
        ("--channels 4 --page 0", "a number from 1"),
        ("--channels 4 --page top", "a number from 1"),
        ("--channels 1 2 3 4 --page 1", "one to three"),
    ],
)
def test_a_missing_or_wrong_choice_is_named(train, capsys, flags, advice):
    assert train(flags) != 0
    assert advice in capsys.readouterr().err


def test_a_data_set_takes_the_choices(stacks):
    for part in ("train", "test"):
        save_stacks(f"data/{part}/dim", stacks[:3])
        save_stacks(f"data/{part}/lit", stacks[3:])
    data = load_dataset("data", channels=[4, 1, 2], page=2)
    assert_array_equal(data.X_train, stacks[:, 1, [3, 0, 1]])


def test_simulate_refuses_a_choice_that_it_cannot_apply(capsys):
    assert main(["simulate", "digits", "--page", "1"]) != 0
    assert "only for class folders" in capsys.readouterr().err


def test_a_model_of_format_2_goes_on_with_the_first_page(stacks):
    save_stacks("photos", stacks[-1:] * 5)
    model = load(SHIPPED_IN_FORMAT_2)
    expected = model.predict_proba(stacks[-1:, 0, 0] * 5)
    assert_allclose(model.predict_proba(["photos/0.tif"]), expected, atol=1e-6)
