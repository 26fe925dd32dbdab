"""Renaming and merging the classes within an answer."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cache

from skactive._utils.class_sets import ClassSet
from skactive.labelling._formats._answers import NOT_A_CLASS, named_in
from skactive.labelling._formats._class_names import spelling_of
from skactive.labelling._formats._entry import Entry
from skactive.labelling._formats._matching import Matched


@dataclass(frozen=True)
class NewNames:
    names: Mapping[str, str]
    """What some classes are now called, which is nothing for a text that is no class."""
    classes: Collection[str] = ()
    """Those that there were before. Where some are merged, absent means absent from them all."""

    def __bool__(self) -> bool:
        return bool(self.names)

    def of(self, name: str) -> str:
        return self.names.get(name, name)

    def of_answer(self, answer: ClassSet) -> ClassSet | None:
        """Return the answer under the new names, unless it holds something that is no class."""
        held = frozenset(map(self.of, answer.held))
        if "" in held:
            return None
        if answer.asked is None:
            return ClassSet(held)
        known = named_in(answer)
        asked = {*map(self.of, known)} - self._left_open(known) - {""}
        return ClassSet(held, held | asked)

    def _left_open(self, known: frozenset[str]) -> set[str]:
        """Two spellings of a name are one class, so an answer on either will do."""
        changed = {*self.names.values()}
        answered = {(self.of(name), spelling_of(name)) for name in known}
        merged = ((self.of(name), spelling_of(name)) for name in self.classes)
        return {new for new, old in merged if new in changed and (new, old) not in answered}


def with_new_names(rows: list[Matched], names: NewNames, multi_label: bool) -> list[Matched]:
    """Return the rows with their classes renamed. One that holds what is no class is left out."""
    if all(old == new for old, new in names.names.items()):
        return rows
    of_answer = cache(names.of_answer)

    def renamed(entry: Entry) -> Entry:
        if not entry.label:
            return entry
        if multi_label and (answer := of_answer(entry.answer)):
            return entry.with_answer(answer)
        if not multi_label and (name := names.of(entry.label)):
            return entry if name == entry.label else replace(entry, label=name)
        return replace(entry, label="", left_out=entry.left_out or NOT_A_CLASS)

    return [(renamed(entry), images) for entry, images in rows]
