"""One alert, and what is kept in order to follow its spell of change."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from prequent.alerts.alert import OPEN, Alert
from prequent.encoding.design import Design
from prequent.monitors.finding import MISFIT, MISSING, RANGE, STUCK, Finding

_SPELL_GAP = 250
"""Findings on one column that come closer together than this are one spell."""
_SETTLES_AFTER = 1_000
_MISFIT_SETTLES_AFTER = 8_000
_SAME_ONSET = 64
_LASTING = (STUCK, RANGE)
"""These settle when their own test says so."""


@dataclass
class Spell:
    alert: Alert
    seen_at: int
    """The row of its latest finding."""
    ended_at: int | None = None
    sources: list[str] = field(default_factory=list)
    """The mechanisms whose evidence crossed."""
    looks: list[int] = field(default_factory=list)
    """The rows at which its verdict is yet to be reached again."""
    gone_at: int | None = None
    """The row at which the model lost its column, or its test. It settles there."""

    @property
    def due_at(self) -> int | None:
        """The row of its next look, or else the one at which it will settle."""
        if self.alert.state != OPEN:
            return None
        if self.gone_at is not None:
            return self.gone_at
        if self.looks or self.alert.kind in _LASTING:
            return self.looks[0] if self.looks else None
        return self.seen_at + (
            _MISFIT_SETTLES_AFTER if self.alert.kind == MISFIT else _SETTLES_AFTER
        )

    @property
    def awaits_its_test(self) -> bool:
        """Whether it settles only when the test that found it says so."""
        return self.alert.kind in _LASTING

    def keep_to(self, design: Design) -> None:
        """Stop following what concerns a column that the model no longer has."""
        if self.alert.node not in design.columns:
            self.gone_at, self.sources = design.starts_at, []
        self.sources = [name for name in self.sources if name in design.columns]
        if not self.sources:
            self.looks = []

    def covers(self, name: str, crossing: Finding, is_drifting: bool) -> bool:
        """Whether a crossing is only more of this spell."""
        alert = self.alert
        # A disturbed neighbour may take long to show it.
        is_first = crossing.reference is not None and crossing.row - crossing.gap < alert.changed_at
        if is_first and name in alert.effects and alert.kind != MISSING:
            return True
        if alert.state != OPEN or name not in (alert.node, *alert.effects, *self.sources):
            return False
        lasts = alert.kind in _LASTING or alert.kind == crossing.kind == MISFIT
        return lasts or crossing.row - self.seen_at <= _SPELL_GAP * (1 + is_drifting)

    def began_with(self, onset: int, row: int) -> bool:
        """Whether a change dated to `onset` could have come with this one's start or end."""
        # The slower a change was to show, the less sure its date.
        slack = max(
            _SAME_ONSET, (row - onset) // 2, min(self.alert.row - self.alert.changed_at, 256) // 2
        )
        marks = (self.alert.changed_at, self.ended_at)
        return any(mark is not None and abs(onset - mark) <= slack for mark in marks)

    def revise(self, row: int, **changes: Any) -> Iterator[Alert]:
        """Yields the alert's next revision, unless nothing differs."""
        if (revised := replace(self.alert, **changes)) != self.alert:
            self.alert = replace(revised, revised_at=row, revision=revised.revision + 1)
            yield self.alert

    def add_effect(self, name: str, row: int) -> Iterator[Alert]:
        self.seen_at = row
        self.sources.append(name)
        effects = {*self.alert.effects, name} - {self.alert.node}
        yield from self.revise(row, effects=tuple(sorted(effects)))
