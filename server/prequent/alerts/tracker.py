"""The life of alerts: one for each spell of change, on the column that is to blame."""

import copy
from collections.abc import Iterator
from typing import Any

from prequent.alerts.alert import MERGED, OPEN, SETTLED, Alert
from prequent.alerts.spell import Spell
from prequent.diagnosis.onset import date, reference_of
from prequent.diagnosis.verdict import judge
from prequent.encoding.design import Design
from prequent.encoding.recent import Recent
from prequent.monitors.finding import MECHANISM, MISFIT, RECORDING, Finding
from prequent.monitors.sentences import describe
from prequent.state.component import Component, Match
from prequent.state.fields import Count, Field, Value, require

LOOKS = (25, 100, 400)
"""So many rows after an alert opens, its blame and size are worked out again."""
REMEMBERED = 10_000
_GUESSED = (MECHANISM, RECORDING)
"""The kinds whose column comes from a verdict, and not from a test of that column's values."""


class Tracker(Component):
    def __init__(self, design: Design) -> None:
        self._design = design
        self.spells: list[Spell] = []
        self.last_id = 0
        self.untold: list[Alert] = []
        """Alerts that only a replay found. They are raised with the next rows."""

    def fields(self) -> dict[str, Field]:
        return {
            "spells": Value(self, "spells", list[Spell]),
            "last_id": Value(self, "last_id", Count),
        }

    def validate(self, rows: int) -> None:
        for spell in self.spells:
            alert = spell.alert
            marks = (spell.seen_at, alert.row, alert.changed_at, spell.gone_at or 0)
            require(0 <= min(marks) <= max(marks) <= rows, "it refers to rows that it has not seen")
            is_known = {alert.node, *spell.sources} <= self._design.columns.keys()
            require(
                is_known if spell.gone_at is None else not spell.looks,
                "an alert names a column that it lacks",
            )

    def copy(self) -> "Tracker":
        clone = copy.copy(self)
        clone.spells, clone.untold = copy.deepcopy(self.spells), list(self.untold)
        return clone

    def roll_back(self, past: "Tracker", present: "Tracker") -> None:
        """No alert is taken back."""

    def keep_account(self, earlier: "Tracker", match: Match) -> None:
        self.spells, self.last_id, self.untold = earlier.spells, earlier.last_id, earlier.untold
        for spell in self.spells:
            spell.keep_to(self._design)

    def take_untold(self) -> list[Alert]:
        untold, self.untold = self.untold, []
        return untold

    def recent_incidents(self, row: int) -> int:
        alerts = (spell.alert for spell in self.spells)
        return len({a.incident for a in alerts if a.kind in _GUESSED and row - a.row < REMEMBERED})

    def catch_up(
        self, design: Design, recent: Recent, row: int, is_drifting: bool
    ) -> Iterator[Alert]:
        """Take the looks, and settle the alerts, that are due before `row`."""
        while due := [
            (at, spell.alert.id, spell)
            for spell in self.spells
            if (at := spell.due_at) is not None and at < row
        ]:
            at, _, spell = min(due)
            if spell.looks:
                del spell.looks[0]
                yield from self._look(spell, design, recent, at, is_drifting)
            else:
                yield from spell.revise(at, state=SETTLED)
        self.spells = [
            spell
            for spell in self.spells
            if spell.alert.state == OPEN or row - spell.alert.revised_at <= REMEMBERED
        ]

    def take(
        self, finding: Finding, design: Design, recent: Recent, not_before: int, is_drifting: bool
    ) -> Iterator[Alert]:
        name, row = recent.graph.names[finding.node], finding.row
        if finding.has_ended:
            for spell in self.spells:
                alert = spell.alert
                if (alert.node, alert.kind, alert.state) == (name, finding.kind, OPEN):
                    spell.ended_at, spell.seen_at = finding.onset, row
                    yield from spell.revise(row, state=SETTLED)
        elif finding.summary:
            yield from self._take_told(finding, design, recent)
        else:
            yield from self._take_crossing(finding, design, recent, not_before, is_drifting)

    def _live(self) -> list[Spell]:
        return [
            spell for spell in self.spells if spell.alert.state != MERGED and spell.gone_at is None
        ]

    def _take_told(self, finding: Finding, design: Design, recent: Recent) -> Iterator[Alert]:
        """A finding that names its own cause, and so overrules a guess about the same change."""
        name, row = recent.graph.names[finding.node], finding.row
        told = _fields(name, finding.kind, finding.summary, finding.size)
        related = [
            spell
            for spell in self._live()
            if spell.alert.state == OPEN and spell.began_with(finding.onset, row)
        ]
        if any(spell.alert.node == name and spell.alert.kind not in _GUESSED for spell in related):
            return
        near = design.neighbours(finding.node) if finding.kind != MISFIT else set()
        guesses = [
            spell
            for spell in related
            if spell.alert.kind in _GUESSED and spell.alert.node in {name, *near}
        ]
        if not guesses:
            told["effects"] = finding.effects
            yield self._open(finding, recent, finding.onset, told).alert
            return
        spell, *others = guesses
        spell.looks, spell.seen_at = [], row
        disturbed = {
            column for guess in guesses for column in (*guess.sources, *guess.alert.effects)
        }
        told["effects"] = tuple(sorted(disturbed.union(finding.effects) - {name}))
        support = sum(spell.alert.support for spell in guesses) + finding.evidence
        yield from spell.revise(row, support=support, **told)
        for other in others:
            yield from other.revise(row, state=MERGED)

    def _take_crossing(
        self, finding: Finding, design: Design, recent: Recent, not_before: int, is_drifting: bool
    ) -> Iterator[Alert]:
        """A mechanism's crossing: more of a spell, an effect of another alert, or a new one."""
        name, row = recent.graph.names[finding.node], finding.row
        for spell in self._live():
            if spell.covers(name, finding, is_drifting):
                spell.seen_at = row
                if name not in spell.sources:
                    spell.sources.append(name)
                return
        since = row + 1 - int(min(finding.gap, row + 1))
        changed_at = date(recent, finding, max(since, not_before))
        for spell in self._live():
            if _reaches(spell.alert, name, design, is_drifting) and spell.began_with(
                changed_at, row
            ):
                yield from spell.add_effect(name, row)
                return
        fields = _own_account(finding, recent, changed_at)
        if finding.kind == MISFIT:
            yield self._open(finding, recent, changed_at, fields).alert
            return
        verdict = judge([name], design, recent, changed_at, row, is_drifting)
        # The reference has seen more rows from before the change, so its account is the better one.
        is_same = (verdict.get("node"), verdict.get("kind")) == (name, MECHANISM)
        fields = verdict | fields if is_same else fields | verdict
        for spell in self._live():
            # A neighbour's first crossing is faint, so its date counts for less than its verdict.
            is_late_effect = (
                spell.alert.state == OPEN
                and name != fields["node"]
                and finding.reference is not None
                and since <= spell.alert.changed_at
            )
            if spell.alert.node == fields["node"] and (
                is_late_effect or spell.began_with(changed_at, row)
            ):
                if spell.alert.state != OPEN:
                    yield from spell.add_effect(name, row)
                    return
                spell.sources.append(name)
                spell.seen_at = row
                yield from self._look(spell, design, recent, row, is_drifting)
                return
        spell = self._open(finding, recent, changed_at, fields)
        spell.sources, spell.looks = [name], [row + later for later in LOOKS]
        yield spell.alert
        yield from self._absorb(spell, row)

    def _open(
        self, finding: Finding, recent: Recent, changed_at: int, fields: dict[str, Any]
    ) -> Spell:
        self.last_id += 1
        row = finding.row
        kin = (
            spell.alert.incident
            for spell in self._live()
            if spell.ended_at is None and spell.began_with(changed_at, row)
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
            utc_offset_seconds=recent.utc_offset(row, row),
            changed_utc_offset_seconds=recent.utc_offset(changed_at, row),
        )
        self.spells.append(spell := Spell(alert, row))
        return spell

    def _look(
        self, spell: Spell, design: Design, recent: Recent, row: int, is_drifting: bool
    ) -> Iterator[Alert]:
        if spell.alert.kind not in _GUESSED:
            return
        changed_at, sources = spell.alert.changed_at, spell.sources
        # If it comes to changed tables, the alert stays with the column that it has been naming.
        sources.sort(key=lambda name: name != spell.alert.node)
        verdict = judge(sources, design, recent, changed_at, row, is_drifting)
        is_same = (verdict.get("node"), verdict.get("kind")) == (spell.alert.node, spell.alert.kind)
        if is_same and 4 * (row - changed_at) > changed_at - recent.earliest(row):
            verdict = {}  # too few recent rows came before it to better the first account
        yield from spell.revise(row, **verdict)
        yield from self._absorb(spell, row)
        explained = {spell.alert.node, *spell.alert.effects}
        if design.is_learned:
            explained |= design.neighbours(design.columns[spell.alert.node])
        if not is_drifting and spell.alert.kind == MECHANISM:
            for name in [name for name in dict.fromkeys(sources) if name not in explained]:
                spell.sources = [source for source in spell.sources if source != name]
                fields = judge(
                    [name], design, recent, changed_at, row, is_drifting, tables_only=True
                )
                if fields.get("support", 0) > 0:
                    finding = Finding(
                        row, design.columns[name], MECHANISM, changed_at, fields["support"]
                    )
                    yield self._open(finding, recent, changed_at, fields).alert

    def _absorb(self, spell: Spell, row: int) -> Iterator[Alert]:
        """Fold in the other alerts that this one explains."""
        for other in self._live():
            alert = other.alert
            is_explained = (
                alert.node in (spell.alert.node, *spell.alert.effects) and alert.kind in _GUESSED
            )
            if (
                other is not spell
                and is_explained
                and alert.state == OPEN
                and spell.began_with(alert.changed_at, alert.row)
            ):
                spell.sources += other.sources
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


def _reaches(alert: Alert, name: str, design: Design, is_drifting: bool) -> bool:
    """Whether an alert's cause could move the table of a column."""
    culprit, node = design.columns[alert.node], design.columns[name]
    tables = [culprit] if alert.kind in (MECHANISM, MISFIT) else design.families_of(culprit)
    # Under arrows that point the wrong way, one change moves the neighbours' tables too.
    may_point_wrong = is_drifting or design.is_learned
    return node in tables or (may_point_wrong and name in design.neighbours(culprit))
