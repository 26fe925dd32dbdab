"""What an audit says once the labelling has gone on, or the folder has changed."""

import json
import re
import shutil
from pathlib import Path

import pytest

from skactive.labelling import Backbone
from skactive.labelling._project import audit_picks, measure_model, open_job
from tests.labelling.running import (
    colour,
    make_easy_folder,
    picked,
    rows,
    write_labels,
    write_rows,
)

DATA = Path(__file__).parents[2] / "data"
SIZES = {"red": 40, "green": 14, "blue": 6}
# A bitmap's bytes are the same with any Pillow, so the released audit's checksums fit them.
PATHS = [f"{name}/{n:02}.bmp" for name, size in SIZES.items() for n in range(size)]
LABELLED = [f"{name}/{n:02}.bmp" for n in range(2) for name in SIZES]
FIGURES = "accuracy", "balanced_accuracy", "classes"
AS_AT_THE_DRAW = "as it was at the draw"


def truth(path):
    """Ten red images are called green, which no model could know."""
    return "green" if path.startswith("red/3") else colour(path)


def fill(file, label_of=truth):
    write_rows(file, table := [row | {"label": label_of(row["path"])} for row in rows(file)])
    return table


@pytest.fixture(autouse=True)
def photos():
    write_labels("labels.csv", LABELLED)
    make_easy_folder(PATHS)


@pytest.fixture
def draw(skactive):
    def draw_and_fill(n, file="audit.csv", options="--labels labels.csv"):
        skactive(f"audit photos -n {n} -o {file} {options}")
        return fill(file)

    return draw_and_fill


@pytest.fixture
def pick(skactive):
    def pick_and_fill(n, options="--audit audit.csv", file="later.csv"):
        skactive(f"query photos --labels labels.csv -n {n} -o {file} {options}")
        return fill(file)

    return pick_and_fill


@pytest.fixture
def report(skactive):
    def figures(labels="labels.csv", audit="audit.csv"):
        audits = f"--audit {audit}" if audit else ""
        printed = skactive(f"report photos --labels {labels} {audits} --force -o report.json")
        found = json.loads(Path("report.json").read_bytes())
        assert all(note in printed.err for note in found["notes"])
        return found | {"notes": " ".join(found["notes"]), "printed": printed.out}

    return figures


@pytest.fixture
def job_of(weights):
    return lambda file: open_job("photos", [Path(file)], Backbone(weights, image_size=16), None, 0)


def figures_of(found):
    return {name: found[name] for name in FIGURES}


def true_accuracy(skactive, labels):
    skactive(f"predict photos --labels {labels} --force -o predicted.csv")
    labelled = {path for file in labels.split() for path in picked(file)}
    rest = [row for row in rows("predicted.csv") if row["path"] not in labelled]
    return sum(row["predicted"] == truth(row["path"]) for row in rest) / len(rest)


@pytest.mark.parametrize("way", ["", "--find green"])
def test_picks_ignore_the_audit_and_its_answers_come_free(skactive, draw, way):
    answers = {row["path"]: row["label"] for row in draw(30)}
    query = f"query photos --labels labels.csv -n 10 {way}"
    skactive(f"{query} -o plain.csv")
    printed = skactive(f"{query} --audit audit.csv -o later.csv")
    assert picked("later.csv") == picked("plain.csv")
    free = {row["path"]: row["label"] for row in rows("later.csv") if row["label"]}
    assert free == {path: answers[path] for path in picked("later.csv") if path in answers} != {}
    assert f"{len(free)} labelled already" in printed.out
    assert {row["picked_from"] for row in rows("later.csv")} == {"all"}


def test_free_labels_and_checksums_are_in_pages_and_tasks_too(skactive, draw):
    draw(30)
    for file in ("a.csv", "b.html", "c.json"):
        skactive(f"query photos --labels labels.csv -n 10 --audit audit.csv -o {file}")
    expected = [(row["label"], row["picked_from"], row["checksum"]) for row in rows("a.csv")]
    batch = re.search(r'<script id="batch"[^>]*>(.*?)</script>', Path("b.html").read_text(), re.S)
    items = json.loads(batch[1])["items"]
    extras = [item["extras"] for item in items]
    assert [(each.pop("audited", ""), *each.values()) for each in extras] == expected
    tasks = json.loads(Path("c.json").read_bytes())
    for task, (label, *carried) in zip(tasks, expected, strict=True):
        given = [each["result"][0]["value"]["choices"] for each in task.get("annotations", [])]
        assert given == ([[label]] if label else [])
        assert [task["data"]["picked_from"], task["data"]["checksum"]] == carried


