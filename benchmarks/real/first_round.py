"""Time the default backbones against a plain loop over timm and transformers, in one run.

python benchmarks/real/first_round.py DATA/clothing DATA/ball_screws

Both start from the files, compute in float32 and use every core. The second folder has large
images, on which our default looks for small things, and the plain loop keeps to squares.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import timm
import torch
import transformers
from PIL import Image

from skactive.labelling import Backbone
from skactive.labelling.defaults import FOLDER_BACKBONES, IMAGE_SIZE

N_IMAGES, N_LARGE, BATCH, N_TURNS = 192, 64, 32, 5
MEAN, STD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


class PlainLoop:
    def __init__(self):
        self.dino = transformers.AutoModel.from_pretrained(FOLDER_BACKBONES[0]).eval()
        self.resnet = timm.create_model(FOLDER_BACKBONES[1], pretrained=True, num_classes=0).eval()

    @torch.inference_mode()
    def transform(self, files):
        outputs = []
        for start in range(0, len(files), BATCH):
            images = np.stack([*map(square, files[start : start + BATCH])])
            pixels = torch.tensor((images / np.float32(255) - MEAN) / STD)
            pixels = pixels.permute(0, 3, 1, 2).contiguous()
            patches = torch.nn.functional.interpolate(pixels, IMAGE_SIZE // 14 * 14, mode="bicubic")
            outputs.append(torch.cat([self.dino(patches).pooler_output, self.resnet(pixels)], 1))
        return torch.cat(outputs).numpy()


def square(file):
    size = IMAGE_SIZE, IMAGE_SIZE
    return np.asarray(Image.open(file).convert("RGB").resize(size, Image.Resampling.BICUBIC))


def compare(first, second, files):
    """Return each one's milliseconds an image, and the median of their ratios, turn by turn."""
    times = np.zeros((1 + N_TURNS, 2))
    for turn in times:
        for column, way in enumerate((first, second)):
            start = time.perf_counter()
            way.transform(files)
            turn[column] = 1000 * (time.perf_counter() - start) / len(files)
    times = times[1:]  # The first turn loads the models.
    return *np.median(times, axis=0), np.median(times[:, 0] / times[:, 1])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("small", type=Path)
    parser.add_argument("large", type=Path)
    arguments = parser.parse_args()
    small = sorted(arguments.small.rglob("*.jpg"))[:N_IMAGES]
    large = sorted(arguments.large.rglob("*.jpg"))[:N_LARGE]
    plain = PlainLoop()
    ours = Backbone(FOLDER_BACKBONES, blocks=True, cache=False)

    expected = plain.transform(small[:BATCH])
    blocks = ours.transform(small[:BATCH])
    gap = np.linalg.norm(np.hstack([blocks["0:last"], blocks["1:last"]]) - expected)
    print(f"The outputs differ by {gap / np.linalg.norm(expected):.0e} of their length")
    slow, quick, ratio = compare(plain, ours, small)
    print(f"Plain {slow:.0f} ms an image, ours {quick:.0f}: {ratio:.2f}× as fast (target: 1.4)")
    detailed = Backbone(FOLDER_BACKBONES, blocks=True, detail=True, cache=False)
    slow, quick, ratio = compare(detailed, plain, large)
    print(f"Large images: ours {slow:.0f} ms with detail, plain {quick:.0f}: {ratio:.2f}× as long")
