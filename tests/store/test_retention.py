"""What the database keeps, and that it is enough."""

import asyncio
import itertools
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest

from prequent.api.handlers import monitors as monitor_handlers
from prequent.encoding.encoder import Screening
from prequent.errors import InvalidInput
from prequent.model.model import Model
from prequent.model.spec import Spec
from prequent.model.state import snapshot
from prequent.options import Options
from prequent.service import housekeeping
from prequent.service.ingest import entries
from prequent.store import retention, schema
from prequent_client import Monitors
from tests.service.support import (
    DRY,
    LAWN,
    cells,
    inside,
    is_postgresql,
    lawn_rows,
    on_both_databases,
    request,
    sql,
    until,
)

MB = 1 << 20


def replayed(db):
    """The row of the oldest snapshot, and the monitors that it and the whole log lead to."""
    position, rows = sql(db, "SELECT position, rows_after FROM snapshots ORDER BY 1")[0]
    parts = sql(db, "SELECT payload FROM snapshot_parts WHERE position = ? ORDER BY part", position)
    model = snapshot.load(b"".join(part for (part,) in parts))
    for kind, payload in sql(db, "SELECT kind, payload FROM log ORDER BY position"):
        model.replay(entries.to_event(kind, payload))
    return rows, Monitors.of(monitor_handlers.monitors(model))


def bulky(size):
    return lawn_rows(size).assign(note=[f"{n:>1000}" for n in range(size)])


def size_of(db):
    """PostgreSQL reuses space only after its own vacuum, so there the live rows are what counts."""
    if not is_postgresql(db):
        return sql(db, "PRAGMA page_count")[0][0]
    payloads = (f"SELECT payload FROM {table}" for table in ("log", "snapshot_parts", "receipts"))
    return sql(db, f"SELECT sum(length(payload)) FROM ({' UNION ALL '.join(payloads)}) live")[0][0]


def log_bytes(db):
    return sql(db, "SELECT coalesce(sum(length(payload)), 0) FROM log")[0][0]


@on_both_databases
async def test_size_is_flat_and_the_retained_rows_can_be_replayed(db):
    rows, sizes = lawn_rows(20_000, phases=1), []
    async with inside(db) as server:
        model = await server.client.create_model("lawn", **LAWN, retain_rows=30_000)
        for _ in range(60):
            await model.observe(rows)
            await server.tidy("lawn")
            sizes.append(size_of(db))
        oldest, monitors = replayed(db)
        assert monitors == await model.monitors()
    assert 30_000 <= monitors.rows - oldest <= 60_000
    assert sizes[-1] <= 1.2 * sizes[19]


@on_both_databases
async def test_compaction_keeps_the_meaning_of_mixed_entries(db):
    random = np.random.default_rng(4)
    async with inside(db) as server:
        model = await server.client.create_model("mixed", warmup=300)
        for turn in range(120):
            size = (1, 5, 40)[turn % 3]
            rows = {
                "x": random.random(size).astype((np.float32, np.float64)[turn % 2]),
                "n": random.integers(3 + turn // 30, size=size).astype(
                    (int, float, str, int)[turn % 4]
                ),
                "flag": random.random(size) < 0.5,
            }
            await model.observe(rows, random.random(size) if turn % 5 == 0 else None)
        await server.tidy("mixed")
        assert len(sql(db, "SELECT position FROM log")) < 60
        assert replayed(db) == (0, await model.monitors())


async def test_tightly_packed_entries_are_not_merged_past_the_batch_limit(db, monkeypatch):
    monkeypatch.setattr("prequent.service.ingest.upkeep.REPLAY_SECONDS", 1e9)
    async with inside(db) as server:
        model = await server.client.create_model("lawn", **LAWN, retain_rows=10**7)
        await model.observe(lawn_rows(1_200_000))
        await server.tidy("lawn")
        assert replayed(db) == (0, await model.monitors())


async def test_entries_that_cannot_be_merged_are_still_trimmed(db):
    far = {"note": pa.array([2**62], pa.timestamp("s")), "rain": ["no"], "wet": ["no"]}
    async with inside(db) as server:
        model = await server.client.create_model("lawn", **LAWN, key="note", retain_rows=0)
        for rows in [far, DRY] * 10:
            await model.observe(rows)
        await server.tidy("lawn")
        assert log_bytes(db) == 0


@on_both_databases
async def test_a_models_byte_cap_beats_retain_rows(db):
    async with inside(db, retain_model_mb=2) as server:
        model = await server.client.create_model("lawn", **LAWN, key="note")
        for _ in range(40):
            await model.observe(bulky(200))
        await server.tidy("lawn")
        assert MB / 2 < log_bytes(db) <= 2 * MB
        assert replayed(db)[1] == await model.monitors()


@on_both_databases
async def test_many_short_logs_count_toward_the_servers_cap(db):
    async with inside(db, retain_server_mb=1) as server:
        for n in range(10):
            model = await server.client.create_model(f"m{n}", **LAWN, key="note")
            await model.observe(bulky(200))
        assert log_bytes(db) > MB
        await server.run_housekeeping()
        assert log_bytes(db) <= MB
        assert [model.rows for model in await server.client.list_models()] == [200] * 10


