"""Limits, back-pressure, slow callers and a clean stop."""

import asyncio
import gzip
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, closing, suppress

import httpx
import pyarrow as pa
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from prequent.api.spooling import SpoolSpace
from prequent.errors import Busy
from prequent.service.ingest import admission
from prequent_client import AsyncClient, LimitExceededError, UnavailableError
from prequent_client.v1 import alerts_pb2, rows_pb2, transfer_pb2
from tests.api.auth.support import ADMIN, PATH, bearer, begin_post, status_of, web_client
from tests.service.support import (
    DRY,
    LAWN,
    cells,
    inside,
    ipc,
    lawn_rows,
    outcome,
    refusal,
    request,
    sql,
    until,
)

LARGE = cells(*[DRY] * 3000)


@asynccontextmanager
async def stalled_commits(server):
    go_on = threading.Event()
    blocking = asyncio.create_task(server.store.write(lambda _: go_on.wait(60)))
    await asyncio.sleep(0)
    try:
        yield
    finally:
        go_on.set()
        await blocking


def test_sizes(create):
    def wide(columns, states):
        return {f"c{n}": range(states) for n in range(columns)}

    for options, words in (
        ({"variables": wide(5001, 2)}, "limit is 5,000"),
        ({"variables": wide(1, 16_001)}, "limit is 16,000"),
        ({"variables": wide(2, 1001), "edges": [("c0", "c1")]}, "limit is 1,000,000"),
        ({"variables": wide(4, 900), "edges": [("c0", f"c{n}") for n in "123"]}, "is 2,000,000"),
    ):
        with pytest.raises(LimitExceededError, match=words):
            create(**options)
    model = create(**LAWN)
    for rows, words in (
        (rows_pb2.Rows(arrow=ipc(pa.table({"rain": pa.nulls(1_000_001)}))), "1,000,000 rows"),
        (rows_pb2.Rows(arrow=bytes(64 << 20)), "larger than max"),
    ):
        error = refusal(model._client._stub.Observe, request(model.name, rows))
        assert (type(error), words in str(error)) == (LimitExceededError, True)


async def test_models_jobs_and_subscribers(db, monkeypatch):
    async with inside(db, max_models=2, max_subscribers=1, http="127.0.0.1:0") as server:
        making = (server.client.create_model(name, **LAWN) for name in "abcd")
        made = await asyncio.gather(*making, return_exceptions=True)
        refused = [str(result) for result in made if isinstance(result, LimitExceededError)]
        assert refused == ["the server is at its --max-models of 2; delete one"] * 2
        model, other = (result for result in made if not isinstance(result, Exception))
        await server.client.delete_model(other.name)
        await server.client.create_model("e", **LAWN)

        watch = alerts_pb2.WatchAlertsRequest(parent="models/e")
        await (first := server.stub.WatchAlerts(watch)).initial_metadata()
        assert await outcome(server.stub.WatchAlerts(watch).read()) == "BUSY"
        async with web_client(server.url) as web:
            answer = await web.post(PATH + "WatchAlerts", json={"parent": "models/e"})
        assert (answer.status_code, "--max-subscribers" in answer.text) == (503, True)
        await (feeding := server.stub.ObserveStream()).write(request(model.name, cells(DRY)))
        assert (await feeding.read()).log_score
        assert await outcome(server.stub.ObserveStream().read()) == "BUSY"
        first.cancel(), feeding.cancel()
        await until(lambda: not server.calls.streams.counts.total())

        monkeypatch.setattr("prequent.service.jobs.runner.MOST_UNFINISHED_IN_ALL", 0)
        with pytest.raises(LimitExceededError, match="the server has 0 unfinished jobs"):
            await model.fit_em()


