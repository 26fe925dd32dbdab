"""Finding a folder's images."""

import os
import re
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

from skactive._vision.images import EXTENSIONS

# Control characters, and the surrogates that stand for bytes that are not UTF-8.
UNWRITABLE = re.compile("[\x00-\x1f\ud800-\udfff]")
# Where systems keep thumbnails, deleted files and snapshots, under names without a dot in front.
_SYSTEM_FOLDERS = {
    *("@eadir", "@tmp", "@sharebin", "@sharesnap", "#recycle", "#snapshot"),  # Synology
    *("@recycle", "@recently-snapshot", "@__thumb", "@transcode"),  # QNAP
    "~snapshot",  # NetApp
    *("$recycle.bin", "recycler", "system volume information"),  # Windows
    *("__macosx", "network trash folder", "temporary items"),  # macOS
    "lost+found",  # Linux
}


def find_images(folder: Path) -> list[str]:
    """Return the images' paths relative to `folder`, sorted and with forward slashes."""
    return [path for path, known_as in images_by_path(folder).items() if path == known_as]


def images_by_path(folder: Path) -> dict[str, str]:
    """Map every path that leads to an image, in order, to the one path that it is known by.

    Of several, that is the one with the fewest links, and then the first.
    """
    if not folder.is_dir():
        reason = "is not a folder" if folder.exists() else "does not exist"
        raise ValueError(f"{folder} {reason}. Give the folder that holds the images.")
    first: dict[str, str] = {}
    known_as = {}
    encoding = sys.getfilesystemencoding()
    for _, path, real in sorted(_walk(folder, "", 0, frozenset())):
        if UNWRITABLE.search(path):
            warnings.warn(f"Skipped {path!r}: its name is not plain {encoding} text.", stacklevel=2)
        else:
            known_as[path] = first.setdefault(real, path)
    if not known_as:
        raise ValueError(f"{folder} has no images (JPEG, PNG, TIFF, WebP, BMP, GIF...).")
    return dict(sorted(known_as.items()))


def _walk(
    folder: Path, prefix: str, n_links: int, ancestors: frozenset[str]
) -> Iterator[tuple[int, str, str]]:
    """Yield each image's count of links, path and real place. `os.walk` could go round a loop."""
    real = os.path.realpath(folder)
    if real in ancestors:
        return
    try:
        with os.scandir(folder) as listing:
            entries = [entry for entry in listing if not _is_hidden(entry.name)]
    except OSError as error:
        warnings.warn(f"Skipped the folder {folder}: {error.strerror}.", stacklevel=2)
        return
    for entry in entries:
        path = prefix + entry.name
        is_link = entry.is_symlink()
        links = n_links + 1 if is_link else n_links
        is_folder = os.path.isdir(entry) if is_link else entry.is_dir()
        if is_folder:
            yield from _walk(Path(entry), f"{path}/", links, ancestors | {real})
        elif entry.name.lower().endswith(EXTENSIONS):
            place = os.path.realpath(entry) if is_link else os.path.join(real, entry.name)
            yield links, path, place


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name.lower() in _SYSTEM_FOLDERS
