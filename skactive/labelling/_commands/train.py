"""``skactive train``: the model in one file."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from skactive._learner import ActiveLearner
from skactive._persistence import save
from skactive._utils.files import FilePath, as_paths
from skactive.labelling._backbones import Backbone
from skactive.labelling._commands._output import MODEL_SUFFIXES, Output, check_apart
from skactive.labelling._project import (
    ClassWeight,
    Report,
    as_detector,
    check_fits_onnx,
    open_job,
    summarise,
)


def train_folder(
    folder: FilePath,
    output: FilePath,
    *,
    labels: FilePath | Iterable[FilePath],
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
    """Write the model, weights and all, to one file, as ``skactive train`` does.

    Parameters
    ----------
    folder, labels, learner, backbone, class_weight, random_state, force
        As in :func:`query_folder`.
    output : path
        A ``.skactive`` file, which :func:`skactive.load` opens as a pipeline that predicts from
        paths or images; or an ``.onnx`` file, which needs the ``onnx`` extra.
    background : str, optional
        A class that is not sought. The model is then set to catch `recall` of all the others.
    recall : float, default=0.95
        The share of new images of those classes that is not to be called `background`.
    audit : path or list of paths, optional
        Filled-in audits, which make that threshold surer. They are not trained on.
    **reading
        The options of :func:`read_labels`.

    Returns
    -------
    Report
    """
    label_files = as_paths(labels)
    audits = as_paths(audit)
    check_apart(audits, label_files)
    out = Output(Path(output), MODEL_SUFFIXES, label_files + audits, force)
    if out.kind == ".onnx":  # A missing extra is reported before the long wait.
        from skactive.labelling._project.onnx_export import to_onnx
    job = open_job(
        folder,
        label_files,
        backbone,
        class_weight,
        random_state,
        audits,
        background=background,
        recall=recall,
        learner=learner,
        **reading,
    )
    if out.kind == ".onnx":
        check_fits_onnx(job.model)
    with job.trained("Training") as trained:
        job, trained = as_detector(job, trained)
        report = summarise(job, trained, [], out.paths)
        model = job.export()
    if out.kind == ".onnx":
        out.write(to_onnx(model))
    else:
        out.check()
        save(model, output)
    return report
