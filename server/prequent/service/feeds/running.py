"""Keep each feed running for as long as this server owns its model.

The stored position is the truth: every opening seeks to it, and what is at or before it is dropped.
It is deleted with its model, so the feed of a model that is created anew begins again. A feed that
fails or hangs holds up neither ingest, nor other feeds, nor a stop.
"""

import asyncio
import logging
import threading
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from prequent.errors import (
    INTERNAL_ERROR,
    NotFound,
    PluginError,
    PrequentError,
    quoted,
)
from prequent.meters import Meters
from prequent.plugin import READ_BYTES, READ_MESSAGES, Gap, Message, Position
from prequent.plugin.feeds import Item
from prequent.plugin.registry import Registry
from prequent.service.feeds.connection import Connection
from prequent.service.feeds.faults import FeedStopped, RowRefused
from prequent.service.feeds.intake import Intake, Taken
from prequent.service.feeds.settings import FeedConfig, configure
from prequent.service.ingest.host import Host
from prequent.service.replicas import OwnedElsewhere
from prequent.store import feeds
from prequent.store.feeds import Progress

FindHost = Callable[[str], Awaitable[Host]]

STARTING, RUNNING, STOPPED = "starting", "running", "stopped"
FAILING, WAITING = "failing", "waiting"
FIRST_PAUSE_SECONDS = 0.5
LONGEST_PAUSE_SECONDS = 15.0
STEADY_SECONDS = 10.0
LINGER_SECONDS, _FEW_MESSAGES = 0.05, 500
"""After a small batch the next is left to grow, or a trickle would keep a core busy."""
_MOST_HUNG_THREADS = 4
_MOST_INTERNAL_ERRORS = 10
"""After so many messages in a row, the search for one that can be learned is given up."""
_LOOK_AHEAD_SECONDS, _LOOK_AHEAD_BYTES = 2.0, 2 * READ_BYTES
_logger = logging.getLogger(__name__)


class Feeds:
    def __init__(self, meters: Meters, find: FindHost) -> None:
        self._meters, self._find = meters, find
        self._runners: list[Runner] = []

    async def start(self, setting: str, registry: Registry) -> None:
        configs = await asyncio.to_thread(configure, setting, registry)
        self._runners = [Runner(config, self._meters, self._find) for config in configs]

    def of_model(self, model: str) -> list["Runner"]:
        return [runner for runner in self._runners if runner.config.model == model]

    @property
    def failing(self) -> int:
        return sum(runner.state in (FAILING, WAITING) for runner in self._runners)

    def cancel(self) -> None:
        """A batch that the writer already has is still committed, but not acknowledged."""
        for runner in self._runners:
            if not runner.task.cancelling():
                runner.task.cancel()

    async def close(self) -> None:
        self.cancel()
        await asyncio.gather(*(runner.task for runner in self._runners), return_exceptions=True)


