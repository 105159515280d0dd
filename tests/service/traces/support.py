"""Sixteen hours of checkouts on India's clock. For two of them, Norway's fail."""

from datetime import UTC, datetime, time, timedelta, timezone

import numpy as np
import pandas as pd

ZONE = timezone(timedelta(hours=5, minutes=30))
START = datetime.combine(datetime.now(UTC).date() - timedelta(days=4), time(5, 30), ZONE)
"""Recent by the server's clock, so that it keeps each slice's hourly sums."""
FAULT = (START + timedelta(hours=10), START + timedelta(hours=12))


def checkouts():
    random, size = np.random.default_rng(2), 16 * 1_200
    at = pd.date_range(START, periods=size, freq="3s")
    country = random.choice(["DE", "FR", "NO", "US"], size)
    is_struck = (country == "NO") & (at >= FAULT[0]) & (at < FAULT[1])
    is_failed = random.random(size) < np.where(is_struck, 0.6, 0.05)
    return pd.DataFrame(
        {
            "at": at,
            "country": country,
            "status": np.where(is_failed, "failed", "ok"),
            "amount": random.lognormal(3, 0.5, size).round(2),
        }
    )