async def test_a_flood_is_bounded_and_leaves_room_for_other_models(db, monkeypatch):
    size = request("heavy", LARGE).ByteSize()
    monkeypatch.setattr(admission, "MODEL_BYTES", 3 * size)
    async with inside(db, http="127.0.0.1:0") as server, web_client(server.url) as web:
        heavy, light = [await server.client.create_model(n, **LAWN) for n in ("heavy", "light")]
        held = server.service.admission
        async with stalled_commits(server):
            accepted = [server.stub.Observe(request("heavy", LARGE)) for _ in range(3)]
            await until(lambda: held.large.used == 3 * size)
            for call in accepted:
                call.cancel()  # their batches stay in the queue, and so must keep their room
            assert await outcome(server.stub.Observe(request("heavy", LARGE))) == "BUSY"
            stream = server.stub.ObserveStream([request("heavy", LARGE)] * 5)
            upload = web.post(
                "/v1/models/heavy/rows", content=lawn_rows(70_000).to_csv(index=False)
            )
            others = asyncio.gather(
                server.stub.Observe(request("light", LARGE)),
                server.stub.Observe(request("heavy", cells(DRY))),
                upload,
                *(heavy.observe(lawn_rows(65_536)) for _ in range(6)),
            )
            await until(lambda: held.large.used == 4 * size and held.small.used)
        assert len([reply async for reply in stream]) == 5
        assert (await others)[2].json()["accepted"] == 70_000
        assert (await heavy.info()).rows == 8 * 3000 + 1 + 70_000 + 6 * 65_536
        assert (await light.info()).rows == 3000
        assert not any(
            admitted.small.used or admitted.large.used
            for admitted in (held, server.calls.admission)
        )


def test_the_server_as_a_whole_has_a_bound():
    space = admission.Admission()
    for size, each, in_all in ((1, 4096, 16_384), (1 << 20, 48, 256)):
        taken = dict.fromkeys("abcdefgh", 0)
        for name in taken:
            with pytest.raises(Busy):
                while True:
                    space.take(name, size)
                    taken[name] += 1
        assert (max(taken.values()), sum(taken.values())) == (each, in_all)


async def test_http_bodies_are_bounded_and_a_stalled_sender_is_cut_off(db, monkeypatch):
    monkeypatch.setattr(admission, "SERVER_BYTES", 20_000)
    async with inside(db, http="127.0.0.1:0") as server, web_client(server.url) as web:
        await server.client.create_model("lawn", **LAWN)
        assert "is busy" in (await web.post(PATH + "ListModels", content=" " * 2**20 + "{}")).text
        packed = {"content": gzip.compress(b" " * 2**21), "headers": {"content-encoding": "gzip"}}
        assert "is busy" in (await web.post(PATH + "ListModels", **packed)).text
        monkeypatch.setattr("prequent.api.streams.STALL_SECONDS", 0.3)
        for path in (PATH + "Observe", "/v1/models/lawn/rows"):
            reader, writer = await begin_post(server.url, path, b" " * 17_000, length=10**6)
            with closing(writer):
                assert await status_of(reader) == 503
                await reader.readuntil(b"was cut off")
        monkeypatch.setattr("prequent.api.streams.STALL_SECONDS", 60)
        assert (await web.post(PATH + "ListModels", content=" " * 17_000 + "{}")).is_success


async def test_connections_are_bounded_on_both_ports(db):
    async with inside(db, max_connections=1, http="127.0.0.1:0") as server:
        await server.client.list_models()
        async with AsyncClient(server.client.address, retry_for=0) as second:
            with pytest.raises(UnavailableError):
                await second.list_models()
        async with web_client(server.url) as first, web_client(server.url) as second:
            await server.client.create_model("lawn", **LAWN)
            watch = first.stream("POST", PATH + "WatchAlerts", json={"parent": "models/lawn"})
            async with watch:
                with pytest.raises(httpx.TransportError):
                    await second.get("/healthz")
            await until(lambda: not server.calls.streams.counts.total())
            assert (await second.get("/healthz")).is_success


async def test_a_connection_that_never_finishes_a_request_is_closed(db, monkeypatch):
    monkeypatch.setattr("prequent.api.streams.STALL_SECONDS", 0.1)
    monkeypatch.setattr("prequent.api.http.shell.IDLE_SECONDS", 0.1)
    probe = b"GET /healthz HTTP/1.1\r\n"
    short = f"POST {PATH}Observe HTTP/1.1\r\nhost: localhost\r\ncontent-length: 9\r\n\r\n{{"

    async def wait_for_the_end(sent):
        reader, writer = await asyncio.open_connection("127.0.0.1", httpx.URL(server.url).port)
        with closing(writer), suppress(ConnectionError):  # if it was closed before the write
            writer.write(sent)
            await asyncio.wait_for(reader.read(), 60)
        return reader.at_eof() or reader.exception()

    async with inside(db, http="127.0.0.1:0") as server:
        beginnings = (b"", probe, probe + b"\r\n" + probe, short.encode())
        assert all(await asyncio.gather(*map(wait_for_the_end, beginnings)))


