"""COCO's JSON, which lists images, categories, and annotations that join them."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from skactive.labelling._formats._cells import tidy
from skactive.labelling._formats._entry import Entry, LabelMode, Naming
from skactive.labelling._formats._label_studio_names import locate
from skactive.labelling._formats._listed_images import as_parts


def is_coco(content: Any) -> bool:
    return isinstance(content, dict) and "images" in content and "data" not in content


def coco_entries(file: Path, content: dict[str, Any], mode: LabelMode) -> list[Entry]:
    """Return each image's categories. Several annotations of one category are one label."""
    try:
        names = _by_id(file, content["categories"], "name")
        images = _by_id(file, content["images"], "file_name")
        labels = defaultdict[Any, dict[tuple[str, str], None]](dict)
        for annotation in content["annotations"]:
            image = annotation["image_id"]
            category = annotation["category_id"]
            if image not in images or category not in names:
                raise ValueError(
                    f"{file}: an annotation has the image_id {image!r} and the category_id "
                    f"{category!r}, but the file does not list both."
                )
            labels[image][tidy(names[category]), _sign_of_a_guess(annotation)] = None
    except (KeyError, TypeError) as error:
        raise ValueError(
            f"{file} is not laid out as a COCO file with images, annotations and categories "
            f"({error!r})."
        ) from None
    entries = []
    for image, address in images.items():
        place = f"{file}, image {image}"
        name, naming = locate(address, Naming.FREE)
        for label, guessed in labels.get(image, [("", "")]):
            entries.append(Entry(place, name, label, naming=naming, guessed=guessed))
    return as_parts(file, entries, map(tidy, names.values()), mode) if mode.multi_label else entries


def _sign_of_a_guess(annotation: dict[str, Any]) -> str:
    """A detector's results have a score. Some tools give a person's annotations one of 0 or 1."""
    score = annotation.get("score")
    is_guess = isinstance(score, float) and 0 < score < 1
    return f"its annotation has the 'score' {score:g}" if is_guess else ""


def _by_id(file: Path, records: list[dict[str, Any]], key: str) -> dict[Any, str]:
    found: dict[Any, str] = {}
    for record in records:
        if not isinstance(record[key], str | int):
            raise TypeError(f"the {key} of id {record['id']} is {record[key]}")
        text = str(record[key])
        first = found.setdefault(record["id"], text)
        if first != text:
            raise ValueError(f"{file} gives id {record['id']!r} to both {first!r} and {text!r}.")
    return found
