"""A folder, its labels, its model and its audits."""

from skactive.labelling._project._class_weight import ClassWeight
from skactive.labelling._project._findings import find_out
from skactive.labelling._project._job import Job, has_model
from skactive.labelling._project._label_file import Answer, Edit, LabelFile, RefusedError
from skactive.labelling._project._picks import audit_picks, doubtful_picks
from skactive.labelling._project._report import Report
from skactive.labelling._project._shipping import (
    checked_model,
    labelled_blocks,
    load_model,
    on_device,
    whole_model,
)
