"""How well the folder job's model finds small things, and whether its evidence lies on them.

python benchmarks/real/small_things.py DATA

DATA holds ball_screws and drone_thermal, each with images/ and labels.csv. Each
class gets a model of its own, from 200 random labels, and is scored on the test part.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from sklearn.metrics import average_precision_score

from skactive import ActiveLearner, take
from skactive.labelling import Backbone
from skactive.labelling._project._evidence import evidence_map
from skactive.labelling.defaults import FOLDER_BACKBONES
from skactive.models import BlockRidge, PoolFeatures

SETS = ["ball_screws", "drone_thermal"]
SIGHTS = {"default": {}, "squares": {"detail": False}}
SEEDS = range(8000, 8004)  # Tune on others, so that these stay a fair test.
N_LABELS = 200
MARGIN = 0.02  # Of the image's width: half a patch, as a pit may be far smaller than one.


def read_set(folder):
    """Return the table, with a file for each row, and a column for each class that is sought."""
    table = pd.read_csv(folder / "labels.csv", keep_default_na=False)
    table["file"] = [str(folder / "images" / path) for path in table["path"]]
    return table, table["label"].str.get_dummies().drop(columns=["sound", ""], errors="ignore")


def features_of(table, **sight):
    pool = np.flatnonzero(table["part"] == "pool")
    files = table["file"].tolist()
    backbone = Backbone(FOLDER_BACKBONES, verbose=1, **sight)._suited_to(take(files, pool))
    blocks = backbone.transform(files)
    features = PoolFeatures().fit(take(blocks, pool))
    return backbone, features, features.transform(blocks)


def random_labels(table, seed):
    pool = np.flatnonzero(table["part"] == "pool")
    return np.random.default_rng(seed).permutation(pool)[:N_LABELS]


def mean_average_precision(table, classes, X, seed):
    labelled = random_labels(table, seed)
    is_test = (table["part"] == "test").to_numpy()
    scores = []
    for y in classes.to_numpy().T:
        if y[labelled].any():
            probs = BlockRidge().fit(X[labelled], y[labelled]).predict_proba(X[is_test])
            scores.append(average_precision_score(y[is_test], probs[:, 1]))
        else:
            scores.append(y[is_test].mean())
    return np.mean(scores)


def near_a_box(row, shape):
    """Return the mask of the places in a map of that shape that are at one of the row's boxes."""
    width, height = Image.open(row.file).size
    down, across = np.indices(shape) + 0.5
    x = across * width / shape[1]
    y = down * height / shape[0]
    boxes = np.reshape([*map(float, row.boxes.replace("|", " ").split())], (-1, 4))
    boxes += MARGIN * width * np.array([-1, -1, 1, 1])
    inside = [(a <= x) & (x <= c) & (b <= y) & (y <= d) for a, b, c, d in boxes]
    return np.any(inside, axis=0)


def pointing(table, backbone, features, X):
    """Say how often the strongest evidence is at a pit, on the test part's pitted screws."""
    labelled = random_labels(table, SEEDS[0])
    learner = ActiveLearner(BlockRidge()).fit(X[labelled], table["label"].to_numpy(str)[labelled])
    table = table.assign(guess=learner.predict(X))
    found = []
    for row in table.query("part == 'test' and label == 'pitted'").itertuples():
        evidence = evidence_map(backbone, features, learner, Path(row.file), "pitted")
        is_near = near_a_box(row, evidence.shape)
        found.append((row.guess, is_near.flat[evidence.argmax()], is_near.mean()))
    results = pd.DataFrame(found, columns=["guess", "at a pit", "by chance"])
    print(results.groupby("guess").agg(["mean", "size"]).round(3))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--sights", nargs="+", default=list(SIGHTS), choices=list(SIGHTS))
    arguments = parser.parse_args()
    for name in arguments.sets:
        table, classes = read_set(arguments.data / name)
        for sight in arguments.sights:
            backbone, features, X = features_of(table, **SIGHTS[sight])
            scores = [100 * mean_average_precision(table, classes, X, seed) for seed in SEEDS]
            print(f"{name}, {sight}: {np.mean(scores):.1f} {np.round(scores, 1)}", flush=True)
            if name == "ball_screws" and sight == "default":
                pointing(table, backbone, features, X)
