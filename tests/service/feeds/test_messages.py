"""What becomes of good and bad messages, and of plugins that misbehave."""

import asyncio
import json
import sys
import threading
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pytest

import prequent
from prequent.api.http.metrics import render
from prequent.errors import InvalidInput
from prequent.plugin import MAX_MESSAGE_BYTES, check_feed
from prequent.plugin.registry import Registry
from prequent.service.feeds.settings import configure
from prequent.service.ingest.working_state import WorkingState
from prequent_client import NotFoundError
from tests.service.feeds.support import LINES, append, install, reached, replaying, status
from tests.service.support import LAWN, inside

SECRET = "hunter2secret"
DRY = b'{"rain": "no", "wet": "no"}'
ODD = [
    (b'{\n "rain": " yes ",\n "wet": "NA"\n}', 1, []),
    (b"\xef\xbb\xbf[%b, 7,\n %b]" % (DRY, DRY), 2, [(2, "not a JSON object")]),
    (b'%b\r\n\n{"rain":\n{"rain": "hail"}' % DRY, 1, [(3, "not JSON"), (4, "holds 'hail'")]),
    (b"[ ]", 0, []),
    (b"", 0, [(0, "empty")]),
    (b"\x81\x00", 0, [(0, "not utf-8")]),
    (DRY.decode().encode("utf-16"), 1, []),
    (b'{"rain": "\\u0000"}', 1, []),
    (b'{"rain": "\\ud800"}', 0, [(0, "surrogates")]),
    (b'{"a":' * 100_000, 0, [(0, "recursion")]),
    (b"[" * 100_000, 0, [(0, "recursion")]),
    (b" " * (MAX_MESSAGE_BYTES + 1), 0, [(0, "over 8 MiB")]),
    (json.dumps(dict.fromkeys(map(str, range(10_001)), 1)).encode(), 0, [(0, "10,000 keys")]),
    (b'{"rain": "no", "wett": "no", "\\u0000": 1}', 1, []),
    (b'{"wett": "no"}', 0, [(0, "no value")]),
    (DRY, 1, []),
]


async def test_odd_messages_are_set_aside_and_the_rest_go_on(db, monkeypatch, caplog, cli):
    install(monkeypatch, odd=replaying([message for message, _, _ in ODD]))
    async with inside(db, feed="odd model=lawn size=4") as server:
        waiting = await status(server, lambda feed: feed.state == "waiting")
        assert waiting.error == "no model is named 'lawn'"
        with pytest.raises(NotFoundError):
            await status(server, bool, "other")
        await server.client.create_model("lawn", **LAWN)
        feed = await status(server, lambda feed: feed.messages == len(ODD))
        metrics = (await render(server.calls)).decode()
        asked = ("feeds", "lawn", "--server", server.client.address)
        [as_json] = (await asyncio.to_thread(cli, *asked, "--json")).json
        text = (await asyncio.to_thread(cli, *asked, "--set-aside")).out
    wanted = [(at, *bad) for at, (_, _, faults) in enumerate(ODD) for bad in faults]
    for kept, (offset, piece, words) in zip(feed.latest_set_aside, wanted, strict=True):
        assert (kept.offset, kept.piece) == (offset, piece) and words in kept.reason
    assert (feed.rows, feed.set_aside) == (sum(rows for _, rows, _ in ODD), len(wanted))
    assert (feed.positions, as_json["positions"]) == ({"p": len(ODD) - 1},) * 2
    assert "did you mean 'wet'" in feed.unknown_columns["wett"]
    assert caplog.text.count("drops the column 'wett'") == 1
    assert "p at 2, piece 4: column 'rain' holds 'hail'" in text
    assert f'prequent_feed_messages_total{{feed="odd",model="lawn"}} {len(ODD)}.0' in metrics
    assert f'prequent_feed_set_aside_total{{feed="odd",model="lawn"}} {len(wanted)}.0' in metrics
    async with inside(db) as server:
        assert (await status(server, bool)).state == "stopped"


