"""Rows before a change against those after it: any retained ones, or an alert's own."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any

from prequent.alerts.alert import OPEN, Alert
from prequent.alerts.tracker import LOOKS
from prequent.encoding.design import Design
from prequent.encoding.ignored import Ignored, IgnoreReason
from prequent.errors import InvalidInput, Unavailable, quoted
from prequent.model.events import Amendment, Rollback
from prequent.model.model import Model
from prequent.model.state import snapshot
from prequent.monitors.finding import VOLUME
from prequent.service.ingest import entries
from prequent.service.ingest.host import Host
from prequent.service.queries.counting import Change, Question, bounded, count
from prequent.service.queries.query_threads import QueryThreads
from prequent.service.rows.retained import first_logged_row, retained_range
from prequent.store import queries
from prequent.store.store import Store

SPAN_ROWS = 10_000
_WIDE_ROWS, _WIDE_CELLS = 100_000, 10_000_000
"""A slice may have few of the rows, and volume is judged over a span of time."""

Run = Callable[[Callable[[], Change]], Awaitable[Change]]


async def read_change(
    threads: QueryThreads, host: Host, name: str, row: int, end_row: int | None
) -> Change:
    with host.upkeep.keeping_rows():
        model = (await host.view()).model
        _ = model.learner  # refuses during the warm-up
        if not 0 <= row < model.rows:
            raise InvalidInput(f"row is {row:,}, but the model has only {model.rows:,} rows")
        if end_row is not None and end_row <= row:
            raise InvalidInput(f"end_row is {end_row:,}, but must come after row {row:,}")
        retained = await retained_range(host, model)
        question = Question(name, row, end_row or model.rows)
        await host.upkeep.finish()
        change = await _read(
            threads.run, host.store, host.record.id, model, question, retained.start
        )
    host.check_open()
    return change


def question_of(alert: Alert) -> Question:
    """The rows up to its last verdict, or to its end if that came sooner."""
    end_row, times = alert.row + LOOKS[-1] + 1, None
    if alert.kind == VOLUME:
        end_row = alert.row  # a silence is found at a row that may never come
    if alert.state != OPEN:
        end_row = min(end_row, alert.revised_at + 1 if alert.ended_at is None else alert.ended_at)
    if alert.kind == VOLUME and alert.changed_time is not None and alert.time is not None:
        end_time = alert.time if alert.ended_time is None else min(alert.time, alert.ended_time)
        if alert.changed_time < end_time:
            times = (alert.changed_time, end_time)
    kind = "" if alert.is_on_node else alert.kind
    end_row = max(end_row, alert.changed_at + (alert.kind != VOLUME))
    return Question(alert.node, alert.changed_at, end_row, alert.where, kind, times)


def first_row_for(question: Question, model: Model) -> int:
    """The oldest row that was retained when its last one came, however much later it is asked."""
    end_row = min(question.end_row, model.rows)
    return max(end_row - model.spec.options.retain_rows, 0)


async def count_for_alert(
    run: Run, store: Store, model_id: int, model: Model, question: Question
) -> Change:
    """The caller keeps the log from being trimmed."""
    _ = model.learner  # refuses during the warm-up
    first_row = first_row_for(question, model)
    return bounded(await _read(run, store, model_id, model, question, first_row))


def first_row_read(question: Question, model: Model) -> int:
    return question.row - _span(question, model.design)


def _span(question: Question, design: Design) -> int:
    if not (question.where or question.kind):
        return SPAN_ROWS
    return max(min(_WIDE_ROWS, _WIDE_CELLS // len(design.variables)), SPAN_ROWS)


async def _read(
    run: Run, store: Store, model_id: int, model: Model, question: Question, first_row: int
) -> Change:
    too_old = InvalidInput(f"row {question.row:,} is older than the rows that the model retains")
    span = _span(question, model.design)
    start = max(question.row - span, first_row)
    stop = min(question.row + span, question.end_row, model.rows)
    if question.row < start or stop <= start:
        raise too_old
    found = await store.read(partial(queries.rows_between, model_id, entries.ROWS, start, stop))
    if not found or question.row < (
        start := max(start, await asyncio.to_thread(first_logged_row, found))
    ):
        raise too_old
    if found[-1][0] < stop or stop < question.row:
        raise Unavailable("the model's log changed while it was read")
    design = await _design_at(store, model_id, model, max(stop, model.learner.unscored_rows))
    design = _without_ignored(design, question, Ignored(model.spec.ignore))
    return await run(partial(count, design, question, range(start, stop), found))


def _without_ignored(design: Design, question: Question, ignored: Ignored) -> Design:
    """The design may be from before an update. An ignored parent's states are values too."""
    for name in (question.node, *(column for column, _ in question.where)):
        if name in ignored:
            raise InvalidInput(f"{quoted(name)} is named in `ignore`, so it is not read")
    names = [name for name in design.columns if name in ignored]
    return design.without(dict.fromkeys(names, IgnoreReason.NAMED.value)) if names else design


async def _design_at(store: Store, model_id: int, model: Model, row: int) -> Design:
    """An import has no state from before its rows, and so only its present design."""
    if model.design.starts_at <= row:
        return model.design
    _, found = await store.read(partial(queries.snapshot_before, model_id, row))
    if not found:
        return model.design
    position, state = found
    kinds = (entries.DESIGN, entries.ROLLBACK, entries.AMENDMENT)
    later = await store.read(partial(queries.entries_of, model_id, kinds, position, row))
    return await asyncio.to_thread(_last_design, state, later, row)


def _last_design(state: bytes, later: Sequence[Any], row: int) -> Design:
    """A design is logged ahead of the batch in which it starts."""
    for entry in reversed(later):
        event = entries.to_event(entry.kind, entry.payload)
        if isinstance(event, Amendment) and not event.later.warmup:
            event = event.later.design
        design = event.earlier.design if isinstance(event, Rollback) else event
        if isinstance(design, Design) and design.starts_at <= row:
            return design
    return snapshot.load_design(state)
