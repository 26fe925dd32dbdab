"""What a server does with its labels."""

import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from skactive._utils.files import file_state
from skactive._utils.messages import collecting_warnings, warn
from skactive.labelling._formats import (
    LabelReader,
    LabelRows,
    NewNames,
    Pick,
    as_checksum,
    tidy,
    without_audits,
)
from skactive.labelling._store._class_edits import answered_by_class, spelt_out
from skactive.labelling._store._classes import check_names
from skactive.labelling._store._edits import Edit, RefusedError, answered, drawn, undone
from skactive.labelling._store._journal import (
    Change,
    Journal,
    Step,
    open_journal,
    read_finishing,
    reading_journal,
)
from skactive.labelling._store._known import Known
from skactive.labelling._store._mirror import Mirror
from skactive.labelling._store._outside_saves import join
from skactive.labelling._store._pictures import Key, Pictures, is_present, keys_of
from skactive.labelling._store._record import (
    CHECKSUM,
    NAMING_CLASSES,
    PATH,
    Cells,
    Record,
)
from skactive.labelling._store._row_answers import names_in, renamed, with_asked
from skactive.labelling._store._side_files import journal_of, keep_copy


class LabelStore:
    """The labels of one folder, shared by threads, tabs, servers and spreadsheets.

    A method that changes them returns once the change is in the journal. Its `step` is a name that
    its author has made for it: the same step is not done twice, and `undo` takes it back.

    Attributes
    ----------
    known : Known
        The answers, by the images' paths of today.
    version : int
        It rises whenever `known` or `rows` may have changed.
    renames : list of [old, new]
        Every renaming of a class, in order. One that was undone may read [old, old].
    declared : list of str or None
        The classes that the user listed, after those renamings.
    places : dict of str to int
        Each class's place among the keys, from 0, which it keeps for as long as it is in use.
    """

    def __init__(self, file: Path, reader: LabelReader, labeller: str | None = None) -> None:
        self.file = file
        self._labeller = tidy(labeller or "")
        self.known = Known()
        self.version = 0
        self._reader = reader
        self._mutex = threading.RLock()
        self._indexed: Pictures | None = None
        self._touched: list[Key] = []
        self._image_states = {path: self._state_of(path) for path in reader.matcher.paths}
        open_journal(file, reader.matcher.checksums)
        _start_afresh_if_deleted(file, reader)
        self._mirror = Mirror(file, reader)
        self.notices = self._mirror.notices
        with self._changing():
            pass

    @property
    def multi_label(self) -> bool:
        """Whether an image may have several labels. Once it may, the store remembers that."""
        return self.known.multi_label

    @property
    def problem(self) -> str | None:
        """Why the file cannot be written just now. The journal takes answers all the same."""
        return self._mirror.read_problem or self._mirror.write_problem

    def checksum(self, path: str) -> str:
        """Return that of the picture that is at a path now; nothing, if there is none."""
        return self._reader.matcher.checksums.of(path)

    def classes(self) -> dict[str, int]:
        """Count each class's labels. One that is only listed, disputed or audited has 0."""
        return _counts(self.declared, self.known)

    def rows(self) -> tuple[int, LabelRows, list[list[str]]]:
        """Return the version, its rows as every command reads them, and its `renames`."""
        with self._mutex:
            self.refresh()
            own, draws = without_audits(self._mirror.pictures.matched(self._mirror.class_of))
            return self.version, LabelRows([own], draws, set(), self.multi_label), self.renames

    def who_said(self, paths: Iterable[str]) -> dict[str, str]:
        """Return, for each image, its classes and who gave them, in words."""
        with reading_journal(self.file) as journal:
            givers = {path: journal.who_said(path) if journal else {} for path in paths}
        return {
            path: ", ".join(f"{who} said {name}" for name, who in found.items())
            for path, found in givers.items()
        }

    def finishing(self) -> str:
        return read_finishing(self.file)[0]

    def keep_finishing(self, text: str, in_place_of: str) -> bool:
        """Replace what ``--finish`` has kept, unless another server has since. Return whether."""
        with self._changing() as journal:
            is_unchanged = journal.finishing() == in_place_of
            if is_unchanged:
                journal.keep_finishing(text)
        return is_unchanged

    def refresh(self) -> None:
        """Take in what others have written. A save that may still be going on is left for later."""
        with self._mutex:
            if self._mirror.is_behind:
                with self._changing():
                    pass

    def settle(self) -> None:
        """As `refresh`, but wait for any save to end."""
        self.refresh()
        while self._mirror.has_save:
            self._mirror.pause()
            self.refresh()

    def follow_images(self) -> None:
        """List the folder again."""
        self._list_images()
        self.refresh()

    def apply(
        self, edits: Sequence[Edit], step: str = "", n_renames_seen: int | None = None
    ) -> None:
        """Keep some answers. Their names are as they were after `n_renames_seen` renamings."""
        with self._changing_pictures(edits) as (journal, places):
            if journal.step(step):
                return
            classes = journal.state.classes
            n_seen = len(classes.renames) if n_renames_seen is None else n_renames_seen
            edits = self._checked(edits, classes.new_names(n_seen))
            changes = []
            for edit, (key, new_row) in zip(edits, places, strict=True):
                journal.state.last_edit += 1
                before = self._mirror.pictures[key] or [new_row]
                record, notice = self._answered(before, edit, journal.state.last_edit)
                changes.append(self._set(journal, key, record, edit.purpose))
                if notice:
                    self.notices.append(notice)
            journal.keep_step(step, Step(changes, len(self.renames)))

    def add_audit(self, picks: Sequence[Pick]) -> None:
        """Add a draw to the audit. Each pick's extras have its ``weight`` and ``draw``."""
        edits = [Edit(pick.path, None, checksum=pick.extras.get("checksum", "")) for pick in picks]
        with self._changing_pictures(edits) as (journal, places):
            for pick, (key, new_row) in zip(picks, places, strict=True):
                record = self._mirror.pictures[key] or [new_row]
                record = drawn(record, pick.extras["draw"], pick.extras["weight"])
                self._set(journal, key, record, "draw")

    def rename(self, old: str, new: str, step: str = "") -> None:
        """Rename a class everywhere. If `new` is a class already, the two are merged."""
        with self._changing() as journal:
            if journal.step(step) or old == new:
                return
            is_merge = new in self.classes()
            changes = self._rename(journal, old, new)
            n_renames = len(journal.state.classes.renames)
            kind = "merge" if is_merge else "rename"
            journal.keep_step(step, Step(changes if is_merge else [], n_renames, kind))

    def undo(self, step: str) -> None:
        """Take back a step, on the images that nobody has answered since."""
        with self._changing() as journal:
            done = journal.step(step)
            if done is None or done.kind == "undone":
                return
            journal.keep_step(step, Step([], done.n_renames, "undone"))
            classes = journal.state.classes
            later = classes.new_names(done.n_renames)
            if done.kind == "rename":
                old, new = classes.renames[done.n_renames - 1]
                self._rename(journal, later.of(new), old)
            elif done.kind == "merge":
                classes.unmerge(done.n_renames - 1, self._reader.classes)
                journal.new_version()
            self._undo_changes(journal, [change for change in done.changes if change[1]], later)

    def _checked(self, edits: Sequence[Edit], names: NewNames) -> list[Edit]:
        """Return the edits under today's names, unless one would add a class that cannot be."""
        if self.multi_label:
            edits = [*spelt_out(edits, names, self.classes())]
            given = {name for edit in edits if edit.answer for name in edit.asked or ()}
        else:
            edits = [edit.with_names(names) for edit in edits]
            given = {edit.answer for edit in edits if edit.answer}
        check_names(given, self.classes(), self.declared, self.multi_label)
        return edits

    def _answered(self, record: Record, edit: Edit, number: int) -> tuple[Record, str]:
        if self.multi_label and edit.purpose != "not":
            return answered_by_class(record, edit, number, self._mirror.class_of)
        return answered(record, edit, number)

    def _undo_changes(self, journal: Journal, changes: list[Change], names: NewNames) -> None:
        keys = keys_of([after[0] for _, after in changes], self._reader.matcher)
        for key, (before, after) in reversed([*zip(keys, changes, strict=True)]):
            if before == after:
                continue
            record = undone(
                self._mirror.pictures[key], renamed(before, names), renamed(after, names)
            )
            if record is None:
                self.notices.append(f"{after[0][PATH]} has a later answer, which stays.")
                continue
            if self.multi_label:  # The step may be from when an image had one label.
                named = names_in(
                    [self._mirror.pictures[key], record], NAMING_CLASSES, multi_label=True
                )
                record = with_asked(record, frozenset(named))
            self._set(journal, key, record, "undo")

    def _rename(self, journal: Journal, old: str, new: str) -> list[Change]:
        others = [name for name in self.classes() if name != old]
        if old not in self.classes():
            raise RefusedError(f"There is no class {old!r}. It may have been renamed meanwhile.")
        check_names([new], others, self.declared and [*others, new], self.multi_label)
        is_merge = self.multi_label and new in others
        journal.state.classes.rename(old, new, self._reader.classes, is_merge=is_merge)
        journal.new_version()
        spellings = [label for label, name in self._mirror.class_of.items() if name == old]
        names = NewNames(dict.fromkeys([old, *spellings], new), [old, *others])
        changes = []
        for key in self._mirror.pictures:
            record = self._mirror.pictures[key]
            after = renamed(record, names)
            if after != record:
                changes.append(self._set(journal, key, after, "rename"))
        return changes

    def _set(self, journal: Journal, key: Key, record: Record, purpose: str) -> Change:
        pictures = self._mirror.pictures
        before = pictures[key]
        pictures[key] = pictures.bound(key, record)
        change = before, pictures[key]
        journal.record([change], purpose, self._labeller)
        self._touched.append(key)
        return change

    @contextmanager
    def _changing_pictures(
        self, edits: Sequence[Edit]
    ) -> Iterator[tuple[Journal, list[tuple[Key, Cells]]]]:
        """As `_changing`, with each edit's picture, and the row to begin its record with."""
        rows = [{PATH: e.path, CHECKSUM: e.checksum or self.checksum(e.path)} for e in edits]
        if unknown := [row[PATH] for row in rows if not as_checksum(row[CHECKSUM])]:
            raise RefusedError(f"{unknown[0]} cannot be read.")
        with self._mutex:
            keys = keys_of(rows, self._reader.matcher)
            paths = {*(row[PATH] for row in rows), *filter(is_present, keys)}
            if any(self._image_states.get(path) != self._state_of(path) for path in paths):
                self._list_images()
                keys = keys_of(rows, self._reader.matcher)
            with self._changing() as journal:
                yield journal, [*zip(keys, rows, strict=True)]

    @contextmanager
    def _changing(self) -> Iterator[Journal]:
        with self._mutex, collecting_warnings():  # The page was told of those that are new.
            self._touched = []
            with self._mirror.changing() as journal:
                self._index(journal)
                yield journal
                known = self._updated(self.known, self._touched) if self._touched else self.known
                declared = journal.state.classes.declared(self._reader.classes)
                journal.state.classes.place(_counts(declared, known))
            self._publish(known, journal)
            self._mirror.write_file()

    def _index(self, journal: Journal) -> None:
        """Take note of records that were read anew."""
        pictures = self._mirror.pictures
        if pictures is not self._indexed:
            self._indexed = pictures
            journal.state.last_edit = max(journal.state.last_edit, pictures.last_edit())
            self._publish(self._updated(Known(), pictures), journal)

    def _updated(self, known: Known, keys: Iterable[Key]) -> Known:
        return known.updated(self._mirror.pictures, keys, self._mirror.class_of)

    def _publish(self, known: Known, journal: Journal) -> None:
        classes = journal.state.classes
        self.renames = [*classes.renames]
        self.places = dict(classes.places)
        self.declared = classes.declared(self._reader.classes)
        if known is not self.known:
            self.known = known
            self.version += 1

    def _state_of(self, path: str) -> str:
        return file_state(os.path.join(self._reader.matcher.folder, path))

    def _list_images(self) -> None:
        try:
            with collecting_warnings():
                matcher = self._reader.matcher.listed_again()
        except ValueError:  # Its disk is away, or it is being filled again.
            return
        states = {path: self._state_of(path) for path in matcher.paths}
        with self._mutex:
            if states != self._image_states:
                self._image_states = states
                self._reader.matcher = matcher
                self._mirror.expire()


def check_label_file(file: Path) -> None:
    if file.suffix.lower() not in (".csv", ".tsv", ".txt") or file.is_dir():
        raise ValueError(
            f"The labels are kept in a CSV file, which {file} is not. To copy its labels into one, "
            "give it as --start-from."
        )
    if not file.parent.is_dir():
        raise ValueError(f"Cannot write {file}: the folder {file.parent} does not exist.")


def _counts(declared: list[str] | None, known: Known) -> dict[str, int]:
    return dict.fromkeys(declared or (), 0) | known.counts()


def _start_afresh_if_deleted(file: Path, reader: LabelReader) -> None:
    """A file that was deleted while no server ran was deleted on purpose."""
    with reading_journal(file) as journal:
        if file.exists() or journal is None or not journal.state.file_digest:
            return
        sheet = join(file, b"", journal, reader, is_new=False).pictures.sheet
        copy = keep_copy(file, sheet.to_bytes(journal.state.version))
    journal_of(file).unlink()
    warn(f"{file} is gone, so this is a fresh start. Its labels are kept in {copy}.")
