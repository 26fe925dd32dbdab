"""What is kept of the scores as they stream past: the best rows and the rescaler's statistics."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from skactive._inference import empty_rows
from skactive._pool import first_non_finite, rows_of, to_host
from skactive._query._top_k import TopK
from skactive._rescaling import Fits, Statistics, just_above
from skactive._utils.devices import download

ScoredChunk = dict[str, Any]
"""A chunk's score, label, group and tie as tensors, with its positions and fingerprints."""

BUFFER_ROWS = 2**17  # Enough that the fixed cost of a flush is small beside the rows' own.


class Rescaling(NamedTuple):
    n_classes: int
    family: str
    upper: float | None


@dataclass
class ScoreCollector:
    """Takes in scored chunks. They wait on their device, and leave it many at a time."""

    top: TopK
    rescaling: Rescaling | None = None
    statistics: Statistics | None = None
    lowest: float = np.inf
    highest: float = -np.inf
    unbounded: list[tuple[Tensor, Tensor]] = field(default_factory=list)
    """Beta's statistics need its bound, so with none the scores must wait for the largest."""
    sources: dict[str, tuple[str, str]] = field(default_factory=dict)
    """For an error's sake: the function that each of a strategy's columns is from, and the pool."""
    _buffers: ScoredChunk = field(default_factory=dict)
    _filled: int = 0

    def add(self, columns: ScoredChunk) -> None:
        n_rows = len(columns["position"])
        if self._filled + n_rows > BUFFER_ROWS:
            self.flush()
        if not self._buffers:
            self._buffers = {k: empty_rows(v, max(n_rows, BUFFER_ROWS)) for k, v in columns.items()}
        for name, values in columns.items():
            self._buffers[name][self._filled : self._filled + n_rows] = values
        self._filled += n_rows

    def flush(self) -> None:
        """Pass the buffered rows on to the statistics and to `top`."""
        columns = rows_of(self._buffers, slice(self._filled))
        self._buffers = {}
        self._filled = 0
        if not columns:
            return
        columns = download(columns)
        for name, (function, pool) in self.sources.items():
            if (row := first_non_finite(columns[name])) is not None:
                position = columns["position"][row]
                raise ValueError(f"{function} gave NaN or infinity for row {position} of {pool}.")
        scores = columns["score"] = columns["score"].double()
        self._widen(*map(float, scores.aminmax()))
        if self.rescaling and self.rescaling.family == "beta" and self.rescaling.upper is None:
            self.unbounded.append((scores, columns["label"].int()))
        elif self.rescaling:
            self._count(Statistics.of(scores, columns["label"], *self.rescaling))

        if (groups := columns.get("group")) is None:
            groups = columns.get("label", scores.new_zeros(len(scores), dtype=torch.long))
        elif (groups != groups.long().abs()).any():
            raise ValueError("A Plan's group must give whole numbers from 0.")
        columns["group"] = groups.long()
        if np.isfinite(self.top.floors).any():
            floors = scores.new_tensor(self.top.floors_for(int(columns["group"].max()) + 1))
            rows = torch.where(scores >= floors.index_select(0, columns["group"]))[0]
            columns = rows_of(columns, to_host(rows))
        self.top.add(to_host(columns))

    def merge(self, other: "ScoreCollector") -> None:
        """Take in what a flushed collector has of other rows."""
        for table in other.top.tables:
            self.top.add(table)
        self._widen(other.lowest, other.highest)
        self.unbounded += other.unbounded
        if other.statistics:
            self._count(other.statistics)

    def emptied(self) -> "ScoreCollector":
        """Return a collector with the same settings and no rows."""
        return ScoreCollector(TopK(self.top.size, self.top.seed, self.top.labelled), self.rescaling)

    def fit(self) -> tuple[Fits, np.ndarray]:
        """Return the rescaler's fits, and the pseudo-labels that occurred."""
        assert self.rescaling is not None
        bounded = self.rescaling._replace(upper=just_above(self.highest))
        for scores, labels in self.unbounded:
            self._count(Statistics.of(scores, labels.long(), *bounded))
        self.unbounded = []
        assert self.statistics is not None
        return Fits.of(self.statistics), np.flatnonzero(self.statistics.present)

    def _widen(self, lowest: float, highest: float) -> None:
        self.lowest, self.highest = min(self.lowest, lowest), max(self.highest, highest)

    def _count(self, statistics: Statistics) -> None:
        self.statistics = statistics if self.statistics is None else self.statistics + statistics
