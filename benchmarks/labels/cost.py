"""Time BADGE against scikit-activeml's, and each strategy's query against a forward pass."""

import argparse
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression

from skactive import ActiveLearner
from skactive.datasets import load_dataset
from skactive.models import SCNN, CNNClassifier
from skactive.strategies import BADGE

N_POOL, N_LABELLED, N_INSTANCES = 10_000, 100, 100


def least_cpu_times(runs: dict[str, Callable[[], object]], repeats: int) -> dict[str, float]:
    """Runs take turns, so that a slow spell hits them alike."""
    times = dict.fromkeys(runs, np.inf)
    for _ in range(repeats):
        for name, run in runs.items():
            start = time.process_time()
            run()
            times[name] = min(times[name], time.process_time() - start)
    return times


def badge_against_peer(repeats: int) -> None:
    from skactiveml.classifier import SklearnClassifier
    from skactiveml.pool import Badge

    X = np.random.default_rng(0).random((N_LABELLED + N_POOL, 512), np.float32)
    labelled, pool, y = X[:N_LABELLED], X[N_LABELLED:], np.arange(N_LABELLED) % 10
    ours = ActiveLearner(LogisticRegression(), BADGE(shortlist=None)).fit(labelled, y)
    theirs = SklearnClassifier(LogisticRegression(), classes=range(10)).fit(labelled, y)
    options = {"fit_clf": False, "candidates": pool, "batch_size": N_INSTANCES}
    runs = {
        "ours": partial(ours.query, pool, N_INSTANCES),
        "theirs": partial(Badge(random_state=0).query, labelled, y, theirs, **options),
    }
    times = least_cpu_times(runs, repeats)
    print(
        f"BADGE: {times['ours']:.2f} s against scikit-activeml's {times['theirs']:.2f} s, "
        f"{times['theirs'] / times['ours']:.1f} times faster (target: 10)"
    )


def queries_against_forward_pass(path: str, names: list[str], repeats: int) -> None:
    data = load_dataset(path)
    labelled, pool = data.X_train[:N_LABELLED], data.X_train[N_LABELLED : N_LABELLED + N_POOL]
    learner = ActiveLearner(CNNClassifier(SCNN, max_epochs=8, device="cpu"), random_state=0)
    learner.fit(labelled, data.y_train[:N_LABELLED])
    plain = SCNN((1, 28, 28), 10).eval()
    plain.load_state_dict(learner.estimator_.module_.state_dict())
    images = torch.from_numpy(pool).reshape(-1, 1, 28, 28) / 255

    @torch.no_grad()
    def forward() -> None:
        for batch in images.split(64):
            plain(batch)

    def query(name: str) -> None:
        learner.set_params(strategy=name).query(pool, N_INSTANCES)

    times = least_cpu_times({"pass": forward} | {n: partial(query, n) for n in names}, repeats)
    print(f"A forward pass of S-CNN: {times['pass']:.2f} s (target for balanced: 1.5 passes)")
    for name in names:
        print(f"{name}: {times[name] / times['pass']:.2f} passes")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mnist", help='an .npz file, or "mnist" to download it')
    parser.add_argument("--strategies", nargs="+", default=["balanced"])
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    badge_against_peer(arguments.repeats)
    queries_against_forward_pass(arguments.mnist, arguments.strategies, arguments.repeats)
