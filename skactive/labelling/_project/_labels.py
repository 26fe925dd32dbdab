"""The second part of a job: what its label files say of the images."""

from collections.abc import Collection, Container
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Self

from skactive.labelling._formats import LabelRows, is_used, merge

IN_CONFLICT = "in conflict"


@dataclass(frozen=True)
class JobLabels:
    """It is replaced and never changed, so a model keeps the labels that it was trained on."""

    by_path: dict[str, str]
    """Each labelled image's class, in the order in which they were given."""
    count_after_file: list[int]
    """How many labels there were after each label file."""
    left_out: dict[str, set[str]]
    """The images that are neither trained on nor offered, by reason."""
    declared_classes: list[str] | None
    rows: LabelRows
    row_counts: dict[str, int]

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
        return cls(by_path, count_after_file, left_out, classes, rows, merged.rows)

    def __len__(self) -> int:
        return len(self.by_path)

    @property
    def classes(self) -> list[str]:
        """As they were declared, or else first used. So each keeps its key as others are added."""
        return self.declared_classes or [*dict.fromkeys(self.by_path.values())]

    @property
    def taken(self) -> set[str]:
        """The images not to pick. An audit's are not among them, or it would not stay fair."""
        return set(self.by_path).union(*self.left_out.values())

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
        return sorted(self.by_path, key=positions.__getitem__)
