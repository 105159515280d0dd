"""An alert's slice, and the alerts that are on no node, reach all who read them."""

import asyncio

from tests.service.alerts.support import events_of
from tests.service.alerts.traffic import COUNTRY, ROWS, WHERE, shop_with_alerts
from tests.service.support import inside, on_both_databases, until

SUBJECTS = [("status", WHERE), ("", {}), ("", {"os": ["android"]}), ("order_id", {})]


@on_both_databases
async def test_they_reach_sinks_and_outlast_a_restart_and_an_export(db, receiver, tmp_path):
    async with inside(db, sink=f"webhook url={receiver.url} ; log") as server:
        await shop_with_alerts(server)
        await until(lambda: len(receiver.accepted) == len(SUBJECTS))
    assert [(e["alert"]["node"], e["alert"]["where"]) for e in receiver.accepted] == SUBJECTS
    async with inside(db) as server:
        model = await server.client.model("shop")
        await model.export(tmp_path / "shop.prequent")
        imported = await server.client.import_model("copy", tmp_path / "shop.prequent")
        for each in (model, imported):
            alerts, incidents = await each.alerts(), await each.incidents()
            assert [(alert.node, alert.where) for alert in alerts] == SUBJECTS
            assert [event.alert for event in await events_of(db, each)] == alerts
            assert [incident.where for incident in incidents] == [WHERE, {"os": ["android"]}, {}]
            assert incidents[0].summary.endswith("Further cause: the number of rows.")
            assert await each.alerts(node="order_id") == alerts[-1:]
        spells = (await (await server.service.host("copy")).view()).model.tracker.spells
        # The test for repeats never raised the last, so it could not end it either.
        assert [spell.gone_at for spell in spells] == [None, None, None, ROWS]
        assert spells[2].alert.row == ROWS


async def test_the_commands_name_the_slice(db, cli):
    async with inside(db) as server:
        await shop_with_alerts(server)
        asked = ("incidents", "shop", "--server", server.client.address)
        said = " ".join((await asyncio.to_thread(cli, *asked)).out.split())
        incidents = (await asyncio.to_thread(cli, *asked, "--json")).json
    assert f"#1 status where country is {COUNTRY} and os is android (" in said
    assert "#3 the number of rows where os is android (volume" in said
    assert incidents[0]["where"] == incidents[0]["alerts"][0]["where"] == WHERE
