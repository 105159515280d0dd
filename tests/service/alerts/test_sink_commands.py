"""`prequent test-sink` and `prequent sinks`."""

import asyncio

import pytest

from prequent.store.tokens import new_secret
from prequent_client import AsyncClient
from tests.service.alerts.services import ROUTING_KEY
from tests.service.alerts.staging import Stage
from tests.service.support import inside, sql, until


@pytest.fixture(autouse=True)
def no_sinks_of_the_user(monkeypatch):
    for name in ("PREQUENT_SINK", "PREQUENT_CONFIG"):
        monkeypatch.delenv(name, raising=False)


def test_a_test_page_goes_through_the_named_sink_and_resolves(cli, slack, pagerduty, monkeypatch):
    monkeypatch.setenv("PREQUENT_SINK", f"{slack.setting} models=none ; {pagerduty.setting}")
    assert "name the sink to test" in cli("test-sink").error
    assert "did you mean 'slack'" in cli("test-sink", "slak").error
    assert cli("test-sink", "slack").out == "Resolved the test page of slack.\n"
    assert slack.titles[0] == "Incident 1 in prequent-test (high)"
    assert (len(slack.accepted), pagerduty.requests) == (2, [])
    key = cli("test-sink", "pagerduty", "--severity", "low", "--json").json["key"]
    (alert,) = pagerduty.alerts
    assert (alert["key"], alert["status"], alert["payload"]["severity"]) == (
        key,
        "resolved",
        "warning",
    )


def test_a_webhook_gets_events_in_the_usual_form(cli, hook):
    assert cli("test-sink", "--sink", f"webhook url={hook.url}").code == 0
    told = [(event["type"], event["alert"]["state"]) for event in hook.accepted]
    assert told == [("opened", "open"), ("settled", "settled")]
    assert list(hook.accepted[0]) == ["key", "model", "sequence", "type", "created", "alert"]


def test_a_file_needs_only_its_sinks_secrets(cli, write, pagerduty, monkeypatch):
    text = f"""
        [server]
        admin_token = {{ env = "NOT_SET_HERE" }}
        [[sinks]]
        plugin = "pagerduty"
        url = "{pagerduty.url}"
        routing_key = {{ env = "ROUTING_KEY" }}
        models = ["a", "b"]
    """
    monkeypatch.setenv("ROUTING_KEY", ROUTING_KEY)
    result = cli("test-sink", "--config", write(text, "prequent.toml"))
    assert (result.code, pagerduty.statuses) == (0, ["resolved"]), result.err
    assert "no link" in result.err


def test_a_failure_is_one_line_without_the_secret(cli, slack):
    assert "no sink is configured" in cli("test-sink").error
    error = cli("test-sink", "--sink", f"slack url={slack.url}x").error
    assert "took no test page" in error and "HTTP 403 (invalid_token)" in error
    assert "hunter2secret" not in error


def test_an_interrupted_test_page_is_resolved(cli, pagerduty, monkeypatch):
    def interrupt(seconds):
        assert (seconds, pagerduty.statuses) == (90, ["triggered"])
        raise KeyboardInterrupt

    monkeypatch.setattr("prequent.cli.commands.sinks._wait", interrupt)
    assert cli("test-sink", "--sink", pagerduty.setting, "--resolve-after", 90).code == 130
    assert pagerduty.statuses == ["resolved"]


async def test_sinks_shows_routes_failures_and_refusals(cli, db, hook, slack, monkeypatch):
    assert cli("sinks").out.startswith("No sinks")
    hook.intercept, slack.intercept = lambda _: (400, {}, ""), lambda _: (404, {}, "no_service")
    sink = f"webhook url={hook.url} ; {slack.setting} name=chat models=la*"
    monkeypatch.setenv("PREQUENT_TOKEN", secret := new_secret())
    async with inside(db, sink=sink, admin_token=secret) as server:
        await (await Stage.create(server)).tell("opened")
        await until(
            lambda: sql(db, "SELECT 1 FROM sink_refusals") and server.service.sinks.failures
        )
        out = (await asyncio.to_thread(cli, "sinks", "--server", server.client.address)).out
        token = await server.client.create_token("team", "read", prefix="other")
        async with AsyncClient(server.client.address, token=token.secret, tls=False) as limited:
            assert not any(plugin.sinks for plugin in await limited.plugins())
    assert out.splitlines()[1].split() == ["chat", "slack", "failing", "low", "la*", "*", "1"]
    assert "HTTP 404 (no_service)" in out and "hunter2secret" not in out
    assert "lawn, event 1: alert 1 opened: the answer was HTTP 400" in out
