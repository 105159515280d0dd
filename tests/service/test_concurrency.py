"""Merged calls, writers, and what clients leave behind."""

import asyncio
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import prequent
from prequent_client import AsyncClient, Client, InvalidArgumentError, UnavailableError
from tests.service.support import DRY, LAWN, SOAKED, inside, lawn_rows, wait_until

RECORDS = lawn_rows(1200).to_dict("records")
BAD = DRY | {"wet": "maybe"}
CALLS = [[*RECORDS[n : n + 3], *[BAD] * (n % 150 == 0)] for n in range(0, 1200, 3)]


def check_merged(create, outcomes):
    accepted = []
    for rows, outcome in zip(CALLS, outcomes, strict=True):
        if BAD in rows:
            assert isinstance(outcome, InvalidArgumentError)
            assert str(outcome).startswith("row 3: column 'wet' holds 'maybe'")
        else:
            accepted.append((outcome, rows))
    accepted.sort(key=lambda pair: pair[0].first_row)
    expected = create(**LAWN).observe([row for _, rows in accepted for row in rows])
    assert [s for own, _ in accepted for s in own.log_score] == expected.log_score.tolist()
    assert [alert for own, _ in accepted for alert in own.alerts] == expected.alerts != []


def test_threads_get_their_own_scores_and_errors(create):
    model = create(**LAWN)
    with ThreadPoolExecutor(8) as pool:
        futures = [pool.submit(model.observe, rows) for rows in CALLS]
    check_merged(create, [future.exception() or future.result() for future in futures])


async def test_tasks_get_their_own_scores_and_errors(client, create):
    async with AsyncClient(client.address) as other:
        model, outcomes = await other.model(create(**LAWN).name), []
        for start in range(0, len(CALLS), 20):
            calls = map(model.observe, CALLS[start : start + 20])
            outcomes += await asyncio.gather(*calls, return_exceptions=True)
    check_merged(create, outcomes)


async def test_merged_calls_each_hear_that_the_server_is_gone(db):
    async with inside(db) as server:
        hasty = AsyncClient(server.client.address, retry_for=0)
        model = await hasty.create_model("lawn", **LAWN)
    async with hasty:
        errors = await asyncio.gather(*map(model.observe, [DRY] * 3), return_exceptions=True)
    assert all(type(e) is UnavailableError and hasty.address in str(e) for e in errors)


def test_single_rows_across_an_idle_stream(create, monkeypatch):
    monkeypatch.setattr("prequent_client.transport.stream._IDLE_SECONDS", 0.01)
    model = create(**LAWN)
    for row, pause in enumerate(np.random.default_rng(1).uniform(0, 0.02, 40)):
        assert model.observe(DRY).first_row == row
        time.sleep(pause)


@pytest.mark.parametrize("shared", [False, True])
def test_eight_writers_add_up(create, shared):
    model = create(**LAWN, forgetting="never")

    def write(writer):
        for row in RECORDS * 5:
            writer.write(row)
        writer.flush()

    writers = [model.writer()] * 8 if shared else [model.writer() for _ in range(8)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, writers))
    assert model.table("wet").counts.sum() == 48_000
    assert model.table("wet").counts[1, 1] == 40 * RECORDS.count(SOAKED)
    for writer in writers:
        writer.close()


def test_a_writer_takes_mixed_rows_and_copies_them(create):
    options = {"variables": {"a": ["1", "2"], "b": ["x", "y"]}, "edges": [], "ignore": ["note"]}
    rows = [{"a": "1", "b": "x", "note": str(n)} for n in range(100)]
    odd = [{"b": "y", "note": "", "a": 2}, {"a": "2", "b": "y"}, rows[0] | {"note": "\0"}]
    model, twin, reused = create(**options), create(**options), {}
    with model.writer(linger=60) as writer:
        for part in (rows, rows + odd, odd, rows[:1]):
            for row in part:
                reused.clear()
                reused.update(row)
                writer.write(reused)
            writer.flush()
            twin.observe(part)
            assert model.monitors() == twin.monitors()
    with pytest.raises(ValueError, match="closed"):
        writer.write(rows[0])


