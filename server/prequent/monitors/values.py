"""Tests of one column's own values, whatever the graph: stuck, far out of range, or new.

A model with lags forecasts a stuck or rescaled column better than ever, so only these can see it.
"""

import numpy as np

from prequent.encoding.columns import MAX_INFERRED_STATES, Bins, Category, Coder
from prequent.encoding.design import Design
from prequent.mechanisms.dirichlet.lanes import peek
from prequent.monitors.finding import NEW_VALUE, RANGE, STUCK, Finding
from prequent.monitors.sentences import percentages
from prequent.network.cells import SET
from prequent.network.compiled import Codes, Floats, Integers, inlined, kernel, subroutine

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


def new_state(columns: int) -> Floats:
    state = np.zeros((columns, _WIDTH))
    state[:, _LOW], state[:, _HIGH], state[:, _YOUNG_AT] = _BEYOND_ALL, -_BEYOND_ALL, -_BEYOND_ALL
    state[:, [_RUN_VALUE, _CHAMPION]] = np.nan
    return state


def new_births(coders: tuple[Coder, ...]) -> Integers:
    """For each column that may gain states, the row at which each state first came, plus 1."""
    is_open = any(isinstance(coder, Category) and coder.is_open for coder in coders)
    return np.zeros((len(coders), MAX_INFERRED_STATES * is_open), np.int64)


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
def _end_run(own: Floats) -> None:
    run, rest = own[_RUN], int(own[_RUN_VALUE] != own[_CHAMPION])
    if rest and run > own[_LONGEST]:
        own[_EVEN + 1] += own[_EVEN]
        own[_LONGEST + 1] = max(own[_LONGEST + 1], own[_LONGEST])
        own[_CHAMPION], own[_EVEN], rest = own[_RUN_VALUE], 0.0, 0
    own[_EVEN + rest] += run
    own[_LONGEST + rest] = max(own[_LONGEST + rest], run)
    own[_RUN] = own[_RUN_EVIDENCE] = 0.0


@inlined
def _longest_run(own: Floats) -> float:
    """A column that mostly sits still, on one value after another, is judged by its record."""
    sits_still = 2 * (own[_EVEN + 1] + 1) > own[_BLOCKS] - own[_RUN] - own[_EVEN]
    return float(own[_LONGEST + (own[_RUN_VALUE] != own[_CHAMPION] and not sits_still)])


