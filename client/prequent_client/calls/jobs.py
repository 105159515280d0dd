"""Start, follow and cancel jobs."""

import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, TypedDict

from prequent_client import errors
from prequent_client.calls.arguments import check_keywords, set_fields
from prequent_client.calls.operations import Operation, all_pages, id_of, resource
from prequent_client.calls.searches import SearchResult
from prequent_client.v1 import jobs_pb2

_LONGEST_WAIT = 20.0
_PROGRESS_SECONDS = 0.1


class EmOptions(TypedDict, total=False):
    """`Model.fit_em` describes these keywords."""

    max_passes: int | None
    tolerance: float | None
    seed: int
    starts: int | None
    discard_older: bool
    report_only: bool


@dataclass(frozen=True)
class EmFit:
    stopped: str
    """Either "converged" or "pass_limit"."""
    objectives: list[float]
    """One for each pass, under the tables that it began with."""
    first_row: int
    rows: int
    impossible_rows: int
    applied_at: int | None
    """The first row to be scored under the fitted tables, or None with `report_only`."""

    @classmethod
    def of(cls, m: jobs_pb2.EmFit) -> "EmFit":
        applied_at = m.applied_at if m.HasField("applied_at") else None
        return cls(m.stopped, [*m.objectives], m.first_row, m.rows, m.impossible_rows, applied_at)


_DECODERS: dict[str, Callable[[Any], Any]] = {"fit_em": EmFit.of, "search": SearchResult.of}


@dataclass(frozen=True)
class JobStatus:
    id: int
    kind: str
    state: str
    """queued, running, succeeded, failed, cancelled or interrupted."""
    done: bool
    progress: float
    """The share of its greatest possible work that is done."""
    activity: str
    created: datetime
    ended: datetime | None
    result: Any
    error: str | None

    @classmethod
    def of(cls, m: jobs_pb2.Job) -> "JobStatus":
        kind = m.result.WhichOneof("kind")
        return cls(
            id_of(m),
            m.kind,
            jobs_pb2.Job.State.Name(m.state).lower(),
            m.done,
            m.progress,
            m.activity,
            m.create_time.ToDatetime(UTC),
            m.end_time.ToDatetime(UTC) if m.done else None,
            _DECODERS[kind](getattr(m.result, kind)) if kind else None,
            m.error.message if m.HasField("error") else None,
        )


OnProgress = Callable[[JobStatus], object] | None


def fit_em(model: str, options: EmOptions) -> Operation[int]:
    """Gives the id of the job."""
    check_keywords("fit_em", options, EmOptions)
    request = jobs_pb2.FitEmRequest(model=resource(model), request_id=uuid.uuid4().hex)
    return id_of((yield "FitEm", set_fields(request, **options)))


def jobs(model: str, /) -> Operation[list[JobStatus]]:
    """The latest jobs, oldest first."""
    pages = yield from all_pages("ListJobs", jobs_pb2.ListJobsRequest(parent=resource(model)))
    return [JobStatus.of(job) for page in pages for job in page.jobs]


def status(model: str, job_id: int) -> Operation[JobStatus]:
    return JobStatus.of((yield "GetJob", jobs_pb2.GetJobRequest(name=_name(model, job_id))))


def cancel(model: str, job_id: int) -> Operation[JobStatus]:
    return JobStatus.of((yield "CancelJob", jobs_pb2.CancelJobRequest(name=_name(model, job_id))))


def result(
    model: str,
    job_id: int,
    timeout: float | None,
    on_progress: OnProgress,
    call_timeout: float | None,
) -> Operation[Any]:
    """The server answers a wait the moment that the job ends, so no interval adds to its time."""
    deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
    step = _PROGRESS_SECONDS if on_progress else _LONGEST_WAIT
    if call_timeout is not None:
        step = min(step, call_timeout / 2)
    request = jobs_pb2.WaitJobRequest(name=_name(model, job_id))
    while True:
        request.timeout.FromNanoseconds(int(1e9 * max(min(step, deadline - time.monotonic()), 0)))
        job = yield "WaitJob", request
        latest = JobStatus.of(job)
        if on_progress:
            on_progress(latest)
        if job.HasField("error"):
            raise errors.from_status(job.error.code, job.error.reason, job.error.message)
        if job.done:
            return latest.result
        if time.monotonic() >= deadline:
            raise errors.DeadlineExceededError(
                f"job {job_id} is still {latest.state} after {timeout:g} seconds, and goes on"
            )


def _name(model: str, job_id: int) -> str:
    return f"{resource(model)}/jobs/{job_id}"
