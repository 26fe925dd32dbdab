import errno
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest

from skactive.labelling import read_labels
from skactive.labelling._formats import Pick
from skactive.labelling._formats._label_reader import LabelReader
from skactive.labelling._store import Edit, LabelStore, RefusedError
from skactive.labelling._store._journal import Journal
from tests.labelling.running import rows

FILE = Path("labels.csv")
PATHS = ["a.png", "b.png", "c.png", "day 1/d.png", "=e;é.png"]


@pytest.fixture(autouse=True)
def photos(make_folder):
    return make_folder(PATHS)


def opened(**reading):
    return LabelStore(FILE, LabelReader("photos", **reading))


def on_disk():
    return read_labels("photos", FILE).labels


def test_answers_are_read_by_every_command_and_by_the_next_server():
    answers = {"=e;é.png": "=SUM(1, 2)", "b.png": 'say "é"', "day 1/d.png": False, "a.png": "cat"}
    labels = opened()
    assert not FILE.exists()
    labels.apply([Edit(path, answer) for path, answer in answers.items()])
    found = read_labels("photos", FILE)
    assert found.labels == {path: answer for path, answer in answers.items() if answer}
    assert found.skipped == {"day 1/d.png"}
    assert not any(cell.startswith("=") for row in rows(FILE) for cell in row.values())
    assert opened().known.answers == answers
    assert [*opened().classes()] == ["=SUM(1, 2)", 'say "é"', "cat"]


def test_a_label_is_changed_and_cleared_in_its_own_row():
    labels = opened()
    labels.apply([Edit("a.png", "cat"), Edit("b.png", "cat"), Edit("c.png", False)])
    labels.apply(
        [Edit("a.png", "dog", "cat"), Edit("b.png", None, "cat"), Edit("c.png", "cat", False)]
    )
    found = [(row["path"], row["label"], row["skipped"]) for row in rows(FILE)]
    assert found == [("a.png", "dog", ""), ("b.png", "", ""), ("c.png", "cat", "")]


@pytest.mark.filterwarnings("ignore:.*(matches no image|Windows-1252)")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(("delimiter", "newline"), [(",", "\n"), (";", "\r\n"), ("\t", "\r\n")])
def test_a_users_own_columns_and_rows_survive(encoding, delimiter, newline):
    def table(*lines):
        return newline.join(lines).replace("|", delimiter).encode(encoding)

    own = ['"two\nlines, café"|cat|a.png|007', "=1+1|dog|gone.png|1.50"]
    FILE.write_bytes(table("Note|Species|File|Count", *own, "look again||photos/B.PNG|3"))
    opened().apply([Edit("b.png", "dog"), Edit("c.png", "cat")])
    version = FILE.read_bytes().decode(encoding).split(delimiter)[5]
    a, b, c = (opened().checksum(f"{name}.png") for name in "abc")
    assert FILE.read_bytes() == table(
        f"Note|Species|File|Count|image_checksum|{version}|picked_from|edit_number",
        f"{own[0]}|{a}|||",
        f"{own[1]}||||",
        f"look again|dog|photos/B.PNG|3|{b}||all|1",
        f"|cat|c.png||{c}||all|2",
        "",
    )


@pytest.mark.filterwarnings("ignore:.*Windows-1252")
def test_a_name_that_the_encoding_lacks_makes_the_file_unicode():
    FILE.write_bytes("path,label\na.png,café\n".encode("cp1252"))
    opened().apply([Edit("b.png", "кот")])
    assert on_disk() == {"a.png": "café", "b.png": "кот"}


@pytest.mark.parametrize(
    "text",
    [
        "path,cat,dog\na.png,1,0\n",
        "path,label\na.png,cat\nlabel;path\ndog;b.png\n",
        "file,label\nd.png,cat\n",
        '[{"image": "a.png"}]',
    ],
)
def test_a_file_that_rows_cannot_be_added_to_is_refused(text):
    FILE.write_text(text)
    with pytest.raises(ValueError, match="--start-from"):
        opened()


def test_servers_that_write_at_once_lose_nothing(make_folder):
    make_folder(paths := [f"{number}.png" for number in range(12)])
    servers = [opened(), opened()]
    with ThreadPoolExecutor(4) as threads:
        edits = ([Edit(path, "cat")] for path in paths)
        [*threads.map(LabelStore.apply, servers * 6, edits)]
    assert on_disk() == dict.fromkeys(paths, "cat")