async def test_only_the_latest_bad_rows_are_kept_each_with_its_reason(db, monkeypatch):
    install(monkeypatch, bad=replaying([b'{"rain": "v%d"}' % n for n in range(250)]))
    async with inside(db, feed="bad model=lawn size=180") as server:
        await server.client.create_model("lawn", **LAWN)
        feed = await status(server, lambda feed: feed.set_aside == 250)
    assert [kept.offset for kept in feed.latest_set_aside] == [*range(150, 250)]
    assert all(f"'v{kept.offset}'" in kept.reason for kept in feed.latest_set_aside)


def shop_lines():
    random = np.random.default_rng(3)
    prices = [f"{n:.1f} kg".replace(".", ",") for n in random.normal(50, 9, 90)]
    lines = [f"{random.choice(['a', 'b', 'NA'])};{price}" for price in prices]
    lines[50:50] = ["a;oops", "b;-", "a;3 g", "b;bad", "a", ";", "kind;price", "Total;7", '"a;1']
    return [line.encode() for line in lines]


def shop_records():
    records = [{"kind": "ab"[n % 2], "price": n * 7 % 31} for n in range(60)]
    records[10]["early"], records[45]["late"], records[46]["price"] = "x", "y", "dear"
    return [json.dumps(record).encode() for record in records]


@pytest.mark.parametrize(
    ("messages", "header", "set_aside", "unknown"),
    [(shop_lines(), b"kind;price\n", 2, []), (shop_records(), None, 0, [])],
    ids=["csv", "json"],
)
async def test_batching_changes_nothing(db, monkeypatch, messages, header, set_aside, unknown):
    install(monkeypatch, shop=replaying(messages, header))
    sizes, results = (1, 1000), []
    setting = " ; ".join(f"shop model=by{size} size={size} decimal=comma" for size in sizes)
    async with inside(db, feed=setting) as server:
        for size in sizes:
            model = await server.client.create_model(f"by{size}", warmup=40)
            feed = await status(server, lambda feed: feed.messages == len(messages), model.name)
            info, kept = await model.info(), [(s.offset, s.reason) for s in feed.latest_set_aside]
            results.append((await model.monitors(), info.variables, info.ignored, kept))
            assert (feed.set_aside, [*feed.unknown_columns]) == (set_aside, unknown)
            assert info.kinds["price"] == "number"
    assert results[0] == results[1]


async def test_a_message_that_breaks_the_writer_is_set_aside(db, monkeypatch):
    learn = WorkingState.learn

    def failing(state, rows, screening):
        learned = learn(state, rows, screening)
        if any("trap" in column.labels for column in rows.coded):
            raise ZeroDivisionError
        return learned

    monkeypatch.setattr(WorkingState, "learn", failing)
    install(monkeypatch, trap=replaying([*LINES[:5], b'{"rain": "trap"}', *LINES[5:9]]))
    async with inside(db, feed="trap model=lawn") as server:
        model = await server.client.create_model("lawn", **LAWN)
        [kept] = (await reached(server, 9)).latest_set_aside
        assert (kept.offset, (await model.info()).rows) == (5, 9)


async def test_a_writer_that_fails_on_everything_does_not_use_up_the_source(db, monkeypatch):
    install(monkeypatch, good=replaying(LINES[:50]))
    async with inside(db, feed="good model=lawn") as server:
        with monkeypatch.context() as broken:
            broken.setattr(WorkingState, "learn", lambda *_: 1 / 0)
            await server.client.create_model("lawn", **LAWN)
            await status(server, lambda feed: feed.state == "failing")
        feed = await status(server, lambda feed: feed.messages == 50)
    assert (feed.rows, feed.set_aside) == (50, 0)


