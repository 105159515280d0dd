"""The demo's online shop: days of checkouts from a small network, with a fault in one slice."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

DAYS = 3
NODE, DOWNSTREAM = "payment", ["order"]
WHERE = {"country": ["DE"], "device": ["android"]}
DIMENSIONS = ["country", "device", "method"]
METRIC = "payment=declined"
STORY = "70% of payments from Android phones in Germany are declined, up from 5%"

_HOUR, _DAY = 3_600, 86_400
_SECONDS = DAYS * _DAY
_FAULT_START, _FAULT_END = _SECONDS - 6 * _HOUR, _SECONDS - 4 * _HOUR
_ROWS_A_SECOND, _DAILY_SWING = 0.5, 0.5
_COUNTRIES = {"US": 0.35, "GB": 0.25, "DE": 0.2, "FR": 0.15, "NO": 0.05}
_DEVICES = {"desktop": 0.4, "android": 0.3, "iphone": 0.3}


@dataclass(frozen=True)
class Traffic:
    rows: pa.Table
    start: datetime
    end: datetime
    """Of the fault, which covers the rows from `first_row` up to `end_row`."""
    first_row: int
    end_row: int
    is_in_slice: NDArray[np.bool_]

    def time_of(self, row: int) -> datetime:
        time: datetime = self.rows["time"][row].as_py()
        return time


def simulate(seed: int, now: datetime) -> Traffic:
    """Up to the last whole hour, so that a seed's rows fall into the same periods on any day."""
    random = np.random.default_rng(seed)
    seconds = _arrivals(random)
    first = now.replace(minute=0, second=0, microsecond=0) - timedelta(days=DAYS)

    def draw(shares: dict[str, float]) -> NDArray[np.str_]:
        return random.choice(list(shares), len(seconds), p=list(shares.values()))

    def happens(chance: NDArray[np.float64]) -> NDArray[np.bool_]:
        return random.random(len(seconds)) < chance

    columns = {"country": draw(_COUNTRIES), "device": draw(_DEVICES)}
    is_in_slice = np.all([np.isin(columns[name], values) for name, values in WHERE.items()], axis=0)
    is_struck = is_in_slice & (seconds >= _FAULT_START) & (seconds < _FAULT_END)
    is_card = happens(np.where(columns["device"] == "desktop", 0.8, 0.35))
    is_declined = happens(np.where(is_struck, 0.7, 0.05))
    is_abandoned = happens(np.where(is_declined, 0.75, 0.05))
    columns |= {
        "method": np.where(is_card, "card", "wallet"),
        "payment": np.where(is_declined, "declined", "approved"),
        "order": np.where(is_abandoned, "abandoned", "placed"),
    }
    times = pa.array((first.timestamp() + seconds).astype(np.int64), pa.timestamp("s", "UTC"))
    first_row, end_row = seconds.searchsorted([_FAULT_START, _FAULT_END]).tolist()
    start, end = (first + timedelta(seconds=each) for each in (_FAULT_START, _FAULT_END))
    return Traffic(pa.table({"time": times} | columns), start, end, first_row, end_row, is_in_slice)


def _arrivals(random: np.random.Generator) -> NDArray[np.int64]:
    """Each checkout's second. The fault strikes at the busiest time of day."""
    seconds = np.arange(_SECONDS)
    cycle = np.cos(2 * np.pi * (seconds - _FAULT_START) / _DAY)
    return seconds.repeat(random.poisson(_ROWS_A_SECOND * (1 + _DAILY_SWING * cycle)))
