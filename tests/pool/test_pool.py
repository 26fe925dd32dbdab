import pickle
import random
import threading
import time

import dask.array
import h5py
import numpy as np
import pandas as pd
import pytest
import torch
import zarr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from torch.utils.data import Dataset, TensorDataset

from skactive import ActiveLearner, Ensemble, load, save, take
from skactive._inference._fingerprints import fingerprints
from skactive._pool._pool import Pool
from skactive._pool._selection import Selection
from skactive.models import CNNClassifier, SmallCNN
from tests.nets import MLP, as_net


def mapped(X, folder):
    np.save(folder / "pool.npy", np.vstack([X[:7], X[::-1]]))
    return np.load(folder / "pool.npy", mmap_mode="r")[7:][::-1]


def stored(X, folder):
    with h5py.File(folder / "pool.h5", "w") as file:
        file.create_dataset("rows", data=X, chunks=(50, 64))
    return h5py.File(folder / "pool.h5")["rows"]


class Dicts(Dataset):
    def __init__(self, X):
        self.X = X

    def __len__(self):
        return len(self.X)

    def __getitem__(self, index):
        return {"image": self.X[index], "label": 3}


POOLS = {
    "float64": lambda X, _: X.astype(np.float64),
    "float16": lambda X, _: X.astype(np.float16),
    "uint8": lambda X, _: X.astype(np.uint8),
    "int32": lambda X, _: X.astype(np.int32),
    "big-endian": lambda X, _: X.astype(">f4"),
    "negative strides": lambda X, _: X[::-1, ::-1].copy()[::-1, ::-1],
    "fortran": lambda X, _: np.asfortranarray(X),
    "tensor": lambda X, _: torch.tensor(X, requires_grad=True),
    "bfloat16": lambda X, _: torch.tensor(X).bfloat16(),
    "lists": lambda X, _: X.tolist(),
    "list of tensors": lambda X, _: list(torch.tensor(X)),
    "pairs": lambda X, _: [(row, 3) for row in X],
    "pairs of tensors": lambda X, _: list(TensorDataset(torch.tensor(X), torch.zeros(len(X)))),
    "frame": lambda X, _: pd.DataFrame(X, index=range(len(X), 0, -1)),
    "sparse": lambda X, _: sparse.coo_matrix(X),
    "dataset": lambda X, _: TensorDataset(torch.tensor(X), torch.zeros(len(X))),
    "dataset of dicts": lambda X, _: Dicts(X),
    "memmap": mapped,
    "hdf5": stored,
    "zarr": lambda X, folder: zarr.create_array(folder / "pool.zarr", data=X, chunks=(50, 64)),
    "dask": lambda X, _: dask.array.from_array(X, chunks=(50, 64)),
}


@pytest.fixture
def X(flat_digits):
    return flat_digits[0][:230] * 16  # Whole numbers, which every dtype holds exactly.


@pytest.mark.parametrize("kind", POOLS)
@pytest.mark.parametrize(
    "estimator", [LogisticRegression(), as_net(MLP, lr=0.003)], ids=["sk", "net"]
)
def test_every_kind_of_pool_gives_the_same_loop(
    kind, estimator, X, flat_digits, tmp_path, monkeypatch
):
    monkeypatch.setattr("skactive._pool._pool.BLOCK_BYTES", 64 * 4 * 100)
    y = flat_digits[1]

    def loop(pool):
        learner = ActiveLearner(estimator, "entropy", random_state=0)
        first = learner.fit(take(pool, range(30)), y[:30]).query(pool, 3, exclude=range(30))
        return [*first, *learner.teach(take(pool, first), y[first]).query(pool, 1, exclude=first)]

    assert loop(POOLS[kind](X, tmp_path)) == loop(X)


@pytest.mark.parametrize("kind", POOLS)
def test_take_keeps_order_and_repeats(kind, X, tmp_path):
    positions = [200, 3, 3, 4, 120]
    rows = Pool(take(POOLS[kind](X, tmp_path), positions)).read_all()
    assert_array_equal(rows.toarray() if sparse.issparse(rows) else rows, X[positions])


@pytest.mark.parametrize("kind", ["memmap", "hdf5", "zarr"])
def test_a_stored_pool_is_sent_by_address(kind, X, tmp_path):
    sent = pickle.dumps(Pool(POOLS[kind](X, tmp_path)))
    assert len(sent) < X.nbytes / 10
    assert_array_equal(pickle.loads(sent).read_all(), X)