def test_after_fair_picks_the_rest_of_the_audit_judges_the_present_model(draw, pick, report):
    draw(30)
    pick(15)
    found = report("later.csv labels.csv")
    assert found["n_audited"] == len({*picked("audit.csv")} - {*picked("later.csv")}) < 30
    assert (found["n_unlabelled"], found["n_later_labels"]) == (39, 0)
    assert found["history"][-1]["n_labels"] == 21


def test_an_audit_that_was_held_back_judges_the_model_of_its_draw(skactive, draw, report):
    draw(20)
    fresh = report()
    line = "query photos --labels labels.csv -n 30 --exclude audit.csv -o later.csv"
    assert "Give it as --audit instead" in skactive(line).err
    assert {row["picked_from"] for row in fill("later.csv")} == {""}
    assert not {*picked("later.csv")} & {*picked("audit.csv")}
    for labels in ("labels.csv later.csv", "later.csv labels.csv"):
        found = report(labels)
        assert figures_of(found) == figures_of(fresh)
        assert found["n_later_labels"] == 30
        assert AS_AT_THE_DRAW in found["notes"]
        assert "without the 30 later labels" in found["printed"]


def test_labels_that_cannot_be_told_apart_are_refused(skactive, draw):
    draw(20)
    write_labels("labels.csv", [p for p in PATHS if p not in picked("audit.csv")], truth)
    line = "report photos --labels labels.csv --audit audit.csv -o a.json"
    assert "draw again" in skactive(line, status=1).err


@pytest.mark.parametrize(
    ("held_back", "picked_from"), [("out.csv", "all"), ("out.html", "all"), ("list.txt", "")]
)
def test_only_a_batch_of_picks_is_known_not_to_be_an_audit(skactive, pick, held_back, picked_from):
    Path("list.txt").write_text("red/20.bmp\n")
    if held_back != "list.txt":
        skactive(f"query photos --labels labels.csv -n 5 -o {held_back}")
    assert {row["picked_from"] for row in pick(5, f"--exclude {held_back}")} == {picked_from}


def test_free_labels_of_a_batch_that_nobody_filled_stay_in_the_audit(skactive, draw, report):
    draw(30)
    fresh = report()
    skactive("query photos --labels labels.csv -n 20 --audit audit.csv -o later.csv")
    table = sorted(rows("later.csv"), key=lambda row: row["label"])
    write_rows("later.csv", table)
    found = report("labels.csv later.csv")
    assert figures_of(found) == figures_of(fresh)
    assert "still blank" in found["notes"]


def test_a_stale_draw_is_not_pooled_with_a_fair_one(draw, pick, report):
    draw(20)
    pick(10, "--exclude audit.csv")
    labels = "labels.csv later.csv"
    draw(15, "new.csv", f"--labels {labels}")
    both = report(labels, "audit.csv new.csv")
    assert figures_of(both) == figures_of(report(labels, "new.csv"))
    assert "1 of the 2 draws cannot judge" in both["notes"]


def test_a_later_draw_differs_with_the_same_seed_and_fair_ones_are_pooled(draw, pick, report):
    first = draw(20)
    second = draw(20, "more.csv", "--labels labels.csv --audit audit.csv")
    assert {*picked("more.csv")} != {*picked("audit.csv")}
    names = {row["draw"] for row in first + second}
    assert len(names) == 2
    assert all(re.fullmatch("[a-z][a-z0-9-]*", name) for name in names)
    pick(5)
    left = {*picked("audit.csv"), *picked("more.csv")} - {*picked("later.csv")}
    assert report("labels.csv later.csv", "audit.csv more.csv")["n_audited"] == len(left)


def test_one_draw_counts_once_whether_it_is_repeated_or_shared_out(draw, report):
    table = draw(20)
    alone = report()
    draw(20, "again.csv")
    twice = report(audit="audit.csv again.csv")
    assert "same draw" in twice["notes"]
    write_rows("anna.csv", table[:7])
    write_rows("ben.csv", table[7:])
    shared = report(audit="anna.csv ben.csv")
    assert shared["notes"] == ""
    assert twice["accuracy"] == shared["accuracy"] == pytest.approx(alone["accuracy"])


