"""The CPU time and peak memory of `skactive query`, beside another checkout's if one is given.

python benchmarks/folder.py [../release]

A small folder shows the cost of starting up, with the default backbones' features cached. Two large
ones, read by a tiny untrained net, show what each further image costs.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

TINY_NET = """
import sys, timm, torch
torch.save(timm.create_model("test_resnet", zero_init_last=False).state_dict(), sys.argv[1])
"""


def measure(checkout, *arguments):
    """Return a process's CPU seconds and peak megabytes."""
    process = subprocess.Popen(
        [sys.executable, *arguments], cwd=checkout, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{arguments} failed.")
    return np.array([usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024])


def query_of(work, n_images, *options):
    """Make a folder with 400 labels, and return the arguments of a round on it."""
    folder, rng = work / str(n_images), np.random.default_rng(0)
    names = [f"{number // 1000:04}/image-{number:07}.bmp" for number in range(n_images)]
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(0, 256, (8, 8, 3), dtype=np.uint8)).save(folder / name)
    rows = [f"{name},class {number % 10}" for number, name in enumerate(names[:400])]
    (labels := work / "labels.csv").write_text("\n".join(["path,label", *rows]))
    files = ["--labels", labels, "-o", work / "next.csv", "--force", "--cache", work / "cache"]
    return "-m", "skactive", "query", folder, *files, *options


def show(name, figures):
    print(f"{name}: {figures[0]:.1f} s, {figures[1]:,.0f} MB", flush=True)


def main(work, checkouts, sizes):
    line = query_of(work, 500)
    runs = {f"500 cached images, {each}": (each, *line) for each in checkouts}
    runs["Importing torch and scikit-learn"] = work, "-c", "import torch, sklearn.linear_model"
    turns = np.array([[measure(*run) for run in runs.values()] for _ in range(4)])
    for name, figures in zip(runs, turns[1:].min(axis=0), strict=True):
        show(name, figures)

    measure(work, "-c", TINY_NET, weights := work / "test_resnet.pth")
    lines = [query_of(work, n, "--backbone", weights, "--image-size", "16") for n in sizes]
    for name in ("First round", "Later round"):
        small, large = (measure(checkouts[0], *line) for line in lines)
        show(f"{name}, {sizes[0]:,} images", small)
        show(f"{name}, {sizes[1]:,} images", large)
        show(
            "  At that rate, a million", large + (large - small) * (1e6 - sizes[1]) / np.ptp(sizes)
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("others", nargs="*", type=Path)
    parser.add_argument("--sizes", nargs=2, type=int, default=[20_000, 200_000])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        main(Path(directory), [Path(__file__).parents[1], *arguments.others], arguments.sizes)
