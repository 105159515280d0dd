"""A model's alerts: one for each spell of change, on the column that is to blame."""

import copy
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from prequent.alerts import harm
from prequent.alerts.alert import MERGED, OPEN, Alert
from prequent.alerts.bar import Bar
from prequent.alerts.course import LONGEST_QUIET, SHORTEST_QUIET, Course
from prequent.alerts.routines import Move
from prequent.alerts.spell import Spell, Suspect
from prequent.diagnosis.cause import Cause
from prequent.diagnosis.symptom import Symptom
from prequent.diagnosis.usual import Fits
from prequent.encoding.design import Design
from prequent.encoding.recent import Recent
from prequent.monitors.fields.matter import CROWDED, NEW
from prequent.monitors.finding import Finding
from prequent.options import Metric
from prequent.state.component import Component, Match
from prequent.state.fields import Count, Field, Value, require

LOOKS = (2, 8, 25, 100, 400)
"""So many rows after an alert opens, its cause and size are worked out again."""
REMEMBERED = 10_000


class Tracker(Component):
    def __init__(self, design: Design, threshold: float, metrics: Sequence[str] = ()) -> None:
        self.design, self.sure = design, math.log(threshold)
        self.metrics = [Metric.of(text, design.columns) for text in metrics]
        self.spells: list[Spell] = []
        self.suspects: list[Suspect] = []
        """Findings that may only be a recovery, or the calendar. They wait for more rows."""
        self.last_id = 0
        self.bars: tuple[Bar, ...] = ()
        self.moves: tuple[Move, ...] = ()
        self.watches_fields = False
        """Whether a field that vanishes will get an alert of its own. The model sets it."""
        self.untold: list[Alert] = []
        """Alerts that only a replay found. They are raised with the next rows."""
        self.fits = Fits()

    def fields(self) -> dict[str, Field]:
        return {
            "spells": Value(self, "spells", list[Spell]),
            "suspects": Value(self, "suspects", list[Suspect]),
            "last_id": Value(self, "last_id", Count),
            "bars": Value(self, "bars", tuple[Bar, ...]),
            "moves": Value(self, "moves", tuple[Move, ...]),
        }

    def validate(self, rows: int) -> None:
        names = {suspect.name for suspect in self.suspects}
        marks = [0, *(row for each in self.suspects for row in (each.onset, each.seen_at))]
        for spell in self.spells:
            alert, course = spell.alert, spell.course
            marks += [spell.seen_at, alert.row, alert.changed_at, spell.gone_at or 0]
            marks += [course.followed_to, course.end, max([*spell.looks, LOOKS[-1]]) - LOOKS[-1]]
            marks += spell.later_onsets.values()
            require(spell.later_onsets.keys() <= self.number_names, "an alert names no number")
            if spell.gone_at is None or spell.looks:
                names.update(spell.sources)
                if spell.is_of_rows:
                    names.add(alert.node)
        require(0 <= min(marks) <= max(marks) <= rows, "it refers to rows that it has not seen")
        require(names <= self.design.columns.keys(), "an alert names a column that it lacks")

    def copy(self) -> "Tracker":
        clone = copy.copy(self)
        clone.spells, clone.untold = copy.deepcopy(self.spells), list(self.untold)
        clone.suspects = list(self.suspects)
        return clone

    def roll_back(self, past: "Tracker", present: "Tracker") -> None:
        """No alert is taken back."""

    def keep_account(self, earlier: "Tracker", match: Match) -> None:
        self.go_on_from(earlier.spells, earlier.last_id)
        self.untold, self.bars = earlier.untold, earlier.bars
        self.moves = tuple(move for move in earlier.moves if move.name in self.design.columns)
        self.suspects = [each for each in earlier.suspects if each.name in self.design.columns]

    def go_on_from(self, spells: list[Spell], last_id: int) -> None:
        self.spells, self.last_id = spells, last_id
        for spell in spells:
            spell.keep_to(self.design)

    @property
    def number_names(self) -> set[str]:
        return {self.design.coders[node].name for node in self.design.number_nodes}

    def take_untold(self) -> list[Alert]:
        untold, self.untold = self.untold, []
        return untold

    def live(self) -> list[Spell]:
        return [s for s in self.spells if s.alert.state != MERGED and s.gone_at is None]

    def open_spells(self) -> list[Spell]:
        return [spell for spell in self.spells if spell.alert.state == OPEN]

    def open(self, finding: Finding, recent: Recent, cause: Cause) -> Spell:
        self.last_id += 1
        row, changed_at = finding.row, finding.onset
        cause = replace(cause, size=harm.size_of(cause, self.metrics, recent, changed_at, row))
        faults = (spell for spell in self.live() if spell.matter not in (NEW, CROWDED))
        kin = (spell.alert.incident for spell in faults if spell.began_with(changed_at, row))
        alert = Alert(
            **_fields(cause),
            **_dates(recent, changed_at, row),
            id=self.last_id,
            row=row,
            evidence=finding.evidence,
            incident=next(kin, self.last_id),
            revised_at=row,
            time=recent.time(row, row),
            utc_offset_seconds=recent.utc_offset(row, row),
        )
        self.spells.append(spell := Spell(alert, row, amid_wander=finding.amid_wander))
        self.watch(spell, cause.symptom, recent, spell.alert.changed_at, row)
        return spell

    def adopt(
        self, spell: Spell, cause: Cause, recent: Recent, row: int, onset: int | None = None
    ) -> Iterator[Alert]:
        start = spell.alert.changed_at if onset is None else onset
        cause = replace(cause, size=harm.size_of(cause, self.metrics, recent, start, row))
        dates = {} if onset is None else _dates(recent, onset, row)
        yield from spell.revise(row, **_fields(cause), **dates)
        self.watch(spell, cause.symptom, recent, spell.alert.changed_at, row)

    def watch(
        self, spell: Spell, symptom: Symptom | None, recent: Recent, start: int, row: int
    ) -> None:
        """Count a symptom from `start`. Only rows after `row` can settle the alert."""
        start, overdue = max(start, recent.earliest(row)), spell.course.overdue
        quiet = LONGEST_QUIET if spell.amid_wander else SHORTEST_QUIET
        spell.symptom = symptom
        spell.course = Course(
            end=start, followed_to=start, least_quiet=quiet, found_at=spell.alert.row
        )
        began = (spell.alert.changed_at, math.inf)
        spell.course.follow(spell.symptom, recent, row + 1, began, math.inf, seen_from=row)
        spell.course.followed_to, spell.course.overdue = row + 1, overdue
        if symptom:
            spell.course.take_in_later_rows(symptom.usual_chance)
        spell.course.note_rate()


def _dates(recent: Recent, onset: int, row: int) -> dict[str, Any]:
    return {
        "changed_at": onset,
        "changed_time": recent.time(onset, row),
        "changed_utc_offset_seconds": recent.utc_offset(onset, row),
    }


def _fields(cause: Cause) -> dict[str, Any]:
    return {name: value for name, value in vars(cause).items() if name != "symptom"}
