"""One incident is one page, which ends when the incident does."""

import asyncio
import random
import threading
from datetime import UTC, datetime, timedelta

import pytest

from prequent.errors import Unavailable
from prequent.store import copying, pages
from tests.service.alerts.services import DASHBOARD, ROUTING_KEY
from tests.service.alerts.staging import RECOVERED, Stage, caught_up
from tests.service.support import (
    LAWN,
    inside,
    lawn_rows,
    on_both_databases,
    on_postgresql,
    sql,
    until,
)

HEALTHY, FAULTY = lawn_rows(6000, seed=2, phases=1), lawn_rows(6000)[:3500]
DOWN = (503, {}, "")


@on_both_databases
async def test_a_fault_is_one_page_through_restarts_until_it_recovers(
    db, alertmanager, slack, pagerduty
):
    sink = f"""{slack.setting} ; {pagerduty.setting}
        alertmanager url={alertmanager.url} dashboard={DASHBOARD}/ labels=team=grass"""
    async with inside(db, sink=sink) as server:
        model = await server.client.create_model("lawn", **LAWN)
        await model.observe(FAULTY)
        (incident,) = await model.incidents()
        await until(lambda: alertmanager.notified("firing") and slack.accepted and pagerduty.alerts)
        await caught_up(server, db)
    link = f"{DASHBOARD}/#/models/lawn?alert={incident.cause.id}"
    (firing,) = alertmanager.firing()
    assert (firing["annotations"]["summary"], firing["generatorURL"]) == (incident.summary, link)
    assert firing["labels"].items() >= {"model": "lawn", "incident": "1", "team": "grass"}.items()
    assert datetime.fromisoformat(firing["endsAt"]) > datetime.now(UTC) + timedelta(days=6)
    assert pagerduty.alerts[0]["payload"]["summary"] == f"lawn: {incident.summary}"
    assert pagerduty.alerts[0]["links"][0]["href"] == link
    assert incident.summary in slack.accepted[0]["text"]
    assert slack.controls(slack.accepted[0]) == [f"{link}|Open the dashboard"]

    alertmanager.stop()
    alertmanager.start()
    assert alertmanager.firing() == []
    async with inside(db, sink=sink) as server:
        await until(alertmanager.firing)
        assert alertmanager.firing()[0]["fingerprint"] == firing["fingerprint"]
        assert (pagerduty.statuses, alertmanager.notified("resolved")) == (["triggered"], [])
        await (await server.client.model("lawn")).observe(HEALTHY)
        await until(lambda: alertmanager.notified("resolved"))
        await until(lambda: len(slack.accepted) == 2 and pagerduty.statuses == ["resolved"])
    assert alertmanager.firing() == []
    assert alertmanager.notified("resolved")[0]["annotations"]["outcome"] == "recovered"
    assert slack.titles == ["Incident 1 in lawn (high)", "Resolved: incident 1 in lawn"]


async def test_alertmanager_keeps_one_alert_through_revisions_a_mute_and_its_own_restart(
    db, alertmanager, short_pauses, monkeypatch
):
    def annotations():
        return [alert["annotations"] for alert in alertmanager.firing()]

    sink = f"alertmanager url={alertmanager.url}/api/v2/alerts repeat_seconds=0.1"
    async with inside(db, sink=sink) as server:
        stage = await Stage.create(server)
        await stage.tell("opened")
        await until(lambda: alertmanager.notified("firing"))
        revised = {"node": "rain", "slice": {"os": ["", "ios"]}, "severity": "high"}
        await stage.tell("escalated", summary="Rain {{ .x }}.", **revised)
        told = {"summary": "Rain {{ .x }}.", "column": "rain", "where": "os is blank or ios"}
        told |= {"severity": "high", "kind": "mechanism"}
        await until(lambda: annotations() == [told])
        await stage.tell("muted", muted=True, summary="Hush.")
        await until(lambda: sql(db, "SELECT muted FROM pages") == [(1,)])
        assert len(alertmanager.notified("firing")) == 1
        alertmanager.stop()
        await until(lambda: server.service.sinks.failures)
        alertmanager.start()
        await until(lambda: annotations() == [told])
        assert alertmanager.notified("resolved") == []
        await stage.tell("settled", **RECOVERED)
        await until(lambda: alertmanager.notified("resolved"))
        monkeypatch.setattr("prequent.service.alerts.sink_pages.REPEAT_END_SECONDS", 0)
        await until(lambda: not sql(db, "SELECT 1 FROM pages"))
    assert len(alertmanager.notified("resolved")) == 1


