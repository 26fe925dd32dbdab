"""What the records come to, for the page."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from skactive._utils.class_sets import ClassSet, classes_in
from skactive.labelling._formats import NewNames, named_in
from skactive.labelling._store._edits import Answer
from skactive.labelling._store._pictures import Key, Pictures, is_present
from skactive.labelling._store._record import (
    AUDIT_LABEL,
    AUDIT_SKIPPED,
    AUDIT_WEIGHT,
    CHECKSUM,
    LABEL,
    REVIEWED,
    Record,
    first,
    ruled_out,
    values,
)
from skactive.labelling._store._row_answers import answers_in, joined


@dataclass(frozen=True)
class Known:
    """By the path of each image in the folder. It is never changed, so any thread may read it."""

    answers: dict[str, Answer] = field(default_factory=dict)
    conflicts: dict[str, list[str]] = field(default_factory=dict)
    audit: dict[str, Answer] = field(default_factory=dict)
    """The audited images that have no label. One that gets a label has left the audit."""
    audit_order: dict[str, str] = field(default_factory=dict)
    """Sorted by these, any first part of the audit is a fair sample too."""
    reviewed: dict[str, bool] = field(default_factory=dict)
    ruled_out: dict[str, list[str]] = field(default_factory=dict)
    """The classes that an image is known not to be of."""
    other_names: dict[Key, list[str]] = field(default_factory=dict)
    """The classes in conflicts, in audits, and on pictures that are not in the folder."""
    asked: dict[str, frozenset[str]] = field(default_factory=dict)
    """With several labels an image, the classes that each answer is about. Others are not known."""
    audit_asked: dict[str, frozenset[str]] = field(default_factory=dict)
    multi_label: bool = False

    def says(self, path: str, name: str) -> bool | None:
        """Return whether an image holds a class, or ``None`` if that is not known."""
        label = self.answers.get(path)
        if not label:
            return None
        return (
            ClassSet.of(label, self.asked.get(path)).says(name)
            if self.multi_label
            else label == name
        )

    def counts(self) -> dict[str, int]:
        """Count each class's labels, in the order of the file."""
        counts = Counter[str]()
        for label, count in Counter(each for each in self.answers.values() if each).items():
            for name in classes_in(label) if self.multi_label else [label]:
                counts[name] += count
        others = (name for names in self.other_names.values() for name in names)
        asked = (name for names in dict.fromkeys(self.asked.values()) for name in sorted(names))
        return {name: counts[name] for name in (*counts, *others, *asked)}

    def updated(self, pictures: Pictures, keys: Iterable[Key], class_of: dict[str, str]) -> Self:
        """Return what is known now that the records of these pictures have changed."""
        tables = {name: dict(each) for name, each in vars(self).items() if isinstance(each, dict)}
        for key in keys:
            found = _summary(pictures, key, class_of)
            for name, table in tables.items():
                if name in found:
                    table[key] = found[name]
                else:
                    table.pop(key, None)
        audit = tables["audit"]
        tables["audit"] = {
            path: audit[path] for path in sorted(audit, key=tables["audit_order"].__getitem__)
        }
        return type(self)(**tables, multi_label=pictures.sheet.multi_label)


def _summary(pictures: Pictures, key: Key, class_of: dict[str, str]) -> dict[str, Any]:
    """Return a picture's line in each table of `Known` that has one for it."""
    record = pictures[key]
    read = _cells if pictures.sheet.multi_label else _single_labels
    labels, names, asked = read(record, LABEL, class_of)
    audit_labels, audit_names, audit_asked = read(record, AUDIT_LABEL, class_of)
    if not record or not is_present(key):
        return {"other_names": names + audit_names} if record else {}
    is_skipped = any(entry.skipped for entry in pictures.entries(key) if not entry.is_audit)
    found: dict[str, Any] = {"answers": _answer(labels, is_skipped)}
    if asked is not None:
        found["asked"] = asked
    if len(labels) > 1:
        found["conflicts"] = labels
    if len(labels) > 1 or audit_labels:
        found["other_names"] = names + audit_names
    if values(record, AUDIT_WEIGHT) and not labels:
        found["audit"] = _answer(audit_labels, bool(values(record, AUDIT_SKIPPED)))
        found["audit_order"] = first(record, CHECKSUM).partition("-")[2]
        if audit_asked is not None:
            found["audit_asked"] = audit_asked
    if values(record, REVIEWED):
        found["reviewed"] = True
    if others := ruled_out(record):
        found["ruled_out"] = others
    return found


class _Said(NamedTuple):
    """What a record's column of classes comes to."""

    labels: list[str]
    """Several are a conflict."""
    names: list[str]
    asked: frozenset[str] | None = None


def _single_labels(record: Record, column: str, class_of: dict[str, str]) -> _Said:
    labels = sorted({class_of.get(name, name) for name in values(record, column)} - {""})
    return _Said(labels, labels)


def _cells(record: Record, column: str, class_of: dict[str, str]) -> _Said:
    answers = joined([*filter(None, map(NewNames(class_of).of_answer, answers_in(record, column)))])
    cells = sorted({answer.cell for answer in answers})
    names = sorted({name for answer in answers for name in named_in(answer)})
    return _Said(cells, names, answers[0].asked if len(answers) == 1 else None)


def _answer(labels: list[str], is_skipped: bool) -> Answer:
    if len(labels) == 1:
        return labels[0]
    return False if is_skipped and not labels else None
