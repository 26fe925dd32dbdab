"""What a user's own CNN costs on a folder: the screen's delay while it trains, and a query's time.

python benchmarks/own_model.py
"""

import multiprocessing
import os
import shutil
import signal
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from live import N_CLASSES, STOPWATCH, make_folder
from playwright.sync_api import sync_playwright

from skactive import ActiveLearner
from skactive.labelling import label_folder, query_folder
from skactive.models import CNNClassifier

N_IMAGES, N_LABELS, N_KEYS, N_TURNS = 3000, 200, 100, 3
PAUSE_MILLISECONDS = 300


def learner(max_epochs):
    return ActiveLearner(CNNClassifier(max_epochs=max_epochs), "bald", random_state=0)


def serve(folder, addresses):
    with mock.patch("webbrowser.open", addresses.put):
        label_folder(folder, folder.with_suffix(".csv"), learner=learner(1000), port=0)


def delays(folder):
    context = multiprocessing.get_context("spawn")
    addresses = context.Queue()
    server = context.Process(target=serve, args=(folder, addresses))
    server.start()
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.add_init_script(STOPWATCH)
        page.goto(addresses.get())
        page.wait_for_function("() => server.state?.progress === 1", timeout=0, polling=500)
        page.wait_for_timeout(3000)
        for number in range(N_KEYS):
            page.keyboard.press(str(1 + number % N_CLASSES))
            page.wait_for_function(f"() => delays.length > {number}", polling=50)
            page.wait_for_timeout(PAUSE_MILLISECONDS)
        found = page.evaluate("delays")
    start = time.perf_counter()
    os.kill(server.pid, signal.SIGINT)
    server.join()
    print(f"Key to image: median {np.median(found):.0f} ms (target: 100), longest {max(found):.0f}")
    print(f"Stopping in mid-fit: {time.perf_counter() - start:.1f} s")


def query_times(folder):
    labels = pd.read_csv(folder.with_suffix(".csv"))
    files = [str(folder / f"{number}.jpg") for number in range(N_IMAGES)]
    options = {"labels": folder.with_suffix(".csv"), "learner": learner(2), "force": True}
    ratios = []
    for _ in range(N_TURNS):
        start = time.perf_counter()
        direct = learner(2).fit(files[:N_LABELS], labels["label"])
        direct.query(files, 50, exclude=range(N_LABELS))
        middle = time.perf_counter()
        query_folder(folder, folder.parent / "next.csv", 50, **options)
        ratios.append((time.perf_counter() - middle) / (middle - start))
    print(f"query_folder over fit and query, turn by turn: {np.round(ratios, 2)} (target: 1.2)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work:
        os.environ["XDG_CACHE_HOME"] = work
        photos = Path(work, "photos")
        make_folder(photos, N_IMAGES, (320, 240), N_IMAGES, N_LABELS)
        query_times(photos)
        delays(photos)
