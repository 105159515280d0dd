"""Bets on a table that wanders, where evidence of some change is always at hand.

So evidence fades here, and must pass the bar that its usual peak sets. The tables are counts over
two sliding windows of the recent rows, so they can be rebuilt at any time and are never stored.
"""

import numpy as np

from prequent.encoding.columns import Bins
from prequent.encoding.design import Design
from prequent.encoding.order import is_unordered
from prequent.encoding.recent import Recent
from prequent.mechanisms.bars import GROSS, MOST_RISE, caution
from prequent.monitors import swaps
from prequent.monitors.finding import MECHANISM, Finding
from prequent.network.compiled import Codes, Floats, Integers, lean_kernel, subroutine
from prequent.state.fields import Array, Field, Follows, Seen

# For each bet: the faded evidence, the row it last left 0, the peaks of this epoch and the last,
# and the usual peak. After the bets come the row of the alarm, and the reference's first row.
_EVIDENCE, _ONSET, _PEAK, _LAST_PEAK, _USUAL, _FIELDS = range(6)
_NEW_TABLE, _NO_PARENTS, _SWAP, _BETS = range(4)
_RAISED_AT, _SINCE = range(2)

YOUNG_ROWS = 256
"""The reference leaves these out, or it would learn a fault before it was found."""
_KEPT = 0.5 ** (1 / 150)
_USUAL_KEPT = 0.5 ** (YOUNG_ROWS / 20_000)
_LEAN = 8.0
_BEYOND_USUAL = 2.0
"""Less than for numbers, since a row can win only so much here, and peaks vary less."""
_BEYOND_SURE = (2.0, 1.25, 1.25)
_FOR_NUMBERS = (np.inf, 1.25, np.inf)
"""Bins show that a number has turned to noise. Its other changes are left to its regression."""
_NOISY_ROWS, _NOISIER = 48, 1.15


def new_state(columns: int) -> Floats:
    state = np.zeros((columns, _BETS + 1, _FIELDS))
    state[:, _BETS, _RAISED_AT] = -1
    return state


def declare(state: Floats) -> dict[str, Field]:
    names = ("evidence", "onsets", "peaks", "last_peaks", "usual_peaks")
    fields = {name: np.s_[:, :_BETS, at] for at, name in enumerate(names)}
    return {
        **{name: Array(state, at, Follows.FAMILY) for name, at in fields.items()},
        "raised_at": Array(state, np.s_[:, _BETS, _RAISED_AT], Follows.FAMILY, low=-1),
        "since": Array(state, np.s_[:, _BETS, _SINCE], Follows.FAMILY, high=Seen.ROWS),
    }


