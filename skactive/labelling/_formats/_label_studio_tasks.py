"""A batch as Label Studio's tasks, and the labelling interface that goes with them."""

import json
from collections.abc import Sequence
from typing import Any
from xml.etree import ElementTree

from skactive._utils.class_sets import classes_in
from skactive.labelling._formats._pick import Pick

# Label Studio shows the predictions of one version only, so every round uses the same.
_MODEL_VERSION = "skactive"


def to_tasks(
    picks: Sequence[Pick], image_urls: Sequence[str], *, multi_label: bool = False
) -> bytes:
    """Return the JSON file to import, with the images in it."""
    tasks = []
    for rank, (pick, url) in enumerate(zip(picks, image_urls, strict=True), start=1):
        data = {"image": url, "path": pick.path, "rank": rank}
        task: dict[str, Any] = {"data": data | pick.extras}
        if pick.predicted is not None:
            result = _result(pick.predicted, multi_label)
            task["predictions"] = [
                {"model_version": _MODEL_VERSION, "score": pick.confidence, "result": result}
            ]
        if pick.label is not None:
            task["annotations"] = [{"result": _result(pick.label, multi_label)}]
        tasks.append(task)
    return json.dumps(tasks, indent=1).encode()


def _result(label: str, multi_label: bool) -> list[dict[str, Any]]:
    choices = classes_in(label) if multi_label else [label]
    if not choices:
        return []
    value = {"choices": choices}
    return [{"from_name": "label", "to_name": "image", "type": "choices", "value": value}]


def to_config(classes: Sequence[str], *, multi_label: bool = False) -> bytes:
    """Return the labelling interface that the tasks' predictions refer to."""
    view = ElementTree.Element("View")
    ElementTree.SubElement(view, "Image", name="image", value="$image")
    how_many = "multiple" if multi_label else "single"
    choices = ElementTree.SubElement(
        view, "Choices", name="label", toName="image", choice=how_many, showInline="true"
    )
    for name in classes:
        # In a value, $5 is a variable. So a lookalike sign is shown, and the alias is exported.
        shown = name.replace("$", "\N{FULLWIDTH DOLLAR SIGN}")
        choice = ElementTree.SubElement(choices, "Choice", value=shown)
        if shown != name:
            choice.set("alias", name)
    ElementTree.indent(view)
    return (ElementTree.tostring(view, encoding="unicode") + "\n").encode()
