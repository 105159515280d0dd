"""The test of mechanisms on a stream whose rows are not independent.

There every table drifts, and evidence of some change is always at hand. So evidence fades here, and
must beat the most that the same mechanism has lately shown. Its tables are counts over two sliding
windows of the recent rows, so they can be rebuilt at any time and are never stored.
"""

import numpy as np

from prequent.encoding.design import Design
from prequent.encoding.recent import Recent
from prequent.monitors import swaps
from prequent.monitors.finding import MECHANISM, Finding
from prequent.network.compiled import Codes, Floats, Integers, lean_kernel, subroutine

# For each node and test: the faded evidence, the row it last left 0, the peaks of this epoch and
# the last, the usual peak, and the last finding.
_EVIDENCE, _ONSET, _PEAK, _LAST_PEAK, _USUAL, _FOUND_AT = range(6)
_TESTS, _SWAP = 3, 2

_YOUNG_ROWS = 256  # the reference leaves these out, or it would learn a fault before it was found
_EPOCH = 256
_FOUND_APART = 2 * _EPOCH
_KEPT = 0.5 ** (1 / 150)
_USUAL_KEPT = 0.5 ** (_EPOCH / 20_000)
_LARGEST_RATIO = 20.0
_LEAN = 8.0
_BEYOND_USUAL = 2.0
_BEYOND_STEADY = (2.0, 1.25, 1.25)


def new_state(columns: int) -> Floats:
    state = np.zeros((columns, _TESTS, 6))
    state[..., _FOUND_AT] = -np.inf
    return state


def is_calm(state: Floats, threshold: float) -> bool:
    return bool(state[..., _PEAK : _USUAL + 1].max() < np.log(threshold))


