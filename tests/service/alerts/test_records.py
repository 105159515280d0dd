"""The urgent incidents of all models, and one incident's history."""

import random

import pytest
import sqlalchemy as sa

from prequent.api.running import in_thread
from prequent.service.alerts.records import read_urgent
from prequent.store import schema
from prequent_client import Client, NotFoundError
from tests.api.auth.support import ADMIN
from tests.service.alerts.test_incidents import alert
from tests.service.support import LAWN, lawn_rows, on_both_databases


@on_both_databases
def test_those_that_need_someone_come_first_and_each_keeps_its_history(db):
    with in_thread(db=db, admin_token=ADMIN) as server, Client(server.grpc, token=ADMIN) as admin:
        names = ("a.dismissed", "a.seen", "a.new", "b.muted", "b.over")
        models = {name: admin.create_model(name, **LAWN) for name in names}
        for name, model in models.items():
            model.observe(lawn_rows(3_000, phases=3) if name == "b.over" else lawn_rows(2_000))
        models["a.dismissed"].dismiss(1, by="bo")
        models["b.muted"].mute("rain", by="bo")
        models["b.muted"].mute("wet", until="1h", by="bo")
        for _ in range(2):
            models["a.seen"].acknowledge(1, "on it", by="ann")

        order = [name for name, _ in admin.urgent_incidents()]
        assert order == ["a.new", "a.seen", "b.muted", "b.over", "a.dismissed"]
        assert admin.urgent_incidents(1) == [("a.new", models["a.new"].incidents()[0])]
        with Client(server.grpc, token=admin.create_token("b", "read", prefix="b.").secret) as b:
            assert [name for name, _ in b.urgent_incidents()] == ["b.muted", "b.over"]

        seen, muted = models["a.seen"].incident(1), models["b.muted"].incident(1)
        assert [(d.action, d.by, d.note) for d in seen.decisions] == [
            ("acknowledge", "ann", "on it")
        ]
        assert (seen.events[0].type, seen.events[-1].type) == ("opened", "acknowledged")
        assert [each.subject for each in (*muted.decisions, *muted.mutes)] == ["wet", "wet"]
        with pytest.raises(NotFoundError, match="no alert 9"):
            models["a.new"].incident(9)


def history(count, seed):
    """Three models' alerts, by model id. The last few may be open."""
    draw, rows = random.Random(seed), []
    for model_id in (1, 2, 3):
        incident = 1
        for number in range(1, count + 1):
            incident = number if draw.random() < 0.4 else incident
            state = draw.choice(["settled", "merged", "open" if number > count - 6 else "settled"])
            fields = {"state": state, "size": draw.choice([0.01, 0.1, 0.5])}
            fields["outcome"] = "dismissed" if state == "settled" and draw.random() < 0.5 else ""
            marks = {"acknowledged": model_id > 1 or number > 9, "muted": draw.random() < 0.2}
            marks |= {"model_id": model_id, "updated_at": number + draw.randrange(3)}
            rows.append(alert(number, incident, **fields) | marks)
    return rows


def holding(rows):
    connection = sa.create_engine("sqlite://", poolclass=sa.NullPool).connect()
    schema.metadata.create_all(connection)
    usual = {"request_id": "", "created_at": 0, "log_bytes": 0, "numbered_after": 0}
    models = [usual | {"id": n, "name": f"m{n}"} for n in (1, 2, 3)]
    connection.execute(schema.models.insert(), models)
    connection.execute(schema.alerts.insert(), rows)
    return connection


def urgency(members):
    opened = [each for each in members if each["state"] == "open"]
    waiting = [m for m in members if not (m["acknowledged"] or m["muted"] or m["outcome"])]
    severity = max((each["size"] for each in opened), default=0)
    latest = max(each["updated_at"] for each in opened or waiting or members)
    return bool(opened), bool(waiting), severity, latest, members[0]["incident"]


@pytest.mark.parametrize("seed", range(5))
def test_the_urgent_ones_are_the_first_of_them_all(seed):
    rows, members = history(40, seed), {}
    for row in rows:
        if row["state"] != "merged":
            members.setdefault((f"models/m{row['model_id']}", row["incident"]), []).append(row)
    wanted = sorted(members, key=lambda key: urgency(members[key]), reverse=True)
    with holding(rows) as connection:
        for size in (1, 7, 12, 25, 100):
            reply = read_urgent("", size, connection)
            assert [(each.model, each.incident.id) for each in reply.incidents] == wanted[:size]
            assert reply.has_more == (len(wanted) > size)


def test_settled_history_adds_no_work():
    def steps(count):
        taken = []
        with holding(history(count, 0)) as connection:
            connection.connection.set_progress_handler(lambda: taken.append(1), 10)
            assert len(read_urgent("m", 20, connection).incidents) == 20
        return len(taken)

    assert steps(2_000) < 1.5 * steps(100)
