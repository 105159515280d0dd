"""Snapshot a model when replaying it would take too long, and then trim its log."""

import asyncio
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from prequent.errors import InvalidInput, PrequentError
from prequent.model.model import Model
from prequent.model.state import snapshot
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
            frozen = await asyncio.to_thread(state.model.copy)
        except Exception:  # which would end the writer, and leave its queue waiting
            _logger.exception("upkeep of model %d could not start", state.model_id)
            return
        after, state.snapshot_position = state.snapshot_position, state.position
        state.backlog = Backlog()
        self._task = asyncio.create_task(self._run(state, frozen, after, state.position))

    async def _run(self, state: WorkingState, frozen: Model, after: int, position: int) -> None:
        own = (state.context.store, state.session, state.model_id)
        try:
            if position > after:
                started = time.perf_counter()
                data = await asyncio.to_thread(snapshot.dump, frozen)
                self._dump_seconds = time.perf_counter() - started
                await retention.write_snapshot(*own, position, frozen.rows, data)
                # An ignored column may hold values that cannot be merged. Trimming must go on.
                with suppress(InvalidInput):
                    await retention.compact(*own, after, position, [entries.ROWS], entries.merge)
            await state.producers.prune()
            if not self._readers:
                wanted = (frozen.rows - row for row in self.wanted_from.values())
                retain_rows = max([frozen.spec.options.retain_rows, *wanted])
                self._allowance = await retention.trim(*own, retain_rows, state.context.caps)
        except PrequentError as error:
            _logger.warning("upkeep of model %d stopped: %s", state.model_id, error)
        except Exception:
            _logger.exception("upkeep of model %d failed", state.model_id)
