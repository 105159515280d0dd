"""A column that is the calendar moves on by itself, which is never news."""

import re
from functools import lru_cache

import numpy as np

from prequent.diagnosis.windows import Windows
from prequent.encoding.columns import Category, to_number
from prequent.network.cells import STATE_BITS

_NAME = re.compile(
    r"(\w*[_ ])?(date|y(ea)?r|season|quarter|qtr|mo?nth|week|h(ou)?r|(week|work(ing)?|holi)?day"
    r"|(is_?)?(weekend|holiday)|dow|(day|week|hour|month)_?of_?(day|week|month|year))",
    re.IGNORECASE,
)
_LONGEST_STEP, _FEW_SWITCHES = 31, 4


@lru_cache(1 << 12)
def is_calendar_name(name: str) -> bool:
    """A rate, such as hours_per_week, is no part of a date."""
    return bool(_NAME.fullmatch(name)) and not re.search(r"(?i)(^|[_ ])per[_ ]", name)


def only_moved_on(windows: Windows, node: int) -> bool:
    """Whether it is named as a part of a date, and holds still or counts up, as it did before."""
    coder = windows.design.coders[node]
    if not is_calendar_name(coder.name):
        return False
    if isinstance(coder, Category):
        codes = windows.rows.codes[node]
        numbers = np.array([to_number(state) for state in coder.states], np.float64)
        values, numbers = codes.astype(np.float64), numbers.take(codes & STATE_BITS, mode="clip")
    else:
        values = numbers = windows.rows.numbers[windows.design.number_nodes.index(node)]
    split, steps = windows.split, values - np.concatenate([values[:1], values[:-1]])
    switches = steps != (2 * np.count_nonzero(steps[:split] == 1) > split)
    usual = np.count_nonzero(switches[:split]) / max(split, 1)
    most_switches = _FEW_SWITCHES + max(2 * usual, 1 / 3) * windows.rows_after
    if usual > 1 / 2 or np.count_nonzero(switches[split:]) > most_switches:
        return False
    if (numbers > np.fmax.reduce(numbers[:split], initial=0.0) + _LONGEST_STEP).any():
        return False
    if not usual:
        return True
    shares = np.unique(values[:split], return_counts=True)[1] / split
    return bool(usual <= (1 - shares @ shares) / 2)
