"""Declare an option or a setting as a dataclass field. Its checks, flag and docs come from that.

`prequent --help` imports this, and every class that is declared with it, so none may import
anything heavy.
"""

import math
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

from prequent.durations import DURATION_UNITS, duration
from prequent.errors import InvalidInput, check_range, listed, quoted

T = TypeVar("T")


@dataclass(frozen=True)
class Declaration:
    name: str
    type: Any
    """str, int, float, bool, `str | float` or `tuple[str, ...]`."""
    default: Any
    help: str
    metavar: str = "NAME"
    choices: tuple[str, ...] = ()
    limits: tuple[float, float] | None = None
    takes_duration: bool = False
    """Whether a text may be one such as "7d"."""
    number_means: str = ""
    """What a number stands for, where a text is allowed too."""
    shown_default: str = ""
    """For a default that depends on something else."""
    flag_name: str = ""
    """Where it is not the name, as with `--metric` for `metrics`."""
    has_flag: bool = True
    has_lines: bool = False
    """Whether the text holds one value a line, each from a repeat of the flag."""
    is_secret: bool = False

    @property
    def flag(self) -> str:
        return f"--{self.flag_name or self.name.replace('_', '-')}"

    @property
    def described(self) -> str:
        """The help, with the choices and the default."""
        sentences = [self.help]
        if self.choices and not self.number_means:
            sentences.append(f"One of {', '.join(self.choices)}.")
        if shown := self.shown_default or _shown(self.default):
            sentences.append(f"Default: {shown}.")
        return " ".join(sentences)

    def check(self, value: Any, called: str) -> None:
        """`called` is the name that the user gave the value under."""
        if isinstance(value, str):
            self._check_text(value, called)
        elif self.limits:
            subject = f"{called}, {self.number_means}," if self.number_means else called
            check_range(subject, value, *self.limits)

    def _check_text(self, text: str, called: str) -> None:
        if text in self.choices or (self.takes_duration and duration(text)):
            return
        allowed = []
        if self.number_means:
            allowed.append(self.number_means)
        if self.takes_duration:
            kind = "one in time" if self.number_means else "a duration"
            allowed.append(f"{kind} such as '7d' ({', '.join(DURATION_UNITS)})")
        if self.choices:
            allowed.append(f"{'or ' if allowed else ''}one of {listed(self.choices)}")
        if allowed:
            raise InvalidInput(f"{called} is {quoted(text)}, but must be {', '.join(allowed)}")


POSITIVE = (1, math.inf)


def option(default: T, help: str, **details: Any) -> T:
    """A dataclass field. `details` are further fields of `Declaration`."""
    is_shown = not details.get("is_secret")
    return field(default=default, repr=is_shown, metadata={"help": help, **details})


def declared(holder: type) -> dict[str, Declaration]:
    return {
        each.name: Declaration(each.name, each.type, each.default, **each.metadata)
        for each in fields(holder)
    }


def _shown(default: Any) -> str:
    if not default:
        return ""
    return f"{default:,.12g}" if isinstance(default, int | float) else str(default)
