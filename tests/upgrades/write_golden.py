"""Write golden files that pin the storage formats of the installed code.

    python -m tests.upgrades.write_golden tests/upgrades/golden/v1

Run this at each release that adds a format version (of the schema, the snapshot or the export),
with that release's code and into a new folder. Never write a released folder again: it stands for
what users have on their disks. v1 has schema 0001, snapshot 1 and export 1.

Only the public client and the `prequent` program make the files, from seeded synthetic rows. SQL
is used to check that they hold what the tests rely on.

`files.tar.xz` has one moment as `killed.db`, `clean.db`, `backup.db` and each `MODEL.prequent`,
with the feed's `visits.csv`. They share most of their bytes, so they are compressed together.
The other files are `NAME.json.xz`:

    inputs       by model: `probes` to ask about, the next `batches`, and the rows for `rollbacks`
    receipt      a producer's last `request` and its `reply`, in hexadecimal
    stored       what users could read at that moment
    scores       the scores of the next batches
    learned      what users could read after those
    rolled_back  what they could read after the rollbacks too
"""

import argparse
import io
import json
import lzma
import shutil
import sqlite3
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

from prequent_client.v1 import rows_pb2
from tests.upgrades.support import (
    ALERTS,
    FEED,
    assert_same,
    lawn_rows,
    learn_batches,
    plain,
    plant_rows,
    pump_rows,
    raw_stub,
    read_everything,
    roll_back,
    run_program,
    serving,
    timed_lawn_rows,
    wait_for_feed,
)

SNAPSHOT_ROWS = 10_000
"""With this as `retain_rows`, a server takes a snapshot after so many rows at the latest."""
TAIL_ROWS = 300
NEXT_ROWS = 400
PROBE_ROWS = 20
PREDICTORS = ("stack", "naive_bayes", "tan", "averaged")
LAWN = {
    "variables": {name: ["no", "yes"] for name in ("rain", "timer", "wet", "slip", "lamp")},
    "edges": [("rain", "wet"), ("wet", "slip"), ("timer", "lamp")],
    "retain_rows": SNAPSHOT_ROWS,
}
NETWORK = """\
network visits {}
variable rain { type discrete [2] { no, yes }; }
variable wet { type discrete [2] { no, yes }; }
probability (rain) { table 0.7, 0.3; }
probability (wet | rain) { (no) 0.9, 0.1; (yes) 0.1, 0.9; }
"""


def observe_past_snapshot(model, rows):
    """A slow batch brings a snapshot forward, so one large batch is what fixes its row."""
    model.observe(rows[:SNAPSHOT_ROWS])
    model.observe(rows[SNAPSHOT_ROWS:])


def observe_in_batches(model, rows):
    """At the next snapshot, these are merged into one compressed log entry."""
    for start in range(0, len(rows), 1_000):
        model.observe(rows[start : start + 1_000])


def build_lawn(client):
    """Two snapshots, a rollback before and after the last, and alerts in every state."""
    model = client.create_model("lawn", **LAWN)
    observe_in_batches(model, lawn_rows(SNAPSHOT_ROWS, seed=1))
    observe_in_batches(model, lawn_rows(2_000, seed=2))
    model.observe(lawn_rows(500, seed=3, faulty=["slip"]))
    model.rollback(12_000)
    observe_in_batches(model, lawn_rows(7_000, seed=4))
    model.observe(lawn_rows(500, seed=5, faulty=["lamp"]))  # a snapshot holds this open alert

    model.observe(lawn_rows(50, seed=6, faulty=["lamp"]), weights=[0.5, 2.0] * 25, do="rain")
    model.rollback(19_800)
    opened = model.observe(lawn_rows(TAIL_ROWS, seed=7, faulty=["lamp", "wet"])).alerts
    model.acknowledge(opened[-1].id, note="the sprinkler is stuck, señor")
    return lawn_rows(NEXT_ROWS, seed=8, faulty=["slip"])


def send_as_producer(client):
    """The last batch of `lawn`, under a name and number that a test can use again."""
    rows = lawn_rows(20, seed=9, faulty=["lamp", "wet"])
    cells = [cell for row in rows for cell in row.values()]
    request = rows_pb2.ObserveRequest(
        model="models/lawn",
        rows=rows_pb2.Rows(columns=list(rows[0]), cells=cells),
        producer_id="gardener",
        sequence=1,
    )
    with raw_stub(client) as stub:
        reply = stub.Observe(request)
    return {"request": request.SerializeToString().hex(), "reply": reply.SerializeToString().hex()}


