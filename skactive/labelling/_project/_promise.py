"""A detector's promise, as the user asks for it and as a shipped model keeps it."""

from collections.abc import Collection
from typing import Any, Self

from sklearn.base import BaseEstimator, TransformerMixin

from skactive._utils.validation import check_between
from skactive.labelling._formats import tidy
from skactive.labelling.defaults import RECALL


class RecallPromise(TransformerMixin, BaseEstimator):
    """A step that changes nothing. The learner after it has the threshold."""

    def __init__(self, background: str, recall: float) -> None:
        self.background = background
        self.recall = recall

    @classmethod
    def asked_for(cls, background: str | None, recall: float | None) -> Self | None:
        if background is None:
            if recall is not None:
                raise ValueError("--recall needs --background, the class that is not sought.")
            return None
        recall = check_between(RECALL if recall is None else recall, "The recall", 0, 1)
        return cls(tidy(str(background)), recall)

    def check_class(self, classes: Collection[str]) -> None:
        if self.background not in classes:
            raise ValueError(
                f"--background is {self.background!r}, which no image is labelled. The classes "
                f"are: {', '.join(sorted(set(classes)))}."
            )

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def transform(self, X: Any) -> Any:
        return X

    def __sklearn_is_fitted__(self) -> bool:
        return True
