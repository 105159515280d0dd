"""What the results of several calls are made of."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime, timedelta, timezone
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prequent_client.transport.wire import STATE_CODE, get_doubles
from prequent_client.v1 import alerts_pb2, models_pb2

Floats = NDArray[np.float64]
Edge = tuple[str, str]


@dataclass(frozen=True)
class Alert:
    id: int
    node: str
    """Empty for the kind "volume"."""
    kind: str
    row: int
    changed_at: int
    evidence: float
    summary: str
    effects: list[str]
    state: str
    size: float
    severity: str
    incident: int
    support: float
    revision: int
    revised_at: int
    time: datetime | None
    changed_time: datetime | None
    acknowledged: bool
    note: str
    outcome: str = ""
    """Once settled, "recovered", "accepted" or "dismissed"."""
    ended_at: int | None = None
    """The first row after the change, if it recovered."""
    ended_time: datetime | None = None
    where: dict[str, list[str]] = field(default_factory=dict)
    """The slice, such as {"os": ["android"]}, or {} for all rows."""
    muted: bool = False

    @classmethod
    def of(cls, m: alerts_pb2.Alert) -> "Alert":
        values = {each.name: getattr(m, each.name) for each in fields(cls)}
        for name in ("time", "changed_time", "ended_time"):
            values[name] = time_of(m, name)
        values["ended_at"] = m.ended_at if m.HasField("ended_at") else None
        values["effects"] = list(m.effects)
        values["where"] = where_of(m)
        return cls(**values)


@dataclass(frozen=True)
class BadRow:
    index: int
    reason: str


def where_of(message: Any) -> dict[str, list[str]]:
    return {condition.column: list(condition.values) for condition in message.where}


def in_slice(subject: str, where: Mapping[str, Sequence[str]]) -> str:
    """Such as "payment where os is android"."""
    conditions = [
        f"{name} is {' or '.join(value or 'blank' for value in values)}"
        for name, values in where.items()
    ]
    return f"{subject} where {' and '.join(conditions)}" if conditions else subject


def muted_subject(column: str, where: Mapping[str, Sequence[str]]) -> str:
    return in_slice(column or "every alert", where)


def time_of(message: Any, field: str) -> datetime | None:
    """`time`, `changed_time` or `ended_time`, on the data's own clock."""
    if not message.HasField(field):
        return None
    time: datetime = getattr(message, field).ToDatetime(UTC)
    offset = timedelta(seconds=getattr(message, field.replace("time", "utc_offset_seconds")))
    with suppress(OverflowError):  # on the first or last day of the calendar
        time = time.astimezone(timezone(offset))
    return time


def doubles_of(pages: Sequence[Any], field: str) -> Floats:
    return np.concatenate([get_doubles(page, field) for page in pages])


def codes_of(pages: Sequence[Any], field: str) -> NDArray[np.int16]:
    return np.frombuffer(b"".join(getattr(page, field) for page in pages), STATE_CODE)


def bad_rows_of(*batches: Sequence[Any]) -> list[BadRow]:
    return [BadRow(bad.index, bad.reason) for batch in batches for p in batch for bad in p.bad_rows]


def edges_of(given: Iterable[models_pb2.Edge]) -> list[Edge]:
    return [(edge.parent, edge.child) for edge in given]
