"""Any call of the .proto as a POST, in the Connect protocol or as plain JSON."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import AsyncExitStack, aclosing, suppress
from typing import Any, TypeVar

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from prequent.api.auth.rules import REFLECTION
from prequent.api.caller import Caller
from prequent.api.calls import Calls
from prequent.api.http import codecs
from prequent.api.http.bodies import Body, Pieces
from prequent.api.http.codecs import Codec
from prequent.api.http.errors import to_json, to_response
from prequent.api.methods import METHODS, Method
from prequent.api.status import Unimplemented, safe
from prequent.api.streams import Stream
from prequent.errors import InvalidInput, PrequentError, quoted, suggestion
from prequent.service.ingest import admission

T = TypeVar("T")

_QUICK_BYTES = 4096
_WAIT_FOR_REFUSAL_SECONDS = 1.0


class Connect:
    """An ASGI endpoint. Starlette's responses cannot write while the request is still read."""

    def __init__(self, calls: Calls) -> None:
        self._calls, self._arriving = (
            calls,
            admission.Budget(admission.SERVER_BYTES, admission.SERVER_BYTES),
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        name, caller = scope["path_params"]["method"], Caller.of(headers := Headers(scope=scope))
        try:
            self._calls.admit(name if name in METHODS else REFLECTION, caller)
            if (method := METHODS.get(name)) is None:
                raise Unimplemented(f"no call is named {quoted(name)}{suggestion(name, METHODS)}")
        except PrequentError as error:
            await _refusal(error, headers)(scope, receive, send)
            return
        pieces: Pieces = asyncio.Queue(1)
        answering = asyncio.create_task(self._answer(method, caller, pieces, scope, receive, send))
        listening = asyncio.create_task(_listen(receive, pieces, answering))
        try:
            await asyncio.wait([answering])
        finally:
            listening.cancel()
            answering.cancel()
        if not answering.cancelled():
            answering.result()

    async def _answer(
        self,
        method: Method,
        caller: Caller,
        pieces: Pieces,
        scope: Scope,
        receive: Receive,
        send: Send,
    ) -> None:
        headers, response = Headers(scope=scope), None
        try:
            with self._calls.journal.counting_refusals(method.name):
                reading, writing = codecs.choose(method, headers.get("content-type", ""))
                is_gzipped = reading.is_gzipped(headers)
            response = _Response(writing, send)
            async with AsyncExitStack() as stack:
                stream = None
                if method.takes_stream or method.gives_stream or writing.framing != "whole":
                    opening = self._calls.streams.open(method.name, caller)
                    stream = await stack.enter_async_context(opening)
                body = Body(pieces, self._arriving, may_rest=method.takes_stream)
                stack.callback(body.release)
                arriving = body.pieces()
                if stream and stream.takes_file:
                    arriving = stream.timed(arriving)
                messages = reading.split(arriving, body.gunzip if is_gzipped else None)
                requests = _requests(method, reading, body, messages)
                replies = self._replies(method, requests, caller, writing)
                await stack.enter_async_context(aclosing(replies))
                if stream and writing.framing != "whole":
                    await response.stream(replies, stream)
                else:
                    [whole] = [reply async for reply in replies]
                    await Response(whole, media_type=writing.media_type)(scope, receive, send)
        except Exception as error:
            if response and response.has_begun:
                await response.end(safe(error))
            else:
                await _refusal(safe(error), headers)(scope, receive, send)

    async def _replies(
        self, method: Method, requests: AsyncGenerator[Any, None], caller: Caller, writing: Codec
    ) -> AsyncGenerator[bytes, None]:
        incoming: Any = requests
        if not method.takes_stream:
            with self._calls.journal.counting_refusals(method.name):
                incoming = await _only(method, requests)
        if not method.gives_stream:
            reply = await self._calls.reply(method, incoming, caller)
            yield await _convert(writing.write, method, reply)
            return
        async with aclosing(self._calls.replies(method, incoming, caller)) as replies:
            async for reply in replies:
                yield await _convert(writing.write, method, reply)


class _Response:
    """A stream of replies."""

    def __init__(self, writing: Codec, send: Send) -> None:
        self._writing, self._send, self.has_begun = writing, send, False

    async def stream(self, replies: AsyncGenerator[bytes, None], stream: Stream) -> None:
        """In plain JSON, an error that comes at once gets its HTTP status."""
        first = asyncio.ensure_future(anext(replies, None))
        try:
            if self._writing.framing == "lines":
                await asyncio.wait([first], timeout=_WAIT_FOR_REFUSAL_SECONDS)
                if first.done():
                    first.result()
            headers = [(b"content-type", self._writing.media_type.encode())]
            await self._send({"type": "http.response.start", "status": 200, "headers": headers})
            self.has_begun = True
            reply = await first
            while reply is not None:
                message = {"type": "http.response.body", "body": reply, "more_body": True}
                await stream.wait(self._send(message))
                reply = await anext(replies, None)
            await stream.wait(self.end(None))
        finally:
            if first.cancel():  # the generator cannot be closed while it runs
                with suppress(asyncio.CancelledError, PrequentError):
                    await first

    async def end(self, error: PrequentError | None) -> None:
        last = self._writing.write_end(to_json(error) if error else None)
        await self._send({"type": "http.response.body", "body": last})


def _refusal(error: PrequentError, headers: Headers) -> Response:
    """A Connect client reads a stream's error only from its last envelope, under the status 200."""
    if codec := codecs.enveloped(headers.get("content-type", "")):
        return Response(codec.write_end(to_json(error)), media_type=codec.media_type)
    return to_response(error)


async def _only(method: Method, requests: AsyncGenerator[Any, None]) -> Any:
    async with aclosing(requests):
        request = await anext(requests, None)
        if request is None or await anext(requests, None) is not None:
            raise InvalidInput(f"{method.name} takes exactly one message")
    return request


async def _requests(
    method: Method, reading: Codec, body: Body, messages: AsyncGenerator[bytes, None]
) -> AsyncGenerator[Any, None]:
    async with aclosing(messages):
        async for data in messages:
            request = await _convert(reading.parse, method, data)
            body.release()
            yield request


async def _listen(receive: Receive, pieces: Pieces, answering: "asyncio.Task[None]") -> None:
    """Pass the body on, and end the call if its caller hangs up."""
    while (message := await receive())["type"] == "http.request":
        await pieces.put(message.get("body", b""))
        if not message.get("more_body"):
            await pieces.put(None)
    answering.cancel()


async def _convert(convert: Callable[[Method, bytes], T], method: Method, data: bytes) -> T:
    if len(data) <= _QUICK_BYTES:
        return convert(method, data)
    return await run_in_threadpool(convert, method, data)
