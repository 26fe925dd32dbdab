"""Merging label files into one label an image."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from skactive._images import UNWRITABLE, find_images
from skactive.labelling._entries import read_entries
from skactive.labelling._matching import Matcher
from skactive.labelling._records import Entry, FilePath, as_paths, tidy, warn

_MAX_UNMATCHED_SHOWN = 10

# An entry, and the images that it could mean.
Matched = tuple[Entry, list[str]]


@dataclass(frozen=True)
class Labels:
    """What label files say about a folder's images, each known by its relative path.

    Attributes
    ----------
    labels : dict of str to str
        The class of each image that has exactly one.
    skipped : set of str
        Images that were skipped and never labelled.
    conflicting : dict of str to list of str
        Images that were given several classes, with those classes.
    ambiguous : set of str
        Unlabelled images that share a name that a row gives without its folder.
    """

    labels: dict[str, str]
    skipped: set[str]
    conflicting: dict[str, list[str]]
    ambiguous: set[str]


def read_labels(
    folder: FilePath,
    files: FilePath | Iterable[FilePath],
    *,
    classes: Iterable[str] | None = None,
) -> Labels:
    """Read CSV files, workbooks and Label Studio exports about a folder of images.

    A row that conflicts with another, or that does not name exactly one image, is left out with
    a warning that gives its file and row.

    Parameters
    ----------
    folder : path
        The folder of images.
    files : path or list of paths
        The label files.
    classes : list of str, optional
        The only labels allowed.

    Returns
    -------
    Labels
        The files' labels, merged.

    Raises
    ------
    ValueError
        If a file cannot be read or is about none of the images, if two labels differ only in
        case, or if one is not in `classes`.
    """
    matcher = Matcher(Path(folder), find_images(Path(folder)))
    rows = [row for file in as_paths(files) for row in read_file(file, matcher)]
    return check_and_merge(rows, check_classes(classes))


def check_classes(classes: Iterable[str] | None) -> list[str] | None:
    """Return the classes tidied as labels are, once each, in the order given."""
    if classes is None:
        return None
    if isinstance(classes, str):
        raise ValueError(f"classes must be a list of names, not the one string {classes!r}.")
    names = list(dict.fromkeys(filter(None, (tidy(str(name)) for name in classes))))
    if len(names) < 2 or any(map(UNWRITABLE.search, names)):
        raise ValueError(f"The classes must be two or more names, such as cat,dog; got {names}.")
    return names


def read_file(file: Path, matcher: Matcher, *, need_labels: bool = True) -> list[Matched]:
    """Read a file and match its entries to images, with a warning for each that fails."""
    entries = read_entries(file, need_labels=need_labels)
    if need_labels:
        entries = [entry for entry in entries if entry.label or entry.skipped]
    if not entries:
        warn(f"{file} holds no {'labels' if need_labels else 'paths'}. Was it filled in and saved?")
    rows = list(zip(entries, matcher.match(file, entries), strict=True))
    unmatched = [_no_match(entry, matcher) for entry, images in rows if not images]
    if need_labels and rows and len(unmatched) == len(rows):
        raise ValueError(f"{unmatched[0]} No row of this file does: is it for another folder?")
    for message in unmatched[:_MAX_UNMATCHED_SHOWN]:
        warn(f"{message} The row is left out.")
    if rest := unmatched[_MAX_UNMATCHED_SHOWN:]:
        warn(f"{file}: {len(rest)} more rows match no image, and are left out.")
    for entry, images in rows:
        if need_labels and len(images) > 1:
            warn(f"{_ambiguous(entry, images)} The row is left out.")
    return rows


def _no_match(entry: Entry, matcher: Matcher) -> str:
    namesakes = matcher.namesakes(entry.name)
    if len(namesakes) > 1:
        return _ambiguous(entry, namesakes)
    hint = f" (did you mean {namesakes[0]}?)" if namesakes else ""
    return f"{entry.place}: {entry.name[:200]!r} matches no image in {matcher.folder}{hint}."


def _ambiguous(entry: Entry, images: list[str]) -> str:
    options = " or ".join(images[:3]) + " or others" * (len(images) > 3)
    return f"{entry.place}: {entry.name!r} is ambiguous, and could be {options}."


def check_and_merge(rows: Sequence[Matched], classes: Sequence[str] | None) -> Labels:
    """Merge the rows, refusing misspelt labels and warning of conflicts."""
    _check_spelling([entry for entry, images in rows if images and entry.label], classes)
    for path, votes in _votes(rows).items():
        if len(votes) > 1:
            sides = " but ".join(f"{label!r} in {place}" for label, place in votes.items())
            warn(f"Conflicting labels: {path} is {sides}. It is left out until they agree.")
    return merge(rows)


def merge(rows: Sequence[Matched]) -> Labels:
    """Pool every file's rows by image. The order of rows and files makes no difference."""
    votes = dict(sorted(_votes(rows).items()))
    skipped = {images[0] for entry, images in rows if entry.skipped and len(images) == 1}
    ambiguous = {path for _, images in rows if len(images) > 1 for path in images}
    return Labels(
        labels={path: min(labels) for path, labels in votes.items() if len(labels) == 1},
        skipped=skipped - votes.keys(),
        conflicting={path: sorted(labels) for path, labels in votes.items() if len(labels) > 1},
        ambiguous=ambiguous - votes.keys(),
    )


def _votes(rows: Sequence[Matched]) -> dict[str, dict[str, str]]:
    """Map each image to its labels, and each of those to the first place that gives it."""
    votes: dict[str, dict[str, str]] = defaultdict(dict)
    for entry, images in rows:
        if entry.label and len(images) == 1:
            votes[images[0]].setdefault(entry.label, entry.place)
    return votes


def _check_spelling(entries: Sequence[Entry], classes: Sequence[str] | None) -> None:
    first_uses: dict[str, Entry] = {}
    lookalikes: dict[str, Entry] = {}
    for entry in entries:
        first_uses.setdefault(entry.label, entry)
    for label, entry in first_uses.items():
        if UNWRITABLE.search(label):
            raise ValueError(f"{entry.place}: the label {label!r} has a control character in it.")
        if classes is not None and label not in classes:
            raise ValueError(
                f"{entry.place}: {label!r} is not one of the classes given "
                f"({', '.join(classes)}). Correct it, or add it to them."
            )
        other = lookalikes.setdefault(_gist(label), entry)
        if classes is None and other is not entry:
            pair = f"{entry.place} has {label!r}, but {other.place} has {other.label!r}."
            if not label.isdecimal():
                raise ValueError(f"{pair} Spell them alike, or list both in the classes.")
            warn(f"{pair} They count as two classes.")


def _gist(label: str) -> str:
    """Return a label without the slips of typing. A spreadsheet turns 007 into 7, too."""
    gist = unicodedata.normalize("NFKC", label).casefold().rstrip(".,;")
    return gist.lstrip("0") if gist.isdecimal() else gist
