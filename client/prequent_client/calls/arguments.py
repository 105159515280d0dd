"""Put a caller's arguments into requests, and name the one that is wrong."""

import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, date, datetime, time
from typing import Any, TypeVar

import numpy as np
from google.protobuf.message import Message
from google.protobuf.struct_pb2 import Struct

from prequent_client.errors import InvalidArgumentError
from prequent_client.rows import frames
from prequent_client.v1 import models_pb2

Nodes = str | Iterable[str] | None
Bound = int | datetime | date | np.datetime64 | str
"""A row's number, or an event time. Text is ISO 8601, and a time without a zone is in UTC."""

_Message = TypeVar("_Message", bound=Message)


def check_keywords(call: str, given: Iterable[str], allowed: type) -> None:
    """`allowed` is a TypedDict."""
    if unknown := set(given) - allowed.__annotations__.keys():
        known = ", ".join(allowed.__annotations__)
        raise InvalidArgumentError(f"{call} has no option {min(unknown)!r}; it has {known}")


@contextmanager
def _blaming(opening: str) -> Iterator[None]:
    try:
        yield
    except InvalidArgumentError:
        raise
    except (TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InvalidArgumentError(f"{opening}: {error}") from None


def checking(option: str) -> AbstractContextManager[None]:
    return _blaming(f"`{option}` is of the wrong kind")


def building(
    call: str, given: Iterable[str] = (), allowed: type = dict
) -> AbstractContextManager[None]:
    """As `checking`, for all of a call's arguments at once. Unknown keywords are refused."""
    if given:
        check_keywords(call, given, allowed)
    return _blaming(f"an argument of {call} has the wrong form")


def set_fields(message: _Message, /, **values: Any) -> _Message:
    """None leaves a field unset."""
    for name, value in without_none(values).items():
        try:
            message.MergeFrom(type(message)(**{name: value}))
        except (TypeError, ValueError):
            raise InvalidArgumentError(f"{name} cannot be {reprlib.repr(value)}") from None
    return message


def set_bounds(message: _Message, /, **bounds: Any) -> _Message:
    """A time goes in the twin of its field, such as `end_time` for `end_row`."""
    for name, value in without_none(bounds).items():
        if not isinstance(value, date | np.datetime64 | str):
            set_fields(message, **{name: value})
            continue
        try:
            getattr(message, name.replace("row", "time")).FromDatetime(instant(value))
        except (ValueError, TypeError, OverflowError):
            raise InvalidArgumentError(
                f"{name} cannot be {reprlib.repr(value)}; give a row's number, "
                "or a time such as '2026-03-02T09:30'"
            ) from None
    return message


def instant(given: date | np.datetime64 | str) -> datetime:
    if not isinstance(given, date):
        given = datetime.fromisoformat(str(given).strip())
    if not isinstance(given, datetime):
        given = datetime.combine(given, time())
    return given.astimezone(UTC) if given.tzinfo else given.replace(tzinfo=UTC)


def take_plain(message: Message, options: dict[str, Any], *names: str) -> None:
    """Move those options into the fields of the same names."""
    set_fields(message, **{name: options.pop(name, None) for name in names})


def set_plugin_options(struct: Struct, remaining: dict[str, Any]) -> None:
    """Keywords that are not the call's own go to the plugin, as does all of `options`."""
    with checking("options"):
        options = {**remaining.pop("options", {}), **remaining}
    for name, value in options.items():
        with checking(name):
            struct[name] = _as_json(value)


def _as_json(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _as_json(item) for key, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(map(_as_json, value))
    return value.item() if isinstance(value, np.generic) else value


def without_none(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def node_names(nodes: Nodes) -> list[str]:
    if nodes is None:
        return []
    return [frames.column_name(node) for node in ([nodes] if isinstance(nodes, str) else nodes)]


def to_edges(edges: Iterable[Sequence[str]]) -> Iterator[models_pb2.Edge]:
    for edge in edges:
        if isinstance(edge, str) or len(edge) != 2:
            raise ValueError(f"an edge is a (parent, child) pair, not {edge!r}")
        yield models_pb2.Edge(parent=edge[0], child=edge[1])
