"""Time the folder job's first and later rounds, and see how its parts grow.

python benchmarks/real/cost.py DATA/red_blood_cells
"""

import argparse
import resource
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd

from skactive import ActiveLearner
from skactive.labelling import Backbone, query_folder
from skactive.labelling.defaults import BACKBONE, FOLDER_BACKBONES
from skactive.models import BlockRidge, PoolFeatures


def seconds(work, *arguments, repeats=3, **options):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work(*arguments, **options)
        times.append(time.perf_counter() - start)
    return min(times)


def first_round(files):
    backbones = {
        "ResNet-50's last layer": Backbone(cache=False),
        "ResNet-50": Backbone(BACKBONE, blocks=True, cache=False),
        "DINOv2": Backbone(FOLDER_BACKBONES[0], blocks=True, cache=False),
        "both": Backbone(FOLDER_BACKBONES, blocks=True, cache=False),
        "both, mixed": Backbone(FOLDER_BACKBONES, blocks=True, mixed_precision=True, cache=False),
    }
    turns = [
        {name: seconds(b.transform, files[:96], repeats=1) for name, b in backbones.items()}
        for _ in range(3)
    ]
    times = pd.DataFrame(turns).min()
    for name, each in times.items():
        print(f"{name}: {1000 * each / 96:.0f} ms an image, {each / times.iloc[0]:.2f}× the first")


def later_round(files, work):
    (folder := work / "photos").mkdir()
    for number, file in enumerate(files):
        (folder / f"{number}.jpg").symlink_to(file.resolve())
    labels = [work / "1.csv", work / "2.csv"]
    for path, rows in zip(
        labels, np.split(np.arange(400) * (len(files) // 400), [360]), strict=True
    ):
        table = {
            "path": [f"{row}.jpg" for row in rows],
            "label": [files[row].parent.name for row in rows],
        }
        pd.DataFrame(table).to_csv(path, index=False)
    taken = seconds(
        query_folder, folder, work / "next.csv", 40, labels=labels, force=True, repeats=4
    )
    print(f"A round on {len(files):,} cached images with 400 labels: {taken:.2f} s (target: 2)")


def round_on(X, y):
    features = PoolFeatures().fit_transform(X)
    ActiveLearner(BlockRidge()).fit(features[:400], y[:400]).query(features, 40)


def growth():
    rng = np.random.default_rng(0)
    for n_rows in (100_000, 1_000_000):
        X, y = rng.standard_normal((n_rows, 128), np.float32), np.arange(n_rows) % 40
        tracemalloc.start()
        taken = seconds(round_on, X, y, repeats=1)
        peak = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        print(f"Features, head and query, {n_rows:,} rows: {taken:.1f} s, {peak:.0f} MB of arrays")
    for n_labels in (2000, 20_000):
        X, y = rng.standard_normal((n_labels, 640), np.float32), np.arange(n_labels) % 40
        print(f"The head, {n_labels:,} labels: {seconds(BlockRidge().fit, X, y):.2f} s")


def memory():
    """Run this first, since a process's peak never falls."""
    X, y = np.random.default_rng(0).standard_normal((10_000, 640), np.float32), np.arange(10_000)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    BlockRidge().fit(X, y % 1000)
    return (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, help="a folder with at least 5,000 JPEGs in class folders"
    )
    parser.add_argument("--only", nargs="+", default=["memory", "first", "later", "growth"])
    arguments = parser.parse_args()
    images = sorted(arguments.data.rglob("*.jpg"))[:5000]
    if "memory" in arguments.only:
        print(f"The head, 10,000 labels of 1,000 classes: {memory():.0f} MB more (target: 1,000)")
    if "first" in arguments.only:
        first_round(images)
    if "later" in arguments.only:
        with tempfile.TemporaryDirectory() as directory:
            later_round(images, Path(directory))
    if "growth" in arguments.only:
        growth()
