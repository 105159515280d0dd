import base64
import socket
import threading
from dataclasses import dataclass

import pytest

from prequent.errors import InvalidInput
from prequent.plugin import AlertEvent, Sink
from prequent.plugin.registry import Plugin, Registry
from prequent.service.alerts.messages import SEVERITIES
from prequent.service.alerts.sink_settings import configure
from prequent_builtin.sinks.webhook import Webhook
from prequent_client import Client
from tests.service.alerts.support import last_event
from tests.service.support import LAWN, inside, lawn_rows, on_both_databases, sql, until, wait_until

SECRET = "hunter2secret"
EVENT = AlertEvent("key", "lawn", 1, "opened", "", {})


async def fed(server, name="lawn"):
    model = await server.client.create_model(name, **LAWN)
    await model.observe(lawn_rows(6000))
    return model


@on_both_databases
async def test_events_arrive_in_order_through_failures_and_a_restart(db, receiver, caplog):
    receiver.script, receiver.status = [500, 307, 200], 503
    sink = f"webhook url={receiver.url}/{SECRET} token={SECRET} name=pager"
    async with inside(db, sink=sink) as server:
        await fed(server)
        await until(lambda: len(receiver.requests) > 5)
        (failed,) = [plugin for plugin in await server.client.plugins() if plugin.kind == "failed"]
        assert failed.name == "sink pager" and "503" in failed.summary
    assert sql(db, "SELECT sink, sequence FROM sink_cursors") == [("pager", 1)]
    receiver.status, count = 200, last_event(db, "lawn")
    async with inside(db, sink=sink):
        await until(lambda: receiver.accepted[-1]["sequence"] == count)
    assert list(dict.fromkeys(e["sequence"] for e in receiver.accepted)) == [*range(1, count + 1)]
    keys = {(body["sequence"], own["Idempotency-Key"]) for _, own, body in receiver.requests}
    assert len(keys) == len({key for _, key in keys}) == count
    assert {(path, own["Authorization"]) for path, own, _ in receiver.requests} == {
        (f"/{SECRET}", f"Bearer {SECRET}")
    }
    assert receiver.accepted[0]["alert"]["node"] == "wet"
    assert "sink 'pager' failed, and is tried again in 0.01 s" in caplog.text
    assert SECRET not in caplog.text


@on_both_databases
async def test_a_new_sink_gets_no_history_and_only_what_it_asks_for(db, receiver, tmp_path):
    async with inside(db) as server:
        await (await fed(server)).export(path := tmp_path / "lawn.prequent")
    sink = f"webhook url={receiver.url} min_severity=high events=opened,acknowledged"
    async with inside(db, sink=sink) as server:
        await (await server.client.import_model("twin", path)).acknowledge(1)
        await (await server.client.model("lawn")).acknowledge(1)
        await until(lambda: len(receiver.accepted) == 2)
    assert {(event["model"], event["type"]) for event in receiver.accepted} == {
        ("lawn", "acknowledged"),
        ("twin", "acknowledged"),
    }


async def test_bad_sinks_hold_up_neither_ingest_nor_others_nor_a_stop(
    db, receiver, caplog, monkeypatch
):
    @dataclass
    class Quitter(Sink):
        password: str = ""

        def deliver(self, event):
            raise SystemExit(f"cannot log in with {self.password}")

    class Unready(Quitter):
        def __init__(self):
            threading.Event().wait()

    registry = Registry.load()
    for name, factory in (("quitter", Quitter), ("unready", Unready)):
        registry.plugins["sink", name] = Plugin("sink", name, "tests", factory)
    monkeypatch.setattr("prequent.service.plugin_settings.CREATE_SECONDS", 0.05)
    monkeypatch.setattr(Registry, "load", lambda: registry)
    monkeypatch.setattr("prequent.service.alerts.sinks.OVERDUE_SECONDS", 0.05)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        sink = f"""
            webhook name=dead url=http://me:{SECRET}@127.0.0.1:{deaf.getsockname()[1]}
            webhook name=stuck url={receiver.url}/hang timeout=3600
            quitter password={SECRET} ; webhook url={receiver.url} ; log ; unready
        """
        async with inside(db, sink=sink) as server:
            await fed(server)
            count = last_event(db, "lawn")
            await until(lambda: len(receiver.accepted) == count)
            await until(lambda: "'unready': a delivery has not returned" in caplog.text)
            for words in ("'dead' failed", "'quitter' failed", "'stuck': a", "alert 1 opened"):
                await until(lambda words=words: words in caplog.text)
    assert SECRET not in caplog.text
    assert sql(db, "SELECT sequence FROM sink_cursors WHERE sink = 'stuck'") == [(0,)]


