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


def measure_model(model: Any, X: Any, y: np.ndarray) -> dict[str, float]:
    """Accuracy, and the mean recall, F1 and one-against-rest AUC over the classes in `y`."""
    probs = model.predict_proba(X)
    predicted = model.classes_[probs.argmax(axis=1)]
    correct = predicted == y
    in_class = {i: mask for i, label in enumerate(model.classes_) if (mask := y == label).any()}
    aucs = [roc_auc_score(mask, probs[:, i]) for i, mask in in_class.items() if not mask.all()]
    return {
        "accuracy": float(correct.mean()),
        "balanced_accuracy": float(np.mean([correct[mask].mean() for mask in in_class.values()])),
        "macro_f1": float(f1_score(y, predicted, labels=np.unique(y), average="macro")),
        "auc": float(np.mean(aucs)) if aucs else np.nan,
    }


def count_labels(labels: np.ndarray, y_pool: np.ndarray, classes: np.ndarray) -> dict[str, float]:
    """The rare classes' share of the labels, and the labels by class."""
    counts = np.array([np.count_nonzero(labels == label) for label in classes])
    sizes = np.array([np.count_nonzero(y_pool == label) for label in classes])
    # The extra row allows for rounding, so that step:2 counts as rare at any pool size.
    rare = (sizes < sizes.mean()) & (sizes <= sizes.max() / 2 + 1) & (sizes < sizes.max() - 1)
    return {
        "rare_share": float(counts[rare].sum() / len(labels)) if rare.any() else np.nan,
        **{f"labels_{label}": int(count) for label, count in zip(classes, counts, strict=True)},
    }
