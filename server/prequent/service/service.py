"""A server's models, and what can be done with them."""

import asyncio
import logging
import os
import re
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from prequent.errors import InvalidInput, NotFound, PrequentError, Unavailable, quoted, suggestion
from prequent.learning import snapshot
from prequent.learning.batch import Batch
from prequent.learning.encoder import Screening
from prequent.learning.model import Model
from prequent.learning.spec import Options, Spec
from prequent.plugin.registry import Registry
from prequent.service import structure, versions
from prequent.service.attached import AttachedDetectors
from prequent.service.detecting import Detecting
from prequent.service.host import Host
from prequent.service.housekeeping import Housekeeper
from prequent.service.jobs import Jobs
from prequent.service.reasoner import Reasoner
from prequent.service.sinks import Sinks
from prequent.service.workers import Workers
from prequent.service.working import Context
from prequent.store import catalog, queries, schema
from prequent.store.catalog import Contents
from prequent.store.database import Database
from prequent.store.queries import ModelRecord
from prequent.store.retention import Caps
from prequent.store.store import Store

T = TypeVar("T")

MAX_PAGE = 1_000
_MODEL_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,127}")
_logger = logging.getLogger(__name__)


class Service:
    def __init__(
        self, database: Database, registry: Registry, caps: Caps, clock: Callable[[], float]
    ) -> None:
        self.registry, self.caps = registry, caps
        self._store = Store(database)
        self._pool = ThreadPoolExecutor(os.cpu_count(), "prequent-kernel")
        # Apart from the threads that ingest uses, so that no queue of reads can hold it up.
        self._readers = ThreadPoolExecutor(os.cpu_count(), "prequent-read")
        self.reasoner, self.workers = Reasoner(), Workers()
        find_edges = partial(structure.find_edges, registry)
        self.sinks = Sinks(self._store)
        self._context = Context(self._store, caps, find_edges, self._pool, clock, self.sinks.wake)
        self._hosts: dict[str, Host] = {}
        self._naming = asyncio.Lock()
        self._is_stopping = False
        self._housekeeper = Housekeeper(self._context, self._hosts, self.host)
        self.jobs = Jobs(self._context)
        self.detecting = Detecting(registry, self.workers)
        self.attached = AttachedDetectors(self._store, self.detecting, self.host)
        self.importing = asyncio.Lock()
        """Held while a file is in memory."""

    @classmethod
    async def open(
        cls, location: str | os.PathLike[str], caps: Caps, clock: Callable[[], float] = time.time
    ) -> "Service":
        """Models are recovered when first used, so start-up does not grow with their number."""
        database = await asyncio.to_thread(Database, location)
        service = cls(database, await asyncio.to_thread(Registry.load), caps, clock)
        try:
            await asyncio.to_thread(_load_kernels)
            await service._housekeeper.start()
            await service.jobs.interrupt_orphans()
            await service.attached.start()
        except BaseException:
            await service.close()
            raise
        return service

    def stop_taking_work(self) -> None:
        self._is_stopping = True
        self._housekeeper.cancel()
        for host in self._hosts.values():
            host.close(Unavailable("the server is stopping"))
        self.jobs.interrupt_closed()

    async def close(self) -> None:
        self.stop_taking_work()
        await self.jobs.close()
        await self.attached.close()
        for host in list(self._hosts.values()):
            await host.drain()
        await self._housekeeper.finish()
        await self.sinks.close()
        await self._store.close()
        self.reasoner.close()
        self.workers.close()
        self._readers.shutdown(cancel_futures=True)
        self._pool.shutdown()

    async def host(self, name: str) -> Host:
        if host := self._hosts.get(name):
            return host
        async with self._naming:
            record = await self._find(name)
            if self._is_stopping:
                raise Unavailable("the server is stopping")
            if record:
                return self._hosts.setdefault(name, Host(self._context, record))
        known = [record.name for record, _ in await self.list_models("", MAX_PAGE)]
        raise NotFound(f"no model is named {quoted(name)}{suggestion(name, known)}")

    async def create_model(self, name: str, request_id: str, build: Callable[[], Model]) -> Host:
        def contents() -> Contents:
            model, now = build(), self._context.clock()
            first = [] if model.warmup else [versions.to_columns(model.design, now)]
            return Contents(snapshot.dump(model), tables={schema.versions: first})

        return await self.create_from(name, request_id, contents)

    async def create_from(self, name: str, request_id: str, build: Callable[[], Contents]) -> Host:
        if not _MODEL_NAME.fullmatch(name):
            raise InvalidInput(
                f"{quoted(name)} cannot name a model: use up to 128 letters, digits, dots, dashes "
                "and underscores, starting with a letter or digit"
            )
        catalog.check_request_id(request_id)
        catalog.check_free(existing := await self._find(name), request_id)
        if existing is None:
            contents = self.sinks.enrolled(await asyncio.to_thread(build))
            now = self._context.clock()
            await asyncio.shield(catalog.create(self._store, name, request_id, now, contents))
        return await self.host(name)

    async def delete_model(self, name: str) -> None:
        await asyncio.shield(self._delete(await self.host(name)))

    async def read(self, host: Host, reading: Callable[[Model], T]) -> T:
        """Call `reading` on a committed state that has every batch acknowledged so far."""
        model = (await host.view()).model
        return await asyncio.get_running_loop().run_in_executor(self._readers, reading, model)

    async def list_models(self, after: str, limit: int) -> list[tuple[ModelRecord, int]]:
        return await self._store.read(partial(queries.list_models, after, limit))

    async def _find(self, name: str) -> ModelRecord | None:
        is_possible = _MODEL_NAME.fullmatch(name)
        return await self._store.read(partial(queries.find_model, name)) if is_possible else None

    async def _delete(self, host: Host) -> None:
        name = host.record.name
        # Nobody hears "not found" until the deletion is committed.
        in_doubt = Unavailable(f"the model {quoted(name)} is being deleted")
        host.suspend(in_doubt)
        await self.jobs.drain(host)
        await host.drain()
        async with self._naming:
            if self._hosts.get(name) is not host:  # another call got here first
                if isinstance(host.closed_by, NotFound):
                    return
                raise in_doubt
            reason: PrequentError = in_doubt
            try:
                await catalog.delete(self._store, host.record.id)
                reason = NotFound(f"the model {quoted(name)} was deleted")
            finally:
                host.close(reason)
                del self._hosts[name]
        try:
            await catalog.purge(self._store, host.record.id)
        except PrequentError as error:
            _logger.warning("the rest of model %r goes later: %s", name, error)
            self._housekeeper.leftovers.append(host.record.id)


def _load_kernels() -> None:
    """Load, or compile, all that a small batch needs, since those run on the event loop."""
    options = Options(rows_per_false_alert=10)
    model = Model.create(Spec(options, {"coin": ("heads", "tails")}))
    tosses = ["heads"] * 100 + ["tails"] * 20
    model.observe(Batch(len(tosses), {"coin": tosses}), Screening(), lambda *_: ())
