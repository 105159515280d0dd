"""Follow a series from hour to hour, so that wrong dates do no harm."""

import numpy as np

from prequent.network.compiled import Floats, lean_kernel

HOUR, DAY, WEEK = 3_600, 24, 168
"""In seconds, and then in hours."""
LONG_AGO = -1e9
_REACHED, _AGREED, _LAST, _FAR_ROWS = range(4)
_ROWS_TO_LEAP = 8


def beginning() -> Floats:
    return np.array([LONG_AGO, LONG_AGO, LONG_AGO, 0.0])


@lean_kernel
def follow(state: Floats, hours: Floats) -> None:
    """Replace each row's hour with the one that the series has reached there.

    One row may begin the next hour, two may skip some, and more may leap over a week either way.
    """
    for at in range(len(hours)):
        hour, last = hours[at], state[_LAST]
        if not np.isnan(hour):
            is_far = abs(hour - state[_REACHED]) > WEEK and state[_REACHED] > LONG_AGO
            state[_FAR_ROWS] = is_far * (1 + state[_FAR_ROWS] * (abs(hour - last) <= WEEK))
            if state[_FAR_ROWS] >= _ROWS_TO_LEAP:
                state[_REACHED] = state[_AGREED] = hour
            elif not is_far:
                if abs(hour - last) <= WEEK:
                    state[_AGREED] = max(state[_AGREED], min(hour, last))
                is_next = hour == state[_AGREED] + 1
                state[_REACHED] = max(state[_REACHED], state[_AGREED] + is_next)
            state[_LAST] = hour
        hours[at] = state[_REACHED]
