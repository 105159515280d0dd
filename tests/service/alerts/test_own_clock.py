"""An alert's times are shown on the data's own clock, wherever they are shown."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from tests.service.support import inside, on_both_databases, until

OPTIONS = {"variables": {"light": ["off", "on"]}, "time": "at"}
LIGHTS = np.where(np.random.default_rng(4).random(4000) < np.repeat([0.1, 0.8], 2000), "on", "off")
TOKYO = [
    time.isoformat() for time in pd.date_range("2024-01-01T00:00+09:00", periods=4000, freq="min")
]


@on_both_databases
async def test_in_replies_lists_sinks_and_imports(db, receiver, tmp_path):
    async with inside(db, sink=f"webhook url={receiver.url}") as server:
        model = await server.client.create_model("lamp", **OPTIONS)
        (replied,) = (await model.observe({"at": TOKYO, "light": LIGHTS})).alerts
        await until(lambda: receiver.accepted)
        await model.export(path := tmp_path / "lamp.prequent")
    expected = (TOKYO[replied.row], TOKYO[replied.changed_at])
    sent = receiver.accepted[0]["alert"]
    assert (sent["time"], sent["changed_time"]) == expected
    async with inside(db) as server:
        imported = await server.client.import_model("imported", path)
        (incident,) = await (await server.client.model("lamp")).incidents()
        assert incident.changed_time.isoformat() == expected[1]
        for alert in (replied, *incident.alerts, *await imported.alerts()):
            assert (alert.time.isoformat(), alert.changed_time.isoformat()) == expected


def test_each_time_has_its_own_offset_across_a_change_of_clocks(create):
    spring = pd.Timestamp("2024-03-31 03:00", tz="Europe/Berlin")
    times = pd.date_range(spring - timedelta(minutes=2004), periods=4000, freq="min")
    (alert,) = create(**OPTIONS).observe(pd.DataFrame({"at": times, "light": LIGHTS})).alerts
    assert alert.changed_time.isoformat() == times[alert.changed_at].isoformat()
    assert alert.time.isoformat() == times[alert.row].isoformat()
    assert alert.time.utcoffset() - alert.changed_time.utcoffset() == timedelta(hours=1)


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_on_the_command_line(cli, tmp_path, suffix):
    rows, path = pd.DataFrame({"at": TOKYO, "light": LIGHTS}), tmp_path / f"rows.{suffix}"
    if suffix == "csv":
        rows.to_csv(path, index=False)
    else:
        rows.to_json(path, orient="records", lines=True)
    (alert,) = cli("watch", path, "--warmup", 500, "--json").json["alerts"]
    assert alert["time"] == TOKYO[alert["row"]]
    said = " ".join(cli("watch", path, "--warmup", 500).out.split())
    assert f"{alert['time'][:19].replace('T', ' ')} UTC+09:00" in said
