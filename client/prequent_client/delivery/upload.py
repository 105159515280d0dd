"""Deliver each batch once, through restarts and broken connections. No I/O happens here."""

import uuid
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from prequent_client import errors
from prequent_client.calls.operations import resource
from prequent_client.calls.scores import Scores
from prequent_client.rows.chunks import Chunks
from prequent_client.transport import wire
from prequent_client.transport.retries import Retries
from prequent_client.v1 import rows_pb2


@dataclass
class _Producer:
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    sequence: int = 0


class Producers:
    """Idle producers. Each call under way has its own, so that callers never wait on each other."""

    def __init__(self) -> None:
        self._idle: defaultdict[str, list[_Producer]] = defaultdict(list)

    def take(self, model: str) -> _Producer:
        try:
            return self._idle[model].pop()
        except IndexError:
            return _Producer()

    def give_back(self, model: str, producer: _Producer) -> None:
        self._idle[model].append(producer)


class Parts:
    """The scores of a stream's parts. An error that leaves the block says how far they came."""

    def __init__(self) -> None:
        self.scores: list[Scores] = []

    def __enter__(self) -> "Parts":
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        done = sum(len(part.log_score) + part.set_aside for part in self.scores)
        if isinstance(error, errors.PrequentError):
            error.rows_accepted += done
        elif error and done:
            error.add_note(f"the first {done:,} rows had been stored")


class Upload:
    """One `observe` call. A failed one never gives its producer back, as its place is in doubt."""

    def __init__(
        self,
        producers: Producers,
        retries: Retries,
        model: str,
        chunks: Chunks,
        skip_bad_rows: bool,
        first_index: int,
    ) -> None:
        self._chunks = chunks
        self._producers, self._retries, self._model = producers, retries, model
        self._skip_bad_rows, self._first_index = skip_bad_rows, first_index
        self._producer = producers.take(model)
        self._replies: list[rows_pb2.Scores] = []
        self._is_confirming = False

    @property
    def remaining(self) -> int:
        return len(self._chunks.bounds) - len(self._replies)

    @property
    def is_pipelined(self) -> bool:
        """Whether the next attempt is a stream, and not a call with only the first request."""
        return self.remaining > 1 and not self._is_confirming

    def requests(self) -> Iterator[rows_pb2.ObserveRequest]:
        """The next batches that have no reply yet. Another thread may be the one to iterate.

        There are never more than the server keeps replies for, since all those could be lost.
        """
        producer, done = self._producer, len(self._replies)
        offset = producer.sequence + 1 - done
        return (
            self._request(producer, chunk, offset + chunk)
            for chunk in range(done, done + min(self.remaining, wire.REPLIES_KEPT))
        )

    def _request(self, producer: _Producer, chunk: int, sequence: int) -> rows_pb2.ObserveRequest:
        request = rows_pb2.ObserveRequest(
            model=resource(self._model),
            producer_id=producer.id,
            sequence=sequence,
            acknowledged_sequence=min(producer.sequence, sequence - 1),
            skip_bad_rows=self._skip_bad_rows,
            first_index=self._first_index + self._chunks.bounds[chunk][0],
        )
        self._chunks.fill(chunk, request.rows)
        return request

    def receive(self, reply: rows_pb2.Scores) -> None:
        self._replies.append(reply)
        self._producer.sequence += 1
        self._is_confirming = False
        self._retries.succeeded()

    def pause(self, failure: Any) -> float:
        """The seconds to wait before sending the rest again, unless this raises a typed error."""
        if not self.remaining:
            return 0.0
        error = errors.from_rpc_error(failure)
        if (
            error.reason == errors.UNKNOWN_PRODUCER
            and not self._replies
            and self._producer.sequence
        ):
            # The producer expired, or the model was made anew. Either way nothing was learned.
            self._producer = _Producer()
            return 0.0
        if self.is_pipelined and not isinstance(
            error, errors.UnavailableError | errors.DeadlineExceededError
        ):
            # A stream that ends while we write can lose its last replies, and grpc.aio then reports
            # INTERNAL whatever the cause. A single call gets the next batch's true outcome.
            self._is_confirming = True
            return 0.0
        error.rows_accepted = self._chunks.bounds[len(self._replies)][0]
        return self._retries.pause(error)

    def result(self) -> Scores:
        self._producers.give_back(self._model, self._producer)
        return Scores.of(self._replies)
