"""The second part of a job: what its label files say of the images."""

from collections import Counter
from collections.abc import Collection, Container, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Self

import numpy as np

from skactive._utils.class_sets import NO_CLASS, ClassSet, classes_in
from skactive.inspection import as_matrix
from skactive.labelling._formats import LabelRows, is_used, merge

IN_CONFLICT = "in conflict"


@dataclass(frozen=True)
class JobLabels:
    """It is replaced and never changed, so a model keeps the labels that it was trained on."""

    by_path: dict[str, str]
    """Each labelled image's class, or cell of classes, in the order in which they were given."""
    count_after_file: list[int]
    """How many labels there were after each label file."""
    left_out: dict[str, set[str]]
    """The images that are neither trained on nor offered, by reason."""
    declared_classes: list[str] | None
    rows: LabelRows
    row_counts: dict[str, int]
    asked: dict[str, frozenset[str]]
    """With several labels an image, the classes that an answer is about, unless it is all."""

    @classmethod
    def from_rows(cls, rows: LabelRows, images: Container[str], classes: list[str] | None) -> Self:
        """Return what the rows say of these images."""
        merged = merge(rows)
        by_path: dict[str, str] = {}
        count_after_file = []
        for file in rows.files:
            for path in (found[0] for entry, found in file if is_used(entry)):
                if path in merged.labels and path in images:
                    by_path[path] = merged.labels[path]
            count_after_file.append(len(by_path))
        left_out = {"skipped": merged.skipped, IN_CONFLICT: set(merged.conflicting)}
        return cls(by_path, count_after_file, left_out, classes, rows, merged.rows, merged.asked)

    def __len__(self) -> int:
        return len(self.by_path)

    @property
    def classes(self) -> list[str]:
        """As they were declared, or else first used. So each keeps its key as others are added."""
        return self.declared_classes or [*self.counts]

    @property
    def multi_label(self) -> bool:
        return self.rows.multi_label

    @cached_property
    def counts(self) -> Counter[str]:
        """Each class's labels, in the order of first use. One that was only asked about has 0."""
        if not self.multi_label:
            return Counter(self.by_path.values())
        counts = Counter(name for cell in self.by_path.values() for name in classes_in(cell))
        asked = set[str]().union(*{self.asked[path] for path in self.asked.keys() & self.by_path})
        counts.update(dict.fromkeys(sorted(asked), 0))
        return counts

    def answer(self, path: str) -> ClassSet | None:
        """Return all that is known of an image that may have several classes."""
        cell = self.by_path.get(path)
        return None if cell is None else ClassSet.of(cell, self.asked.get(path))

    def says(self, path: str, name: str) -> bool | None:
        answer = self.answer(path)
        return None if answer is None else answer.says(name)

    def matrix(self, paths: Iterable[str], classes: Sequence[str]) -> np.ndarray:
        """Return 1, 0 or NaN for each of these images and classes."""
        return as_matrix([*map(self.answer, paths)], classes)

    def lacking(self, classes: Iterable[str]) -> set[str]:
        """Return the labelled images whose answer leaves one of these classes open."""
        wanted = set(classes)
        paths = self.asked.keys() & self.by_path
        return {p for p in paths if wanted - self.asked[p] - {*classes_in(self.by_path[p])}}

    @property
    def taken(self) -> set[str]:
        """The images not to pick. An audit's are not among them, or it would not stay fair."""
        return set(self.by_path).union(*self.left_out.values())

    def taken_for(self, name: str) -> set[str]:
        """The images not to offer in a search for one class."""
        return (self.by_path.keys() - self.lacking([name])).union(*self.left_out.values())

    def leaving_out(self, paths: set[str], reason: str) -> Self:
        """Keep these images from being picked too."""
        return replace(self, left_out=self.left_out | {reason: paths - self.taken})

    def without(self, paths: Collection[str]) -> Self:
        """Drop these images' labels."""
        kept_of_first = [*accumulate((path not in paths for path in self.by_path), initial=0)]
        return replace(
            self,
            by_path={path: label for path, label in self.by_path.items() if path not in paths},
            count_after_file=[kept_of_first[count] for count in self.count_after_file],
        )

    def first(self, n_labels: int) -> Self:
        """Keep only the labels that were given first."""
        return self.without(set([*self.by_path][n_labels:]))

    def in_order_of(self, positions: dict[str, int]) -> list[str]:
        """Return the labelled images as a folder lists them, which is how a learner gets them."""
        # An image that was answered before there was any class says nothing.
        blank = {path for path, names in self.asked.items() if not names}
        paths = (p for p, cell in self.by_path.items() if p not in blank or cell != NO_CLASS)
        return sorted(paths, key=positions.__getitem__)

    def can_teach(self, classes: Sequence[str] | None) -> bool:
        """Whether there is a label; with several an image, one about any of these classes."""
        if not self.multi_label:
            return bool(self)
        return any(
            self.says(path, name) is not None for path in self.by_path for name in classes or ()
        )
