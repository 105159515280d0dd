"""Incidents for someone who was paged: the urgent ones of all models, and one's whole history."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations

import sqlalchemy as sa

from prequent.service.alerts.incidents import read_incidents
from prequent.store import schema
from prequent.store.alerts import Columns, row_with_id
from prequent.store.incidents import last_rows, most_urgent
from prequent_client.calls.results import muted_subject, where_of
from prequent_client.v1 import alerts_pb2, incidents_pb2

MOST_STEPS = 200
_MOST_SLICE_COLUMNS, _MOST_MUTABLE_ALERTS = 3, 20


@dataclass(frozen=True)
class Record:
    incident: alerts_pb2.Incident
    events: list[Columns]
    decisions: list[Columns]


def read_urgent(
    prefix: str, size: int, connection: sa.Connection
) -> incidents_pb2.ListUrgentIncidentsResponse:
    ranked = most_urgent(prefix, size + 1, connection)
    ids_by_model: dict[int, list[int]] = defaultdict(list)
    for model_id, _, incident_id in ranked[:size]:
        ids_by_model[model_id].append(incident_id)
    found = {
        (model_id, incident.id): incident
        for model_id, ids in ids_by_model.items()
        for incident in read_incidents(model_id, ids, connection)
    }
    reply = incidents_pb2.ListUrgentIncidentsResponse(has_more=len(ranked) > size)
    for model_id, name, incident_id in ranked[:size]:
        if incident := found.get((model_id, incident_id)):  # it may just have been merged
            reply.incidents.add(model=f"models/{name}", incident=incident)
    return reply


def read_record(model_id: int, alert_id: int, connection: sa.Connection) -> Record | None:
    asked = row_with_id(schema.alerts, model_id, alert_id, connection)
    if not (asked and (found := read_incidents(model_id, [asked["incident"]], connection))):
        return None
    [incident], decisions = found, schema.decisions.c
    ids = [alert.id for alert in incident.alerts]
    is_member = schema.alert_events.c.id.in_(ids)
    events = last_rows(schema.alert_events, model_id, MOST_STEPS, is_member, connection)
    is_its_mute = sa.and_(
        decisions.action.in_(["mute", "unmute"]),
        decisions.subject.in_(_mute_subjects(incident)),
        decisions.created_at >= (events[0]["updated_at"] if events else 0.0),
    )
    is_about_it = decisions.alert.in_(ids) | is_its_mute
    return Record(
        incident, events, last_rows(schema.decisions, model_id, MOST_STEPS, is_about_it, connection)
    )


def _mute_subjects(incident: alerts_pb2.Incident) -> list[str]:
    """A decision keeps only a mute's words. These are those of any part of an alert's slice."""
    subjects = set()
    for alert in incident.alerts[:_MOST_MUTABLE_ALERTS]:
        conditions = sorted(where_of(alert).items())
        for size in range(_MOST_SLICE_COLUMNS + 1):
            for part in combinations(conditions, size):
                where = {column: sorted(values) for column, values in part}
                subjects |= {muted_subject(alert.node, where), muted_subject("", where)}
    return sorted(subjects)
