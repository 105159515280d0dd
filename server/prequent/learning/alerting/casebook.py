"""The life of alerts: one for each spell of change, on the column that is to blame."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from prequent.learning.alerting import alert as kinds
from prequent.learning.alerting.alert import MECHANISM, MISFIT, OPEN, RECORDING, Alert, Finding
from prequent.learning.alerting.describe import date, describe
from prequent.learning.alerting.recent import Recent
from prequent.learning.alerting.verdict import judge
from prequent.learning.design import Design

_SPELL_GAP = 250
"""Findings on one column that come closer together than this are one spell."""
_SETTLES_AFTER = 1_000
_MISFIT_SETTLES_AFTER = 8_000
LOOKS = (25, 100, 400)
"""So many rows after an alert opens, its blame and size are worked out again."""
_REMEMBERED = 10_000
_SAME_ONSET = 64
_LASTING = (kinds.STUCK, kinds.RANGE)
"""These settle when their own test says so."""
_GUESSED = (MECHANISM, RECORDING)


@dataclass
class Case:
    alert: Alert
    seen_at: int
    """The row of its latest finding."""
    ended_at: int | None = None
    sources: list[str] = field(default_factory=list)
    """The mechanisms whose evidence crossed."""
    looks: list[int] = field(default_factory=list)
    gone_at: int | None = None
    """The row at which the model lost its column. It settles there."""

    @property
    def due_at(self) -> int | None:
        if self.alert.state != OPEN:
            return None
        if self.gone_at is not None:
            return self.gone_at
        if self.looks or self.alert.kind in _LASTING:
            return self.looks[0] if self.looks else None
        return self.seen_at + (
            _MISFIT_SETTLES_AFTER if self.alert.kind == MISFIT else _SETTLES_AFTER
        )

    def covers(self, name: str, crossing: Finding, is_restless: bool) -> bool:
        """Whether a crossing is only more of this spell."""
        alert = self.alert
        # A disturbed neighbour may take long to show it.
        is_first = crossing.reference is not None and crossing.row - crossing.gap < alert.changed_at
        if is_first and name in alert.effects and alert.kind != kinds.MISSING:
            return True
        if alert.state != OPEN or name not in (alert.node, *alert.effects, *self.sources):
            return False
        lasts = alert.kind in _LASTING or alert.kind == crossing.kind == MISFIT
        return lasts or crossing.row - self.seen_at <= _SPELL_GAP * (1 + is_restless)

    def began_with(self, onset: int, row: int) -> bool:
        """Whether a change dated to `onset` could have come with this one's start or end."""
        # The slower a change was to show, the less sure its date.
        slack = max(
            _SAME_ONSET, (row - onset) // 2, min(self.alert.row - self.alert.changed_at, 256) // 2
        )
        marks = (self.alert.changed_at, self.ended_at)
        return any(mark is not None and abs(onset - mark) <= slack for mark in marks)