class WanderingTable:
    """The places of the recent rows in each table that a column is in, and their counts."""

    def __init__(
        self, design: Design, node: int, recent: Recent, state: Floats, pairs: Floats
    ) -> None:
        graph, self._node, self._state, self._pairs = recent.graph, node, state, pairs
        self._families = sorted(design.families_of(node), key=lambda family: family != node)
        self._lag, self._links = design.lag_of(node), swaps.link(design, node, self._families)
        # A table here has one more column, for the totals, and one more row, for the marginal.
        cells = [(graph.sizes[n] + 1) * (graph.configurations(n) + 1) for n in self._families]
        places, starts = np.full((recent.size, len(cells), 2), -1), np.cumsum([0, *cells])
        sizes = np.array([graph.sizes[family] for family in self._families])
        self._is_number = isinstance(design.coders[node], Bins)
        self._margins = np.array(_FOR_NUMBERS if self._is_number else _BEYOND_SURE)
        self._windows = (places, np.zeros((2, starts[-1])), starts, sizes)

    def begin(self, recent: Recent, onset: int, stop: int, threshold: float) -> list[Finding]:
        """Learn the usual peaks from the rows before `onset`, and judge those from there on."""
        start, state = recent.earliest(stop - 1), self._state
        state[:], self._pairs[:] = new_state(1)[0], swaps.new_state(1)[0]
        state[_BETS, _SINCE], onset = start, max(onset, start)
        self.advance(recent, start, onset, np.inf)
        state[:_BETS, _USUAL] = state[:_BETS, _PEAK:].max(axis=1)
        self.advance(recent, onset, stop - 1, np.inf)
        return self.advance(recent, stop - 1, stop, threshold)

    def refill(self, recent: Recent, row: int) -> None:
        """Count the rows before `row`, which have been tested already."""
        start = min(max(recent.earliest(row - 1), int(self._state[_BETS, _SINCE])), row)
        _refill(*self._windows, self._cells(recent, start, row), start)

    def advance(self, recent: Recent, start: int, stop: int, threshold: float) -> list[Finding]:
        labels = recent.read([self._node, self._lag or self._node], start, stop)
        events = np.empty((2 + (stop - start) // YOUNG_ROWS, 4))
        cells, sure = self._cells(recent, start, stop), self._margins * np.log(threshold)
        found = _advance(
            self._state,
            self._pairs,
            *self._windows,
            self._links,
            cells,
            labels,
            start,
            sure,
            events,
        )
        return [
            Finding(
                int(row),
                self._node,
                MECHANISM,
                int(onset),
                evidence,
                is_dated=bet == _SWAP,
                amid_wander=True,
            )
            for row, bet, onset, evidence in events[:found].tolist()
            if not self._is_number or self._lost_its_order(recent, int(onset), int(row) + 1)
        ]

    def _lost_its_order(self, recent: Recent, onset: int, stop: int) -> bool:
        start = max(onset - YOUNG_ROWS, recent.earliest(stop - 1))
        [codes] = recent.read([self._node], start, stop)
        before, after = np.split(codes, [onset - start])
        switches = [np.count_nonzero(np.diff(each)) / max(len(each), 1) for each in (before, after)]
        return is_unordered(after[-_NOISY_ROWS:]) and bool(switches[1] > _NOISIER * switches[0])

    def _cells(self, recent: Recent, start: int, stop: int) -> Integers:
        return np.stack([recent.cells(family, start, stop) for family in self._families], axis=1)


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
    oldest, ageing = ring[row % len(ring)], ring[(row - YOUNG_ROWS) % len(ring)]
    latest, young, old = ring[(row - 1) % len(ring)], counts[0], counts[1]
    for family in range(len(cells)):
        end, states, cell = starts[family + 1] - 1, sizes[family], cells[family]
        _count(young, latest[family], end, 1.0)
        _count(old, oldest[family], end, -1.0)
        _count(young, ageing[family], end, -1.0)
        _count(old, ageing[family], end, 1.0)
        oldest[family, 0] = starts[family] + cell + cell // states if cell >= 0 else -1
        oldest[family, 1] = starts[family] + cell // states * (states + 1) + states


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
        bet[_EVIDENCE] = max(bet[_EVIDENCE] * _KEPT + np.log(min(ratio, swaps.LARGEST_RATIO)), 0.0)


@subroutine
def _bar(state: Floats, bet: int, sure: Floats) -> float:
    return float(max(sure[bet], _BEYOND_USUAL * state[bet, _USUAL]))


@subroutine
def _end_alarm(state: Floats, pairs: Floats, sure: Floats) -> bool:
    """As for numbers, a fault leaves the bars as they were. Says whether it still goes on."""
    is_fault = goes_on = False
    for bet in range(_BETS):
        bar = _bar(state, bet, sure)
        is_fault |= state[bet, _PEAK] > GROSS * bar
        goes_on |= state[bet, _EVIDENCE] > max(bar, state[bet, _PEAK] / GROSS)
    for bet in range(_BETS):
        if not is_fault:
            most = _bar(state, bet, sure) * MOST_RISE / _BEYOND_USUAL
            state[bet, _USUAL] = max(state[bet, _USUAL], min(state[bet, _PEAK], most))
        state[bet, _EVIDENCE] = state[bet, _PEAK] = state[bet, _LAST_PEAK] = 0.0
    swaps.forget(pairs)
    state[_BETS, _RAISED_AT] = -1
    return goes_on and is_fault


@subroutine
def _forget_old_rows(ring: Integers, old: Floats, row: int) -> None:
    for cell in range(len(old)):
        old[cell] = 0.0
    for age in range(YOUNG_ROWS, len(ring)):
        for family in range(ring.shape[1]):
            ring[(row - age) % len(ring), family, 0] = -1


@lean_kernel
def _advance(
    state: Floats,
    pairs: Floats,
    ring: Integers,
    counts: Floats,
    starts: Integers,
    sizes: Integers,
    links: Integers,
    cells: Integers,
    labels: Codes,
    first_row: int,
    sure: Floats,
    events: Floats,
) -> int:
    """Write each finding's row, bet, onset and evidence to `events`, and say how many came."""
    found, young, old, alarm = 0, counts[0], counts[1], state[_BETS]
    end, states = starts[1] - 1, sizes[0]
    for at in range(len(cells)):
        row = first_row + at
        _slide(ring, counts, starts, sizes, cells[at], row)
        places = ring[row % len(ring)]
        cell, totals, ratios = places[0, 0], places[0, 1], (1.0, 1.0)
        if cell >= 0:
            guarded = (old[cell] + 1) / (old[totals] + 1)
            usual = (old[cell] + 1 / states) / (old[totals] + 1)
            unlinked = (old[end - totals + cell] + 1 / states) / (old[end] + 1)
            leaned = young[cell] + _LEAN * (0.8 * usual + 0.2 / states)
            learned = leaned / (young[totals] + _LEAN)
            ratios = (learned / guarded, (0.3 * usual + 0.7 * unlinked) / guarded)
        _bet(state[_NEW_TABLE], ratios[0], row)
        _bet(state[_NO_PARENTS], ratios[1], row)
        state[_SWAP, _EVIDENCE], state[_SWAP, _ONSET] = swaps.advance(
            pairs, links, labels[0, at], labels[1, at], places, old, sizes, row, _KEPT
        )
        young_reference = caution(row - alarm[_SINCE] - YOUNG_ROWS, YOUNG_ROWS)
        for bet in range(_BETS):
            evidence = state[bet, _EVIDENCE]
            state[bet, _PEAK] = max(state[bet, _PEAK], evidence)
            if alarm[_RAISED_AT] < 0 and evidence > _bar(state, bet, sure) * young_reference:
                alarm[_RAISED_AT], event = row, events[found]
                event[0], event[1], event[3] = row, bet, evidence
                event[2], found = max(state[bet, _ONSET], row - YOUNG_ROWS), found + 1
        if 0 <= alarm[_RAISED_AT] <= row - YOUNG_ROWS and _end_alarm(state, pairs, sure):
            _forget_old_rows(ring, old, row)  # so that a lasting fault hides no next one
            alarm[_SINCE] = row + 1 - YOUNG_ROWS
        if (row + 1) % YOUNG_ROWS == 0:
            swaps.choose_labels(pairs, old[end - states : end])
            for bet in range(_BETS * (alarm[_RAISED_AT] < 0)):
                peaks = state[bet]
                peaks[_USUAL] = max(peaks[_USUAL] * _USUAL_KEPT, peaks[_LAST_PEAK])
                peaks[_LAST_PEAK], peaks[_PEAK] = peaks[_PEAK], 0.0
    return found
