"""Make a model of a posted file, or say what it would make: of rows, a network or an export."""

from collections.abc import AsyncIterator
from contextlib import suppress

from google.protobuf import json_format
from starlette.concurrency import iterate_in_threadpool, run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from prequent.api.auth.rules import UPLOAD
from prequent.api.caller import Caller
from prequent.api.handlers import convert
from prequent.api.http import upload_trial as trial
from prequent.api.http.upload import Uploads
from prequent.api.http.upload_file import File, Parameters
from prequent.api.http.upload_target import Target
from prequent.errors import AlreadyExists, InvalidInput, NotFound, quoted
from prequent.store.catalog import check_model_name
from prequent_client.transport.wire import NATIVE_FORMAT
from prequent_client.v1 import models_pb2, transfer_pb2

_MOST_STATES_SHOWN = 50


class _NewParameters(Parameters):
    model: str = "{}"

    def asked(self) -> models_pb2.Model:
        try:
            return json_format.Parse(self.model, models_pb2.Model())
        except json_format.ParseError as error:
            reason = str(error).partition("\n")[0]
            raise InvalidInput(f"the parameter 'model' is no Model in JSON: {reason}") from None


class Creations:
    """An ASGI endpoint. The file's fingerprint is the request id, so the same post finds the
    same model, and goes on where it stopped.
    """

    def __init__(self, uploads: Uploads) -> None:
        self._uploads = uploads

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, uploads = Request(scope, receive), self._uploads
        uploads.calls.admit(UPLOAD, caller := Caller.of(request.headers))
        parameters = _NewParameters.of(request)
        target = Target(uploads.calls, request.path_params["model"], caller)
        asked = parameters.asked()
        check_model_name(target.name)
        with suppress(NotFound):  # a name beyond the token's prefix is refused before the body
            await target.info()
        async with uploads.received(request, caller, parameters) as file:
            async with uploads.at_work(target):
                file_format = await _create(target, asked, file)
            if file_format != trial.ROWS:
                await JSONResponse({"format": file_format})(scope, receive, send)
                return
            async with uploads.progress_of(target, file) as progress:
                if not progress.rows and (await target.info()).rows:  # its progress has expired
                    raise AlreadyExists(f"a model named {quoted(target.name)} already exists")
                await uploads.learn(request, send, file, target, progress, is_first_file=True)


async def _create(target: Target, asked: models_pb2.Model, file: File) -> str:
    """Returns the file's format. Rows are left to be learned."""

    async def pieces() -> AsyncIterator[transfer_pb2.ImportModelRequest]:
        yield transfer_pb2.ImportModelRequest(model_id=target.name, request_id=file.fingerprint)
        async for piece in iterate_in_threadpool(trial.pieces_of(file)):
            yield transfer_pb2.ImportModelRequest(content=piece)

    file_format = await run_in_threadpool(trial.format_of, file)
    if file_format == NATIVE_FORMAT:
        if asked.ListFields():
            raise InvalidInput("an export brings its own options, so it takes no 'model'")
        await target.call_with("ImportModel", pieces)
        return file_format
    if file_format == trial.ROWS:
        wanted = await run_in_threadpool(trial.tried_whole, asked, file)
    else:
        wanted = await run_in_threadpool(trial.with_network, asked, file, file_format)
    creation = models_pb2.CreateModelRequest(
        model_id=target.name, model=wanted, request_id=file.fingerprint
    )
    await target.call("CreateModel", creation)
    return file_format


async def preview(uploads: Uploads, request: Request) -> Response:
    uploads.calls.admit(UPLOAD, caller := Caller.of(request.headers))
    async with uploads.received(request, caller, Parameters.of(request)) as file, uploads.at_work():
        return JSONResponse(await run_in_threadpool(_previewed, file))


def _previewed(file: File) -> dict[str, object]:
    file_format = trial.format_of(file)
    if file_format == NATIVE_FORMAT:
        return {"format": file_format, "variables": [], "ignored": {}, "time": ""}
    if file_format == trial.ROWS:
        model = trial.tried_briefly(file)
    else:
        model = convert.build_model(trial.with_network(models_pb2.Model(), file, file_format))
    found = convert.description(None, model)
    variables = [
        {"name": each.name, "kind": each.kind, "states": each.states[:_MOST_STATES_SHOWN]}
        for each in found.variables
    ]
    ignored, time = dict(found.ignored), found.options.time
    return {"format": file_format, "variables": variables, "ignored": ignored, "time": time}
