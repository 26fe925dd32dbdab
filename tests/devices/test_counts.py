"""How much the host holds a GPU up, by the emulated device's counts."""

import joblib
import numpy as np
import pytest
import torch
from sklearn.frozen import FrozenEstimator

from skactive import ActiveLearner, EVTRescaler
from skactive._inference._net import NetModel
from skactive._inference._placement import move
from skactive.models import CNNClassifier, SmallCNN
from skactive.strategies import LPDR, STRATEGIES, BatchBALD

N_ROWS, N_PICKS = 10_000, 100
SET_UP_WAITS = 20


@pytest.fixture
def net(digit_images, emulated):
    X, y = digit_images
    torch.manual_seed(0)
    net = CNNClassifier(SmallCNN, lr=0.01, max_epochs=10, device="cpu").fit(X[:100], y[:100])
    move(net, "emulated")
    return net


@pytest.fixture(scope="module")
def pool(digit_images):
    rng = np.random.default_rng(0)
    return rng.choice(digit_images[0], N_ROWS) + rng.random((N_ROWS, 1, 8, 8), "f") / 8


@pytest.fixture
def chunks(monkeypatch):
    """The number of rows in each chunk that the model has run."""
    sizes, run = [], NetModel.run
    monkeypatch.setattr(
        NetModel, "run", lambda s, X, needs: sizes.append(len(X)) or run(s, X, needs)
    )
    return sizes


@pytest.fixture
def count_query(net, emulated, digit_images, chunks):
    def count(strategy, pool, n_picks, **options):
        learner = ActiveLearner(FrozenEstimator(net), strategy, random_state=0, **options)
        learner.fit(digit_images[0][:100], digit_images[1][:100])
        chunks.clear()
        with emulated.counting() as counts:
            learner.query(pool, n_picks)
        return counts

    return count


@pytest.mark.parametrize("name", [name for name in STRATEGIES if name != "auto"])
def test_a_query_waits_once_a_chunk_and_never_for_a_pick(
    name, count_query, pool, chunks, monkeypatch
):
    monkeypatch.setattr("skactive._inference._store.MAX_CHUNK_ROWS", 50)
    strategy = BatchBALD(n_configurations=50) if name == "batchbald" else name
    waits = count_query(strategy, pool[:1500], 40)["waits"]
    assert 0 < waits <= len(chunks) + SET_UP_WAITS


def test_a_rescaled_query_waits_no_more(count_query, pool):
    plain, rescaled = (
        count_query("bald", pool, N_PICKS, rescaler=r) for r in (None, EVTRescaler())
    )
    assert rescaled["waits"] == plain["waits"]


@pytest.mark.parametrize(
    ("name", "limit"), [("entropy", 150), ("balanced", 2200), ("ldm", 3278), ("batchbald", 8164)]
)
def test_a_querys_launches(name, limit, count_query, pool):
    assert 0 < count_query(name, pool, N_PICKS)["launches"] <= limit


def test_predict_proba(net, pool, emulated):
    with emulated.counting() as counts:
        net.predict_proba(pool)
    assert counts["waits"] == counts["uploads"] == 2  # Chunks of 8,192 rows.
    assert counts["launches"] <= 688


def test_the_rescalers_transform(emulated):
    if not emulated.settings.has_float64:
        pytest.skip("SciPy does the work.")
    rng = np.random.default_rng(0)
    X = torch.tensor(np.c_[rng.beta(2, 8, N_ROWS), rng.integers(10, size=N_ROWS)]).to("emulated")
    rescaler = EVTRescaler(upper=1).fit(X)
    with emulated.counting() as counts:
        rescaler.transform(X)
    assert (counts["waits"], counts["downloaded_bytes"]) == (1, 0)
    assert counts["launches"] <= 1007


@pytest.mark.parametrize("strategy", ["balanced", LPDR(layers="all", n_hypotheses=4)], ids=str)
def test_the_pool_is_uploaded_once_and_copies_are_found_there(
    strategy, count_query, pool, monkeypatch
):
    monkeypatch.setattr("skactive._inference._fingerprints.as_matrix", None)
    assert pool.nbytes <= count_query(strategy, pool, 10)["uploaded_bytes"] < 1.5 * pool.nbytes


def test_batches_grow_with_the_devices_memory(emulated, monkeypatch):
    sizes = []

    class Pooling(torch.nn.Linear):
        def forward(self, images):
            sizes.append(len(images))
            return super().forward(images.mean(dim=(2, 3)))

    images = np.broadcast_to(np.ones((3, 224, 224), "f"), (500, 3, 224, 224))
    net = CNNClassifier(Pooling(3, 2), max_epochs=0, device="emulated").fit(images[:2], [0, 1])
    for gigabytes, rows in [(2, 111), (8, 445)]:
        monkeypatch.setattr(emulated.settings, "memory", gigabytes * 2**30)
        ActiveLearner(FrozenEstimator(net)).predict_proba(images)
        assert max(sizes) == rows


def test_workers_use_every_gpu(count_query, pool, emulated, monkeypatch):
    monkeypatch.setattr(emulated.settings, "n_devices", 2)
    with joblib.parallel_config("threading"):
        counts = count_query("entropy", pool, 10, n_jobs=2)
    assert counts["used 0"] > counts["used 1"] > 0
