"""Where long reads have come to, so that cutting their rows into batches changes no answer."""

import asyncio
import secrets
from dataclasses import dataclass
from typing import Any

from prequent.errors import InvalidInput
from prequent.learning import scoring
from prequent.learning.encoder import Screening
from prequent.learning.model import Model
from prequent.learning.tables import Tables
from prequent.service import entries
from prequent.service.host import Host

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
    """A request has `bookmark` and `wants_bookmark`, and rows as in a ScoreRequest."""

    def __init__(self) -> None:
        self._marks: dict[str, _Mark] = {}

    async def model_for(self, host: Host, request: Any) -> Model:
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

    def keep(self, host: Host, request: Any, later: Model | None) -> str:
        if later is None:
            return ""
        name = secrets.token_urlsafe(12)
        expiry = asyncio.get_running_loop().call_later(KEPT_SECONDS, self._drop, name)
        self._marks[name] = _Mark(host.record.id, later, request.bookmark, expiry)
        for oldest in list(self._marks):
            if len(self._marks) <= MOST_KEPT and self._bytes_beside(later) <= MOST_BYTES:
                break
            self._drop(oldest)
        return name

    def _bytes_beside(self, newest: Model) -> int:
        """What the other reads hold. The newest is never refused, however large its model."""
        held = {id(own): own for mark in self._marks.values() for own in _tables_of(mark.model)}
        for own in _tables_of(newest):
            held.pop(id(own), None)
        return sum(own.records.nbytes for own in held.values())

    def _drop(self, name: str) -> None:
        if mark := self._marks.pop(name, None):
            mark.expiry.cancel()


def _tables_of(model: Model) -> list[Tables]:
    members = model.ensemble.forecasters if model.ensemble else ()
    return [model.learner.tables, *(own.learner.tables for own in members)]


def moved_on(
    model: Model, request: Any, unread: str = "", for_scores: bool = False
) -> Model | None:
    """The model with the request's rows as its previous ones, if a later batch could need that."""
    if not (request.wants_bookmark and scoring.looks_back(model, for_scores)):
        return None
    screening = Screening(request.skip_bad_rows, request.first_index)
    batch = entries.to_batch_for(model, request.rows, screening).without(frozenset([unread]))
    return scoring.after_reading(model, batch, screening, for_scores)
