"""A model's long memory: the sums of periods of event time."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime

from prequent_client.calls.arguments import checking, set_fields
from prequent_client.calls.operations import Operation, all_pages, resource
from prequent_client.errors import InvalidArgumentError
from prequent_client.v1 import series_pb2

_STEPS = {"5m": 300, "1h": 3600, "1d": 86_400}


@dataclass(frozen=True)
class SeriesPoint:
    time: datetime
    """When its period began."""
    seconds: int
    """How long that lasted."""
    slice: str
    """The slice's value. Empty for all rows."""
    count: float
    """The rows that had a value for the measure."""
    sum: float
    mean: float
    """A number's mean, or a value's share."""


def series(
    model: str,
    /,
    measure: str | None = None,
    *,
    by: str | None = None,
    where: Mapping[str, str] | None = None,
    start: date | str | None = None,
    end: date | str | None = None,
    step: str | None = None,
) -> Operation[list[SeriesPoint]]:
    """A measure over event time, oldest first, such as "amount" or "status=failed". None is rows.

    `by` names a column, for each of its larger slices, and `where` one slice, as in
    `{"country": "DE"}`. A time without a zone is in UTC. `step` is "5m", "1h" or "1d", and by
    default the shortest that reaches back to `start`.
    """
    request = series_pb2.ListSeriesPointsRequest(parent=resource(model))
    set_fields(request, measure=measure, slice_column=by)
    if where:
        with checking("where"):
            [(column, value), *others] = where.items()
        if others or by not in (None, column):
            raise InvalidArgumentError("sums are kept by one column at a time")
        set_fields(request, slice_column=column, slice_value=value)
    if step is not None:
        if step not in list(_STEPS):
            raise InvalidArgumentError(f"step is {step!r}, but must be '5m', '1h' or '1d'")
        request.step_seconds = _STEPS[step]
    for name, time in (("start", start), ("end", end)):
        if time is not None:
            getattr(request, f"{name}_time").FromDatetime(_to_time(name, time))
    pages = yield from all_pages("ListSeriesPoints", request)
    return [
        SeriesPoint(
            point.start_time.ToDatetime(UTC),
            page.step_seconds,
            point.slice_value,
            point.count,
            point.sum,
            point.sum / point.count,
        )
        for page in pages
        for point in page.series_points
    ]


def _to_time(name: str, time: date | str) -> datetime:
    try:
        found = datetime.fromisoformat(str(time))
        return found.astimezone(UTC) if found.tzinfo else found.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise InvalidArgumentError(
            f"{name} is {time!r}, but must be a time such as 2026-03-02 or 2026-03-02T09:30+01:00"
        ) from None
