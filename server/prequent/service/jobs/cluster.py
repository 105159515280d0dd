"""Run a job's shares on a Dask cluster. Each job connects anew, so no outage outlasts it.

Dask pickles on its wire, so the cluster is as trusted as the server itself.
"""

import asyncio
import importlib
import importlib.metadata
import logging
import operator
import pickle
import pkgutil
import uuid
from collections.abc import AsyncIterator
from concurrent.futures import CancelledError
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

from prequent.errors import InvalidInput, Unavailable, quoted, require_extra
from prequent.service.jobs import cluster_task
from prequent.service.jobs.shares import Divisible, Shares, all_or_none
from prequent.service.jobs.worker_pool import Report

T = TypeVar("T")

CONNECT_SECONDS = 10.0
PATIENCE_SECONDS = 60.0
"""How long a job waits for a silent scheduler, or for a cluster that has no worker."""
_LOOK_SECONDS = 0.5
_CLOSE_SECONDS = 2.0
_logger = logging.getLogger(__name__)


class Cluster:
    def __init__(self, address: str) -> None:
        self._address = address

    def __str__(self) -> str:
        return f"the Dask cluster at {quoted(self._address)}"

    async def spread(self, work: Divisible[T], report: Report) -> list[T]:
        require_extra("distributed", "dask", "a server with --dask")
        distributed = await asyncio.to_thread(importlib.import_module, "distributed")
        packed, versions = await asyncio.to_thread(_pack, work)
        try:
            async with self._connected(distributed) as client:
                addresses = await self._thread_addresses(client)
                shares = Shares(work.parts, len(addresses), report)
                futures = _submit(client, work, packed, versions, shares, addresses)
                try:
                    results = await self._results(client, futures)
                finally:  # the scheduler would keep the subscription for ever
                    if client.status == "running":
                        client.unsubscribe_topic(cluster_task.PROGRESS_TOPIC)
        except ImportError as error:
            raise InvalidInput(
                f"a worker of {self} cannot import Prequent ({error}); "
                f"install Prequent {versions['prequent']} on every worker"
            ) from None
        except distributed.KilledWorker:
            raise Unavailable(f"workers of {self} kept dying while they ran the job") from None
        except (OSError, CancelledError) as error:
            _logger.warning("%s was lost: %r", self, error)
            raise Unavailable(f"the connection to {self} was lost") from None
        return await asyncio.to_thread(list, map(pickle.loads, results))

    @asynccontextmanager
    async def _connected(self, distributed: Any) -> AsyncIterator[Any]:
        """On leaving, the scheduler drops the job's tasks and data. So it does if we die."""
        client = None
        try:
            try:
                client = distributed.Client(
                    self._address, asynchronous=True, set_as_default=False, timeout=CONNECT_SECONDS
                )
                async with asyncio.timeout(2 * CONNECT_SECONDS):  # Dask's own skips the handshake
                    await client
            except Exception as error:  # the address, the network and TLS each have their own
                cause = str(error.__cause__ or error) or "it did not answer"
                raise Unavailable(f"{self} cannot be reached: {cause}") from None
            yield client
        finally:
            if client:
                with suppress(OSError):  # a timeout is one
                    await asyncio.wait_for(client.close(), _CLOSE_SECONDS)

    async def _thread_addresses(self, client: Any) -> list[str]:
        """A worker's address for each of the cluster's threads, with the workers taking turns."""
        threads = None
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                while not (threads := await client.scheduler.ncores_running()):
                    await asyncio.sleep(_LOOK_SECONDS)
        except TimeoutError:
            lack = "gave no answer" if threads is None else "had no worker"
            raise Unavailable(f"{self} {lack} for {PATIENCE_SECONDS:g} seconds") from None
        turns = range(max(threads.values()))
        return [worker for turn in turns for worker, count in threads.items() if turn < count]

    async def _results(self, client: Any, futures: list[Any]) -> list[bytes]:
        """Dask would wait for ever for a worker to come, or for a scheduler that hangs."""
        results = asyncio.create_task(all_or_none(futures))
        try:
            while not (await asyncio.wait([results], timeout=_LOOK_SECONDS))[0]:
                if client.status != "running":
                    raise ConnectionError("the scheduler has gone")
                await self._thread_addresses(client)
            return results.result()
        finally:
            if not results.cancel() and not results.cancelled():
                results.exception()  # marks it as seen


def _pack(work: Divisible[Any]) -> tuple[bytes, dict[str, str]]:
    versions = {name: importlib.metadata.version(name) for name in ("prequent", *work.packages)}
    return pickle.dumps(work.function, pickle.HIGHEST_PROTOCOL), versions


def _submit(
    client: Any,
    work: Divisible[Any],
    packed: bytes,
    versions: dict[str, str],
    shares: Shares,
    addresses: list[str],
) -> list[Any]:
    import dask
    from dask.task_spec import Task

    job = uuid.uuid4().hex

    def hear(event: Any) -> None:
        _, (sender, share, done) = event
        if sender == job:
            shares.report(share, done)

    client.subscribe_topic(cluster_task.PROGRESS_TOPIC, hear)
    # Not `scatter`: the scheduler keeps a task's argument, so the rows outlive any worker.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
        data = client.submit(bytes, packed, key=f"prequent-data-{job}")
    # By name, so that the scheduler needs no Prequent, and a worker without it fails one task.
    run = Task(None, pkgutil.resolve_name, f"{cluster_task.__name__}:run")
    return [
        client.submit(
            operator.call,
            *(run, versions, job, share, data, parts, work.who, work.seconds),
            key=cluster_task.key_of(job, share),
            workers=[worker],
            allow_other_workers=True,
        )
        for share, (parts, worker) in enumerate(zip(shares.parts, addresses, strict=False))
    ]
