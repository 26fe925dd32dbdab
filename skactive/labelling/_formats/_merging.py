"""Merging label files into one answer an image."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain

from skactive._utils.messages import warn
from skactive.labelling._formats._answers import agreed_answers, named_in
from skactive.labelling._formats._cells import FLAG_HINT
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
        the folder's images goes by its absolute path. With ``multi_label``, it is the image's
        classes in order, such as ``"crack|rust"``, or ``"(none)"``.
    skipped : set of str
        Images that were skipped and never labelled.
    conflicting : dict of str to list of str
        Images whose sources disagree, with the label that each gives.
    ambiguous : set of str
        Unlabelled images that share a name that a row gives without its folder.
    rows : dict of str to int
        How many of the files' rows were ``"used"``, and how many were not, by reason.
    asked : dict of str to frozenset of str
        With ``multi_label``, the classes that an image's answer is about, where its files limit
        them. Whether it holds any other is not known. Any other image's is about every class.
    """

    labels: dict[str, str]
    skipped: set[str]
    conflicting: dict[str, list[str]]
    ambiguous: set[str]
    rows: dict[str, int] = field(default_factory=dict, compare=False)
    asked: dict[str, frozenset[str]] = field(default_factory=dict)


def merge(rows: LabelRows) -> Labels:
    """Pool every file's rows by image. The order of rows and files makes no difference."""
    matched = [*chain(*rows.files)]
    answers = dict(sorted(agreed_answers(matched).items())) if rows.multi_label else {}
    votes = dict(sorted(votes_by_image(matched).items()))
    if rows.multi_label:
        labels = {path: answer.cell for path, answer in answers.items()}
    else:
        labels = {path: min(given) for path, given in votes.items() if len(given) == 1}
    conflicts = {path: given for path, given in votes.items() if path not in labels}
    hint = "" if rows.multi_label else f" {FLAG_HINT}"
    for path, given in [*conflicts.items()][:MAX_WARNINGS]:
        sides = " but ".join(f"{label!r} in {place}" for label, place in given.items())
        warn(
            f"Conflicting labels: {path} is {sides}. It is left out until they agree, or "
            f"--corrections settles it.{hint}"
        )
    if len(conflicts) > MAX_WARNINGS:
        warn(f"{len(conflicts) - MAX_WARNINGS} more images have conflicting labels.")
    skipped = {images[0] for entry, images in matched if entry.skipped and is_used(entry)}
    ambiguous = {path for entry, found in matched if entry.left_out == AMBIGUOUS for path in found}
    return Labels(
        labels=labels,
        skipped=skipped - votes.keys(),
        conflicting={path: sorted(given) for path, given in conflicts.items()},
        ambiguous=ambiguous - votes.keys(),
        rows=rows.counts(),
        asked={path: named_in(each) for path, each in answers.items() if each.asked is not None},
    )


def votes_by_image(rows: Iterable[Matched]) -> dict[str, dict[str, str]]:
    """Map each image to its labels, and each of those to the first place that gives it."""
    votes: dict[str, dict[str, str]] = defaultdict(dict)
    for entry, images in rows:
        if entry.label and not entry.left_out:
            votes[images[0]].setdefault(entry.label, entry.place)
    return votes
