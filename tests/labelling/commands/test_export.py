"""``skactive export``: one table, or class folders."""

from pathlib import Path

import pytest

from skactive.labelling import read_labels
from skactive.labelling._commands._exporting import folder_names
from skactive.labelling._project._finishing import _at_worst
from tests.labelling.running import colour, make_easy_folder, rows, write_labels

PATHS = [f"{name}/{number}.png" for name in ("red", "blue") for number in range(10)]
LABELLED = PATHS[:4] + PATHS[10:14]


@pytest.fixture(autouse=True)
def photos():
    make_easy_folder(PATHS)
    write_labels("labels.csv", LABELLED)


def files_in(folder):
    found = (file for file in Path(folder).rglob("*") if file.is_file())
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in found}


def test_every_image_gets_a_row_and_a_persons_label_wins(skactive):
    write_labels("odd.csv", ["red/9.png"], lambda _: "blue")
    Path("photos/broken.png").write_bytes(b"no image")
    said = skactive("export photos --labels labels.csv odd.csv -o final.csv").out
    expected = {path: (colour(path), "person" if path in LABELLED else "model") for path in PATHS}
    expected |= {"red/9.png": ("blue", "person"), "broken.png": ("", "")}
    assert {row["path"]: (row["label"], row["source"]) for row in rows("final.csv")} == expected
    assert all(0.5 <= float(row["confidence"]) <= 1 for row in rows("final.csv") if row["label"])
    assert "There is no bound" in said
    assert "9 labelled by a person, 11 by the model, 1 unreadable" in said


def test_an_audits_answers_are_a_persons_too(skactive):
    skactive("audit photos --labels labels.csv -n 3 -o audit.csv")
    text = Path("audit.csv").read_text()
    Path("audit.csv").write_text(text.replace(".png,,", ".png,odd,"))
    skactive("export photos --labels labels.csv --audit audit.csv -o final.csv")
    assert [row["source"] for row in rows("final.csv") if row["label"] == "odd"] == ["person"] * 3


def test_a_folder_that_is_labelled_throughout_needs_no_finishing(skactive):
    write_labels("all.csv", PATHS, lambda _: "one")
    assert "All 20 labels are right" in skactive("export photos --labels all.csv -o final.csv").out


@pytest.mark.parametrize("output", ["final.csv", "sorted"])
def test_the_models_labels_do_not_come_back_as_a_persons(skactive, output):
    skactive(f"export photos --labels labels.csv -o {output}")
    with pytest.warns(UserWarning, match="left out"):
        assert read_labels("photos", output).labels == {path: colour(path) for path in LABELLED}


def test_only_an_export_that_holds_nothing_more_is_replaced(skactive):
    line = "export photos -o final.csv --labels"
    skactive(f"{line} labels.csv")
    assert "exists" in skactive(f"{line} labels.csv", 1).err
    skactive(f"{line} labels.csv --force")
    write_labels("fewer.csv", LABELLED[1:])
    assert "may hold labels" in skactive(f"{line} fewer.csv --force", 1).err
    line = "export photos --labels labels.csv --force -o"
    assert "may hold labels" in skactive(f"{line} fewer.csv", 1).err


def test_class_folders_hold_copies_and_no_name_escapes(skactive):
    names = {"red": "../../up", "blue": "/etc"}
    write_labels("odd.csv", LABELLED, lambda path: names[colour(path)])
    before = files_in("photos")
    skactive("export photos --labels odd.csv -o out/")
    folders = {"red": "%2E.%2F..%2Fup", "blue": "%2Fetc"}
    copies = files_in("out")
    del copies[".export.csv"]
    assert copies == {f"{folders[colour(path)]}/{path}": before[path] for path in PATHS}
    assert files_in("photos") == before
    assert not Path("out", folders["red"], PATHS[0]).samefile(f"photos/{PATHS[0]}")


@pytest.mark.parametrize(
    ("output", "cause"),
    [("photos/sorted", "outside it"), ("taken", "no empty folder"), ("no/such", "does not exist")],
)
def test_class_folders_go_only_where_nothing_is(skactive, output, cause):
    Path("taken").mkdir()
    Path("taken/notes.txt").write_text("mine")
    assert cause in skactive(f"export photos --labels labels.csv -o {output} --force", 1).err
    assert files_in("taken") == {"notes.txt": b"mine"}


def test_every_class_gets_a_folder_of_its_own_on_any_disk():
    classes = ["Cat", "cat", "cat (2)", "a/b", "a%2Fb", "..", "NUL", "_unlabelled", "é" * 300]
    names = folder_names([*classes, "é" * 301])
    assert len({name.casefold() for name in names.values()}) == len(names)
    assert [names[name] for name in ("Cat", "cat", "..", "NUL")] == [
        "Cat",
        "cat (2)",
        "%2E%2E",
        "_NUL",
    ]
    assert all(len(name.encode()) < 255 and "/" not in name for name in names.values())


@pytest.mark.parametrize(("n_by_person", "n_by_model"), [(2, 3), (5, 0), (0, 4), (30, 50)])
def test_a_classs_figures_are_its_worst_under_the_bound(n_by_person, n_by_model):
    most_wrong, n_images = 8, n_by_person + n_by_model
    cases = [(n_images - n, most_wrong - n) for n in range(min(n_by_model, most_wrong) + 1)]
    figures = _at_worst("a", n_by_person, n_by_model, most_wrong)
    assert figures.least_precision == pytest.approx(min(right / n_images for right, _ in cases))
    assert figures.least_recall == min(right / (right + missed) for right, missed in cases)
