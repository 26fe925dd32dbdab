import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from skactive.datasets import load_dataset


@pytest.fixture(scope="session")
def flat_digits():
    X_train, y_train, X_test, y_test = load_dataset("digits")
    return X_train.reshape(-1, 64) / 255, y_train, X_test.reshape(-1, 64) / 255, y_test


@pytest.fixture
def results():
    """Two seeds at 10, 20 and 30 labels, small enough to work every comparison out by hand."""
    curves = {
        "smart": [[0.5, 0.8, 0.9], [0.4, 0.6, 0.7]],
        "random": [[0.5, 0.6, 0.8], [0.4, 0.5, 0.8]],
    }
    rows = [
        {
            "strategy": strategy,
            "seed": seed,
            "n_labels": 10 * (step + 1),
            "balanced_accuracy": value,
            "rare_share": 0.1 * (step + 1) if strategy == "smart" else 0.1,
            "sigma": 0.01 * 10**step if strategy == "smart" and step else np.nan,
            "disagreement": 0.05 if strategy == "smart" and step else np.nan,
        }
        for strategy, seeds in curves.items()
        for seed, curve in enumerate(seeds)
        for step, value in enumerate(curve)
    ]
    return pd.DataFrame(rows)


@pytest.fixture
def ax():
    plt.switch_backend("agg")
    yield plt.subplots()[1]
    plt.close("all")
