"""Fine-tune ResNet-18 on 400 random labels, against its own frozen features.

python benchmarks/real/fine_tuning.py DATA/red_blood_cells --image-size 72
"""

import argparse
import time
from pathlib import Path

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline

from skactive import ActiveLearner
from skactive.labelling import Backbone
from skactive.models import BlockRidge, FineTunedCNN, PoolFeatures

MODEL = "resnet18.a1_in1k"


def files(folder):
    paths = sorted(folder.glob("*/*.jpg"))
    return np.array(paths), np.array([path.parent.name for path in paths])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--image-size", type=int, default=128)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    (X, y), (X_test, y_test) = files(arguments.data / "pool"), files(arguments.data / "test")
    backbone = Backbone(MODEL, image_size=arguments.image_size, blocks=True)
    pool_features = FrozenEstimator(PoolFeatures().fit(backbone.transform(X)))
    models = {
        "last layer": FineTunedCNN(MODEL, image_size=arguments.image_size, max_epochs=0),
        "folder job": make_pipeline(backbone, pool_features, BlockRidge(class_weight="balanced")),
        "fine-tuned": FineTunedCNN(MODEL, image_size=arguments.image_size),
    }
    print("model,seed,balanced_accuracy,cpu_seconds")
    for seed in range(arguments.seeds):
        rows = np.random.default_rng(seed).permutation(len(y))[:400]
        for name, model in models.items():
            start = time.process_time()
            learner = ActiveLearner(model, random_state=seed).fit(X[rows], y[rows])
            seconds = time.process_time() - start
            score = balanced_accuracy_score(y_test, learner.predict(X_test))
            print(f"{name},{seed},{score:.4f},{seconds:.0f}", flush=True)
