"""The stored jobs. Each function takes the connection last."""

import enum
from collections.abc import Collection
from dataclasses import asdict, dataclass
from typing import Any

import sqlalchemy as sa

from prequent.errors import JobInterrupted
from prequent.store.numbering import last_number, surplus
from prequent.store.owners import owned_by
from prequent.store.schema import jobs

JOBS_KEPT = 100


class State(enum.StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"
    INTERRUPTED = "interrupted"


@dataclass(frozen=True)
class JobRecord:
    model_id: int
    id: int
    kind: str
    request_id: str
    request: bytes
    created_at: float
    state: str = State.QUEUED
    progress: float = 0.0
    activity: str = ""
    ended_at: float | None = None
    error_kind: str = ""
    """The name of a class in `prequent.errors`."""
    error: str = ""
    payload: bytes = b""
    """The result, as a `JobResult` message."""
    options: bytes | None = None
    """The request's message, without its rows."""

    @property
    def key(self) -> tuple[int, int]:
        return self.model_id, self.id

    @property
    def is_done(self) -> bool:
        return self.ended_at is not None


_IS_UNFINISHED = jobs.c.ended_at.is_(None)
# A commit that reports failure may have gone through, so an end is never overwritten.
_UPDATE = jobs.update().where(
    jobs.c.model_id == sa.bindparam("of_model"), jobs.c.id == sa.bindparam("job_id"), _IS_UNFINISHED
)


def update(record: JobRecord) -> tuple[sa.Update, dict[str, Any]]:
    """The statement that saves a job, in the form that can commit together with log entries."""
    values = asdict(record)
    return _UPDATE, {"of_model": values.pop("model_id"), "job_id": values.pop("id"), **values}


def save(record: JobRecord, connection: sa.Connection) -> None:
    connection.execute(*update(record))


def add(
    model_id: int,
    kind: str,
    request_id: str,
    request: bytes,
    options: bytes,
    now: float,
    connection: sa.Connection,
) -> JobRecord:
    """Queue a job, and drop the model's finished jobs that it makes too old to keep."""
    last = last_number(jobs, model_id, connection)
    record = JobRecord(model_id, last + 1, kind, request_id, request, now, options=options)
    connection.execute(jobs.insert(), asdict(record))
    connection.execute(jobs.delete().where(surplus(jobs, model_id, JOBS_KEPT), ~_IS_UNFINISHED))
    return record


def find_request(model_id: int, request_id: str, connection: sa.Connection) -> JobRecord | None:
    query = jobs.select().filter_by(model_id=model_id, request_id=request_id)
    found = connection.execute(query).first()
    return JobRecord(**found._asdict()) if found else None


def after(model_id: int, after_id: int, limit: int, connection: sa.Connection) -> list[JobRecord]:
    query = jobs.select().where(jobs.c.model_id == model_id, jobs.c.id > after_id)
    found = connection.execute(query.order_by(jobs.c.id).limit(limit))
    return [JobRecord(**row._asdict()) for row in found]


def interrupt_others(
    owner: int | None, alive: Collection[tuple[int, int]], now: float, connection: sa.Connection
) -> None:
    """End the unfinished jobs, of the owner's models, that it is not running."""
    owned = sa.select(jobs.c.model_id, jobs.c.id).where(jobs.c.model_id.in_(owned_by(owner)))
    unfinished = connection.execute(owned.where(_IS_UNFINISHED))
    ending = {
        "state": State.INTERRUPTED,
        "ended_at": now,
        "error_kind": JobInterrupted.__name__,
        "error": "the job was interrupted by a crash or a database failure, and changed nothing",
    }
    orphans = [key for key in map(tuple, unfinished) if key not in alive]
    if orphans:
        connection.execute(
            _UPDATE,
            [{"of_model": model_id, "job_id": job_id, **ending} for model_id, job_id in orphans],
        )
