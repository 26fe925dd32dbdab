"""
Which strategy finds the rare digits?
=====================================

A small CNN learns scikit-learn's digits from a pool in which 0 to 4 are ten times rarer than 5
to 9. Each strategy starts from the same 20 random labels and buys 100 more, and the test set is
balanced. This is what ``make demo`` runs.
"""

from pathlib import Path

import matplotlib.pyplot as plt

from skactive.datasets import load_dataset
from skactive.experiments import format_summary, plot_learning_curves, simulate
from skactive.models import CNNClassifier, SmallCNN

results = simulate(
    CNNClassifier(SmallCNN, lr=0.01, batch_size=128, max_epochs=80),
    load_dataset("digits"),
    ["random", "entropy", "entropy+evt", "bald", "bald+evt", "variation_ratio", "lpdr", "balanced"],
    imbalance="step:10",
    n_initial=20,
    batch_size=20,
    n_rounds=5,
    seeds=5,
)
print(format_summary(results))

# %%
# Dashed lines use the rescaler, and bands are one standard error. The rare classes are 9% of the
# pool, which is the share that random picks give them.

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
plot_learning_curves(results, ax=left)
plot_learning_curves(results, metric="rare_share", ax=right).get_legend().remove()

path = Path("out", "demo.png")
path.parent.mkdir(exist_ok=True)
figure.savefig(path, dpi=120)
print(f"\nThe learning curves are in {path}")
