"""A model's working state: what its writer computes on, ahead of what is committed."""

import hashlib
import time
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import sqlalchemy as sa

from prequent.encoding.batch import Batch
from prequent.encoding.design import Design
from prequent.encoding.encoder import Screening
from prequent.errors import StoreError, Unavailable, quoted
from prequent.meters import Meters
from prequent.model.events import Amendment, Event, Outcome, Rollback
from prequent.model.graphs import FindEdges
from prequent.model.learner import Scored
from prequent.model.model import Model
from prequent.model.state import snapshot
from prequent.service.alerts.desk import Desk
from prequent.service.alerts.events import AlertEvents
from prequent.service.ingest import entries, ignoring, pace
from prequent.service.ingest.admission import Admission
from prequent.service.ingest.pace import Pace
from prequent.service.ingest.producers import Producers, Stamp
from prequent.service.ingest.replies import to_reply
from prequent.service.ingest.series import Plan, Series, to_plan
from prequent.service.ingest.threads import WriterThreads
from prequent.store import checksums, queries, schema
from prequent.store.database import cause_of
from prequent.store.queries import ModelRecord
from prequent.store.retention import Caps
from prequent.store.store import Inserts, Session, Store
from prequent_client.v1 import rows_pb2

_QUICK_BYTES = 4096
_QUICK_CELLS = 100_000


@dataclass(frozen=True)
class Context:
    """What all of a server's models share."""

    store: Store
    meters: Meters
    caps: Caps
    find_edges: FindEdges
    pool: Executor
    threads: WriterThreads
    clock: Callable[[], float]
    on_alert_event: Callable[[], None]
    admission: Admission
    """For the batches that wait for their writers and their commits."""
    keep_changes: Callable[[Store, int, Model, int | None], Awaitable[None]]
    """Stores the counts behind a model's alerts: all that are due, or those before a row."""
    crowded: set[int] = field(default_factory=set)
    """The ids of the models whose receipts are over their cap."""


@dataclass
class Backlog:
    """What a restart would have to replay."""

    rows: int = 0
    bytes: int = 0
    seconds: float = 0.0


