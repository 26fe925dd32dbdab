"""``skactive predict``: a class for every image."""

import functools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from skactive._learner import ActiveLearner
from skactive._pool import take
from skactive._utils.files import FilePath, as_paths
from skactive._utils.parts import in_parts
from skactive._vision.rendering import AS_IN_FORMAT_2
from skactive._vision.scale import warn_of_another_scale, with_scale
from skactive.inspection import Guesser
from skactive.inspection import novelty as novelty_of
from skactive.labelling._backbones import PART_ROWS, Backbone, readable_blocks, unreadable_images
from skactive.labelling._commands._inputs import images_in, is_image
from skactive.labelling._commands._output import Output, check_apart
from skactive.labelling._formats import to_csv
from skactive.labelling._project import (
    NO_TRAINING,
    ONE_CLASS_ONLY,
    ClassWeight,
    Job,
    OwnModel,
    Report,
    as_detector,
    load_model,
    on_device,
    open_job,
    promise_of,
    summarise,
    takes_features,
)

UNFAMILIAR = 0.95  # Above it, an image is stranger than nineteen labels in twenty.
_ONE_FOLDER = (
    "Labels belong to one folder. For several folders or a single image, write a model with "
    "`skactive train`, and give it as --model."
)


class _Part(NamedTuple):
    """Some of a folder's images. A whole folder's features need not fit in memory."""

    rows: Any
    novelty: Callable[[], np.ndarray]


class _Predictions(NamedTuple):
    """The columns after ``path``, for the readable images."""

    header: list[str]
    parts: list[list[np.ndarray]]

    def rows(self) -> Iterator[tuple]:
        for columns in self.parts:
            yield from zip(*(column.tolist() for column in columns), strict=True)


def predict_folder(
    folder: FilePath | Iterable[FilePath],
    output: FilePath,
    *,
    labels: FilePath | Iterable[FilePath] = (),
    model: FilePath | Pipeline | None = None,
    probabilities: bool = False,
    novelty: bool = False,
    classes: Iterable[str] | None = None,
    background: str | None = None,
    recall: float | None = None,
    audit: FilePath | Iterable[FilePath] = (),
    learner: ActiveLearner | None = None,
    backbone: Backbone | None = None,
    class_weight: ClassWeight = None,
    random_state: int | None = 0,
    force: bool = False,
    **reading: Any,
) -> Report:
    """Write the model's prediction for every image, as ``skactive predict`` does.

    Parameters
    ----------
    folder : path or list of paths
        The folder of images. With a `model`, any number of folders and image files. The images of
        a single folder are named relative to it; otherwise each name starts with the path given.
    output : path
        The CSV file to write, with the columns ``path``, ``predicted`` and ``confidence``. If
        any image cannot be read, a last column ``problem`` says why, in a row with no prediction.
    labels : path or list of paths, optional
        The label files to train on.
    model : path or Pipeline, optional
        What :func:`train_folder` wrote, in place of `labels` and all that is for training.
    probabilities : bool, default=False
        Whether to add a column ``p_<class>`` for each class.
    novelty : bool, default=False
        Whether to add each image's :func:`~skactive.inspection.novelty`, and a column
        ``unfamiliar`` that says ``yes`` where that is over 0.95.
    classes, learner, backbone, class_weight, random_state, force
        As in :func:`query_folder`.
    background, recall, audit : optional
        As in :func:`train_folder`. A `model` keeps the threshold that it was trained with.
    **reading
        The other options of :func:`read_labels`.

    Returns
    -------
    Report
        The round's figures.
    """
    places = as_paths(folder)
    label_files = as_paths(labels)
    audits = as_paths(audit)
    check_apart(audits, label_files)
    out = Output(Path(output), (".csv",), label_files + audits, force, reading)
    if model is not None:
        multi_label = reading.pop("multi_label", False)
        given = label_files, audits, classes, learner, backbone, class_weight, *reading.values()
        if any(given):
            raise ValueError(NO_TRAINING)
        whole = load_model(model)
        if multi_label and not whole[-1].multilabel_:
            raise ValueError(ONE_CLASS_ONLY)
        promise_of(whole, background, recall)
        root, paths = images_in(places)
        problems: dict[str, str] = {}
        read = _parts_by_model if takes_features(whole) else _parts_by_own_model
        if novelty and not takes_features(whole):
            raise ValueError("A learner is shipped without its images, so it cannot tell novelty.")
        parts = read(whole, root, paths, problems)
        predictions = _predict(whole[-1], parts, probabilities, novelty)
        out.write(_table(paths, predictions, problems))
        n_readable = len(paths) - len(problems)
        return Report(n_readable, {}, {}, None, None, paths, out.paths, n_unreadable=len(problems))
    if len(places) != 1 or is_image(places[0]):
        raise ValueError(_ONE_FOLDER)
    job = open_job(
        places[0],
        label_files,
        backbone,
        class_weight,
        random_state,
        audits,
        background=background,
        recall=recall,
        classes=classes,
        learner=learner,
        **reading,
    )
    paths = job.folder.own_paths  # Before the unreadable ones leave the list.
    with job.trained("Predicting") as trained:
        job, trained = as_detector(job, trained)
        predictions = _predict(trained, _parts_of(job, trained), probabilities, novelty)
        own = set(paths)
        report = summarise(job, trained, paths, out.paths)
        problems = {path: why for path, why in job.folder.problems.items() if path in own}
    out.write(_table(paths, predictions, problems))
    return replace(report, n_unreadable=len(problems))


