"""The pages. Each is one file, with its styles and scripts inside it, and needs no build step."""

import hashlib
import json
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any

from skactive.labelling._records import Pick


def render(template: str, **values: Any) -> bytes:
    """Fill in a template. Whatever goes into it is escaped, so names stay text."""
    return _templates().get_template(template).render(values).encode()


def batch_page(
    name: str,
    picks: Sequence[Pick],
    image_urls: Sequence[str],
    classes: Sequence[str],
    are_fixed: bool = False,
    purpose: str = "query",
) -> bytes:
    """Return the page on which a batch is labelled. It saves its labels as ``name.csv``."""
    items = [as_item(pick) | {"image": url} for pick, url in zip(picks, image_urls, strict=True)]
    # Local pages share one storage in the browser, so each batch needs a key of its own.
    key = hashlib.sha256(json.dumps([name, purpose, items]).encode()).hexdigest()[:16]
    batch = {"key": key, "name": name, "purpose": purpose, "items": items}
    return render(
        "batch.html", name=name, batch=batch | {"classes": [*classes], "areFixed": are_fixed}
    )


def as_item(pick: Pick) -> dict[str, Any]:
    """Return a pick as the labelling screen takes it."""
    return {name: getattr(pick, name) for name in ("path", "predicted", "confidence", "extras")}


@cache
def _templates() -> Any:
    import jinja2

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals["source"] = lambda name: files(__name__).joinpath(name).read_text("utf-8")
    return templates
