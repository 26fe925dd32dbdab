"""The one label file that we write to, and that tabs, servers and spreadsheets share.

Each change is made under a lock to the file as it then is, and each row that it touches gets the
next edit number. A spreadsheet takes no lock, and may save a copy that it opened long ago. The
latest edits are then missing from it, and are put back.
"""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from filelock import FileLock

from skactive._utils.files import atomic_write
from skactive._utils.messages import collecting_warnings
from skactive.labelling._formats import (
    LabelReader,
    LabelRows,
    classes_of,
    is_used,
    read_bytes,
    unprotect,
)
from skactive.labelling._project._sheet import Sheet

Answer = str | Literal[False] | None
"""A class; ``False`` for a skipped image; ``None`` for no answer, or for answers that disagree."""

EDIT_NUMBER = "edit_number"
OUR_COLUMNS = "label", "skipped", "label_reviewed", "audit_label", "audit_weight"
SETTLING_SECONDS = 0.1  # A file that stays the same for this long is taken to be whole.
LOCK_SECONDS = 10  # How long to wait for another server's save.


class RefusedError(ValueError):
    """A change that would be no better if it were tried again."""


@dataclass(frozen=True)
class Edit:
    """A new answer, and the one that its author saw."""

    path: str
    answer: Answer
    was: Answer = None
    purpose: str = "label"


