"""``skactive label --rename``, which unlike other commands' changes the label file for good."""

from collections.abc import Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from skactive._utils.files import FilePath
from skactive._utils.messages import collecting_warnings
from skactive.labelling._formats import LabelReader, check_classes
from skactive.labelling._store import LabelStore


def rename_classes(
    folder: FilePath, file: Path, sources: list[Path], reading: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, str]]:
    """Rename the file's classes. One that is renamed already is passed over, for the next start.

    Return the options for reading the file from now on, and the renamings left for the `sources`.
    """
    # The file is opened without the listed classes, as its old names need not be among them.
    unlisted: dict[str, Any] = {**reading, "classes": None}
    reader = LabelReader(folder, **unlisted)
    names = reader.rename
    _refuse_chains(names)
    listed = check_classes(reading.get("classes"), reader.multi_label) or []
    store = LabelStore(file, reader)
    with collecting_warnings():  # They are read again, to be copied.
        in_sources = reader.classes_in(chain(*reader.read_each(sources)))
    present = {*store.classes(), *listed, *in_sources}
    if unknown := names.keys() - present - {old for old, _ in store.renames}:
        raise ValueError(
            f"There is no class {min(unknown)!r} to rename. The labels have: "
            f"{', '.join(sorted(present)) or 'none'}."
        )
    for old in [name for name in names if name in store.classes()]:
        store.rename(old, names[old])
    classes = [names.get(name, name) for name in listed] or None
    for_sources = {old: new for old, new in names.items() if old in in_sources}
    return {**reading, "classes": classes, "rename": None}, for_sources


def _refuse_chains(names: Mapping[str, str]) -> None:
    if chained := names.keys() & {new for old, new in names.items() if new != old}:
        raise ValueError(
            f"--rename both takes and gives the name {min(chained)!r}, so each start would change "
            "the labels again. Rename these classes one at a time, in the page."
        )
