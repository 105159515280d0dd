"""Count every call that ends, and log those that an operator should hear of.

In a record, `by` names the caller's token, and `token` the one that was made or revoked.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from prequent.api.status import code_of
from prequent.errors import PrequentError
from prequent.meters import Meters
from prequent.store.tokens import Token

AUDITED = {"CreateModel", "ImportModel", "MergeModels", "DeleteModel", "RollbackModel"}
AUDITED |= {"UpdateModel", "CreateMute", "DeleteMute", "SettleAlert", "CreateToken", "RevokeToken"}
# The other errors are the caller's own business, and may quote its rows.
_LOGGED = {"UNAUTHENTICATED", "PERMISSION_DENIED", "UNAVAILABLE", "INTERNAL", "DATA_LOSS"}
_QUIET_SECONDS = 1.0
_logger = logging.getLogger("prequent.calls")
_logger.addHandler(logging.NullHandler())  # a program that embeds a server gets the errors anyway


class Journal:
    def __init__(self, meters: Meters) -> None:
        self._counter, self._timer = cache(meters.calls.labels), cache(meters.call_seconds.labels)
        self._logged_at: dict[tuple[str, str], float] = {}

    def count(self, call: str, code: str) -> None:
        self._counter(call, code).inc()

    def time(self, call: str, seconds: float) -> None:
        self._timer(call).observe(seconds)

    def audit(self, call: str, token: Token, model: str | None, subject: str | None) -> None:
        fields = {"method": call, "code": "OK", "model": model, "token": subject, "by": token.name}
        _logger.info("a call succeeded", extra=fields)

    def failed(self, call: str, error: PrequentError, model: str | None = None) -> None:
        self.count(call, code_of(error).name)
        self.log(call, error, model)

    @contextmanager
    def counting_refusals(self, call: str) -> Iterator[None]:
        """For the steps before a call is handled, such as checking its token or parsing it."""
        try:
            yield
        except PrequentError as refusal:
            self.failed(call, refusal)
            raise

    def log(self, call: str, error: PrequentError, model: str | None = None) -> None:
        """At most a line a second for each call and code, so that a flood cannot fill a disk."""
        code, now = code_of(error).name, time.monotonic()
        key = (call, code)
        if code in _LOGGED and now >= self._logged_at.get(key, -_QUIET_SECONDS) + _QUIET_SECONDS:
            self._logged_at[key] = now
            fields = {"method": call, "code": code, "model": model and model[:128]}
            _logger.warning("a call failed: %s", error, extra=fields)
