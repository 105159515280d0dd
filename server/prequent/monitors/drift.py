"""The test of mechanisms on a stream whose rows are not independent.

There every table drifts, and evidence of some change is always at hand. So evidence fades here, and
must beat the most that the same mechanism has lately shown. Its tables are counts over two sliding
windows of the recent rows, so they can be rebuilt at any time and are never stored.
"""

import numpy as np

from prequent.encoding.design import Design
from prequent.encoding.recent import Recent
from prequent.mechanisms.base import NEVER
from prequent.monitors import swaps
from prequent.monitors.base import Learned, Monitor
from prequent.monitors.finding import MECHANISM, Finding
from prequent.network.compiled import Codes, Floats, Integers, lean_kernel, subroutine
from prequent.options import Options
from prequent.state.component import Match
from prequent.state.fields import Array, Field, Follows, Seen, Value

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

_CALM_CHECKED_EVERY = 8_192
_LONG_CALM = 10_000
"""On a drifting stream, a mechanism's ordinary evidence counts only after so many calm rows."""
_SUDDEN = 500
_STREAK_GAP, _DRIFTING_STREAK, _DRIFTING_INCIDENTS = 2_500, 4, 6


class DriftMonitor(Monitor):
    def __init__(self, design: Design, options: Options, threshold: float) -> None:
        super().__init__(design, options, threshold)
        self.is_drifting = False
        self._streaks = np.zeros(len(design.coders), np.int64)
        """How many times running each mechanism's evidence has crossed soon after its last."""
        self._windows: Windows | None = None
        self._start_tests()

    def _start_tests(self) -> None:
        self._state = np.zeros((len(self._streaks), _TESTS, 6))
        self._state[..., _FOUND_AT] = -np.inf
        self._swaps = swaps.new_state(len(self._streaks))

    def fields(self) -> dict[str, Field]:
        def field(at: int) -> Field:
            return Array(self._state, np.s_[..., at], Follows.FAMILY, marker=-np.inf)

        names = ("evidence", "onsets", "peaks", "last_peaks", "usual_peaks", "found_at")
        sizes = np.array(self.design.graph.sizes[: len(self._streaks)])
        return {
            "is_drifting": Value(self, "is_drifting", bool),
            "streaks": Array(self._streaks, follows=Follows.NAME, high=Seen.ROWS),
            **{name: field(at) for at, name in enumerate(names)},
            **swaps.declare(self._swaps, sizes),
        }

    def copy(self) -> "DriftMonitor":
        clone = super().copy()
        clone._windows = None
        return clone

    def keep_learned(self, donor: "DriftMonitor", match: Match) -> None:
        if donor.is_drifting:
            super().keep_learned(donor, match)

    def keep_account(self, earlier: "DriftMonitor", match: Match) -> None:
        super().keep_account(earlier, match)
        self.is_drifting = earlier.is_drifting or self.design.follows_itself

    @property
    def unreported_gap(self) -> int:
        return _LONG_CALM * self.is_drifting

    def next_pause(self, row: int) -> int:
        return row + _CALM_CHECKED_EVERY - row % _CALM_CHECKED_EVERY if self.is_drifting else NEVER

    def test_forecasts(self, learned: Learned) -> list[Finding]:
        recent = learned.recent
        if not self.is_drifting:
            return []
        if self._windows is None or self._windows.graph is not recent.graph:
            self._windows = Windows(self.design, recent)
            self._windows.refill(recent, recent.first_row)
        span = (recent.first_row, recent.stop)
        return self._windows.advance(self._state, self._swaps, recent, *span, self.threshold)

    def note_crossing(
        self, crossing: Finding, incidents: int | None, recent: Recent
    ) -> list[Finding]:
        """If it shows that the stream drifts, the findings in the rest of the block.

        `incidents` counts the recent ones, and is None among rows that are not scored.
        """
        if self.is_drifting:
            return []
        streaks, node = self._streaks, crossing.node
        streaks[node] = streaks[node] + 1 if crossing.gap < _STREAK_GAP else 1
        if incidents is None:
            self.is_drifting = bool(streaks.sum() >= 2)
        else:
            self.is_drifting = bool(
                streaks[node] >= _DRIFTING_STREAK or incidents >= _DRIFTING_INCIDENTS
            )
        if not self.is_drifting:
            return []
        self._start_tests()
        self._windows, tests = Windows(self.design, recent), (self._state, self._swaps, recent)
        # The recent rows show what is usual.
        self._windows.advance(*tests, recent.earliest(crossing.row), crossing.row + 1, np.inf)
        return self._windows.advance(*tests, crossing.row + 1, recent.stop, self.threshold)

    def explains(self, crossing: Finding) -> bool:
        """Where rows follow the ones before, a slow change is only their usual drift."""
        is_slow = self.design.follows_itself and crossing.row - crossing.onset > _SUDDEN
        return self.is_drifting and (crossing.gap <= _LONG_CALM or is_slow)

    def end_if_calm(self, rows: int) -> None:
        if (
            self.is_drifting
            and not self.design.follows_itself
            and rows % _CALM_CHECKED_EVERY == 0
            and self._state[..., _PEAK : _USUAL + 1].max() < np.log(self.threshold)
        ):
            self.is_drifting, self._windows, self._streaks[:] = False, None, 0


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
def _bet(bet: Floats, ratio: float, row: int) -> None:
    if bet[_EVIDENCE] == 0:
        bet[_ONSET] = row
    if bet[_EVIDENCE] > 0 or ratio > 1:
        bet[_EVIDENCE] = max(bet[_EVIDENCE] * _KEPT + np.log(min(ratio, _LARGEST_RATIO)), 0.0)


@subroutine
def _is_found(bet: Floats, row: int, least: float) -> bool:
    bet[_PEAK] = max(bet[_PEAK], bet[_EVIDENCE])
    limit = max(least, _BEYOND_USUAL * bet[_USUAL])
    is_found: bool = bet[_EVIDENCE] > limit and row - bet[_FOUND_AT] > _FOUND_APART
    if is_found:
        bet[_FOUND_AT] = row
    if (row + 1) % _EPOCH == 0:
        bet[_USUAL] = max(bet[_USUAL] * _USUAL_KEPT, bet[_LAST_PEAK])
        bet[_LAST_PEAK], bet[_PEAK] = bet[_PEAK], 0.0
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
                # One bet learns the young rows. The other is against the parents.
                leaned = young[cell] + _LEAN * (0.8 * usual + 0.2 / states)
                learned = leaned / (young[totals] + _LEAN)
                ratios = (learned / guarded, (0.3 * usual + 0.7 * unlinked) / guarded)
            for test in range(len(ratios)):
                _bet(state[node, test], ratios[test], row)
            if first_links[node] < first_links[node + 1]:
                node_links = links[first_links[node] : first_links[node + 1]]
                state[node, _SWAP, _EVIDENCE], state[node, _SWAP, _ONSET] = swaps.advance(
                    pairs[node], node, node_links, codes[at], places, old, sizes, row, _KEPT
                )
                if (row + 1) % _EPOCH == 0:
                    swaps.choose_labels(pairs[node], old[end - states : end])
            for test in range(_TESTS):
                bet = state[node, test]
                if _is_found(bet, row, _BEYOND_STEADY[test] * steady):
                    events[found, 0], events[found, 1], events[found, 2] = row, node, test
                    events[found, 3] = max(bet[_ONSET], row - _EPOCH)
                    events[found, 4], found = bet[_EVIDENCE], found + 1
    return found
