"""What a Dask worker runs for one share of a job.

The work goes to a child process, as on the server. So it can be ended at once, and a plugin that
crashes, hangs or holds the GIL costs the cluster no worker.

That process is outside Dask's memory limit. Its time counts from when the share starts to run.
"""

import asyncio
import importlib.metadata
import pickle
from concurrent.futures import wait
from functools import cache
from typing import Any

from prequent.errors import InvalidInput, quoted
from prequent.service.jobs.worker_pool import Report, Workers

PROGRESS_TOPIC = "prequent-progress"
_LOOK_SECONDS = 0.2


def key_of(job: str, share: int) -> str:
    return f"prequent-share-{job}-{share}"


def run(
    versions: dict[str, str],
    job: str,
    share: int,
    packed: bytes,
    parts: range,
    who: str,
    seconds: float,
) -> bytes:
    from distributed import Reschedule, get_worker

    worker = get_worker()
    _check_versions(worker.address, versions)
    loop, progress = worker.loop.asyncio_loop, [0.0]

    def report(done: float) -> None:
        progress[0] = float(done)

    async def call() -> bytes:
        return await _workers_on(loop).call(
            _run_packed, packed, parts, who=who, seconds=seconds, report=report
        )

    running = asyncio.run_coroutine_threadsafe(call(), loop)
    try:
        while not wait([running], _LOOK_SECONDS).done:
            if not _is_wanted(worker, key_of(job, share)):
                raise Reschedule  # Dask runs it again elsewhere, unless the job has ended
            worker.log_event(PROGRESS_TOPIC, (job, share, progress[0]))
        worker.log_event(PROGRESS_TOPIC, (job, share, 1.0))
        return running.result()
    finally:
        running.cancel()


def _check_versions(address: str, versions: dict[str, str]) -> None:
    for package, wanted in versions.items():
        installed = importlib.metadata.distributions(name=package)
        found = next((each.version for each in installed), None)
        if found != wanted:
            has = f"has version {found} of" if found else "lacks"
            raise InvalidInput(
                f"the Dask worker at {address} {has} the package {quoted(package)}; "
                f"install the server's version, {wanted}, on every worker"
            )


def _is_wanted(worker: Any, key: str) -> bool:
    """Dask cannot stop a running task. It only marks it, once no client waits for it."""
    task = worker.state.tasks.get(key)
    is_closing = worker.status.name in ("closing", "closed", "failed")
    return task is not None and task.state != "cancelled" and not is_closing


@cache
def _workers_on(_loop: asyncio.AbstractEventLoop) -> Workers:
    return Workers()


def _run_packed(registry: object, report: Report, packed: bytes, parts: range) -> bytes:
    """Only the child unpickles the job, so Dask's own process loads no kernel."""
    result = pickle.loads(packed)(registry, report, parts=parts)
    return pickle.dumps(result, pickle.HIGHEST_PROTOCOL)
