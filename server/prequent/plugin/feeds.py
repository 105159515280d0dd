"""What a feed implements."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple

MAX_MESSAGE_BYTES = 8 << 20
"""A longer message is set aside."""
READ_MESSAGES, READ_BYTES, READ_SECONDS = 5_000, 4 << 20, 0.25
"""A read ends once it has so many messages or bytes, and waits about so long for its first."""


class Position(NamedTuple):
    """Where a message stands in its partition."""

    offset: int
    """It rises from message to message, but may skip."""
    generation: str = ""
    """It changes when the offsets start again, as in a file that was rotated."""
    mark: str = ""
    """Whatever else the feed needs to find the place again. It is stored, and never shown."""

    def follows(self, other: "Position | None") -> bool:
        return other is None or self.generation != other.generation or self.offset > other.offset


class Message(NamedTuple):
    partition: str
    position: Position
    data: bytes
    """A JSON object, an array of them, or JSON Lines."""
    header: bytes | None = None
    """If there is one, `data` is a row of delimited text with these column names."""
    fault: str = ""
    """If there is one, the message is set aside for this reason."""


class Gap(NamedTuple):
    """Tells the user that messages may have been lost. Its position is stored as a message's is."""

    partition: str
    position: Position
    reason: str


class Skip(NamedTuple):
    """Moves the position past what holds no row and is no loss, such as a tombstone."""

    partition: str
    position: Position


Item = Message | Gap | Skip


class Feed(ABC):
    """Brings messages into the server, which parses, learns and stores them.

    Its fields are its options. `name`, `model` and `max_unreadable` are taken, and a field called
    `encoding`, `delimiter`, `decimal` or `dates` gets the value of that common option. Check them
    in `__post_init__`, where an error stops the server's start; `require_extra` raises one for a
    missing extra. Import a client library in the methods, so `prequent plugins` works without it.

    Each opening has an instance and a thread of its own. After any error or failed commit, or a
    call that takes over a minute, it is closed, and a new one is opened later. Errors are shown
    without any option value of six or more characters; keep parts of secrets out of them yourself.

    For delimited text, `prequent.plugin.feed_tables.FollowedTable` finds header, units and totals.
    """

    @abstractmethod
    def open(self, reader: str, positions: Mapping[str, Position]) -> AbstractContextManager[None]:
        """Connect for the length of the block, and go to just after each partition's position.

        A partition without one is read from its beginning. `reader` names this feed of this
        model, and is the same on every replica.
        """

    @abstractmethod
    def read(self) -> Sequence[Item]:
        """What came next, perhaps nothing. A partition's messages may repeat, but never skip."""

    def acknowledge(self) -> None:  # noqa: B027
        """All that has been read is now stored. Several reads may have come since the last."""
