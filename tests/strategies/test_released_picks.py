"""Each named strategy's seeded picks are those of the release that introduced it.

To record a new name's: python -m tests.strategies.test_released_picks
"""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import BaggingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import nn

from skactive import ActiveLearner, EVTRescaler
from skactive.strategies import STRATEGIES
from tests.nets import as_net

RECORD = Path(__file__).parents[1] / "data" / "released_picks.json"
NEED_MEMBERS = ("bald", "variation_ratio", "power_bald", "batchbald")


def module():
    layers = nn.Linear(12, 16), nn.Tanh(), nn.Dropout(0.3), nn.Linear(16, 4)
    return nn.Sequential(*layers).double()  # So that rounding decides no pick, on any processor.


def picks_of(case):
    """A first batch and two rounds, from a pool larger than any strategy's sample."""
    name, kind = case.split()
    rng = np.random.RandomState(0)
    y = rng.choice(4, 6500, p=[0.6, 0.3, 0.07, 0.03])
    X = rng.normal(size=(6500, 12)) + 2.5 * np.eye(12)[y]
    estimator = as_net(module, optimizer=torch.optim.SGD, lr=0.3)
    if kind == "pipeline":
        final = LinearDiscriminantAnalysis("lsqr")
        final = (
            BaggingClassifier(final, 5, bootstrap=False, max_features=0.5)
            if name in NEED_MEMBERS
            else final
        )
        estimator = make_pipeline(StandardScaler(), final)
    rescaler = EVTRescaler() if kind == "rescaled" else None
    learner = ActiveLearner(estimator, name, rescaler=rescaler, random_state=0)
    picks = learner.query(X, 4).tolist()
    # With more, TypiClust turns to MiniBatchKMeans, whose draws differ between scikit-learns.
    n_labels = 30 if name == "typiclust" else 90
    learner.fit(X[:n_labels], y[:n_labels])
    for _ in range(2):
        batch = learner.query(X, 8, exclude=[*range(90), *picks])
        learner.teach(X[batch], y[batch])
        picks += batch.tolist()
    return picks


# "auto" is free to improve.
CASES = [f"{n} {k}" for n in STRATEGIES for k in ("net", "rescaled", "pipeline") if n != "auto"]


@pytest.mark.filterwarnings("ignore:The rescaler changes nothing")
@pytest.mark.parametrize("case", CASES)
def test_seeded_picks_are_those_released(case):
    assert picks_of(case) == json.loads(RECORD.read_text())[case]


if __name__ == "__main__":
    known = json.loads(RECORD.read_text())
    lines = [f' "{case}": {known.get(case) or picks_of(case)}' for case in CASES]
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")
