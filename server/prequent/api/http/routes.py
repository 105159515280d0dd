"""Every HTTP path."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from prequent import web
from prequent.api.auth.rules import METRICS
from prequent.api.caller import Caller
from prequent.api.calls import Calls
from prequent.api.http import metrics
from prequent.api.http.connect import Connect
from prequent.api.http.diffs import DrawnDiffs
from prequent.api.http.errors import to_response
from prequent.api.http.guard import Guard
from prequent.api.http.upload import Uploads
from prequent.api.http.upload_creating import Creations, preview
from prequent.api.methods import SERVICE
from prequent.api.status import safe
from prequent.errors import PrequentError


def build_app(calls: Calls, host_names: Iterable[str]) -> ASGIApp:
    async def alive(_: Request) -> Response:
        return PlainTextResponse("ok\n")

    async def ready(_: Request) -> Response:
        try:
            await calls.service.check_ready()
        except PrequentError:
            return PlainTextResponse("not ready\n", 503)  # anyone may ask, so the log has the cause
        return PlainTextResponse("ok\n")

    async def measured(request: Request) -> Response:
        calls.admit(METRICS, Caller.of(request.headers))
        return Response(await metrics.render(calls), media_type=CONTENT_TYPE_LATEST)

    async def refused(_: Request, error: Any) -> Response:
        return to_response(safe(error))

    async def hung_up(*_: object) -> Response:
        return Response(status_code=499)

    uploads, diffs = Uploads(calls), DrawnDiffs(calls)
    probes = [Route("/healthz", alive), Route("/readyz", ready)]
    app = Starlette(
        routes=[
            Route(f"/{SERVICE.full_name}/{{method}}", Connect(calls), methods=["POST"]),
            Route("/v1/models/{model}/rows", uploads, methods=["POST"]),
            Route("/v1/models/{model}", Creations(uploads), methods=["POST"]),
            Route("/v1/preview", partial(preview, uploads), methods=["POST"]),
            Route("/v1/models/{model}/diff", diffs.of_windows, methods=["POST"]),
            Route("/v1/diff", diffs.of_files, methods=["POST"]),
            *probes,
            Route("/metrics", measured),
            *web.routes(),
        ],
        exception_handlers={PrequentError: refused, OSError: refused, ClientDisconnect: hung_up},
    )
    return Guard(app, host_names, any_host=[probe.path for probe in probes])
