"""The life of alerts: one for each spell of change, on the column that is to blame."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from prequent.alerts.alert import MERGED, OPEN, SETTLED, Alert
from prequent.alerts.spell import Case
from prequent.diagnosis.onset import date, reference_of
from prequent.diagnosis.verdict import judge
from prequent.encoding.design import Design
from prequent.encoding.recent import Recent
from prequent.monitors.finding import MECHANISM, MISFIT, RECORDING, Finding
from prequent.monitors.sentences import describe

LOOKS = (25, 100, 400)
"""So many rows after an alert opens, its blame and size are worked out again."""
_REMEMBERED = 10_000
_GUESSED = (MECHANISM, RECORDING)
"""The kinds whose column comes from a verdict, and not from a test of that column's values."""


@dataclass
class Casebook:
    cases: list[Case] = field(default_factory=list)
    last_id: int = 0

    def keep_to(self, design: Design) -> None:
        """Stop following what concerns a column that the model no longer has."""
        for case in self.cases:
            if case.alert.node not in design.columns:
                case.gone_at, case.sources = design.starts_at, []
            case.sources = [name for name in case.sources if name in design.columns]
            case.looks *= bool(case.sources)

    def recent_incidents(self, row: int) -> int:
        alerts = (case.alert for case in self.cases)
        return len({a.incident for a in alerts if a.kind in _GUESSED and row - a.row < _REMEMBERED})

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
                yield from case.revise(at, state=SETTLED)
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
                alert = case.alert
                if (alert.node, alert.kind, alert.state) == (name, finding.kind, OPEN):
                    case.ended_at, case.seen_at = finding.onset, row
                    yield from case.revise(row, state=SETTLED)
        elif finding.summary:
            yield from self._take_told(finding, design, recent)
        else:
            yield from self._take_crossing(finding, design, recent, not_before, is_restless)

    def _live(self) -> list[Case]:
        return [c for c in self.cases if c.alert.state != MERGED and c.gone_at is None]

    def _take_told(self, finding: Finding, design: Design, recent: Recent) -> Iterator[Alert]:
        """A finding that names its own cause, and so overrules a guess about the same change."""
        name, row = recent.graph.names[finding.node], finding.row
        told = _fields(name, finding.kind, finding.summary, finding.size)
        related = [
            c for c in self._live() if c.alert.state == OPEN and c.began_with(finding.onset, row)
        ]
        if any(c.alert.node == name and c.alert.kind not in _GUESSED for c in related):
            return
        near = design.neighbours(finding.node) if finding.kind != MISFIT else set()
        guesses = [c for c in related if c.alert.kind in _GUESSED and c.alert.node in {name, *near}]
        if not guesses:
            told["effects"] = finding.effects
            yield self._open(finding, recent, finding.onset, told).alert
            return
        case, *others = guesses
        case.looks, case.seen_at = [], row
        disturbed = {own for c in guesses for own in (*c.sources, *c.alert.effects)}
        told["effects"] = tuple(sorted(disturbed.union(finding.effects) - {name}))
        support = sum(c.alert.support for c in guesses) + finding.evidence
        yield from case.revise(row, support=support, **told)
        for other in others:
            yield from other.revise(row, state=MERGED)

    def _take_crossing(
        self, finding: Finding, design: Design, recent: Recent, not_before: int, is_restless: bool
    ) -> Iterator[Alert]:
        """A mechanism's crossing: more of a spell, an effect of another alert, or a new one."""
        name, row = recent.graph.names[finding.node], finding.row
        for case in self._live():
            if case.covers(name, finding, is_restless):
                case.seen_at = row
                case.sources += [name] * (name not in case.sources)
                return
        since = row + 1 - int(min(finding.gap, row + 1))
        changed_at = date(recent, finding, max(since, not_before))
        for case in self._live():
            if _reaches(case.alert, name, design, is_restless) and case.began_with(changed_at, row):
                yield from case.add_effect(name, row)
                return
        fields = _own_account(finding, recent, changed_at)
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
                    yield from case.add_effect(name, row)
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
        yield from case.revise(row, **verdict)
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
                yield from other.revise(row, state=MERGED)


def _fields(name: str, kind: str, summary: str, size: float) -> dict[str, Any]:
    return {"node": name, "kind": kind, "summary": summary, "size": size, "effects": ()}


def _own_account(crossing: Finding, recent: Recent, changed_at: int) -> dict[str, Any]:
    """An alert's fields, if the mechanism that crossed is itself to blame."""
    graph, node, row, kind = recent.graph, crossing.node, crossing.row, crossing.kind
    after = recent.counts(node, max(changed_at, recent.earliest(row)), row + 1)
    before = reference_of(recent, crossing)
    if kind != MISFIT:
        before = before - after
    account = describe(graph, node, graph.parents[node], kind, changed_at, before, after)
    return _fields(graph.names[node], kind, *account)


def _reaches(alert: Alert, name: str, design: Design, is_restless: bool) -> bool:
    """Whether an alert's cause could move the table of a column."""
    culprit, node = design.columns[alert.node], design.columns[name]
    tables = [culprit] if alert.kind in (MECHANISM, MISFIT) else design.families_of(culprit)
    # Under arrows that point the wrong way, one change moves the neighbours' tables too.
    may_point_wrong = is_restless or design.is_learned
    return node in tables or (may_point_wrong and name in design.neighbours(culprit))
