"""The best rows seen so far, in bounded memory, in a form that merges across workers."""

from dataclasses import dataclass, field

import numpy as np

from skactive._pool import concatenate, rows_of
from skactive._rescaling import Fits
from skactive._utils.seeds import uniform_at

Table = dict[str, np.ndarray]
"""Columns by name: position, score and group, and where needed label, tie and fingerprint."""


def join(tables: list[Table]) -> Table:
    return tables[0] if len(tables) == 1 else concatenate(tables)


def best_first(table: Table, seed: int) -> np.ndarray:
    """Order by rescaled key, raw score, the strategy's tie-break and chance; never by position."""
    keys = [-table[name] for name in ("tie", "score", "key") if name in table]
    return np.lexsort([uniform_at(seed, table["position"]), *keys])


def are_copies(fingerprints: np.ndarray, labelled: np.ndarray) -> np.ndarray:
    """Whether each row equals a labelled row or an earlier one."""
    repeats = np.ones(len(fingerprints), dtype=bool)
    repeats[np.unique(fingerprints, return_index=True)[1]] = False
    return repeats | np.isin(fingerprints, labelled)


@dataclass
class TopK:
    """Holds at least the `size` best rows of each group, and seldom more than twice as many."""

    size: int
    seed: int
    labelled: np.ndarray | None = None
    """The labelled rows' fingerprints, if copies are to give way to distinct rows."""
    tables: list[Table] = field(default_factory=list)
    counts: np.ndarray = field(default_factory=lambda: np.zeros(0, dtype=np.int64))
    floors: np.ndarray = field(default_factory=lambda: np.zeros(0))
    """For each group, a score below which no row can enter."""

    def floors_for(self, n_groups: int) -> np.ndarray:
        missing = max(0, n_groups - len(self.floors))
        return np.concatenate([self.floors, np.full(missing, -np.inf)])

    def add(self, table: Table) -> None:
        self.tables.append(table)
        counts = np.bincount(table["group"], minlength=len(self.counts))
        counts[: len(self.counts)] += self.counts
        self.counts = counts
        wanted = np.minimum(counts, self.size).sum()
        if counts.sum() > 2 * wanted:
            self.trim(exactly=False)

    def best(self, fits: Fits | None) -> Table:
        """Return the best rows over all groups, in order, by rescaled key if there are `fits`."""
        table = join(self.tables) if self.labelled is None else self.trim(exactly=True)
        if fits is not None:
            rows, keys = fits.best(table["score"], table["label"], self.size)
            table = rows_of(table, rows) | {"key": keys}
        return rows_of(table, best_first(table, self.seed)[: self.size])

    def best_of_each_group(self) -> Table:
        table = self.trim(exactly=True)
        return rows_of(table, best_first(table, self.seed))

    def trim(self, *, exactly: bool) -> Table:
        """Drop rows that cannot make the list. Ties at a floor may stay, unless `exactly`."""
        table = join(self.tables)
        if self.labelled is None:
            table = self._above_floors(table)
        crowded = np.bincount(table["group"]).max(initial=0) > 1.5 * self.size
        if exactly or crowded or self.labelled is not None:
            table = self._first_of_each_group(table)
        self.tables = [table]
        self.counts = np.bincount(table["group"])
        return table

    def _above_floors(self, table: Table) -> Table:
        """Keep the rows that score at least each group's k-th best, found without a sort."""
        groups = table["group"]
        ends = np.cumsum(self.counts)
        self.floors = self.floors_for(len(self.counts))
        by_group = table["score"][_stable_order(groups, len(self.counts))]
        for group in np.flatnonzero(self.counts > self.size):
            scores = by_group[ends[group] - self.counts[group] : ends[group]]
            self.floors[group] = np.partition(scores, -self.size)[-self.size]
        return rows_of(table, np.flatnonzero(table["score"] >= self.floors[groups]))

    def _first_of_each_group(self, table: Table) -> Table:
        order = best_first(table, self.seed)
        copies = np.zeros(len(order), dtype=bool)
        if self.labelled is not None:
            copies = are_copies(table["fingerprint"][order], self.labelled)
        regrouped = _stable_order(2 * table["group"][order] + copies, 2 * len(self.counts))
        order, copies = order[regrouped], copies[regrouped]
        groups = table["group"][order]
        ranks = np.arange(len(order)) - np.searchsorted(groups, groups)
        last = order[(ranks == self.size - 1) & ~copies]
        self.floors = self.floors_for(len(self.counts))
        self.floors[table["group"][last]] = table["score"][last]
        return rows_of(table, order[ranks < self.size])


def _stable_order(values: np.ndarray, limit: int) -> np.ndarray:
    # NumPy sorts 16-bit integers by radix, in linear time.
    return np.argsort(values.astype(np.uint16) if limit <= 2**16 else values, kind="stable")
