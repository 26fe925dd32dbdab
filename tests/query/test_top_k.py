import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.linear_model import LogisticRegression

from skactive import ActiveLearner, EVTRescaler
from skactive._query._collector import ScoreCollector
from skactive._query._top_k import TopK, best_first
from skactive.strategies import Strategy


@given(
    st.integers(1, 30),
    st.integers(1, 90),
    st.sampled_from([2, 10**6]),
    st.booleans(),
    st.integers(0, 99),
)
def test_merged_shortlists_equal_one_sort_of_everything(size, chunk, n_levels, avoids_copies, seed):
    rng = np.random.default_rng(seed)
    original = rng.integers(150, size=400)
    table = {
        "position": np.arange(400),
        "score": rng.integers(n_levels, size=150)[original].astype(float),
        "tie": rng.integers(3, size=150)[original].astype(float),
        "group": original % 3,
        "fingerprint": original,
    }
    labelled = np.arange(10) if avoids_copies else None
    total, workers = (
        ScoreCollector(TopK(size, seed, labelled)),
        [ScoreCollector(TopK(size, seed, labelled)) for _ in "ab"],
    )
    for turn, start in enumerate(range(0, 400, chunk)):
        part = {name: column[start : start + chunk] for name, column in table.items()}
        workers[turn % 2].add(
            part | {name: torch.tensor(part[name]) for name in ("score", "tie", "group")}
        )
        workers[turn % 2].flush()
        assert workers[turn % 2].top.counts.sum() <= 2 * 3 * size
    for worker in workers:
        total.merge(worker)

    seen, firsts, copies = set(range(10)), [], []
    for row in best_first(table, seed):
        (copies if avoids_copies and original[row] in seen else firsts).append(row)
        seen.add(original[row])
    expected = [
        [row for row in firsts + copies if original[row] % 3 == group][:size] for group in range(3)
    ]
    assert sorted(total.top.best_of_each_group()["position"]) == sorted(np.concatenate(expected))


def test_a_score_with_no_bound_is_rescaled_as_the_transformer_would(flat_digits, monkeypatch):
    class Brightness(Strategy):
        def score(self, chunk):
            return chunk.embeddings.sum(dim=1) + chunk.noise

    monkeypatch.setattr("skactive._inference._store.MAX_CHUNK_ROWS", 100)
    monkeypatch.setattr("skactive._query._collector.BUFFER_ROWS", 100)
    X, y = flat_digits
    learner = ActiveLearner(LogisticRegression(), Brightness(), rescaler=EVTRescaler()).fit(
        X[:50], y[:50]
    )
    table = np.column_stack([learner.score_samples(X), learner.predict(X)])
    assert_array_equal(
        learner.query(X, 30), np.argsort(-EVTRescaler().fit(table).score_samples(table))[:30]
    )
