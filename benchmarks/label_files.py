"""How the CPU time and memory of read_labels grow from 100,000 rows to a million.

python benchmarks/label_files.py --only csv,xlsx

Each row labels an image of its own, which is an empty file. Each reading has a fresh process, and
its imports are not counted. It needs Linux or macOS.
"""

import argparse
import json
import multiprocessing
import resource
import sys
import tempfile
import time
from pathlib import Path

import openpyxl

from skactive.labelling import read_labels

CLASSES = ["badger", "deer", "fox", "hare"]
GROWTH, TARGET = 10, 12


def rows(n_rows):
    return ((n, f"day{n // 1000}/IMG_{n:07}.jpg", CLASSES[n % 4]) for n in range(n_rows))


def write_csv(file, n_rows):
    file.write_text("path,label\n" + "".join(f"{p},{label}\n" for _, p, label in rows(n_rows)))


def write_xlsx(file, n_rows):
    sheet = (book := openpyxl.Workbook(write_only=True)).create_sheet()
    sheet.append(["path", "label"])
    for _, path, label in rows(n_rows):
        sheet.append([path, label])
    book.save(file)


def write_label_studio(file, n_rows):
    def task(n, path, label):
        result = {"from_name": "label", "type": "choices", "value": {"choices": [label]}}
        data = {"image": f"s3://survey/photos/{path}"}
        return json.dumps({"id": n, "data": data, "annotations": [{"result": [result]}]})

    file.write_text(f"[{','.join(task(*row) for row in rows(n_rows))}]")


def write_coco(file, n_rows):
    content = {
        "images": [{"id": n, "file_name": path} for n, path, _ in rows(n_rows)],
        "categories": [{"id": n, "name": name} for n, name in enumerate(CLASSES)],
        "annotations": [{"image_id": n, "category_id": n % 4} for n in range(n_rows)],
    }
    file.write_text(json.dumps(content))


def write_cvat(file, n_rows):
    image = '<image id="{}" name="{}"><tag label="{}"/></image>\n'
    images = "".join(image.format(*row) for row in rows(n_rows))
    file.write_text(f"<annotations>{images}</annotations>")


WRITERS = {
    "csv": write_csv,
    "xlsx": write_xlsx,
    "label-studio": write_label_studio,
    "coco": write_coco,
    "cvat": write_cvat,
}


def peak_megabytes():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def measure(folder, file, n_rows):
    before, start = peak_megabytes(), time.process_time()
    labels = read_labels(folder, file).labels
    figures = time.process_time() - start, peak_megabytes() - before
    assert labels == {path: label for _, path, label in rows(n_rows)}
    return figures


def in_new_process(function, *arguments):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def make_folder(folder, n_rows):
    for n, path, _ in rows(n_rows):
        if n % 1000 == 0:
            (folder / path).parent.mkdir(parents=True)
        (folder / path).touch()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000, help="in the smaller file")
    parser.add_argument("--only", default=",".join(WRITERS), help="some of: %(default)s")
    arguments = parser.parse_args()
    small, large = arguments.rows, GROWTH * arguments.rows
    with tempfile.TemporaryDirectory() as scratch:
        folders = {size: Path(scratch, str(size), "photos") for size in (small, large)}
        for size, folder in folders.items():
            make_folder(folder, size)
        for name in arguments.only.split(","):
            jobs = {
                size: (folders[size], Path(scratch, f"{size}.{name}"), size) for size in folders
            }
            for _, file, size in jobs.values():  # A child starts from its parent's peak of memory.
                in_new_process(WRITERS[name], file, size)
            # The small file comes before and after, so that a slow spell hits both sizes alike.
            first, big, last = (in_new_process(measure, *jobs[n]) for n in (small, large, small))
            for unit, one, many, two in zip(("s", "MB"), first, big, last, strict=True):
                ratio = many / (few := (one + two) / 2)
                verdict = f"target ≤ {TARGET}: {'met' if ratio <= TARGET else 'MISSED'}"
                figures = f"{few:8.1f} {many:8.1f} {unit:<3}{ratio:6.1f} times"
                print(f"{name:<14}{figures}  {verdict}", flush=True)


if __name__ == "__main__":
    main()
