"""``skactive audit``: a sample by which to measure the model."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from sklearn.pipeline import Pipeline

from skactive._learner import ActiveLearner
from skactive._utils.files import FilePath, as_paths
from skactive._utils.validation import check_count
from skactive.labelling._backbones import Backbone
from skactive.labelling._commands._output import BatchOutput, check_apart, check_no_labels
from skactive.labelling._project import ClassWeight, Report, audit_picks, open_job, with_free_labels


def audit_folder(
    folder: FilePath,
    output: FilePath,
    n_instances: int = 200,
    *,
    labels: FilePath | Iterable[FilePath] = (),
    model: FilePath | Pipeline | None = None,
    audit: FilePath | Iterable[FilePath] = (),
    learner: ActiveLearner | None = None,
    backbone: Backbone | None = None,
    class_weight: ClassWeight = None,
    random_state: int | None = 0,
    force: bool = False,
    **reading: Any,
) -> Report:
    """Write a sample of unlabelled images for :func:`report_folder`, as ``skactive audit`` does.

    Parameters
    ----------
    folder, output, labels, learner, backbone, class_weight, random_state, force
        As in :func:`query_folder`.
    n_instances : int, default=200
        How many images to draw.
    audit : path or list of paths, optional
        Earlier audits. This draw then differs from them, and has any of their answers filled in.
    model : path or Pipeline, optional
        What :func:`train_folder` wrote, or that file loaded, in place of `labels`.
    **reading
        The options of :func:`read_labels`.

    Returns
    -------
    Report
    """
    check_count(n_instances, "The number of images to audit")
    label_files = as_paths(labels)
    audits = as_paths(audit)
    check_no_labels(model, label_files)
    check_apart(audits, label_files)
    out = BatchOutput(Path(output), label_files + audits, force, reading, purpose="audit")
    job = open_job(
        folder,
        label_files,
        backbone,
        class_weight,
        random_state,
        audits,
        model=model,
        learner=learner,
        **reading,
    )
    job.require_two_classes("An audit")
    job.folder.require_left(job.labels.by_path, n_instances)  # Fail before the long wait.
    with job.trained("An audit") as trained:
        picks = with_free_labels(job, audit_picks(job, trained, n_instances))
        return out.write_batch(job, trained, picks)
