"""
When the rescaler helps, and when it doesn't
============================================

A common class of 20,000 rows and a rare one of 2,000 compete for 200 picks. When their scores are
alike, the common class wins by its size, and the rescaler evens that out. When the rare class is
already far more uncertain, it can lose picks instead.
"""

import matplotlib.pyplot as plt
import numpy as np

from skactive import EVTRescaler

rng = np.random.default_rng(0)
is_rare = np.repeat([0, 1], [20_000, 2_000])
common = rng.beta(4, 16, 20_000)
cases = {
    "Scores alike": rng.beta(4, 16, 2_000),
    "Rare class far more uncertain": rng.beta(1.5, 2, 2_000),
}

figure, axes = plt.subplots(2, 2, figsize=(8, 5), layout="constrained", sharex="row")
for (title, rare), (above, below) in zip(cases.items(), axes.T, strict=True):
    X = np.column_stack([np.concatenate([common, rare]), is_rare])
    keys = {"raw": X[:, 0], "rescaled": EVTRescaler(upper=1).fit(X).score_samples(X)}
    shares = [100 * is_rare[np.argsort(-key)[:200]].mean() for key in keys.values()]

    above.hist(common, bins=50, range=(0, 1), log=True, alpha=0.7, label="common")
    above.hist(rare, bins=50, range=(0, 1), log=True, alpha=0.7, label="rare")
    above.set(title=title, xlabel="score", ylabel="rows")
    above.legend()
    below.bar_label(below.barh(list(keys), shares, color="C1"), fmt=" %.0f%%")
    below.set(xlabel="the rare class's share of the picks (%)", xlim=(0, 100))
    below.invert_yaxis()
plt.show()
