"""Tiny untrained models, and what their own libraries make of some images."""

import numpy as np
import torch
import transformers
from PIL import Image

SIDE = 32
VIT = {
    "hidden_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 16,
    "image_size": SIDE,
    "patch_size": 16,
    "initializer_range": 0.2,
}


def picture(seed):
    coarse = np.random.default_rng(seed).integers(0, 256, (4, 4, 3), "uint8")
    return np.asarray(Image.fromarray(coarse).resize((SIDE, SIDE))).copy()


IMAGES = [picture(seed) for seed in range(4)]


def prepared(processor):
    """The processor's own pixels, at the images' own size."""
    options = {"do_resize": False, "return_tensors": "pt"}
    if getattr(processor, "do_center_crop", None):
        options["do_center_crop"] = False
    return processor(IMAGES, **options).pixel_values.float()


def livened(model, pixels):
    """Give a new CNN ordinary weights and batch statistics, so that its output is not all zero."""
    for layer in model.modules():
        if isinstance(layer, torch.nn.Conv2d):
            torch.nn.init.kaiming_normal_(layer.weight)
        if isinstance(layer, torch.nn.BatchNorm2d):
            torch.nn.init.ones_(layer.weight)
            layer.momentum = 1.0
    model.requires_grad_(False).train()(pixels)
    return model.eval()


def saved(model, processor=None, folder="model"):
    model.eval().requires_grad_(False).save_pretrained(folder)
    (processor or transformers.ViTImageProcessor()).save_pretrained(folder)
    return model


def assert_near(found, expected):
    expected = np.asarray(expected)
    assert found.shape == expected.shape
    assert np.linalg.norm(found - expected) < 1e-3 * np.linalg.norm(expected)
