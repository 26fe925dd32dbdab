"""The journal: every change to a label file, in SQLite. Its lock also makes servers take turns."""

import getpass
import hashlib
import json
import secrets
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from skactive._utils.messages import warn
from skactive.labelling._formats import Checksums
from skactive.labelling._store._classes import Classes
from skactive.labelling._store._record import (
    CHECKSUM,
    CLASS_COLUMNS,
    LABEL,
    PATH,
    Cells,
    Record,
    values,
)
from skactive.labelling._store._side_files import journal_of, keep_copy, share

FORMAT = 1
LOCK_SECONDS = 30  # Another server may be taking in a large file.
_TOKEN_BYTES = 4  # Tells a version from its namesake in a copy of the journal that went on apart.
_TABLES = (
    "state (json TEXT)",
    "versions (number INTEGER PRIMARY KEY, name TEXT UNIQUE, n_renames INTEGER)",
    # A picture's rows after each change. The latest for a path and a checksum are in force.
    "answers (id INTEGER PRIMARY KEY, version INTEGER, path TEXT, checksum TEXT, classes TEXT, "
    "rows TEXT, who TEXT, time TEXT, purpose TEXT)",
    "steps (name TEXT PRIMARY KEY, json TEXT)",
    "checksums (path TEXT PRIMARY KEY, file_state TEXT, checksum TEXT)",
    "finishing (id INTEGER PRIMARY KEY, json TEXT)",  # One row at most.
)

Change = tuple[Record, Record]
"""A picture's record before and after."""


class Step(NamedTuple):
    """What one action in a tab did, so that it can be undone."""

    changes: list[Change]
    n_renames: int
    """How many renamings there had been when it ended."""
    kind: str = "answers"
    """Or "rename", "merge" or "undone"."""


class DamagedJournalError(OSError):
    """SQLite cannot make sense of it."""


@dataclass
class State:
    """All that the journal keeps besides its tables."""

    version: str = ""
    classes: Classes = field(default_factory=Classes)
    last_edit: int = 0
    headings: list[str] = field(default_factory=list)
    """What the file calls its columns of paths and of labels."""
    file_digest: str = ""
    """Of the file as it was last written or taken in."""
    file_version: str = ""
    """The version that the file holds in full, if it does."""
    is_file_ours: bool = False
    """Whether it may be replaced with no copy kept."""
    multi_label: bool = False

    def as_json(self) -> str:
        """A journal of one label an image stays as earlier releases read it."""
        fields = asdict(self)
        if not self.multi_label:
            del fields["multi_label"], fields["classes"]["merges"]
        return json.dumps(fields)


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class Journal:
    """One transaction. All its changes make one new version."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        (stored,) = database.execute("SELECT json FROM state").fetchone()
        fields = json.loads(stored)
        self.state = State(**fields | {"classes": Classes(**fields.get("classes", {}))})
        self._number: int | None = None

    def check(self) -> None:
        if self._database.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            raise DamagedJournalError

    def is_in(self, data: bytes) -> bool:
        """Whether these contents of the file are known to hold the latest version."""
        state = self.state
        return state.file_version == state.version != "" and state.file_digest == digest(data)

    def find_version(self, name: str) -> tuple[int, int]:
        """Return a version's number and its count of renamings; zeros, if it is not one of ours."""
        query = "SELECT number, n_renames FROM versions WHERE name = ?"
        return self._database.execute(query, (name,)).fetchone() or (0, 0)

    def rows(self, version: int | None = None) -> list[Cells]:
        """Return the rows in force at a version, by default the latest, in order of age."""
        query = "SELECT path, checksum, rows FROM answers WHERE version <= ifnull(?, version)"
        found = self._database.execute(f"{query} ORDER BY id", (version,))
        latest = {(path, checksum): rows for path, checksum, rows in found}
        return [row for rows in latest.values() for row in json.loads(rows)]

    def rows_since(self, version: int) -> list[Cells]:
        found = self._database.execute("SELECT rows FROM answers WHERE version > ?", (version,))
        return [row for (rows,) in found for row in json.loads(rows)]

    def names(self) -> set[tuple[str, str]]:
        """Return each path and checksum that have ever stood in one row."""
        return {*self._database.execute("SELECT DISTINCT path, checksum FROM answers")}

    def record(self, changes: Iterable[Change], purpose: str, who: str = "") -> None:
        gone: dict[tuple[str, str], Record] = {}
        kept: dict[tuple[str, str], Record] = {}
        for before, after in changes:
            gone |= {_name(row): [] for row in before}
            for row in after:
                kept.setdefault(_name(row), []).append(row)
        context = who or _user(), datetime.now(UTC).isoformat(timespec="seconds"), purpose
        version = self.new_version()
        self._database.executemany(
            "INSERT INTO answers VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                (version, *name, json.dumps(_classes(rows)), json.dumps(rows), *context)
                for name, rows in (gone | kept).items()
            ),
        )

    def who_said(self, path: str) -> dict[str, str]:
        """Return who gave each of the labels that an image now has."""
        query = "SELECT classes, who, purpose FROM answers WHERE path = ? ORDER BY id"
        givers: dict[str, str] = {}
        for classes, who, purpose in self._database.execute(query, (path,)):
            names = json.loads(classes).get(LABEL, [])
            if purpose == "rename":
                givers = dict(zip(names, givers.values(), strict=False))
            giver = "a file" if purpose in ("file", "import") else who
            givers = {name: givers.get(name, giver) for name in names}
        return givers

    def new_version(self) -> int:
        """Return the number of the version that this transaction makes."""
        if self._number is None:
            self._number = self.find_version(self.state.version)[0] + 1
            self.state.version = f"version_{self._number}_{secrets.token_hex(_TOKEN_BYTES)}"
        row = self._number, self.state.version, len(self.state.classes.renames)
        self._database.execute("REPLACE INTO versions VALUES (?, ?, ?)", row)
        return self._number

    def step(self, name: str) -> Step | None:
        found = self._database.execute("SELECT json FROM steps WHERE name = ?", (name,)).fetchone()
        return found and Step(*json.loads(found[0]))

    def keep_step(self, name: str, step: Step) -> None:
        if name:
            self._database.execute("REPLACE INTO steps VALUES (?, ?)", (name, json.dumps(step)))

    def finishing(self) -> str:
        """Return what ``--finish`` has kept, which only it can read."""
        return "".join(text for (text,) in self._database.execute("SELECT json FROM finishing"))

    def keep_finishing(self, text: str) -> None:
        self._database.execute("REPLACE INTO finishing VALUES (0, ?)", (text,))

    def load_checksums(self, checksums: Checksums) -> None:
        found = self._database.execute("SELECT * FROM checksums")
        checksums.known = {path: (state, each) for path, state, each in found} | checksums.known

    def keep_checksums(self, checksums: Checksums) -> None:
        paths = [checksums.unsaved.pop() for _ in range(len(checksums.unsaved))]
        rows = ((path, *checksums.known[path]) for path in paths)
        self._database.executemany("REPLACE INTO checksums VALUES (?, ?, ?)", rows)


