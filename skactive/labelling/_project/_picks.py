"""Images to offer besides the strategy's: doubtful labels, and an audit's sample."""

import numpy as np

from skactive._learner import ActiveLearner
from skactive.inspection import draw_audit, suspect_labels
from skactive.labelling._formats import Pick
from skactive.labelling._project._audits import checksum
from skactive.labelling._project._job import Job


def doubtful_picks(job: Job, learner: ActiveLearner, reviewed: set[str]) -> list[Pick]:
    positions, predicted = suspect_labels(learner)
    paths = np.array(job.labelled(), dtype=object)[positions]
    return [
        Pick(path, guess, extras={"current": job.labels[path]})
        for path, guess in zip(paths, predicted.tolist(), strict=True)
        if path not in reviewed
    ]


def audit_picks(job: Job, learner: ActiveLearner, n_instances: int, seed: int) -> list[Pick]:
    """Return the sample with no guesses, which would sway whoever labels it."""
    labelled = job.mask(job.labels, leaving=n_instances)
    drawn = draw_audit(learner, job.features, n_instances, exclude=labelled, random_state=seed)
    picks = []
    for position, weight in zip(*drawn, strict=True):
        path = job.paths[position]
        # Never three decimals, which some spreadsheets would take for thousands.
        extras = {"weight": f"{weight:.4f}", "checksum": checksum(job.folder / path)}
        picks.append(Pick(path, extras=extras))
    return picks
