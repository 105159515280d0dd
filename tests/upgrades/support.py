"""Seeded streams, the golden files of each release, and ways to read and compare their models.

Only public names are imported, so that this runs unchanged on the code of any release.
"""

import hashlib
import json
import lzma
import math
import os
import sqlite3
import subprocess
import tarfile
import time
from contextlib import closing, contextmanager
from dataclasses import fields, is_dataclass
from datetime import UTC, datetime, timedelta
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from random import Random

import grpc
import numpy as np

from bench.support import PROGRAM
from prequent_client import AlertEvent, Client
from prequent_client.v1 import alerts_pb2, rows_pb2, service_pb2_grpc

GOLDEN = Path(__file__).with_name("golden")
RELATIVE_TOLERANCE = 1e-9
"""Processors round differently in the last bits, and sums carry that along."""
ABSOLUTE_TOLERANCE = 1e-9
"""For a difference of large sums that lies near zero, such as a monitor's z."""
WAIT_SECONDS = 60

# Parts of a reading, as patterns of paths such as "lawn/monitors/total/evidence".
ALERTS = ("*/alerts", "*/events")
EVIDENCE = (
    "*/monitors/*/evidence",
    "*/monitors/alert_evidence",
    "*/history/*/evidence",
    "*/configurations/*/evidence",
)
"""What follows from the method of detection. So do ALERTS, once further rows are learned."""
BACKED_OFF = (
    "plant/prediction",
    *(
        f"{model}/tables/*/{part}"
        for model in ("plant", "warming")
        for part in ("probabilities", "lower", "upper")
    ),
)
"""Answers of the inferred models, which v1 gave under a flat prior and independent context.

Their counts, experience and scores still pin all that they stored.
"""
CLOCK = ("*/created",)
NOT_EXPORTED = (
    "*/info/created",
    "*/jobs",
    "*/strangest",
    "*/detectors/*/first_row",
    "*/detectors/*/rows_scored",
    "*/feeds/*/latest_set_aside",
)

FEED = "file model=visits path=visits.csv"
_START = datetime(2025, 3, 1, tzinfo=UTC)


# Streams. They use only `Random.random`, whose sequence Python keeps the same in every version.


def lawn_rows(size, seed, faulty=()):
    """A chain of causes beside a separate pair. A `faulty` column defies its parent."""
    draw = Random(seed).random
    rows = []
    for _ in range(size):
        row = {"rain": draw() < 0.3, "timer": draw() < 0.4}
        for parent, child in (("rain", "wet"), ("wet", "slip"), ("timer", "lamp")):
            row[child] = row[parent] != (draw() < (0.7 if child in faulty else 0.1))
        rows.append({name: "yes" if value else "no" for name, value in row.items()})
    return rows


def timed_lawn_rows(size, seed, first_row):
    rows = lawn_rows(size, seed)
    for number, row in enumerate(rows, first_row):
        row["ts"] = int(_START.timestamp()) + 60 * number
    return rows


def plant_rows(size, seed, first_row):
    """Machines whose readings follow their own last ones. From row 6,000, `fan` follows `load`."""
    draw = Random(seed).random
    heats, loads = [50.0] * 3, ["idle"] * 3
    rows = []
    for number in range(first_row, first_row + size):
        machine = number % 3
        if draw() < 0.15:
            loads[machine] = ("idle", "half", "full")[int(3 * draw())]
        load = loads[machine]
        aim = {"idle": 40, "half": 50, "full": 65}[load]
        heats[machine] += 0.2 * (aim - heats[machine]) + 4 * (draw() - 0.5)
        fan_chance = 0.9 if number >= 6_000 and load == "full" else 0.3
        rows.append(
            {
                "ts": _START + timedelta(minutes=number),
                "machine": f"m{machine}",
                "load": None if draw() < 0.02 else load,
                "heat": None if draw() < 0.03 else round(2 * heats[machine]) / 2,
                "fan": "on" if draw() < fan_chance else "off",
            }
        )
    return rows


def pump_rows(size, seed):
    """Pumps whose `mode` persists and is seldom shown."""
    draw = Random(seed).random
    is_strained = [False] * 4
    rows = []
    for number in range(size):
        pump = number % 4
        is_strained[pump] ^= draw() < 0.05
        mode = "strained" if is_strained[pump] else "calm"
        level = int(1.8 * draw() + 1.2 * is_strained[pump])
        rows.append(
            {
                "pump": f"p{pump}",
                "mode": mode if draw() < 0.05 else None,
                "noise": ("low", "mid", "high")[level],
            }
        )
    return rows


# Golden files


def releases():
    return sorted(folder.name for folder in GOLDEN.iterdir() if folder.is_dir())


@cache
def recorded(release, name):
    """What the released code gave. write_golden.py lists the names. Do not change the result."""
    return json.loads(lzma.decompress((GOLDEN / release / f"{name}.json.xz").read_bytes()))


