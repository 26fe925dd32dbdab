"""Labels, undos, renames, tabs, saves, moves and kills, in any order, against a plain account.

Each answer is a class of its own, so the account has one rule: an answer replaces those that its
author saw, and no others.
"""

import csv
import io
import itertools
import shutil
import tempfile
import time
import warnings
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from skactive.labelling import read_labels
from skactive.labelling._formats import LabelReader
from skactive.labelling._store import Edit, LabelStore

N_PICTURES = 4
PICTURES = st.integers(0, N_PICTURES - 1)
TABS = st.integers(0, 1)


class Clock:
    """Time that passes only when something waits."""

    now = 0.0
    time = staticmethod(time.time)

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += max(seconds, 0.9)


class Tab:
    def __init__(self):
        self.seen = defaultdict(set)
        self.paths = {}
        self.steps = []


class Job(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.exits = ExitStack()
        self.exits.enter_context(warnings.catch_warnings(action="ignore"))
        self.clock = Clock()
        for module in ("_watched_file", "_mirror", "_reading"):
            self.exits.enter_context(
                mock.patch(f"skactive.labelling._store.{module}.time", self.clock)
            )
        for wait, seconds in {"SETTLE_SECONDS": 1, "SHORT_SAVE_SECONDS": 4}.items():
            self.exits.enter_context(
                mock.patch(f"skactive.labelling._store._watched_file.{wait}", seconds)
            )
        root = Path(self.exits.enter_context(tempfile.TemporaryDirectory()))
        self.folder, self.file = root / "photos", root / "labels.csv"
        self.folder.mkdir()
        self.paths = [f"{number}.png" for number in range(N_PICTURES)]
        for number, path in enumerate(self.paths):
            (self.folder / path).write_text(f"picture {number}")
        self.names = (f"née{number}" for number in itertools.count())
        self.labels = defaultdict(set)
        self.notes = {}
        self.last_step = {}
        self.renamed = {}
        self.copies = []
        self.servers = [self.start(), self.start()]
        self.checksums = [self.servers[0].checksum(path) for path in self.paths]
        self.tabs = [Tab(), Tab()]
        for tab in range(2):
            self.look(tab)

    def teardown(self):
        self.exits.close()

    def start(self):
        return LabelStore(self.file, LabelReader(self.folder))

    def today(self, name):
        return self.today(self.renamed[name]) if name in self.renamed else name

    def as_today(self, names):
        return {*map(self.today, names)}

    @rule(tab=TABS)
    def look(self, tab):
        self.servers[tab].refresh()
        self.tabs[tab].seen = defaultdict(set, {p: set(each) for p, each in self.labels.items()})
        self.tabs[tab].paths = [*self.paths]
        self.tabs[tab].n_renames = len(self.renamed)

    @rule(tab=TABS, picture=PICTURES, is_killed=st.booleans())
    def label(self, tab, picture, is_killed=False):
        view, name = self.tabs[tab], next(self.names)
        was = min(view.seen[picture], default=None)
        edit = Edit(view.paths[picture], name, was, checksum=self.checksums[picture])
        with ExitStack() as stack:
            if is_killed:  # Between the journal and the file.
                stack.enter_context(
                    mock.patch("skactive.labelling._store._mirror.Mirror.write_file")
                )
            self.servers[tab].apply([edit], name, view.n_renames)
        if is_killed:
            self.servers[tab] = self.start()
        before, step_before = self.labels[picture], self.last_step.get(picture)
        self.labels[picture] = self.labels[picture] - {self.today(was)} | {name}
        self.last_step[picture] = name
        view.seen[picture] = view.seen[picture] - {was} | {name}
        view.steps.append((name, picture, before, step_before, self.labels[picture]))

    @rule(tab=TABS)
    def undo(self, tab):
        if self.tabs[tab].steps:
            step, picture, before, step_before, after = self.tabs[tab].steps.pop()
            self.servers[tab].undo(step)
            if self.last_step.get(picture) == step and self.labels[picture] == self.as_today(after):
                self.labels[picture] = self.as_today(before)
                self.last_step[picture] = step_before

    @rule(tab=TABS, picture=PICTURES)
    def rename(self, tab, picture):
        if self.labels[picture]:
            old, new = min(self.labels[picture]), next(self.names)
            self.servers[tab].rename(old, new)
            self.renamed[old] = new
            self.labels[picture] = self.as_today(self.labels[picture])
            self.look(tab)

    @rule(one=PICTURES, other=PICTURES)
    def move(self, one, other):
        """Swap two pictures' names; or give one a new name, and its old one to a new picture."""
        new = f"{next(self.names)}.png"
        (self.folder / self.paths[one]).rename(self.folder / new)
        if one == other:
            (self.folder / self.paths[one]).write_text(new)
            self.paths[one] = new
        else:
            shutil.move(self.folder / self.paths[other], self.folder / self.paths[one])
            (self.folder / new).rename(self.folder / self.paths[other])
            self.paths[one], self.paths[other] = self.paths[other], self.paths[one]
        for server in self.servers:
            server.follow_images()

    @precondition(lambda self: self.file.exists())
    @rule()
    def open_a_copy(self):
        self.copies.append(self.rows())

    @precondition(lambda self: self.copies)
    @rule(
        which=st.integers(0, 3),
        picture=PICTURES,
        change=st.sampled_from(["nothing", "label", "note"]),
        form=st.sampled_from([(",", "utf-8"), (";", "cp1252"), ("\t", "utf-16")]),
        is_sorted=st.booleans(),
        how=st.sampled_from(["at once", "slowly", "with no server"]),
    )
    def save_a_copy(self, which, picture, change, form, is_sorted, how):
        header, *rows = self.copies[which % len(self.copies)]
        table = [dict(zip(header, row, strict=True)) for row in rows]
        own = [row for row in table if row["image_checksum"] == self.checksums[picture]]
        if own and change == "label" and own[0]["label"]:
            old, own[0]["label"] = own[0]["label"], next(self.names)
            self.labels[picture] = self.labels[picture] - {self.today(old)} | {own[0]["label"]}
        elif own and change == "note" and self.labels[picture]:
            self.notes[picture] = next(self.names)
            for row in own:
                row["note"] = self.notes[picture]
        text = io.StringIO()
        writer = csv.DictWriter(text, dict.fromkeys([*header, "note"]), delimiter=form[0])
        writer.writeheader()
        writer.writerows(sorted(table, key=lambda row: row["path"])[::-1] if is_sorted else table)
        data = text.getvalue().encode(form[1])
        with self.file.open("wb", buffering=0) as stream:
            for part in data.splitlines(keepends=True) if how == "slowly" else [data]:
                if how == "slowly":
                    self.servers[0].refresh()
                    self.clock.now += 0.3
                    self.servers[0].refresh()
                stream.write(part)
        if how == "with no server":
            self.nothing_is_lost_or_misplaced()
            self.servers = [self.start(), self.start()]
        for server in self.servers:
            server.settle()

    @precondition(lambda self: self.file.exists())
    @rule(picture=PICTURES)
    def delete_rows_of_a_fresh_copy(self, picture):
        header, *rows = self.rows()
        kept = [row for row in rows if self.checksums[picture] not in row]
        with self.file.open("w", newline="", encoding="utf-8") as stream:
            csv.writer(stream).writerows([header, *kept])
        self.labels[picture] = set()
        self.notes.pop(picture, None)
        self.last_step.pop(picture, None)
        self.copies.clear()  # An older one that changed these rows would rightly bring them back.
        for server in self.servers:
            server.settle()

    def rows(self):
        data = self.file.read_bytes()
        for encoding in ("utf-8-sig", "utf-16" if b"\0" in data else "cp1252"):
            try:
                text = data.decode(encoding)
                break
            except UnicodeError:
                continue
        delimiter = text[len("path")]
        return [*csv.reader(io.StringIO(text), delimiter=delimiter)]

    @invariant()
    def nothing_is_lost_or_misplaced(self):
        if self.file.exists():
            found = read_labels(self.folder, self.file)
            classes = {path: {name} for path, name in found.labels.items()}
            classes |= {path: set(names) for path, names in found.conflicting.items()}
            assert classes == {self.paths[p]: each for p, each in self.labels.items() if each}

    @invariant()
    def the_file_and_the_servers_agree(self):
        for server in self.servers:
            server.refresh()
            known = server.known
            for picture, names in self.labels.items():
                path = self.paths[picture]
                assert set(known.conflicts.get(path, [known.answers.get(path)])) - {None} == names
        header, *rows = self.rows() if self.file.exists() else [[]]
        table = [dict(zip(header, row, strict=True)) for row in rows]
        for picture, path in enumerate(self.paths):
            own = [row for row in table if row["path"] == path]
            assert {row["label"] for row in own} - {""} == self.labels[picture]
            notes = {row.get("note", "") for row in own} - {""}
            assert notes == ({self.notes[picture]} if picture in self.notes else set())


TestJob = Job.TestCase
TestJob.settings = settings(max_examples=30, stateful_step_count=25)
