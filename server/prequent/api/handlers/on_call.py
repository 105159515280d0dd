"""The calls that change a live model, mute its alerts or settle them."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from functools import partial
from operator import itemgetter
from typing import Any

from google.protobuf import empty_pb2

from prequent.api.handlers import convert
from prequent.api.handlers.base import BaseHandlers
from prequent.api.handlers.paging import DEFAULT_PAGE, page_number, page_size, to_page
from prequent.declarations import declared
from prequent.durations import DURATION_UNITS, duration
from prequent.errors import InvalidInput, LimitExceeded, quoted, suggestion
from prequent.model.spec import Spec
from prequent.options import ColumnRoles, Options
from prequent.service import amending, on_call
from prequent.service.alerts.desk import Author, read_mutes
from prequent.service.alerts.messages import set_time, to_message
from prequent.service.alerts.mutes import LONGEST_SUBJECT, MOST_YEARS, Mute
from prequent.service.tokens import caller_name
from prequent.store import schema
from prequent.store.alerts import Columns, rows_after
from prequent_client.calls.options import OPTION_NAMES
from prequent_client.v1 import alerts_pb2, models_pb2, on_call_pb2


class OnCallHandlers(BaseHandlers):
    async def UpdateModel(self, request: on_call_pb2.UpdateModelRequest) -> models_pb2.Model:
        host, values = await self._host(request.name), _asked(request)
        change, author = partial(_changed, values), author_of(request.by)
        await amending.update(host, change, "edges" in values, request.validate_only, author)
        return await self._service.read(host, partial(convert.description, host.record))

    async def CreateMute(self, request: on_call_pb2.CreateMuteRequest) -> on_call_pb2.Mute:
        host, asked = await self._host(request.parent), request.mute
        author, now = author_of(asked.by, asked.note), host.clock()
        new = replace(_mute(asked, author, now), until=_until(asked, now))
        return mute_message(await on_call.mute(host, new, author))

    async def DeleteMute(self, request: on_call_pb2.DeleteMuteRequest) -> empty_pb2.Empty:
        host, author = await self._host(request.parent), author_of(request.by)
        await on_call.unmute(host, _mute(request, author, host.clock()), author)
        return empty_pb2.Empty()

    async def ListMutes(
        self, request: on_call_pb2.ListMutesRequest
    ) -> on_call_pb2.ListMutesResponse:
        host = await self._host(request.parent)
        found, now = await read_mutes(host.store, host.record.id), host.clock()
        return on_call_pb2.ListMutesResponse(
            mutes=(mute_message(each) for each in found if each.is_on(now))
        )

    async def SettleAlert(
        self, request: on_call_pb2.SettleAlertRequest
    ) -> on_call_pb2.SettleAlertResponse:
        host, author = await self._host(request.parent), author_of(request.by, request.note)
        found = await on_call.settle(
            host, request.id, request.outcome, request.whole_incident, author
        )
        return on_call_pb2.SettleAlertResponse(alerts=map(to_message, found))

    async def ListDecisions(
        self, request: on_call_pb2.ListDecisionsRequest
    ) -> on_call_pb2.ListDecisionsResponse:
        host, size = await self._host(request.parent), page_size(request) or DEFAULT_PAGE
        found = await host.store.read(
            partial(
                rows_after, schema.decisions, host.record.id, page_number(request), size + 1, ()
            )
        )
        page, token = to_page(found, size, itemgetter("id"))
        return on_call_pb2.ListDecisionsResponse(
            decisions=map(decision_message, page), next_page_token=token
        )


def author_of(name: str, note: str = "") -> Author:
    return Author(name or caller_name.get(), caller_name.get(), note)


def _asked(request: on_call_pb2.UpdateModelRequest) -> dict[str, Any]:
    """Each new value by its name, or None for the default."""
    given = convert.given_options(request.options)
    if request.HasField("graph"):
        given["edges"] = convert.to_edges(request.graph)
    names = {f"options.{name}": name for name in OPTION_NAMES}
    names |= {"options.half_life": "forgetting", "graph": "edges"}
    for path in request.update_mask.paths:
        if path not in names:
            raise InvalidInput(f"`update_mask` names {quoted(path)}{suggestion(path, names)}")
    return {names[path]: given.get(names[path]) for path in request.update_mask.paths} or given


def _changed(values: dict[str, Any], spec: Spec) -> Spec:
    defaults: dict[str, Any] = asdict(Options()) | {"ignore": (), "columns": {}}
    if spec.options.prior == "network":
        defaults |= {"prior": "network", "ess": spec.options.ess}
    values = {name: defaults.get(name) if new is None else new for name, new in values.items()}
    options = spec.options.updated({n: values[n] for n in values.keys() & declared(Options)})
    if options.predictor != Options.predictor and not options.target:
        raise InvalidInput("`predictor` needs a `target` to predict")
    roles = {
        name: values[name] for name in values.keys() & {*declared(ColumnRoles), "edges", "columns"}
    }
    if "ignore" in roles:
        roles["ignore"] = tuple(roles["ignore"])
    return replace(spec, options=options, **roles)


def _mute(
    asked: on_call_pb2.Mute | on_call_pb2.DeleteMuteRequest, author: Author, now: float
) -> Mute:
    mute = Mute(asked.column, _slice(asked.where), None, author.note, author.name, now)
    if len(mute.subject) > LONGEST_SUBJECT:
        raise LimitExceeded(f"a mute's column and slice are over {LONGEST_SUBJECT:,} characters")
    return mute


def _slice(conditions: Iterable[alerts_pb2.Condition]) -> dict[str, list[str]]:
    where: dict[str, list[str]] = {}
    for condition in sorted(conditions, key=lambda each: each.column):
        if not (condition.column and condition.values):
            raise InvalidInput("each part of `where` needs a column and a value")
        where[condition.column] = sorted({*where.get(condition.column, ()), *condition.values})
    return where


def _until(asked: on_call_pb2.Mute, now: float) -> float | None:
    if asked.ttl:
        if not (seconds := duration(asked.ttl)) or asked.HasField("expire_time"):
            raise InvalidInput(
                f"a mute cannot last {quoted(asked.ttl)}; give either a time, or a length such as "
                f"2h, in {', '.join(DURATION_UNITS)}"
            )
    elif asked.HasField("expire_time"):
        seconds = asked.expire_time.seconds + asked.expire_time.nanos / 1e9 - now
    else:
        return None
    if not 0 < seconds <= MOST_YEARS * 365 * 86_400:
        raise InvalidInput(f"a mute must end in the future, and within {MOST_YEARS} years")
    return round(now + seconds, 3)


def mute_message(mute: Mute) -> on_call_pb2.Mute:
    where = (alerts_pb2.Condition(column=n, values=values) for n, values in mute.where.items())
    message = on_call_pb2.Mute(column=mute.column, where=where, note=mute.note, by=mute.by)
    set_time(message.expire_time, mute.until)
    set_time(message.create_time, mute.created_at)
    return message


def decision_message(columns: Columns) -> on_call_pb2.Decision:
    plain = {name: columns[name] for name in ("id", "action", "subject", "alert", "note", "token")}
    message = on_call_pb2.Decision(by=columns["made_by"], **plain)
    set_time(message.create_time, columns["created_at"])
    return message
