"""A model's mutes, and the record of who decided what, as its writer adds to them."""

from dataclasses import asdict, dataclass
from functools import partial

from prequent.errors import InvalidInput, LimitExceeded, NotFound
from prequent.service.alerts.events import AlertEvents, check_note
from prequent.service.alerts.mutes import MOST_MUTES, Mute, first_expiry
from prequent.store import queries, schema
from prequent.store.numbering import last_number
from prequent.store.store import Inserts, Store

_LONGEST_NAME = 100


@dataclass(frozen=True)
class Author:
    name: str
    """As the caller gives it."""
    token: str
    note: str = ""

    def __post_init__(self) -> None:
        check_note(self.note)
        if len(self.name) > _LONGEST_NAME or "\0" in self.name:
            raise InvalidInput(f"`by` must be text of at most {_LONGEST_NAME} characters")


async def read_mutes(store: Store, model_id: int) -> list[Mute]:
    found = await store.read(partial(queries.only_row, schema.mutes, model_id))
    return [Mute(**rule) for rule in found["rules"]] if found else []


class Desk:
    def __init__(self, model_id: int, events: AlertEvents) -> None:
        self._model_id, self._events, self._last_decision = model_id, events, 0

    async def load(self, store: Store) -> None:
        self._events.mutes = await read_mutes(store, self._model_id)
        last = partial(last_number, schema.decisions, self._model_id)
        self._last_decision = await store.read(last)

    def note(
        self, action: str, subject: str, author: Author, now: float, alert_id: int = 0
    ) -> Inserts:
        self._last_decision += 1
        row = {"model_id": self._model_id, "id": self._last_decision, "created_at": now}
        what = {"action": action, "subject": subject, "alert": alert_id, "note": author.note}
        return [(schema.decisions, row | what | {"made_by": author.name, "token": author.token})]

    def mute(self, new: Mute, author: Author) -> tuple[Mute, Inserts]:
        now, others = new.created_at, []
        for each in self._in_force(now):
            if not each.is_like(new):
                others.append(each)
            elif (each.until, each.note) == (new.until, new.note):
                return each, ()
        if len(others) >= MOST_MUTES:
            raise LimitExceeded(f"the model has {MOST_MUTES:,} mutes, which is the limit")
        return new, [*self._keep([*others, new], now), *self.note("mute", new.subject, author, now)]

    def unmute(self, like: Mute, author: Author) -> Inserts:
        now = like.created_at
        mutes = self._in_force(now)
        if len(others := [each for each in mutes if not each.is_like(like)]) == len(mutes):
            near = [each.subject for each in mutes if each.column == like.column]
            hint = f"; it has one of {near[0]}" if near else ""
            raise NotFound(f"the model has no mute of {like.subject}{hint}")
        return [*self._keep(others, now), *self.note("unmute", like.subject, author, now)]

    def expire(self, now: float) -> Inserts:
        return self._keep(self._in_force(now), now)

    def _in_force(self, now: float) -> list[Mute]:
        return [each for each in self._events.mutes if each.is_on(now)]

    def _keep(self, mutes: list[Mute], now: float) -> Inserts:
        self._events.mutes = mutes
        row = {"rules": list(map(asdict, mutes)), "expires_at": first_expiry(mutes)}
        stored = (schema.mutes, {"model_id": self._model_id, **row})
        return [stored, *self._events.follow_mutes(now)]
