"""The steps that give a model the mutes in its table. A mute made by hand is never cut short."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta
from functools import partial

from prequent.cli.applying.steps import AUTHOR, Plan, Step, author
from prequent.cli.output.wording import mute_end
from prequent.errors import check_range, quoted, suggestion
from prequent.service.alerts.events import check_note
from prequent.service.alerts.mutes import LONGEST_SUBJECT, MOST_MUTES, MOST_YEARS
from prequent.service.config.models import ModelTable, MuteTable
from prequent_client import Client, Model, Mute
from prequent_client.calls.results import muted_subject
from prequent_client.rows.values import label
from prequent_client.v1 import models_pb2

_FURTHEST_END = timedelta(days=MOST_YEARS * 365)
_ROUNDING = timedelta(milliseconds=2)
_NEVER = datetime.max.replace(tzinfo=UTC)

_Scope = tuple[str, frozenset[tuple[str, frozenset[str]]]]


def plan_mutes(
    plan: Plan,
    client: Client,
    name: str,
    table: ModelTable,
    described: models_pb2.Model,
    in_force: Iterable[Mute],
    prunes: bool,
) -> None:
    model, now = Model(client, name), datetime.now(UTC)
    live = {_scope(mute.column, mute.where): mute for mute in in_force}
    wanted = _by_scope(plan, name, table, now)
    others = [mute for scope, mute in live.items() if scope not in wanted]
    kept = len(wanted)
    for mute in others:
        if prunes and _is_applied(mute):
            lift = partial(model.unmute, mute.column, mute.where, by=author())
            plan.steps.append(Step("unmute", name, [mute.subject], lift))
        else:
            kept += 1
            plan.notes.append(_staying(name, mute))
    with (table.key / "mutes").blamed():
        check_range("the number of mutes", kept, 0, MOST_MUTES)
    for scope, asked in wanted.items():
        if not (found := live.get(scope)) or _replaces(asked, found):
            _check(asked, described, now)
            where = _labels(asked.where)
            make = partial(model.mute, asked.column, where, asked.until, asked.note, by=author())
            details = [f"{_subject(asked)} {mute_end(asked.until)}"]
            plan.steps.append(Step("mute", name, details, make))
        elif not _ends_alike(asked, found):
            plan.notes.append(_staying(name, found))


def _by_scope(plan: Plan, name: str, table: ModelTable, now: datetime) -> dict[_Scope, MuteTable]:
    """Those that have not ended."""
    wanted: dict[_Scope, MuteTable] = {}
    for mute in table.mutes:
        if mute.until and mute.until <= now:
            plan.notes.append(f"{name}: the file's mute of {_subject(mute)} has ended.")
        elif (first := wanted.setdefault(_scope(mute.column, _labels(mute.where)), mute)) != mute:
            raise mute.key.wrong(f"has the same column and slice as {first.key.name}")
    return wanted


def _check(mute: MuteTable, model: models_pb2.Model, now: datetime) -> None:
    """The server would refuse these too, but only after earlier steps had been taken."""
    if mute.until and mute.until > now + _FURTHEST_END:
        raise (mute.key / "until").wrong(
            f"is over {MOST_YEARS} years away; leave it out to mute for good"
        )
    with mute.key.blamed():
        check_note(mute.note)
    if len(_subject(mute)) > LONGEST_SUBJECT:
        raise mute.key.wrong(f"has a column and slice of over {LONGEST_SUBJECT:,} characters")
    known = [*(v.name for v in model.variables if v.kind != "context"), *model.ignored]
    for column in () if model.warming_up else filter(None, (mute.column, *mute.where)):
        if column not in known:
            raise mute.key.wrong(
                f"names {quoted(column)}, which is no column{suggestion(column, known)}"
            )


def _replaces(asked: MuteTable, found: Mute) -> bool:
    if _is_applied(found):
        return not _ends_alike(asked, found) or asked.note != found.note
    return (asked.until or _NEVER) - (found.until or _NEVER) > _ROUNDING


def _ends_alike(asked: MuteTable, found: Mute) -> bool:
    return abs((asked.until or _NEVER) - (found.until or _NEVER)) <= _ROUNDING


def _is_applied(mute: Mute) -> bool:
    return mute.by.startswith(AUTHOR)


def _staying(name: str, mute: Mute) -> str:
    muted = f"{name}: {mute.subject} stays muted {mute_end(mute.until)}"
    if _is_applied(mute):
        return f"{muted}, though the file no longer says so; --prune ends that."
    return f"{muted}, as {mute.by or 'someone'} asked by hand."


def _labels(where: Mapping[str, Iterable[object]]) -> dict[str, list[str]]:
    return {name: sorted({label(each) or "" for each in where[name]}) for name in sorted(where)}


def _scope(column: str, where: Mapping[str, Iterable[str]]) -> _Scope:
    return column, frozenset((name, frozenset(values)) for name, values in where.items())


def _subject(mute: MuteTable) -> str:
    return muted_subject(mute.column, _labels(mute.where))
