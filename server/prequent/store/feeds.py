"""How far each feed has come, and what it has set aside."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import sqlalchemy as sa

from prequent.plugin import Position
from prequent.store.schema import feed_positions, feed_set_aside, feeds
from prequent.store.store import Inserts

MOST_SET_ASIDE = MOST_UNKNOWN = 100
MOST_GAPS = 20


@dataclass(frozen=True)
class Progress:
    messages: int = 0
    rows_learned: int = 0
    set_aside: int = 0
    unknown_columns: Mapping[str, str] = field(default_factory=dict)
    habits: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    """Each column's unit, and the counts by which its cells are cleaned."""
    gaps: Sequence[tuple[float, str]] = ()
    """The time and the reason of each of the latest."""
    updated_at: float | None = None


@dataclass(frozen=True)
class SetAside:
    number: int
    part: str
    at_offset: int
    piece: int
    reason: str
    excerpt: str
    created_at: float


def inserts(
    model_id: int,
    feed: str,
    progress: Progress,
    positions: Mapping[str, Position],
    set_aside: Sequence[SetAside],
) -> Inserts:
    """Each row replaces another: what is set aside goes round a ring of slots."""
    key = {"model_id": model_id, "feed": feed}
    return [
        (feeds, key | vars(progress)),
        *(
            (feed_positions, key | {"part": part, "at_offset": at, "generation": g, "mark": mark})
            for part, (at, g, mark) in positions.items()
        ),
        *((feed_set_aside, key | vars(s) | {"slot": s.number % MOST_SET_ASIDE}) for s in set_aside),
    ]


def without(habits: Mapping[str, Sequence[Any]], ignored: Container[str]) -> dict[str, Any]:
    """A column's unit is text from its cells."""
    return {name: habit for name, habit in habits.items() if name not in ignored}


def names(model_id: int, connection: sa.Connection) -> Sequence[str]:
    return connection.scalars(sa.select(feeds.c.feed).filter_by(model_id=model_id)).all()


def standing(
    model_id: int, feed: str, connection: sa.Connection
) -> tuple[Progress, dict[str, Position]]:
    key = {"model_id": model_id, "feed": feed}
    found = connection.execute(_select(feeds, Progress).filter_by(**key)).first()
    query = feed_positions.select().filter_by(**key).order_by(feed_positions.c.part)
    positions = {
        row.part: Position(row.at_offset, row.generation, row.mark)
        for row in connection.execute(query)
    }
    return Progress(*found or ()), positions


def records(model_id: int, connection: sa.Connection) -> list[list[dict[str, Any]]]:
    """All of a model's rows in `feeds`, and in `feed_positions`."""

    def rows_of(table: sa.Table) -> list[dict[str, Any]]:
        query = sa.select(*(column for column in table.c if column.name != "model_id"))
        query = query.filter_by(model_id=model_id).order_by(*table.primary_key)
        return [row._asdict() for row in connection.execute(query)]

    return [rows_of(feeds), rows_of(feed_positions)]


def latest_set_aside(model_id: int, feed: str, connection: sa.Connection) -> list[SetAside]:
    query = _select(feed_set_aside, SetAside).filter_by(model_id=model_id, feed=feed)
    return [SetAside(*row) for row in connection.execute(query.order_by(feed_set_aside.c.number))]


def _select(table: sa.Table, kind: type) -> Any:
    return sa.select(*(table.c[each.name] for each in fields(kind)))
