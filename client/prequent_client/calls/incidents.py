"""Incidents for someone who was paged: the urgent ones of all models, and one's whole history."""

from dataclasses import dataclass

from prequent_client.calls.alerts import AlertEvent, Incident
from prequent_client.calls.arguments import set_fields
from prequent_client.calls.on_call import Decision, Mute
from prequent_client.calls.operations import Operation, resource
from prequent_client.v1 import incidents_pb2


@dataclass(frozen=True)
class IncidentRecord:
    incident: Incident
    events: list[AlertEvent]
    decisions: list[Decision]
    """Each holds the last 200, oldest first."""
    mutes: list[Mute]
    """Those in force that cover any of its alerts."""


def incident(model: str, /, alert_id: int) -> Operation[IncidentRecord]:
    """The incident that an alert belongs to, with what happened to it and who did what."""
    request = set_fields(incidents_pb2.GetIncidentRequest(parent=resource(model)), alert=alert_id)
    found = yield "GetIncident", request
    return IncidentRecord(
        Incident.of(found.incident),
        list(map(AlertEvent.of, found.events)),
        list(map(Decision.of, found.decisions)),
        list(map(Mute.of, found.mutes)),
    )


def urgent_incidents(most: int = 100) -> Operation[list[tuple[str, Incident]]]:
    """Up to 1,000 incidents of all models, each with its model's name. Open ones come first."""
    request = set_fields(incidents_pb2.ListUrgentIncidentsRequest(), page_size=most)
    found = (yield "ListUrgentIncidents", request).incidents
    return [(each.model.removeprefix("models/"), Incident.of(each.incident)) for each in found]
