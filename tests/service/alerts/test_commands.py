import numpy as np
import pandas as pd

from tests.service.alerts.support import TWO_LAWNS, two_faults


def test_alerts_incidents_acknowledge_and_versions(cli, create):
    model = create(**TWO_LAWNS)
    model.observe(two_faults())
    said = " ".join(cli("incidents", model.name).out.split())
    assert "the likeliest cause being warm" in said
    assert "Further cause: wet." in said
    (wet,) = cli("alerts", model.name, "--node", "wet", "--json").json
    assert "Note: a leak" in cli("acknowledge", model.name, wet["id"], "--note", "a leak").out
    assert "open, acknowledged" in cli("alerts", model.name, "--acknowledged").out
    assert len(cli("acknowledge", model.name, wet["id"], "--incident", "--json").json) == 2
    assert cli("incidents", model.name, "--unacknowledged", "--json").json == []
    assert "created" in cli("versions", model.name).out
    assert "no alert 9" in cli("acknowledge", model.name, 9).error
    assert "takes no filters" in cli("alerts", model.name, "--follow", "--node", "wet").error


def test_watch_shows_incidents_times_context_and_warnings(cli, write):
    rows = two_faults()
    minutes = np.arange(len(rows))
    minutes[2500] = 0
    rows["at"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(minutes, "min")
    rows["tide"] = np.where(np.cumsum(np.random.default_rng(1).random(6000) < 0.2) % 2, "in", "out")
    path = write(rows.to_csv(index=False))
    out, found = cli("watch", path).out, cli("watch", path, "--json").json
    for words in (
        "Incident 1, from row",
        "2024-01-03 0",
        "the previous value of tide",
        "backwards",
    ):
        assert words in out
    assert "\n  tide[t-1]" not in out
    assert "backwards" in found["warnings"][0]
    assert found["incidents"][0]["id"] == 1


def test_a_misspelt_value_is_pointed_out(cli, create):
    model = create(warmup=10, metrics=["result=failed"], dimensions=["pool"])
    model.observe({"pool": ["arm", "x64"] * 10, "result": ["failed", "ok", "ok", "ok"] * 5})
    assert "metrics: result=failed\n" in cli("show", model.name).out
    assert cli("mute", model.name, "--where", "pool=arm").err == ""
    assert "did you mean 'arm'?" in cli("mute", model.name, "--where", "pool=armm").err
    assert "did you mean 'failed'?" in cli("update", model.name, "--metric", "result=faild").out
