"""The model that an upload feeds, reached through the same calls as a client would make."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import grpc
import numpy as np

from prequent.api.caller import Caller
from prequent.api.calls import Calls
from prequent.api.http.upload_progress import Progress
from prequent.api.methods import METHODS
from prequent.api.status import code_of, describe
from prequent.errors import PrequentError
from prequent.tabular.feeding import NO_ROW
from prequent_client import ModelInfo, Scores
from prequent_client.rows.chunks import Chunks
from prequent_client.transport.retries import DEFAULT_RETRY_FOR
from prequent_client.transport.wire import set_doubles
from prequent_client.v1 import models_pb2, rows_pb2

T = TypeVar("T")

PATIENCE_SECONDS = DEFAULT_RETRY_FOR
_PAUSE_SECONDS = 0.2
_BATCHES_BETWEEN_TRIMS = 16


class Target:
    def __init__(self, calls: Calls, name: str, caller: Caller) -> None:
        self._calls, self._caller, self._loop = calls, caller, asyncio.get_running_loop()
        self.name, self.resource = name, f"models/{name}"

    async def patiently(self, step: Callable[[], Awaitable[T]]) -> T:
        """Like a client, wait out a failed database, or a model that is busy or is moving."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            try:
                return await step()
            except PrequentError as error:
                may_pass = code_of(error) == grpc.StatusCode.UNAVAILABLE
                if not may_pass or self._calls.is_stopping or time.monotonic() > deadline:
                    raise
            await asyncio.sleep(_PAUSE_SECONDS)

    async def call(self, name: str, request: Any) -> Any:
        return await self.call_with(name, lambda: request)

    async def call_with(self, name: str, make: Callable[[], Any]) -> Any:
        """`make` gives the request, or a stream of them, for each attempt."""
        method = METHODS[name]
        reply = await self.patiently(lambda: self._calls.reply(method, make(), self._caller))
        return method.reply_type.FromString(reply)

    async def info(self) -> ModelInfo:
        request = models_pb2.GetModelRequest(name=self.resource)
        return ModelInfo.of(await self.call("GetModel", request))

    def from_thread(self, step: Any) -> Any:
        return asyncio.run_coroutine_threadsafe(step, self._loop).result()


class Learner:
    """Gives the model those of a feeder's rows that it has not had. Its methods block."""

    def __init__(self, target: Target, progress: Progress) -> None:
        self._target, self._progress = target, progress
        self._position = self._batches = 0
        self.accepted = self.repeated = 0

    def info(self) -> ModelInfo:
        info: ModelInfo = self._target.from_thread(self._target.info())
        return info

    def observe(self, rows: Any, weights: Any, *, skip_bad_rows: bool) -> Scores:
        size = len(next(iter(rows.values())))
        repeated = min(self._progress.rows - self._position, size)
        self._position += size
        replies = [self._pass_over(repeated)] if repeated else []
        if repeated < size:
            rest = {name: cells[repeated:] for name, cells in rows.items()}
            chunks = Chunks(rest, None if weights is None else weights[repeated:])
            for chunk, (start, stop) in enumerate(chunks.bounds):
                request = rows_pb2.ObserveRequest(
                    model=self._target.resource,
                    producer_id=self._progress.producer_until(self._progress.rows + stop - start),
                    sequence=1,
                    skip_bad_rows=skip_bad_rows,
                    first_index=repeated + start,
                )
                chunks.fill(chunk, request.rows)
                replies.append(self._target.from_thread(self._send(request, stop - start)))
        return Scores.of(replies)

    async def _send(self, request: rows_pb2.ObserveRequest, size: int) -> rows_pb2.Scores:
        try:
            reply: rows_pb2.Scores = await self._target.call("Observe", request)
            self.accepted += len(reply.log_score)
        except PrequentError as error:
            _, reason, _ = describe(error)
            if reason not in ("SEQUENCE_EXPIRED", "SEQUENCE_REUSED"):
                raise
            reply = self._pass_over(size)  # another replica, with the same file, came first
        self._progress.rows += size
        self._batches += 1
        if self._batches % _BATCHES_BETWEEN_TRIMS == 0:
            await self._target.patiently(self._progress.trim)
        return reply

    def _pass_over(self, size: int) -> rows_pb2.Scores:
        self.repeated += size
        return unscored(size)


def unscored(size: int) -> rows_pb2.Scores:
    reply = rows_pb2.Scores(first_row=NO_ROW)
    set_doubles(reply, "log_score", np.full(size, np.nan))
    return reply
