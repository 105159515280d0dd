"""A bound that a request gives as a row, or as an event time."""

from typing import Any

from prequent.errors import InvalidInput
from prequent.service.ingest.host import Host
from prequent.service.rows.timing import row_at


async def row_of(
    host: Host, request: Any, field: str, *, must_be_retained: bool = False
) -> int | None:
    """From `field`, such as `end_row`, or its twin `end_time`. None if an optional one is unset."""
    twin = field.replace("row", "time")
    is_optional = request.DESCRIPTOR.fields_by_name[field].has_presence
    row: int | None = getattr(request, field)
    if is_optional and not request.HasField(field):
        row = None
    if not request.HasField(twin):
        return row
    if row is not None and (row or is_optional):
        raise InvalidInput(f"give either `{field}` or `{twin}`, but not both")
    time = seconds_of(request, twin) or 0.0
    return await row_at(host, time, f"`{twin}`", must_be_retained=must_be_retained)


def seconds_of(request: Any, field: str) -> float | None:
    """A timestamp in seconds since 1970, or None if it is unset."""
    if not request.HasField(field):
        return None
    try:
        getattr(request, field).ToDatetime()
        return float(getattr(request, field).ToMicroseconds() / 1e6)
    except (ValueError, OverflowError):
        raise InvalidInput(f"`{field}` must lie in the years 1 to 9999") from None


async def span_of(host: Host, request: Any) -> tuple[int, int | None]:
    """Its `first_row` and `end_row`."""
    has_times = request.HasField("first_time") and request.HasField("end_time")
    if has_times and _order(request.end_time) < _order(request.first_time):
        raise InvalidInput("`end_time` must not come before `first_time`")
    return await row_of(host, request, "first_row") or 0, await row_of(host, request, "end_row")


def _order(stamp: Any) -> tuple[int, int]:
    return stamp.seconds, stamp.nanos
