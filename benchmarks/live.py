"""Time `skactive label` from a key press to the frame that shows the next image, in Chromium.

python benchmarks/live.py

Large photos are labelled while the default backbones read them. Small images are labelled once
they are read, while the model retrains after every label; an untrained ResNet-18 reads those, so
that 50,000 take a minute or two. The last case has 100,000 labels stored already.
"""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image
from playwright.sync_api import sync_playwright

N_CLASSES, N_LABELS = 9, 400
STOPWATCH = """
window.delays = [];
addEventListener("keydown", (event) => {
  const shown = () => document.querySelector("#viewer:not([hidden]) img");
  const before = shown();
  const check = () => (shown() !== before && shown()?.naturalWidth
    ? setTimeout(() => delays.push(performance.now() - event.timeStamp)) // Once it is drawn.
    : requestAnimationFrame(check));
  requestAnimationFrame(check);
}, true);
"""


def make_folder(folder, n_images, size, n_distinct, n_labels):
    folder.mkdir()
    rng = np.random.default_rng(0)
    for number in range(n_images):
        if number < n_distinct:
            pixels = rng.integers(0, 256, (24, 32, 3), dtype=np.uint8)
            Image.fromarray(pixels).resize(size).save(folder / f"{number}.jpg")
        else:
            os.link(folder / f"{number % n_distinct}.jpg", folder / f"{number}.jpg")
    rows = [f"{number}.jpg,class {number % N_CLASSES}" for number in range(n_labels)]
    folder.with_suffix(".csv").write_text("\n".join(["path,label", *rows]))


def delays(browser, folder, n_labels, options, waits, arguments):
    line = [
        sys.executable,
        "-m",
        "skactive",
        "label",
        folder,
        "--labels",
        folder.with_suffix(".csv"),
    ]
    line += ["--cache", folder.parent / "cache", "--port", "0", "--no-browser", *options]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as server:
        try:
            page = browser.new_page(viewport={"width": 1280, "height": 720})
            page.add_init_script(STOPWATCH)
            page.goto(server.stdout.readline().split()[-1])
            page.wait_for_function(f"() => server.state?.{waits}", timeout=0, polling=500)
            page.wait_for_timeout(3000)
            for number in range(arguments.keys):
                page.keyboard.press(str(1 + number % N_CLASSES))
                page.wait_for_function(f"() => delays.length > {number}", polling=50)
                page.wait_for_timeout(arguments.pause)
            last_key = time.perf_counter()
            page.get_by_text(f"{n_labels + arguments.keys:,} labels saved").wait_for(timeout=0)
            print(f"  All were saved {time.perf_counter() - last_key:.1f} s after the last pause.")
            found = page.evaluate("delays")
            page.close()
            return found
        finally:
            server.send_signal(signal.SIGINT)


def main(work, browser, arguments):
    torch.save(timm.create_model("resnet18").state_dict(), work / "resnet18.pth")
    small = ["--backbone", work / "resnet18.pth", "--image-size", "32"]
    cases = {
        "1,000 small images, learning": (1000, (32, 32), 1000, N_LABELS, small, "hasModel"),
        "50,000 small images, learning": (50_000, (32, 32), 50_000, N_LABELS, small, "hasModel"),
        "50,000 photos of 12 MP, reading": (50_000, (4000, 3000), 20, N_LABELS, [], "progress > 0"),
        "100,000 labels stored, learning": (105_000, (32, 32), 105_000, 100_000, small, "hasModel"),
    }
    medians = []
    for number, (name, (*shape, n_labels, options, waits)) in enumerate(cases.items()):
        if arguments.only not in name:
            continue
        make_folder(work / str(number), *shape, n_labels)
        times = delays(browser, work / str(number), n_labels, options, waits, arguments)
        medians.append(np.median(times))
        print(
            f"{name}: median {medians[-1]:.0f} ms ({medians[-1] / medians[0]:.1f}× the first), "
            f"95% within {np.quantile(times, 0.95):.0f}, longest {max(times):.0f} (target: 100)",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keys", type=int, default=100)
    parser.add_argument("--only", default="", help="the cases with this in their names")
    parser.add_argument("--pause", type=int, default=400, help="between keys, in ms")
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        main(Path(directory), chromium, parser.parse_args())
