"""A mute, and which alerts it covers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from prequent_client.calls.results import muted_subject

MOST_MUTES, LONGEST_SUBJECT, MOST_YEARS = 1_000, 10_000, 100


@dataclass(frozen=True)
class Mute:
    column: str
    """Empty for any."""
    where: dict[str, list[str]]
    until: float | None
    note: str
    by: str
    created_at: float

    @property
    def subject(self) -> str:
        return muted_subject(self.column, self.where)

    def is_like(self, other: "Mute") -> bool:
        return (self.column, self.where) == (other.column, other.where)

    def is_on(self, now: float) -> bool:
        return self.until is None or now < self.until

    def covers(self, alert: Mapping[str, Any]) -> bool:
        """An alert that reaches beyond the slice is news."""
        found = alert["slice"]
        return self.column in ("", alert["node"]) and all(
            name in found and set(found[name]) <= set(values) for name, values in self.where.items()
        )


def first_expiry(mutes: Sequence[Mute]) -> float | None:
    return min((each.until for each in mutes if each.until is not None), default=None)
