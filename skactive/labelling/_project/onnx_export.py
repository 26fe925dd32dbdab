"""A folder's whole model as one ONNX graph, from pixels to probabilities."""

import json
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict

import numpy as np
import onnx
import onnxscript  # noqa: F401  torch's exporter needs it.
import torch
from sklearn.pipeline import Pipeline
from torch import Tensor, nn

from skactive._utils.validation import encode
from skactive.labelling._backbones import load_net
from skactive.models import smoothed, whitened

NEVER = -1e30  # The logit of a class that was declared but has no label: probability 0.
_RECIPE = (
    "With Pillow: call draft(None, (image_size, image_size)), turn upright by EXIF, scale any "
    "pixel_range to bytes, put transparency on white, convert to RGB, and resize the whole image "
    "to that square, bicubic, with reducing_gap=3. Do not crop."
)


class _WholeModel(nn.Module):
    def __init__(self, model: Pipeline) -> None:
        super().__init__()
        backbone = model["backbone"]
        features = model["features"]
        learner = model["learner"]
        self.nets = nn.ModuleList(
            load_net(each, backbone.image_size, True, torch.device("cpu"))
            for each in backbone._sources_of_weights()
        )
        self.whiteners = {
            name: [*map(torch.tensor, parts)] for name, parts in features.whiteners_.items()
        }
        self.samples = torch.tensor(features.samples_).transpose(0, 1).contiguous()
        self.n_neighbors = features.n_neighbors_
        head = learner.estimator_
        weights = np.zeros((len(head.scale_), len(learner.classes_)))
        bias = np.full(len(learner.classes_), NEVER)
        columns = encode(head.classes_, learner.classes_)
        weights[:, columns], bias[columns] = head._linear_layer()
        self.weights = torch.tensor(weights).float()
        self.bias = torch.tensor(bias).float()

    def forward(self, images: Tensor) -> Tensor:
        blocks = {
            f"{number}:{name}": block
            for number, net in enumerate(self.nets)
            for name, block in net(images).items()
        }
        points = [whitened(blocks[name], *parts) for name, parts in self.whiteners.items()]
        features = smoothed(torch.stack(points, dim=1), self.samples, self.n_neighbors)
        return (features @ self.weights + self.bias).softmax(dim=1)


def to_onnx(model: Pipeline) -> bytes:
    """Return the file. Its metadata says what the columns are, and how to prepare an image."""
    module = _WholeModel(model).eval()
    side = max(int(net.side) for net in module.nets)  # type: ignore[arg-type]
    example = torch.zeros(2, side, side, 3, dtype=torch.uint8)  # A batch of one would be fixed.
    try:
        with _quiet_exporter(), torch.no_grad():
            program = torch.onnx.export(
                module,
                (example,),
                input_names=["images"],
                output_names=["probabilities"],
                dynamic_shapes=({0: "n"},),
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        raise ValueError(
            f"torch cannot export this backbone to ONNX ({error.__cause__ or error!s:.200}). "
            "Write a .skactive file, or use another backbone."
        ) from error
    assert program is not None
    proto = program.model_proto
    for node in proto.graph.node:
        del node.metadata_props[:]  # Stack traces, with this machine's paths in them.
    metadata = {
        "classes": json.dumps(model["learner"].classes_.tolist()),
        "image_size": str(side),
        "resize": _RECIPE,
    }
    choices = asdict(model["backbone"]._rendering())
    metadata |= {name: json.dumps(value) for name, value in choices.items() if value}
    onnx.helper.set_model_props(proto, metadata)
    return proto.SerializeToString()


@contextmanager
def _quiet_exporter() -> Iterator[None]:
    """The exporter logs and warns about its own workings, which a user can do nothing about."""
    loggers = map(logging.getLogger, ("torch.onnx", "onnxscript", "onnx_ir"))
    levels = {logger: logger.level for logger in loggers}
    try:
        for logger in levels:
            logger.setLevel(logging.ERROR)
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)
