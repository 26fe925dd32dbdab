"""
Picks by class, before and after rescaling
==========================================

A common class has more rows, so it has more high scores even if its typical row is easier. This
draws Figure 1 of "Nonlinear Rescaling of Acquisition Metric Values Based on Distribution Fitting"
for digits in which 0 to 4 are five times rarer than the rest.
"""

import matplotlib.pyplot as plt
import numpy as np

from skactive import AcquisitionScorer, EVTRescaler
from skactive.datasets import load_dataset, step_imbalance
from skactive.experiments import plot_fitted_distributions, plot_scores_by_class
from skactive.models import CNNClassifier, SmallCNN

X, y, _, _ = load_dataset("digits")
rows = np.random.default_rng(0).permutation(step_imbalance(y, rho=5, random_state=0))
labelled, pool = rows[:150], rows[150:]

scorer = AcquisitionScorer(CNNClassifier(SmallCNN), "entropy", random_state=0)
scored = scorer.fit(X[labelled], y[labelled]).transform(X[pool])
rescaler = EVTRescaler(upper=np.log(10)).fit(scored)

picks = {
    "picks by entropy": np.argsort(-scored[:, 0])[:40],
    "picks after rescaling": np.argsort(-rescaler.score_samples(scored))[:40],
}
for name, positions in picks.items():
    print(f"{name}: {np.mean(y[pool][positions] < 5):.0%} are of rare classes")

_, axes = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
columns = scored[:, 0], rescaler.transform(scored)
for ax, scores, (name, positions) in zip(axes, columns, picks.items(), strict=True):
    plot_scores_by_class(scores, y[pool], {name: positions}, ax=ax)

# %%
# The rescaler is only as good as the distribution that it fits to each predicted class.

plot_fitted_distributions(rescaler, scored[np.isin(scored[:, 1], [3, 5, 6, 8])])
plt.show()
