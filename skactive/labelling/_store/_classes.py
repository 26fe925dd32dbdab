"""What the journal keeps about classes: their renamings, and their places among the keys."""

import json
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import count

from skactive._utils.messages import collecting_warnings
from skactive.labelling._formats import NewNames, check_single_classes, classes_of
from skactive.labelling._store._edits import RefusedError
from skactive.labelling._store._record import BETWEEN_CLASSES


@dataclass
class Classes:
    renames: list[list[str]] = field(default_factory=list)
    """Each renaming, as the old name and the new."""
    places: dict[str, int] = field(default_factory=dict)
    relisted: dict[str, list[str]] = field(default_factory=dict)
    """What each ``--classes`` has become, so that the same command line starts again."""
    merges: list[int] = field(default_factory=list)
    """With several labels an image, the numbers of the renamings that made two classes one."""

    def declared(self, listed: list[str] | None) -> list[str] | None:
        return listed and self.relisted.get(json.dumps(listed), listed)

    def new_names(self, n_seen: int) -> NewNames:
        """Return what the classes that were renamed after the first `n_seen` times are called."""
        before = set[str]()
        made = set[str]()
        for number, (old, new) in enumerate(self.renames[n_seen:], start=n_seen):
            before |= ({old, new} if number in self.merges else {old}) - made
            if number not in self.merges:
                made.add(new)
        return NewNames(names_after(self.renames[n_seen:]), before)

    def rename(self, old: str, new: str, listed: list[str] | None, *, is_merge: bool) -> None:
        if is_merge:
            self.merges.append(len(self.renames))
        self.renames.append([old, new])
        if old in self.places:
            self.places.setdefault(new, self.places.pop(old))
        if declared := self.declared(listed):
            names = (new if name == old else name for name in declared)
            self.relisted[json.dumps(listed)] = [*dict.fromkeys(names)]

    def unmerge(self, number: int, listed: list[str] | None) -> None:
        """Forget a renaming that merged two classes. It stays in the list, as tabs count those."""
        old, _ = self.renames[number]
        self.renames[number] = [old, old]
        if declared := self.declared(listed):
            self.relisted[json.dumps(listed)] = [*dict.fromkeys([*declared, old])]

    def place(self, names: Collection[str]) -> None:
        """Give each new class the first free place."""
        self.places = {name: place for name, place in self.places.items() if name in names}
        taken = {*self.places.values()}
        free = (place for place in count() if place not in taken)
        self.places |= {name: next(free) for name in names if name not in self.places}


def names_after(renames: list[list[str]]) -> dict[str, str]:
    """Return what each class that these renamings touch is called in the end."""
    names: dict[str, str] = {}
    for old, new in renames:
        names = {first: new if now == old else now for first, now in names.items()}
        names.setdefault(old, new)
    return names


def check_names(
    names: Collection[str], in_use: Collection[str], declared: list[str] | None, multi_label: bool
) -> None:
    """Refuse a new name that a command would refuse, or would not read as it is."""
    new = [name for name in names if name not in in_use]
    if not new:
        return
    if joined := [name for name in new if BETWEEN_CLASSES in name]:
        raise RefusedError(f"{joined[0]!r} would be read as several classes.")
    places = dict.fromkeys(in_use, "An earlier label") | dict.fromkeys(new, "The new label")
    try:
        with collecting_warnings() as warnings:
            check_single_classes(new if multi_label else ())
            classes = classes_of(places, declared, multi_label)
    except ValueError as error:
        raise RefusedError(str(error)) from None
    for name, found in classes.items():
        if name != found:
            raise RefusedError(warnings[0] if warnings else f"{name!r} would be read as {found!r}.")
