"""Decide from the warm-up's rows what each column is."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

import numpy as np
import pyarrow as pa

from prequent.encoding.batch import Column, distinct
from prequent.encoding.columns import (
    MAX_INFERRED_STATES,
    VERSION_NAME,
    Bins,
    Category,
    Coder,
    as_floats,
    spelling_in,
    state_names,
    to_number,
    to_numbers,
)
from prequent.encoding.ignored import IgnoreReason
from prequent.encoding.time_columns import date_numbers
from prequent.network.compiled import Floats

QUANTILE_BINS = 5
FEW_VALUES = 12
"""Whole numbers with no more distinct values than this are a category."""

_MOSTLY = 0.95
_READABLE_DIGITS = 9
_GLITCH_SHARE = 0.012
_TIMESTAMP = re.compile(
    r"(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.](\d{4}|\d\d))([ T]\d\d?:\d\d.*)?", re.ASCII
)
_CODE_NAME = re.compile(r"(^|[\W_])(?i:id|code|zip|zipcode|postcode|plz|sku)s?$|[a-z](Id|ID|Code)$")
_MOST_VERSIONS = 50
_LONG_DIGITS = re.compile(r"-?(\d{17,}|9[1-9]\d{14})")
_ZERO_PADDED = re.compile(r"0\d+")


def infer_column(name: str, column: Column, kind: str | None) -> Coder | str:
    """The column's coder, or the reason to leave it out. A `kind` overrules the inference.

    Up to 5% of a column of numbers may be other text. A counter may step back about 1% of the time.
    An identifier or free text has over 12 values, and more than half as many as it has rows (90% as
    many, under 1,000 rows).
    """
    if kind == "number":
        return fit_bins(name, column) or Bins(name, ())
    if kind is None and (found := _as_measurement(name, column)):
        return found
    names, _, positions = state_names(name, column)
    spelling, spelled = spelling_in(name), dict[str, str]()
    counts: Counter[str] = Counter()
    for value, uses in zip(names, np.bincount(positions).tolist(), strict=True):
        if value:
            counts[spelled.setdefault(spelling(value), value)] += uses
    if kind == "category" or not counts:
        return _category(name, counts)

    numbers = np.array([to_number(value) for value in names], float)[positions]
    numbers = numbers[np.isfinite(numbers)]
    rows = counts.total()
    if sum(n for value, n in counts.items() if _TIMESTAMP.fullmatch(value)) >= _MOSTLY * rows:
        return IgnoreReason.TIMESTAMP.value
    if len(numbers) >= _MOSTLY * rows and date_numbers(name, numbers):
        return IgnoreReason.TIMESTAMP.value
    if len(numbers) >= _MOSTLY * rows and not _are_codes(name, counts, numbers):
        values = len(np.unique(numbers))
        whole = bool((numbers % 1 == 0).all())
        if values > FEW_VALUES and _is_counter(numbers):
            return IgnoreReason.COUNTER.value
        if values > FEW_VALUES or (len(numbers) == rows and (values == 1 or not whole)):
            return _quantile_bins(name, numbers)
    elif len(counts) > max(FEW_VALUES, rows / 2 if rows >= 1000 else 0.9 * rows):
        is_text = sum(" " in value for value in counts) > len(counts) / 2
        reason = IgnoreReason.FREE_TEXT if is_text else IgnoreReason.IDENTIFIER
        return reason.with_detail(f"{len(counts):,} values in {rows:,} rows")
    return _category(name, counts)


def needed_column(name: str, column: Column, kind: str | None) -> Coder:
    """The coder of a column that cannot be left out."""
    found = infer_column(name, column, kind)
    if isinstance(found, str):
        is_counter = IgnoreReason.of(found) is IgnoreReason.COUNTER
        is_numeric = is_counter or date_numbers(name, to_numbers(name, column))
        found = infer_column(name, column, "number" if is_numeric else "category")
    assert not isinstance(found, str)
    return found


def _as_measurement(name: str, column: Column) -> Bins | str | None:
    """What a column of nothing but many different numbers is, with no look at each value."""
    if (numbers := as_floats(column)) is None or np.isinf(numbers).any():
        return None
    if not pa.types.is_floating(column.type) and np.isnan(numbers).sum() > column.null_count:
        return None  # the text "NaN" is a value, which only the full look counts
    if len(np.unique(numbers := numbers[~np.isnan(numbers)])) <= FEW_VALUES:
        return None

    def texts() -> Iterator[str]:
        labels, positions = distinct(name, column)
        yield from (labels[position] or "" for position in np.unique(positions).tolist())

    if date_numbers(name, numbers):
        return IgnoreReason.TIMESTAMP.value
    if _are_codes(name, texts(), numbers):
        return None
    return IgnoreReason.COUNTER.value if _is_counter(numbers) else _quantile_bins(name, numbers)


def _are_codes(name: str, texts: Iterable[str], numbers: Floats) -> bool:
    """Whether digits name things, as postcodes do, rather than measure them."""
    if (numbers % 1 != 0).any():
        return bool(VERSION_NAME.search(name)) and len(np.unique(numbers)) <= _MOST_VERSIONS
    # Digits that a float would round, unless they count, as nanoseconds do.
    if np.median(np.abs(numbers)) > 2**53 and any(map(_LONG_DIGITS.fullmatch, texts)):
        return len(np.unique(numbers)) <= FEW_VALUES or not _is_counter(numbers)
    if _is_counter(numbers):
        return False
    if _CODE_NAME.search(name) or any(map(_ZERO_PADDED.fullmatch, texts)):
        return True
    # Five digits each, often repeated, and scattered too thinly to be a rounded measurement.
    values = np.unique(numbers)
    return bool(
        FEW_VALUES < len(values) <= len(numbers) / 4
        and values[0] >= 10_000
        and values[-1] <= 99_999
        and np.gcd.reduce(np.diff(values).astype(np.int64)) == 1
        and values[-1] - values[0] > 10 * len(values)
    )


def _is_counter(numbers: Floats) -> bool:
    steps = np.diff(numbers)
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return bool(min(rises, falls) <= _GLITCH_SHARE * (rises + falls))


def _category(name: str, counts: Counter[str]) -> Category:
    frequent = sorted(counts, key=lambda value: (-counts[value], value))[: MAX_INFERRED_STATES - 1]
    numbers = np.nan_to_num([to_number(value) or 0.0 for value in frequent]).tolist()
    in_order = [value for _, value in sorted(zip(numbers, frequent, strict=True))]
    return Category(name, tuple(in_order), is_open=True, fitted=len(in_order))


def fit_bins(name: str, column: Column, bins: int = QUANTILE_BINS) -> Bins | None:
    """Bins for the finite numbers in a column, if it has any."""
    numbers = to_numbers(name, column)
    numbers = numbers[np.isfinite(numbers)]
    return _quantile_bins(name, numbers, bins) if len(numbers) else None


def _quantile_bins(name: str, numbers: Floats, bins: int = QUANTILE_BINS) -> Bins:
    """Quantile bins, a bin for each dominant value, and one beyond each end of the range."""
    values, uses = np.unique(numbers + 0.0, return_counts=True)
    is_dominant = (uses > len(numbers) / bins) & (uses > 1)
    edges = {(values[0], False), (values[-1], True)}
    edges.update((value, below) for value in values[is_dominant] for below in (False, True))
    rest = np.repeat(values[~is_dominant], uses[~is_dominant])
    if len(rest):
        parts = max(round(bins * len(rest) / len(numbers)), 2)
        edges.update((rest[len(rest) * part // parts], False) for part in range(1, parts))
    points = {value for value, below in edges if (value, not below) in edges}

    def short(value: float, below: bool) -> float:
        if value in points:
            return value
        lower = values[values < value].max(initial=-np.inf)
        return _shortened(value, np.inf if below else lower)

    return Bins(name, tuple((short(float(value), below), below) for value, below in sorted(edges)))


def _shortened(edge: float, limit: float) -> float:
    """Moved toward the limit, for a name that can be read. It divides the same values."""
    if float(f"{edge:.{_READABLE_DIGITS}g}") == edge:
        return edge
    way = ROUND_CEILING if limit > edge else ROUND_FLOOR
    nearby = (float(Context(digits, way).create_decimal(edge)) for digits in range(6, 17))
    return next((each for each in nearby if min(edge, limit) < each < max(edge, limit)), edge)
