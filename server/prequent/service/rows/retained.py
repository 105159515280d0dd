"""A model's retained rows: the last `retain_rows` that its log holds."""

import asyncio
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from prequent.encoding import encoder
from prequent.encoding.batch import Batch, concatenate
from prequent.encoding.design import Design
from prequent.encoding.ignored import Ignored
from prequent.encoding.lags import Context
from prequent.encoding.nested import without_ignored
from prequent.errors import LimitExceeded, StoreError
from prequent.model.model import Model
from prequent.network.compiled import Codes, Floats, Integers
from prequent.service.ingest import entries
from prequent.service.ingest.host import Host, View
from prequent.store import queries

MAX_CODED_CELLS = 500_000_000

Logged = Sequence[tuple[int, bytes]]
"""Entries of rows: the model's row count after each, and its payload."""


@dataclass(frozen=True)
class Retained:
    """The rows from `first_row` to the last that `view` has learned. Decode them on a thread."""

    view: View
    first_row: int
    payloads: Sequence[bytes]
    """Serialised `Rows` messages, which hold exactly these rows."""

    @property
    def model(self) -> Model:
        return self.view.model

    @property
    def size(self) -> int:
        return self.model.rows - self.first_row

    @property
    def is_kept(self) -> NDArray[np.bool_]:
        """False for the rows that a rollback unlearned."""
        return self.model.is_kept(np.arange(self.first_row, self.model.rows))

    def batches(self, only: Container[str] | None = None) -> Iterator[Batch]:
        """Without what `ignore` names. With `only`, other columns may be absent too."""
        left, ignored = self.size, Ignored(self.model.spec.ignore)
        for payload in self.payloads:
            batch = entries.to_rows(payload, only)
            if (left := left - batch.size) < 0:
                break
            yield without_ignored(batch, ignored)
        if left:
            raise StoreError("the model's log is damaged: its entries do not add up to its rows")

    def batch(self) -> Batch:
        return concatenate(list(self.batches()))

    def kept_batch(self) -> Batch:
        batch, is_kept = self.batch(), self.is_kept
        return batch if is_kept.all() else batch.take(np.flatnonzero(is_kept))

    def coded(self) -> tuple[Codes, Floats, Floats]:
        return self.followed()[:3]

    def followed(self) -> "CodedRows":
        return follow_batches(self.model.design, self.batches(), self.size)


class CodedRows(NamedTuple):
    codes: Codes
    """Nodes by rows. A set cell has `SET` added."""
    weights: Floats
    times: Floats
    slots: Integers
    """In a hidden Markov model, what tells the rows' keys apart. Otherwise empty."""


def code_batches(
    design: Design, batches: Iterable[Batch], size: int
) -> tuple[Codes, Floats, Floats]:
    """As `follow_batches`, for a caller that has no use for the slots."""
    return follow_batches(design, batches, size)[:3]


def follow_batches(design: Design, batches: Iterable[Batch], size: int) -> CodedRows:
    """Rows that were accepted, read as the first of a stream."""
    if (nodes := len(design.variables)) * size > MAX_CODED_CELLS:
        raise LimitExceeded(
            f"the {size:,} rows by {nodes:,} columns are over the limit of "
            f"{MAX_CODED_CELLS:,} cells; use a model with a smaller `retain_rows`"
        )
    codes, weights, start = np.empty((nodes, size), np.int16), np.ones(size), 0
    context = Context(design)
    times, slots = np.full(size, np.nan), np.empty(size if design.chain else 0, np.int64)
    for batch in batches:
        span = slice(start, start + batch.size)
        start = span.stop
        # Not `Model.encode`: it would refuse the text that a warm-up let into a number column.
        columns = encoder.settled_codes(design, batch)
        followed = context.follow(design, batch, columns, span.start)
        codes[:, span], slots[span] = followed.codes, followed.slots
        times[span] = np.nan if followed.times is None else followed.times
        if batch.weights is not None:
            weights[span] = batch.weights
    return CodedRows(codes, weights, times, slots)


async def read_logged(host: Host, start: int, stop: int) -> Logged:
    query = partial(queries.rows_between, host.record.id, entries.ROWS, start, stop)
    found = await host.store.read(query) if start < stop else []
    host.check_open()  # a deletion may have taken rows from under the query
    return found


def picked(
    logged: Logged, wanted: Integers, only: Container[str] | None = None, ignore: Iterable[str] = ()
) -> Iterator[tuple[Integers, Batch]]:
    """Those of the wanted rows that the entries hold, a batch at a time, with their numbers.

    Whoever gives out raw values passes the model's `ignore`, which may be newer than the entries.
    """
    done, ignored = 0, Ignored(ignore)
    for rows_after, payload in logged:
        if (stop := int(np.searchsorted(wanted, rows_after))) > done:
            batch = without_ignored(entries.to_rows(payload, only), ignored)
            first_row = rows_after - batch.size
            numbers = wanted[done:stop][wanted[done:stop] >= first_row]
            if len(numbers):
                yield (
                    numbers,
                    batch if len(numbers) == batch.size else batch.take(numbers - first_row),
                )
        done = stop


def first_logged_row(logged: Logged) -> int:
    rows_after, payload = logged[0]
    return rows_after - entries.to_rows(payload, only=()).size


def _first_of_last(model: Model, most_rows: int = 2**62) -> int:
    """A warm-up's rows are all there, whatever `retain_rows` is."""
    wanted = min(model.spec.options.retain_rows, most_rows)
    return 0 if model.warmup else max(model.rows - wanted, 0)


async def retained_range(host: Host, model: Model) -> range:
    """The byte caps may have left fewer rows than `retain_rows`."""
    await host.upkeep.finish()  # a trim under way may yet take some of them
    start = _first_of_last(model)
    if start == model.rows or not (oldest := await read_logged(host, start, start + 1)):
        return range(model.rows, model.rows)
    first_row = await asyncio.to_thread(first_logged_row, oldest)
    return range(min(max(start, first_row), model.rows), model.rows)


async def read_retained(host: Host, most_rows: int = 2**62, view: View | None = None) -> Retained:
    """A committed state and its rows.

    Whoever brings a `view` must have been keeping the rows since before it was taken.
    """
    with host.upkeep.keeping_rows():
        view = view or await host.view()
        start = _first_of_last(view.model, most_rows)
        found = await read_logged(host, start, view.model.rows)
    return await asyncio.to_thread(_cut, view, start, found)


def _cut(view: View, start: int, found: Logged) -> Retained:
    """Entries end where batches did, or were merged, so the first and last may reach too far."""
    first_row = stop = view.model.rows
    payloads = []
    for index, (rows_after, payload) in enumerate(found):
        if index == 0 or rows_after > stop:
            batch = entries.to_rows(payload)
            rows_before = rows_after - batch.size
            wanted = np.arange(max(start, rows_before), min(stop, rows_after))
            if not len(wanted):
                break
            first_row = min(first_row, int(wanted[0]))
            if len(wanted) < batch.size:
                _, payload = entries.to_entry(batch.take(wanted - rows_before))
        payloads.append(payload)
    return Retained(view, first_row, payloads)
