"""An audit's figures where a row has several labels. Each class is judged as a yes or a no."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from skactive._utils.label_matrix import are_right
from skactive.inspection._estimates import evaluate
from skactive.inspection._evaluation import Estimate, Evaluation, NewImages, around
from skactive.inspection._guesser import as_cells

Figures = dict[str, Estimate | None]


@dataclass(frozen=True)
class AuditOfSets:
    """Its matrices have a column for each of `names`, and NaN where an answer is not known."""

    names: list[Any]
    on_unlabelled: np.ndarray
    on_audit: np.ndarray
    truths: np.ndarray
    weights: np.ndarray
    labels: np.ndarray
    held_out: np.ndarray | None = None
    """The labelled rows' held-out guesses."""
    is_worn: bool = False
    n_undrawn: int = 0

    def evaluate(self) -> Evaluation:
        """Its accuracy is the share of the rows on which every class is right."""
        whole = self._whole_rows(is_open_right=False)
        classes = {}
        new_classes = {}
        more_labels = {}
        for column, name in enumerate(self.names):
            own = self._one_class(column)
            classes[name] = own.classes[True] | {"count": self._count(own, column)}
            new_classes[name] = classes[name] | self._on_new_rows(own)
            if True in own.more_labels:
                more_labels[name] = own.more_labels[True]
        new_images = None
        if whole.new_images and (at_best := self._whole_rows(is_open_right=True).new_images):
            accuracy = replace(whole.new_images.accuracy, high=at_best.accuracy.high)
            new_images = NewImages(accuracy, None, new_classes)
        return replace(
            whole,
            balanced_accuracy=None,
            classes=classes,
            confusions=self._confusions(),
            more_labels=more_labels,
            new_images=new_images,
            multi_label=True,
        )

    @property
    def _evaluate(self) -> Any:
        return partial(evaluate, is_worn=self.is_worn, n_undrawn=self.n_undrawn)

    def _whole_rows(self, is_open_right: bool) -> Evaluation:
        """Judge the guess that each row is right. A label that lacks a class may leave it open."""
        truths = _verdicts(self.truths, self.on_audit)
        held_out = None
        if self.held_out is not None:
            verdicts = _verdicts(self.labels, self.held_out)
            settled = [is_open_right if each is None else each for each in verdicts]
            held_out = [True] * len(settled), settled
        n_predicted = {True: len(self.on_unlabelled)}
        guesses = [True] * len(truths)
        return self._evaluate(n_predicted, guesses, truths, self.weights, {}, held_out=held_out)

    def _one_class(self, column: int) -> Evaluation:
        labels = self.labels[:, column]
        held_out = None
        if self.held_out is not None and not np.isnan(labels).any():
            held_out = _answers(self.held_out[:, column]), _answers(labels)
        return self._evaluate(
            Counter(_answers(self.on_unlabelled[:, column])),
            _answers(self.on_audit[:, column]),
            _answers(self.truths[:, column]),
            self.weights,
            {True: int(np.nansum(labels)), False: 0},
            held_out=held_out,
        )

    def _count(self, own: Evaluation, column: int) -> Estimate | None:
        """No audit stands for a labelled row that lacks this answer, so it may be either."""
        count = own.classes[True]["count"]
        is_open = np.isnan(self.labels[:, column])
        n_likely = 0 if self.held_out is None else self.held_out[is_open, column].sum()
        return count and around(count.estimate + n_likely, (count.low, count.high + is_open.sum()))

    def _on_new_rows(self, own: Evaluation) -> Figures:
        figures = own.new_images.classes[True] if own.new_images else {}
        return {key: figures.get(key) for key in ("precision", "recall")}

    def _confusions(self) -> dict[tuple[Any, Any], float]:
        is_wrong = [verdict is False for verdict in _verdicts(self.truths, self.on_audit)]
        names = [*map(str, self.names)]
        truths, guesses = (as_cells(each[is_wrong], names) for each in (self.truths, self.on_audit))
        scale = len(self.on_unlabelled) / max(1, self.weights.sum())
        sizes: dict[tuple[Any, Any], float] = {}
        for truth, guess, weight in zip(truths, guesses, self.weights[is_wrong], strict=True):
            sizes[truth, guess] = sizes.get((truth, guess), 0) + float(scale * weight)
        return dict(sorted(sizes.items(), key=lambda pair: -pair[1]))


def _answers(column: np.ndarray) -> list[bool | None]:
    return [None if np.isnan(answer) else bool(answer) for answer in column]


def _verdicts(truths: np.ndarray, guesses: np.ndarray) -> list[bool | None]:
    """Whether each row is right; ``None`` if that hangs on an answer that is not known."""
    is_right = are_right(truths, guesses)
    return _answers(np.where(is_right & np.isnan(truths).any(axis=1), np.nan, is_right))
