"""The latest rows' codes and times, from which changes are dated, explained and blamed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prequent.network.cells import SET, STATE_BITS
from prequent.network.compiled import Codes, Floats, Integers
from prequent.network.graph import Graph

_MOST_ROWS = 4096
_MOST_CELLS = 1 << 21


def new_rings(nodes: int) -> tuple[Codes, Floats]:
    rows = max(min(_MOST_ROWS, _MOST_CELLS // nodes), 1024)
    return np.full((nodes, rows), -1, np.int16), np.full(rows, np.nan)


def remember(ring: Codes | Floats, latest: Codes | Floats, first_row: int) -> None:
    size, rows = ring.shape[-1], latest.shape[-1]
    latest = latest[..., -size:]
    start = (first_row + rows - latest.shape[-1]) % size
    fits = min(latest.shape[-1], size - start)
    ring[..., start : start + fits] = latest[..., :fits]
    if fits < latest.shape[-1]:
        ring[..., : latest.shape[-1] - fits] = latest[..., fits:]


def cells_of(family: Codes, shape: Sequence[int]) -> Integers:
    """Each row's cell of a table, or -1 if the family is skipped. The node's codes come last."""
    cells = np.ravel_multi_index(tuple(family & STATE_BITS), shape, mode="clip")
    return np.where((family < 0).any(axis=0) | (family[-1] >= SET), -1, cells)


def count_cells(cells: Integers, shape: Sequence[int]) -> Floats:
    """A table of counts, with a row for each parent configuration."""
    counts = np.bincount(cells[cells >= 0], minlength=math.prod(shape))
    return counts.reshape(-1, shape[-1]).astype(np.float64)


@dataclass(frozen=True)
class Recent:
    """The rings as they stood before a run of rows, and that run."""

    graph: Graph
    ring: Codes
    time_ring: Floats
    codes: Codes
    times: Floats | None
    first_row: int
    """The number of the run's first row."""

    def earliest(self, row: int) -> int:
        """The first row that a look from `row` may read, whichever run that row came in."""
        return max(row + 1 - self.ring.shape[1], 0)

    def read(self, nodes: list[int], start: int, stop: int) -> Codes:
        held = np.arange(start, min(stop, self.first_row)) % self.ring.shape[1]
        fresh = slice(max(start - self.first_row, 0), max(stop - self.first_row, 0))
        return np.hstack([self.ring[np.ix_(nodes, held)], self.codes[nodes, fresh]])

    def cells(self, node: int, start: int, stop: int) -> Integers:
        family = self.read([*self.graph.parents[node], node], start, stop)
        return cells_of(family, self.graph.shape(node))

    def counts(self, node: int, start: int, stop: int) -> Floats:
        return count_cells(self.cells(node, start, stop), self.graph.shape(node))

    def time(self, row: int, seen_from: int) -> float | None:
        if self.times is None or row < self.earliest(seen_from):
            return None
        if row >= self.first_row:
            time = self.times[row - self.first_row]
        else:
            time = self.time_ring[row % len(self.time_ring)]
        return None if np.isnan(time) else float(time)
