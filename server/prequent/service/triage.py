"""What callers do with a model's alerts: list, watch and acknowledge them."""

from collections.abc import AsyncIterator, Sequence
from functools import partial

from prequent.alerts.alert import MERGED
from prequent.errors import InvalidInput, NotFound, one_of, quoted
from prequent.service.alerts.desk import Author
from prequent.service.alerts.events import OPENED
from prequent.service.alerts.incidents import subject_of
from prequent.service.alerts.messages import STATES, at_least
from prequent.service.ingest.host import Host
from prequent.service.ingest.working_state import WorkingState
from prequent.store.alerts import Columns, Condition, rows_after
from prequent.store.schema import alert_events, alerts
from prequent.store.store import Inserts
from prequent_client.calls.results import in_slice

_EVENTS_PER_READ = 1_000


def matching(
    state: str, node: str, min_severity: str, acknowledged: bool | None
) -> list[Condition]:
    stored = alerts.c
    conditions = [
        stored.state == one_of(STATES, "state", state) if state else stored.state != MERGED
    ]
    if "\0" in node:
        raise InvalidInput(f"{quoted(node)} cannot name a column")
    if node:
        conditions.append(stored.node == node)
    if min_severity:
        conditions.append(stored.severity.in_(at_least(min_severity)))
    if acknowledged is not None:
        conditions.append(stored.acknowledged == acknowledged)
    return conditions


def watch_openings(host: Host, after_id: int) -> AsyncIterator[Columns]:
    return watch_events(host, 0, [alert_events.c.type == OPENED, alert_events.c.id > after_id])


async def watch_events(
    host: Host, after: int, conditions: Sequence[Condition] = ()
) -> AsyncIterator[Columns]:
    """Each watcher reads from the database at its own pace, so a slow one holds nothing."""
    while True:
        host.check_open()
        news = host.news
        page = await host.store.read(
            partial(rows_after, alert_events, host.record.id, after, _EVENTS_PER_READ, conditions)
        )
        for event in page:
            yield event
            after = event["sequence"]
        if len(page) < _EVENTS_PER_READ and not host.closed_by:
            await news.wait()


async def acknowledge(
    host: Host, alert_id: int, whole_incident: bool, author: Author
) -> list[Columns]:
    async def apply(state: WorkingState) -> tuple[list[Columns], Inserts]:
        now = state.context.clock()
        found, inserts = await state.alert_events.acknowledge(
            alert_id, whole_incident, author.note, now
        )
        if inserts:
            asked = next((each for each in found if each["id"] == alert_id), found[0])
            subject = in_slice(subject_of(asked), asked["slice"])
            inserts = [*inserts, *state.desk.note("acknowledge", subject, author, now, asked["id"])]
        return found, inserts

    if not (found := await host.submit(apply)):
        raise NotFound(f"the model {quoted(host.record.name)} has no alert {alert_id}")
    return found
