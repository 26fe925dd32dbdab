"""``skactive review``, ``--corrections``, ``--rename`` and ``query --find``."""

import json
import re
import shutil
from pathlib import Path

import pytest

from tests.labelling.running import colour, picked, rows, write_labels, write_rows

SIZES = {"red": 30, "green": 14, "blue": 6}
PATHS = [f"{name}/{n:02}.png" for name, size in SIZES.items() for n in range(size)]
WRONG = {"red/03.png": "green", "green/05.png": "red"}


@pytest.fixture(autouse=True)
def photos(make_folder):
    labelled = [path for path in PATHS if "blue" not in path and path[-6] == "0"]
    write_labels("labels.csv", labelled, lambda path: WRONG.get(path, colour(path)))
    write_labels("one.csv", ["blue/00.png"])
    return make_folder(PATHS)


def test_wrong_labels_come_first_and_corrections_mend_them(skactive):
    before = Path("labels.csv").read_bytes()
    skactive("review photos --labels labels.csv -n 3 -o doubtful.csv")
    table = rows("doubtful.csv")
    assert [*table[0]] == ["path", "label", "current", "predicted", "checksum"]
    assert {tuple(row.values())[:4] for row in table[:2]} == {
        (path, "", label, colour(path)) for path, label in WRONG.items()
    }
    # Of the two, one is mended and one is left blank, so stays as it was.
    write_rows("doubtful.csv", [r | {"label": "red" * (r["path"] == "red/03.png")} for r in table])
    printed = skactive("review photos --labels labels.csv --corrections doubtful.csv -o again.csv")
    assert re.findall(r"^  (\w+) +(\d+)$", printed.out, re.M) == [("green", "9"), ("red", "11")]
    assert picked("again.csv")[0] == "green/05.png"
    assert set(picked("again.csv")) == set(picked("labels.csv")) - {"red/03.png"}
    assert printed.err == ""
    assert Path("labels.csv").read_bytes() == before

    as_labels = skactive("predict photos --labels labels.csv doubtful.csv -o all.csv")
    assert "Conflicting labels: red/03.png" in as_labels.err


def test_a_review_goes_through_the_page_and_label_studio(skactive):
    skactive("review photos --labels labels.csv -n 2 -o page.html")
    batch = re.search(
        r'<script id="batch"[^>]*>(.*?)</script>', Path("page.html").read_text(), re.S
    )
    assert {i["path"]: i["extras"]["current"] for i in json.loads(batch[1])["items"]} == WRONG

    skactive("review photos --labels labels.csv -n 2 -o tasks.json")
    tasks = json.loads(Path("tasks.json").read_bytes())
    assert {task["data"]["path"]: task["data"]["current"] for task in tasks} == WRONG
    accepted = [task | {"annotations": task["predictions"]} for task in tasks]
    Path("export.json").write_text(json.dumps(accepted))
    skactive("review photos --labels labels.csv --corrections export.json -o again.csv")
    assert [row["current"] for row in rows("again.csv")] == [*map(colour, picked("again.csv"))]
    skactive("predict photos --labels labels.csv --corrections export.json -o all.csv")
    assert all(r["predicted"] == colour(r["path"]) for r in rows("all.csv") if r["path"] in WRONG)


def test_classes_are_renamed_and_merged(skactive):
    write_labels("right.csv", PATHS[::2])
    skactive("predict photos --labels right.csv --rename green=cold blue=cold red=warm -o all.csv")
    assert {row["path"]: row["predicted"] for row in rows("all.csv")} == {
        path: "warm" if "red" in path else "cold" for path in PATHS
    }


@pytest.mark.parametrize("labels", ["one.csv", "one.csv labels.csv"])
def test_one_example_finds_its_class_but_no_copies(skactive, labels):
    for n in range(5):
        shutil.copy("photos/blue/00.png", f"photos/blue/copy_of_example_{n}.png")
        shutil.copy("photos/blue/01.png", f"photos/blue/01_{n}.png")
    skactive(f"query photos --labels {labels} --find blue -n 5 -o found.csv")
    assert sorted(path[:7] for path in picked("found.csv")) == [f"blue/0{n}" for n in range(1, 6)]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("query photos --labels labels.csv -n 5 --find blue", "No image is labelled 'blue'"),
        ("query photos -n 5 --find blue", "The labels have: none"),
        ("query photos --labels one.csv --find blue --strategy margin", "Give only one"),
        ("review photos --labels one.csv", "only 'blue'"),
        ("review photos --labels labels.csv -n 0", "at least 1"),
        ("review photos --labels labels.csv --corrections labels.csv", "none is left"),
        ("review photos --labels labels.csv --corrections gone.csv", "gone.csv is missing"),
        ("predict photos --labels labels.csv --rename pink=red", "no class 'pink' to rename"),
        ("predict photos --labels labels.csv --rename red", "takes OLD=NEW"),
        ("predict photos --labels labels.csv --rename red=green", "only 'green'"),
    ],
)
def test_a_mistake_ends_in_one_line_that_names_it(skactive, line, cause):
    (message,) = skactive(f"{line} -o a.csv", status=1).err.splitlines()
    assert cause in message
    assert not Path("a.csv").exists()


@pytest.mark.parametrize("command", ["query -n 1", "review", "audit -n 1", "predict"])
def test_a_file_of_corrections_is_never_overwritten(skactive, command):
    line = f"{command} photos --labels labels.csv --corrections one.csv -o one.csv --force"
    assert "never overwritten" in skactive(line, status=1).err
    assert picked("one.csv") == ["blue/00.png"]
