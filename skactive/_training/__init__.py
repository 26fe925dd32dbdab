"""Seeded, restartable fitting of any estimator."""

from skactive._training._batches import should_drop_last
from skactive._training._few_labels import needs_more_labels
from skactive._training._fit import fit_clone
from skactive._training._hold_out import labels_of, numbered_rows, reads_hold_out, split_labels
from skactive._training._multi_label import prepare_net, without_unknown
from skactive._training._sample_weights import check_takes_weights
