"""Decide which of a batch's bad rows may be set aside, and which messages must keep their place."""

from collections import deque
from dataclasses import dataclass, field

from prequent.errors import INTERNAL_ERROR, PrequentError
from prequent.plugin.feeds import Item, Message
from prequent.service.feeds.decoding import Piece
from prequent.store.feeds import MOST_SET_ASIDE


class FeedStopped(PrequentError):
    """To go on would pass over rows that may be good."""

    def __init__(self, item: Item, why: str) -> None:
        place = f"{item.partition} at {item.position.offset:,}"
        super().__init__(f"it keeps its place before {place}, as {why}")


class RowRefused(Exception):
    """The model refused a sound row. It is no InvalidInput, so the writer undoes the whole job."""

    def __init__(self, message: Message, reason: str) -> None:
        super().__init__(reason)
        self.message = message


@dataclass
class Tally:
    count: int = 0
    latest: deque[tuple[Piece, str]] = field(default_factory=lambda: deque(maxlen=MOST_SET_ASIDE))

    def add(self, piece: Piece, reason: str) -> None:
        self.count += 1
        self.latest.append((piece, reason))


class Faults:
    """Is told of each piece of a batch, in order.

    A message with no row for the model may be at fault, or may be one of a whole source that the
    feed is not set up to read. Such messages stay in doubt until a readable one follows.
    """

    def __init__(self) -> None:
        self.settled = Tally()
        self.in_doubt: list[Message] = []
        self.first_reason = ""
        """Why the first of those in doubt cannot be read."""
        self.has_internal_error = False
        """Whether one of those in doubt met one. Only a learned row shows that to be its fault."""
        self.last_readable: Message | None = None
        self._doubtful = Tally()

    @property
    def count(self) -> int:
        """Of the pieces that are set aside or in doubt."""
        return self.settled.count + self._doubtful.count

    def learned(self, piece: Piece) -> None:
        if self.in_doubt:
            self.settle()
        self.last_readable = piece.message

    def bad_value(self, piece: Piece, reason: str) -> None:
        if not self.has_internal_error:
            self.learned(piece)
        self.unreadable(piece, reason)

    def unreadable(self, piece: Piece, reason: str) -> None:
        if piece.message is self.last_readable:
            self.settled.add(piece, reason)
            return
        if not self.in_doubt:
            self.first_reason = reason
        if not self.in_doubt or self.in_doubt[-1] is not piece.message:
            self.in_doubt.append(piece.message)
        self.has_internal_error |= reason == INTERNAL_ERROR
        self._doubtful.add(piece, reason)

    def settle(self) -> None:
        """Set aside all that are in doubt."""
        self.settled.count += self._doubtful.count
        self.settled.latest += self._doubtful.latest
        self._doubtful, self.in_doubt, self.has_internal_error = Tally(), [], False
