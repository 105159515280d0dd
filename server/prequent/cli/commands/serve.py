"""`prequent serve`."""

import logging
from contextlib import suppress
from typing import Annotated, Any

from typer import Context, Option

from prequent.cli.options import DEFAULT_SERVER, AsJson
from prequent.cli.output.terminal import say_json
from prequent.errors import InvalidInput, quoted


def serve(
    context: Context,
    db: Annotated[
        str | None,
        Option(metavar="FILE|URL", help="A SQLite file (prequent.db), or a postgresql:// URL."),
    ] = None,
    listen: Annotated[
        str | None,
        Option(metavar="HOST:PORT", help=f"Where to listen ({DEFAULT_SERVER}). Port 0 picks one."),
    ] = None,
    http: Annotated[
        str | None,
        Option(
            metavar="HOST:PORT|off",
            help="Where to serve HTTP and the dashboard (127.0.0.1:8051, or else a free port).",
        ),
    ] = None,
    http_host: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A further host name that HTTP answers to. Repeatable."),
    ] = None,
    allow_insecure_remote: Annotated[
        bool,
        Option("--allow-insecure-remote", help="Listen beyond loopback, with no token or TLS."),
    ] = False,
    tls_cert: Annotated[
        str | None, Option(metavar="FILE", help="Serve gRPC and HTTP over TLS, with this chain.")
    ] = None,
    tls_key: Annotated[str | None, Option(metavar="FILE", help="The certificate's key.")] = None,
    tls_client_ca: Annotated[
        str | None, Option(metavar="FILE", help="Require a client certificate signed by these.")
    ] = None,
    tls_ca: Annotated[
        str | None, Option(metavar="FILE", help="The authorities of other replicas' certificates.")
    ] = None,
    max_models: Annotated[
        int | None, Option(metavar="N", help="The most models in the database (10,000).")
    ] = None,
    max_subscribers: Annotated[
        int | None, Option(metavar="N", help="The most subscribers, and other streams (1,000).")
    ] = None,
    max_connections: Annotated[
        int | None, Option(metavar="N", help="The most connections to each port (10,000).")
    ] = None,
    max_receipts_mb: Annotated[
        int | None, Option(metavar="MB", help="The cap on one model's receipts (4,096).")
    ] = None,
    log_format: Annotated[
        str | None, Option(metavar="text|json", help="How the log is written (text).")
    ] = None,
    advertise: Annotated[
        str | None,
        Option(metavar="HOST:PORT", help="Where other replicas reach this one (as --listen)."),
    ] = None,
    lease_seconds: Annotated[
        float | None, Option(metavar="S", help="How long a silent replica keeps its models (6).")
    ] = None,
    idle_seconds: Annotated[
        float | None, Option(metavar="S", help="How long an unused model stays in memory (600).")
    ] = None,
    dask: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="A trusted Dask scheduler, whose workers run the jobs."),
    ] = None,
    retain_model_mb: Annotated[
        int | None, Option(metavar="MB", help="The cap on one model's retained rows.")
    ] = None,
    retain_server_mb: Annotated[
        int | None, Option(metavar="MB", help="The cap on all models' retained rows.")
    ] = None,
    sink: Annotated[
        list[str] | None,
        Option(
            metavar="'PLUGIN OPTION=VALUE ...'",
            help="Send alerts to a sink, as in 'webhook url=URL min_severity=high'. Repeatable.",
        ),
    ] = None,
    feed: Annotated[
        list[str] | None,
        Option(
            metavar="'PLUGIN OPTION=VALUE ...'",
            help="Feed a model, as in 'kafka model=orders topic=orders'. Repeatable.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Run the server until SIGTERM or Ctrl-C.

    Each setting is also a variable: --retain-model-mb is PREQUENT_RETAIN_MODEL_MB.
    """
    flags = {
        name: "\n".join(value) if isinstance(value, list | tuple) else value
        for name, value in context.params.items()
        if name != "as_json" and value is not False and value not in (None, (), [])
    }
    # The server handles signals once it is ready. A stop before then is just as clean.
    with suppress(KeyboardInterrupt):
        _serve(flags, as_json)


def _serve(flags: dict[str, Any], as_json: bool) -> None:
    from pydantic import ValidationError

    from prequent.api import running
    from prequent.api.server import Endpoints
    from prequent.cli.output import logs
    from prequent.service.settings import Settings

    try:
        settings = Settings(**flags)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        name = str(error["loc"][0])
        source = f"--{name.replace('_', '-')}" if name in flags else f"PREQUENT_{name.upper()}"
        given = quoted(error["input"]) if Settings.model_fields[name].repr else "wrong"
        raise InvalidInput(f"{source} is {given}: {error['msg']}") from None

    def announce(endpoints: Endpoints) -> None:
        if as_json:
            say_json({"address": endpoints.grpc, "http": endpoints.http})
        else:
            dashboard = f"\ndashboard at {endpoints.http}" if endpoints.http else ""
            print(f"listening on {endpoints.grpc}{dashboard}", flush=True)

    logs.start(settings)
    running.serve(settings, announce)
    logging.getLogger("prequent").info("stopped")
