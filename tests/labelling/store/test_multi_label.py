"""The store with several labels an image. What was never answered is never absent."""

import json
import random
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from skactive._utils.class_sets import ClassSet, as_cell
from skactive.labelling import read_labels
from skactive.labelling._formats import LabelReader, Pick, agreed_answers, merge
from skactive.labelling._store import Edit, LabelStore, RefusedError, edits_to_import
from tests.labelling.running import rows, write_rows

FILE, JOURNAL = Path("labels.csv"), Path("labels.csv.journal")
PATHS = ["a.png", "b.png", "c.png"]
A, B, C = PATHS
pytestmark = pytest.mark.filterwarnings("ignore:.*older copy")


@pytest.fixture(autouse=True)
def photos(make_folder):
    return make_folder(PATHS)


def opened(multi_label=True, labeller=None, **reading):
    return LabelStore(FILE, LabelReader("photos", multi_label=multi_label, **reading), labeller)


def answer(store, path, cell, asked=None, step="", purpose="label"):
    """Answer as someone who has seen what the store has."""
    known = store.known
    was, was_asked = known.answers.get(path), known.asked.get(path)
    store.apply([Edit(path, cell, was, purpose, asked=asked, was_asked=was_asked)], step)


def said(store, path):
    """Return what is known of an image, once the store and every command are seen to agree."""
    says = {name: store.known.says(path, name) for name in store.classes()}
    for found in (read_labels("photos", FILE), merge(store.rows()[1])):
        read = ClassSet.of(found.labels.get(path, "(none)"), found.asked.get(path, ()))
        assert {name: read.says(name) for name in says} == says
    return {name: is_held for name, is_held in says.items() if is_held is not None}


def save(table, store, **cells):
    """Save an opened copy as a spreadsheet does, with these cells in the first row."""
    write_rows(FILE, [table[0] | cells, *table[1:]])
    store.settle()


def test_an_answer_is_kept_with_the_classes_that_it_is_about():
    store = opened(classes=["rust", "crack", "dent"])
    store.apply([Edit(A, " rust|crack "), Edit(B, "(none)", asked=["crack"]), Edit(C, False)])
    assert [(row["label"], row["asked_about"]) for row in rows(FILE)] == [
        ("crack|rust", "crack|dent|rust"),
        ("(none)", "crack"),
        ("", ""),
    ]
    assert store.known.answers == {A: "crack|rust", B: "(none)", C: False}
    assert store.classes() == {"rust": 1, "crack": 1, "dent": 0}
    assert (said(store, B), said(store, C)) == ({"crack": False}, {})


def test_the_flag_is_remembered_before_any_answer_and_without_the_journal():
    opened()
    store = opened(multi_label=False)
    assert store.multi_label
    store.apply([Edit(A, False)])
    JOURNAL.unlink()
    assert opened(multi_label=False).rows()[1].multi_label


def test_a_single_label_journal_has_nothing_new_in_it():
    opened(multi_label=False).apply([Edit(A, "cat")])
    with closing(sqlite3.connect(JOURNAL)) as database:
        state = json.loads(database.execute("SELECT json FROM state").fetchone()[0])
    assert "multi_label" not in state
    assert [*state["classes"]] == ["renames", "places", "relisted"]
    assert "asked_about" not in FILE.read_text()


def test_a_single_label_store_becomes_multi_label_and_its_steps_can_be_undone():
    single = opened(multi_label=False, classes=["cat", "dog", "fox"])
    single.apply([Edit(A, "cat"), Edit(B, "dog"), Edit(C, False)])
    single.apply([Edit(B, "cat", "dog")], "step")
    store = opened(classes=["cat", "dog", "fox", "owl"])
    assert store.known.answers == {A: "cat", B: "cat", C: False}
    assert said(store, A) == {"cat": True, "dog": False, "fox": False}
    store.undo("step")
    assert said(store, B) == {"cat": False, "dog": True, "fox": False}
    assert single.multi_label is False
    single.refresh()
    assert single.multi_label


def test_a_late_class_is_not_known_for_earlier_images_even_in_the_users_own_rows():
    FILE.write_text("path,label\na.png,crack\n")
    store = opened(classes=["crack", "rust"])
    answer(store, B, "(none)")
    store = opened(classes=["crack", "rust", "dent"])
    assert said(store, A) == {"crack": True, "rust": False}
    store = opened()
    answer(store, C, "hole")
    assert said(store, B) == {"crack": False, "rust": False}
    assert said(store, C) == {"crack": False, "rust": False, "hole": True}


def test_none_before_there_is_any_class_answers_none_of_them():
    store = opened()
    store.apply([Edit(A, "(none)"), Edit(B, "crack")])
    assert (store.known.answers[A], said(store, A)) == ("(none)", {})
    assert store.classes() == {"crack": 1}


def test_two_people_on_different_classes_are_no_conflict():
    store = opened()
    store.apply([Edit(A, "crack", asked=["crack"])])
    store.apply([Edit(A, "(none)", asked=["dent"]), Edit(A, "rust", asked=["rust"])])
    assert said(store, A) == {"crack": True, "dent": False, "rust": True}
    assert (len(rows(FILE)), store.notices) == (1, [])


