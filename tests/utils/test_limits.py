"""Files past a limit are refused by name, in a process that has little memory and time."""

import io
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from sklearn.linear_model import LogisticRegression

from skactive import ActiveLearner, save

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the caps.")

# The caps turn a hang or a flood into a failure. They are too wide to measure speed.
CAPPED = """
import json, resource, sys, time, psutil
{imports}
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 2**30, -1))
outcomes = []
for file in sys.argv[1:]:
    resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 15, -1))
    try:
        outcomes.append({call})
    except ValueError as error:
        outcomes.append(str(error))
print(json.dumps(outcomes))
"""
SHEET, HEADER = "xl/worksheets/sheet1.xml", b"path,label\na.jpg,cat\n"


def capped(folder, files, imports, call):
    code = CAPPED.format(imports=imports, call=call)
    done = subprocess.run([sys.executable, "-c", code, *files], cwd=folder, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return dict(zip(files, json.loads(done.stdout), strict=True))


def zipped(parts):
    """Return a zip file. A part may be a list of pieces, so that it is never whole in memory."""
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zip_:
        for name, pieces in parts.items():
            with zip_.open(name, "w") as member:
                member.writelines(pieces if isinstance(pieces, list) else [pieces])
    return file.getvalue()


def unzipped(file):
    with zipfile.ZipFile(file) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def workbook(rows=b"", after=b"", stray=None):
    book = openpyxl.Workbook()
    for line in HEADER.decode().split():
        book.active.append(line.split(","))
    if stray:
        book.active[stray] = "x"
    book.save(file := io.BytesIO())
    parts, end = unzipped(file), b"</sheetData>"
    return zipped(parts | {SHEET: parts[SHEET].replace(end, rows + end + after)})


def entities():
    levels = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    return f'<!DOCTYPE annotations [<!ENTITY e0 "ha">{levels}]><annotations>&e10;'.encode()


# For each file, its contents or its size, and the limit that it passes.
PAST = {
    "bytes.csv": (lambda: 2**30 + 1, "1,073,741,824 bytes"),
    "rows.csv": (lambda: HEADER + b"a,b\n" * 5_000_000, "5,000,000 rows"),
    "columns.csv": (lambda: HEADER + b"," * 20_000, "20,000 columns"),
    "cells.csv": (lambda: HEADER + (b"," * 10_000 + b"\n") * 5000, "50,000,000 cells"),
    "ragged.csv": (lambda: b"path,label" + b"," * 10_000 + b"\na" * 5000, "50,000,000 cells"),
    "deep.json": (lambda: b"[" * 100_000, "100 levels of nesting"),
    "nested.json": (lambda: b'{"a":' * 101 + b"1" + b"}" * 101, "100 levels of nesting"),
    "values.json": (lambda: b"[[" + b"0," * 50_000_001, "50,000,000 values"),
    "deep.xml": (lambda: b"<annotations>" + b"<a>" * 100_000, "100 levels of nesting"),
    "elements.xml": (lambda: b"<annotations>" + b"<a>" * 50_000_000, "50,000,000 XML elements"),
    "entities.xml": (entities, "declares XML entities"),
    "unpacked.xlsx": (lambda: zipped({SHEET: [bytes(2**20)] * 513}), "bytes once unpacked"),
    "rows.xlsx": (lambda: workbook(b"<row/>" * 5_000_000), "5,000,000 rows"),
    "far.xlsx": (lambda: workbook(b'<row r="999999999"/>'), "5,000,000 rows"),
    "cells.xlsx": (lambda: workbook(b"<row>" + b"<c/>" * 25_000_000), "25,000,000 cells"),
    "sparse.xlsx": (lambda: workbook(b'<row><c r="XFD3"/></row>' * 2000), "25,000,000 cells"),
    "deep.xlsx": (lambda: workbook(b"<a>" * 100_000), "100 levels of nesting"),
}
MERGED = b'<mergeCells><mergeCell ref="C3:XFD1048576"/></mergeCells>'
WITHIN = {
    "stray.xlsx": lambda: workbook(stray="XFD1048576"),
    "merged.xlsx": lambda: workbook(after=MERGED),
    "slashes.csv": lambda: HEADER + b"a/" * 500_000 + b",cat",
    "100.json": lambda: (
        b'{"data": {"path": "a.jpg"}, "meta": %s, "annotations": [%s]}'
        % (
            b"[" * 99 + b"]" * 99,
            b'{"result": [{"from_name": "c", "type": "choices", "value": {"choices": ["cat"]}}]}',
        )
    ),
}


@pytest.fixture(scope="module")
def label_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    (folder / "a.jpg").touch()
    makers = {name: make for name, (make, _) in PAST.items()} | WITHIN
    for name, make in makers.items():
        with (folder / name).open("wb") as file:
            (file.truncate if isinstance(content := make(), int) else file.write)(content)
    imports = "from skactive.labelling import read_labels"
    outcomes = capped(folder, [*makers], imports, "read_labels('.', file).labels")
    for name in makers:
        (folder / name).unlink()
    return outcomes


@pytest.mark.xdist_group("limits")
@pytest.mark.parametrize("name", PAST)
def test_a_label_file_past_a_limit_is_refused_by_name(label_files, name):
    assert label_files[name].startswith(name)
    assert PAST[name][1] in label_files[name]


@pytest.mark.xdist_group("limits")
@pytest.mark.parametrize("name", WITHIN)
def test_a_small_file_that_reaches_far_is_read(label_files, name):
    assert label_files[name] == {"a.jpg": "cat"}


def test_a_saved_learner_past_a_limit_is_refused_by_name(tmp_path):
    save(ActiveLearner(LogisticRegression()).fit([[0], [1]], [0, 1]), tmp_path / "sound")
    parts, flood = unzipped(tmp_path / "sound"), [bytes(2**20)] * 200
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
    np.lib.format.write_array_header_1_0(array := io.BytesIO(), header)
    cases = {
        "flood": ({"objects.pickle": flood}, "limit of 20 times its size"),
        "inner": ({"tensors.pt": zipped({"a/data.pkl": flood})}, "limit of 20 times its size"),
        "deep": ({"manifest.json": b"[" * 100_000}, "100 levels of nesting"),
        "array": ({"arrays/0.npy": array.getvalue()}, "shape (1000000000000,)"),
    }
    for name, (changed, _) in cases.items():
        Path(tmp_path, name).write_bytes(zipped(parts | changed))
    imports, call = "from skactive import load", "load(file).y_.tolist()"
    outcomes = capped(tmp_path, ["sound", *cases], imports, call)
    assert outcomes["sound"] == [0, 1]
    for name, (_, message) in cases.items():
        assert outcomes[name].startswith(name)
        assert message in outcomes[name]
