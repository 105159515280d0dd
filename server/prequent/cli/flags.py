"""The flags of declared options and settings."""

from collections.abc import Iterable
from dataclasses import field, make_dataclass
from typing import Annotated, Any, get_origin

from typer import Option

from prequent.declarations import Declaration


def flag_group(declarations: Iterable[Declaration], *, checks_least: bool = False) -> Any:
    """A dataclass of flags, whose `given()` has the values of those that the user gave.

    With `checks_least`, a whole number below its limit is wrong usage.
    """
    flagged = [declaration for declaration in declarations if declaration.has_flag]

    def given(flags: object) -> dict[str, Any]:
        return {
            declaration.name: _value(declaration, typed)
            for declaration in flagged
            if (typed := getattr(flags, declaration.name)) not in (None, [])
        }

    fields = [
        (declaration.name, _annotation(declaration, checks_least), field(default=None))
        for declaration in flagged
    ]
    return make_dataclass("Flags", fields, namespace={"given": given}, frozen=True)


def _annotation(declaration: Declaration, checks_least: bool) -> Any:
    kind, help_text, least = declaration.type, declaration.described, None
    if declaration.has_lines or get_origin(kind) is tuple:
        kind, help_text = list[str], f"{help_text} Repeatable."
    elif kind == str | float:
        kind = str
    elif kind is int and checks_least and declaration.limits:
        least = declaration.limits[0]
    names = declaration.flag
    if kind is bool and declaration.default:
        names += f"/--no-{names.removeprefix('--')}"
    metavar = None if kind is bool else declaration.metavar
    return Annotated[kind | None, Option(names, min=least, metavar=metavar, help=help_text)]


def _value(declaration: Declaration, typed: Any) -> Any:
    if declaration.has_lines:
        return "\n".join(typed)
    if declaration.type != str | float:
        return typed
    try:
        return float(typed)
    except ValueError:
        return typed
