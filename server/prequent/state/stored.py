"""Dataclasses as JSON, and back."""

import json
from collections.abc import Callable
from dataclasses import fields
from functools import cache
from typing import Any, TypeVar, cast

from pydantic import TypeAdapter, ValidationError

from prequent.errors import InvalidInput, quoted

T = TypeVar("T")

_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def to_json(value: object) -> Any:
    def plain(other: Any) -> Any:
        if isinstance(other, frozenset):
            return sorted(other)
        # Not `asdict`, which would copy every value on the way.
        return {field.name: getattr(other, field.name) for field in fields(other)}

    return json.loads(json.dumps(value, default=plain))


def from_json(kind: type[T], data: object, label: str = "") -> T:
    """No value is converted to another type: 2.5 is no count, and 1 is no text."""
    try:
        return cast(T, _adapter(kind).validate_json(json.dumps(data), strict=True))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, (label, *first["loc"]))).lstrip(".")
        raise InvalidInput(f"its description is wrong at {quoted(place)}: {first['msg']}") from None
