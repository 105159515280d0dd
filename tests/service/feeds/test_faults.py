"""After each fault, the model must be that of a fault-free run of the same rows."""

import asyncio
import itertools
import threading
from contextlib import AsyncExitStack

import pytest

from prequent.store import schema
from prequent.store.store import Store
from prequent_client import Client
from tests.service.feeds.support import (
    MESSAGES,
    ROWS,
    check_fault_free,
    install,
    is_fault_free,
    reached,
    replaying,
    status,
)
from tests.service.support import LAWN, Process, inside, sql, until, wait_until

GROUP = "prequent.lawn.kafka"


@pytest.fixture
def around_commits(monkeypatch):
    """Give each commit of a feed's positions to a function, which is to make it."""

    def set_wrapper(wrapper):
        def wrapped(store, rows, action):
            if schema.feed_positions not in rows:
                return transact(store, rows, action)
            return wrapper(lambda: transact(store, rows, action))

        monkeypatch.setattr(Store, "_transact", wrapped)

    transact = Store._transact
    return set_wrapper


async def test_failed_commits_of_which_some_went_through(db, create, monkeypatch, around_commits):
    fates, early = itertools.cycle(["lost", "kept", "fine", "kept", "lost"]), []

    def failing(commit):
        stored = sql(db, "SELECT messages FROM feeds") or [(0,)]
        early.extend(end for end in feed.acknowledged if end > stored[0][0])
        if (fate := next(fates)) != "lost":
            commit()
        if fate != "fine":
            raise OSError("no answer")

    around_commits(failing)
    install(monkeypatch, again=(feed := replaying(MESSAGES)))
    async with inside(db, feed="again model=lawn size=45") as server:
        await server.client.create_model("lawn", **LAWN)
        assert await is_fault_free(server, create)
    assert feed.acknowledged and not early


async def test_nats_is_killed_between_a_commit_and_its_acknowledgement(
    db, create, jetstream, around_commits
):
    is_held, may_go = threading.Event(), threading.Event()

    def held(commit):
        commit()
        is_held.set()
        may_go.wait(60)

    jetstream.publish(*MESSAGES[:100])
    async with inside(db, feed=jetstream.setting) as server:
        await server.client.create_model("lawn", **LAWN)
        await reached(server, 2000)
        around_commits(held)
        jetstream.publish(*MESSAGES[100:200])
        await until(is_held.is_set)
        assert jetstream.consumers()[0].num_ack_pending
        jetstream.kill()
        may_go.set()
        await status(server, lambda feed: feed.state == "failing")
        jetstream.start()
        jetstream.publish(*MESSAGES[200:])
        assert await is_fault_free(server, create)
        await until(lambda: [c.ack_floor.stream_seq for c in jetstream.consumers()] == [300])


async def test_a_nats_work_queue_redelivers_what_was_stored(db, create, jetstream, around_commits):
    def killing(commit):
        commit()
        around_commits(lambda commit: commit())
        jetstream.kill()
        jetstream.start()

    jetstream.delete_stream()
    jetstream.make_stream(retention="workqueue")
    jetstream.publish(*MESSAGES)
    around_commits(killing)
    async with inside(db, feed=jetstream.setting) as server:
        await server.client.create_model("lawn", **LAWN)
        assert await is_fault_free(server, create)
        await until(lambda: not jetstream.run(lambda js: js.stream_info("LAWN")).state.messages)


@pytest.mark.parametrize("offset", [10, 250], ids=["behind", "ahead"])
async def test_kafka_offsets_that_differ_from_the_stored_position(db, create, kafka, offset):
    kafka.publish(*MESSAGES[:100])
    async with inside(db, feed=kafka.setting) as server:
        await server.client.create_model("lawn", **LAWN)
        await until(lambda: kafka.committed(GROUP) == 100)
    kafka.publish(*MESSAGES[100:])
    kafka.commit("moved", offset)
    async with inside(db, feed=f"{kafka.setting} group=moved") as server:
        assert await is_fault_free(server, create)


