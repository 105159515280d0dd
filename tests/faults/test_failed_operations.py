"""Each statement and commit of a model's life fails in turn, whether it reads or writes."""

import itertools
from contextlib import suppress
from functools import partial

import pytest

from prequent.errors import Unavailable
from prequent.store import schema
from prequent_client import NotFoundError
from tests.faults.ledger import RECORDS, told
from tests.faults.support import StatementFault
from tests.service.support import LONG_LEASE, inside, on_both_databases, sql


async def failing(fault, number, call, *arguments, **options):
    fault.countdown = number
    try:
        return await call(*arguments, **options)
    finally:
        fault.countdown = -1


async def live(server, fault, number):
    """A warm-up, an alert, upkeep and a reload. Returns what the client was told."""
    client, shown, step = server.client, [], partial(failing, fault, number)

    async def chore(call, *arguments):
        with suppress(Unavailable):
            await step(call, *arguments)
        await call(*arguments)  # nobody waits for a chore, and its next round makes up for it

    model = await step(client.create_model, "lawn", warmup=120, retain_rows=200)
    await server.run_housekeeping()  # or a failed creation's leftovers would shift a later count
    for start, stop in itertools.pairwise((0, 100, 280, 300, 450)):
        shown.append(told(await step(model.observe, RECORDS[start:stop])))
    await chore(server.tidy, "lawn")
    shown.append(await step(model.acknowledge, 1, "seen"))
    await chore(server.run_housekeeping)
    server.service.hosts["lawn"].unload()
    shown.append(told(await step(model.observe, RECORDS[450:])))
    shown += [await step(read) for read in (model.monitors, model.alerts, model.history)]
    shown.append((await step(model.table, "wet")).counts.tolist())
    shown.append([listed.rows for listed in await step(client.list_models)])
    return shown


async def delete(server, fault, number, db):
    with suppress(NotFoundError):  # the answer to a deletion that is sent again
        await failing(fault, number, server.client.delete_model, "lawn")
    await server.run_housekeeping()
    assert not sql(db, "SELECT 1 FROM models")


def stored_rows(connection):
    tables = (schema.models, *schema.tables_of_models())
    return {table: connection.execute(table.select()).mappings().all() for table in tables}


def put_back(stored, connection):
    for table, rows in stored.items():
        if rows:
            connection.execute(table.insert(), rows)


@on_both_databases
@pytest.mark.parametrize("takes_effect", [False, True])
async def test_the_nth_operation_of_every_step_fails_for_each_n(db, takes_effect, monkeypatch):
    monkeypatch.setattr("prequent.service.ingest.upkeep.REPLAY_SECONDS", 1e9)
    monkeypatch.setattr("prequent.store.retention._WORTH_COMPACTING", 2)
    monkeypatch.setattr("prequent.service.housekeeping._EXPIRY_SECONDS", 0)
    monkeypatch.setattr("prequent.service.tokens.REFRESH_SECONDS", 3600)  # would shift the count
    monkeypatch.setattr("prequent_client.delivery.upload.Retries.pause", retry_at_once)
    async with inside(db, lease_seconds=LONG_LEASE) as server:
        fault = StatementFault(server, takes_effect)
        expected, statements = await live(server, fault, -1), set(fault.seen)
        stored = await server.store.read(stored_rows)
        fault.seen.clear()
        await delete(server, fault, -1, db)
        statements |= fault.seen
        has_more_steps_to_fail = True
        for number in itertools.count():
            failures = len(fault.failed)
            if has_more_steps_to_fail:
                assert await live(server, fault, number) == expected
                has_more_steps_to_fail = len(fault.failed) > failures
            else:  # the deletion is far the longest step, and a life with no fault ends as before
                await server.store.write(partial(put_back, stored))
                await server.client.model("lawn")
            await delete(server, fault, number, db)
            if len(fault.failed) == failures:
                break
        assert statements.difference(fault.failed) == set()
        assert number > 20


def retry_at_once(_, error):
    if "the disk failed" not in str(error):
        raise error
    return 0
