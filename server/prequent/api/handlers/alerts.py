"""The calls on alerts, incidents and versions."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import asdict
from functools import partial
from operator import itemgetter
from typing import Any

import sqlalchemy as sa

from prequent.api.handlers import convert
from prequent.api.handlers.base import BaseHandlers
from prequent.api.handlers.bounds import row_of
from prequent.api.handlers.on_call import author_of
from prequent.api.handlers.paging import DEFAULT_PAGE, page_number, page_size, to_page
from prequent.errors import InvalidInput, NotFound, quoted, suggestion
from prequent.model.model import Model
from prequent.service import triage
from prequent.service.alerts import incidents
from prequent.service.alerts.messages import set_time, to_conditions, to_event_message, to_message
from prequent.service.queries.changes import read_change
from prequent.service.queries.counting import Change
from prequent.service.queries.keeping import change_of_alert
from prequent.store import schema
from prequent.store.alerts import Columns, Condition, rows_after
from prequent.store.numbering import number_of
from prequent_client.v1 import alerts_pb2, changes_pb2, versions_pb2

# A version of a wide model has thousands of edges, and a page must fit in one message.
_MOST_VERSIONS = 20

Filtered = alerts_pb2.ListAlertsRequest | alerts_pb2.ListIncidentsRequest


class AlertHandlers(BaseHandlers):
    async def ListAlerts(
        self, request: alerts_pb2.ListAlertsRequest
    ) -> alerts_pb2.ListAlertsResponse:
        size = page_size(request) or DEFAULT_PAGE
        found, token = await self._page(schema.alerts, request, size, _wanted(request))
        if not found:
            await self._check_node(request)
        return alerts_pb2.ListAlertsResponse(alerts=map(to_message, found), next_page_token=token)

    async def ListIncidents(
        self, request: alerts_pb2.ListIncidentsRequest
    ) -> alerts_pb2.ListIncidentsResponse:
        size, wanted = page_size(request) or DEFAULT_PAGE, _wanted(request)
        host = await self._host(request.parent)
        page = await host.store.read(
            partial(incidents.read_page, host.record.id, page_number(request), size, wanted)
        )
        if not page.incidents:
            await self._check_node(request)
        await self._service.incident_metrics.fill(host, page.incidents)
        return page

    async def GetChange(self, request: changes_pb2.GetChangeRequest) -> changes_pb2.Change:
        host = await self._host(request.model)
        threads = self._service.query_threads
        if request.alert:
            if {field.name for field, _ in request.ListFields()} - {"model", "alert"}:
                raise InvalidInput("give either `alert`, or `node` and `row`, but not both")
            return _change(await change_of_alert(threads, host, request.alert))
        row = await row_of(host, request, "row", must_be_retained=True) or 0
        end_row = await row_of(host, request, "end_row")
        if request.HasField("end_time") and (end_row or 0) <= row:
            raise InvalidInput(f"no row from row {row:,} on came before `end_time`")
        return _change(await read_change(threads, host, request.node, row, end_row))

    async def WatchAlerts(
        self, request: alerts_pb2.WatchAlertsRequest
    ) -> AsyncIterator[alerts_pb2.Alert]:
        host = await self._host(request.parent)
        async for event in triage.watch_openings(host, request.after_id):
            yield to_message(event)

    async def WatchAlertEvents(
        self, request: alerts_pb2.WatchAlertEventsRequest
    ) -> AsyncIterator[alerts_pb2.AlertEvent]:
        host = await self._host(request.parent)
        async for event in triage.watch_events(host, request.after_sequence):
            yield to_event_message(event)

    async def AcknowledgeAlert(
        self, request: alerts_pb2.AcknowledgeAlertRequest
    ) -> alerts_pb2.AcknowledgeAlertResponse:
        host = await self._host(request.parent)
        author = author_of(request.by, request.note)
        found = await triage.acknowledge(host, request.id, request.whole_incident, author)
        return alerts_pb2.AcknowledgeAlertResponse(alerts=map(to_message, found))

    async def ListVersions(
        self, request: versions_pb2.ListVersionsRequest
    ) -> versions_pb2.ListVersionsResponse:
        size = page_size(request, _MOST_VERSIONS) or _MOST_VERSIONS
        is_later = schema.versions.c.version > request.after_version
        found, token = await self._page(schema.versions, request, size, [is_later])
        return versions_pb2.ListVersionsResponse(
            versions=map(_version, found), next_page_token=token
        )

    async def _page(
        self, table: sa.Table, request: Any, size: int, wanted: Sequence[Condition]
    ) -> tuple[list[Columns], str]:
        host = await self._host(request.parent)
        found = await host.store.read(
            partial(rows_after, table, host.record.id, page_number(request), size + 1, wanted)
        )
        return to_page(found, size, itemgetter(number_of(table).name))

    async def _check_node(self, request: Filtered) -> None:
        """A misspelt name must not read as an all-clear."""
        if request.node:
            host = await self._host(request.parent)
            await self._service.read(host, partial(_check_column, request.node))


def _change(change: Change) -> changes_pb2.Change:
    message = changes_pb2.Change(
        node=change.node,
        where=to_conditions(change.where),
        states=change.states,
        parents=change.parents,
        first_row=change.first_row,
        row=change.row,
        end_row=change.end_row,
        **asdict(change.found),
    )
    for name in ("first_time", "time", "end_time"):
        set_time(getattr(message, name), getattr(change, name))
    return message


def _wanted(request: Filtered) -> list[Condition]:
    acknowledged = request.acknowledged if request.HasField("acknowledged") else None
    return triage.matching(request.state, request.node, request.min_severity, acknowledged)


def _check_column(name: str, model: Model) -> None:
    if not model.warmup and name not in (known := model.design.known_columns):
        raise NotFound(f"the model has no column {quoted(name)}{suggestion(name, sorted(known))}")


def _version(columns: Columns) -> versions_pb2.Version:
    message = versions_pb2.Version(
        version=columns["version"],
        starts_at=columns["starts_at"],
        reason=columns["reason"],
        edges=convert.to_graph(columns["edges"]).edges,
    )
    set_time(message.create_time, columns["created_at"])
    return message
