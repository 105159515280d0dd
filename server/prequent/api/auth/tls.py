"""A server's TLS files, checked once, in the forms that gRPC and uvicorn take."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import grpc

from prequent.errors import InvalidInput
from prequent.service.settings import Settings
from prequent_client.transport.channels import Tls, check_authorities, check_identity


def check(settings: Settings) -> None:
    """gRPC would report a bad file only as a port that cannot be bound."""
    if not (settings.tls_cert and settings.tls_key):
        if settings.tls_cert or settings.tls_key or settings.tls_client_ca or settings.tls_ca:
            raise InvalidInput("TLS needs both --tls-cert and --tls-key")
        return
    with _blaming("--tls-cert and --tls-key"):
        check_identity(settings.tls_cert, settings.tls_key)
    for flag, path in (("--tls-client-ca", settings.tls_client_ca), ("--tls-ca", settings.tls_ca)):
        if path:
            with _blaming(flag):
                check_authorities(path)


def for_grpc(settings: Settings) -> grpc.ServerCredentials:
    identity = (Path(settings.tls_key).read_bytes(), Path(settings.tls_cert).read_bytes())
    clients = Path(settings.tls_client_ca).read_bytes() if settings.tls_client_ca else None
    return grpc.ssl_server_credentials([identity], clients, require_client_auth=bool(clients))


def for_uvicorn(settings: Settings) -> dict[str, Any]:
    return {
        "ssl_certfile": settings.tls_cert or None,
        "ssl_keyfile": settings.tls_key or None,
        "ssl_ca_certs": settings.tls_client_ca or None,
        "ssl_cert_reqs": ssl.CERT_REQUIRED if settings.tls_client_ca else ssl.CERT_NONE,
        "ssl_ciphers": "ECDHE+AESGCM:ECDHE+CHACHA20",
    }


def for_forwarding(settings: Settings) -> grpc.ChannelCredentials | None:
    if not settings.tls_cert:
        return None
    return Tls(settings.tls_ca or None, settings.tls_cert, settings.tls_key).credentials()


@contextmanager
def _blaming(flags: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InvalidInput(f"{flags}: {error}") from None