@pytest.mark.parametrize(
    ("sink", "words"),
    [
        ("webhok", "did you mean 'webhook'"),
        ("webhook", "url must be"),
        (f"webhook url=http://me:{SECRET}/", "url must be"),
        (f"http://127.0.0.1/{SECRET}", "OPTION=VALUE"),
        (f"webhook http://127.0.0.1/{SECRET}?a=b", "OPTION=VALUE"),
        (f"webhook url=http://127.0.0.1 timeout={SECRET}", "`timeout`: Input should be"),
        (f"webhook url='{SECRET}", "never closed"),
        ("log colour=red", "no option 'colour'"),
        ("log min_severity=dire", "no severity"),
        ("log models=a,,b", "`models` has an empty name"),
        ("log dashboard=http://127.0.0.1", "takes no `dashboard`"),
        ("slack url=http://127.0.0.1 events=opened", "takes no `events`"),
        (f"slack url=http://127.0.0.1 dashboard=http://me:{SECRET}@a", "dashboard must be"),
        ("slack url=http://127.0.0.1 dashboard=http://a/|><!here", "dashboard must be"),
        (f"pagerduty url=http://127.0.0.1 routing_key={SECRET}", "32 characters"),
        ("alertmanager url=http://127.0.0.1 labels=my-team=a", "labels are NAME=VALUE"),
        ("alertmanager url=http://127.0.0.1 labels=model=a", "is set for each page"),
        ("alertmanager url=http://127.0.0.1 expire_seconds=60", "three times"),
        ("log ; log", "sink 2 .*give each a name"),
    ],
)
async def test_a_misconfigured_sink_stops_the_start(db, sink, words):
    with pytest.raises(InvalidInput, match=words) as caught:
        async with inside(db, sink=sink):
            pass
    assert SECRET not in str(caught.value)


def test_a_user_in_the_url_becomes_a_header(receiver):
    Webhook(receiver.url.replace("//", "//me:p%40ss@") + "/in?a=1").deliver(EVENT)
    ((path, headers, _),) = receiver.requests
    assert path == "/in?a=1"
    assert base64.b64decode(headers["Authorization"].removeprefix("Basic ")) == b"me:p@ss"


@pytest.mark.parametrize("path", ["/hang", "/trickle"])
def test_a_slow_answer_times_out(receiver, path):
    with pytest.raises(ConnectionError, match="TimeoutError"):
        Webhook(receiver.url + path, timeout=0.1).deliver(EVENT)


def test_the_program_stops_cleanly_while_a_sink_hangs(spawn, receiver):
    sink = f"webhook url={receiver.url}/hang timeout=3600"
    server = spawn("serve", "--listen", "127.0.0.1:0", "--sink", sink, "--sink", "log")
    with Client(server.stdout.readline().split()[-1]) as client:
        client.create_model("lawn", **LAWN).observe(lawn_rows(6000))
    wait_until(lambda: receiver.requests)
    server.terminate()
    assert "Traceback" not in server.communicate(timeout=60)[1]
    assert server.returncode == 0


def test_a_sink_hears_of_an_alert_from_when_it_is_severe_enough():
    (outlet,) = configure("log min_severity=medium", Registry.load())
    alert = {"severity": "low", "muted": False, "node": "wet"}
    events = [alert | {"peak_severity": peak} for peak in SEVERITIES]
    assert list(map(outlet.wants, events)) == [False, True, True]
