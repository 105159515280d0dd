"""Turn JSON back into the dataclasses that `asdict` made it from."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

from pydantic import TypeAdapter

T = TypeVar("T")

adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def from_json(kind: type[T], data: object) -> T:
    return cast(T, adapter(kind).validate_python(data))
