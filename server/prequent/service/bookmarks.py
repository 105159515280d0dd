"""Where long reads have come to, so that cutting their rows into batches changes no answer."""

import asyncio
import secrets
from dataclasses import dataclass
from typing import Any

from prequent.errors import InvalidInput
from prequent.learning.encoder import Screening
from prequent.learning.model import Model
from prequent.service import entries
from prequent.service.host import Host

MOST_KEPT = 64
KEPT_SECONDS = 600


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
        if len(self._marks) > MOST_KEPT:
            self._drop(next(iter(self._marks)))
        return name

    def _drop(self, name: str) -> None:
        if mark := self._marks.pop(name, None):
            mark.expiry.cancel()


def moved_on(
    model: Model, request: Any, unread: str = "", for_scores: bool = False
) -> Model | None:
    """The model with the request's rows as its previous ones, if a later batch could need that."""
    if not (request.wants_bookmark and model.looks_back(for_scores)):
        return None
    screening = Screening(request.skip_bad_rows, request.first_index)
    batch = entries.to_batch_for(model, request.rows, screening).without(frozenset([unread]))
    return model.after_reading(batch, screening, for_scores)
