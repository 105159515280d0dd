"""What a dismissed alert asks of its like, before one of them is told."""

from dataclasses import dataclass

from prequent.alerts.alert import Alert
from prequent.monitors.finding import Where
from prequent.state.fields import Count, Number

_STRONGER, _LARGER, _LONGER = 2.0, 1.5, 2.0
_FEWEST_ROWS, _FEWEST_SECONDS = 400, 900.0
"""One that was dismissed as it opened had had no time to last."""


@dataclass(frozen=True)
class Bar:
    node: str
    kind: str
    where: Where
    support: Number
    size: Number
    rows: Count
    seconds: Number

    @classmethod
    def after(cls, alert: Alert, row: int, time: float | None) -> "Bar":
        """The alert's change lasted to this row and time."""
        seconds = 0.0 if time is None or alert.changed_time is None else time - alert.changed_time
        return cls(
            *(alert.node, alert.kind, alert.where),
            _STRONGER * max(alert.support, alert.evidence),
            _LARGER * alert.size,
            int(_LONGER * max(row - alert.changed_at, _FEWEST_ROWS)),
            _LONGER * max(seconds, _FEWEST_SECONDS),
        )

    def holds_back(self, alert: Alert) -> bool:
        is_like = (alert.node, alert.kind, alert.where) == (self.node, self.kind, self.where)
        return is_like and alert.support <= self.support and alert.size <= self.size
