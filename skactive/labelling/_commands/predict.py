"""``skactive predict``: a class for every image."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from skactive._learner import ActiveLearner
from skactive._utils.files import FilePath, as_paths
from skactive._utils.messages import warn
from skactive._vision.folder import find_images
from skactive._vision.images import common_range
from skactive.inspection import LabelledBlocks
from skactive.labelling._backbones import Backbone, readable_blocks
from skactive.labelling._commands._output import Output
from skactive.labelling._formats import to_csv
from skactive.labelling._project import (
    ClassWeight,
    Job,
    Report,
    checked_model,
    labelled_blocks,
    load_model,
)

UNFAMILIAR = 0.95


Part = tuple[list[str], dict[str, np.ndarray], np.ndarray]
"""Some images' paths, the backbone's output for them, and their pool features."""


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
        whole = load_model(model) if is_file else checked_model(model, "`model`")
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
        labelled = labelled_blocks(job) if novelty else None
        out.write(_table(learner := job.train(), parts, probabilities, labelled))
        return job.report(learner, job.own_paths, out.paths)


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
