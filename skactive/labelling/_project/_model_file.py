"""The pipeline that ``skactive train`` writes: opening it, and placing it on a device."""

from pathlib import Path
from typing import Any

from sklearn.pipeline import Pipeline

from skactive._inference import move, parts_with_a_device
from skactive._persistence import load
from skactive._utils.files import FilePath
from skactive.inspection import LabelledBlocks


def load_model(file: FilePath) -> Pipeline:
    if Path(file).suffix.lower() == ".onnx":
        raise ValueError(f"{file} is for ONNX Runtime. Give the .skactive file of the same model.")
    return checked_model(load(file), str(file))


def checked_model(model: Any, name: str) -> Pipeline:
    steps = model if isinstance(model, Pipeline) else ()
    if not any(isinstance(step, LabelledBlocks) for step in steps):
        raise ValueError(f"{name} is a learner, and not a model that `skactive train` wrote.")
    return model


def on_device(model: Pipeline, device: str) -> Pipeline:
    for part in parts_with_a_device([model, model[-1].estimator_]):
        move(part, device)
    return model
