import os
import re

import numpy as np
import pytest
import torch
from hypothesis import settings
from PIL import Image
from sklearn.datasets import load_digits

from skactive._utils.devices import resolve_device

COLOURS = {"red": (200, 30, 30), "green": (30, 200, 30), "blue": (30, 30, 200)}

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

if "PYTEST_XDIST_WORKER" in os.environ:
    torch.set_num_threads(1)  # The workers already fill the cores.


# These have no doctests, and need a recent torch or the linters.
collect_ignore = ["devices/emulated.py", "import_contract.py"]


def pytest_addoption(parser):
    parser.addoption(
        "--device",
        help="run only the tests that take a device, on this one: auto, cuda, mps or emulated",
    )


def pytest_configure(config):
    if config.getoption("device") == "emulated":
        from tests.devices import emulated

        emulated.register()
    elif config.getoption("device") == "auto" and resolve_device("auto") == "cpu":
        raise pytest.UsageError("There is no GPU here. Try: make gpu DEVICE=emulated")


def pytest_ignore_collect(collection_path, config):
    """The other tests need libraries that a GPU's machine may lack."""
    if config.getoption("device") and collection_path.suffix == ".py":
        is_test = collection_path.name.startswith("test_")
        return (
            not (is_test and re.search(r"\b(device|gpu)[,)]", collection_path.read_text("utf-8")))
            or None
        )
    return None


def pytest_generate_tests(metafunc):
    """Give `device` each device that is present, and `gpu` those that are not the CPU."""
    devices = ["cpu"] + ["cuda"] * torch.cuda.is_available() + ["mps"] * torch.mps.is_available()
    if (asked := metafunc.config.getoption("device")) == "emulated":
        devices = ["emulated", "emulated-float32"]
    elif asked:
        devices = [resolve_device(asked)]
    if "device" in metafunc.fixturenames:
        needs_gpu = "gpu" in metafunc.fixturenames
        metafunc.parametrize("device", devices[needs_gpu and "cpu" in devices :], indirect=True)


def pytest_collection_modifyitems(config, items):
    if config.getoption("device"):
        items[:] = [item for item in items if "device" in getattr(item, "fixturenames", ())]


@pytest.fixture
def device(request, monkeypatch):
    if request.param == "emulated-float32":  # As MPS is.
        from tests.devices import emulated

        monkeypatch.setattr(emulated.settings, "has_float64", False)
        monkeypatch.setattr(emulated.settings, "missing", emulated.MISSING_ON_MPS)
    return request.param.removesuffix("-float32")


@pytest.fixture
def gpu(device):
    return device


@pytest.fixture
def emulated(gpu):
    if gpu != "emulated":
        pytest.skip("Only the emulated device can be watched.")
    from tests.devices import emulated

    return emulated


@pytest.fixture(scope="session")
def flat_digits():
    """1,797 rows of 64 float32 features in [0, 1], and their labels. The first ten are 0 to 9."""
    X, y = load_digits(return_X_y=True)
    return (X / 16).astype(np.float32), y


@pytest.fixture(scope="session")
def digit_images(flat_digits):
    X, y = flat_digits
    return X.reshape(-1, 1, 8, 8), y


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
    import timm  # A GPU's machine may lack it.

    file = tmp_path_factory.mktemp("weights") / "test_resnet.pth"
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        torch.save(timm.create_model("test_resnet", zero_init_last=False).state_dict(), file)
    return file
