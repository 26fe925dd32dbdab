"""``skactive review``: the labels most likely to be wrong."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from skactive._learner import ActiveLearner
from skactive._utils.files import FilePath, as_paths
from skactive._utils.validation import check_count
from skactive.labelling._backbones import Backbone
from skactive.labelling._commands._output import BatchOutput
from skactive.labelling._project import ClassWeight, Report, doubtful_picks, open_job


def review_folder(
    folder: FilePath,
    output: FilePath,
    n_instances: int = 50,
    *,
    labels: FilePath | Iterable[FilePath],
    learner: ActiveLearner | None = None,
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
    folder, output, labels, learner, backbone, class_weight, random_state, force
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
    out = BatchOutput(Path(output), as_paths(labels), force, reading, purpose="review")
    job = open_job(
        folder, as_paths(labels), backbone, class_weight, random_state, learner=learner, **reading
    )
    with job.trained("A review") as trained:
        picks = doubtful_picks(job, trained, reviewed=job.labels.rows.corrected)[:n_instances]
        if not picks:
            raise ValueError("Every label is among the corrections, so none is left to review.")
        return out.write_batch(job, trained, picks)
