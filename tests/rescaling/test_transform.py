import json
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from skactive import evt_transform
from skactive._rescaling._beta_on_gpu import rescale_beta
from skactive._utils.devices import widest_float

CASES = json.loads((Path(__file__).parent / "reference.json").read_text())

shape_a, shape_b = st.floats(0.1, 50), st.floats(1, 50)
sizes = st.integers(1, 10**6)
levels = st.floats(0.001, 0.999)
distributions = st.one_of(
    st.builds(stats.beta, shape_a, shape_b, scale=st.floats(0.5, 7)),
    st.builds(stats.gamma, shape_a, scale=st.floats(0.01, 100)),
    st.builds(stats.norm, st.floats(-5, 5), st.floats(0.1, 10)),
)


def solve(case, y):
    distribution = getattr(stats, case["family"])(*case["args"])
    return float(evt_transform(y, case["n"], distribution, log="log_g" in case))


def test_arrays_match_every_exact_value():
    expected = [case.get("log_g", case.get("g")) for case in CASES]
    assert_allclose([solve(case, case["y"]) for case in CASES], expected, rtol=1e-9)


def test_tensors_match_every_exact_value(device):
    if widest_float(torch.device(device)) != torch.float64:
        pytest.skip("The device has no float64.")
    expected = [case.get("log_g", case.get("g")) for case in CASES]
    tensors = torch.tensor([case["y"] for case in CASES], dtype=torch.float64, device=device)
    found = [solve(case, y) for case, y in zip(CASES, tensors, strict=True)]
    assert_allclose(found, expected, rtol=1e-9)


def by_quadrature(y, n, a, b):
    columns = np.broadcast_arrays(y, float(n), a, b)
    y, *others = (torch.tensor(values, dtype=torch.float64) for values in columns)
    return rescale_beta(y.log(), *others).numpy()


@given(st.floats(0.05, 100), st.floats(0.3, 100), sizes)
def test_a_gpus_quadrature_serves_usual_shapes_alone(a, b, n):
    distribution = stats.beta(a, b)
    y = np.r_[0, 1e-200, distribution.ppf([1e-6, 0.01, 0.4, 0.6, 0.99, 1 - 1e-7]), 1]
    expected = evt_transform(y, n, distribution, log=True)
    assert_allclose(by_quadrature(y, n, a, b), expected, rtol=1e-9, atol=1e-13)


@given(st.floats(0.002, 5000), st.floats(0.02, 5000), sizes)
def test_a_gpus_quadrature_is_right_or_leaves_the_row_to_scipy(a, b, n):
    distribution = stats.beta(a, b)
    y = distribution.ppf([1e-6, 0.01, 0.4, 0.6, 0.99, 1 - 1e-7])
    expected, found = evt_transform(y, n, distribution, log=True), by_quadrature(y, n, a, b)
    found = np.where(np.isnan(found), expected, found)
    assert_allclose(found, expected, rtol=1e-8, atol=1e-13)


@given(distributions, sizes, levels)
def test_quantiles_of_the_maximum_become_quantiles_of_one_draw(distribution, n, u):
    quantile_of_maximum = distribution.isf(-np.expm1(np.log(u) / n))
    g = evt_transform(quantile_of_maximum, n, distribution)
    atol = 1e-9 if distribution.dist.name == "norm" else 0
    assert_allclose(g, distribution.ppf(u), rtol=1e-6, atol=atol)


@settings(max_examples=12)
@given(distributions, st.integers(5, 200))
def test_theorem_the_rescaled_maximum_is_distributed_as_one_draw(distribution, n):
    maxima = distribution.rvs((2000, n), random_state=0).max(axis=1)
    assert stats.kstest(evt_transform(maxima, n, distribution), distribution.cdf).statistic < 0.073
    assert stats.kstest(maxima, distribution.cdf).statistic > 0.073


@given(distributions, sizes)
def test_g_is_increasing_and_never_above_y(distribution, n):
    y = distribution.ppf(np.linspace(0.001, 0.999, 50))
    log = distribution.dist.name != "norm"
    keys = evt_transform(y, n, distribution, log=log)
    assert (np.diff(keys) > 0).all()
    assert (keys <= (np.log(y) if log else y) + 1e-12).all()


@given(distributions, levels)
def test_one_draw_is_left_alone(distribution, u):
    y = distribution.ppf(u)
    assert_allclose(evt_transform(y, 1, distribution), y, rtol=1e-12, atol=1e-14)


@given(distributions, st.integers(1, 300), st.integers(1, 300), st.floats(0.5, 0.9999))
def test_sizes_multiply(distribution, first, second, u):
    y, log = distribution.ppf(u), distribution.dist.name != "norm"
    once = evt_transform(y, first, distribution)
    assume(abs(once) > 1e-290)
    twice = evt_transform(once, second, distribution, log=log)
    together = evt_transform(y, first * second, distribution, log=log)
    assert_allclose(twice, together, rtol=1e-8, atol=1e-9)


def test_loc_and_scale_are_honoured():
    literal = stats.gamma(3, 2, 5)
    assert_allclose(evt_transform(20.0, 4, literal), literal.ppf(literal.cdf(20.0) ** 4))


def test_log_g_of_a_shifted_distribution_includes_the_shift():
    shifted = stats.gamma(3, loc=2, scale=5)
    expected = np.log(shifted.ppf(shifted.cdf(20.0) ** 4))
    assert_allclose(evt_transform(20.0, 4, shifted, log=True), expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([np.nan], 2, stats.beta(1, 2)), "NaN"),
        (([0.5], 0, stats.beta(1, 2)), "at least 1"),
        (([0.5], 2, stats.beta), "frozen"),
        (([0.5], 2, stats.expon()), "expon"),
        (([0.5], 2, stats.beta(-1, 2)), "valid scalar"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        evt_transform(*arguments)
