"""Incidents say how they moved the model's metrics."""

import asyncio
import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from prequent.service.diff import incidents
from prequent.service.transfer import archive
from prequent.store import alerts, schema
from prequent_client import InvalidArgumentError
from tests.service.alerts.traffic import ALERTS, plant
from tests.service.support import inside, on_both_databases, sql, until

OPTIONS = {
    "warmup": 500,
    "metrics": ["status=failed", "amount"],
    "edges": [("gateway", "status"), ("country", "amount")],
}
QUIET = OPTIONS | {"rows_per_false_alert": 1e30, "metrics": ["status=failed"]}


def orders(rows, broken=range(0), seed=0):
    """In the `broken` rows, gateway b fails 40% of the time."""
    random = np.random.default_rng(seed)
    gateway, country = random.choice(["a", "b"], rows), random.choice(["DE", "FR"], rows)
    is_broken = np.isin(np.arange(rows), broken) & (gateway == "b")
    has_failed = random.random(rows) < np.where(is_broken, 0.4, 0.05)
    return pd.DataFrame(
        {
            "gateway": gateway,
            "country": country,
            "status": np.where(has_failed, "failed", "ok"),
            "amount": random.normal(np.where(country == "DE", 50, 30), 5).round(2),
        }
    )


def spell(number, onset, end=None):
    when = {"changed_at": onset, "row": onset + 20, "revised_at": end or onset + 20}
    ending = {"state": "settled", "outcome": "recovered", "ended_at": end} if end else {}
    return replace(ALERTS[0], id=number, incident=number, where=(), **when, **ending)


async def with_spells(server, rows, spells, **options):
    model = await server.client.create_model("shop", **QUIET | options)
    await model.observe(orders(rows))
    await plant(await server.service.host("shop"), spells)
    return model


def compared(incident):
    return [(metric.first_row, metric.row, metric.end_row) for metric in incident.metrics]


async def test_an_incident_splits_each_metric_however_the_rows_were_sent(db):
    rows = orders(9_000, range(3_000, 5_000))
    async with inside(db) as server:
        whole = await server.client.create_model("whole", **OPTIONS)
        await whole.observe(rows)
        pieces = await server.client.create_model("pieces", **OPTIONS)
        for start in range(0, len(rows), 1_700):
            await pieces.observe(rows[start : start + 1_700])
            await pieces.incidents()
        [incident] = await whole.incidents()
        assert await pieces.incidents() == [incident]
    failures, amount = incident.metrics
    assert compared(incident) == [(0, incident.changed_at, incident.ended_at)] * 2
    before, during = rows[: failures.row], rows[failures.row : failures.end_row]
    rates = [(side.status == "failed").mean() for side in (before, during)]
    assert [failures.change.before, failures.change.after] == pytest.approx(rates)
    [part] = failures.parts
    assert (part.node, part.where) == ("status", {"gateway": ["b"]})
    assert part.interval[0] < 0.35 / 2 < part.interval[1]
    assert part.contribution + failures.change.remainder == pytest.approx(rates[1] - rates[0])
    assert incident.summary.endswith(failures.change.summary)
    assert amount.change.after == pytest.approx(during.amount.mean())
    assert amount.parts == []


async def test_the_parts_are_of_the_incidents_own_causes(db):
    rows = orders(6_000, range(3_000, 6_000))
    rows["refunded"] = (rows.status == "failed") ^ (np.arange(6_000) % 10 == 0)
    rows.loc[3_000:, "amount"] += 20
    async with inside(db) as server:
        model = await server.client.create_model("shop", metrics=OPTIONS["metrics"], warmup=500)
        await model.observe(rows)
        listed = await model.incidents()
    parts = {
        metric.change.name: [(part.node, part.contribution) for part in metric.parts]
        for incident in listed
        for metric in incident.metrics
        if metric.parts
    }
    assert parts == {
        "status=failed": [("status", pytest.approx(0.35 / 2, abs=0.03))],
        "amount": [("amount", pytest.approx(20, abs=1))],
    }


@on_both_databases
async def test_they_outlast_the_rows_a_restart_and_an_export(db, tmp_path):
    async with inside(db) as server:
        model = await server.client.create_model("shop", **OPTIONS, retain_rows=2_000)
        await model.observe(orders(3_000, range(2_000, 3_000)))
        for seed in (1, 2):
            await model.observe(orders(3_000, seed=seed))
            await server.tidy("shop")
        assert sql(db, "SELECT question FROM incident_metrics") == [("",)]  # ingest did none of it
    async with inside(db) as server:
        model = await server.client.model("shop")
        [first] = await model.incidents()
        assert compared(first)[0][:2] == (first.changed_at - 1_000, first.changed_at)
        await model.observe(orders(3_000, seed=3))
        await server.tidy("shop")
        assert sql(db, "SELECT min(rows_after) FROM log")[0][0] > 3_000
        await model.export(tmp_path / "shop.prequent")
        imported = await server.client.import_model("copy", tmp_path / "shop.prequent")
        assert await model.incidents() == await imported.incidents() == [first]


