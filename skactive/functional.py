"""Acquisition scores as pure functions.

Each takes an array or a tensor and returns the same kind, on the same device. Classes are the last
axis, and members (dropout passes, or the models of a committee) the first.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
import torch
from torch import Tensor

from skactive._utils.devices import widest_float

__all__ = ["bald", "dissent", "entropy", "variation_ratio"]


def _on_arrays(members: bool) -> Callable[[Callable[[Tensor], Tensor]], Callable[[Any], Any]]:
    def decorate(score: Callable[[Tensor], Tensor]) -> Callable[[Any], Any]:
        @wraps(score)
        def wrapper(probs: Any) -> Any:
            tensor = probs if isinstance(probs, Tensor) else torch.from_numpy(np.array(probs))
            if members and tensor.ndim != 3:
                raise ValueError(
                    f"{score.__name__} takes probabilities of shape (members, rows, classes), "
                    f"not {tuple(tensor.shape)}."
                )
            # BALD is a small difference of entropies, which float32 would blur.
            scores = score(tensor.to(widest_float(tensor.device)))
            scores = scores.to(torch.promote_types(tensor.dtype, torch.float32))
            return scores if isinstance(probs, Tensor) else scores.numpy()

        return wrapper

    return decorate


@_on_arrays(members=False)
def entropy(probs: Tensor) -> Tensor:
    """Entropy in nats of each distribution.

    Parameters
    ----------
    probs : array or tensor of shape (..., classes)

    Returns
    -------
    array or tensor of shape (...)

    Examples
    --------
    >>> entropy([[0.5, 0.5], [1.0, 0.0]]).round(3)
    array([0.693, 0.   ])
    """
    # The floor makes 0 log 0 zero; unlike torch.special.entr, this form is vectorised on a CPU.
    log_probs = probs.clamp(min=torch.finfo(probs.dtype).tiny).log()
    return (probs * log_probs).sum(dim=-1).abs()


@_on_arrays(members=True)
def bald(probs: Tensor) -> Tensor:
    """Mutual information between the label and the member.

    Parameters
    ----------
    probs : array or tensor of shape (members, rows, classes)

    Returns
    -------
    array or tensor of shape (rows,)

    Examples
    --------
    >>> bald([[[1.0, 0.0]], [[0.0, 1.0]]]).round(3)
    array([0.693])
    """
    information = entropy(probs.mean(dim=0)) - entropy(probs).mean(dim=0)
    return information.clamp(min=0)  # Rounding can leave it just below zero.


@_on_arrays(members=True)
def variation_ratio(probs: Tensor) -> Tensor:
    """Share of the members that vote against the most voted class.

    Parameters
    ----------
    probs : array or tensor of shape (members, rows, classes)

    Returns
    -------
    array or tensor of shape (rows,)

    Examples
    --------
    >>> variation_ratio([[[0.9, 0.1]], [[0.8, 0.2]], [[0.6, 0.4]], [[0.3, 0.7]]])
    array([0.25])
    """
    votes = probs.argmax(dim=-1)
    return dissent(votes, probs.new_ones(len(probs)), probs.shape[-1]).masked_fill(
        probs.sum(dim=(0, 2)).isnan(), torch.nan
    )


def dissent(votes: Tensor, weights: Tensor, n_classes: int) -> Tensor:
    """Weighted share of the votes that go against the most voted class. It takes only tensors.

    Parameters
    ----------
    votes : tensor of shape (members, rows)
        Class numbers.
    weights : tensor of shape (members,)
    n_classes : int

    Returns
    -------
    tensor of shape (rows,)
    """
    tally = weights.new_zeros(votes.shape[1], n_classes)
    tally.scatter_add_(1, votes.T, weights.expand(votes.shape[1], -1))
    total = tally.sum(dim=1)
    # Unlike 1 - most / total, this is exactly zero for a unanimous row.
    return (total - tally.amax(dim=1)) / total
