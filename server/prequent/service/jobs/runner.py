"""Run long work on models, apart from ingest. Nothing here knows what kind of work it is."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar
from weakref import WeakKeyDictionary

from prequent.errors import (
    INTERNAL_ERROR,
    InvalidInput,
    JobCancelled,
    JobInterrupted,
    LimitExceeded,
    NotFound,
    PrequentError,
    Unavailable,
    quoted,
)
from prequent.inference import effort
from prequent.model.events import Event
from prequent.model.model import Model
from prequent.network.threads import CORES
from prequent.service.ingest.host import Host
from prequent.service.ingest.working_state import Context, WorkingState
from prequent.store import catalog, jobs
from prequent.store.jobs import JobRecord, State
from prequent.store.store import Inserts
from prequent_client.v1.jobs_pb2 import JobResult

T = TypeVar("T")

MOST_RUNNING = max(CORES // 2, 2)
MOST_UNFINISHED = 32
"""For each model."""
MOST_UNFINISHED_IN_ALL = 256
_SAVE_SECONDS = 2.0
_ENDINGS = {JobCancelled: State.CANCELLED, JobInterrupted: State.INTERRUPTED}
_logger = logging.getLogger(__name__)

Change = Callable[[WorkingState], Awaitable[tuple[Event, JobResult]]]
"""Given the model as it is when a job ends, the event to log and the result. It changes nothing."""


class Run:
    """What a job's work is given."""

    def __init__(self, host: Host, threads: Executor) -> None:
        self.host, self._threads = host, threads
        self.progress, self.activity = 0.0, ""
        self.halted_by: PrequentError | None = None
        self.held = ExitStack()
        """Released when the job ends, which is after its change."""

    def report(self, progress: float, activity: str) -> bool:
        """Note the progress, from any thread. Work must stop soon after this returns False."""
        self.progress, self.activity = progress, activity
        return self.halted_by is None

    async def compute(self, function: Callable[[], T]) -> T:
        def watched() -> T:
            with effort.watched(self._check):  # one chunk of a dense graph's rows can take long
                return function()

        return await asyncio.get_running_loop().run_in_executor(self._threads, watched)

    def _check(self, _cells: int) -> None:
        if self.halted_by:
            raise self.halted_by


Work = Callable[[Run], Awaitable[JobResult | Change]]


@dataclass(frozen=True)
class JobOrder:
    """A request for a job."""

    kind: str
    request_id: str
    request: bytes
    """What tells a repeat from another request with the same id."""
    options: bytes
    """The request's message, without its rows."""
    prepare: Callable[[Model], Work]
    """Checks the request against the model, so that a hopeless job is refused and never stored."""


@dataclass
class _Live:
    """A job that this server is running, or has queued."""

    stored: JobRecord
    run: Run
    task: "asyncio.Task[None] | None" = None
    waiting: "asyncio.Timeout | None" = None
    """Set while the job may be torn from whatever it awaits."""

    @property
    def record(self) -> JobRecord:
        return replace(self.stored, progress=self.run.progress, activity=self.run.activity)

    def halt(self, reason: PrequentError) -> None:
        self.run.halted_by = self.run.halted_by or reason
        if self.waiting and not self.waiting.expired():
            self.waiting.reschedule(0)


