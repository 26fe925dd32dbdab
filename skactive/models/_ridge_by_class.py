"""The ridge for several labels a row: each class is learnt from the rows where it is known."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit
from torch import Tensor

from skactive._pool import to_host
from skactive._utils.devices import to_device
from skactive._utils.label_matrix import by_known_rows, class_shares
from skactive._utils.scenes import share_of_scene, split_lone_scenes
from skactive.models._calibration import calibrate_class
from skactive.models._regression import Regression, with_constant


@dataclass
class Sigmoids:
    """Each class's log odds are ``points @ weights + intercept``."""

    weights: np.ndarray
    intercept: np.ndarray
    members: np.ndarray
    """Draws of the weights from their posterior, as (features, members, classes)."""
    held_out: np.ndarray
    """The training rows' log odds, each without its scene; or in a lone one, without its row."""

    @classmethod
    def constant(cls, y: np.ndarray, width: int, n_members: int) -> Self:
        """Return the model of classes that lack a yes or a no: their shares, and no more."""
        intercept = logit(class_shares(y))
        members = np.zeros((width, n_members, len(intercept)), np.float32)
        return cls(members[:, 0].copy(), intercept, members, np.tile(intercept, (len(y), 1)))

    def held_out_probs(self, odds: np.ndarray) -> np.ndarray:
        return expit(self.held_out + np.log(odds))


def fit_sigmoids(
    points: Tensor,
    y: np.ndarray,
    weights: np.ndarray,
    scenes: np.ndarray,
    alpha: float,
    n_members: int,
    rng: np.random.Generator,
) -> Sigmoids:
    """Classes that are known on the same rows share one regression."""
    model = Sigmoids.constant(y, points.shape[1], n_members)
    judged = split_lone_scenes(scenes, y)
    points = with_constant(points, scenes)
    constant = float(points[0, -1])
    for rows, columns in by_known_rows(y):
        answers = y[np.ix_(rows, columns)]
        own_weights = share_of_scene(scenes[rows]) * weights[rows] / np.median(weights[rows])
        regression = Regression(
            points[to_device(rows, points.device)],
            points.new_tensor(answers),
            points.new_tensor(own_weights),
            alpha,
        )
        held_out = regression.held_out(scenes[rows])
        scores = to_host(points @ regression.slopes).astype(float)
        scores[rows] = to_host(held_out)
        found = [
            calibrate_class(*pair, own_weights)
            for pair in zip(scores[rows].T, answers.T, strict=True)
        ]
        sharpness, offsets = np.transpose(found)
        slopes = to_host(regression.slopes)
        model.weights[:, columns] = sharpness * slopes[:-1]
        model.intercept[columns] = sharpness * constant * slopes[-1] + offsets
        if judged.max() > scenes.max():
            scores[rows] = to_host(regression.held_out(judged[rows]))
        model.held_out[:, columns] = sharpness * scores + offsets
        noise = (held_out - regression.targets).square().mean(dim=0).sqrt()
        for member in range(n_members):
            drawn = to_host(regression.draw_slopes(noise, rng))
            model.members[:, member, columns] = sharpness * drawn[:-1]
    return model
