"""``skactive export``: every image with a label, a person's or the model's."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from skactive._learner import ActiveLearner
from skactive._utils.class_sets import NO_CLASS, ClassSet
from skactive._utils.files import FilePath, as_paths
from skactive._utils.messages import as_table, collecting_warnings
from skactive.inspection import Finisher, Opinion
from skactive.labelling._backbones import Backbone
from skactive.labelling._commands._exporting import ClassFolders, ExportTable
from skactive.labelling._formats import MODEL, PERSON, Exported, merge
from skactive.labelling._project import (
    CONFIDENCE,
    Bound,
    ClassWeight,
    Job,
    KeptProof,
    audit_answers,
    audit_class_sets,
    open_job,
    pictures_of,
    stamp,
    standing_of,
)
from skactive.labelling._store import names_after, read_finishing

_TO_FINISH = "To get one, run `skactive label` with --finish."
_NOT_FINISHED = (
    f"There is no bound on the model's errors, as the folder is not finished. {_TO_FINISH}"
)
_CHANGED = (
    "There is no bound on the model's errors, as the images or their labels have changed since the "
    f"folder was finished. {_TO_FINISH}"
)


@dataclass(frozen=True)
class Export:
    """What :func:`export_folder` wrote. Printing it gives the summary.

    Attributes
    ----------
    file : pathlib.Path
        The table, or the folder of class folders.
    n_by_person, n_by_model : int
        The images with each kind of label.
    n_unreadable : int
        The images that have no label, since they cannot be read. No bound covers them.
    error_bound : float or None
        With 95% confidence, no larger a share of the labels is wrong. ``None`` unless the folder
        was finished, and has not changed since.
    statement : str
        The bound and each class's figures in words, or why there is none.
    """

    file: Path
    n_by_person: int
    n_by_model: int
    n_unreadable: int
    error_bound: float | None
    statement: str

    def __str__(self) -> str:
        counts = f"{self.n_by_person:,} labelled by a person, {self.n_by_model:,} by the model"
        if self.n_unreadable:
            counts += f", {self.n_unreadable:,} unreadable and with no label"
        return f"{self.statement}\nWrote {self.file} ({counts})"


def export_folder(
    folder: FilePath,
    output: FilePath,
    *,
    labels: FilePath | Iterable[FilePath],
    audit: FilePath | Iterable[FilePath] = (),
    learner: ActiveLearner | None = None,
    backbone: Backbone | None = None,
    class_weight: ClassWeight = None,
    random_state: int | None = 0,
    force: bool = False,
    **reading: Any,
) -> Export:
    """Give every image a label, as ``skactive export`` does. A person's label always wins.

    Parameters
    ----------
    folder, labels, learner, backbone, class_weight, random_state
        As in :func:`query_folder`.
    output : path
        A ``.csv`` table of ``path``, ``label``, ``source`` and ``confidence``; or a new folder,
        with no extension, into whose class folders the images are copied. An image of several
        classes goes into each one's.
    audit : path or list of paths, optional
        Filled-in audits, whose answers are a person's labels too.
    force : bool, default=False
        Whether an earlier export's table may be replaced. A folder with files in it never is.
    **reading
        The options of :func:`read_labels`.

    Returns
    -------
    Export
    """
    label_files = as_paths(labels)
    audits = as_paths(audit)
    inputs = label_files + audits + as_paths(reading.get("corrections", ()))
    out: ExportTable | ClassFolders
    if Path(output).suffix and not str(output).endswith(("/", "\\")):
        out = ExportTable(Path(output), inputs, force)
    else:
        out = ClassFolders(Path(output), Path(folder))
    job = open_job(
        folder,
        label_files,
        backbone,
        class_weight,
        random_state,
        audits,
        learner=learner,
        **reading,
    )
    paths = job.folder.own_paths  # Before the unreadable ones leave the list.
    by_person, in_part = _by_person(job)
    kept, new_names = _finishing(job, label_files)
    if not kept.finished_as and not by_person.keys() >= set(paths):
        job.require_two_classes("An export")
    with job.prepared():
        guesses, bound, statement = _guesses(job, kept, new_names)
    for path in in_part.keys() & guesses.keys():
        guess = ClassSet.of(guesses[path].label or NO_CLASS)
        guesses[path] = guesses[path]._replace(label=guess.updated(in_part[path]).cell)
    known = guesses | {path: Exported(path, name, PERSON, 1.0) for path, name in by_person.items()}
    rows = [known.get(path, Exported(path)) for path in paths]
    out.write_rows(rows, job.labels.multi_label)
    sources = [row.source for row in rows]
    counts = sources.count(PERSON), sources.count(MODEL), sources.count(None)
    return Export(Path(output), *counts, bound.error_bound if bound else None, statement)


def _by_person(job: Job) -> tuple[dict[str, str], dict[str, ClassSet]]:
    """Return people's whole labels, and their answers that leave some class to the model."""
    with collecting_warnings():
        merged = merge(job.labels.rows)
    if not job.labels.multi_label:
        return audit_answers(job.labels) | merged.labels, {}
    answers = audit_class_sets(job.labels)
    for path, cell in merged.labels.items():
        label = ClassSet.of(cell, merged.asked.get(path))
        answers[path] = answers.get(path, label).updated(label)
    in_part = {path: answer for path, answer in answers.items() if answer.unknown(job.classes)}
    return {path: answers[path].cell for path in answers.keys() - in_part.keys()}, in_part


def _finishing(job: Job, label_files: list[Path]) -> tuple[KeptProof, dict[str, str]]:
    """Return the proof that a label file's journal has, and its classes' new names."""
    for text, renames in map(read_finishing, label_files):
        if text:
            kept = KeptProof.parse(text)
            return kept, names_after(renames[kept.n_renames :])
    return KeptProof(), {}


def _guesses(
    job: Job, kept: KeptProof, new_names: dict[str, str]
) -> tuple[dict[str, Exported], Bound | None, str]:
    """Return the model's labels, the bound on them if there is one, and what to say of it."""
    standing = standing_of(job)
    finisher = Finisher(kept.accuracy, CONFIDENCE, job.seed)
    is_finished = bool(standing.is_labelled.all())
    if kept.finished_as and kept.finished_as == stamp(pictures := pictures_of(job), standing):
        finisher.proof = kept.proof_for(pictures, new_names, job.labels.multi_label)
        is_finished = True
    if not is_finished:
        job.require_two_classes("An export")
    opinion = Opinion.of(job.guesser(job.fit()), standing, finisher.proof)
    labels = finisher.guesses(opinion)
    doubts = np.where(labels == opinion.guesses, opinion.doubts, opinion.doubts_of_proof)
    guesses = {
        path: Exported(path, label, MODEL, 1 - float(doubt))
        for path, label, doubt in zip(job.folder.own_paths, labels, doubts, strict=True)
    }
    if not is_finished:
        return guesses, None, _CHANGED if kept.finished_as else _NOT_FINISHED
    bound = Bound.of(finisher, standing, labels, job.labels.multi_label)
    return guesses, bound, "\n".join([bound.claim, *as_table(bound.table())])
