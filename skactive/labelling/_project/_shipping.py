"""A folder's whole model, from images to classes, as a pipeline that can be saved."""

from pathlib import Path
from typing import Any

from sklearn.pipeline import Pipeline

from skactive._inference import move, parts_with_a_device
from skactive._persistence import load
from skactive._utils.files import FilePath
from skactive.inspection import MAX_KEPT_ROWS, LabelledBlocks
from skactive.labelling._backbones import pack
from skactive.labelling._project._job import Job


def whole_model(job: Job) -> Pipeline:
    """Return the job's model from images to classes, tied to no device and no cache."""
    for source in job.backbone._sources_of_weights():
        pack(source)  # Saving would only warn, and this model is no use without its weights.
    backbone = job.backbone._with_weights().set_params(cache=False, verbose=0)
    steps = {
        "backbone": backbone,
        "labelled": labelled_blocks(job),
        "features": job.features.fit_transformer(),
        "learner": job.train(),
    }
    return on_device(Pipeline([*steps.items()]), "auto")


def on_device(model: Pipeline, device: str) -> Pipeline:
    for part in parts_with_a_device([model, model[-1].estimator_]):
        move(part, device)
    return model


def load_model(file: FilePath) -> Pipeline:
    if Path(file).suffix.lower() == ".onnx":
        raise ValueError(f"{file} is for ONNX Runtime. Give the .skactive file of the same model.")
    return checked_model(load(file), str(file))


def checked_model(model: Any, name: str) -> Pipeline:
    if not (isinstance(model, Pipeline) and any(isinstance(s, LabelledBlocks) for s in model)):
        raise ValueError(f"{name} is a learner, and not a model that `skactive train` wrote.")
    return model


def labelled_blocks(job: Job) -> LabelledBlocks:
    paths = job.labelled()
    paths = paths[:: 1 + len(paths) // MAX_KEPT_ROWS]
    return LabelledBlocks().fit(job.features.blocks(paths), [job.labels[path] for path in paths])