class OnlySlices:
    def __init__(self, X):
        self.X, self.shape, self.reads = X, X.shape, []

    def __getitem__(self, rows):
        self.reads.append(rows.stop - rows.start)
        return self.X[rows]


def test_a_lazy_pool_is_read_once_and_never_whole(X, flat_digits, monkeypatch):
    monkeypatch.setattr("skactive._pool._pool.BLOCK_BYTES", 64 * 4 * 40)
    learner = ActiveLearner(LogisticRegression(), "entropy").fit(X[:30], flat_digits[1][:30])
    learner.query(pool := OnlySlices(X), 5)
    assert max(pool.reads) == 40
    assert sum(pool.reads) < len(X) + 20
    learner.set_params(strategy="random").query(pool := OnlySlices(X), 5)
    assert sum(pool.reads) < 40


def test_the_next_block_loads_while_this_one_is_in_use(X):
    second_is_read = threading.Event()

    class Watched(OnlySlices):
        def __getitem__(self, rows):
            if rows.start == 10:
                second_is_read.set()
            return super().__getitem__(rows)

    stream = Pool(Watched(X)).stream([np.arange(10), np.arange(10, 20)])
    next(stream)
    assert second_is_read.wait(30)


class Slow(Dicts):
    def __getitem__(self, index):
        self.threads.add(threading.get_ident())
        time.sleep(0.001)
        return self.X[index]


