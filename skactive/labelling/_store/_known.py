"""What the records come to, for the page."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Any, Self

from skactive.labelling._store._edits import Answer
from skactive.labelling._store._pictures import Key, Pictures, is_present
from skactive.labelling._store._record import (
    AUDIT_LABEL,
    AUDIT_SKIPPED,
    AUDIT_WEIGHT,
    CHECKSUM,
    LABEL,
    REVIEWED,
    first,
    ruled_out,
    values,
)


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

    def counts(self) -> dict[str, int]:
        """Count each class's labels, in the order of the file."""
        counts = Counter(self.answers.values())
        names = [*counts, *(name for names in self.other_names.values() for name in names)]
        return {name: counts[name] for name in names if isinstance(name, str)}

    def updated(self, pictures: Pictures, keys: Iterable[Key], class_of: dict[str, str]) -> Self:
        """Return what is known now that the records of these pictures have changed."""
        tables = {each.name: dict(getattr(self, each.name)) for each in fields(self)}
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
        return type(self)(**tables)


def _summary(pictures: Pictures, key: Key, class_of: dict[str, str]) -> dict[str, Any]:
    """Return a picture's line in each table of `Known` that has one for it."""
    record = pictures[key]

    def classes(column: str) -> list[str]:
        return sorted({class_of.get(name, name) for name in values(record, column)} - {""})

    labels = classes(LABEL)
    audit_labels = classes(AUDIT_LABEL)
    if not record or not is_present(key):
        return {"other_names": labels + audit_labels} if record else {}
    is_skipped = any(entry.skipped for entry in pictures.entries(key) if not entry.is_audit)
    found: dict[str, Any] = {"answers": _answer(labels, is_skipped)}
    if len(labels) > 1:
        found["conflicts"] = labels
    if len(labels) > 1 or audit_labels:
        found["other_names"] = labels + audit_labels
    if values(record, AUDIT_WEIGHT) and not labels:
        found["audit"] = _answer(audit_labels, bool(values(record, AUDIT_SKIPPED)))
        found["audit_order"] = first(record, CHECKSUM).partition("-")[2]
    if values(record, REVIEWED):
        found["reviewed"] = True
    if names := ruled_out(record):
        found["ruled_out"] = names
    return found


def _answer(labels: list[str], is_skipped: bool) -> Answer:
    if len(labels) == 1:
        return labels[0]
    return False if is_skipped and not labels else None
