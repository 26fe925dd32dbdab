"""Compare strategies on naturally imbalanced images. An interrupted run goes on where it stopped.

python benchmarks/real/run.py DATA

DATA holds red_blood_cells, clothing and grocery, each with pool/<class>/* and test/<class>/*. Each
gives two tasks: its classes as collected, and a needle task that keeps the four smallest and calls
the rest "other". A run has the folder job's model, and goes from no labels to 400.
"""

import argparse
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from skactive import ActiveLearner
from skactive._learner._learner import parse_strategy
from skactive.experiments._measure import MEASURES, measure_model
from skactive.labelling import Backbone
from skactive.labelling._commands.rehearsal import read_features
from skactive.labelling.defaults import FOLDER_BACKBONES
from skactive.models import BlockRidge, PoolFeatures

sys.path.append(str(Path(__file__).parents[1] / "labels"))
from peers import Peer

SETS = ["red_blood_cells", "clothing", "grocery"]
TASKS = ["as collected", "needle"]
STRATEGIES = [
    "random",
    "auto",
    "balanced",
    "margin",
    "badge",
    "skml:falcun",
    "skml:dropquery",
    "skml:maxherding",
]
RESULTS = Path(__file__).parent / "results"
N_INITIAL, N_LABELS, N_NEEDLES = 40, 400, 4
SEEDS = range(8000, 8005)  # Tune on others, so that these stay a fair test.
KEYS = ["set", "task", "backbone", "class_weight", "batch", "strategy", "seed"]


def features(folder, models):
    X, y, X_test, y_test = read_features(folder, Backbone(models, verbose=1))
    pool = PoolFeatures().fit(X)
    return pool.transform(X), y, pool.transform(X_test), y_test


def rarest(y, n):
    return pd.Series(y).value_counts().sort_index().sort_values(kind="stable").index[:n].tolist()


def as_task(data, task):
    if task == "as collected":
        return data
    X, y, X_test, y_test = data
    needles = rarest(y, N_NEEDLES)
    y, y_test = (np.where(np.isin(each, needles), each, "other") for each in (y, y_test))
    return X, y, X_test, y_test


def curve(data, strategy, class_weight, batch, seed):
    """Yield the test figures at every 40 labels."""
    X, y, X_test, y_test = data
    if strategy.startswith("skml:"):
        # A peer refits the head on embeddings, in which the blocks are weighted already.
        querying = {"strategy": Peer(name=strategy, estimator=BlockRidge(block_width=None))}
    else:
        querying = parse_strategy(strategy)
    head = BlockRidge(class_weight=None if class_weight == "none" else class_weight)
    learner = ActiveLearner(head, classes=np.unique(y), random_state=seed, **querying)
    # Rivals get our first batch, which is better than the one that they would have.
    first = ActiveLearner(head, "random" if strategy == "random" else "auto", random_state=seed)
    labelled = picks = first.query(X, N_INITIAL)
    shares = np.mean(y_test[:, None] == np.unique(y), axis=0)
    while True:
        learner.teach(X[picks], y[picks])
        if len(labelled) % N_INITIAL == 0:
            probs, measured = learner.predict_proba(X_test), measure_model(learner, X_test, y_test)
            yield {
                "n_labels": len(labelled),
                **{name: measured[name] for name in MEASURES},
                "confidence": probs.max(axis=1).mean(),
                "share_error": abs(probs.mean(axis=0) - shares).sum() / 2,
                "outside_largest": np.mean(y[labelled] != pd.Series(y).mode()[0]),
            }
        if len(labelled) >= N_LABELS:
            return
        picks = learner.query(X, batch, exclude=labelled)
        labelled = np.concatenate([labelled, picks])


def first_batches(data, name):
    """Yield what each way of choosing the first 40 labels finds. `margin` leaves it to k-means."""
    X, y, X_test, y_test = data
    for strategy, seed in product(("random", "margin", "auto"), SEEDS):
        learner = ActiveLearner(BlockRidge(), strategy, classes=np.unique(y), random_state=seed)
        picks = learner.query(X, N_INITIAL)
        measured = measure_model(learner.fit(X[picks], y[picks]), X_test, y_test)
        yield {
            "set": name,
            "first_batch": strategy.replace("margin", "k-means"),
            "seed": seed,
            "classes_found": len(set(y[picks])),
            **{name: measured[name] for name in MEASURES},
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--tasks", nargs="+", default=TASKS, choices=TASKS)
    parser.add_argument("--strategies", nargs="+", default=STRATEGIES)
    parser.add_argument("--backbones", nargs="+", default=list(FOLDER_BACKBONES))
    parser.add_argument("--class-weight", default="none", choices=["none", "balanced"])
    parser.add_argument("--batch", type=int, default=40, choices=[10, 20, 40])
    parser.add_argument("--first-batch", action="store_true", help="compare first batches instead")
    arguments = parser.parse_args()
    RESULTS.mkdir(exist_ok=True)
    if arguments.first_batch:
        sets = ((features(arguments.data / name, arguments.backbones), name) for name in SETS)
        rows = pd.DataFrame(row for data, name in sets for row in first_batches(data, name))
        rows.to_csv(RESULTS / "first_batch.csv", index=False, float_format="%.4f")
        return
    backbone, settings = " ".join(arguments.backbones), (arguments.class_weight, arguments.batch)
    for name in arguments.sets:
        data, path = features(arguments.data / name, arguments.backbones), RESULTS / f"{name}.csv"
        done = set(pd.read_csv(path)[KEYS].itertuples(index=False)) if path.exists() else set()
        for strategy, task, seed in product(arguments.strategies, arguments.tasks, SEEDS):
            key = name, task, backbone, *settings, strategy, seed
            if key not in done:
                points = curve(as_task(data, task), strategy, *settings, seed)
                rows = pd.DataFrame(dict(zip(KEYS, key, strict=True)) | row for row in points)
                rows.to_csv(
                    path, mode="a", header=not path.exists(), index=False, float_format="%.4f"
                )


if __name__ == "__main__":
    main()
