"""Tests of one column's own values, whatever the graph: stuck, far out of range, or new.

A model with lags forecasts a stuck or rescaled column better than ever, so only these can see it.
"""

import numpy as np

from prequent.encoding.columns import MAX_INFERRED_STATES, Bins, Category, Coder
from prequent.encoding.design import Design
from prequent.mechanisms.base import Block
from prequent.mechanisms.dirichlet.lanes import peek
from prequent.monitors.base import Monitor
from prequent.monitors.finding import NEW_VALUE, RANGE, STUCK, Finding
from prequent.monitors.sentences import percentages
from prequent.network.cells import SET
from prequent.network.compiled import Codes, Floats, Integers, inlined, kernel, subroutine
from prequent.options import Options
from prequent.state.fields import LARGEST, Array, Field, Follows, Seen

# A column's state has the fields of each test in turn.
# Stuck. Runs are counted in aligned blocks, which makes the usual case one comparison. A block is
# even if it has one value, and the champion is the value that has had the longest run.
_BLOCK = 16
_VALUE, _IS_EVEN, _BLOCKS, _RUN_VALUE, _RUN, _RUN_EVIDENCE, _IS_STUCK, _CHAMPION = range(8)
# Even blocks in ended runs, and the longest run. Each is a pair: the champion's, and the rest's.
_EVEN, _LONGEST = 8, 10
# Range: the usual one, and that of the present spell of numbers far outside it.
_LOW, _HIGH, _FAR_LOW, _FAR_HIGH, _NUMBERS, _FAR, _FAR_SINCE, _FAR_EVIDENCE, _IS_FAR = range(12, 21)
_FAR_AT = 21
# New values. A value is young for `_YOUTH` rows from its first. Each rate has its own evidence.
_AGED, _YOUNG, _YOUNG_HITS, _YOUNG_SINCE, _YOUNG_AT, _YOUNG_EVIDENCE = range(22, 28)
_WIDTH = _YOUNG_EVIDENCE + 2

Events = list[tuple[float, ...]]
"""Each has the arguments of `_note`, as floats."""
_STUCK, _UNSTUCK, _OUT, _BACK, _NEW = range(5)

# The columns of `roles`.
_ROW_OF_NUMBERS, _IS_BINNED, _OTHER = range(3)

