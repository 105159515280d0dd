"""Decide whether a failed call is sent again, and after how long."""

import random
import re
import time
from dataclasses import dataclass

from prequent_client.errors import NotFoundError, PrequentError, TlsError, UnavailableError

DEFAULT_RETRY_FOR = 60.0
REFUSED_SECONDS = 1.0

_REMOVALS = ("DeleteModel", "DetachDetector", "RevokeToken")
# gRPC tells of these only in words. A server refuses a client's certificate after the client has
# finished its own side of the handshake, and then only hangs up.
_UNSENT = "failed to connect to all addresses"
_HUNG_UP = re.compile("socket closed|reset by peer|broken pipe|end of tcp", re.I)


class CertificateRefusedError(TlsError):
    """The server keeps hanging up where it would check the client's certificate."""


class HungUpError(UnavailableError):
    """A server that never answered closed every connection. The message has the likely cause."""


@dataclass
class Link:
    """What a client's calls know of its server."""

    address: str
    retry_for: float
    is_tls: bool
    has_answered: bool = False


class Retries:
    """For one call."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._failing_since: float | None = None
        self._refused_since: float | None = None
        self._may_have_arrived = False

    def succeeded(self) -> None:
        self._failing_since, self._link.has_answered = None, True

    def is_done_already(self, method: str, error: PrequentError) -> bool:
        """Whether an earlier attempt, whose reply was lost, removed what is now missing."""
        return self._may_have_arrived and method in _REMOVALS and isinstance(error, NotFoundError)

    def pause(self, error: PrequentError) -> float:
        """The seconds to wait, unless this raises the error."""
        link, now, text = self._link, time.monotonic(), str(error)
        link.has_answered |= bool(error.reason)
        if not isinstance(error, UnavailableError):
            raise error from None
        is_unsent = text.startswith(_UNSENT)
        self._may_have_arrived |= not (is_unsent or error.reason == "BUSY")
        # Once the server has answered, to hang up is what a proxy does while it restarts.
        hung_up = is_unsent and not link.has_answered and _HUNG_UP.search(text)
        if hung_up and link.is_tls and "handshake" not in text.lower():
            self._refused_since = self._refused_since or now
            if now - self._refused_since >= min(REFUSED_SECONDS, link.retry_for):
                raise CertificateRefusedError(
                    f"the server at {link.address} hangs up after the TLS handshake; it may need "
                    "a certificate that it trusts, in Tls(cert=, key=) or PREQUENT_CLIENT_CERT and "
                    "PREQUENT_CLIENT_KEY"
                ) from None
        else:
            self._refused_since = None
        self._failing_since = self._failing_since or now
        if (waited := now - self._failing_since) >= link.retry_for:
            if hung_up:
                raise HungUpError(f"the server at {link.address} {_likely_cause(link)}") from None
            error.args = (f"the server at {link.address} is unavailable: {text}",)
            raise error from None
        return min(0.02 + waited / 4, 0.5) * random.SystemRandom().uniform(0.5, 1.0)


def _likely_cause(link: Link) -> str:
    if link.is_tls:
        return (
            "hung up in the TLS handshake; it may not serve TLS, or may need a client certificate"
        )
    return "hung up; if it serves TLS, set tls=, PREQUENT_CLIENT_TLS=1 or PREQUENT_CLIENT_CA"
