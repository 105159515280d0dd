"""Know a mended file by its first rows, so that those before the damage are not learned twice.

Reading each file through beforehand would nearly double an upload's cost. So a file that breaks
off leaves a mark: an empty batch, whose producer is named for the rows that the model was given.
Later files are compared with the marks, which expire as idle producers do.
"""

import hashlib
import re
import secrets
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from starlette.concurrency import run_in_threadpool

from prequent.api.http.upload_target import Target
from prequent.errors import InvalidInput
from prequent.store import receipts
from prequent.store.store import Store
from prequent.tabular.batch import Batch
from prequent.tabular.texts import joined
from prequent_client.v1 import rows_pb2

Reading = Callable[[], Iterator[tuple[Batch, Any]]]
"""Gives a file's cleaned batches and their weights, from the start. It blocks."""

_PREFIX = "brokenupload"
_OPENING_ROWS = 1_000
"""These tell most files apart, and are quickly read."""


class _Mark(NamedTuple):
    opening: str
    digest: str
    rows: int
    producer: str


class Marks:
    def __init__(self, store: Store, target: Target, read: Reading) -> None:
        self._store, self._target = store, target
        self._digest = cache(partial(_digest, read))
        self._matched: list[_Mark] = []

    async def rows_given(self) -> int:
        """How many of the file's first rows the model has from a file that broke off."""
        query = partial(receipts.producers_between, self._target.name, _PREFIX, _PREFIX + "z")
        if marks := list(filter(None, map(_mark_of, await self._store.read(query)))):
            self._matched = await run_in_threadpool(lambda: list(filter(self._matches, marks)))
        return max((mark.rows for mark in self._matched), default=0)

    async def leave(self, rows: int) -> None:
        opening = await run_in_threadpool(self._digest, min(rows, _OPENING_ROWS))
        digest = await run_in_threadpool(self._digest, rows)
        # A model's owner remembers producers whose receipts are gone, so no name is used twice.
        producer = f"{_PREFIX}0.{opening}.{digest}.{rows}.{secrets.token_hex(8)}"
        request = rows_pb2.ObserveRequest(
            model=self._target.resource, producer_id=producer, sequence=1
        )
        await self._target.call("Observe", request)

    async def clear(self) -> None:
        """Drop those that the file matched, now that it has gone past them."""
        for *_, producer in self._matched:
            names = (self._target.name, producer, producer)
            await self._store.write(partial(receipts.delete_producers_between, *names))

    def _matches(self, mark: _Mark) -> bool:
        opens_alike = self._digest(min(mark.rows, _OPENING_ROWS)) == mark.opening
        return opens_alike and self._digest(mark.rows) == mark.digest


def _mark_of(producer: str) -> _Mark | None:
    """None for a client's producer that only begins like a mark."""
    found = re.fullmatch(rf"{_PREFIX}0\.(\w+)\.(\w+)\.([0-9]{{1,18}})\.\w+", producer)
    return _Mark(found[1], found[2], int(found[3]), producer) if found else None


def _digest(read: Reading, rows: int) -> str:
    """Of the first rows, wherever their batches are cut, or of all that can be read."""
    digest = hashlib.sha256()
    with suppress(InvalidInput):
        for batch, weights in read():
            columns = [batch.columns[name] for name in sorted(batch.columns)]
            if weights is not None:
                columns.append(pa.array(weights))
            texts = [column[:rows].cast(pa.string()).fill_null("") for column in columns]
            digest.update(joined(pc.binary_join_element_wise(*texts, "\n", "\0")))
            if (rows := rows - len(batch.lines)) <= 0:
                break
    return digest.hexdigest()[:24]
