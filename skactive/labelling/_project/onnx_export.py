"""A folder's whole model as one ONNX graph, from pixels to probabilities."""

import json
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict

import onnx
import onnxscript  # noqa: F401  torch's exporter needs it.
import torch
from sklearn.pipeline import Pipeline
from torch import Tensor, nn

from skactive._vision.pixels import MAX_ASPECT, SIDE_STEP, size_at
from skactive.labelling._backbones import load_net
from skactive.labelling._project._head import Head

_RECIPE = (
    "With Pillow: call draft(None, (image_size, image_size)), turn upright by EXIF, scale any "
    "pixel_range to bytes, put transparency on white, convert to RGB, and resize the whole image "
    "{}, bicubic, with reducing_gap=3. Do not crop."
)
_TO_A_SQUARE = "to that square"
_IN_ITS_SHAPE = (
    f"to that square's area in its own shape (at most {MAX_ASPECT} to 1), with each side rounded "
    f"to a multiple of {SIDE_STEP}"
)
_EXAMPLE_SHAPE = (2, 1)  # The exporter would take a square's sides to be always equal.


class _WholeModel(nn.Module):
    def __init__(self, model: Pipeline) -> None:
        super().__init__()
        backbone = model["backbone"]
        self.nets = nn.ModuleList(
            load_net(each, backbone._sight(), torch.device("cpu"))
            for each in backbone._sources_of_weights()
        )
        self.head = Head(model["features"], model["learner"])
        self.is_multi_label = model["learner"].multilabel_

    def forward(self, images: Tensor) -> Tensor:
        logits = self.head([net(images) for net in self.nets])
        return logits.sigmoid() if self.is_multi_label else logits.softmax(dim=1)


def to_onnx(model: Pipeline) -> bytes:
    """Return the file. Its metadata says what the columns are, and how to prepare an image."""
    module = _WholeModel(model).eval()
    sight = model["backbone"]._sight()
    if sight.detail:
        side = sight.side
        width, height = size_at(_EXAMPLE_SHAPE, side)
        free_axes = {0: "n", 1: "height", 2: "width"}
    else:
        side = width = height = max(int(net.side) for net in module.nets)  # type: ignore[arg-type]
        free_axes = {0: "n"}
    example = torch.zeros(2, height, width, 3, dtype=torch.uint8)  # A batch of one would be fixed.
    try:
        with _quiet_exporter(), torch.no_grad():
            program = torch.onnx.export(
                module,
                (example,),
                input_names=["images"],
                output_names=["probabilities"],
                dynamic_shapes=(free_axes,),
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
    _drop_stack_traces(proto.graph)
    metadata = {
        "classes": json.dumps(model["learner"].classes_.tolist()),
        "image_size": str(side),
        "resize": _RECIPE.format(_IN_ITS_SHAPE if sight.detail else _TO_A_SQUARE),
    }
    if promise := model.named_steps.get("promise"):
        metadata |= {"background": promise.background, "recall": str(promise.recall)}
    if module.is_multi_label:
        metadata["multi_label"] = "true"
    if sight.detail:
        metadata["keeps_shape"] = "true"
    choices = asdict(model["backbone"]._rendering())
    metadata |= {name: json.dumps(value) for name, value in choices.items() if value}
    onnx.helper.set_model_props(proto, metadata)
    return proto.SerializeToString()


def _drop_stack_traces(graph: onnx.GraphProto) -> None:
    """They have this machine's paths in them."""
    for node in graph.node:
        del node.metadata_props[:]
        for attribute in node.attribute:
            _drop_stack_traces(attribute.g)  # The body of a loop or a branch, or else empty.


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
