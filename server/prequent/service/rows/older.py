"""The model as it stood before a retained row, whose counts a fit by EM builds on.

An import has no snapshot from before its rows. So an export carries that model at each row where
more than rows have changed it, and the import's log keeps those, in entries that recovery never
reaches.
"""

import asyncio
from collections.abc import Iterable
from functools import partial

import numpy as np

from prequent.errors import InvalidInput, StoreError
from prequent.model.amending import as_if_under
from prequent.model.model import Model
from prequent.model.state import snapshot
from prequent.service.ingest import entries
from prequent.service.ingest.host import Host
from prequent.service.ingest.rollback import Replay, kept_before
from prequent.service.rows.retained import Logged, Retained, picked, read_logged
from prequent.store import queries

MOST_CARRIED = 32


async def older_model(host: Host, row: int) -> Model | None:
    """None if it cannot be had, or if a later fit dropped its counts or renamed hidden states."""
    older = await _older(host, row, Replay())
    return await asyncio.to_thread(snapshot.load, older) if isinstance(older, bytes) else older


async def _older(host: Host, row: int, replay: Replay) -> Model | bytes | None:
    """A snapshot, if an import brought one for this very row."""
    later_fit = partial(queries.next_entry, host.record.id, entries.COUNTS, row + 1, 0)
    if await host.store.read(later_fit):
        return None
    try:
        oldest = await host.store.read(partial(queries.first_snapshot_rows, host.record.id))
        if row < oldest:
            return await _imported(host, row)
        return await kept_before(host, row, with_changes=True, replay=replay)
    except InvalidInput:  # the row is in the warm-up
        return None


async def _imported(host: Host, row: int) -> Model | bytes | None:
    entry = await host.store.read(partial(queries.last_entry, host.record.id, entries.OLDER, row))
    if entry is None:
        return None
    model, spec = (
        await asyncio.to_thread(snapshot.load, entry.payload),
        (await host.view()).model.spec,
    )
    if entry.rows_after == row and model.spec == spec:
        return bytes(entry.payload)
    model = await asyncio.to_thread(as_if_under, spec, model)
    if model.rows == entry.rows_after:  # otherwise a rollback unlearned the rows from there on
        await asyncio.to_thread(_learn, model, await read_logged(host, model.rows, row), row)
    return model


def _learn(model: Model, logged: Logged, stop: int) -> None:
    for _, batch in picked(logged, np.arange(model.rows, stop)):
        model.replay(batch)


async def to_carry(
    host: Host, retained: Retained, version_starts: Iterable[int], most_bytes: int
) -> list[tuple[int, bytes]]:
    """Snapshots for an export, each with the first row that it serves.

    Where not all fit, the latest are taken. The caller must have been keeping the rows.
    """
    model, first_row = retained.model, retained.first_row
    if model.warmup:
        return []
    kinds = (entries.COUNTS, entries.COUNTS_ON_OLDER, entries.ROLLBACK, entries.OLDER)
    turns = {
        first_row,
        model.learner.unscored_rows,
        await host.store.read(partial(queries.first_snapshot_rows, host.record.id)),
        *await host.store.read(partial(queries.rows_at_entries, host.record.id, kinds)),
        *version_starts,
        *(first + 1 for first, _ in model.undone),
    }
    rows = sorted(row for row in turns if first_row <= row < model.rows)
    carried: list[tuple[int, bytes]] = []
    replay = Replay()
    for row in rows[-MOST_CARRIED:]:
        try:
            older = await _older(host, row, replay)
        except StoreError:  # a damaged past must not keep the present from being saved
            older = None
        if older is None:
            carried.clear()  # an earlier state would be taken to serve this row too
            continue
        state = older if isinstance(older, bytes) else await asyncio.to_thread(_dump, older)
        carried.append((row, state))
        while carried and sum(len(state) for _, state in carried) > most_bytes:
            del carried[0]
    was_rolled_back_meanwhile = (await host.view()).model.undone != model.undone
    return [] if was_rolled_back_meanwhile else carried


def _dump(model: Model) -> bytes:
    model = model.copy()  # the replay goes on with the original
    model.window = None  # only a refit would read these raw rows, which are not retained
    return snapshot.dump(model)
