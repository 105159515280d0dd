"""A model's options, between a plain mapping and their message. The server uses this too.

Each option has a field of its name. One that is a text or a number is a `oneof` of two fields:
first the text, under the option's name, and then the number.
"""

from collections.abc import Mapping, MutableSequence
from datetime import timedelta
from typing import Any, get_args

from google.protobuf.message import Message

from prequent_client.calls.arguments import checking, node_names, set_fields, without_none
from prequent_client.calls.declared_options import DeclaredOptions
from prequent_client.v1 import models_pb2

OPTION_NAMES = (*DeclaredOptions.__annotations__, "columns")


def options_message(settings: Mapping[str, Any]) -> models_pb2.Options:
    """The message for those of the settings that are options. None leaves one unset."""
    message, given = models_pb2.Options(), without_none(settings)
    for name in DeclaredOptions.__annotations__:
        if name in given:
            _set_option(message, name, given[name])
    with checking("columns"):
        for name, choice in given.get("columns", {}).items():
            column = {"kind": choice} if isinstance(choice, str) else {"edges": list(choice)}
            message.columns[name].CopyFrom(models_pb2.Column(**column))
    return message


def _set_option(message: models_pb2.Options, name: str, value: Any) -> None:
    if isinstance(held := getattr(message, name), MutableSequence):
        with checking(name):
            held.extend(node_names(value))
        return
    if isinstance(value, timedelta) and timedelta in get_args(
        DeclaredOptions.__annotations__[name]
    ):
        value = f"{value.total_seconds():f}s"
    oneof = message.DESCRIPTOR.fields_by_name[name].containing_oneof
    if oneof and len(oneof.fields) > 1 and not isinstance(value, str):
        with checking(name):
            setattr(message, oneof.fields[1].name, value)
    else:
        set_fields(message, **{name: value})


def options_given(message: Message) -> dict[str, Any]:
    """The fields that an `Options` or a `Member` sets, as `create_model` takes them."""
    given: dict[str, Any] = {}
    for field, value in message.ListFields():
        name = field.containing_oneof.fields[0].name if field.containing_oneof else field.name
        if name == "columns":
            given[name] = {column: c.kind or list(c.edges) for column, c in sorted(value.items())}
        else:
            given[name] = list(value) if isinstance(value, MutableSequence) else value
    return given


def all_options(message: models_pb2.Options) -> dict[str, Any]:
    """Every option. One that is unset is None, or else an empty collection."""
    unset: dict[str, Any] = {
        name: [] if isinstance(getattr(message, name), MutableSequence) else None
        for name in OPTION_NAMES
    }
    return unset | {"columns": {}} | options_given(message)
