"""A model as a file. All is read before any is sent, so a slow caller holds no transaction."""

import asyncio
import copy
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import suppress
from functools import partial

import sqlalchemy as sa

from prequent.encoding.ignored import Ignored
from prequent.errors import Unavailable
from prequent.model.lineage import Source
from prequent.model.model import Model
from prequent.model.state import snapshot
from prequent.network.files import write_network
from prequent.service.ingest import ignoring
from prequent.service.ingest.host import Host
from prequent.service.rows.older import to_carry
from prequent.service.rows.retained import read_retained
from prequent.service.service import Service
from prequent.service.transfer import archive
from prequent.state.fields import MOST_ROWS
from prequent.store import detectors, feeds, queries, schema
from prequent.store.alerts import Columns, rows_after
from prequent.store.numbering import number_of
from prequent_client.transport.wire import NATIVE_FORMAT, PIECE_BYTES


async def export(service: Service, host: Host, file_format: str) -> AsyncIterator[bytes]:
    def network_file(model: Model) -> Iterable[bytes]:
        return [write_network(model.answers.network_for(), file_format)]

    if file_format.lower() == NATIVE_FORMAT:
        pieces = _in_pieces(archive.write(await _whole_model(service, host)))
    else:
        pieces = _in_pieces(await service.read(host, network_file))
    while piece := await asyncio.to_thread(next, pieces, b""):
        yield piece


async def _whole_model(service: Service, host: Host) -> archive.Archive:
    async def up_to(table: sa.Table, last: int) -> list[Columns]:
        wanted = [number_of(table) <= last]
        return await host.store.read(partial(rows_after, table, host.record.id, 0, None, wanted))

    with host.upkeep.keeping_rows():
        # Positions of another moment would have the import's feeds skip rows, or repeat them.
        view, (fed, positions) = await host.view_with(partial(feeds.records, host.record.id))
        retained = await read_retained(host, view=view)
        model = retained.model
        versions = await up_to(schema.versions, 0 if model.warmup else model.design.version)
        starts = [version["starts_at"] for version in versions]
        # They join the import's log.
        older = await to_carry(host, retained, starts, service.caps.model // 8)
        with suppress(Unavailable):  # a full disk must not stop an export
            await service.change_keeper.keep(host.store, host.record.id, model, retained.first_row)
    await service.incident_metrics.catch_up(host, model)
    alerts = {alert["id"]: alert for alert in await up_to(schema.alerts, model.tracker.last_id)}
    events = await up_to(schema.alert_events, retained.view.last_event)
    changes = await up_to(schema.alert_changes, model.tracker.last_id)
    metrics = await up_to(schema.incident_metrics, model.tracker.last_id)
    decisions = await up_to(schema.decisions, MOST_ROWS)
    mutes = await host.store.read(partial(queries.only_row, schema.mutes, host.record.id))
    attached = await host.store.read(partial(detectors.of_model, host.record.id))
    host.check_open()
    # The table of alerts may have moved on since the view was taken. Their events do not change.
    for event in events:
        if alert := alerts.get(event["id"]):
            alert.update({name: event[name] for name in alert})
    saved = Model(model.spec) if model.warmup else copy.copy(model)
    if model.may_be_shard and model.rows:  # or a copy could be merged with its original
        saved.lineage = model.lineage.with_source(Source(host.record.name, host.record.created_at))
    state = await asyncio.to_thread(snapshot.dump, saved)
    settings = [{"name": detector.name, "settings": detector.settings} for detector in attached]
    # Rows and feeds that were stored before an update or upgrade may hold ignored columns.
    ignored = model.spec.ignore
    scrubbed = (ignoring.scrub(payload, ignored) for payload in retained.payloads)
    payloads = await asyncio.to_thread(list, scrubbed)
    for feed in fed:
        feed["habits"] = feeds.without(feed["habits"], Ignored(ignored))
    records = (list(alerts.values()), events, versions, fed, positions, settings)
    decided = ([mutes] if mutes else [], decisions)
    return archive.Archive(state, payloads, *records, changes, metrics, *decided, older=older)


def _in_pieces(parts: Iterable[bytes]) -> Iterator[bytes]:
    held = bytearray()
    for part in parts:
        held += part
        while len(held) >= PIECE_BYTES:
            yield bytes(held[:PIECE_BYTES])
            del held[:PIECE_BYTES]
    yield bytes(held)
