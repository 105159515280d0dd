"""Feed a posted file to a model, as `prequent observe` does, and only once.

A file is known by its bytes, its parameters and its `Idempotency-Key`. Until a post of it has been
answered, another goes on where the last one stopped. After that the same bytes are new rows, as a
sensor's would be, unless they have a key. Progress lasts as long as an idle producer does.
"""

import asyncio
import hashlib
import json
import tempfile
from collections.abc import AsyncIterator, Hashable, Iterator
from contextlib import AsyncExitStack, suppress
from dataclasses import asdict, dataclass
from datetime import datetime
from functools import partial
from typing import IO, Any
from weakref import WeakValueDictionary

from pydantic import BaseModel, ConfigDict, PositiveInt, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from prequent.api.auth.rules import UPLOAD
from prequent.api.caller import Caller
from prequent.api.calls import Calls
from prequent.api.http.errors import to_response
from prequent.api.http.upload_mending import Marks
from prequent.api.http.upload_progress import Progress
from prequent.api.http.upload_target import Learner, Target
from prequent.api.spooling import SpoolSpace
from prequent.api.status import safe
from prequent.assignments import assignments
from prequent.errors import InvalidInput, LimitExceeded, PrequentError, counted, quoted
from prequent.tabular import FileSource, Layout
from prequent.tabular.batch import Batch, Note
from prequent.tabular.feeding import Fed, Feeder
from prequent_client import Alert
from prequent_client.v1 import rows_pb2

MOST_BYTES = 1 << 30
_AT_WORK, _AT_WORK_FOR_A_MODEL = 16, 4
"""Each upload that is being learned takes a thread, and the memory of two batches."""


class _Options(BaseModel):
    model_config = ConfigDict(extra="forbid")

    delimiter: str | None = None
    decimal: str | None = None
    header_line: PositiveInt | None = None
    encoding: str | None = None
    sheet: str | None = None
    dates: str | None = None
    rename: list[str]
    weights: str | None = None


@dataclass(frozen=True)
class _File:
    content: IO[bytes]
    layout: Layout
    weights: str | None

    def feed(self, model: Fed) -> dict[str, Any]:
        """Read the whole file, and return what became of its rows. It blocks."""
        notes = list[str]()
        source = self._source(notes.append)
        feeder = Feeder(model, source, weights=self.weights)
        for _ in feeder.feed(source.batches()):
            pass
        alerts = list(map(_as_json, feeder.tally.alerts))
        more = {"alerts": alerts, "warming_up": model.info().warming_up, "notes": notes}
        return feeder.tally.as_json() | more

    def read(self, model: Fed) -> Iterator[tuple[Batch, Any]]:
        """The batches and weights that `feed` would send."""
        source = self._source(lambda _: None)
        feeder = Feeder(model, source, weights=self.weights)
        return feeder.usable(feeder.in_time_order(source.batches()))

    def _source(self, note: Note) -> FileSource:
        self.content.seek(0)
        return FileSource(
            "the file", self.content, self.layout, note, is_live=False, most_bytes=MOST_BYTES
        )


class Uploads:
    """An ASGI endpoint, since it has work to do after its reply."""

    def __init__(self, calls: Calls) -> None:
        self._calls, self._space = calls, SpoolSpace(MOST_BYTES)
        self._semaphores = WeakValueDictionary[Hashable, asyncio.Semaphore]()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        self._calls.admit(UPLOAD, caller := Caller.of(request.headers))
        options, key = _options_in(request), request.headers.get("idempotency-key")
        if request.headers.get("content-type", "").startswith("multipart/"):
            raise InvalidInput("post the file itself, not a form: with curl, --data-binary @FILE")
        renames = assignments("rename", options.rename, "rename=A=asia")
        layout = Layout(**options.model_dump(exclude={"weights", "rename"}), renames=renames)
        _check_size(int(request.headers.get("content-length", 0)))
        target = Target(self._calls, request.path_params["model"], caller)
        # A caller that may not feed the model is refused before it has sent a byte of the file.
        await target.call("Observe", rows_pb2.ObserveRequest(model=target.resource))
        async with AsyncExitStack() as stack:
            async with self._calls.streams.open(UPLOAD, caller) as stream:
                pieces = stack.enter_context(self._space.holding(stream.timed(request.stream())))
                content = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
                digest = await _spool(pieces, content)
            hang_up = asyncio.ensure_future(receive())  # nothing else follows the body
            stack.callback(hang_up.cancel)
            identity = json.dumps([digest, key, options.model_dump(exclude_defaults=True)])
            fingerprint = hashlib.sha256(identity.encode()).hexdigest()
            await stack.enter_async_context(self._semaphore((target.name, fingerprint), 1))
            progress = Progress(self._calls, target.name, fingerprint)
            await target.patiently(progress.load)
            learner, is_first_post = Learner(target, progress), not progress.rows
            file = _File(content, layout, options.weights)
            marks = Marks(self._calls.service.store, target, partial(file.read, learner))
            response = await self._learn(file, target, learner, progress, marks)
            is_answered = response.status_code == 200 and not hang_up.done()
            await response(scope, receive, send)
            # Only now, or a crash just before the reply would have the file learned again.
            is_over = (is_answered and not key) or (is_first_post and not learner.accepted)
            with suppress(PrequentError):  # the store has logged it
                if is_answered:
                    await target.patiently(marks.clear)
                await target.patiently(progress.forget if is_over else progress.trim)

    async def _learn(
        self, file: _File, target: Target, learner: Learner, progress: Progress, marks: Marks
    ) -> Response:
        try:
            async with (
                self._semaphore(target.name, _AT_WORK_FOR_A_MODEL),
                self._semaphore(None, _AT_WORK),
            ):
                progress.rows = max(progress.rows, await target.patiently(marks.rows_given))
                try:
                    reply = await run_in_threadpool(file.feed, learner)
                except InvalidInput:
                    if learner.accepted or learner.repeated:
                        await marks.leave(progress.rows)
                    raise
        except Exception as error:
            return to_response(safe(error), accepted=learner.accepted, repeated=learner.repeated)
        if learner.repeated:
            reply["notes"].append(
                f"The model had {counted(learner.repeated, 'row')} of this file from an earlier "
                "post, and learned none of them again."
            )
        return JSONResponse(reply | {"accepted": learner.accepted, "repeated": learner.repeated})

    def _semaphore(self, subject: Hashable, places: int) -> asyncio.Semaphore:
        return self._semaphores.setdefault(subject, asyncio.Semaphore(places))


def _as_json(alert: Alert) -> dict[str, Any]:
    return {
        name: value.isoformat() if isinstance(value, datetime) else value
        for name, value in asdict(alert).items()
    }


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


async def _spool(body: AsyncIterator[bytes], file: IO[bytes]) -> str:
    """Returns the body's digest."""
    digest = hashlib.sha256()

    def write(piece: bytes) -> None:
        digest.update(piece)
        file.write(piece)
        file.flush()

    async for piece in body:
        _check_size(file.tell() + len(piece))
        await run_in_threadpool(write, piece)
    return digest.hexdigest()


def _check_size(size: int) -> None:
    if size > MOST_BYTES:
        raise LimitExceeded(
            f"an upload is limited to {MOST_BYTES >> 30} GiB; gzip or split the file"
        )
