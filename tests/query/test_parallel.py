import os
import pickle

import joblib
import numpy as np
import pytest
import zarr
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression

from skactive import ActiveLearner, Ensemble, EVTRescaler
from skactive._query import _scan
from tests.nets import MLP, Functional, as_net

pytestmark = pytest.mark.xdist_group("parallel")


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr("skactive._pool._pool.BLOCK_BYTES", 64 * 4 * 200)


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as local, Client(local) as client:
        yield client


@pytest.fixture
def stored(digit_images, tmp_path):
    X = np.concatenate([digit_images[0], digit_images[0][..., ::-1]])
    return zarr.create_array(tmp_path / "pool.zarr", data=X, chunks=(100, 1, 8, 8))


def trained(strategy, digit_images):
    X, y = digit_images
    learner = ActiveLearner(as_net(Functional), strategy, rescaler=EVTRescaler(), random_state=0)
    return learner.fit(X[:60], y[:60])


@pytest.mark.parametrize("strategy", ["bald", "variation_ratio", "lpdr"])
def test_a_cluster_picks_what_one_process_does(strategy, cluster, stored, digit_images):
    learner = trained(strategy, digit_images)
    picks, keys = learner.query(stored, 20, exclude=range(60), return_scores=True)
    counts, scores = learner.rescaler_.class_counts_, learner.score_samples(stored)
    with joblib.parallel_config(backend="dask"):
        for pool in (stored, stored[:]):
            found, found_keys = learner.query(pool, 20, exclude=range(60), return_scores=True)
            assert_array_equal(found, picks)
            assert_allclose(found_keys, keys, rtol=1e-3)
            assert learner.rescaler_.class_counts_ == counts
        assert_allclose(learner.score_samples(stored), scores, atol=1e-5)


def test_an_ensemble_trains_the_same_anywhere(cluster, flat_digits):
    class Local(MLP):
        """As a class in a script or a notebook, which skorch's own pickling cannot send."""

    X, y = flat_digits
    learner = ActiveLearner(Ensemble(as_net(Local), 3), "bald", random_state=0)
    expected = learner.fit(X[:40], y[:40]).score_samples(X)
    for backend in ("dask", "threading"):
        with joblib.parallel_config(backend=backend, n_jobs=2):
            assert_allclose(learner.fit(X[:40], y[:40]).score_samples(X), expected, atol=1e-5)


def test_a_worker_lost_mid_query_changes_nothing(cluster, stored, digit_images, tmp_path):
    class Fatal:
        """Ends the first worker that reads row 3,000."""

        shape, chunks, parent, mark = stored.shape, stored.chunks, os.getpid(), tmp_path / "died"

        def __getitem__(self, rows):
            if (
                rows.start <= 3000 < rows.stop
                and os.getpid() != self.parent
                and not self.mark.exists()
            ):
                self.mark.touch()
                os._exit(1)
            return stored[rows]

    learner = trained("bald", digit_images)
    with joblib.parallel_config(backend="dask"):
        picks = learner.query(Fatal(), 20)
    assert Fatal.mark.exists()
    assert_array_equal(picks, learner.query(stored, 20))


def test_workers_are_sent_an_address_and_return_no_rows(flat_digits, tmp_path, monkeypatch):
    X, y = flat_digits
    np.save(tmp_path / "pool.npy", np.tile(X, (10, 1)))
    pool, sizes, run = np.load(tmp_path / "pool.npy", mmap_mode="r"), [], _scan._run_shard

    def measured(shard, keep):
        sent = pickle.dumps(shard)
        result = run(pickle.loads(sent), keep)
        sizes.append(len(sent) + len(pickle.dumps(result)))
        return result

    monkeypatch.setattr(_scan, "_run_shard", measured)
    learner = ActiveLearner(LogisticRegression(), "entropy", rescaler=EVTRescaler(), subsample=9000)
    expected = learner.fit(X[:50], y[:50]).query(pool, 5, return_scores=True)[1]
    with joblib.parallel_config(backend="threading"):
        found = learner.set_params(n_jobs=2).query(pool, 5, return_scores=True)[1]
    assert_allclose(found, expected, rtol=1e-4)
    assert len(sizes) > 2
    assert sum(sizes) < pool.nbytes / 10
