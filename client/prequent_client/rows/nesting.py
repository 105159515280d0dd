"""Nested events as flat rows. The client and the server share this, so that they always agree.

An object's members become columns such as `user.country`, and a list is one text.
"""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from prequent_client.rows.values import plain, to_array

MOST_DEPTH = 32
_LISTS = (list, tuple, np.ndarray)
_SIMPLE = frozenset([str, int, float, bool, type(None)])


def is_nested(record: Mapping[Any, object]) -> bool:
    values = record.values()
    return not _SIMPLE.issuperset(map(type, values)) and any(map(has_parts, values))


def has_parts(value: object) -> bool:
    return isinstance(value, (Mapping, *_LISTS))


def flattened(
    record: Mapping[Any, Any], typed: Callable[[], Mapping[Any, Any]] | None = None
) -> dict[str, Any]:
    """Raises ValueError if two paths give one name, or if it is nested too deeply.

    For a reader that keeps numbers as text, `typed` gives the record from which to spell lists.

    >>> flattened({"user": {"country": "DE"}, "tags": ["new", 1.0]})
    {'user.country': 'DE', 'tags': '["new", 1]'}
    """
    flat: dict[str, Any] = {}

    def add(members: Mapping[Any, Any], path: tuple[Any, ...], prefix: str) -> None:
        _check_depth(len(path))
        for key, value in members.items():
            name = f"{prefix}{key}"
            if type(value) not in _SIMPLE:
                if isinstance(value, Mapping):
                    add(value, (*path, key), f"{name}.")
                    continue
                if isinstance(value, _LISTS):
                    value = list_text(_at(typed(), (*path, key)) if typed else value)
            if name in flat:
                raise ValueError(f"it gives the column {name[:100]!r} twice")
            flat[name] = value

    add(record, (), "")
    return flat


def _at(value: Any, path: tuple[Any, ...]) -> Any:
    for key in path:
        value = value[key]
    return value


def _check_depth(depth: int) -> None:
    if depth > MOST_DEPTH:
        raise ValueError(f"it is nested over {MOST_DEPTH} deep")


def list_text(items: object) -> str:
    """As JSON. Protobuf keeps neither the order of keys nor 1 apart from 1.0, so nor does this."""
    return json.dumps(_as_json(items, 0), ensure_ascii=False, sort_keys=True)


def _as_json(value: object, depth: int) -> object:
    _check_depth(depth)
    if isinstance(value, Mapping):
        return {str(key): _as_json(each, depth + 1) for key, each in value.items()}
    if isinstance(value, _LISTS):
        return [_as_json(each, depth + 1) for each in value]
    if type(value) is int:
        return value
    cell = plain(value)
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def is_nested_type(kind: Any) -> bool:
    from pyarrow import types

    return bool(types.is_nested(kind) and not types.is_union(kind))


def flat_columns(name: str, column: Any) -> Iterator[tuple[str, Any]]:
    """The columns that one gives, be it a list of values or an Arrow array."""
    import pyarrow as pa

    if isinstance(column, list | tuple):
        rows = [flattened({name: value}) for value in column]
        # A row that lacks the whole object gives no column of the object's own name.
        names = {key: None for row in rows for key in row if key != name or row[key] is not None}
        for key in names:
            yield key, to_array([row.get(key) for row in rows])
    elif pa.types.is_struct(column.type):
        for field, member in zip(column.type, column.flatten(), strict=True):
            yield from flat_columns(f"{name}.{field.name}", member)
    elif is_nested_type(column.type):
        yield from flat_columns(name, column.to_pylist(maps_as_pydicts="strict"))
    else:
        yield name, column
