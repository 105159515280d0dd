"""The file's `[models.NAME]` tables, as the keywords of `create_model` and `mute`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from typing import Any, get_args, get_origin

from prequent.declarations import Declaration
from prequent.errors import quoted, suggestion
from prequent.options import MODEL_OPTIONS
from prequent.service.config.keys import Key

ARROW = "->"
_CELL = (str, float, bool)


@dataclass(frozen=True)
class MuteTable:
    key: Key
    column: str
    where: Mapping[str, list[str | float | bool]]
    until: datetime | None
    note: str


@dataclass(frozen=True)
class ModelTable:
    key: Key
    options: Mapping[str, Any]
    """Only those that the file gives. Each is sound by itself, but they may not fit together."""
    mutes: list[MuteTable]


def read_model(key: Key, value: object) -> ModelTable:
    known = [*MODEL_OPTIONS, *_READERS, "mutes"]
    for name, given in key.table(value).items():
        if name not in known and isinstance(given, dict):
            raise (key / name).wrong(
                f"is not a known key{suggestion(name, known)} (a model's name with a dot in it "
                'needs quotes, as in [models."shop.orders"])'
            )
    table = dict(key.table(value, known))
    mutes = [_mute(at, each) for at, each in (key / "mutes").tables(table.pop("mutes", []))]
    return ModelTable(key, _options(key, table), mutes)


def _options(key: Key, table: Mapping[str, Any]) -> dict[str, Any]:
    options = {}
    for name, given in table.items():
        if option := MODEL_OPTIONS.get(name):
            options[name] = _declared(key / name, option, given)
        else:
            options[name] = _READERS[name](key / name, given)
    return options


def _declared(key: Key, option: Declaration, given: object) -> Any:
    if get_origin(option.type) is tuple:
        return key.list_of(given, str)
    if option.type is int and isinstance(given, float) and given.is_integer():
        given = int(given)  # as in 1e6
    option.check(key.one_of(given, *get_args(option.type) or [option.type]), str(key))
    return given


def _variables(key: Key, value: object) -> dict[str, list[Any]]:
    return {name: (key / name).list_of(each, *_CELL) for name, each in key.columns(value).items()}


def _columns(key: Key, value: object) -> dict[str, str | list[float]]:
    columns = key.columns(value)
    for name, choice in columns.items():
        if isinstance((key / name).one_of(choice, str, list), list):
            (key / name).list_of(choice, float)
    return columns


def _edges(key: Key, value: object) -> list[tuple[str, str]]:
    edges = []
    for at, edge in key.items(value):
        if isinstance(at.one_of(edge, str, list), str):
            ends = [end.strip() for end in edge.split(ARROW)]
        else:
            ends = at.list_of(edge, str)
        if len(ends) != 2 or not all(ends):
            raise at.wrong(f'is {quoted(edge)}, but must be like "rain -> wet" or ["rain", "wet"]')
        edges.append((ends[0], ends[1]))
    return edges


def _prior_tables(key: Key, value: object) -> dict[str, dict[str, list[float]]]:
    tables = key.table(value)
    for name, table in tables.items():
        for part, numbers in (key / name).table(table, ("probabilities", "experience")).items():
            (key / name / part).list_of(numbers, float)
    return tables


def _members(key: Key, value: object) -> list[dict[str, Any]]:
    members = []
    for at, table in key.tables(value):
        given = dict(at.table(table, ("name", "edges", "prior", "ess", "forgetting")))
        named = {"name": (at / "name").one_of(given.pop("name"), str)} if "name" in given else {}
        members.append(named | _options(at, given))
    return members


_READERS: dict[str, Callable[[Key, Any], Any]] = {
    "variables": _variables,
    "columns": _columns,
    "edges": _edges,
    "network": lambda key, value: key.path(key.one_of(value, str)),
    "prior_tables": _prior_tables,
    "members": _members,
    "combine": lambda key, value: key.one_of(value, str),
    "seed": lambda key, value: key.one_of(value, int),
}


def _mute(key: Key, table: Mapping[str, Any]) -> MuteTable:
    key.table(table, ("column", "where", "until", "note"))
    column, note = ((key / name).one_of(table.get(name, ""), str) for name in ("column", "note"))
    where = {}
    for name, given in (key / "where").columns(table.get("where", {})).items():
        where[name] = (key / "where" / name).list_of(
            given if isinstance(given, list) else [given], *_CELL
        )
        if not (name and where[name]):
            raise (key / "where" / name).wrong("needs a column and a value")
    if not ("column" in table or where):
        raise key.wrong('needs a column, a where or both; column = "" mutes every alert')
    until = _instant(key / "until", table["until"]) if "until" in table else None
    return MuteTable(key, column, where, until, note)


def _instant(key: Key, given: Any) -> datetime:
    """A time with no offset is in UTC, so that the file means the same on every machine."""
    if isinstance(key.one_of(given, date, str), str):
        try:
            given = datetime.fromisoformat(given)
        except ValueError:
            raise key.wrong(
                f"is {quoted(given)}, but must be a time such as 2026-03-02T09:30:00Z; "
                "a duration would start again at each apply"
            ) from None
    instant = given if isinstance(given, datetime) else datetime.combine(given, time())
    return instant if instant.tzinfo else instant.replace(tzinfo=UTC)
