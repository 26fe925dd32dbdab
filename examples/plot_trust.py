"""
From labels to a model that you can trust
=========================================

The steps of the :doc:`tutorial </tutorial>`, on arrays: label, search, mend, audit and save. The
pool is digits in which 0 to 4 are five times rarer than the rest, and the set's own classes give
the labels.
"""

import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import skactive
from skactive import inspection
from skactive.datasets import load_dataset, step_imbalance
from skactive.models import BlockRidge

images, y, new_images, _ = load_dataset("digits")
kept = step_imbalance(y, rho=5, random_state=0)
X, y = images[kept].reshape(len(kept), -1), y[kept]

learner, labelled = skactive.ActiveLearner(BlockRidge(), random_state=0), []
for _ in range(2):
    picks = learner.query(X, 25, exclude=labelled)
    learner.teach(X[picks], y[picks])
    labelled += picks.tolist()

# %%
# Look for more of one rare class.

picks = inspection.find_class(learner, X, 3, 10, exclude=labelled)
learner.teach(X[picks], y[picks])
labelled += picks.tolist()
print("Found:", y[picks])

# %%
# Spoil one label, and ask which are the most doubtful.

learner.relabel([7], [(learner.y_[7] + 1) % 10])
doubtful, _ = inspection.suspect_labels(learner)
print("Check the labels at:", doubtful[:5])
learner = learner.relabel(doubtful[:5], y[labelled][doubtful[:5]])

# %%
# Picked labels are no fair sample, so they can't measure the model. An audit can, and it counts
# each class too.

audit, weights = inspection.draw_audit(learner, X, 150, exclude=labelled, random_state=0)
result = inspection.evaluate_audit(
    learner, X, audit, y[audit], weights, exclude=labelled, y_excluded=learner.y_
)
print(result)

_, ax = plt.subplots(figsize=(7, 3.5), layout="constrained")
counts = [figures["count"] for figures in result.classes.values()]
errors = np.transpose([(each.estimate - each.low, each.high - each.estimate) for each in counts])
ax.bar(range(10), np.bincount(y), color="0.85", label="truth")
ax.errorbar(range(10), [each.estimate for each in counts], errors, fmt="o", label="audit, 95%")
ax.set(xticks=range(10), xlabel="digit", ylabel="images in the pool")
ax.legend(loc="upper left")
plt.show()

# %%
# Save the model. It also says when an image is unlike its labels.

with tempfile.TemporaryDirectory() as folder:
    file = Path(folder, "digits.skactive")
    skactive.save(learner, file)
    model = skactive.load(file)

new = new_images.reshape(len(new_images), -1)
print("Predicted:", model.predict(new[:10]))
for name, rows in {
    "new digits": new,
    "on their sides": new_images.swapaxes(-1, -2).reshape(new.shape),
}.items():
    print(f"Unfamiliar, {name}: {np.mean(inspection.novelty(model, rows) > 0.95):.0%}")
