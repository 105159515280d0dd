"""Several servers on one PostgreSQL database."""

import asyncio
import threading
import time
from contextlib import AsyncExitStack
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import sqlalchemy as sa

from prequent.api.handlers import convert
from prequent.errors import Unavailable
from prequent.service.ingest.host import Host, Visitor
from prequent.service.jobs.runner import MOST_RUNNING
from prequent.store import cursors, queries
from prequent_client import InvalidArgumentError, NotFoundError
from tests.service.support import DRY, LAWN, LONG_LEASE, inside, lawn_rows, sql, until


@pytest.fixture
def db(postgres):
    return postgres.new_database()


@pytest.fixture
async def join(db, steady_lease):
    async with AsyncExitStack() as stack:

        async def start(**settings):
            return await stack.enter_async_context(
                inside(db, lease_seconds=steady_lease, **settings)
            )

        yield start


@pytest.fixture
async def pair(join):
    servers = [await join(), await join()]
    await until(lambda: all(server.service.replicas.count == 2 for server in servers))
    return servers


def shares(db):
    return sorted(n for (n,) in sql(db, "SELECT count(owner) FROM models GROUP BY owner"))


def stranger_to(name, db, servers):
    [(owner,)] = sql(db, "SELECT owner FROM models WHERE name = ?", name)
    return next(server for server in servers if server.store.owner != owner)


async def test_any_replica_takes_any_call_with_the_results_of_one_server(
    pair, db, create, tmp_path
):
    rows, alone = lawn_rows(150_000), create(**LAWN)
    expected = await asyncio.to_thread(alone.observe, rows)
    await pair[0].client.create_model("lawn", **LAWN)
    stranger = stranger_to("lawn", db, pair)
    model = await stranger.client.model("lawn")
    watching = aiter(model.watch_alerts())
    parts = [await model.observe(rows[:1]), await model.observe(rows[1:140_000])]
    for turn, start in enumerate(range(140_000, 150_000, 1000)):
        either = await pair[turn % 2].client.model("lawn")
        parts.append(await either.observe(rows[start : start + 1000]))
    assert np.array_equal(np.concatenate([part.log_score for part in parts]), expected.log_score)
    assert (await anext(watching)).summary == expected.alerts[0].summary
    await watching.aclose()
    assert await model.monitors() == alone.monitors()
    assert (await (await model.fit_em(max_passes=1)).result()).rows == 150_000
    with pytest.raises(InvalidArgumentError, match="'hail'") as caught:
        await model.observe({"rain": "hail"})
    assert caught.value.reason == "INVALID_INPUT"
    await model.export(tmp_path / "lawn.prequent")
    copy = await stranger.client.import_model("copy", tmp_path / "lawn.prequent")
    assert await copy.monitors() == await model.monitors()
    assert "lawn" not in stranger.service.hosts
    await stranger.client.delete_model("lawn")
    for server in pair:
        with pytest.raises(NotFoundError):
            await server.client.model("lawn")


async def test_models_of_two_owners_can_be_compared(pair, db, create):
    rows, graphs = lawn_rows(3000, phases=1), {"a": LAWN, "b": LAWN | {"edges": []}}
    for name, options in graphs.items():
        await (await pair[0].client.create_model(name, **options)).observe(rows)
    assert shares(db) == [1, 1]
    totals = [(await (await pair[1].client.model(name)).monitors()).total for name in graphs]
    for server in pair:
        found = await server.client.compare("a", "b")
        assert found.total.log_bayes_factor == pytest.approx(totals[1].score - totals[0].score)


async def test_models_move_to_a_new_replica_and_back_while_they_are_fed(join, db, steady_lease):
    first = await join()
    models = [await first.client.create_model(f"m{n}", **LAWN) for n in range(6)]
    sent, is_done = 0, False

    async def feed():
        nonlocal sent
        while not is_done:
            await asyncio.gather(*(model.observe(DRY) for model in models))
            sent += 1

    feeding = asyncio.create_task(feed())
    async with inside(db, lease_seconds=steady_lease):
        await until(lambda: shares(db) == [3, 3])
        moved_at = sent
        await until(lambda: sent > moved_at + 3)
    await until(lambda: shares(db) == [6])
    is_done = True
    await feeding
    for model in models:
        assert (await model.table("rain")).counts.tolist() == [[sent, 0]]


