"""The latest rows' codes and times, from which changes are dated, explained and blamed."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from prequent.encoding.timeline import MOST_OFFSET, Timeline
from prequent.encoding.times import on_own_clock
from prequent.network.cells import BLANK, SET, STATE_BITS
from prequent.network.compiled import Codes, Floats, Integers
from prequent.network.graph import Graph
from prequent.state.component import Component
from prequent.state.fields import LARGEST, Array, Field, require

_MOST_ROWS = 4096
_MOST_CELLS = 1 << 21


def _remember(ring: Codes | Floats, latest: Codes | Floats, first_row: int) -> None:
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
    """The rings as they stood before a block of rows, and that block."""

    graph: Graph
    ring: Codes
    time_ring: Floats
    offset_ring: Floats
    timeline: Timeline
    codes: Codes
    times: Floats | None
    utc_offsets: Floats | None
    first_row: int
    """The number of the block's first row."""

    @property
    def stop(self) -> int:
        return self.first_row + len(self.codes.T)

    def earliest(self, row: int) -> int:
        """The first row that a look from `row` may read, whichever block that row came in."""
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
        """Seconds since 1970. Before `earliest(seen_from)` it is the timeline's estimate."""
        time, _ = self._time_and_offset(row, seen_from)
        return None if math.isnan(time) else time

    def utc_offset(self, row: int, seen_from: int) -> int:
        """How many seconds the row's own clock is ahead of UTC."""
        return int(self._time_and_offset(row, seen_from)[1])

    def local_time(self, row: int, seen_from: int) -> datetime | None:
        """The row's time on its own clock. A time that came without a zone is in UTC."""
        return on_own_clock(*self._time_and_offset(row, seen_from))

    def _time_and_offset(self, row: int, seen_from: int) -> tuple[float, float]:
        if self.times is None or self.utc_offsets is None:
            return math.nan, 0.0
        if row < self.earliest(seen_from):
            timeline = self.timeline.extended(self.times, self.utc_offsets, self.first_row)
            return timeline.estimate(row, seen_from)
        if (place := row - self.first_row) >= 0:
            return float(self.times[place]), float(self.utc_offsets[place])
        place = row % len(self.time_ring)
        return float(self.time_ring[place]), float(self.offset_ring[place])


class RecentRows(Component):
    """Rings of codes and of times. A row's place in them follows from its number."""

    def __init__(self, graph: Graph, rows: int) -> None:
        self.graph, self.rows = graph, rows
        self.size = max(min(_MOST_ROWS, _MOST_CELLS // len(graph.names)), 1024)
        self._codes: Codes = np.full((len(graph.names), self.size), BLANK, np.int16)
        self._times = np.full(self.size, np.nan)
        self._utc_offsets = np.zeros(self.size)
        self.timeline = Timeline()

    def parts(self) -> Mapping[str, Component]:
        return {"timeline": self.timeline}

    def fields(self) -> dict[str, Field]:
        oldest_first = np.arange(self.rows, self.rows + self.size) % self.size
        return {
            "codes": Array(self._codes, (slice(None), oldest_first), low=BLANK),
            "times": Array(self._times, oldest_first, low=-LARGEST, marker=np.nan),
            "utc_offsets": Array(
                self._utc_offsets, oldest_first, low=-MOST_OFFSET, high=MOST_OFFSET
            ),
        }

    def validate(self, rows: int) -> None:
        is_state = self.graph.sizes > (self._codes.T & STATE_BITS)
        require(
            (is_state | (self._codes.T == BLANK)).all(),
            "a recent row has a state that its column lacks",
        )

    def roll_back(self, past: "RecentRows", present: "RecentRows") -> None:
        """The codes from before the unlearned rows stand in for theirs."""
        self.remember_as_latest(past.latest())
        rings = ((self._times, present._times), (self._utc_offsets, present._utc_offsets))
        for ring, kept in rings:
            _remember(ring, np.roll(kept, -self.rows), self.rows - present.size)

    def latest(self) -> Codes:
        """Oldest first."""
        return np.roll(self._codes, -self.rows, axis=1)

    def counts(self, node: int) -> Floats:
        """How often each state of a node came."""
        codes = self._codes[node]
        counts = np.bincount(codes[codes >= 0] & STATE_BITS, minlength=self.graph.sizes[node])
        return counts.astype(np.float64)

    def and_then(self, codes: Codes, times: Floats | None, utc_offsets: Floats | None) -> Recent:
        held = (self._codes, self._times, self._utc_offsets, self.timeline)
        return Recent(self.graph, *held, codes, times, utc_offsets, self.rows)

    def remember(self, codes: Codes, times: Floats | None, utc_offsets: Floats | None) -> None:
        _remember(self._codes, codes, self.rows)
        if times is not None and utc_offsets is not None:
            _remember(self._times, times, self.rows)
            _remember(self._utc_offsets, utc_offsets, self.rows)
            self.timeline.remember(times, utc_offsets, self.rows)
        self.rows += codes.shape[1]

    def remember_as_latest(self, codes: Codes) -> None:
        _remember(self._codes, codes, self.rows - codes.shape[1])
