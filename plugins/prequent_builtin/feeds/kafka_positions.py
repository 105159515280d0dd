"""What a Kafka partition's position holds, and where reading goes on from it.

The offset is the last that was passed, which may be a transaction's marker and so no message. The
mark is `TIMESTAMP CRC OFFSET` of the last message. The generation is `NONCE@TOPIC_ID`, and its
nonce changes when the offsets start again. Brokers before Kafka 2.8 have no topic ids, and earlier
positions have neither the id nor the mark's offset: then only the marked message tells.
"""

import uuid
import zlib
from dataclasses import dataclass
from typing import Any, NamedTuple

from prequent.plugin import Gap, Position, Skip


class Mark(NamedTuple):
    """Enough of a message to know it again."""

    timestamp: int
    checksum: int
    offset: int

    @classmethod
    def of(cls, message: Any) -> "Mark":
        return cls(message.timestamp()[1], zlib.crc32(message.value() or b""), message.offset())

    @classmethod
    def in_position(cls, position: Position) -> "Mark | None":
        numbers = [*map(int, position.mark.split()), position.offset]
        return cls(*numbers[:3]) if position.mark else None

    def __str__(self) -> str:
        return f"{self.timestamp} {self.checksum} {self.offset}"


def generation_of(topic_id: str, nonce: str = "") -> str:
    return f"{nonce}@{topic_id}" if topic_id else nonce


@dataclass
class Resumption:
    """A partition's stored position, beside what the broker has now."""

    name: str
    number: int
    stored: Position
    topic_id: str
    low: int
    high: int
    at_mark: Mark | None = None
    """The broker's first message at or after `marked_offset`."""
    first: Mark | None = None
    """The broker's first message. It is needed only if `is_rewritten`."""

    def __post_init__(self) -> None:
        self._mark = Mark.in_position(self.stored)
        self._nonce, _, self._stored_id = self.stored.generation.partition("@")

    @property
    def marked_offset(self) -> int | None:
        """Where the last message that was read should be, if the broker has that offset."""
        is_there = self._mark and self.low <= self._mark.offset < self.high
        return self._mark.offset if self._mark and is_there else None

    @property
    def is_rewritten(self) -> bool:
        """Whether offsets that were read are free again, or hold other messages."""
        found, mark = self.at_mark, self._mark
        is_replaced = found and mark and found.offset == mark.offset and found != mark
        return bool(is_replaced) or self.high <= self.stored.offset

    def settle(self) -> Gap | Skip:
        """The position that reading is to follow, as a Gap if messages may have been missed."""
        generation = generation_of(self.topic_id or self._stored_id, self._nonce)
        position = Position(self.stored.offset, generation, str(self._mark or ""))
        if self.topic_id and self._stored_id not in ("", self.topic_id):
            if self._mark and self.at_mark == self._mark:  # a mirror that kept the offsets
                return Skip(self.name, position._replace(offset=self._mark.offset))
            return self._start_anew()
        if self.is_rewritten:
            if self.first and self._mark and self.first.timestamp <= self._mark.timestamp:
                raise LookupError(
                    f"partition {self.number} has older messages, but has lost the one stored "
                    f"last, at offset {self._mark.offset:,}, so it is not known which are new; "
                    "to read them all again, give the feed another name="
                )
            return self._start_anew()
        if self.low > position.offset + 1:
            lost = f"offsets {position.offset + 1:,} to {self.low - 1:,}"
            reason = f"partition {self.number} no longer has {lost}"
            return Gap(self.name, position._replace(offset=self.low - 1), reason)
        return Skip(self.name, position)

    def _start_anew(self) -> Gap:
        position = Position(self.low - 1, generation_of(self.topic_id, uuid.uuid4().hex))
        reason = f"partition {self.number} was made anew, and is read from its start"
        return Gap(self.name, position, reason)
