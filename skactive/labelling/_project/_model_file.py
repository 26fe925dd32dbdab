"""The pipeline that ``skactive train`` writes: opening it, and placing it on a device."""

import os
from pathlib import Path
from typing import Any

from sklearn.pipeline import Pipeline

from skactive._inference import move, parts_with_a_device
from skactive._persistence import load
from skactive._utils.files import FilePath
from skactive.inspection import LabelledBlocks
from skactive.labelling._project._promise import RecallPromise

NO_TRAINING = "A model has its own labels, class weights and backbone. Give one or the other."
ONE_CLASS_ONLY = "The model gives an image one class, so it cannot take --multi-label."


def load_model(model: FilePath | Pipeline) -> Pipeline:
    """Open a file, or check a model that is open already."""
    is_file = isinstance(model, str | os.PathLike)
    name = str(model) if is_file else "`model`"
    if is_file and Path(name).suffix.lower() == ".onnx":
        raise ValueError(f"{name} is for ONNX Runtime. Give the .skactive file of the same model.")
    whole: Any = load(name) if is_file else model
    steps = whole if isinstance(whole, Pipeline) else ()
    names = [*whole.named_steps] if steps else []
    is_own = names in (["learner"], ["promise", "learner"])
    if not (is_own or any(isinstance(step, LabelledBlocks) for step in steps)):
        raise ValueError(f"{name} is a learner, and not a model that `skactive train` wrote.")
    return whole


def takes_features(model: Pipeline) -> bool:
    """Whether it is the built-in model. A user's own learner takes the images' paths."""
    return "backbone" in model.named_steps


def promise_of(
    model: Pipeline, background: str | None, recall: float | None
) -> RecallPromise | None:
    """Return a model's own promise, and refuse another, since training sets the threshold."""
    own = model.named_steps.get("promise")
    asked = RecallPromise.asked_for(background, recall)
    is_own = own and asked and asked.background == own.background and recall in (None, own.recall)
    if asked and not is_own:
        has = f"that for {own.recall:g} and {own.background!r}" if own else "none"
        raise ValueError(
            f"A model's threshold is set when it is trained, and this one has {has}. Give "
            "--background and --recall to `skactive train`."
        )
    return own


def on_device(model: Pipeline, device: str) -> Pipeline:
    for part in parts_with_a_device([model, model[-1].estimator_]):
        move(part, device)
    return model
