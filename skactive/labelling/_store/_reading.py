"""Reading a label file together with its journal, as every command does. Neither is changed."""

import time
from pathlib import Path

from skactive._utils.messages import collecting_warnings, warn
from skactive.labelling._formats import Entry, LabelReader, read_bytes
from skactive.labelling._store._journal import Journal, digest, reading_journal
from skactive.labelling._store._outside_saves import join, parser_for
from skactive.labelling._store._side_files import journal_of
from skactive.labelling._store._watched_file import POLL_SECONDS, WatchedFile


class JournalReader(LabelReader):
    """A file that has a journal gives what ``skactive label`` would make of the two."""

    def entries(self, file: Path, need_labels: bool) -> list[Entry]:
        if not (file.is_file() and journal_of(file).is_file()):
            return super().entries(file, need_labels)
        watched = WatchedFile(file)
        try:
            while (entries := self._once_saved(watched, need_labels)) is None:
                time.sleep(POLL_SECONDS)
        except (OSError, ValueError) as error:
            entries = super().entries(file, need_labels)
            warn(f"{file} was read without its journal, so it may lack later labels. {error}")
        return entries

    def _once_saved(self, watched: WatchedFile, need_labels: bool) -> list[Entry] | None:
        """Return the entries, unless another program may still be saving the file."""
        file = watched.path
        watched.has_changed()
        data = read_bytes(file)
        with reading_journal(file) as journal:
            if journal is None:
                return super().entries(file, need_labels)
            journal.load_checksums(self.matcher.checksums)
            if not journal.is_in(data):
                if not watched.is_settled():
                    return None
                joined = self._joined(watched, data, journal)
                if joined is None:
                    return None
                data = joined
            parser = parser_for(self, journal)
            entries = parser.entries(file, data, need_labels=need_labels)
            if need_labels:
                self.multi_label = parser.mode.multi_label
            return entries

    def _joined(self, watched: WatchedFile, data: bytes, journal: Journal) -> bytes | None:
        is_new = digest(data) != journal.state.file_digest
        with collecting_warnings():  # Reading the result gives them again.
            joined = join(watched.path, data, journal, self, is_new=is_new)
        if not watched.is_settled(is_short=joined.n_deleted > 0):
            return None
        if joined.n_put_back:
            warn(
                f"{watched.path} was saved from an older copy, so the later changes to "
                f"{joined.n_put_back} of its rows come from its journal. `skactive label` puts "
                "them back in the file."
            )
        return joined.pictures.sheet.to_bytes(journal.state.version)
