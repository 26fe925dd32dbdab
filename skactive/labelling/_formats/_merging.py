"""Merging label files into one label an image."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import chain

from skactive._utils.files import FilePath, as_paths
from skactive._utils.messages import warn
from skactive.labelling._formats._label_reader import (
    AMBIGUOUS,
    MAX_WARNINGS,
    LabelReader,
    LabelRows,
    is_used,
)
from skactive.labelling._formats._matching import Matched


@dataclass(frozen=True)
class Labels:
    """What label files say about a folder's images, each known by its relative path.

    Attributes
    ----------
    labels : dict of str to str
        The class of each image that has exactly one. One from a class folder that is not among
        the folder's images goes by its absolute path.
    skipped : set of str
        Images that were skipped and never labelled.
    conflicting : dict of str to list of str
        Images that were given several classes, with those classes.
    ambiguous : set of str
        Unlabelled images that share a name that a row gives without its folder.
    rows : dict of str to int
        How many of the files' rows were ``"used"``, and how many were not, by reason.
    """

    labels: dict[str, str]
    skipped: set[str]
    conflicting: dict[str, list[str]]
    ambiguous: set[str]
    rows: dict[str, int] = field(default_factory=dict, compare=False)


def read_labels(
    folder: FilePath,
    files: FilePath | Iterable[FilePath],
    *,
    classes: Iterable[str] | None = None,
    corrections: FilePath | Iterable[FilePath] = (),
    rename: Mapping[str, str] | None = None,
    encoding: str | None = None,
    path_column: str | None = None,
    label_column: str | None = None,
) -> Labels:
    """Read tables, class folders and annotation tools' exports about a folder of images.

    A row that conflicts with another, or that does not name exactly one image and one class, is
    left out with a warning that gives its file and row.

    Parameters
    ----------
    folder : path
        The folder of images.
    files : path or list of paths
        The label files, or folders of class folders.
    classes : list of str, optional
        The only labels allowed.
    corrections : path or list of paths, optional
        Files whose labels replace those in `files`, and in the corrections before them.
    rename : dict of str to str, optional
        New names for classes. Two that end with the same name are merged.
    encoding : str, optional
        The encoding of any file that is not in UTF-8 or UTF-16. By default, Windows-1252 with a
        warning.
    path_column, label_column : str, optional
        The columns' names, in tables that have them.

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
    reader = LabelReader(
        folder,
        classes=classes,
        corrections=corrections,
        rename=rename,
        encoding=encoding,
        path_column=path_column,
        label_column=label_column,
    )
    return merge(reader.read_all(as_paths(files)))


def merge(rows: LabelRows) -> Labels:
    """Pool every file's rows by image. The order of rows and files makes no difference."""
    matched = [*chain(*rows.files)]
    votes = dict(sorted(votes_by_image(matched).items()))
    conflicts = {path: labels for path, labels in votes.items() if len(labels) > 1}
    for path, labels in [*conflicts.items()][:MAX_WARNINGS]:
        sides = " but ".join(f"{label!r} in {place}" for label, place in labels.items())
        warn(
            f"Conflicting labels: {path} is {sides}. It is left out until they agree, or "
            "--corrections settles it."
        )
    if len(conflicts) > MAX_WARNINGS:
        warn(f"{len(conflicts) - MAX_WARNINGS} more images have conflicting labels.")
    skipped = {images[0] for entry, images in matched if entry.skipped and is_used(entry)}
    ambiguous = {path for entry, found in matched if entry.left_out == AMBIGUOUS for path in found}
    return Labels(
        labels={path: min(labels) for path, labels in votes.items() if len(labels) == 1},
        skipped=skipped - votes.keys(),
        conflicting={path: sorted(labels) for path, labels in conflicts.items()},
        ambiguous=ambiguous - votes.keys(),
        rows=rows.counts(),
    )


def votes_by_image(rows: Iterable[Matched]) -> dict[str, dict[str, str]]:
    """Map each image to its labels, and each of those to the first place that gives it."""
    votes: dict[str, dict[str, str]] = defaultdict(dict)
    for entry, images in rows:
        if entry.label and not entry.left_out:
            votes[images[0]].setdefault(entry.label, entry.place)
    return votes
