"""Answers of several classes: uniting a source's parts, and joining or correcting sources."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import reduce

from skactive._utils.class_sets import NO_CLASS, ClassSet, classes_in
from skactive.labelling._formats._entry import Entry
from skactive.labelling._formats._matching import Matched

NOT_A_CLASS = "with no class"
"""Why a row gives no label, as the summary words it."""


def agreed(answers: Collection[ClassSet]) -> ClassSet | None:
    """Return all that the answers say, unless there are none or two disagree on a class."""
    if not answers:
        return None
    joined = reduce(ClassSet.updated, answers)
    return joined if all(map(joined.agrees_with, answers)) else None


def agreed_answers(rows: Iterable[Matched]) -> dict[str, ClassSet]:
    """Return the merged answer of each image whose sources agree."""
    merged = {path: agreed(answers) for path, answers in answers_by_image(rows).items()}
    return {path: answer for path, answer in merged.items() if answer}


def answers_by_image(rows: Iterable[Matched]) -> dict[str, dict[ClassSet, str]]:
    """Map each image to its answers, and each of those to the first place that gives it."""
    answers: dict[str, dict[ClassSet, str]] = defaultdict(dict)
    for entry, images in rows:
        if entry.label and not entry.left_out:
            answers[images[0]].setdefault(entry.answer, entry.place)
    return answers


def named_in(answer: ClassSet) -> frozenset[str]:
    """Return the classes that an answer holds, or names as asked about."""
    return answer.held | answer.asked if answer.asked else answer.held


def classes_named(entries: Iterable[Entry]) -> set[str]:
    distinct = {(entry.label, entry.asked) for entry in entries if entry.label}
    return {name for cell, asked in distinct for name in (*classes_in(cell), *(asked or ()))}


def answering_batch(entries: list[Entry]) -> list[Entry]:
    """Make a batch's rows answer the classes that it offered, and any that it names besides."""
    in_batch = [entry for entry in entries if entry.offered is not None and entry.asked is None]
    if not in_batch:
        return entries
    asked = frozenset(classes_named(in_batch)).union(*{entry.offered or () for entry in in_batch})
    return [
        replace(entry, asked=asked) if entry.label and entry.asked is None else entry
        for entry in entries
    ]


def unite_parts(rows: list[Matched]) -> None:
    """Give each of one file's parts the classes of all that are about its image.

    A part that says `NO_CLASS` stays as it is, and so conflicts with any other.
    """
    parts = defaultdict[str, list[int]](list)
    spoilt = set[str]()
    for index, (entry, images) in enumerate(rows):
        if entry.is_part and entry.left_out == NOT_A_CLASS and images:
            spoilt.add(images[0])
        elif entry.is_part and entry.label and not entry.left_out:
            parts[images[0]].append(index)
    for image, indices in parts.items():
        if image in spoilt:  # What the unreadable part meant would pass for absent.
            for index in indices:
                rows[index] = replace(rows[index][0], left_out=NOT_A_CLASS), [image]
        elif len(indices) > 1:
            _unite(rows, [index for index in indices if rows[index][0].label != NO_CLASS])


def _unite(rows: list[Matched], indices: list[int]) -> None:
    answers = [rows[index][0].answer for index in indices]
    held = frozenset(name for answer in answers for name in answer.held)
    for index in indices:
        entry, images = rows[index]
        rows[index] = entry.with_answer(ClassSet(held, entry.asked)), images


def correct(rows: list[Matched], corrections: Iterable[Matched]) -> None:
    """Make the rows say what the corrections do, on the classes that those answer."""
    later = answers_by_image(corrections)
    for index, (entry, images) in enumerate(rows):
        if entry.label and not entry.left_out and images[0] in later:
            answer = reduce(ClassSet.updated, later[images[0]], entry.answer)
            rows[index] = entry.with_answer(answer), images


def doubting_guesses(entries: Sequence[Entry], images: Sequence[str]) -> list[Entry]:
    """Keep a class that was guessed for an image from passing for absent in its other parts."""
    guessed = defaultdict[str, set[str]](set)
    for entry, image in zip(entries, images, strict=True):
        if entry.guessed and entry.label and entry.is_part:
            guessed[image].update(classes_in(entry.label))
    in_file = frozenset(classes_named(entries) if guessed else ())

    def doubting(entry: Entry, names: set[str]) -> Entry:
        asked = in_file if entry.asked is None else entry.asked
        return replace(entry, asked=asked - names)

    return [
        doubting(entry, guessed[image]) if guessed.get(image) else entry
        for entry, image in zip(entries, images, strict=True)
    ]
