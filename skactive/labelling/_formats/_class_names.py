"""Which of the texts in a label column are classes, and which are slips."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from functools import lru_cache

from skactive._utils.class_sets import BETWEEN, NO_CLASS, classes_in
from skactive._utils.messages import warn
from skactive._vision.folder import UNWRITABLE
from skactive.labelling._formats._cells import FLAG_HINT, means_no_class, tidy
from skactive.labelling._formats._entry import Entry

# Excel's in its main languages, Google Sheets' and LibreOffice's; and a column too narrow to show.
_ERROR_VALUE = re.compile(
    r"#(\S+[!?]|N/?[ABDV]|N\.A\.|I/T|\u041d/\u0414|SAKNAS|GETTING_DATA|#+)|Err:\d{3}", re.IGNORECASE
)
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]00?")  # With three zeros, it may be thousands.
_NUMBER = re.compile(r"-?\d+([.,]\d+)?")
_CACHED_NAMES = 2**12
_BARS = f"Put {BETWEEN!r} between classes."


def check_classes(classes: Iterable[str] | None, multi_label: bool = False) -> list[str] | None:
    """Return the classes tidied as labels are, once each, in the order given."""
    if classes is None:
        return None
    if isinstance(classes, str):
        raise ValueError(f"classes must be a list of names, not the one string {classes!r}.")
    tidied = (tidy(str(name)) for name in classes)
    names = [*dict.fromkeys(name for name in tidied if name)]
    if multi_label:
        check_single_classes(names)
    if len(names) < (1 if multi_label else 2) or any(map(UNWRITABLE.search, names)):
        how_many = "names" if multi_label else "two or more names"
        hint = " With --multi-label, one will do." if len(names) == 1 and not multi_label else ""
        raise ValueError(f"The classes must be {how_many}, such as cat,dog; got {names}.{hint}")
    return names


def check_single_classes(names: Iterable[str]) -> None:
    """Refuse a name that a cell of several classes could not hold."""
    for name in names:
        if BETWEEN in name or means_no_class(name):
            raise ValueError(
                f"{name!r} cannot be a class with --multi-label, where {BETWEEN!r} stands between "
                f"classes and {NO_CLASS} is an image that has none."
            )


def classes_in_entries(
    entries: Iterable[Entry],
    classes: list[str] | None,
    multi_label: bool,
    but: Collection[str] = (),
) -> dict[str, str]:
    """As `classes_of`, for every name that these labelled entries give, `but` some."""
    labels: dict[str, str] = {}
    questions: dict[frozenset[str], str] = {}
    for entry in entries:
        labels.setdefault(entry.label, entry.place)
        questions.setdefault(entry.asked or frozenset(), entry.place)
    if not multi_label:
        return classes_of({name: labels[name] for name in labels if name not in but}, classes)
    check_single_classes(classes or ())
    places: dict[str, str] = {}
    for cell, place in labels.items():
        for name in classes_in(cell):
            places.setdefault(name, place)
    unlisted = {}
    for asked, place in questions.items():
        for name in sorted(asked - places.keys()):
            if classes and name not in (*classes, *but):  # No image has it, so it is no slip.
                unlisted[name] = ""
            else:
                places[name] = place
    places = {name: place for name, place in places.items() if name not in but}
    return unlisted | classes_of(places, classes, multi_label)


def possible_classes(names: Collection[str]) -> frozenset[str]:
    """Return the names that could each be one of an image's several classes."""
    single = (name for name in names if BETWEEN not in name)
    return frozenset(name for name in single if not _why_no_class(name, names, multi_label=True))


