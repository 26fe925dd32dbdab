"""From the rows of filled-in audits to one weighted sample."""

import math
import zlib
from collections import Counter
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from skactive._utils.messages import warn
from skactive.labelling._formats import Entry, Matched, votes_by_image
from skactive.labelling._project._folder import Folder
from skactive.labelling._project._labels import JobLabels

CHECKSUM_BYTES = 2**18  # Enough to tell two images apart. Stored audits depend on it.
# An audit's weights sum to the unlabelled images at its draw. It is noted if that has changed by
# more than these ratios, and refused if it is far more than the whole folder.
MIN_WEIGHT_RATIO = 0.99
MAX_WEIGHT_RATIO = 1.02
FOREIGN_WEIGHT_RATIO = 2


@dataclass(frozen=True)
class AuditSample:
    """The audited images' labels and weights, and what a reader of the figures should know."""

    labels: dict[str, str]
    weights: dict[str, float]
    notes: list[str]


def checksum(file: Path) -> str:
    """Tell an image from its namesake in another folder. The letter keeps it text in a sheet."""
    with file.open("rb") as stream:
        return f"c{zlib.crc32(stream.read(CHECKSUM_BYTES)):08x}"


def audit_sample(folder: Folder, labels: JobLabels) -> AuditSample:
    """Return the audits as one sample. The model that it judges must not know its images."""
    audits, corrected = labels.rows.audits, labels.rows.corrected
    if not audits:
        raise ValueError(
            "A report needs an audit. Draw one with `skactive audit`, and give --audit."
        )
    votes = votes_by_image(chain(*audits))
    truths = {path: min(found) for path, found in votes.items() if len(found) == 1}
    for path in corrected & votes.keys() & labels.by_path.keys():
        truths[path] = labels.by_path[path]
    notes: list[str] = []
    weights: dict[str, float] = {}
    drawn: set[str] = set()
    for rows in audits:
        own = _weights(folder, labels, rows, notes)
        answered = {images[0] for entry, images in rows if entry.label and not entry.left_out}
        answered &= own.keys() & truths.keys()
        drawn |= own.keys()
        # Each audit is a fair sample by itself, and counts by its number of labels.
        scale = len(answered) / (sum(own[path] for path in answered) or 1)
        for path in sorted(answered):
            weights[path] = weights.get(path, 0) + own[path] * scale
    if not weights:
        raise ValueError("The audit has no labels yet. Fill in its label column, and save it.")
    if trained := (weights.keys() & labels.by_path.keys()) - corrected:
        if len(trained) == len(weights):
            raise ValueError(
                "Every image of the audit is among the labels too, and a model cannot be judged on "
                "what it was trained on. Leave the audit's rows out of --labels."
            )
        notes.append(
            f"{len(trained)} of the audit's images are among the labels too, such as "
            f"{min(trained)}. The model that is judged here was trained without them."
        )
    skipped = {images[0] for entry, images in chain(*audits) if entry.skipped and images}
    reasons = dict.fromkeys(skipped, "skipped") | dict.fromkeys(votes, "in conflict")
    lacking = Counter(reasons.get(path, "not labelled") for path in drawn - weights.keys())
    if lacking:
        notes.append(
            f"Of the audit's {len(drawn)} images, "
            + " and ".join(f"{count} are {reason}" for reason, count in lacking.items())
            + ". The figures take them to be like the rest, and flatter if they are the hard ones."
        )
    for note in notes:
        warn(note)
    return AuditSample({path: truths[path] for path in weights}, weights, notes)


def _weights(
    folder: Folder, labels: JobLabels, rows: list[Matched], notes: list[str]
) -> dict[str, float]:
    """Return the weights of one audit's images, having checked that it is of this folder."""
    entries = {
        images[0]: entry
        for entry, images in rows
        if len(images) == 1 and images[0] in folder.positions and (entry.label or entry.weight)
    }
    weights = {path: _weight(entry) for path, entry in entries.items()}
    checked = {path: entry for path, entry in entries.items() if entry.checksum}
    others = [p for p, entry in checked.items() if entry.checksum != checksum(folder.root / p)]
    if others:
        problem = f"{entries[others[0]].place}: {others[0]} is not the image that was audited"
        if 2 * len(others) > len(checked):
            raise ValueError(f"{problem}, and nor are most. Is the audit of another folder?")
        notes.append(f"{problem}. In all, {len(others)} have changed since, and are left out.")
    total = sum(weights.values())
    n_unlabelled = folder.n_own - len(labels.by_path.keys() - weights.keys())
    if total > FOREIGN_WEIGHT_RATIO * folder.n_own:
        raise ValueError(
            f"{rows[0][0].place} begins an audit whose weights stand for {total:,.0f} images, but "
            f"{folder.root} has {folder.n_own:,}. Is it of another folder, or were its weights "
            "changed?"
        )
    if weights and total < MIN_WEIGHT_RATIO * n_unlabelled:
        notes.append(
            f"An audit's rows stand for {total:,.0f} images, but {n_unlabelled:,} have no label. "
            "If images were added since it was drawn, the figures may not hold for them."
        )
    if total > MAX_WEIGHT_RATIO * n_unlabelled:
        notes.append(
            f"About {total - n_unlabelled:,.0f} images were labelled or removed since an audit was "
            "drawn. Picks take the hard images out of the rest but not out of the audit, so "
            "accuracy can be outside its interval. Draw a new audit for the final figures."
        )
    return {path: weights[path] for path in weights.keys() - others}


def _weight(entry: Entry) -> float:
    if not entry.weight:
        raise ValueError(
            f"{entry.place} has no weight, so it is not from an audit. Only a sample that "
            "`skactive audit` drew can measure the model."
        )
    try:
        weight = float(entry.weight.replace(",", "."))
    except ValueError:
        weight = math.nan
    if not 0 < weight < math.inf:
        raise ValueError(f"{entry.place}: the weight {entry.weight!r} is not a number above 0.")
    return weight
