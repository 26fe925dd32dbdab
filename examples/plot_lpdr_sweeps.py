"""
How much do LPDR's settings matter?
===================================

The sweeps of Appendices E, F and I of "Least Probable Disagreement Region for Active Learning",
shrunk to scikit-learn's digits and two seeds so that they run in seconds. Differences inside the
bands are noise: for an answer, use your own data and five seeds or more.
"""

from functools import partial

import matplotlib.pyplot as plt
import pandas as pd

from skactive.datasets import load_dataset
from skactive.experiments import plot_disagreement, plot_learning_curves, plot_sigma, simulate
from skactive.models import CNNClassifier, SmallCNN
from skactive.strategies import BALD, LPDR

net = CNNClassifier(SmallCNN, lr=0.02, batch_size=128, max_epochs=25)
run = partial(
    simulate, net, load_dataset("digits"), n_initial=20, subsample=400, seeds=2, verbose=0
)
paper = partial(LPDR, sigma=0.01)

# %%
# The target disagreement (E), and β, the number of hypotheses and the layers (F)
# -------------------------------------------------------------------------------
# Strategies are given as objects, each under a label.

sweeps = {
    "target": [0.01, 0.25],
    "beta": [0.1, 10],
    "n_hypotheses": [5, 20],
    "layers": ["all"],
}
variants = {
    name: {f"{name}={value}": paper(**{name: value}) for value in values}
    for name, values in sweeps.items()
}
strategies = {"the paper's": paper()}
for sweep in variants.values():
    strategies |= sweep
results = run(strategies, batch_size=20, n_rounds=3)


def only(sweep):
    return results[results["strategy"].isin(["the paper's", *sweep])]


_, axes = plt.subplots(2, 2, figsize=(9, 6), sharex=True, sharey=True, layout="constrained")
for ax, sweep in zip(axes.flat, variants.values(), strict=True):
    plot_learning_curves(only(sweep), metric="accuracy", ax=ax).label_outer()

# %%
# β sets how fast σ moves to where the hypotheses disagree with the model on the target share of the
# pool, here 20 rows in 400. The default, ``sigma="auto"``, starts there.

_, (left, right) = plt.subplots(1, 2, figsize=(9, 3.5), layout="constrained")
plot_sigma(only(variants["beta"]), ax=left)
plot_disagreement(only(variants["beta"]), target=20 / 400, ax=right)

# %%
# One label at a time (I)
# -----------------------
# With batches of one, BALD is the same as BatchBALD.

by_batch = [
    run({f"lpdr, q={q}": paper(), f"bald, q={q}": BALD()}, batch_size=q, n_rounds=10 // q)
    for q in (1, 5)
]
plot_learning_curves(pd.concat(by_batch), metric="accuracy")
plt.show()
