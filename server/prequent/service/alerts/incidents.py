"""Stored alerts, grouped into incidents. The fields are described in alerts.proto."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import itemgetter

import sqlalchemy as sa

from prequent.alerts.alert import ACCEPTED, DISMISSED, MERGED, OPEN, RECOVERED, SETTLED
from prequent.diagnosis.sentences import some_of
from prequent.monitors.finding import SCHEMA
from prequent.service.alerts.messages import (
    SEVERITIES,
    set_time,
    to_conditions,
    to_message,
    where_of,
)
from prequent.store.alerts import Columns, Condition, incident_sizes
from prequent.store.incidents import members_of
from prequent_client.v1 import alerts_pb2

_ALERTS_PER_PAGE = 1_000
_MOST_NAMED = 3


def read_page(
    model_id: int, after: int, size: int, wanted: Sequence[Condition], connection: sa.Connection
) -> alerts_pb2.ListIncidentsResponse:
    sizes = incident_sizes(model_id, after, size + 1, wanted, connection)
    chosen: list[int] = []
    alert_count = 0
    for incident in sizes:
        if len(chosen) == size or alert_count >= _ALERTS_PER_PAGE:
            break
        chosen.append(incident)
        alert_count += sizes[incident]
    return alerts_pb2.ListIncidentsResponse(
        incidents=read_incidents(model_id, chosen, connection),
        next_page_token=str(chosen[-1]) if len(chosen) < len(sizes) else "",
    )


def read_incidents(
    model_id: int, ids: Sequence[int], connection: sa.Connection
) -> list[alerts_pb2.Incident]:
    """In order of id, and without any whose alerts were all merged."""
    members = (each for each in members_of(model_id, ids, connection) if each["state"] != MERGED)
    return [_incident(list(group)) for _, group in groupby(members, itemgetter("incident"))]


def _incident(members: Sequence[Columns]) -> alerts_pb2.Incident:
    """`members` has the likeliest cause first."""
    cause = members[0]
    message = alerts_pb2.Incident(
        id=cause["incident"],
        summary=summary_of(members),
        state=OPEN if any(alert["state"] == OPEN for alert in members) else SETTLED,
        severity=max((alert["severity"] for alert in members), key=SEVERITIES.index),
        acknowledged=all(alert["acknowledged"] for alert in members),
        muted=all(alert["muted"] for alert in members),
        changed_at=cause["changed_at"],
        changed_utc_offset_seconds=cause["changed_utc_offset_seconds"],
        alerts=map(to_message, members),
        where=to_conditions(where_of(cause)),
    )
    set_time(message.changed_time, cause["changed_time"])
    if message.state == SETTLED:
        _set_end(message, members)
    return message


def _set_end(message: alerts_pb2.Incident, members: Sequence[Columns]) -> None:
    outcomes = {alert["outcome"] for alert in members}
    if ACCEPTED in outcomes:
        message.outcome = ACCEPTED
    elif outcomes == {DISMISSED}:
        message.outcome = DISMISSED
    elif outcomes - {DISMISSED} == {RECOVERED}:
        message.outcome = RECOVERED
        if ended := [alert for alert in members if alert["ended_at"] is not None]:
            last = max(ended, key=itemgetter("ended_at"))
            message.ended_at = last["ended_at"]
            set_time(message.ended_time, last["ended_time"])
            message.ended_utc_offset_seconds = last["ended_utc_offset_seconds"]


def summary_of(members: Sequence[Columns]) -> str:
    cause, *others = members
    further = _distinct(map(subject_of, others), without=[subject_of(cause)])
    # A change in the fields names its other fields itself, and they did not move.
    effects = (name for a in members if a["kind"] != SCHEMA for name in a["effects"])
    moved = _distinct(effects, without=[cause["node"], *further])
    sentences = [cause["summary"]]
    if further:
        sentences.append(f"Further cause{'s' if len(further) > 1 else ''}: {_some_of(further)}.")
    if moved:
        sentences.append(f"{_some_of(moved)} moved with it.")
    return " ".join(sentences)


def subject_of(alert: Columns) -> str:
    return str(alert["node"] or "the number of rows")


def _distinct(names: Iterable[str], without: Iterable[str]) -> list[str]:
    left_out = set(without)
    return [name for name in dict.fromkeys(names) if name and name not in left_out]


def _some_of(names: Sequence[str]) -> str:
    if len(names) > _MOST_NAMED:
        names = [*names[:_MOST_NAMED], f"{len(names) - _MOST_NAMED:,} more"]
    return some_of(names)
