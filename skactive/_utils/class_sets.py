"""An answer that may hold several classes, and the one cell of text that it is written in."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

BETWEEN = "|"
NO_CLASS = "(none)"


def as_cell(names: Iterable[str]) -> str:
    """Return the same text for the same classes, in whatever order they come."""
    return BETWEEN.join(sorted(set(names))) or NO_CLASS


def classes_in(cell: str) -> list[str]:
    """Undo `as_cell`."""
    return [] if cell == NO_CLASS else cell.split(BETWEEN)


@dataclass(frozen=True)
class ClassSet:
    """The classes that an image holds, of those that were asked about."""

    held: frozenset[str]
    asked: frozenset[str] | None = None
    """``None`` is every class. One that is held counts as asked about."""

    @classmethod
    def of(cls, cell: str, asked: Iterable[str] | None = None) -> Self:
        return cls(frozenset(classes_in(cell)), None if asked is None else frozenset(asked))

    @property
    def cell(self) -> str:
        return as_cell(self.held)

    def says(self, name: str) -> bool | None:
        """Return whether the image holds a class, or ``None`` if that is not known."""
        if name in self.held:
            return True
        return False if self.asked is None or name in self.asked else None

    def unknown(self, classes: Iterable[str]) -> list[str]:
        return [name for name in classes if self.says(name) is None]

    def agrees_with(self, other: "ClassSet") -> bool:
        disputed = self.held ^ other.held
        return all(None in (self.says(name), other.says(name)) for name in disputed)

    def updated(self, later: "ClassSet") -> Self:
        """Return the later answer, with this one's on the classes that it leaves open."""
        held = later.held.union(later.unknown(self.held))
        if self.asked is None or later.asked is None:
            return type(self)(held)
        return type(self)(held, self.asked | self.held | later.asked | later.held)
