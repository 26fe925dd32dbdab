"""Which of the texts in a label column are classes, and which are slips."""

import re
import unicodedata
from collections.abc import Collection, Iterable

from skactive._utils.messages import warn
from skactive._vision.folder import UNWRITABLE
from skactive.labelling._formats._entry import tidy

# Excel's in its main languages, Google Sheets' and LibreOffice's; and a column too narrow to show.
_ERROR_VALUE = re.compile(
    r"#(\S+[!?]|N/?[ABDV]|N\.A\.|I/T|\u041d/\u0414|SAKNAS|GETTING_DATA|#+)|Err:\d{3}", re.IGNORECASE
)
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]00?")  # With three zeros, it may be thousands.
_NUMBER = re.compile(r"-?\d+([.,]\d+)?")


def check_classes(classes: Iterable[str] | None) -> list[str] | None:
    """Return the classes tidied as labels are, once each, in the order given."""
    if classes is None:
        return None
    if isinstance(classes, str):
        raise ValueError(f"classes must be a list of names, not the one string {classes!r}.")
    tidied = (tidy(str(name)) for name in classes)
    names = [*dict.fromkeys(name for name in tidied if name)]
    if len(names) < 2 or any(map(UNWRITABLE.search, names)):
        raise ValueError(f"The classes must be two or more names, such as cat,dog; got {names}.")
    return names


def classes_of(places: dict[str, str], classes: list[str] | None) -> dict[str, str]:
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
        elif fault := _why_no_class(label, known):
            warn(f"{place}: {label!r} {fault}. Every row that has it is left out.")
            found[label] = ""
        elif classes:
            raise ValueError(
                f"{place}: {label!r} is not one of the classes given "
                f"({', '.join(classes)}). Correct it, or add it to them."
            )
        else:
            found[label] = label
    if not classes:
        _check_spelling({label: places[label] for label in places if found[label] == label})
    return found


def _why_no_class(label: str, known: Collection[str]) -> str | None:
    if _ERROR_VALUE.fullmatch(label):
        return "is a spreadsheet's error value"
    parts = [part.strip(" '\"[]{}()") for part in re.split("[;|,/+&]", label)]
    are_known = [part in known for part in parts if part]
    # A name may well have a comma or a slash, but seldom a semicolon or a bar.
    enough_are = any if re.search("[;|]", label) else all
    if len(are_known) > 1 and enough_are(are_known):
        return "is several classes in one cell (if it is one class, list it in --classes)"
    return None


def _check_spelling(places: dict[str, str]) -> None:
    lookalikes: dict[str, str] = {}
    if joined := [label for label in places if re.search(r"\w\s*[;|]\s*\w", label)]:
        warn(f"{places[joined[0]]}: {joined[0]!r} counts as one class, though it may be several.")
    for label, place in places.items():
        other = lookalikes.setdefault(_gist(label), label)
        if other != label:
            pair = f"{place} has {label!r}, but {places[other]} has {other!r}."
            if not all(map(_NUMBER.fullmatch, (label, other))):
                raise ValueError(
                    f"{pair} Spell them alike, merge them with --rename, or list both in --classes."
                )
            warn(f"{pair} They count as two classes.")
        if " " in label and all(word in places for word in label.split()):
            warn(f"{place}: {label!r} counts as a class of its own, though each word is one too.")


def _gist(label: str) -> str:
    """Return a label without the slips of typing. A spreadsheet drops a number's zeros, too."""
    gist = unicodedata.normalize("NFKC", label).casefold().rstrip(".,;")
    if not _NUMBER.fullmatch(gist):
        return gist
    whole, _, fraction = gist.replace(",", ".").partition(".")
    return f"{whole.lstrip('0')}.{fraction.rstrip('0')}"