def classes_of(
    places: dict[str, str], classes: list[str] | None, multi_label: bool = False
) -> dict[str, str]:
    """Map each label to its class, or to "" if it is none. `places` says where each is first."""
    known = set(classes or places)
    found = {}
    for label, place in places.items():
        if UNWRITABLE.search(label):
            raise ValueError(f"{place}: the label {label!r} has a control character in it.")
        number = _WHOLE_NUMBER.fullmatch(label)
        if classes and label in known:
            found[label] = label
        elif number and number[1] in known:
            found[label] = number[1]
        elif fault := _why_no_class(label, known, multi_label):
            advice = _advice(label, multi_label)
            warn(f"{place}: {label!r} {fault}. Every row that has it is left out.{advice}")
            found[label] = ""
        elif classes:
            raise ValueError(
                f"{place}: {label!r} is not one of the classes given "
                f"({', '.join(classes)}). Correct it, or add it to them."
                f"{_advice(label, multi_label)}"
            )
        else:
            found[label] = label
    if not classes:
        kept = {label: places[label] for label in places if found[label] == label}
        _warn_of_cells(kept, multi_label)
        _check_spelling(kept, multi_label)
    return found


def _why_no_class(label: str, known: Collection[str], multi_label: bool) -> str | None:
    if multi_label and label == NO_CLASS:
        return "stands beside a class in one answer"
    if _ERROR_VALUE.fullmatch(label):
        return "is a spreadsheet's error value"
    parts = [part.strip(" '\"[]{}()") for part in re.split("[;|,/+&]", label)]
    are_known = [part in known for part in parts if part]
    # A name may well have a comma or a slash, but seldom a semicolon or a bar.
    enough_are = any if re.search("[;|]", label) else all
    if len(are_known) > 1 and enough_are(are_known):
        return "is several classes in one cell (if it is one class, list it in --classes)"
    return None


def _advice(label: str, multi_label: bool) -> str:
    """Say how to write several classes, if a label looks like several or like none."""
    is_error_value = _ERROR_VALUE.fullmatch(label)
    may_be_several = re.search(r"\S\s*[;|,/+&]\s*\S", label) and not is_error_value
    if multi_label:
        return f" {_BARS}" if may_be_several else ""
    return f" {FLAG_HINT}" if may_be_several or means_no_class(label) else ""


def _warn_of_cells(places: dict[str, str], multi_label: bool) -> None:
    # A comma is suspect only where an image may have several classes.
    several = r"\w['\"]?\s*[;,]\s*['\"]?\w" if multi_label else r"\w\s*[;|]\s*\w"
    if joined := [label for label in places if re.search(several, label)]:
        warn(
            f"{places[joined[0]]}: {joined[0]!r} counts as one class, though it may be several."
            f"{_advice(joined[0], multi_label)}"
        )
    for label, place in places.items():
        if multi_label and label.lower() == "none":
            warn(f"{place}: {label!r} counts as a class. For an image of none, write {NO_CLASS}.")
        elif means_no_class(label):
            warn(f"{place}: {label!r} counts as a class. {FLAG_HINT}")


def _check_spelling(places: dict[str, str], multi_label: bool) -> None:
    lookalikes: dict[str, str] = {}
    for label, place in places.items():
        other = lookalikes.setdefault(spelling_of(label), label)
        if other != label:
            pair = f"{place} has {label!r}, but {places[other]} has {other!r}."
            if not all(map(_NUMBER.fullmatch, (label, other))):
                raise ValueError(
                    f"{pair} Spell them alike, merge them with --rename, or list both in --classes."
                )
            warn(f"{pair} They count as two classes.")
        if " " in label and all(word in places for word in label.split()):
            warn(
                f"{place}: {label!r} counts as a class of its own, though each word is one too. "
                f"{_BARS if multi_label else FLAG_HINT}"
            )


@lru_cache(_CACHED_NAMES)
def spelling_of(label: str) -> str:
    """Return a label without the slips of typing. A spreadsheet drops a number's zeros, too."""
    gist = unicodedata.normalize("NFKC", label).casefold().rstrip(".,;")
    if not _NUMBER.fullmatch(gist):
        return gist
    whole, _, fraction = gist.replace(",", ".").partition(".")
    return f"{whole.lstrip('0')}.{fraction.rstrip('0')}"
