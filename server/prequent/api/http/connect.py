"""Any call of the .proto as a POST, in the Connect protocol or as plain JSON."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing, suppress
from typing import Any, TypeVar

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from prequent.api.caller import Caller
from prequent.api.calls import Calls
from prequent.api.http import codecs
from prequent.api.http.codecs import Codec
from prequent.api.http.errors import to_json, to_response
from prequent.api.methods import METHODS, Method
from prequent.errors import InvalidInput, NotFound, PrequentError, quoted, suggestion

T = TypeVar("T")

_QUICK_BYTES = 4096
_WAIT_FOR_REFUSAL_SECONDS = 1.0


class Connect:
    """An ASGI endpoint. Starlette's responses cannot write while the request is still read."""

    def __init__(self, calls: Calls) -> None:
        self._calls = calls

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        pieces: asyncio.Queue[bytes | None] = asyncio.Queue(1)
        answering = asyncio.create_task(self._answer(scope, pieces, receive, send))
        listening = asyncio.create_task(_listen(receive, pieces, answering))
        try:
            await asyncio.wait([answering])
        finally:
            listening.cancel()
            answering.cancel()
        if not answering.cancelled():
            answering.result()

    async def _answer(
        self, scope: Scope, pieces: "asyncio.Queue[bytes | None]", receive: Receive, send: Send
    ) -> None:
        async def body() -> AsyncIterator[bytes]:
            while (piece := await pieces.get()) is not None:
                yield piece

        name, headers = scope["path_params"]["method"], Headers(scope=scope)
        try:
            if (method := METHODS.get(name)) is None:
                raise NotFound(f"no call is named {quoted(name)}{suggestion(name, METHODS)}")
            if headers.get("content-encoding", "identity") != "identity":
                raise InvalidInput("a call's body cannot be compressed")
            reading, writing = codecs.choose(method, headers.get("content-type", ""))
            requests = (
                await _convert(reading.parse, method, d) async for d in reading.split(body())
            )
            replies = self._replies(method, requests, Caller.of(headers), writing)
            async with aclosing(replies):
                if writing.framing == "whole":
                    [whole] = [reply async for reply in replies]
                    await Response(whole, media_type=writing.media_type)(scope, receive, send)
                else:
                    await _stream(replies, writing, send)
        except PrequentError as error:
            await to_response(error)(scope, receive, send)

    async def _replies(
        self, method: Method, requests: AsyncIterator[Any], caller: Caller, writing: Codec
    ) -> AsyncGenerator[bytes, None]:
        incoming = requests if method.takes_stream else await anext(requests, method.request_type())
        if not method.gives_stream:
            reply = await self._calls.reply(method, incoming, caller)
            yield await _convert(writing.write, method, reply)
            return
        async with aclosing(self._calls.replies(method, incoming, caller)) as replies:
            async for reply in replies:
                yield await _convert(writing.write, method, reply)


async def _listen(
    receive: Receive, pieces: "asyncio.Queue[bytes | None]", answering: "asyncio.Task[None]"
) -> None:
    """Pass the body on, and end the call if its caller hangs up."""
    while (message := await receive())["type"] == "http.request":
        await pieces.put(message.get("body", b""))
        if not message.get("more_body"):
            await pieces.put(None)
    answering.cancel()


async def _stream(replies: AsyncGenerator[bytes, None], writing: Codec, send: Send) -> None:
    """In plain JSON, an error that comes at once is raised, so that it gets its HTTP status."""
    first, error = asyncio.ensure_future(anext(replies, None)), None
    try:
        if writing.framing == "lines":
            await asyncio.wait([first], timeout=_WAIT_FOR_REFUSAL_SECONDS)
            if first.done():
                first.result()
        headers = [(b"content-type", writing.media_type.encode())]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        try:
            reply = await first
            while reply is not None:
                await send({"type": "http.response.body", "body": reply, "more_body": True})
                reply = await anext(replies, None)
        except PrequentError as failure:
            error = to_json(failure)
        await send({"type": "http.response.body", "body": writing.write_end(error)})
    finally:
        if first.cancel():  # the generator cannot be closed while it runs
            with suppress(asyncio.CancelledError, PrequentError):
                await first


async def _convert(convert: Callable[[Method, bytes], T], method: Method, data: bytes) -> T:
    if len(data) <= _QUICK_BYTES:
        return convert(method, data)
    return await run_in_threadpool(convert, method, data)
