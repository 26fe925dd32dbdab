"""What an estimator is made of, and what it gives: probabilities, members and embeddings."""

from skactive._inference._checks import check_classifier, check_finite_rows, open_pool, unsupervised
from skactive._inference._declarations import (
    Committee,
    GivesHeldOut,
    GivesModel,
    Pretrained,
    SelfPreparingNet,
    TakesUnknown,
)
from skactive._inference._factory import frozen_classes, frozen_width, make_model
from skactive._inference._label_codes import EncodedLabels, holds_xgboost
from skactive._inference._model import LastLayer, Model, Need, Outputs, Setup, as_matrix, probe_rows
from skactive._inference._multi_label import (
    has_flat_loss,
    learnt_a_matrix,
    most_probable,
    yes_probabilities,
)
from skactive._inference._overrides import overrides
from skactive._inference._parts import (
    Portable,
    comes_trained,
    final_step,
    inherit_tags,
    is_frozen,
    is_plain_net,
    map_final,
    searched,
    split_pipeline,
    split_template,
    transform_rows,
)
from skactive._inference._per_class import NO_AND_YES, OnePerClass
from skactive._inference._placement import (
    device_of,
    holds_net,
    move,
    move_to_present_devices,
    parts_with_a_device,
)
from skactive._inference._predict import predict_labels
from skactive._inference._reader import (
    NET_TAKES_NO_PATHS,
    NetReader,
    has_plain_batches,
    infer_in_bfloat16,
    logits_of,
    output_numbers,
    to_array,
)
from skactive._inference._sklearn import SklearnModel
from skactive._inference._steadiness import check_steady
from skactive._inference._store import TRIAL_ROWS, OutputStore, empty_rows, predict_probs
