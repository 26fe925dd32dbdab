"""Seeded, restartable fitting of any estimator, and reading what a skorch net outputs."""

from skactive._training._estimators import (
    Portable,
    final_step,
    inherit_tags,
    is_frozen,
    map_final,
    split_pipeline,
    transform_rows,
)
from skactive._training._fit import check_classifier, check_finite_rows, fit_clone
from skactive._training._net import resolve_device, should_drop_last
from skactive._training._reader import (
    NetReader,
    SelfPreparingNet,
    has_plain_batches,
    map_inputs,
    output_numbers,
    to_array,
)

__all__ = [
    "NetReader",
    "Portable",
    "SelfPreparingNet",
    "check_classifier",
    "check_finite_rows",
    "final_step",
    "fit_clone",
    "has_plain_batches",
    "inherit_tags",
    "is_frozen",
    "map_final",
    "map_inputs",
    "output_numbers",
    "resolve_device",
    "should_drop_last",
    "split_pipeline",
    "to_array",
    "transform_rows",
]
