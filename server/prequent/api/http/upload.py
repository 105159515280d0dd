"""Feed a posted file to a model, as `prequent observe` does."""

import asyncio
import tempfile
import time
import uuid
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from dataclasses import asdict
from datetime import datetime
from typing import IO, Any

import grpc
from pydantic import BaseModel, ConfigDict, PositiveInt, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from prequent.api.auth.rules import UPLOAD
from prequent.api.caller import Caller
from prequent.api.calls import Calls
from prequent.api.http.errors import to_response
from prequent.api.methods import METHODS
from prequent.api.status import code_of, safe
from prequent.api.streams import FILES_AT_ONCE
from prequent.assignments import assignments
from prequent.errors import InvalidInput, LimitExceeded, PrequentError, quoted
from prequent.tabular import Layout, Source
from prequent.tabular.feeding import Feeder
from prequent_client import Alert, ModelInfo, Scores
from prequent_client.rows.chunks import Chunks
from prequent_client.transport.retries import DEFAULT_RETRY_FOR
from prequent_client.v1 import models_pb2, rows_pb2

MOST_BYTES = 1 << 30
_PAUSE_SECONDS = 0.2


class _Options(BaseModel):
    model_config = ConfigDict(extra="forbid")

    delimiter: str | None = None
    decimal: str | None = None
    header_line: PositiveInt | None = None
    encoding: str = "utf-8"
    dates: str | None = None
    rename: list[str]
    weights: str | None = None


class Uploads:
    def __init__(self, calls: Calls) -> None:
        self._calls, self._room = calls, asyncio.Semaphore(FILES_AT_ONCE)

    async def post(self, request: Request) -> Response:
        """The file is read only once all of it has come, so a broken upload changes nothing."""
        self._calls.admit(UPLOAD, caller := Caller.of(request.headers))
        options, notes = _options_in(request), list[str]()
        if request.headers.get("content-type", "").startswith("multipart/"):
            raise InvalidInput("post the file itself, not a form: with curl, --data-binary @FILE")
        renames = assignments("rename", options.rename, "rename=A=asia")
        layout = Layout(**options.model_dump(exclude={"weights", "rename"}), renames=renames)
        _check_size(int(request.headers.get("content-length", 0)))
        model = _Model(self._calls, request.path_params["model"], caller)
        # A caller that may not feed the model is refused before it has sent a byte of the file.
        await model.call("Observe", rows_pb2.ObserveRequest(model=model.resource))
        async with AsyncExitStack() as stack:
            async with self._calls.streams.open(UPLOAD, caller) as stream:
                await stack.enter_async_context(self._room)
                file = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
                await _spool(stream.timed(request.stream()), file)
            source = Source(
                "the file", file, layout, notes.append, is_live=False, most_bytes=MOST_BYTES
            )
            feeder = await run_in_threadpool(Feeder, model, source, weights=options.weights)
            try:
                await run_in_threadpool(_feed, feeder, source)
                info = await run_in_threadpool(model.info)
            except Exception as error:
                return to_response(safe(error), accepted=feeder.tally.accepted)
        alerts = list(map(_as_json, feeder.tally.alerts))
        more = {"alerts": alerts, "warming_up": info.warming_up, "notes": notes}
        return JSONResponse(feeder.tally.as_json() | more)


class _Model:
    """What a feeder needs of a model. Its methods block, so they run on a thread."""

    def __init__(self, calls: Calls, name: str, caller: Caller) -> None:
        self._calls, self._caller, self._loop = calls, caller, asyncio.get_running_loop()
        self.resource = f"models/{name}"
        self._producer, self._sent = uuid.uuid4().hex, 0

    async def call(self, name: str, request: Any) -> Any:
        """Like a client, this waits out a model that is busy or is moving to another replica."""
        method, deadline = METHODS[name], time.monotonic() + DEFAULT_RETRY_FOR
        while True:
            try:
                reply = await self._calls.reply(method, request, self._caller)
                return method.reply_type.FromString(reply)
            except PrequentError as error:
                may_pass = code_of(error) == grpc.StatusCode.UNAVAILABLE
                if not may_pass or self._calls.is_stopping or time.monotonic() > deadline:
                    raise
            await asyncio.sleep(_PAUSE_SECONDS)

    def info(self) -> ModelInfo:
        return ModelInfo.of(self._wait("GetModel", models_pb2.GetModelRequest(name=self.resource)))

    def observe(self, rows: Any, weights: Any, *, skip_bad_rows: bool) -> Scores:
        chunks, replies = Chunks(rows, weights), []
        for chunk, (start, _) in enumerate(chunks.bounds):
            # Numbered, so that a batch whose reply was lost is not learned again.
            request = rows_pb2.ObserveRequest(
                model=self.resource,
                producer_id=self._producer,
                sequence=self._sent + 1,
                acknowledged_sequence=self._sent,
                skip_bad_rows=skip_bad_rows,
                first_index=start,
            )
            chunks.fill(chunk, request.rows)
            replies.append(self._wait("Observe", request))
            self._sent += 1
        return Scores.of(replies)

    def _wait(self, name: str, request: Any) -> Any:
        return asyncio.run_coroutine_threadsafe(self.call(name, request), self._loop).result()


def _as_json(alert: Alert) -> dict[str, Any]:
    fields = asdict(alert).items()
    return {name: own.isoformat() if isinstance(own, datetime) else own for name, own in fields}


def _feed(feeder: Feeder, source: Source) -> None:
    for _ in feeder.feed(source.batches()):
        pass


def _options_in(request: Request) -> _Options:
    try:
        given = request.query_params
        return _Options.model_validate({**given, "rename": given.getlist("rename")})
    except ValidationError as invalid:
        error = invalid.errors()[0]
        raise InvalidInput(
            f"the parameter {quoted(error['loc'][0])} is wrong: {error['msg']}; "
            f"an upload takes {', '.join(_Options.model_fields)}"
        ) from None


async def _spool(body: AsyncIterator[bytes], file: IO[bytes]) -> None:
    async for piece in body:
        _check_size(file.tell() + len(piece))
        await run_in_threadpool(file.write, piece)
    file.seek(0)


def _check_size(size: int) -> None:
    if size > MOST_BYTES:
        raise LimitExceeded(
            f"an upload is limited to {MOST_BYTES >> 30} GiB; gzip or split the file"
        )
