"""A shop's orders, one a second, with alerts that are put in the model's tracker."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd

from prequent.alerts.alert import Alert
from prequent.alerts.spell import Spell
from prequent.diagnosis.statement import Statement

START = datetime(2026, 3, 2, tzinfo=UTC).timestamp()
ROWS, CHANGED_AT = 3_000, 2_000
COUNTRY = "<b>DE</b>"
WHERE = {"country": [COUNTRY], "os": ["android"]}
OPTIONS = {"warmup": 500, "time": "at", "edges": [("os", "status")], "rows_per_false_alert": 1e30}


def at(second):
    return datetime.fromtimestamp(START + second, UTC)


def orders(first=0, end=ROWS):
    """Ten orders come twice, from CHANGED_AT on."""
    random, rows = np.random.default_rng(first), np.arange(first, end)
    is_repeat = (rows >= CHANGED_AT) & (rows < CHANGED_AT + 10)
    return pd.DataFrame(
        {
            "at": pd.to_datetime(START + rows, unit="s", utc=True),
            "order_id": [f"order-{number}" for number in rows - 100 * is_repeat],
            "country": random.choice([COUNTRY, "FR"], len(rows)),
            "os": random.choice(["android", "ios"], len(rows)),
            "status": random.choice(["ok", "failed"], len(rows), p=[0.9, 0.1]),
        }
    )


def _alert(number, node, kind, where, changed_at=CHANGED_AT, row=2_100, incident=0, second=0):
    return Alert(
        *(number, node, kind, row, changed_at, 30.0, f"Alert {number}.", (), 0.3, 50.0 - number),
        incident=incident or number,
        revised_at=row,
        time=START + (second or row),
        changed_time=START + changed_at,
        where=tuple((name, tuple(values)) for name, values in where.items()),
        statement=Statement(),
    )


ALERTS = [
    _alert(1, "status", "mechanism", WHERE),
    _alert(2, "", "volume", {}, incident=1),
    _alert(3, "", "volume", {"os": ["android"]}, ROWS, ROWS, second=ROWS + 600),
    _alert(4, "order_id", "repeats", {}),
]


async def plant(host, alerts=ALERTS):
    async def tell(state):
        model = state.model
        assert not model.tracker.last_id
        model.tracker.go_on_from([Spell(alert, alert.row) for alert in alerts], len(alerts))
        return None, state.alert_events.record(model, alerts, 0.0)

    await host.submit(tell)


async def shop_with_alerts(server, **options):
    model = await server.client.create_model("shop", **OPTIONS | options)
    await model.observe(orders())
    await plant(await server.service.host("shop"))
    return model
