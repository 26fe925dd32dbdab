"""Looking inside pipelines and frozen estimators, and copying skorch nets."""

import copy
from collections.abc import Callable
from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from skorch import NeuralNet

from skactive._inference._declarations import Committee, SelfPreparingNet
from skactive._pool import Batch, to_host


def split_pipeline(estimator: Any) -> tuple[list[Any], Any]:
    """Return the transformers that rows pass through at prediction, and the classifier."""
    if isinstance(estimator, FrozenEstimator):
        return split_pipeline(estimator.estimator)
    if not isinstance(estimator, Pipeline):
        return [], estimator
    transformers, classifier = split_pipeline(estimator.steps[-1][1])
    # Steps without `transform` are "passthrough", None, or resamplers that act only in training.
    first = [step for _, step in estimator.steps[:-1] if hasattr(step, "transform")]
    return first + transformers, classifier


def split_template(estimator: Any) -> tuple[list[Any], Any]:
    """As :func:`split_pipeline`, but going on into what an ``Ensemble`` clones."""
    transformers, final = split_pipeline(estimator)
    if not isinstance(final, Committee):
        return transformers, final
    inner, final = split_template(final.estimator)
    return transformers + inner, final


def searched(estimator: Any) -> Any:
    """Return what a parameter search has found, or else is to try; anything else as it is."""
    if not isinstance(estimator, GridSearchCV | RandomizedSearchCV):
        return estimator
    return getattr(estimator, "best_estimator_", estimator.estimator)


def final_step(estimator: Any) -> Any:
    return split_pipeline(estimator)[1]


def transform_rows(transformers: list[Any], rows: Batch) -> Batch:
    if transformers:
        rows = copy.deepcopy(rows)  # A step with copy=False would write into the user's pool.
    for transformer in transformers:
        rows = transformer.transform(to_host(rows))
    return rows


def is_plain_net(final: Any) -> bool:
    """Whether it is a user's skorch net, and not one of ours that sizes itself."""
    return isinstance(final, NeuralNet) and not isinstance(final, SelfPreparingNet)


def comes_trained(final: Any) -> bool:
    """Whether a classifier is a net whose training is to go on from where the user left it."""
    return isinstance(final, NeuralNet) and final.warm_start and final.initialized_


def is_frozen(estimator: Any, *, wholly: bool = True) -> bool:
    """Whether nothing is left to train; or, if not `wholly`, whether the classifier is frozen."""
    if isinstance(estimator, Pipeline):
        steps = [step for _, step in estimator.steps if step not in (None, "passthrough")]
        return all(is_frozen(step, wholly=wholly) for step in (steps if wholly else steps[-1:]))
    return isinstance(estimator, FrozenEstimator)


def map_final(estimator: Any, replace: Callable[[Any], Any]) -> Any:
    """Return a shallow copy of a pipeline with its last step replaced, or a replaced estimator."""
    if not isinstance(estimator, Pipeline):
        return replace(estimator)
    pipeline = copy.copy(estimator)
    name, last = estimator.steps[-1]
    pipeline.steps = [*estimator.steps[:-1], (name, map_final(last, replace))]
    return pipeline


class Portable:
    """Holds an estimator so that a skorch net is copied and pickled by its attributes.

    skorch nests a plain pickle of its own, which cannot hold a class defined in a script, a
    notebook or a function.
    """

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def __reduce__(self) -> tuple[Any, ...]:
        if isinstance(self.estimator, NeuralNet):
            return Portable.from_attributes, (type(self.estimator), vars(self.estimator))
        return Portable, (self.estimator,)

    @staticmethod
    def from_attributes(kind: type, attributes: dict[str, Any]) -> "Portable":
        net: Any = object.__new__(kind)
        vars(net).update(attributes)
        return Portable(net)


def inherit_tags(tags: Tags, estimator: Any) -> Tags:
    """Tell scikit-learn that a wrapper takes the input that its estimator takes."""
    if isinstance(estimator, NeuralNet):
        tags.input_tags.sparse = True
    elif hasattr(estimator, "__sklearn_tags__"):
        inner = get_tags(estimator).input_tags
        tags.input_tags.sparse = inner.sparse
        tags.input_tags.allow_nan = inner.allow_nan
    return tags
