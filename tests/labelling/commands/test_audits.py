"""``skactive audit`` and ``skactive report``."""

import json
import re
import shutil
from collections import Counter
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

from skactive.labelling import Backbone, report_folder
from tests.labelling.running import (
    colour,
    make_easy_folder,
    picked,
    rows,
    write_labels,
    write_rows,
)

SIZES = {"red": 40, "green": 14, "blue": 6}
PATHS = [f"{name}/{n:02}.png" for name, size in SIZES.items() for n in range(size)]
LABELLED = [f"{name}/{n:02}.png" for n in range(2) for name in SIZES]
REPORT = "report photos --labels labels.csv --force -o report.json --audit"


def truth(path):
    """Ten red images are called green, which no model could know."""
    return "green" if path.startswith("red/3") else colour(path)


@pytest.fixture(autouse=True)
def photos():
    write_labels("labels.csv", LABELLED)
    make_easy_folder(PATHS)


@pytest.fixture
def audit(skactive):
    def draw_and_fill(n, file="audit.csv", label_of=truth, seed=0):
        skactive(f"audit photos --labels labels.csv -n {n} -o {file} --seed {seed}")
        write_rows(file, table := [row | {"label": label_of(row["path"])} for row in rows(file)])
        return table

    return draw_and_fill


def report():
    return json.loads(Path("report.json").read_bytes())


def exactly(value):
    return pytest.approx(dict.fromkeys(["estimate", "low", "high"], value))


def test_an_audit_shows_no_guess_reaches_the_rare_class_and_stands_for_the_folder(skactive):
    skactive("audit photos --labels labels.csv -n 12 -o audit.csv")
    table = rows("audit.csv")
    assert [*table[0]] == ["path", "label", "weight", "draw", "checksum"]
    assert {row["label"] for row in table} == {""}
    assert len(set(picked("audit.csv")) - set(LABELLED)) == 12
    sizes = Counter()
    for row in table:
        sizes[colour(row["path"])] += float(row["weight"])
    assert sizes == pytest.approx({"red": 38, "green": 12, "blue": 4}, abs=0.01)


def test_an_audit_of_everything_gives_the_exact_figures(skactive, audit):
    audit(54)
    printed = skactive(f"{REPORT} audit.csv")
    assert printed.err == ""
    assert "Accuracy: 81.5% (81.5% to 81.5%)" in printed.out
    found = report()
    assert found["accuracy"] == exactly(44 / 54)
    assert found["balanced_accuracy"] == exactly((1 + 12 / 22 + 1) / 3)
    assert found["classes"] == {
        "red": {"precision": exactly(28 / 38), "recall": exactly(1), "count": exactly(30)},
        "green": {"precision": exactly(1), "recall": exactly(12 / 22), "count": exactly(24)},
        "blue": {"precision": exactly(1), "recall": exactly(1), "count": exactly(6)},
    }
    assert found["confusions"] == [{"label": "green", "predicted": "red", "count": 10}]


def test_labelled_images_from_outside_the_folder_are_not_counted(skactive, make_folder):
    make_folder(["blue/elsewhere.png"], "sorted")
    skactive("audit photos --labels labels.csv sorted -n 54 -o audit.csv")
    write_rows("audit.csv", [row | {"label": colour(row["path"])} for row in rows("audit.csv")])
    skactive(f"{REPORT} audit.csv --labels sorted")
    assert report()["history"][-1]["n_labels"] == len(LABELLED) + 1
    assert report()["classes"]["blue"]["count"] == exactly(SIZES["blue"])


def test_a_sample_counts_by_its_weights(skactive, audit):
    table = audit(18)  # The fewer, the more the weights differ between classes.
    skactive(f"{REPORT} audit.csv")
    is_right = [row["label"] == colour(row["path"]) for row in table]
    expected = np.average(is_right, weights=[float(row["weight"]) for row in table])
    accuracy = report()["accuracy"]
    assert accuracy["estimate"] == pytest.approx(expected, abs=1e-4)
    assert abs(expected - np.mean(is_right)) > 0.01
    assert accuracy["low"] < 44 / 54 < accuracy["high"]
    assert sum(each["count"]["estimate"] for each in report()["classes"].values()) == (
        pytest.approx(60)
    )


