"""What the tests of the folder commands share."""

import csv
from pathlib import Path

import numpy as np
from PIL import Image

from tests.conftest import COLOURS


def colour(path):
    return path.split("/")[0]


def make_easy_folder(paths, name="photos"):
    """Make images with so little noise that one label of a colour is enough to know it."""
    rng = np.random.default_rng(0)
    for path in paths:
        Path(name, path).parent.mkdir(parents=True, exist_ok=True)
        pixels = COLOURS[colour(path)] + rng.integers(-3, 4, (16, 16, 3))
        Image.fromarray(pixels.astype(np.uint8)).save(Path(name, path))


def write_labels(file, paths, label_of=colour):
    with open(file, "w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([("path", "label"), *((p, label_of(p)) for p in paths)])


def rows(file):
    with open(file, newline="", encoding="utf-8-sig") as stream:
        return list(csv.DictReader(stream))


def write_rows(file, table, delimiter=","):
    with open(file, "w", newline="", encoding="utf-8") as stream:
        writer = csv.DictWriter(stream, list(table[0]), delimiter=delimiter)
        writer.writeheader()
        writer.writerows(table)


def picked(file):
    return [row["path"] for row in rows(file)]
