"""An alert as a row of SQL, and as a message."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from datetime import datetime
from typing import Any

from google.protobuf.timestamp_pb2 import Timestamp

from prequent.alerts.alert import ACCEPTED, DISMISSED, MERGED, OPEN, RECOVERED, SETTLED, Alert
from prequent.diagnosis import sentences
from prequent.diagnosis.statement import Statement
from prequent.errors import one_of
from prequent.monitors.finding import VOLUME, Where
from prequent.state.stored import from_json, to_json
from prequent_client.calls import results
from prequent_client.v1 import alerts_pb2

SEVERITIES = ("low", "medium", "high")
STATES = (OPEN, SETTLED, MERGED)
OUTCOMES = ("", RECOVERED, ACCEPTED, DISMISSED)
_TIMES = ("time", "changed_time", "ended_time")
_PLAIN_FIELDS = set(alerts_pb2.Alert.DESCRIPTOR.fields_by_name) - set(_TIMES)
_FIRST_SECOND, _LAST_SECOND = -62_135_596_800, 253_402_300_799  # protobuf's years 1 to 9999


def at_least(severity: str) -> Sequence[str]:
    return SEVERITIES[SEVERITIES.index(one_of(SEVERITIES, "severity", severity)) :]


def to_columns(alert: Alert) -> dict[str, Any]:
    columns = {**vars(alert), "severity": alert.severity}
    columns["raised_at"] = columns.pop("row")  # which SQL reserves
    columns["slice"] = {name: list(values) for name, values in columns.pop("where")}
    columns["statement"] = to_json(alert.statement)
    return columns


def to_alert(columns: Mapping[str, Any]) -> Alert:
    named = {**columns, "row": columns["raised_at"], "effects": tuple(columns["effects"])}
    named["where"], named["statement"] = where_of(columns), _statement_of(columns)
    return Alert(**{field.name: named[field.name] for field in fields(Alert)})


def to_message(columns: Mapping[str, Any]) -> alerts_pb2.Alert:
    plain = {name: value for name, value in columns.items() if name in _PLAIN_FIELDS}
    message = alerts_pb2.Alert(
        row=columns["raised_at"], where=to_conditions(where_of(columns)), **plain
    )
    for name in _TIMES:
        set_time(getattr(message, name), columns[name])
    if stated := _statement_of(columns):
        message.condition = " and ".join(map(sentences.condition, stated.where))
    return message


def _statement_of(columns: Mapping[str, Any]) -> Statement | None:
    return from_json(Statement, columns["statement"]) if columns["statement"] else None


def to_event_message(event: Mapping[str, Any]) -> alerts_pb2.AlertEvent:
    message = alerts_pb2.AlertEvent(
        sequence=event["sequence"], type=event["type"], alert=to_message(event)
    )
    set_time(message.create_time, event["updated_at"])
    return message


def plain(alert: results.Alert) -> dict[str, object]:
    """As JSON, for a sink or an upload's reply."""
    values = {field.name: getattr(alert, field.name) for field in fields(alert)}
    return {n: v.isoformat() if isinstance(v, datetime) else v for n, v in values.items()}


def where_of(columns: Mapping[str, Any]) -> Where:
    return tuple((name, tuple(values)) for name, values in sorted(columns["slice"].items()))


def to_conditions(where: Where) -> list[alerts_pb2.Condition]:
    return [alerts_pb2.Condition(column=name, values=values) for name, values in where]


def is_within(columns: Mapping[str, Any], rows: int) -> bool:
    """Whether a model of so many rows can have raised it. A silence is found after the last row."""
    raised_at: int = columns["raised_at"]
    return raised_at < rows or (raised_at == rows and columns["kind"] == VOLUME)


def set_time(field: Timestamp, seconds: float | None) -> None:
    if seconds is not None and _FIRST_SECOND <= seconds <= _LAST_SECOND:
        field.FromMicroseconds(round(seconds * 1e6))