@pytest.mark.parametrize("seen", [{}, {"was": "rust", "was_asked": ["rust"]}])
def test_an_unseen_answer_on_the_same_class_is_a_conflict_until_review(seen):
    anna, ben = opened(labeller="Anna"), opened(labeller="Ben")
    anna.apply([Edit(A, "rust", asked=["crack", "rust"])])
    ben.apply([Edit(A, "crack", asked=["crack"], **seen)])
    assert ben.known.conflicts == {A: ["crack|rust", "rust"]}
    assert (ben.known.answers[A], ben.known.says(A, "rust")) == (None, None)
    assert ben.who_said([A]) == {A: "Anna said rust, Ben said crack|rust"}
    assert "settle under Review" in ben.notices[0]
    ben.apply([Edit(A, "dent", asked=["dent"])])
    assert ben.known.conflicts == {A: ["crack|dent|rust", "dent|rust"]}
    ben.apply([Edit(A, "crack", purpose="review", asked=["crack"])])
    assert said(ben, A) == {"crack": True, "dent": True, "rust": True}
    assert len(rows(FILE)) == 1


def test_clearing_takes_only_the_asked_classes_and_only_what_was_seen():
    store = opened()
    store.apply([Edit(A, "crack|rust")])
    store.apply([Edit(A, False)])
    assert "That label stays" in store.notices[0]
    answer(store, A, False, ["crack"])
    assert said(store, A) == {"rust": True}
    answer(store, A, False)
    assert store.known.answers == {A: False}


def test_an_audit_is_answered_class_by_class_apart_from_the_labels():
    store = opened()
    store.add_audit([Pick(A, extras={"weight": "3", "draw": "d1"})])
    store.apply([Edit(A, "crack", purpose="audit", asked=["crack"])])
    store.apply([Edit(A, "(none)", "crack", "audit", asked=["rust"])])
    assert (store.known.audit, store.known.audit_asked) == ({A: "crack"}, {A: {"crack", "rust"}})
    assert said(store, A) == {}
    (audit,) = LabelReader("photos").read_all([FILE]).audits
    assert agreed_answers(audit) == {A: ClassSet.of("crack", ["crack", "rust"])}
    store.apply([Edit(A, "rust", purpose="audit", asked=["rust"])])
    assert store.known.audit == {A: None}
    assert agreed_answers(store.rows()[1].audits[0]) == {}
    store.apply([Edit(A, "rust", purpose="audit")])
    assert (store.known.audit, len(rows(FILE))) == ({A: "rust"}, 1)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"answer": "(none)|crack"}, "cannot be a class"),
        ({"answer": "crack", "asked": ["a|b"]}, "cannot be a class"),
        ({"answer": "crack", "asked": "crack"}, "not a list"),
        ({"answer": "rust|Crack"}, "Spell them alike"),
        ({"answer": "(none)", "asked": ["#N/A"]}, "error value"),
    ],
)
def test_what_could_not_be_read_back_is_refused(edit, message):
    store = opened()
    store.apply([Edit(A, "crack")])
    with pytest.raises(RefusedError, match=message):
        store.apply([Edit(B, **edit)])
    with pytest.raises(RefusedError, match="cannot be a class"):
        store.rename("crack", "(none)")


def test_a_merge_does_not_make_an_open_class_absent_and_can_be_undone():
    store = opened()
    answer(store, A, "dog", ["car", "dog"])
    answer(store, B, "van", ["van"])
    answer(store, C, "(none)")
    before = [said(store, path) for path in PATHS]
    store.rename("van", "car", "merge")
    after = [{"dog": True}, {"car": True}, {"car": False, "dog": False}]
    assert [said(store, path) for path in PATHS] == after
    store.undo("merge")
    assert [said(store, path) for path in PATHS] == before


def test_a_tab_and_a_spreadsheet_that_missed_renamings_are_read_under_the_new_names():
    store = opened()
    answer(store, A, "(none)", ["car", "dog"])
    answer(store, C, "van", ["van"])
    table = rows(FILE)
    store.rename("dog", "pup")
    store.rename("pup", "hound")
    store.rename("van", "car")
    store.apply([Edit(B, "(none)", asked=["van", "dog"])], n_renames_seen=0)
    save(table, store, label="owl")
    assert said(store, B) == {"hound": False}
    assert said(store, A) == {"hound": False, "owl": True}


def test_a_spreadsheets_change_and_a_later_answer_are_merged_class_by_class():
    store = opened()
    answer(store, A, "crack", ["crack", "rust"])
    table = rows(FILE)
    answer(store, A, "dent", ["dent", "hole"])
    for _ in range(2):  # It saves its change again each time.
        save(table, store, label="rust")
        assert said(store, A) == {"crack": False, "rust": True, "dent": True, "hole": False}


def test_a_spreadsheet_may_change_only_what_was_asked():
    store = opened()
    answer(store, A, "crack", ["crack", "dent", "rust"])
    table = rows(FILE)
    answer(store, A, "rust", ["rust", "hole"])
    save(table, store, asked_about="crack")
    assert said(store, A) == {"crack": True, "rust": True, "hole": False}


