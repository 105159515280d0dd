"""What a test for change reports."""

from dataclasses import dataclass

from prequent.network.compiled import Floats

MECHANISM, RECORDING, MISFIT = "mechanism", "recording", "misfit"
MISSING, NEW_VALUE, RANGE, STUCK = "missing", "new_value", "range", "stuck"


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
