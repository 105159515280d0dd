"""One opening of a feed's plugin, on a thread that can be left behind if the plugin hangs."""

import asyncio
import logging
import queue
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import ExitStack
from typing import Any, TypeVar

from prequent.errors import PluginError
from prequent.plugin import Feed, Gap, Message, Position, Skip
from prequent.plugin.feeds import Item
from prequent.service.feeds.settings import FeedConfig
from prequent.service.plugin_settings import explain, masked

T = TypeVar("T")

OVERDUE_SECONDS = 60.0
CLOSE_SECONDS = 2.0
LONGEST_PARTITION = 500
_logger = logging.getLogger(__name__)


class Connection:
    def __init__(self, config: FeedConfig) -> None:
        self._config, self._stack = config, ExitStack()
        self._feed: Feed
        self._calls: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None]
        self._calls = queue.SimpleQueue()
        # A pool's thread would be joined at exit.
        self.thread = threading.Thread(target=self._work, name="prequent-feed", daemon=True)
        self.thread.start()

    async def open(self, positions: Mapping[str, Position]) -> None:
        config, stored = self._config, dict(positions)

        def enter() -> None:
            self._feed = config.plugin.factory(**config.plugin.values(config.options))
            self._stack.enter_context(
                self._feed.open(f"prequent.{config.model}.{config.name}", stored)
            )

        await self._call("open", enter)

    async def read(self) -> list[Item]:
        return await self._call("read", lambda: list(map(self._checked, self._feed.read())))

    async def acknowledge(self) -> None:
        await self._call("acknowledge", lambda: self._feed.acknowledge())

    async def close(self) -> None:
        self._calls.put(None)
        await asyncio.to_thread(self.thread.join, CLOSE_SECONDS)

    def _close(self) -> None:
        try:
            self._stack.close()
        except BaseException as error:
            reason = explain(error, self._config.options)
            _logger.warning("%s did not close cleanly: %s", self._config, reason)

    async def _call(self, name: str, action: Callable[[], T]) -> T:
        answer: Future[T] = Future()
        self._calls.put((action, answer))
        try:
            async with asyncio.timeout(OVERDUE_SECONDS):
                return await asyncio.wrap_future(answer)
        except TimeoutError:
            raise PluginError(f"`{name}` has not returned in {OVERDUE_SECONDS:g} s") from None

    def _work(self) -> None:
        while call := self._calls.get():
            action, answer = call
            if answer.set_running_or_notify_cancel():
                try:
                    answer.set_result(action())
                except BaseException as error:
                    answer.set_exception(PluginError(explain(error, self._config.options)))
        self._close()

    def _checked(self, item: object) -> Item:
        """What the database would refuse must not reach a commit that other models share."""
        match item:
            case Message(str(), Position(int(), str(), str()), bytes(), bytes() | None, str()):
                pass
            case Skip(str(), Position(int(), str(), str())):
                pass
            case Gap(str(), Position(int(), str(), str()), str(reason)):
                item = item._replace(reason=masked(reason, self._config.options))
            case _:
                raise TypeError(
                    "`read` must give Messages, Gaps and Skips, with fields of their types"
                )
        offset, generation, mark = item.position
        is_text = b"\0" not in (item.partition + generation + mark).encode()
        if not (is_text and abs(offset) < 2**63 and len(item.partition) <= LONGEST_PARTITION):
            raise ValueError("`read` gave a position or a partition that cannot be stored")
        return item
