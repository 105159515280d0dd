"""A Kafka topic. Its partitions are assigned directly, since a lease already gives one reader."""

import re
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import wait
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from prequent.plugin import (
    READ_BYTES,
    READ_MESSAGES,
    READ_SECONDS,
    Feed,
    Gap,
    Message,
    Position,
    Skip,
    require_extra,
)
from prequent_builtin.feeds.kafka_config import client_properties
from prequent_builtin.feeds.kafka_positions import Mark, Resumption, generation_of
from prequent_builtin.feeds.schema_registry import BadValue, SchemaRegistry

IDLE_CHECK_SECONDS = 5.0
"""How often a quiet topic is asked for its id and its partitions."""
_NO_TOPIC_ID = "A" * 22


class Topic(NamedTuple):
    id: str
    """Empty before Kafka 2.8."""
    partitions: int


@dataclass
class Kafka(Feed):
    """Reads every partition of a Kafka `topic`. `config` is a file of librdkafka properties."""

    topic: str
    brokers: str = ""
    group: str = ""
    session_seconds: Annotated[float, Field(ge=1, le=3600)] = 10.0
    """How long the brokers or the registry may take to answer."""
    config: str = ""
    registry: str = field(default="", repr=False)
    skip_schemas: str = ""

    def __post_init__(self) -> None:
        require_extra("confluent_kafka", "kafka", "the kafka feed")
        if not self.topic or self.topic.startswith("^"):
            raise ValueError("topic must be the name of one topic")
        if not re.fullmatch(r"(\d+(,\d+)*)?", self.skip_schemas):
            raise ValueError("skip_schemas takes the ids of schemas, with commas between")

    @contextmanager
    def open(self, reader: str, positions: Mapping[str, Position]) -> Iterator[None]:
        from confluent_kafka.admin import AdminClient

        options = {
            "bootstrap.servers": self.brokers,
            "group.id": self.group,
            "schema.registry.url": self.registry,
        }
        properties = client_properties(self.config, options, reader)
        self._registry = self._make_registry(properties)
        self._properties = {**properties, "error_cb": self._note_error}
        self._positions = dict(positions)
        self._found: list[Message | Gap | Skip] = []
        self._cause = ""
        self._failure: Exception | None = None
        self._admin = AdminClient(self._properties)
        try:
            with ExitStack() as self._consuming:
                self._start(self._describe())
                yield
        finally:
            del self._admin  # which closes it

    def read(self) -> list[Message | Gap | Skip]:
        if not self._failure:
            self._read_more()
        found, self._found = self._found, []
        if self._failure and not found:
            raise self._failure
        return found

    def acknowledge(self) -> None:
        """For those who watch the group's lag. Nothing here reads these offsets back."""
        from confluent_kafka import TopicPartition

        if offsets := [
            TopicPartition(self.topic, number, position.offset + 1)
            for number in range(self._topic.partitions)
            if (position := self._positions.get(self._name(number)))
        ]:
            self._consumer.commit(offsets=offsets, asynchronous=True)

    def _make_registry(self, properties: dict[str, str]) -> SchemaRegistry:
        """Takes the registry's properties out, as librdkafka does not know them."""
        properties.pop("basic.auth.credentials.source", None)
        user_info = properties.pop("basic.auth.user.info", "")
        if url := properties.pop("schema.registry.url", ""):
            require_extra("fastavro", "kafka", "a schema registry")
        skipped = {int(number) for number in self.skip_schemas.split(",") if number}
        return SchemaRegistry(url, user_info, skipped, self.session_seconds)

    def _note_error(self, error: Any) -> None:
        from confluent_kafka import KafkaError

        if error.code() == KafkaError._ALL_BROKERS_DOWN:
            self._failure = ConnectionError(self._cause or error.str())
        elif error.fatal():
            self._failure = ConnectionError(error.str())
        else:
            self._cause = error.str()

    def _describe(self) -> Topic:
        from confluent_kafka import KafkaError, KafkaException, TopicCollection

        answer = self._admin.describe_topics(
            TopicCollection([self.topic]), request_timeout=self.session_seconds
        )[self.topic]
        while not wait([answer], READ_SECONDS).done:
            self._admin.poll(0)  # calls `_note_error`
            if self._failure:
                raise self._failure
        try:
            found = answer.result()
        except KafkaException as exception:
            error = exception.args[0]
            is_silent = error.code() == KafkaError._TIMED_OUT
            raise ConnectionError((is_silent and self._cause) or error.str()) from None
        self._check_at = time.monotonic() + IDLE_CHECK_SECONDS
        topic_id = str(found.topic_id)
        return Topic("" if topic_id == _NO_TOPIC_ID else topic_id, len(found.partitions))

    def _start(self, topic: Topic) -> None:
        """With a new consumer, which has nothing left of what the topic was before."""
        from confluent_kafka import Consumer

        self._consuming.close()
        self._topic = topic
        self._consumer = self._consuming.enter_context(closing(Consumer(self._properties)))
        starts, resumptions = {}, []
        for number in range(topic.partitions):
            [partition], name = self._partitions({number: 0}), self._name(number)
            low, high = self._consumer.get_watermark_offsets(partition, self.session_seconds)
            starts[number] = low
            if stored := self._positions.get(name):
                resumptions.append(Resumption(name, number, stored, topic.id, low, high))
        self._look_up(resumptions)
        if self._describe().id != topic.id:
            raise ConnectionError("the topic was made anew while it was being opened")
        for resumption in resumptions:
            self._add(settled := resumption.settle())
            self._positions[resumption.name] = settled.position
            starts[resumption.number] = settled.position.offset + 1
        self._consumer.incremental_assign(self._partitions(starts))

    def _look_up(self, resumptions: list[Resumption]) -> None:
        marked = {r.number: r.marked_offset for r in resumptions if r.marked_offset is not None}
        found = self._peek(marked)
        for resumption in resumptions:
            resumption.at_mark = found.get(resumption.number)
        found = self._peek({r.number: r.low for r in resumptions if r.is_rewritten})
        for resumption in resumptions:
            resumption.first = found.get(resumption.number)

    def _peek(self, offsets: Mapping[int, int]) -> dict[int, Mark]:
        """Each partition's first message from an offset on, if it has one."""
        waiting, found = set(offsets), {}
        self._consumer.incremental_assign(self._partitions(offsets))
        while waiting:
            if (event := self._consumer.poll(self.session_seconds)) is None:
                raise ConnectionError(self._cause or "the brokers do not answer")
            if _is_message(event):
                found[event.partition()] = Mark.of(event)
            waiting.remove(event.partition())
            self._consumer.incremental_unassign(self._partitions({event.partition(): 0}))
        return found

    def _read_more(self) -> None:
        events = self._poll()
        # librdkafka goes on at the same offsets in a topic that was made anew, so no message is
        # believed until the topic's id has been seen again.
        is_due = events or time.monotonic() > self._check_at
        if is_due and (topic := self._describe()) != self._topic:
            self._start(topic)
            return
        try:
            for event in events:
                self._take(event)
        except (ConnectionError, LookupError) as error:
            self._failure = error  # what came before it is stored first

    def _poll(self) -> list[Any]:
        events: list[Any] = []
        size = 0
        while len(events) < READ_MESSAGES and size < READ_BYTES:
            if (event := self._consumer.poll(0 if events else READ_SECONDS)) is None:
                break
            events.append(event)
            size += len(event)
        return events

    def _take(self, event: Any) -> None:
        is_message = _is_message(event)
        name = self._name(event.partition())
        last = self._positions.get(name) or Position(-1, generation_of(self._topic.id))
        if not is_message:  # the end of a partition, which may lie past markers
            if event.offset() > last.offset + 1:
                self._add(Skip(name, last._replace(offset=event.offset() - 1)))
            return
        position = Position(event.offset(), last.generation, str(Mark.of(event)))
        if (value := event.value()) is None:  # a tombstone
            self._add(Skip(name, position))
            return
        try:
            self._add(Message(name, position, self._registry.to_json(value)))
        except BadValue as error:
            self._add(Message(name, position, value, fault=str(error)))
        except LookupError as error:
            place = f"offset {position.offset:,} of partition {event.partition()}"
            raise LookupError(f"{place} cannot be read: {error}") from None

    def _add(self, item: Message | Gap | Skip) -> None:
        if item.position.follows(self._positions.get(item.partition)):
            self._found.append(item)
            self._positions[item.partition] = item.position

    def _name(self, number: int) -> str:
        return f"{self.topic}/{number}"

    def _partitions(self, offsets: Mapping[int, int]) -> list[Any]:
        from confluent_kafka import TopicPartition

        return [TopicPartition(self.topic, number, offset) for number, offset in offsets.items()]


def _is_message(event: Any) -> bool:
    """False for the end of a partition. Any other error is raised."""
    from confluent_kafka import KafkaError

    if (error := event.error()) and error.code() != KafkaError._PARTITION_EOF:
        raise ConnectionError(error.str())
    return not error
