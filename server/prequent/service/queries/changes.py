"""A node's retained rows before a change, against those after it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from prequent.alerts.tracker import LOOKS
from prequent.diagnosis.contrasts import Contrasts, contrast
from prequent.encoding.design import Design
from prequent.errors import InvalidInput, NotFound, quoted
from prequent.service.ingest.host import Host
from prequent.service.ingest.rollback import model_before
from prequent.service.queries.query_threads import QueryThreads
from prequent.service.rows.retained import (
    Logged,
    follow_batches,
    picked,
    read_logged,
    retained_range,
)
from prequent.store.alerts import rows_after
from prequent.store.schema import alerts

SPAN_ROWS = 10_000


@dataclass(frozen=True)
class Change:
    states: Sequence[str]
    parents: Sequence[str]
    rows: range
    found: Contrasts


async def span_of_alert(host: Host, alert_id: int) -> tuple[str, int, int]:
    """Its node, and the `row` and `end_row` of the rows that its verdict rests on."""
    query = partial(rows_after, alerts, host.record.id, 0, 1, [alerts.c.id == alert_id])
    for alert in await host.store.read(query):
        return alert["node"], alert["changed_at"], alert["raised_at"] + LOOKS[-1] + 1
    raise NotFound(f"the model {quoted(host.record.name)} has no alert {alert_id}")


async def read_change(
    threads: QueryThreads, host: Host, name: str, row: int, end_row: int | None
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
    return await threads.run(partial(_count, model.design, name, range(start, stop), row, found))


def _count(design: Design, name: str, rows: range, row: int, found: Logged) -> Change:
    graph, node = design.graph, design.graph.node(name)
    if name not in design.columns:
        raise InvalidInput(f"{quoted(name)} is only ever a parent, so it has no table to change")
    batches = [batch for _, batch in picked(found, np.arange(rows.start, rows.stop))]
    codes = follow_batches(design, batches, len(rows)).codes
    parents = [graph.names[parent] for parent in graph.parents[node]]
    found_there = contrast(graph, node, codes, row - rows.start)
    return Change(graph.variables[node].states, parents, rows, found_there)
