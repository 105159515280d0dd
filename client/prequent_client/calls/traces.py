"""One measure over time, as the dashboard charts it. The fields are described in traces.proto."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, timezone
from typing import Any

from prequent_client.calls.arguments import checking, instant, set_fields
from prequent_client.calls.differences import Shares
from prequent_client.calls.operations import Operation, resource
from prequent_client.v1 import traces_pb2

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class TracePoint:
    start: datetime | int
    """On the data's own clock, or a row's number if the model has no time."""
    count: float
    value: float | None
    expected: float | None
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Trace:
    statistic: str
    """One of rows, share, median and mean."""
    subject: str
    among: str
    step: float
    """In seconds, or in rows."""
    points: list[TracePoint]
    source: str
    notes: list[str]
    during: float | None
    usual: float | None
    basis: str
    shares: Shares

    @classmethod
    def of(cls, m: traces_pb2.Trace) -> "Trace":
        clock = timezone(timedelta(seconds=m.utc_offset_seconds))

        def point(p: traces_pb2.TracePoint) -> TracePoint:
            figures = _optional(p, "value", "expected", "low", "high")
            if not m.is_timed:
                return TracePoint(int(p.start), p.count, **figures)
            start = (_EPOCH + timedelta(seconds=p.start)).astimezone(clock)
            return TracePoint(start, p.count, **figures)

        return cls(
            statistic=m.statistic,
            subject=m.subject,
            among=m.among,
            step=m.step,
            points=list(map(point, m.points)),
            source=m.source,
            notes=m.notes[:],
            basis=m.basis,
            shares=Shares(m.shares.labels[:], m.shares.before[:], m.shares.after[:]),
            **_optional(m, "during", "usual"),
        )


def _optional(message: Any, *fields: str) -> dict[str, Any]:
    return {name: getattr(message, name) if message.HasField(name) else None for name in fields}


def trace(
    model: str,
    /,
    measure: str | None = None,
    *,
    alert: int | None = None,
    start: date | str | None = None,
    end: date | str | None = None,
) -> Operation[Trace]:
    """A measure such as "status=failed" in equal steps, or an `alert`'s against its usual range."""
    request = traces_pb2.GetTraceRequest(model=resource(model))
    set_fields(request, measure=measure, alert=alert)
    for name, field, time in (("start", request.first_time, start), ("end", request.end_time, end)):
        if time is not None:
            with checking(name):
                field.FromDatetime(instant(time))
    return Trace.of((yield "GetTrace", request))
