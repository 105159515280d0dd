"""The calls that start, read and cancel jobs."""

import re

from prequent import errors
from prequent.api.handlers.base import BaseHandlers
from prequent.api.handlers.paging import DEFAULT_PAGE, page_number, page_size, to_page
from prequent.api.status import describe
from prequent.errors import InvalidInput, quoted
from prequent.service.alerts.messages import set_time
from prequent.service.ingest.host import Host
from prequent.service.jobs import em_job
from prequent.store.jobs import JobRecord
from prequent_client.v1 import jobs_pb2

_LONGEST_WAIT = 60.0
_JOB_NAME = re.compile(r"models/([^/]+)/jobs/([0-9]{1,18})")


class JobHandlers(BaseHandlers):
    async def FitEm(self, request: jobs_pb2.FitEmRequest) -> jobs_pb2.Job:
        host = await self._host(request.model)
        order = em_job.order(request, self._service.cluster)
        return to_job(host, await self._service.jobs.start(host, order))

    async def GetJob(self, request: jobs_pb2.GetJobRequest) -> jobs_pb2.Job:
        host, job_id = await self._locate_job(request.name)
        return to_job(host, await self._service.jobs.get(host, job_id))

    async def WaitJob(self, request: jobs_pb2.WaitJobRequest) -> jobs_pb2.Job:
        host, job_id = await self._locate_job(request.name)
        seconds = _LONGEST_WAIT
        if request.HasField("timeout"):
            seconds = min(request.timeout.seconds + request.timeout.nanos / 1e9, seconds)
        return to_job(host, await self._service.jobs.get(host, job_id, wait=seconds))

    async def CancelJob(self, request: jobs_pb2.CancelJobRequest) -> jobs_pb2.Job:
        host, job_id = await self._locate_job(request.name)
        return to_job(host, await self._service.jobs.cancel(host, job_id))

    async def ListJobs(self, request: jobs_pb2.ListJobsRequest) -> jobs_pb2.ListJobsResponse:
        size = page_size(request) or DEFAULT_PAGE
        host = await self._host(request.parent)
        found = await self._service.jobs.page(host, page_number(request), size + 1)
        page, token = to_page(found, size, lambda record: record.id)
        jobs = [to_job(host, record) for record in page]
        return jobs_pb2.ListJobsResponse(jobs=jobs, next_page_token=token)

    async def _locate_job(self, resource: str) -> tuple[Host, int]:
        if not (match := _JOB_NAME.fullmatch(resource)):
            raise InvalidInput(
                f"a job's name has the form 'models/{{model}}/jobs/{{id}}', not {quoted(resource)}"
            )
        return await self._service.host(match[1]), int(match[2])


def to_job(host: Host, record: JobRecord) -> jobs_pb2.Job:
    job = jobs_pb2.Job(
        name=f"models/{host.record.name}/jobs/{record.id}",
        kind=record.kind,
        state=record.state.upper(),
        done=record.is_done,
        progress=record.progress,
        activity=record.activity,
    )
    set_time(job.create_time, record.created_at)
    set_time(job.end_time, record.ended_at)
    if record.options:
        asked = job.fit_em_request if record.kind == em_job.KIND else job.search_request
        asked.ParseFromString(record.options)
    if record.error_kind:
        error = getattr(errors, record.error_kind, errors.PrequentError)(record.error)
        job.error.code, job.error.reason, job.error.message = describe(error)
    elif record.is_done:
        job.result.ParseFromString(record.payload)
    return job
