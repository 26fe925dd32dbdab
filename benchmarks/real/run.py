"""Compare strategies on naturally imbalanced images. An interrupted run goes on where it stopped.

python benchmarks/real/run.py DATA

DATA holds red_blood_cells, clothing and grocery, each with pool/<class>/* and test/<class>/*. Each
run starts from 40 random labels and adds batches up to 400, with the folder job's model.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score

from skactive import ActiveLearner
from skactive.labelling import Backbone
from skactive.labelling._defaults import FOLDER_BACKBONES
from skactive.labelling._rehearsal import read_features
from skactive.models import BlockRidge, PoolFeatures

sys.path.append(str(Path(__file__).parents[1] / "labels"))
from peers import Peer

SETS = ["red_blood_cells", "clothing", "grocery"]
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
N_INITIAL, N_LABELS = 40, 400
SEEDS = range(7000, 7005)  # Tune on others, so that these stay a fair test.
KEYS = ["set", "backbone", "batch", "strategy", "seed"]


def features(folder, models):
    X, y, X_test, y_test = read_features(folder, Backbone(models, verbose=1))
    pool = PoolFeatures().fit(X)
    return pool.transform(X), y, pool.transform(X_test), y_test


def curve(data, strategy, batch, seed):
    """Yield the test figures at every 40 labels."""
    X, y, X_test, y_test = data
    if strategy.startswith("skml:"):
        # A peer refits the head on embeddings, in which the blocks are weighted already.
        strategy = Peer(name=strategy, estimator=BlockRidge(block_width=None))
    learner = ActiveLearner(BlockRidge(), strategy, random_state=seed)
    labelled = picks = np.random.default_rng(seed).permutation(len(y))[:N_INITIAL]
    while True:
        learner.teach(X[picks], y[picks])
        if len(labelled) % N_INITIAL == 0:
            probs = learner.predict_proba(X_test)
            predicted = learner.classes_[probs.argmax(axis=1)]
            yield {
                "n_labels": len(labelled),
                "balanced_accuracy": balanced_accuracy_score(y_test, predicted),
                "accuracy": np.mean(predicted == y_test),
                "confidence": probs.max(axis=1).mean(),
            }
        if len(labelled) >= N_LABELS:
            return
        picks = learner.query(X, batch, exclude=labelled)
        labelled = np.concatenate([labelled, picks])


def first_batches(data, name):
    """Yield what each way of choosing the first 40 labels finds. `margin` leaves it to k-means."""
    X, y, X_test, y_test = data
    sizes = pd.Series(y).value_counts()
    for strategy in ("random", "margin", "auto"):
        for seed in SEEDS:
            learner = ActiveLearner(BlockRidge(), strategy, random_state=seed)
            picks = learner.query(X, N_INITIAL)
            predicted = learner.fit(X[picks], y[picks]).predict(X_test)
            yield {
                "set": name,
                "first_batch": strategy.replace("margin", "k-means"),
                "seed": seed,
                "classes_found": len(set(y[picks])),
                "small_class_share": np.mean(sizes[y[picks]] < sizes.mean()),
                "balanced_accuracy": balanced_accuracy_score(y_test, predicted),
            }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--strategies", nargs="+", default=STRATEGIES)
    parser.add_argument("--backbones", nargs="+", default=list(FOLDER_BACKBONES))
    parser.add_argument("--batch", type=int, default=40, choices=[10, 20, 40])
    parser.add_argument("--first-batch", action="store_true", help="compare first batches instead")
    arguments = parser.parse_args()
    RESULTS.mkdir(exist_ok=True)
    if arguments.first_batch:
        sets = ((features(arguments.data / name, arguments.backbones), name) for name in SETS)
        rows = pd.DataFrame(row for data, name in sets for row in first_batches(data, name))
        rows.to_csv(RESULTS / "first_batch.csv", index=False, float_format="%.4f")
        return
    for name in arguments.sets:
        data, path = features(arguments.data / name, arguments.backbones), RESULTS / f"{name}.csv"
        done = set(pd.read_csv(path)[KEYS].itertuples(index=False)) if path.exists() else set()
        for strategy in arguments.strategies:
            for seed in SEEDS:
                key = name, " ".join(arguments.backbones), arguments.batch, strategy, seed
                if key not in done:
                    points = curve(data, strategy, arguments.batch, seed)
                    rows = pd.DataFrame(dict(zip(KEYS, key, strict=True)) | row for row in points)
                    rows.to_csv(
                        path, mode="a", header=not path.exists(), index=False, float_format="%.4f"
                    )


if __name__ == "__main__":
    main()
