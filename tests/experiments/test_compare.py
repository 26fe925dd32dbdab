import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013

from skactive.experiments import (
    dolan_more_curves,
    format_summary,
    gap_from_best,
    labels_to_reach,
    paired_gain,
    rank_curves,
    summarize,
)


def test_gain_is_the_mean_and_standard_error_of_each_seeds_mean_difference(results):
    # Seed 0 gains (0 + 0.2 + 0.1) / 3 and seed 1 (0 + 0.1 - 0.1) / 3.
    gain = paired_gain(results.sample(frac=1, random_state=0))
    assert gain.loc["smart"].tolist() == approx([0.05, 0.05, 2])
    assert paired_gain(results, "smart").loc["random", "gain"] == approx(-0.05)


def test_what_a_seed_does_to_every_strategy_cancels(results):
    shifted = results.assign(balanced_accuracy=results.balanced_accuracy - 0.3 * results.seed)
    pd.testing.assert_frame_equal(paired_gain(shifted), paired_gain(results))


def test_a_seed_without_its_pair_is_left_out(results):
    unpaired = results.query("not (strategy == 'random' and seed == 1)")
    assert paired_gain(unpaired).loc["smart", ["gain", "n_seeds"]].tolist() == approx([0.1, 1])
    assert gap_from_best(unpaired)["gap"].tolist() == approx([0, 0.1])


@pytest.mark.parametrize(
    ("target", "smart", "random"), [(0.3, 10, 10), (0.7, 20, 26), (0.8, 30, 30), (0.81, None, None)]
)
def test_labels_to_reach_interpolates_the_mean_curve(results, target, smart, random):
    expected = np.array([smart, random], dtype=float)
    assert labels_to_reach(results, target).to_numpy() == approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("curve", "expected"),
    [([0.9, 0.5, 0.7], 25), ([0.9, 0.7, 0.5], np.nan), ([0.5, 0.9, 0.6], 12.5)],
)
def test_a_lucky_start_does_not_count_as_reaching_a_value(results, curve, expected):
    dipping = results.query("seed == 0 and strategy == 'smart'").assign(balanced_accuracy=curve)
    assert labels_to_reach(dipping, 0.6)["smart"] == approx(expected, nan_ok=True)


def test_the_gap_is_from_the_best_of_each_seed_and_round(results):
    gaps = gap_from_best(results)
    assert gaps["gap"].to_dict() == approx({"smart": 0.1 / 6, "random": 0.4 / 6})
    assert gaps.loc["random", "sd"] == approx(np.std([0.3 / 3, 0.1 / 3], ddof=1))


def test_ranks_share_ties_and_line_up_experiments_of_different_lengths(results):
    assert rank_curves(results)["smart"].to_dict() == {0: 1.5, 0.5: 1, 1: 1.5}
    shorter = results.query("n_labels <= 20")  # Its ranks are 1.5 and 1, so 1.25 half-way.
    assert rank_curves([results, shorter])["smart"].to_dict() == {0: 1.5, 0.5: 1.125, 1: 1.25}


def test_dolan_more_counts_the_runs_that_end_within_each_gap(results):
    curves = dolan_more_curves([results, results.query("n_labels <= 20")])
    assert curves.index.tolist() == approx([0, 0.1, 0.2])
    assert curves.to_dict("list") == {"smart": [0.75, 1, 1], "random": [0.25, 0.75, 1]}


def test_the_summary_is_printed_in_points(results):
    assert summarize(results).loc["smart", ["final", "rare_share"]].tolist() == approx([0.8, 0.3])
    line = next(line for line in format_summary(results).splitlines() if line.startswith("smart"))
    assert line.split() == ["smart", "80.0", "+5.00", "+/-", "5.00", "1.67", "30", "30.0%"]


def test_the_summary_shows_the_three_measures_together(results):
    results = results.assign(accuracy=0.35, macro_f1=0.18)
    _, _, header, smart, *_ = format_summary(results, metric="macro_f1").splitlines()
    assert header.split()[:4] == ["macro-F1", "accuracy", "balanced", "accuracy"]
    assert smart.split()[:4] == ["smart", "18.0", "35.0", "80.0"]


def test_comparisons_that_cannot_be_made_are_refused(results):
    with pytest.raises(ValueError, match="'Random' is not among"):
        paired_gain(results, "Random")
    with pytest.raises(ValueError, match=r"lack \['f1'\]"):
        gap_from_best(results, metric="f1")
    with pytest.raises(ValueError, match="one experiment at a time"):
        paired_gain(pd.concat([results, results]))
    with pytest.raises(ValueError, match="between 0 and 1, not 90"):
        labels_to_reach(results, 90)
    with pytest.raises(ValueError, match="the same strategies"):
        rank_curves([results, results.query("strategy == 'smart'")])
