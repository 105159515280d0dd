"""An alert, and the states of its life."""

from dataclasses import dataclass

from prequent.diagnosis.cause import severity_of
from prequent.diagnosis.statement import Statement
from prequent.encoding.timeline import UtcOffset
from prequent.monitors.finding import REPEATS, SCHEMA, VOLUME, Where

OPEN, SETTLED, MERGED = "open", "settled", "merged"
RECOVERED, ACCEPTED, DISMISSED = "recovered", "accepted", "dismissed"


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
    utc_offset_seconds: UtcOffset = 0
    changed_utc_offset_seconds: UtcOffset = 0
    outcome: str = ""
    ended_at: int | None = None
    ended_time: float | None = None
    ended_utc_offset_seconds: UtcOffset = 0
    where: Where = ()
    statement: Statement | None = None
    """None for an alert from before they were stored."""

    @property
    def is_on_node(self) -> bool:
        """Otherwise `node` is empty, or a field that the graph may lack."""
        return self.kind not in (VOLUME, REPEATS, SCHEMA)

    @property
    def severity(self) -> str:
        return severity_of(self.size)
