"""What a strategy may know about the query that it serves."""

import numpy as np

from skactive._inference._hypotheses import AllLayers, Hypotheses, OnlyLastLayer
from skactive._inference._model import Model
from skactive._inference._rows import Rows
from skactive._pool import Pool, Selection
from skactive._random import derive


class Context:
    """The labelled set, samples of the pool, the batch size and the generator.

    Strategies are given this, and never build it.

    Attributes
    ----------
    labelled : Rows
        The labelled set. With a frozen model it may be empty.
    labels : ndarray
        Its labels, as positions in ``classes_``.
    n_classes : int
        The number of classes.
    n_instances : int or None
        The number of rows to pick; ``None`` when only scores are wanted.
    n_pool : int
        The number of rows being scored.
    rng : numpy.random.Generator
        The same for a repeated query.
    """

    def __init__(
        self,
        model: Model,
        pool: Pool,
        selection: Selection,
        labelled: Pool | None,
        labels: np.ndarray,
        n_instances: int | None,
        seed: int,
    ) -> None:
        self.labelled = Rows(model, labelled or pool, np.arange(len(labels)), seed)
        self.labels = labels
        self.n_classes = model.n_classes
        self.n_instances = n_instances
        self.n_pool = len(selection)
        self.rng = np.random.default_rng(derive(seed, "strategy"))
        self._model, self._pool, self._selection, self._seed = model, pool, selection, seed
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
            self._samples[n] = self._rows(self._selection.sample(n, rng))
        return self._samples[n]

    def _hypotheses(self, layers: str = "last") -> Hypotheses:
        """Return the model with Gaussian noise on its last layer, or on all of them."""
        seed = derive(self._seed, "hypotheses")
        if layers == "all":
            return AllLayers(self._model, seed)
        if layers != "last":
            raise ValueError(f'layers must be "last" or "all", not {layers!r}.')
        return OnlyLastLayer(self._model, seed, self.sample(max([64, *self._samples])))

    def _rows(self, positions: np.ndarray) -> Rows:
        return Rows(self._model, self._pool, positions, self._seed)
