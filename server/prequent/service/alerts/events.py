"""A model's alert events, as its writer adds to them."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import sqlalchemy as sa

from prequent.alerts.alert import DISMISSED, MERGED, OPEN, Alert
from prequent.alerts.reconciling import reconcile
from prequent.alerts.tracker import REMEMBERED
from prequent.errors import InvalidInput
from prequent.model.model import Model
from prequent.service.alerts.messages import SEVERITIES, is_within, to_alert, to_columns
from prequent.service.alerts.mutes import Mute
from prequent.store import schema
from prequent.store.alerts import Columns, rows_after
from prequent.store.numbering import last_number
from prequent.store.store import Inserts, Session, Store
from prequent_client.calls.results import where_of
from prequent_client.v1 import rows_pb2

OPENED, REVISED, ESCALATED, ACKNOWLEDGED = "opened", "revised", "escalated", "acknowledged"
MUTED, UNMUTED = "muted", "unmuted"
EVENT_TYPES = (
    OPENED,
    REVISED,
    ESCALATED,
    "settled",
    MERGED,
    ACKNOWLEDGED,
    MUTED,
    UNMUTED,
    DISMISSED,
)
_LONGEST_NOTE = 1_000
_UNACKNOWLEDGED = {"acknowledged": False, "note": ""}


def check_note(note: str) -> None:
    if len(note) > _LONGEST_NOTE or "\0" in note:
        raise InvalidInput(f"a note must be text of at most {_LONGEST_NOTE:,} characters")


class AlertEvents:
    def __init__(self, store: Store, session: Session, model_id: int) -> None:
        self._store, self._session, self._model_id = store, session, model_id
        self.last_event = 0
        self.mutes: Sequence[Mute] = ()
        self._latest: dict[int, Columns] = {}
        """The stored form of each alert that may still be revised."""

    async def load(self, model: Model) -> None:
        """Also puts the stored alerts in the place of those that the model's replay found."""
        await self._reconcile(model)
        self.last_event = await self._store.read(
            partial(last_number, schema.alert_events, self._model_id)
        )

    async def _reconcile(self, model: Model) -> None:
        stored, tracker = schema.alerts.c, model.tracker
        is_revisable = (stored.state == OPEN) | stored.id.in_(_revisable(model))
        is_revisable |= stored.revised_at >= model.rows - REMEMBERED

        def read(connection: sa.Connection) -> tuple[list[Columns], int]:
            found = rows_after(schema.alerts, self._model_id, 0, None, [is_revisable], connection)
            return found, last_number(schema.alerts, self._model_id, connection)

        found, last_id = await self._store.read(read)
        # On a model that another replica owns, the table may be ahead of the log that was read.
        found = [columns for columns in found if is_within(columns, model.rows)]
        self._latest = {columns["id"]: columns for columns in found}
        reconcile(tracker, list(map(to_alert, found)), last_id, model.rows)

    def record(self, model: Model, revisions: Sequence[Alert], now: float) -> Inserts:
        """What to commit with the rows that led to these revisions."""
        if not revisions:
            return ()
        inserts = [insert for alert in revisions for insert in self._revise(alert, now)]
        if model.spec.options.metrics:
            # By this row a listing knows, without loading the model, that there is more to say.
            empty = {"model_id": self._model_id, "question": "", "moves": []}
            firsts = (a.id for a in revisions if a.id == a.incident and not a.revision)
            inserts += [(schema.incident_metrics, empty | {"id": first}) for first in firsts]
        self._latest = {n: self._latest[n] for n in _revisable(model) if n in self._latest}
        return inserts

    async def acknowledge(
        self, alert_id: int, whole_incident: bool, note: str, now: float
    ) -> tuple[list[Columns], Inserts]:
        """The alerts as acknowledged, and what to commit."""
        found = await self.find(alert_id, whole_incident)
        inserts: list[Any] = []
        for columns in found:
            if not columns["acknowledged"] or note not in ("", columns["note"]):
                columns.update(acknowledged=True, note=note, updated_at=now)
                inserts += self._event(ACKNOWLEDGED, columns)
        return found, inserts

    def rule(self, columns: Columns, ruled: Alert, now: float) -> Inserts:
        """Bring an alert that `find` gave to what someone decided."""
        columns.update(to_columns(ruled), updated_at=now)
        return self._event(DISMISSED if ruled.outcome == DISMISSED else ruled.state, columns)

    def follow_mutes(self, now: float) -> Inserts:
        """The events of the open alerts that a mute has come to cover, or no longer does."""
        inserts: list[Any] = []
        for columns in list(self._latest.values()):
            is_muted = self._is_muted(columns, now)
            if columns["state"] == OPEN and columns["muted"] != is_muted:
                columns = columns | {"muted": is_muted, "updated_at": now}
                inserts += self._event(MUTED if is_muted else UNMUTED, columns)
        return inserts

    def mark_muted(self, reply: rows_pb2.Scores, now: float) -> None:
        for alert in (*reply.alerts, *reply.revisions) if self.mutes else ():
            alert.muted = self._is_muted({"node": alert.node, "slice": where_of(alert)}, now)

    def _is_muted(self, alert: Columns, now: float) -> bool:
        return any(each.is_on(now) and each.covers(alert) for each in self.mutes)

    async def find(self, alert_id: int, whole_incident: bool) -> list[Columns]:
        # As a write, so that it sees the revisions that are still on their way to the database.
        return await self._store.write(partial(self._find, alert_id, whole_incident), self._session)

    def _find(
        self, alert_id: int, whole_incident: bool, connection: sa.Connection
    ) -> list[Columns]:
        stored = schema.alerts.c
        matching = partial(rows_after, schema.alerts, self._model_id, 0, None)
        found = matching([stored.id == alert_id], connection)
        if found and whole_incident:
            kin = [stored.incident == found[0]["incident"], stored.state != MERGED]
            return matching(kin, connection)
        return found

    def _revise(self, alert: Alert, now: float) -> Inserts:
        columns = to_columns(alert) | _UNACKNOWLEDGED
        columns |= {"updated_at": now, "peak_severity": alert.severity}
        columns["muted"] = self._is_muted(columns, now)
        if (earlier := self._latest.get(alert.id)) is None:
            return self._event(REVISED if alert.revision else OPENED, columns)
        rank = SEVERITIES.index
        columns["peak_severity"] = max(alert.severity, earlier["peak_severity"], key=rank)
        has_escalated = rank(alert.severity) > rank(earlier["severity"])
        if not has_escalated:
            columns |= {name: earlier[name] for name in _UNACKNOWLEDGED}
        if alert.state != earlier["state"] and alert.state in EVENT_TYPES:
            return self._event(alert.state, columns | {"muted": earlier["muted"]})
        if earlier["muted"] and not columns["muted"]:
            return self._event(UNMUTED, columns)
        return self._event(ESCALATED if has_escalated else REVISED, columns)

    def _event(self, event_type: str, columns: Columns) -> Inserts:
        self.last_event += 1
        self._latest[columns["id"]] = columns
        row = {"model_id": self._model_id, **columns}
        event = row | {"sequence": self.last_event, "type": event_type}
        return [(schema.alerts, row), (schema.alert_events, event)]


def _revisable(model: Model) -> list[int]:
    return [spell.alert.id for spell in model.tracker.spells]
