"""Read what it takes to run a model again from an earlier row."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from prequent.errors import Unavailable
from prequent.store.queries import log_until, snapshot_before
from prequent.store.schema import log


def covering(
    model_id: int, rows: range, connection: sa.Connection
) -> tuple[bytes, Sequence[sa.Row[Any]]]:
    """The last snapshot before the rows, and the entries from there to their end."""
    _, snapshot = snapshot_before(model_id, rows.start, connection)
    if snapshot is None:
        raise Unavailable("a model was deleted or trimmed while it was being read")
    position, state = snapshot
    # One statement, so that no compaction can fall between two entries.
    later = log.select().where(log.c.model_id == model_id, log.c.position > position)
    return state, log_until(later, rows.stop, connection)
