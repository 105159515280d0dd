"""What someone who was paged does about it: mute, accept or dismiss."""

from typing import Any

from prequent.alerts.alert import ACCEPTED, DISMISSED, MERGED, OPEN
from prequent.alerts.ruling import Ruling
from prequent.errors import InvalidInput, NotFound, one_of, quoted, suggestion
from prequent.model.model import Model
from prequent.service.alerts.desk import Author
from prequent.service.alerts.incidents import subject_of
from prequent.service.alerts.messages import to_alert
from prequent.service.alerts.mutes import Mute
from prequent.service.ingest.host import Host
from prequent.service.ingest.working_state import WorkingState
from prequent.store.alerts import Columns
from prequent.store.store import Inserts
from prequent_client.calls.results import in_slice

_ACTIONS = {ACCEPTED: "accept", DISMISSED: "dismiss"}


async def mute(host: Host, new: Mute, author: Author) -> Mute:
    async def apply(state: WorkingState) -> tuple[Mute | NotFound, Inserts]:
        if missing := _unknown_column(state.model, new):
            return missing, ()
        return state.desk.mute(new, author)

    if isinstance(result := await host.submit(apply), NotFound):
        raise result
    return result


def _unknown_column(model: Model, mute: Mute) -> NotFound | None:
    """A misspelt name must not leave someone thinking that they can sleep."""
    known = model.kept_columns.union(filter(None, (s.alert.node for s in model.tracker.spells)))
    for name in () if model.warmup else filter(None, (mute.column, *mute.where)):
        if name not in known:
            hint = suggestion(name, sorted(known))
            return NotFound(f"the model has no column {quoted(name)}{hint}")
    return None


async def unmute(host: Host, like: Mute, author: Author) -> None:
    async def apply(state: WorkingState) -> tuple[NotFound | None, Inserts]:
        try:
            return None, state.desk.unmute(like, author)
        except NotFound as missing:  # raised in the writer, it would have the model reloaded
            return missing, ()

    if missing := await host.submit(apply):
        raise missing


async def settle(
    host: Host, alert_id: int, outcome: str, whole_incident: bool, author: Author
) -> list[Columns]:
    action = _ACTIONS[one_of(tuple(_ACTIONS), "outcome", outcome)]

    async def apply(state: WorkingState) -> tuple[list[Columns], Inserts]:
        found, now = await state.alert_events.find(alert_id, whole_incident), state.context.clock()
        due = [each for each in found if _may_take(each, outcome)]
        if found and not (due or any(each["outcome"] == outcome for each in found)):
            ended = found[0]["outcome"] or found[0]["state"]
            raise InvalidInput(f"alert {alert_id} cannot be {outcome}: it is {ended} already")
        inserts: list[Any] = []
        for columns in due:
            ruling = Ruling(to_alert(columns), outcome)
            inserts += await state.apply(ruling)
            inserts += state.alert_events.rule(columns, ruling.revision(state.model.rows - 1), now)
            subject = in_slice(subject_of(columns), columns["slice"])
            inserts += state.desk.note(action, subject, author, now, columns["id"])
        return found, inserts

    if not (found := await host.submit(apply)):
        raise NotFound(f"the model {quoted(host.record.name)} has no alert {alert_id}")
    return found


def _may_take(alert: Columns, outcome: str) -> bool:
    is_dismissible = alert["state"] != MERGED and alert["outcome"] != DISMISSED
    return bool(is_dismissible if outcome == DISMISSED else alert["state"] == OPEN)
