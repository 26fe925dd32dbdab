"""Plots of one query's scores, which show what the rescaler does."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from skactive._rescaling import EVTRescaler
from skactive._utils.validation import check_labels, check_positions
from skactive.experiments._plot_results import axes_or_new

# Classes are 1 apart. These leave a gap between neighbours, and keep a class's dots over its bars.
_BARS_WIDTH = 0.8
_JITTER = 0.3
_CURVE_POINTS = 200  # Enough to look smooth.


def plot_scores_by_class(
    scores: ArrayLike, y: ArrayLike, picks: Mapping[str, ArrayLike], *, ax: Axes | None = None
) -> Axes:
    """Plot a pool's scores by true class, over bars that count the rows picked from each.

    This is Figure 1 of "Nonlinear Rescaling of Acquisition Metric Values Based on Distribution
    Fitting".

    Parameters
    ----------
    scores : array-like of shape (n_rows,)
        The scores, raw or rescaled.
    y : array-like of shape (n_rows,)
        The true labels.
    picks : dict
        From a name to the positions picked, such as ``{"before": ..., "after": ...}``.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes with the scores. The bars are on its twin.
    """
    values = np.ravel(scores)
    classes, codes = np.unique(check_labels(y, len(values)), return_inverse=True)
    places = np.arange(len(classes))
    ax = axes_or_new(ax)

    bars = ax.twinx()
    width = _BARS_WIDTH / max(len(picks), 1)
    for index, (name, positions) in enumerate(picks.items()):
        picked = codes[check_positions(positions, len(codes), f"picks[{name!r}]")]
        counts = np.bincount(picked, minlength=len(classes))
        left = places - _BARS_WIDTH / 2 + index * width
        bars.bar(left, counts, width, align="edge", color=f"C{index + 1}", alpha=0.5, label=name)
    bars.set_ylabel("Rows picked (bars)")

    jitter = np.random.default_rng(0).uniform(-_JITTER, _JITTER, len(codes))
    ax.scatter(codes + jitter, values, s=4, color="C0", alpha=0.5, lw=0, rasterized=True)
    means = np.bincount(codes, values) / np.bincount(codes)
    ax.plot(places, means, "k.-", label="mean score")
    ax.set_xticks(places, [str(label) for label in classes])
    ax.set(xlabel="True class", ylabel="Score (dots)", zorder=bars.get_zorder() + 1)
    ax.patch.set_visible(False)
    handles = ax.get_legend_handles_labels()[0] + bars.get_legend_handles_labels()[0]
    ax.legend(handles=handles, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)
    return ax


def plot_fitted_distributions(
    rescaler: EVTRescaler, scored: ArrayLike, *, ax: Axes | None = None
) -> Axes:
    """Plot the cumulative distribution fitted to each pseudo-class against that of its scores.

    Parameters
    ----------
    rescaler : EVTRescaler
        A fitted rescaler.
    scored : array-like of shape (n_rows, 2)
        Scores and pseudo-labels, from :class:`~skactive.AcquisitionScorer`. Pass one class's rows
        to see it alone. Scores at a bound of the distribution are left out, as they are in the fit.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes drawn on.
    """
    check_is_fitted(rescaler)
    table = np.asarray(scored, dtype=float)
    if table.ndim != 2 or table.shape[1] != 2:
        raise ValueError(f"scored must hold a score and a pseudo-label a row, not {table.shape}.")
    ax = axes_or_new(ax)
    handles: list[Line2D] = []
    for label, distribution in rescaler.distributions_.items():
        if distribution is None:
            continue
        low, high = distribution.support()
        scores = table[table[:, 1] == label, 0]
        scores = scores[(low < scores) & (scores < high)]
        if not len(scores):
            continue
        name = f"class {label:g} ({len(scores):,} rows)"
        colour = f"C{len(handles)}"
        handles.append(ax.ecdf(scores, color=colour, linewidth=1, label=name))
        grid = np.linspace(scores.min(), scores.max(), _CURVE_POINTS)
        ax.plot(grid, distribution.cdf(grid), "--", color=colour, linewidth=1)
    handles.append(Line2D([], [], color="black", linestyle="--", linewidth=1, label="fitted"))
    ax.set(xlabel="Score", ylabel="Share of the class below the score")
    ax.legend(handles=handles, frameon=False, fontsize="small", loc="lower right")
    return ax
