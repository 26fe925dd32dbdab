import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from skactive.functional import bald, entropy, variation_ratio


@given(st.integers(2, 9), st.integers(2, 12), st.floats(0.01, 10), st.integers(0, 999))
def test_scores_equal_their_definitions(n_members, n_classes, concentration, seed):
    probs = np.random.default_rng(seed).dirichlet([concentration] * n_classes, (n_members, 6))
    assert_allclose(entropy(probs), stats.entropy(probs, axis=-1), atol=1e-12)
    divergence = stats.entropy(probs, probs.mean(axis=0, keepdims=True), axis=-1).mean(axis=0)
    assert_allclose(bald(probs), divergence, atol=1e-12)
    assert_allclose(variation_ratio(probs), 1 - stats.mode(probs.argmax(axis=-1)).count / n_members)


@pytest.mark.parametrize("score", [entropy, bald, variation_ratio])
def test_tensors_stay_on_their_device_and_nan_stays_nan(score, device):
    probs = torch.full((3, 2, 4), 0.25, device=device)
    probs[:, 1] = torch.nan
    scores = score(probs)
    assert scores.device.type == device
    assert scores[..., 0].isfinite().all()
    assert scores[..., 1].isnan().all()


@pytest.mark.parametrize("score", [bald, variation_ratio])
def test_a_missing_members_axis_is_refused(score):
    with pytest.raises(ValueError, match="members, rows, classes"):
        score(np.ones((5, 2)))
