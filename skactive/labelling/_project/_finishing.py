"""A folder's proof of its accuracy, as the journal keeps it, and what that says of each class."""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from skactive._utils.class_sets import as_cell, classes_in
from skactive.inspection import GONE, Finisher, Proof, Standing
from skactive.labelling._project._job import Job

CONFIDENCE = 0.95
RARE_CLASSES = (
    "That promises nothing about a rare class, as all the wrong labels could fall on one. Each "
    "class's figures allow for that."
)


@dataclass(frozen=True)
class KeptProof:
    """Stored label files depend on its fields."""

    accuracy: float = 1
    pictures: list[str] = field(default_factory=list)
    """Each row's checksum."""
    proof: dict[str, Any] | None = None
    n_renames: int = 0
    """How many renamings of classes its guesses have followed."""
    finished_as: str = ""
    """The `stamp` of the folder when it was finished, if it has been."""

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(**json.loads(text or "{}"))

    def __str__(self) -> str:
        return json.dumps(vars(self))

    def with_proof(self, proof: Proof | None, pictures: list[str], n_renames: int) -> Self:
        if proof is None:
            return self
        fields = {name: np.asarray(value).tolist() for name, value in vars(proof).items()}
        return replace(self, proof=fields, pictures=pictures, n_renames=n_renames)

    def proof_for(
        self, pictures: list[str], new_names: Mapping[str, str], multi_label: bool
    ) -> Proof | None:
        """Return the proof with a row for each of today's pictures, under today's class names."""
        if self.proof is None:
            return None
        kept = self.proof

        def renamed(guess: Any) -> Any:
            if guess is None or not multi_label:
                return new_names.get(guess, guess)
            return as_cell(new_names.get(name, name) for name in classes_in(guess))

        proof = Proof(
            attempt=kept["attempt"],
            guesses=np.array([*map(renamed, kept["guesses"])], object),
            n_chances=np.array(kept["n_chances"], int),
            drawn=np.array(kept["drawn"], int),
            rates=np.array(kept["rates"], float),
            stakes=np.array(kept["stakes"], float),
        )
        if pictures == self.pictures:
            return proof
        row_of = {key: row for row, key in enumerate(_numbered(self.pictures))}
        return proof.moved(np.array([row_of.get(key, GONE) for key in _numbered(pictures)]))


def _numbered(pictures: list[str]) -> list[tuple[str, int]]:
    """Tell exact copies apart by their order."""
    seen = Counter[str]()
    keys = []
    for picture in pictures:
        keys.append((picture, seen[picture]))
        seen[picture] += 1
    return keys


def pictures_of(job: Job) -> list[str]:
    return [*map(job.reader.matcher.checksums.of, job.folder.own_paths)]


def standing_of(job: Job) -> Standing:
    """Skipped images, and those in conflict, are set aside. One that lacks a class is open."""
    paths = job.folder.own_paths
    lacking = job.labels.lacking(job.classes)
    labels = [None if path in lacking else job.labels.by_path.get(path) for path in paths]
    is_taken = job.folder.mask(job.labels.taken - lacking)
    return Standing(np.array(labels, object), ~is_taken[: len(paths)])


def stamp(pictures: list[str], standing: Standing) -> str:
    """Return a digest of the pictures and their answers, whatever the images are called."""
    answers = zip(pictures, standing.labels, standing.is_open.tolist(), strict=True)
    return hashlib.sha256("\n".join(sorted(map(json.dumps, answers))).encode()).hexdigest()


@dataclass(frozen=True)
class ClassFigures:
    name: str
    n_images: int
    n_by_person: int
    least_precision: float
    least_recall: float


@dataclass(frozen=True)
class Bound:
    """What is known of a finished folder."""

    n_images: int
    n_by_person: int
    most_wrong: int
    classes: list[ClassFigures]
    multi_label: bool

    @classmethod
    def of(
        cls, finisher: Finisher, standing: Standing, guesses: np.ndarray, multi_label: bool
    ) -> Self:
        most_wrong = finisher.most_wrong(standing)
        is_labelled = standing.is_labelled
        by_person = _count_classes(standing.labels[is_labelled], multi_label)
        by_model = _count_classes(guesses[~is_labelled], multi_label)
        names = sorted({*by_person, *by_model} - {None})
        classes = [_at_worst(name, by_person[name], by_model[name], most_wrong) for name in names]
        return cls(len(guesses), int(is_labelled.sum()), most_wrong, classes, multi_label)

    @property
    def error_bound(self) -> float:
        return self.most_wrong / self.n_images

    @property
    def claim(self) -> str:
        right = "A label is right if it has all of its image's classes, and no other. "
        return f"{right if self.multi_label else ''}{self._figures}"

    @property
    def _figures(self) -> str:
        if not self.most_wrong:
            return f"All {self.n_images:,} labels are right, if the person's are."
        return (
            f"At least {_percent(1 - self.error_bound)} of the {self.n_images:,} labels are right, "
            f"with {CONFIDENCE:.0%} confidence: at most {self.most_wrong:,} are wrong, if the "
            f"person's {self.n_by_person:,} are right. {RARE_CLASSES}"
        )

    def table(self) -> list[list[str]]:
        rows = [["Class", "Images", "By a person", "Right, at least", "Found, at least"]]
        for each in self.classes:
            counts = f"{each.n_images:,}", f"{each.n_by_person:,}"
            shares = map(_percent, (each.least_precision, each.least_recall))
            rows.append([each.name, *counts, *shares])
        return rows


def _count_classes(labels: np.ndarray, multi_label: bool) -> Counter[str]:
    if not multi_label:
        return Counter(labels)
    return Counter(name for cell in labels if cell for name in classes_in(cell))


def _at_worst(name: str, n_by_person: int, n_by_model: int, most_wrong: int) -> ClassFigures:
    """A wrong label is either one of the class's own, or hides one of its images elsewhere."""
    n_images = n_by_person + n_by_model
    most_false = min(n_by_model, most_wrong)

    def recall(n_false: int) -> float:
        n_found = n_images - n_false
        return n_found / max(1, n_found + most_wrong - n_false)

    least_recall = min(recall(0), recall(most_false))
    return ClassFigures(name, n_images, n_by_person, 1 - most_false / n_images, least_recall)


def _percent(share: float) -> str:
    """Round down, as each is a least value."""
    return f"{np.floor(round(1000 * share, 6)) / 10:.1f}%"
