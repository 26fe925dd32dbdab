"""``skactive predict``: a class for every image."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from skactive._learner import ActiveLearner
from skactive._utils.files import FilePath, as_paths
from skactive._utils.messages import warn
from skactive._vision.folder import find_images
from skactive._vision.scale import common_range
from skactive.inspection import LabelledBlocks
from skactive.labelling._backbones import Backbone, readable_blocks
from skactive.labelling._commands._output import Output
from skactive.labelling._formats import to_csv
from skactive.labelling._project import (
    ClassWeight,
    Report,
    checked_model,
    labelled_blocks,
    load_model,
    on_device,
    open_job,
    summarise,
)
from skactive.labelling.defaults import IMAGE_SIZE

UNFAMILIAR = 0.95  # Above it, an image is stranger than nineteen labels in twenty.
_NO_TRAINING = "A model has its own labels, class weights and backbone. Give one or the other."


class _Part(NamedTuple):
    """Some of a folder's images. A whole folder's features need not fit in memory."""

    paths: list[str]
    blocks: dict[str, np.ndarray]
    features: np.ndarray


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
    out = Output(Path(output), (".csv",), label_files, force, reading)
    if model is not None:
        if label_files or classes or backbone or class_weight or any(reading.values()):
            raise ValueError(_NO_TRAINING)
        is_file = isinstance(model, str | os.PathLike)
        whole = load_model(model) if is_file else checked_model(model, "`model`")
        labelled = whole["labelled"] if novelty else None
        parts = _parts_by_model(whole, Path(folder))
        paths = _write_table(out, whole[-1], parts, probabilities, labelled)
        return Report(len(paths), {}, {}, None, None, paths, out.paths)
    job = open_job(
        folder, label_files, backbone, class_weight, random_state, classes=classes, **reading
    )
    with job.trained("Predicting") as learner:
        labelled = labelled_blocks(job.folder, job.labels) if novelty else None
        stored = job.folder.features
        parts = (
            _Part(paths, stored.blocks(paths) if novelty else {}, features)
            for paths, features in stored.parts(job.folder.n_own)
        )
        paths = _write_table(out, learner, parts, probabilities, labelled)
        return summarise(job, learner, paths, out.paths)


def load_to_predict(
    file: FilePath,
    *,
    backbones: list[str] | None,
    image_size: int,
    mixed_precision: bool,
    pixel_range: Sequence[float] | None,
    cache: FilePath | None,
    device: str,
) -> Pipeline:
    """Open a model with the command line's settings, and refuse those that training has fixed."""
    model = on_device(load_model(file), device)
    backbone = model[0]
    if backbones or image_size not in (IMAGE_SIZE, backbone.image_size):
        raise ValueError(_NO_TRAINING)
    backbone.set_params(
        mixed_precision=mixed_precision or backbone.mixed_precision,
        pixel_range=pixel_range or backbone.pixel_range,
        cache=cache or False,
        verbose=1,
    )
    return model


def _parts_by_model(model: Pipeline, folder: Path) -> Iterator[_Part]:
    """Yield a folder's readable images, as a saved model sees them."""
    paths = find_images(folder)
    own = model[0]._rendering().pixel_range
    found = common_range([os.path.join(folder, path) for path in paths])
    if own and found and own != found:
        warn(
            f"The model scales deep images from {own[0]:g} to {own[1]:g}, but these seem to run "
            f"from {found[0]:g} to {found[1]:g}. If they do, give --pixel-range."
        )
    backbone = clone(model[0]).set_params(pixel_range=own or found)
    for readable, blocks in readable_blocks(folder, paths, backbone):
        yield _Part(readable, blocks, model["features"].transform(blocks))


def _write_table(
    out: Output,
    learner: ActiveLearner,
    parts: Iterable[_Part],
    probabilities: bool,
    labelled: LabelledBlocks | None,
) -> list[str]:
    """Write a row for each image, with its novelty if `labelled` is given. Return their paths."""
    header = ["path", "predicted", "confidence"]
    if labelled:
        header += ["novelty", "unfamiliar"]
    if probabilities:
        header += [f"p_{name}" for name in learner.classes_]
    paths: list[str] = []

    def rows() -> Iterator[tuple]:
        for part in parts:
            paths.extend(part.paths)
            probs = learner.predict_proba(part.features)
            columns = [learner.classes_[probs.argmax(axis=1)], probs.max(axis=1)]
            if labelled:
                scores = labelled.novelty(part.blocks, learner, part.features)
                columns += [scores, np.where(scores > UNFAMILIAR, "yes", "")]
            if probabilities:
                columns.extend(probs.T)
            yield from zip(part.paths, *(column.tolist() for column in columns), strict=True)

    out.write(to_csv(header, rows()))
    return paths
