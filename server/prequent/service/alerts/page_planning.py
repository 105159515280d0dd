"""Turn a model's new alert events into the pages that a pager should show.

No receiver is involved, so a pager's cursor keeps up while its receiver is down. What is still to
be sent is then in `pages`, where it outlasts the events, and the model too.
"""

import time
import uuid
from collections.abc import Sequence

import sqlalchemy as sa

from prequent.alerts.alert import ACCEPTED, DISMISSED, MERGED, OPEN, RECOVERED, SETTLED
from prequent.service.alerts.events import ACKNOWLEDGED, OPENED
from prequent.service.alerts.incidents import summary_of
from prequent.service.alerts.messages import SEVERITIES
from prequent.service.alerts.sink_settings import Outlet
from prequent.store import cursors, pages
from prequent.store.alerts import Columns
from prequent.store.incidents import members_of
from prequent.store.queries import ModelRecord


def plan(outlet: Outlet, record: ModelRecord, owner: int | None, connection: sa.Connection) -> None:
    """Run this as a write, so that the alerts stand just as the last event left them."""
    if (cursor := cursors.hold(outlet.name, record.id, owner, connection)) is None:
        return
    events = pages.events_after(record.id, cursor, connection)
    known = {page["incident"]: page for page in pages.of_model(outlet.name, record.id, connection)}
    raised = set()
    if outlet.serves(record.name):
        raised = {event["incident"] for event in events if _raises(event) and outlet.wants(event)}
    for incident in sorted(raised | known.keys()):
        members = members_of(record.id, [incident], connection)
        if page := known.get(incident):
            if (revised := _revised(page, members)) != page:
                pages.revise(revised | {"revision": page["revision"] + 1}, connection)
        else:
            page = _revised(_new_page(outlet, record, incident), members)
            if not is_unwanted(page):
                pages.add(page, connection)
    if events:
        cursors.advance(outlet.name, record.id, events[-1]["sequence"], connection)


def is_unwanted(page: Columns) -> bool:
    """Whether it should no longer go out, if it has not yet. One that recovered still does."""
    return page["muted"] or page["outcome"] in (DISMISSED, MERGED, pages.DELETED)


def _raises(event: Columns) -> bool:
    if event["type"] == ACKNOWLEDGED:
        return False
    return bool(event["state"] == OPEN or event["type"] == OPENED)


def _new_page(outlet: Outlet, record: ModelRecord, incident: int) -> Columns:
    # Without the sink's name, so that the members of an Alertmanager cluster get the same alert.
    origin = (record.name, record.id, record.created_at, incident)
    return {
        "sink": outlet.name,
        "key": str(uuid.uuid5(uuid.NAMESPACE_URL, f"prequent-page:{origin!r}")),
        "model": record.id,
        "model_name": record.name,
        "incident": incident,
        "alerts": [],
        "opened_at": time.time(),
        "ended_at": None,
        "revision": 0,
    }


def _revised(page: Columns, members: Sequence[Columns]) -> Columns:
    """`members` has the likeliest cause first. One that has always been muted plays no part."""
    own = [alert for alert in members if not alert["muted"] or alert["id"] in page["alerts"]]
    standing = [alert for alert in own if alert["state"] != MERGED]
    told = [alert for alert in standing if not alert["muted"]]
    page = page | {"alerts": sorted(alert["id"] for alert in own), "muted": not told}
    if told:
        page |= {name: told[0][name] for name in ("node", "kind", "slice")}
        page["cause"], page["summary"] = told[0]["id"], summary_of(told)
        page["severity"] = max((alert["severity"] for alert in told), key=SEVERITIES.index)
        lasting = [alert for alert in told if alert["state"] == OPEN] or told
        page["acknowledged"] = all(alert["acknowledged"] for alert in lasting)
    if any(alert["state"] == OPEN for alert in standing):
        return page | {"ended_at": None, "outcome": ""}
    ended_at = page["ended_at"] or max(time.time(), page["opened_at"])
    outcome = MERGED if own and not standing else _outcome(standing)
    return page | {"ended_at": ended_at, "outcome": outcome}


def _outcome(settled: Sequence[Columns]) -> str:
    outcomes = {alert["outcome"] for alert in settled}
    return next((own for own in (ACCEPTED, RECOVERED, DISMISSED) if own in outcomes), SETTLED)
