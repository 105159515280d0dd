"""POST JSON to a receiver, and tell a failure that may pass from a refusal that never will."""

import base64
import http.client
import json
import re
import socket
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from email.utils import mktime_tz, parsedate_tz
from urllib.parse import unquote_to_bytes, urlsplit

from prequent.plugin import Refused, RetryLater

CALLS_AT_ONCE = 4
_READ_BYTES = 4096
_VISIBLE_ASCII = re.compile(r"[!-~]*")
_CONNECTIONS: dict[str, type[http.client.HTTPConnection]] = {
    "http": http.client.HTTPConnection,
    "https": http.client.HTTPSConnection,
}


@dataclass(frozen=True)
class Answer:
    status: int
    headers: http.client.HTTPMessage
    text: str = field(repr=False)
    """The start of the body. It may echo a secret, so no error quotes it."""


@dataclass(frozen=True)
class Verdict:
    """What a sink makes of an answer that is no success."""

    is_final: bool = False
    hint: str = ""


@dataclass(frozen=True)
class Receiver:
    url: str = field(repr=False)
    token: str = field(repr=False)
    timeout: float
    judge: Callable[[Answer], Verdict]
    is_api: bool = True
    """Whether a web page for an answer shows that the URL is wrong, whatever its status."""

    def check(self) -> None:
        """Raise ValueError, because http.client's own refusals quote the URL or the header."""
        if not _is_usable(self.url):
            raise ValueError("url must be an http:// or https:// address, in ASCII without spaces")
        if not _VISIBLE_ASCII.fullmatch(self.token):
            raise ValueError("token must be ASCII without spaces")
        if self.token and urlsplit(self.url).username is not None:
            raise ValueError("give a token or a user in the url, not both")
        if not 0 < self.timeout <= 3600:
            raise ValueError("timeout must be more than 0 seconds, and at most 3,600")

    def post(self, body: object, headers: Mapping[str, str] | None = None) -> None:
        """Raise Refused, RetryLater or another ConnectionError, unless the receiver took it."""
        try:
            answer = self._exchange(
                json.dumps(body).encode(), self._headers() | {**(headers or {})}
            )
        except (OSError, http.client.HTTPException) as error:
            # The error's own text may be the receiver's, which can echo the request.
            reason = getattr(error, "strerror", None) or type(error).__name__
            raise ConnectionError(f"no answer: {reason}") from None
        reason = f"the answer was HTTP {answer.status}"
        if 200 <= answer.status < 300:
            if answer.text.startswith("<"):
                raise ConnectionError(f"{reason}, but a web page; check the url")
            return
        if 300 <= answer.status < 400:
            reason += ", and redirects are not followed"
        verdict, seconds = self.judge(answer), _retry_after(answer.headers)
        if verdict.hint:
            reason += f" ({verdict.hint})"
        if seconds is not None or answer.status == 429:
            raise RetryLater(reason, seconds or 0.0)
        raise Refused(reason) if verdict.is_final else ConnectionError(reason)

    def _headers(self) -> dict[str, str]:
        headers = {"Content-Type": "application/json", "User-Agent": "prequent"}
        url = urlsplit(self.url)
        if url.username is not None:
            credentials = unquote_to_bytes(f"{url.username}:{url.password or ''}")
            headers["Authorization"] = f"Basic {base64.b64encode(credentials).decode()}"
        elif self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        return headers

    def _exchange(self, body: bytes, headers: dict[str, str]) -> Answer:
        """http.client follows no redirect and uses no proxy, so only `url` sees the secrets."""
        url = urlsplit(self.url)
        target = (url.path or "/") + (f"?{url.query}" if url.query else "")
        kind = _CONNECTIONS[url.scheme]
        port = url.port or kind.default_port
        with closing(kind(url.hostname or "", port, timeout=self.timeout)) as connection:
            connection.connect()
            # The socket's timeout is for each read, so an answer that trickles in would outlast it.
            is_late = threading.Event()
            deadline = threading.Timer(self.timeout, _hang_up, [connection.sock, is_late])
            deadline.daemon = True
            deadline.start()
            try:
                connection.request("POST", target, body, headers)
                with connection.getresponse() as response:
                    return Answer(response.status, response.headers, self._text(response))
            except (OSError, http.client.HTTPException):
                if is_late.is_set():
                    raise TimeoutError from None
                raise
            finally:
                deadline.cancel()

    def _text(self, response: http.client.HTTPResponse) -> str:
        if self.is_api or response.status >= 300:
            with suppress(OSError, http.client.HTTPException):  # the status stands without it
                return response.read(_READ_BYTES).decode(errors="replace").strip()
        return ""


def _retry_after(headers: http.client.HTTPMessage) -> float | None:
    """The header is seconds or a date. A date is by the receiver's clock, if it gives that."""
    text = headers.get("Retry-After", "").strip()
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", text):
        return float(text)
    if (until := _date(text)) is None:
        return None
    return max(until - (_date(headers.get("Date", "")) or time.time()), 0.0)


def _date(text: str) -> float | None:
    with suppress(ValueError, OverflowError):
        if parts := parsedate_tz(text):
            return mktime_tz(parts)
    return None


def _hang_up(connected: socket.socket, is_late: threading.Event) -> None:
    is_late.set()
    with suppress(OSError):
        # Not a TLS socket's own method, which drops the encryption before it shuts down.
        socket.socket.shutdown(connected, socket.SHUT_RDWR)


def _is_usable(text: str) -> bool:
    try:
        url = urlsplit(text)
        has_host = bool((url.hostname or "").encode("idna")) and url.port != 0
    except ValueError:
        return False
    return has_host and url.scheme in _CONNECTIONS and bool(_VISIBLE_ASCII.fullmatch(text))
