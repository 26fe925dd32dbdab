"""``skactive audit``: a sample by which to measure the model."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from skactive._utils.files import FilePath, as_paths
from skactive._utils.validation import check_count
from skactive.labelling._backbones import Backbone
from skactive.labelling._commands._output import BatchOutput
from skactive.labelling._project import ClassWeight, Report, audit_picks, open_job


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
    job = open_job(folder, as_paths(labels), backbone, class_weight, random_state, **reading)
    job.require_two_classes("An audit")
    job.folder.require_left(job.labels.by_path, n_instances)  # Fail before the long wait.
    with job.trained("An audit") as learner:
        return out.write_batch(job, learner, audit_picks(job, learner, n_instances))
