"""Compare backbones by the accuracy of the head on few labels, and by CPU time an image.

python benchmarks/folder/backbones.py CLASS_FOLDERS resnet18.a1_in1k@224 resnet50.a1_in1k@128
"""

import argparse
import time
from pathlib import Path

import numpy as np
from scipy.stats import sem
from sklearn.model_selection import StratifiedShuffleSplit, cross_val_score

from skactive.labelling import Backbone
from skactive.labelling._head import make_head, standardize


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder of class folders of JPEGs")
    parser.add_argument("backbones", nargs="+", metavar="MODEL@SIZE")
    parser.add_argument("--per-class", type=int, default=60, help="images used from each class")
    parser.add_argument("--labels", type=int, default=200, help="how many of them are labelled")
    args = parser.parse_args()

    folders = sorted(path for path in args.data.iterdir() if path.is_dir())
    files = [file for folder in folders for file in sorted(folder.glob("*.jpg"))[: args.per_class]]
    y = np.array([file.parent.name for file in files])
    splits = StratifiedShuffleSplit(10, train_size=args.labels, random_state=0)

    print("backbone,image_size,accuracy,split_se,cpu_ms_an_image")
    for spec in args.backbones:
        model, size = spec.rsplit("@", 1)
        backbone = Backbone(model, image_size=int(size), cache=False, device="cpu")
        backbone.transform(files[:8])  # Loading the model is not part of the time.
        start = time.process_time()
        features = backbone.transform(files)
        ms = 1000 * (time.process_time() - start) / len(files)
        scores = cross_val_score(make_head("cpu"), standardize(features), y, cv=splits)
        name = Path(model).name.removesuffix(".safetensors")
        print(f"{name},{size},{scores.mean():.3f},{sem(scores):.3f},{ms:.1f}", flush=True)


if __name__ == "__main__":
    main()
