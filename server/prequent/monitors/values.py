"""Tests of one column's own values, whatever the graph: stuck, or new.

A model with lags forecasts a stuck column better than ever, so only these can see it.
"""

import numpy as np

from prequent.encoding.columns import MAX_INFERRED_STATES, Category, Coder
from prequent.encoding.design import Design
from prequent.mechanisms.base import Block
from prequent.mechanisms.dirichlet.lanes import peek
from prequent.monitors.base import Monitor
from prequent.monitors.finding import NEW_VALUE, STUCK, Finding
from prequent.network.cells import SET
from prequent.network.compiled import Codes, Floats, Integers, inlined, kernel, subroutine
from prequent.options import Options
from prequent.state.fields import LARGEST, Array, Field, Follows, Seen

# A column's state has the fields of each test in turn.
# Stuck. Runs are counted in aligned blocks, which makes the usual case one comparison. A block is
# even if it has one value, and the champion is the value that has had the longest run.
_BLOCK, _BEYOND_RECORD = 16, 3
_VALUE, _IS_EVEN, _BLOCKS, _RUN_VALUE, _RUN, _RUN_EVIDENCE, _IS_STUCK, _CHAMPION = range(8)
# Even blocks in ended runs, and the longest run. Each is a pair: the champion's, and the rest's.
_EVEN, _LONGEST = 8, 10
# New values. A value is young for `_YOUTH` rows from its first. Each rate has its own evidence.
_AGED, _YOUNG, _YOUNG_HITS, _YOUNG_SINCE, _YOUNG_AT, _YOUNG_EVIDENCE = range(12, 18)
_WIDTH = _YOUNG_EVIDENCE + 2

Events = list[tuple[float, ...]]
"""Each has the arguments of `_note`, as floats."""
_STUCK, _UNSTUCK, _NEW = range(3)

# The columns of `roles`.
_ROW_OF_NUMBERS, _OTHER = range(2)

_LONG_AGO = -1e160
_YOUTH = 512
_YOUNG_RATES = (0.4, 0.02)
_YOUNG_PATIENCE = 10_000


_STORED: dict[str, int | slice] = {
    "block_value": _VALUE,
    "is_even": _IS_EVEN,
    "blocks": _BLOCKS,
    "run_value": _RUN_VALUE,
    "run": _RUN,
    "run_evidence": _RUN_EVIDENCE,
    "is_stuck": _IS_STUCK,
    "champion": _CHAMPION,
    "even_blocks": slice(_EVEN, _LONGEST),
    "longest_runs": slice(_LONGEST, _AGED),
    "aged": _AGED,
    "young": _YOUNG,
    "young_hits": _YOUNG_HITS,
    "young_since": _YOUNG_SINCE,
    "young_at": _YOUNG_AT,
    "young_evidence": slice(_YOUNG_EVIDENCE, _WIDTH),
}


class ValuesMonitor(Monitor):
    def __init__(self, design: Design, options: Options, threshold: float) -> None:
        super().__init__(design, options, threshold)
        self._state = state = np.zeros((len(design.coders), _WIDTH))
        state[:, _YOUNG_AT] = _LONG_AGO
        state[:, [_RUN_VALUE, _CHAMPION]] = np.nan
        self._roles = _roles_of(design)
        may_grow = bool((self._roles[:, _OTHER] >= 0).any())
        self._births = np.zeros((len(state), MAX_INFERRED_STATES * may_grow), np.int64)
        """For each column that may gain states, the row at which each state first came, plus 1."""

    def fields(self) -> dict[str, Field]:
        fields: dict[str, Field] = {
            name: Array(self._state, np.s_[:, at], Follows.CODER, low=-LARGEST, marker=np.nan)
            for name, at in _STORED.items()
        }
        if self._births.size:
            fields["births"] = Array(self._births, follows=Follows.CODER, high=Seen.ROWS)
        return fields

    def widen(self, design: Design) -> None:
        self.design, self._roles = design, _roles_of(design)

    def test_values(self, block: Block, first_row: int) -> list[Finding]:
        state = (self._state, self._births, self._roles)
        events = _advance(*state, block.codes, block.numbers, first_row, self.threshold)[1:]
        return [finding for event in events if (finding := _finding(event, self.design.coders))]


