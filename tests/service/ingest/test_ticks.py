"""The server tells a model that time is passing, when its live feed has stopped."""

from dataclasses import replace

import pytest

from prequent.alerts.alert import Alert
from prequent.errors import Unavailable
from prequent.model.learner import Learner, Scored
from prequent.model.model import Model
from prequent.model.spec import Spec
from prequent.options import Options
from prequent.service.search import regraph
from prequent.store import paces
from tests.service.ingest.support import (
    DAY,
    HOUR,
    LAG,
    START,
    Clock,
    feed,
    rows_until,
    start_feed,
    ticks,
    wait,
)
from tests.service.support import inside, on_both_databases, on_postgresql, sql, until


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture(autouse=True)
def told(monkeypatch):
    """The times that learners are told, which always await rows and find nothing."""
    times = []
    monkeypatch.setattr(Learner, "awaits_rows", True)
    monkeypatch.setattr(Learner, "tick", lambda _, time: times.append(time) or Scored.joined([]))
    return times


@on_both_databases
async def test_a_feed_that_stops_gets_a_tick_a_minute_until_it_is_back(db, clock, told):
    async with inside(db, clock) as server:
        await start_feed(server, clock)
        reached = clock.now - LAG
        await wait(server, clock, 2)
        assert ticks(db) == []
        await wait(server, clock, 4)
        assert ticks(db) == told == pytest.approx([reached + 60 * n for n in (2, 3, 4, 5)], abs=60)
        clock.now -= 59
        await feed(server, clock, 10)
        assert len(ticks(db)) == 4


async def test_a_feed_that_posts_every_quarter_hour_is_given_longer(db, clock):
    async with inside(db, clock) as server:
        await start_feed(server, clock, batches=16, every=900)
        await wait(server, clock, 23)
        assert ticks(db) == []
        await wait(server, clock, 1)
        assert len(ticks(db)) == 1


@pytest.mark.parametrize("pattern", [{"speed": 30}, {"speed": 0.1}, {"batches": 20}])
async def test_a_backfill_or_a_short_trial_gets_none(db, clock, pattern):
    async with inside(db, clock) as server:
        await start_feed(server, clock, **pattern)
        await wait(server, clock, 60)
        assert ticks(db) == []


async def test_a_model_without_times_keeps_no_pace(db, clock):
    async with inside(db, clock) as server:
        model = await server.client.create_model("coin", variables={"side": ["heads", "tails"]})
        await model.observe({"side": "heads"})
        assert sql(db, "SELECT * FROM paces") == []


async def test_a_model_that_is_not_in_memory_is_loaded_for_its_tick(db, clock):
    async with inside(db, clock, idle_seconds=30) as server:
        await start_feed(server, clock)
        await server.run_housekeeping()
        await wait(server, clock, 2)
        await server.run_housekeeping()
        assert not server.service.hosts["shop"].is_loaded
        await wait(server, clock, 1)
        assert len(ticks(db)) == 1


async def test_ticks_end_when_the_model_awaits_no_rows(db, clock, monkeypatch):
    async with inside(db, clock) as server:
        await start_feed(server, clock)
        await wait(server, clock, 3)
        monkeypatch.setattr(Learner, "awaits_rows", False)
        await wait(server, clock, 5)
        assert len(ticks(db)) == 1
        assert sql(db, "SELECT due_at FROM paces") == [(None,)]
        monkeypatch.setattr(Learner, "awaits_rows", True)
        await feed(server, clock, 1)
        await wait(server, clock, 3)
        assert len(ticks(db)) == 2


async def test_rows_that_come_just_before_a_tick_stop_it(db, clock, monkeypatch):
    async with inside(db, clock) as server:
        model = await start_feed(server, clock)
        stale = await server.store.read(lambda connection: paces.of_owner(None, connection))
        clock.now += 600
        await model.observe(rows_until(clock.now - LAG, 600, 60))
        monkeypatch.setattr(paces, "of_owner", lambda *_: stale)
        await server.run_ticker()
        assert ticks(db) == []


