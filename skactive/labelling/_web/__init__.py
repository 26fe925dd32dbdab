"""The pages. Each is one file, with its styles and scripts inside it, and needs no build step."""

import base64
import hashlib
import json
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from skactive.labelling._formats import Pick
from skactive.labelling._web._thumbnail import (
    PAGE_SIDE,
    TASK_SIDE,
    TILE_SIDE,
    as_url,
    thumbnail,
)


def render(template: str, **values: Any) -> bytes:
    """Fill in a template. Whatever goes into it is escaped, so names stay text."""
    return _templates().get_template(template).render(values).encode()


def batch_page(
    folder: Path,
    name: str,
    picks: Sequence[Pick],
    image_urls: Sequence[str],
    classes: Sequence[str],
    are_fixed: bool = False,
    purpose: str = "query",
    multi_label: bool = False,
) -> bytes:
    """Return the page on which a batch is labelled. It saves its labels as ``name.csv``."""
    items = [as_item(pick) | {"image": url} for pick, url in zip(picks, image_urls, strict=True)]
    # Local pages share one storage in the browser, so each batch needs a key of its own.
    content = [name, purpose, items]
    key = _key([content, "multi-label"] if multi_label else content)
    batch = {"key": key, "name": name, "purpose": purpose, "items": items}
    batch |= {"classes": [*classes], **_settings(folder, are_fixed, multi_label)}
    return render("batch.html", name=name, settings=batch)


def live_page(
    folder: Path, file: str, are_fixed: bool, finish: float | None, multi_label: bool = False
) -> bytes:
    """Return the page of ``skactive label``, which asks its server for all the rest."""
    settings = _settings(folder, are_fixed, multi_label) | {"file": file, "finish": finish}
    return render("live.html", name=folder.resolve().name, settings=settings)


def notebook_page(folder: Path, file: str, are_fixed: bool, multi_label: bool = False) -> bytes:
    """Return the same page for a notebook's frame, which asks the kernel instead."""
    settings = _settings(folder, are_fixed, multi_label)
    settings |= {"file": file, "finish": None, "isInNotebook": True}
    return render("live.html", name=file, settings=settings)


def widget_script() -> str:
    return _source("notebook/dom/widget.js")


def as_item(pick: Pick) -> dict[str, Any]:
    """Return a pick as the labelling screen takes it."""
    extras = pick.extras | ({"audited": pick.label} if pick.label else {})
    guess = {"predicted": pick.predicted, "confidence": pick.confidence}
    return {"path": pick.path, **guess, "extras": extras}


def _settings(folder: Path, are_fixed: bool, multi_label: bool) -> dict[str, Any]:
    key = _key(str(folder.resolve()))
    return {"folderKey": key, "areFixed": are_fixed, "isMultiLabel": multi_label}


def _key(content: object) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]


def _source(name: str) -> str:
    return files(__name__).joinpath(name).read_text("utf-8")


def _import_map(*folders: str) -> dict[str, dict[str, str]]:
    """Map the names that the modules import each other by to URLs that hold their source.

    Node and TypeScript resolve the same names through ``imports`` in package.json.
    """
    modules = _templates().list_templates(extensions=["js"])
    wanted = [name for name in modules if name.partition("/")[0] in folders]
    return {"imports": {f"#web/{name}": _module_url(name) for name in wanted}}


def _module_url(name: str) -> str:
    code = f"{_source(name)}//# sourceURL={name}"  # A traceback then names the file, not the URL.
    return f"data:text/javascript;base64,{base64.b64encode(code.encode()).decode()}"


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
    templates.policies["json.dumps_kwargs"] = {}  # Unsorted, since extras become columns.
    templates.globals.update(source=_source, import_map=_import_map)
    return templates