class Jobs:
    def __init__(self, context: Context) -> None:
        self._store, self._clock = context.store, context.clock
        self._threads = ThreadPoolExecutor(MOST_RUNNING, "prequent-job")
        self._slots = asyncio.Semaphore(MOST_RUNNING)
        # One at a time, so that no job's model is changed under it by anything but rows.
        self._turns: WeakKeyDictionary[Host, asyncio.Lock] = WeakKeyDictionary()
        self._live: dict[tuple[int, int], _Live] = {}
        self._starting = asyncio.Lock()
        """Held while a stored job may not be live yet."""

    async def start(self, host: Host, order: JobOrder) -> JobRecord:
        catalog.check_request_id(order.request_id)
        work = order.prepare((await host.view()).model)
        # A caller that hangs up must not leave a stored job that nothing runs.
        return await asyncio.shield(self._start(host, order, work))

    async def page(self, host: Host, after_id: int, limit: int) -> list[JobRecord]:
        query = partial(jobs.after, host.record.id, after_id, limit)
        found = await self._store.read(query)
        if any(not record.is_done and record.key not in self._live for record in found):
            await self.interrupt_orphans()
            found = await self._store.read(query)
        return list(map(self._as_now, found))

    async def get(self, host: Host, job_id: int, wait: float | None = 0) -> JobRecord:
        """The job, as soon as it is done or `wait` seconds have passed."""
        if live := self._live.get((host.record.id, job_id)):
            assert live.task
            await asyncio.wait([live.task], timeout=wait)
            if not live.task.done():
                return live.record
        found = await self.page(host, job_id - 1, 1)
        if not found or found[0].id != job_id:
            raise NotFound(
                f"the model {quoted(host.record.name)} has no job {job_id}; "
                f"it keeps its last {jobs.JOBS_KEPT}"
            )
        return found[0]

    async def cancel(self, host: Host, job_id: int) -> JobRecord:
        if live := self._live.get((host.record.id, job_id)):
            live.halt(JobCancelled("the job was cancelled, and changed nothing"))
        return await self.get(host, job_id, wait=None)

    async def interrupt_orphans(self) -> None:
        """End the stored jobs that a crash or a failed write left unfinished."""
        async with self._starting:
            given = (self._store.owner, set(self._live), self._clock())
            await self._store.write(partial(jobs.interrupt_others, *given))

    @property
    def unfinished(self) -> list[Host]:
        """The host of each job that is queued or running."""
        return [live.run.host for live in self._live.values()]

    def interrupt_closed(self) -> None:
        """Halt the jobs of the hosts that take no more work."""
        for live in self._live.values():
            if reason := live.run.host.closed_by:
                live.halt(_interruption(reason))

    async def drain(self, host: Host | None = None) -> None:
        """Wait for the jobs of a closed host, or of all, to end."""
        async with self._starting:
            self.interrupt_closed()
            tasks = [j.task for j in self._live.values() if j.task and host in (None, j.run.host)]
        if tasks:
            await asyncio.wait(tasks)

    async def close(self) -> None:
        await self.drain()
        await asyncio.to_thread(self._threads.shutdown)

    async def _start(self, host: Host, order: JobOrder, work: Work) -> JobRecord:
        model_id, record = host.record.id, None
        async with self._starting:
            host.check_open()
            if order.request_id:
                find = partial(jobs.find_request, model_id, order.request_id)
                record = await self._store.read(find)
            if record is None:
                self._check_capacity(model_id)
                given = (order.kind, order.request_id, order.request, order.options, self._clock())
                record = await self._store.write(partial(jobs.add, model_id, *given))
            elif (record.kind, record.request) != (order.kind, order.request):
                raise InvalidInput(
                    f"request_id {quoted(order.request_id)} belongs to job {record.id}, "
                    "which had other options"
                )
            if not record.is_done and record.key not in self._live:
                live = self._live[record.key] = _Live(record, Run(host, self._threads))
                live.task = asyncio.create_task(self._see_through(live, work))
                self.interrupt_closed()
            return self._as_now(record)

    def _check_capacity(self, model_id: int) -> None:
        if sum(owner == model_id for owner, _ in self._live) >= MOST_UNFINISHED:
            raise LimitExceeded(
                f"the model has {MOST_UNFINISHED} unfinished jobs; wait, or cancel one"
            )
        if len(self._live) >= MOST_UNFINISHED_IN_ALL:
            raise LimitExceeded(
                f"the server has {MOST_UNFINISHED_IN_ALL} unfinished jobs; try again later"
            )

    def _as_now(self, stored: JobRecord) -> JobRecord:
        """A job shows as done only once readers of its model can see what it changed."""
        return self._live[stored.key].record if stored.key in self._live else stored

    async def _see_through(self, live: _Live, work: Work) -> None:
        turn = self._turns.setdefault(live.run.host, asyncio.Lock())
        try:
            await self._haltably(live, turn.acquire)
            try:
                outcome = await self._haltably(live, partial(self._work, live, work))
                await self._succeed(live, outcome)
            finally:
                turn.release()
                live.run.held.close()
        except Exception as error:
            await self._fail(live, error)
        finally:
            del self._live[live.stored.key]

    @staticmethod
    async def _haltably(live: _Live, step: Callable[[], Awaitable[T]]) -> T:
        try:
            if not live.run.halted_by:
                async with asyncio.timeout(None) as live.waiting:
                    return await step()
        except TimeoutError:
            if not live.run.halted_by:
                raise
        finally:
            live.waiting = None
        raise live.run.halted_by

    async def _work(self, live: _Live, work: Work) -> JobResult | Change:
        async with self._slots:
            live.stored = replace(live.stored, state=State.RUNNING)
            saver = asyncio.create_task(self._keep_saving(live))
            try:
                return await work(live.run)
            finally:
                saver.cancel()

    async def _keep_saving(self, live: _Live) -> None:
        while True:
            with suppress(PrequentError):
                await self._store.write(partial(jobs.save, live.record))
            await asyncio.sleep(_SAVE_SECONDS)

    async def _succeed(self, live: _Live, outcome: JobResult | Change) -> None:
        def ended(result: JobResult) -> JobRecord:
            record = replace(live.record, state=State.SUCCEEDED, ended_at=self._clock())
            return replace(record, progress=1.0, payload=result.SerializeToString())

        async def apply(change: Change, state: WorkingState) -> tuple[bool, Inserts]:
            event, result = await change(state)
            if live.run.halted_by:  # the last chance
                return False, ()
            return True, [*await state.apply(event), jobs.update(ended(result))]

        if live.run.halted_by:
            raise live.run.halted_by
        if isinstance(outcome, JobResult):
            await self._store.write(partial(jobs.save, ended(outcome)))
            return
        try:
            is_applied = await live.run.host.submit(partial(apply, outcome))
        except Unavailable:
            # The commit may have gone through, and then readers must see the change with the job.
            live.run.host.forget_view()
            raise
        if not is_applied:
            assert live.run.halted_by
            raise live.run.halted_by

    async def _fail(self, live: _Live, error: Exception) -> None:
        if isinstance(error, Unavailable):
            error = _interruption(error)
        elif not isinstance(error, PrequentError):
            _logger.error("a %s job failed", live.stored.kind, exc_info=error)
            error = PrequentError(INTERNAL_ERROR)
        record = replace(
            live.record,
            state=_ENDINGS.get(type(error), State.FAILED),
            ended_at=self._clock(),
            error_kind=type(error).__name__,
            error=str(error),
        )
        with suppress(PrequentError):  # then the next reader finds an orphan, and ends it
            await self._store.write(partial(jobs.save, record))


def _interruption(cause: PrequentError) -> JobInterrupted:
    return JobInterrupted(f"the job was interrupted, and changed nothing: {cause}")
