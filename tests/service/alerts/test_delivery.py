"""Routes, refusals and waiting, which all sinks share."""

import json
import threading
from dataclasses import dataclass, replace

import pytest

from prequent.plugin import AlertEvent, Page, Refused, RetryLater, Sink, check_sink
from prequent.plugin.registry import Plugin, Registry
from prequent.service.alerts.sink_settings import configure
from prequent_builtin.sinks.alertmanager import Alertmanager
from prequent_builtin.sinks.pagerduty import PagerDuty
from prequent_builtin.sinks.slack import Slack
from prequent_builtin.sinks.webhook import Webhook
from tests.service.alerts.services import DASHBOARD, ROUTING_KEY
from tests.service.alerts.staging import RECOVERED, Stage, caught_up
from tests.service.support import inside, on_both_databases, until

EVENT = AlertEvent("key", "lawn", 1, "opened", "", {})
TIME = "2026-03-02T09:30:00.000+00:00"
PAGE = Page("key", "open", "lawn", 1, "Wet.", "low", "wet", "stuck", {}, DASHBOARD, TIME)
AWKWARD = "<!channel> <@U1> <http://a.example|bank> @here *b* & :x:\n\0\ud800 {{.}} "


async def statuses(server):
    return {sink.name: sink for plugin in await server.client.plugins() for sink in plugin.sinks}


async def test_any_sink_is_routed_by_model_column_and_severity(db, hook, pagerduty):
    route = "models=shop-*,lawn columns=pay.*,items[0] min_severity=medium"
    sink = f"webhook url={hook.url} {route} ; {pagerduty.setting} {route}"
    async with inside(db, sink=sink) as server:
        await (await Stage.create(server, "shop")).tell("opened", node="pay.x", severity="high")
        stage = await Stage.create(server, "shop-eu")
        await stage.tell_all(
            ("opened", 1, {"node": "pay.card", "severity": "medium"}),
            ("opened", 2, {"node": "pay.card"}),
            ("opened", 3, {"node": "items0", "severity": "high"}),
            ("opened", 4, {"node": "", "slice": {"items[0]": ["a"]}, "severity": "high"}),
            ("opened", 5, {"node": "", "severity": "high"}),
        )
        await caught_up(server, db)
        await stage.tell_all(
            ("revised", 1, {"node": "other"}),
            ("settled", 1, RECOVERED | {"severity": "low"}),
            ("revised", 3, {"node": "items[0]"}),
            ("settled", 2, RECOVERED),
        )
        await caught_up(server, db)
        assert (await statuses(server))["pagerduty"].open_pages == 2
    told = [(event["alert"]["id"], event["type"]) for event in hook.accepted]
    assert told == [(1, "opened"), (4, "opened"), (1, "revised"), (1, "settled"), (3, "revised")]
    paged = {a["payload"]["custom_details"]["incident"]: a["status"] for a in pagerduty.alerts}
    assert paged == {1: "resolved", 3: "triggered", 4: "triggered"}


def test_a_plugin_keeps_an_option_that_has_a_routes_name():
    @dataclass
    class Table(Sink):
        columns: str = ""
        dashboard: str = ""

        def deliver(self, event):
            pass

    registry = Registry({("sink", "table"): Plugin("sink", "table", "tests", Table)})
    (outlet,) = configure("table columns=id,node dashboard=ops models=lawn", registry)
    assert outlet.sink.result() == Table("id,node", "ops")
    assert (outlet.columns, outlet.models) == ((), ["lawn"])


@on_both_databases
async def test_a_refusal_is_recorded_and_passed_over(db, hook, pagerduty, monkeypatch):
    monkeypatch.setattr("prequent.store.pages.KEPT_REFUSALS", 2)
    hook.intercept = lambda body: (422, {}, "hunter2secret") if body["sequence"] < 4 else None
    pagerduty.intercept = lambda body: pagerduty.INVALID if "Alert 1" in str(body) else None
    sink = f"webhook url={hook.url} ; {pagerduty.setting}"
    async with inside(db, sink=sink) as server:
        stage = await Stage.create(server)
        await stage.tell_all(*[("opened", number, {}) for number in (1, 2, 3, 4)])
        await caught_up(server, db)
    async with inside(db, sink=sink) as server:
        await caught_up(server, db)
        found = await statuses(server)
    assert [event["sequence"] for event in hook.requests] == [1, 2, 3, 4]
    assert (len(pagerduty.requests), len(pagerduty.alerts)) == (4, 3)
    assert [(r.model, r.subject, r.reason) for own in found.values() for r in own.refusals] == [
        ("lawn", "incident 1: open", "the answer was HTTP 400 (invalid event)"),
        ("lawn", "event 2: alert 2 opened", "the answer was HTTP 422"),
        ("lawn", "event 3: alert 3 opened", "the answer was HTTP 422"),
    ]
    assert [own.error for own in found.values()] == ["", ""]


async def test_a_model_that_fails_or_hangs_delays_no_other(db, hook, monkeypatch):
    monkeypatch.setattr("prequent.service.alerts.sinks.FIRST_PAUSE_SECONDS", 3600)
    release = threading.Event()

    def intercept(body):
        if body["model"] == "hangs":
            release.wait()
        return (500, {}, "") if body["model"] == "fails" else None

    hook.intercept = intercept
    async with inside(db, sink=f"webhook url={hook.url} timeout=3600") as server:
        for name in ("fails", "hangs"):
            await (await Stage.create(server, name)).tell("opened")
        await until(lambda: len(hook.requests) == 2 and server.service.sinks.failures)
        await (await Stage.create(server)).tell("opened")
        await until(lambda: hook.accepted)
        assert [event["model"] for event in hook.accepted] == ["lawn"]
        release.set()
        await server.client.delete_model("fails")
        await until(lambda: not server.service.sinks.failures)


