"""``skactive query``: the images to label next."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from skactive._learner import parse_strategy
from skactive._utils.files import FilePath, as_paths
from skactive._utils.validation import check_count
from skactive.labelling._backbones import Backbone
from skactive.labelling._commands._output import BatchOutput
from skactive.labelling._formats import tidy
from skactive.labelling._project import ClassWeight, Job, Report, found_picks, open_job, picks_at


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
    label_files = as_paths(labels)
    exclude_files = as_paths(exclude)
    out = BatchOutput(Path(output), label_files + exclude_files, force)
    job = open_job(
        folder, label_files, backbone, class_weight, random_state, classes=classes, **reading
    )
    job.warn_of_unused_weights(job.labels.classes)
    job.labels = job.labels.leaving_out(job.reader.listed_in(exclude_files), "held back")
    job.folder.require_left(job.labels.taken, n_instances)  # Fail before the long wait.
    wanted = None if find is None else _class_to_find(job, find)
    with job.prepared():
        learner = job.fit(**querying)
        job.folder.require_left(job.labels.taken, n_instances)
        if wanted is None:
            positions, scores = learner.query(
                job.pool, n_instances, exclude=job.taken(), return_scores=True
            )
            picks = picks_at(job, learner, positions, scores)
        else:
            picks = found_picks(job, learner, wanted, n_instances)
        return out.write_batch(job, learner, picks)


def _class_to_find(job: Job, name: str) -> str:
    wanted = tidy(str(name))
    known = set(job.labels.by_path.values())
    if wanted not in known:
        raise ValueError(
            f"No image is labelled {wanted!r}, and a search needs one example. The labels have: "
            f"{', '.join(sorted(known)) or 'none'}."
        )
    return wanted
