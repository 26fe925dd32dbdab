"""Count the rare photos that the first 80 picks meet, among 500, 500 and 40 of CIFAR-10.

python benchmarks/real/needles.py cifar10/train

Each seed draws three classes. The two common ones are labelled apart, or both as "other", in which
case the first batch is made to hold no rare photo.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from run import SEEDS

from skactive import ActiveLearner
from skactive.labelling import Backbone
from skactive.labelling.defaults import FOLDER_BACKBONES
from skactive.models import BlockRidge, PoolFeatures

SIZES, BATCH, N_PICKS = [500, 500, 40], 20, 80


def pool_of(folder, seed):
    classes = np.random.default_rng(seed).choice(sorted(folder.iterdir()), 3, replace=False)
    files = [f for name, n in zip(classes, SIZES, strict=True) for f in sorted(name.iterdir())[:n]]
    blocks = Backbone(FOLDER_BACKBONES, blocks=True, verbose=1).fit_transform(files)
    return PoolFeatures().fit_transform(blocks), np.repeat([0, 1, 2], SIZES)


def rare_met(X, y, strategy, seed, first=()):
    learner = ActiveLearner(BlockRidge(), strategy, random_state=seed)
    labelled = np.array(first, dtype=int) if len(first) else learner.query(X, BATCH)
    while len(labelled) < N_PICKS:
        picks = learner.fit(X[labelled], y[labelled]).query(X, BATCH, exclude=labelled)
        labelled = np.r_[labelled, picks]
    return np.sum(y[labelled] == 2)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder for each class")
    folder, rows = parser.parse_args().data, []
    for seed in SEEDS:
        X, y = pool_of(folder, seed)
        common = np.random.default_rng(seed).choice(np.flatnonzero(y < 2), BATCH, replace=False)
        for strategy in ("auto", "margin", "random"):
            apart = rare_met(X, y, strategy, seed)
            as_one = rare_met(X, np.where(y == 2, 2, 0), strategy, seed, common)
            rows.append({"strategy": strategy, "apart": apart, "as one": as_one})
    print(pd.DataFrame(rows).groupby("strategy").agg(["mean", "min"]))


if __name__ == "__main__":
    main()
