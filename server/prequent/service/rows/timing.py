"""The row at which a model's stream reached an event time."""

import asyncio
from datetime import UTC, datetime, timedelta

import numpy as np

from prequent.encoding.design import Design
from prequent.errors import InvalidInput
from prequent.network.compiled import Floats
from prequent.service.ingest.host import Host
from prequent.service.rows.retained import Logged, picked, read_logged, retained_range

_MARGIN_ROWS = 64
"""A late row may have been among the timeline's marks."""


def in_words(time: float) -> str:
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=time // 1)
    return f"{moment.replace(tzinfo=None)} UTC"


async def row_at(host: Host, time: float, called: str, *, must_be_retained: bool = False) -> int:
    """The first row at or after a time, or the number of rows if there is none yet.

    Among the retained rows it is exact, or if they are out of order leaves fewest on the wrong
    side. Before them it is the timeline's estimate.
    """
    with host.upkeep.keeping_rows():
        model = (await host.view()).model
        recent = model.learner.recent
        if model.design.time is None:
            raise InvalidInput(f"{called} is a time, but the model has no time column; give a row")
        marks, times = recent.timeline.marks(model.rows)
        times = np.maximum.accumulate(times)
        later = int(np.searchsorted(times, time))
        low = int(marks[later - 1]) if later else 0
        high = int(marks[later]) if later < len(marks) else model.rows
        retained = await retained_range(host, model)
        rows = range(max(low - _MARGIN_ROWS, retained.start), min(high + _MARGIN_ROWS, model.rows))
        logged = await read_logged(host, rows.start, rows.stop)
    found = await asyncio.to_thread(_times_of, model.design, rows, logged)
    if not len(marks) and np.isnan(found).all():
        raise InvalidInput(f"{called} is a time, but no row has had one; give a row")
    wrong = np.cumsum(np.append(0, (found >= time).astype(int) - (found < time)))
    row = rows.start + int(wrong.argmin())
    if row == retained.start > low and not (len(found) and found[0] == time):
        row = high
        if 0 < later < len(marks):
            span = slice(later - 1, later + 1)
            row = int(np.ceil(np.interp(time, times[span], marks[span])))
        row = min(row, retained.start)
    if must_be_retained and row not in retained:
        ends = recent.times_at(np.array([retained.start, retained.stop - 1]))[0].tolist()
        reach = "the model retains no rows" if not retained else "no retained row is that near"
        if retained and np.isfinite(ends).all():
            reach = "the retained rows reach only from about {} to {}".format(*map(in_words, ends))
        raise InvalidInput(f"{called} is {in_words(time)}, but {reach}")
    return row


def _times_of(design: Design, rows: range, logged: Logged) -> Floats:
    times = np.full(len(rows), np.nan)
    columns = {design.time or "", design.time_of_day or ""}
    for numbers, batch in picked(logged, np.arange(rows.start, rows.stop), columns):
        if (read := design.times(batch)) is not None:
            times[numbers - rows.start] = read[0]
    return times
