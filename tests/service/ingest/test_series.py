"""The sums of periods in SQL, from made-up summaries."""

import asyncio
import re
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest

from prequent.clock.summary import SPAN_SECONDS, Summary
from prequent.model.model import Model
from prequent.service.ingest.series import KEPT, MOST_SLICES, Plan, Series
from prequent.store import copying, schema
from prequent_client import InvalidArgumentError
from prequent_client.v1 import series_pb2
from tests.manual import ROOT
from tests.service.ingest.support import DAY, HOUR, START, Clock
from tests.service.support import inside, on_both_databases, outcome, sql

SHOP = {"variables": {"status": ["paid", "failed"]}, "metrics": ["status=failed"]}
SLICES = (("", ""), ("os", "android"), ("os", "ios"))
MEASURES = ("os=ios", "status=failed")


def summary(start, slices=SLICES, measures=MEASURES, rows=None):
    """A tenth of each slice's rows have each value."""
    rows = np.array([30, 20, 10] if rows is None else rows, np.float64)
    counts = np.repeat(rows[:, None], len(measures), axis=1)
    return Summary(start, slices, measures, rows, counts, counts / 10)


def spans(start, seconds, **fields):
    first = summary(start, **fields)
    return [replace(first, start=at) for at in range(start, start + seconds, SPAN_SECONDS)]


def wide(slices, measures):
    names = (("", ""), *(("merchant", f"merchant {n:04}") for n in range(slices)))
    shares = (f"country=number {n}" for n in range(measures - 1))
    rows = [10_000, *range(10, 10 + slices)]
    return {"slices": names, "measures": (*shares, "status=failed"), "rows": rows}


@pytest.fixture
def close(monkeypatch):
    """Send a row that closes the given spans."""
    given = []

    def observe(*arguments, real=Model.observe):
        found = real(*arguments)
        return replace(found, scored=replace(found.scored, summaries=given.pop() if given else ()))

    async def send(model, summaries):
        given.append(summaries)
        await model.observe({"status": "paid"})

    monkeypatch.setattr(Model, "observe", observe)
    return send


def table(db, name="shop"):
    columns = "seconds, time, measure, slice_column, slice_value, count, sum"
    query = f"SELECT {columns} FROM series JOIN models ON id = model_id WHERE name = ?"
    return sorted(sql(db, query, name))


def plain(points):
    return [(p.time.timestamp() - START, p.seconds, p.slice, p.count, p.sum) for p in points]


def at(seconds):
    return datetime.fromtimestamp(START + seconds, UTC)


@on_both_databases
async def test_spans_add_up_to_hours_and_days(db, close):
    async with inside(db, Clock(START + DAY)) as server:
        model = await server.client.create_model("shop", **SHOP)
        assert await model.series("anything") == []
        for part in (spans(START, 1500), spans(START + 1500, 2 * HOUR - 1500)):
            await close(model, part)
        assert plain(await model.series()) == [(300 * n, 300, "", 30, 30) for n in range(24)]
        assert plain(await model.series("os=ios", step="1d")) == [(0, DAY, "", 720, 72)]
        assert plain(await model.series("status=failed", by="os")) == [
            (hour, HOUR, *cells)
            for hour in (0, HOUR)
            for cells in (("android", 240, 24), ("ios", 120, 12))
        ]
        [point] = await model.series("status=failed", where={"os": "ios"}, start=at(HOUR + 1))
        assert (point.time, point.mean) == (at(HOUR), 0.1)
        ends = await model.series(start=at(600).isoformat(), end=at(1200).replace(tzinfo=None))
        assert [point.time for point in ends] == [at(600), at(900)]


async def test_the_step_is_the_shortest_that_reaches_back_far_enough(db, close):
    async with inside(db, Clock(START + 20 * DAY)) as server:
        model = await server.client.create_model("shop", **SHOP)
        await close(model, spans(START, 20 * DAY))
        for days, seconds in ((0, DAY), (7, HOUR), (18, 300)):
            points = await model.series(start=at(days * DAY))
            assert {point.seconds for point in points} == {seconds}
            assert sum(point.count for point in points) == (20 - days) * 288 * 30
        assert len(await model.series()) == 20


async def test_a_backfill_of_old_rows_keeps_less_detail(db, close):
    async with inside(db, Clock(START + 1000 * DAY)) as server:
        model = await server.client.create_model("shop", **SHOP)
        await close(model, spans(START, 2 * DAY))
        assert len(await model.series("status=failed")) == 48
        assert len(await model.series("os=ios")) == 2
        assert len(await model.series("status=failed", by="os")) == 4


