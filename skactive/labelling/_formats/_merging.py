"""Merging label files into one label an image."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain

from skactive._utils.messages import warn
from skactive.labelling._formats._label_reader import (
    AMBIGUOUS,
    MAX_WARNINGS,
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
