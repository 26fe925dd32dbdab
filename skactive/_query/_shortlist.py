"""From the collected scores to the shortlist, through the rescaler if there is one."""

import numpy as np
from sklearn.base import clone

from skactive._inference import overrides
from skactive._pool import rows_of, to_host
from skactive._query._collector import ScoreCollector
from skactive._query._top_k import Table, best_first, join
from skactive._rescaling import EVTRescaler


def has_own_methods(rescaler: EVTRescaler) -> bool:
    """Whether a subclass fits or rescales in its own way, and so must be given every score."""
    return overrides(rescaler, "fit", "transform", "score_samples")


def shortlist(
    scores: ScoreCollector,
    size: int,
    by_group: bool,
    rescaler: EVTRescaler | None,
    upper: float | None,
) -> tuple[Table, EVTRescaler | None]:
    """Return the `size` best rows, or that many `by_group`, best first; and the fitted rescaler."""
    top = scores.top
    fits = None
    keyed = None
    if rescaler is not None and has_own_methods(rescaler):
        table = join(top.tables)
        keyed, rescaler = _rescaled(
            rows_of(table, np.argsort(table["position"])), clone(rescaler), upper
        )
    elif rescaler is not None:
        fits, labels = scores.fit()
        rescaler = clone(rescaler)._adopt(fits, {label: label for label in labels.tolist()})
    top.size = size
    if by_group:
        return top.best_of_each_group(), rescaler
    if keyed is not None:
        return rows_of(keyed, best_first(keyed, top.seed)[:size]), rescaler
    return top.best(fits), rescaler


def _rescaled(
    table: Table, rescaler: EVTRescaler, upper: float | None
) -> tuple[Table, EVTRescaler]:
    rescaler.upper = upper
    X = np.column_stack([table["score"], table["label"]])
    rescaler.fit(X)
    has_own_keys = overrides(rescaler, "score_samples")
    by_transform = overrides(rescaler, "transform") and not has_own_keys
    keys = np.ravel(to_host(rescaler.transform(X) if by_transform else rescaler.score_samples(X)))
    if len(keys) != len(X) or np.isnan(keys).any():
        raise ValueError(
            f"{type(rescaler).__name__} must give one number for each row, and no NaN."
        )
    return table | {"key": keys}, rescaler
