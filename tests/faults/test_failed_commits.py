"""A commit fails or is the last before a crash, and a retrying client ends as if it had not."""

import asyncio
import itertools
import shutil

import pytest

import prequent
from prequent.store.store import Store
from prequent_client import AsyncClient, NotFoundError, PrequentError, UnavailableError
from tests.faults.support import Fault
from tests.service.support import (
    DRY,
    LAWN,
    LONG_LEASE,
    inside,
    lawn_rows,
    on_both_databases,
    sql,
)

FRAME = lawn_rows(400_000, phases=4)
RECORDS = lawn_rows(600).to_dict("records")


async def feed(client, name):
    """Through a warm-up, snapshots, compactions, trims and an alert. Returns all that was shown."""
    model, shown = await client.create_model(name, warmup=120, retain_rows=200), []
    for start in range(0, 600, 75):
        scores = await model.observe(RECORDS[start : start + 75])
        shown.append((scores.first_row, scores.log_score.tobytes(), scores.alerts))
        shown.append(start and await model.monitors())
    return shown, await model.alerts()


@pytest.mark.usefixtures("frequent_upkeep")
def test_a_crash_after_any_transaction_leaves_a_whole_prefix(db, tmp_path, monkeypatch):
    """The files are copied as a kill would leave them, at moments that chance would miss."""
    images, transact = [], Store._transact

    def transact_and_copy(store, *arguments):
        transact(store, *arguments)
        if store._database.writer.engine.url.database != str(db):  # the shared server's
            return
        images.append(tmp_path / f"{len(images)}.db")
        for suffix in ("", "-wal"):
            shutil.copy(f"{db}{suffix}", f"{images[-1]}{suffix}")

    async def run():
        async with inside(db) as server:
            with monkeypatch.context() as patch:
                patch.setattr(Store, "_transact", transact_and_copy)
                return await feed(server.client, "lawn")

    shown, alerts = asyncio.run(run())
    stopped_at = set()
    for image in images:
        with prequent.local(image) as client:
            if client.list_models():
                model = client.model("lawn")
                stopped_at.add(rows := model.info().rows)
                model.observe(RECORDS[rows:])
                assert (model.monitors(), model.alerts()) == (shown[-1], alerts)
    assert stopped_at == set(range(0, 601, 75))
    assert alerts


@pytest.mark.usefixtures("frequent_upkeep")
@pytest.mark.parametrize("really_commits", [False, True])
async def test_any_failed_commit_converges_to_the_fault_free_result(db, really_commits):
    async with inside(db) as server:
        expected, fault = await feed(server.client, "sound"), Fault(server, really_commits)
        for number in itertools.count():
            fault.countdown = number
            assert await feed(server.client, f"m{number}") == expected
            if fault.countdown >= 0:
                break
        assert number > 20


@pytest.mark.parametrize("really_commits", [False, True])
@on_both_databases
async def test_a_failed_commit_in_a_pipeline(db, really_commits):
    async with inside(db, lease_seconds=LONG_LEASE) as server:
        fault, results = Fault(server, really_commits), []
        for number in (-1, 0, 1, 2, 3):
            model = await server.client.create_model(f"m{number}", **LAWN)
            fault.countdown = number
            scores = await model.observe(FRAME)
            results.append((scores.log_score.tobytes(), scores.alerts, await model.monitors()))
        assert all(result == results[0] for result in results)


@on_both_databases
async def test_no_read_shows_what_a_failed_commit_takes_back(db):
    async with (
        inside(db, lease_seconds=LONG_LEASE) as server,
        AsyncClient(server.client.address, retry_for=0) as hasty,
    ):
        model, fault = await hasty.create_model("lawn", **LAWN), Fault(server, False)
        await model.observe(DRY)
        fault.countdown = 0
        reader = await server.client.model("lawn")
        error, *reads = await asyncio.gather(
            model.observe(RECORDS[:32]),
            *(reader.monitors() for _ in range(5)),
            return_exceptions=True,
        )
        assert isinstance(error, UnavailableError)
        assert "the disk failed" in str(error)
        assert [read.rows for read in (*reads, await model.monitors())] == [1] * 6


@on_both_databases
async def test_nobody_hears_of_a_deletion_that_fails(db):
    async with (
        inside(db, lease_seconds=LONG_LEASE) as server,
        AsyncClient(server.client.address, retry_for=0) as hasty,
    ):
        model = await server.client.create_model("lawn", **LAWN)
        await model.observe(RECORDS)
        watcher = model.watch_alerts()
        await anext(watcher)
        await server.tidy("lawn")
        Fault(server, False).countdown = 1  # the first transaction only waits for earlier writes
        with pytest.raises(UnavailableError):
            await hasty.delete_model("lawn")
        alerts = (await model.observe(lawn_rows(6000))).alerts
        assert [(await anext(watcher)).row for _ in alerts] == [a.row for a in alerts] != []
        await hasty.delete_model("lawn")
        with pytest.raises(NotFoundError):
            await anext(watcher)


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE log SET payload = ?",
        "UPDATE log SET kind = 'later'",
        "UPDATE log SET rows_after = 7",
        "UPDATE snapshot_parts SET payload = ?",
        "DELETE FROM snapshots",
    ],
)
@on_both_databases
def test_a_broken_model_is_named_and_harms_no_other(db, damage):
    with prequent.local(db) as client:
        for name in ("broken", "sound"):
            client.create_model(name, **LAWN).observe(DRY)
    sql(db, f"{damage} WHERE model_id = 1", *[b"\xff\xff\xff"] * damage.count("?"))
    with prequent.local(db) as client:
        with pytest.raises(PrequentError, match="model 'broken' cannot be opened") as caught:
            client.model("broken")
        assert caught.value.code.name == "DATA_LOSS"
        assert client.model("sound").observe(DRY).first_row == 1
        client.delete_model("broken")
        assert [model.name for model in client.list_models()] == ["sound"]
