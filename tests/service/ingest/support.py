"""A clock that tests move, and rows whose times follow it."""

import json
from datetime import UTC, datetime

from tests.service.support import sql

START, HOUR, DAY = 1_799_971_200, 3600, 86_400
LAG = 2 * HOUR
SHOP = {"time": "at", "warmup": 100, "graph_updates": "never"}


class Clock:
    def __init__(self, now=START):
        self.now = now

    def __call__(self):
        return self.now


def rows_until(time, seconds, count):
    """Evenly spread over the seconds before `time`."""
    times = [time - seconds * (count - 1 - row) / count for row in range(count)]
    return [
        {
            "at": datetime.fromtimestamp(at, UTC).isoformat(timespec="seconds"),
            "os": ("android", "ios")[row % 2],
            "status": ("paid", "paid", "failed")[row % 3],
        }
        for row, at in enumerate(times)
    ]


def ticks(db):
    found = sql(db, "SELECT payload FROM log WHERE kind = 'tick' ORDER BY model_id, position")
    return [json.loads(bytes(payload))["time"] for (payload,) in found]


async def feed(server, clock, batches=40, every=60, speed=1):
    model = await server.client.model("shop")
    for _ in range(batches):
        clock.now += every
        await server.run_ticker()
        event_time = START - LAG + speed * (clock.now - START)
        await model.observe(rows_until(event_time, every * speed, 60))


async def start_feed(server, clock, **pattern):
    model = await server.client.create_model("shop", **SHOP)
    await model.observe(rows_until(clock.now - LAG, 1200, 1200))  # enough to keep time by
    await feed(server, clock, **pattern)
    return model


async def wait(server, clock, minutes):
    for _ in range(minutes):
        clock.now += 60
        await server.run_ticker()
