"""How far each sink has come in each model's alert events."""

from collections.abc import Iterable

import sqlalchemy as sa

from prequent.store.queries import RECORD, ModelRecord
from prequent.store.schema import alert_events, models, sink_cursors


def enrol(sinks: Iterable[str], owner: int | None, connection: sa.Connection) -> None:
    """Start a sink that is new to a model after the model's last event."""
    head = sa.select(sa.func.coalesce(sa.func.max(alert_events.c.sequence), 0))
    head = head.where(alert_events.c.model_id == models.c.id)
    for sink in sinks:
        known = sa.select(sink_cursors.c.model_id).where(sink_cursors.c.sink == sink)
        new = sa.select(models.c.id, sa.literal(sink, sa.Text), head.scalar_subquery())
        new = new.where(models.c.name.is_not(None), models.c.id.not_in(known))
        new = new.where(models.c.owner == owner)
        connection.execute(sink_cursors.insert().from_select(["model_id", "sink", "sequence"], new))


def behind(
    sink: str, owner: int | None, connection: sa.Connection
) -> list[tuple[ModelRecord, int]]:
    """The owner's models with events that the sink has not had, and the last that it has had."""
    has_more = sa.exists().where(
        alert_events.c.model_id == models.c.id, alert_events.c.sequence > sink_cursors.c.sequence
    )
    query = sa.select(*RECORD, sink_cursors.c.sequence).join_from(models, sink_cursors)
    query = query.where(sink_cursors.c.sink == sink, models.c.name.is_not(None), has_more)
    found = connection.execute(query.where(models.c.owner == owner).order_by(models.c.id))
    return [(ModelRecord(*record), sequence) for *record, sequence in found]


def hold(sink: str, model_id: int, owner: int | None, connection: sa.Connection) -> int | None:
    """The cursor, unless the model has been deleted or moved. Neither can be until the commit."""
    query = sa.select(sink_cursors.c.sequence).join_from(models, sink_cursors)
    query = query.where(sink_cursors.c.sink == sink, models.c.id == model_id)
    query = query.where(models.c.name.is_not(None), models.c.owner == owner)
    return connection.execute(query.with_for_update(key_share=True)).scalar_one_or_none()


def advance(sink: str, model_id: int, sequence: int, connection: sa.Connection) -> None:
    """Never back, though a model's former owner may be late with its last deliveries."""
    update = sink_cursors.update().filter_by(model_id=model_id, sink=sink)
    connection.execute(update.where(sink_cursors.c.sequence < sequence).values(sequence=sequence))
