"""The calls of incidents.proto and traces.proto."""

from functools import partial

from prequent.api.handlers.base import BaseHandlers
from prequent.api.handlers.bounds import seconds_of
from prequent.api.handlers.on_call import decision_message, mute_message
from prequent.api.handlers.paging import DEFAULT_PAGE, page_size
from prequent.errors import InvalidInput, NotFound, quoted
from prequent.service.alerts import records
from prequent.service.alerts.desk import read_mutes
from prequent.service.alerts.messages import to_event_message
from prequent.service.tokens import caller_prefix
from prequent.service.traces.tracing import Bounds, trace_alert, trace_measure
from prequent_client.calls.results import where_of
from prequent_client.v1 import incidents_pb2, traces_pb2


class IncidentHandlers(BaseHandlers):
    async def ListUrgentIncidents(
        self, request: incidents_pb2.ListUrgentIncidentsRequest
    ) -> incidents_pb2.ListUrgentIncidentsResponse:
        size = page_size(request) or DEFAULT_PAGE
        return await self._service.store.read(
            partial(records.read_urgent, caller_prefix.get(), size)
        )

    async def GetIncident(
        self, request: incidents_pb2.GetIncidentRequest
    ) -> incidents_pb2.IncidentRecord:
        host = await self._host(request.parent)
        record = await host.store.read(partial(records.read_record, host.record.id, request.alert))
        if record is None:
            raise NotFound(
                f"the model {quoted(host.record.name)} has no alert {request.alert}, or it was "
                "merged into another incident"
            )
        await self._service.incident_metrics.fill(host, [record.incident])
        subjects = [{"node": a.node, "slice": where_of(a)} for a in record.incident.alerts]
        mutes, now = await read_mutes(host.store, host.record.id), host.clock()
        return incidents_pb2.IncidentRecord(
            incident=record.incident,
            events=map(to_event_message, record.events),
            decisions=map(decision_message, record.decisions),
            mutes=(mute_message(m) for m in mutes if m.is_on(now) and any(map(m.covers, subjects))),
        )

    async def GetTrace(self, request: traces_pb2.GetTraceRequest) -> traces_pb2.Trace:
        host, threads = await self._host(request.model), self._service.query_threads
        bounds = Bounds(seconds_of(request, "first_time"), seconds_of(request, "end_time"))
        if not request.alert:
            return await trace_measure(threads, host, request.measure, bounds)
        if request.measure:
            raise InvalidInput("give either `alert` or `measure`, but not both")
        return await trace_alert(threads, host, request.alert, bounds)
