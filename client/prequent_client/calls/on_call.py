"""Change a live model, mute its alerts or settle them."""

import getpass
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Any, Unpack

from prequent_client.calls import models
from prequent_client.calls.arguments import building, checking, instant, set_fields, to_edges
from prequent_client.calls.declared_options import DeclaredOptions
from prequent_client.calls.operations import LONGEST_PAGE, Operation, all_pages, resource
from prequent_client.calls.options import options_message
from prequent_client.calls.results import Alert, muted_subject, where_of
from prequent_client.errors import InvalidArgumentError
from prequent_client.rows.values import label
from prequent_client.v1 import alerts_pb2, models_pb2, on_call_pb2

Slice = Mapping[str, Any]
"""For each column, a value or a list of them."""
_FIXED = ("variables", "network", "members", "combine", "seed")


class Changes(DeclaredOptions, total=False):
    edges: Iterable[Sequence[str]] | None
    columns: Mapping[str, str | Iterable[float]] | None


@dataclass(frozen=True)
class Mute:
    column: str
    """Empty for any."""
    where: dict[str, list[str]]
    until: datetime | None
    note: str
    by: str
    created: datetime

    @property
    def subject(self) -> str:
        return muted_subject(self.column, self.where)

    @classmethod
    def of(cls, m: on_call_pb2.Mute) -> "Mute":
        until = m.expire_time.ToDatetime(UTC) if m.HasField("expire_time") else None
        return cls(m.column, where_of(m), until, m.note, m.by, m.create_time.ToDatetime(UTC))


@dataclass(frozen=True)
class Decision:
    id: int
    action: str
    """One of update, mute, unmute, acknowledge, accept and dismiss."""
    subject: str
    alert: int | None
    note: str
    by: str
    """Who asked, as they said."""
    token: str
    """The name of the token that they used."""
    created: datetime

    @classmethod
    def of(cls, m: on_call_pb2.Decision) -> "Decision":
        created = m.create_time.ToDatetime(UTC)
        return cls(m.id, m.action, m.subject, m.alert or None, m.note, m.by, m.token, created)


def update(
    model: str, /, *, dry_run: bool = False, by: str | None = None, **changes: Unpack[Changes]
) -> Operation[models.ModelInfo]:
    """Change options of `create_model`, keeping what was learned wherever it still applies.

    None gives an option its default. `dry_run` only checks.

    >>> model.update(forgetting="7d", ignore=["email"])
    """
    if fixed := [name for name in _FIXED if name in changes]:
        raise InvalidArgumentError(f"`{fixed[0]}` cannot change in a live model; create another")
    with building("update", changes, Changes):
        request = on_call_pb2.UpdateModelRequest(
            name=resource(model), options=options_message(changes), validate_only=dry_run
        )
    if (edges := changes.get("edges")) is not None:
        with checking("edges"):
            request.graph.CopyFrom(models_pb2.Graph(edges=to_edges(edges)))
    request.update_mask.paths.extend("graph" if n == "edges" else f"options.{n}" for n in changes)
    return models.ModelInfo.of((yield "UpdateModel", _signed(request, by)))


def mute(
    model: str,
    /,
    column: str = "",
    where: Slice | None = None,
    until: str | date | timedelta | None = None,
    note: str = "",
    *,
    by: str | None = None,
) -> Operation[Mute]:
    """Keep a column's alerts, or those within a slice, from every sink. They are marked `muted`.

    `until` is a length or a time on the server's clock. By default it is for good.

    >>> model.mute("amount", where={"country": "DE"}, until="2h")
    """
    asked = set_fields(on_call_pb2.Mute(), column=column, where=_conditions(where), note=note)
    if isinstance(until, timedelta):
        asked.ttl = f"{until.total_seconds():f}s"
    elif isinstance(until, str) and "-" not in until:
        asked.ttl = until or " "
    elif until is not None:
        with checking("until"):
            asked.expire_time.FromDatetime(instant(until))
    request = on_call_pb2.CreateMuteRequest(parent=resource(model), mute=_signed(asked, by))
    return Mute.of((yield "CreateMute", request))


def unmute(
    model: str, /, column: str = "", where: Slice | None = None, *, by: str | None = None
) -> Operation[None]:
    """End the mute with this column and slice. Its alerts that are still open are then sent."""
    request = on_call_pb2.DeleteMuteRequest(parent=resource(model))
    yield "DeleteMute", _signed(set_fields(request, column=column, where=_conditions(where)), by)


def mutes(model: str, /) -> Operation[list[Mute]]:
    """Those in force, oldest first."""
    reply = yield "ListMutes", on_call_pb2.ListMutesRequest(parent=resource(model))
    return list(map(Mute.of, reply.mutes))


def acknowledge(
    model: str, /, alert_id: int, note: str = "", *, incident: bool = False, by: str | None = None
) -> Operation[list[Alert]]:
    """Mark an alert, or all those of its `incident`, as seen until its severity rises."""
    request = alerts_pb2.AcknowledgeAlertRequest(parent=resource(model))
    set_fields(request, id=alert_id, note=note, whole_incident=incident)
    return [Alert.of(alert) for alert in (yield "AcknowledgeAlert", _signed(request, by)).alerts]


def accept(
    model: str, /, alert_id: int, note: str = "", *, incident: bool = False, by: str | None = None
) -> Operation[list[Alert]]:
    """Settle an open alert, or all those of its `incident`: the change is the new normal."""
    return _settle(model, by, id=alert_id, outcome="accepted", note=note, whole_incident=incident)


def dismiss(
    model: str, /, alert_id: int, note: str = "", *, incident: bool = False, by: str | None = None
) -> Operation[list[Alert]]:
    """Mark an alert as false. Another of its column, kind and slice must now be clearly worse."""
    return _settle(model, by, id=alert_id, outcome="dismissed", note=note, whole_incident=incident)


def decisions(model: str, /) -> Operation[list[Decision]]:
    """Who updated, muted, accepted or dismissed what, oldest first."""
    request = on_call_pb2.ListDecisionsRequest(parent=resource(model), page_size=LONGEST_PAGE)
    pages = yield from all_pages("ListDecisions", request)
    return [Decision.of(each) for page in pages for each in page.decisions]


def _settle(model: str, by: str | None, **fields: Any) -> Operation[list[Alert]]:
    request = set_fields(on_call_pb2.SettleAlertRequest(parent=resource(model)), **fields)
    return list(map(Alert.of, (yield "SettleAlert", _signed(request, by)).alerts))


def _conditions(where: Slice | None) -> list[alerts_pb2.Condition]:
    conditions = []
    with checking("where"):
        for name, given in (where or {}).items():
            values = given if isinstance(given, list | tuple | set) else [given]
            labels = [label(value) or "" for value in values]
            conditions.append(alerts_pb2.Condition(column=name, values=labels))
    return conditions


def _signed(request: Any, by: str | None) -> Any:
    try:
        by = getpass.getuser() if by is None else by
    except (KeyError, OSError):  # a container's user may have no name
        by = ""
    return set_fields(request, by=by)