async def test_slow_imports_hold_up_no_other_and_are_cut_off(db, monkeypatch):
    files, make = [], tempfile.TemporaryFile

    def noted(**options):
        files.append(file := make(**options))
        return file

    monkeypatch.setattr(tempfile, "TemporaryFile", noted)
    async with inside(db, http="127.0.0.1:0") as server:
        calls = [server.stub.ImportModel() for _ in range(8)]
        for call in calls:
            await call.write(transfer_pb2.ImportModelRequest(model_id="slow"))
        reader, writer = await begin_post(server.url, PATH + "ImportModel", b"{}\n", length=99)
        await until(lambda: server.calls.streams.counts["streams"] == len(calls) + 1)
        await server.client.create_model("lawn", **LAWN)
        asked = transfer_pb2.ExportModelRequest(name="models/lawn", format="prequent")
        content = b"".join([piece.content async for piece in server.stub.ExportModel(asked)])
        whole = transfer_pb2.ImportModelRequest(model_id="quick", content=content)
        assert (await server.stub.ImportModel(iter([whole]), timeout=60)).name == "models/quick"
        monkeypatch.setattr("prequent.api.streams.STALL_SECONDS", 0.3)
        with closing(writer):
            assert await status_of(reader) == 503
        assert all(["was cut off" in await call.details() for call in calls])
    assert all(file.closed for file in files)


async def test_arriving_files_take_bounded_space_and_all_get_through():
    space, on_disk, peaks = SpoolSpace(largest=10), {}, []

    async def pieces():
        for _ in range(10):
            await asyncio.sleep(0)
            yield b"x"

    async def arrive(name):
        with space.holding(pieces()) as admitted:
            async for piece in admitted:
                on_disk[name] = on_disk.get(name, 0) + len(piece)
                peaks.append(sum(on_disk.values()))
            return on_disk.pop(name)

    assert await asyncio.wait_for(asyncio.gather(*map(arrive, range(30))), 60) == [10] * 30
    assert 40 < max(peaks) <= 50


async def test_calls_that_are_refused_before_they_are_handled_are_counted(db):
    async with inside(db, max_subscribers=1, http="127.0.0.1:0") as server:
        await server.client.create_model("lawn", **LAWN)
        watch = alerts_pb2.WatchAlertsRequest(parent="models/lawn")
        await (first := server.stub.WatchAlerts(watch)).initial_metadata()
        await outcome(server.stub.WatchAlerts(watch).read())
        await outcome(server.client._channel.unary_unary(PATH + "Observe")(b"\xff"))
        async with web_client(server.url) as web:
            await web.post(PATH + "Observe", content="{")
            text = (await web.get("/metrics")).text
        first.cancel()
    assert 'calls_total{code="UNAVAILABLE",method="WatchAlerts"} 1.0' in text
    assert 'calls_total{code="INVALID_ARGUMENT",method="Observe"} 2.0' in text


def test_pools_follow_the_cores_that_the_process_may_use():
    sizes = (
        "from prequent.service.jobs import worker_pool; "
        "from prequent.service.queries import query_threads; "
        "print(query_threads.CORES, worker_pool.CORES)"
    )
    limited = os.environ | {"LOKY_MAX_CPU_COUNT": "1"}
    assert subprocess.check_output([sys.executable, "-c", sizes], env=limited) == b"1 1\n"


async def test_a_reader_that_stops_is_cut_off_and_resumes(db, monkeypatch):
    async with inside(db, http="127.0.0.1:0") as server:
        model = await server.client.create_model("lawn", **LAWN)
        await model.observe(lawn_rows(2000))
        # More than the connections' buffers can hold.
        columns = [column[1] for column in sql(db, "PRAGMA table_info(alert_events)")]
        changed = {"sequence": "n", "id": "n", "note": "printf('%.200000c', 'x')"}
        last = 150
        sql(db, "DELETE FROM alert_events WHERE sequence > 1")
        sql(
            db,
            f"WITH RECURSIVE s(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM s WHERE n < {last}) "
            f"INSERT INTO alert_events SELECT {', '.join(changed.get(c, c) for c in columns)} "
            "FROM alert_events, s",
        )
        monkeypatch.setattr("prequent.api.streams.STALL_SECONDS", 0.3)
        counts = server.calls.streams.counts
        async with aclosing(model.watch_alerts()) as watcher:
            seen = [(await anext(watcher)).id]
            await until(lambda: not counts.total())
            seen += [(await anext(watcher)).id for _ in range(last - 1)]
        assert seen == list(range(1, last + 1))
        body = {"parent": "models/lawn"}
        async with (
            web_client(server.url) as web,
            web.stream("POST", PATH + "WatchAlerts", json=body) as answer,
        ):
            await until(lambda: not counts.total())
            *alerts, end = [json.loads(line) async for line in answer.aiter_lines()]
        assert [int(alert["id"]) for alert in alerts] == seen[: len(alerts)]
        assert "was cut off" in end["error"]["message"]


