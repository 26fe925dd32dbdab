"""The exports of annotation tools that have a list of images: CVAT's XML and COCO's JSON."""

from collections import defaultdict
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

from skactive._utils.limits import LimitError, scan_xml
from skactive.labelling._formats._records import Entry, NotALabelFileError, tidy


def cvat_entries(file: Path, data: bytes) -> list[Entry]:
    """Return the tags of a "CVAT for images" export. Boxes and other shapes are not classes."""
    entries, has_shapes = list[Entry](), False

    def note(tags: list[str], attributes: dict[str, str]) -> None:
        nonlocal has_shapes
        match tags:
            case ["annotations", "image"]:
                place = f"{file}, image {attributes.get('id', len(entries))}"
                entries.append(Entry(place, attributes["name"]))
            case ["annotations", "image", "tag"]:
                image = entries[-1]
                entries.append(Entry(image.place, image.name, tidy(attributes["label"])))
            case ["annotations", "image", _] | ["annotations", "track"]:
                has_shapes = True
            case [root] if root != "annotations":
                raise NotALabelFileError(f"{file} is XML, but not an export of CVAT's.")

    try:
        scan_xml(data, file, note)
    except (LimitError, NotALabelFileError):
        raise
    except (ExpatError, LookupError, ValueError) as error:
        raise ValueError(f"{file} is damaged XML ({error}). Export it again.") from None
    if has_shapes and not any(entry.label for entry in entries):
        raise ValueError(
            f"{file} has shapes but no tags, and only a tag gives a whole image its class. Tag "
            "the images, and export as 'CVAT for images'."
        )
    return entries


def is_coco(content: Any) -> bool:
    return isinstance(content, dict) and "images" in content and "data" not in content


def coco_entries(file: Path, content: dict[str, Any]) -> list[Entry]:
    """Return each image's categories. Several annotations of one category are one label."""
    try:
        names = _by_id(file, content["categories"], "name")
        images = _by_id(file, content["images"], "file_name")
        labels = defaultdict[Any, dict[str, None]](dict)
        for annotation in content["annotations"]:
            image, category = annotation["image_id"], annotation["category_id"]
            if image not in images or category not in names:
                raise ValueError(
                    f"{file}: an annotation has the image_id {image!r} and the category_id "
                    f"{category!r}, but the file does not list both."
                )
            labels[image][tidy(names[category])] = None
    except (KeyError, TypeError) as error:
        raise ValueError(
            f"{file} is not laid out as a COCO file with images, annotations and categories "
            f"({error!r})."
        ) from None
    return [
        Entry(f"{file}, image {image}", name, label)
        for image, name in images.items()
        for label in labels.get(image, [""])
    ]


def _by_id(file: Path, records: list[dict[str, Any]], key: str) -> dict[Any, str]:
    found: dict[Any, str] = {}
    for record in records:
        if not isinstance(record[key], str | int):
            raise TypeError(f"the {key} of id {record['id']} is {record[key]}")
        if found.setdefault(record["id"], text := str(record[key])) != text:
            raise ValueError(
                f"{file} gives id {record['id']!r} to both {found[record['id']]!r} and {text!r}."
            )
    return found
