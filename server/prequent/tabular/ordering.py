"""Read a file that has its newest row first from its end.

The encoding says which numbers and clocks are times, so that a file is turned by the time that
its model will take. It loads numba, and so is imported only for the files that need it.
"""

from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prequent.tabular.base import Source
from prequent.tabular.batch import Batch
from prequent.tabular.dates import DATE, DATE_NAME, ISO, SERIAL
from prequent.tabular.numbers import to_floats
from prequent.tabular.spool import spooling
from prequent.tabular.texts import mask, matches

_CELLS_JUDGED = 50
_NEARLY_ALL = 0.9
_FEWEST_FAR_PAIRS = 20
_CLOCKS_JUDGED = 200
_LEAST_DATE_NUMBER = 19_700_101
_CLOCK = r"(?i)^\d\d?(:\d\d|\.\d\d\.\d\d| ?[AP]M)"


class Direction(Enum):
    FORWARDS = auto()
    BACKWARDS = auto()
    SCATTERED = auto()
    STILL = auto()


def _first_texts(column: Any) -> Any:
    return pc.utf8_trim_whitespace(column.slice(0, _CELLS_JUDGED).cast(pa.string()))


def may_hold_times(name: str, column: Any) -> bool:
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        return True
    texts = _first_texts(column)
    has_serials = bool(DATE_NAME.search(name) and matches(texts, SERIAL).any())
    return has_serials or bool(matches(texts, DATE).any()) or _has_long_numbers(texts)


def holds_clocks(column: Any) -> bool:
    return bool(matches(_first_texts(column), _CLOCK).any())


def _has_long_numbers(texts: Any) -> bool:
    return bool((to_floats(texts) >= _LEAST_DATE_NUMBER).any())


def times_in(name: str, cleaned: Any, is_named: bool) -> Any:
    """The cells that are times, in a form that sorts by time. `is_named` makes any number one."""
    if pa.types.is_temporal(cleaned.type):
        return cleaned.drop_null()
    texts = cleaned.cast(pa.string())
    is_date = matches(texts, ISO)
    if not is_date.any():
        numbers = to_floats(texts)
        if is_named or _stand_for_times(name, numbers):
            return pa.array(numbers, from_pandas=True).drop_null()
    is_mostly = 2 * is_date.sum() > len(texts) - texts.null_count
    return texts.filter(is_date & is_mostly)


def _stand_for_times(name: str, numbers: Any) -> bool:
    from prequent.encoding.time_columns import date_numbers

    return bool(date_numbers(name, numbers) or date_numbers(name, numbers[::-1]))


def direction_within_day(date: str, day: Any, batches: Sequence[Batch]) -> Direction:
    """For rows that all have one `day` in the column `date`: by their clock or hour, if any."""
    from prequent.encoding.times import read_times_of_day

    step = -(-sum(len(batch.lines) for batch in batches) // _CLOCKS_JUDGED)
    rows = Batch.joined([batch.take(np.arange(0, len(batch.lines), step)) for batch in batches])
    rows.columns[date] = pa.repeat(day, len(rows.lines))
    if not (clock := clock_of(date, rows)):
        return Direction.STILL
    seconds = read_times_of_day(clock, rows.columns[clock])
    return direction_of(pa.array(seconds, from_pandas=True).drop_null())


def clock_of(date: str, batch: Batch) -> str | None:
    """If `date` holds only days, the column that gives the time within each, in any order."""
    from prequent.encoding import batch as encoding
    from prequent.encoding.time_columns import time_of_day

    size, others = len(batch.lines), batch.columns.keys() - {date}
    judged = np.arange(0, size, max(size // _CLOCKS_JUDGED, 1))
    rows, turned = (encoding.Batch(size, batch.columns).take(at) for at in (judged, judged[::-1]))
    return time_of_day(rows, date, others) or time_of_day(turned, date, others)


def direction_of(times: Any) -> Direction:
    """By neighbours, which suits rows grouped by a key. If they differ, by rows far apart."""
    near = _direction_at(times, 1)
    if near is Direction.SCATTERED and len(times) >= 2 * _FEWEST_FAR_PAIRS:
        far = {_direction_at(times, len(times) // parts) for parts in (2, 3, 7)}
        return far.pop() if len(far) == 1 else near
    return near


def _direction_at(times: Any, distance: int) -> Direction:
    earlier, later = times[: max(len(times) - distance, 0)], times[distance:]
    falls, rises = mask(pc.less(later, earlier)).sum(), mask(pc.greater(later, earlier)).sum()
    if not falls + rises:
        return Direction.STILL
    if max(falls, rises) < _NEARLY_ALL * (falls + rises):
        return Direction.SCATTERED
    return Direction.BACKWARDS if falls > rises else Direction.FORWARDS


def last_row_first(batches: Iterable[Batch], source: Source) -> Iterator[Batch]:
    """The rows wait in a temporary file, so only one batch is in memory. Each keeps its line."""
    with spooling() as spool:
        for batch in batches:
            if batch.malformed:
                yield Batch({}, [], batch.malformed)
            if batch.lines:
                spool.add(batch)
                source.check_size(spool.ends[-1])
        for number in reversed(range(len(spool.ends) - 1)):
            batch = spool.read(number)
            if not source.origins.files:
                source.share = 1 - spool.ends[number] / spool.ends[-1]
            yield batch.take(np.arange(len(batch.lines))[::-1])
