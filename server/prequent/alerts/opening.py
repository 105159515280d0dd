"""Decide what a finding is: more of an open alert, the end of one, or a new one.

One that passes every test here goes on to `crossings` or to `told`, which open the alerts.
"""

import math
from collections.abc import Container, Iterator
from dataclasses import replace

from prequent.alerts import crossings, excusing, told
from prequent.alerts.alert import OPEN, Alert
from prequent.alerts.ending import settle
from prequent.alerts.framing import frame
from prequent.alerts.outside import shows_outside
from prequent.alerts.routines import Move
from prequent.alerts.spell import Spell, Suspect
from prequent.alerts.tracker import LOOKS, Tracker
from prequent.clock.clock import Clock
from prequent.diagnosis import calendar, numbers, values
from prequent.diagnosis.onset import date
from prequent.diagnosis.windows import Windows
from prequent.encoding.recent import Recent
from prequent.monitors.finding import (
    HABIT,
    LINK,
    MECHANISM,
    MISFIT,
    MISSING,
    REPEATS,
    STUCK,
    VOLUME,
    Finding,
)

_SEEN_IN_PERIODS = (MECHANISM, MISSING, LINK)
_GROSS = 5.0


def take(
    tracker: Tracker, clock: Clock, finding: Finding, recent: Recent, found_at: int | None = None
) -> Iterator[Alert]:
    """`found_at` is the row at which a finding that has waited first came."""
    if finding.has_ended:
        yield from _take_end(tracker, finding, recent)
    elif finding.kind == REPEATS:
        yield from told.take_repeats(tracker, finding, recent)
    elif finding.kind == VOLUME:
        if not clock.keeps_time:
            yield from told.take_pause(tracker, finding, recent)
    else:
        yield from _take_change(tracker, clock, finding, recent, found_at)


def _take_end(tracker: Tracker, finding: Finding, recent: Recent) -> Iterator[Alert]:
    name = finding.effects[0] if finding.kind == REPEATS else recent.graph.names[finding.node]
    end = None if finding.is_accepted else finding.onset
    for spell in tracker.open_spells():
        kind = HABIT if spell.is_of_habit else spell.alert.kind
        if (spell.alert.node, kind) == (name, finding.kind):
            yield from settle(tracker, spell, recent, finding.row, end)


def _take_change(
    tracker: Tracker, clock: Clock, finding: Finding, recent: Recent, found_at: int | None
) -> Iterator[Alert]:
    name, row = recent.graph.names[finding.node], finding.row
    is_left_to_periods = (clock.wanders or clock.expects_a_stir) and clock.measures(name)
    is_left_to_periods &= finding.kind in _SEEN_IN_PERIODS
    is_sudden = finding.is_dated and not finding.amid_wander and name in tracker.number_names
    is_sudden &= row - finding.onset <= LOOKS[2]
    is_mix = name in clock.options.dimensions and finding.kind not in (MISSING, STUCK)
    if is_mix or (is_left_to_periods and not is_sudden):
        return
    if finding.kind == MECHANISM and found_at is None and _keeps_routine(tracker, finding, recent):
        return
    if _is_crossing(finding):
        finding = replace(finding, onset=date(recent, finding))
    if excusing.is_explained(tracker, finding, recent):
        return
    if excusing.must_wait(tracker, finding, recent, found_at):
        return
    suspect = Suspect.of(name, finding, found_at or row)
    if _is_held_back(tracker, finding, recent, suspect):
        return
    windows = frame(recent, tracker.spells, finding.onset, row)
    may_be_calendar = finding.kind not in (MISSING, STUCK, MISFIT)
    if may_be_calendar and calendar.only_moved_on(windows, finding.node):
        if row - finding.onset < LOOKS[3]:  # too soon to tell whether it still comes in runs
            tracker.suspects.append(suspect)
        return
    # Periods would blur a short, huge fault. Any other must be larger than their wander.
    if is_left_to_periods and not _is_gross(tracker, finding, windows):
        if found_at is None:
            tracker.suspects.append(suspect)
        return
    if finding.kind == MECHANISM:
        yield from crossings.take(tracker, finding, recent, windows)
    elif finding.kind in (LINK, HABIT):
        yield from told.take_link_or_habit(tracker, finding, recent, windows)
    elif cause := values.explain(windows, finding):
        yield from told.take(tracker, finding, recent, cause)


def _keeps_routine(tracker: Tracker, finding: Finding, recent: Recent) -> bool:
    if not (move := Move.of(finding, recent)):
        return False
    is_routine, tracker.moves = move.is_routine(tracker.moves), move.added_to(tracker.moves)
    return is_routine


def _is_held_back(tracker: Tracker, finding: Finding, recent: Recent, suspect: Suspect) -> bool:
    """Whether it is, or may be, part of another alert. It then joins that, waits or is dropped."""
    name, first = suspect.name, replace(finding, row=suspect.found_at)
    ending = [spell for spell in tracker.live() if spell.ends_with(name, first)]
    if ending and not all(crossings.is_apart(spell, finding, recent) for spell in ending):
        if finding.is_dated and all(spell.alert.state == OPEN for spell in ending):
            tracker.suspects.append(suspect)
        return True
    neighbours = recent.design.neighbours(finding.node)
    covering = [spell for spell in tracker.live() if _covers(spell, name, neighbours, finding)]
    if covering and not shows_outside(tracker, covering, finding, recent):
        crossings.join(tracker, covering[0], finding, recent)
        return True
    is_hasty = finding.kind == MECHANISM and not finding.is_dated
    is_hasty &= finding.row - finding.onset < LOOKS[1]
    near = {name, *neighbours} if is_hasty else set()
    if any(s.columns & near and s.course.evidence > 0 for s in tracker.open_spells()):
        tracker.suspects.append(suspect)  # too few rows have come to show a recovery
        return True
    return False


def _covers(spell: Spell, name: str, neighbours: Container[str], finding: Finding) -> bool:
    if not _is_crossing(finding):
        return bool(spell.fault) and finding.kind == MISSING and spell.covers(name, finding)
    may_follow = spell.fault and spell.alert.node in neighbours
    return spell.covers(spell.alert.node if may_follow else name, finding)


def _is_crossing(finding: Finding) -> bool:
    return finding.kind == MECHANISM or finding.gap < math.inf


def _is_gross(tracker: Tracker, finding: Finding, windows: Windows) -> bool:
    causes = numbers.explain(windows, tracker.fits.of(windows), [finding.node], tracker.sure)
    return bool(causes) and causes[0].support >= _GROSS * tracker.sure