def build_plant(client):
    """Inferred columns and lags, which make it restless. Its graph changes, and has a detector."""
    rows = plant_rows(SNAPSHOT_ROWS + TAIL_ROWS + NEXT_ROWS, seed=10, first_row=0)
    model = client.create_model("plant", key="machine", time="ts", retain_rows=SNAPSHOT_ROWS)
    model.observe(rows[:SNAPSHOT_ROWS])
    model.attach_detector(reference_rows=500)
    model.observe(rows[SNAPSHOT_ROWS:-NEXT_ROWS])
    return rows[-NEXT_ROWS:]


def build_warming(client):
    rows = plant_rows(600 + NEXT_ROWS, seed=11, first_row=0)
    model = client.create_model("warming", key="machine", target="heat")
    model.observe(rows[:-NEXT_ROWS])
    return rows[-NEXT_ROWS:]


def build_pumps(client):
    """A hidden Markov model with keys, and a fit before and after its snapshot."""
    rows = pump_rows(8_000 + SNAPSHOT_ROWS + TAIL_ROWS + NEXT_ROWS, seed=12)
    model = client.create_model(
        "pumps",
        variables={"mode": ["calm", "strained"], "noise": ["low", "mid", "high"]},
        edges=[("mode[t-1]", "mode"), ("mode", "noise")],
        key="pump",
        retain_rows=SNAPSHOT_ROWS,
    )
    model.observe(rows[:8_000])
    model.fit_em(max_passes=3).result()
    observe_past_snapshot(model, rows[8_000 : -NEXT_ROWS - 100])
    model.fit_em(max_passes=3).result()
    model.observe(rows[-NEXT_ROWS - 100 : -NEXT_ROWS])
    return rows[-NEXT_ROWS:]


def build_steady(client, name, **options):
    rows = timed_lawn_rows(SNAPSHOT_ROWS + TAIL_ROWS + NEXT_ROWS, seed=13, first_row=0)
    if "time" not in options:
        rows = [{column: row[column] for column in LAWN["variables"]} for row in rows]
    observe_past_snapshot(client.create_model(name, **LAWN, **options), rows[:-NEXT_ROWS])
    return rows[-NEXT_ROWS:]


def build_visits(client, folder):
    """A network file as its prior, and a feed that has set one row aside."""
    (folder / "visits.bif").write_text(NETWORK)
    model = client.create_model("visits", network=folder / "visits.bif", retain_rows=SNAPSHOT_ROWS)
    rows = lawn_rows(SNAPSHOT_ROWS + TAIL_ROWS + NEXT_ROWS, seed=14)
    rows = [{"rain": row["rain"], "wet": row["wet"]} for row in rows]
    model.observe(rows[:SNAPSHOT_ROWS])
    lines = [f"{row['rain']},{row['wet']}\n" for row in rows[SNAPSHOT_ROWS:-NEXT_ROWS]]
    lines.insert(100, "perhaps,no\n")
    with (folder / "visits.csv").open("a") as file:
        file.writelines(lines)
    wait_for_feed(model, TAIL_ROWS)
    return rows[-NEXT_ROWS:]


def build_models(client, folder):
    """Returns each model's next batch."""
    members = [
        {"name": "steady", "forgetting": "never"},
        {"name": "quick", "forgetting": 200},
        {"name": "apart", "edges": []},
    ]
    batches = {
        "plant": build_plant(client),
        "warming": build_warming(client),
        "pumps": build_pumps(client),
        "visits": build_visits(client, folder),
        "fading": build_steady(client, "fading", time="ts", forgetting="1d"),
        "members": build_steady(client, "members", members=members),
    }
    for name in PREDICTORS:
        batches[name] = build_steady(client, name, target="wet", predictor=name)
    batches["lawn"] = build_lawn(client)
    return plain(batches)


def check_readings(stored):
    alerts = stored["lawn"]["alerts"]
    assert any(alert["state"] == "settled" for alert in alerts)
    assert any(alert["state"] == "open" and not alert["acknowledged"] for alert in alerts)
    assert any(alert["acknowledged"] and alert["note"] for alert in alerts)
    assert any(parent.endswith("[t-1]") for parent, _ in stored["plant"]["info"]["edges"])
    assert all(stored["plant"]["strangest"].values())
    assert stored["warming"]["info"]["warming_up"]
    assert stored["visits"]["feeds"][0]["set_aside"] == 1


