"""Checking a learner and its labels: audits, doubtful labels, searches, and finishing a pool."""

from skactive.inspection._audit import (
    WEIGHT_ROUNDING,
    draw_audit,
    evaluate_audit,
)
from skactive.inspection._estimates import evaluate
from skactive.inspection._evaluation import Detection, Estimate, Evaluation, NewImages
from skactive.inspection._finish_pool import FinishedPool, finish_pool
from skactive.inspection._finishing import Finisher, Opinion, Step, is_beginner
from skactive.inspection._group_counts import Guessed, group_counts
from skactive.inspection._guesser import PART_ROWS, Guesser, as_cells, as_matrix
from skactive.inspection._novelty import MAX_KEPT_ROWS, LabelledBlocks, novelty
from skactive.inspection._proof import GONE, Proof, Standing
from skactive.inspection._search import (
    find_class,
    held_out_classes,
    held_out_probs,
    labelled_scenes,
    suspect_labels,
)
from skactive.inspection._set_estimates import AuditOfSets
from skactive.inspection._threshold import (
    Scored,
    least_recall,
    n_needed,
    threshold_for,
    with_free_room,
)
from skactive.inspection._totals import FEW_ROWS

__all__ = [
    "Detection",
    "Estimate",
    "Evaluation",
    "FinishedPool",
    "NewImages",
    "draw_audit",
    "evaluate_audit",
    "find_class",
    "finish_pool",
    "novelty",
    "suspect_labels",
]