@inlined
def _note(
    events: Events,
    row: float,
    node: int,
    what: int,
    onset: float,
    hits: float,
    evidence: float,
    value: float,
) -> None:
    events.append((float(row), float(node), float(what), onset, hits, evidence, float(value)))


@inlined
def _end_run(column: Floats) -> None:
    run, rest = column[_RUN], int(column[_RUN_VALUE] != column[_CHAMPION])
    if rest and run > column[_LONGEST]:
        column[_EVEN + 1] += column[_EVEN]
        column[_LONGEST + 1] = max(column[_LONGEST + 1], column[_LONGEST])
        column[_CHAMPION], column[_EVEN], rest = column[_RUN_VALUE], 0.0, 0
    column[_EVEN + rest] += run
    column[_LONGEST + rest] = max(column[_LONGEST + rest], run)
    column[_RUN] = column[_RUN_EVIDENCE] = 0.0


@inlined
def _longest_run(column: Floats) -> float:
    """A column that mostly sits still, on one value after another, is judged by its record."""
    sits_still = 2 * (column[_EVEN + 1] + 1) > column[_BLOCKS] - column[_RUN] - column[_EVEN]
    return float(column[_LONGEST + (column[_RUN_VALUE] != column[_CHAMPION] and not sits_still)])


@subroutine
def _until_stuck_or_not(
    column: Floats,
    values: Floats | Codes,
    no_values: tuple[float, float],
    at: int,
    first_row: int,
    limit: float,
) -> int:
    """Take values from `at`, up to the end of a block at which `_IS_STUCK` changes.

    Blanks make no run, and nor does "other", which stands for many values.
    """
    blank_below, other = no_values
    while at < len(values):
        phase, first, differing = (first_row + at) & (_BLOCK - 1), values[at], False
        if phase or at + _BLOCK > len(values):
            for row in range(at, min(at + _BLOCK - phase, len(values))):
                differing |= values[row] != first
            if phase:
                differing |= column[_VALUE] != first or not column[_IS_EVEN]
            column[_VALUE], column[_IS_EVEN] = first, not differing
        else:
            for row in range(_BLOCK):
                differing |= peek(values, at + row) != first
        at += _BLOCK - phase
        if at > len(values):
            break
        is_even = not differing and first >= blank_below and first != other
        was_stuck = column[_IS_STUCK]
        if column[_RUN] and not (is_even and first == column[_RUN_VALUE]):
            _end_run(column)
            column[_IS_STUCK] = 0.0
        if is_even:
            column[_RUN_VALUE] = first
            even = column[_EVEN + (first != column[_CHAMPION])] + column[_RUN]
            surprise = min((column[_BLOCKS] + 1) / (even + 0.5), 1e6)
            column[_RUN_EVIDENCE] = min(max(column[_RUN_EVIDENCE], 1.0) * surprise, 1e100)
            column[_RUN] += 1
            longest = _longest_run(column)
            # A record that stood for few rows is soon broken.
            is_long = column[_RUN] >= _BEYOND_RECORD * (longest + 1) + 1
            is_long &= column[_BLOCKS] - column[_RUN] > _BEYOND_RECORD**2 * longest
            if column[_RUN_EVIDENCE] > limit and is_long:
                column[_IS_STUCK] = 1.0
        column[_BLOCKS] += 1
        if column[_IS_STUCK] != was_stuck:
            return at
    return -1


@inlined
def _runs(
    column: Floats,
    values: Floats | Codes,
    no_values: tuple[float, float],
    first_row: int,
    node: int,
    limit: float,
    events: Events,
) -> None:
    at = 0
    while True:
        at = _until_stuck_or_not(column, values, no_values, at, first_row, limit)
        if at < 0:
            return
        row = float(first_row + at - 1)
        if column[_IS_STUCK]:
            onset, evidence = row + 1 - column[_RUN] * _BLOCK, np.log(column[_RUN_EVIDENCE])
            _note(
                events, row, node, _STUCK, onset, _longest_run(column), evidence, column[_RUN_VALUE]
            )
        else:
            _note(events, row, node, _UNSTUCK, row, 0.0, 0.0, 0.0)