def check_log(db, stored, rollbacks):
    """A slow moment brings a snapshot forward. If that fails a check, run the script again."""
    with closing(sqlite3.connect(db)) as connection:

        def select(columns, table, name):
            join = f"{table} JOIN models ON id = model_id WHERE name = ? ORDER BY position"
            return connection.execute(f"SELECT {columns} FROM {join}", [name]).fetchall()

        snapshots = {name: select("position, rows_after", "snapshots", name) for name in rollbacks}
        logs = {name: select("position, rows_after, kind", "log", name) for name in rollbacks}

    def kinds_replayed(name, to_row):
        start = max(position for position, rows in snapshots[name] if rows <= to_row)
        return {kind for position, rows, kind in logs[name] if position > start and rows <= to_row}

    at_start = {name: kinds_replayed(name, stored[name]["info"]["rows"]) for name in rollbacks}
    for name, to_row in rollbacks.items():
        assert "rows" in at_start[name], f"{name} has no rows after its last snapshot"
        assert to_row < snapshots[name][-1][1], f"{name} has no snapshot after row {to_row}"
    assert "rollback" in at_start["lawn"] & kinds_replayed("lawn", rollbacks["lawn"])
    assert "counts" in at_start["pumps"] & kinds_replayed("pumps", rollbacks["pumps"])
    assert {"trial", "design"} <= {kind for _, _, kind in logs["plant"]}
    acknowledged = [alert for alert in stored["lawn"]["alerts"] if alert["acknowledged"]]
    assert acknowledged[-1]["row"] >= snapshots["lawn"][-1][1]


def record(folder):
    """Leaves the stored files in `folder`, and returns what goes into the JSON files."""
    db = folder / "live.db"
    (folder / "visits.csv").write_text("rain,wet\n")
    with serving(db, "--feed", FEED) as (process, client):
        batches = build_models(client, folder)
        receipt = send_as_producer(client)
        probes = {name: rows[:PROBE_ROWS] for name, rows in batches.items()}
        stored = read_everything(client, probes)
        for name in batches:
            client.model(name).export(folder / f"{name}.prequent")
        run_program("backup", folder / "backup.db", "--db", db)
        process.kill()
    shutil.copy(db, folder / "killed.db")
    shutil.copy(f"{db}-wal", folder / "killed.db-wal")

    rollbacks = {name: 8_500 for name in batches if name != "warming"} | {"lawn": 12_600}
    check_readings(stored)
    check_log(folder / "killed.db", stored, rollbacks)  # closing it folds the -wal file in
    assert not (folder / "killed.db-wal").exists()

    with serving(db) as (process, client):
        assert_same(read_everything(client, probes), stored, exact=ALERTS)
    assert process.returncode == 0
    assert not Path(f"{db}-wal").exists()
    shutil.copy(db, folder / "clean.db")

    with serving(db) as (_, client):
        scores = learn_batches(client, batches)
        learned = read_everything(client, probes)
        roll_back(client, rollbacks)
        rolled_back = read_everything(client, probes)
    return {
        "inputs": {"probes": probes, "batches": batches, "rollbacks": rollbacks},
        "receipt": receipt,
        "stored": stored,
        "scores": scores,
        "learned": learned,
        "rolled_back": rolled_back,
    }


def pack(folder, destination):
    names = ["killed.db", "clean.db", "backup.db", "visits.csv"]
    names += sorted(path.name for path in folder.glob("*.prequent"))
    with tarfile.open(destination, "w:xz") as archive:
        for name in names:
            content = (folder / name).read_bytes()
            assert bytes(folder) not in content, f"{name} holds a path of this machine"
            member = tarfile.TarInfo(name)  # with no owner or time
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("destination", type=Path, help="a folder that does not exist yet")
    destination = parser.parse_args().destination
    if destination.exists():
        parser.error(f"{destination} exists, and released golden files are never replaced")
    with tempfile.TemporaryDirectory() as scratch:
        records = record(Path(scratch))
        destination.mkdir(parents=True)
        pack(Path(scratch), destination / "files.tar.xz")
    for name, content in records.items():
        (destination / f"{name}.json.xz").write_bytes(lzma.compress(json.dumps(content).encode()))


if __name__ == "__main__":
    main()