class Windows:
    """Each node's places in every recent row, and their counts among the young and older rows."""

    def __init__(self, design: Design, recent: Recent) -> None:
        graph, self.graph, columns = recent.graph, recent.graph, len(design.coders)
        self.places = np.full((recent.ring.shape[1], columns, 2), -1, np.int64)
        # A table here has one more column, for the totals, and one more row, for the marginal.
        sizes = [(graph.sizes[n] + 1) * (graph.configurations(n) + 1) for n in range(columns)]
        self.starts, self.sizes = np.cumsum([0, *sizes]), np.array(graph.sizes, np.int64)
        self.counts = np.zeros((2, self.starts[-1]))
        self.links, self.first_links = swaps.link(design)

    def refill(self, recent: Recent, row: int) -> None:
        """Count the rows before `row`, which have been tested already."""
        start = recent.earliest(row - 1)
        _refill(*self._arrays, self._cells_of(recent, start, row), start)

    def advance(
        self, state: Floats, pairs: Floats, recent: Recent, start: int, stop: int, threshold: float
    ) -> list[Finding]:
        """`pairs` is the state of the test for swapped labels."""
        codes = recent.read(list(range(len(self.sizes))), start, stop).T.copy()
        cells, steady = self._cells_of(recent, start, stop), np.log(threshold)
        events = np.empty((len(state) * _TESTS * (1 + len(codes) // _FOUND_APART), 5))
        found = _advance(
            state,
            pairs,
            *self._arrays,
            self.links,
            self.first_links,
            cells,
            codes,
            start,
            steady,
            events,
        )
        return [
            Finding(int(row), int(node), MECHANISM, int(onset), value, is_dated=test == _SWAP)
            for row, node, test, onset, value in events[:found].tolist()
        ]

    @property
    def _arrays(self) -> tuple[Integers, Floats, Integers, Integers]:
        return self.places, self.counts, self.starts, self.sizes

    def _cells_of(self, recent: Recent, start: int, stop: int) -> Integers:
        nodes = range(len(self.starts) - 1)
        return np.stack([recent.cells(node, start, stop) for node in nodes], axis=1)


@subroutine
def _count(counts: Floats, place: Integers, end: int, change: float) -> None:
    """Count a cell and its totals, in a table whose marginal's totals are at `end`."""
    cell, totals = place[0], place[1]
    if cell >= 0:
        for at in (cell, totals, end - totals + cell, end):
            counts[at] += change


@subroutine
def _slide(
    ring: Integers, counts: Floats, starts: Integers, sizes: Integers, cells: Integers, row: int
) -> None:
    """Move the windows up to a row, and put its places in the ring. It is not yet counted."""
    oldest, ageing = ring[row % len(ring)], ring[(row - _YOUNG_ROWS) % len(ring)]
    latest, young, old = ring[(row - 1) % len(ring)], counts[0], counts[1]
    for node in range(len(cells)):
        end, states = starts[node + 1] - 1, sizes[node]
        _count(young, latest[node], end, 1.0)
        _count(old, oldest[node], end, -1.0)
        _count(young, ageing[node], end, -1.0)
        _count(old, ageing[node], end, 1.0)
        configuration = cells[node] // states
        oldest[node, 0] = starts[node] + cells[node] + configuration if cells[node] >= 0 else -1
        oldest[node, 1] = starts[node] + configuration * (states + 1) + states


@lean_kernel
def _refill(
    ring: Integers, counts: Floats, starts: Integers, sizes: Integers, cells: Integers, start: int
) -> None:
    for at in range(len(cells)):
        _slide(ring, counts, starts, sizes, cells[at], start + at)


@subroutine
def _bet(own: Floats, ratio: float, row: int) -> None:
    if own[_EVIDENCE] == 0:
        own[_ONSET] = row
    if own[_EVIDENCE] > 0 or ratio > 1:
        own[_EVIDENCE] = max(own[_EVIDENCE] * _KEPT + np.log(min(ratio, _LARGEST_RATIO)), 0.0)


@subroutine
def _is_found(own: Floats, row: int, least: float) -> bool:
    own[_PEAK] = max(own[_PEAK], own[_EVIDENCE])
    limit = max(least, _BEYOND_USUAL * own[_USUAL])
    is_found: bool = own[_EVIDENCE] > limit and row - own[_FOUND_AT] > _FOUND_APART
    if is_found:
        own[_FOUND_AT] = row
    if (row + 1) % _EPOCH == 0:
        own[_USUAL] = max(own[_USUAL] * _USUAL_KEPT, own[_LAST_PEAK])
        own[_LAST_PEAK], own[_PEAK] = own[_PEAK], 0.0
    return is_found


@lean_kernel
def _advance(
    state: Floats,
    pairs: Floats,
    ring: Integers,
    counts: Floats,
    starts: Integers,
    sizes: Integers,
    links: Integers,
    first_links: Integers,
    cells: Integers,
    codes: Codes,
    first_row: int,
    steady: float,
    events: Floats,
) -> int:
    """Write each finding's row, node, test, onset and evidence to `events`; say how many."""
    found, young, old = 0, counts[0], counts[1]
    for at in range(len(cells)):
        row = first_row + at
        _slide(ring, counts, starts, sizes, cells[at], row)
        places = ring[row % len(ring)]
        for node in range(len(state)):
            cell, totals = places[node, 0], places[node, 1]
            end, states, ratios = starts[node + 1] - 1, sizes[node], (1.0, 1.0)
            if cell >= 0:
                guarded = (old[cell] + 1) / (old[totals] + 1)
                usual = (old[cell] + 1 / states) / (old[totals] + 1)
                unlinked = (old[end - totals + cell] + 1 / states) / (old[end] + 1)
                # One challenger learns the young rows. The other bets against the parents.
                leaned = young[cell] + _LEAN * (0.8 * usual + 0.2 / states)
                learned = leaned / (young[totals] + _LEAN)
                ratios = (learned / guarded, (0.3 * usual + 0.7 * unlinked) / guarded)
            for test in range(len(ratios)):
                _bet(state[node, test], ratios[test], row)
            if first_links[node] < first_links[node + 1]:
                own_links = links[first_links[node] : first_links[node + 1]]
                state[node, _SWAP, _EVIDENCE], state[node, _SWAP, _ONSET] = swaps.advance(
                    pairs[node], node, own_links, codes[at], places, old, sizes, row, _KEPT
                )
                if (row + 1) % _EPOCH == 0:
                    swaps.choose_labels(pairs[node], old[end - states : end])
            for test in range(_TESTS):
                own = state[node, test]
                if _is_found(own, row, _BEYOND_STEADY[test] * steady):
                    events[found, 0], events[found, 1], events[found, 2] = row, node, test
                    events[found, 3] = max(own[_ONSET], row - _EPOCH)
                    events[found, 4], found = own[_EVIDENCE], found + 1
    return found
