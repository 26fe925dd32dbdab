"""Label Studio: reading its exports."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from skactive.labelling._formats._entry import Entry, Naming, carried_fields, tidy
from skactive.labelling._formats._label_studio_names import locate

# The columns of a flat export that no Choices tag made, without their underscores.
_BOOKKEEPING = {"annotationid", "annotator", "createdat", "updatedat", "id", "leadtime"}
_BOOKKEEPING |= {"agreement", "rank", "weight", "checksum", "current", "draw", "pickedfrom", ""}


# How a flat table's cell begins if it holds several choices, or regions or their choices.
_JSON_ANSWERS = ('{"choices"', '[{"', '["')
# A choice for one region repeats the region's place: a box's, a polygon's or a mask's.
_GEOMETRY = {"x", "points", "rle"}


def is_flat_export(keys: Sequence[str]) -> bool:
    """Whether these headers, in lower case and without underscores, are of a CSV or TSV export."""
    return "annotationid" in keys and "annotator" in keys


def choices_columns(names: Iterable[str]) -> list[str]:
    """Return those of a flat export's columns, or of a project's tags, that may hold the class."""
    unknown = [name for name in names if name.replace("_", "") not in _BOOKKEEPING]
    # Our config says "label", and Label Studio's own template "choice".
    for name in ("label", "choice"):
        if name in unknown:
            return [name]
    return unknown


def flat_entries(place: str, name: str, answer: Any, column: str) -> Iterator[Entry]:
    """Yield the entries of one annotation in a flat export: one for each choice ticked."""
    if isinstance(answer, str) and answer.startswith(_JSON_ANSWERS):
        with suppress(RecursionError, ValueError):
            answer = json.loads(answer)
    choices = answer.get("choices") if isinstance(answer, dict) else [answer]
    name, naming = locate(name, _naming(column))
    for label in _labels(place, choices) or [""]:
        yield Entry(place, name, label, naming=naming)


def label_studio_entries(file: Path, tasks: Any) -> list[Entry]:
    """Return the entries of a JSON or JSON_MIN export, or of tasks not yet imported."""
    entries: list[Entry] = []
    has_regions = False
    for number, task in enumerate(tasks if isinstance(tasks, list) else [tasks], start=1):
        place = f"{file}, task {number}"
        try:
            if "id" in task:
                place += f" (id {task['id']})"
            found = _full_task(place, task) if "data" in task else _min_task(place, task)
            data = {key.replace("_", ""): value for key, value in task.get("data", task).items()}
            carried = carried_fields(partial(_text_under, data))
            entries.extend(replace(entry, **carried) for entry in found)
            has_regions = has_regions or _has_regions(task)
        except (AttributeError, KeyError, TypeError) as error:
            raise ValueError(
                f"{place} is not laid out as a Label Studio task. Export it as JSON again."
            ) from error
    if has_regions and not any(entry.label for entry in entries):
        raise ValueError(
            f"{file} has answers only for boxes or other regions, which give the whole image no "
            "class. Add a Choices tag without perRegion, or export the boxes as COCO."
        )
    return entries


def _has_regions(task: dict[str, Any]) -> bool:
    annotations = task.get("annotations") or []
    return any(_is_placed(result) for each in annotations for result in each.get("result") or [])


def _is_placed(result: dict[str, Any]) -> bool:
    return not _GEOMETRY.isdisjoint(result.get("value", ()))


def _image_choices(place: str, results: list[dict[str, Any]]) -> dict[str, list[str]]:
    """Return what is ticked under each Choices tag that is about the whole image."""
    regions = {result["id"] for result in results if "id" in result and _is_placed(result)}
    answers = defaultdict[str, list[str]](list)
    for result in results:
        is_of_region = _is_placed(result) or result.get("id") in regions
        if result["type"] == "choices" and not is_of_region:
            answers[result["from_name"]] += _labels(place, result["value"]["choices"] or [])
    return answers


def _text_under(data: dict[str, Any], key: str) -> str:
    return str(data.get(key, ""))


def _full_task(place: str, task: dict[str, Any]) -> Iterator[Entry]:
    column = _image_key(place, task["data"])
    name, naming = locate(task["data"][column], _naming(column))
    yield Entry(place, name, naming=naming)
    for annotation in task.get("annotations") or []:
        cancelled = annotation.get("was_cancelled") or False
        if not isinstance(cancelled, int):
            raise TypeError(cancelled)
        if cancelled:  # Its result is the prediction, still ticked.
            yield Entry(place, name, skipped=True, naming=naming)
            continue
        answers = _image_choices(place, annotation["result"] or [])
        answer = next(iter(answers.values())) if len(answers) == 1 else _the_answer(place, answers)
        for label in answer or []:
            yield Entry(place, name, label, naming=naming)


def _min_task(place: str, task: dict[str, Any]) -> Iterator[Entry]:
    column = _image_key(place, task)
    answers = {key: value for key, value in task.items() if key not in (column, "image")}
    return flat_entries(place, task[column], _the_answer(place, answers), column)


def _naming(column: str) -> Naming:
    return Naming.RELATIVE if column == "path" else Naming.FREE


def _image_key(place: str, data: dict[str, Any]) -> str:
    """Return the key under which a task names its image."""
    urls = [key for key, value in data.items() if locate(str(value), Naming.FREE)[0] != str(value)]
    for key in ("path", "image", *urls):
        if data.get(key) and not data[key].startswith("data:"):
            return key
    raise ValueError(f"{place} does not say which file it shows: its data needs a 'path'.")


def _the_answer(place: str, answers: dict[str, Any]) -> Any:
    """Of the answers to several questions, return the one that is the class."""
    tags = choices_columns(answers)
    if len(tags) > 1:
        raise ValueError(
            f"{place}: {' and '.join(map(repr, tags))} could each hold the label. "
            "Name the right Choices tag 'label'."
        )
    return answers[tags[0]] if tags else None


def _labels(place: str, choices: Any) -> list[str]:
    if not isinstance(choices, list) or any(isinstance(each, list | dict) for each in choices):
        raise ValueError(
            f"{place}: the answer is not from a Choices tag for the whole image, so it is not a "
            "class. Boxes and other regions are passed over only in an export as JSON."
        )
    return [tidy(str(choice)) for choice in choices if choice is not None]
