from dataclasses import replace

import pytest

from prequent.alerts.alert import Alert
from prequent.store import alerts as stored
from prequent_client import InvalidArgumentError, NotFoundError
from tests.service.alerts.support import TWO_LAWNS, events_of, last_event, take, two_faults
from tests.service.support import LAWN, inside, lawn_rows, on_both_databases, sql


@on_both_databases
async def test_the_feed_is_the_replies_whatever_the_batches_and_restarts(db):
    rows, parts = lawn_rows(15_000, phases=5), []
    async with inside(db) as server:
        whole = await server.client.create_model("whole", **LAWN)
        result, expected = await whole.observe(rows), await events_of(db, whole)
        await server.client.create_model("parts", **LAWN)
    for start, stop in ((0, 3040), (3040, 6010), (6010, 9100), (9100, 15_000)):
        async with inside(db) as server:
            parts += (await (await server.client.model("parts")).observe(rows[start:stop])).alerts
    async with inside(db) as server:
        model = await server.client.model("parts")
        events = await events_of(db, model)
        assert [replace(e, created=None) for e in events] == [
            replace(e, created=None) for e in expected
        ]
        assert await take(model.watch_alerts(), 2) == parts == result.alerts
        every = await take(model.watch_alerts(revisions=True), len(events))
        assert [alert for alert in every if alert.revision] == result.revisions
        assert await take(model.watch_events(after_sequence=2), 1) == [events[2]]
        assert await model.alerts() == result.applied_to([])
    assert [event.sequence for event in events] == list(range(1, len(events) + 1))
    assert (events[0].type, events[-1].type) == ("opened", "settled")


@on_both_databases
async def test_an_acknowledgement_outlasts_revisions_and_restarts(db):
    rows = lawn_rows(9000, phases=3)
    async with inside(db) as server:
        model = await server.client.create_model("lawn", **LAWN)
        (opened,) = (await model.observe(rows[:3500])).alerts
        (seen,) = await model.acknowledge(opened.id, "the sprinkler")
        count = last_event(db, "lawn")
        assert await model.acknowledge(1, "the sprinkler") == await model.acknowledge(1) == [seen]
        assert last_event(db, "lawn") == count
    async with inside(db) as server:
        model = await server.client.model("lawn")
        await model.observe(rows[3500:])
        (alert,) = await model.alerts(acknowledged=True)
        assert (alert.state, alert.note) == ("settled", "the sprinkler")
        assert await take(model.watch_alerts(), 1) == [opened]
        assert (await events_of(db, model))[count - 1].type == "acknowledged"


@on_both_databases
async def test_an_escalation_clears_it_and_a_merged_alert_is_hidden(db):
    first = Alert(1, "wet", "mechanism", 5, 2, 20.0, "It changed.", (), 0.1, 20.0, 1, 5)
    async with inside(db) as server:
        model = await server.client.create_model("lawn", **LAWN)
        host = await server.service.host("lawn")

        async def revise(**changes):
            async def work(state):
                return None, state.alert_events._revise(replace(first, **changes), 0.0)

            await host.submit(work)

        await revise()
        await model.acknowledge(1, "seen")
        await revise(revision=1, size=0.01)
        await revise(revision=2, size=0.5)
        await revise(revision=3, size=0.5, state="merged")
        assert [(e.type, e.alert.acknowledged) for e in await events_of(db, model)] == [
            ("opened", False),
            ("acknowledged", True),
            ("revised", True),
            ("escalated", False),
            ("merged", False),
        ]
        assert (await model.alerts(), len(await model.alerts(state="merged"))) == ([], 1)


def test_incidents_filters_and_writers(create):
    model = create(**TWO_LAWNS)
    with model.writer() as writer:
        for row in two_faults().to_dict("records"):
            writer.write(row)
    assert writer.alerts == model.alerts()
    (incident,) = model.incidents()
    warm, wet = incident.alerts
    assert (incident.cause.node, wet.node, incident.state) == ("warm", "wet", "open")
    assert model.alerts(node="wet") == [wet]
    assert model.incidents(node="wet") == [incident]
    for listing in (model.alerts, model.incidents):
        with pytest.raises(NotFoundError, match="did you mean 'wet'"):
            listing(node="Wet")
    assert model.alerts(state="settled") == model.incidents(acknowledged=True) == []
    assert warm in model.alerts(min_severity="high")
    model.acknowledge(wet.id)
    assert model.alerts(acknowledged=False) == [warm]
    assert len(model.acknowledge(wet.id, incident=True)) == 2
    assert model.incidents()[0].acknowledged


def test_refusals(create):
    model = create(**LAWN)
    with pytest.raises(NotFoundError, match="no alert 7"):
        model.acknowledge(7)
    for call, words in (
        (lambda: model.acknowledge(1, "x" * 1001), "at most 1,000"),
        (lambda: model.acknowledge("one"), "id cannot be"),
        (lambda: model.alerts(state="opne"), "did you mean 'open'"),
        (lambda: model.alerts(min_severity="dire"), "no severity"),
        (lambda: model.alerts(colour="red"), "no option 'colour'"),
    ):
        with pytest.raises(InvalidArgumentError, match=words):
            call()


def test_versions(create):
    (declared,) = create(**LAWN).versions()
    assert (declared.version, declared.starts_at, declared.edges) == (1, 0, LAWN["edges"])
    model, rows = create(warmup=20), two_faults()
    assert model.versions() == []
    model.observe(rows[:3000])
    first, last = model.versions()[0], model.versions()[-1]
    assert (first.version, first.starts_at) == (1, 20)
    assert (last.version, last.edges) == (model.info().version, model.edges)
    model.rollback(2500)
    last = model.versions()[-1]
    assert (last.version, last.starts_at) == (model.info().version, 3000)
    early = create()
    early.observe(rows[:100])
    early.finish_warmup()
    assert [version.starts_at for version in early.versions()] == [100]


@on_both_databases
async def test_old_rows_are_pruned_and_an_export_carries_the_rest(db, tmp_path, monkeypatch):
    monkeypatch.setattr(stored, "KEPT", dict.fromkeys(stored.KEPT, 2))
    async with inside(db) as server:
        model = await server.client.create_model("lawn", **LAWN)
        await model.observe(lawn_rows(33_000, phases=11)[:27_500])
        await server.run_housekeeping()
        assert [alert.id for alert in await model.alerts()] == [4, 5]
        assert sql(db, "SELECT count(*) FROM alert_events") == [(2,)]
        await model.acknowledge(5, "known")
        await model.export(path := tmp_path / "lawn.prequent")
        twin = await server.client.import_model("twin", path)
        assert await take(twin.watch_events(), 3) == await take(model.watch_events(), 3)
        for each in (model, twin):
            await each.observe(lawn_rows(33_000, phases=11)[27_500:])
        assert await twin.alerts(acknowledged=True) == await model.alerts(acknowledged=True) != []
        assert await twin.versions() == await model.versions()
        assert last_event(db, "twin") == last_event(db, "lawn")
