"""How much event time passes at each row, when some rows are misdated.

A step of up to `limit` seconds is believed at once. A longer one must be borne out by the rows
after it, one more for each doubling of its length, so a stray date erases nothing and a real gap
counts a few rows late. Blank times, and times behind the clock, count as none. The clock is set
back only once more rows in a row lag behind it than ever agreed with it.
"""

import numpy as np

from prequent.network.compiled import Floats, kernel

_UNSET = -1e15
_NOW, _PASSED, _AGREED, _AHEAD, _LEAST_AHEAD, _BEHIND, _PATIENCE = range(7)


def new_clock(now: float = _UNSET, agreed_rows: int = 0) -> Floats:
    """The array is stored, so its entries keep their places."""
    clock = np.zeros(_PATIENCE + 1)
    clock[_NOW], clock[_AGREED] = now, agreed_rows
    return clock


def is_set(clock: Floats) -> bool:
    return bool(clock[_NOW] > _UNSET)


def seconds_passed(clock: Floats) -> float:
    return float(clock[_PASSED])


def advance(clock: Floats, times: Floats, limit: float) -> Floats:
    """Move the clock past these rows, and give the seconds that passed at each."""
    steps = np.zeros(len(times))
    _advance(clock, np.array(times, np.float64), float(limit), steps)
    return steps


@kernel
def _advance(clock: Floats, times: Floats, limit: float, steps: Floats) -> None:
    for row in range(len(times)):
        time = times[row]
        if np.isnan(time):
            continue
        if clock[_NOW] <= _UNSET:
            clock[_NOW] = time
        if time < clock[_NOW] - limit:
            clock[_BEHIND] += 1
            if clock[_BEHIND] > max(clock[_AGREED], clock[_PATIENCE]):
                # Doubling keeps two sources that take turns from moving it to and fro.
                clock[_PATIENCE] = 2 * clock[_BEHIND]
                clock[_NOW], clock[_AGREED] = time, clock[_BEHIND]
                clock[_AHEAD] = clock[_BEHIND] = 0
            continue
        clock[_BEHIND] = 0
        if time > clock[_NOW] + limit:
            clock[_LEAST_AHEAD] = min(clock[_LEAST_AHEAD], time) if clock[_AHEAD] else time
            clock[_AHEAD] += 1
            gap = clock[_LEAST_AHEAD] - clock[_NOW]
            if gap > limit * 2 ** (clock[_AHEAD] - 1):
                continue
            steps[row] = max(gap, 0.0)
            clock[_NOW], clock[_AGREED] = clock[_LEAST_AHEAD], clock[_AHEAD] - 1
            clock[_AHEAD] = 0
        if time > clock[_NOW] + limit:  # still ahead, so it opens the next gap
            clock[_LEAST_AHEAD], clock[_AHEAD] = time, 1
        else:
            steps[row] += max(time - clock[_NOW], 0.0)
            clock[_NOW] = max(clock[_NOW], time)
            clock[_AGREED] += 1
            clock[_AHEAD] = 0
        clock[_PASSED] += steps[row]
