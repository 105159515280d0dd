"""Take a model's tables and graph back to how they stood before some row.

Previous values go on from the latest rows, and EM skips the rows that were undone.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from prequent.encoding.batch import Batch
from prequent.errors import InvalidInput, Unavailable
from prequent.model.amending import as_if_under
from prequent.model.events import Rollback
from prequent.model.model import Model
from prequent.model.state import snapshot
from prequent.service.ingest import entries
from prequent.service.ingest.host import Host
from prequent.service.ingest.working_state import WorkingState
from prequent.store import queries
from prequent.store.store import Inserts


@dataclass
class Replay:
    """Where a replay stands, so that one to a later row can go on from there, with this model."""

    model: Model | None = None
    position: int = -1
    """Of the last entry that the model has in full."""


async def roll_back(host: Host, to_row: int) -> None:
    """The past is replayed beside ingest, which waits only while the result is put in place."""

    async def apply(state: WorkingState) -> tuple[bool, Inserts]:
        if state.model.undone != undone or state.model.spec != event.earlier.spec:
            return False, ()  # another change came first, and this one must not undo it
        return True, await state.apply(event)

    is_applied = False
    while not is_applied:
        undone = (await host.view()).model.undone
        event = Rollback(await kept_before(host, to_row))
        is_applied = await host.submit(apply)


async def kept_before(
    host: Host, row: int, *, with_changes: bool = False, replay: Replay | None = None
) -> Model:
    """The model before a row, or before an earlier one if a rollback unlearned those between."""
    with host.upkeep.keeping_rows():
        model, position = await model_before(host, row, with_changes=with_changes, replay=replay), 0
        since = row + 1 if with_changes else row
        following = partial(queries.next_entry, host.record.id, entries.ROLLBACK, since)
        while entry := await host.store.read(partial(following, position)):
            restored = await asyncio.to_thread(snapshot.load, entry.payload)
            if restored.rows < model.rows or (with_changes and restored.rows == model.rows):
                model = restored
            position = entry.position
    return await asyncio.to_thread(as_if_under, (await host.view()).model.spec, model)


async def model_before(
    host: Host, row: int, *, with_changes: bool = False, replay: Replay | None = None
) -> Model:
    """`with_changes` takes in a new graph, a fit or a rollback that came just before the row,
    which must then be in the log.
    """
    with host.upkeep.keeping_rows():
        await host.upkeep.finish()
        now = (await host.view()).model
        oldest, found = await host.store.read(partial(queries.snapshot_before, host.record.id, row))
        first = max(oldest, now.learner.unscored_rows)
        if found is None or not first <= row <= now.rows:
            raise InvalidInput(
                f"to_row is {row:,}, but its rows reach only from {first:,} to {now.rows:,}"
            )
        # A deletion may take entries from under the replay. A cancellation must stay one.
        try:
            model = await _replayed_to(host, found, row, with_changes, replay or Replay())
        except Exception:
            host.check_open()
            raise
        host.check_open()
        return model


async def _replayed_to(
    host: Host, start: tuple[int, bytes], row: int, with_changes: bool, replay: Replay
) -> Model:
    """`start` is a snapshot's position and data."""
    (position, data), model = start, replay.model
    if model is None or replay.position < position:
        model = await asyncio.to_thread(snapshot.load, data)
    else:
        position = replay.position
    replay.model = None  # if this fails, it leaves nothing to go on from
    while model.rows < row or model.warmup or with_changes:
        if not (
            page := await host.store.read(partial(queries.log_after, host.record.id, position))
        ):
            raise Unavailable("the model's log changed while it was read")
        if whole := await asyncio.to_thread(_replay, model, page, row, with_changes):
            position = page[whole - 1].position
        with_changes = with_changes and page[-1].rows_after <= row
    replay.model, replay.position = model, position
    return model


def _replay(model: Model, page: Sequence[Any], row: int, with_changes: bool) -> int:
    """Returns how many of the entries the model now has in full."""
    for index, entry in enumerate(page):
        is_change = with_changes and entry.kind != entries.ROWS and entry.rows_after == row
        if model.rows == row and not (model.warmup or is_change):
            return index
        event = entries.to_event(entry.kind, entry.payload)
        if isinstance(event, Batch):
            # Compaction may have merged this entry with some that were read already.
            first_row = entry.rows_after - event.size
            event = event.slice(model.rows - first_row, min(row - first_row, event.size))
        model.replay(event)
        if isinstance(event, Batch) and model.rows == row < entry.rows_after and not model.warmup:
            return index
    return len(page)