@contextmanager
def changing_journal(file: Path) -> Iterator[Journal]:
    """Yield the journal of a label file, made if need be. An error undoes the block."""
    path = journal_of(file)
    with suppress(FileExistsError):
        path.touch(exist_ok=False)
        share(path, file)
    with _transaction(path, "BEGIN IMMEDIATE") as database:
        if _format(database, path) == 0:
            for table in _TABLES:
                database.execute(f"CREATE TABLE {table}")
            database.execute("CREATE INDEX answers_by_path ON answers (path)")
            database.execute("INSERT INTO state VALUES ('{}')")
            database.execute(f"PRAGMA user_version = {FORMAT}")
        journal = Journal(database)
        yield journal
        state = journal.state.as_json()
        database.execute("UPDATE state SET json = :new WHERE json != :new", {"new": state})


@contextmanager
def reading_journal(file: Path) -> Iterator[Journal | None]:
    """Yield the journal of a label file, if it has one."""
    path = journal_of(file)
    if not path.is_file():
        yield None
        return
    with _transaction(path, "BEGIN") as database:
        yield Journal(database) if _format(database, path) else None


@contextmanager
def _transaction(path: Path, begin: str) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path, LOCK_SECONDS, isolation_level=None)) as database:
            database.execute(begin)
            yield database
            database.commit()
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise DamagedJournalError(
                f"The journal {path} is damaged. Start `skactive label` again to mend it."
            ) from error
        raise OSError(f"Cannot use the journal {path}: {error}.") from error


def _format(database: sqlite3.Connection, path: Path) -> int:
    (number,) = database.execute("PRAGMA user_version").fetchone()
    if number > FORMAT:
        raise ValueError(f"{path} is from a later release of skactive. Upgrade skactive.")
    return number


def read_finishing(file: Path) -> tuple[str, list[list[str]]]:
    """Return what ``--finish`` has kept for a label file, and all its classes' renamings."""
    with reading_journal(file) as journal:
        return (journal.finishing(), journal.state.classes.renames) if journal else ("", [])


def open_journal(file: Path, checksums: Checksums) -> None:
    """Fill `checksums` from the journal. One that is damaged is set aside, to be made again."""
    try:
        with reading_journal(file) as journal:
            if journal:
                journal.check()
                journal.load_checksums(checksums)
    except DamagedJournalError:
        copy = keep_copy(file, journal_of(file).read_bytes(), ".journal")
        journal_of(file).unlink()
        warn(f"The journal of {file} was damaged, so it is made again. It is kept as {copy}.")


def _name(row: Cells) -> tuple[str, str]:
    return row.get(PATH, ""), row.get(CHECKSUM, "")


def _classes(record: Record) -> dict[str, list[str]]:
    return {column: values(record, column) for column in CLASS_COLUMNS if values(record, column)}


def _user() -> str:
    with suppress(KeyError, OSError):  # A container's account may have no name.
        return getpass.getuser()
    return ""