@inlined
def _novelty(
    column: Floats,
    births: Integers,
    codes: Codes,
    first_row: int,
    node: int,
    limit: float,
    events: Events,
) -> None:
    for at in range(len(codes)):
        row, code = first_row + at, codes[at]
        if not 0 <= code < SET:
            continue
        if not births[code]:
            births[code] = row + 1
        column[_AGED] += 1
        is_young = row + 1 - births[code] < _YOUTH
        if column[_AGED] <= _YOUTH:
            continue
        if is_young or column[_YOUNG_EVIDENCE] > 1 or column[_YOUNG_EVIDENCE + 1] > 1:
            usual = (column[_YOUNG] + 1) / (column[_AGED] - _YOUTH + 1)
            if max(column[_YOUNG_EVIDENCE], column[_YOUNG_EVIDENCE + 1]) <= 1:
                column[_YOUNG_SINCE], column[_YOUNG_HITS] = row, 0.0
            column[_YOUNG_HITS] += is_young
            strongest = 0.0
            for bet in range(len(_YOUNG_RATES)):
                rate, field, ratio = _YOUNG_RATES[bet], _YOUNG_EVIDENCE + bet, 0.0
                if rate >= 2 * usual:
                    ratio = rate / usual if is_young else (1 - rate) / (1 - usual)
                column[field] = max(column[field], 1.0) * min(ratio, 1e3)
                strongest = max(strongest, column[field])
            if strongest > limit:
                if row - column[_YOUNG_AT] > _YOUNG_PATIENCE:
                    onset, evidence = column[_YOUNG_SINCE], np.log(strongest)
                    _note(events, row, node, _NEW, onset, column[_YOUNG_HITS], evidence, code)
                column[_YOUNG_AT], column[_YOUNG_EVIDENCE], column[_YOUNG_EVIDENCE + 1] = (
                    row,
                    0.0,
                    0.0,
                )
        column[_YOUNG] += is_young


@kernel
def _advance(
    state: Floats,
    births: Integers,
    roles: Integers,
    codes: Codes,
    numbers: Floats,
    first_row: int,
    limit: float,
) -> Events:
    events: Events = [(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)]  # gives the list its type
    for node in range(len(state)):
        column, measured = state[node], roles[node, _ROW_OF_NUMBERS]
        if measured >= 0:
            _runs(column, numbers[measured], (-np.inf, np.nan), first_row, node, limit, events)
        else:
            no_values = (0.0, float(roles[node, _OTHER]))
            _runs(column, codes[node], no_values, first_row, node, limit, events)
        if roles[node, _OTHER] >= 0:
            _novelty(column, births[node], codes[node], first_row, node, limit, events)
    return events


def _roles_of(design: Design) -> Integers:
    measured = {design.coders[node].name: row for row, node in enumerate(design.number_nodes)}
    roles = [
        (
            measured.get(coder.name, -1),
            len(coder.values) if isinstance(coder, Category) and coder.is_open else -1,
        )
        for coder in design.coders
    ]
    return np.array(roles, np.int64)


def _finding(event: tuple[float, ...], coders: tuple[Coder, ...]) -> Finding | None:
    *whole, evidence, value = event
    row, node, what, onset, hits = map(int, whole)
    if what == _UNSTUCK:
        return Finding(row, node, STUCK, onset, 0.0, has_ended=True)
    if isinstance(coders[node], Category) and value >= SET:
        return None  # someone is holding it there on purpose
    if what == _STUCK:
        return Finding(row, node, STUCK, onset, evidence, usual=(hits + 2) * _BLOCK)
    return Finding(row, node, NEW_VALUE, onset, evidence, hits=hits)