@pytest.mark.parametrize("is_cut_short", [False, True])
@on_both_databases
async def test_a_deleted_model_is_purged(db, is_cut_short, tmp_path):
    (path := tmp_path / "fed.jsonl").write_text('{"rain": "maybe"}\n{"rain": "no"}\n')
    async with inside(db, sink="log", feed=f"file model=lawn path={path}") as server:
        model = await server.client.create_model("lawn", **LAWN, key="note")
        await model.observe(bulky(3000))
        await server.run_housekeeping()
        await (await model.fit_em()).result()
        await model.attach_detector()
        await model.mute("rain")
        await model.observe(bulky(10))
        await model.strangest()
        await until(lambda: sql(db, "SELECT 1 FROM feeds"))
        for table, values in (  # which only a model with event time, metrics or uploads fills
            ("paces", "0, 0, 0, 0, 0, '[]', NULL"),
            ("series", "300, 0, '', '', '', 1, 1"),
            ("series_plans", "'{}'"),
            ("incident_metrics", "1, '', '[]'"),
            ("uploads", "'', '', 1, 1, '[]', 0"),
        ):
            sql(db, f"INSERT INTO {table} SELECT id, {values} FROM models WHERE name = 'lawn'")
        assert all(sql(db, f"SELECT 1 FROM {table}") for table in schema.tables_of_models())
        if not is_cut_short:
            await server.client.delete_model("lawn")
    if is_cut_short:
        sql(db, "UPDATE models SET name = NULL")
        sql(db, "DELETE FROM snapshots")
        async with inside(db) as server:
            assert await server.client.list_models() == []
            await server.run_housekeeping()
    assert not any(sql(db, f"SELECT 1 FROM {table}") for table in schema.metadata.tables)


@on_both_databases
async def test_a_model_that_is_being_made_is_no_leftover(db, monkeypatch):
    write_snapshot = retention.write_snapshot

    async def amid_housekeeping(*given):
        await write_snapshot(*given)
        await server.run_housekeeping()

    async with inside(db) as server:
        monkeypatch.setattr(retention, "write_snapshot", amid_housekeeping)
        await server.service.create_model("lawn", "", lambda: Model.create(Spec(Options())))
        assert sql(db, "SELECT name FROM models JOIN snapshots ON model_id = id") == [("lawn",)]


async def test_a_round_that_hung_does_not_put_off_the_next_for_long(db, monkeypatch):
    rests, hours = [], itertools.count(step=3600)

    async def rest(seconds):
        rests.append(seconds)
        if len(rests) == 2:
            raise asyncio.CancelledError

    async with inside(db) as server:
        monkeypatch.setattr(housekeeping, "ROUND_SECONDS", 5)
        monkeypatch.setattr(housekeeping, "time", SimpleNamespace(monotonic=hours.__next__))
        monkeypatch.setattr(housekeeping, "asyncio", SimpleNamespace(sleep=rest))
        with pytest.raises(asyncio.CancelledError):
            await server.service._housekeeper._repeat()
        monkeypatch.setattr(housekeeping, "asyncio", asyncio)
    assert rests == [5, 30]


@on_both_databases
async def test_alerts_and_history_are_plain_sql(db):
    async with inside(db) as server:
        model = await server.client.create_model("lawn", **LAWN)
        await model.observe(lawn_rows(2000))
        await server.run_housekeeping()
        await model.observe(lawn_rows(128 * 500 - 2000))
        alerts, history = await model.alerts(), await model.history("wet")
    assert sql(db, "SELECT node, raised_at, summary FROM alerts ORDER BY id") == [
        (alert.node, alert.row, alert.summary) for alert in alerts
    ]
    stored = dict(sql(db, "SELECT rows_after, score FROM monitor_history WHERE node = 'wet'"))
    assert stored == {rows: monitor.score for rows, monitor in history.items()}


async def test_upkeep_that_cannot_start_leaves_no_batch_waiting(db, monkeypatch):
    def run_out(_):
        raise MemoryError

    async with inside(db) as server:
        await server.client.create_model("lawn", **LAWN)
        monkeypatch.setattr("prequent.service.ingest.upkeep.REPLAY_SECONDS", -1)
        monkeypatch.setattr(Model, "copy", run_out)
        calls = (server.handlers.Observe(request("lawn", cells(DRY))) for _ in range(3))
        await asyncio.wait_for(asyncio.gather(*calls), 60)
    assert sql(db, "SELECT max(rows_after) FROM log") == [(3,)]


@pytest.mark.parametrize("last", ["learned", "refused", "read"])
async def test_a_snapshot_that_a_burst_put_off_is_taken_at_its_end(db, monkeypatch, last):
    monkeypatch.setattr("prequent.service.ingest.upkeep.REPLAY_SECONDS", 1e9)
    monkeypatch.setattr("prequent.service.ingest.upkeep._FEWEST_ROWS", 1)
    async with inside(db) as server:
        await server.client.create_model("lawn", **LAWN, retain_rows=0)
        host = await server.service.host("lawn")

        def observe(row):
            return host.submit(lambda state: state.observe(cells(row), Screening(), None))

        burst = [observe(DRY) for _ in range(3)]
        if last == "read":
            burst.append(host.submit(host._copy))
        elif last == "refused":
            burst.append(observe(DRY | {"wet": "damp"}))
        outcomes = await asyncio.gather(*burst, return_exceptions=True)
        assert isinstance(outcomes[-1], InvalidInput) == (last == "refused")
        await host.drain()
        assert sql(db, "SELECT rows_after FROM snapshots") == [(3,)]
        assert log_bytes(db) == 0
