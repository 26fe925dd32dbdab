"""``skactive train``: the model in one file."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from skactive._persistence import save
from skactive._utils.files import FilePath, as_paths
from skactive.labelling._backbones import Backbone
from skactive.labelling._commands._output import MODEL_SUFFIXES, Output
from skactive.labelling._project import ClassWeight, Job, Report, whole_model


def train_folder(
    folder: FilePath,
    output: FilePath,
    *,
    labels: FilePath | Iterable[FilePath],
    backbone: Backbone | None = None,
    class_weight: ClassWeight = None,
    random_state: int | None = 0,
    force: bool = False,
    **reading: Any,
) -> Report:
    """Write the model, weights and all, to one file, as ``skactive train`` does.

    Parameters
    ----------
    folder, labels, backbone, class_weight, random_state, force
        As in :func:`query_folder`.
    output : path
        A ``.skactive`` file, which :func:`skactive.load` opens as a pipeline that predicts from
        paths or images; or an ``.onnx`` file, which needs the ``onnx`` extra.
    **reading
        The options of :func:`read_labels`.

    Returns
    -------
    Report
    """
    out = Output(Path(output), MODEL_SUFFIXES, as_paths(labels), force)
    if out.kind == ".onnx":
        from skactive.labelling._project.onnx_export import to_onnx
    job = Job(folder, as_paths(labels), backbone, class_weight, random_state, **reading)
    job.require_two_classes("Training")
    with job.reading_images():
        job.require_two_classes("Training")
        report = job.report(job.train(), [], out.paths)
        model = whole_model(job)
    if out.kind == ".onnx":
        out.write(to_onnx(model))
    else:
        out.check()
        save(model, output)
    return report
