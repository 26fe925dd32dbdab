"""scikit-activeml's strategies, run unchanged on the whole pool inside our learner."""

from typing import Any

import numpy as np
from sklearn.base import clone
from torch import Tensor

from skactive.strategies import Candidates, Context, Rows, Strategy

PEERS = [
    "skml:margin",
    "skml:badge",
    "skml:falcun",
    "skml:clue",
    "skml:dropquery",
    "skml:maxherding",
]


class Peer(Strategy):
    """Hands the features and labels to scikit-activeml, which fits the same `estimator` again."""

    shortlist = None

    def __init__(self, *, name: str, estimator: Any) -> None:
        self.name = name
        self.estimator = estimator

    def score(self, chunk: Rows) -> Tensor:
        return chunk.noise

    def select(self, candidates: Candidates, n_instances: int, context: Context) -> np.ndarray:
        from skactiveml import pool
        from skactiveml.classifier import SklearnClassifier

        X = np.concatenate([candidates.embeddings, context.labelled.embeddings])
        y = np.concatenate([np.full(len(candidates), np.nan), context.labels])
        seed = {"random_state": int(context.rng.integers(2**31))}
        model = SklearnClassifier(clone(self.estimator), classes=range(context.n_classes), **seed)
        strategy, arguments = {
            "skml:margin": (pool.UncertaintySampling("margin_sampling", **seed), [model]),
            "skml:badge": (pool.Badge(**seed), [model]),
            "skml:falcun": (pool.Falcun(**seed), [model]),
            "skml:clue": (pool.Clue(cluster_algo_dict=seed, **seed), [model]),
            "skml:dropquery": (pool.DropQuery(cluster_algo_dict=seed, **seed), [model]),
            "skml:maxherding": (pool.MaxHerding(**seed), []),
        }[self.name]
        return np.asarray(strategy.query(X, y, *arguments, batch_size=n_instances))
