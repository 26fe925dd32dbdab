"""Each class's count in each group of a pool's rows, such as a sample or a site.

An audit has few rows from any one group, so the groups share what it shows of the model's errors.
A class is taken to be mistaken in about the same way everywhere, while its share may differ freely.
A group's own audited rows then correct that.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from skactive.inspection._evaluation import TAILS, Estimate, around

N_DRAWS = 400
# The next three are in audited rows, for each guessed class.
MODEL_WEIGHT = 8  # The model's own probabilities, which allow for errors that the audit missed.
SHARED_WEIGHT = 5  # All that the other groups say. It bounds how alike groups are taken to be.
EVEN_WEIGHT = 0.2  # Any class at all, as the model may be sure and wrong.
N_ITERATIONS = 8  # Of expectation-maximisation. More would fit the noise in a small group.
# A group that looks different has errors of its own, so an interval also allows for it to have any
# of the pool's, with this little weight on their usual rates.
ODD_GROUP_WEIGHT = 3
_TINY = 1e-12


@dataclass(frozen=True)
class Guessed:
    """The unlabelled rows, with their groups and classes as codes."""

    group: np.ndarray
    guess: np.ndarray
    mean_probs: np.ndarray
    """For each guessed class, its rows' mean probabilities."""
    truth: np.ndarray
    """Negative, unless an audit has answered the row."""
    weights: np.ndarray
    """Those of the answered rows."""


def group_counts(rows: Guessed, n_labelled: np.ndarray) -> Iterator[list[Estimate]]:
    """Yield each group's counts. `n_labelled` has the other rows', as (groups, classes)."""
    rng = np.random.default_rng(0)
    n_classes = n_labelled.shape[1]
    n_guessed = np.bincount(rows.guess, minlength=n_classes)
    usual = _dirichlet(_pooled_errors(rows), rng)
    joint = usual * n_guessed[:, None]
    guess_given_truth = joint / joint.sum(axis=1, keepdims=True).clip(min=_TINY)
    overall_shares = joint.sum(axis=1) / max(1, len(rows.guess))
    for group, known in enumerate(n_labelled):
        is_own = rows.group == group
        is_audited = is_own & (rows.truth >= 0)
        audited = np.zeros((n_classes, n_classes))
        np.add.at(audited, (rows.guess[is_audited], rows.truth[is_audited]), 1)
        sizes = np.bincount(rows.guess[is_own], minlength=n_classes)
        shares = _class_shares(guess_given_truth, overall_shares, sizes, rng)

        present = np.flatnonzero(sizes)
        shared = _normalised(guess_given_truth[:, present] * shares[:, None])
        counted = known + audited.sum(axis=0)
        seen = audited[present]
        likely = counted + _unknown_counts(SHARED_WEIGHT * shared, seen, sizes[present], rng)
        odd = counted + _unknown_counts(
            ODD_GROUP_WEIGHT * usual[:, present], seen, sizes[present], rng
        )
        means = likely.mean(axis=0)
        lows, highs = np.quantile([likely, odd], TAILS, axis=1, method="nearest")
        ends = np.c_[lows.min(axis=0), highs.max(axis=0)]
        yield [*map(around, means, ends)]


def _unknown_counts(
    prior: np.ndarray, audited: np.ndarray, sizes: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Draw the classes' counts among one group's rows that are not audited."""
    truth_given_guess = _normalised(rng.gamma(prior + audited))
    return rng.multinomial(sizes - audited.sum(axis=1).astype(int), truth_given_guess).sum(axis=1)


def _pooled_errors(rows: Guessed) -> np.ndarray:
    """Return, for each guessed class, how many audited rows' worth speak for each true one."""
    n_classes = len(rows.mean_probs)
    counts = MODEL_WEIGHT * rows.mean_probs + EVEN_WEIGHT / n_classes
    for guess in range(n_classes):
        is_audited = (rows.guess == guess) & (rows.truth >= 0)
        if is_audited.any():
            weights = rows.weights[is_audited]
            scale = weights.sum() / (weights @ weights)  # To Kish's effective size.
            counts[guess] += scale * np.bincount(rows.truth[is_audited], weights, n_classes)
    return counts


def _class_shares(
    guess_given_truth: np.ndarray, start: np.ndarray, sizes: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return, for each draw, the true classes' shares that would give these guesses."""
    seen = _dirichlet(sizes.astype(float), rng)
    shares = start
    for _ in range(N_ITERATIONS):
        expected = np.einsum("dgt,dt->dg", guess_given_truth, shares).clip(min=_TINY)
        shares = shares * np.einsum("dgt,dg->dt", guess_given_truth, seen / expected)
    return shares


def _dirichlet(counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return _normalised(rng.gamma(counts, size=(N_DRAWS, *counts.shape)))


def _normalised(values: np.ndarray) -> np.ndarray:
    values = values + _TINY
    return values / values.sum(axis=-1, keepdims=True)
