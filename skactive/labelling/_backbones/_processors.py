"""What a transformers image processor does to each pixel, apart from resizing and cropping."""

from typing import Any

import numpy as np
from PIL import Image

from skactive.labelling._backbones._frozen_net import Normalisation

_BLACK = (0, 0, 0)
_PRIMARIES = ((255, 0, 0), (0, 255, 0), (0, 0, 255))
_CHECKS = ((255, 255, 255), (128, 128, 128), (30, 200, 90), (170, 60, 240))
_PLAIN_SIDE = 64
_TOLERANCE = 0.25 / 255  # Well under one level of a byte, and well over float32's rounding.


def measured_normalisation(processor: Any, name: str) -> Normalisation:
    """Find the processor's channel order, scale and offset from what it makes of plain images.

    Its attributes do not tell: MobileViT's swaps red and blue, and EfficientNet's divides twice.
    """
    try:
        return _measure(processor)
    except (AttributeError, IndexError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise ValueError(
            f"Cannot prepare pixels for {name} as its {type(processor).__name__} does ({error}). "
            "Use another backbone."
        ) from error


def stated_normalisation(processor: Any) -> Normalisation:
    """Return the processor's mean and deviation alone, which is all that format 2 went by."""
    if not processor.do_normalize:
        return Normalisation(mean=[0, 0, 0], std=[1, 1, 1])
    return Normalisation(processor.image_mean, processor.image_std)


def _measure(processor: Any) -> Normalisation:
    offset = _prepared(processor, _BLACK)
    gains = np.array([_prepared(processor, colour) - offset for colour in _PRIMARIES])
    channels = abs(gains).argmax(axis=0)
    gain = gains[channels, np.arange(len(channels))]
    for colour in (*_PRIMARIES, *_CHECKS):
        expected = offset + gain * np.array(colour)[channels] / 255
        if not (abs(_prepared(processor, colour) - expected) < _TOLERANCE * abs(gain)).all():
            raise ValueError("it does more than scale, shift and reorder the channels")
    mean = -offset / gain
    std = 1 / gain
    return Normalisation(mean.tolist(), std.tolist(), tuple(channels.tolist()))


def _prepared(processor: Any, colour: tuple[int, int, int]) -> np.ndarray:
    """Return the channels at the centre of a plain image, which no resizing or padding changes."""
    image = Image.new("RGB", (_PLAIN_SIDE, _PLAIN_SIDE), colour)
    pixels = processor(images=[image], return_tensors="pt")["pixel_values"]
    if pixels.ndim != 4:
        raise ValueError(f"it makes of one image a tensor of shape {tuple(pixels.shape)}")
    _, _, height, width = pixels.shape
    return pixels[0, :, height // 2, width // 2].cpu().double().numpy()
