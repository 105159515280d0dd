"""What must not be in a database's files, or in an export."""

import json
import sqlite3
import stat
import subprocess
from contextlib import closing

import numpy as np
import pyarrow as pa
import pytest

import prequent
from prequent.service.ingest import ignoring
from prequent_client.rows import columnar
from prequent_client.v1 import rows_pb2
from tests.service.feeds.support import status
from tests.service.support import LAWN, cells, inside, ipc, lawn_rows, raw_stub, request, sql
from tests.upgrades.support import unpack

SECRET = "hush-hush"


def holders(db, text=SECRET):
    """Another process reads them, since closing a file would drop this one's locks on it."""
    files = sorted(db.parent.glob(f"{db.name}*"))
    found = subprocess.run(["grep", "-lF", text, *files], capture_output=True, text=True)
    assert not found.stderr
    return found.stdout.split()


def secret_rows(size):
    return [{"rain": "yes" if n % 3 else "no", "email": f"{SECRET}-{n}"} for n in range(size)]


@pytest.mark.parametrize("is_being_read", [False, True])
async def test_no_text_of_a_deleted_model_is_left(db, is_being_read):
    async with inside(db) as server:
        model = await server.client.create_model(SECRET, warmup=100, retain_rows=10)
        for _ in range(3):  # so that some rows were trimmed before
            await model.observe(secret_rows(5000))
            await server.tidy(SECRET)
        assert holders(db)
        with closing(sqlite3.connect(db)) as backup:
            if is_being_read:
                backup.execute("BEGIN").execute("SELECT * FROM models").fetchall()
            await server.client.delete_model(SECRET)
        if is_being_read:
            await server.run_housekeeping()
        assert not holders(db)


def test_an_upgrade_drops_the_text_that_the_release_left_in_free_pages(tmp_path):
    with closing(sqlite3.connect(db := unpack("v1", "clean.db", tmp_path))) as released:
        released.executescript(f"""
            PRAGMA secure_delete = FAST;
            INSERT INTO log VALUES (1, 0, 'rows', 0, '{SECRET * 2_000_000}');
            DELETE FROM log WHERE position = 0;
        """)
    assert holders(db)
    with prequent.local(db):
        assert not holders(db)


def as_records(rows):
    message = rows_pb2.Rows()
    for row in rows:
        message.records.add().update(row)
    return message


def as_coded(rows):
    message = rows_pb2.Rows()
    table = pa.Table.from_pylist(rows)
    columnar.fill(message, {name: table[name] for name in table.column_names})
    return message


FORMS = {
    "cells": lambda rows: cells(*rows),
    "records": as_records,
    "arrow": lambda rows: rows_pb2.Rows(arrow=ipc(pa.Table.from_pylist(rows))),
    "coded": as_coded,
}


def lawn_with_secrets(size, secret=SECRET):
    rows = lawn_rows(size).to_dict("records")
    return [{"email": f"{secret}-{number}", **row} for number, row in enumerate(rows)]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("options", [LAWN, {"warmup": 150}], ids=["declared", "inferred"])
def test_an_ignored_column_is_never_stored_and_changes_nothing(db, form, options, create, tmp_path):
    """Coded, a short batch has the secrets as labels, and a long one as Arrow beside the others."""
    rows, plain = lawn_with_secrets(1000), create(**options)
    only_secrets = [{"email": SECRET}] * 3
    batches = [rows[:1], rows[1:100], only_secrets, rows[100:600]]
    with prequent.local(db) as client, raw_stub(client.address) as stub:
        model = client.create_model("lawn", **options, ignore=["email"])
        for sequence, batch in enumerate(batches, 1):
            message, weights = FORMS[form](batch), np.linspace(1, 2, len(batch))
            message.weights.extend(weights)
            sent = request("lawn", message, producer_id="p", sequence=sequence)
            reply = stub.Observe(sent)
            assert stub.Observe(sent).SerializeToString() == reply.SerializeToString()
            bare = [{name: row.get(name) for name in ("rain", "wet")} for row in batch]
            np.testing.assert_array_equal(reply.log_score, plain.observe(bare, weights).log_score)
        model.export(export := tmp_path / "lawn.prequent")
        assert not holders(db) and not holders(export)
        assert stat.S_IMODE(export.stat().st_mode) == 0o600
    with prequent.local(db) as client:
        found = client.model("lawn").observe(rows[600:]).log_score
    np.testing.assert_array_equal(found, plain.observe(lawn_rows(1000)[600:]).log_score)


def test_a_receipts_digest_cannot_confirm_a_guess_at_an_ignored_value(db):
    with prequent.local(db) as client:
        for name in ("one", "other"):
            client.create_model(name, **LAWN, ignore=["email"]).observe(lawn_with_secrets(1, name))
    [one, other] = sql(db, "SELECT digest FROM receipts")
    assert one == other


async def test_a_feed_stores_no_ignored_value(db, tmp_path):
    lines = [
        "rain,wet,email",
        f"no,no,5 {SECRET}",
        f"no,maybe,{SECRET}",
        f"no,{SECRET},no,no",
        "no,no,",
    ]
    (file := tmp_path / "rows.csv").write_text("\n".join([*lines, ""]))
    async with inside(db, feed=f"file model=lawn path={file}") as server:
        await server.client.create_model("lawn", **LAWN, ignore=["email"])
        feed = await status(server, lambda feed: feed.rows == 2)
        assert "maybe" in feed.latest_set_aside[0].reason and feed.set_aside == 2
        assert not holders(db)
    assert "email" not in str(sql(db, "SELECT habits FROM feeds"))


def test_ignored_values_that_an_older_version_stored_are_not_given_out(db, tmp_path, monkeypatch):
    sent = request("lawn", cells(*lawn_with_secrets(500)), producer_id="p", sequence=1)
    old_export, export = tmp_path / "old.prequent", tmp_path / "new.prequent"
    with monkeypatch.context() as patch, prequent.local(db) as client:
        patch.setattr(ignoring, "strip", lambda batch, payload, _: (batch, payload))
        model = client.create_model("lawn", **LAWN, ignore=["email"])
        with raw_stub(client.address) as stub:
            reply = stub.Observe(sent)
        model.export(old_export)
    habits = json.dumps({"email": [SECRET, [0] * 6]})
    sql(db, "INSERT INTO feeds VALUES (1, 'file', 1, 0, 1, '{}', ?, '[]', 0)", habits)
    sql(db, "INSERT INTO feed_set_aside VALUES (1, 'file', 1, 1, 0, 0, '', 'bad', ?, 0)", SECRET)
    assert holders(old_export)
    with prequent.local(db) as client, raw_stub(client.address) as stub:
        model = client.model("lawn")
        assert stub.Observe(sent) == reply
        model.export(export)
        assert not holders(export)
        assert SECRET not in str([model.feeds(), model.rows().columns])
    with prequent.local(other := tmp_path / "other.db") as client:
        assert client.import_model("lawn", old_export).rows().columns["rain"][499]
        assert not holders(other)
