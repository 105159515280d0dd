"""A model's alerts, their events and their incidents."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TypedDict, Unpack

from prequent_client.calls.arguments import check_keywords, set_fields
from prequent_client.calls.metrics import MetricChange
from prequent_client.calls.operations import LONGEST_PAGE, Operation, Watch, all_pages, resource
from prequent_client.calls.results import Alert, time_of, where_of
from prequent_client.v1 import alerts_pb2

_NO_REVISION = ("acknowledged", "muted", "unmuted")


class AlertFilter(TypedDict, total=False):
    state: str | None
    node: str | None
    min_severity: str | None
    acknowledged: bool | None


@dataclass(frozen=True)
class AlertEvent:
    sequence: int
    type: str
    """opened, revised, escalated, settled, merged, acknowledged, muted, unmuted or dismissed."""
    created: datetime
    alert: Alert
    """The alert just after the event."""

    @classmethod
    def of(cls, m: alerts_pb2.AlertEvent) -> "AlertEvent":
        return cls(m.sequence, m.type, m.create_time.ToDatetime(UTC), Alert.of(m.alert))


@dataclass(frozen=True)
class MetricPart:
    """One changed mechanism's part in a metric's change, in the metric's units."""

    node: str
    where: dict[str, list[str]]
    contribution: float
    interval: tuple[float, float]
    """The contribution's 95% interval."""

    @classmethod
    def of(cls, m: alerts_pb2.MetricPart) -> "MetricPart":
        part = m.contribution
        return cls(m.node, where_of(m), part.value, (part.low, part.high))


@dataclass(frozen=True)
class IncidentMetric:
    """How a metric moved from before an incident to during it, and why."""

    change: MetricChange
    parts: list[MetricPart]
    """The largest first."""
    first_row: int
    before_end_row: int
    row: int
    end_row: int
    """Before is from `first_row` to `before_end_row`, and during from `row` to `end_row`."""

    @classmethod
    def of(cls, m: alerts_pb2.IncidentMetric) -> "IncidentMetric":
        parts = [MetricPart.of(part) for part in m.parts]
        return cls(
            MetricChange.of(m.change), parts, m.first_row, m.before_end_row, m.row, m.end_row
        )


@dataclass(frozen=True)
class Incident:
    """Alerts with a common onset."""

    id: int
    changed_at: int
    """The onset of its likeliest cause."""
    state: str
    """Open while any of its alerts is, and then settled."""
    severity: str
    """The highest of its alerts'."""
    acknowledged: bool
    """Whether all of its alerts are."""
    alerts: list[Alert]
    """The likeliest cause first."""
    summary: str
    """What its cause says, which other columns are involved, and what moved the metrics."""
    changed_time: datetime | None
    outcome: str
    """Once settled, "accepted" if any alert was, "dismissed" if all were, or "recovered"."""
    ended_at: int | None
    """The first row after the last of its changes, if it recovered."""
    ended_time: datetime | None
    where: dict[str, list[str]] = field(default_factory=dict)
    """The slice of its likeliest cause."""
    metrics: list[IncidentMetric] = field(default_factory=list)
    """How each of the model's `metrics` moved."""
    metrics_pending: bool = False
    """Whether `metrics` is still to be brought up to date. Each listing does that for a few."""
    muted: bool = False
    """Whether all of its alerts are."""

    @property
    def cause(self) -> Alert:
        return self.alerts[0]

    @classmethod
    def of(cls, m: alerts_pb2.Incident) -> "Incident":
        return cls(
            id=m.id,
            changed_at=m.changed_at,
            state=m.state,
            severity=m.severity,
            acknowledged=m.acknowledged,
            alerts=[Alert.of(alert) for alert in m.alerts],
            summary=m.summary,
            changed_time=time_of(m, "changed_time"),
            outcome=m.outcome,
            ended_at=m.ended_at if m.HasField("ended_at") else None,
            ended_time=time_of(m, "ended_time"),
            where=where_of(m),
            metrics=[IncidentMetric.of(metric) for metric in m.metrics],
            metrics_pending=m.metrics_pending,
            muted=m.muted,
        )


def alerts(model: str, /, **wanted: Unpack[AlertFilter]) -> Operation[list[Alert]]:
    """Each alert as last revised, oldest first. Merged ones come only with that `state`."""
    check_keywords("alerts", wanted, AlertFilter)
    request = alerts_pb2.ListAlertsRequest(parent=resource(model), page_size=LONGEST_PAGE)
    pages = yield from all_pages("ListAlerts", set_fields(request, **wanted))
    return [Alert.of(alert) for page in pages for alert in page.alerts]


def incidents(model: str, /, **wanted: Unpack[AlertFilter]) -> Operation[list[Incident]]:
    """The alerts, grouped by onset. A filter picks whole incidents, by any of their alerts."""
    check_keywords("incidents", wanted, AlertFilter)
    request = alerts_pb2.ListIncidentsRequest(parent=resource(model), page_size=LONGEST_PAGE)
    pages = yield from all_pages("ListIncidents", set_fields(request, **wanted))
    return [Incident.of(incident) for page in pages for incident in page.incidents]


def watch_events(model: str, after_sequence: int) -> Watch[AlertEvent]:
    request = alerts_pb2.WatchAlertEventsRequest(parent=resource(model))
    set_fields(request, after_sequence=after_sequence)

    def take(message: alerts_pb2.AlertEvent) -> list[AlertEvent]:
        request.after_sequence = message.sequence
        return [AlertEvent.of(message)]

    return Watch("WatchAlertEvents", request, take)


def watch_alerts(model: str, after_id: int, revisions: bool) -> Watch[Alert]:
    request = set_fields(alerts_pb2.WatchAlertsRequest(parent=resource(model)), after_id=after_id)
    events = watch_events(model, 0)

    def take_opening(message: alerts_pb2.Alert) -> list[Alert]:
        request.after_id = message.id
        return [Alert.of(message)]

    def take_revision(message: alerts_pb2.AlertEvent) -> list[Alert]:
        taken = events.take(message)
        return [e.alert for e in taken if e.type not in _NO_REVISION and e.alert.id > after_id]

    if revisions:
        return Watch(events.method, events.request, take_revision)
    return Watch("WatchAlerts", request, take_opening)
