"""From the rows of filled-in audits to one weighted sample."""

import math
import zlib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from skactive._utils.messages import warn
from skactive.labelling._formats import Entry, Matched, votes_by_image
from skactive.labelling._project._job import Job


@dataclass(frozen=True)
class Sample:
    """The audited images' labels and weights, and what a reader of the figures should know."""

    labels: dict[str, str]
    weights: dict[str, float]
    notes: list[str]


def checksum(file: Path) -> str:
    """Tell an image from its namesake in another folder. The letter keeps it text in a sheet."""
    with file.open("rb") as stream:
        return f"c{zlib.crc32(stream.read(2**18)):08x}"


def set_aside_sample(job: Job) -> Sample:
    """Return the job's audits as one sample, and take its images out of the job's labels."""
    if not job.rows.audits:
        raise ValueError(
            "A report needs an audit. Draw one with `skactive audit`, and give --audit."
        )
    votes = votes_by_image(row for rows in job.rows.audits for row in rows)
    labels = {path: min(found) for path, found in votes.items() if len(found) == 1}
    labels |= {p: job.labels[p] for p in job.rows.corrected & votes.keys() & job.labels.keys()}
    notes, weights, drawn = list[str](), dict[str, float](), set[str]()
    for rows in job.rows.audits:
        own = _weights(job, rows, notes)
        answered = {images[0] for entry, images in rows if entry.label and not entry.left_out}
        answered &= own.keys() & labels.keys()
        drawn |= own.keys()
        # Each audit is a fair sample by itself, and counts by its number of labels.
        scale = len(answered) / (sum(own[path] for path in answered) or 1)
        weights |= {path: weights.get(path, 0) + own[path] * scale for path in sorted(answered)}
    if not weights:
        raise ValueError("The audit has no labels yet. Fill in its label column, and save it.")
    if trained := (weights.keys() & job.labels.keys()) - job.rows.corrected:
        if len(trained) == len(weights):
            raise ValueError(
                "Every image of the audit is among the labels too, and a model cannot be judged on "
                "what it was trained on. Leave the audit's rows out of --labels."
            )
        notes.append(
            f"{len(trained)} of the audit's images are among the labels too, such as "
            f"{min(trained)}. The model that is judged here was trained without them."
        )
    skipped = {images[0] for rows in job.rows.audits for e, images in rows if e.skipped and images}
    lacking = Counter(
        "in conflict" if path in votes else "skipped" if path in skipped else "not labelled"
        for path in drawn - weights.keys()
    )
    if lacking:
        notes.append(
            f"Of the audit's {len(drawn)} images, "
            + " and ".join(f"{count} are {reason}" for reason, count in lacking.items())
            + ". The figures take them to be like the rest, and flatter if they are the hard ones."
        )
    job.forget(weights)
    for note in notes:
        warn(note)
    return Sample({path: labels[path] for path in weights}, weights, notes)


def _weights(job: Job, rows: list[Matched], notes: list[str]) -> dict[str, float]:
    """Return the weights of one audit's images, having checked that it is of this folder."""
    entries = {
        images[0]: entry
        for entry, images in rows
        if len(images) == 1 and images[0] in job.positions and (entry.label or entry.weight)
    }
    weights = {path: _weight(entry) for path, entry in entries.items()}
    checked = {path: entry for path, entry in entries.items() if entry.checksum}
    others = [p for p, entry in checked.items() if entry.checksum != checksum(job.folder / p)]
    if others:
        problem = f"{entries[others[0]].place}: {others[0]} is not the image that was audited"
        if 2 * len(others) > len(checked):
            raise ValueError(f"{problem}, and nor are most. Is the audit of another folder?")
        notes.append(f"{problem}. In all, {len(others)} have changed since, and are left out.")
    total, n_images = sum(weights.values()), len(job.own_paths)
    n_unlabelled = n_images - len(job.labels.keys() - weights.keys())
    if total > 2 * n_images:
        raise ValueError(
            f"{rows[0][0].place} begins an audit whose weights stand for {total:,.0f} images, but "
            f"{job.folder} has {n_images:,}. Is it of another folder, or were its weights changed?"
        )
    if weights and total < 0.99 * n_unlabelled:
        notes.append(
            f"An audit's rows stand for {total:,.0f} images, but {n_unlabelled:,} have no label. "
            "If images were added since it was drawn, the figures may not hold for them."
        )
    if total > 1.02 * n_unlabelled:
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
