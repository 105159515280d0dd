"""Feed a posted file to a model, as `prequent observe` does, and only once.

A file is known by its bytes, its parameters and its `Idempotency-Key`. Until a post of it has been
answered, another goes on where the last one stopped. After that the same bytes are new rows, as a
sensor's would be, unless they have a key. Progress lasts as long as an idle producer does.
"""

import asyncio
import hashlib
import json
import tempfile
import time
from collections.abc import AsyncIterator, Hashable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from typing import IO, Any
from weakref import WeakValueDictionary

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from prequent.api.auth.rules import UPLOAD
from prequent.api.caller import Caller
from prequent.api.calls import Calls
from prequent.api.http.errors import to_response
from prequent.api.http.upload_file import MOST_BYTES, File, Parameters, check_size
from prequent.api.http.upload_mending import Marks
from prequent.api.http.upload_progress import Progress
from prequent.api.http.upload_target import Learner, Target
from prequent.api.spooling import SpoolSpace
from prequent.api.status import safe
from prequent.errors import InvalidInput, PrequentError, counted
from prequent.store import schema, uploads
from prequent_client.v1 import models_pb2, rows_pb2

_KEY = "idempotency-key"
_AT_WORK, _AT_WORK_FOR_A_MODEL = 16, 4
"""Each upload that is being learned takes a thread, and the memory of two batches."""


class Uploads:
    """An ASGI endpoint, since it has work to do after its reply."""

    def __init__(self, calls: Calls) -> None:
        self.calls, self._space = calls, SpoolSpace(MOST_BYTES)
        self._semaphores = WeakValueDictionary[Hashable, asyncio.Semaphore]()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        self.calls.admit(UPLOAD, caller := Caller.of(request.headers))
        parameters = Parameters.of(request)
        target = Target(self.calls, request.path_params["model"], caller)
        # A caller that may not feed the model is refused before it has sent a byte of the file.
        await target.call("Observe", rows_pb2.ObserveRequest(model=target.resource))
        async with (
            self.received(request, caller, parameters) as file,
            self.progress_of(target, file) as progress,
        ):
            await self.learn(request, send, file, target, progress, is_first_file=False)

    @asynccontextmanager
    async def received(
        self, request: Request, caller: Caller, parameters: Parameters
    ) -> AsyncIterator[File]:
        """The request's body, on disk."""
        if request.headers.get("content-type", "").startswith("multipart/"):
            raise InvalidInput("post the file itself, not a form: with curl, --data-binary @FILE")
        layout = parameters.layout()
        check_size(int(request.headers.get("content-length", 0)))
        async with AsyncExitStack() as stack:
            async with self.calls.streams.open(UPLOAD, caller) as stream:
                pieces = stack.enter_context(self._space.holding(stream.timed(request.stream())))
                content = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
                digest = await _spool(pieces, content)
            reading = parameters.model_dump(exclude_defaults=True, exclude={"file_name"})
            identity = json.dumps([digest, request.headers.get(_KEY), reading])
            fingerprint = hashlib.sha256(identity.encode()).hexdigest()
            yield File(content, layout, parameters.weights, parameters.file_name, fingerprint)

    @asynccontextmanager
    async def progress_of(self, target: Target, file: File) -> AsyncIterator[Progress]:
        """One post of a file at a time has it."""
        async with self._semaphore((target.name, file.fingerprint), 1):
            progress = Progress(self.calls, target.name, file.fingerprint)
            await target.patiently(progress.load)
            yield progress

    @asynccontextmanager
    async def at_work(self, target: Target | None = None) -> AsyncIterator[None]:
        async with (
            self._semaphore(target.name if target else "", _AT_WORK_FOR_A_MODEL),
            self._semaphore(None, _AT_WORK),
        ):
            yield

    async def learn(
        self,
        request: Request,
        send: Send,
        file: File,
        target: Target,
        progress: Progress,
        is_first_file: bool,
    ) -> None:
        """Sends the reply too. The file that made a model ends its warm-up, and is learned once."""
        hang_up = asyncio.ensure_future(request.receive())  # nothing else follows the body
        try:
            learner, is_first_post = Learner(target, progress), not progress.rows
            marks = Marks(self.calls.service.store, target, partial(file.read, learner))
            response: Response
            try:
                reply = await self._feed(file, target, learner, progress, marks)
                if is_first_file:  # rows that were set aside can leave it short
                    finishing = models_pb2.FinishWarmupRequest(name=target.resource)
                    await target.call("FinishWarmup", finishing)
                    reply |= {"format": "rows", "warming_up": False}
                response = JSONResponse(reply)
            except Exception as error:
                counts = {"accepted": learner.accepted, "repeated": learner.repeated}
                response = to_response(safe(error), **counts)
            is_answered = response.status_code == 200 and not hang_up.done()
            await response(request.scope, request.receive, send)
        finally:
            hang_up.cancel()
        # Only now, or a crash just before the reply would have the file learned again.
        is_once_only = is_first_file or request.headers.get(_KEY)
        is_over = (is_answered and not is_once_only) or (is_first_post and not learner.accepted)
        with suppress(PrequentError):  # the store has logged it
            if is_answered:
                await target.patiently(marks.clear)
            await target.patiently(progress.forget if is_over else progress.trim)

    async def _feed(
        self, file: File, target: Target, learner: Learner, progress: Progress, marks: Marks
    ) -> dict[str, Any]:
        async with self.at_work(target):
            progress.rows = max(progress.rows, await target.patiently(marks.rows_given))
            try:
                reply = await run_in_threadpool(file.feed, learner)
            except InvalidInput:
                if learner.accepted or learner.repeated:
                    await marks.leave(progress.rows)
                raise
        if learner.repeated:
            reply["notes"].append(
                f"The model had {counted(learner.repeated, 'row')} of this file from an earlier "
                "post, and learned none of them again."
            )
        if reply["set_aside"]:
            await self._record(file, target, reply, is_whole=not learner.repeated)
        return reply | {"accepted": learner.accepted, "repeated": learner.repeated}

    async def _record(
        self, file: File, target: Target, reply: dict[str, Any], is_whole: bool
    ) -> None:
        """A post that passed rows over does not know which of those the model set aside."""
        bad_rows = [bad | {"reason": schema.storable(bad["reason"])} for bad in reply["bad_rows"]]
        upload = uploads.Upload(
            file.fingerprint, file.name, reply["rows"], reply["set_aside"], bad_rows, time.time()
        )
        adding = partial(uploads.add, target.name, upload, is_whole)
        await target.patiently(partial(self.calls.service.store.write, adding))

    def _semaphore(self, subject: Hashable, places: int) -> asyncio.Semaphore:
        return self._semaphores.setdefault(subject, asyncio.Semaphore(places))


async def _spool(body: AsyncIterator[bytes], file: IO[bytes]) -> str:
    """Returns the body's digest."""
    digest = hashlib.sha256()

    def write(piece: bytes) -> None:
        digest.update(piece)
        file.write(piece)
        file.flush()

    async for piece in body:
        check_size(file.tell() + len(piece))
        await run_in_threadpool(write, piece)
    return digest.hexdigest()
