"""Orders in which gateway b declines more payments, and more buyers are German."""

import numpy as np
import pyarrow as pa

METRIC = "status=failed"
EDGES = [("country", "status"), ("gateway", "status")]
DAY, MARCH_2 = 86_400, 1_772_409_600
GERMAN_EXCESS, B_SHARE = 0.2, 1 / 3
FAULT = {"german": 0.5, "excess_at_b": 0.3}
TRUE_PARTS = {"status": 0.3 * B_SHARE, "country": (0.5 - 0.2) * GERMAN_EXCESS}


def orders(rows, seed, german=0.2, excess_at_b=0.0):
    random = np.random.default_rng(seed)
    country = random.choice(["DE", "US", "FR"], rows, p=[german, 0.8 - german, 0.2])
    gateway = random.choice(["a", "b", "c"], rows)
    chance = 0.05 + GERMAN_EXCESS * (country == "DE") + excess_at_b * (gateway == "b")
    return pa.table(
        {
            "country": country,
            "gateway": gateway,
            "status": np.where(random.random(rows) < chance, "failed", "ok"),
            "amount": random.normal(np.where(country == "US", 80, 50), 8).round(2),
        }
    )


def timed(table, first_day, days):
    seconds = np.linspace(0, days * DAY, len(table), endpoint=False) + MARCH_2 + first_day * DAY
    return table.append_column("at", pa.array(seconds.astype(int), pa.timestamp("s", "UTC")))


def rate(table):
    return np.mean(np.array(table["status"]) == "failed")


def assert_explains_the_fault(found, before, after):
    """The figures come from the rows themselves, and the parts from how they were drawn."""
    causes = {cause.node: cause for cause in found.causes}
    assert {node: cause.where for node, cause in causes.items()} == {
        "status": {"gateway": ["b"]},
        "country": {},
    }
    assert (found.rows_before, found.rows_after) == (len(before), len(after))
    assert (found.downstream, set(found.ranking[:2])) == (["amount"], causes.keys())
    np.testing.assert_allclose(
        [found.metric.before, found.metric.after], [rate(before), rate(after)]
    )
    total = sum(cause.contribution for cause in found.causes) + found.metric.remainder
    np.testing.assert_allclose(total, rate(after) - rate(before))
    for node, truth in TRUE_PARTS.items():
        low, high = causes[node].interval
        assert low < causes[node].contribution < high
        assert abs(causes[node].contribution - truth) < high - low