def test_two_answers_for_one_image_are_both_kept_until_a_review_settles_them():
    first, second = opened(), opened()
    first.apply([Edit("a.png", "cat"), Edit("b.png", "cat")])
    for _ in range(2):  # As when an answer is lost on the way, and the page sends again.
        second.apply([Edit("a.png", "dog"), Edit("b.png", False)])
    assert [(row["path"], row["label"]) for row in rows(FILE)] == [
        ("a.png", "cat"),
        ("b.png", "cat"),
        ("a.png", "dog"),
    ]
    assert second.known.conflicts == {"a.png": ["cat", "dog"]}
    assert "b.png was labelled 'cat' meanwhile" in second.notices[1]
    first.apply([Edit("a.png", "dog", purpose="review")])
    assert on_disk() == {"a.png": "dog", "b.png": "cat"}
    assert opened().known.reviewed.keys() == {"a.png"}


def test_a_spreadsheets_old_copy_keeps_its_edits_and_loses_none_of_ours():
    labels = opened()
    labels.apply([Edit(path, "cat") for path in PATHS[:3]])
    sheet = pd.read_csv(FILE)
    labels.apply([Edit("b.png", "dog", "cat"), Edit("c.png", "dog", "cat"), Edit(PATHS[3], "cat")])
    sheet.assign(label=["bird", "cat", "fish"], note="mine")[::-1].to_csv(FILE, index=False)
    labels.settle()
    with pytest.warns(UserWarning, match="Conflicting"):
        found = read_labels("photos", FILE)
    assert found.labels == {"a.png": "bird", "b.png": "dog", PATHS[3]: "cat"}
    assert found.conflicting == {"c.png": ["dog", "fish"]}
    assert [row["note"] for row in rows(FILE)] == ["mine"] * 3 + [""] * 2
    assert "3 of its rows were put back" in labels.notices[-1]


def test_an_old_copy_is_noticed_even_if_another_server_has_added_to_it():
    first, second = opened(), opened()
    first.apply([Edit("a.png", "cat")])
    old = FILE.read_bytes()
    second.apply([Edit("b.png", "dog")])
    FILE.write_bytes(old)
    first.apply([Edit("c.png", "cat")])
    first.apply([Edit("a.png", "dog", "cat")])
    second.settle()
    assert on_disk() == {"a.png": "dog", "b.png": "dog", "c.png": "cat"}


def test_taking_back_one_of_two_answers_leaves_the_other():
    labels = opened()
    for edit in (Edit("a.png", "cat"), Edit("a.png", "dog"), Edit("a.png", None, "dog")):
        labels.apply([edit])
    assert on_disk() == {"a.png": "cat"}


def test_a_spreadsheets_fresh_copy_is_obeyed():
    labels = opened()
    labels.apply([Edit(path, "cat") for path in PATHS[:3]])
    labels.apply([Edit("b.png", "dog", "cat")])
    pd.read_csv(FILE).assign(label="cat")[1:].to_csv(FILE, index=False)
    labels.settle()
    assert labels.known.answers == on_disk() == {"b.png": "cat", "c.png": "cat"}


def test_a_file_that_is_deleted_meanwhile_comes_back():
    FILE.write_text("path,label,note\na.png,cat,mine\n")
    labels = opened()
    FILE.unlink()
    labels.apply([Edit("b.png", "dog")])
    labels.settle()
    assert [(row["label"], row["note"]) for row in rows(FILE)] == [("cat", "mine"), ("dog", "")]


def test_a_file_that_is_spoilt_meanwhile_is_left_for_its_owner_to_mend():
    labels = opened()
    labels.apply([Edit("a.png", "cat")])
    FILE.write_text(spoilt := (whole := FILE.read_text()) + 'b.png,"dog\nc.png,cat\n')
    labels.settle()
    labels.apply([Edit("c.png", "dog")])
    assert FILE.read_text() == spoilt
    assert "quote" in labels.problem
    FILE.write_text(whole)
    labels.settle()
    assert labels.problem is None
    assert [row["label"] for row in rows(FILE)] == ["cat", "dog"]


