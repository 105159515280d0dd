"""Alerts, and the findings that they come from."""

from dataclasses import dataclass

from prequent.network.compiled import Floats

MECHANISM, RECORDING, MISFIT = "mechanism", "recording", "misfit"
MISSING, NEW_VALUE, RANGE, STUCK = "missing", "new_value", "range", "stuck"
OPEN, SETTLED, MERGED = "open", "settled", "merged"


@dataclass(frozen=True)
class Alert:
    """One revision of an alert. The fields are described in alerts.proto."""

    id: int
    node: str
    kind: str
    row: int
    changed_at: int
    evidence: float
    summary: str
    effects: tuple[str, ...]
    size: float
    support: float
    incident: int
    revised_at: int
    revision: int = 0
    state: str = OPEN
    time: float | None = None
    changed_time: float | None = None

    @property
    def severity(self) -> str:
        return "high" if self.size >= 0.2 else "medium" if self.size >= 0.05 else "low"


@dataclass(frozen=True)
class Finding:
    """One test's evidence crossed its threshold at `row`, or what it had found ended there."""

    row: int
    node: int
    kind: str
    onset: int
    evidence: float
    summary: str = ""
    """Empty for a mechanism, whose account is worked out only if it is wanted."""
    size: float = 0.0
    effects: tuple[str, ...] = ()
    reference: Floats | None = None
    """For a mechanism, the counts or the fixed table that lost the bet."""
    gap: float = float("inf")
    """The rows since this mechanism's evidence last crossed."""
    has_ended: bool = False
    is_dated: bool = False
    """Whether the onset rests on more than the node's own table, and so is not to be bettered."""
