"""One model's writer. It takes jobs in turn, and answers each only after its commit.

Readers get a copy of the working state, made only when one asks. So a model that nobody reads pays
for no copies, and copying takes at most a small share of a writer's time.
"""

import asyncio
import copy
import time
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import sqlalchemy as sa

from prequent.errors import InvalidInput, PrequentError, SequenceError, StoreError, Unavailable
from prequent.model.model import Model
from prequent.service.ingest.upkeep import Upkeep
from prequent.service.ingest.working_state import Context, WorkingState
from prequent.store import queries
from prequent.store.queries import ModelRecord
from prequent.store.store import Inserts

T = TypeVar("T")
Work = Callable[[WorkingState], Awaitable[tuple[T, Inserts]]]

_JOBS_BETWEEN_YIELDS = 64
_COPYING_SHARE = 0.05
"""The most of the writer's time that goes to making views for readers."""


class Pipeline:
    """Jobs that were sent without waiting. After one fails, the rest are not started."""

    failure: Exception | None = None


@dataclass(slots=True)
class _Job:
    work: Work[Any]
    answer: "asyncio.Future[Any]"
    pipeline: Pipeline
    queued_at: float
    size: int | None
    rows: int = 0


@dataclass(frozen=True)
class View:
    """A committed state that nothing changes."""

    model: Model
    position: int
    last_event: int


