"""What jobs report, and the operations on them, written once for both clients."""

import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, TypedDict

from prequent_client import errors
from prequent_client.operations import Operation, _pages, resource
from prequent_client.structure_results import SearchResult
from prequent_client.v1 import jobs_pb2

_LONGEST_WAIT = 20.0
_PROGRESS_SECONDS = 0.1


class EmOptions(TypedDict, total=False):
    """The keywords of `fit_em`, which docs/jobs.md describes."""

    max_passes: int | None
    tolerance: float | None
    seed: int
    starts: int | None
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
            int(m.name.rpartition("/")[2]),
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


def _name(model: str, job_id: int) -> str:
    return f"{resource(model)}/jobs/{job_id}"


def fit_em(model: str, options: EmOptions) -> Operation[JobStatus]:
    request = jobs_pb2.FitEmRequest(model=resource(model), request_id=uuid.uuid4().hex)
    for option, value in options.items():
        if option not in EmOptions.__annotations__:
            known = ", ".join(EmOptions.__annotations__)
            raise errors.InvalidArgumentError(f"fit_em has no option {option!r}; it has {known}")
        try:
            if value is not None:
                setattr(request, option, value)
        except (TypeError, ValueError):
            raise errors.InvalidArgumentError(f"{option} cannot be {value!r}") from None
    return JobStatus.of((yield "FitEm", request))


def get(model: str, job_id: int) -> Operation[JobStatus]:
    return JobStatus.of((yield "GetJob", jobs_pb2.GetJobRequest(name=_name(model, job_id))))


def cancel(model: str, job_id: int) -> Operation[JobStatus]:
    return JobStatus.of((yield "CancelJob", jobs_pb2.CancelJobRequest(name=_name(model, job_id))))


def list_jobs(model: str) -> Operation[list[JobStatus]]:
    pages = yield from _pages("ListJobs", jobs_pb2.ListJobsRequest(parent=resource(model)))
    return [JobStatus.of(job) for page in pages for job in page.jobs]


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
        status = JobStatus.of(job)
        if on_progress:
            on_progress(status)
        if job.HasField("error"):
            raise errors.from_status(job.error.code, job.error.reason, job.error.message)
        if job.done:
            return status.result
        if time.monotonic() >= deadline:
            raise errors.DeadlineExceededError(
                f"job {job_id} is still {status.state} after {timeout:g} seconds, and goes on"
            )
