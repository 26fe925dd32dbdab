"""Which classes and functions a saved file may name."""

import pkgutil
from collections.abc import Collection
from typing import Any

import numpy as np
import skorch
import torch
from sklearn.base import BaseEstimator

from skactive._persistence._saved_names import saved_class
from skactive._version import __version__

_LISTED = {
    *(f"builtins.{name}" for name in ["bool", "complex", "dict", "float", "int", "list", "object"]),
    *(f"builtins.{name}" for name in ["frozenset", "range", "set", "slice", "str", "tuple"]),
    *(f"collections.{name}" for name in ("Counter", "OrderedDict", "defaultdict")),
    *(
        f"numpy.random._pickle.__{kind}_ctor"
        for kind in ("bit_generator", "generator", "randomstate")
    ),
    *(
        f"scipy.sparse._{kind}.{kind}_{form}"
        for kind in ("csr", "csc")
        for form in ("matrix", "array")
    ),
    *(f"sklearn.feature_selection._univariate_selection.{name}" for name in ("chi2", "f_classif")),
    *(f"sklearn.{name}.newObj" for name in ("neighbors._kd_tree", "neighbors._ball_tree")),
    *(f"skorch.callbacks.scoring.{name}" for name in ("train_loss_score", "valid_loss_score")),
    *(f"skorch.utils.{name}" for name in ("_make_split", "noop", "to_numpy")),
    *(f"skorch.utils._indexing_{kind}" for kind in ("dict", "list_tuple_of_data", "none", "other")),
    *(f"datetime.{name}" for name in ("date", "datetime", "timedelta", "timezone")),
    *(f"torch.nn.functional.{name}" for name in ("elu", "leaky_relu", "relu", "silu")),
    "functools.partial",
    "sklearn.compose._column_transformer._RemainderColsList",
    "numpy.random._mt19937.MT19937",
    "numpy.random._pcg64.PCG64",
    "numpy.random.bit_generator.SeedSequence",
    "numpy.random.bit_generator.__pyx_unpickle_SeedSequence",
    "sklearn.metrics._dist_metrics.newObj",
    "sklearn.metrics._scorer._PassthroughScorer",  # A search's, which calls the estimator's score.
    "sklearn.utils._metadata_requests.MetadataRequest",  # In that scorer, in scikit-learn 1.6.
    "sklearn.utils._metadata_requests.MethodMetadataRequest",
    "sklearn.utils._bunch.Bunch",
    "skorch.dataset.Dataset",
    "skorch.dataset.ValidSplit",
    "skorch.history.History",
    "skorch.setter.optimizer_setter",
    "torch.Size",
    "torch.device",
    "torch.float32",
    "torch.nn.modules.module._WrappedHook",
    "torch.utils.data.dataloader.DataLoader",
    "torch.utils.hooks.RemovableHandle",
}
# skorch's other callbacks read and write files, or talk to loggers.
_CALLBACKS = {
    *("BatchScoring", "EarlyStopping", "EpochScoring", "EpochTimer", "GradientNormClipping"),
    *("LRScheduler", "PassthroughScoring", "PrintLog", "ProgressBar"),
}
_PARTS_OF_ESTIMATORS = (
    *("sklearn._loss.", "sklearn.calibration", "sklearn.ensemble.", "sklearn.gaussian_process."),
    *("sklearn.linear_model.", "sklearn.metrics._dist_metrics", "sklearn.model_selection._split"),
    *("sklearn.neighbors.", "sklearn.neural_network.", "sklearn.tree."),
)
_TRANSFORMS = tuple(
    f"torchvision.transforms.{name}"
    for name in ("transforms", "autoaugment", "functional", "v2.", "_presets")
)
# Classes that are admitted: those from these modules that derive from this base.
_FAMILIES: list[tuple[tuple[str, ...], Any]] = [
    (("sklearn.",), BaseEstimator),
    (_PARTS_OF_ESTIMATORS, object),
    (("skorch.net", "skorch.classifier"), skorch.NeuralNet),
    (
        (
            "torch.nn.modules.",
            "torchvision.models.",
            "torchvision.ops.",
            "timm.models.",
            "timm.layers.",
        ),
        torch.nn.Module,
    ),
    (("torch.optim.",), (torch.optim.Optimizer, torch.optim.lr_scheduler.LRScheduler)),
    (_TRANSFORMS, object),
    (("numpy",), np.number | np.bool_),
]


def admit(name: str, trusted: Collection[str]) -> Any:
    """Return the object called `name`, or ``None`` if it is neither listed nor trusted."""
    module, _, attribute = name.rpartition(".")
    if module == "_loss" and attribute.removeprefix("__pyx_unpickle_").startswith("Cy"):
        return _imported(f"sklearn._loss.{name}")  # As scikit-learn 1.6 names its losses.
    if ours := saved_class(name):
        return ours
    if name in _LISTED or name in trusted:
        return _imported(name)
    if module.startswith("skorch.callbacks.") and attribute in _CALLBACKS:
        return getattr(skorch.callbacks, attribute)
    if module.startswith(_PARTS_OF_ESTIMATORS) and attribute.startswith("__pyx_unpickle_"):
        return _imported(name)
    bases = [base for prefixes, base in _FAMILIES if module.startswith(prefixes)]
    # Importing runs code, so stay out of the libraries' scripts, tests and bundled extras.
    if not bases or any(word in module for word in ("__main__", "test", "externals")):
        return None
    if module.startswith("numpy") and module != "numpy":
        return None
    found = _imported(name)
    is_own_class = isinstance(found, type) and found.__module__ == module
    return found if is_own_class and any(issubclass(found, base) for base in bases) else None


def _imported(name: str) -> Any:
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError) as error:
        raise ValueError(
            f"The file needs {name}, which cannot be imported here ({error}). Define or install it "
            f"before loading. This is skactive {__version__}."
        ) from error
