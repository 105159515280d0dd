"""From rows and the server's clock to alerts and sums, with nothing else stubbed."""

from collections import defaultdict
from datetime import UTC, datetime

import numpy as np
import pytest

from tests.service.ingest.support import DAY, HOUR, LAG, START, Clock, feed, start_feed, ticks, wait
from tests.service.support import inside, on_both_databases, sql


@pytest.fixture
def clock():
    return Clock()


def assert_is_silence(alert, stopped):
    assert (alert.kind, alert.node, alert.where, alert.severity) == ("volume", "", {}, "high")
    assert alert.changed_time.timestamp() == pytest.approx(stopped - LAG, abs=60)


@on_both_databases
async def test_a_feed_that_stops_alerts_with_no_rows_and_recovers_with_them(db, clock):
    async with inside(db, clock) as server:
        model, stopped = await start_feed(server, clock), clock.now
        assert await model.alerts() == []
        await wait(server, clock, 10)
        [alert] = await model.alerts(state="open")
        assert_is_silence(alert, stopped)
        told = ticks(db)
        await wait(server, clock, 20)
        assert ticks(db) == told
        returned = clock.now
        await feed(server, clock, 15)
        [ended] = await model.alerts()
        assert (ended.id, ended.outcome) == (alert.id, "recovered")
        assert ended.ended_time.timestamp() == pytest.approx(returned - LAG, abs=120)

        stopped = clock.now
        await wait(server, clock, 10)
        [second] = await model.alerts(state="open")
        assert_is_silence(second, stopped)


async def test_a_stop_just_after_a_period_began_is_told_as_a_stop(db, clock):
    async with inside(db, clock) as server:
        model = await start_feed(server, clock)
        await wait(server, clock, 30)
        [alert] = await model.alerts()
        assert " stopped near " in alert.summary


async def test_a_silence_is_found_after_one_restart_and_ends_after_another(db, clock):
    async with inside(db, clock) as server:
        await start_feed(server, clock)
    stopped = clock.now
    async with inside(db, clock) as server:
        await wait(server, clock, 12)
        [alert] = await (await server.client.model("shop")).alerts(state="open")
        assert_is_silence(alert, stopped)
    async with inside(db, clock) as server:
        model = await server.client.model("shop")
        await wait(server, clock, 12)
        assert await model.alerts() == [alert]
        await feed(server, clock, 15)
        assert [(a.id, a.outcome) for a in await model.alerts()] == [(alert.id, "recovered")]


async def test_the_end_of_a_backfill_is_no_silence(db, clock):
    async with inside(db, clock) as server:
        model = await server.client.create_model("shop", time="at")
        rows = orders(START - 8 * HOUR, 8 * HOUR)
        for part in np.array_split(np.array(rows), 40):
            await wait(server, clock, 1)
            await model.observe(part.tolist())
        assert await model.series()
        await wait(server, clock, 120)
        assert (ticks(db), await model.alerts()) == ([], [])


async def test_a_replay_of_ticks_and_rows_ends_as_if_the_server_had_run_on(
    tmp_path, untimed_snapshots
):
    async def run(db, restarts):
        clock = Clock()

        async def first_part(server):
            await start_feed(server, clock)
            await wait(server, clock, 10)
            await feed(server, clock, 15)
            await wait(server, clock, 10)

        async def second_part(server):
            await feed(server, clock, 15)
            model = await server.client.model("shop")
            return await model.alerts(), await model.series(), await model.monitors()

        async with inside(db, clock) as server:
            await first_part(server)
            if not restarts:
                return await second_part(server)
        [(saved,)] = sql(db, "SELECT coalesce(max(position), 0) FROM snapshots")
        replayed = sql(db, "SELECT * FROM log WHERE kind = 'tick' AND position > ?", saved)
        assert len(replayed) == len(ticks(db)) > 1
        async with inside(db, clock) as server:
            return await second_part(server)

    expected = await run(tmp_path / "steady.db", restarts=False)
    assert [alert.outcome for alert in expected[0]] == ["recovered"] * 2
    assert await run(tmp_path / "restarted.db", restarts=True) == expected


def orders(start, seconds):
    """One a second on average, each up to four seconds out of order."""
    random = np.random.default_rng(0)
    times = start + np.sort(random.uniform(0, seconds, seconds)) - random.uniform(0, 4, seconds)
    return [
        {
            "at": datetime.fromtimestamp(round(time, 3), UTC).isoformat(timespec="milliseconds"),
            "os": ("android", "ios", "web")[random.integers(3)],
            "status": "failed" if random.random() < 0.1 else "paid",
            "amount": None if random.random() < 0.05 else round(random.lognormal(3, 0.5), 2),
        }
        for time in times.tolist()
    ]


MEASURES = {
    None: lambda row: 1,
    "status=failed": lambda row: row["status"] == "failed",
    "amount": lambda row: row["amount"],
}


def counted(rows, measure, by, seconds):
    cells = defaultdict(lambda: np.zeros(2))
    for row in rows:
        if (value := MEASURES[measure](row)) is not None:
            start = datetime.fromisoformat(row["at"]).timestamp() // seconds * seconds
            cells[start, row[by] if by else ""] += 1, value
    return cells


@on_both_databases
async def test_series_are_the_sums_of_the_rows(db):
    rows = orders(START, 4 * HOUR)
    # From the first whole hour after the warm-up, up to the last that has closed.
    first, end = START + HOUR, START + 3 * HOUR
    span = {"start": datetime.fromtimestamp(first, UTC), "end": datetime.fromtimestamp(end, UTC)}
    async with inside(db, Clock(START + DAY)) as server:
        metrics = ["status=failed", "amount"]
        model = await server.client.create_model("shop", time="at", metrics=metrics)
        for start in range(0, len(rows), 997):
            await model.observe(rows[start : start + 997])
        for measure in MEASURES:
            for by, step, seconds in ((None, "5m", 300), (None, "1h", HOUR), ("os", "1h", HOUR)):
                points = await model.series(measure, by=by, step=step, **span)
                found = {(p.time.timestamp(), p.slice): (p.count, p.sum) for p in points}
                assert found == {
                    key: pytest.approx(tuple(cell))
                    for key, cell in counted(rows, measure, by, seconds).items()
                    if first <= key[0] < end
                }, (measure, by, step)
