"""What it costs to finish a folder, how often the promise is kept, and how the time grows.

python benchmarks/real/finishing.py DATA --only shares promise growth

DATA is as for run.py. The person is each set's own labels.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from run import SEEDS, SETS, features
from sklearn.base import BaseEstimator, ClassifierMixin

from skactive import ActiveLearner
from skactive.inspection import finish_pool
from skactive.labelling.defaults import FOLDER_BACKBONES
from skactive.models import BlockRidge

N_RUNS = 200
ACCURACY = 0.95
N_MISLED = 1000


class Given(ClassifierMixin, BaseEstimator):
    """A frozen model whose rows are its own probabilities."""

    def fit(self, X, y=None):
        self.classes_ = np.arange(X.shape[1])
        return self

    def predict_proba(self, X):
        return np.asarray(X)


def finished(X, y, accuracy, seed, ask=None):
    learner = ActiveLearner(BlockRidge(), random_state=seed)
    return finish_pool(learner, X, ask or y.take, accuracy=accuracy, random_state=seed)


def shares(name, X, y):
    for accuracy in (0.95, 0.98):
        runs = [finished(X, y, accuracy, seed) for seed in SEEDS[:3]]
        asked = [100 * run.by_person.mean() for run in runs]
        right = [100 * np.mean(run.labels == y) for run in runs]
        print(f"{name}, {accuracy}: {np.mean(asked):.1f}% labelled {np.round(asked, 1)}", end="")
        print(f", right {np.round(right, 1)}", flush=True)


def kept(name, probs, y, known=()):
    """Finish one frozen model's pool many times, each with another sample."""
    known = np.array(known, int)
    options = {"accuracy": ACCURACY, "exclude": known, "y_excluded": y[known]}
    model = Given().fit(probs)
    runs = [finish_pool(model, probs, y.take, random_state=n, **options) for n in range(N_RUNS)]
    errors = np.array([np.mean(run.labels != y) for run in runs])
    print(
        f"{name}: {np.mean(errors <= 1 - ACCURACY + 1e-9):.1%} of runs keep the promise, "
        f"{np.mean(errors <= [run.error_bound for run in runs]):.1%} the stated bound; "
        f"{np.mean([run.by_person.mean() for run in runs]):.0%} labelled",
        flush=True,
    )


def promise(name, X, y):
    """Freeze the model as it is after three quarters of one run's labels."""
    y = np.unique(y, return_inverse=True)[1]
    asked = []
    finished(X, y, ACCURACY, SEEDS[0], lambda rows: asked.extend(rows) or y[rows])
    known = asked[: 3 * len(asked) // 4]
    learner = ActiveLearner(BlockRidge(), classes=np.unique(y)).fit(X[known], y[known])
    kept(name, learner.predict_proba(X), y, known)


def misled():
    rng = np.random.default_rng(SEEDS[0])
    doubts = np.sort(rng.beta(0.3, 6, N_MISLED).clip(max=0.49))
    rank = np.arange(N_MISLED) / N_MISLED
    wrong = {
        "surest where it is wrong": rank < 0.06,
        "blind to a class": rng.permutation(rank < 0.06),
        "overconfident": rng.random(N_MISLED) < 3 * doubts,
    }
    for name, is_wrong in wrong.items():
        kept(name, np.c_[1 - doubts, doubts], is_wrong.astype(int))


def growth():
    rng = np.random.default_rng(0)
    for n_rows in (5000, 50_000):
        y = rng.integers(0, 10, n_rows)
        X = rng.standard_normal((n_rows, 640), np.float32) + np.eye(10, 640, dtype="f4")[y] * 3.5
        times = [time.perf_counter()]
        run = finished(X, y, 0.98, 0, lambda rows: times.append(time.perf_counter()) or y[rows])  # noqa: B023
        waits = np.diff(times)
        print(
            f"{n_rows:,} rows, {run.by_person.sum():,} labelled in {len(waits)} batches: "
            f"{waits.sum():.1f} s in all, and at most {waits.max():.2f} s for one, with training"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--only", nargs="+", default=["shares", "promise", "misled", "growth"])
    arguments = parser.parse_args()
    for measure in (shares, promise):
        for name in arguments.sets if measure.__name__ in arguments.only else ():
            measure(name, *features(arguments.data / name, list(FOLDER_BACKBONES))[:2])
    for measure in (misled, growth):
        if measure.__name__ in arguments.only:
            measure()
