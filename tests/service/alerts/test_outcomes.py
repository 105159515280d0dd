"""How an alert ended reaches all who read it."""

import asyncio
from dataclasses import replace
from datetime import UTC, datetime

from tests.service.alerts.support import events_of
from tests.service.support import LAWN, inside, lawn_rows, on_both_databases, until

END = datetime(2026, 3, 2, 9, 30, tzinfo=UTC)


async def recovered_model(server):
    """Its one alert opened on real rows, and is then told as recovered at row 3,400."""
    model = await server.client.create_model("lawn", **LAWN)
    (opened,) = (await model.observe(lawn_rows(6000)[:3500])).alerts
    assert (opened.outcome, opened.ended_at, opened.ended_time) == ("", None, None)

    async def settle(state):
        (spell,) = state.model.learner.tracker.spells
        end = {"outcome": "recovered", "ended_at": 3400, "ended_time": END.timestamp()}
        alert = replace(spell.alert, state="settled", revision=spell.alert.revision + 1, **end)
        return None, state.alert_events.record(state.model, [alert], 0.0)

    await (await server.service.host("lawn")).submit(settle)
    return model


@on_both_databases
async def test_an_outcome_reaches_sinks_and_outlasts_a_restart_and_an_export(
    db, receiver, tmp_path
):
    async with inside(db, sink=f"webhook url={receiver.url} events=settled") as server:
        await recovered_model(server)
        await until(lambda: receiver.accepted)
    sent = receiver.accepted[0]["alert"]
    assert (sent["outcome"], sent["ended_at"]) == ("recovered", 3400)
    assert sent["ended_time"] == "2026-03-02T09:30:00+00:00"
    async with inside(db) as server:
        model = await server.client.model("lawn")
        await model.export(tmp_path / "lawn.prequent")
        imported = await server.client.import_model("copy", tmp_path / "lawn.prequent")
        for each in (model, imported):
            (alert,), (incident,) = await each.alerts(), await each.incidents()
            for told in (alert, incident, (await events_of(db, each))[-1].alert):
                assert (told.outcome, told.ended_at, told.ended_time) == ("recovered", 3400, END)


async def test_the_commands_say_when_it_ended(db, cli):
    async with inside(db) as server:
        await recovered_model(server)
        asked = ("incidents", "lawn", "--server", server.client.address)
        said = " ".join((await asyncio.to_thread(cli, *asked)).out.split())
        (incident,) = (await asyncio.to_thread(cli, *asked, "--json")).json
    assert "to row 3,400 (2026-03-02 09:30:00 UTC): wet" in said
    assert "Recovered near row 3,400 (2026-03-02 09:30:00 UTC)." in said
    assert (incident["outcome"], incident["alerts"][0]["ended_at"]) == ("recovered", 3400)
