"""Label Studio: reading its exports."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from skactive._utils.class_sets import NO_CLASS, as_cell
from skactive.labelling._formats._cells import one_class, tidy
from skactive.labelling._formats._entry import Entry, Naming, SaysMultiLabelError, carried_fields
from skactive.labelling._formats._label_studio_names import locate

# The columns of a flat export that no Choices tag made, without their underscores.
_BOOKKEEPING = {"annotationid", "annotator", "createdat", "updatedat", "id", "leadtime"}
_BOOKKEEPING |= {"agreement", "rank", "weight", "checksum", "current", "draw", "pickedfrom", ""}
_BOOKKEEPING |= {"askedabout"}


# How a flat table's cell begins if it holds several choices, or regions or their choices.
_JSON_ANSWERS = ('{"choices"', '[{"', '["')
# A choice for one region repeats the region's place: a box's, a polygon's or a mask's.
_GEOMETRY = {"x", "points", "rle"}
_REGIONS_HINT = "To take their labels as the classes that an image holds, give --multi-label."


def is_flat_export(keys: Sequence[str]) -> bool:
    """Whether these headers, in lower case and without underscores, are of a CSV or TSV export."""
    return "annotationid" in keys and "annotator" in keys


def is_submitted(answer: Any, annotation_id: Any) -> bool:
    """Whether a flat export's row is an annotation, and not a task that has none yet."""
    return answer not in (None, "") or annotation_id not in (None, "")


def choices_columns(names: Iterable[str]) -> list[str]:
    """Return those of a flat export's columns, or of a project's tags, that may hold the class."""
    unknown = [name for name in names if name.replace("_", "") not in _BOOKKEEPING]
    # Our config says "label", and Label Studio's own template "choice".
    for name in ("label", "choice"):
        if name in unknown:
            return [name]
    return unknown


def flat_entries(
    place: str, name: str, answer: Any, column: str, *, is_cell: bool = False
) -> Iterator[Entry]:
    """Yield the entries of one annotation in a flat export: one for each choice, or one cell."""
    if isinstance(answer, str) and answer.startswith(_JSON_ANSWERS):
        with suppress(RecursionError, ValueError):
            answer = json.loads(answer)
    choices = answer.get("choices") if isinstance(answer, dict) else [answer]
    if is_cell and isinstance(answer, list) and all(map(_region_labels, answer)):
        choices = [label for region in answer for label in _region_labels(region)]
    name, naming = locate(name, _naming(column))
    labels = _labels(place, choices)
    for label in [_cell(place, labels)] if is_cell else labels or [""]:
        yield Entry(place, name, label, naming=naming)


def label_studio_entries(
    file: Path, content: Any, multi_label: bool, *, need_labels: bool
) -> list[Entry]:
    """Return the entries of a JSON or JSON_MIN export, or of tasks not yet imported."""
    tasks = content if isinstance(content, list) else [content]
    # With nothing ticked an answer lacks its tag, so one task cannot show which tag is the class.
    tags = _tags_in(tasks) if multi_label else None
    entries: list[Entry] = []
    has_regions = has_unread = False
    for number, task in enumerate(tasks, start=1):
        place = f"{file}, task {number}"
        try:
            if "id" in task:
                place += f" (id {task['id']})"
            data = {key.replace("_", ""): value for key, value in task.get("data", task).items()}
            if "askedabout" in data and need_labels and not multi_label:
                raise SaysMultiLabelError
            read = _full_task if "data" in task else _min_task
            carried = carried_fields(partial(_text_under, data))
            entries.extend(replace(entry, **carried) for entry in read(place, task, tags))
            has_regions = has_regions or any(map(_is_placed, _results(task)))
            has_unread = has_unread or any(map(_is_unread, _results(task)))
        except (AttributeError, KeyError, TypeError) as error:
            raise ValueError(
                f"{place} is not laid out as a Label Studio task. Export it as JSON again."
            ) from error
    if multi_label and has_unread and all(entry.label in ("", NO_CLASS) for entry in entries):
        raise ValueError(
            f"{file} has answers, but none is from a Choices tag or is the label of a region."
        )
    if has_regions and not any(entry.label for entry in entries):
        raise ValueError(
            f"{file} has answers only for boxes or other regions, which give the whole image no "
            f"class. Add a Choices tag without perRegion. {_REGIONS_HINT}"
        )
    return entries


def _tags_in(tasks: list[Any]) -> dict[str, None]:
    """Return the names of all that may be Choices tags. A damaged task is reported later."""
    tags: dict[str, None] = {}
    for task in tasks:
        with suppress(AttributeError, KeyError, TypeError, ValueError):
            answers = (
                _image_choices("", _results(task)) if "data" in task else _min_answers("", task)
            )
            tags |= dict.fromkeys(answers)
    return tags


def _results(task: dict[str, Any]) -> list[dict[str, Any]]:
    annotations = task.get("annotations") or []
    return [result for each in annotations for result in each.get("result") or []]


def _is_unread(result: dict[str, Any]) -> bool:
    return result.get("type") != "choices" and not _region_labels(result.get("value"))


def _region_labels(region: Any) -> list[Any]:
    """Return what a box, a polygon or the like is labelled, under a key like "polygonlabels"."""
    if not isinstance(region, dict):
        return []
    lists = (value for key, value in region.items() if key.endswith("labels"))
    return [label for labels in lists if isinstance(labels, list) for label in labels]


def _cell(place: str, labels: Iterable[str]) -> str:
    return as_cell(one_class(place, label) for label in labels if label)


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


def _full_task(place: str, task: dict[str, Any], tags: dict[str, None] | None) -> Iterator[Entry]:
    """With `tags`, which are the file's, each annotation is one cell."""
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
        results = annotation["result"] or []
        answers = (tags or {}) | _image_choices(place, results)
        answer = next(iter(answers.values())) if len(answers) == 1 else _the_answer(place, answers)
        labels = answer or []
        if tags is not None:
            regions = [label for result in results for label in _region_labels(result.get("value"))]
            labels = [_cell(place, [*labels, *_labels(place, regions)])]
            if labels == [NO_CLASS] and any(each["type"] == "taxonomy" for each in results):
                raise ValueError(f"{place} is answered by a Taxonomy tag. Use Choices instead.")
        for label in labels:
            yield Entry(place, name, label, naming=naming)


def _min_task(place: str, task: dict[str, Any], tags: dict[str, None] | None) -> Iterator[Entry]:
    column = _image_key(place, task)
    answer = _the_answer(place, (tags or {}) | _min_answers(place, task))
    is_cell = tags is not None and is_submitted(answer, task.get("annotation_id"))
    return flat_entries(place, task[column], answer, column, is_cell=is_cell)


def _min_answers(place: str, task: dict[str, Any]) -> dict[str, Any]:
    column = _image_key(place, task)
    return {key: value for key, value in task.items() if key not in (column, "image")}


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
            "class. Boxes and other regions are passed over only in an export as JSON. "
            f"{_REGIONS_HINT}"
        )
    return [tidy(str(choice)) for choice in choices if choice is not None]
