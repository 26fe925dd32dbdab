import numpy as np
import pytest
import timm
import torch
from PIL import Image

COLOURS = {"red": (200, 30, 30), "green": (30, 200, 30), "blue": (30, 30, 200)}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """Work in an empty folder, with a feature cache of the test's own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "skactive"


@pytest.fixture
def make_folder(tmp_path):
    """Make a folder of noisy images, each of the colour in its path, or grey."""

    def make(paths, name="photos"):
        rng = np.random.default_rng(0)
        for path in paths:
            colour = next((rgb for word, rgb in COLOURS.items() if word in path), (128, 128, 128))
            file = tmp_path / name / path
            file.parent.mkdir(parents=True, exist_ok=True)
            pixels = colour + rng.integers(-25, 25, (16, 16, 3))
            Image.fromarray(pixels.astype(np.uint8)).save(file, "PNG")
        return tmp_path / name

    return make


@pytest.fixture(scope="session")
def weights(tmp_path_factory):
    """An untrained, tiny timm model in a local file, so that no test needs the hub."""
    file = tmp_path_factory.mktemp("weights") / "test_resnet.pth"
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        torch.save(timm.create_model("test_resnet", zero_init_last=False).state_dict(), file)
    return file
