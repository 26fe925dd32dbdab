"""The two forms of an export. Neither can cost the user a label or an image."""

import re
import shutil
import tempfile
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path

from skactive._utils.class_sets import NO_CLASS, classes_in
from skactive._utils.files import naming_full_disk
from skactive.labelling._commands._output import Output, check_writable
from skactive.labelling._formats import EXPORT_RECORD, PERSON, Exported, read_export, to_csv

# What some system forbids in a name, what would hide a folder, and the escape character itself.
_UNSAFE = re.compile(r'[\x00-\x1f\x7f<>:"/\\|?*%]|^[.@#$~]|[. ]$')
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)  # On Windows.
_MAX_NAME_BYTES = 200  # Most systems allow 255.
UNREADABLE = "_unlabelled"  # Tools that read class folders, ours too, take it for no class.


class ExportTable(Output):
    def __init__(self, path: Path, inputs: list[Path], force: bool) -> None:
        self._by_person: set[str] | None = None
        super().__init__(path, (".csv",), inputs, force)

    def write_rows(self, rows: list[Exported], multi_label: bool) -> None:
        self._by_person = {row.path for row in rows if row.source == PERSON}
        self.write(to_csv(Exported._fields, rows))

    def _may_hold_labels(self, path: Path) -> bool:
        """An earlier export may go, unless it has a person's label that this one would lack."""
        earlier = read_export(path)
        if earlier is None:
            return super()._may_hold_labels(path)
        if self._by_person is None:
            return False
        return any(row.source == PERSON and row.path not in self._by_person for row in earlier)


class ClassFolders:
    """Each image is copied to ``CLASS/PATH``, so that namesakes stay apart."""

    def __init__(self, output: Path, images: Path) -> None:
        self.output = output
        self.images = images
        self._check()

    def write_rows(self, rows: list[Exported], multi_label: bool) -> None:
        """Fill a hidden folder first, so that the output is whole or absent."""
        if multi_label:
            rows = [row._replace(label=name) for row in rows for name in _each_class(row.label)]
        target = self.output.resolve()
        names = folder_names(row.label for row in rows if row.label is not None)
        with (
            naming_full_disk(self.output),
            tempfile.TemporaryDirectory(prefix=".export-", dir=target.parent) as scratch,
        ):
            draft = Path(scratch, "sorted")
            draft.mkdir()
            placed = []
            for row in rows:
                place = f"{UNREADABLE if row.label is None else names[row.label]}/{row.path}"
                _copy(self.images / row.path, draft / place)
                placed.append(row._replace(path=place))
            (draft / EXPORT_RECORD).write_bytes(to_csv(Exported._fields, placed))
            self._check()
            if target.exists():
                target.rmdir()
            draft.rename(target)

    def _check(self) -> None:
        target = self.output.resolve()
        if target.is_relative_to(self.images.resolve()):
            raise ValueError(
                f"The copies in {self.output} would be taken for more images of {self.images}. "
                "Choose a folder outside it."
            )
        if not target.is_dir():
            check_writable(target)
        if target.exists() and (target.is_file() or any(target.iterdir())):
            raise ValueError(
                f"{self.output} exists and is no empty folder. An export never replaces what is "
                "there, even with --force. Choose another name."
            )


def _each_class(cell: str | None) -> Sequence[str | None]:
    """``(none)`` is a folder too."""
    return [None] if cell is None else classes_in(cell) or [NO_CLASS]


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if target.exists():
        raise ValueError(
            f"This disk cannot tell {source} from a namesake that differs only in capitals or "
            "accents. Rename one, or export a table."
        )
    shutil.copy2(source, target)


def folder_names(classes: Iterable[str]) -> dict[str, str]:
    """Give each class a plain name that no other has, even on a disk that ignores capitals."""
    taken = {_folded(UNREADABLE)}
    names = {}
    for name in sorted(set(classes)):
        safe = _UNSAFE.sub(lambda found: f"%{ord(found[0]):02X}", name)
        safe = safe.encode()[:_MAX_NAME_BYTES].decode(errors="ignore").rstrip(". ")
        if _DEVICE.match(safe):
            safe = f"_{safe}"
        choices = (f"{safe} ({number})" if number > 1 else safe for number in count(1))
        names[name] = next(choice for choice in choices if _folded(choice) not in taken)
        taken.add(_folded(names[name]))
    return names


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()
