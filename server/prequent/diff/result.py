"""The answer to why two tables differ. The fields are described in diff.proto."""

from dataclasses import dataclass
from enum import StrEnum

from prequent.monitors.finding import Where


@dataclass(frozen=True)
class Part:
    """A share of a metric's change, in the metric's units, with its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Shares:
    """A column's values in a cause's slice, on each side. A number's are ranges, lowest first."""

    labels: tuple[str, ...]
    before: tuple[int, ...]
    after: tuple[int, ...]
    """Rows, counted from those that were read."""


@dataclass(frozen=True)
class Change:
    """A mechanism that changed."""

    node: str
    where: Where
    summary: str
    severity: str
    size: float
    evidence: float
    shares: Shares
    contribution: Part | None = None


class FieldEvent(StrEnum):
    CAME = "came"
    WENT = "went"
    RETYPED = "retyped"


@dataclass(frozen=True)
class FieldChange:
    name: str
    event: FieldEvent
    summary: str
    severity: str


@dataclass(frozen=True)
class MetricChange:
    """The causes' contributions and `remainder` add up to `after` less `before`."""

    name: str
    is_rate: bool
    before: float
    after: float
    remainder: float
    summary: str


@dataclass(frozen=True)
class Difference:
    causes: tuple[Change, ...]
    """The likeliest first."""
    ranking: tuple[str, ...]
    """Every column that was compared, the likeliest cause first."""
    downstream: tuple[str, ...]
    """Columns that moved while their own mechanisms held."""
    fields: tuple[FieldChange, ...]
    metric: MetricChange | None
    rows_before: int
    rows_after: int
    ignored: tuple[tuple[str, str], ...] = ()
    """Each column that was left out, and why."""
    notes: tuple[str, ...] = ()
    """What limits the answer, such as that a sample of the rows was read."""
