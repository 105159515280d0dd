"""Let several commands share a group of flags, which is written once as a dataclass."""

import inspect
from collections.abc import Callable
from dataclasses import is_dataclass
from functools import wraps
from typing import Any


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Typer sees a dataclass parameter as its fields, and the command gets them as one value."""
    groups: dict[str, tuple[Callable[..., Any], list[str]]] = {}
    flat: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        if isinstance(group := parameter.annotation, type) and is_dataclass(group):
            fields = inspect.signature(group).parameters
            groups[name] = group, list(fields)
            flat += fields.values()
        else:
            flat.append(parameter)

    @wraps(command)
    def gather(**given: Any) -> None:
        gathered = {
            name: group(**{field: given.pop(field) for field in fields})
            for name, (group, fields) in groups.items()
        }
        command(**given, **gathered)

    signature = inspect.Signature([flag.replace(kind=flag.KEYWORD_ONLY) for flag in flat])
    vars(gather)["__signature__"] = signature
    gather.__annotations__ = {flag.name: flag.annotation for flag in flat}
    return gather