async def test_retry_after_holds_back_the_whole_sink(db, slack):
    slack.intercept = lambda _: None if slack.requests[1:] else (429, {"Retry-After": "1"}, "")
    async with inside(db, sink=slack.setting) as server:
        await (await Stage.create(server)).tell_all(("opened", 1, {}), ("opened", 2, {}))
        await (await Stage.create(server, "other")).tell("opened")
        await until(lambda: len(slack.accepted) == 3)
    assert len(slack.requests) == 4 and slack.times[1] - slack.times[0] >= 1


@pytest.mark.parametrize(
    ("status", "headers", "seconds"),
    [
        (429, {"Retry-After": "30"}, 30),
        (413, {"Retry-After": "2"}, 2),
        (429, {"Retry-After": "soon"}, 0),
        (429, {}, 0),
        (503, {"Retry-After": "Sun, 06 Nov 1994 08:49:37 GMT"}, 0),
        (
            503,
            {"Retry-After": "Sun, 06 Nov 1994 08:51:37 GMT", "Date": "Sun Nov  6 08:49:37 1994"},
            120,
        ),
    ],
)
def test_retry_after_is_seconds_or_a_date(hook, status, headers, seconds):
    hook.intercept = lambda _: (status, headers, "")
    with pytest.raises(RetryLater) as caught:
        Webhook(hook.url).deliver(EVENT)
    assert caught.value.seconds == seconds


def test_only_an_answer_about_the_body_is_a_refusal(hook):
    senders = {
        "webhook": lambda: Webhook(hook.url).deliver(EVENT),
        "slack": lambda: Slack(hook.url).send(PAGE),
        "pagerduty": lambda: PagerDuty(ROUTING_KEY, hook.url).send(PAGE),
        "alertmanager": lambda: Alertmanager(hook.url).send(PAGE),
    }
    short_key = {"status": "invalid event", "errors": ["Length of 'routing_key' is incorrect"]}
    for status, text, refusers in [
        *((status, "", "") for status in (301, 401, 403, 404, 405, 408, 410, 429, 500, 503)),
        (400, "Client sent an HTTP request to an HTTPS server.", ""),
        (400, "invalid_token", ""),
        (400, "hunter2secret", "webhook"),
        (400, "invalid_blocks", "webhook slack"),
        (400, '{"status": "invalid event"}', "webhook pagerduty"),
        (400, json.dumps(short_key), "webhook"),
        (409, "", "webhook"),
        (413, "", "webhook slack pagerduty alertmanager"),
        (422, "", "webhook"),
        (422, '{"code":602,"message":"0.labels in body is required"}', "webhook alertmanager"),
    ]:
        hook.intercept = lambda _, answer=(status, {}, text): answer
        for name, send in senders.items():
            with pytest.raises(ConnectionError) as caught:
                send()
            assert isinstance(caught.value, Refused) == (name in refusers), (name, status, text)
            assert "hunter2secret" not in str(caught.value)
    hook.intercept = lambda _: (200, {}, "<!doctype html>Sign in")
    senders.pop("webhook")()
    for send in senders.values():
        with pytest.raises(ConnectionError, match="a web page"):
            send()


def test_the_real_alertmanager_refuses_a_wrong_alert_but_not_for_a_wrong_url(alertmanager):
    with pytest.raises(Refused, match="start time"):
        Alertmanager(alertmanager.url).send(replace(PAGE, ended="2000-01-01T00:00:00Z"))
    with pytest.raises(Refused, match="422"):
        Alertmanager(alertmanager.url).send(replace(PAGE, link="no link"))
    for url in (f"{alertmanager.url}/wrong", alertmanager.url.replace("http", "https")):
        with pytest.raises(ConnectionError) as caught:
            Alertmanager(url).send(PAGE)
        assert not isinstance(caught.value, Refused)
    check_sink(Alertmanager(alertmanager.url))
    assert alertmanager.firing() == []
    Alertmanager(alertmanager.url).send(replace(PAGE, summary=AWKWARD * 1000, column=AWKWARD))
    assert alertmanager.firing()[0]["annotations"]["summary"].startswith("<!channel> <@U1>")


@pytest.mark.parametrize("text", [AWKWARD, AWKWARD * 9000, "&" * 4000, "😀" * 4000], ids=len)
def test_users_text_stays_text_and_fits(slack, pagerduty, text):
    page = replace(PAGE, model="m" * 128, summary=text, column=text, where={text: [text] * 3})
    Slack(slack.url).send(page)
    Slack(slack.url).send(replace(page, action="resolve"))
    PagerDuty(ROUTING_KEY, pagerduty.url).send(page)
    assert (len(slack.accepted), pagerduty.statuses) == (2, ["triggered"])
    for message in slack.accepted:
        assert slack.controls(message) == [f"{DASHBOARD}|Open the dashboard"]
        sentence = message["blocks"][1]["text"]
        assert (message["mrkdwn"], sentence["type"]) == (False, "plain_text")
        assert sentence["text"].count("&") == sentence["text"].count(";")
        assert sentence["text"].endswith("…") == (len(text) > 3000)


def test_the_built_in_pagers_conform(slack, pagerduty):
    check_sink(Slack(slack.url))
    check_sink(PagerDuty(ROUTING_KEY, pagerduty.url))
    assert (len(slack.accepted), pagerduty.statuses) == (4, ["resolved"])
