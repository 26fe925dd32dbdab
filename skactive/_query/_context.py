"""What a strategy may know about the query that it serves."""

from typing import Any

import numpy as np

from skactive._inference import OutputStore
from skactive._pool import Selection
from skactive._query._hypotheses import AllLayers, Hypotheses, LastLayerOfSets, OnlyLastLayer
from skactive._query._rows import Rows
from skactive._utils.seeds import derive

MIN_TRIAL_ROWS = 64  # On which the last layer is checked to be what decides.


class Context:
    """The labelled set, samples of the pool, the batch size and the generator.

    Strategies are given this, and never build it.

    Attributes
    ----------
    labelled : Rows
        The labelled set. With a frozen model it may be empty.
    labels : ndarray
        Its labels, as positions in ``classes_``; or a matrix of 1, 0 and NaN for not known.
    counts : ndarray of shape (classes,)
        How many of the labelled rows have each class.
    n_classes : int
        The number of classes.
    n_instances : int or None
        The number of rows to pick; ``None`` when only scores are wanted.
    n_pool : int
        The number of rows being scored.
    n_shortlist : int
        The length of the shortlist, or of each group's.
    rng : numpy.random.Generator
        The same for a repeated query.
    info : dict
        Figures that the strategy puts here become the learner's ``query_info_``.
    """

    def __init__(
        self,
        store: OutputStore,
        selection: Selection,
        labelled: Rows,
        labels: np.ndarray,
        n_instances: int | None,
        n_shortlist: int,
        seed: int,
    ) -> None:
        self.labelled = labelled
        self.labels = labels
        self.n_classes = store.model.n_classes
        if labels.ndim == 1:
            self.counts = np.bincount(labels, minlength=self.n_classes)
        else:
            self.counts = np.sum(labels == 1, axis=0)
        self.n_instances = n_instances
        self.n_pool = len(selection)
        self.n_shortlist = n_shortlist
        self.rng = np.random.default_rng(derive(seed, "strategy"))
        self.info: dict[str, Any] = {}
        self._store = store
        self._selection = selection
        self._seed = seed
        self._samples: dict[int, Rows] = {}

    def sample(self, n: int) -> Rows:
        """Return random rows of the pool. The model will not be run on them a second time.

        Parameters
        ----------
        n : int
            How many; a smaller pool is returned whole.
        """
        n = min(n, self.n_pool)
        if n not in self._samples:
            rng = np.random.default_rng(derive(self._seed, "sample"))
            self._samples[n] = Rows(self._store, self._selection.sample(n, rng), self._seed)
        return self._samples[n]

    def hypotheses(self, layers: str = "last") -> Hypotheses:
        """Return copies of the model with Gaussian noise on their weights.

        Parameters
        ----------
        layers : {"last", "all"}, default="last"
            The weights to perturb. ``"all"`` needs a torch net, and runs it once a hypothesis.
        """
        model = self._store.model
        seed = derive(self._seed, "hypotheses")
        if layers == "all":
            return AllLayers(model, seed)
        if layers != "last":
            raise ValueError(f'layers must be "last" or "all", not {layers!r}.')
        kind = LastLayerOfSets if model.is_multi_label else OnlyLastLayer
        return kind(model, seed, self.sample(max([MIN_TRIAL_ROWS, *self._samples])))
