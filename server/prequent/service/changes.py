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
from prequent.service.retained import Logged, follow_batches, read_logged, retained_range
from prequent.service.rollback import model_before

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
        retained = await retained_range(host, model)
        if row not in retained:
            raise InvalidInput(f"row {row:,} is older than the rows that the model retains")
        start = max(row - SPAN_ROWS, retained.start)
        stop = min(row + SPAN_ROWS, end_row or model.rows, model.rows)
        found = await read_logged(host, start, stop)
        if model.design.starts_at > (counted_to := max(stop, unscored_rows)):
            model = await model_before(host, counted_to)
    return await reasoner.run(partial(_count, model.design, name, range(start, stop), row, found))


def _count(design: Design, name: str, rows: range, row: int, found: Logged) -> Change:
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
