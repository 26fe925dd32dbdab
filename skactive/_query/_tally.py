"""What is kept of the scores as they stream past: the shortlist and the rescaler's statistics."""

from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from skactive._query._shortlist import Shortlist, Table, best_first, join, subset
from skactive._query._sink import Columns, Sink
from skactive._rescaling import Fits, Statistics, just_above


@dataclass
class Rescaling:
    family: str
    upper: float | None
    n_classes: int


@dataclass
class Tally(Sink):
    """Per-row work stays on the scores' device: only rows that may be picked reach the host."""

    shortlist: Shortlist
    rescaling: Rescaling | None = None
    statistics: Statistics | None = None
    lowest: float = np.inf
    highest: float = -np.inf
    unbounded: list[tuple[Tensor, Tensor]] = field(default_factory=list)
    """Beta's statistics need its bound, so with none the scores must wait for the largest."""

    def take(self, columns: Columns) -> None:
        scores = columns["score"] = columns["score"].double()
        self._widen(*map(float, scores.aminmax()))
        if self.rescaling and self.rescaling.family == "beta" and self.rescaling.upper is None:
            self.unbounded.append((scores.cpu(), columns["label"].int().cpu()))
        elif self.rescaling:
            self._summarise(scores, columns["label"], self.rescaling.upper)

        if "group" not in columns:
            columns["group"] = columns.get("label", scores.new_zeros(len(scores), dtype=torch.long))
        groups = columns["group"]
        if np.isfinite(self.shortlist.floors).any():
            floors = scores.new_tensor(self.shortlist.floors_for(int(groups.max()) + 1))
            rows = torch.where(scores >= floors.index_select(0, groups))[0]
            on_host = rows.numpy(force=True)
            columns = {k: v[rows if isinstance(v, Tensor) else on_host] for k, v in columns.items()}
        self.shortlist.add(
            {k: v.numpy(force=True) if isinstance(v, Tensor) else v for k, v in columns.items()}
        )

    def merge(self, other: "Tally") -> None:
        """Take in a flushed tally of other rows."""
        for table in other.shortlist.tables:
            self.shortlist.add(table)
        self._widen(other.lowest, other.highest)
        self.unbounded += other.unbounded
        if other.statistics:
            self._count(other.statistics)

    def fit(self) -> tuple[Fits, np.ndarray]:
        """Return the fits, and the pseudo-labels that occurred."""
        for scores, labels in self.unbounded:
            self._summarise(scores, labels.long(), just_above(self.highest))
        self.unbounded = []
        assert self.statistics is not None
        return Fits.of(self.statistics), np.flatnonzero(self.statistics.present)

    def best(self, fits: Fits | None) -> Table:
        """Return the best rows over all groups, in order, by rescaled key if there are `fits`."""
        table, size = join(self.shortlist.tables), self.shortlist.size
        if self.shortlist.labelled is not None:
            table = self.shortlist.trim(exactly=True)
        if fits is not None:
            rows, keys = fits.best(table["score"], table["label"], size)
            table = subset(table, rows) | {"key": keys}
        return subset(table, best_first(table, self.shortlist.seed)[:size])

    def best_of_each_group(self) -> Table:
        table = self.shortlist.trim(exactly=True)
        return subset(table, best_first(table, self.shortlist.seed))

    def _widen(self, lowest: float, highest: float) -> None:
        self.lowest, self.highest = min(self.lowest, lowest), max(self.highest, highest)

    def _summarise(self, scores: Tensor, labels: Tensor, upper: float | None) -> None:
        assert self.rescaling is not None
        n_classes, family = self.rescaling.n_classes, self.rescaling.family
        self._count(Statistics.of(scores, labels, n_classes, family, upper))

    def _count(self, statistics: Statistics) -> None:
        self.statistics = statistics if self.statistics is None else self.statistics + statistics


@dataclass
class Ledger(Sink):
    """Keeps every row's columns, for when the scores themselves are the answer."""

    tables: list[Table] = field(default_factory=list)

    def take(self, columns: Columns) -> None:
        kept = (name for name in ("score", "label") if name in columns)
        table = {name: columns[name].numpy(force=True) for name in kept}
        self.tables.append(table | {"position": columns["position"]})

    def merge(self, other: "Ledger") -> None:
        self.tables += other.tables

    def in_pool_order(self) -> Table:
        table = join(self.tables)
        return subset(table, np.argsort(table["position"], kind="stable"))
