"""Why a model leaves a column out."""

import re
from collections.abc import Iterable
from enum import StrEnum

_VALUES_IN_ROWS = re.compile(r"([\d,]+) values in ([\d,]+) rows")


class IgnoreReason(StrEnum):
    """The values are stored and shown, so none may change."""

    NAMED = "named in `ignore`"
    TIME = "the time"
    TIME_OF_DAY = "the time of day"
    KEY = "the key"
    TIMESTAMP = "a timestamp"
    COUNTER = "a counter: it only ever moves one way"
    IDENTIFIER = "an identifier"
    FREE_TEXT = "free text"
    TOO_MANY = "more than the predictor has cells for"

    def with_detail(self, detail: str) -> str:
        return f"{self}: {detail}"

    @classmethod
    def of(cls, text: str) -> "IgnoreReason | None":
        """The reason that a stored text gives, with any detail after it."""
        return next((reason for reason in cls if f"{text}:".startswith(f"{reason}:")), None)


class Ignored:
    """The names in `ignore`, and all that lies within them: with `user`, `user.email` too."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = frozenset(names)
        self._prefixes = tuple(f"{name}." for name in self._names)

    def __contains__(self, name: object) -> bool:
        return name in self._names or str(name).startswith(self._prefixes)

    @property
    def parents(self) -> set[str]:
        """The objects that they lie within."""
        return {name[:at] for name in self._names for at, mark in enumerate(name) if mark == "."}


def unique_share(text: str) -> float:
    """By a stored reason, how many different values a column had for each of its first rows."""
    if counts := _VALUES_IN_ROWS.search(text):
        values, rows = (int(count.replace(",", "")) for count in counts.groups())
        return values / rows
    return 1.0
