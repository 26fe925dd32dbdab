"""The comparisons as one table."""

import textwrap

import pandas as pd

from skactive.experiments._compare import gap_from_best, labels_to_reach, mean_curves, paired_gain
from skactive.experiments._measure import MEASURES

_GAIN_WIDTH = 17  # Sets "+10.00 +/- 1.00" apart from the column before.
_KEY_WIDTH = 80  # A terminal's.


def summarize(
    results: pd.DataFrame, baseline: str | None = None, *, metric: str = "balanced_accuracy"
) -> pd.DataFrame:
    """Return the main comparisons, with a row for each strategy.

    Parameters
    ----------
    results : DataFrame
        From :func:`simulate`.
    baseline : str, optional
        The strategy to compare with: by default ``"random"``, or else the first.
    metric : str, default="balanced_accuracy"
        The column to compare.

    Returns
    -------
    DataFrame
        ``final``, the mean at the last fit; the columns of :func:`paired_gain` and
        :func:`gap_from_best`; ``labels_to_match``, the labels from which it stays at the
        baseline's final value or above; and ``rare_share``, ``accuracy``, ``balanced_accuracy``
        and ``macro_f1`` at the last fit, where the results have them.
    """
    baseline = _default_baseline(results) if baseline is None else baseline
    gain = paired_gain(results, baseline, metric=metric)
    final = mean_curves(results, metric).iloc[-1].rename("final")
    if pd.isna(final[baseline]):
        raise ValueError(f"No run of the baseline {baseline!r} has finished. Resume it first.")
    columns: list[pd.Series | pd.DataFrame] = [
        final,
        gain,
        gap_from_best(results, metric=metric),
        labels_to_reach(results, final[baseline], metric=metric).rename("labels_to_match"),
    ]
    for name in ["rare_share", *MEASURES]:
        if name in results:
            columns.append(mean_curves(results, name).iloc[-1].rename(name))
    return pd.concat(columns, axis=1)


def format_summary(
    results: pd.DataFrame, baseline: str | None = None, *, metric: str = "balanced_accuracy"
) -> str:
    """Return :func:`summarize`'s table as text to print, in percentage points and with a key.

    Parameters
    ----------
    results : DataFrame
        From :func:`simulate`.
    baseline : str, optional
        The strategy to compare with: by default ``"random"``, or else the first.
    metric : str, default="balanced_accuracy"
        The column to compare.

    Returns
    -------
    str
        A title, the table, and what each column means.
    """
    baseline = _default_baseline(results) if baseline is None else baseline
    summary = summarize(results, baseline, metric=metric)
    points = 100 * summary
    gains = _text(points["gain"], "{:+.2f}") + _text(points["se"], " +/- {:.2f}", missing="")
    name = MEASURES.get(metric, metric)
    columns = {name: _text(points["final"], "{:.1f}")}
    for measure, heading in MEASURES.items():
        if measure in summary:
            columns[heading] = _text(points[measure], "{:.1f}")
    key = (
        f"{', '.join(columns)}: at the last fit. "
        f"gain: in {name}, over {baseline} along the curve, with its standard error. "
        "gap: behind the best of each round. "
        f"labels: needed to reach {baseline}'s final {columns[name][baseline]} and stay there."
    )
    columns |= {
        "gain": gains.mask(summary.index == baseline, "-"),
        "gap": _text(points["gap"], "{:.2f}"),
        "labels": _text(summary["labels_to_match"], "{:.0f}", missing="never"),
    }
    if summary["rare_share"].notna().any():
        columns["rare"] = _text(points["rare_share"], "{:.1f}%")
        key += " rare: the rare classes' share of the labels."
    n_seeds = results["seed"].nunique()
    n_labels = results["n_labels"]
    title = (
        f"Test scores in points, from {n_labels.min()} to {n_labels.max()} labels, "
        f"{n_seeds} seed{'s' if n_seeds > 1 else ''}"
    )
    table = pd.DataFrame(columns).rename_axis(None).to_string(col_space={"gain": _GAIN_WIDTH})
    return f"{title}\n\n{table}\n\n{textwrap.fill(key, _KEY_WIDTH)}"


def _default_baseline(results: pd.DataFrame) -> str:
    labels = results["strategy"].unique().tolist()
    return "random" if "random" in labels else labels[0]


def _text(values: pd.Series, template: str, missing: str = "-") -> pd.Series:
    return values.map(lambda value: missing if pd.isna(value) else template.format(value))
