"""The figures recorded after each fit."""

from typing import Any

import numpy as np
from sklearn.metrics import f1_score, roc_auc_score

MEASURES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "macro_f1": "macro-F1",
}
"""Shown together, as accuracy hides a missed rare class, and balanced accuracy its false alarms."""

_ROUNDING_ROWS = 1  # So that step:2 counts as rare at any pool size, and even classes never do.


def measure_model(model: Any, X: Any, y: np.ndarray) -> dict[str, float]:
    """Accuracy, and the mean recall, F1 and one-against-rest AUC over the classes in `y`."""
    probs = model.predict_proba(X)
    predicted = model.classes_[probs.argmax(axis=1)]
    correct = predicted == y
    recalls, aucs = [], []
    for column, label in enumerate(model.classes_):
        in_class = y == label
        if in_class.any():
            recalls.append(correct[in_class].mean())
        if in_class.any() and not in_class.all():
            aucs.append(roc_auc_score(in_class, probs[:, column]))
    return {
        "accuracy": float(correct.mean()),
        "balanced_accuracy": float(np.mean(recalls)),
        "macro_f1": float(f1_score(y, predicted, labels=np.unique(y), average="macro")),
        "auc": float(np.mean(aucs)) if aucs else np.nan,
    }


def count_labels(labels: np.ndarray, y_pool: np.ndarray, classes: np.ndarray) -> dict[str, float]:
    """The rare classes' share of the labels, and the labels by class."""
    counts = np.array([np.count_nonzero(labels == label) for label in classes])
    sizes = np.array([np.count_nonzero(y_pool == label) for label in classes])
    at_most_half = sizes <= sizes.max() / 2 + _ROUNDING_ROWS
    clearly_smaller = sizes < sizes.max() - _ROUNDING_ROWS
    rare = (sizes < sizes.mean()) & at_most_half & clearly_smaller
    return {
        "rare_share": float(counts[rare].sum() / len(labels)) if rare.any() else np.nan,
        **{f"labels_{label}": int(count) for label, count in zip(classes, counts, strict=True)},
    }
