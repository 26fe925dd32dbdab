"""Measure how a rescaled query's time and memory grow from 500,000 rows to 5 million."""

import multiprocessing
import tempfile
import threading
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import torch
import zarr
from _measuring import best_times, parse_arguments, report
from PIL import Image
from sklearn.frozen import FrozenEstimator
from skorch import NeuralNetClassifier
from torch import nn

from skactive import ActiveLearner, EVTRescaler
from skactive._pool._pool import Pool
from skactive.strategies import BALD

SIZES, SIDE, N_FILES = (500_000, 5_000_000), 8, 10_000


class ImageFiles(torch.utils.data.Dataset):
    """Opens and decodes a file for every row, going round the same files."""

    def __init__(self, folder, n_rows, n_files=N_FILES):
        self.folder, self.n_rows, self.n_files = folder, n_rows, n_files

    def __len__(self):
        return self.n_rows

    def __getitem__(self, index):
        with Image.open(f"{self.folder}/{index % self.n_files}.jpg") as image:
            return np.asarray(image), 0


def pixels(n_rows, seed=0):
    return np.random.default_rng(seed).integers(256, size=(n_rows, SIDE, SIDE), dtype=np.uint8)


def write(kind, folder):
    if kind == "files":
        for index, image in enumerate(pixels(N_FILES)):
            Image.fromarray(image).save(folder / f"{index}.jpg")
        return
    for n_rows in SIZES:
        shape, path = (n_rows, SIDE, SIDE), folder / f"{n_rows}.{kind}"
        if kind == "zarr":
            array = zarr.create_array(path, shape=shape, chunks=(50_000, SIDE, SIDE), dtype="u1")
        else:
            array = np.lib.format.open_memmap(path, "w+", np.uint8, shape)
        for start in range(0, n_rows, 500_000):
            array[start : start + 500_000] = pixels(500_000, start)


def opened(kind, folder, n_rows):
    if kind == "files":
        return ImageFiles(folder, n_rows)
    path = folder / f"{n_rows}.{kind}"
    return zarr.open_array(path) if kind == "zarr" else np.load(path, mmap_mode="r")


def allocated():
    """Resident memory less pages that map files, which the system can drop at will."""
    memory = psutil.Process().memory_info()
    return memory.rss - getattr(memory, "shared", 0)


def measure(arguments, make_pool, n_classes, strategy):
    """Return one query's seconds and the megabytes that it adds at its peak."""
    torch.set_num_threads(arguments.threads)
    torch.manual_seed(0)
    layers = nn.Flatten(), nn.Linear(SIDE**2, 32), nn.ReLU(), nn.Dropout(), nn.Linear(32, n_classes)
    layers[1].weight.data /= 64
    net = NeuralNetClassifier(nn.Sequential(*layers), device=arguments.device).initialize()
    learner = ActiveLearner(FrozenEstimator(net), strategy, rescaler=EVTRescaler(), random_state=0)
    learner.query(pixels(200), 10)
    pool, start, done = make_pool(), allocated(), threading.Event()
    peak = start

    def watch():
        nonlocal peak
        while not done.wait(0.005):
            peak = max(peak, allocated())

    threading.Thread(target=watch, daemon=True).start()
    seconds = best_times(arguments, {"query": partial(learner.query, pool, 1000)}, 1)["query"]
    done.set()
    return seconds, (peak - start) / 1e6


def compare(arguments, name, pools, n_classes, strategy):
    """Each size runs in a new process, so that neither reuses the other's memory."""
    results = []
    for make_pool in pools:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            results.append(
                process.submit(measure, arguments, make_pool, n_classes, strategy).result()
            )
    (short, small), (long, large) = results
    print(f"\n{name}: {short:.1f} s and {small:.0f} MB, then {long:.1f} s and {large:.0f} MB")
    report("time grows", long / short, "×", at_most=13)
    report("memory grows", large - small, "MB", at_most=200)


def measure_pool(kind, arguments):
    with tempfile.TemporaryDirectory() as name:
        write(kind, folder := Path(name))
        pools = [partial(opened, kind, folder, n_rows) for n_rows in SIZES]
        compare(arguments, f"{kind}, 500,000 then 5 million rows", pools, 10, BALD(n_passes=5))


def measure_wide(arguments):
    name = "1,000 classes and 100 passes, 3,000 then 30,000 rows"
    compare(arguments, name, [partial(pixels, n) for n in (3000, 30_000)], 1000, BALD(n_passes=100))


def measure_decoding(arguments):
    with tempfile.TemporaryDirectory() as folder:
        for index in range(50):
            Image.fromarray(pixels(3, index).T).resize((640, 480)).save(f"{folder}/{index}.jpg")
        files, rows = ImageFiles(folder, 400, 50), range(400)
        runs = {
            "loop": lambda: np.stack([files[row][0] for row in rows]),
            "ours": partial(Pool(files).read, np.array(rows)),
        }
        times = best_times(arguments, runs)
    print()
    report(
        "decoding 640×480 JPEGs, against a plain loop", times["loop"] / times["ours"], "× faster"
    )


SECTIONS = {kind: partial(measure_pool, kind) for kind in ("memmap", "zarr", "files")}
SECTIONS |= {"wide": measure_wide, "decoding": measure_decoding}

if __name__ == "__main__":
    arguments = parse_arguments(__doc__, SECTIONS)
    for section in arguments.only:
        SECTIONS[section](arguments)
