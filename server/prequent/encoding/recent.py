"""The latest rows, to which numbers are fitted, and from which changes are dated and explained."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from prequent.encoding.columns import LARGEST_NUMBER
from prequent.encoding.design import Design
from prequent.encoding.timeline import MOST_OFFSET, Timeline
from prequent.encoding.times import on_own_clock
from prequent.network.cells import BLANK, SET, STATE_BITS
from prequent.network.compiled import Codes, Floats, Integers
from prequent.network.graph import Graph
from prequent.state.component import Component
from prequent.state.fields import LARGEST, Array, Field, require

MOST_ROWS = 4096
_MOST_CELLS = 1 << 21


def _remember(ring: NDArray[Any], latest: NDArray[Any], first_row: int) -> None:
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


class Rows(NamedTuple):
    """Some rows in order, with the rows on the last axis."""

    codes: Codes
    numbers: Floats
    """The values of the design's columns of numbers. NaN for a blank, or a cell that was set."""
    keys: Integers

    def picked(self, rows: slice | Integers) -> "Rows":
        return Rows(*(np.ascontiguousarray(part[..., rows]) for part in self.arrays))

    @property
    def arrays(self) -> list[NDArray[Any]]:
        return [self.codes, self.numbers, self.keys]


@dataclass(frozen=True)
class Recent:
    """The rings as they stood before a block of rows, and that block."""

    design: Design
    rings: Rows
    time_ring: Floats
    offset_ring: Floats
    timeline: Timeline
    block: Rows
    times: Floats | None
    utc_offsets: Floats | None
    first_row: int
    """The number of the block's first row."""

    @property
    def graph(self) -> Graph:
        return self.design.graph

    @property
    def size(self) -> int:
        return len(self.time_ring)

    @property
    def stop(self) -> int:
        return self.first_row + len(self.block.keys)

    def earliest(self, row: int) -> int:
        """The first row that a look from `row` may read, whichever block that row came in."""
        return max(row + 1 - self.size, 0)

    def rows(self, start: int, stop: int) -> Rows:
        parts = zip(self.rings.arrays, self.block.arrays, strict=True)
        return Rows(*(self._span(ring, block, ..., start, stop) for ring, block in parts))

    def times_of(self, start: int, stop: int) -> Floats | None:
        if self.times is None:
            return None
        return self._span(self.time_ring, self.times, ..., start, stop)

    def read(self, nodes: list[int], start: int, stop: int) -> Codes:
        return self._span(self.rings.codes, self.block.codes, nodes, start, stop)

    def _span(
        self, ring: NDArray[Any], block: NDArray[Any], columns: Any, start: int, stop: int
    ) -> NDArray[Any]:
        held, first = max(min(stop, self.first_row) - start, 0), start % self.size
        fresh = slice(max(start - self.first_row, 0), max(stop - self.first_row, 0))
        wrapped = ring[columns, : max(first + held - self.size, 0)]
        parts = [ring[columns, first : first + held], wrapped, block[columns, fresh]]
        return np.ascontiguousarray(np.concatenate(parts, axis=-1))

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
    """Rings of codes, numbers, keys and times. A row's place in them follows from its number."""

    def __init__(self, design: Design, rows: int) -> None:
        self.design, self.rows, nodes = design, rows, len(design.graph.names)
        self.size = max(min(MOST_ROWS, _MOST_CELLS // nodes), 1024)
        self._codes: Codes = np.full((nodes, self.size), BLANK, np.int16)
        self._numbers = np.full((len(design.number_nodes), self.size), np.nan)
        self._keys = np.zeros(self.size, np.int64)
        self._times = np.full(self.size, np.nan)
        self._utc_offsets = np.zeros(self.size)
        self.timeline = Timeline()

    def parts(self) -> Mapping[str, Component]:
        return {"timeline": self.timeline}

    def fields(self) -> dict[str, Field]:
        oldest_first = np.arange(self.rows, self.rows + self.size) % self.size
        return {
            "codes": Array(self._codes, (slice(None), oldest_first), low=BLANK),
            "numbers": Array(
                self._numbers,
                (slice(None), oldest_first),
                low=-LARGEST_NUMBER,
                high=LARGEST_NUMBER,
                marker=np.nan,
            ),
            "keys": Array(self._keys, oldest_first, low=-LARGEST),
            "times": Array(self._times, oldest_first, low=-LARGEST, marker=np.nan),
            "utc_offsets": Array(
                self._utc_offsets, oldest_first, low=-MOST_OFFSET, high=MOST_OFFSET
            ),
        }

    def validate(self, rows: int) -> None:
        is_state = self.design.graph.sizes > (self._codes.T & STATE_BITS)
        require(
            (is_state | (self._codes.T == BLANK)).all(),
            "a recent row has a state that its column lacks",
        )

    def roll_back(self, past: "RecentRows", present: "RecentRows") -> None:
        """The rows from before the unlearned ones stand in for them."""
        for ring, kept in zip(self.rings.arrays, past.rings.arrays, strict=True):
            _remember(ring, np.roll(kept, -past.rows, axis=-1), self.rows - past.size)
        rings = ((self._times, present._times), (self._utc_offsets, present._utc_offsets))
        for ring, kept in rings:
            _remember(ring, np.roll(kept, -self.rows), self.rows - present.size)

    @property
    def rings(self) -> Rows:
        return Rows(self._codes, self._numbers, self._keys)

    def latest(self) -> Codes:
        """Oldest first."""
        return np.roll(self._codes, -self.rows, axis=1)

    def counts(self, node: int) -> Floats:
        """How often each state of a node came."""
        codes = self._codes[node]
        counts = np.bincount(
            codes[codes >= 0] & STATE_BITS, minlength=self.design.graph.sizes[node]
        )
        return counts.astype(np.float64)

    def times_at(self, rows: Integers) -> tuple[Floats, Floats]:
        """Some rows' times, or NaN, and offsets from UTC. Older ones are estimates."""
        times, utc_offsets = self.timeline.estimates(rows, self.rows)
        places = rows % self.size
        is_held = (rows >= max(self.rows - self.size, 0)) & (rows < self.rows)
        is_held &= np.isfinite(self._times[places])
        return (
            np.where(is_held, self._times[places], times),
            np.where(is_held, self._utc_offsets[places], utc_offsets),
        )

    def and_then(self, block: Rows, times: Floats | None, utc_offsets: Floats | None) -> Recent:
        held = (self.rings, self._times, self._utc_offsets, self.timeline)
        return Recent(self.design, *held, block, times, utc_offsets, self.rows)

    def remember(self, recent: Recent) -> None:
        """Take in its block."""
        for ring, latest in zip(self.rings.arrays, recent.block.arrays, strict=True):
            _remember(ring, latest, self.rows)
        if recent.times is not None and recent.utc_offsets is not None:
            _remember(self._times, recent.times, self.rows)
            _remember(self._utc_offsets, recent.utc_offsets, self.rows)
            self.timeline.remember(recent.times, recent.utc_offsets, self.rows)
        self.rows = recent.stop

    def remember_as_latest(self, codes: Codes) -> None:
        _remember(self._codes, codes, self.rows - codes.shape[1])