def changing(count):
    """Slices and measures come and go, and change places."""
    random, found = np.random.default_rng(1), []
    for span in range(count):
        if span % 50 == 0:
            slices = (("", ""), *(("shop", str(n)) for n in random.permutation(70)[:60]))
            measures = (*(f"os={n}" for n in random.permutation(6)[:4]), "status=failed")
        rows = 10 * random.integers(0, 9, len(slices))
        found.append(summary(START + span * SPAN_SECONDS, slices, measures, rows))
    return found


@on_both_databases
async def test_batches_restarts_and_repeats_change_nothing(db, close):
    summaries, clock = changing(900), Clock()
    async with inside(db, clock) as server:
        await close(await server.client.create_model("whole", **SHOP), summaries)
        await server.client.create_model("shop", **SHOP)
    for start in range(0, 900, 300):
        async with inside(db, clock) as server:
            model = await server.client.model("shop")
            for first in range(start, start + 300, 30):
                await close(model, summaries[max(first - 2, 0) : first + 30])
    assert table(db) == table(db, "whole")
    first_day = [s for s in summaries[:288] if "os=3" in s.measures]
    expected = (
        DAY,
        START,
        "os=3",
        "",
        "",
        *(sum(s.rows[0] for s in first_day) / n for n in (1, 10)),
    )
    assert expected in table(db)


async def test_the_largest_slices_are_kept_and_each_for_a_whole_day(db, close):
    before = wide(100, 2)
    after = before | {"rows": [10_000, *range(1000, 900, -1)]}
    async with inside(db, Clock()) as server:
        model = await server.client.create_model("shop", **SHOP)
        await close(model, spans(START, HOUR, **before) + spans(START + HOUR, 47 * HOUR, **after))
        points = await model.series(by="merchant", step="1d")
    numbers = [int(point.slice.split()[1]) for point in points]
    assert numbers == [*range(100 - MOST_SLICES, 100), *range(MOST_SLICES)]
    assert points[0].count == 12 * 70 + 276 * 940


async def test_the_table_is_flat_over_a_year(db, close):
    clock, sizes, fields = Clock(), {}, wide(250, 64)
    async with inside(db, clock) as server:
        model = await server.client.create_model("shop", **SHOP)
        for day in range(0, 370, 37):
            clock.now = START + (day + 37) * DAY
            await close(model, spans(START + day * DAY, 37 * DAY, **fields))
            [(rows,)], [(pages,)] = (
                sql(db, q) for q in ("SELECT count(*) FROM series", "PRAGMA page_count")
            )
            sizes[day + 37] = rows, pages * sql(db, "PRAGMA page_size")[0][0]
        assert len(await model.series("status=failed")) == KEPT[DAY]
    assert sizes[370][0] == sizes[222][0]
    assert sizes[370][1] < 1.05 * sizes[222][1] < 30e6


async def test_a_stray_time_displaces_only_one_period(db, close):
    async with inside(db, Clock()) as server:
        model = await server.client.create_model("shop", **SHOP)
        await close(model, spans(START, 2 * DAY))
        await close(model, [summary(START + 20_000 * DAY), summary(START + 2 * DAY)])
        points = await model.series(step="5m", end=at(3 * DAY))
        assert (points[0].time, points[-1].time) == (at(600), at(2 * DAY))


@on_both_databases
async def test_awkward_names_and_sums_are_stored(db, close):
    values = ["a\0", "a\ufffd", "", "\ud800", *(f"{'😀' * 5000}{n}" for n in (1, 2))]
    slices = (("", ""), *(("os", value) for value in values))
    odd = summary(START, slices, rows=range(1, 8))
    odd.sums[0] = [np.inf, np.nan]
    async with inside(db, Clock()) as server:
        model = await server.client.create_model("shop", **SHOP)
        await close(model, [odd])
    async with inside(db, Clock()) as server:
        model = await server.client.model("shop")
        await close(model, [replace(odd, start=START + 300)])
        assert sorted(point.count for point in await model.series(by="os")) == [*range(4, 16, 2)]
        for value in ("a\0", "", values[-1]):
            [point] = await model.series(where={"os": value})
            assert point.count == 2 * (values.index(value) + 2)


