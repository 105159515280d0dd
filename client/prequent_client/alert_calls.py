"""The requests and results of the calls on alerts and versions, for both clients."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Generic, TypedDict

from prequent_client.errors import InvalidArgumentError
from prequent_client.operations import _LONGEST_PAGE, Operation, T, _pages, resource
from prequent_client.results import Alert
from prequent_client.structure_results import edges_of
from prequent_client.v1 import alerts_pb2, versions_pb2

_SEVERITIES = ("low", "medium", "high")


class AlertFilter(TypedDict, total=False):
    state: str | None
    node: str | None
    min_severity: str | None
    acknowledged: bool | None


@dataclass(frozen=True)
class AlertEvent:
    sequence: int
    type: str
    """One of opened, revised, escalated, settled, merged and acknowledged."""
    created: datetime
    alert: Alert
    """The alert just after the event."""

    @classmethod
    def of(cls, m: alerts_pb2.AlertEvent) -> "AlertEvent":
        return cls(m.sequence, m.type, m.create_time.ToDatetime(UTC), Alert.of(m.alert))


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

    @property
    def cause(self) -> Alert:
        return self.alerts[0]

    @classmethod
    def all_of(cls, alerts: Iterable[Alert]) -> list["Incident"]:
        grouped: defaultdict[int, list[Alert]] = defaultdict(list)
        for alert in sorted(alerts, key=lambda alert: (alert.incident, -alert.support, alert.id)):
            grouped[alert.incident].append(alert)
        return [
            cls(
                number,
                own[0].changed_at,
                "open" if any(alert.state == "open" for alert in own) else own[0].state,
                max((alert.severity for alert in own), key=_SEVERITIES.index),
                all(alert.acknowledged for alert in own),
                own,
            )
            for number, own in grouped.items()
        ]


@dataclass(frozen=True)
class Version:
    version: int
    starts_at: int
    """The first row that it scored."""
    reason: str
    edges: list[tuple[str, str]]
    created: datetime

    @classmethod
    def of(cls, m: versions_pb2.Version) -> "Version":
        edges = edges_of(m.edges)
        return cls(m.version, m.starts_at, m.reason, edges, m.create_time.ToDatetime(UTC))


@dataclass(frozen=True)
class Watch(Generic[T]):
    """A stream that can be opened again where it broke off."""

    method: str
    request: Any
    take: Callable[[Any], list[T]]
    """Moves the request past a message, and gives what the caller wants of it."""


def _request(kind: Any, name: str, **fields: Any) -> Any:
    for field, value in fields.items():
        try:
            kind(**{field: value})
        except (TypeError, ValueError):
            raise InvalidArgumentError(f"{field} cannot be {value!r}") from None
    return kind(parent=resource(name), **fields)


def list_alerts(name: str, wanted: AlertFilter) -> Operation[list[Alert]]:
    if unknown := wanted.keys() - AlertFilter.__annotations__.keys():
        known = ", ".join(AlertFilter.__annotations__)
        raise InvalidArgumentError(f"alerts have no filter {min(unknown)!r}; they have {known}")
    request = _request(alerts_pb2.ListAlertsRequest, name, page_size=_LONGEST_PAGE, **wanted)
    pages = yield from _pages("ListAlerts", request)
    return [Alert.of(alert) for page in pages for alert in page.alerts]


def list_incidents(name: str, wanted: AlertFilter) -> Operation[list[Incident]]:
    alerts = yield from list_alerts(name, wanted)
    chosen = {alert.incident for alert in alerts}
    if any(value is not None for value in wanted.values()):
        alerts = yield from list_alerts(name, {})
    return [incident for incident in Incident.all_of(alerts) if incident.id in chosen]


def acknowledge(name: str, alert_id: int, note: str, incident: bool) -> Operation[list[Alert]]:
    request = _request(
        alerts_pb2.AcknowledgeAlertRequest, name, id=alert_id, note=note, whole_incident=incident
    )
    return [Alert.of(alert) for alert in (yield "AcknowledgeAlert", request).alerts]


def list_versions(name: str) -> Operation[list[Version]]:
    pages = yield from _pages("ListVersions", _request(versions_pb2.ListVersionsRequest, name))
    return [Version.of(version) for page in pages for version in page.versions]


def watch_events(name: str, after_sequence: int) -> Watch[AlertEvent]:
    request = _request(alerts_pb2.WatchAlertEventsRequest, name, after_sequence=after_sequence)

    def take(message: alerts_pb2.AlertEvent) -> list[AlertEvent]:
        request.after_sequence = message.sequence
        return [AlertEvent.of(message)]

    return Watch("WatchAlertEvents", request, take)


def watch_alerts(name: str, after_id: int, revisions: bool) -> Watch[Alert]:
    request = _request(alerts_pb2.WatchAlertsRequest, name, after_id=after_id)
    events = watch_events(name, 0)

    def take_opening(message: alerts_pb2.Alert) -> list[Alert]:
        request.after_id = message.id
        return [Alert.of(message)]

    def take_revision(message: alerts_pb2.AlertEvent) -> list[Alert]:
        taken = events.take(message)
        return [e.alert for e in taken if e.type != "acknowledged" and e.alert.id > after_id]

    if revisions:
        return Watch(events.method, events.request, take_revision)
    return Watch("WatchAlerts", request, take_opening)
