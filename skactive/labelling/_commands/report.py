"""``skactive report``: the model's figures, from an audit."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from skactive._utils.files import FilePath, as_paths
from skactive.inspection import Evaluation
from skactive.labelling._backbones import Backbone
from skactive.labelling._commands._output import Output, is_among
from skactive.labelling._project import ClassWeight, measure_model, open_job


def report_folder(
    folder: FilePath,
    output: FilePath,
    *,
    labels: FilePath | Iterable[FilePath],
    audit: FilePath | Iterable[FilePath] = (),
    backbone: Backbone | None = None,
    class_weight: ClassWeight = None,
    random_state: int | None = 0,
    force: bool = False,
    **reading: Any,
) -> Evaluation:
    """Measure the model on an audit, and count the classes, as ``skactive report`` does.

    Parameters
    ----------
    folder, labels, backbone, class_weight, random_state, force
        As in :func:`query_folder`.
    output : path
        A page (``.html``), or the figures (``.json``).
    audit : path or list of paths, optional
        What :func:`audit_folder` wrote, filled in. An audit that ``skactive label`` keeps in a
        label file counts without being named.
    **reading
        The options of :func:`read_labels`.

    Returns
    -------
    skactive.inspection.Evaluation
    """
    label_files = as_paths(labels)
    audits = as_paths(audit)
    trained_on = label_files + as_paths(reading.get("corrections", ()))
    for file in audits:
        if is_among(file, trained_on):
            raise ValueError(
                f"{file} is given as both labels and audit, but a model cannot be judged on what "
                "it was trained on. Give it only as --audit."
            )
    out = Output(Path(output), (".html", ".json"), trained_on + audits, force)
    job = open_job(folder, label_files, backbone, class_weight, random_state, audits, **reading)
    job.require_two_classes("A report")
    with job.prepared():
        report = measure_model(job)
    out.write(report.to_page() if out.kind == ".html" else report.to_json())
    return report.evaluation
