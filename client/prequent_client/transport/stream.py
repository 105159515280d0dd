"""A stream kept open while small batches follow each other: it halves the time of a call."""

import queue
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import grpc

from prequent_client.v1 import rows_pb2

_BUSY_SECONDS = 0.25
_IDLE_SECONDS = 1.0


class WarmStream:
    """For one thread at a time."""

    def __init__(self, stub: Any) -> None:
        self._stub = stub
        self._requests: queue.SimpleQueue[rows_pb2.ObserveRequest | None] = queue.SimpleQueue()
        self._stream: Any = None
        self._used_at = -_IDLE_SECONDS

    def observe(self, request: rows_pb2.ObserveRequest) -> Any:
        """The request must carry a sequence number, because it may be sent twice."""
        stream, self._stream, reply = self._stream, None, None
        try:
            if time.monotonic() - self._used_at < _BUSY_SECONDS:
                if stream is None:
                    self._requests = queue.SimpleQueue()
                    stream = self._stub.ObserveStream(_until_idle(self._requests))
                self._requests.put(request)
                reply = next(stream, None)
        except grpc.RpcError as failure:
            # A stream stays with the model that it began on, whose name may have a new one by now.
            if failure.code() != grpc.StatusCode.NOT_FOUND:
                raise
        finally:
            if reply is not None:
                self._stream = stream
            elif stream is not None:
                stream.cancel()
                self.hang_up()
        reply = self._stub.Observe(request) if reply is None else reply
        self._used_at = time.monotonic()
        return reply

    def hang_up(self) -> None:
        """End the stream, and the thread that feeds it. Any thread may call this."""
        self._requests.put(None)


def _until_idle(requests: "queue.SimpleQueue[Any]") -> Iterator[Any]:
    with suppress(queue.Empty):
        while (request := requests.get(timeout=_IDLE_SECONDS)) is not None:
            yield request
