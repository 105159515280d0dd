"""Sort the rows of files that cover the same times, through a temporary file.

Each batch is sorted and cut into pages. The pages are then read in the order of their first rows,
so that only one page of each batch that spans the present moment is in memory.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from prequent.tabular.base import Source
from prequent.tabular.batch import Batch
from prequent.tabular.spool import Spool, spooling

_PAGE_CELLS, _FEWEST_PAGE_ROWS = 10_000, 64
_BATCH_CELLS = 500_000
_TIME, _TURN = "\0time", "\0turn"

Key = tuple[float, int]
"""A row's time, and its turn among all rows, which settles ties."""


def interleaved(
    batches: Iterable[Batch], seconds_of: Callable[[Batch], NDArray[np.float64]], source: Source
) -> Iterator[Batch]:
    """A row that has no time stays behind the row before it."""
    with spooling() as spool:
        firsts, rows, latest = list[Key](), 0, -np.inf
        for batch in batches:
            if batch.malformed:
                yield Batch({}, [], batch.malformed)
            if not batch.lines:
                continue
            known = pa.array(seconds_of(batch), from_pandas=True)
            times = pc.fill_null_backward(pc.fill_null_forward(known)).fill_null(latest)
            turns = pa.array(np.arange(rows, rows := rows + len(times)))
            latest = times[-1].as_py()
            keyed = replace(batch, columns=batch.columns | {_TIME: times, _TURN: turns})
            firsts += _add_pages(keyed, spool)
        yield from _merged(spool, firsts, source)


def _add_pages(batch: Batch, spool: Spool) -> Iterator[Key]:
    size = max(_PAGE_CELLS // len(batch.columns), _FEWEST_PAGE_ROWS)
    order = np.argsort(batch.columns[_TIME].to_numpy(), kind="stable")
    batch = batch.take(order)
    for start in range(0, len(order), size):
        page = {name: cells[start : start + size] for name, cells in batch.columns.items()}
        spool.add(Batch(page, batch.lines[start : start + size]))
        yield page[_TIME][0].as_py(), page[_TURN][0].as_py()


def _merged(spool: Spool, firsts: list[Key], source: Source) -> Iterator[Batch]:
    pages = sorted(range(len(firsts)), key=firsts.__getitem__)
    held, new_cells = list[Batch](), 0
    for done, page in enumerate(pages, 1):
        held.append(read := spool.read(page))
        new_cells += len(read.lines) * len(read.columns)
        if new_cells < _BATCH_CELLS and done < len(pages):
            continue
        time, turn = firsts[pages[done]] if done < len(pages) else (np.inf, 0)
        rows = Batch.joined(held)
        times, turns = (rows.columns[name].to_numpy() for name in (_TIME, _TURN))
        order = np.lexsort((turns, times))
        due = np.count_nonzero((times < time) | ((times == time) & (turns < turn)))
        held, new_cells = [rows.take(order[due:])] if due < len(order) else [], 0
        source.share = done / len(pages)
        yield rows.without({_TIME, _TURN}).take(order[:due])
