"""Pagers' pages, and what sinks' receivers refused. Each function takes the connection last."""

import time
from collections.abc import Collection
from typing import Any

import sqlalchemy as sa

from prequent.store.schema import alert_events, models, pages, replicas, sink_refusals

DELETED = "deleted"
WORDLESS: dict[str, Any] = {"summary": "", "node": "", "slice": {}}
"""A page's columns that quote rows, emptied."""
KEPT_REFUSALS = 100

Row = dict[str, Any]


def events_after(model_id: int, cursor: int, connection: sa.Connection) -> list[Row]:
    """Only the columns that decide whether an event raises a page."""
    names = ("sequence", "type", "incident", "state", "muted", "peak_severity", "node", "slice")
    stored = alert_events.c
    query = sa.select(*(stored[name] for name in names)).order_by(stored.sequence)
    return _rows(query.where(stored.model_id == model_id, stored.sequence > cursor), connection)


def of_model(sink: str, model_id: int, connection: sa.Connection) -> list[Row]:
    return _rows(pages.select().filter_by(sink=sink, model=model_id), connection)


def served_by(sink: str, owner: int | None, connection: sa.Connection) -> list[Row]:
    """The pages of an owner's models. Those of deleted models fall to the oldest replica."""
    is_served: sa.ColumnElement[bool] = pages.c.model.in_(
        sa.select(models.c.id).filter_by(owner=owner)
    )
    if owner is None or owner == connection.scalar(sa.select(sa.func.min(replicas.c.epoch))):
        is_served |= pages.c.model.is_(None)
    query = pages.select().where(pages.c.sink == sink, is_served)
    return _rows(query.order_by(pages.c.opened_at, pages.c.incident), connection)


def add(page: Row, connection: sa.Connection) -> None:
    connection.execute(pages.insert(), page)


def revise(page: Row, connection: sa.Connection) -> None:
    """`sent` is left to whoever is sending the page."""
    update = pages.update().filter_by(sink=page["sink"], key=page["key"])
    connection.execute(update.values({name: page[name] for name in page.keys() - {"sent"}}))


def note_sent(sink: str, key: str, sent: Row, connection: sa.Connection) -> None:
    connection.execute(pages.update().filter_by(sink=sink, key=key).values(sent=sent))


def forget(sink: str, keys: Collection[str], connection: sa.Connection) -> None:
    connection.execute(pages.delete().where(pages.c.sink == sink, pages.c.key.in_(keys)))


def end_with_model(model_id: int, connection: sa.Connection) -> None:
    """Keep of a deleted model's pages only what it takes to resolve them."""
    update, now = pages.update().filter_by(model=model_id), time.time()
    ended_at = sa.case((pages.c.opened_at > now, pages.c.opened_at), else_=now)
    is_open = pages.c.ended_at.is_(None)
    is_unsent = pages.c.sent.is_(None)
    connection.execute(update.where(is_open | is_unsent).values(ended_at=ended_at, outcome=DELETED))
    connection.execute(update.values(model=None, **WORDLESS))


def count_open(connection: sa.Connection) -> dict[str, int]:
    query = sa.select(pages.c.sink, sa.func.count()).where(pages.c.ended_at.is_(None))
    return dict(connection.execute(query.group_by(pages.c.sink)).all())


def note_refusal(refusal: Row, connection: sa.Connection) -> None:
    """It takes the place of an earlier record of the same, and of the sink's oldest."""
    stored = sink_refusals.c
    of_sink = stored.sink == refusal["sink"]
    connection.execute(sink_refusals.delete().where(of_sink, stored.key == refusal["key"]))
    connection.execute(sink_refusals.insert(), refusal)
    newest = sa.select(stored.key).where(of_sink).order_by(stored.created_at.desc())
    kept = connection.scalars(newest.limit(KEPT_REFUSALS)).all()
    connection.execute(sink_refusals.delete().where(of_sink, stored.key.not_in(kept)))


def refusals(connection: sa.Connection) -> list[Row]:
    return _rows(sink_refusals.select().order_by(sink_refusals.c.created_at), connection)


def _rows(query: sa.Select[Any], connection: sa.Connection) -> list[Row]:
    return [row._asdict() for row in connection.execute(query)]
