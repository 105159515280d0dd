"""Keep the counts behind each alert, so that they outlast its rows.

They are counted from the log, beside ingest: by housekeeping, or else before a trim or an export.
"""

import asyncio
import json
import logging
from functools import partial
from weakref import WeakValueDictionary

from prequent.alerts.alert import Alert
from prequent.errors import InvalidInput, NotFound, Unavailable, quoted
from prequent.model.model import Model
from prequent.service.alerts.messages import is_within, to_alert
from prequent.service.ingest import entries
from prequent.service.ingest.host import Host
from prequent.service.queries import changes
from prequent.service.queries.counting import Change, Question
from prequent.service.queries.query_threads import QueryThreads
from prequent.service.rows.retained import first_logged_row
from prequent.state import stored
from prequent.store import alerts, queries, schema
from prequent.store.alerts import Columns
from prequent.store.store import Store

_COUNTS_PER_TURN = 8
_logger = logging.getLogger(__name__)


class ChangeKeeper:
    def __init__(self) -> None:
        self._turns: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()

    async def keep(self, store: Store, model_id: int, model: Model, before: int | None) -> None:
        """For the alerts whose rows have all come. With `before`, only if some lie before that."""
        if model.warmup or not model.tracker.last_id:
            return
        turn, has_more = self._turns.setdefault(model_id, asyncio.Lock()), True
        while has_more:
            # Or counts from a log that has just been trimmed could replace whole ones.
            async with turn:
                has_more = await _take_turn(store, model_id, model, before)


async def _take_turn(store: Store, model_id: int, model: Model, before: int | None) -> bool:
    due = []
    for columns in await store.read(partial(alerts.without_changes, model_id)):
        question = changes.question_of(to_alert(columns))
        is_wanted = before is None or changes.first_row_read(question, model) < before
        if is_wanted and is_within(columns, model.rows) and question.end_row <= model.rows:
            due.append((columns, question))
    if not due:
        return False
    oldest = await store.read(partial(queries.rows_between, model_id, entries.ROWS, 0, 1))
    first_row = await asyncio.to_thread(first_logged_row, oldest) if oldest else model.rows
    records: list[Columns] = []
    counted = 0
    for columns, question in due:
        record = {"id": columns["id"], "revision": columns["revision"], "question": _key(question)}
        if record["question"] != columns["question"] and question.row >= first_row:
            if counted == _COUNTS_PER_TURN:
                break
            counted += 1
            change = await _count(store, model_id, model, question)
            # An earlier account, which says what it counted, is better than one with no "before".
            if change and (change.first_row < change.row or columns["question"] is None):
                record["counts"] = stored.to_json(change)
        records.append(record)
    await store.write(partial(alerts.save_changes, model_id, records))
    return len(records) < len(due)


async def _count(store: Store, model_id: int, model: Model, question: Question) -> Change | None:
    """Trimming must go on, even if some alert's rows cannot be counted."""
    try:
        return await changes.count_for_alert(asyncio.to_thread, store, model_id, model, question)
    except Unavailable:
        raise
    except (InvalidInput, NotFound):
        return None
    except Exception:
        _logger.exception("the rows behind an alert of model %d were not counted", model_id)
        return None


def _key(question: Question) -> str:
    return json.dumps(stored.to_json(question))


async def stored_alert(host: Host, alert_id: int) -> Alert:
    query = partial(alerts.row_with_id, schema.alerts, host.record.id, alert_id)
    if not (columns := await host.store.read(query)):
        raise NotFound(f"the model {quoted(host.record.name)} has no alert {alert_id}")
    return to_alert(columns)


async def change_of_alert(threads: QueryThreads, host: Host, alert_id: int) -> Change:
    """The kept counts, unless the alert has since been revised and its rows are still there."""
    with host.upkeep.keeping_rows():
        question = changes.question_of(await stored_alert(host, alert_id))
        model = (await host.view()).model
        await host.upkeep.finish()  # a trim under way keeps the counts first
        query = partial(alerts.row_with_id, schema.alert_changes, host.record.id, alert_id)
        record = await host.store.read(query)
        kept = stored.from_json(Change, record["counts"]) if record and record["counts"] else None
        if record and kept and record["question"] == _key(question):
            return kept
        try:
            change = await changes.count_for_alert(
                threads.run, host.store, host.record.id, model, question
            )
        except (InvalidInput, NotFound):
            if kept is None:
                raise
            return kept
    return kept if kept and change.first_row == change.row else change
