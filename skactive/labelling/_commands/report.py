"""``skactive report``: the model's figures, from an audit."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from sklearn.pipeline import Pipeline

from skactive._learner import ActiveLearner
from skactive._utils.files import FilePath, as_paths
from skactive._utils.validation import check_count
from skactive.inspection import Evaluation
from skactive.labelling._backbones import Backbone
from skactive.labelling._commands._output import Output, check_apart, check_no_labels
from skactive.labelling._project import ClassWeight, measure_model, open_job


def report_folder(
    folder: FilePath,
    output: FilePath,
    *,
    labels: FilePath | Iterable[FilePath] = (),
    model: FilePath | Pipeline | None = None,
    audit: FilePath | Iterable[FilePath] = (),
    background: str | None = None,
    recall: float | None = None,
    by_folder: int | None = None,
    learner: ActiveLearner | None = None,
    backbone: Backbone | None = None,
    class_weight: ClassWeight = None,
    random_state: int | None = 0,
    force: bool = False,
    **reading: Any,
) -> Evaluation:
    """Measure the model on an audit, and count the classes, as ``skactive report`` does.

    If the labels since the audit are not known to have been picked as if there were none, the
    model that is measured is the one from when it was drawn.

    Parameters
    ----------
    folder, labels, learner, backbone, class_weight, random_state, force
        As in :func:`query_folder`.
    output : path
        A page (``.html``), or the figures (``.json``).
    audit : path or list of paths, optional
        What :func:`audit_folder` wrote, filled in. An audit that ``skactive label`` keeps in a
        label file counts without being named.
    model : path or Pipeline, optional
        What :func:`train_folder` wrote, or that file loaded, in place of `labels`.
    background, recall : optional
        As in :func:`train_folder`. The report then gives the share caught, and the false alarms.
    by_folder : int, optional
        Also count the classes in each subfolder, this many levels down. ``True`` is 1.
    **reading
        The options of :func:`read_labels`.

    Returns
    -------
    skactive.inspection.Evaluation
    """
    label_files = as_paths(labels)
    audits = as_paths(audit)
    trained_on = label_files + as_paths(reading.get("corrections", ()))
    depth = check_count(int(by_folder), "The depth of --by-folder") if by_folder else None
    check_no_labels(model, trained_on)
    check_apart(audits, trained_on)
    out = Output(Path(output), (".html", ".json"), trained_on + audits, force)
    job = open_job(
        folder,
        label_files,
        backbone,
        class_weight,
        random_state,
        audits,
        model=model,
        background=background,
        recall=recall,
        learner=learner,
        **reading,
    )
    job.require_two_classes("A report")
    with job.prepared():
        report = measure_model(job, depth)
    out.write(report.to_page() if out.kind == ".html" else report.to_json())
    return report.evaluation