class LabelFile:
    """`answers`, `audit` and `conflicts` are replaced and never changed, so any thread may read."""

    def __init__(self, file: Path, reader: LabelReader) -> None:
        self.file = file
        self._reader = reader
        self._mutex = threading.RLock()
        real = file.resolve()
        self._lock = FileLock(real.with_name(f".{real.name}.lock"), timeout=LOCK_SECONDS)
        self.version = 0
        self.notices: list[str] = []
        self.answers: dict[str, Answer] = {}
        self.audit: dict[str, Answer] = {}
        self.conflicts: dict[str, list[str]] = {}
        self._replaced = defaultdict[str, set[str]](set)  # What an old copy may still say.
        self._stamp = self._stamp_now()
        self._data = read_bytes(file) if file.exists() else b""
        self._adopt(Sheet(file, self._data, reader))

    def refresh(self) -> None:
        """Take in what others have written."""
        if self._stamp_now() != self._stamp:
            self._change(lambda: ())

    def rows(self) -> tuple[int, LabelRows]:
        with self._mutex:
            return self.version, self._sheet.as_rows()

    def classes(self) -> dict[str, int]:
        """Count each class's labels. The order is that of the file, so each keeps its key."""
        counts = Counter(self.answers.values())
        names = [*(self._reader.classes or ()), *counts, *self.audit.values()]
        return {name: counts[name] for name in names if isinstance(name, str)}

    def reviewed(self) -> set[str]:
        with self._mutex:
            sheet = self._sheet
            rows_of = sheet.rows_of
            return {path for path, rows in rows_of.items() if sheet.cell(rows[0], "label_reviewed")}

    def apply(self, edits: list[Edit]) -> None:
        """Return once the edits are on disk. Sending them again does no harm."""

        def change() -> list[str]:
            self._check_classes(edits)
            return [edit.path for edit in edits if self._apply(edit)]

        self._change(change)

    def start_audit(self, weights: Mapping[str, str]) -> None:
        def change() -> Iterable[str]:
            if self.audit:
                raise RefusedError(f"{self.file} has an audit already.")
            for path, weight in weights.items():
                self._write(path, {"audit_weight": weight})
            return weights

        self._change(change)

    def _change(self, change: Callable[[], Iterable[str]]) -> None:
        """Read, change and write. If that fails, what is held here is again what was last saved."""
        with self._mutex, self._lock:
            data, stamp = self._data, self._stamp
            try:
                restored = self._take_in()
                if paths := {*change(), *restored}:
                    self._save()
                    self._index(paths)
            except BaseException:
                with collecting_warnings():
                    self._data, self._stamp = data, stamp
                    self._adopt(Sheet(self.file, data, self._reader))
                raise
            if restored:
                self.notices.append(
                    f"{self.file.name} was saved over with an older copy, so the rows of "
                    f"{len(restored)} images were put back. Open it again before you edit it."
                )

    def _take_in(self) -> list[str]:
        """Read the file if it has changed, and put back the rows that it has lost."""
        if (stamp := self._stamp_now()) == self._stamp:
            return []
        time.sleep(SETTLING_SECONDS)
        if stamp != self._stamp_now():  # Another program is still writing.
            return self._take_in()
        self._stamp = stamp
        before = self._sheet
        if stamp is None:
            return [*before.rows_of]
        self._data = read_bytes(self.file)
        with collecting_warnings() as warnings:
            sheet = Sheet(self.file, self._data, self._reader)
        self.notices += [each for each in warnings if each not in self.notices]
        lost = _lost_rows(before, sheet)
        typed = {path: _labels(sheet, path) - self._replaced[path] for path in lost}
        self._adopt(sheet)
        for path, rows in lost.items():
            for count, at in enumerate(rows):
                values = {column: unprotect(before.cell(at, column)) for column in OUR_COLUMNS}
                is_beside = count or typed[path] - {values["label"]}
                self._write(path, values, [] if is_beside else None)
        return [*lost]

    def _apply(self, edit: Edit) -> bool:
        is_audit = self._is_for_audit(edit)
        if is_audit and edit.path not in self.audit:
            raise RefusedError(f"{edit.path} is not in the audit.")
        values = {"audit_label" if is_audit else "label": edit.answer or ""}
        values["skipped"] = "yes" if edit.answer is False else ""
        if edit.purpose == "review":
            values["label_reviewed"] = "yes"
        labels = _labels(self._sheet, edit.path, is_audit)
        settles = edit.purpose == "review" and len(labels) > 1
        others = labels - {edit.was, edit.answer}
        if settles or not others:
            self._write(edit.path, values)
            return True
        rows = self._sheet.rows_of[edit.path]
        if own := [at for at in rows if unprotect(self._sheet.cell(at, "label")) == edit.was]:
            self._write(edit.path, values, own)  # Of two answers, this changes only its author's.
            return True
        if edit.answer in labels:
            return False
        outcome = "That label stays"
        is_kept = bool(edit.answer) and not is_audit
        if is_kept:
            outcome = f"Both that and {edit.answer!r} are kept, for you to settle under Review"
            self._write(edit.path, values, [])
        self.notices.append(f"{edit.path} was labelled {min(others)!r} meanwhile. {outcome}.")
        return is_kept

    def _is_for_audit(self, edit: Edit) -> bool:
        """An image may have been on its way to a tab when the audit drew it."""
        is_drawn = edit.path in self.audit and not _labels(self._sheet, edit.path)
        return is_drawn or edit.purpose == "audit"

    def _check_classes(self, edits: list[Edit]) -> None:
        """Refuse a name that a command would refuse, or would not read as it is."""
        new = {edit.answer for edit in edits if isinstance(edit.answer, str)} - {*self.classes()}
        if not new:
            return
        answers, audit = dict(self.answers), dict(self.audit)
        for edit in edits:
            changed = audit if self._is_for_audit(edit) else answers
            changed[edit.path] = edit.answer
        after = [name for name in (*answers.values(), *audit.values(), *new) if name]
        places = {name: "The new label" if name in new else self.file.name for name in after}
        try:
            with collecting_warnings() as warnings:
                classes = classes_of(places, self._reader.classes)
        except ValueError as error:
            raise RefusedError(str(error)) from None
        for name, found in classes.items():
            if name != found:
                raise RefusedError(
                    warnings[0] if warnings else f"{name!r} would be read as {found!r}."
                )

    def _write(self, path: str, values: Mapping[str, str], rows: list[int] | None = None) -> None:
        """Write in these rows, by default all of the image's; or else in a new one."""
        self._last_edit += 1
        rows = self._sheet.rows_of.get(path) if rows is None else rows
        if rows:
            self._replaced[path] |= _labels(self._sheet, path)
        for at in rows or [self._sheet.add_row(path)]:
            self._sheet.write(at, path, {**values, EDIT_NUMBER: str(self._last_edit)})

    def _save(self) -> None:
        data = self._sheet.to_bytes()
        with atomic_write(self.file) as stream:
            stream.write(data)
            stream.flush()
            if self._stamp_now() != self._stamp:
                raise OSError(f"Another program is writing to {self.file}.")
        self._data, self._stamp = data, self._stamp_now()

    def _stamp_now(self) -> tuple[int, ...] | None:
        try:
            status = self.file.stat()
        except FileNotFoundError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns

    def _adopt(self, sheet: Sheet) -> None:
        self._sheet = sheet
        self._last_edit = _last_edit(sheet)
        self._index(sheet.rows_of, afresh=True)

    def _index(self, paths: Iterable[str], afresh: bool = False) -> None:
        answers: dict[str, Answer] = {} if afresh else dict(self.answers)
        audit: dict[str, Answer] = {} if afresh else dict(self.audit)
        conflicts: dict[str, list[str]] = {} if afresh else dict(self.conflicts)
        for path in sorted(paths, key=lambda path: self._sheet.rows_of[path][0]):
            entries = [entry for entry, _ in self._sheet.entries(path)]
            lacking: Answer = False if any(is_used(e) and e.skipped for e in entries) else None
            labels = _labels(self._sheet, path)
            conflicts.pop(path, None)
            if len(labels) > 1:
                conflicts[path] = sorted(labels)
            answers[path] = min(labels) if len(labels) == 1 else lacking
            if any(entry.is_audit for entry in entries):
                audit[path] = min(_labels(self._sheet, path, is_audit=True), default=lacking)
        if (answers, audit, conflicts) != (self.answers, self.audit, self.conflicts):
            self.answers, self.audit, self.conflicts = answers, audit, conflicts
            self.version += 1


def _labels(sheet: Sheet, path: str, is_audit: bool = False) -> set[str]:
    entries = (entry for entry, _ in sheet.entries(path) if entry.is_audit == is_audit)
    return {entry.label for entry in entries if entry.label and not entry.left_out}


def _edit_number(sheet: Sheet, at: int) -> int:
    whole = sheet.cell(at, EDIT_NUMBER).removesuffix(".0")  # As pandas writes it, beside gaps.
    return int(whole) if whole.isdecimal() else 0


def _lost_rows(before: Sheet, after: Sheet) -> dict[str, list[int]]:
    """Return the rows edited after the last edit that both have, unless a server has since."""
    old, new = (
        {(path, _edit_number(sheet, at)) for path, rows in sheet.rows_of.items() for at in rows}
        for sheet in (before, after)
    )
    last = max((number for _, number in old & new), default=0)
    latest = dict(sorted(new))
    lost = {
        path: [at for at in rows if _edit_number(before, at) > max(last, latest.get(path, 0))]
        for path, rows in before.rows_of.items()
    }
    return {path: rows for path, rows in lost.items() if rows}


def _last_edit(sheet: Sheet) -> int:
    return max(_edit_number(sheet, at) for at in range(len(sheet.rows)))
