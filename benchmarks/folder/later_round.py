"""Time ``skactive query`` on a folder of class folders: its first round, and then later ones.

python benchmarks/folder/later_round.py CIFAR10/train WORK_FOLDER [--image-size 64]

Each round is a whole process, from its imports to the page written. WORK_FOLDER holds the feature
cache and the first round's time, so running this again repeats only the later rounds.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
from pathlib import Path

from skactive.labelling._page import paths_in_page

ROUNDS = 3


def timed(command: list) -> dict[str, float]:
    """Run a command, and return its CPU and wall-clock seconds."""
    start = os.times()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    end = os.times()
    cpu = end.children_user + end.children_system - start.children_user - start.children_system
    return {"cpu": cpu, "wall": end.elapsed - start.elapsed}


def label(page: Path) -> Path:
    """Label a page's images by the names of their folders."""
    paths = paths_in_page(page.read_text(encoding="utf-8"))
    with page.with_suffix(".csv").open("w", newline="") as file:
        csv.writer(file).writerows([("path", "label"), *((p, Path(p).parent) for p in paths)])
    return page.with_suffix(".csv")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("work", type=Path)
    args, options = parser.parse_known_args()
    args.work.mkdir(parents=True, exist_ok=True)
    query = [sys.executable, "-m", "skactive", "query", args.folder, "--cache", args.work, *options]

    page, record = args.work / "round1.html", args.work / "round1-seconds.json"
    if not record.exists():
        if any(args.work.iterdir()):
            parser.error(f"{args.work} must start empty, or the first round would be too quick.")
        record.write_text(json.dumps(timed([*query, "-o", page])))
    first = json.loads(record.read_text())

    print("round,cpu_seconds,wall_seconds,cpu_share_of_first")
    print(f"1,{first['cpu']:.1f},{first['wall']:.1f},1")
    for number in range(2, ROUNDS + 1):
        query += ["--labels", label(page)]
        page = args.work / f"round{number}.html"
        later = timed([*query, "-o", page, "--force"])
        print(f"{number},{later['cpu']:.1f},{later['wall']:.1f},{later['cpu'] / first['cpu']:.4f}")


if __name__ == "__main__":
    main()