_BEYOND_ALL = 1e160
_SETTLING = 200
_FAR_SPANS = 0.5
_FAR_FOR, _FAR_AGAINST = 2.0, -0.35
"""The log evidence from a number that is far out, and from one that is not."""
_FAR_ADOPTED_AFTER = 2_000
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
    "longest_runs": slice(_LONGEST, _LOW),
    "range": slice(_LOW, _FAR_LOW),
    "far_range": slice(_FAR_LOW, _NUMBERS),
    "numbers": _NUMBERS,
    "far": _FAR,
    "far_since": _FAR_SINCE,
    "far_evidence": _FAR_EVIDENCE,
    "is_far": _IS_FAR,
    "far_at": _FAR_AT,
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
        state[:, _LOW], state[:, [_HIGH, _YOUNG_AT]] = _BEYOND_ALL, -_BEYOND_ALL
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
            if column[_RUN_EVIDENCE] > limit and column[_RUN] > 2 * _longest_run(column) + 1:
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
def _range(
    column: Floats, numbers: Floats, first_row: int, node: int, limit: float, events: Events
) -> None:
    for at in range(len(numbers)):
        number, row = numbers[at], float(first_row + at)
        if np.isnan(number):
            continue
        column[_NUMBERS] += 1
        slack = _FAR_SPANS * (column[_HIGH] - column[_LOW])
        if (
            column[_NUMBERS] > _SETTLING
            and not column[_LOW] - slack <= number <= column[_HIGH] + slack
        ):
            if column[_FAR_EVIDENCE] == 0:
                column[_FAR], column[_FAR_SINCE], column[_FAR_LOW], column[_FAR_HIGH] = (
                    0.0,
                    row,
                    number,
                    number,
                )
            column[_FAR_LOW], column[_FAR_HIGH] = (
                min(column[_FAR_LOW], number),
                max(column[_FAR_HIGH], number),
            )
            column[_FAR], column[_FAR_AT] = column[_FAR] + 1, row
            column[_FAR_EVIDENCE] = min(column[_FAR_EVIDENCE] + _FAR_FOR, 2 * limit)
            if column[_FAR_EVIDENCE] > limit and not column[_IS_FAR]:
                column[_IS_FAR] = 1.0
                onset, evidence = column[_FAR_SINCE], column[_FAR_EVIDENCE]
                _note(events, row, node, _OUT, onset, column[_FAR], evidence, number)
        elif column[_FAR_EVIDENCE] == 0:
            column[_LOW], column[_HIGH] = min(column[_LOW], number), max(column[_HIGH], number)
            continue
        else:
            column[_FAR_EVIDENCE] = max(column[_FAR_EVIDENCE] + _FAR_AGAINST, 0.0)
        lasted = row - column[_FAR_SINCE]
        if column[_FAR_EVIDENCE] == 0 or lasted > _FAR_ADOPTED_AFTER:
            if column[_IS_FAR]:
                _note(events, row, node, _BACK, column[_FAR_AT] + 1, 0.0, 0.0, 0.0)
            # A brief spike or a lasting move widens the range. A repaired fault does not.
            if lasted < _SETTLING or lasted > _FAR_ADOPTED_AFTER:
                column[_LOW] = min(column[_LOW], column[_FAR_LOW])
                column[_HIGH] = max(column[_HIGH], column[_FAR_HIGH])
            column[_FAR_EVIDENCE] = column[_IS_FAR] = 0.0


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
        if roles[node, _IS_BINNED]:
            _runs(column, numbers[measured], (-np.inf, np.nan), first_row, node, limit, events)
        else:
            no_values = (0.0, float(roles[node, _OTHER]))
            _runs(column, codes[node], no_values, first_row, node, limit, events)
        if measured >= 0:
            _range(column, numbers[measured], first_row, node, np.log(limit), events)
        if roles[node, _OTHER] >= 0:
            _novelty(column, births[node], codes[node], first_row, node, limit, events)
    return events


def _roles_of(design: Design) -> Integers:
    measured = {name: row for row, name in enumerate(design.measured)}
    roles = [
        (
            measured.get(coder.name, -1),
            isinstance(coder, Bins),
            len(coder.values) if isinstance(coder, Category) and coder.is_open else -1,
        )
        for coder in design.coders
    ]
    return np.array(roles, np.int64)


def _finding(event: tuple[float, ...], coders: tuple[Coder, ...]) -> Finding | None:
    *whole, evidence, detail = event
    row, node, what, onset, hits = map(int, whole)
    if what in (_UNSTUCK, _BACK):
        return Finding(row, node, STUCK if what == _UNSTUCK else RANGE, onset, 0.0, has_ended=True)
    coder, rows = coders[node], row + 1 - onset
    is_code = isinstance(coder, Category) and what != _OUT
    if is_code and detail >= SET:
        return None  # someone is holding it there on purpose
    value = coder.states[int(detail)] if is_code else f"{detail:.6g}"
    if what == _STUCK:
        summary = (
            f"{coder.name} has been stuck at {value} since about row {onset:,}: {rows:,} rows "
            f"running, where such runs had been shorter than {(hits + 2) * _BLOCK:,}."
        )
        return Finding(row, node, STUCK, onset, evidence, summary, 1.0)
    share = f"{hits:,} of {rows:,} rows since ({percentages(hits / rows, 0)[0]})"
    if what == _OUT:
        summary = f"{coder.name} left its range near row {onset:,}: it was far outside, "
        summary += f"as at {value}, in {share}."
        return Finding(row, node, RANGE, onset, evidence, summary, hits / rows)
    summary = (
        f"{coder.name} took new values near row {onset:,}: one such as {value} came in {share}."
    )
    return Finding(row, node, NEW_VALUE, onset, evidence, summary, hits / rows)
