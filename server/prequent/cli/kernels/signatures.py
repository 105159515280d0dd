"""The types that a kernel is called with, as JSON and back."""

from pkgutil import resolve_name
from typing import Any

from numba.core import types

_GENERATOR = "generator"


def to_json(kind: Any) -> Any:
    """An array is such as "float64 2 C", and a tuple is a list that starts with its class."""
    if isinstance(kind, types.Array):
        return f"{kind.dtype} {kind.ndim} {kind.layout}{'' if kind.mutable else ' readonly'}"
    if isinstance(kind, types.BaseTuple):
        named = getattr(kind, "instance_class", tuple)
        return [f"{named.__module__}:{named.__name__}", *map(to_json, kind)]
    return _GENERATOR if isinstance(kind, types.NumPyRandomGeneratorType) else str(kind)


def from_json(given: Any) -> Any:
    if isinstance(given, list):
        named, *members = given
        return types.BaseTuple.from_types(list(map(from_json, members)), resolve_name(named))
    name, *shape = given.split()
    if name == _GENERATOR:
        return types.NumPyRandomGeneratorType("NumPyRandomGeneratorType")
    if shape:
        dimensions, layout, *flags = shape
        return types.Array(from_json(name), int(dimensions), layout, readonly=bool(flags))
    return types.boolean if name == "bool" else getattr(types, name)
