"""How near the counts of --by-folder are, and how often their intervals hold.

python benchmarks/real/by_folder.py DATA

Each pool is dealt into ten sites: with other class shares, or by k-means, so that each looks
different too. The model has 400 random labels, and the audit 200.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from run import SEEDS, SETS, features
from sklearn.cluster import KMeans

from skactive import ActiveLearner
from skactive.inspection import Guessed, draw_audit, group_counts
from skactive.labelling.defaults import FOLDER_BACKBONES
from skactive.models import BlockRidge

N_SITES, N_LABELS, N_AUDITED = 10, 400, 200
SIZEABLE = 10  # An interval for a class that a site lacks is too easy.


def one_run(X, y, kind, seed):
    rng = np.random.default_rng(seed)
    n_classes = y.max() + 1
    if kind == "shares":
        odds = rng.dirichlet(np.full(N_SITES, 0.5), n_classes)
        sites = np.array([rng.choice(N_SITES, p=odds[each]) for each in y])
    else:
        sites = KMeans(N_SITES, n_init=1, random_state=seed).fit_predict(X)
    known, rest = np.split(rng.permutation(len(y)), [N_LABELS])
    learner = ActiveLearner(BlockRidge(), classes=range(n_classes)).fit(X[known], y[known])
    probs = learner.predict_proba(X[rest])
    guess = probs.argmax(axis=1)
    truth, weights = np.full(len(rest), -1), np.zeros(len(rest))
    audited, weights_drawn = draw_audit(learner, X[rest], N_AUDITED, random_state=seed)
    truth[audited], weights[audited] = y[rest][audited], weights_drawn
    mean_probs = pd.DataFrame(probs).groupby(guess).mean().reindex(range(n_classes), fill_value=0)

    def table(rows, classes):
        cells = sites[rows] * n_classes + classes
        return np.bincount(cells, minlength=N_SITES * n_classes).reshape(N_SITES, -1)

    n_labelled = table(known, y[known])
    true = n_labelled + table(rest, y[rest])
    rows = Guessed(sites[rest], guess, mean_probs.to_numpy(), truth, weights)
    counts = [[[*vars(each).values()] for each in own] for own in group_counts(rows, n_labelled)]
    estimate, low, high = np.moveaxis(counts, 2, 0)
    holds = (low <= true) & (true <= high)
    return {
        "raw error": abs(n_labelled + table(rest, guess) - true).mean(),
        "error": abs(estimate - true).mean(),
        "hold": 100 * holds.mean(),
        "hold, of 10 or more": 100 * holds[true >= SIZEABLE].mean(),
        "width, of those": (high - low)[true >= SIZEABLE].mean(),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", default=SETS)
    arguments = parser.parse_args()
    results = {}
    for name in arguments.sets:
        X, y, *_ = features(arguments.data / name, list(FOLDER_BACKBONES))
        y = np.unique(y, return_inverse=True)[1]
        for kind in ("shares", "looks"):
            results[name, kind] = pd.DataFrame(one_run(X, y, kind, seed) for seed in SEEDS).mean()
    print(pd.DataFrame(results).T.round(1).to_string())
