"""Open a channel, with TLS and a token as the caller or the environment asks."""

import os
import re
import ssl
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import grpc

from prequent_client.errors import InvalidArgumentError
from prequent_client.transport import wire
from prequent_client.transport.files import FilePath
from prequent_client.v1 import service_pb2_grpc

_LOOPBACK = re.compile(r"(localhost|127(\.(25[0-5]|2[0-4]\d|1?\d?\d)){3}|\[::1\]):\d+", re.ASCII)
_VISIBLE_ASCII = re.compile(r"[!-~]+")
_OPTIONS = [
    *wire.CHANNEL_OPTIONS,
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 500),
    ("grpc.use_local_subchannel_pool", 1),
    # The client's retries cover what gRPC's own would, and those keep a copy of every message.
    ("grpc.enable_retries", 0),
]


@dataclass(frozen=True)
class Tls:
    """PEM files."""

    ca: FilePath | None = None
    """The authorities to trust, in place of the public ones."""
    cert: FilePath | None = None
    """The client's own certificate, for mutual TLS."""
    key: FilePath | None = None

    def credentials(self) -> grpc.ChannelCredentials:
        if self.ca:
            check_authorities(self.ca)
        if self.cert and self.key:
            check_identity(self.cert, self.key)
        elif self.cert or self.key:
            raise InvalidArgumentError("a client's certificate and its key must come together")
        files = (self.ca, self.key, self.cert)
        return grpc.ssl_channel_credentials(*(Path(f).read_bytes() if f else None for f in files))


def check_authorities(path: FilePath) -> None:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(path)
    except OSError as error:
        raise _unusable(f"{_shown(path)} as PEM certificates", error) from None


def check_identity(cert: FilePath, key: FilePath) -> None:
    try:
        # With a password, OpenSSL does not ask for one at the terminal.
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_cert_chain(cert, key, password="")
    except OSError as error:
        pair = f"{_shown(cert)} and {_shown(key)} as a PEM certificate and its unencrypted key"
        raise _unusable(pair, error) from None


def open_channel(api: ModuleType, address: str, tls: grpc.ChannelCredentials | None) -> Any:
    """`api` is `grpc` or `grpc.aio`."""
    # gRPC would otherwise ask an `http_proxy` from the environment to reach this very machine.
    options = [*_OPTIONS, ("grpc.enable_http_proxy", int(not _LOOPBACK.fullmatch(address)))]
    if tls:
        return api.secure_channel(address, tls, options)
    return api.insecure_channel(address, options)


def connect(
    api: ModuleType,
    address: str,
    token: str | None,
    tls: Tls | bool | None,
    allow_clear_token: bool | None,
) -> tuple[Any, Any, bool]:
    """A channel, a stub whose every call carries the token, and whether they use TLS.

    None defers to the environment.
    """
    token = (os.environ.get("PREQUENT_TOKEN", "") if token is None else token).strip()
    tls = _tls_of_environment() if tls is None else tls
    if not isinstance(tls, Tls | bool):
        raise InvalidArgumentError("tls takes True, False or Tls(ca=, cert=, key=)")
    if allow_clear_token is None:
        allow_clear_token = _is_on("PREQUENT_CLIENT_ALLOW_CLEAR_TOKEN")
    if token and not _VISIBLE_ASCII.fullmatch(token):
        raise InvalidArgumentError("a token is ASCII without spaces")
    if token and not (tls or allow_clear_token or _LOOPBACK.fullmatch(address)):
        raise InvalidArgumentError(
            f"the token would travel to {address} in clear text; turn TLS on (tls=, "
            "PREQUENT_CLIENT_TLS=1 or PREQUENT_CLIENT_CA), or on a network that you trust, pass "
            "allow_clear_token=True or set PREQUENT_CLIENT_ALLOW_CLEAR_TOKEN=1"
        )
    credentials = (Tls() if tls is True else tls).credentials() if tls else None
    stub = service_pb2_grpc.PrequentStub(channel := open_channel(api, address, credentials))
    if token:
        # Call credentials would start a thread for each call, and interceptors are slow too.
        metadata = (("authorization", f"Bearer {token}"),)
        for name, call in list(vars(stub).items()):
            setattr(stub, name, _WithMetadata(call, metadata=metadata))
    return channel, stub, bool(tls)


def _tls_of_environment() -> Tls | bool:
    files = [os.environ.get(f"PREQUENT_CLIENT_{name}") or None for name in ("CA", "CERT", "KEY")]
    return Tls(*files) if any(files) else _is_on("PREQUENT_CLIENT_TLS")


class _WithMetadata(partial[Any]):
    __repr__ = object.__repr__  # a partial's own would show the token


def _is_on(variable: str) -> bool:
    value = os.environ.get(variable, "").lower()
    if value not in ("", "0", "false", "1", "true"):
        raise InvalidArgumentError(f"{variable} must be 1, true, 0 or false")
    return value in ("1", "true")


def _shown(path: FilePath) -> str:
    return "PEM text in place of a file's name" if "-----BEGIN" in str(path) else str(path)


def _unusable(what: str, error: OSError) -> InvalidArgumentError:
    cause = (error.reason or "not PEM") if isinstance(error, ssl.SSLError) else error.strerror
    return InvalidArgumentError(f"cannot use {what}: {cause}")
