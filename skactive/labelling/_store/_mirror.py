"""Keeping the label file, the journal and this process's copy of them in step."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from skactive._utils.files import atomic_write
from skactive._utils.messages import collecting_warnings, warn
from skactive.labelling._formats import LabelReader, classes_in_entries
from skactive.labelling._store._journal import Journal, changing_journal, digest
from skactive.labelling._store._outside_saves import Joined, Saved, join
from skactive.labelling._store._pictures import Pictures
from skactive.labelling._store._side_files import keep_copy
from skactive.labelling._store._watched_file import POLL_SECONDS, WatchedFile


class Mirror:
    """`pictures` has the journal's latest version. The file has it too, as soon as it can.

    The file is never replaced while another program is saving it, or while it cannot be read.
    """

    pictures: Pictures
    class_of: dict[str, str]
    """What each label counts as, which is nothing for a spreadsheet's error value."""

    def __init__(self, file: Path, reader: LabelReader) -> None:
        self.file = file
        self.reader = reader
        self.notices: list[str] = []
        self.read_problem: str | None = None
        self.write_problem: str | None = None
        self._watched = WatchedFile(file)
        self._data = b""
        """The file as it was last taken in or written."""
        self._version: str | None = None
        """That of `pictures`; ``None`` if they must be made again."""
        self._is_written = True
        self._held: Saved | None = None
        """The last save by another program, until it has been replaced."""

        self._is_opening = True
        while self.has_save:
            with self.changing():
                pass
            self.pause()
        self._is_opening = False

    @property
    def has_save(self) -> bool:
        """Whether the file has changed since it was last dealt with."""
        return self._watched.has_changed()

    @property
    def is_behind(self) -> bool:
        if self.has_save or self._version is None:
            return True
        return not self._is_written or self._has_turned

    @property
    def _has_turned(self) -> bool:
        """Whether some other file has since shown that an image may have several labels."""
        return self.reader.multi_label and not self.pictures.sheet.multi_label

    def pause(self) -> None:
        if self.has_save:
            time.sleep(POLL_SECONDS)

    def expire(self) -> None:
        """Have the rows matched to the images again."""
        self._version = None

    @contextmanager
    def changing(self) -> Iterator[Journal]:
        """Yield the journal, once `pictures` is up to date. The block must change both alike."""
        try:
            with changing_journal(self.file) as journal:
                self._catch_up(journal)
                yield journal
                journal.keep_checksums(self.reader.matcher.checksums)
        except BaseException:
            self.expire()
            self._watched.forget()
            raise
        if self._version is not None:
            self._version = journal.state.version
        self._is_written = journal.state.file_version == journal.state.version

    def write_file(self) -> None:
        """Write the latest version to the file, if it lacks that and may be replaced."""
        if self._is_written:
            self.write_problem = None
            return
        try:
            with self.changing() as journal:
                self._try_to_write(journal)
        except OSError as error:  # The answers are in the journal already.
            self.write_problem = str(error)

    def _catch_up(self, journal: Journal) -> None:
        self.reader.multi_label |= journal.state.multi_label
        if self._version is not None and self._has_turned:
            self.expire()
        if self.has_save and self._read_file(journal):
            self._watched.mark_taken()
        if self._version != journal.state.version and not (self._is_opening and self.has_save):
            has_lost_journal = not journal.state.version  # Then the file is all there is.
            joined = join(self.file, self._data, journal, self.reader, is_new=has_lost_journal)
            self._adopt(journal, joined, self._classes_in(journal, joined))

    def _read_file(self, journal: Journal) -> bool:
        """Deal with a changed file. Return whether that is done, or must wait for a save to end."""
        data = self._watched.read()
        if digest(data) == journal.state.file_digest and self._watched.is_as_seen():
            if data != self._data:  # Another server wrote it.
                self._data = data
                self.expire()
        elif not self._watched.is_settled(is_short=not data.strip()):
            return False
        elif data.strip():
            return self._take_in(journal, data)
        else:
            journal.state.file_version = ""
            if self._data:
                self.notices.append(
                    f"{self.file.name} was emptied or deleted, so it is written again. To start "
                    "afresh, stop the server and then delete it."
                )
        self.read_problem = None
        return True

    def _take_in(self, journal: Journal, data: bytes) -> bool:
        try:
            with collecting_warnings() as warnings:
                joined = join(self.file, data, journal, self.reader, is_new=True, held=self._held)
                class_of = self._classes_in(journal, joined)
        except ValueError as error:
            if not self._watched.is_settled(is_short=True):
                return False
            if self._is_opening:
                raise
            self.read_problem = str(error)
            return True
        if not self._watched.is_settled(is_short=joined.n_deleted > 0):
            return False

        for message in warnings + joined.remarks():
            self._tell(message)
        if joined.n_deleted:
            before = join(self.file, self._data, journal, self.reader, is_new=False).pictures
            copy = keep_copy(self.file, before.sheet.to_bytes(journal.state.version))
            self._tell(f"Rows were deleted from {self.file.name}. It is kept as it was in {copy}.")
        self._adopt(journal, joined, class_of)
        self._data = data
        self._held = joined.saved
        self.read_problem = None
        state = journal.state
        state.file_digest = digest(data)
        state.file_version = joined.saved.version if joined.is_as_saved else ""
        state.is_file_ours = False
        return True

    def _classes_in(self, journal: Journal, joined: Joined) -> dict[str, str]:
        """Check the rows as every command would, and return the class of each label."""
        entries = [entry for row in joined.pictures.sheet.entries.values() for entry in row]
        try:
            self.reader.match(self.file, entries)
        except ValueError as error:
            if self._is_opening and self.reader.matcher.needs_own_file:
                raise ValueError(f"{error} Give this folder its own file, with --labels.") from None
        labelled = (entry for entry in entries if entry.label)
        declared = journal.state.classes.declared(self.reader.classes)
        multi_label = joined.pictures.sheet.multi_label
        # Renaming will mend the names that it is about to change.
        return classes_in_entries(labelled, declared, multi_label, but=self.reader.rename)

    def _adopt(self, journal: Journal, joined: Joined, class_of: dict[str, str]) -> None:
        if joined.changes:
            journal.record(joined.changes, "file")
        journal.state.headings = joined.pictures.sheet.headings
        if joined.pictures.sheet.multi_label:
            journal.state.multi_label = self.reader.multi_label = True
        self.pictures = joined.pictures
        self.class_of = class_of
        self._version = journal.state.version

    def _tell(self, message: str) -> None:
        if self._is_opening:
            warn(message)
        elif message not in self.notices[-1:]:
            self.notices.append(message)

    def _try_to_write(self, journal: Journal) -> None:
        if self.read_problem or self.has_save:
            return
        state = journal.state
        data = self.pictures.sheet.to_bytes(state.version)
        try:
            if not state.is_file_ours and self._data:
                keep_copy(self.file, self._data)
                state.is_file_ours = True  # One copy is enough, even if the write fails.
            with atomic_write(self.file) as stream:
                stream.write(data)
                stream.flush()
                os.fsync(stream.fileno())  # It is slow, so it must not come after the last look.
                if self.has_save:
                    raise InterruptedError
        except InterruptedError:
            return
        except PermissionError:
            self.write_problem = (
                f"{self.file.name} is open in another program, such as Excel, or is read-only. "
                "Close it there."
            )
        except OSError as error:
            self.write_problem = f"{self.file.name} cannot be written: {error.strerror or error}."
        else:
            self._data = data
            self._held = self.write_problem = None
            state.file_digest = digest(data)
            state.file_version = state.version
            state.is_file_ours = True
