"""Plots of a simulation's results."""

from collections.abc import Iterator, Sequence
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.axes import Axes

from skactive.experiments._compare import by_strategy, dolan_more_curves, rank_curves

_SHARES = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "macro_f1": "Macro-F1",
    "rare_share": "Rare classes' share of the labels",
    "disagreement": "Disagreement with the trained model",
}
_OTHERS = {"auc": "AUC", "sigma": "σ"}
_N_COLOURS = 10  # In matplotlib's cycle. Later lines repeat them, and so get a marker.
_RANK_MARGIN = 0.2  # Keeps a line at the first or last rank off the frame.


def plot_learning_curves(
    results: pd.DataFrame, *, metric: str = "balanced_accuracy", ax: Axes | None = None
) -> Axes:
    """Plot each strategy's mean against the number of labels, in a band of one standard error.

    Parameters
    ----------
    results : DataFrame
        From :func:`simulate`.
    metric : str, default="balanced_accuracy"
        The column to plot, such as ``"accuracy"``, ``"macro_f1"`` or ``"rare_share"``.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes drawn on.
    """
    table = by_strategy(results, metric)
    if table.isna().all(axis=None):
        raise ValueError(f"The results have no values of {metric} to plot.")
    ax = axes_or_new(ax)
    by_labels = table.groupby("n_labels")
    means, errors = by_labels.mean(), by_labels.sem()
    for label, style in _styles(table):
        mean = means[label].dropna()
        if mean.empty:
            continue
        error = errors[label][mean.index]
        ax.plot(mean, **style)
        ax.fill_between(
            mean.index, mean - error, mean + error, color=style["color"], alpha=0.15, lw=0
        )
    if metric in _SHARES:
        ax.yaxis.set_major_formatter(_percent)
    return _finish(ax, "Labels", (_SHARES | _OTHERS).get(metric, metric))


def plot_rank_curves(
    results: pd.DataFrame | Sequence[pd.DataFrame],
    *,
    metric: str = "balanced_accuracy",
    ax: Axes | None = None,
) -> Axes:
    """Plot :func:`rank_curves`, with the best rank at the top.

    Parameters
    ----------
    results : DataFrame or list of DataFrame
        One experiment, or several with the same strategies.
    metric : str, default="balanced_accuracy"
        The column to rank by.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes drawn on.
    """
    curves = rank_curves(results, metric=metric)
    ax = axes_or_new(ax)
    for label, style in _styles(curves):
        ax.plot(curves[label], **style)
    ax.set_ylim(curves.shape[1] + _RANK_MARGIN, 1 - _RANK_MARGIN)
    ax.xaxis.set_major_formatter(_percent)
    return _finish(ax, "Rounds done", "Mean rank")


def plot_dolan_more_curves(
    results: pd.DataFrame | Sequence[pd.DataFrame],
    *,
    metric: str = "balanced_accuracy",
    ax: Axes | None = None,
) -> Axes:
    """Plot :func:`dolan_more_curves`. Higher is better.

    Parameters
    ----------
    results : DataFrame or list of DataFrame
        One experiment, or several with the same strategies.
    metric : str, default="balanced_accuracy"
        The column to compare.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes drawn on.
    """
    curves = dolan_more_curves(results, metric=metric)
    ax = axes_or_new(ax)
    for label, style in _styles(curves):
        ax.step(100 * curves.index, curves[label], where="post", **style)
    ax.yaxis.set_major_formatter(_percent)
    return _finish(ax, "Final gap from the best (points)", "Runs within that gap")


def plot_sigma(results: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Plot the σ of LPDR's hypotheses, round by round, on a log scale.

    Parameters
    ----------
    results : DataFrame
        From :func:`simulate`, with LPDR among the strategies.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes drawn on.
    """
    ax = plot_learning_curves(results, metric="sigma", ax=ax)
    ax.set_yscale("log")
    return ax


def plot_disagreement(
    results: pd.DataFrame, *, target: float | None = None, ax: Axes | None = None
) -> Axes:
    """Plot how often LPDR's hypotheses disagree with the trained model, round by round.

    Parameters
    ----------
    results : DataFrame
        From :func:`simulate`, with LPDR among the strategies.
    target : float, optional
        The disagreement aimed at, ρ*, to draw as a line.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes drawn on.
    """
    ax = plot_learning_curves(results, metric="disagreement", ax=ax)
    if target is not None:
        ax.axhline(target, color="black", linestyle=":", label="target")
        ax.legend(frameon=False)
    ax.set_ylim(bottom=0)
    return ax


def axes_or_new(ax: Axes | None) -> Axes:
    return plt.subplots(layout="constrained")[1] if ax is None else ax


def _styles(table: pd.DataFrame) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each column's line: random is grey, and "x+evt" is "x" dashed."""
    plain = {label: label.removesuffix("+evt") for label in table.columns}
    families = [name for name in dict.fromkeys(plain.values()) if name != "random"]
    for label, family in plain.items():
        index = families.index(family) if family in families else 0
        style = {
            "label": label,
            "color": "0.4" if family == "random" else f"C{index}",
            "linestyle": "-" if family == label else "--",
            "marker": "." if index >= _N_COLOURS else "",
        }
        yield label, style


def _percent(share: float, _position: float) -> str:
    return f"{100 * share:g}%"


def _finish(ax: Axes, xlabel: str, ylabel: str) -> Axes:
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.grid(alpha=0.3)
    ax.legend(frameon=False)
    return ax
