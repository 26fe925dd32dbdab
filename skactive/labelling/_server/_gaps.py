"""With several labels an image: what is known of each, and which answers leave a class unknown."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Self

from skactive._utils.class_sets import NO_CLASS, ClassSet, classes_in
from skactive.labelling._store import Answer, Known


@dataclass(frozen=True)
class Gaps:
    """A class is unknown if it was added later, or if a grid asked only about another."""

    known: Known
    labelled: dict[str, list[str]]
    """The classes that each label leaves unknown, if there are any."""
    audited: dict[str, list[str]]

    @classmethod
    def of(cls, known: Known, classes: Collection[str]) -> Self:
        labelled = _unknown(known.answers, known.asked, classes)
        return cls(known, labelled, _unknown(known.audit, known.audit_asked, classes))

    def as_state(self) -> dict[str, Any]:
        known = self.known
        by_class = Counter(name for names in self.labelled.values() for name in names)
        return {
            "gaps": [*by_class.items()],
            "nPartial": len(self.labelled),
            "nPartlyAudited": len(self.audited),
            "nNone": [*known.answers.values()].count(NO_CLASS),
            "isMultiLabel": known.multi_label,
        }


def as_known(known: Known, path: str) -> dict[str, Any]:
    """Return an image's label, or else its audit's answer, as the page takes it."""
    if not known.multi_label:
        return {}
    answer = _said(known, path)
    if answer is None:
        return {"known": None}
    asked = None if answer.asked is None else sorted(answer.asked)
    return {"known": {"cell": answer.cell, "asked": asked}}


def with_labels(known: Known, path: str, guess: str | None) -> str | None:
    """Return a guess as the labels have it, since they may be ahead of the model."""
    label = known.answers.get(path)
    if not (known.multi_label and guess and label):
        return guess
    return ClassSet.of(guess).updated(ClassSet.of(label, known.asked.get(path))).cell


def is_listed_under(known: Known, answer: Answer, heading: Answer) -> bool:
    """Whether an answer is that one, or with several labels an image holds that class."""
    if answer == heading:
        return True
    return known.multi_label and isinstance(answer, str) and heading in classes_in(answer)


def _said(known: Known, path: str) -> ClassSet | None:
    if label := known.answers.get(path):
        return ClassSet.of(label, known.asked.get(path))
    audited = known.audit.get(path)
    return ClassSet.of(audited, known.audit_asked.get(path)) if audited else None


def _unknown(
    answers: Mapping[str, Answer], asked: Mapping[str, frozenset[str]], classes: Collection[str]
) -> dict[str, list[str]]:
    gaps = {}
    every_class = frozenset(classes)
    for path, covered in asked.items():
        cell = answers.get(path)
        is_partial = not every_class <= covered
        if cell and is_partial and (names := ClassSet.of(cell, covered).unknown(classes)):
            gaps[path] = names
    return gaps