async def test_each_side_stops_at_the_next_incident_and_an_open_one_doubles(db):
    async with inside(db) as server:
        spells = [spell(1, 1_000, 1_500), spell(2, 3_000), spell(3, 4_200)]
        model = await with_spells(server, 4_500, spells)
        assert list(map(compared, await model.incidents())) == [
            [(0, 1_000, 1_500)],
            [(1_500, 3_000, 4_200)],
            [(3_000, 4_200, 4_456)],
        ]
        await model.observe(orders(300, seed=1))
        assert compared((await model.incidents())[-1]) == [(3_000, 4_200, 4_712)]


async def test_an_incident_that_has_just_recovered_is_not_taken_for_normal(db):
    async with inside(db) as server:
        spells = [spell(1, 1_200, 1_500), spell(2, 1_600, 1_900), spell(3, 1_900, 2_000)]
        model = await with_spells(server, 2_000, spells)
        metrics = [incident.metrics[0] for incident in await model.incidents()]
        assert [(metric.first_row, metric.before_end_row) for metric in metrics] == [(0, 1_200)] * 3


async def test_a_listing_works_out_a_few_and_housekeeping_the_rest(db, monkeypatch):
    monkeypatch.setattr(incidents, "MOST_IN_A_LISTING", 1)
    monkeypatch.setattr("prequent.service.housekeeping._INCIDENTS_PER_ROUND", 1)
    async with inside(db) as server:
        model = await with_spells(
            server, 2_000, [spell(n, 400 * n, 400 * n + 99) for n in (1, 2, 3)]
        )
        listed = await model.incidents()
        assert [(len(i.metrics), i.metrics_pending) for i in listed] == [(0, 1), (0, 1), (1, 0)]
        for _ in range(2):
            await server.run_housekeeping()
        assert sql(db, "SELECT id FROM incident_metrics WHERE question = ''") == []
        monkeypatch.setitem(alerts.KEPT, schema.alerts, 1)
        await model.observe(orders(1))
        await server.run_housekeeping()
        assert sql(db, "SELECT id FROM incident_metrics") == [(3,)]


async def test_a_model_without_metrics_is_not_loaded_for_a_listing(db):
    async with inside(db) as server:
        await with_spells(server, 2_000, [spell(1, 1_000)], metrics=[])
        model, host = await server.client.model("shop"), await server.service.host("shop")
        host.unload()
        [incident] = await model.incidents()
        assert (incident.metrics, incident.metrics_pending, host.is_loaded) == ([], False, False)


async def test_rows_that_were_never_retained_give_no_metrics(db):
    async with inside(db) as server:
        model = await with_spells(server, 2_000, [spell(1, 1_000)], retain_rows=0)
        [incident] = await model.incidents()
        assert (incident.metrics, incident.metrics_pending) == ([], False)


async def test_an_import_with_an_impossible_move_is_refused(db, tmp_path):
    path = tmp_path / "shop.prequent"
    async with inside(db) as server:
        await (await with_spells(server, 2_000, [spell(1, 1_000)])).export(path)
        found = archive.read(io.BytesIO(path.read_bytes()))
        found.metrics[0]["moves"][0]["row"] = 2**70
        path.write_bytes(b"".join(archive.write(found)))
        with pytest.raises(InvalidArgumentError, match="incident 1 is wrong"):
            await server.client.import_model("copy", path)


async def test_a_page_tells_of_the_metrics_as_the_listing_does(db, slack, pagerduty, monkeypatch):
    monkeypatch.setattr("prequent.service.diff.page_metrics.WAIT_SECONDS", 600)
    rows = orders(9_000, range(3_000, 5_000))
    async with inside(db, sink=f"{slack.setting} ; {pagerduty.setting}") as server:
        model = await server.client.create_model("shop", **OPTIONS)
        await model.observe(rows[:4_500])
        await until(lambda: slack.accepted and pagerduty.alerts)
        [during] = await model.incidents()
        await model.observe(rows[4_500:])
        await until(lambda: len(slack.accepted) == 2)
        [after] = await model.incidents()
    assert during.summary.endswith(during.metrics[0].change.summary)
    assert pagerduty.alerts[0]["payload"]["summary"] == f"shop: {during.summary}"
    assert during.summary in slack.accepted[0]["text"]
    assert after.metrics[0].change.summary in slack.accepted[1]["text"]


@pytest.mark.parametrize("trouble", ["hangs", "fails"])
async def test_metrics_never_keep_a_page_back(db, slack, monkeypatch, trouble):
    async def catch_up(*_, **__):
        await asyncio.sleep(600 if trouble == "hangs" else 0)
        raise RuntimeError("no metrics")

    monkeypatch.setattr("prequent.service.diff.page_metrics.WAIT_SECONDS", 0.01)
    monkeypatch.setattr(incidents.IncidentMetrics, "catch_up", catch_up)
    async with inside(db, sink=slack.setting) as server:
        model = await server.client.create_model("shop", **OPTIONS)
        await model.observe(orders(4_000, range(3_000, 4_000)))
        await until(lambda: slack.accepted)
        [alert] = await model.alerts()
    assert slack.accepted[0]["text"].endswith(alert.summary)
