"""Read a file that has its newest row first from its end."""

import re
import tempfile
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prequent.tabular.batch import Batch
from prequent.tabular.dates import DATE, DATE_NAME, ISO, SERIAL
from prequent.tabular.numbers import to_floats
from prequent.tabular.source import Source
from prequent.tabular.texts import is_text, mask, matches

_CELLS_JUDGED = 50
_NEARLY_ALL = 0.9
_FEWEST_FAR_PAIRS = 20
_EPOCH = r"^1\d{9}(\d{3}){0,3}(\.\d+)?$"
_TIME_NAME = re.compile(r"(?i)time|date|epoch|(^|[\W_])(ts|at|created)$")


class Direction(Enum):
    FORWARDS = auto()
    BACKWARDS = auto()
    SCATTERED = auto()
    STILL = auto()


def may_hold_times(name: str, column: Any) -> bool:
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        return True
    texts = pc.utf8_trim_whitespace(column.slice(0, _CELLS_JUDGED).cast(pa.string()))
    has_serials = bool(DATE_NAME.search(name) and matches(texts, SERIAL).any())
    return has_serials or bool(matches(texts, DATE).any()) or _are_epochs(name, texts)


def _are_epochs(name: str, texts: Any) -> bool:
    return bool(_TIME_NAME.search(name) and matches(texts, _EPOCH).any())


def times_in(name: str, cleaned: Any, is_named: bool) -> Any:
    """The cells that are times, in a form that sorts by time. `is_named` makes any number one."""
    if pa.types.is_temporal(cleaned.type):
        return cleaned.drop_null()
    texts = cleaned.cast(pa.string())
    is_date = matches(texts, ISO)
    if not is_date.any() and (is_named or _are_epochs(name, texts)):
        return pa.array(to_floats(texts), from_pandas=True).drop_null()
    is_mostly = 2 * is_date.sum() > len(texts) - texts.null_count
    return texts.filter(is_date & is_mostly)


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
    with tempfile.TemporaryFile() as spool:
        ends = [0]
        for batch in batches:
            if batch.malformed:
                yield Batch({}, [], batch.malformed)
            if batch.lines:
                ends.append(ends[-1] + spool.write(_packed(batch)))
                source.check_size(ends[-1])
        for part in reversed(range(1, len(ends))):
            spool.seek(ends[part - 1])
            rows = pa.ipc.open_stream(spool.read(ends[part] - ends[part - 1])).read_next_batch()
            lines, *columns = rows.take(np.arange(len(rows))[::-1]).columns
            source.share = 1 - ends[part - 1] / ends[-1]
            yield Batch(dict(zip(rows.schema.names[1:], columns, strict=True)), lines.to_pylist())


def _packed(batch: Batch) -> Any:
    columns = [c.cast(pa.string()) if is_text(c.type) else c for c in batch.columns.values()]
    rows = pa.record_batch([pa.array(batch.lines, pa.int64()), *columns], ["", *batch.columns])
    sink, options = pa.BufferOutputStream(), pa.ipc.IpcWriteOptions(compression="zstd")
    with pa.ipc.new_stream(sink, rows.schema, options=options) as writer:
        writer.write_batch(rows)
    return sink.getvalue()
