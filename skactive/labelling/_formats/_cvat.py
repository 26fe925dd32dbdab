"""CVAT's XML, which lists images with their tags."""

from pathlib import Path
from xml.parsers.expat import ExpatError

from skactive._utils.limits import LimitError, scan_xml
from skactive.labelling._formats._entry import Entry, NotALabelFileError, tidy


def cvat_entries(file: Path, data: bytes) -> list[Entry]:
    """Return the tags of a "CVAT for images" export. Boxes and other shapes are not classes."""
    entries: list[Entry] = []
    has_shapes = False

    def note(tags: list[str], attributes: dict[str, str]) -> None:
        nonlocal has_shapes
        match tags:
            case ["annotations", "image"]:
                place = f"{file}, image {attributes.get('id', len(entries))}"
                entries.append(Entry(place, attributes["name"]))
            case ["annotations", "image", "tag"]:
                image = entries[-1]
                # A tag that a person has corrected is "semi-auto".
                guessed = "its tag's source is 'auto'" if attributes.get("source") == "auto" else ""
                label = tidy(attributes["label"])
                entries.append(Entry(image.place, image.name, label, guessed=guessed))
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
