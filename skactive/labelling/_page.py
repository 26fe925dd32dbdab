"""The self-contained page on which a batch is labelled."""

import hashlib
import json
import re
from collections.abc import Sequence
from importlib.resources import files

from skactive.labelling._records import Pick

_BATCH = re.compile(r'<script id="batch" type="application/json">(.*?)</script>', re.DOTALL)


def to_page(
    name: str, picks: Sequence[Pick], image_urls: Sequence[str], classes: Sequence[str]
) -> bytes:
    """Return the page. It saves its labels as ``name.csv``."""
    items = [
        {
            "path": pick.path,
            "image": url,
            "predicted": pick.predicted,
            "confidence": pick.confidence,
        }
        for pick, url in zip(picks, image_urls, strict=True)
    ]
    # Local pages share one storage in the browser, so each batch needs a key of its own.
    identity = json.dumps([name, [pick.path for pick in picks], list(image_urls)])
    key = hashlib.sha256(identity.encode()).hexdigest()[:16]
    batch = json.dumps({"key": key, "name": name, "classes": list(classes), "items": items})
    template = files(__package__).joinpath("_page.html").read_text(encoding="utf-8")
    # With no "<" in it, no name can close the script element.
    return template.replace("BATCH_AS_JSON", batch.replace("<", "\\u003c")).encode()


def paths_in_page(text: str) -> list[str] | None:
    """Return the images of a page, or ``None`` if the text is not one of our pages."""
    found = _BATCH.search(text)
    try:
        return [item["path"] for item in json.loads(found[1])["items"]] if found else None
    except (ValueError, KeyError, TypeError):
        return None
