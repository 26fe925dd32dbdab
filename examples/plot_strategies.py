"""
What each strategy picks
========================

A small net has 24 labels (black rings) from a pool of two common classes and a rare one. A fourth
class, at the top left, has no label yet. Each strategy picks 20 rows (red).

The plain scores crowd onto the boundaries. Power sampling, BatchBALD, BADGE and LDM-S spread along
them. CoreSet goes to the edges of the pool, and TypiClust to its dense middles. The default and
``balanced`` spend most on the rare class, and send one pick to the rows that are unlike any label.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_blobs
from torch import nn

from skactive import ActiveLearner
from skactive.models import CNNClassifier
from skactive.strategies import STRATEGIES

centres = [[-2, 0], [2, 0], [2, 4], [-7, 5]]
spreads = [1.1, 1.1, 0.8, 0.4]
pool, truth = make_blobs([900, 900, 90, 25], centers=centres, cluster_std=spreads, random_state=0)
start = np.concatenate([np.flatnonzero(truth == k)[:n] for k, n in enumerate([11, 11, 2])])


class Net(nn.Sequential):
    def __init__(self):
        super().__init__(nn.Linear(2, 64), nn.ReLU(), nn.Dropout(0.3), nn.Linear(64, 3))


learner = ActiveLearner(CNNClassifier(Net, lr=0.02, max_epochs=60), random_state=0)
learner.fit(pool[start], truth[start])
grid = np.stack(np.meshgrid(np.linspace(-9, 7, 150), np.linspace(-4, 7, 110)), axis=-1)
regions = learner.predict(grid.reshape(-1, 2)).reshape(grid.shape[:2])
colours = np.array(["tab:blue", "tab:olive", "tab:purple", "tab:green"])

names = [name for name in STRATEGIES if name != "auto"]
figure, axes = plt.subplots(5, 3, figsize=(9, 12), layout="constrained")
for ax in axes.flat:
    ax.set_axis_off()
for name, ax in zip(names, axes.flat, strict=False):
    picks = learner.set_params(strategy=name).query(pool, 20, exclude=start)
    ax.contourf(*grid.transpose(2, 0, 1), regions, [-1, 0.5, 1.5, 3], colors=colours, alpha=0.1)
    ax.scatter(*pool.T, s=3, c=colours[truth], alpha=0.4, linewidths=0)
    ax.scatter(*pool[start].T, s=14, facecolors="none", edgecolors="black", linewidths=0.6)
    ax.scatter(*pool[picks].T, s=22, c="red", edgecolors="white", linewidths=0.5)
    ax.set_title(name)
plt.show()
