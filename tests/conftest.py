import os

import numpy as np
import pytest
import torch
from hypothesis import settings
from sklearn.datasets import load_digits

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

if "PYTEST_XDIST_WORKER" in os.environ:
    torch.set_num_threads(1)  # The workers already fill the cores.

DEVICES = ["cpu"]
DEVICES += ["cuda"] * torch.cuda.is_available() + ["mps"] * torch.backends.mps.is_available()


@pytest.fixture(params=DEVICES)
def device(request):
    """Each device that is present."""
    return request.param


@pytest.fixture(scope="session")
def flat_digits():
    """1,797 rows of 64 float32 features in [0, 1], and their labels. The first ten are 0 to 9."""
    X, y = load_digits(return_X_y=True)
    return (X / 16).astype(np.float32), y


@pytest.fixture(scope="session")
def digit_images(flat_digits):
    X, y = flat_digits
    return X.reshape(-1, 1, 8, 8), y
