"""Comparisons between strategies, always within a seed."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

_DECIMALS = 12  # Past these is rounding: 0.9 - 0.8 and 0.8 - 0.7 are one number.


def paired_gain(
    results: pd.DataFrame, baseline: str = "random", *, metric: str = "balanced_accuracy"
) -> pd.DataFrame:
    """Return each strategy's gain over another, averaged along the learning curve.

    Parameters
    ----------
    results : DataFrame
        From :func:`simulate`. For the gain at the end alone, pass only the last round's rows.
    baseline : str, default="random"
        The label of the strategy to subtract.
    metric : str, default="balanced_accuracy"
        The column to compare.

    Returns
    -------
    DataFrame
        By strategy: ``gain``, the mean over seeds, in the metric's own unit; ``se``, its standard
        error; and ``n_seeds``. Only fits that both strategies have are used.
    """
    table = by_strategy(results, metric)
    if baseline not in table:
        raise ValueError(f"The baseline {baseline!r} is not among {table.columns.tolist()}.")
    gains = table.sub(table[baseline], axis=0).groupby("seed").mean()
    return pd.DataFrame({"gain": gains.mean(), "se": gains.sem(), "n_seeds": gains.count()})


def labels_to_reach(
    results: pd.DataFrame, target: float, *, metric: str = "balanced_accuracy"
) -> pd.Series:
    """Return the number of labels from which each strategy's mean curve stays at a value or above.

    Parameters
    ----------
    results : DataFrame
        From :func:`simulate`.
    target : float
        The value to reach, such as 0.9.
    metric : str, default="balanced_accuracy"
        The column to compare.

    Returns
    -------
    Series
        By strategy, interpolated between rounds. NaN if the curve ends below the value.
    """
    if not 0 <= target <= 1:
        raise ValueError(f"target must be a share between 0 and 1, not {target!r}.")

    def crossing(curve: pd.Series) -> float:
        curve = curve.dropna()
        if curve.empty or curve.iloc[-1] < target:
            return np.nan
        last_below = np.flatnonzero(curve < target).max(initial=-1)
        around = curve.iloc[max(last_below, 0) : last_below + 2]
        return float(np.interp(target, around, around.index))

    return mean_curves(results, metric).apply(crossing).rename("n_labels")


def gap_from_best(results: pd.DataFrame, *, metric: str = "balanced_accuracy") -> pd.DataFrame:
    """Return how far each strategy is behind the best of each seed and round, on average.

    This is Table 3 of "Least Probable Disagreement Region for Active Learning".

    Parameters
    ----------
    results : DataFrame
        From :func:`simulate`.
    metric : str, default="balanced_accuracy"
        The column to compare.

    Returns
    -------
    DataFrame
        By strategy: ``gap``, in the metric's own unit, and ``sd``, its standard deviation over
        seeds. Only fits that every strategy has are used.
    """
    gaps = _gaps(_complete(results, metric)).groupby("seed").mean()
    return pd.DataFrame({"gap": gaps.mean(), "sd": gaps.std()})


def rank_curves(
    results: pd.DataFrame | Sequence[pd.DataFrame], *, metric: str = "balanced_accuracy"
) -> pd.DataFrame:
    """Return each strategy's mean rank, round by round. The best has rank 1, and ties share.

    Parameters
    ----------
    results : DataFrame or list of DataFrame
        One experiment, or several with the same strategies, which count equally.
    metric : str, default="balanced_accuracy"
        The column to compare.

    Returns
    -------
    DataFrame
        A column for each strategy. The index runs from 0, the first fit, to 1, the last, so that
        experiments of different lengths line up.
    """
    curves = []
    for table in _experiments(results, metric):
        ranks = table.rank(axis=1, ascending=False).groupby("n_labels").mean()
        progress = np.linspace(0, 1, len(ranks)).round(_DECIMALS)
        curves.append(ranks.set_axis(progress))
    steps = pd.Index(np.unique(np.concatenate([curve.index for curve in curves])), name="progress")
    aligned = [curve.reindex(steps).interpolate("index") for curve in curves]
    return pd.concat(aligned).groupby("progress").mean()


def dolan_more_curves(
    results: pd.DataFrame | Sequence[pd.DataFrame], *, metric: str = "balanced_accuracy"
) -> pd.DataFrame:
    """Return the share of runs in which each strategy ends within a gap of the best.

    Parameters
    ----------
    results : DataFrame or list of DataFrame
        One experiment, or several with the same strategies. Each seed of each counts once.
    metric : str, default="balanced_accuracy"
        The column to compare.

    Returns
    -------
    DataFrame
        A column for each strategy, indexed by the gaps at which some curve steps up.
    """
    finals = pd.concat(map(_last_fits, _experiments(results, metric)))
    gaps = _gaps(finals).round(_DECIMALS)
    steps = pd.Index(np.unique(gaps), name="gap")
    return pd.DataFrame([(gaps <= step).mean() for step in steps], index=steps)


def by_strategy(results: pd.DataFrame, metric: str) -> pd.DataFrame:
    """The metric with a row for each seed and number of labels, and a column for each strategy."""
    keys = ["strategy", "seed", "n_labels"]
    if missing := [name for name in [*keys, metric] if name not in results]:
        raise ValueError(f"The results lack {missing}; they have {results.columns.tolist()}.")
    if results.duplicated(keys).any():
        raise ValueError(
            "The results have several rows for one strategy, seed and number of labels. Compare "
            "one experiment at a time, or give each one's strategies their own labels."
        )
    table = results.pivot(index=["seed", "n_labels"], columns="strategy", values=metric)
    return table[results["strategy"].unique()]


def mean_curves(results: pd.DataFrame, metric: str) -> pd.DataFrame:
    """The mean over seeds, with a row for each number of labels."""
    return by_strategy(results, metric).groupby("n_labels").mean()


def _complete(results: pd.DataFrame, metric: str) -> pd.DataFrame:
    table = by_strategy(results, metric).dropna()
    if table.empty:
        raise ValueError(f"No seed and round has the {metric} of every strategy.")
    return table


def _experiments(results: pd.DataFrame | Sequence[pd.DataFrame], metric: str) -> list[pd.DataFrame]:
    frames = [results] if isinstance(results, pd.DataFrame) else results
    tables = [_complete(frame, metric) for frame in frames]
    if len({frozenset(table.columns) for table in tables}) != 1:
        listed = [table.columns.tolist() for table in tables]
        raise ValueError(f"The experiments must have the same strategies, not {listed}.")
    return tables


def _last_fits(table: pd.DataFrame) -> pd.DataFrame:
    most_labels = table.index.unique("n_labels").max()
    return table.xs(most_labels, level="n_labels")  # type: ignore[return-value]


def _gaps(table: pd.DataFrame) -> pd.DataFrame:
    return table.rsub(table.max(axis=1), axis=0)