def test_the_weights_survive_a_spreadsheet_the_page_and_label_studio(skactive, audit):
    table = audit(24)
    skactive(f"{REPORT} audit.csv")
    expected = report()

    commas = [row | {"weight": row["weight"].replace(".", ",")} for row in table]
    write_rows("sheet.csv", commas, delimiter=";")

    skactive("audit photos --labels labels.csv -n 24 -o page.html")
    batch = re.search(
        r'<script id="batch"[^>]*>(.*?)</script>', Path("page.html").read_text(), re.S
    )
    items = json.loads(batch[1])["items"]
    assert {item["predicted"] for item in items} == {None}
    saved = [{"path": i["path"], "label": truth(i["path"]), **i["extras"]} for i in items]
    write_rows("page.csv", saved)

    skactive("audit photos --labels labels.csv -n 24 -o tasks.json")
    tasks = json.loads(Path("tasks.json").read_bytes())
    assert not any("predictions" in task for task in tasks)
    flat = []
    for number, task in enumerate(tasks):
        label = truth(task["data"]["path"])
        result = {"from_name": "label", "type": "choices", "value": {"choices": [label]}}
        task |= {"id": number, "annotations": [{"result": [result]}]}
        flat.append({"annotation_id": number, "annotator": 1, "label": label, **task["data"]})
    Path("export.json").write_text(json.dumps(tasks))
    Path("export_min.json").write_text(json.dumps(flat))
    write_rows("export.csv", flat)

    for file in ("sheet.csv", "page.csv", "export.json", "export_min.json", "export.csv"):
        assert skactive(f"{REPORT} {file}").err == ""
        assert report() == expected


def test_a_partly_filled_audit_is_used_and_says_so(skactive, audit):
    table = [row | {"skipped": ""} for row in audit(30)]
    for row in table[20:]:
        row["label"] = ""
    table[20]["skipped"] = table[21]["skipped"] = "yes"
    write_rows("audit.csv", table)
    warning = skactive(f"{REPORT} audit.csv").err
    assert all(words in warning for words in ("30 images", "8 are not labelled", "2 are skipped"))
    assert (report()["n_audited"], report()["n_unlabelled"]) == (20, 54)
    assert report()["notes"][0] in warning
    assert report()["accuracy"]["low"] < 44 / 54 < report()["accuracy"]["high"]


def test_a_class_first_seen_in_the_audit_is_counted_and_never_found(skactive, audit):
    audit(54, label_of=lambda path: "rust" if path.startswith("red/3") else colour(path))
    printed = skactive(f"{REPORT} audit.csv").out
    rust = {"precision": None, "recall": exactly(0), "count": exactly(10)}
    assert report()["classes"]["rust"] == rust
    assert report()["balanced_accuracy"] == exactly(3 / 4)
    assert "never predicts" in printed


def test_a_class_that_the_audit_missed_gets_no_recall_but_advice(skactive, audit):
    write_rows("audit.csv", [row for row in audit(24) if row["label"] != "blue"])
    printed = skactive(f"{REPORT} audit.csv").out
    blue = report()["classes"]["blue"]
    assert blue["precision"] is blue["recall"] is report()["balanced_accuracy"] is None
    assert blue["count"]["low"] <= 6 <= blue["count"]["high"]
    assert re.search(r"can't say .*blue.* About \d+ more labels", printed)


def test_two_audits_are_one_larger_sample(skactive, audit):
    paths = {row["path"] for row in audit(20) + audit(20, "more.csv", seed=1)}
    widths = []
    for files in ("audit.csv", "audit.csv more.csv"):
        skactive(f"{REPORT} {files}")
        widths.append(report()["accuracy"]["high"] - report()["accuracy"]["low"])
    assert 20 < len(paths) == report()["n_audited"]
    assert widths[1] < widths[0]


def test_audited_images_are_never_trained_on(skactive, audit):
    # Trained on, the audit's blue images would teach the model a class that it lacks.
    write_labels("labels.csv", [path for path in LABELLED if "blue" not in path])
    audit(56)
    write_labels("later.csv", ["blue/00.png", "blue/01.png"])
    assert "without the 2 later ones" in skactive(f"{REPORT} audit.csv --labels later.csv").err
    assert report()["classes"]["blue"]["recall"] == exactly(0)
    assert report()["classes"]["blue"]["count"] == exactly(6)
    assert report()["history"][-1]["n_labels"] == 4


def test_corrections_and_new_names_reach_the_audit(skactive, audit):
    audit(54)
    write_labels("mended.csv", [path for path in PATHS if path.startswith("red/3")])
    skactive(f"{REPORT} audit.csv --corrections mended.csv --rename blue=navy")
    assert report()["accuracy"] == exactly(1)
    assert report()["classes"]["navy"]["count"] == exactly(6)
    assert report()["history"][-1]["n_labels"] == 6


