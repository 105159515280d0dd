"""A feed keeps its place, and says why, where going on could pass over good rows."""

import json

import pytest

from prequent.errors import InvalidInput
from prequent.service.ingest import entries
from prequent.service.ingest.working_state import WorkingState
from tests.service.feeds.support import (
    LINES,
    MESSAGES,
    install,
    is_fault_free,
    reached,
    replaying,
    status,
)
from tests.service.support import LAWN, inside

JUNK = b"\x08\x96\x01"


async def stopped(server, messages):
    feed = await status(server, lambda feed: feed.state == "failing" or feed.messages == messages)
    assert feed.state == "failing"
    return feed


@pytest.mark.parametrize("size", [1, 1000])
async def test_a_warm_up_with_nothing_to_model(db, monkeypatch, size):
    rows = [{"id": f"order {n:04}"} for n in range(200)]
    messages = [json.dumps(rows[at : at + 7]).encode() for at in range(0, 200, 7)]
    install(monkeypatch, shop=replaying(messages))
    async with inside(db, feed=f"shop model=lawn size={size}") as server:
        model = await server.client.create_model("lawn", warmup=100)
        feed = await stopped(server, len(messages))
        assert (await model.info()).rows == 98
    assert (feed.rows, feed.set_aside, feed.positions) == (98, 0, {"p": 13})
    assert "before p at 14" in feed.error and "no column to model" in feed.error


async def test_a_warm_up_ends_without_the_time_and_the_edge_that_it_needs(db, monkeypatch):
    rows = [{"kind": "ab"[n % 2]} for n in range(1200)]
    for second, row in enumerate(rows[500:], 1_700_000_000):
        row["ts"] = second
    install(monkeypatch, shop=replaying([json.dumps(row).encode() for row in rows]))
    async with inside(db, feed="shop model=lawn") as server:
        options = {"warmup": 100, "forgetting": "7d", "edges": [("kind", "absent")]}
        model = await server.client.create_model("lawn", **options)
        feed = await status(server, lambda feed: feed.state == "failing" or feed.messages == 1200)
        assert (feed.rows, feed.set_aside, feed.unknown_columns) == (1200, 0, {})
        assert (await model.info()).options["time"] == "ts"


async def test_rows_that_the_model_refuses_for_a_while_are_all_learned(db, create, monkeypatch):
    def refusing(state, rows, screening):
        if state.model.rows + entries.to_batch(rows).size > 1010:
            raise InvalidInput("it is full")
        return learn(state, rows, screening)

    learn = WorkingState.learn
    install(monkeypatch, again=replaying(MESSAGES))
    async with inside(db, feed="again model=lawn size=60") as server:
        with monkeypatch.context() as full:
            full.setattr(WorkingState, "learn", refusing)
            await server.client.create_model("lawn", **LAWN)
            assert "it is full" in (await stopped(server, len(MESSAGES))).error
        assert await is_fault_free(server, create)


@pytest.mark.parametrize(
    "bad",
    [{"": 1}, {"kind": "\ud800"}, dict.fromkeys(range(5001), 1)],
    ids=["name", "text", "width"],
)
async def test_a_bad_row_at_the_end_of_a_warm_up_is_set_aside(db, monkeypatch, bad):
    rows = [{"kind": "ab"[n % 2]} for n in range(60)]
    rows.insert(39, bad)
    install(monkeypatch, shop=replaying([json.dumps(row).encode() for row in rows]))
    async with inside(db, feed="shop model=lawn size=39") as server:
        await server.client.create_model("lawn", warmup=40)
        assert [kept.offset for kept in (await reached(server, 60)).latest_set_aside] == [39]


@pytest.mark.parametrize(
    ("message", "words"), [(JUNK, "not utf-8"), (b"a,b", "not JSON"), (b'{"a": 1}', "no value")]
)
async def test_a_source_of_which_nothing_can_be_read(db, monkeypatch, message, words):
    install(monkeypatch, wrong=(source := replaying([message] * 3)))
    async with inside(db, feed="wrong model=lawn") as server:
        await server.client.create_model("lawn", **LAWN)
        feed = await stopped(server, 3)
    assert words in feed.error and "before p at 0" in feed.error
    assert (feed.positions, feed.set_aside, source.acknowledged) == ({}, 0, [])


async def test_a_source_that_turns_unreadable_and_then_readable(db, monkeypatch):
    messages = [*LINES[:5], *[JUNK] * 150]
    install(monkeypatch, turning=replaying(messages))
    async with inside(db, feed="turning model=lawn size=40") as server:
        await server.client.create_model("lawn", **LAWN)
        feed = await stopped(server, len(messages))
        assert (feed.rows, feed.set_aside, feed.positions) == (5, 0, {"p": 4})
        monkeypatch.setattr("prequent.service.feeds.running._LOOK_AHEAD_SECONDS", 60)
        messages += [LINES[5], JUNK]
        feed = await status(server, lambda feed: feed.messages == 157 and feed.state == "running")
    assert (feed.rows, feed.set_aside) == (6, 151)
    assert [kept.offset for kept in feed.latest_set_aside] == [*range(56, 155), 156]


async def test_unreadable_messages_that_come_one_by_one(db, monkeypatch):
    install(monkeypatch, turning=replaying([LINES[0], *[JUNK] * 30]))
    async with inside(db, feed="turning model=lawn size=1") as server:
        await server.client.create_model("lawn", **LAWN)
        feed = await stopped(server, 31)
    assert feed.set_aside == 10 and "max_unreadable=" in feed.error
    async with inside(db, feed="turning model=lawn size=1 max_unreadable=30") as server:
        assert (await status(server, lambda feed: feed.messages == 31)).set_aside == 30


async def test_a_bad_value_does_not_show_that_the_writer_works(db, monkeypatch):
    def broken(state, rows, screening):
        outcome, inserts = learn(state, rows, screening)
        return (outcome, inserts) if state.model.rows == 0 else 1 / 0

    learn = WorkingState.learn
    install(monkeypatch, mixed=replaying([LINES[0], b'{"rain": "hail"}', LINES[1]]))
    async with inside(db, feed="mixed model=lawn") as server:
        with monkeypatch.context() as patch:
            patch.setattr(WorkingState, "learn", broken)
            await server.client.create_model("lawn", **LAWN)
            assert (await stopped(server, 3)).set_aside == 0
        assert (await reached(server, 2)).set_aside == 1
