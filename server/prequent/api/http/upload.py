"""Feed a posted file to a model, as `prequent observe` does."""

import asyncio
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from typing import IO, Any, cast

from google.protobuf import json_format
from pydantic import BaseModel, ConfigDict, PositiveInt, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from prequent.api.caller import Caller
from prequent.api.calls import Calls
from prequent.api.http.errors import to_response
from prequent.api.methods import METHODS
from prequent.api.rules import UPLOAD
from prequent.api.status import describe, safe
from prequent.api.streams import FILES_AT_ONCE
from prequent.assignments import assignments
from prequent.errors import InvalidInput, LimitExceeded, PrequentError, quoted
from prequent.tabular import Layout, Source
from prequent.tabular.feeding import Feeder
from prequent_client import Bookmark, ModelInfo, Scores, operations
from prequent_client.calls import models, scores
from prequent_client.chunks import Chunks
from prequent_client.v1 import rows_pb2

MOST_BYTES = 1 << 30
_BUSY, _BUSY_SECONDS = "BUSY", 0.05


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
        name, loop = request.path_params["model"], asyncio.get_running_loop()
        model = _Model(self._calls, name, caller, loop)
        # A caller that may not feed the model is refused before it has sent a byte of the file.
        await model.call("Observe", rows_pb2.ObserveRequest(model=operations.resource(name)))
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
        alerts = [json_format.MessageToDict(alert, True) for alert in model.alerts.values()]
        more = {"alerts": alerts, "warming_up": info.warming_up, "notes": notes}
        return JSONResponse(feeder.tally.as_json() | more)


class _Model:
    """What a feeder needs of a model. Its methods block, so they run on a thread."""

    def __init__(
        self, calls: Calls, name: str, caller: Caller, loop: asyncio.AbstractEventLoop
    ) -> None:
        self._calls, self._name, self._caller, self._loop = calls, name, caller, loop
        self.alerts: dict[int, Any] = {}

    async def call(self, name: str, request: Any) -> Any:
        method = METHODS[name]
        while True:
            try:
                reply = await self._calls.reply(method, request, self._caller)
                return method.reply_type.FromString(reply)
            except PrequentError as error:
                if describe(error)[1] != _BUSY:
                    raise
            await asyncio.sleep(_BUSY_SECONDS)  # nothing was taken, so nothing is learned twice

    def info(self) -> ModelInfo:
        return self._run(models.info(self._name))

    def score(self, rows: Any, *, skip_bad_rows: bool, bookmark: Bookmark) -> Scores:
        return self._run(
            scores.score(self._name, rows, skip_bad_rows=skip_bad_rows, bookmark=bookmark)
        )

    def observe(self, rows: Any, weights: Any, *, skip_bad_rows: bool) -> Scores:
        chunks, replies = Chunks(rows, weights), []
        for chunk, (start, _) in enumerate(chunks.bounds):
            request = rows_pb2.ObserveRequest(
                model=operations.resource(self._name),
                skip_bad_rows=skip_bad_rows,
                first_index=start,
            )
            chunks.fill(chunk, request.rows)
            replies.append(reply := self._wait("Observe", request))
            self.alerts |= {alert.id: alert for alert in (*reply.alerts, *reply.revisions)}
        return Scores.of(replies)

    def _wait(self, name: str, request: Any) -> Any:
        return asyncio.run_coroutine_threadsafe(self.call(name, request), self._loop).result()

    def _run(self, operation: operations.Operation[operations.T]) -> operations.T:
        reply = None
        try:
            while True:
                reply = self._wait(*operation.send(reply))
        except StopIteration as finished:
            return cast(operations.T, finished.value)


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
