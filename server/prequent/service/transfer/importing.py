"""Make a model from a `.prequent` file, none of which is trusted."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Sequence
from functools import partial
from itertools import accumulate
from operator import itemgetter
from typing import IO

from google.protobuf.message import DecodeError

from prequent.encoding import encoder
from prequent.encoding.encoder import Screening
from prequent.errors import InvalidInput, LimitExceeded
from prequent.model import warmup
from prequent.model.model import Model
from prequent.model.state import snapshot
from prequent.service.ingest import entries, ignoring
from prequent.service.ingest.host import Host
from prequent.service.rows.older import MOST_CARRIED
from prequent.service.service import Service
from prequent.service.transfer import archive, archive_records
from prequent.state.fields import require
from prequent.store import schema
from prequent.store.catalog import Contents
from prequent_client.v1 import rows_pb2

ROOM_BESIDE_ROWS = 512 << 20
"""How far a file may pass the cap on a model's log, for its state and alerts."""


def largest_import(service: Service) -> int:
    return service.caps.model + ROOM_BESIDE_ROWS


async def import_model(
    service: Service, name: str, request_id: str, pieces: AsyncIterator[bytes]
) -> Host:
    size, most = 0, largest_import(service)
    with tempfile.TemporaryFile() as file:
        # Read to the end before any refusal: a client that is still writing can lose the reason.
        async for piece in pieces:
            if (size := size + len(piece)) <= most:
                await asyncio.to_thread(file.write, piece)
        if size > most:
            raise LimitExceeded(
                f"the file has {size:,} bytes, and this server imports up to {most:,}; "
                "raise its --retain-model-mb"
            )
        async with service.importing:
            return await service.create_from(name, request_id, partial(_contents, file))


def _contents(file: IO[bytes]) -> Contents:
    try:
        found = archive.read(file)
        model = snapshot.load_untrusted(found.state)
        state, rows = snapshot.dump(model), model.rows
        sizes = [_check_rows(model, payload) for payload in found.rows]
        require(sum(sizes) <= model.rows, "it holds more rows than its model has seen")
        older = _checked_older(found.older, model, model.rows - sum(sizes))
        tables = archive_records.to_tables(found, model)
    except InvalidInput as error:
        raise type(error)(f"the file cannot be imported: {error}") from None
    ends = list(accumulate(sizes, initial=model.rows - sum(sizes)))[1:]
    payloads = [ignoring.scrub(payload, model.spec.ignore) for payload in found.rows]
    logged = [(end, entries.ROWS, payload) for end, payload in zip(ends, payloads, strict=True)]
    logged += [(row, entries.OLDER, payload) for row, payload in older]
    log = [
        {"position": position, "kind": kind, "rows_after": end, "payload": payload}
        for position, (end, kind, payload) in enumerate(sorted(logged, key=itemgetter(0)), 1)
    ]
    position = 0 if model.warmup else len(log) + 1
    return Contents(state, position, rows, {schema.log: log, **tables})


def _checked_older(
    older: Sequence[tuple[int, bytes]], model: Model, first_row: int
) -> list[tuple[int, bytes]]:
    require(len(older) <= MOST_CARRIED, f"it holds over {MOST_CARRIED} older states")
    checked = []
    for row, state in older:
        earlier = snapshot.load_untrusted(state)
        require(
            not (model.warmup or earlier.warmup)
            and earlier.spec == model.spec
            and max(first_row, earlier.rows) <= row < model.rows,
            f"its state before row {row:,} does not belong to its model and rows",
        )
        checked.append((row, snapshot.dump(earlier)))
        first_row = row + 1
    return checked


def _check_rows(model: Model, payload: bytes) -> int:
    """Check an entry as any batch is checked, and count its rows. A warm-up also takes them."""
    try:
        batch = entries.to_batch_for(model, rows_pb2.Rows.FromString(payload), Screening())
    except DecodeError:
        raise InvalidInput("some of its rows are not a valid Rows message") from None
    require(batch.size > 0, "it holds a batch of no rows")
    if model.warmup:
        require(model.rows + batch.size < model.spec.options.warmup, "its warm-up is overfull")
        model.replay(warmup.screen(model.spec, batch, Screening()).batch)
    else:
        encoder.to_codes(model.design, batch)
    return batch.size
