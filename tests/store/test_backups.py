"""`prequent backup`, `restore` and `copy`."""

import shutil
import stat
import tracemalloc
from contextlib import closing
from dataclasses import replace

import pytest
import sqlalchemy as sa

import prequent
from prequent.api.running import in_thread
from prequent.cli.commands.backups import DEFAULT_DB
from prequent.service.settings import Settings
from prequent.store import copying, schema
from prequent.store.database import Database, reading
from prequent_builtin.sinks.log import Log
from prequent_client import Client
from tests.service.support import (
    DRY,
    LAWN,
    cells,
    inside,
    is_postgresql,
    lawn_rows,
    on_both_databases,
    on_postgresql,
    raw_stub,
    request,
    sql,
    state_of,
    wait_until,
)
from tests.upgrades.support import unpack

ROWS = lawn_rows(9000, phases=3)
RELAPSE = lawn_rows(15_000, phases=5)[3500:]
"""The saved model's fault ends, and then comes and goes once more."""
STAMPED = request("lawn", cells(DRY), producer_id="p", sequence=1)


def quiet(*_):
    pass


def contents(db):
    left_out = ("replicas", "probes", "owner", "numbered_after")
    tables = [table for table in schema.metadata.sorted_tables if table.name not in left_out]
    with reading(db) as connection:
        return {
            table.name: connection.execute(
                sa.select(*(c for c in table.c if c.name not in left_out)).order_by(
                    *table.primary_key
                )
            ).all()
            for table in tables
        }


def begin(client):
    """Returns the reply to a batch that can be sent again."""
    client.create_model("gone", **LAWN)
    model = client.create_model("lawn", **LAWN)
    client.delete_model("gone")
    model.observe(ROWS[:3500])
    model.acknowledge(1, "seen 雨")
    model.fit_em().result()
    client.create_model("warming").observe(ROWS[:100])
    with raw_stub(client.address) as stub:
        return stub.Observe(STAMPED)


def unnumbered(alerts):
    return [replace(alert, id=0, incident=0) for alert in alerts]