async def test_alerts_that_join_escalate_and_end_make_one_page(db, slack, pagerduty):
    async with inside(db, sink=f"{slack.setting} ; {pagerduty.setting}") as server:
        stage = await Stage.create(server)
        for event_type, number, changes in [
            ("opened", 1, {}),
            ("revised", 1, {"summary": "Wetter."}),
            ("opened", 2, {"incident": 1, "node": "rain", "support": 1, "severity": "high"}),
            ("settled", 1, RECOVERED),
            ("acknowledged", 2, {"acknowledged": True}),
        ]:
            await stage.tell(event_type, number, **changes)
            await caught_up(server, db)
        assert pagerduty.actions == ["trigger", "trigger", "acknowledge"]
        payloads = [event["payload"] for event in pagerduty.accepted[:2]]
        assert [(own["severity"], own["summary"]) for own in payloads] == [
            ("warning", "lawn: Alert 1."),
            ("critical", "lawn: Wetter. Further cause: rain."),
        ]
        assert (pagerduty.statuses, len(slack.accepted)) == (["acknowledged"], 1)
        await stage.tell("merged", 2, state="merged")
        await caught_up(server, db)
        await stage.tell("acknowledged", 1, acknowledged=True)
        await caught_up(server, db)
    assert (pagerduty.statuses, len(slack.accepted)) == (["resolved"], 2)
    assert sql(db, "SELECT 1 FROM pages") == []


async def test_an_incident_that_opens_again_is_paged_and_resolved_again(db, pagerduty):
    """Its second life begins while its end is on the way, and ends while its start is."""
    arrived, answer = threading.Semaphore(0), threading.Semaphore(1)

    def hold_back(_):
        arrived.release()
        answer.acquire(timeout=60)

    pagerduty.intercept = hold_back
    async with inside(db, sink=f"{pagerduty.setting} timeout=600") as server:
        stage = await Stage.create(server)
        for step in [("opened", 1, {}), ("settled", 1, RECOVERED)]:
            await stage.tell_all(step)
            assert await asyncio.to_thread(arrived.acquire, timeout=60)
        for step in [("opened", 2, {"incident": 1}), ("settled", 2, RECOVERED)]:
            await stage.tell_all(step)
            is_open = step[0] == "opened"
            await until(
                lambda own=is_open: sql(db, "SELECT ended_at IS NULL FROM pages") == [(own,)]
            )
            answer.release()
            assert await asyncio.to_thread(arrived.acquire, timeout=60)
        answer.release()
        await caught_up(server, db)
    assert pagerduty.statuses == ["resolved", "resolved"]


async def test_each_way_to_end_resolves_the_page_and_says_why(db, slack):
    async with inside(db, sink=slack.setting) as server:
        models = [await server.client.create_model(name, **LAWN) for name in "abc"]
        for model in models:
            await model.observe(FAULTY)
        await (stage := await Stage.create(server)).tell("opened")
        await caught_up(server, db)
        await models[0].accept(1)
        await models[1].dismiss(1)
        await server.client.delete_model("c")
        await stage.tell("merged", state="merged")
        await until(lambda: len(slack.accepted) == 8)
    assert sorted(message["text"].partition(".")[0] for message in slack.accepted[4:]) == [
        "Resolved: incident 1 in a: It was accepted as the new normal",
        "Resolved: incident 1 in b: It was dismissed as a false alarm",
        "Resolved: incident 1 in c: Its model was deleted",
        "Resolved: incident 1 in lawn: It was merged into another incident",
    ]


async def test_a_muted_alert_goes_nowhere_but_what_went_out_still_ends(db, hook, pagerduty, caplog):
    async with inside(db, sink=f"{pagerduty.setting} ; webhook url={hook.url} ; log") as server:
        caplog.set_level("INFO", "prequent.alerts")
        names = ("always", "later", "earlier")
        always, later, earlier = [await server.client.create_model(n, **LAWN) for n in names]
        for model in (always, earlier):
            await model.mute("wet")
        for model in (always, later, earlier):
            await model.observe(FAULTY)
        await caught_up(server, db)
        assert {event["model"] for event in hook.accepted} == {"later"}
        hook.accepted.clear()
        await later.mute("wet")
        await earlier.unmute("wet")
        await caught_up(server, db)
        assert pagerduty.statuses == ["triggered"] * 2
        for model in (always, later):
            await model.observe(HEALTHY)
        await caught_up(server, db)
    told = [(alert["payload"]["source"], alert["status"]) for alert in pagerduty.alerts]
    assert told == [("later", "resolved"), ("earlier", "triggered")]
    told = [(event["model"], event["type"]) for event in hook.accepted]
    assert told == [("earlier", "unmuted"), ("later", "settled")]
    assert "model later" in caplog.text and "model always" not in caplog.text


async def test_a_muted_alert_is_no_part_of_a_page(db, pagerduty):
    async with inside(db, sink=pagerduty.setting) as server:
        stage = await Stage.create(server)
        hushed = {"muted": True, "node": "hushed", "severity": "high", "support": 99}
        await stage.tell_all(("opened", 1, hushed), ("opened", 2, {"incident": 1}))
        await caught_up(server, db)
        await stage.tell("settled", 2, **RECOVERED)
        await caught_up(server, db)
    assert pagerduty.statuses == ["resolved"]
    assert "hushed" not in str(pagerduty.requests) and "critical" not in str(pagerduty.requests)


