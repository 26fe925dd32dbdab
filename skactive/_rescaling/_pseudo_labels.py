"""One group for each row, where a row may have several classes."""

import numpy as np
import torch
from torch import Tensor

from skactive._utils.devices import to_device
from skactive._utils.label_matrix import EVEN_ODDS


def rarest_class(probs: Tensor, sizes: np.ndarray) -> Tensor:
    """Return the smallest of each row's predicted classes; one past the last if it has none."""
    by_size = np.argsort(sizes, kind="stable")
    is_predicted = probs[:, to_device(by_size, probs.device)] > EVEN_ODDS
    or_none = torch.nn.functional.pad(is_predicted.int(), (0, 1), value=1)
    return to_device(np.append(by_size, len(sizes)), probs.device)[or_none.argmax(dim=1)]
