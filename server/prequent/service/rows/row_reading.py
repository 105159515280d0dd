"""Choose some of a model's retained rows, and read their raw values a page at a time."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from prequent.encoding.batch import Batch
from prequent.encoding.columns import Coder
from prequent.encoding.design import Design
from prequent.encoding.ignored import Ignored
from prequent.encoding.kinds import infer_column
from prequent.errors import InvalidInput, NotFound, check_range, quoted, suggestion
from prequent.model.model import Model
from prequent.network.compiled import Integers
from prequent.service.ingest.host import Host
from prequent.service.rows.retained import Logged, picked, read_logged, retained_range

_LAST_ROW = 2**62
_GOLDEN_STEP = np.uint64(0x9E3779B97F4A7C15)
"""2**64 over the golden ratio."""

Page = Sequence[tuple[Integers, Batch]]
"""Batches, each with the numbers of its rows."""


@dataclass(frozen=True)
class Choice:
    columns: Sequence[str] = ()
    first_row: int = 0
    end_row: int = _LAST_ROW
    most_rows: int = _LAST_ROW
    with_times: bool = False

    def __post_init__(self) -> None:
        check_range("first_row", self.first_row, 0, _LAST_ROW)
        check_range("end_row", self.end_row, self.first_row, _LAST_ROW)
        check_range("most_rows", self.most_rows, 1, _LAST_ROW)
        if len(set(self.columns)) < len(self.columns):
            raise InvalidInput("a column is named twice")


@dataclass(frozen=True)
class Chosen:
    coders: dict[str, Coder | None]
    """None for a column that is not a node."""
    retained: range
    span: range
    wanted: Integers
    logged: Logged
    is_warming_up: bool
    ignore: Sequence[str]
    timed_by: Design | None
    """What reads the rows' times, if they are wanted."""

    def pages(self, most_rows: int) -> Iterator[Page]:
        """Only the chosen columns are decoded, once, and in no entry that lacks a wanted row."""
        page, rows_left = [], most_rows
        columns = set(self.coders)
        if design := self.timed_by:
            columns.update(filter(None, (design.time, design.time_of_day)))
        for numbers, batch in picked(self.logged, self.wanted, columns, self.ignore):
            start = 0
            while start < batch.size:
                stop = min(start + rows_left, batch.size)
                page.append((numbers[start:stop], batch.slice(start, stop)))
                rows_left, start = rows_left - (stop - start), stop
                if not rows_left:
                    yield page
                    page, rows_left = [], most_rows
        if page:
            yield page


async def choose(host: Host, choice: Choice) -> Chosen:
    with host.upkeep.keeping_rows():
        model = (await host.view()).model
        coders = await asyncio.to_thread(_coders, model, choice.columns)
        retained = await retained_range(host, model)
        span = range(max(choice.first_row, retained.start), min(choice.end_row, retained.stop))
        wanted = await asyncio.to_thread(spread, span, choice.most_rows)
        logged = await read_logged(host, int(wanted[0]), int(wanted[-1]) + 1) if span else []
    timed_by = model.design if choice.with_times and model.design.time else None
    is_warming_up = model.warmup is not None
    return Chosen(
        coders, retained, span, wanted, logged, is_warming_up, model.spec.ignore, timed_by
    )


def spread(span: range, most: int) -> Integers:
    """The rows whose multiples of the golden ratio have the least fractions.

    The gaps between them have at most three lengths. Unlike every nth row, they keep step with no
    daily or weekly cycle, and stay the same as the span moves.
    """
    numbers = np.arange(span.start, span.stop)
    if len(numbers) <= most:
        return numbers
    fractions = numbers.astype(np.uint64) * _GOLDEN_STEP
    return np.sort(numbers[np.argpartition(fractions, most)[:most]])


def _coders(model: Model, names: Sequence[str]) -> dict[str, Coder | None]:
    design, spec = model.design, model.spec
    known: dict[str, Coder | None] = {coder.name: coder for coder in design.coders}
    known |= dict.fromkeys(design.ignored)
    unsettled = {} if model.warmup is None else model.warmup.batch.columns
    unsettled = {name: column for name, column in unsettled.items() if name not in known}
    ignored = Ignored(spec.ignore)
    offered = dict.fromkeys(name for name in (*known, *unsettled) if name not in ignored)
    for name in names:
        if name in ignored:
            raise InvalidInput(f"{quoted(name)} is named in `ignore`, so it is not read")
        if name not in offered:
            raise NotFound(f"the rows have no column {quoted(name)}{suggestion(name, offered)}")

    def coder(name: str) -> Coder | None:
        if name in known:
            return known[name]
        guess = infer_column(name, unsettled[name], spec.kind_of(name))
        return None if isinstance(guess, str) else guess

    return {name: coder(name) for name in names or offered}
