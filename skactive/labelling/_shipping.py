"""The commands that end the job: a model in one file, and a prediction for every image."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from skactive._folder import find_images
from skactive._images import common_range
from skactive._learner import ActiveLearner
from skactive._persistence import load, save
from skactive._training import move, parts_with_a_device
from skactive.inspection._novelty import MAX_KEPT_ROWS, LabelledBlocks
from skactive.labelling._backbone import Backbone
from skactive.labelling._class_weight import ClassWeight
from skactive.labelling._csv import to_csv
from skactive.labelling._folder_features import readable_blocks
from skactive.labelling._job import Job
from skactive.labelling._output import MODEL_SUFFIXES, Output
from skactive.labelling._records import FilePath, as_paths, warn
from skactive.labelling._report import Report
from skactive.labelling._weights import pack

UNFAMILIAR = 0.95

Part = tuple[list[str], dict[str, np.ndarray], np.ndarray]
"""Some images' paths, the backbone's output for them, and their pool features."""


def train_folder(
    folder: FilePath,
    output: FilePath,
    *,
    labels: FilePath | Iterable[FilePath],
    backbone: Backbone | None = None,
    class_weight: ClassWeight = None,
    random_state: int | None = 0,
    force: bool = False,
    **reading: Any,
) -> Report:
    """Write the model, weights and all, to one file, as ``skactive train`` does.

    Parameters
    ----------
    folder, labels, backbone, class_weight, random_state, force
        As in :func:`query_folder`.
    output : path
        A ``.skactive`` file, which :func:`skactive.load` opens as a pipeline that predicts from
        paths or images; or an ``.onnx`` file, which needs the ``onnx`` extra.
    **reading
        The options of :func:`read_labels`.

    Returns
    -------
    Report
    """
    out = Output(Path(output), MODEL_SUFFIXES, as_paths(labels), force)
    if out.kind == ".onnx":
        from skactive.labelling._onnx import to_onnx  # Fails now if the extra is missing.
    job = Job(folder, as_paths(labels), backbone, class_weight, random_state, **reading)
    job.require_two_classes("Training")
    with job.reading_images():
        job.require_two_classes("Training")
        report = job.report(job.train(), [], out.paths)
        model = whole_model(job)
    if out.kind == ".onnx":
        out.write(to_onnx(model))
    else:
        out.check()
        save(model, output)
    return report


def predict_folder(
    folder: FilePath,
    output: FilePath,
    *,
    labels: FilePath | Iterable[FilePath] = (),
    model: FilePath | Pipeline | None = None,
    probabilities: bool = False,
    novelty: bool = False,
    classes: Iterable[str] | None = None,
    backbone: Backbone | None = None,
    class_weight: ClassWeight = None,
    random_state: int | None = 0,
    force: bool = False,
    **reading: Any,
) -> Report:
    """Write the model's prediction for every readable image, as ``skactive predict`` does.

    Parameters
    ----------
    folder : path
        The folder of images.
    output : path
        The CSV file to write, with the columns ``path``, ``predicted`` and ``confidence``.
    labels : path or list of paths, optional
        The label files to train on.
    model : path or Pipeline, optional
        What :func:`train_folder` wrote, in place of `labels` and all that is for training.
    probabilities : bool, default=False
        Whether to add a column ``p_<class>`` for each class.
    novelty : bool, default=False
        Whether to add each image's :func:`~skactive.inspection.novelty`, and a column
        ``unfamiliar`` that says ``yes`` where that is over 0.95.
    classes, backbone, class_weight, random_state, force
        As in :func:`query_folder`.
    **reading
        The other options of :func:`read_labels`.

    Returns
    -------
    Report
        The round's figures.
    """
    label_files = as_paths(labels)
    out = Output(Path(output), (".csv",), label_files, force)
    if model is not None:
        if label_files or classes or backbone or class_weight or any(reading.values()):
            raise ValueError(
                "A model has its own labels, class weights and backbone. Give one or the other."
            )
        is_file, paths = isinstance(model, str | os.PathLike), list[str]()
        whole = load_model(model) if is_file else _checked(model, "`model`")
        parts = _parts(whole, Path(folder), paths)
        out.write(_table(whole[-1], parts, probabilities, whole["labelled"] if novelty else None))
        return Report(len(paths), {}, {}, None, None, paths, out.paths)
    job = Job(folder, label_files, backbone, class_weight, random_state, classes=classes, **reading)
    job.require_two_classes("Predicting")
    with job.reading_images():
        job.require_two_classes("Predicting")
        parts = (
            (paths, job.features.blocks(paths) if novelty else {}, features)
            for paths, features in job.features.parts(len(job.own_paths))
        )
        labelled = _labelled_blocks(job) if novelty else None
        out.write(_table(learner := job.train(), parts, probabilities, labelled))
        return job.report(learner, job.own_paths, out.paths)


def whole_model(job: Job) -> Pipeline:
    """Return the job's model from images to classes, tied to no device and no cache."""
    for source in job.backbone._sources_of_weights():
        pack(source)  # Saving would only warn, and this model is no use without its weights.
    backbone = job.backbone._with_weights().set_params(cache=False, verbose=0)
    steps = {
        "backbone": backbone,
        "labelled": _labelled_blocks(job),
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
    return _checked(load(file), str(file))


def _checked(model: Any, name: str) -> Pipeline:
    if not (isinstance(model, Pipeline) and any(isinstance(s, LabelledBlocks) for s in model)):
        raise ValueError(f"{name} is a learner, and not a model that `skactive train` wrote.")
    return model


def _labelled_blocks(job: Job) -> LabelledBlocks:
    paths = job.labelled()
    paths = paths[:: 1 + len(paths) // MAX_KEPT_ROWS]
    return LabelledBlocks().fit(job.features.blocks(paths), [job.labels[path] for path in paths])


def _parts(model: Pipeline, folder: Path, readable: list[str]) -> Iterator[Part]:
    """Yield a folder's images in parts, and add them to `readable`."""
    paths, backbone = find_images(folder), model[0].__sklearn_clone__()
    own = model[0]._own_range()
    found = common_range([os.path.join(folder, path) for path in paths])
    if own and found and own != found:
        warn(
            f"The model scales deep images from {own[0]:g} to {own[1]:g}, but these seem to run "
            f"from {found[0]:g} to {found[1]:g}. If they do, give --pixel-range."
        )
    for part, blocks in readable_blocks(
        folder, paths, backbone.set_params(pixel_range=own or found)
    ):
        readable += part
        yield part, blocks, model["features"].transform(blocks)


def _table(
    learner: ActiveLearner,
    parts: Iterable[Part],
    probabilities: bool,
    labelled: LabelledBlocks | None,
) -> bytes:
    def rows() -> Iterator[tuple]:
        for paths, blocks, features in parts:
            probs = learner.predict_proba(features)
            columns = [
                np.array(paths, object),
                learner.classes_[probs.argmax(axis=1)],
                probs.max(axis=1),
            ]
            if labelled:
                scores = labelled.novelty(blocks, learner, features)
                columns += [scores, np.where(scores > UNFAMILIAR, "yes", "")]
            columns += [*probs.T] * probabilities
            yield from zip(*(column.tolist() for column in columns), strict=True)

    header = ["path", "predicted", "confidence", *["novelty", "unfamiliar"] * bool(labelled)]
    return to_csv(header + [f"p_{name}" for name in learner.classes_] * probabilities, rows())
