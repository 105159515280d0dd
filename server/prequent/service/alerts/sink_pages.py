"""What a pager has still to get: the difference between each page and what was last sent of it."""

import time
from collections.abc import Awaitable, Callable, Hashable
from datetime import UTC, datetime
from functools import partial

from prequent.alerts.alert import MERGED
from prequent.plugin import Page
from prequent.plugin.sinks import PageAction
from prequent.service.alerts.messages import SEVERITIES
from prequent.service.alerts.page_planning import is_unwanted, plan
from prequent.service.alerts.sink_events import Send, Turn
from prequent.service.alerts.sink_settings import Outlet
from prequent.store import cursors, pages
from prequent.store.alerts import Columns
from prequent.store.store import Store

REPEAT_END_SECONDS = 300.0
"""How long an end is repeated, as Alertmanager asks of its clients."""
_LOOK_SECONDS = 15.0
"""No news comes when another replica deletes a model whose pages then fall to this one."""
_ENDS = ("resolve", "cancel")

TellMetrics = Callable[[Columns, bool], Awaitable[str]]
"""What to add to a page's summary. It is given the page, and whether that is news or a repeat."""


class PageBacklog:
    longest_pause_seconds = 60.0

    def __init__(self, store: Store, outlet: Outlet, metrics: TellMetrics) -> None:
        self._store, self._outlet, self._metrics = store, outlet, metrics
        self._sent_in: dict[str, int] = {}
        """The round in which each page was last sent. After a start, all are repeated at once."""
        self._round = 0
        self._unsaved: dict[str, Columns] = {}
        """What was sent while the database took no write. Nobody should be told it twice."""

    async def due(self) -> dict[Hashable, Turn]:
        """A turn for each page that has something to send, the oldest first."""
        store, name = self._store, self._outlet.name
        for record, _ in await store.read(partial(cursors.behind, name, store.owner)):
            await store.write(partial(plan, self._outlet, record, store.owner))
        found = list(map(_afresh, await store.read(partial(pages.served_by, name, store.owner))))
        if finished := {page["key"] for page in found if self._is_finished(page)}:
            await store.write(partial(pages.forget, name, finished))
        kept = {page["key"]: page for page in found if page["key"] not in finished}
        self._sent_in = {key: own for key, own in self._sent_in.items() if key in kept}
        if seconds := self._repeat_seconds:
            self._round = int(time.monotonic() // seconds)
        turns: dict[Hashable, Turn] = {}
        for key, page in kept.items():
            if key in self._unsaved:
                turns[key] = partial(self._save, key)
            elif action := _next_action(page):
                turns[key] = partial(self._send, page, action)
            elif seconds and page["sent"] and self._sent_in.get(key) != self._round:
                turns[key] = partial(self._repeat, page)
        return turns

    def seconds_to_wait(self) -> float | None:
        """Until something may come due unannounced."""
        if seconds := self._repeat_seconds:
            return min((self._round + 1) * seconds - time.monotonic(), _LOOK_SECONDS)
        return _LOOK_SECONDS

    @property
    def _repeat_seconds(self) -> float:
        made = self._outlet.sink
        return made.result().repeat_seconds if made.done() and not made.exception() else 0.0

    def _is_finished(self, page: Columns) -> bool:
        if not (sent := page["sent"]) or not sent["ended_at"]:
            return False
        is_repeated = self._repeat_seconds and sent["action"] == "resolve"
        return not is_repeated or time.time() > sent["time"] + REPEAT_END_SECONDS

    async def _send(self, page: Columns, action: PageAction, send: Send) -> None:
        await send(await self._to_page(page, action, is_news=True))
        self._sent_in[page["key"]] = self._round
        self._unsaved[page["key"]] = _after(page, action)
        await self._save(page["key"], send)

    async def _save(self, key: str, _: Send) -> None:
        await self._store.write(
            partial(pages.note_sent, self._outlet.name, key, self._unsaved[key])
        )
        del self._unsaved[key]

    async def _repeat(self, page: Columns, send: Send) -> None:
        action: PageAction = "resolve" if page["ended_at"] else "repeat"
        await send(await self._to_page(page, action, is_news=False))
        self._sent_in[page["key"]] = self._round

    def _link(self, page: Columns) -> str:
        if not (self._outlet.dashboard and page["model"]):
            return ""
        # The dashboard does not show a merged alert, but does list what it merged into.
        alert = "" if page["outcome"] == MERGED else f"?alert={page['cause']}"
        return f"{self._outlet.dashboard}/#/models/{page['model_name']}{alert}"

    async def _to_page(self, page: Columns, action: PageAction, is_news: bool) -> Page:
        is_end = action in _ENDS
        if action == "cancel":  # its words may have been muted
            page = page | pages.WORDLESS
        else:
            page = page | {"summary": page["summary"] + await self._metrics(page, is_news)}
        return Page(
            key=page["key"],
            action=action,
            model=page["model_name"],
            incident=page["incident"],
            summary=page["summary"],
            severity=page["severity"],
            column=page["node"],
            kind=page["kind"],
            where=page["slice"],
            link=self._link(page),
            opened=_iso(page["opened_at"]),
            ended=_iso(page["ended_at"]) if is_end else "",
            outcome=page["outcome"] if is_end else "",
        )


def _afresh(page: Columns) -> Columns:
    """An alert may join an incident after its end was sent. Then the page starts again."""
    told_end = page["sent"] and page["sent"]["ended_at"]
    return page | {"sent": None} if told_end and told_end != page["ended_at"] else page


def _next_action(page: Columns) -> PageAction | None:
    sent, has_ended = page["sent"], page["ended_at"] is not None
    if sent is None:
        if not is_unwanted(page):
            return "open"
        return "cancel" if has_ended else None
    if has_ended:
        return None if sent["ended_at"] else "resolve"
    if page["muted"]:
        return None
    if SEVERITIES.index(page["severity"]) > SEVERITIES.index(sent["peak_severity"]):
        return "escalate"
    if page["acknowledged"] and not sent["acknowledged"]:
        return "acknowledge"
    return "update" if page["revision"] != sent["revision"] else None


def _after(page: Columns, action: PageAction) -> Columns:
    """What the receiver knows once it has had this."""
    is_trigger = action in ("open", "escalate")
    earlier = page["sent"] or {"peak_severity": page["severity"]}
    return {
        "action": action,
        "time": time.time(),
        "revision": page["revision"],
        "peak_severity": page["severity"] if is_trigger else earlier["peak_severity"],
        "acknowledged": page["acknowledged"] and not is_trigger,
        "ended_at": page["ended_at"] if action in _ENDS else None,
    }


def _iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")
