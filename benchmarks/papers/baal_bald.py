"""Run the LPDR paper's MNIST loop on one seed, with baal 2.1 making MC-BALD's picks.

.venv-peers/bin/python benchmarks/papers/baal_bald.py mnist.npz

The pool, first labels, net and training are those of seed 0 in run.sh.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from skactive import ActiveLearner
from skactive.experiments import load_protocol
from skactive.experiments._models import make_estimator

sys.path.append(str(Path(__file__).parents[1]))
from _peers import baal_bald

N_SCORED, N_PASSES = 2000, 100


class BaalLearner(ActiveLearner):
    def query(self, X_pool, n_instances=1, *, exclude=None):
        rows = super().query(X_pool, N_SCORED, exclude=exclude)  # Its own strategy is random.
        images = X_pool[rows, None].astype(np.float32) / 255
        module = self.estimator_.module_
        return rows[baal_bald(module, images, n_instances, "cpu", 256, n_passes=N_PASSES)]


if __name__ == "__main__":
    protocol = load_protocol("lpdr-mnist")
    learner = BaalLearner(make_estimator(protocol.model, protocol.training, "cpu"), "random")
    sizes = {"n_validation": 0, "n_rounds": 20, "seeds": 1, "n_test": 3000}
    protocol = replace(protocol, dataset=sys.argv[1], strategies={"baal": learner}, **sizes)
    results = protocol.run(device="cpu")
    results.to_csv(Path(__file__).parent / "results" / "baal-bald.csv", index=False)
