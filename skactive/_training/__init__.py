"""Seeded, restartable fitting of any estimator, and reading what a skorch net outputs."""

from skactive._training._batches import should_drop_last
from skactive._training._checks import check_classifier, check_finite_rows, open_pool, unsupervised
from skactive._training._copying import OnHost, copy_modules
from skactive._training._estimators import (
    Committee,
    Portable,
    comes_trained,
    final_step,
    inherit_tags,
    is_frozen,
    is_users,
    map_final,
    overrides,
    split_pipeline,
    split_template,
    transform_rows,
)
from skactive._training._few_labels import needs_more_labels
from skactive._training._fit import fit_clone
from skactive._training._hold_out import labels_of, numbered_rows, reads_hold_out, split_labels
from skactive._training._label_codes import EncodedLabels
from skactive._training._placement import (
    device_of,
    holds_net,
    move,
    move_to_present_devices,
    parts_with_a_device,
)
from skactive._training._reader import (
    NetReader,
    SelfPreparingNet,
    has_plain_batches,
    infer_in_bfloat16,
    is_stock,
    logits_of,
    output_numbers,
    to_array,
)
from skactive._training._sample_weights import check_takes_weights
from skactive._training._steadiness import check_steady
