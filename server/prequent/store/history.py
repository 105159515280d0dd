"""The copy of the monitors' history that other tools can chart."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import sqlalchemy as sa

from prequent.store.schema import monitor_history
from prequent.store.store import Session, Store

_ROWS_PER_WRITE = 2_000


async def synchronise(
    store: Store,
    session: Session,
    model_id: int,
    marks: Collection[int],
    nodes: int,
    rows_at: Callable[[int], list[dict[str, Any]]],
) -> None:
    """Make the stored points those at `marks`. `rows_at` gives one point's SQL rows."""
    of_model = monitor_history.c.model_id == model_id
    query = sa.select(monitor_history.c.rows_after).where(of_model, monitor_history.c.node == "")
    stored = await store.read(lambda connection: set(connection.scalars(query)))

    def update(changed: list[int], connection: sa.Connection) -> None:
        connection.execute(
            monitor_history.delete().where(of_model, monitor_history.c.rows_after.in_(changed))
        )
        if rows := [row for mark in changed if mark not in stored for row in rows_at(mark)]:
            connection.execute(monitor_history.insert().values(model_id=model_id), rows)

    changed, step = sorted(stored.symmetric_difference(marks)), max(_ROWS_PER_WRITE // nodes, 1)
    for start in range(0, len(changed), step):
        await store.write(partial(update, changed[start : start + step]), session)