class Runner:
    def __init__(self, config: FeedConfig, meters: Meters, find: FindHost) -> None:
        self.config, self._find = config, find
        self.state, self.error, self._pause = STARTING, "", FIRST_PAUSE_SECONDS
        self._messages = meters.feed_messages.labels(config.model, config.name)
        self._set_aside = meters.feed_set_aside.labels(config.model, config.name)
        self._taken = Taken(Progress())
        self._threads: list[threading.Thread] = []
        self.task = asyncio.create_task(self._run())

    async def _run(self) -> None:
        while True:
            host, pause = None, FIRST_PAUSE_SECONDS
            try:
                host = await self._find(self.config.model)
                await self._follow(host)
            except OwnedElsewhere:
                self.state, self.error = STARTING, ""
            except NotFound:
                if self.state != WAITING:
                    _logger.warning("%s waits for that model to be created", self.config)
                self.state, self.error = WAITING, f"no model is named {quoted(self.config.model)}"
            except Exception as error:
                if host and host.closed_by:  # the model has moved, or is being deleted
                    self.state, self.error = STARTING, ""
                else:
                    pause = self._fail(error)
            await asyncio.sleep(pause)

    def _fail(self, error: Exception) -> float:
        is_expected = isinstance(error, PrequentError)
        self.state, self.error = FAILING, str(error) if is_expected else INTERNAL_ERROR
        pause = self._pause
        self._pause = min(2 * pause, LONGEST_PAUSE_SECONDS)
        _logger.warning(
            "%s failed, and is tried again in %g s: %s",
            *(self.config, pause, error),
            exc_info=None if is_expected else error,
        )
        return pause

    def _recover(self) -> None:
        if self.state != RUNNING:
            _logger.info("%s is running", self.config)
        self.state, self.error = RUNNING, ""
        self._pause = FIRST_PAUSE_SECONDS

    async def _follow(self, host: Host) -> None:
        if self.state == WAITING:
            self.state, self.error = STARTING, ""
        self._threads = [thread for thread in self._threads if thread.is_alive()]
        if len(self._threads) >= _MOST_HUNG_THREADS:
            raise PluginError(f"{len(self._threads)} of its calls have not returned")
        # As a write, this waits out any commit that reported failure and may yet go through.
        load = partial(feeds.standing, host.record.id, self.config.name)
        progress, positions = await host.store.write(load)
        self._taken = Taken(progress, self._taken.unreadable)
        connection = Connection(self.config)
        self._threads.append(connection.thread)
        try:
            await connection.open(positions)
            steady_at = time.monotonic() + STEADY_SECONDS
            while True:
                host.check_open()
                items = await connection.read()
                if fresh := _without_repeats(items, positions):
                    held = await self._store(host, fresh)
                    while held:
                        held = await self._get_past(host, connection, held, positions)
                if items:
                    await connection.acknowledge()
                # A feed may open and read nothing for a while, only to fail as it did before.
                if fresh or self.state != FAILING or time.monotonic() > steady_at:
                    self._recover()
                if len(items) < _FEW_MESSAGES:
                    await asyncio.sleep(LINGER_SECONDS)
        finally:
            await connection.close()

    async def _get_past(
        self,
        host: Host,
        connection: Connection,
        held: Sequence[Item],
        positions: dict[str, Position],
    ) -> Sequence[Item]:
        """Look for a readable message after those that are held. Gives what is held then."""
        ahead: list[Item] = []
        deadline = time.monotonic() + _LOOK_AHEAD_SECONDS
        while len(ahead) < READ_MESSAGES and _size(ahead) < _LOOK_AHEAD_BYTES:
            if time.monotonic() > deadline or not (items := await connection.read()):
                break
            ahead += _without_repeats(items, positions)
        still_held = await self._store(host, ahead, held)
        if len(still_held) < len(held) + len(ahead):
            return still_held
        why = f"nothing from there on can be read: {self._taken.reason}"
        if self._taken.reason != INTERNAL_ERROR:
            why += "; to set such messages aside, raise max_unreadable="
        raise FeedStopped(held[0], why)

    async def _store(
        self, host: Host, items: Sequence[Item], held: Sequence[Item] = ()
    ) -> Sequence[Item]:
        """Store those that were `held`, and then `items`. Gives those that are held now."""
        try:
            return await self._commit(host, [*held, *items])
        except PrequentError:
            raise
        except Exception:
            # The writer has dropped what it learned. Halving finds the message that causes it.
            if middle := len(items) // 2:
                held = await self._store(host, items[:middle], held)
                return await self._store(host, items[middle:], held)
            errors = sum(isinstance(m, Message) and m.fault == INTERNAL_ERROR for m in held)
            if not (items and isinstance(items[0], Message)) or errors >= _MOST_INTERNAL_ERRORS:
                raise
            _logger.exception("%s could not learn a message", self.config)
            return [*held, items[0]._replace(fault=INTERNAL_ERROR)]

    async def _commit(self, host: Host, items: Sequence[Item]) -> Sequence[Item]:
        before, size = self._taken.progress, _size(items)
        await host.admission.wait(host.record.name, size)
        try:
            self._taken = await host.submit(Intake(self.config, self._taken, items), size=size)
        except RowRefused as refusal:
            if earlier := items[: items.index(refusal.message)]:
                await self._commit(host, earlier)
            raise FeedStopped(refusal.message, str(refusal)) from None
        held = self._taken.held
        self._report(before, self._taken.progress, items[: len(items) - len(held)])
        return held

    def _report(self, before: Progress, after: Progress, items: Sequence[Item]) -> None:
        self._messages.inc(after.messages - before.messages)
        self._set_aside.inc(after.set_aside - before.set_aside)
        for gap in items:
            if isinstance(gap, Gap):
                _logger.error("%s may have missed messages: %s", self.config, gap.reason)
        for name, reason in after.unknown_columns.items():
            if name not in before.unknown_columns:
                _logger.warning("%s drops the column %s: %s", self.config, quoted(name), reason)
        if after.set_aside.bit_length() > before.set_aside.bit_length():
            _logger.warning(
                "%s has set aside %d so far; see `prequent feeds`", self.config, after.set_aside
            )


def _size(items: Sequence[Item]) -> int:
    return sum(len(item.data) for item in items if isinstance(item, Message))


def _without_repeats(items: Sequence[Item], positions: dict[str, Position]) -> list[Item]:
    """Moves the positions on. If the commit then fails, they are loaded again."""
    fresh = []
    for item in items:
        if item.position.follows(positions.get(item.partition)):
            positions[item.partition] = item.position
            fresh.append(item)
    return fresh
