"""A batch as Label Studio's tasks, and the labelling interface that goes with them."""

import json
from collections.abc import Sequence
from typing import Any
from xml.etree import ElementTree

from skactive.labelling._formats._pick import Pick

# Label Studio shows the predictions of one version only, so every round uses the same.
_MODEL_VERSION = "skactive"


def to_tasks(picks: Sequence[Pick], image_urls: Sequence[str]) -> bytes:
    """Return the JSON file to import, with the images in it."""
    tasks = []
    for rank, (pick, url) in enumerate(zip(picks, image_urls, strict=True), start=1):
        data = {"image": url, "path": pick.path, "rank": rank}
        task: dict[str, Any] = {"data": data | pick.extras}
        if pick.predicted is not None:
            result = [_choice(pick.predicted)]
            task["predictions"] = [
                {"model_version": _MODEL_VERSION, "score": pick.confidence, "result": result}
            ]
        if pick.label is not None:
            task["annotations"] = [{"result": [_choice(pick.label)]}]
        tasks.append(task)
    return json.dumps(tasks, indent=1).encode()


def _choice(name: str) -> dict[str, Any]:
    value = {"choices": [name]}
    return {"from_name": "label", "to_name": "image", "type": "choices", "value": value}


def to_config(classes: Sequence[str]) -> bytes:
    """Return the labelling interface that the tasks' predictions refer to."""
    view = ElementTree.Element("View")
    ElementTree.SubElement(view, "Image", name="image", value="$image")
    choices = ElementTree.SubElement(
        view, "Choices", name="label", toName="image", choice="single", showInline="true"
    )
    for name in classes:
        # In a value, $5 is a variable. So a lookalike sign is shown, and the alias is exported.
        shown = name.replace("$", "\N{FULLWIDTH DOLLAR SIGN}")
        choice = ElementTree.SubElement(choices, "Choice", value=shown)
        if shown != name:
            choice.set("alias", name)
    ElementTree.indent(view)
    return (ElementTree.tostring(view, encoding="unicode") + "\n").encode()
