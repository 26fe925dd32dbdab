"""See whether a second shot of each labelled image sways confidence, novelty or a review.

python benchmarks/real/bursts.py DATA

DATA is as for run.py. A second shot is turned by up to 3°, loses up to 8% at each edge, and is up
to 8% brighter or darker. For the review, 8 of the 120 items get a wrong class, in both shots.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageEnhance
from run import SEEDS, SETS

from skactive import ActiveLearner
from skactive.inspection import novelty, suspect_labels
from skactive.labelling import Backbone
from skactive.labelling._commands.predict import UNFAMILIAR
from skactive.labelling.defaults import FOLDER_BACKBONES
from skactive.models import BlockRidge, PoolFeatures

N_ITEMS, N_WRONG, N_REVIEWED = 120, 8, 16
MAX_DEGREES, MAX_CHANGE = 3, 0.08


def second_shot(file, rng):
    image = Image.open(file).convert("RGB")
    image = image.rotate(rng.uniform(-MAX_DEGREES, MAX_DEGREES), Image.Resampling.BICUBIC)
    left, top, right, bottom = rng.uniform(0, MAX_CHANGE, 4) * np.tile(image.size, 2)
    image = image.crop((left, top, image.width - right, image.height - bottom))
    return ImageEnhance.Brightness(image).enhance(1 + rng.uniform(-MAX_CHANGE, MAX_CHANGE))


def measure(X, y, X_test, y_test, seed):
    """`X` has each item's first shot, and then any second shots. `y` has a label an item."""
    rng, classes, n_shots = np.random.default_rng(seed), np.unique(y), len(X) // N_ITEMS
    learner = ActiveLearner(BlockRidge()).fit(X, np.tile(y, n_shots))
    noisy, wrong = y.copy(), rng.choice(N_ITEMS, N_WRONG, replace=False)
    noisy[wrong] = [rng.choice(classes[classes != name]) for name in y[wrong]]
    suspects, _ = suspect_labels(ActiveLearner(BlockRidge()).fit(X, np.tile(noisy, n_shots)))
    return {
        "shots": n_shots,
        "accuracy": learner.score(X_test, y_test),
        "confidence": learner.predict_proba(X_test).max(axis=1).mean(),
        "unfamiliar": np.mean(novelty(learner, X_test) > UNFAMILIAR),
        "wrong labels found": np.isin(wrong, suspects[: N_REVIEWED * n_shots] % N_ITEMS).sum(),
    }


def runs(folder):
    files, test_files = (np.array(sorted(folder.glob(f"{p}/*/*.jpg"))) for p in ("pool", "test"))
    y, y_test = (np.array([file.parent.name for file in each]) for each in (files, test_files))
    backbone = Backbone(FOLDER_BACKBONES, blocks=True, verbose=1)
    pool = PoolFeatures()
    X = pool.fit_transform(backbone.transform(files))
    X_test = pool.transform(backbone.transform(test_files))
    rng = np.random.default_rng(0)
    items = rng.permutation(len(files))[:N_ITEMS]
    shots = pool.transform(backbone.transform([second_shot(file, rng) for file in files[items]]))
    for seed in SEEDS:
        for labelled in (X[items], np.r_[X[items], shots]):
            yield {"set": folder.name, **measure(labelled, y[items], X_test, y_test, seed)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    results = pd.DataFrame(row for name in SETS for row in runs(data / name))
    print(results.groupby(["set", "shots"]).mean().round(2))
