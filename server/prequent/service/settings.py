"""A server's settings. Each is a `prequent serve` flag, a PREQUENT_* variable and a file's key."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from prequent.declarations import POSITIVE, Declaration, declared, option
from prequent.errors import InvalidInput, listed, quoted

_PLUGIN = "'PLUGIN OPTION=VALUE ...'"


@dataclass(frozen=True)
class Settings:
    db: str = option(
        "prequent.db",
        "A SQLite file, or a postgresql:// URL.",
        metavar="FILE|URL",
        is_secret=True,  # may hold a password
    )
    listen: str = option(
        "127.0.0.1:50051", "Where to listen. Port 0 picks a free one.", metavar="HOST:PORT"
    )
    http: str = option(
        "",
        "Where to serve HTTP and the dashboard.",
        metavar="HOST:PORT|off",
        shown_default="127.0.0.1:8051, or else a free port",
    )
    http_host: str = option("", "A further host name that HTTP answers to.", has_lines=True)
    allow_insecure_remote: bool = option(False, "Listen beyond loopback, with no token or TLS.")
    tls_cert: str = option("", "Serve gRPC and HTTP over TLS, with this chain.", metavar="FILE")
    tls_key: str = option(
        "",
        "The certificate's key.",
        metavar="FILE",
        is_secret=True,  # may be the key itself, by mistake
    )
    tls_client_ca: str = option("", "Require a client certificate signed by these.", metavar="FILE")
    tls_ca: str = option("", "The authorities of other replicas' certificates.", metavar="FILE")
    admin_token: str = option(
        "",
        "An admin token of 32 characters or more.",
        has_flag=False,  # which any user of the machine could see
        is_secret=True,
    )
    max_models: int = option(
        10_000, "The most models in the database.", metavar="N", limits=POSITIVE
    )
    max_subscribers: int = option(
        1_000, "The most subscribers, and the most other streams.", metavar="N", limits=POSITIVE
    )
    max_connections: int = option(
        10_000, "The most connections to each port.", metavar="N", limits=(1, 2**31 - 1)
    )
    log_format: str = option("text", "How the log is written.", choices=("text", "json"))
    advertise: str = option(
        "", "Where other replicas reach this one.", metavar="HOST:PORT", shown_default="as --listen"
    )
    lease_seconds: float = option(
        6.0, "How long a silent replica keeps its models.", metavar="S", limits=(0.5, 600)
    )
    idle_seconds: float = option(
        600.0, "How long an unused model stays in memory.", metavar="S", limits=(1e-9, math.inf)
    )
    dask: str = option(
        "",
        "A trusted Dask scheduler, whose workers run searches and EM.",
        metavar="ADDRESS",
        is_secret=True,  # may hold a password, by mistake
    )
    retain_model_mb: int = option(
        256, "The cap on one model's retained rows.", metavar="MB", limits=POSITIVE
    )
    retain_server_mb: int = option(
        4_096, "The cap on all models' retained rows.", metavar="MB", limits=POSITIVE
    )
    max_receipts_mb: int = option(
        4_096,
        "Past this size of receipts, a model takes no new producer.",
        metavar="MB",
        limits=POSITIVE,
    )
    sink: str = option(
        "",
        "Send alerts to a sink, as in 'webhook url=URL min_severity=high'.",
        metavar=_PLUGIN,
        has_lines=True,
        is_secret=True,
    )
    feed: str = option(
        "",
        "Feed a model, as in 'kafka model=orders topic=orders'.",
        metavar=_PLUGIN,
        has_lines=True,
        is_secret=True,
    )


def given_settings(flags: Mapping[str, Any]) -> dict[str, tuple[str, Any]]:
    """For each setting that has a flag or else a variable, which one that is, and its value."""
    variables = {name.upper(): text for name, text in os.environ.items()}
    given = {}
    for name, setting in declared(Settings).items():
        if name in flags:
            given[name] = setting.flag, flags[name]
        elif (variable := f"PREQUENT_{name.upper()}") in variables:
            given[name] = variable, variables[variable]
    return given


def read_settings(flags: Mapping[str, Any], in_file: Mapping[str, Any] | None = None) -> Settings:
    """Each setting from its flag, or else its variable, or else the file, or else its default."""
    values, settings = dict(in_file or {}), declared(Settings)
    for name, (source, given) in given_settings(flags).items():
        values[name] = checked(settings[name], given, source)
    return Settings(**values)


def checked(setting: Declaration, given: Any, source: str, is_secret: bool = False) -> Any:
    """The value in the setting's type. No error repeats a secret."""
    from pydantic import TypeAdapter, ValidationError

    is_secret = is_secret or setting.is_secret
    try:
        value = TypeAdapter(setting.type).validate_python(given)
    except ValidationError as invalid:
        shown = "wrong" if is_secret else quoted(given)
        raise InvalidInput(f"{source} is {shown}: {invalid.errors()[0]['msg']}") from None
    if is_secret and setting.choices and value not in setting.choices:
        raise InvalidInput(f"{source} must be one of {listed(setting.choices)}")
    setting.check(value, source)
    # A job's error quotes the address, to anyone who may read.
    if setting.name == "dask" and "@" in value:
        raise InvalidInput(f"{source} is a Dask address, which takes no user or password; use TLS")
    return value
