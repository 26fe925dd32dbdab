"""The images that some folders and files stand for, each under a name of its own."""

import os
from collections.abc import Sequence
from pathlib import Path

from skactive._vision.folder import UNWRITABLE, find_images
from skactive._vision.images import EXTENSIONS


def images_in(places: Sequence[Path]) -> tuple[Path, list[str]]:
    """Return a folder, and the images' paths from it. An image that is given twice counts once.

    Two folders may hold the same names, so only a single folder is left out of the paths.
    """
    if not places:
        raise ValueError("Give at least one folder or image.")
    if len(places) == 1 and not is_image(places[0]):
        return places[0], find_images(places[0])
    first_names: dict[str, str] = {}
    for place in places:
        if UNWRITABLE.search(str(place)):
            raise ValueError(f"The name {str(place)!r} is not plain text. Rename it.")
        files = [place] if is_image(place) else [place / path for path in find_images(place)]
        for file in files:
            first_names.setdefault(os.path.realpath(file), file.as_posix())
    return Path(), [*first_names.values()]


def is_image(place: Path) -> bool:
    """Whether it is a file that a folder's listing would take."""
    return place.is_file() and place.name.lower().endswith(EXTENSIONS)