class Host:
    def __init__(self, context: Context, record: ModelRecord) -> None:
        self.store = context.store.branch()
        self.record, self._context = record, replace(context, store=self.store)
        self.admission, self.used_at = context.admission, context.clock()
        self.clock = context.clock
        self.opened_at, self.committed_position = self.used_at, 0
        self.closed_by: PrequentError | None = None
        self.news = asyncio.Event()
        """Set, and then replaced, when an alert event is committed or the host closes."""
        self.listeners: set[asyncio.Event] = set()
        """Each is set when the log grows or the host closes."""
        self._committed_event = 0
        self._state: WorkingState | None = None
        self._jobs: deque[_Job] = deque()
        self._writer: asyncio.Task[None] | None = None
        self.upkeep = Upkeep(min(context.caps.model, context.caps.server))
        self._view: View | None = None
        self._viewing = asyncio.Lock()
        self._next_copy_at = 0.0

    def submit(
        self,
        work: Work[T],
        pipeline: Pipeline | None = None,
        *,
        first: bool = False,
        size: int | None = None,
    ) -> "asyncio.Future[T]":
        """Queue a job. Cancelling the future does not stop the job.

        A job with a `size`, in bytes, is refused unless admitted, and counts until its commit.
        """
        self.check_open()
        if size is not None:
            self.admission.take(self.record.name, size)
        self.used_at = self._context.clock()
        answer = asyncio.get_running_loop().create_future()
        job = _Job(work, answer, pipeline or Pipeline(), time.perf_counter(), size)
        (self._jobs.appendleft if first else self._jobs.append)(job)
        if self._writer is None:
            self._writer = asyncio.create_task(self._write())
        return job.answer

    def check_open(self) -> None:
        if self.closed_by:
            raise copy.copy(self.closed_by)  # or its traceback would grow with each caller

    async def view(self) -> View:
        """A state that includes every batch acknowledged so far, and none that is not committed.

        Copies are made only when a reader asks, so a model that nobody reads pays for none.
        """
        self.used_at = self._context.clock()
        wanted = (self.committed_position, self._committed_event)
        async with self._viewing:
            if self._view is None or (self._view.position, self._view.last_event) < wanted:
                await asyncio.sleep(self._next_copy_at - time.monotonic())
                self._view = await self.submit(self._copy, first=True)
            return self._view

    async def view_with(self, query: Callable[[sa.Connection], T]) -> tuple[View, T]:
        """A new view, and what a short query finds with no batch between the two."""

        async def take(state: WorkingState) -> tuple[tuple[View, T], Inserts]:
            found = await self.store.write(query)  # as a write, it waits for the writer's commits
            view, inserts = await self._copy(state)
            return (view, found), inserts

        return await self.submit(take, first=True)

    @property
    def is_loaded(self) -> bool:
        return self._state is not None

    @property
    def is_busy(self) -> bool:
        return bool(self._writer or (self._state and self._state.session.pending))

    @property
    def queued(self) -> int:
        return len(self._jobs)

    def unload(self) -> None:
        """Free the model's memory, unless it is at work. The next call loads it again."""
        if self.settled_model():
            self._state = self._view = None

    def forget_view(self) -> None:
        """Make the next reader ask the writer, which reloads after a failed commit."""
        self._view = None

    async def tidy(self) -> None:
        """Snapshot and trim now, whether or not that is due."""

        async def start(state: WorkingState) -> tuple[None, Inserts]:
            if not state.model.warmup:
                await self.upkeep.start(state)
            return None, ()

        await self.submit(start)
        await self.upkeep.finish()

    async def prune_receipts(self) -> None:
        """Which ones can go is known only in memory, and the next snapshot may never come."""
        if self._state:
            await self._state.producers.prune()

    async def drain(self) -> None:
        while self._writer:
            await asyncio.shield(self._writer)
        await self.upkeep.finish()
        with suppress(PrequentError):
            await self.store.write(lambda _: None)

    def settled_model(self) -> Model | None:
        """The working state, if the writer is at rest and all of it is committed."""
        state = self._state
        is_settled = state and not (self._writer or state.session.pending or state.session.failure)
        return state.model if state and is_settled else None

    def suspend(self, reason: Unavailable) -> None:
        """Take no more jobs, while it is not yet known what `close` will give as the reason."""
        self.closed_by = self.closed_by or reason

    def close(self, reason: PrequentError) -> None:
        """Take no more jobs, and wake whoever waits for alerts."""
        self.closed_by = reason
        for event in (self.news, *self.listeners):
            event.set()

    async def _copy(self, state: WorkingState) -> tuple[View, Inserts]:
        def timed_copy() -> Model:
            # Processor time, or one wait on a busy machine would stall readers twenty times over.
            started = time.thread_time()
            model = state.model.copy()
            self._next_copy_at = time.monotonic() + (time.thread_time() - started) / _COPYING_SHARE
            return model

        model = timed_copy() if state.is_small else await state.context.threads.run(timed_copy)
        return View(model, state.position, state.alert_events.last_event), ()

    async def _write(self) -> None:
        try:
            taken = 0
            while self._jobs:
                await self._run(self._jobs.popleft())
                # After a refusal too, which may end the queue that put a snapshot off.
                if self._state and self.upkeep.is_due(self._state, bool(self._jobs)):
                    await self.upkeep.start(self._state)
                if (taken := taken + 1) % _JOBS_BETWEEN_YIELDS == 0:
                    await asyncio.sleep(0)
        finally:
            self._writer = None

    async def _run(self, job: _Job) -> None:
        try:
            state = self._state
            if state is None or state.session.failure:
                state = await self._recover()
            if job.pipeline.failure:
                raise InvalidInput("an earlier batch of this stream failed")
            rows_before = state.model.rows
            result, inserts = await job.work(state)
            job.rows = state.model.rows - rows_before
        except Exception as error:
            job.pipeline.failure = error
            is_refusal = isinstance(error, InvalidInput | SequenceError)
            if is_refusal and self._state:
                # A refusal may rest on batches that are not committed yet.
                refuse = partial(self._answer, job, None, error, 0, 0)
                self.store.append(self._state.session, (), refuse)
            else:
                self._state = None  # the job may have stopped halfway
                self._answer(job, None, error, 0, 0, None)
            return
        done = partial(
            self._answer, job, result, None, state.position, state.alert_events.last_event
        )
        self.store.append(state.session, inserts, done)

    async def _recover(self) -> WorkingState:
        self._state = None
        await self.upkeep.finish()
        await self.store.write(lambda _: None)  # waits out the old state's writes
        state = await WorkingState.recover(self._context, self.record)
        if state.has_damaged_snapshots:
            drop = partial(queries.drop_snapshots_after, self.record.id, state.snapshot_position)
            await self.store.write(drop)
        self._state = state
        # A commit that reported failure may still have gone through.
        self._publish(state.position, state.alert_events.last_event)
        return state

    def _publish(self, position: int, last_event: int) -> None:
        if position > self.committed_position:
            self.committed_position = position
            for listener in self.listeners:
                listener.set()
        if last_event > self._committed_event:
            self._committed_event = last_event
            news, self.news = self.news, asyncio.Event()
            news.set()
            self._context.on_alert_event()

    def _answer(
        self,
        job: _Job,
        result: object,
        error: Exception | None,
        position: int,
        last_event: int,
        commit_error: PrequentError | None,
    ) -> None:
        if job.size is not None:
            self.admission.give_back(self.record.name, job.size)
        if commit_error:
            error = job.pipeline.failure = Unavailable(str(commit_error))
        elif error is None:
            self._publish(position, last_event)
            if job.rows:
                self._context.meters.rows.inc(job.rows)
                self._context.meters.batch_seconds.observe(time.perf_counter() - job.queued_at)
        if job.answer.cancelled():
            return
        if error:
            job.answer.set_exception(error)
        else:
            job.answer.set_result(result)


class Visitor(Host):
    """Reads a model that another replica owns, from the database. It can change nothing."""

    def __init__(self, context: Context, record: ModelRecord) -> None:
        super().__init__(context, record)
        self.store.refusal = Unavailable("another replica owns the model")

    async def view(self) -> View:
        if self._view is None:
            # Its owner may trim or merge the log meanwhile, and a gap need not show as damage.
            try:
                state = await WorkingState.recover(self._context, self.record)
            except StoreError as error:
                raise Unavailable(str(error)) from None
            check = partial(queries.check_untrimmed, self.record.id, state.snapshot_position)
            await self.store.read(check)
            self._view = View(state.model, state.position, state.alert_events.last_event)
        return self._view
