"""Paging, streams, health, reflection and listening."""

import asyncio
import re
from contextlib import aclosing

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

from prequent.api.auth.addresses import to_listen_on
from prequent.errors import InvalidInput
from prequent.service.settings import Settings
from prequent_client import Client, NotFoundError
from prequent_client.transport.wire import DEFAULT_ADDRESS
from prequent_client.v1 import alerts_pb2, models_pb2, monitors_pb2
from tests.manual import Reader, program
from tests.service.support import DRY, LAWN, cells, inside, lawn_rows, refusal, request, until


def pages(method, message, field):
    found = []
    while not found or message.page_token:
        page = method(message)
        found.append(list(getattr(page, field)))
        message.page_token = page.next_page_token
    return found


def test_paging(client, create, stub):
    model, _, _ = (create(**LAWN) for _ in range(3))
    alerts, name = model.observe(lawn_rows(30_000, phases=10)).alerts, f"models/{model.name}"
    assert len(alerts) == 5
    found = pages(stub.ListAlerts, alerts_pb2.ListAlertsRequest(parent=name, page_size=2), "alerts")
    assert [[alert.id for alert in page] for page in found] == [[1, 2], [3, 4], [5]]
    table = monitors_pb2.GetTableRequest(model=name, node="wet", page_size=1)
    found = pages(stub.GetTable, table, "configurations")
    assert [row.parent_states[:] for (row,) in found] == [["no"], ["yes"]]
    found = pages(stub.ListModels, models_pb2.ListModelsRequest(page_size=2), "models")
    names = [f"models/{each.name}" for each in client.list_models()]
    assert [each.name for page in found for each in page] == sorted(names)
    for fields, words in (({"page_size": -1}, "negative"), ({"page_token": "x"}, "page_token")):
        message = alerts_pb2.ListAlertsRequest(parent=name, **fields)
        assert words in str(refusal(stub.ListAlerts, message))


def test_the_client_joins_the_pages_of_a_large_table(create):
    model = create(variables=dict.fromkeys("ab", range(300)), edges=[("a", "b")])
    model.observe({"a": 299, "b": 7})
    counts = model.table("b").counts
    assert (counts.shape, counts[299, 7], counts.sum()) == ((300, 300), 1, 1)


async def test_a_watcher_gets_stored_then_live_alerts_until_deletion(db):
    async with inside(db) as server:
        model = await server.client.create_model("lawn", **LAWN)
        stored = (await model.observe(lawn_rows(15_000, phases=5))).alerts
        async with asyncio.timeout(60), aclosing(model.watch_alerts(after_id=1)) as watcher:
            assert (await anext(watcher)).row == stored[1].row
            waiting = asyncio.ensure_future(anext(watcher))
            (live,) = (await model.observe(lawn_rows(6000))).alerts
            assert (await waiting).row == live.row
            await server.client.delete_model("lawn")
            with pytest.raises(NotFoundError, match="deleted"):
                await anext(watcher)


async def test_cancelled_streams_leave_nothing(db, caplog):
    async def open_and_cancel(number):
        if number % 2:
            call = server.stub.WatchAlerts(alerts_pb2.WatchAlertsRequest(parent="models/lawn"))
        else:
            call = server.stub.ObserveStream()
            await call.write(request("lawn", cells(DRY)))
        if number % 3:
            await (call.read() if number % 3 == 1 else call.initial_metadata())
        call.cancel()

    async with inside(db) as server:
        model = await server.client.create_model("lawn", **LAWN)
        await model.observe(lawn_rows(2000))
        await server.tidy("lawn")
        loop, before = asyncio.get_running_loop(), len(asyncio.all_tasks())
        for start in range(0, 1000, 50):
            await asyncio.gather(*map(open_and_cancel, range(start, start + 50)))
        await until(lambda: len(asyncio.all_tasks(loop)) <= before)
        assert not server.handlers._readers
        assert not (await server.service.host("lawn")).news._waiters
    assert [record.getMessage() for record in caplog.records] == []


def test_health_and_reflection(client):
    with grpc.insecure_channel(client.address) as channel:
        for service in ("", "prequent.v1.Prequent"):
            question = health_pb2.HealthCheckRequest(service=service)
            answer = health_pb2_grpc.HealthStub(channel).Check(question)
            assert answer.status == answer.SERVING
        question = reflection_pb2.ServerReflectionRequest(list_services="")
        stub = reflection_pb2_grpc.ServerReflectionStub(channel)
        (answer,) = stub.ServerReflectionInfo(iter([question]))
    assert "prequent.v1.Prequent" in [each.name for each in answer.list_services_response.service]


@pytest.mark.parametrize(
    ("listen", "words"),
    [
        ("0.0.0.0:1", "--allow-insecure-remote"),
        ("[::]:1", "not a loopback"),
        ("50051", "HOST:PORT"),
    ],
)
def test_refused_addresses(listen, words):
    # The check alone, so that nothing is bound even if it fails.
    with pytest.raises(InvalidInput, match=words):
        to_listen_on(listen, "--listen", Settings())


async def test_a_port_in_use_is_refused_and_the_database_released(client, db):
    with pytest.raises(InvalidInput, match="is it in use"):
        async with inside(db, listen=client.address):
            pass
    async with inside(db) as server:
        assert await server.client.list_models() == []


def test_the_grpcurl_commands_in_the_docs(process, tmp_path):
    program("grpcurl")
    addresses = {DEFAULT_ADDRESS: process.address}
    output = Reader(tmp_path).follow("api.md", addresses=addresses, only="grpcurl")
    assert re.search('"log_?score"', output, re.IGNORECASE)
    assert '"mechanism"' in output
    with Client(process.address) as client:
        assert client.model("lawn").table("wet").counts.tolist() == [[2, 0], [0, 1]]
