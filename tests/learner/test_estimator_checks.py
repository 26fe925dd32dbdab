"""scikit-learn's own checks. Those that cannot apply are listed with the reason."""

import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.tree import ExtraTreeClassifier
from sklearn.utils.estimator_checks import estimator_checks_generator

from skactive import AcquisitionScorer, ActiveLearner, Ensemble, EVTRescaler
from skactive.models import BlockRidge, CNNClassifier, PoolFeatures
from tests.nets import Flat, as_net, lazy

pytestmark = pytest.mark.filterwarnings("ignore")


# The rescaler's input is a score and a class; these checks feed it tables of random numbers.
NEED_OTHER_COLUMNS = [
    "complex_data",
    "dict_unchanged",
    "dont_overwrite_parameters",
    "dtype_object",
    "estimators_dtypes",
    "estimators_empty_data_messages",
    "estimators_fit_returns_self",
    "estimators_nan_inf",
    "estimators_overwrite_params",
    "estimators_pickle",
    "f_contiguous_array_estimator",
    "fit2d_1feature",
    "fit2d_1sample",
    "fit2d_predict1d",
    "fit_check_is_fitted",
    "fit_idempotent",
    "fit_score_takes_y",
    "methods_sample_order_invariance",
    "methods_subset_invariance",
    "n_features_in",
    "n_features_in_after_fitting",
    "pipeline_consistency",
    "positive_only_tag_during_fit",
    "readonly_memmap_input",
    "transformer_data_not_an_array",
    "transformer_general",
    "transformer_preserve_dtypes",
]


def cannot_apply(estimator):
    if isinstance(estimator, EVTRescaler):
        reason = "The rescaler takes exactly two columns: a score and a class."
        return {f"check_{name}": reason for name in NEED_OTHER_COLUMNS}
    if isinstance(estimator, BlockRidge):
        return {"check_sample_weight_equivalence_on_dense_data": "A copy predicts a row left out."}
    if isinstance(estimator, CNNClassifier):
        return {
            "check_no_attributes_set_in_init": "Every skorch net starts with a history_.",
            "check_set_params": "skorch's set_params acts on its values, and these are junk.",
        }
    if getattr(estimator, "strategy", None) == "lpdr":
        return {"check_methods_subset_invariance": "LPDR's scores depend on the whole pool."}
    if getattr(estimator, "strategy", None) == "bald":
        reason = "Repeating a row changes a net's batches and dropout masks, and a weight does not."
        return {f"check_sample_weight_equivalence_on_{k}_data": reason for k in ("dense", "sparse")}
    return {}


ESTIMATORS = {
    "learner": ActiveLearner(LogisticRegression()),
    "lpdr": ActiveLearner(LogisticRegression(), "lpdr"),
    "skorch": ActiveLearner(as_net(lazy, max_epochs=10, lr=0.05), "bald"),
    "cnn": CNNClassifier(Flat, max_epochs=10, lr=0.05, device="cpu", iterator_train__shuffle=False),
    "ridge": BlockRidge(),
    "features": PoolFeatures(),
    "scorer": AcquisitionScorer(LogisticRegression()),
    "ensemble": Ensemble(ExtraTreeClassifier(), 3),
    "rescaler": EVTRescaler(),
}


def checks():
    """As parametrize_with_checks, whose ids hold addresses that differ between test workers."""
    for name, template in ESTIMATORS.items():
        for estimator, check in estimator_checks_generator(template):
            check_name = getattr(check, "func", check).__name__
            reason = cannot_apply(estimator).get(check_name)
            marks = [pytest.mark.xfail(reason=reason, strict=True)] if reason else []
            yield pytest.param(estimator, check, id=f"{name}-{check_name}", marks=marks)


@pytest.mark.parametrize(("estimator", "check"), list(checks()))
def test_scikit_learn_check(estimator, check):
    check(estimator)