class WorkingState:
    def __init__(self, context: Context, model_id: int, model: Model, position: int) -> None:
        self.context, self.model_id, self.model = context, model_id, model
        self.position = self.snapshot_position = position
        self.session = Session()
        self.producers = Producers(context.store, self.session, model_id, context.crowded)
        self.alert_events = AlertEvents(context.store, self.session, model_id)
        self.desk = Desk(model_id, self.alert_events)
        self.pace: Pace | None = None
        self.series = Series(model_id, Plan())
        self.backlog = Backlog()
        self.has_damaged_snapshots = False
        """Whether there are some after `snapshot_position`, which recovery passed over."""

    @classmethod
    async def recover(cls, context: Context, record: ModelRecord) -> "WorkingState":
        """The latest snapshot that is sound, and the log after it."""
        store, threads = context.store, context.threads
        try:
            position, data, newest = await store.read(partial(queries.latest_snapshot, record.id))
            state = cls(context, record.id, await threads.run(snapshot.load, data), position)
            while page := await store.read(partial(queries.log_after, record.id, state.position)):
                await threads.run(state._replay, page)
            if state.position < newest:
                raise StoreError("its newest snapshot is damaged, and its log ends before that")
            state.has_damaged_snapshots = position < newest
            await state.alert_events.load(state.model)
            await state.desk.load(store)
            await store.read(state._load_pace_and_plan)
        except Unavailable:
            raise
        except Exception as error:  # each format's reader has errors of its own
            kind = Unavailable if _is_the_machines(error) else StoreError
            raise kind(
                f"model {quoted(record.name)} cannot be opened: {cause_of(error)}"
            ) from error
        return state

    def _load_pace_and_plan(self, connection: sa.Connection) -> None:
        if found := queries.only_row(schema.paces, self.model_id, connection):
            found["deliveries"] = tuple(map(tuple, found["deliveries"]))
            self.pace = Pace(**found)
        if found := queries.only_row(schema.series_plans, self.model_id, connection):
            self.series = Series(self.model_id, to_plan(found["plan"]))

    def _replay(self, page: Sequence[Any]) -> None:
        started, rows = time.thread_time(), self.model.rows
        for entry in page:
            self.model.replay(entries.to_event(entry.kind, entry.payload))
            if self.model.rows != entry.rows_after:
                raise StoreError(f"its log is damaged at entry {entry.position}")
            self.position = entry.position
            self.backlog.bytes += len(entry.payload)
        self.backlog.rows += self.model.rows - rows
        self.backlog.seconds += time.thread_time() - started

    @property
    def is_small(self) -> bool:
        model = self.model
        has_more = model.predictor or model.ensemble
        return not (model.warmup or has_more) and model.design.graph.cells <= _QUICK_CELLS

    async def observe(
        self, rows: rows_pb2.Rows, screening: Screening, stamp: Stamp | None
    ) -> tuple[bytes, Inserts]:
        """Learn a batch. Returns the serialised reply, and what to commit before giving it."""
        now = self.context.clock()
        payload = rows.SerializeToString(deterministic=True)
        if stamp and await self.producers.is_repeat(stamp, now):
            digests = [_digest(payload)]  # an older receipt's covers the ignored columns too
            if ignored := self.model.spec.ignore:
                stored = await self.context.threads.run(ignoring.scrub, payload, ignored)
                digests.append(_digest(stored))
            return await self.producers.first_reply(stamp, digests), ()
        learn = partial(self._answer, rows, payload, screening, stamp, now)
        # Handing a row or two to a thread would cost more than learning them.
        is_quick = len(payload) <= _QUICK_BYTES and not (rows.arrow or rows.coded) and self.is_small
        is_quick = is_quick and not self.model.may_refit_within(
            len(rows.records) + len(rows.cells) // (len(rows.columns) or 1)
        )
        result = learn() if is_quick else await self.context.threads.run(learn)
        if stamp:
            self.producers.record(stamp, now)
        return result

    async def finish_warmup(self) -> tuple[None, Inserts]:
        model, context = self.model, self.context
        events, alerts = await context.threads.run(model.finish_warmup, context.find_edges)
        inserts = [self._entry(*entries.to_entry(e), self.model.rows) for e in events]
        told = self.alert_events.record(model, alerts, context.clock())
        return None, [*inserts, *self._versions(events), *told]

    async def apply(self, event: Event) -> Inserts:
        """Make a change that adds no rows, in the same way as a recovery will."""
        entry = await self.context.threads.run(entries.to_entry, event)
        await self.context.threads.run(self.model.replay, event)
        is_version = isinstance(event, Rollback | Amendment) and not self.model.warmup
        made = self.model.design if is_version else event
        return [self._entry(*entry, self.model.rows), *self._versions([made])]

    async def expire_mutes(self) -> tuple[None, Inserts]:
        return None, self.desk.expire(self.context.clock())

    async def tick(self, watched_since: float) -> tuple[None, Inserts]:
        """Let event time pass, unless rows have come since this was found to be due."""
        now, before, reached = self.context.clock(), self.pace, self._reached
        if not (before and pace.is_due(before.due_at, before.gap, watched_since, now)):
            return None, ()
        if reached is None or not self.model.learner.awaits_rows:
            return None, self._keep_pace(replace(before, due_at=None))
        after = before.after_tick(now, watched_since)
        inserts = await self.context.threads.run(self._tick, after.event_time(now, reached), now)
        return None, [*inserts, *self._keep_pace(after)]

    def _tick(self, event_time: float, now: float) -> Inserts:
        started = time.perf_counter()
        outcome = self.model.tick(event_time)
        self.backlog.seconds += time.perf_counter() - started
        logged = [self._entry(*entries.to_entry(e), self.model.rows) for e in outcome.events]
        return [*logged, *self._record(outcome.scored, now)]

    @property
    def _reached(self) -> float | None:
        """How far rows have brought event time."""
        return None if self.model.warmup else self.model.learner.latest_time

    def _keep_pace(self, new: Pace) -> Inserts:
        self.pace = new
        return [(schema.paces, {"model_id": self.model_id, **vars(new)})]

    def _record(self, scored: Scored, now: float) -> Inserts:
        inserts = self.alert_events.record(self.model, scored.alerts, now)
        if not scored.summaries:
            return inserts
        return [*inserts, *self.series.record(scored.summaries, _key_measures(self.model), now)]

    def learn(self, rows: rows_pb2.Rows, screening: Screening) -> tuple[Outcome, Inserts]:
        """For a job that needs no reply and no receipt. It blocks."""
        payload = rows.SerializeToString(deterministic=True)
        outcome, inserts, _ = self._learn(rows, payload, screening, self.context.clock())
        return outcome, inserts

    def _learn(
        self, rows: rows_pb2.Rows, payload: bytes, screening: Screening, now: float
    ) -> tuple[Outcome, Inserts, bytes]:
        """Also gives the part of the payload that may be stored."""
        started = time.perf_counter()
        batch = entries.to_batch_for(self.model, rows, screening)
        batch, payload = ignoring.strip(batch, payload, self.model.spec.ignore)
        is_delivery = not (self.pace and self.pace.includes(now))
        reached = self._reached if is_delivery else None
        outcome = self.model.observe(batch, screening, self.context.find_edges, self.context.pool)
        self.backlog.seconds += time.perf_counter() - started
        self.backlog.rows += len(outcome.scored.log_score)

        inserts, rows_after = [], outcome.first_row
        for event in outcome.events:
            if isinstance(event, Batch):
                if not event.size:
                    continue
                rows_after += event.size
            entry = (entries.ROWS, payload) if event is batch else entries.to_entry(event)
            inserts.append(self._entry(*entry, rows_after))
        inserts += self._versions(outcome.events)
        inserts += self._record(outcome.scored, now)
        has_time = not self.model.warmup and self.model.design.time
        if is_delivery and has_time and rows_after > outcome.first_row:
            new = self.pace.after_delivery(now, reached) if self.pace else Pace(now)
            inserts += self._keep_pace(new)
        return outcome, inserts, payload

    def _answer(
        self,
        rows: rows_pb2.Rows,
        payload: bytes,
        screening: Screening,
        stamp: Stamp | None,
        now: float,
    ) -> tuple[bytes, Inserts]:
        outcome, inserts, payload = self._learn(rows, payload, screening, now)
        message = to_reply(outcome)
        self.alert_events.mark_muted(message, now)
        reply = message.SerializeToString()
        if stamp:
            receipt = {
                "model_id": self.model_id,
                "producer_id": stamp.producer_id,
                "sequence": stamp.sequence,
                "created_at": now,
                "digest": _digest(payload),
                "payload": reply,
            }
            receipt["checksum"] = checksums.of_receipt(receipt)
            inserts = [*inserts, (schema.receipts, receipt)]
        return reply, inserts

    def _versions(self, events: Sequence[Event]) -> Inserts:
        key = {"model_id": self.model_id}
        return [
            (schema.versions, key | entries.to_version(event, self.context.clock()))
            for event in events
            if isinstance(event, Design)
        ]

    def _entry(self, kind: str, payload: bytes, rows_after: int) -> tuple[Any, dict[str, Any]]:
        self.position += 1
        self.backlog.bytes += len(payload)
        entry: dict[str, Any] = {
            "model_id": self.model_id,
            "position": self.position,
            "kind": kind,
            "rows_after": rows_after,
            "payload": payload,
        }
        entry["checksum"] = checksums.of_entry(entry)
        return schema.log, entry


def _key_measures(model: Model) -> list[str]:
    """Those that are worth keeping by slice, as a summary names them."""
    numbers = (model.design.graph.names[node] for node in model.design.number_nodes)
    metrics = (m.column if m.value is None else f"{m.column}={m.value}" for m in model.spec.metrics)
    return [*metrics, *numbers]


def _is_the_machines(error: BaseException | None) -> bool:
    """Whether the cause is not in the data, as when memory or file descriptors have run out."""
    while error:
        # Arrow reports bad data as an OSError with no number.
        if isinstance(error, MemoryError | ImportError) or getattr(error, "errno", None):
            return True
        error = error.__cause__ or error.__context__
    return False


def _digest(payload: bytes) -> bytes:
    return hashlib.sha256(payload).digest()[:16]