@pytest.mark.parametrize("linger", [0, 0.01])
def test_a_lingering_row_is_sent_unasked(create, linger):
    model = create(**LAWN)
    with model.writer(linger=linger) as writer:
        writer.write(DRY)
        wait_until(lambda: writer.rows_accepted)
        assert model.monitors().rows == 1


@pytest.mark.parametrize("bad", [BAD, DRY | {"wet": [1]}, DRY | {"wet": "\ud800"}])
@pytest.mark.parametrize("before", [1, 50])
def test_a_writers_error_gives_the_row_and_what_is_unsent(create, bad, before):
    model, later = create(**LAWN), [*[SOAKED] * before, bad, DRY]
    writer = model.writer(linger=float("inf"))
    writer.write(DRY)
    writer.flush()
    for row in later:
        writer.write(row)
    for action in (writer.flush, lambda: writer.write(DRY), writer.close):
        with pytest.raises(InvalidArgumentError, match=f"row {1 + before}: column 'wet'"):
            action()
    assert writer.unsent == later
    assert writer.rows_accepted == model.monitors().rows == 1


async def test_an_async_writer_sets_bad_rows_aside_or_stops(client, create):
    async with AsyncClient(client.address) as other:
        model = await other.model(create(**LAWN).name)
        async with model.writer(skip_bad_rows=True) as writer:
            for row in [*RECORDS * 3, BAD, DRY]:
                await writer.write(row)
        assert (writer.rows_accepted, [bad.index for bad in writer.bad_rows]) == (3602, [3600])
        assert [a.id for a in writer.alerts] == [a.id for a in await model.alerts()] != []
        strict, left_open = model.writer(), model.writer(linger=60)
        await strict.write(BAD)
        with pytest.raises(InvalidArgumentError, match="row 0"):
            await strict.flush()
        assert strict.unsent == [BAD]
        await left_open.write(DRY)
    assert client.model(model.name).monitors().rows == 3602


def test_closing_stores_open_writers_and_leaves_no_thread(db, monkeypatch):
    monkeypatch.setattr("prequent_client.transport.stream._IDLE_SECONDS", 1000)
    before = set(threading.enumerate())
    with prequent.local(db) as client:
        model = client.create_model("lawn", **LAWN)
        for _ in range(5):
            model.observe(DRY)
        model.writer(linger=60).write(DRY)
    wait_until(lambda: before.issuperset(threading.enumerate()))
    assert set(threading.enumerate()) <= before
    with prequent.local(db) as client:
        assert client.model("lawn").monitors().rows == 6


def test_a_proxy_in_the_environment_is_not_used_for_loopback(client, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("grpc_proxy", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        monkeypatch.setenv("no_grpc_proxy", "none.invalid")
        with Client(client.address, retry_for=0) as other:
            assert other.plugins() == client.plugins()


async def test_slow_reads_do_not_hold_up_ingest(db):
    async with inside(db) as server:
        model, release = await server.client.create_model("lawn", **LAWN), threading.Event()
        host = await server.service.host("lawn")
        reads = asyncio.gather(
            *(server.service.read(host, lambda _: release.wait()) for _ in range(64))
        )
        try:
            assert len((await asyncio.wait_for(model.observe(RECORDS), 60)).log_score) == 1200
        finally:
            release.set()
            await reads


def test_a_write_that_a_close_overtakes_is_refused_and_not_dropped(create):
    writer = (model := create(**LAWN)).writer()

    class Overtaken(dict):
        def __iter__(self):
            writer.close()
            return super().__iter__()

        def keys(self):
            return list(self)

    writer.write(DRY)
    with pytest.raises(ValueError, match="closed"):
        writer.write(Overtaken(DRY))
    assert model.info().rows == writer.rows_accepted == 1
    flushing = threading.Thread(target=writer.flush, daemon=True)
    flushing.start()
    flushing.join(60)
    assert not flushing.is_alive()
