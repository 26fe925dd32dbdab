"""TypiClust: a typical row from each cluster that lacks labels."""

import warnings
from collections import deque
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np
import torch
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import NearestNeighbors
from torch import Tensor

from skactive.strategies import Candidates, Context, Plan, Rows, Strategy

MAX_CLUSTERS = 500
MAX_FULL_BATCH_CLUSTERS = 50
MIN_CLUSTER_ROWS = 6
_NEIGHBOURS = 20
MIN_SHORTLIST = 10 * MAX_CLUSTERS  # The clusters grow with the labels, however small the batch.


class TypiClust(Strategy):
    """Cluster the embeddings, and take the densest row of each cluster that has fewest labels.

    It suits pretrained features and the first few labels, and favours common classes. Scores are
    random, so the shortlist is a sample of the pool. From Hacohen, Dekel and Weinshall, "Active
    Learning on a Budget: Opposite Strategies Suit High and Low Budgets", ICML 2022.

    Parameters
    ----------
    shortlist : int or None, default=200
        How many rows to cluster, as a multiple of ``n_instances``, but at least 5,000. ``None``
        is the whole pool, as published.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from skactive import ActiveLearner
    >>> learner = ActiveLearner(LogisticRegression(), TypiClust(), random_state=0)
    >>> pool = [[50], [53], [55], [56], [57], [63]]
    >>> learner.fit([[0], [100]], ["a", "b"]).query(pool)
    array([2])
    """

    def __init__(self, *, shortlist: int | None = 200) -> None:
        self.shortlist = shortlist

    def plan_query(self) -> Plan:
        return Plan(score=(), select=("embeddings",), min_shortlist=MIN_SHORTLIST, multi_label=True)

    def score(self, chunk: Rows) -> Tensor:
        return chunk.noise

    def select(self, candidates: Candidates, n_instances: int, context: Context) -> list[int]:
        parts = [rows for rows in (candidates, context.labelled) if len(rows)]
        points = torch.cat([rows.embeddings for rows in parts]).cpu().numpy()
        n_clusters = min(len(context.labelled) + n_instances, MAX_CLUSTERS)
        clusters = _cluster(points, n_clusters, context.rng)
        sizes = np.bincount(clusters, minlength=n_clusters)
        n_labels = np.bincount(clusters[len(candidates) :], minlength=n_clusters)
        order = np.lexsort((-sizes, n_labels))

        def take_turns(turns: np.ndarray) -> Iterator[int]:
            members = (np.flatnonzero(clusters[: len(candidates)] == turn) for turn in turns)
            queue = deque(_most_typical_first(points, rows) for rows in members)
            while queue:
                cluster = queue.popleft()
                if (row := next(cluster, None)) is not None:
                    yield row
                    queue.append(cluster)

        # The paper drops small clusters. They are kept for when the others run out.
        large = sizes[order] >= MIN_CLUSTER_ROWS
        return list(islice(chain(take_turns(order[large]), take_turns(order[~large])), n_instances))

    def upper(self, n_classes: int) -> float:
        return 1.0


def _cluster(points: np.ndarray, n_clusters: int, rng: np.random.Generator) -> np.ndarray:
    algorithm = KMeans if n_clusters <= MAX_FULL_BATCH_CLUSTERS else MiniBatchKMeans
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Copies leave some clusters empty.
        return algorithm(n_clusters, random_state=rng.integers(2**32)).fit_predict(points)


def _most_typical_first(points: np.ndarray, rows: np.ndarray) -> Iterator[int]:
    """Yield `rows`, each time the one nearest to its neighbours among those left."""
    while len(rows) > 1:
        search = NearestNeighbors(n_neighbors=min(_NEIGHBOURS, len(rows) // 2))
        distances, _ = search.fit(points[rows]).kneighbors()
        best = np.square(distances).mean(axis=1).argmin()
        yield int(rows[best])
        rows = np.delete(rows, best)
    yield from rows.tolist()
