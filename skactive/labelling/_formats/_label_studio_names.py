"""Label Studio: telling the file from the name that it gives an image."""

import base64
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from urllib.parse import unquote

from skactive.labelling._formats._entry import Entry, Naming

_SERVER = r"(?:https?://[^/]+)?(?:/[^?]*)?"  # It may be served under a path of its own.
_LOCAL_FILE = re.compile(rf"{_SERVER}/data/local-files/?\?d=(.*)")
_STORED_UPLOAD = re.compile(rf"{_SERVER}/storage-data/uploaded/?\?filepath=([^&]*).*")
_UPLOAD = re.compile(
    r"(?:https?://[^?]*/data/|(?:https?://[^/]+)?(?:/data/|/)?)upload/\d+/[0-9a-f]{8}-([^?]*).*"
)
# An upload as a path, in a COCO export or the server's own folder. Others' paths can look the same.
_UPLOAD_FILE = re.compile(
    r"(?:.*/)?(?:images|upload)/(?:\d+/)?(?P<tag>[0-9a-f]{8})-(?P<name>[^/]+)"
)
_URL = re.compile(r"(?:https?|file)://[^/]*(/[^?#]*)")
# A storage writes its objects' keys as they are, unquoted. Its proxy wraps them in base 64.
_BUCKET = re.compile(r"(?:s3|gs|azure-blob)://(.*)")
_PROXIED = re.compile(rf"{_SERVER}/\w+/\d+/(?:presign|resolve)/?\?fileuri=([^&]*)")


def locate(text: str, naming: Naming) -> tuple[str, Naming]:
    """Return the file that a URL stands for, and any other text as it is."""
    if "/" not in text:
        return text, naming
    if found := _PROXIED.fullmatch(text.strip()):
        with suppress(ValueError):
            text = base64.urlsafe_b64decode(unquote(found[1]) + "==").decode()
    if found := _STORED_UPLOAD.fullmatch(text.strip()):
        text = unquote(found[1])
    if found := _BUCKET.fullmatch(text.strip()):
        return f"/{found[1]}", Naming.FREE
    if found := _UPLOAD.fullmatch(text.strip()):
        return unquote(found[1]), Naming.UPLOADED
    if found := _LOCAL_FILE.fullmatch(text.strip()) or _URL.match(text.strip()):
        return unquote(found[1]), Naming.FREE
    return text, naming


def as_uploads(entries: list[Entry], is_known: Callable[[str], object]) -> list[Entry]:
    """Take off the random tag that an upload puts before a file's name, if that is what it is.

    It is not if the folder has such names itself, or if the tags are all numbers, as dates are.
    """
    paths = (e.name.replace("\\", "/") if e.naming is Naming.FREE else "" for e in entries)
    found = [*map(_UPLOAD_FILE.fullmatch, paths)]
    tagged = [*filter(None, found)]
    if all(each["tag"].isdigit() for each in tagged):
        return entries
    if any(is_known(f"{each['tag']}-{each['name']}") for each in tagged):
        return entries
    return [
        replace(entry, name=unquote(each["name"]), naming=Naming.UPLOADED) if each else entry
        for entry, each in zip(entries, found, strict=True)
    ]
