"""Settle an alert as a person decided, and hold back the like of those that they dismissed.

A held alert is followed as any other, under an id below zero. It is told, with the next id, once it
is stronger, larger or longer than its bar.

One that is dismissed while open is held too, or the end of its change would be taken for another.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from prequent.alerts.alert import DISMISSED, OPEN, SETTLED, Alert
from prequent.alerts.bar import Bar
from prequent.alerts.spell import Spell
from prequent.alerts.tracker import Tracker
from prequent.clock.clock import Clock

_MOST_BARS = 1_000


@dataclass(frozen=True)
class Ruling:
    alert: Alert
    """As it stood. The tracker may have forgotten it."""
    outcome: str

    def revision(self, row: int) -> Alert:
        alert = replace(self.alert, state=SETTLED, outcome=self.outcome)
        return replace(alert, revised_at=max(row, alert.revised_at), revision=alert.revision + 1)


def rule(tracker: Tracker, clock: Clock | None, ruling: Ruling, row: int) -> None:
    alert = ruling.alert
    for spell in tracker.spells:
        if spell.alert.id != alert.id:
            continue
        is_open = spell.alert.state == OPEN
        # A warm-up has no clock here. Its spells are not stored, so they could not stay held.
        if clock and is_open and ruling.outcome == DISMISSED and not spell.matter:
            spell.alert = replace(spell.alert, outcome=DISMISSED)
            _hold(tracker, spell)
            break
        if clock and spell.fault and is_open:
            clock.take_as_usual(spell.fault.start, {alert.node, *alert.effects})
        spell.alert, spell.looks = ruling.revision(row), []
    if ruling.outcome == DISMISSED:
        if alert.state == OPEN:
            end = row, clock.standing.reached if clock and clock.keeps_time else None
        else:
            end = alert.ended_at or alert.revised_at, alert.ended_time
        tracker.bars = (*tracker.bars, Bar.after(alert, *end))[-_MOST_BARS:]


def screened(tracker: Tracker, revisions: Iterable[Alert]) -> Iterator[Alert]:
    """Those to tell. It renumbers the tracker's alerts, so it must take each as it is made."""
    for alert in revisions:
        spell = next((each for each in tracker.spells if each.alert.id == alert.id), None)
        if not (spell and tracker.bars):
            yield alert
        elif spell.is_held:
            if alert.state == OPEN and not _bars(tracker, spell):
                yield release(tracker, spell, alert.revised_at)
        elif _has_just_opened(tracker, spell) and _bars(tracker, spell):
            tracker.last_id -= 1
            _hold(tracker, spell)
        else:
            if alert.incident < 0:
                spell.alert = replace(spell.alert, incident=alert.id)
            yield spell.alert


def first_outlasting(tracker: Tracker) -> tuple[float, Spell | None]:
    """The held alert that will be the first to outlast its bars, and the row at which it does."""
    ends = (
        (
            max((spell.alert.changed_at + bar.rows for bar in _bars(tracker, spell)), default=0),
            spell,
        )
        for spell in tracker.open_spells()
        if spell.is_held and not _was_dismissed(spell)
        if not (spell.fault and spell.fault.is_of_all_volume)
    )
    return min(ends, key=lambda end: end[0], default=(math.inf, None))


def release_silences(tracker: Tracker, time: float, row: int) -> Iterator[Alert]:
    """A change in the number of rows is not measured in rows."""
    for spell in tracker.open_spells():
        if spell.is_held and (fault := spell.fault) and fault.is_of_all_volume:
            if _was_dismissed(spell) and not fault.is_silence:
                continue
            longest = max((bar.seconds for bar in _bars(tracker, spell)), default=0.0)
            if time > fault.start + longest:
                yield release(tracker, spell, row)


def release(tracker: Tracker, spell: Spell, row: int) -> Alert:
    tracker.last_id += 1
    spell.was_held = True
    _renumber(tracker, spell, tracker.last_id)
    alert = spell.alert
    incident = alert.incident if alert.incident > 0 else alert.id
    row = max(row, alert.row)
    spell.alert = replace(alert, incident=incident, revision=0, revised_at=row, outcome="")
    return spell.alert


def _has_just_opened(tracker: Tracker, spell: Spell) -> bool:
    return spell.alert.id == tracker.last_id and not (spell.alert.revision or spell.was_held)


def _was_dismissed(spell: Spell) -> bool:
    return spell.alert.outcome == DISMISSED


def _bars(tracker: Tracker, spell: Spell) -> list[Bar]:
    alert = spell.alert
    if _was_dismissed(spell):  # more evidence, or a narrower slice, is no news of it
        return [bar for bar in tracker.bars if bar.node == alert.node and alert.size <= bar.size]
    return [bar for bar in tracker.bars if bar.holds_back(alert)]


def _hold(tracker: Tracker, spell: Spell) -> None:
    _renumber(tracker, spell, min(0, *(each.alert.id for each in tracker.spells)) - 1)


def _renumber(tracker: Tracker, spell: Spell, new_id: int) -> None:
    alert = spell.alert
    incident = new_id if alert.incident == alert.id else alert.incident
    spell.alert = replace(alert, id=new_id, incident=incident)
    tracker.spells = sorted(tracker.spells, key=lambda each: each.alert.id)
