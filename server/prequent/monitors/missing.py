"""Notice when a column's blank rate changes.

Blanks come in runs, so each cell is judged given whether the one above it was blank. Each bet
multiplies the odds of a blank, against counts that never forget.
"""

import numpy as np

from prequent.encoding.design import Design
from prequent.mechanisms.base import Block
from prequent.mechanisms.dirichlet import lanes
from prequent.monitors.base import Monitor
from prequent.monitors.finding import MISSING, Finding
from prequent.network.compiled import Codes, Floats, Integers, inlined, lean_kernel
from prequent.options import Options
from prequent.state.fields import LARGEST, Array, Field, Follows, Seen

_ODDS = np.array([1 / 200, 1 / 4, 1 / 1.35, 1.35, 2.5, 8.0, 60.0, 2000.0])
_BETS, _FIRST_RISING = lanes.WIDTH, 3
# A column's state. The counts are of [above is blank][this is blank], since the last restart.
_COUNTS, _RUN, _WAS_BLANK, _SINCE, _BLANKS, _BLANKS_AT_RESTART = 0, 4, 5, 6, 7, 8
_LAST_CROSSING, _PATIENCE = 9, 10
# For each bet: its evidence, the row where that last left 1, and the blanks before that row.
_EVIDENCE, _ONSET, _BLANKS_AT_ONSET, _WIDTH = range(16, 48, _BETS)

_SETTLING_ROWS = 100
_LONG_RUN = 64.0
_LONG_AGO = -1e15
# Crossings closer together than a column's patience are one spell. It grows while they go on.
_SHORTEST_PATIENCE, _LONGEST_PATIENCE = 250.0, 16_000.0


class MissingMonitor(Monitor):
    def __init__(self, design: Design, options: Options, threshold: float) -> None:
        super().__init__(design, options, threshold)
        self._state = state = np.zeros((len(design.coders), _WIDTH))
        state[:, _EVIDENCE:_ONSET] = 1.0
        state[:, _LAST_CROSSING], state[:, _PATIENCE] = _LONG_AGO, _SHORTEST_PATIENCE

    def fields(self) -> dict[str, Field]:
        def field(at: int | slice, low: float = 0, high: float | Seen = Seen.ROWS) -> Field:
            return Array(self._state, np.s_[:, at], Follows.NAME, low=low, high=high)

        return {
            "counts": field(slice(_COUNTS, _RUN)),
            "run": field(_RUN),
            "was_blank": field(_WAS_BLANK, high=1),
            "since": field(_SINCE),
            "blanks": field(_BLANKS),
            "blanks_at_restart": field(_BLANKS_AT_RESTART),
            "last_crossing": field(_LAST_CROSSING, low=_LONG_AGO),
            "patience": field(_PATIENCE, high=LARGEST),
            "evidence": field(slice(_EVIDENCE, _ONSET), high=LARGEST),
            "onsets": field(slice(_ONSET, _BLANKS_AT_ONSET)),
            "blanks_at_onsets": field(slice(_BLANKS_AT_ONSET, _WIDTH)),
        }

    @property
    def blanks(self) -> Floats:
        """How many each column has had."""
        return self._state[:, _BLANKS]

    def test_values(self, block: Block, first_row: int) -> list[Finding]:
        state, codes, is_awake = self._state, block.codes, self.blanks > 0
        if block.has_blanks:
            is_awake |= codes[: len(state)].min(axis=1) < 0
        columns, start, findings = is_awake.nonzero()[0], 0, []
        threshold = self.threshold * _BETS
        while (
            len(columns)
            and (start := _advance(state, columns, codes, start, first_row, threshold)) >= 0
        ):
            findings += _settle(state, self.design.graph.names, first_row + start - 1, threshold)
        return findings


@inlined
def _bet(column: Floats, is_blank: bool, chance: float, guard: float, row: int) -> lanes.Lanes:
    evidence, odds = lanes.load(column, _EVIDENCE), lanes.load(_ODDS, 0)
    for field, now in ((_ONSET, float(row)), (_BLANKS_AT_ONSET, column[_BLANKS])):
        lanes.store(column, field, lanes.where_above(evidence, 1.0, lanes.load(column, field), now))
    stake = lanes.where_above(is_blank, 0.0, odds, 1.0) * guard
    evidence = lanes.maximum(evidence, 1.0) * (stake / lanes.multiply_add(odds - 1.0, chance, 1.0))
    lanes.store(column, _EVIDENCE, evidence)
    return evidence