async def test_bad_plugins_hold_up_neither_a_start_nor_others_nor_a_stop(db, monkeypatch, caplog):
    released = threading.Event()

    @dataclass
    class Bad(replaying([DRY])):
        fault: str = ""
        url: str = ""

        def __post_init__(self):
            if self.fault == "init":
                released.wait()

        @contextmanager
        def open(self, reader, positions):
            if self.fault == "exit":
                raise SystemExit(f"cannot log in with {SECRET}")
            yield

        def read(self):
            return [released.wait()] if self.fault == "hang" else ["text"]

    monkeypatch.setattr("prequent.service.plugin_settings.CREATE_SECONDS", 0.05)
    monkeypatch.setattr("prequent.service.feeds.connection.OVERDUE_SECONDS", 0.2)
    monkeypatch.setattr("prequent.service.feeds.connection.CLOSE_SECONDS", 0.05)
    install(monkeypatch, bad=Bad, good=replaying([DRY]))
    words = {"init": "not returned", "hang": "not returned", "exit": "<url>", "type": "Messages"}
    setting = [f"bad model={fault} fault={fault} url=x://me:{SECRET}@127.0.0.1" for fault in words]
    try:
        async with inside(db, feed="\n".join([*setting, "good model=lawn"])) as server:
            for name in (*words, "lawn"):
                await server.client.create_model(name, **LAWN)
            await reached(server, 1)
            for name, wanted in words.items():
                await status(server, lambda feed, wanted=wanted: wanted in (feed.error or ""), name)
            async with asyncio.timeout(60):  # on a busy machine, the good feed is overdue at times
                while b"prequent_failing_feeds 4.0" not in await render(server.calls):
                    await asyncio.sleep(0.02)
    finally:
        released.set()
    assert "feed 'bad' of model 'exit' failed" in caplog.text and SECRET not in caplog.text


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("kafak model=a", "did you mean 'kafka'"),
        ("file path=a", "needs a model="),
        ("file model=a/b path=a", "cannot name a model"),
        ("file model=a", "needs the option `path`"),
        ("file model=a path=a decimal=dot", "decimal takes point or comma"),
        ("file model=a path=a encoding=utf-16", "agree with ASCII"),
        (f"nats model=a stream=a.b token={SECRET}", "no dots"),
        (f"nats model=a stream=a ack_seconds={SECRET}", "`ack_seconds`"),
        ("file model=a path=a max_unreadable=-1", "max_unreadable takes a number"),
        ("kafka model=a topic=b session_seconds=0.01", "`session_seconds`"),
        ("kafka model=a topic=b skip_schemas=seven", "ids of schemas"),
        ("file model=a path=a ; file model=a path=b", "feed 2 .*give each a name"),
    ],
)
def test_a_misconfigured_feed_is_refused(setting, words):
    with pytest.raises(InvalidInput, match=words) as caught:
        configure(setting, Registry.load())
    assert SECRET not in str(caught.value)


def test_a_missing_extra_is_named_and_its_plugin_is_still_listed(monkeypatch):
    monkeypatch.setitem(sys.modules, "confluent_kafka", None)
    registry = Registry.load()
    assert "topic" in [option.name for option in registry.find("feed", "kafka").options]
    with pytest.raises(InvalidInput, match=r"its \[kafka\] extra"):
        configure("kafka model=a topic=b", registry)


def test_a_local_server_starts_no_feeds(monkeypatch, tmp_path):
    append(path := tmp_path / "rows.jsonl", *LINES[:3])
    monkeypatch.setenv("PREQUENT_FEED", f"file model=lawn path={path}")
    with prequent.local() as client:
        assert client.create_model("lawn", **LAWN).feeds() == []


def test_the_check_finds_a_feed_that_goes_by_its_acknowledgements():
    messages = []

    class Trusting(replaying(messages)):
        @contextmanager
        def open(self, reader, positions):
            self.end = max(self.acknowledged, default=0)
            yield

    with pytest.raises(AssertionError, match="after the position"):
        check_feed(Trusting(), messages.append, timeout=0.3)
