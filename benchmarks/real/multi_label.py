"""Several labels an image: what the picks buy on real sets, whether audits hold, and the cost.

python benchmarks/real/multi_label.py DATA

DATA holds coffee_leaves and drone_thermal, each with images/ and labels.csv. A run starts from 40
random labels, buys batches of 40, and is scored on the test part.
"""

import argparse
import os
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from sklearn.metrics import average_precision_score, f1_score
from small_things import features_of, read_set

from skactive import ActiveLearner
from skactive._learner import parse_strategy
from skactive.inspection import draw_audit, evaluate_audit, finish_pool
from skactive.labelling import query_folder
from skactive.models import BlockRidge

SETS = ["coffee_leaves", "drone_thermal"]
STRATEGIES = ["random", "entropy", "bald", "variation_ratio", "lpdr", "entropy+evt", "auto"]
SEEDS = range(9000, 9005)  # Tune on others, so that these stay a fair test.
BATCH = 40
BUDGETS = (120, 200, 320)
N_AUDITS, AUDIT_SIZE = 200, 150
N_IMAGES, N_CLASSES, N_LABELS = 5000, 20, 400


def run(X, Y, strategy, seed):
    """Yield the learner and its rows at each budget."""
    labelled = np.random.default_rng(seed).permutation(len(X))[:BATCH]
    learner = ActiveLearner(BlockRidge(), **parse_strategy(strategy), random_state=seed)
    learner.fit(X[labelled], Y[labelled])
    while len(labelled) < max(BUDGETS):
        picks = learner.query(X, BATCH, exclude=labelled)
        labelled = np.r_[labelled, picks]
        learner.teach(X[picks], Y[picks])
        if len(labelled) in BUDGETS:
            yield learner, labelled


def picks(pool, test, names):
    for strategy in STRATEGIES:
        scores = []
        for learner, _ in (step for seed in SEEDS for step in run(*pool, strategy, seed)):
            precision = average_precision_score(
                test[1], learner.predict_proba(test[0]), average=None
            )
            scores.append([precision, f1_score(test[1], learner.predict(test[0]), average=None)])
        precision, f1 = 100 * np.mean(scores, axis=0)
        by_class = ", ".join(map("{} {:.0f}/{:.0f}".format, names, precision, f1))
        print(f"  {strategy:16} {precision.mean():.1f} / {f1.mean():.1f}   {by_class}", flush=True)


def audits(pool, test, names):
    X, Y = pool
    held = []
    for seed in SEEDS:
        learner, labelled = next(run(X, Y, "auto", seed))
        truth = np.delete(Y, labelled, axis=0)
        predicted = np.delete(learner.predict(X), labelled, axis=0)
        found = (truth * predicted).sum(axis=0)
        with np.errstate(invalid="ignore"):
            figures = {"precision": found / predicted.sum(0), "recall": found / truth.sum(0)}
        figures["count"] = Y.sum(axis=0)
        for draw in range(N_AUDITS // len(SEEDS)):
            rows, weights = draw_audit(learner, X, AUDIT_SIZE, exclude=labelled, random_state=draw)
            known = {"exclude": labelled, "y_excluded": Y[labelled]}
            result = evaluate_audit(learner, X, rows, Y[rows], weights, **known)
            pairs = {("all", "right"): (result.accuracy, (truth == predicted).all(axis=1).mean())}
            for key, values in figures.items():
                for column, name in enumerate(names):
                    pairs[name, key] = result.classes[column][key], values[column]
            held += [(*key, e.low <= value <= e.high) for key, (e, value) in pairs.items() if e]
    table = pd.DataFrame(held, columns=["class", "figure", "held"])
    print(table.pivot_table("held", "class", "figure").round(3))


def finishing(pool, test, names):
    X, Y = pool
    for seed in SEEDS[:3]:
        learner = ActiveLearner(BlockRidge(), random_state=seed)
        done = finish_pool(learner, X, Y.__getitem__, accuracy=0.95, random_state=seed)
        right = (done.labels == Y).all(axis=1).mean()
        print(f"  {done.by_person.mean():.1%} by a person for 95%; {right:.1%} right", flush=True)


def cost():
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as work:
        os.environ["XDG_CACHE_HOME"] = work
        folder = Path(work, "photos")
        folder.mkdir()
        for number in range(N_IMAGES):
            Image.fromarray(rng.integers(0, 256, (8, 8, 3), np.uint8)).save(
                folder / f"{number}.png"
            )
        held = rng.random((N_LABELS, N_CLASSES)) < 0.1
        files = {
            "one label": [f"c{code}" for code in held.argmax(axis=1)],
            "several": ["|".join(f"c{c}" for c in np.flatnonzero(row)) or "(none)" for row in held],
        }
        for turn in range(4):  # The first fills the cache.
            for kind, cells in files.items():
                paths = [f"{number}.png" for number in range(N_LABELS)]
                pd.DataFrame({"path": paths, "label": cells}).to_csv(f"{work}/l.csv", index=False)
                options = {"labels": f"{work}/l.csv", "multi_label": kind == "several"}
                start = time.perf_counter()
                query_folder(folder, Path(work, "next.csv"), force=True, **options)
                if turn:
                    print(f"A cached round with {kind}: {time.perf_counter() - start:.2f} s")


def memory():
    """Run this first, since a process's peak never falls."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((N_IMAGES, 640), np.float32)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    for n_classes in (20, 200, 2000):
        Y = rng.random((N_LABELS, n_classes)) < 0.1
        ActiveLearner(BlockRidge()).fit(X[:N_LABELS], Y).query(X, 50)
        added = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
        print(f"A fit and a query with {n_classes} classes: {added / 1024:.0f} MB more")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (picks, audits, finishing)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", default=[*parts, "cost"], choices=[*parts, "cost"])
    arguments = parser.parse_args()
    if "cost" in arguments.only:
        memory()
        cost()
    chosen = [parts[name] for name in arguments.only if name in parts]
    for name in SETS if chosen else ():
        table, classes = read_set(arguments.data / name)
        X, Y = features_of(table)[2], classes.to_numpy()
        is_pool = (table["part"] == "pool").to_numpy()
        print(name)
        for part in chosen:
            part((X[is_pool], Y[is_pool]), (X[~is_pool], Y[~is_pool]), [*classes])
