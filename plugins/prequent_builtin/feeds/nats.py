"""A NATS JetStream stream, read through a pull consumer that is made anew at each opening.

An opening deletes the earlier consumers of the same model and feed name, whoever made them.
"""

import asyncio
import hashlib
import ssl
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from prequent.plugin import (
    READ_BYTES,
    READ_MESSAGES,
    READ_SECONDS,
    Feed,
    Gap,
    Message,
    Position,
    require_extra,
)
from prequent_builtin.options import Seconds

_FETCH_BYTES = 128 << 20
_CLOCK_SLACK = 1e-3


@dataclass
class Nats(Feed):
    """Reads a NATS JetStream `stream`, or only its messages on one `subject`."""

    stream: str
    url: str = field(default="nats://127.0.0.1:4222", repr=False)
    subject: str = ""
    token: str = field(default="", repr=False)
    credentials: str = ""
    ca: str = ""
    ack_seconds: Seconds = 60.0

    def __post_init__(self) -> None:
        require_extra("nats", "nats", "the nats feed")
        if not self.stream or any(sign in self.stream for sign in ".*> /\\"):
            raise ValueError("stream must be a stream's name, which has no dots; see `subject`")

    @contextmanager
    def open(self, reader: str, positions: Mapping[str, Position]) -> Iterator[None]:
        from nats.aio.client import Client

        self._last = positions.get(self.stream)
        self._found: list[Message | Gap] = []
        self._unacknowledged: list[Any] = []
        self._delivered = self._pending = 0
        self._cause: Exception | None = None
        with asyncio.Runner() as self._runner:
            self._client = Client()
            self._runner.run(self._connect())
            try:
                self._runner.run(self._subscribe(reader))
                yield
            finally:
                with suppress(OSError):
                    self._runner.run(self._client.close())

    def read(self) -> list[Message | Gap]:
        self._runner.run(self._fetch())
        found, self._found = self._found, []
        return found

    def acknowledge(self) -> None:
        async def send() -> None:
            for message in self._unacknowledged:
                await message.ack()
            self._unacknowledged.clear()

        self._runner.run(send())

    async def _connect(self) -> None:
        from nats.errors import NoServersError

        async def note(error: Exception) -> None:
            self._cause = error

        try:
            # It must not reconnect by itself: only a new opening goes back to the stored position.
            await self._client.connect(
                self.url.split(","),
                name="prequent",
                allow_reconnect=False,
                max_reconnect_attempts=1,
                reconnect_time_wait=0,
                error_cb=note,
                token=self.token or None,
                user_credentials=self.credentials or None,
                tls=ssl.create_default_context(cafile=self.ca) if self.ca else None,
            )
        except NoServersError as error:
            raise self._cause or error from None

    async def _subscribe(self, reader: str) -> None:
        from nats.js import api

        streams = self._client.jetstream()
        info = await streams.stream_info(self.stream)
        await self._check_position(streams, info.state)
        prefix = f"prequent_{hashlib.sha256(reader.encode()).hexdigest()[:12]}_"
        name = prefix + uuid.uuid4().hex[:8]
        config = api.ConsumerConfig(
            durable_name=name,
            description=reader,
            filter_subject=self.subject or None,
            ack_wait=self.ack_seconds,
            max_ack_pending=4 * READ_MESSAGES,
        )
        # A work queue allows one consumer, and no start. Elsewhere the new consumer comes first,
        # since a stream that retains by interest drops what no consumer is waiting for.
        is_queue = info.config.retention == api.RetentionPolicy.WORK_QUEUE
        if self._last and not is_queue:
            config.deliver_policy = api.DeliverPolicy.BY_START_SEQUENCE
            config.opt_start_seq = self._last.offset + 1
        earlier = [c.name for c in await streams.consumers_info(self.stream)]
        if not is_queue:
            await streams.add_consumer(self.stream, config)
        for other in earlier:
            if other.startswith(prefix):
                await streams.delete_consumer(self.stream, other)
        if is_queue:
            await streams.add_consumer(self.stream, config)
        self._subscription = await streams.pull_subscribe_bind(name, self.stream)

    async def _check_position(self, streams: Any, state: Any) -> None:
        """A full stream drops messages all the while, so `state` may be out of date."""
        if (last := self._last) is None:
            return
        stored_at = float(last.mark or 0)
        first = await self._first_from(streams, 1)
        first_seq = first.seq if first else state.first_seq
        if first_seq > last.offset + 1:
            self._lose(last, first_seq)
            return
        if first is None:
            is_new = state.last_seq < last.offset
        else:
            # By the messages' own times, which no restart of the broker changes.
            is_new = first_seq <= last.offset and first.time.timestamp() > stored_at + _CLOCK_SLACK
        if is_new:
            position = Position(max(first_seq - 1, 0), uuid.uuid4().hex)
            self._add(Gap(self.stream, position, "the stream was made anew, and is read again"))
        elif state.last_seq < last.offset or await self._was_overwritten(streams, last):
            raise LookupError(
                f"the stream has older messages, but has lost the one stored last, number "
                f"{last.offset:,}, so it is not known which are new; to read them all again, "
                "give the feed another name="
            )

    async def _was_overwritten(self, streams: Any, last: Position) -> bool:
        """A broker that loses its latest writes gives their numbers to other messages."""
        found = await self._first_from(streams, last.offset) if last.mark else None
        if found is None or found.seq != last.offset:
            return False
        return bool(abs(found.time.timestamp() - float(last.mark)) > _CLOCK_SLACK)

    async def _first_from(self, streams: Any, seq: int) -> Any:
        """The first message that the stream has now, at that number or after it, if any."""
        from nats.js.errors import NotFoundError

        with suppress(NotFoundError):
            return await streams.get_msg(self.stream, seq, subject=">", next=True)
        return None

    async def _fetch(self) -> None:
        size, most = 0, max(_FETCH_BYTES // self._client.max_payload, 1)
        while len(self._found) < READ_MESSAGES and size < READ_BYTES:
            try:
                count = max(min(self._pending, most), 1)
                fetched = await self._subscription.fetch(count, READ_SECONDS)
            except TimeoutError:
                if not self._found:
                    await self._check_idle()
                return
            for message in fetched:
                size += len(message.data)
                self._take(message)
            if not self._pending:
                return

    async def _check_idle(self) -> None:
        """Raises if the connection, the stream or the consumer has gone."""
        self._pending = (await self._subscription.consumer_info()).num_pending

    def _take(self, message: Any) -> None:
        facts, last = message.metadata, self._last
        self._delivered += 1
        self._pending = facts.num_pending
        # One that was dropped on the way would come again only after later ones.
        if facts.sequence.consumer != self._delivered:
            raise ConnectionError("a delivery went missing")
        self._unacknowledged.append(message)
        offset, generation = facts.sequence.stream, last.generation if last else ""
        if last and offset > last.offset + 1 and not self.subject:
            self._lose(last, offset)
        position = Position(offset, generation, repr(facts.timestamp.timestamp()))
        self._add(Message(self.stream, position, message.data))

    def _lose(self, last: Position, resumed_at: int) -> None:
        reason = f"the stream no longer has messages {last.offset + 1:,} to {resumed_at - 1:,}"
        if self.subject:
            reason += ", which may have been on other subjects"
        self._add(Gap(self.stream, last._replace(offset=resumed_at - 1), reason))

    def _add(self, item: Message | Gap) -> None:
        self._found.append(item)
        if item.position.follows(self._last):
            self._last = item.position
