import random
from collections import defaultdict

import pytest

from prequent.alerts.alert import Alert
from prequent.service.alerts.messages import to_columns
from prequent.store import schema
from prequent.store.store import Session
from prequent_client import InvalidArgumentError
from prequent_client.v1 import alerts_pb2
from tests.service.support import LAWN, inside, on_both_databases


def alert(number, incident, node="wet", acknowledged=False, **fields):
    usual = {"kind": "mechanism", "row": 9, "changed_at": number, "revised_at": 9, "effects": ()}
    usual |= {"evidence": 20.0, "size": 0.01, "support": 1.0, "summary": f"{node} rose."}
    made = Alert(id=number, incident=incident, node=node, **usual | fields)
    marks = {"acknowledged": acknowledged, "note": "", "updated_at": 0.0}
    return to_columns(made) | marks | {"peak_severity": made.severity}


async def holding(server, alerts, name="lawn"):
    """A model with these stored alerts."""
    model = await server.client.create_model(name, **LAWN)
    model_id = (await server.service.host(name)).record.id
    rows = [columns | {"model_id": model_id} for columns in alerts]
    await server.store.write(lambda db: db.execute(schema.alerts.insert(), rows), Session())
    return model


async def pages_of(server, **fields):
    request, pages = alerts_pb2.ListIncidentsRequest(parent="models/lawn", **fields), []
    while not pages or request.page_token:
        pages.append(await server.stub.ListIncidents(request))
        request.page_token = pages[-1].next_page_token
    return [[incident.id for incident in page.incidents] for page in pages]


async def test_an_incident_is_told_by_its_likeliest_cause(db):
    alerts = [
        alert(1, 1, "load", state="settled", effects=("cpu", "heat"), acknowledged=True),
        alert(2, 1, "disk", state="settled", support=9.0, effects=("load", "io"), changed_time=60),
        alert(3, 1, "net", size=0.1),
        alert(4, 1, "fan", state="merged", support=99.0, size=0.9),
        alert(5, 5, "disk", state="settled", acknowledged=True),
        alert(6, 6, "disk", state="merged"),
        *(alert(7 + n, 7, f"m{n}", effects=(f"e{n}",)) for n in range(6)),
        alert(13, 13, "disk", effects=("io",)),
        alert(14, 13, "disk"),
        alert(15, 13, "net"),
    ]
    async with inside(db) as server:
        first, lone, wide, pair = await (await holding(server, alerts)).incidents()
    assert [each.summary for each in (first, lone, wide, pair)] == [
        "disk rose. Further causes: load and net. io, cpu and heat moved with it.",
        "disk rose.",
        "m0 rose. Further causes: m1, m2, m3 and 2 more. e0, e1, e2 and 3 more moved with it.",
        "disk rose. Further cause: net. io moved with it.",
    ]
    assert [each.id for each in first.alerts] == [2, 1, 3]
    assert (first.id, first.changed_at, first.changed_time.timestamp()) == (1, 2, 60)
    assert (first.state, first.severity, first.acknowledged) == ("open", "medium", False)
    assert (lone.state, lone.severity, lone.acknowledged) == ("settled", "low", True)
    assert lone.changed_time is None


async def test_an_incident_has_recovered_only_once_all_of_its_alerts_have(db):
    early = {"state": "settled", "outcome": "recovered", "ended_at": 5, "ended_time": 50.0}
    partners = [
        early | {"ended_at": 8, "ended_time": 80.0},
        {"state": "merged"},
        {"state": "settled", "outcome": "accepted"},
        {"state": "open"},
        {"state": "settled"},
    ]
    alerts = []
    for first, partner in zip(range(1, 10, 2), partners, strict=True):
        alerts += [alert(first, first, **early), alert(first + 1, first, **partner)]
    async with inside(db) as server:
        found = await (await holding(server, alerts)).incidents()
    assert [(i.outcome, i.ended_at, i.ended_time and i.ended_time.timestamp()) for i in found] == [
        ("recovered", 8, 80),
        ("recovered", 5, 50),
        ("accepted", None, None),
        ("", None, None),
        ("", None, None),
    ]


@on_both_databases
async def test_filters_pick_whole_incidents_among_10_000_alerts(db):
    draw, alerts = random.Random(0), []
    for number in range(1, 10_001):
        joins = alerts and draw.random() < 0.6
        alerts.append(
            alert(
                number,
                draw.choice(alerts[-20:])["incident"] if joins else number,
                draw.choice(["wet", "rain"]),
                acknowledged=draw.random() < 0.9,
                state=draw.choices(["open", "settled", "merged"], [1, 20, 2])[0],
                size=draw.random() ** 9,
                support=float(draw.randrange(3)),
            )
        )
    shown, members = [each for each in alerts if each["state"] != "merged"], defaultdict(list)
    for each in sorted(shown, key=lambda each: -each["support"]):
        members[each["incident"]].append(each["id"])
    async with inside(db) as server:
        await holding(server, [alert(1, 1), alert(10_001, 1)], "other")
        model = await holding(server, alerts)
        for wanted, matches in (
            ({}, shown),
            ({"state": "open"}, [a for a in shown if a["state"] == "open"]),
            ({"state": "merged"}, [a for a in alerts if a["state"] == "merged"]),
            ({"min_severity": "high"}, [a for a in shown if a["size"] >= 0.2]),
            (
                {"node": "rain", "acknowledged": False},
                [a for a in shown if a["node"] == "rain" and not a["acknowledged"]],
            ),
        ):
            expected = sorted({each["incident"] for each in matches} & members.keys())
            found = await model.incidents(**wanted)
            assert [(each.id, [a.id for a in each.alerts]) for each in found] == [
                (number, members[number]) for number in expected
            ]


@on_both_databases
async def test_a_page_is_bounded_by_its_incidents_and_by_their_alerts(db):
    incidents = [1, 2, 3, *[4] * 600, *[604] * 600, 1_204]
    async with inside(db) as server:
        await holding(server, [alert(n, incident) for n, incident in enumerate(incidents, 1)])
        assert await pages_of(server, page_size=2) == [[1, 2], [3, 4], [604, 1_204]]
        assert await pages_of(server) == [[1, 2, 3, 4, 604], [1_204]]


def test_a_bad_filter_is_refused_by_name(create):
    model = create(**LAWN)
    assert model.incidents() == []
    for wanted in ({"state": "shut"}, {"min_severity": "dire"}):
        with pytest.raises(InvalidArgumentError, match=next(iter(wanted.values()))):
            model.incidents(**wanted)