def load_to_predict(
    file: FilePath,
    *,
    backbones: list[str] | None,
    image_size: int | None,
    mixed_precision: bool,
    cache: FilePath | None,
    device: str,
    **rendering: Any,
) -> Pipeline:
    """Open a model with the command line's settings, and refuse those that training has fixed.

    New images may be stored in another way, so `rendering` replaces the model's own choices.
    """
    model = on_device(load_model(file), device)
    if not takes_features(model):
        if backbones or image_size or rendering:
            raise ValueError(NO_TRAINING)
        return model
    backbone = model[0]
    if backbones or image_size not in (None, backbone.image_size):
        raise ValueError(NO_TRAINING)
    if "channels" in rendering and backbone.page == AS_IN_FORMAT_2:
        backbone.page = None  # That reader has no choice of channels.
    backbone.set_params(
        mixed_precision=mixed_precision or backbone.mixed_precision,
        cache=cache or False,
        verbose=1,
        **rendering,
    )
    return model


def _parts_by_model(
    model: Pipeline, folder: Path, paths: list[str], problems: dict[str, str]
) -> Iterator[_Part]:
    """Yield the readable images as a saved model sees them, and add the others to `problems`."""
    files = [os.path.join(folder, path) for path in paths]
    own = model[0]._rendering()
    warn_of_another_scale(own, files)
    backbone = clone(model[0]).set_params(pixel_range=with_scale(own, files).pixel_range)
    for _, blocks in readable_blocks(folder, paths, backbone, unreadable=problems):
        features = model["features"].transform(blocks)
        yield _Part(features, partial(model["labelled"].novelty, blocks, model[-1], features))


def _parts_by_own_model(
    model: Pipeline, folder: Path, paths: list[str], problems: dict[str, str]
) -> Iterator[_Part]:
    viewer = OwnModel(model[-1], seed=0).viewer().set_params(cache=False)
    problems |= unreadable_images(folder, paths, viewer)
    files = [os.path.join(folder, path) for path in paths if path not in problems]
    return (
        _Part(part, partial(novelty_of, model[-1], part)) for part in in_parts(files, PART_ROWS)
    )


def _parts_of(job: Job, learner: ActiveLearner) -> Iterator[_Part]:
    measure = functools.cache(partial(job.model.novelty, job.folder, job.labels))
    for positions in in_parts(range(job.folder.n_own), PART_ROWS):
        paths = job.folder.paths[positions.start : positions.stop]
        rows = take(job.pool, np.array(positions))
        yield _Part(rows, lambda paths=paths, rows=rows: measure()(learner, paths, rows))  # type: ignore[misc]


def _predict(
    learner: ActiveLearner,
    parts: Iterable[_Part],
    probabilities: bool,
    novelty: bool,
) -> _Predictions:
    """Classify each image."""
    header = ["predicted", "confidence"]
    if novelty:
        header += ["novelty", "unfamiliar"]
    if probabilities:
        header += [f"p_{name}" for name in learner.classes_]

    def columns_of(part: _Part) -> list[np.ndarray]:
        probs = learner.predict_proba(part.rows)
        columns = [*Guesser(learner, part.rows, by_name=True).likeliest(probs)]
        if novelty:
            scores = part.novelty()
            columns += [scores, np.where(scores > UNFAMILIAR, "yes", "")]
        if probabilities:
            columns.extend(probs.T)
        return columns

    return _Predictions(header, [*map(columns_of, parts)])


def _table(paths: list[str], predictions: _Predictions, problems: Mapping[str, str]) -> bytes:
    """Return a CSV file with a row for each of `paths`, readable or not."""
    header = ["path", *predictions.header]
    predicted = predictions.rows()
    if not problems:
        return to_csv(header, ([path, *next(predicted)] for path in paths))
    blank = [None] * len(predictions.header)

    def row(path: str) -> list[Any]:
        if path in problems:
            return [path, *blank, f"unreadable: {problems[path]}"]
        return [path, *next(predicted), None]

    return to_csv([*header, "problem"], map(row, paths))
