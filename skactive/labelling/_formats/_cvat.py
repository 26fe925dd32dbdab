"""CVAT's XML, which lists images with their tags and shapes."""

import io
from pathlib import Path
from xml.etree import ElementTree
from xml.parsers.expat import ExpatError

from skactive._utils.limits import LimitError, scan_xml
from skactive.labelling._formats._cells import tidy
from skactive.labelling._formats._entry import Entry, LabelMode, NotALabelFileError
from skactive.labelling._formats._listed_images import as_parts


def cvat_entries(file: Path, data: bytes, mode: LabelMode) -> list[Entry]:
    """Return the tags of a "CVAT for images" export, and with several labels its shapes too."""
    entries: list[Entry] = []
    has_shapes = False

    def note(tags: list[str], attributes: dict[str, str]) -> None:
        nonlocal has_shapes
        match tags:
            case ["annotations", "image"]:
                place = f"{file}, image {attributes.get('id', len(entries))}"
                entries.append(Entry(place, attributes["name"]))
            case ["annotations", "image", kind] if kind == "tag" or mode.multi_label:
                image = entries[-1]
                is_guess = attributes.get("source") == "auto"  # A corrected one is "semi-auto".
                guessed = f"its {kind}'s source is 'auto'" if is_guess else ""
                label = tidy(attributes["label"])
                entries.append(Entry(image.place, image.name, label, guessed=guessed))
            case ["annotations", "image", _] | ["annotations", "track"]:
                has_shapes = True
            case [root] if root != "annotations":
                raise NotALabelFileError(f"{file} is XML, but not an export of CVAT's.")

    try:
        scan_xml(data, file, note)
        listed = _listed_labels(data) if mode.multi_label else []
    except (LimitError, NotALabelFileError):
        raise
    except (ExpatError, ElementTree.ParseError, LookupError, ValueError) as error:
        raise ValueError(f"{file} is damaged XML ({error}). Export it again.") from None
    if has_shapes and not any(entry.label for entry in entries):
        if mode.multi_label:
            raise ValueError(f"{file} has a video's tracks. Export it as 'CVAT for images'.")
        raise ValueError(
            f"{file} has shapes but no tags, and only a tag gives a whole image its class. Tag "
            "the images, and export as 'CVAT for images'. To take the shapes as the classes that "
            "an image holds, give --multi-label."
        )
    return as_parts(file, entries, listed, mode) if mode.multi_label else entries


def _listed_labels(data: bytes) -> list[str]:
    """Return the task's labels, which come before its images. A skeleton's points are none."""
    names = []
    for _, element in ElementTree.iterparse(io.BytesIO(data)):
        if element.tag in ("meta", "image"):
            break
        if element.tag == "label" and not element.findtext("parent"):
            names.append(tidy(element.findtext("name", "")))
    return names
