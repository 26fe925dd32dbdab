"""Seeded, restartable fitting of any estimator, and reading what a skorch net outputs."""

from skactive._training._copying import copy_modules
from skactive._training._estimators import (
    Committee,
    Portable,
    final_step,
    inherit_tags,
    is_frozen,
    map_final,
    overrides,
    split_pipeline,
    split_template,
    transform_rows,
)
from skactive._training._fit import check_classifier, check_finite_rows, fit_clone, unsupervised
from skactive._training._net import reads_hold_out, resolve_device, should_drop_last
from skactive._training._reader import (
    NetReader,
    SelfPreparingNet,
    has_plain_batches,
    map_inputs,
    output_numbers,
    to_array,
)
