"""A job, as each client sees it."""

from typing import Generic, cast

from prequent_client.calls import jobs
from prequent_client.calls.jobs import JobStatus, OnProgress
from prequent_client.calls.operations import T
from prequent_client.connection import AsyncConnection, Connection


class Job(Generic[T]):
    """A job on a server. It goes on whether or not anyone waits for it."""

    def __init__(self, client: Connection, model: str, job_id: int) -> None:
        self._client, self.model, self.id = client, model, job_id

    def result(self, timeout: float | None = None, on_progress: OnProgress = None) -> T:
        """Wait for the job, and give its result or raise its error."""
        wait = jobs.result(self.model, self.id, timeout, on_progress, self._client._timeout)
        return cast(T, self._client._run(wait))

    def status(self) -> JobStatus:
        return self._client._run(jobs.status(self.model, self.id))

    def cancel(self) -> JobStatus:
        """End the job, and say how it ended: it may have succeeded first."""
        return self._client._run(jobs.cancel(self.model, self.id))

    def __repr__(self) -> str:
        return f"<Job {self.id} of {self.model!r}>"


class AsyncJob(Generic[T]):
    def __init__(self, client: AsyncConnection, model: str, job_id: int) -> None:
        self._client, self.model, self.id = client, model, job_id

    async def result(self, timeout: float | None = None, on_progress: OnProgress = None) -> T:
        wait = jobs.result(self.model, self.id, timeout, on_progress, self._client._timeout)
        return cast(T, await self._client._run(wait))

    async def status(self) -> JobStatus:
        return await self._client._run(jobs.status(self.model, self.id))

    async def cancel(self) -> JobStatus:
        return await self._client._run(jobs.cancel(self.model, self.id))

    def __repr__(self) -> str:
        return f"<AsyncJob {self.id} of {self.model!r}>"
