"""Attached detectors: how far each has come, and the strangest rows that it has kept."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import sqlalchemy as sa

from prequent.store.schema import detectors, log, models, snapshots, strange_rows


@dataclass(frozen=True)
class Progress:
    model_id: int
    name: str
    settings: Mapping[str, Any]
    first_row: int
    fitted_at: int
    """The present fit knows only the rows before this one."""
    next_row: int
    rows_scored: int = 0
    error: str = ""


def followed_models(owner: int | None, connection: sa.Connection) -> Sequence[str]:
    """The owner's models that have a detector attached."""
    query = sa.select(models.c.name).join_from(detectors, models).distinct()
    return connection.scalars(
        query.where(models.c.name.is_not(None), models.c.owner == owner)
    ).all()


def of_model(model_id: int, connection: sa.Connection) -> list[Progress]:
    query = detectors.select().filter_by(model_id=model_id).order_by(detectors.c.name)
    return [Progress(*columns) for columns in connection.execute(query)]


def has_row(model_id: int, row: int, connection: sa.Connection) -> bool:
    """Whether the row has come, though it may have left the log since."""

    def rows_in(table: sa.Table) -> int:
        query = sa.select(table.c.rows_after).filter_by(model_id=model_id)
        return connection.scalar(query.order_by(table.c.position.desc()).limit(1)) or 0

    return (rows_in(log) or rows_in(snapshots)) > row


def add(progress: Progress, connection: sa.Connection) -> None:
    connection.execute(detectors.insert(), asdict(progress))


def remove(model_id: int, name: str, connection: sa.Connection) -> None:
    connection.execute(strange_rows.delete().filter_by(model_id=model_id, detector=name))
    connection.execute(detectors.delete().filter_by(model_id=model_id, name=name))


def ranks(progress: Progress, connection: sa.Connection) -> list[tuple[int, float, float]]:
    """The number, score and tail probability of each row that is kept."""
    query = sa.select(strange_rows.c.row_number, strange_rows.c.score, strange_rows.c.tail)
    return [tuple(row) for row in connection.execute(query.where(_kept_by(progress)))]


def advance(
    progress: Progress,
    added: Sequence[Mapping[str, Any]],
    dropped: Sequence[int],
    connection: sa.Connection,
) -> None:
    """The cursor and the rows change together, so that no row is judged twice or never."""
    update = detectors.update().filter_by(model_id=progress.model_id, name=progress.name)
    connection.execute(update.values(asdict(progress)))
    if dropped:
        is_dropped = strange_rows.c.row_number.in_(dropped)
        connection.execute(strange_rows.delete().where(_kept_by(progress), is_dropped))
    if added:
        owned = strange_rows.insert().values(model_id=progress.model_id, detector=progress.name)
        connection.execute(owned, added)


def strangest(progress: Progress, count: int, connection: sa.Connection) -> Sequence[sa.Row[Any]]:
    order = (strange_rows.c.tail, strange_rows.c.score.desc(), strange_rows.c.row_number.desc())
    query = strange_rows.select().where(_kept_by(progress)).order_by(*order)
    return connection.execute(query.limit(count)).all()


def _kept_by(progress: Progress) -> sa.ColumnElement[bool]:
    columns = strange_rows.c
    return (columns.model_id == progress.model_id) & (columns.detector == progress.name)