@pytest.mark.parametrize("is_named", [True, False], ids=["with its version", "without"])
def test_a_deleted_column_of_asked_classes_is_put_back(is_named):
    store = opened()
    answer(store, A, "crack", ["crack"])
    answer(store, B, "rust")
    gone = ("asked_about",) if is_named else ("asked_about", "version")
    save([{k: v for k, v in row.items() if not k.startswith(gone)} for row in rows(FILE)], store)
    assert said(store, A) == {"crack": True}
    assert [row["asked_about"] for row in rows(FILE)] == ["crack", "crack|rust"]


def test_a_spreadsheet_that_disagrees_with_a_later_answer_makes_a_conflict():
    store = opened()
    answer(store, A, "crack")
    table = rows(FILE)
    answer(store, A, "(none)", ["rust"])
    save(table, store, label="rust | crack")
    assert store.known.conflicts == {A: ["crack", "crack|rust"]}


def test_a_row_typed_into_an_older_copy_does_not_answer_a_later_class():
    store = opened()
    answer(store, A, "crack|rust")
    table = rows(FILE)
    answer(store, C, "dent")
    save([*table, dict.fromkeys(table[0], "") | {"path": B, "label": "rust"}], store)
    assert said(store, B) == {"crack": False, "rust": True}


def test_what_a_spreadsheet_does_to_names_is_undone_in_both_columns():
    store = opened()
    answer(store, A, "(none)", ["007"])
    answer(store, B, "007", ["007", "=x"])
    answer(store, C, "=x", ["=x"])
    assert rows(FILE)[2]["asked_about"] == "'=x"
    table = rows(FILE)
    table[1]["label"] = "7"
    save(table, store, asked_about="7")
    assert [said(store, path) for path in PATHS] == [
        {"007": False},
        {"007": True, "=x": False},
        {"=x": True},
    ]


@pytest.mark.filterwarnings("ignore:.*error value")
def test_an_error_value_is_no_class_and_its_image_can_be_answered():
    FILE.write_text("path,label\na.png,crack|#N/A\nb.png,rust\n")
    store = opened()
    assert (store.known.answers[A], rows(FILE)[1]["asked_about"]) == (None, "crack|rust")
    answer(store, A, "rust")
    assert said(store, A)["rust"]
    assert "crack|#N/A" in FILE.read_text()


def test_a_table_with_a_row_for_each_class_is_refused_untouched():
    text = "path,label\na.png,crack\na.png,rust\n"
    FILE.write_text(text)
    with pytest.raises(ValueError, match=r"row 2 is one of several rows.*--start-from"):
        opened()
    assert FILE.read_text() == text


def test_other_files_fill_in_only_what_is_open_and_never_a_later_class():
    def start_from(store):
        found = LabelReader("photos", multi_label=True).read_all([Path("old.csv")])
        with pytest.warns(UserWarning, match="1 images, such as c.png, keep their answers"):
            store.apply(edits_to_import(found, store))

    Path("old.csv").write_text("path,label\na.png,crack|rust\nb.png,(none)\nc.png,rust\n")
    store = opened()
    answer(store, A, "crack")
    answer(store, C, "(none)", ["rust"])
    start_from(store)
    answer(store, C, "dent", ["dent"])
    start_from(store)
    assert [said(store, path) for path in PATHS] == [
        {"crack": True, "rust": True},
        {"crack": False, "rust": False},
        {"dent": True, "rust": False},
    ]


@pytest.mark.filterwarnings("ignore:.*holds no labels")
@pytest.mark.parametrize("seed", range(6))
def test_any_run_of_answers_undoings_and_renamings_is_as_in_a_plain_table(seed):
    rng = random.Random(seed)
    store = opened()
    table = {path: {} for path in PATHS}
    history = []
    for step in map(str, range(30)):
        action = rng.choice(["answer"] * 5 + ["undo", "undo", "rename", "restart", "rebuild"])
        if action == "answer":
            path = rng.choice(PATHS)
            says = {name: rng.random() < 0.4 for name in rng.sample("pqrs", rng.randint(1, 3))}
            answer(store, path, as_cell(filter(says.get, says)), [*says], step)
            history.append((step, table))
            table = table | {path: table[path] | says}
        elif action == "undo" and history:
            name, table = history.pop()
            store.undo(name)
        elif action == "rename" and store.classes():
            old = rng.choice([*store.classes()])
            new = rng.choice([name for name in "pqrs" if name != old])
            sources = {old, new} & store.classes().keys()
            store.rename(old, new, step)
            history.append((step, table))
            table = {path: _merged(says, sources, new) for path, says in table.items()}
        elif action in ("restart", "rebuild") and FILE.exists():
            if action == "rebuild":
                JOURNAL.unlink()
                history = []
            store = opened(multi_label=False)
        if FILE.exists():
            assert {path: said(store, path) for path in PATHS} == table


def _merged(says, sources, new):
    others = {name: is_held for name, is_held in says.items() if name not in sources}
    parts = [says.get(name) for name in sources]
    return others | ({new: any(parts)} if any(parts) or None not in parts else {})