@on_both_databases
async def test_a_wrong_key_loses_no_page_and_a_late_one_respects_what_was_decided(db, pagerduty):
    async with inside(db, sink=pagerduty.setting.replace(ROUTING_KEY, "f" * 32)) as server:
        stage = await Stage.create(server)
        await stage.tell_all(*[("opened", number, {}) for number in (1, 2, 3, 4)])
        await until(lambda: len({event["dedup_key"] for event in pagerduty.requests}) == 4)
        await stage.tell_all(
            ("settled", 2, RECOVERED),
            ("muted", 3, {"muted": True}),
            ("dismissed", 4, {"state": "settled", "outcome": "dismissed"}),
        )
        await until(lambda: server.service.sinks.failures)
        (status,) = [sink for plugin in await server.client.plugins() for sink in plugin.sinks]
        assert "routing key is not accepted" in status.error and status.refusals == []
    async with inside(db, sink=pagerduty.setting) as server:
        await caught_up(server, db)
    told = {alert["payload"]["summary"]: alert["status"] for alert in pagerduty.alerts}
    assert told == {"lawn: Alert 1.": "triggered", "lawn: Alert 2.": "resolved"}


@on_both_databases
async def test_a_deleted_models_page_resolves_later_and_keeps_none_of_its_words(
    db, pagerduty, tmp_path
):
    async with inside(db, sink=pagerduty.setting) as server:
        await (await Stage.create(server)).tell("opened", summary="Private.", node="Private")
        await caught_up(server, db)
    async with inside(db) as server:
        await server.client.delete_model("lawn")
    assert "Private" not in str(sql(db, "SELECT * FROM pages"))
    copying.copy(str(db), str(db := tmp_path / "copy.db"), lambda *_: None)
    async with inside(db, sink=pagerduty.setting) as server:
        await (await Stage.create(server)).tell("opened")
        await caught_up(server, db)
    assert pagerduty.statuses == ["resolved", "triggered"]


@on_postgresql
async def test_of_two_replicas_one_pages_and_one_resolves(db, slack, steady_lease, monkeypatch):
    monkeypatch.setattr("prequent.service.alerts.sink_pages._LOOK_SECONDS", 0.05)
    settings = {"sink": slack.setting, "lease_seconds": steady_lease}
    async with inside(db, **settings) as first, inside(db, **settings) as second:
        await until(lambda: first.service.replicas.count == 2)
        for name in "ab":
            await (await second.client.create_model(name, **LAWN)).observe(FAULTY)
        await until(lambda: len(sql(db, "SELECT 1 FROM pages WHERE sent IS NOT NULL")) == 2)
        for name in "ab":
            await first.client.delete_model(name)
        await until(lambda: not sql(db, "SELECT 1 FROM pages"))
    assert [title[:8] for title in slack.titles] == ["Incident"] * 2 + ["Resolved"] * 2


async def test_a_database_that_takes_no_write_repeats_no_message(db, slack, monkeypatch):
    note_sent, attempts = pages.note_sent, []

    def fail_at_first(*given):
        attempts.append(given)
        if len(attempts) < 4:
            raise Unavailable("the disk is full")
        note_sent(*given)

    monkeypatch.setattr(pages, "note_sent", fail_at_first)
    async with inside(db, sink=slack.setting) as server:
        await (await Stage.create(server)).tell("opened")
        await caught_up(server, db)
    assert (len(attempts), len(slack.requests)) == (4, 1)


@pytest.mark.parametrize("seed", range(2))
async def test_pages_follow_any_history_through_a_flaky_receiver(db, pagerduty, seed):
    choose, chance = random.Random(seed), random.Random(seed)
    pagerduty.intercept = lambda _: DOWN if chance.random() < 0.3 else None
    async with inside(db, sink=f"{pagerduty.setting} min_severity=medium") as server:
        stage, routed = await Stage.create(server), set()

        def open_incidents():
            return {a["incident"] for a in stage.alerts.values() if a["state"] == "open"}

        for number in range(1, 40):
            live = [own for own, alert in stage.alerts.items() if alert["state"] == "open"]
            severity = choose.choice(["low", "medium", "high"])
            if live and (draw := choose.random()) < 0.6:
                end = ("settled", RECOVERED) if draw < 0.4 else ("revised", {"severity": severity})
                await stage.tell(end[0], choose.choice(live), **end[1])
            else:
                incident = choose.choice([number, number, *sorted(open_incidents())])
                await stage.tell("opened", number, incident=incident, severity=severity)
            routed |= {a["incident"] for a in stage.alerts.values() if a["peak_severity"] != "low"}
            if number % 3 == 0:
                await caught_up(server, db)
                shown = [(a["payload"]["custom_details"], a["status"]) for a in pagerduty.alerts]
                assert sorted((own["incident"], status) for own, status in shown) == [
                    (own, "triggered" if own in open_incidents() else "resolved")
                    for own in sorted(routed)
                ]
    assert set(pagerduty.statuses) == {"triggered", "resolved"}