async def test_a_replica_whose_lease_is_gone_commits_nothing_and_joins_again(join, db):
    server = await join()
    model = await server.client.create_model("lawn", **LAWN)
    await model.observe(DRY)
    stale = server.store
    sql(db, "DELETE FROM replicas")
    with pytest.raises(Unavailable, match="lost its lease"):
        await stale.write(lambda connection: connection.exec_driver_sql("DELETE FROM log"))
    assert (await model.observe(DRY)).first_row == 1
    assert sql(db, "SELECT owner FROM models") == [(stale.owner + 1,)]


async def test_an_heir_takes_up_sinks_detectors_and_leftovers_unasked(join, db, caplog):
    async with inside(db, sink="log") as first:
        model = await first.client.create_model("lawn", **LAWN)
        await model.observe(lawn_rows(200, phases=1))
        await model.attach_detector()
        await first.service.attached.stop()
        await first.service.sinks.close()
        [alert] = (await model.observe(lawn_rows(4000))).alerts
        heir = await join(sink="log")
        sql(db, "UPDATE models SET owner = ?", first.store.owner)
        unnamed = (
            "INSERT INTO models (request_id, created_at, log_bytes, owner) VALUES ('', 0, 0, ?)"
        )
        sql(db, unnamed, first.store.owner)
    await until(lambda: sql(db, "SELECT next_row FROM detectors") == [(4200,)])
    await until(lambda: alert.summary in caplog.text)
    await heir.run_housekeeping()
    assert sql(db, "SELECT name FROM models") == [("lawn",)]


async def test_a_new_replica_leaves_the_jobs_of_the_others_alone(join, db):
    first = await join()
    model = await first.client.create_model("lawn", **LAWN)
    await model.observe(lawn_rows(100))
    async with first.service.jobs._slots, first.service.jobs._slots:
        job = await model.fit_em()
        await join()
    assert (await job.result()).rows == 100


async def test_calls_that_outlast_a_lost_lease_are_told_to_try_again(join, db):
    server, release = await join(), threading.Event()
    await server.client.create_model("lawn", **LAWN)
    stale, entered = server.service, []

    def slow(*given):
        entered.append(True)
        release.wait()
        return build_model(*given)

    async def late_view(host):
        found = await view(host)
        entered.append(True)
        await asyncio.to_thread(release.wait)
        return found

    build_model, view = convert.build_model, Host.view
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(convert, "build_model", slow)
        patch.setattr(Host, "view", late_view)
        calls = asyncio.gather(
            server.client.create_model("new", **LAWN), server.client.model("lawn")
        )
        try:
            await until(lambda: len(entered) == 2)
            sql(db, "DELETE FROM replicas")
            await until(lambda: server.service is not stale)
        finally:
            release.set()
        assert [model.name for model in await asyncio.wait_for(calls, 60)] == ["new", "lawn"]


async def test_a_transaction_whose_connection_broke_cannot_commit_later(join, db):
    server = await join()
    await server.client.create_model("lawn", **LAWN)
    with server.store._database.writer.engine.connect() as broken:
        server.store.lease.fence(broken)
        broken.exec_driver_sql("UPDATE models SET name = NULL")
        del server.service.hosts["lawn"]  # as after a deletion that seemed to fail
        await server.service.host("lawn")
        with pytest.raises(sa.exc.DBAPIError):
            broken.commit()
    assert sql(db, "SELECT name FROM models") == [("lawn",)]


