"""The urgent incidents of all models, and one incident's history."""

import pytest

from prequent.api.running import in_thread
from prequent_client import Client, NotFoundError
from tests.api.auth.support import ADMIN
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