def test_the_history_follows_the_label_files(audit, weights):
    audit(54, label_of=colour)
    files = {"a.csv": LABELLED[:2], "b.csv": LABELLED[3:5], "c.csv": LABELLED[2::3]}
    for file, paths in files.items():
        write_labels(file, paths)
    options = {"labels": [*files], "audit": "audit.csv"}
    result = report_folder(
        "photos", "report.json", backbone=Backbone(weights, image_size=16), **options
    )
    assert result.accuracy.estimate == 1
    assert [(s["n_labels"], s["accuracy"], s["changed"]) for s in report()["history"]] == [
        (2, exactly(50 / 54), None),
        (4, exactly(50 / 54), pytest.approx(0, abs=0.1)),  # Blue may go from red to green.
        (6, exactly(1), 6 / 60),
    ]


class Page(HTMLParser):
    def __init__(self, file):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(Path(file).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text = " ".join([*self.text.split(), *data.split()])


def test_the_page_holds_everything_and_names_stay_text(skactive, audit):
    audit(54)
    name = "<script>{{7*7}}</script>&amp;"
    skactive(f"report photos --labels labels.csv --audit audit.csv -o a.html --rename red={name}")
    page = Page("a.html")
    assert f"{name} 2 labels 30 30 to 30 74% 74% to 74% 100% 100% to 100%" in page.text
    assert "Accuracy 81.5% 81.5% to 81.5%" in page.text
    assert f"green taken for {name} 10 in the audit" in page.text
    images = [attributes for tag, attributes in page.tags if tag == "img"]
    assert [image["alt"][:5] for image in images] == ["red/3"] * 6
    links = [each[key] for _, each in page.tags for key in ("src", "href") if key in each]
    assert [link[:23] for link in links] == ["data:image/jpeg;base64,"] * 6
    tags = Counter(tag for tag, _ in page.tags)
    assert (tags["script"], tags["svg"], tags["circle"]) == (0, 2, 5 + 4)


def test_the_page_says_what_a_small_audit_cannot(skactive, audit):
    write_labels("labels.csv", LABELLED[:2])
    audit(1, label_of=lambda path: "rust")
    skactive("report photos --labels labels.csv --audit audit.csv -o a.html")
    text = Page("a.html").text
    assert "Balanced accuracy can't say" in text
    assert "too few labels to show a trend" in text
    assert "more labels would help" in text


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("audit photos -o a.csv", "needs labels of two classes"),
        ("audit photos --labels labels.csv -o a.csv", "Asked for 200 images, but 54"),
        ("report photos --labels labels.csv -o a.json", "A report needs an audit"),
        ("report photos --labels labels.csv --audit audit.csv -o a.csv", ".html or .json"),
        ("report photos --labels labels.csv audit.csv --audit ./audit.csv -o a.json", "both"),
        ("report photos --labels labels.csv copy.csv --audit audit.csv -o a.json", "Every image"),
        ("report photos --labels labels.csv --audit plain.csv -o a.json", "row 2 has no weight"),
        ("report photos --labels labels.csv --audit kilos.csv -o a.json", "has no 'draw'"),
        ("report photos --labels labels.csv --audit odd.csv -o a.json", "'-1' is not a number"),
        ("report photos --labels labels.csv --audit heavy.csv -o a.json", "weights stand for"),
        ("report photos --labels labels.csv --audit blank.csv -o a.json", "no labels yet"),
        ("report photos --labels labels.csv --audit foreign.csv -o a.json", "another folder"),
        ("report namesakes --labels labels.csv --audit audit.csv -o a.json", "another folder"),
    ],
)
def test_a_mistake_ends_in_one_line_that_names_it(skactive, audit, line, cause):
    table = audit(10)
    make_easy_folder(PATHS[::-1], "namesakes")
    shutil.copy("audit.csv", "copy.csv")
    write_labels("plain.csv", picked("audit.csv"))
    kilos = [{"file": row["path"], "species": row["label"], "weight": "2.0"} for row in table]
    write_rows("kilos.csv", kilos)
    changes = {"odd": {"weight": "-1"}, "heavy": {"weight": "500"}, "blank": {"label": ""}}
    for name, change in (
        changes | {"foreign": {"path": "cat.png", "checksum": "c00000000"}}
    ).items():
        write_rows(f"{name}.csv", [row | change for row in table])
    *warnings, message = skactive(line, status=1).err.splitlines()
    assert cause in message
    assert len(warnings) == ("blank" in line)
    assert not list(Path().glob("a.*"))