@on_both_databases
async def test_a_restart_gives_a_grace_and_its_own_absence_is_not_counted(db, clock, told):
    async with inside(db, clock) as server:
        await start_feed(server, clock)
    reached, clock.now = clock.now - LAG, clock.now + 3 * HOUR
    async with inside(db, clock) as server:
        await server.run_ticker()
        await wait(server, clock, 4)
        assert (ticks(db), server.service.hosts) == ([], {})
        await wait(server, clock, 2)
        first = ticks(db)
        assert first == pytest.approx([reached + 390, reached + 450], abs=60)
    clock.now += DAY
    told.clear()
    async with inside(db, clock) as server:
        await server.run_ticker()
        await wait(server, clock, 5)
        assert told == ticks(db) == [*first, first[-1] + 360]


@on_postgresql
async def test_only_the_owner_ticks_and_its_heir_goes_on(db, clock, steady_lease):
    async with inside(db, clock, lease_seconds=steady_lease) as heir:
        await heir.client.create_model("other")
        async with inside(db, clock, lease_seconds=steady_lease) as owner:
            await until(lambda: heir.service.replicas.count == 2)
            await start_feed(owner, clock)
            await wait(heir, clock, 10)
            assert ticks(db) == []
        owners = "SELECT owner FROM models WHERE name = 'shop'"
        await until(lambda: sql(db, owners) == [(heir.store.owner,)])
        await heir.run_ticker()
        await wait(heir, clock, 4)
        assert ticks(db) == []
        await wait(heir, clock, 1)
        assert len(ticks(db)) == 1


async def test_an_outage_of_the_database_is_not_the_feeds_silence(db, clock, monkeypatch):
    def fail(*_):
        raise Unavailable("the database failed")

    async with inside(db, clock) as server:
        await start_feed(server, clock)
        with monkeypatch.context() as patch:
            patch.setattr(paces, "of_owner", fail)
            await wait(server, clock, 30)
        await wait(server, clock, 4)
        assert ticks(db) == []
        await wait(server, clock, 1)
        assert len(ticks(db)) == 1


@on_both_databases
async def test_the_alert_of_a_tick_is_stored_and_told_like_any_other(db, clock, monkeypatch):
    def tick(learner, time):
        row, learner.tracker.last_id = learner.tables.rows - 1, 900
        alert = Alert(900, "", "volume", row, row, 30.0, "no rows", (), 1.0, 1.0, 900, row)
        return replace(Scored.joined([]), alerts=[alert])

    monkeypatch.setattr(Learner, "tick", tick)
    async with inside(db, clock) as server:
        model = await start_feed(server, clock)
        watching = aiter(model.watch_alerts())
        await wait(server, clock, 3)
        assert (await anext(watching)).summary == "no rows"
        await watching.aclose()
    async with inside(db, clock) as server:
        [alert] = await (await server.client.model("shop")).alerts()
        assert (alert.id, alert.kind) == (900, "volume")


async def test_all_that_reads_the_log_passes_over_ticks(db, clock, tmp_path):
    async with inside(db, clock) as server:
        model, client = await start_feed(server, clock), server.client
        await wait(server, clock, 5)
        await feed(server, clock, 20)
        await wait(server, clock, 5)
        await server.tidy("shop")
        assert len(ticks(db)) == 7
        await model.export(tmp_path / "shop.prequent")
        copy = await client.import_model("copy", tmp_path / "shop.prequent")
        assert await copy.monitors() == await model.monitors()
        assert (await client.compare("shop", "shop")).total.log_bayes_factor == 0
        assert (await (await model.fit_em(max_passes=1)).result()).rows == 4800
        await model.rollback(4200)
        await wait(server, clock, 1)
        monitors = await model.monitors()
    async with inside(db, clock) as server:
        assert await (await server.client.model("shop")).monitors() == monitors
        assert len(sql(db, "SELECT * FROM paces")) == 1


async def test_a_tick_while_a_graph_is_changed_reaches_the_new_tables(db, clock, told, monkeypatch):
    async def slowly(*given, rebuild=regraph.rebuild, **named):
        rebuilt = await rebuild(*given, **named)
        await wait(server, clock, 3)
        return rebuilt

    monkeypatch.setattr(regraph, "rebuild", slowly)
    async with inside(db, clock) as server:
        model = await start_feed(server, clock)
        await model.set_edges([("os", "status")])
        assert told == ticks(db) * 2
        assert len(told) == 2


def test_a_tick_does_nothing_during_the_warm_up(told):
    outcome = Model.create(Spec(Options())).tick(START)
    assert (outcome.events, told) == ((), [])
