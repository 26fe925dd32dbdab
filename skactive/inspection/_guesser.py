"""A model's answers on a pool's rows, whether a row has one class or several."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from skactive._inference import learnt_a_matrix, yes_probabilities
from skactive._pool import take
from skactive._utils.class_sets import ClassSet, as_cell
from skactive._utils.label_matrix import chances_of, predicted_matrix
from skactive._utils.parts import in_parts

PART_ROWS = 4096


@dataclass(frozen=True)
class Guesser:
    """A guess of several classes is one cell of text, so that it compares as a label does."""

    model: Any
    pool: Any
    by_name: bool = False
    """Whether guesses are a label file's text. If not, a cell lists its columns' numbers."""
    known: Callable[[np.ndarray], np.ndarray] | None = None
    """Gives a matrix of what a person has said of some rows, which the model cannot overrule."""

    @property
    def is_multi_label(self) -> bool:
        return learnt_a_matrix(self.model)

    @property
    def names(self) -> np.ndarray:
        if self.is_multi_label and not self.by_name:
            return column_numbers(len(self.model.classes_))
        return np.asarray(self.model.classes_).astype(str if self.by_name else object)

    def probs(self, rows: np.ndarray) -> np.ndarray:
        given = self.model.predict_proba(take(self.pool, rows))
        probs = yes_probabilities(given, self.model.classes_)
        if self.known is None:
            return probs
        known = self.known(rows)
        return np.where(np.isnan(known), probs, known)

    def in_parts(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """Yield the probabilities of some rows at a time."""
        return map(self.probs, in_parts(rows, PART_ROWS))

    def guesses(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows' likeliest answers, and the probability of each."""
        guesses, confidences = zip(*map(self.likeliest, self.in_parts(rows)), strict=True)
        return np.concatenate(guesses), np.concatenate(confidences)

    def likeliest(self, probs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if not self.is_multi_label:
            return self.names[probs.argmax(axis=1)], probs.max(axis=1)
        matrix = predicted_matrix(probs)
        return as_cells(matrix, self.names), chances_of(matrix, probs).prod(axis=1)

    def chances(self, probs: np.ndarray, guesses: np.ndarray) -> np.ndarray:
        """Return the probability of each of some other guesses; 0 for none, or an unknown one."""
        if self.is_multi_label:
            matrix = as_matrix([guess and ClassSet.of(guess) for guess in guesses], self.names)
            return np.where(np.isnan(matrix[:, 0]), 0, chances_of(matrix, probs).prod(axis=1))
        column_of = {name: column for column, name in enumerate(self.names)}
        columns = np.array([column_of.get(name, -1) for name in guesses])
        return np.where(columns < 0, 0, probs[np.arange(len(probs)), columns])


def column_numbers(width: int) -> np.ndarray:
    return np.arange(width).astype(str)


def as_cells(matrix: np.ndarray, names: Sequence[str] | np.ndarray) -> np.ndarray:
    """Return each row's classes as text."""
    columns = np.asarray(names, object)
    return np.array([as_cell(columns[row]) for row in matrix == 1], object)


def as_matrix(answers: Sequence[ClassSet | None], names: Sequence[str] | np.ndarray) -> np.ndarray:
    """Return 1, 0 or NaN for each answer and class. ``None`` is NaN throughout."""
    rows = {
        answer: np.array([answer and answer.says(name) for name in names], float)
        for answer in set(answers)
    }
    return np.reshape([rows[answer] for answer in answers], (len(answers), len(names)))
