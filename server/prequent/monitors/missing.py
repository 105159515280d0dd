"""Notice when a column's blank rate changes.

Blanks come in runs, so each cell is judged given whether the one above it was blank. Challengers
multiply the odds of a blank, and bet against counts that never forget.
"""

import numpy as np

from prequent.mechanisms.dirichlet import lanes
from prequent.monitors.finding import MISSING, Finding
from prequent.monitors.sentences import percentages
from prequent.network.compiled import Codes, Floats, Integers, inlined, lean_kernel

_ODDS = np.array([1 / 200, 1 / 4, 1 / 1.35, 1.35, 2.5, 8.0, 60.0, 2000.0])
_CHALLENGERS, _FIRST_RISING = lanes.WIDTH, 3
# A column's state. The counts are of [above is blank][this is blank], since the last restart.
_COUNTS, _RUN, _WAS_BLANK, _SINCE, BLANKS, _BLANKS_AT_RESTART = 0, 4, 5, 6, 7, 8
_LAST_CROSSING, _PATIENCE = 9, 10
# For each challenger: its evidence, the row where that last left 1, and the blanks before that row.
_EVIDENCE, _ONSET, _BLANKS_AT_ONSET, _WIDTH = range(16, 48, _CHALLENGERS)

_SETTLING_ROWS = 100
_LONG_RUN = 64.0
# Crossings closer together than a column's patience are one spell. It grows while they go on.
_SHORTEST_PATIENCE, _LONGEST_PATIENCE = 250.0, 16_000.0


def new_state(nodes: int) -> Floats:
    state = np.zeros((nodes, _WIDTH))
    state[:, _EVIDENCE:_ONSET] = 1.0
    state[:, _LAST_CROSSING], state[:, _PATIENCE] = -1e15, _SHORTEST_PATIENCE
    return state


def is_sound(state: Floats, rows: int) -> bool:
    """Whether so many rows could have left this state."""
    counted = np.delete(state, np.s_[_EVIDENCE:_ONSET], axis=1)
    counted[:, _PATIENCE] = 0.0
    return bool(
        np.isin(state[:, _WAS_BLANK], (0, 1)).all()  # the kernel indexes by it
        and (state >= new_state(1).clip(max=0)).all()
        and (counted <= rows).all()
    )


@inlined
def _bet(own: Floats, is_blank: bool, chance: float, guard: float, row: int) -> lanes.Lanes:
    evidence, odds = lanes.load(own, _EVIDENCE), lanes.load(_ODDS, 0)
    for field, now in ((_ONSET, float(row)), (_BLANKS_AT_ONSET, own[BLANKS])):
        lanes.store(own, field, lanes.where_above(evidence, 1.0, lanes.load(own, field), now))
    stake = lanes.where_above(is_blank, 0.0, odds, 1.0) * guard
    evidence = lanes.maximum(evidence, 1.0) * (stake / lanes.multiply_add(odds - 1.0, chance, 1.0))
    lanes.store(own, _EVIDENCE, evidence)
    return evidence


@lean_kernel
def _advance(
    state: Floats, columns: Integers, codes: Codes, start: int, first_row: int, threshold: float
) -> int:
    """Take rows from `start` until some evidence crosses. Returns the next row to take, or -1."""
    for at in range(start, codes.shape[1]):
        crossed, row = False, first_row + at
        for node in columns:
            own, is_blank = state[node], codes[node, at] < 0
            if own[BLANKS] == 0:
                # Until its first blank a column is not looked at, and gathers no evidence.
                if not is_blank:
                    continue
                own[_COUNTS] = row - own[_SINCE]
            above = int(own[_WAS_BLANK])
            context, opposite = _COUNTS + 2 * above, _COUNTS + 2 - 2 * above
            seen, is_settled = own[context] + own[context + 1], row - own[_SINCE] >= _SETTLING_ROWS
            # A run of the rarer kind must not excuse itself. So it has none of the guard that
            # mechanisms have, and is counted only when it ends or doubles all such runs so far.
            is_rarer = is_settled & (seen < own[opposite] + own[opposite + 1])
            if is_settled:
                guard = 1.0 if is_rarer else 1.0 - 0.5 / (own[context + is_blank] + 1.0)
                evidence = _bet(own, is_blank, (own[context + 1] + 0.5) / (seen + 1.0), guard, row)
                crossed |= lanes.any_above(evidence, threshold)
            goes_on = is_blank == above
            run = own[_RUN] + goes_on
            is_held = is_rarer & goes_on & (run <= max(own[context + above], _LONG_RUN))
            own[context + above] += 0.0 if is_held else run
            own[context + 1 - above] += not goes_on
            own[_RUN], own[_WAS_BLANK] = run if is_held else 0.0, is_blank
            own[BLANKS] += is_blank
        if crossed:
            return at + 1
    return -1


def watch(
    state: Floats,
    names: tuple[str, ...],
    codes: Codes,
    has_blanks: bool,
    first_row: int,
    threshold: float,
) -> list[Finding]:
    is_awake = state[:, BLANKS] > 0
    if has_blanks:
        is_awake |= codes[: len(state)].min(axis=1) < 0
    columns, start, findings = is_awake.nonzero()[0], 0, []
    threshold *= _CHALLENGERS
    while (
        len(columns)
        and (start := _advance(state, columns, codes, start, first_row, threshold)) >= 0
    ):
        findings += _settle(state, names, first_row + start - 1, threshold)
    return findings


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
            challenger = way.start + int(evidence[fresh[0]].argmax())
            others = tuple(sorted(names[node] for node in fresh[1:]))
            findings.append(
                _explain(state[fresh[0]], challenger, names, int(fresh[0]), others, row)
            )
        else:
            moved = [node for node in moved if node not in fresh]
        for node in moved:
            own = state[node]
            factor = 4.0 if row - own[_LAST_CROSSING] < 16 * own[_PATIENCE] else 0.5
            own[_PATIENCE] = min(
                max(own[_PATIENCE] * factor, _SHORTEST_PATIENCE), _LONGEST_PATIENCE
            )
            own[_COUNTS : _RUN + 1], own[_EVIDENCE:_ONSET] = 0.0, 1.0
            own[_LAST_CROSSING], own[_SINCE], own[_BLANKS_AT_RESTART] = row, row + 1, own[BLANKS]
    return findings


def _explain(
    own: Floats,
    challenger: int,
    names: tuple[str, ...],
    node: int,
    others: tuple[str, ...],
    row: int,
) -> Finding:
    onset, earlier = int(own[_ONSET + challenger]), own[_BLANKS_AT_ONSET + challenger]
    rows, blanks = row + 1 - onset, int(own[BLANKS] - earlier)
    usual = float((earlier - own[_BLANKS_AT_RESTART]) / (onset - own[_SINCE]))
    now, then = percentages(blanks / rows, usual)
    shown = ", ".join(others[:5]) + (f" and {len(others) - 5:,} more" if len(others) > 5 else "")
    summary = (
        f"{names[node]}'s blank rate changed near row {onset:,}: it was blank in {blanks:,} "
        f"of {rows:,} rows since ({now}), against {then} before."
        f"{f' The same happened to {shown}.' if others else ''}"
    )
    evidence = float(np.log(own[_EVIDENCE + challenger]))
    return Finding(row, node, MISSING, onset, evidence, summary, abs(blanks / rows - usual), others)