@pytest.mark.parametrize(("n_drawn", "n_picked"), [(54, 30), (20, 46), (2, 52), (45, 44)])
def test_with_nearly_all_labelled_it_is_exact_only_if_the_audit_has_the_rest(
    skactive, draw, pick, report, n_drawn, n_picked
):
    draw(n_drawn)
    pick(n_picked)
    found = report("labels.csv later.csv")
    accuracy = found["accuracy"]
    expected = true_accuracy(skactive, "labels.csv later.csv")
    assert accuracy["low"] - 1e-9 <= expected <= accuracy["high"] + 1e-9
    is_census = found["n_audited"] == found["n_unlabelled"]
    assert (accuracy["low"] == accuracy["high"]) == is_census
    assert ("left to judge by" in found["notes"]) != is_census


def test_with_no_row_left_it_says_so(skactive, draw, report):
    drawn = draw(5)
    later = [row["path"] for row in drawn] + PATHS[10:20]
    write_rows("later.csv", [{"path": p, "label": truth(p), "picked_from": "all"} for p in later])
    found = report("labels.csv later.csv")
    assert "None of the audit's 5 images" in found["notes"]
    assert "Accuracy: can't say" in found["printed"]
    assert (found["accuracy"]["low"], found["accuracy"]["high"]) == (0, 1)
    skactive("report photos --labels labels.csv later.csv --audit audit.csv -o report.html")


def test_with_every_image_labelled_it_judges_the_model_of_the_draw(draw, pick, report):
    draw(20)
    fresh = report()
    pick(54)
    found = report("labels.csv later.csv")
    assert figures_of(found) == figures_of(fresh)
    assert "Every image has a label" in found["notes"]


def test_skipped_images_count_as_mistakes_and_may_be_anything(draw, report):
    table = draw(54)
    hard = {"label": "", "skipped": "yes"}
    write_rows(
        "audit.csv", [row | (hard if "red/3" in row["path"] else {"skipped": ""}) for row in table]
    )
    found = report()
    assert found["accuracy"] == pytest.approx({"estimate": 44 / 54, "low": 44 / 54, "high": 1})
    assert (found["n_audited"], found["n_skipped"]) == (44, 10)
    green = found["classes"]["green"]
    assert (green["count"]["low"], green["count"]["high"]) == (14, 24)
    assert (green["recall"]["low"], green["recall"]["high"]) == pytest.approx((12 / 22, 1))
    assert found["balanced_accuracy"]["low"] <= (2 + 12 / 22) / 3


def test_images_that_were_skipped_while_labelling_are_drawn_like_any_other(draw, report):
    skipped = [{"path": path, "label": "", "skipped": "yes"} for path in PATHS[30:40]]
    write_rows("skipped.csv", skipped)
    draw(54, options="--labels labels.csv skipped.csv")
    found = report("labels.csv skipped.csv")
    assert (found["n_audited"], found["n_skipped"]) == (54, 0)


@pytest.mark.parametrize("command", ["query -n 1 -o a.csv", "predict -o a.csv"])
def test_an_audit_given_as_labels_is_said_to_be_spent(skactive, draw, command):
    draw(20)
    printed = skactive(f"{command} photos --labels audit.csv")
    assert "spent" in printed.err
    assert "spent by training: 20" in printed.out


def test_a_users_own_weights_are_no_audit(skactive):
    write_rows("labels.csv", [row | {"weight": "2"} for row in rows("labels.csv")])
    assert skactive("query photos --labels labels.csv -n 1 -o a.csv").err == ""


def test_removed_and_renamed_images_leave_the_audit_fair(draw, pick, report):
    draw(30)
    pick(5)
    audited = next(path for path in picked("audit.csv") if path not in picked("later.csv"))
    Path("photos", audited).unlink()
    Path("photos", LABELLED[0]).unlink()
    Path("photos", picked("later.csv")[0]).rename("photos/moved.bmp")
    found = report("labels.csv later.csv")
    assert (found["n_later_labels"], found["history"][-1]["n_labels"]) == (0, 10)
    assert "1 of the audit's images are no longer in the folder" in found["notes"]


