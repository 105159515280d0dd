"""The conformance check for feeds."""

import copy
import time
from collections.abc import Callable, Mapping, Sequence

from prequent.plugin.checks import require
from prequent.plugin.feeds import Feed, Gap, Message, Position

_READER = "prequent_check"
_DATA = [b'{"n": %d}' % n for n in range(6)]


def check_feed(feed: Feed, publish: Callable[[bytes], object], timeout: float = 60.0) -> None:
    """`publish` adds a message to one partition of the feed's source, which must begin empty.

    Messages must come in order, and from a given position even after later ones were acknowledged.
    """

    def take(opened: Feed, count: int, after: Position | None) -> list[Message]:
        found: list[Message] = []
        deadline = time.monotonic() + timeout
        while len(found) < count:
            require(time.monotonic() < deadline, "each message after the position must be read")
            for item in opened.read():
                require(not isinstance(item, Gap), "a source that lost nothing has no gap")
                if isinstance(item, Message) and item.position.follows(after):
                    found.append(item)
                    after = item.position
        return found

    def check_reading(
        positions: Mapping[str, Position], stored: Sequence[bytes], live: bytes, rule: str
    ) -> list[Message]:
        opened = copy.copy(feed)
        with opened.open(_READER, positions):
            found = take(opened, len(stored), next(iter(positions.values()), None))
            require([message.data.strip() for message in found] == stored, rule)
            publish(live)
            later = take(opened, 1, found[-1].position)
            require([m.data.strip() for m in later] == [live], "a new message must come next")
            opened.acknowledge()
        return found

    for data in _DATA[:4]:
        publish(data)
    rule = "without a position, every message must come, in order"
    second = check_reading({}, _DATA[:4], _DATA[4], rule)[1]
    rule = "reading must go on from the position given, whatever was acknowledged"
    check_reading({second.partition: second.position}, _DATA[2:5], _DATA[5], rule)
