"""What the batch strategies promise alike, whatever the pool and the learner's options."""

import joblib
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from skactive import ActiveLearner, EVTRescaler
from skactive.models import CNNClassifier, SmallCNN
from skactive.strategies import LDM, STRATEGIES, BalancedSampling, BatchBALD, PowerSampling

SHORTLISTING = ["power_bald", "batchbald", "badge", "coreset", "ldm"]
NAMES = ["margin", "least_confidence", *SHORTLISTING, "typiclust", "balanced", "variance_reduction"]


class LazyPool:
    """Slices as an HDF5 or Zarr array does, and refuses to be read whole."""

    def __init__(self, rows):
        self.rows, self.shape, self.dtype, self.ndim = rows, rows.shape, rows.dtype, rows.ndim

    def __len__(self):
        return len(self.rows)

    def __getitem__(self, key):
        return self.rows[key]

    def __array__(self, *_, **__):
        raise AssertionError("The pool was read whole.")


@pytest.fixture(scope="module")
def net(digit_images):
    X, y = digit_images
    return CNNClassifier(SmallCNN, lr=0.01, max_epochs=15).fit(X[:40], y[:40])


@pytest.fixture
def pool(digit_images):
    return digit_images[0][100:400]


@pytest.fixture
def learner_for(net, digit_images):
    def build(strategy, **options):
        strategy = LDM(patience=2, max_draws=2) if strategy == "ldm" else strategy
        learner = ActiveLearner(FrozenEstimator(net), strategy, random_state=0, **options)
        return learner.fit(digit_images[0][:40], digit_images[1][:40])

    return build


@pytest.mark.parametrize("name", NAMES)
def test_a_lazy_pool_and_workers_give_the_same_picks(name, learner_for, pool):
    expected = learner_for(name).query(pool, 8).tolist()
    assert learner_for(name).query(LazyPool(pool), 8).tolist() == expected
    with joblib.parallel_config("threading"):
        assert learner_for(name, n_jobs=2).query(pool, 8).tolist() == expected


@pytest.mark.parametrize("name", NAMES)
def test_exclude_and_subsample_limit_the_picks(name, learner_for, pool):
    picks = learner_for(name, subsample=30).query(pool, 12, exclude=np.arange(300) % 5 > 0)
    assert len(set(picks)) == 12
    assert (picks % 5 == 0).all()


@pytest.mark.filterwarnings("ignore:.*only ties rank")
@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("n_rows", "n_instances"), [(30, 7), (9, 9), (1, 1)])
def test_identical_rows_give_distinct_positions(name, n_rows, n_instances, learner_for, pool):
    picks = learner_for(name).query(np.repeat(pool[:1], n_rows, axis=0), n_instances)
    assert len(set(picks)) == n_instances


@pytest.mark.parametrize("name", NAMES)
def test_a_frozen_model_needs_no_labels(name, net, pool):
    strategy = LDM(max_draws=2) if name == "ldm" else name
    assert len(set(ActiveLearner(FrozenEstimator(net), strategy).query(pool, 6))) == 6


@pytest.mark.parametrize("name", SHORTLISTING)
def test_the_rescaler_decides_the_shortlist(name, learner_for, pool):
    strategy = clone(learner_for(name).strategy_).set_params(shortlist=1)
    plain, rescaled = learner_for(strategy), learner_for(strategy, rescaler=EVTRescaler())
    scores, picks = plain.score_samples(pool), plain.query(pool, 20)
    assert scores[picks].min() >= np.sort(scores)[-20] - 1e-6
    assert len(set(rescaled.query(pool, 20)) - set(picks)) > 0


@pytest.mark.parametrize("name", ["typiclust", "balanced"])
def test_a_rescaler_that_can_change_nothing_is_pointed_out(name, learner_for, pool):
    with pytest.warns(UserWarning, match="rescaler changes nothing"):
        picks = learner_for(name, rescaler=EVTRescaler()).query(pool, 5)
    assert len(set(picks)) == 5


@pytest.mark.parametrize("name", NAMES)
def test_default_shortlists_are_bounded(name):
    strategy = STRATEGIES[name]()
    assert max(100 * strategy.shortlist, strategy.plan_query().min_shortlist) <= 20_000


@pytest.mark.parametrize(
    ("strategy", "message"),
    [
        (BalancedSampling(shortlist=0), "shortlist must be an integer of at least 1, not 0"),
        (BatchBALD(n_passes=1), "n_passes must be an integer of at least 2, not 1"),
        (BatchBALD(n_configurations=0), "n_configurations must be"),
        (LDM(patience=0), "patience must be"),
        (LDM(max_draws=2.5), "max_draws must be"),
        (PowerSampling(beta=0), "beta must be a number above 0"),
        (PowerSampling(strategy="blad"), "Unknown strategy 'blad'"),
    ],
)
def test_a_bad_parameter_is_named(strategy, message, learner_for, pool):
    with pytest.raises(ValueError, match=message):
        learner_for(strategy).query(pool, 3)
