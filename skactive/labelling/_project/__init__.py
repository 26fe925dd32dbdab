"""A labelling job: a folder, its labels, its model and its audits."""

from skactive.labelling._project._audit_report import measure_model
from skactive.labelling._project._detector import as_detector
from skactive.labelling._project._draws import audit_answers, audit_class_sets, warn_of_spent_audit
from skactive.labelling._project._finishing import (
    CONFIDENCE,
    Bound,
    KeptProof,
    pictures_of,
    stamp,
    standing_of,
)
from skactive.labelling._project._folder import Folder
from skactive.labelling._project._job import Job, open_job
from skactive.labelling._project._labels import JobLabels
from skactive.labelling._project._model import (
    ClassWeight,
    Novelty,
    check_fits_onnx,
    class_names,
    has_model,
)
from skactive.labelling._project._model_file import (
    NO_TRAINING,
    ONE_CLASS_ONLY,
    load_model,
    on_device,
    promise_of,
    takes_features,
)
from skactive.labelling._project._own_model import OwnModel
from skactive.labelling._project._picks import (
    audit_picks,
    doubtful_picks,
    found_picks,
    picks_at,
    with_free_labels,
)
from skactive.labelling._project._summary import Report, summarise
