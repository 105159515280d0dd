"""Days of a trade's traffic, as Arrow tables in order of arrival."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from bench.traffic.faults import Planted
from bench.traffic.planting import plant
from bench.traffic.trades import TRADES, Trade
from bench.traffic.usual import DAY, HOUR, LATEST, START, Codes, Rows, Usual

_FIRST_ID = 40_000_000
_RETRY_SECONDS = 2.0
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)
"""Odd, so that no two serial numbers give one id."""


@dataclass(frozen=True)
class Traffic:
    """Yields a table for each hour that has rows, and the same ones each time."""

    usual: Usual
    rate: float
    end: float
    incidents: Sequence[Planted]

    @property
    def trade(self) -> Trade:
        return self.usual.trade

    @property
    def releases(self) -> list[float]:
        """When each release of these days came out."""
        return [time for time in self.usual.releases(self.end).values() if time >= START]

    def __iter__(self) -> Iterator[pa.Table]:
        first_id = _FIRST_ID
        for hour in range(round((self.end - START) / HOUR)):
            rows = self.usual.draw(hour, self.rate)
            for incident in self.incidents:
                if hour in hours_of(incident):
                    incident.apply(rows)
            if rows.copies.any():
                yield _table(self.trade, rows, first_id)
            first_id += len(rows.time)


def simulate(trade: str, rate: float, seed: int, days: float = 24) -> Traffic:
    """`rate` is the mean of rows a second. Fewer days give the first rows of more days.

    >>> traffic = simulate("shop", 2, seed=1)
    >>> len(traffic.incidents), next(iter(traffic)).column_names[:3]
    (11, ['time', 'order_id', 'country'])
    """
    usual, end = Usual(TRADES[trade], seed), START + days * DAY
    return Traffic(usual, rate, end, [each for each in plant(usual) if each.start < end])


def hours_of(incident: Planted) -> range:
    """Those in which its rows arrive."""
    first, last = incident.start - START, incident.end + LATEST - START
    return range(int(first // HOUR), int(last // HOUR) + 1)


def _table(trade: Trade, rows: Rows, first_id: int) -> pa.Table:
    serials = first_id + np.arange(len(rows.time))
    columns = {
        trade.time: pa.array((rows.time * 1_000).astype(np.int64), pa.timestamp("ms", "UTC")),
        trade.id: pa.array(serials) if trade.has_serial_ids else _scrambled(serials),
    }
    for name, codes in rows.codes.items():
        columns[name] = _text(codes, rows.labels[name])
    for name, logs in rows.logs.items():
        columns[name] = pa.array(np.exp(logs).round(2), from_pandas=True)
    columns[trade.outcome.name] = _text(rows.luck < rows.failure_chance, trade.outcome.values)
    table = pa.table(columns)
    if (rows.copies == 1).all():
        return table
    once, twice = np.flatnonzero(rows.copies), np.flatnonzero(rows.copies == 2)
    arrival = np.concatenate([rows.arrival[once], rows.arrival[twice] + _RETRY_SECONDS])
    return table.take(np.concatenate([once, twice])[arrival.argsort()])


def _text(codes: Codes, labels: Sequence[str | None]) -> pa.Array:
    """Only the first label may be a blank."""
    indices = codes.astype(np.int16)
    if labels[0] is None:
        return pa.DictionaryArray.from_arrays(pa.array(indices - 1, mask=indices == 0), labels[1:])
    return pa.DictionaryArray.from_arrays(indices, pa.array(labels, pa.string()))


def _scrambled(serials: Codes) -> pa.Array:
    """Sixteen hexadecimal digits each."""
    digits = (serials.astype(np.uint64) * _SCRAMBLE).astype(">u8").tobytes().hex().encode()
    offsets = 16 * np.arange(len(serials) + 1, dtype=np.int32)
    return pa.StringArray.from_buffers(len(serials), pa.py_buffer(offsets), pa.py_buffer(digits))
