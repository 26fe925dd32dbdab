"""Turn a CIFAR-10 folder of class folders into frozen ResNet-18 features.

    python benchmarks/papers/cifar10_features.py cifar10 cifar10-resnet18.npz

The folder holds ``train/<class>/*.jpg`` and ``test/<class>/*.jpg``. Images are enlarged to 128
pixels (bicubic) for timm's ``resnet18.a1_in1k``, and classes are numbered in alphabetical order.
"""

import argparse
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch.utils.data import DataLoader
from torchvision import transforms
from torchvision.datasets import ImageFolder
from tqdm.auto import tqdm

PREPARE = transforms.Compose(
    [
        transforms.Resize((128, 128), Image.Resampling.BICUBIC),
        transforms.ToTensor(),
        transforms.Normalize(IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD),
    ]
)


@torch.inference_mode()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()

    trunk = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0)
    trunk.eval().to(memory_format=torch.channels_last)
    arrays = {}
    for split in ("train", "test"):
        images = ImageFolder(arguments.folder / split, PREPARE)
        batches = tqdm(DataLoader(images, batch_size=32), split, unit="batch")
        arrays[f"x_{split}"] = torch.cat([trunk(batch) for batch, _ in batches]).numpy()
        arrays[f"y_{split}"] = np.array(images.targets)
    np.savez(arguments.output, **arrays)


if __name__ == "__main__":
    main()
