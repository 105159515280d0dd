"""What a model's feeds report."""

from dataclasses import dataclass
from datetime import UTC, datetime

from prequent_client.calls.operations import Operation, resource
from prequent_client.v1 import feeds_pb2


@dataclass(frozen=True)
class FeedGap:
    reason: str
    created: datetime


@dataclass(frozen=True)
class SetAside:
    partition: str
    offset: int
    piece: int
    """The line or element of the message, counted from 1, or 0 for the whole message."""
    reason: str
    text: str
    created: datetime


@dataclass(frozen=True)
class FeedStatus:
    name: str
    plugin: str
    state: str
    """starting, running, failing, waiting or stopped."""
    error: str | None
    messages: int
    rows: int
    set_aside: int
    positions: dict[str, int]
    unknown_columns: dict[str, str]
    gaps: list[FeedGap]
    latest_set_aside: list[SetAside]
    updated: datetime | None

    @classmethod
    def of(cls, m: feeds_pb2.Feed) -> "FeedStatus":
        return cls(
            m.id,
            m.plugin,
            m.state,
            m.error or None,
            m.messages,
            m.rows,
            m.set_aside,
            dict(sorted(m.positions.items())),
            dict(sorted(m.unknown_columns.items())),
            [FeedGap(gap.reason, gap.create_time.ToDatetime(UTC)) for gap in m.gaps],
            [
                SetAside(
                    s.partition, s.offset, s.piece, s.reason, s.text, s.create_time.ToDatetime(UTC)
                )
                for s in m.latest_set_aside
            ],
            m.update_time.ToDatetime(UTC) if m.HasField("update_time") else None,
        )


def feeds(model: str, /) -> Operation[list[FeedStatus]]:
    """The feeds that the server's configuration gives this model, or once gave it."""
    reply = yield "ListFeeds", feeds_pb2.ListFeedsRequest(parent=resource(model))
    return list(map(FeedStatus.of, reply.feeds))