@pytest.mark.parametrize("clock", ["monotonic", "time"])
async def test_nothing_is_read_once_either_clock_says_that_the_lease_is_old(db, clock, monkeypatch):
    """A suspended machine's steady clock stands still."""
    clocks = SimpleNamespace(monotonic=time.monotonic, time=time.time)
    monkeypatch.setattr("prequent.store.leases.time", clocks)
    async with inside(db, lease_seconds=LONG_LEASE) as server:
        await server.client.create_model("lawn", **LAWN)
        setattr(clocks, clock, lambda: getattr(time, clock)() + LONG_LEASE)
        with pytest.raises(Unavailable, match="cannot renew"):
            await server.service.host("lawn")


async def test_half_made_models_move_no_other(join, db):
    first = await join()
    await first.client.create_model("lawn", **LAWN)
    unnamed = "INSERT INTO models (request_id, created_at, log_bytes, owner) VALUES ('', 0, 0, ?)"
    sql(db, unnamed, first.store.owner)
    await join()
    await until(lambda: first.service.replicas.count == 2)
    await first.service.replicas.run_round()
    assert shares(db) == [2]


async def test_a_model_with_a_job_is_not_handed_over(pair, db):
    model = await pair[0].client.create_model("lawn", **LAWN)
    await model.observe(lawn_rows(100))
    stranger = stranger_to("lawn", db, pair)
    [owner] = [server.service for server in pair if server is not stranger]
    async with AsyncExitStack() as stack:
        for _ in range(MOST_RUNNING):
            await stack.enter_async_context(owner.jobs._slots)
        job = await model.fit_em()
        await owner.hand_over("lawn", stranger.store.owner)
    assert (await job.result()).rows == 100


async def test_an_heir_ends_the_jobs_of_the_dead_unasked(join, db):
    async with inside(db) as first:
        model = await first.client.create_model("lawn", **LAWN)
        await model.observe(lawn_rows(100))
        await (await model.fit_em()).result()
        await join()
        sql(db, "UPDATE jobs SET state = 'running', ended_at = NULL")
    await until(lambda: sql(db, "SELECT state FROM jobs") == [("interrupted",)])


async def test_a_former_owner_cannot_move_a_sinks_cursor_back(join, db):
    server = await join(sink="log")
    await server.client.create_model("lawn", **LAWN)
    for sequence in (5, 3):
        await server.store.write(partial(cursors.advance, "log", 1, sequence))
    assert sql(db, "SELECT sequence FROM sink_cursors") == [(5,)]


async def test_an_idle_model_leaves_memory_and_goes_on_as_if_it_had_not(tmp_path, create):
    now, rows = [0.0], lawn_rows(4000)
    async with inside(tmp_path / "test.db", lambda: now[0], idle_seconds=60) as server:
        model = await server.client.create_model("lawn", **LAWN)
        first = await model.observe(rows[:2010])
        for now[0], is_loaded in ((1, True), (59, True), (62, False)):
            await server.run_housekeeping()
            assert server.service.hosts["lawn"].is_loaded == is_loaded
        scores = np.append(first.log_score, (await model.observe(rows[2010:])).log_score)
    assert np.array_equal(scores, create(**LAWN).observe(rows).log_score)


async def test_a_visitor_never_misses_rows_that_the_owner_trims_meanwhile(tmp_path, monkeypatch):
    async with inside(tmp_path / "test.db") as server:
        model = await server.client.create_model("lawn", **LAWN, retain_rows=0)
        await model.observe(DRY)
        visit = partial(Visitor, server.service._context, server.service.hosts["lawn"].record)
        read_first = await server.store.read(partial(queries.latest_snapshot, 1))
        await server.tidy("lawn")
        assert (await visit().view()).model.rows == 1
        monkeypatch.setattr(queries, "latest_snapshot", lambda *_: read_first)
        with pytest.raises(Unavailable, match="trimmed"):
            await visit().view()


async def test_a_lease_is_renewed_again_after_any_error(join, monkeypatch):
    lease, calls = (await join()).store.lease, []

    def fail_once():
        calls.append(True)
        if len(calls) == 1:
            raise OSError(24, "Too many open files")

    monkeypatch.setattr(lease, "_renew", fail_once)
    await until(lambda: len(calls) > 1)
