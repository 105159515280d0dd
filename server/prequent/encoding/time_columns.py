"""Tell from a sample of rows which columns hold the event time, and in what form."""

import re
from collections.abc import Iterable

import numpy as np

from prequent.encoding.batch import Batch, Column
from prequent.encoding.columns import texts_in, to_numbers
from prequent.encoding.times import DAY, DateNumbers, from_numbers, read_times, read_times_of_day
from prequent.network.compiled import Floats

_MOSTLY = 0.95
_YEAR_1980, _YEAR_2100 = 315_532_800, 4_102_444_800
_YEAR_2010, _YEAR_2040 = 1_262_304_000, 2_208_988_800
_SERIALS = (30_000, 50_000)
"""1982 to 2036."""

# These match a name's words, in lower case and joined by spaces.
_DATE_NAME = re.compile(
    r"^(day|when)$| (at|on)$|(?<!\bto )\b(date|datum|fecha|date ?time|time ?stamp)\b"
)
_TIME_NAME = re.compile(r"^(event )?time\b|\b(ts|epoch|unix(time)?)\b")
_COUNT_NAME = re.compile(r"\b(id|no|num|number|total|count|counter|bytes|seq|sequence|offset)s?\b")
_CLOCK_NAME = re.compile(r"^(time|hour|hr|hh|hora|heure|stunde|uhrzeit|zeit)( of day)?$")
_HOUR_NAME = re.compile(r"\b(hour|hr|hh|hora|heure|stunde)\b")


def _words(name: str) -> str:
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)).lower()


def _mostly_within(numbers: Floats, low: float, high: float) -> bool:
    return bool(((numbers >= low) & (numbers < high)).mean() >= _MOSTLY)


def date_numbers(name: str, numbers: Floats) -> DateNumbers | None:
    """How a column's numbers stand for times, if its name and its values say that they do."""
    numbers = numbers[np.isfinite(numbers)]
    if not len(numbers) or np.median(numbers) < _SERIALS[0]:
        return None
    words = _words(name)
    if _DATE_NAME.search(words):
        if _mostly_within(numbers, *_SERIALS):
            return DateNumbers.SERIAL
        if _mostly_within(from_numbers(numbers, DateNumbers.YYYYMMDD), 0, _YEAR_2100):
            return DateNumbers.YYYYMMDD
    seconds = from_numbers(numbers, DateNumbers.EPOCH)
    if _DATE_NAME.search(words) or _TIME_NAME.search(words):
        is_time = _mostly_within(seconds, _YEAR_1980, _YEAR_2100)
    else:
        is_recent = _mostly_within(seconds, _YEAR_2010, _YEAR_2040)
        is_time = is_recent and _rises(seconds) and not _COUNT_NAME.search(words)
    return DateNumbers.EPOCH if is_time else None


def _rises(numbers: Floats) -> bool:
    """Over a quarter of the rows, so that a little disorder does not matter."""
    span = len(numbers) // 4
    return span > 0 and bool((numbers[span:] > numbers[:-span]).mean() >= _MOSTLY)


def date_numbers_in(name: str, batch: Batch) -> DateNumbers:
    return date_numbers(name, to_numbers(name, batch.column(name))) or DateNumbers.EPOCH


def _instants(name: str, batch: Batch) -> Floats:
    return np.asarray(read_times(name, batch.column(name), date_numbers_in(name, batch))[0])


def _falls(times: Floats) -> int:
    return int(np.count_nonzero(np.diff(times[np.isfinite(times)]) < 0))


def likeliest_time(batch: Batch, names: Iterable[str], is_needed: bool) -> str | None:
    """Of these timestamps, the one that runs backwards least, and then the finest.

    It must give a time to most rows, unless one `is_needed`.
    """
    ranks = {}
    for name in sorted(names):
        instants = _instants(name, batch)
        known = instants[np.isfinite(instants)]
        is_sparse = 2 * len(known) <= batch.size
        if is_needed or not is_sparse:
            ranks[name] = (not len(known), is_sparse, _falls(known), not (known % DAY).any())
    return min(ranks, key=ranks.__getitem__, default=None)


def holds_clock_text(name: str, column: Column) -> bool:
    """Whether most rows have a time of day such as 18:30, and not a bare hour."""
    is_text = np.isnan(to_numbers(name, column))
    is_clock_text = is_text & np.isfinite(read_times_of_day(name, column))
    return 2 * int(is_clock_text.sum()) > len(column)


def time_of_day(batch: Batch, date: str, names: Iterable[str]) -> str | None:
    """If `date` holds only days, the one of these columns that gives the time within each."""
    days = _instants(date, batch)
    is_dated = np.isfinite(days)
    if not is_dated.any() or (days[is_dated] % DAY).any():
        return None
    ranks = {}
    for name in sorted(names):
        column, words = batch.column(name), _words(name)
        is_text = holds_clock_text(name, column)
        if not (is_text or _HOUR_NAME.search(words)):
            continue
        times = (days + read_times_of_day(name, column))[is_dated]
        disorder = (_falls(times) - _falls(days)) / len(times)
        is_in_order = disorder <= 1 - _MOSTLY and _falls(-times) > _falls(-days)
        # A duration looks like a time of day, but does not rise through each day.
        if np.isfinite(times).mean() >= _MOSTLY and (is_in_order or _CLOCK_NAME.match(words)):
            ranks[name] = (not is_text, disorder)
    return min(ranks, key=ranks.__getitem__, default=None)


def holds_only_times(name: str, column: Column) -> bool:
    """Whether each cell is blank, or a time of this age. No cell's verdict depends on another."""
    instants = read_times(name, column)[0]
    is_time = (instants >= _YEAR_1980) & (instants < _YEAR_2100)
    return bool(is_time.all()) or not any(texts_in(name, column, ~is_time))