@lean_kernel
def _advance(
    state: Floats, columns: Integers, codes: Codes, start: int, first_row: int, threshold: float
) -> int:
    """Take rows from `start` until some evidence crosses. Returns the next row to take, or -1."""
    for at in range(start, codes.shape[1]):
        crossed, row = False, first_row + at
        for node in columns:
            column, is_blank = state[node], codes[node, at] < 0
            if column[_BLANKS] == 0:
                # Until its first blank a column is not looked at, and gathers no evidence.
                if not is_blank:
                    continue
                column[_COUNTS] = row - column[_SINCE]
            above = int(column[_WAS_BLANK])
            context, opposite = _COUNTS + 2 * above, _COUNTS + 2 - 2 * above
            seen, is_settled = (
                column[context] + column[context + 1],
                row - column[_SINCE] >= _SETTLING_ROWS,
            )
            # A run of the rarer kind must not excuse itself. So it has none of the guard that
            # mechanisms have, and is counted only when it ends or doubles all such runs so far.
            is_rarer = is_settled & (seen < column[opposite] + column[opposite + 1])
            if is_settled:
                guard = 1.0 if is_rarer else 1.0 - 0.5 / (column[context + is_blank] + 1.0)
                evidence = _bet(
                    column, is_blank, (column[context + 1] + 0.5) / (seen + 1.0), guard, row
                )
                crossed |= lanes.any_above(evidence, threshold)
            goes_on = is_blank == above
            run = column[_RUN] + goes_on
            is_held = is_rarer & goes_on & (run <= max(column[context + above], _LONG_RUN))
            column[context + above] += 0.0 if is_held else run
            column[context + 1 - above] += not goes_on
            column[_RUN], column[_WAS_BLANK] = run if is_held else 0.0, is_blank
            column[_BLANKS] += is_blank
        if crossed:
            return at + 1
    return -1


def _settle(state: Floats, names: tuple[str, ...], row: int, threshold: float) -> list[Finding]:
    """Restart the columns that crossed. Those well on the same way share their alert."""
    findings = []
    for way in (slice(0, _FIRST_RISING), slice(_FIRST_RISING, None)):
        evidence = state[:, _EVIDENCE:_ONSET][:, way]
        strongest = evidence.max(axis=1)
        if strongest.max() <= threshold:
            continue
        moved = sorted(
            np.flatnonzero(strongest > threshold**0.5), key=lambda n: (-strongest[n], names[n])
        )
        fresh = [n for n in moved if row - state[n, _LAST_CROSSING] > state[n, _PATIENCE]]
        if fresh and strongest[fresh[0]] > threshold:
            bet = way.start + int(evidence[fresh[0]].argmax())
            others = tuple(sorted(names[node] for node in fresh[1:]))
            findings.append(_explain(state[fresh[0]], bet, int(fresh[0]), others, row))
        else:
            moved = [node for node in moved if node not in fresh]
        for node in moved:
            column = state[node]
            factor = 4.0 if row - column[_LAST_CROSSING] < 16 * column[_PATIENCE] else 0.5
            column[_PATIENCE] = min(
                max(column[_PATIENCE] * factor, _SHORTEST_PATIENCE), _LONGEST_PATIENCE
            )
            column[_COUNTS : _RUN + 1], column[_EVIDENCE:_ONSET] = 0.0, 1.0
            column[_LAST_CROSSING], column[_SINCE], column[_BLANKS_AT_RESTART] = (
                row,
                row + 1,
                column[_BLANKS],
            )
    return findings


def _explain(column: Floats, bet: int, node: int, others: tuple[str, ...], row: int) -> Finding:
    onset, earlier = int(column[_ONSET + bet]), column[_BLANKS_AT_ONSET + bet]
    usual = float((earlier - column[_BLANKS_AT_RESTART]) / (onset - column[_SINCE]))
    evidence, blanks = float(np.log(column[_EVIDENCE + bet])), int(column[_BLANKS] - earlier)
    return Finding(row, node, MISSING, onset, evidence, others, hits=blanks, usual=usual)
