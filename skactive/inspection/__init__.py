"""Checking a learner and its labels: audits, doubtful labels, one class, and strange rows."""

from skactive.inspection._audit import WEIGHT_ROUNDING, draw_audit, evaluate_audit, top_classes
from skactive.inspection._estimates import evaluate
from skactive.inspection._evaluation import Estimate, Evaluation, NewImages
from skactive.inspection._novelty import MAX_KEPT_ROWS, LabelledBlocks, novelty
from skactive.inspection._search import find_class, held_out_classes, suspect_labels
from skactive.inspection._totals import FEW_ROWS

__all__ = [
    "Estimate",
    "Evaluation",
    "NewImages",
    "draw_audit",
    "evaluate_audit",
    "find_class",
    "novelty",
    "suspect_labels",
]