@subroutine
def _until_stuck_or_not(
    own: Floats,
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
                differing |= own[_VALUE] != first or not own[_IS_EVEN]
            own[_VALUE], own[_IS_EVEN] = first, not differing
        else:
            for row in range(_BLOCK):
                differing |= peek(values, at + row) != first
        at += _BLOCK - phase
        if at > len(values):
            break
        is_even = not differing and first >= blank_below and first != other
        was_stuck = own[_IS_STUCK]
        if own[_RUN] and not (is_even and first == own[_RUN_VALUE]):
            _end_run(own)
            own[_IS_STUCK] = 0.0
        if is_even:
            own[_RUN_VALUE] = first
            even = own[_EVEN + (first != own[_CHAMPION])] + own[_RUN]
            surprise = min((own[_BLOCKS] + 1) / (even + 0.5), 1e6)
            own[_RUN_EVIDENCE] = min(max(own[_RUN_EVIDENCE], 1.0) * surprise, 1e100)
            own[_RUN] += 1
            if own[_RUN_EVIDENCE] > limit and own[_RUN] > 2 * _longest_run(own) + 1:
                own[_IS_STUCK] = 1.0
        own[_BLOCKS] += 1
        if own[_IS_STUCK] != was_stuck:
            return at
    return -1


@inlined
def _runs(
    own: Floats,
    values: Floats | Codes,
    no_values: tuple[float, float],
    first_row: int,
    node: int,
    limit: float,
    events: Events,
) -> None:
    at = 0
    while True:
        at = _until_stuck_or_not(own, values, no_values, at, first_row, limit)
        if at < 0:
            return
        row = float(first_row + at - 1)
        if own[_IS_STUCK]:
            onset, evidence = row + 1 - own[_RUN] * _BLOCK, np.log(own[_RUN_EVIDENCE])
            _note(events, row, node, _STUCK, onset, _longest_run(own), evidence, own[_RUN_VALUE])
        else:
            _note(events, row, node, _UNSTUCK, row, 0.0, 0.0, 0.0)


@inlined
def _range(
    own: Floats, numbers: Floats, first_row: int, node: int, limit: float, events: Events
) -> None:
    for at in range(len(numbers)):
        number, row = numbers[at], float(first_row + at)
        if np.isnan(number):
            continue
        own[_NUMBERS] += 1
        slack = _FAR_SPANS * (own[_HIGH] - own[_LOW])
        if own[_NUMBERS] > _SETTLING and not own[_LOW] - slack <= number <= own[_HIGH] + slack:
            if own[_FAR_EVIDENCE] == 0:
                own[_FAR], own[_FAR_SINCE], own[_FAR_LOW], own[_FAR_HIGH] = 0.0, row, number, number
            own[_FAR_LOW], own[_FAR_HIGH] = min(own[_FAR_LOW], number), max(own[_FAR_HIGH], number)
            own[_FAR], own[_FAR_AT] = own[_FAR] + 1, row
            own[_FAR_EVIDENCE] = min(own[_FAR_EVIDENCE] + _FAR_FOR, 2 * limit)
            if own[_FAR_EVIDENCE] > limit and not own[_IS_FAR]:
                own[_IS_FAR] = 1.0
                onset, evidence = own[_FAR_SINCE], own[_FAR_EVIDENCE]
                _note(events, row, node, _OUT, onset, own[_FAR], evidence, number)
        elif own[_FAR_EVIDENCE] == 0:
            own[_LOW], own[_HIGH] = min(own[_LOW], number), max(own[_HIGH], number)
            continue
        else:
            own[_FAR_EVIDENCE] = max(own[_FAR_EVIDENCE] + _FAR_AGAINST, 0.0)
        lasted = row - own[_FAR_SINCE]
        if own[_FAR_EVIDENCE] == 0 or lasted > _FAR_ADOPTED_AFTER:
            if own[_IS_FAR]:
                _note(events, row, node, _BACK, own[_FAR_AT] + 1, 0.0, 0.0, 0.0)
            # A brief spike or a lasting move widens the range. A repaired fault does not.
            if lasted < _SETTLING or lasted > _FAR_ADOPTED_AFTER:
                own[_LOW] = min(own[_LOW], own[_FAR_LOW])
                own[_HIGH] = max(own[_HIGH], own[_FAR_HIGH])
            own[_FAR_EVIDENCE] = own[_IS_FAR] = 0.0


@inlined
def _novelty(
    own: Floats,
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
        own[_AGED] += 1
        is_young = row + 1 - births[code] < _YOUTH
        if own[_AGED] <= _YOUTH:
            continue
        if is_young or own[_YOUNG_EVIDENCE] > 1 or own[_YOUNG_EVIDENCE + 1] > 1:
            usual = (own[_YOUNG] + 1) / (own[_AGED] - _YOUTH + 1)
            if max(own[_YOUNG_EVIDENCE], own[_YOUNG_EVIDENCE + 1]) <= 1:
                own[_YOUNG_SINCE], own[_YOUNG_HITS] = row, 0.0
            own[_YOUNG_HITS] += is_young
            strongest = 0.0
            for challenger in range(len(_YOUNG_RATES)):
                rate, field, ratio = _YOUNG_RATES[challenger], _YOUNG_EVIDENCE + challenger, 0.0
                if rate >= 2 * usual:
                    ratio = rate / usual if is_young else (1 - rate) / (1 - usual)
                own[field] = max(own[field], 1.0) * min(ratio, 1e3)
                strongest = max(strongest, own[field])
            if strongest > limit:
                if row - own[_YOUNG_AT] > _YOUNG_PATIENCE:
                    onset, evidence = own[_YOUNG_SINCE], np.log(strongest)
                    _note(events, row, node, _NEW, onset, own[_YOUNG_HITS], evidence, code)
                own[_YOUNG_AT], own[_YOUNG_EVIDENCE], own[_YOUNG_EVIDENCE + 1] = row, 0.0, 0.0
        own[_YOUNG] += is_young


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
        own, measured = state[node], roles[node, _ROW_OF_NUMBERS]
        if roles[node, _IS_BINNED]:
            _runs(own, numbers[measured], (-np.inf, np.nan), first_row, node, limit, events)
        else:
            no_values = (0.0, float(roles[node, _OTHER]))
            _runs(own, codes[node], no_values, first_row, node, limit, events)
        if measured >= 0:
            _range(own, numbers[measured], first_row, node, np.log(limit), events)
        if roles[node, _OTHER] >= 0:
            _novelty(own, births[node], codes[node], first_row, node, limit, events)
    return events


def roles_of(design: Design) -> Integers:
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


def watch(
    state: Floats,
    births: Integers,
    coders: tuple[Coder, ...],
    roles: Integers,
    codes: Codes,
    numbers: Floats,
    first_row: int,
    threshold: float,
) -> list[Finding]:
    events = _advance(state, births, roles, codes, numbers, first_row, threshold)[1:]
    return [finding for event in events if (finding := _finding(event, coders))]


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
