"""A column that is the calendar moves on by itself, which is never news."""

import re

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
    steps = np.diff(values, prepend=values[0])
    ticks = 2 * np.count_nonzero(steps[: windows.split] == 1) > windows.split
    switches = steps != ticks
    usual = switches[: windows.split].sum() / max(windows.split, 1)
    is_in_runs = (
        switches[windows.split :].sum()
        <= _FEW_SWITCHES + max(2 * usual, 1 / 3) * windows.rows_after
    )
    highest = np.fmax.reduce(numbers[: windows.split], initial=0.0)
    shares = np.unique(values[: windows.split], return_counts=True)[1] / max(windows.split, 1)
    was_in_runs = usual <= (1 - shares @ shares) / 2
    return bool(was_in_runs and is_in_runs and not (numbers > highest + _LONGEST_STEP).any())
