import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013

from skactive import EVTRescaler, experiments


def lines(ax):
    return {line.get_label(): line.get_xydata() for line in ax.lines}


def test_learning_curves_are_means_in_a_band_of_one_standard_error(results, ax):
    assert experiments.plot_learning_curves(results, ax=ax) is ax
    assert lines(ax)["smart"] == approx(np.array([[10, 0.45], [20, 0.7], [30, 0.8]]))
    band = ax.collections[0].get_paths()[0].vertices
    assert np.unique(band[band[:, 0] == 20, 1]) == approx([0.6, 0.8])


def test_a_rescaled_strategy_is_its_plain_ones_line_dashed(results, ax):
    smart = results.query("strategy == 'smart'")
    variants = [smart.assign(strategy=name) for name in ("bald", "bald+evt", "lpdr")]
    plain, rescaled, other = experiments.plot_learning_curves(pd.concat(variants), ax=ax).lines
    assert plain.get_color() == rescaled.get_color() != other.get_color()
    assert [line.get_linestyle() for line in ax.lines] == ["-", "--", "-"]


def test_a_plot_without_axes_leaves_the_current_figure_alone(results, ax):
    assert experiments.plot_rank_curves(results).figure is not ax.figure
    assert not ax.lines


def test_the_best_rank_is_at_the_top(results, ax):
    assert experiments.plot_rank_curves(results, ax=ax).yaxis_inverted()
    assert lines(ax)["random"][:, 1].tolist() == [1.5, 2, 1.5]


def test_dolan_more_gaps_are_in_points(results, ax):
    assert experiments.plot_dolan_more_curves(results, ax=ax) is ax
    assert lines(ax)["smart"] == approx(np.array([[0, 0.5], [10, 1]]))


def test_sigma_is_drawn_only_for_strategies_that_have_one(results, ax):
    assert experiments.plot_sigma(results, ax=ax).get_yscale() == "log"
    assert list(lines(ax)) == ["smart"]
    assert lines(ax)["smart"] == approx(np.array([[20, 0.1], [30, 1]]))
    with pytest.raises(ValueError, match="no values of sigma"):
        experiments.plot_sigma(results.query("strategy == 'random'"))


def test_disagreement_is_drawn_beside_its_target(results, ax):
    assert experiments.plot_disagreement(results, target=0.02, ax=ax) is ax
    heights = {label: points[0, 1] for label, points in lines(ax).items()}
    assert heights == approx({"smart": 0.05, "target": 0.02})


def test_picks_and_mean_scores_are_by_true_class(ax):
    y, scores = ["dog", "cat", "dog", "dog"], [1, 9, 2, 3]
    picks = {"before": [0, 2, 3], "after": [1, 3]}
    assert experiments.plot_scores_by_class(scores, y, picks, ax=ax) is ax
    assert [label.get_text() for label in ax.get_xticklabels()] == ["cat", "dog"]
    assert lines(ax)["mean score"][:, 1].tolist() == [9, 2]
    bars = {group.get_label(): group.datavalues.tolist() for group in ax.figure.axes[1].containers}
    assert bars == {"before": [0, 3], "after": [1, 1]}


def test_each_fitted_distribution_is_drawn_over_its_own_classes_scores(ax):
    rng = np.random.default_rng(0)
    scores = np.concatenate([rng.beta(2, 8, 2000), rng.beta(8, 2, 1000), np.zeros(500)])
    scored = np.column_stack([scores, np.repeat([0, 1, 1], [2000, 1000, 500])])
    rescaler = EVTRescaler(upper=1).fit(scored)
    assert experiments.plot_fitted_distributions(rescaler, scored, ax=ax) is ax
    labels = [line.get_label() for line in ax.lines[::2]]
    assert labels == ["class 0 (2,000 rows)", "class 1 (1,000 rows)"]
    for observed, fitted in zip(ax.lines[::2], ax.lines[1::2], strict=True):
        x, y = fitted.get_data()
        assert np.interp(x, *observed.get_data()) == approx(y, abs=0.04)
