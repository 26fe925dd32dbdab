"""The commands that write a batch to label: the next images, doubtful labels, or an audit."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from skactive._learner import ActiveLearner, parse_strategy
from skactive._validation import check_count
from skactive.inspection import draw_audit, find_class, suspect_labels
from skactive.labelling._audits import checksum
from skactive.labelling._backbone import Backbone
from skactive.labelling._class_weight import ClassWeight
from skactive.labelling._job import Job
from skactive.labelling._output import BatchOutput
from skactive.labelling._records import FilePath, Pick, as_paths, tidy
from skactive.labelling._report import Report


def query_folder(
    folder: FilePath,
    output: FilePath,
    n_instances: int = 50,
    *,
    labels: FilePath | Iterable[FilePath] = (),
    exclude: FilePath | Iterable[FilePath] = (),
    classes: Iterable[str] | None = None,
    strategy: str = "auto",
    find: str | None = None,
    backbone: Backbone | None = None,
    class_weight: ClassWeight = None,
    random_state: int | None = 0,
    force: bool = False,
    **reading: Any,
) -> Report:
    """Write the batch of images to label next, as ``skactive query`` does.

    Parameters
    ----------
    folder : path
        The folder of images.
    output : path
        A page to label in (``.html``), a table to fill in (``.csv``), or Label Studio tasks
        (``.json``) with their config beside them (``.xml``).
    n_instances : int, default=50
        How many images to pick.
    labels : path or list of paths, optional
        The label files so far. With none, the batch spreads over the folder.
    exclude : path or list of paths, optional
        Earlier outputs, or lists of paths, whose images are not to be picked.
    classes : list of str, optional
        All the classes, seen or not. Any other label is then an error.
    strategy : str, default="auto"
        A strategy's name, with ``+evt`` to rescale its scores.
    find : str, optional
        A class with at least one label. The batch is then the images most likely to be of it.
    backbone : Backbone, optional
        What turns images into features; by default DINOv2-small and ResNet-50 together. All its
        blocks are used, and its device serves the whole round.
    class_weight : "balanced" or dict, optional
        Trades precision for recall, as in :class:`~skactive.models.BlockRidge`. By default, the
        probabilities follow the classes' shares of the folder.
    random_state : int or None, default=0
        The seed of training and picking.
    force : bool, default=False
        Whether an existing output may be replaced. One that holds labels never is.
    **reading
        The other options of :func:`read_labels`, such as ``corrections`` and ``rename``.

    Returns
    -------
    Report
        The round's figures, and the images picked.
    """
    check_count(n_instances, "The number of images to pick")
    querying = parse_strategy(strategy)
    if find is not None and strategy != "auto":
        raise ValueError("A search for one class has no use for a strategy. Give only one.")
    label_files, exclude_files = as_paths(labels), as_paths(exclude)
    out = BatchOutput(Path(output), label_files + exclude_files, force)
    job = Job(folder, label_files, backbone, class_weight, random_state, classes=classes, **reading)
    job.warn_of_unused_weights(job.classes)
    job.hold_back(job.reader.listed_in(exclude_files))
    job.taken(leaving=n_instances)  # Fail before the long wait if we can.
    wanted = None if find is None else class_to_find(job, find)
    with job.reading_images():
        learner, taken = job.train(**querying), job.taken(leaving=n_instances)
        if wanted is None:
            found = learner.query(job.features, n_instances, exclude=taken, return_scores=True)
        else:
            found = [find_class(learner, job.features, wanted, n_instances, exclude=taken)]
        return out.write_batch(job, learner, job.picks(learner, *found))


def review_folder(
    folder: FilePath,
    output: FilePath,
    n_instances: int = 50,
    *,
    labels: FilePath | Iterable[FilePath],
    backbone: Backbone | None = None,
    class_weight: ClassWeight = None,
    random_state: int | None = 0,
    force: bool = False,
    **reading: Any,
) -> Report:
    """Write the labels most likely to be wrong, worst first, as ``skactive review`` does.

    Pass the answers back as ``corrections``. Images that those name are not offered again.

    Parameters
    ----------
    folder, output, labels, backbone, class_weight, random_state, force
        As in :func:`query_folder`.
    n_instances : int, default=50
        The most labels to offer.
    **reading
        The options of :func:`read_labels`.

    Returns
    -------
    Report
    """
    check_count(n_instances, "The number of labels to review")
    out = BatchOutput(Path(output), as_paths(labels), force, purpose="review")
    job = Job(folder, as_paths(labels), backbone, class_weight, random_state, **reading)
    job.require_two_classes("A review")
    with job.reading_images():
        job.require_two_classes("A review")
        learner = job.train()
        if not (picks := doubtful_picks(job, learner, job.rows.corrected)[:n_instances]):
            raise ValueError("Every label is among the corrections, so none is left to review.")
        return out.write_batch(job, learner, picks)


def audit_folder(
    folder: FilePath,
    output: FilePath,
    n_instances: int = 200,
    *,
    labels: FilePath | Iterable[FilePath],
    backbone: Backbone | None = None,
    class_weight: ClassWeight = None,
    random_state: int | None = 0,
    force: bool = False,
    **reading: Any,
) -> Report:
    """Write a sample of unlabelled images for :func:`report_folder`, as ``skactive audit`` does.

    Parameters
    ----------
    folder, output, labels, backbone, class_weight, random_state, force
        As in :func:`query_folder`.
    n_instances : int, default=200
        How many images to draw.
    **reading
        The options of :func:`read_labels`.

    Returns
    -------
    Report
    """
    check_count(n_instances, "The number of images to audit")
    out = BatchOutput(Path(output), as_paths(labels), force, purpose="audit")
    job = Job(folder, as_paths(labels), backbone, class_weight, random_state, **reading)
    job.require_two_classes("An audit")
    job.mask(job.labels, leaving=n_instances)
    with job.reading_images():
        job.require_two_classes("An audit")
        learner = job.train()
        return out.write_batch(job, learner, audit_picks(job, learner, n_instances, job.seed))


def class_to_find(job: Job, name: str) -> str:
    if (wanted := tidy(str(name))) not in (known := set(job.labels.values())):
        raise ValueError(
            f"No image is labelled {wanted!r}, and a search needs one example. The labels have: "
            f"{', '.join(sorted(known)) or 'none'}."
        )
    return wanted


def doubtful_picks(job: Job, learner: ActiveLearner, reviewed: set[str]) -> list[Pick]:
    positions, predicted = suspect_labels(learner)
    paths = np.array(job.labelled(), dtype=object)[positions]
    return [
        Pick(path, guess, extras={"current": job.labels[path]})
        for path, guess in zip(paths, predicted.tolist(), strict=True)
        if path not in reviewed
    ]


def audit_picks(job: Job, learner: ActiveLearner, n_instances: int, seed: int) -> list[Pick]:
    """Return the sample with no guesses, which would sway whoever labels it."""
    labelled = job.mask(job.labels, leaving=n_instances)
    drawn = draw_audit(learner, job.features, n_instances, exclude=labelled, random_state=seed)
    picks = []
    for position, weight in zip(*drawn, strict=True):
        path = job.paths[position]
        # Never three decimals, which some spreadsheets would take for thousands.
        extras = {"weight": f"{weight:.4f}", "checksum": checksum(job.folder / path)}
        picks.append(Pick(path, extras=extras))
    return picks
