import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skactive.datasets import long_tail_imbalance, step_imbalance

CIFAR_LABELS = np.tile(np.arange(10), 5000)


@pytest.mark.parametrize(("rho", "rare"), [(10, 500), (5, 1000)])
def test_step_gives_the_rescaling_papers_class_sizes(rho, rare):
    kept = step_imbalance(CIFAR_LABELS, rho=rho)
    assert np.bincount(CIFAR_LABELS[kept]).tolist() == [rare] * 5 + [5000] * 5


def test_long_tail_gives_the_usual_cifar_10_sizes():
    kept = long_tail_imbalance(CIFAR_LABELS, rho=100)
    sizes = [5000, 2997, 1796, 1077, 645, 387, 232, 139, 83, 50]
    assert np.bincount(CIFAR_LABELS[kept]).tolist() == sizes


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.integers(20, 200), min_size=2, max_size=8), st.integers(1, 20), st.data())
def test_step_has_its_mu_and_rho_whatever_the_sizes_it_starts_from(counts, rho, data):
    n_rare = data.draw(st.integers(1, len(counts) - 1))
    y = np.repeat(np.arange(len(counts)), counts)
    kept = step_imbalance(y, mu=n_rare / len(counts), rho=rho, random_state=0)
    common = min(*counts[n_rare:], rho * min(counts[:n_rare]))
    expected = [common // rho] * n_rare + [common] * (len(counts) - n_rare)
    assert np.bincount(y[kept]).tolist() == expected
    assert (np.diff(kept) > 0).all()


def test_the_seed_decides_which_rows_are_kept():
    y = ["dog", "cat"] * 50
    first, again, other = (step_imbalance(y, random_state=seed).tolist() for seed in (0, 0, 1))
    assert first == again != other
    assert [y[row] for row in first].count("cat") == 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rho": 0.5}, "rho must be a number at least 1"),
        ({"mu": 1}, "mu must be a number above 0 and below 1"),
        ({"mu": 0.1}, "makes 0 of 2 classes rare"),
        ({"rho": 11}, "leaves class 0 with no rows"),
    ],
)
def test_impossible_imbalance_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        step_imbalance([0, 1] * 10, **options)
