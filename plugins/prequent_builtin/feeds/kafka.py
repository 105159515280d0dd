"""A Kafka topic, read as the one member of a consumer group."""

import re
import time
import uuid
import zlib
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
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

_REQUEST_SECONDS = 10.0
_PROPERTY = re.compile(r"[a-z_]+(\.[a-z0-9_]+)*")


@dataclass
class Kafka(Feed):
    """Reads every partition of a Kafka `topic`. `config` is a file of librdkafka properties."""

    topic: str
    brokers: str = "127.0.0.1:9092"
    group: str = ""
    session_seconds: Seconds = 10.0
    config: str = ""

    def __post_init__(self) -> None:
        require_extra("confluent_kafka", "kafka", "the kafka feed")
        if not self.topic or self.topic.startswith("^"):
            raise ValueError("topic must be the name of one topic")

    @contextmanager
    def open(self, reader: str, positions: Mapping[str, Position]) -> Iterator[None]:
        from confluent_kafka import Consumer

        self._last = dict(positions)
        self._found: list[Message | Gap] = []
        self._unchecked: set[str] = set()
        """Partitions that begin with their last stored message, to see if it is still the same."""
        self._doubted: set[str] = set()
        """Partitions that no longer have it, and whose first message must tell why."""
        self._assigned: list[int] = []
        self._failure = self._cause = ""
        with closing(Consumer(self._properties(reader))) as self._consumer:
            try:
                self._count_partitions()
            except ConnectionError as error:
                self._consumer.poll(0)  # hands the cause to `_note`
                raise ConnectionError(self._cause or str(error)) from None
            self._consumer.subscribe([self.topic], on_assign=self._seek, on_revoke=self._forget)
            yield

    def read(self) -> list[Message | Gap]:
        size, deadline = 0, time.monotonic() + READ_SECONDS
        while len(self._found) < READ_MESSAGES and size < READ_BYTES:
            wait = 0 if self._found else max(deadline - time.monotonic(), 0)
            if (message := self._consumer.poll(wait)) is None:
                break
            if error := message.error():
                raise ConnectionError(error.str())
            size += len(message)
            self._take(message)
        if self._failure:
            raise ConnectionError(self._failure)
        found, self._found = self._found, []
        return found

    def acknowledge(self) -> None:
        """For those who watch the group's lag. Nothing here reads these offsets back."""
        from confluent_kafka import TopicPartition

        if offsets := [
            TopicPartition(self.topic, number, last.offset + 1)
            for number in self._assigned
            if (last := self._last.get(self._name(number)))
        ]:
            self._consumer.commit(offsets=offsets, asynchronous=True)

    def _properties(self, reader: str) -> dict[str, Any]:
        lines = map(str.strip, Path(self.config).read_text().splitlines() if self.config else ())
        pairs = [line.partition("=") for line in lines if line and not line.startswith("#")]
        # librdkafka repeats a name that it does not know, and a mistyped line's may hold a secret.
        if not all(sign and _PROPERTY.fullmatch(key.strip()) for key, sign, _ in pairs):
            raise ValueError("each line of the config file must be PROPERTY=VALUE")
        return {
            "client.id": "prequent",
            "log_level": 0,
            "heartbeat.interval.ms": int(200 * self.session_seconds),
            "fetch.wait.max.ms": int(1000 * READ_SECONDS),
            # A new partition, or a topic made anew, shows only in the metadata.
            "topic.metadata.refresh.interval.ms": 30_000,
            **{key.strip(): value.strip() for key, _, value in pairs},
            "bootstrap.servers": self.brokers,
            "group.id": self.group or reader,
            # The same on every replica, so a new owner takes the place of one that was killed.
            "group.instance.id": reader,
            "session.timeout.ms": int(1000 * self.session_seconds),
            "enable.auto.commit": False,
            "enable.auto.offset.store": False,
            "enable.partition.eof": False,
            "auto.offset.reset": "error",
            "partition.assignment.strategy": "range",
            "error_cb": self._note,
        }

    def _note(self, error: Any) -> None:
        from confluent_kafka import KafkaError

        if error.code() == KafkaError._ALL_BROKERS_DOWN:
            self._failure = self._cause or error.str()
        elif error.fatal():
            self._failure = error.str()
        else:
            self._cause = error.str()

    def _count_partitions(self) -> int:
        from confluent_kafka import KafkaException

        try:
            found = self._consumer.list_topics(self.topic, _REQUEST_SECONDS).topics[self.topic]
        except KafkaException as error:
            raise ConnectionError(error.args[0].str()) from None
        if found.error:
            raise LookupError(found.error.str())
        return len(found.partitions)

    def _name(self, number: int) -> str:
        return f"{self.topic}/{number}"

    def _forget(self, *_: Any) -> None:
        self._assigned = []

    def _seek(self, consumer: Any, partitions: list[Any]) -> None:
        self._assigned = [partition.partition for partition in partitions]
        self._unchecked.clear()
        self._doubted.clear()
        if len(partitions) < self._count_partitions():
            self._failure = "another consumer in the group has some of the topic's partitions"
        for partition in partitions:
            partition.offset = self._start_of(partition)
        consumer.assign(partitions)

    def _start_of(self, partition: Any) -> int:
        name = self._name(partition.partition)
        low, high = map(int, self._consumer.get_watermark_offsets(partition, _REQUEST_SECONDS))
        if (last := self._last.get(name)) is None:
            return low
        if low > last.offset + 1:
            lost = f"offsets {last.offset + 1:,} to {low - 1:,}"
            reason = f"partition {partition.partition} no longer has {lost}"
            self._add(Gap(name, Position(low - 1, last.generation), reason))
        elif low == high <= last.offset:
            self._start_anew(partition.partition, low)
        elif high <= last.offset:
            self._doubted.add(name)
        elif low <= last.offset:
            self._unchecked.add(name)
            return last.offset
        return low

    def _take(self, message: Any) -> None:
        name, offset = self._name(message.partition()), message.offset()
        data, sent_at, last = message.value() or b"", message.timestamp()[1], self._last.get(name)
        mark = f"{sent_at} {zlib.crc32(data)}"
        if last and name in self._doubted:
            if last.mark and sent_at <= int(last.mark.split()[0]):
                raise LookupError(
                    f"partition {message.partition()} has older messages, but has lost the one "
                    f"stored last, at offset {last.offset:,}, so it is not known which are new; "
                    "to read them all again, give the feed another name="
                )
            self._doubted.remove(name)
            last = self._start_anew(message.partition(), offset)
        elif last and name in self._unchecked:
            self._unchecked.remove(name)
            if offset == last.offset and mark != last.mark:
                return self._doubt(message.partition())
        position = Position(offset, last.generation if last else "", mark)
        if position.follows(last):
            self._add(Message(name, position, data))
        return None

    def _doubt(self, number: int) -> None:
        from confluent_kafka import OFFSET_BEGINNING, TopicPartition

        self._doubted.add(self._name(number))
        self._consumer.seek(TopicPartition(self.topic, number, OFFSET_BEGINNING))

    def _start_anew(self, number: int, offset: int) -> Position:
        position = Position(offset - 1, uuid.uuid4().hex)
        reason = f"partition {number} was made anew, and is read from its start"
        self._add(Gap(self._name(number), position, reason))
        return position

    def _add(self, item: Message | Gap) -> None:
        self._found.append(item)
        self._last[item.partition] = item.position
