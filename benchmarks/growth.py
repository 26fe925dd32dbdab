"""How a query's CPU time grows with ten times the rows, the batch or the classes.

python benchmarks/growth.py --threads 1 --cpu-time --repeats 1
"""

from functools import cache, partial

import numpy as np
import torch
from _measuring import best_times, parse_arguments, report
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from skorch import NeuralNetClassifier
from torch import nn

from skactive import ActiveLearner
from skactive.strategies import STRATEGIES, BatchBALD

WIDTH, N_LABELLED = 64, 1000
FIRST_BATCHES = {"first-k-means": "margin", "first-auto": "auto"}
NAMES = [name for name in STRATEGIES if name != "auto"] + list(FIRST_BATCHES)
SIZES = {
    "rows": [(20_000, 100, 10), (200_000, 100, 10)],
    "batch": [(200_000, 1000, 10), (200_000, 10_000, 10)],
    "classes": [(10_000, 100, 100), (10_000, 100, 1000)],
}


@cache
def task(n_rows, n_classes):
    """Overlapping Gaussian classes, and a linear net with dropout that knows their centres."""
    rng = np.random.default_rng(0)
    centres = 0.5 * rng.standard_normal((n_classes, WIDTH), np.float32)
    y = rng.integers(n_classes, size=n_rows + N_LABELLED)
    X = centres[y] + rng.standard_normal((len(y), WIDTH), np.float32)
    last = nn.Linear(WIDTH, n_classes)
    last.load_state_dict({"weight": torch.tensor(centres), "bias": torch.zeros(n_classes)})
    net = NeuralNetClassifier(nn.Sequential(nn.Dropout(0.3), last), device="cpu").initialize()
    return FrozenEstimator(net), X[:N_LABELLED], y[:N_LABELLED], X[N_LABELLED:]


def query(name, n_rows, batch, n_classes):
    net, X, y, pool = task(n_rows, n_classes)
    if name in FIRST_BATCHES:
        learner = ActiveLearner(LogisticRegression(), FIRST_BATCHES[name], random_state=0)
    else:  # With BatchBALD's defaults, a batch of 1,000 takes many minutes.
        strategy = BatchBALD(n_passes=5, n_configurations=20) if name == "batchbald" else name
        learner = ActiveLearner(net, strategy, random_state=0).fit(X, y)
    return partial(learner.query, pool, batch)


if __name__ == "__main__":
    arguments = parse_arguments(__doc__, [*SIZES, *NAMES])
    query("entropy", 100, 1, 10)()  # The first query imports more of torch.
    for axis in (axis for axis in SIZES if axis in arguments.only):
        print(f"\nRows, batch and classes: {SIZES[axis][0]}, then {SIZES[axis][1]}")
        for name in [name for name in NAMES if name in arguments.only] or NAMES:
            runs = {sizes: query(name, *sizes) for sizes in SIZES[axis]}
            small, large = best_times(arguments, runs).values()
            report(f"{name}: {small:.2f} s, then {large:.2f} s", large / small, "×", at_most=12)
