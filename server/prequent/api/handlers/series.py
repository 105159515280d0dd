"""The call that reads the sums of periods of event time."""

import re
from functools import partial

from prequent.api.handlers.base import BaseHandlers
from prequent.api.handlers.paging import page_size, to_page
from prequent.encoding.ignored import Ignored
from prequent.errors import InvalidInput, quoted, suggestion
from prequent.options import Metric
from prequent.service.ingest.series import KEPT, stored_name
from prequent.store import series
from prequent.store.series import Selection
from prequent.store.store import Store
from prequent_client.v1 import series_pb2

_MOST_POINTS = 10_000
_TOKEN = re.compile(r"([0-9]{1,5}) (-?[0-9]{1,15}) ([^\0]*)")
"""The step, and the time and slice of the last point given."""
_TIMESTAMP_SECONDS = range(-62_135_596_800, 253_402_300_800)


class SeriesHandlers(BaseHandlers):
    async def ListSeriesPoints(
        self, request: series_pb2.ListSeriesPointsRequest
    ) -> series_pb2.ListSeriesPointsResponse:
        size = page_size(request, _MOST_POINTS) or _MOST_POINTS
        step, after = _place(request)
        host = await self._host(request.parent)
        _check_not_ignored(request, Ignored((await host.view()).model.spec.ignore))
        store, selection = host.store, _selection(host.record.id, request)
        step = step or await store.read(partial(series.finest_step, selection)) or max(KEPT)
        found = await store.read(partial(series.page, selection, step, after, size + 1))
        if not (found or after):
            await _check_kept(store, selection)
        points, token = to_page(list(found), size, lambda p: f"{step} {p.time} {p.slice_value}")
        reply = series_pb2.ListSeriesPointsResponse(step_seconds=step, next_page_token=token)
        for time, value, count, total in points:
            start = {"seconds": time}
            reply.series_points.add(start_time=start, slice_value=value, count=count, sum=total)
        return reply


def _check_not_ignored(request: series_pb2.ListSeriesPointsRequest, ignored: Ignored) -> None:
    """The sums may be from before an update."""
    for name in (request.slice_column, Metric.of(request.measure, ignored).column):
        if name and name in ignored:
            raise InvalidInput(f"{quoted(name)} is named in `ignore`, so it is not read")


def _place(request: series_pb2.ListSeriesPointsRequest) -> tuple[int, tuple[int, str] | None]:
    """The step, or 0 for any, and the point to go on from."""
    if (step := request.step_seconds) not in (0, *KEPT):
        raise InvalidInput(f"step_seconds is {step}, but must be 300, 3600 or 86400")
    if not request.page_token:
        return step, None
    token = _TOKEN.fullmatch(request.page_token)
    if not token or int(token[1]) not in ([step] if step else KEPT):
        raise InvalidInput(f"{quoted(request.page_token)} is not a page_token that this call gave")
    return int(token[1]), (int(token[2]), token[3])


def _selection(model_id: int, request: series_pb2.ListSeriesPointsRequest) -> Selection:
    start, end = _time(request, "start_time"), _time(request, "end_time")
    if start is not None and end is not None and end < start:
        raise InvalidInput("end_time is before start_time")
    value = stored_name(request.slice_value) if request.HasField("slice_value") else None
    if value and not request.slice_column:
        raise InvalidInput("a slice_value needs its slice_column")
    measure, column = stored_name(request.measure), stored_name(request.slice_column)
    return Selection(model_id, measure, column, value, start, end)


def _time(request: series_pb2.ListSeriesPointsRequest, field: str) -> float | None:
    time = getattr(request, field)
    if time.seconds not in _TIMESTAMP_SECONDS:
        raise InvalidInput(f"{field} must lie in the years 1 to 9999")
    return time.seconds + time.nanos / 1e9 if request.HasField(field) else None


async def _check_kept(store: Store, selection: Selection) -> None:
    """Tell a misspelling from a quiet time, once there are any sums to tell it by."""
    kinds = await store.read(partial(series.kinds, selection.model_id))
    column, measure = selection.slice_column, selection.measure
    measures = sorted(kept for of_column, kept in kinds if of_column == column)
    if kinds and not measures:
        hint = suggestion(column, sorted({name for name, _ in kinds if name}))
        raise InvalidInput(f"no sums are kept by the column {quoted(column)}{hint}")
    if kinds and measure not in measures:
        by = f" by {quoted(column)}" if column else ""
        hint = suggestion(measure, filter(None, measures))
        raise InvalidInput(f"no sums of {quoted(measure)} are kept{by}{hint}")