def go_on(client):
    with raw_stub(client.address) as stub:
        repeated = stub.Observe(STAMPED)
    shown = [repeated, client.create_model("later", **LAWN).observe(DRY).first_row]
    for model in map(client.model, ("lawn", "warming")):
        scores = model.observe(ROWS[3500:])
        shown += [scores.log_score.tobytes(), unnumbered(scores.alerts), unnumbered(model.alerts())]
        shown += [model.monitors(), model.table("wet").counts.tolist(), model.history()]
    return [*shown, client.model("lawn").job(1).status()]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A backup of two models."""
    folder = tmp_path_factory.mktemp("saved")
    with prequent.local(folder / "live.db") as client:
        begin(client)
    copying.back_up(str(folder / "live.db"), str(folder / "saved.db"), quiet)
    return folder / "saved.db"


@on_both_databases
def test_models_go_on_exactly_in_the_other_kind_of_database(db, postgres, tmp_path, cli):
    (folder := tmp_path / "backups ?#%").mkdir()
    target = tmp_path / "new.db" if is_postgresql(db) else postgres.new_database()
    with prequent.local(db) as client:
        reply = begin(client)
        assert cli("backup", folder / "b", "--db", db).out == "Backed up 2 models.\n"
        expected = go_on(client)
    written = (folder / "b").read_bytes()
    assert cli("restore", folder / "b", "--db", target, "--json").json["models"] == 2
    assert [(f.name, stat.S_IMODE(f.stat().st_mode)) for f in folder.iterdir()] == [("b", 0o600)]
    assert (folder / "b").read_bytes() == written
    assert sql(target, "SELECT count(owner) FROM models") == [(0,)]
    with prequent.local(target) as client:
        assert go_on(client) == expected
    assert expected[0] == reply


async def test_a_copy_there_and_back_has_every_row_of_every_table(db, postgres, tmp_path, cli):
    async with inside(db, sink="log") as server:
        model = await server.client.create_model("lawn", **LAWN)
        await model.observe(ROWS[:200])
        await (await model.fit_em()).result()
        await model.attach_detector()
        await model.observe(ROWS[200:])
        await model.strangest()
    there, back = postgres.new_database(), tmp_path / "back.db"
    counts = cli("copy", db, there, "--json").json["tables"]
    assert cli("copy", there, back).out == "Copied 1 model.\n"
    assert contents(db) == contents(back)
    assert counts == {name: len(rows) for name, rows in contents(there).items()}
    assert all(counts[name] for name in ("alerts", "jobs", "strange_rows", "monitor_history"))


@on_both_databases
def test_a_backup_is_one_state_though_rows_and_deletions_go_on(db, tmp_path):
    def meanwhile(*_):
        model.observe(ROWS)
        if client.list_models()[0].name == "doomed":
            client.delete_model("doomed")

    with prequent.local(db) as client:
        models = [client.create_model(n, **LAWN, retain_rows=10) for n in ("lawn", "doomed")]
        before = [model.observe(ROWS) and state_of(model) for model in models]
        model = models[0]
        copying.back_up(str(db), str(tmp_path / "b"), meanwhile)
        assert model.info().rows > 3 * len(ROWS)
    with prequent.local(tmp_path / "b") as client:
        assert [state_of(client.model(name)) for name in ("lawn", "doomed")] == before


@on_both_databases
def test_a_restore_is_whole_or_absent_and_needs_an_unused_empty_database(db, saved, cli):
    def interrupt(_, share):
        if share > 0.9:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        copying.copy(str(saved), str(db), interrupt)
    with prequent.local(db):
        assert " is using " in cli("restore", saved, "--db", db).error
    assert not any(contents(db).values())
    assert cli("restore", saved, "--db", db).out == "Restored 2 models.\n"
    assert "is not empty: it has 2 models" in cli("restore", saved, "--db", db).error
    assert contents(db) == contents(saved)


@on_postgresql
def test_a_restore_ends_a_dead_servers_lease_and_never_reuses_its_epoch(db, saved):
    Database(db).close()
    join = "INSERT INTO replicas (address, expires_at) VALUES ('127.0.0.1:0', 0) RETURNING epoch"
    assert sql(db, join) == [(1,)]
    copying.copy(str(saved), db, quiet)
    assert (sql(db, "SELECT * FROM replicas"), sql(db, join)) == ([], [(2,)])


def test_a_bad_source_is_named_and_nothing_is_created(saved, postgres, tmp_path, cli):
    (text := tmp_path / "text").write_text("rain,wet\n" * 100)
    (cut := tmp_path / "cut").write_bytes(saved.read_bytes()[:20_000])
    sql(newer := shutil.copy(saved, tmp_path / "newer"), "UPDATE alembic_version SET version_num=9")
    empty = postgres.new_database().replace("prequent@", "prequent:hush@")
    for source, words in (
        (tmp_path / "absent", "there is no database at"),
        (text, "file is not a database"),
        (cut, "malformed"),
        (newer, "has schema '9'"),
        (empty, "is not a Prequent database"),
        (f"{empty}_absent", "does not exist"),
    ):
        for command in (
            ("copy", source, tmp_path / "to"),
            ("backup", tmp_path / "to", "--db", source),
        ):
            assert words in (error := cli(*command).error) and "hush" not in error
    assert "hush" not in cli("backup", empty, "--db", saved).error
    assert sorted(file.name for file in tmp_path.iterdir()) == ["cut", "newer", "text"]
    assert not sql(empty, "SELECT 1 FROM pg_tables WHERE schemaname = 'public'")


def test_a_backup_replaces_only_an_earlier_one_and_only_when_whole(db, saved, tmp_path, cli):
    def fail(*_):
        raise OSError(28, "No space left on device")

    (folder := tmp_path / "backups").mkdir()
    (notes := tmp_path / "notes").write_text("mine")
    with prequent.local(db) as client:
        client.create_model("only", **LAWN)
        assert "is not a backup" in cli("backup", db, "--db", saved).error
    (tmp_path / "removed.db-wal").touch()
    for file in (db, notes, folder, tmp_path / "removed.db"):
        assert "is not a backup" in cli("backup", file, "--db", saved).error
    assert "No such file" in cli("backup", tmp_path / "no" / "b", "--db", db).error
    earlier = shutil.copy(saved, folder / "b")
    with pytest.raises(prequent.errors.StoreError, match="b was not written: No space left"):
        copying.back_up(str(db), str(earlier), fail)
    assert [file.read_bytes() for file in folder.iterdir()] == [saved.read_bytes()]
    assert cli("backup", earlier, "--db", db).code == 0
    assert sql(earlier, "SELECT name FROM models") == sql(db, "SELECT name FROM models")


def test_the_database_is_that_of_serve(saved, tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert Settings().db == DEFAULT_DB
    assert cli("restore", saved).code == 0
    monkeypatch.setenv("PREQUENT_DB", "other.db")
    assert cli("restore", saved).code == 0
    assert contents(DEFAULT_DB) == contents("other.db") == contents(saved)


@on_both_databases
def test_memory_does_not_grow_with_the_database(db, saved, tmp_path):
    copying.copy(str(saved), str(db), quiet)
    entry = {"model_id": 2, "kind": "rows", "rows_after": 0, "payload": bytes(1 << 20)}
    with closing(Database(db)) as database, database.writer.begin():
        entries = [entry | {"position": position} for position in range(100, 130)]
        database.writer.execute(schema.log.insert(), entries)
    tracemalloc.start()
    try:
        copying.back_up(str(db), str(tmp_path / "b"), quiet)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 10 << 20 < 30 << 20 < (tmp_path / "b").stat().st_size


def test_after_a_restore_only_the_same_event_has_the_same_key(db, tmp_path, monkeypatch, caplog):
    """A receiver drops the events whose keys it has seen."""

    def keys_after(db, rows):
        keys = {}
        monkeypatch.setattr(Log, "deliver", lambda _, e: keys.update({e.sequence: e.key}))
        with in_thread(db, sink="log") as endpoints, Client(endpoints.grpc) as client:
            client.model("lawn").observe(rows)
            [(last,)] = sql(db, "SELECT max(sequence) FROM alert_events")
            wait_until(lambda: last in keys)
        return keys

    with prequent.local(db) as client:
        client.create_model("lawn", **LAWN).observe(ROWS[:3500])
    sql(db, "INSERT INTO sink_cursors VALUES (1, 'log', 0)")
    [(stored,)] = sql(db, "SELECT max(sequence) FROM alert_events")
    copying.copy(str(db), str(restored := tmp_path / "restored.db"), quiet)
    lost, new = keys_after(db, ROWS[3500:]), keys_after(restored, ROWS[4000:])
    assert min(len(lost), len(new)) > stored
    assert [n for n in new if new[n] in lost.values()] == list(range(1, stored + 1))
    assert "missed" not in caplog.text


def test_no_number_is_given_again_after_a_restore_and_a_watcher_misses_nothing(saved, tmp_path):
    """One backup is used three times. Each time, the watchers have seen all that came before."""
    [(last_id, last_sequence)] = sql(saved, "SELECT max(id), max(sequence) FROM alert_events")
    last_job, last_warmed, first_alerts = 1, 0, sql(saved, "SELECT id, raised_at FROM alerts")
    for use in ("restored", "restored again", "served as it is"):
        if use == "served as it is":
            shutil.copy(saved, tmp_path / use)
        else:
            copying.copy(str(saved), str(tmp_path / use), quiet)
        with prequent.local(tmp_path / use) as client:
            model = client.model("lawn")
            opened = model.observe(RELAPSE).alerts[0]
            [(highest,)] = sql(tmp_path / use, "SELECT max(sequence) FROM alert_events")
            assert opened.id > last_id and highest > last_sequence
            with closing(model.watch_alerts(last_id)) as alerts:
                assert next(alerts) == opened
            with closing(model.watch_events(last_sequence)) as events:
                assert opened in (event.alert for event in events)
            job = model.fit_em()
            assert job.result() and job.id > last_job
            assert [each.id for each in model.jobs()] == [1, job.id]
            warmed = client.model("warming").observe(ROWS[100:]).alerts
            assert warmed[0].id > last_warmed
            last_id, last_sequence = model.alerts()[-1].id, highest
            last_job, last_warmed, told = job.id, warmed[-1].id, model.alerts()
        with prequent.local(tmp_path / use) as client:  # which replays the new alerts
            later = client.model("lawn").observe(ROWS[3000:6000]).alerts
            assert [alert.id for alert in client.model("lawn").alerts()] == [
                alert.id for alert in (*told, *later)
            ]
            last_id = later[-1].id
        [(last_sequence,)] = sql(tmp_path / use, "SELECT max(sequence) FROM alert_events")
        kept = sql(tmp_path / use, "SELECT id, raised_at FROM alerts WHERE model_id = 2 ORDER BY 1")
        assert kept[: len(first_alerts)] == first_alerts


async def test_the_gap_that_a_restore_leaves_in_the_numbers_prunes_nothing(saved, db):
    copying.copy(str(saved), str(db), quiet)
    before = sql(db, "SELECT sequence FROM alert_events")
    async with inside(db) as server:
        assert (await (await server.client.model("lawn")).observe(RELAPSE)).alerts
        await server.run_housekeeping()
    assert sql(db, "SELECT sequence FROM alert_events")[: len(before)] == before


@on_both_databases
def test_an_older_database_is_backed_up_as_it_is_and_upgraded_only_in_the_copy(db, tmp_path, cli):
    released = unpack("v1", "backup.db", tmp_path)
    with reading(released) as origin:
        copying._fill(str(db), origin, quiet)
    written = released.read_bytes()
    backup, copied, restored, direct = (tmp_path / f"{number}.db" for number in range(4))
    assert cli("backup", backup, "--db", db).code == 0
    assert cli("copy", db, copied).code == 0
    assert cli("restore", backup, "--db", restored).code == 0
    assert cli("copy", released, direct).code == 0
    assert released.read_bytes() == written
    assert cli("backup", released, "--db", copied).code == 0  # an older one is a backup too
    for each, revision in ((db, "0001"), (backup, "0001"), (copied, schema.REVISION)):
        assert sql(each, "SELECT * FROM alembic_version") == [(revision,)]
    assert contents(copied) == contents(restored) == contents(direct)
    for table in ("log", "snapshots", "receipts"):
        assert sql(copied, f"SELECT count(checksum) FROM {table}") == sql(
            db, f"SELECT count(*) FROM {table}"
        )
