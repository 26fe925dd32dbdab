"""What the tests of the folder commands share."""

import csv
import shlex
from pathlib import Path

import numpy as np
from PIL import Image

from skactive.cli import main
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


def command_line(weights, capsys):
    """Return a function that runs a line, checks its exit status, and returns what it printed."""

    def run(line, status=0):
        command, *arguments = shlex.split(line)
        backbone = ["--backbone", str(weights), "--image-size", "16"] * ("--model" not in line)
        assert main([command, *backbone, *arguments]) == status, capsys.readouterr().err
        return capsys.readouterr()

    return run