@on_both_databases
async def test_pages_and_refusals(db, close):
    async with inside(db, Clock()) as server:
        model = await server.client.create_model("shop", **SHOP)
        await close(model, spans(START, 5 * HOUR))

        def ask(**fields):
            request = series_pb2.ListSeriesPointsRequest(parent="models/shop", **fields)
            return server.stub.ListSeriesPoints(request)

        pages = [await ask(slice_column="os", page_size=3)]
        while token := pages[-1].next_page_token:
            pages.append(await ask(slice_column="os", page_size=3, page_token=token))
        points = [point for page in pages for point in page.series_points]
        assert (len(pages), points) == (4, list((await ask(slice_column="os")).series_points))
        for fields in (
            {"page_token": "7"},
            {"page_token": "60 0 ios"},
            {"page_token": pages[0].next_page_token, "step_seconds": DAY},
            {"page_size": -1},
            {"step_seconds": 60},
            {"slice_value": "ios"},
            {"start_time": {"seconds": 2**62}},
            {"start_time": {"seconds": 2}, "end_time": {"seconds": 1}},
        ):
            assert await outcome(ask(**fields)) == "INVALID_INPUT"
        for given, message in (
            ({"measure": "status=faild"}, "did you mean 'status=failed'"),
            ({"measure": "os=ios", "by": "os"}, "no sums of 'os=ios' are kept by 'os'"),
            ({"by": "oss"}, "did you mean 'os'"),
            ({"where": {"os": "ios", "status": "paid"}}, "one column at a time"),
            ({"where": "os"}, "`where`"),
            ({"start": "yesterday"}, "must be a time"),
            ({"step": "2h"}, "must be '5m'"),
        ):
            with pytest.raises(InvalidArgumentError, match=message):
                await model.series(**given)
        assert await model.series(where={"os": "windows"}) == []


@on_both_databases
async def test_a_backup_has_the_sums_and_they_go_with_their_model(db, close, tmp_path):
    async with inside(db, Clock()) as server:
        await close(await server.client.create_model("shop", **SHOP), spans(START, HOUR))
        backup = tmp_path / "backup.db"
        await asyncio.to_thread(copying.back_up, str(db), str(backup), lambda *_: None)
        assert table(backup) == table(db) != []
        await server.client.delete_model("shop")
        assert sql(db, "SELECT 1 FROM series UNION SELECT 1 FROM series_plans") == []


def test_an_old_backfill_writes_few_rows():
    """At 100 rows a span, a row in SQL for each hundred that come takes a few percent of ingest."""
    summaries = spans(START, 10 * DAY, **wide(250, 64))
    inserts = Series(1, Plan()).record(summaries, summaries[0].measures, START + 100 * DAY)
    assert sum(target is schema.series for target, _ in inserts) < 2 * len(summaries)


@on_both_databases
async def test_the_manuals_queries_for_grafana(db, close):
    page = (ROOT / "docs/history.md").read_text()
    queries = re.findall(r"```sql\n(.*?)```", page, re.DOTALL)
    async with inside(db, Clock()) as server:
        await close(await server.client.create_model("orders", **SHOP), spans(START, 3 * HOUR))
    found = []
    for query in queries:
        query = query.replace("${__from:date:seconds}", str(START + HOUR))
        found.append(sql(db, query.replace("${__to:date:seconds}", str(START + 2 * HOUR - 1))))
    assert found[0] == [(START + HOUR + 300 * n, 0.1) for n in range(12)]
    assert sorted(found[1]) == [(START + HOUR, "android", 0.1), (START + HOUR, "ios", 0.1)]


def test_the_command(cli, create, monkeypatch):
    model, real = create(**SHOP), Model.observe
    assert "No sums are kept" in cli("series", model.name).out

    def observe(*arguments):
        found = real(*arguments)
        return replace(found, scored=replace(found.scored, summaries=spans(0, DAY)))

    monkeypatch.setattr(Model, "observe", observe)
    model.observe({"status": "paid"})
    lines = cli("series", model.name, "status=failed", "--by", "os").out.splitlines()
    assert lines[-1].split()[:4] == ["1970-01-01", "00:00", "ios", "2,880"]
    [point] = cli("series", model.name, "--where", "os=ios", "--end", "1970-01-02", "--json").json
    assert (point["slice"], point["count"]) == ("ios", 2880)
    assert "must be a time" in cli("series", model.name, "--start", "soon").error
