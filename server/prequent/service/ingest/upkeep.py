"""Snapshot a model when replaying it would take too long, and then trim its log."""

import asyncio
import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from prequent.errors import InvalidInput, PrequentError, StoreError
from prequent.model.model import Model
from prequent.model.state import snapshot
from prequent.service.alerts import comparisons
from prequent.service.ingest import entries
from prequent.service.ingest.working_state import Backlog, WorkingState
from prequent.store import retention

REPLAY_SECONDS = 0.3
_FEWEST_ROWS = 10_000
_logger = logging.getLogger(__name__)


class Upkeep:
    def __init__(self, allowance: int) -> None:
        self._allowance = allowance
        self._dump_seconds = 0.0
        self._task: asyncio.Task[None] | None = None
        self._readers = 0
        self.wanted_from: dict[object, int] = {}
        """The first row that each follower of the log still needs. The byte caps overrule it."""

    @contextmanager
    def keeping_rows(self) -> Iterator[None]:
        """Leave trimming to a later snapshot. A trim under way spares any later view's rows."""
        self._readers += 1
        try:
            yield
        finally:
            self._readers -= 1

    def is_due(self, state: WorkingState, has_queue: bool) -> bool:
        """While batches wait, rows past `retain_rows` can too: time and bytes still bound them."""
        backlog, most_rows = state.backlog, max(state.model.spec.options.retain_rows, _FEWEST_ROWS)
        return not state.model.warmup and (
            backlog.seconds > REPLAY_SECONDS + 4 * self._dump_seconds
            or (backlog.rows >= most_rows and not has_queue)
            or backlog.bytes >= self._allowance // 4
        )

    async def finish(self) -> None:
        if self._task:
            await asyncio.shield(self._task)

    async def start(self, state: WorkingState) -> None:
        """Call this from the model's writer, which waits here if upkeep has fallen behind."""
        await self.finish()
        try:
            frozen = await state.context.threads.run(state.model.copy)
        except Exception:  # which would end the writer, and leave its queue waiting
            _logger.exception("upkeep of model %d could not start", state.model_id)
            return
        after, state.snapshot_position = state.snapshot_position, state.position
        state.backlog = Backlog()
        self._task = asyncio.create_task(self._run(state, frozen, after, state.position))

    async def _run(self, state: WorkingState, frozen: Model, after: int, position: int) -> None:
        writer = (state.context.store, state.session, state.model_id)
        try:
            if position > after:
                started = time.perf_counter()
                data = await state.context.threads.run(snapshot.dump, frozen)
                self._dump_seconds = time.perf_counter() - started
                await retention.write_snapshot(*writer, position, frozen.rows, data)
                await _compact(state, after, position)
            await state.producers.prune()
            first_kept = frozen.rows - frozen.spec.options.retain_rows
            store = state.context.store
            await state.context.keep_changes(store, state.model_id, frozen, first_kept)
            compared = [
                one.first_row for one in await comparisons.due(store, state.model_id, frozen)
            ]
            if not self._readers:
                wanted = (frozen.rows - row for row in (*self.wanted_from.values(), *compared))
                retain_rows = max([frozen.spec.options.retain_rows, *wanted])
                self._allowance = await retention.trim(*writer, retain_rows, state.context.caps)
        except PrequentError as error:
            _logger.warning("upkeep of model %d stopped: %s", state.model_id, error)
        except Exception:
            _logger.exception("upkeep of model %d failed", state.model_id)


async def _compact(state: WorkingState, after: int, until: int) -> None:
    """Trimming must go on, even if some entries cannot be merged."""
    context = state.context

    async def merge(run: Sequence[Any]) -> tuple[str, bytes]:
        return await context.threads.run(entries.merge, run)

    try:
        await retention.compact(
            context.store, state.session, state.model_id, after, until, [entries.ROWS], merge
        )
    except InvalidInput:
        pass  # a column that is no node may hold unreadable values
    except StoreError as error:
        _logger.error("model %d was not compacted: %s", state.model_id, error)
