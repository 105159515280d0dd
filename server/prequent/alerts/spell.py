"""One alert, and what is kept in order to follow its spell of change."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from prequent.alerts.alert import OPEN, Alert
from prequent.alerts.course import Course
from prequent.clock.fault import Fault
from prequent.diagnosis.symptom import Symptom
from prequent.encoding.design import Design
from prequent.encoding.recent import MOST_ROWS
from prequent.monitors.finding import (
    MECHANISM,
    MISFIT,
    MISSING,
    RANGE,
    RECORDING,
    REPEATS,
    SCHEMA,
    STUCK,
    Finding,
)
from prequent.state.fields import Count, Number

GUESSED = (MECHANISM, RECORDING, RANGE)
"""The kinds whose column comes from a diagnosis, and not from a test of that column's values."""
_SPELL_GAP = 250
"""Findings on one table that come closer together than this are one spell."""
_SAME_ONSET = 64
_SAME_END = 8
_SIGN_OF_END, _CLEAR_END = 1.0, 5.0
"""The evidence of recovery that takes in a finding on a column of the alert, or on any other."""


@dataclass(frozen=True)
class Suspect:
    """A finding that waits. It was last looked at in the row `seen_at`."""

    name: str
    onset: Count
    evidence: float
    amid_wander: bool
    found_at: Count
    seen_at: Count
    kind: str = MECHANISM
    usual: Number = 0.0
    effects: tuple[str, ...] = ()

    @classmethod
    def of(cls, name: str, finding: Finding, found_at: int) -> "Suspect":
        return cls(
            name, finding.onset, finding.evidence, finding.amid_wander, found_at, finding.row
        )


@dataclass
class Spell:
    alert: Alert
    seen_at: int
    """The row of its latest finding."""
    sources: list[str] = field(default_factory=list)
    """The mechanisms whose evidence crossed."""
    looks: list[int] = field(default_factory=list)
    """The rows at which its diagnosis is yet to be made again."""
    gone_at: int | None = None
    """The row at which the model lost its column, or its test. It settles there."""
    symptom: Symptom | None = None
    course: Course = field(default_factory=Course)
    amid_wander: bool = False
    lead: Count = 0
    """For a further cause, the id of the alert whose diagnosis found it."""
    later_onsets: dict[str, Count] = field(default_factory=dict)
    """Of the numbers that began to move well after it opened. Each may be a fault of its own."""
    is_of_habit: bool = False
    was_held: bool = False
    matter: str = ""
    """The kind of change, if the watch on the fields found it. That then follows it."""
    key: Count = 0
    """By which that watch knows it, since an alert's id may change."""
    fault: Fault | None = None
    """If periods of event time found it. They then follow it, in place of its symptom."""

    @property
    def is_held(self) -> bool:
        """Whether nobody has been told of it, since its like was dismissed."""
        return self.alert.id < 0

    @property
    def is_guess(self) -> bool:
        return self.alert.kind in GUESSED and not (self.fault or self.is_of_habit)

    @property
    def is_of_rows(self) -> bool:
        """Whether a modelled column's own tests found it, and follow it."""
        return self.alert.is_on_node and not (self.fault or self.matter)

    @property
    def columns(self) -> set[str]:
        return {self.alert.node, *self.alert.effects, *self.sources}

    @property
    def awaits_its_test(self) -> bool:
        """Whether it recovers only when the test that found it says so."""
        return self.alert.kind in (STUCK, REPEATS, SCHEMA) or self.is_of_habit or bool(self.matter)

    @property
    def may_recover(self) -> bool:
        """If no row could show its end, it does not wait a day to be accepted."""
        return not self.symptom.is_arrival if self.symptom else self.awaits_its_test

    @property
    def likely_end(self) -> int | None:
        """A recovery is clear some rows before it has held long enough to settle the alert."""
        if self.alert.state == OPEN and self.course.evidence > _CLEAR_END:
            return self.course.end
        return self.alert.ended_at

    def keep_to(self, design: Design) -> None:
        """Stop following what concerns a column that the model no longer has."""
        if self.is_of_rows and self.alert.node not in design.columns:
            self.gone_at, self.sources = design.starts_at, []
        self.sources = [name for name in self.sources if name in design.columns]
        numbers = {design.coders[node].name for node in design.number_nodes}
        self.later_onsets = {n: row for n, row in self.later_onsets.items() if n in numbers}
        if not self.sources:
            self.looks = []

    def covers(self, name: str, finding: Finding) -> bool:
        """Whether a finding is only more of this spell."""
        alert = self.alert
        if self.matter:
            return False
        if self.fault or alert.kind == REPEATS:
            return self._overshadows(name, finding)
        if alert.state != OPEN:
            has_ended = alert.ended_at is not None and name in self.columns
            return has_ended and alert.changed_at <= finding.onset < (alert.ended_at or 0)
        if name == alert.node and (alert.kind == STUCK or alert.kind == finding.kind == MISFIT):
            return True
        if self._is_over_by(finding.onset):
            return False
        # A disturbed neighbour's table may take long to show it.
        is_first = name not in self.sources and not finding.is_dated
        if name in alert.effects and alert.kind != MISSING and is_first:
            return True
        if finding.amid_wander and name in alert.effects and alert.kind == RECORDING:
            return finding.row - alert.changed_at <= MOST_ROWS  # its reference has older rows
        is_soon = finding.row - self.seen_at <= _SPELL_GAP * (1 + finding.amid_wander)
        return name in self.columns and is_soon

    def _overshadows(self, name: str, finding: Finding) -> bool:
        """Single rows cannot tell this fault, or its end, from another in what it touches."""
        alert = self.alert
        is_touched = name in self.columns or not alert.is_on_node
        is_touched |= finding.is_dated and self.fault is not None and self.fault.subject.is_number
        return is_touched and (alert.state == OPEN or finding.onset <= alert.revised_at)

    def began_with(self, onset: int, row: int) -> bool:
        """Whether a change dated to `onset` could have come with this one's start."""
        # The slower a change was to show, the less sure its date.
        slack = max(
            _SAME_ONSET, (row - onset) // 2, min(self.alert.row - self.alert.changed_at, 256) // 2
        )
        return abs(onset - self.alert.changed_at) <= slack and not self._is_over_by(onset)

    def _is_over_by(self, row: int) -> bool:
        if self.alert.state == OPEN:
            return self.course.evidence > _CLEAR_END and row > self.course.end
        return self.alert.ended_at is not None and row > self.alert.ended_at + _SAME_END

    def ends_with(self, name: str, finding: Finding) -> bool:
        """Whether a finding is this change's recovery."""
        alert, is_involved, onset, row = (
            self.alert,
            name in self.columns,
            finding.onset,
            finding.row,
        )
        if not self.is_of_rows:
            return False
        if finding.kind != MECHANISM and (finding.kind != alert.kind or finding.kind == STUCK):
            return False
        if not (is_involved or finding.kind == MECHANISM):
            return False
        if alert.state == OPEN:
            end = self.course.end
            if end > row or self.course.evidence < (_SIGN_OF_END if is_involved else _CLEAR_END):
                return False
        elif (end := alert.ended_at or -1) < 0:
            return False
        slack = max(_SAME_ONSET, row - onset) if is_involved else max(_SAME_END, (row - onset) // 2)
        # Only a fault that lasted has been learned, so that its end could be a surprise.
        return abs(onset - end) <= min(slack, (end - alert.changed_at) // 2)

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