def test_added_images_may_be_right_or_wrong_until_another_draw(draw, report):
    draw(54)
    make_easy_folder([f"blue/new{n}.png" for n in range(6)])
    found = report()
    assert (found["accuracy"]["low"], found["accuracy"]["high"]) == pytest.approx(
        (44 / 60, 50 / 60)
    )
    assert "6 images were added" in found["notes"]
    draw(60, "new.csv")
    assert report(audit="audit.csv new.csv")["accuracy"]["low"] == pytest.approx(50 / 60)


def test_new_images_count_the_labelled_ones_too(draw, report):
    hard = PATHS[30:33]
    write_labels("labels.csv", [*LABELLED, *PATHS[2:20], *hard], truth)
    draw(33)
    found = report()
    new = found["new_images"]
    assert [*new] == [*FIGURES]
    assert new["accuracy"]["low"] < 50 / 60 < new["accuracy"]["high"]
    assert new["accuracy"]["estimate"] == pytest.approx(50 / 60, abs=0.1)
    assert new["classes"]["blue"]["count"] == found["classes"]["blue"]["count"]
    assert "On new images" in found["printed"]


def kept_in_the_label_file(drawn, later):
    """Write the file that ``skactive label`` keeps, with `later` labels and an audit in it."""
    blank = dict.fromkeys(["label", "picked_from", "audit_label", "audit_weight", "audit_draw"], "")
    table = {path: blank | {"label": truth(path)} for path in LABELLED}
    table |= {path: blank | {"label": truth(path), "picked_from": "all"} for path in later}
    for row in drawn:
        cells = {"label": row["label"], "weight": row["weight"], "draw": row["draw"]}
        table[row["path"]] = table.get(row["path"], blank) | {
            f"audit_{name}": cell for name, cell in cells.items()
        }
    write_rows("kept.csv", [{"path": path} | cells for path, cells in table.items()])


def test_an_audit_in_the_label_file_is_not_held_back_and_is_not_drawn_twice(draw, job_of):
    drawn = draw(20)
    kept_in_the_label_file(drawn, [])
    job = job_of("kept.csv")
    assert job.labels.taken == set(LABELLED)
    with job.trained("An audit") as learner:
        again = audit_picks(job, learner, 20)
    assert {pick.path for pick in again} != {row["path"] for row in drawn}
    assert [*again[0].extras] == ["weight", "draw", "checksum"]


def test_a_running_jobs_report_survives_removed_images(draw, job_of):
    drawn = draw(54)
    kept_in_the_label_file(drawn, PATHS[2:6])
    job = job_of("kept.csv")
    with job.prepared():
        for path in (*PATHS[30:40], LABELLED[0]):
            Path("photos", path).unlink()
        measured = measure_model(job)
        assert b"taken for" in measured.to_page()
    assert (measured.evaluation.n_audited, measured.evaluation.n_later_labels) == (50, 0)


@pytest.fixture
def released():
    """An audit that the first release drew, and the figures that it gave."""
    shutil.copy(DATA / "released_audit.csv", "audit.csv")
    return numbers(json.loads((DATA / "released_audit.json").read_bytes()))


def numbers(figures):
    if not isinstance(figures, dict):
        return [figures]
    return [number for value in figures.values() for number in numbers(value)]


def test_a_released_audit_gives_its_figures_fresh_and_after_it_was_held_back(report, released):
    assert numbers(figures_of(report())) == pytest.approx(released)
    assert report()["notes"] == ""
    later = [path for path in PATHS if path not in [*picked("audit.csv"), *LABELLED]][:25]
    write_labels("labels.csv", [*LABELLED, *later], truth)
    found = report()
    assert numbers(figures_of(found)) == pytest.approx(released)
    assert AS_AT_THE_DRAW in found["notes"]


def test_a_released_audit_is_refused_once_later_labels_are_sorted_in(skactive, released):
    later = [path for path in PATHS if path not in [*picked("audit.csv"), *LABELLED]][:25]
    write_labels("labels.csv", sorted([*LABELLED, *later]), truth)
    line = "report photos --labels labels.csv --audit audit.csv -o a.json"
    assert "draw again" in skactive(line, status=1).err


def test_a_released_audit_stays_fair_through_fair_picks(pick, report, released):
    pick(15)
    found = report("labels.csv later.csv")
    assert (found["n_later_labels"], found["n_unlabelled"]) == (0, 39)