def unpack(release, name, folder):
    """Copy a stored file into `folder`: "clean.db", "killed.db", "backup.db", "lawn.prequent"..."""
    path = folder / name
    path.write_bytes(_stored_files(release)[name])
    if path.suffix == ".db":
        # A producer expires after 7 idle days, and the golden files are older than that.
        with closing(sqlite3.connect(path)) as connection, connection:
            connection.execute("UPDATE receipts SET created_at = ?", [time.time()])
    return path


@cache
def _stored_files(release):
    with tarfile.open(GOLDEN / release / "files.tar.xz") as archive:
        return {member.name: archive.extractfile(member).read() for member in archive}


def restore(release, db, folder):
    """Restore the golden backup into a SQLite file or a PostgreSQL URL."""
    run_program("restore", unpack(release, "backup.db", folder), "--db", db)
    return db


def run_program(*arguments):
    result = subprocess.run([PROGRAM, *map(str, arguments)], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@contextmanager
def serving(db, *flags):
    """`prequent serve` in the SQLite file's folder, as a process and a client. It stops cleanly."""
    command = [PROGRAM, "serve", "--json", "--db", db.name, "--listen", "127.0.0.1:0"]
    with subprocess.Popen(
        [*command, "--http", "off", *flags],
        cwd=db.parent,
        env={name: value for name, value in os.environ.items() if not name.startswith("PREQUENT_")},
        stdout=subprocess.PIPE,
    ) as process:
        try:
            with Client(json.loads(process.stdout.readline())["address"]) as client:
                yield process, client
        finally:
            process.terminate()


@contextmanager
def raw_stub(client):
    with grpc.insecure_channel(client.address) as channel:
        yield service_pb2_grpc.PrequentStub(channel)


def wait_for_feed(model, rows):
    deadline = time.monotonic() + WAIT_SECONDS
    while (status := model.feeds()[0]).rows < rows:
        assert time.monotonic() < deadline, f"the feed stays at {status}"
        time.sleep(0.02)


# Reading and learning


def read_everything(client, probes):
    """All that users can read of each model, as JSON. `probes` has each one's rows to ask about."""
    return {name: read_model(client, name, rows) for name, rows in probes.items()}


def read_model(client, name, probe):
    model = client.model(name)
    info = model.info()
    if info.warming_up:
        return plain({"info": info, "versions": model.versions()})
    nodes = [node for node in info.variables if "[" not in node]  # context has no table
    alerts = sorted(model.alerts() + model.alerts(state="merged"), key=lambda alert: alert.id)
    # This waits for each detector to catch up, so it comes before their status is read.
    strangest = {d.name: model.strangest(20, detector=d.name) for d in model.detectors()}
    reading = {
        "info": info,
        "versions": model.versions(),
        "tables": {node: model.table(node) for node in nodes},
        "monitors": model.monitors(),
        "configurations": {node: model.configurations(node) for node in nodes},
        "history": {"total": model.history(), nodes[-1]: model.history(nodes[-1])},
        "alerts": alerts,
        "events": _read_events(client, name, alerts),
        "rows": _read_rows(model),
        "score": _scores(model.score(probe)),
        "prediction": model.predict(probe, info.options["target"] or nodes[-1]).probabilities,
        "strangest": strangest,
        "detectors": model.detectors(),
        "jobs": model.jobs(),
        "feeds": [_stored_part(feed) for feed in model.feeds()],
    }
    return plain(reading)


def _read_events(client, name, alerts):
    """The stream never ends, so it is read until it has led to every alert as it now stands."""
    wanted = {alert.id: alert for alert in alerts}
    events, latest = [], {}
    request = alerts_pb2.WatchAlertEventsRequest(parent=f"models/{name}")
    with raw_stub(client) as stub:
        stream = stub.WatchAlertEvents(request, timeout=WAIT_SECONDS)
        while latest != wanted:
            event = AlertEvent.of(next(stream))
            events.append(event)
            latest[event.alert.id] = event.alert
    return events


def _read_rows(model):
    """Raw values are the same on any processor, so a checksum stands for most of them."""
    rows = model.rows()
    columns = {name: plain(values) for name, values in rows.columns.items()}
    return {
        "retained": [rows.retained.start, rows.retained.stop],
        "last": {name: values[-10:] for name, values in columns.items()},
        "checksums": {name: _checksum(values) for name, values in columns.items()},
        "weight": rows.weights.sum(),
        "set_cells": {name: mask.sum() for name, mask in rows.set_cells.items()},
    }


def _checksum(values):
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()


def _stored_part(feed):
    """The rest of a feed's status depends on how the server was started."""
    return {n: value for n, value in plain(feed).items() if n not in ("plugin", "state", "error")}


def _scores(result):
    names = ("first_row", "log_score", "target_log_score", "combined_log_score")
    return {name: getattr(result, name) for name in names}


def learn_batches(client, batches):
    """Finish any warm-up, and give each model its batch. Returns the scores as JSON."""
    scores = {}
    for name, rows in batches.items():
        model = client.model(name)
        if model.info().warming_up:
            model.finish_warmup()
        scores[name] = _scores(model.observe(rows))
    return plain(scores)


def roll_back(client, to_rows):
    for name, row in to_rows.items():
        client.model(name).rollback(row)


def plain(value):
    """A result of the client in JSON's types."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, datetime):
        return value.isoformat()
    return value


# Comparing


def check_stored(client, release, leave_out=()):
    found = read_everything(client, recorded(release, "inputs")["probes"])
    assert_same(
        found, recorded(release, "stored"), leave_out=(*BACKED_OFF, *leave_out), exact=ALERTS
    )


def check_next_scores(client, release):
    found = learn_batches(client, recorded(release, "inputs")["batches"])
    assert_same(found, recorded(release, "scores"))


def check_later(client, release, moment, leave_out=(), is_restored=False):
    """New alerts follow from today's method, but must miss no fault. The old events stay exact."""
    found = read_everything(client, recorded(release, "inputs")["probes"])
    if is_restored:
        for name, stored in recorded(release, "stored").items():
            _close_gaps(found[name], stored)
    expected = recorded(release, moment)
    assert_same(found, expected, leave_out=(*CLOCK, *BACKED_OFF, *ALERTS, *leave_out))
    for name, stored in recorded(release, "stored").items():
        events = stored.get("events", [])
        assert_same(found[name]["events"][: len(events)], events, exact=["*"])
        if ALERTS[0] not in leave_out:
            _check_faults(found[name]["alerts"], expected[name]["alerts"], stored.get("alerts", []))


def _check_faults(found, expected, stored):
    """v1 raised a second alert where a fault ended. Now that settles the first, as recovered."""
    kept = ("id", "node", "row", "evidence", "incident")
    assert_same(found[: len(stored)], [{key: each[key] for key in kept} for each in stored])
    changes = [(each["node"], each["changed_at"]) for each in found[len(stored) :]]
    changes += [(each["node"], each["ended_at"]) for each in found if each["ended_at"]]
    wanted = [(each["node"], each["changed_at"]) for each in expected[len(stored) :]]
    assert len(changes) == len(wanted), (changes, wanted)
    for (node, row), (wanted_node, wanted_row) in zip(sorted(changes), sorted(wanted), strict=True):
        assert node == wanted_node and abs(row - wanted_row) <= 10, (changes, wanted)


def _close_gaps(reading, stored):
    """After a restore, new alerts and events skip ahead. Number them as if they had not."""

    def renumbered(found, kept):
        last = max(kept, default=0)
        return {number: rank for rank, number in enumerate(sorted({*found} - {*kept}), last + 1)}

    ids, sequences = (
        renumbered(*([each[key] for each in side.get(part, [])] for side in (reading, stored)))
        for part, key in (("alerts", "id"), ("events", "sequence"))
    )
    for event in reading["events"]:
        event["sequence"] = sequences.get(event["sequence"], event["sequence"])
    for alert in (*reading["alerts"], *(event["alert"] for event in reading["events"])):
        for key in ("id", "incident"):
            alert[key] = ids.get(alert[key], alert[key])


def check_resent_batch(client, release):
    receipt = recorded(release, "receipt")
    with raw_stub(client) as stub:
        reply = stub.Observe(rows_pb2.ObserveRequest.FromString(bytes.fromhex(receipt["request"])))
    assert reply == rows_pb2.Scores.FromString(bytes.fromhex(receipt["reply"])), reply


def assert_same(found, expected, *, leave_out=(), exact=()):
    """`found` holds all that `expected` does, and may have further fields.

    Both options take patterns of paths. Floats get the tolerances, except under `exact`.
    """
    wrong = list(_differences(found, expected, "", leave_out, exact, is_exact=False))
    assert not wrong, "\n".join([f"{len(wrong)} differences from the golden files:", *wrong[:20]])


def _differences(found, expected, path, leave_out, exact, is_exact):
    if found == expected or _matches(path, leave_out):
        return
    rules = (leave_out, exact, is_exact or _matches(path, exact))
    if isinstance(expected, dict) and isinstance(found, dict):
        for key, item in expected.items():
            inner = f"{path}/{key}" if path else key
            yield from _differences(found.get(key, "<absent>"), item, inner, *rules)
    elif isinstance(expected, list) and isinstance(found, list):
        if len(found) != len(expected):
            yield f"{path}: {len(found)} items, but {len(expected)} were recorded"
            return
        for index, item in enumerate(expected):
            yield from _differences(found[index], item, f"{path}/{index}", *rules)
    elif is_exact or not _is_close(found, expected):
        yield f"{path}: {found!r:.200}, but {expected!r:.200} was recorded"


def _matches(path, patterns):
    return any(fnmatchcase(path, pattern) for pattern in patterns)


def _is_close(found, expected):
    if not (isinstance(found, float) and isinstance(expected, float)):
        return False
    if math.isnan(expected):
        return math.isnan(found)
    return math.isclose(found, expected, rel_tol=RELATIVE_TOLERANCE, abs_tol=ABSOLUTE_TOLERANCE)
