"""The rows of a pool that a query looks at."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Selection:
    """A range or a sorted list of positions, less some: small even for a billion rows."""

    base: range | np.ndarray
    skipped: np.ndarray = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    """Sorted, distinct indices into `base`."""

    def __len__(self) -> int:
        return len(self.base) - len(self.skipped)

    def at(self, ranks: np.ndarray) -> np.ndarray:
        """Return the position of the k-th selected row, for each k in `ranks`."""
        kept_before = self.skipped - np.arange(len(self.skipped))
        return self._lookup(ranks + np.searchsorted(kept_before, ranks, side="right"))

    def positions(self) -> np.ndarray:
        return self._lookup(np.delete(np.arange(len(self.base)), self.skipped))

    def sample(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """Return up to `n` positions drawn without replacement, sorted."""
        return self.at(np.sort(rng.choice(len(self), min(n, len(self)), replace=False)))

    def without(self, positions: np.ndarray) -> "Selection":
        """Leave out `positions`, all of which are in `base`."""
        if isinstance(self.base, range):
            indices = positions - self.base.start
        else:
            indices = np.searchsorted(self.base, positions)
        return Selection(self.base, np.union1d(self.skipped, indices))

    def split(self, size: int) -> list["Selection"]:
        """Cut `base` every `size` rows, and return the parts that are not empty."""
        starts = range(0, len(self.base), size)
        cuts = np.searchsorted(self.skipped, [*starts, len(self.base)])
        parts = (
            Selection(self.base[start : start + size], self.skipped[low:high] - start)
            for start, low, high in zip(starts, cuts[:-1], cuts[1:], strict=True)
        )
        return [part for part in parts if len(part)]

    def _lookup(self, indices: np.ndarray) -> np.ndarray:
        return indices + self.base.start if isinstance(self.base, range) else self.base[indices]
