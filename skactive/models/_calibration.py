"""From held-out scores to true probabilities, by a sharpness and an offset for each class."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit, log_softmax

from skactive._utils.scenes import in_lone_scenes, share_of_scene

# The priors' standard deviations. They decide while the labels are few, all right or all wrong.
LOG_SHARPNESS_SPREAD = 0.7
OFFSET_SPREAD = 0.12  # A class's own offset.
COMMONNESS_SPREAD = 0.28  # The offset that goes with the log of its label count.

# What one label of each class calls for, on six sets of images and on Gaussian classes.
LEAST_SHARPNESS = 6
USUAL_SIGNAL = 0.014
USUAL_NOISE = 0.04
NOISE_PRIOR_SCORES = 2  # How many scores `USUAL_NOISE` counts as.
NORMAL_KURTOSIS = 3

MAX_SPREADS = 15  # Of the sharpness from its prior. Else a long step may overflow.

# With several labels a row, the priors of each class's own sigmoid, on scores of unit spread.
USUAL_SLOPE = 2.0
LOG_SLOPE_SPREAD = 0.4
LOG_ODDS_SPREAD = 4.0
LEAST_SPREAD = 1e-6


class Calibration(NamedTuple):
    """The logits are ``sharpness * scores + offsets``."""

    sharpness: float
    offsets: np.ndarray


def calibrate(
    held_out: np.ndarray,
    intercept: np.ndarray,
    codes: np.ndarray,
    weights: np.ndarray,
    scenes: np.ndarray,
    rigidity: float,
) -> Calibration:
    """Calibrate a regression's scores, which for labels left out were `held_out` + `intercept`.

    Rows are picked by their features alone, so the chance of a class *given the features* is the
    same among the labels as in the pool, however many of the labels are of rare classes.
    """
    is_lone = in_lone_scenes(scenes, codes)
    shares = share_of_scene(scenes)
    counts = np.bincount(codes, shares)
    # Uneven weights add up to their effective number of rows (Kish), so a heavy row is one witness.
    evidence = shares * weights * weights.sum() / np.square(weights).sum()
    # A lone label stands for the classes that have none (Good and Turing). But where most labels
    # are lone, the user has given one example of each class, and that says nothing of the rest.
    evidence[is_lone] *= np.average(~is_lone, weights=shares)

    # A new row is scored by all of its class's scenes, and a held-out row by one fewer.
    n_scenes = counts.clip(min=2)[codes]
    scores = held_out.copy()
    scores[np.arange(len(codes)), codes] *= np.where(is_lone, 1, n_scenes / (n_scenes - 1))
    scores += intercept

    # The regression evens out the classes. That shows less, the closer it can fit each label.
    commonness = rigidity**2 * (np.log(counts) - np.log(counts).mean())
    return most_probable(scores, codes, evidence, commonness, expected_sharpness(held_out, codes))


def calibrate_class(
    held_out: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> tuple[float, float]:
    """Return the slope and offset that best turn one class's scores into its log odds."""
    evidence = weights * weights.sum() / np.square(weights).sum()
    unit = max(np.sqrt(np.average(np.square(held_out), weights=weights)), LEAST_SPREAD)
    signs = 2 * y - 1

    def calibration(z: np.ndarray) -> tuple[float, float]:
        """Each of `z` is standard normal under the prior."""
        return USUAL_SLOPE * np.exp(LOG_SLOPE_SPREAD * z[0]) / unit, LOG_ODDS_SPREAD * z[1]

    def loss_and_gradient(z: np.ndarray) -> tuple[float, np.ndarray]:
        slope, offset = calibration(z)
        log_odds = slope * held_out + offset
        errors = evidence * (expit(log_odds) - y)
        gradient = LOG_SLOPE_SPREAD * slope * errors @ held_out, LOG_ODDS_SPREAD * errors.sum()
        return z @ z / 2 - evidence @ log_expit(signs * log_odds), z + gradient

    bounds = [(-MAX_SPREADS, MAX_SPREADS), (None, None)]
    found = minimize(loss_and_gradient, np.zeros(2), jac=True, method="L-BFGS-B", bounds=bounds)
    return calibration(found.x)


def expected_sharpness(scores: np.ndarray, codes: np.ndarray) -> float:
    """Guess the sharpness from the held-out scores of wrong classes, which even lone labels give.

    Where scores are Gaussian, it is the right class's lead over their variance.
    """
    wrong = np.delete(scores, np.arange(len(codes)) * scores.shape[1] + codes)
    # By the fourth moment, since it is the few large scores that cause mistakes.
    total = (
        np.square(np.square(wrong)).sum() / NORMAL_KURTOSIS + NOISE_PRIOR_SCORES * USUAL_NOISE**4
    )
    variance = np.sqrt(total / (len(wrong) + NOISE_PRIOR_SCORES))
    lead = USUAL_SIGNAL * np.sqrt(np.log(scores.shape[1]))
    return float(LEAST_SHARPNESS + lead / variance)


def most_probable(
    scores: np.ndarray,
    codes: np.ndarray,
    weights: np.ndarray,
    commonness: np.ndarray,
    expected: float,
) -> Calibration:
    """Return the calibration with the least weighted log loss on these rows, under the priors."""
    n_rows, n_classes = scores.shape
    own = np.arange(n_rows), codes

    def calibration(z: np.ndarray) -> Calibration:
        """Each of `z` is standard normal under the prior."""
        sharpness = expected * np.exp(LOG_SHARPNESS_SPREAD * z[0])
        offsets = COMMONNESS_SPREAD * z[1] * commonness + OFFSET_SPREAD * z[2:]
        return Calibration(float(sharpness), offsets)

    def loss_and_gradient(z: np.ndarray) -> tuple[float, np.ndarray]:
        sharpness, offsets = calibration(z)
        log_probs = log_softmax(sharpness * scores + offsets, axis=1)
        loss = z @ z / 2 - weights @ log_probs[own]
        errors = np.exp(log_probs, out=log_probs)
        errors[own] -= 1
        by_offset = weights @ errors
        by_sharpness = weights @ np.einsum("rc,rc->r", errors, scores)
        gradient = np.r_[
            LOG_SHARPNESS_SPREAD * sharpness * by_sharpness,
            COMMONNESS_SPREAD * commonness @ by_offset,
            OFFSET_SPREAD * by_offset,
        ]
        return loss, z + gradient

    bounds = [(-MAX_SPREADS, MAX_SPREADS)] + [(None, None)] * (n_classes + 1)
    start = np.zeros(n_classes + 2)
    found = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds)
    return calibration(found.x)