async def test_a_kafka_outage(db, create, kafka):
    kafka.publish(*MESSAGES[:150])
    async with inside(db, feed=kafka.setting) as server:
        await server.client.create_model("lawn", **LAWN)
        await reached(server, 1)
        kafka.call("broker_set_down", 1)
        await status(server, lambda feed: feed.state == "failing")
        kafka.call("broker_set_up", 1)
        kafka.publish(*MESSAGES[150:])
        assert await is_fault_free(server, create)


async def test_the_model_moves_and_its_owner_is_killed(postgres, create, kafka, steady_lease):
    db, settings = postgres.new_database(), {"feed": kafka.setting, "lease_seconds": steady_lease}
    first = Process(db, **settings)
    async with AsyncExitStack() as stack:
        await asyncio.to_thread(first.start)
        stack.callback(first.kill)
        with Client(first.address) as client:
            client.create_model("lawn", **LAWN)
        heir = await stack.enter_async_context(inside(db, **settings))
        kafka.publish(*MESSAGES[:100])
        await reached(heir, 2000)
        assert "lawn" not in heir.service.hosts
        kafka.publish(*MESSAGES[100:200])
        await reached(heir, 2001)
        first.kill()
        sql(db, "UPDATE replicas SET expires_at = 0 WHERE address = ?", first.address)
        kafka.publish(*MESSAGES[200:])
        assert await is_fault_free(heir, create)


async def test_the_feed_follows_a_hand_over_and_a_lost_lease(
    postgres, create, jetstream, steady_lease
):
    db, settings = (
        postgres.new_database(),
        {"feed": jetstream.setting, "lease_seconds": steady_lease},
    )
    async with inside(db, **settings) as first:
        await first.client.create_model("lawn", **LAWN)
        async with inside(db, **settings) as second:
            publishing = asyncio.create_task(asyncio.to_thread(jetstream.publish, *MESSAGES[:100]))
            await reached(first, 1)
            await first.service.hand_over("lawn", second.store.owner)
            await publishing
            jetstream.publish(*MESSAGES[100:150])
            await reached(first, 3000)
            assert "lawn" in second.service.hosts and "lawn" not in first.service.hosts
            sql(db, "DELETE FROM replicas")
            jetstream.publish(*MESSAGES[150:])
            assert await is_fault_free(first, create)


def test_the_server_is_killed_mid_stream(db, create, jetstream):
    def stored():
        return sum(rows for (rows,) in sql(db, "SELECT rows_learned FROM feeds"))

    server = Process(db, feed=jetstream.setting).start()
    try:
        with Client(server.address) as client:
            client.create_model("lawn", **LAWN)
        jetstream.publish(*MESSAGES[:50])
        wait_until(stored)
        publisher = threading.Thread(target=jetstream.publish, args=MESSAGES[50:-1])
        publisher.start()
        wait_until(lambda: stored() > 1000)
        server.kill()
        publisher.join()
        jetstream.publish(MESSAGES[-1])
        server.start()
        wait_until(lambda: stored() >= len(ROWS))
        check_fault_free(server.address, create)
        server.child.terminate()
        assert server.child.wait(60) == 0
    finally:
        server.kill()


async def test_a_feed_takes_room_and_waits_while_there_is_none(db, create, monkeypatch):
    install(monkeypatch, again=replaying(MESSAGES))
    async with inside(db, feed="again model=lawn") as server:
        room, taken = server.service.admission, []
        room.take("lawn", crowd := 48 << 20)
        take = room.take
        monkeypatch.setattr(room, "take", lambda *given: (taken.append(given), take(*given)))
        await server.client.create_model("lawn", **LAWN)
        await until(lambda: room._freed._waiters)
        assert (await status(server, bool)).rows == 0
        room.give_back("lawn", crowd)
        assert await is_fault_free(server, create)
        assert (taken, room.large.used) == ([("lawn", sum(map(len, MESSAGES)))], 0)
