"""Reach a running server."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from prequent.errors import InvalidInput, Unavailable, quoted

if TYPE_CHECKING:
    from prequent_client import Client, PrequentError

_RETRY_SECONDS = 1.5
_ANSWER_SECONDS = 4.0


class NoServer(Unavailable):
    """Nothing answers at the address."""


@contextmanager
def connect(server: str, *, through_restarts: bool = False) -> Iterator["Client"]:
    """A client. A server that is absent at first fails at once, even with `through_restarts`."""
    host, _, port = server.rpartition(":")
    if not (host and port.isascii() and port.isdigit() and int(port) < 2**16) or "/" in host:
        raise InvalidInput(f"--server takes HOST:PORT, not {quoted(server)}")
    from prequent_client import Client, PrequentError

    with Client(server, retry_for=_RETRY_SECONDS, timeout=_ANSWER_SECONDS) as probe:
        try:
            probe.plugins()
        except PrequentError as error:
            if not error.reason or error.reason == "UNAUTHENTICATED":
                raise _refusal(server, error) from None
    with Client(server) if through_restarts else Client(server, retry_for=_RETRY_SECONDS) as client:
        yield client


def _refusal(server: str, error: "PrequentError") -> Unavailable:
    from prequent_client import TlsError, UnauthenticatedError
    from prequent_client.transport.retries import CertificateRefusedError, HungUpError

    if isinstance(error, UnauthenticatedError):
        if os.environ.get("PREQUENT_TOKEN"):
            return Unavailable(f"the server at {server} refused PREQUENT_TOKEN: {error}")
        return Unavailable(f"the server at {server} needs a token; set PREQUENT_TOKEN")
    if isinstance(error, HungUpError | CertificateRefusedError):
        return Unavailable(str(error))
    if isinstance(error, TlsError):
        return Unavailable(
            f"{error}; check PREQUENT_CLIENT_CA, and that {server} serves TLS under that name"
        )
    return NoServer(
        f"no Prequent server answers at {server}; start one with `prequent serve`, "
        "or name another with --server"
    )
