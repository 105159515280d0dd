"""Queries on the sums of periods. Each function takes the connection last."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from prequent.store.schema import series

DELETE_OLDER = series.delete().where(
    series.c.model_id == sa.bindparam("of_model"),
    series.c.seconds == sa.bindparam("step"),
    series.c.time < sa.bindparam("oldest"),
)


@dataclass(frozen=True)
class Selection:
    model_id: int
    measure: str
    slice_column: str
    slice_value: str | None
    """None for every value of the column."""
    start: float | None
    end: float | None

    @property
    def condition(self) -> sa.ColumnElement[bool]:
        """For any time."""
        names = ("model_id", "measure", "slice_column", "slice_value")
        given = {name: getattr(self, name) for name in names}
        return sa.and_(*(series.c[n] == value for n, value in given.items() if value is not None))


def finest_step(selection: Selection, connection: sa.Connection) -> int:
    """The shortest that reaches back to the start, or as far as any. 0 if there is no sum."""
    query = sa.select(series.c.seconds, sa.func.min(series.c.time), sa.func.sum(series.c["count"]))
    query = query.where(selection.condition).group_by(series.c.seconds)
    steps = connection.execute(query.order_by(series.c.seconds)).all()
    most = max((count for _, _, count in steps), default=0.0)
    for seconds, first, count in steps:
        has_all = count >= most * (1 - 1e-12)  # weights need not add up exactly
        if has_all or (selection.start is not None and first <= selection.start):
            return int(seconds)
    return 0


def page(
    selection: Selection,
    seconds: int,
    after: tuple[int, str] | None,
    limit: int,
    connection: sa.Connection,
) -> Sequence[Any]:
    """The periods that overlap the selection's times, by time and then by the slice's value."""
    time, value = series.c.time, series.c.slice_value
    query = sa.select(time, value, series.c["count"], series.c.sum)
    query = query.where(selection.condition, series.c.seconds == seconds)
    if selection.start is not None:
        query = query.where(time >= int(selection.start // seconds) * seconds)
    if selection.end is not None:
        query = query.where(time < math.ceil(selection.end))
    if after:
        query = query.where(time >= after[0], (time > after[0]) | (value > after[1]))
    return connection.execute(query.order_by(time, value).limit(limit)).all()


def kinds(model_id: int, connection: sa.Connection) -> Sequence[Any]:
    """Each pair of a slice's column and a measure that has sums."""
    query = sa.select(series.c.slice_column, series.c.measure).filter_by(model_id=model_id)
    return connection.execute(query.distinct()).all()


def within(
    model_id: int, seconds: int, first: float, last: float, connection: sa.Connection
) -> Sequence[Any]:
    """Every sum of the periods that begin from `first` to `last`, which may be infinite."""
    names = ("time", "slice_column", "slice_value", "measure", "count", "sum")
    query = sa.select(*(series.c[name] for name in names))
    query = query.filter_by(model_id=model_id, seconds=seconds)
    if math.isfinite(first):
        query = query.where(series.c.time >= math.ceil(first))
    if math.isfinite(last):
        query = query.where(series.c.time <= math.floor(last))
    return connection.execute(query).all()


def extent(model_id: int, seconds: int, connection: sa.Connection) -> tuple[int, int] | None:
    """When the first period began, and the last ends."""
    query = sa.select(sa.func.min(series.c.time), sa.func.max(series.c.time))
    query = query.where(series.c.model_id == model_id, series.c.seconds == seconds)
    first, last = connection.execute(query).one()
    return None if first is None else (first, last + seconds)