async def test_probes_fail_first_and_accepted_batches_are_answered(db, monkeypatch):
    monkeypatch.setattr("prequent.api.server._GRACE_SECONDS", 60)
    running = AsyncExitStack()
    server = await running.enter_async_context(inside(db, http="127.0.0.1:0"))
    await server.client.create_model("lawn", **LAWN)
    async with AsyncClient(server.client.address) as client, web_client(server.url) as web:
        async with stalled_commits(server):
            body = {"model": "models/lawn", "rows": {"records": [DRY]}}
            answers = asyncio.gather(
                client._stub.Observe(request("lawn", cells(DRY))),
                web.post(PATH + "Observe", json=body),
            )
            await until(lambda: server.service.admission.small.used == 2)
            stopping = asyncio.create_task(running.aclose())
            await until(lambda: server.service._is_stopping)
            # The grace period has not begun, or the ports would take no new call.
            check = health_pb2_grpc.HealthStub(client._channel).Check
            answer = await check(health_pb2.HealthCheckRequest())
            assert answer.status == answer.NOT_SERVING
            assert (await web.get("/readyz")).status_code == 503
            assert (await web.post(PATH + "Observe", json=body)).status_code == 503
        by_grpc, by_http = await answers
        assert len(by_grpc.log_score) == len(by_http.json()["logScore"]) == 1
    await stopping
    assert sql(db, "SELECT max(rows_after) FROM log") == [(2,)]


async def test_a_real_process_stops_cleanly_and_logs_json(spawn, db):
    flags = ("--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--log-format", "json", "--json")
    process = spawn("serve", "--db", db, *flags, PREQUENT_ADMIN_TOKEN=ADMIN)
    where = json.loads(await asyncio.to_thread(process.stdout.readline))
    url, answered = where["http"], {"grpc": 0, "http": 0}

    async def feed_by_grpc():
        while await outcome(client._stub.Observe(request("lawn", cells(DRY)))) == "OK":
            answered["grpc"] += 1

    async def feed_by_http():
        body = {"model": "models/lawn", "rows": {"records": [DRY]}}
        with suppress(httpx.TransportError):
            while (await web.post(PATH + "Observe", json=body, headers=bearer(ADMIN))).is_success:
                answered["http"] += 1

    async with AsyncClient(where["address"], token=ADMIN) as client, web_client(url) as web:
        await client.create_model("lawn", **LAWN)
        secret = (await client.create_token("viewer", "read")).secret
        await web.post(PATH + "DeleteModel", headers=bearer(secret))
        unfinished = [
            await begin_post(url, PATH + "WatchAlerts", {"parent": "models/lawn"}, secret=ADMIN),
            await begin_post(url, PATH + "ObserveStream", length=100, secret=ADMIN),
            await begin_post(url, "/v1/models/lawn/rows", b"rain\nno\n", 100, ADMIN),
        ]
        feeders = asyncio.gather(*(feed() for feed in [feed_by_grpc, feed_by_http] * 3))
        await until(lambda: min(answered.values()) > 20)
        process.send_signal(signal.SIGTERM)
        for reader, writer in unfinished:
            with closing(writer):
                await asyncio.wait_for(reader.readuntil(b"the server is stopping"), 60)
        await feeders
    _, log = await asyncio.to_thread(process.communicate, timeout=60)
    assert process.returncode == 0
    assert sql(db, "SELECT max(rows_after) FROM log") == [(sum(answered.values()),)]
    records = [json.loads(line) for line in log.splitlines()]
    assert all(record.keys() >= {"time", "level", "logger", "message"} for record in records)
    assert "ERROR" not in {record["level"] for record in records}
    assert {
        (record.get("method"), record.get("code"), record.get("model")) for record in records
    } >= {
        ("CreateModel", "OK", "lawn"),
        ("DeleteModel", "PERMISSION_DENIED", None),
    }
    assert ADMIN not in log
    assert secret not in log
