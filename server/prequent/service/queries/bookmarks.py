"""Where long reads have come to, so that cutting their rows into batches changes no answer.

Where one row can bear on the next, later batches see the model as the first did. That is so if the
graph has previous values, and for `score` also if the model has a target or members. Otherwise each
batch sees the latest model. An imputer's reference rows are always the latest.
"""

import asyncio
import secrets
from collections import Counter
from dataclasses import dataclass

from prequent.errors import InvalidInput
from prequent.mechanisms.dirichlet.tables import Tables
from prequent.model.model import Model
from prequent.service.ingest.host import Host
from prequent.service.queries.lookahead import BookmarkedRequest

MOST_KEPT = 64
KEPT_SECONDS = 600
MOST_BYTES = 512 << 20
"""Of tables. While a model learns, each bookmark can hold another copy of them."""


@dataclass(frozen=True)
class _Mark:
    model_id: int
    model: Model
    before: str
    """The bookmark that this one went on from, which a retry may still need."""
    expiry: asyncio.TimerHandle


class Bookmarks:
    def __init__(self) -> None:
        self._marks: dict[str, _Mark] = {}
        self._holders = Counter[Tables]()
        self._bytes = 0

    async def model_for(self, host: Host, request: BookmarkedRequest) -> Model:
        """The model as the request's bookmark left it, or else as it is now."""
        if not request.bookmark:
            return (await host.view()).model
        mark = self._marks.get(request.bookmark)
        if mark is None or mark.model_id != host.record.id:
            raise InvalidInput(
                "the bookmark is gone, after a restart, a long pause or many other reads; "
                "send the rows again from the first"
            )
        self._drop(mark.before)
        return mark.model

    def keep(
        self, host: Host, request: BookmarkedRequest, later: Model | None, name: str = ""
    ) -> str:
        """A slow call gives the `name` again when it ends, as it may have outlasted the mark."""
        if later is None:
            return ""
        self._drop(name := name or secrets.token_urlsafe(12))
        expiry = asyncio.get_running_loop().call_later(KEPT_SECONDS, self._drop, name)
        self._marks[name] = _Mark(host.record.id, later, request.bookmark, expiry)
        tables = _tables_of(later)
        self._bytes += sum(each.records.nbytes for each in tables if each not in self._holders)
        self._holders.update(tables)
        # The newest is never refused, however large its model.
        most_bytes = MOST_BYTES + sum(each.records.nbytes for each in tables)
        while len(self._marks) > MOST_KEPT or self._bytes > most_bytes:
            self._drop(next(iter(self._marks)))
        return name

    def _drop(self, name: str) -> None:
        if mark := self._marks.pop(name, None):
            mark.expiry.cancel()
            for tables in _tables_of(mark.model):
                self._holders[tables] -= 1
                if not self._holders[tables]:
                    del self._holders[tables]
                    self._bytes -= tables.records.nbytes


def _tables_of(model: Model) -> list[Tables]:
    members = model.ensemble.forecasters if model.ensemble else ()
    return [model.learner.tables, *(member.learner.tables for member in members)]
