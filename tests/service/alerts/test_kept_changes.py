"""Each alert keeps its own before and after."""

import io
from dataclasses import replace

import pytest

from prequent.diagnosis.contrasts import Contrast, Contrasts
from prequent.service.queries.counting import Change, bounded
from prequent.service.transfer import archive
from prequent.store import alerts, schema
from prequent_client import InvalidArgumentError
from tests.service.alerts.traffic import (
    ALERTS,
    CHANGED_AT,
    COUNTRY,
    OPTIONS,
    WHERE,
    at,
    orders,
    plant,
    shop_with_alerts,
)
from tests.service.support import inside, on_both_databases, sql


async def changes_of(model):
    return [await model.change(alert=alert.id) for alert in ALERTS]


async def test_the_counts_are_of_the_slice_the_volume_or_the_repeats(db):
    async with inside(db) as server:
        sliced, volume, silence, repeats = await changes_of(await shop_with_alerts(server))
    rows = orders()
    status = rows.status[(rows.country == COUNTRY) & (rows.os == "android")]
    assert (sliced.where, sliced.after, sliced.time) == (WHERE, range(2_000, 2_501), at(2_000))
    for state in ("ok", "failed"):
        assert sliced.overall.before[state] == (status.loc[:1_999] == state).sum()
        assert sliced.overall.after[state] == (status.loc[2_000:2_500] == state).sum()
    assert (volume.overall.before, volume.overall.after) == ({"rows": 100}, {"rows": 100})
    assert (volume.first_time, volume.time, volume.end_time) == (at(1_900), at(2_000), at(2_100))
    assert silence.overall.before == {"rows": (rows.os[2_400:] == "android").sum()}
    assert (silence.overall.after, silence.end_time) == ({"rows": 0}, at(3_600))
    assert repeats.overall.before == {"new": CHANGED_AT, "repeat": 0}
    assert repeats.overall.after == {"new": 491, "repeat": 10}


@on_both_databases
async def test_they_outlast_the_rows_a_restart_and_an_export(db, tmp_path):
    async with inside(db) as server:
        model = await shop_with_alerts(server, retain_rows=1_500)
        first = await changes_of(model)
        for start in range(3_000, 9_000, 2_000):
            await model.observe(orders(start, start + 2_000))
            await server.tidy("shop")
        assert sql(db, "SELECT min(rows_after) FROM log")[0][0] > 3_000
    async with inside(db) as server:
        model = await server.client.model("shop")
        await model.export(tmp_path / "shop.prequent")
        imported = await server.client.import_model("copy", tmp_path / "shop.prequent")
        assert await changes_of(model) == await changes_of(imported) == first
        await server.client.delete_model("copy")


async def test_they_follow_a_revision_and_go_with_their_alert(db, monkeypatch):
    async with inside(db) as server:
        model = await shop_with_alerts(server)
        await server.run_housekeeping()
        assert len(sql(db, "SELECT id FROM alert_changes WHERE counts IS NOT NULL")) == len(ALERTS)
        ended = replace(ALERTS[0], revision=1, where=(), state="settled", ended_at=2_300)

        async def revise(state):
            state.model.tracker.spells[0].alert = ended
            return None, state.alert_events.record(state.model, [ended], 0.0)

        await (await server.service.host("shop")).submit(revise)
        change = await model.change(alert=1)
        assert (change.where, change.after) == ({}, range(2_000, 2_300))
        await model.observe(orders(3_000, 3_001))
        await server.run_housekeeping()
        assert sql(db, "SELECT revision FROM alert_changes WHERE id = 1") == [(1,)]
        assert await model.change(alert=1) == change
        monkeypatch.setitem(alerts.KEPT, schema.alerts, 1)
        await model.observe(orders(3_001, 3_002))
        await server.run_housekeeping()
        assert sql(db, "SELECT id FROM alert_changes ORDER BY id") == [(2,), (3,), (4,)]


async def test_rows_that_were_never_retained_give_no_counts(db):
    async with inside(db) as server:
        model = await server.client.create_model("shop", **OPTIONS, retain_rows=0)
        await model.observe(orders())
        await plant(await server.service.host("shop"))
        await server.run_housekeeping()
        for alert in ALERTS:
            with pytest.raises(InvalidArgumentError, match="older than the rows"):
                await model.change(alert=alert.id)


async def test_an_import_with_impossible_counts_is_refused(db, tmp_path):
    path = tmp_path / "shop.prequent"
    async with inside(db) as server:
        model = await shop_with_alerts(server)
        await server.run_housekeeping()
        await model.export(path)
        found = archive.read(io.BytesIO(path.read_bytes()))
        found.changes[0]["counts"]["states"].pop()
        path.write_bytes(b"".join(archive.write(found)))
        with pytest.raises(InvalidArgumentError, match="do not fit its states"):
            await server.client.import_model("copy", path)


def test_the_states_that_moved_least_become_one():
    overall = Contrast((), [5] * 1_000, [5] * 999 + [900], 1.0)
    states = tuple(map(str, range(1_000)))
    kept = bounded(Change("n", (), states, (), 0, 1, 2, Contrasts(overall, [], 0, 0)))
    assert (len(kept.states), kept.states[-2:]) == (64, ("999", "all others"))
    assert sum(kept.found.overall.after) == sum(overall.after)
