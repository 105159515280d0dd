"""Rows as messages, and what a model must be once it has had them all."""

import asyncio
import json
import time
from contextlib import contextmanager
from dataclasses import dataclass

from prequent.plugin import Feed, Gap, Message, Position
from prequent.plugin.registry import Plugin, Registry
from prequent_client import AsyncModel, Client
from tests.service.support import LAWN, lawn_rows, state_of

ROWS = lawn_rows(6000)
MESSAGES = [ROWS[at : at + 20].to_json(orient="records").encode() for at in range(0, 6000, 20)]
LINES = [json.dumps(row).encode() + b"\n" for row in ROWS.to_dict("records")]


def append(path, *parts):
    with path.open("ab") as file:
        file.write(b"".join(parts))


async def status(server, holds, name="lawn"):
    """The model's first feed, once that satisfies a condition."""
    deadline = time.monotonic() + 60
    while not holds(feed := (await AsyncModel(server.client, name).feeds())[0]):
        assert time.monotonic() < deadline, feed
        await asyncio.sleep(0.02)
    return feed


async def reached(server, rows, name="lawn"):
    return await status(server, lambda feed: feed.rows >= rows, name)


def read_on(feed, positions, count):
    """Reads an open feed, and moves the positions on. Gives each message's data or gap's reason."""
    found, deadline = [], time.monotonic() + 60
    while len(found) < count:
        assert time.monotonic() < deadline, found
        for item in feed.read():
            assert item.position.follows(positions.get(item.partition))
            positions[item.partition] = item.position
            if isinstance(item, Message | Gap):
                found.append(item.reason if isinstance(item, Gap) else item.data)
        feed.acknowledge()
    return found


def take(feed, positions, count):
    with feed.open("test", dict(positions)):
        return read_on(feed, positions, count)


def check_fault_free(address, create):
    alone = create(**LAWN)
    assert alone.observe(ROWS).alerts
    with Client(address) as client:
        model = client.model("lawn")
        assert state_of(model) == state_of(alone)
        [feed] = model.feeds()
    assert (feed.rows, feed.set_aside, feed.gaps) == (len(ROWS), 0, [])


async def is_fault_free(server, create):
    await reached(server, len(ROWS))
    await asyncio.to_thread(check_fault_free, server.client.address, create)
    return True


def install(monkeypatch, **feeds):
    registry = Registry.load()
    registry.plugins |= {("feed", n): Plugin("feed", n, "tests", feed) for n, feed in feeds.items()}
    monkeypatch.setattr(Registry, "load", lambda: registry)


def replaying(messages, header=None):
    """A feed that pays no heed to positions: each opening sends everything again."""

    @dataclass
    class Replaying(Feed):
        size: int = 1000
        acknowledged = []  # noqa: RUF012

        @contextmanager
        def open(self, reader, positions):
            self.end = 0
            yield

        def read(self):
            start, self.end = self.end, min(self.end + self.size, len(messages))
            return [Message("p", Position(n), messages[n], header) for n in range(start, self.end)]

        def acknowledge(self):
            self.acknowledged.append(self.end)

    return Replaying
