"""Bytes that change on the disk are noticed, and cost no more than they must."""

import numpy as np
import pytest

import prequent
from prequent_client import PrequentError
from tests.service.support import (
    DRY,
    LAWN,
    cells,
    inside,
    lawn_rows,
    on_both_databases,
    raw_stub,
    refusal,
    request,
    sql,
)

ROWS = lawn_rows(9000, phases=3)
STAMPED = request("lawn", cells(DRY), producer_id="p", sequence=1)


@pytest.fixture
async def stored(db, monkeypatch):
    """Snapshots at rows 0 and 6,000, and entries of 3,000 rows on both sides of the second."""
    monkeypatch.setattr("prequent.service.ingest.upkeep.REPLAY_SECONDS", 1e9)
    async with inside(db) as server:
        model = await server.client.create_model("lawn", **LAWN)
        await model.observe(ROWS[:3000])
        await model.observe(ROWS[3000:6000])
        await server.tidy("lawn")
        await model.observe(ROWS[6000:])
    assert sql(db, "SELECT rows_after FROM snapshots ORDER BY 1") == [(0,), (6000,)]
    return db


def zero_some_bytes(db, table, where):
    """Near the end of an entry are its rows' codes, which stay valid."""
    [(payload,)] = sql(db, f"SELECT payload FROM {table} WHERE {where}")
    size = min(len(payload) // 2, 100)
    damaged = payload[: -size - 1] + bytes(size) + payload[-1:]
    assert damaged != payload
    sql(db, f"UPDATE {table} SET payload = ? WHERE {where}", damaged)


def check_lost(call, words):
    with pytest.raises(PrequentError, match=words) as caught:
        call()
    assert caught.value.code.name == "DATA_LOSS"


@on_both_databases
def test_a_damaged_entry_is_never_replayed(stored):
    zero_some_bytes(stored, "log", "rows_after = 9000")
    with prequent.local(stored) as client:
        check_lost(lambda: client.model("lawn"), "'lawn' cannot be opened.* damaged at entry 3")


def test_a_damaged_entry_before_the_snapshot_fails_only_what_reads_it(stored, tmp_path):
    zero_some_bytes(stored, "log", "rows_after = 3000")
    with prequent.local(stored) as client:
        model = client.model("lawn")
        assert model.observe(DRY).first_row == 9000
        check_lost(model.rows, "damaged at entry 1")
        check_lost(lambda: model.export(tmp_path / "lawn.prequent"), "damaged at entry 1")
        check_lost(lambda: model.rollback(4000), "damaged at entry 1")


async def test_compaction_gives_no_damaged_entry_a_new_checksum(db, monkeypatch):
    monkeypatch.setattr("prequent.service.ingest.upkeep.REPLAY_SECONDS", 1e9)
    async with inside(db) as server:
        model = await server.client.create_model("lawn", **LAWN)
        for start in range(0, 9000, 450):
            await model.observe(ROWS[start : start + 450])
        zero_some_bytes(db, "log", "position = 5")
        await server.tidy("lawn")
        with pytest.raises(PrequentError, match="damaged at entry 5"):
            await model.rows()


@on_both_databases
@pytest.mark.parametrize("is_cut", [False, True])
def test_an_older_snapshot_stands_in_for_a_damaged_one(stored, is_cut, create, cli, tmp_path):
    if is_cut:
        sql(stored, "DELETE FROM snapshot_parts WHERE position = 2")
    else:
        zero_some_bytes(stored, "snapshot_parts", "position = 2")
    (unharmed := create(**LAWN)).observe(ROWS)
    with prequent.local(stored) as client:
        model = client.model("lawn")
        assert model.alerts() == unharmed.alerts() != []
        assert np.array_equal(model.observe(ROWS).log_score, unharmed.observe(ROWS).log_score)
    assert cli("backup", tmp_path / "backup", "--db", stored).code == 0


def test_an_older_snapshot_does_not_hide_rows_that_the_log_has_lost(stored):
    zero_some_bytes(stored, "snapshot_parts", "position = 2")
    sql(stored, "DELETE FROM log WHERE position > 1")
    with prequent.local(stored) as client:
        check_lost(lambda: client.model("lawn"), "its log ends before that")


def test_a_damaged_reply_is_not_given_and_its_batch_is_not_learned_again(db):
    with prequent.local(db) as client, raw_stub(client.address) as stub:
        model = client.create_model("lawn", **LAWN)
        stub.Observe(STAMPED)
        zero_some_bytes(db, "receipts", "sequence = 1")
        assert "was learned, but its stored reply is damaged" in str(refusal(stub.Observe, STAMPED))
        assert model.info().rows == 1


@on_both_databases
@pytest.mark.parametrize(
    ("table", "where"),
    [("log", "position = 1"), ("snapshot_parts", "position = 2"), ("receipts", "sequence = 3")],
)
def test_damage_is_neither_backed_up_nor_restored(stored, table, where, cli, tmp_path):
    backup = tmp_path / "backup"
    assert cli("backup", backup, "--db", stored).code == 0
    sound = backup.read_bytes()
    zero_some_bytes(stored, table, where)
    error = cli("backup", backup, "--db", stored).error
    assert "model 'lawn' cannot be copied" in error and "damaged" in error
    assert backup.read_bytes() == sound
    zero_some_bytes(backup, table, where)
    assert "damaged" in cli("restore", backup, "--db", tmp_path / "restored.db").error