@pytest.mark.parametrize("shares_a_file", [False, True])
def test_slow_items_are_read_in_threads_unless_they_share_a_file(X, shares_a_file, monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    dataset = Slow(X[:40])
    dataset.threads = set()
    with open(__file__) as file:
        dataset.file = file if shares_a_file else None
        assert_array_equal(Pool(dataset).read_all(), X[:40])
    assert (len(dataset.threads) == 1) == shares_a_file


@pytest.mark.filterwarnings("ignore:.*augmentation is frozen")
def test_an_augmenting_dataset_reads_the_same_each_time(X):
    class Noisy(Dicts):
        def __getitem__(self, index):
            return torch.tensor(self.X[index]) + torch.rand(64), 0

    before = torch.get_rng_state()
    assert_array_equal(take(Noisy(X), [5, 9]), take(Noisy(X), [9, 5])[::-1])
    assert torch.equal(torch.get_rng_state(), before)


def test_palette_images_are_read_as_colours():
    image = Image.new("RGB", (2, 2), (255, 0, 0)).convert("P")
    assert Pool([image]).read_all()[0, 0, 0].tolist() == [255, 0, 0]


@given(st.sets(st.integers(5, 44)), st.integers(1, 50), st.booleans())
def test_a_selection_is_the_obvious_list(skipped, size, listed):
    base = np.arange(5, 45) if listed else range(5, 45)
    selection = Selection(base).without(np.array(sorted(skipped), dtype=int))
    expected = [position for position in range(5, 45) if position not in skipped]
    assert selection.at(np.arange(len(selection))).tolist() == expected
    assert [p for part in selection.split(size) for p in part.positions()] == expected


@pytest.mark.parametrize("step", ["first query", "fit", "teach", "query", "predict"])
@pytest.mark.parametrize("kind", ["regression", "net", "our net"])
def test_rows_that_do_not_stack_are_named(flat_digits, kind, step):
    X, y = (values[:40] for values in flat_digits)
    estimator = LogisticRegression() if kind == "regression" else as_net(MLP, max_epochs=1)
    if kind == "our net":
        X, estimator = X.reshape(-1, 8, 8), CNNClassifier(SmallCNN, max_epochs=1)
    learner = ActiveLearner(estimator, random_state=0)
    if step not in ("first query", "fit"):
        learner.fit(X, y)
    method, labels = getattr(learner, step.split()[-1]), [y] if step in ("fit", "teach") else []
    with pytest.raises(ValueError, match=r"2 parts of different shapes.*as a dict"):
        method(list(zip(X, X[:, :3], strict=True)), *labels)
    with pytest.raises(ValueError, match=r"has shape \(4,.*Resize the rows"):
        method([*X[:30], X[30, :4], *X[31:]], *labels)


@pytest.mark.parametrize(
    "read",
    [
        lambda pool: take(pool, [0]),
        lambda pool: ActiveLearner(as_net(MLP)).fit(pool, np.arange(230) % 2),
    ],
)
def test_frozen_augmentation_is_pointed_out(read, X, recwarn):
    class Flipped(Dicts):
        def __getitem__(self, index):
            return self.X[index][:: random.choice([1, -1])]

    read(Dicts(X))
    assert not recwarn
    with pytest.warns(UserWarning, match="Flipped.*augmentation is frozen"):
        read(Flipped(X))


@pytest.fixture
def photos(X):
    """Digits as Pillow images. The first 40 are alike, and the rest vary in size and mode."""
    images = [Image.fromarray((15 * row).astype(np.uint8).reshape(8, 8)) for row in X]
    varied = [
        image.resize((8 + i % 5, 16)).convert(["L", "RGB", "P"][i % 3])
        for i, image in enumerate(images)
    ]
    return images[:40] + varied[40:]


def shrink(images):
    return np.stack([np.ravel(image.convert("L").resize((8, 8))) / 255 for image in images])


def flatten(arrays):
    return arrays.reshape(len(arrays), -1) / 255


@pytest.mark.parametrize(
    "estimator",
    [
        make_pipeline(FunctionTransformer(shrink), LogisticRegression()),
        make_pipeline(FunctionTransformer(flatten), LogisticRegression()),
        Ensemble(make_pipeline(FunctionTransformer(shrink), as_net(MLP, max_epochs=30)), 2),
        CNNClassifier(MLP, lr=0.02, max_epochs=30),
    ],
)
def test_pillow_images_may_differ_in_size_and_mode(estimator, photos, flat_digits, tmp_path):
    y, learner = flat_digits[1][:230], ActiveLearner(estimator, random_state=0)
    assert len(learner.query(photos, 5)) == 5
    learner.fit(photos[:40], y[:40])
    for n_instances in (1, 20):
        picks = learner.query(photos, n_instances, exclude=range(40))
        learner.teach(take(photos, picks), y[picks])
    assert learner.score(photos, y) > 0.75
    if isinstance(estimator, Ensemble | CNNClassifier):
        assert_array_equal(learner.estimator_.predict(photos[99:]), learner.predict(photos[99:]))
    save(learner, tmp_path / "learner")
    loaded = load(
        tmp_path / "learner",
        trusted=[f"{__name__}.shrink", f"{__name__}.flatten", "tests.nets.MLP"],
    )
    for found, expected in zip(loaded.X_, learner.X_, strict=True):
        assert_array_equal(found, expected)
    assert_array_equal(
        loaded.teach(photos[:1], y[:1]).query(photos, 5),
        learner.teach(photos[:1], y[:1]).query(photos, 5),
    )


def test_losing_colour_is_pointed_out():
    learner = ActiveLearner(CNNClassifier(SmallCNN, max_epochs=1)).fit(
        [Image.new("L", (8, 8))], [0]
    )
    with pytest.raises(ValueError, match="lose its colour"):
        learner.teach([Image.new("RGB", (8, 8), "red")], [1])


def test_pillow_images_take_the_first_ones_size_and_keep_their_colour():
    grey, red = Image.new("L", (4, 6), 9), Image.new("RGB", (20, 10), (255, 0, 0))
    deep = Image.fromarray(np.full((6, 4), 30_000, np.uint16))
    rows = Pool([grey, red, deep]).read_all()
    assert rows.shape == (3, 6, 4, 3)
    assert rows[:, 0, 0].tolist() == [[9, 9, 9], [255, 0, 0], [117, 117, 117]]


@pytest.mark.parametrize("dtype", [np.float64, np.int64, object])
@pytest.mark.parametrize("as_pool", [np.asarray, pd.DataFrame, lambda rows: {"x": rows}])
def test_rows_that_only_float32_cannot_tell_apart_are_no_copies(dtype, as_pool):
    rows = as_pool((2**40 + np.array([[0, 1], [1, 0], [0, 1], [1, 1]])).astype(dtype))
    assert np.unique(fingerprints(rows, rows), return_counts=True)[1].tolist().count(1) == 2


def test_a_copy_is_found_in_any_dtype_and_layout(X):
    expected = fingerprints(X, X)
    for rows in (X.astype(np.uint8), X.astype(np.float64), sparse.csr_array(X), pd.DataFrame(X)):
        assert_array_equal(fingerprints(rows, rows), expected)
    near = sparse.csr_array([[1e9, 1e-9], [1e9, 2e-9], [1e9 + 1, 1e-9]])
    assert len(set(fingerprints(near, near))) == 3
