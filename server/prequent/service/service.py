"""A server's models, and what can be done with them."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from typing import TypeVar

from prequent.errors import STOPPING, NotFound, PrequentError, Unavailable, quoted, suggestion
from prequent.meters import Meters
from prequent.model.model import Model
from prequent.model.state import snapshot
from prequent.network.threads import CORES
from prequent.plugin.registry import Registry
from prequent.service.alerts.sinks import Sinks
from prequent.service.detect.attached import AttachedDetectors
from prequent.service.detect.detecting import Detecting
from prequent.service.diff.incidents import IncidentMetrics
from prequent.service.diff.page_metrics import PageMetrics
from prequent.service.feeds.running import Feeds
from prequent.service.housekeeping import Housekeeper
from prequent.service.ingest import entries
from prequent.service.ingest.admission import Admission
from prequent.service.ingest.host import Host, Visitor
from prequent.service.ingest.threads import WriterThreads
from prequent.service.ingest.working_state import Context
from prequent.service.jobs.cluster import Cluster
from prequent.service.jobs.runner import Jobs
from prequent.service.jobs.worker_pool import Workers
from prequent.service.queries.bookmarks import Bookmarks
from prequent.service.queries.keeping import ChangeKeeper
from prequent.service.queries.query_threads import QueryThreads
from prequent.service.replicas import OwnedElsewhere, Replicas
from prequent.service.search import automatic
from prequent.service.settings import Settings
from prequent.service.ticking import Ticker
from prequent.service.tokens import Tokens, caller_prefix
from prequent.store import activity, catalog, queries, schema
from prequent.store.activity import Activity
from prequent.store.catalog import Contents
from prequent.store.database import Database
from prequent.store.queries import ModelRecord
from prequent.store.retention import Caps
from prequent.store.store import Store

T = TypeVar("T")

MAX_PAGE = 1_000
_logger = logging.getLogger(__name__)


class Service:
    def __init__(
        self,
        database: Database,
        registry: Registry,
        settings: Settings,
        meters: Meters,
        clock: Callable[[], float],
    ) -> None:
        megabytes = (settings.retain_model_mb, settings.retain_server_mb, settings.max_receipts_mb)
        caps = Caps(*(cap << 20 for cap in megabytes))
        self.registry, self.settings, self.caps = registry, settings, caps
        self.store = Store(database, meters)
        self.tokens = Tokens(self.store, has_admin=bool(settings.admin_token))
        self.replicas = Replicas(self.store, self) if database.is_shared else None
        self._pool = ThreadPoolExecutor(CORES, "prequent-kernel")
        # Apart from the threads that ingest uses, so that no queue of reads can hold it up.
        self._readers = ThreadPoolExecutor(CORES, "prequent-read")
        self.query_threads, self.workers = QueryThreads(), Workers(registry.hung)
        self.cluster = Cluster(settings.dask) if settings.dask else None
        find_edges = partial(automatic.find_edges, registry)
        self.admission, self.change_keeper = Admission(), ChangeKeeper()
        self.incident_metrics = IncidentMetrics(self.query_threads)
        page_metrics = PageMetrics(self.store, self.incident_metrics, self.host)
        self.sinks = Sinks(self.store, page_metrics.sentences)
        threads = WriterThreads(settings.max_models)
        self._context = Context(
            self.store,
            meters,
            caps,
            find_edges,
            self._pool,
            threads,
            clock,
            self.sinks.wake,
            self.admission,
            self.change_keeper.keep,
        )
        self.hosts: dict[str, Host] = {}
        self._naming = asyncio.Lock()
        self._is_stopping = self.is_closed = False
        self._housekeeper = Housekeeper(
            self._context, self.hosts, self.host, self.incident_metrics, settings.idle_seconds
        )
        self.ticker = Ticker(self._context, self.hosts, self.host)
        self.jobs = Jobs(self._context)
        self.detecting = Detecting(registry, self.workers)
        self.attached = AttachedDetectors(self.store, self.detecting, self.host)
        self.bookmarks = Bookmarks()
        self.feeds = Feeds(meters, self.host)
        self.importing = asyncio.Lock()
        """Held while a file is in memory."""

    @classmethod
    async def open(
        cls, settings: Settings, meters: Meters, clock: Callable[[], float] = time.time
    ) -> "Service":
        """All that is slow, before the server is reachable. Call `start` next."""
        with ExitStack() as stack:
            database = await asyncio.to_thread(Database, settings.db)
            stack.callback(database.close)
            registry = await asyncio.to_thread(Registry.load)
            stack.pop_all()
        return cls(database, registry, settings, meters, clock)

    async def start(self, address: str) -> None:
        """Models are recovered when first used, so start-up does not grow with their number."""
        await self.tokens.start()
        if self.replicas:
            await self.replicas.join(address, self.settings.lease_seconds)
        await self.sinks.start(self.settings.sink, self.registry)
        await (self.replicas.start() if self.replicas else self.take_up())
        self._housekeeper.start()
        self.ticker.start()
        await self.feeds.start(self.settings.feed, self.registry)

    async def check_ready(self) -> None:
        """Raise unless a call could be served now."""
        if self.replicas:
            self.replicas.check_lease()
        await self._find("any")
        await self.store.check_writable()

    def stop_taking_work(self) -> None:
        self._is_stopping = True
        self._housekeeper.cancel()
        self.ticker.cancel()
        self.tokens.stop()
        self.feeds.cancel()
        if self.replicas:
            self.replicas.stop()
        for host in self.hosts.values():
            host.close(Unavailable(STOPPING))
        self.jobs.interrupt_closed()

    async def drain(self) -> None:
        """Wait until every batch that was accepted has its answer."""
        if not self.is_closed:
            await asyncio.gather(*(host.drain() for host in self.hosts.values() if host.is_busy))

    async def close(self) -> None:
        if self.is_closed:
            return
        self.is_closed = True
        self.stop_taking_work()
        async with self._naming:  # a model may be on its way to another replica
            pass
        await self.feeds.close()
        await self.jobs.close()
        await self.attached.stop()
        for host in list(self.hosts.values()):
            await host.drain()
        await self._housekeeper.finish()
        await self.sinks.close()
        await self.store.close()
        self.query_threads.close()
        self.workers.close()
        self._readers.shutdown(cancel_futures=True)
        self._context.threads.close()
        self._pool.shutdown()

    async def host(self, name: str) -> Host:
        """Raises OwnedElsewhere if the model is another replica's."""
        if self.replicas:
            self.replicas.check_lease()
        if host := self.hosts.get(name):
            return host
        async with self._naming:
            if host := self.hosts.get(name) or await self._open_host(name):
                return host
        known = await self.store.read(partial(queries.first_names, caller_prefix.get(), MAX_PAGE))
        raise NotFound(f"no model is named {quoted(name)}{suggestion(name, known)}")

    async def visit(self, name: str) -> Host:
        """A host to read from, whichever replica owns the model."""
        try:
            return await self.host(name)
        except OwnedElsewhere as elsewhere:
            return Visitor(self._context, elsewhere.record)

    async def create_model(self, name: str, request_id: str, build: Callable[[], Model]) -> Host:
        def contents() -> Contents:
            model, now = build(), self._context.clock()
            first = [] if model.warmup else [entries.to_version(model.design, now)]
            return Contents(snapshot.dump(model), rows=model.rows, tables={schema.versions: first})

        return await self.create_from(name, request_id, contents)

    async def create_from(self, name: str, request_id: str, build: Callable[[], Contents]) -> Host:
        catalog.check_model_name(name)
        catalog.check_request_id(request_id)
        catalog.check_free(existing := await self._find(name), request_id)
        if existing is None:
            contents = self.sinks.enrolled(await asyncio.to_thread(build))
            now, owner = self._context.clock(), self.replicas.place() if self.replicas else None
            given = (name, request_id, now, contents, owner, self.settings.max_models)
            await asyncio.shield(catalog.create(self.store, *given))
        return await self.visit(name)

    async def delete_model(self, name: str) -> None:
        await asyncio.shield(self._delete(await self.host(name)))

    async def read(self, host: Host, reading: Callable[[Model], T]) -> T:
        """Call `reading` on a committed state that has every batch acknowledged so far."""
        model = (await host.view()).model
        return await asyncio.get_running_loop().run_in_executor(self._readers, reading, model)

    async def list_models(self, after: str, limit: int) -> list[Activity]:
        self._check_running()
        return await self.store.read(partial(activity.page, caller_prefix.get(), after, limit))

    async def take_up(self) -> None:
        """Do the unasked work of the models that this server has come to own."""
        await self.jobs.interrupt_orphans()
        await self.sinks.take_up()
        await self.attached.start()

    def easiest_to_move(self, names: Sequence[str]) -> list[str]:
        """Those that have rested longest come first. A job would not survive the move."""
        busy = {host.record.name for host in self.jobs.unfinished}
        used_at = {name: host.used_at for name, host in self.hosts.items()}
        return sorted(set(names) - busy, key=lambda name: (used_at.get(name, 0.0), name))

    async def hand_over(self, name: str, to: int) -> None:
        """New calls wait for the move, and then follow the model."""
        assert self.replicas
        async with self._naming:
            if host := self.hosts.get(name):
                if host.closed_by or host in self.jobs.unfinished:
                    return
                del self.hosts[name]
                host.close(moving := Unavailable(f"the model {quoted(name)} moved to a replica"))
                await self.attached.stop(host)
                await self._settle(host, moving)
            if record := await self._find(name):
                await self.replicas.release(record.id, to)

    def _check_running(self) -> None:
        if self._is_stopping:
            raise Unavailable(STOPPING)

    async def _open_host(self, name: str) -> Host | None:
        if (record := await self._find(name)) is None:
            return None
        if self.replicas:
            await self.replicas.claim(record)
        await self.attached.resume(host := Host(self._context, record))
        self._check_running()
        return self.hosts.setdefault(name, host)

    async def _settle(self, host: Host, reason: PrequentError) -> None:
        """Wait for a closed host's work, and let nothing more be written in its name."""
        await self.jobs.drain(host)
        await host.drain()
        host.store.refusal = reason

    async def _find(self, name: str) -> ModelRecord | None:
        is_possible = queries.NAME.fullmatch(name)
        self._check_running()
        return await self.store.read(partial(queries.find_model, name)) if is_possible else None

    async def _delete(self, host: Host) -> None:
        name = host.record.name
        # Nobody hears "not found" until the deletion is committed.
        in_doubt = Unavailable(f"the model {quoted(name)} is being deleted")
        host.suspend(in_doubt)
        await self._settle(host, in_doubt)
        async with self._naming:
            if self.hosts.get(name) is not host:  # another call got here first
                if isinstance(host.closed_by, NotFound):
                    return
                raise in_doubt
            reason: PrequentError = in_doubt
            try:
                await catalog.delete(self.store, host.record.id)
                reason = NotFound(f"the model {quoted(name)} was deleted")
            finally:
                host.close(reason)
                host.store.refusal = reason
                del self.hosts[name]
                self.sinks.wake()  # to resolve its pages
        try:
            await catalog.purge(self.store, host.record.id)
        except PrequentError as error:
            _logger.warning("the rest of model %r goes later: %s", name, error)