@pytest.mark.parametrize(
    ("failing", "error", "advice"),
    [
        ("os.fsync", OSError(errno.ENOSPC, "No space left on device"), "No space"),
        ("pathlib.Path.replace", PermissionError(errno.EACCES, "Access is denied"), "Close it"),
    ],
)
def test_labels_are_safe_while_the_file_cannot_be_written(failing, error, advice):
    labels = opened()
    labels.apply([Edit("a.png", "cat")])
    with mock.patch(failing, side_effect=error):
        labels.apply([Edit("b.png", "dog")])
        assert advice in labels.problem
        assert [row["label"] for row in rows(FILE)] == ["cat"]
        assert on_disk() == opened().known.answers == {"a.png": "cat", "b.png": "dog"}
    labels.refresh()
    assert labels.problem is None
    assert [row["label"] for row in rows(FILE)] == ["cat", "dog"]


def test_a_label_that_the_journal_cannot_take_is_not_taken():
    labels = opened()
    labels.apply([Edit("a.png", "cat")])
    full = OSError("database or disk is full")
    with (
        mock.patch.object(Journal, "keep_step", side_effect=full),
        pytest.raises(OSError, match="full"),
    ):
        labels.apply([Edit("b.png", "dog")])
    labels.apply([Edit("c.png", "dog")])
    assert labels.known.answers == on_disk() == {"a.png": "cat", "c.png": "dog"}


@pytest.mark.parametrize(
    ("name", "classes", "reason"),
    [
        ("Cat", None, "Spell them alike"),
        ("#N/A", None, "error value"),
        ("cat;dog", None, "several classes"),
        ("1.0", None, "would be read as '1'"),
        ("dog", ["cat", "1"], "not one of the classes"),
    ],
)
def test_a_name_that_commands_would_not_read_is_refused(name, classes, reason):
    labels = opened(classes=classes)
    labels.apply([Edit("a.png", "cat"), Edit("b.png", "1")])
    with pytest.raises(RefusedError, match=reason):
        labels.apply([Edit("c.png", name)])
    assert on_disk() == {"a.png": "cat", "b.png": "1"}


def test_a_class_can_be_renamed_by_case_alone():
    labels = opened()
    labels.apply([Edit("a.png", "Cat"), Edit("b.png", "Cat")])
    labels.rename("Cat", "cat")
    assert labels.classes() == {"cat": 2}


def draw(name, *paths):
    return [Pick(path, extras={"draw": name, "weight": "2.0000"}) for path in paths]


def test_an_audits_labels_are_kept_apart_until_an_image_is_picked():
    labels = opened()
    labels.apply([Edit("a.png", "cat"), Edit("c.png", False)])
    labels.add_audit(draw("first", "b.png", "c.png"))
    labels.apply([Edit("b.png", "dog", purpose="audit")])
    assert opened().known.audit == {"b.png": "dog", "c.png": None}  # Skipped, but not in the audit.
    assert on_disk() == {"a.png": "cat"}
    labels.apply([Edit("b.png", "dog")])
    assert opened().known.audit == {"c.png": None}
    assert on_disk() == {"a.png": "cat", "b.png": "dog"}
    with pytest.raises(RefusedError, match="not in the audit"):
        labels.apply([Edit("a.png", "dog", purpose="audit")])


def test_an_image_may_be_in_several_draws_with_one_answer():
    labels = opened()
    labels.add_audit(draw("first", "a.png", "b.png"))
    labels.apply([Edit("b.png", "dog", purpose="audit"), Edit("a.png", False, purpose="audit")])
    labels.add_audit(draw("second", "b.png", "c.png"))
    for rows_read in (labels.rows()[1], LabelReader("photos").read_all([FILE])):
        found = [[(e.draw, e.name, e.label, e.skipped) for e, _ in d] for d in rows_read.audits]
        assert found == [
            [("first", "a.png", "", True), ("first", "b.png", "dog", False)],
            [("second", "b.png", "dog", False), ("second", "c.png", "", False)],
        ]


def test_a_file_with_no_rows_can_be_read_beside_its_new_journal():
    FILE.write_text("path,label\n")
    opened()
    with pytest.warns(UserWarning, match="holds no labels"):
        assert on_disk() == {}
