"""``skactive query``: the images to label next."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from sklearn.pipeline import Pipeline

from skactive._learner import ActiveLearner
from skactive._utils.files import FilePath, as_paths
from skactive._utils.messages import warn
from skactive._utils.validation import check_count
from skactive.labelling._backbones import Backbone
from skactive.labelling._commands._output import BatchOutput, check_apart
from skactive.labelling._formats import WHOLE_FOLDER, tidy
from skactive.labelling._project import (
    ClassWeight,
    Job,
    Report,
    found_picks,
    open_job,
    picks_at,
    with_free_labels,
)


def query_folder(
    folder: FilePath,
    output: FilePath,
    n_instances: int = 50,
    *,
    labels: FilePath | Iterable[FilePath] = (),
    exclude: FilePath | Iterable[FilePath] = (),
    audit: FilePath | Iterable[FilePath] = (),
    classes: Iterable[str] | None = None,
    strategy: str = "auto",
    find: str | None = None,
    model: FilePath | Pipeline | None = None,
    learner: ActiveLearner | None = None,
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
        Earlier outputs, or lists of paths, whose images are not to be picked. With any but an
        earlier batch of this function's, no audit so far can judge a model of this batch's labels.
    audit : path or list of paths, optional
        Filled-in audits. They change no pick, but one that they have answered comes labelled.
    classes : list of str, optional
        All the classes, seen or not. Any other label is then an error.
    strategy : str, default="auto"
        A strategy's name, with ``+evt`` to rescale its scores.
    find : str, optional
        A class with at least one label. The batch is then the images most likely to be of it.
    model : path or Pipeline, optional
        What :func:`train_folder` wrote, or that file loaded, to pick with. It learns any `labels`
        on top of its own, and the file is not changed.
    learner : ActiveLearner, optional
        One that takes image paths, in place of the built-in model and its `backbone`. A copy is
        trained on `labels`, and picks by its own strategy unless `strategy` names another.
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
        The other options of :func:`read_labels`, such as ``corrections``, ``rename`` and
        ``multi_label``.

    Returns
    -------
    Report
        The round's figures, and the images picked.
    """
    check_count(n_instances, "The number of images to pick")
    if find is not None and strategy != "auto":
        raise ValueError("A search for one class has no use for a strategy. Give only one.")
    label_files = as_paths(labels)
    exclude_files = as_paths(exclude)
    audits = as_paths(audit)
    check_apart(audits, label_files)
    out = BatchOutput(Path(output), label_files + exclude_files + audits, force, reading)
    job = open_job(
        folder,
        label_files,
        backbone,
        class_weight,
        random_state,
        audits,
        model=model,
        strategy=strategy,
        classes=classes,
        learner=learner,
        **reading,
    )
    job.warn_of_unused_weights(job.labels.classes)
    picked_from = _hold_back(job, exclude_files)
    wanted = None if find is None else _class_to_find(job, find)
    out.sought = wanted
    taken = job.labels.taken if wanted is None else job.labels.taken_for(wanted)
    job.folder.require_left(taken, n_instances)  # Fail before the long wait.
    with job.prepared():
        trained = job.fit()
        job.folder.require_left(taken, n_instances)
        if wanted is None:
            positions, scores = trained.query(
                job.pool, n_instances, exclude=job.taken(), return_scores=True
            )
            picks = picks_at(job, trained, positions, scores)
        else:
            picks = found_picks(job, trained, wanted, n_instances)
        picks = [replace(pick, extras={"picked_from": picked_from}) for pick in picks]
        return out.write_batch(job, trained, with_free_labels(job, picks))


def _hold_back(job: Job, files: list[Path]) -> str:
    """Keep these files' images from being picked, and return what the picks are then from.

    Any list may be an audit's, unless it was itself picked from the whole folder.
    """
    rows = job.reader.listed_in(files)
    held_back = {path for _, images in rows for path in images} - job.labels.taken
    job.labels = job.labels.leaving_out(held_back, "held back")
    doubtful = [
        entry
        for entry, images in rows
        if held_back.intersection(images) and (entry.is_drawn or entry.picked_from != WHOLE_FOLDER)
    ]
    if not doubtful:
        return WHOLE_FOLDER
    if audited := [entry for entry in doubtful if entry.is_drawn]:
        warn(
            f"{audited[0].place} is from an audit. Held back, it cannot judge a model that learns "
            "from this batch. Give it as --audit instead, and it stays fair."
        )
    return ""


def _class_to_find(job: Job, name: str) -> str:
    wanted = tidy(str(name))
    known = {name for name, count in job.labels.counts.items() if count}.union(job.model.classes)
    if wanted not in known:
        raise ValueError(
            f"No image is labelled {wanted!r}, and a search needs one example. The labels have: "
            f"{', '.join(sorted(known)) or 'none'}."
        )
    return wanted
