"""A node's retained rows before a change, against those after it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from prequent.errors import InvalidInput, quoted
from prequent.learning.contrasts import Contrasts, contrast
from prequent.learning.design import Design
from prequent.service import entries
from prequent.service.host import Host
from prequent.service.reasoner import Reasoner
from prequent.service.retained import follow_batches
from prequent.service.rollback import model_before
from prequent.store import queries

SPAN_ROWS = 10_000


@dataclass(frozen=True)
class Change:
    states: Sequence[str]
    parents: Sequence[str]
    rows: range
    found: Contrasts


async def read_change(
    reasoner: Reasoner, host: Host, name: str, row: int, end_row: int | None
) -> Change:
    with host.upkeep.keeping_rows():
        model = (await host.view()).model
        unscored_rows = model.learner.unscored_rows
        if not 0 <= row < model.rows:
            raise InvalidInput(f"row is {row:,}, but the model has only {model.rows:,} rows")
        if end_row is not None and end_row <= row:
            raise InvalidInput(f"end_row is {end_row:,}, but must come after row {row:,}")
        oldest = max(model.rows - model.spec.options.retain_rows, 0)
        start = max(row - SPAN_ROWS, oldest)
        stop = min(row + SPAN_ROWS, end_row or model.rows, model.rows)
        query = partial(queries.rows_between, host.record.id, entries.ROWS, start, stop)
        found = await host.store.read(query) if row >= oldest else []
        host.check_open()
        if found:  # the byte caps can leave fewer than `retain_rows`
            start = max(start, found[0][0] - await reasoner.run(partial(_size, found[0][1])))
        if not found or start > row:
            raise InvalidInput(f"row {row:,} is older than the rows that the model retains")
        if model.design.starts_at > (counted_to := max(stop, unscored_rows)):
            model = await model_before(host, counted_to)
    return await reasoner.run(partial(_count, model.design, name, range(start, stop), row, found))


def _size(payload: bytes) -> int:
    return entries.to_rows(payload).size


def _count(
    design: Design, name: str, rows: range, row: int, found: Sequence[tuple[int, bytes]]
) -> Change:
    graph, node = design.graph, design.graph.node(name)
    if name not in design.columns:
        raise InvalidInput(f"{quoted(name)} is only ever a parent, so it has no table to change")
    batches = []
    for rows_after, payload in found:
        batch = entries.to_rows(payload)
        first = rows_after - batch.size
        batches.append(batch.slice(max(rows.start - first, 0), min(rows.stop - first, batch.size)))
    codes = follow_batches(design, batches, len(rows)).codes
    parents = [graph.names[parent] for parent in graph.parents[node]]
    found_there = contrast(graph, node, codes, row - rows.start)
    return Change(graph.variables[node].states, parents, rows, found_there)