class Casebook:
    def __init__(self) -> None:
        self.cases: list[Case] = []
        self.last_id = 0

    def to_json(self) -> dict[str, Any]:
        return {"last_id": self.last_id, "cases": list(map(asdict, self.cases))}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Casebook":
        book = cls()
        book.last_id = int(data["last_id"])
        for case in data["cases"]:
            alert = Alert(**case["alert"] | {"effects": tuple(case["alert"]["effects"])})
            book.cases.append(Case(**case | {"alert": alert}))
        return book

    def keep_to(self, design: Design) -> None:
        """Stop following what concerns a column that the model no longer has."""
        for case in self.cases:
            if case.alert.node not in design.columns:
                case.gone_at, case.sources = design.starts_at, []
            case.sources = [name for name in case.sources if name in design.columns]
            case.looks *= bool(case.sources)

    def recent_incidents(self, row: int) -> int:
        return len(
            {
                c.alert.incident
                for c in self.cases
                if c.alert.kind in _GUESSED and row - c.alert.row < _REMEMBERED
            }
        )

    def catch_up(
        self, design: Design, recent: Recent, row: int, is_restless: bool
    ) -> Iterator[Alert]:
        """Take the looks, and settle the alerts, that are due before `row`."""
        while due := [
            (at, c.alert.id, c) for c in self.cases if (at := c.due_at) is not None and at < row
        ]:
            at, _, case = min(due)
            if case.looks:
                del case.looks[0]
                yield from self._look(case, design, recent, at, is_restless)
            else:
                yield from _revise(case, at, state=kinds.SETTLED)
        self.cases = [
            c
            for c in self.cases
            if c.alert.state == OPEN or row - c.alert.revised_at <= _REMEMBERED
        ]

    def take(
        self, finding: Finding, design: Design, recent: Recent, not_before: int, is_restless: bool
    ) -> Iterator[Alert]:
        name, row = recent.graph.names[finding.node], finding.row
        if finding.has_ended:
            for case in self.cases:
                if (case.alert.node, case.alert.kind, case.alert.state) == (
                    name,
                    finding.kind,
                    OPEN,
                ):
                    case.ended_at, case.seen_at = finding.onset, row
                    yield from _revise(case, row, state=kinds.SETTLED)
        elif finding.summary:
            yield from self._take_told(finding, design, recent)
        else:
            yield from self._take_crossing(finding, design, recent, not_before, is_restless)

    def _live(self) -> list[Case]:
        return [c for c in self.cases if c.alert.state != kinds.MERGED and c.gone_at is None]

    def _take_told(self, finding: Finding, design: Design, recent: Recent) -> Iterator[Alert]:
        """A finding that names its own cause, and so overrules a guess about the same change."""
        name, row = recent.graph.names[finding.node], finding.row
        told = {
            "node": name,
            "kind": finding.kind,
            "summary": finding.summary,
            "size": finding.size,
        }
        related = [
            c for c in self._live() if c.alert.state == OPEN and c.began_with(finding.onset, row)
        ]
        if any(c.alert.node == name and c.alert.kind not in _GUESSED for c in related):
            return
        near = design.neighbours(finding.node) if finding.kind != MISFIT else set()
        guesses = [c for c in related if c.alert.kind in _GUESSED and c.alert.node in {name, *near}]
        if not guesses:
            yield self._open(
                finding, recent, finding.onset, told | {"effects": finding.effects}
            ).alert
            return
        case, *others = guesses
        case.looks, case.seen_at = [], row
        disturbed = {
            *finding.effects,
            *(n for c in guesses for n in (*c.sources, *c.alert.effects)),
        }
        support = sum(c.alert.support for c in guesses) + finding.evidence
        yield from _revise(
            case, row, effects=tuple(sorted(disturbed - {name})), support=support, **told
        )
        for other in others:
            yield from _revise(other, row, state=kinds.MERGED)

    def _take_crossing(
        self, finding: Finding, design: Design, recent: Recent, not_before: int, is_restless: bool
    ) -> Iterator[Alert]:
        graph, node, row = recent.graph, finding.node, finding.row
        name = graph.names[node]
        for case in self._live():
            if case.covers(name, finding, is_restless):
                case.seen_at = row
                case.sources += [name] * (name not in case.sources)
                return
        since = row + 1 - int(min(finding.gap, row + 1))
        changed_at = date(recent, finding, max(since, not_before))
        for case in self._live():
            alert, culprit = case.alert, design.columns[case.alert.node]
            reach = (
                {culprit} if alert.kind in (MECHANISM, MISFIT) else set(design.families_of(culprit))
            )
            # Under arrows that point the wrong way, one change moves the neighbours' tables too.
            is_near = (is_restless or design.is_learned) and name in design.neighbours(culprit)
            if (node in reach or is_near) and case.began_with(changed_at, row):
                yield from _add_effect(case, name, row)
                return
        after = recent.counts(node, max(changed_at, recent.earliest(row)), row + 1)
        before = finding.reference
        if before is None:
            before = recent.counts(node, recent.earliest(row), row + 1) + 1 / graph.sizes[node]
        summary, size = describe(
            graph,
            node,
            graph.parents[node],
            finding.kind,
            changed_at,
            before if finding.kind == MISFIT else before - after,
            after,
        )
        fields = {
            "node": name,
            "kind": finding.kind,
            "summary": summary,
            "size": size,
            "effects": (),
        }
        if finding.kind == MISFIT:
            yield self._open(finding, recent, changed_at, fields).alert
            return
        verdict = judge([name], design, recent, changed_at, row, is_restless)
        # The reference has seen more rows from before the change, so its account is the better one.
        is_same = (verdict.get("node"), verdict.get("kind")) == (name, MECHANISM)
        fields = verdict | fields if is_same else fields | verdict
        for case in self._live():
            # A neighbour's first crossing is faint, so its date counts for less than its verdict.
            is_late_effect = (
                case.alert.state == OPEN
                and name != fields["node"]
                and finding.reference is not None
                and since <= case.alert.changed_at
            )
            if case.alert.node == fields["node"] and (
                is_late_effect or case.began_with(changed_at, row)
            ):
                if case.alert.state != OPEN:
                    yield from _add_effect(case, name, row)
                    return
                case.sources.append(name)
                case.seen_at = row
                yield from self._look(case, design, recent, row, is_restless)
                return
        case = self._open(finding, recent, changed_at, fields)
        case.sources, case.looks = [name], [row + later for later in LOOKS]
        yield case.alert
        yield from self._absorb(case, row)

    def _open(
        self, finding: Finding, recent: Recent, changed_at: int, fields: dict[str, Any]
    ) -> Case:
        self.last_id += 1
        row = finding.row
        kin = (
            c.alert.incident
            for c in self._live()
            if c.ended_at is None and c.began_with(changed_at, row)
        )
        alert = Alert(
            **{"support": finding.evidence, **fields},
            id=self.last_id,
            row=row,
            changed_at=changed_at,
            evidence=finding.evidence,
            incident=next(kin, self.last_id),
            revised_at=row,
            time=recent.time(row, row),
            changed_time=recent.time(changed_at, row),
        )
        self.cases.append(case := Case(alert, row))
        return case

    def _look(
        self, case: Case, design: Design, recent: Recent, row: int, is_restless: bool
    ) -> Iterator[Alert]:
        if case.alert.kind not in _GUESSED:
            return
        changed_at, sources = case.alert.changed_at, case.sources
        # If it comes to changed tables, the alert stays with the column that it has been naming.
        sources.sort(key=lambda name: name != case.alert.node)
        verdict = judge(sources, design, recent, changed_at, row, is_restless)
        is_same = (verdict.get("node"), verdict.get("kind")) == (case.alert.node, case.alert.kind)
        if is_same and 4 * (row - changed_at) > changed_at - recent.earliest(row):
            verdict = {}  # too few recent rows came before it to better the first account
        yield from _revise(case, row, **verdict)
        yield from self._absorb(case, row)
        explained = {case.alert.node, *case.alert.effects}
        if design.is_learned:
            explained |= design.neighbours(design.columns[case.alert.node])
        if not is_restless and case.alert.kind == MECHANISM:
            for name in [name for name in dict.fromkeys(sources) if name not in explained]:
                case.sources = [source for source in case.sources if source != name]
                fields = judge(
                    [name], design, recent, changed_at, row, is_restless, tables_only=True
                )
                if fields.get("support", 0) > 0:
                    finding = Finding(
                        row, design.columns[name], MECHANISM, changed_at, fields["support"]
                    )
                    yield self._open(finding, recent, changed_at, fields).alert

    def _absorb(self, case: Case, row: int) -> Iterator[Alert]:
        """Fold in the other alerts that this one explains."""
        for other in self._live():
            alert = other.alert
            is_explained = (
                alert.node in (case.alert.node, *case.alert.effects) and alert.kind in _GUESSED
            )
            if (
                other is not case
                and is_explained
                and alert.state == OPEN
                and case.began_with(alert.changed_at, alert.row)
            ):
                case.sources += other.sources
                yield from _revise(other, row, state=kinds.MERGED)


def _add_effect(case: Case, name: str, row: int) -> Iterator[Alert]:
    case.seen_at = row
    case.sources.append(name)
    effects = {*case.alert.effects, name} - {case.alert.node}
    yield from _revise(case, row, effects=tuple(sorted(effects)))


def _revise(case: Case, row: int, **changes: Any) -> Iterator[Alert]:
    if (revised := replace(case.alert, **changes)) != case.alert:
        case.alert = replace(revised, revised_at=row, revision=revised.revision + 1)
        yield case.alert
