"""Work out an open alert's cause again, from more rows."""

from collections.abc import Iterator
from dataclasses import replace

from prequent.alerts.alert import MERGED, OPEN, Alert
from prequent.alerts.framing import frame
from prequent.alerts.spell import Spell
from prequent.alerts.tracker import LOOKS, Tracker
from prequent.diagnosis import numbers, values
from prequent.diagnosis.cause import Cause
from prequent.diagnosis.onset import redate
from prequent.diagnosis.verdict import explain
from prequent.encoding.recent import Recent
from prequent.monitors.finding import NEW_VALUE, Finding

_MOST_FURTHER = 2
_TIMELY_ROWS = LOOKS[1] + LOOKS[2]
"""After an alert opens, for a number that began with it to get an alert of its own."""


def look(tracker: Tracker, spell: Spell, recent: Recent, row: int) -> Iterator[Alert]:
    alert, design = spell.alert, recent.design
    is_over = spell.course.evidence > tracker.sure and not spell.amid_wander
    others = [other for other in tracker.spells if other.alert.incident != alert.incident]
    windows = frame(recent, others, alert.changed_at, row, spell.course.end if is_over else None)
    if alert.kind == NEW_VALUE:
        finding = Finding(
            row, design.columns[alert.node], NEW_VALUE, alert.changed_at, alert.support
        )
        if cause := values.new_values(windows, finding):
            yield from tracker.adopt(spell, replace(cause, effects=alert.effects), recent, row)
    if not spell.is_guess:
        return
    # If it comes to changed tables, the alert stays with the column that it has been naming.
    spell.sources.sort(key=lambda name: name != alert.node)
    causes = explain(windows, tracker.fits, spell.sources, spell.amid_wander, tracker.sure)
    if not causes:
        return
    first, *further = sorted(causes, key=lambda cause: cause.node != alert.node)
    told = {each.alert.node for each in tracker.open_spells()}
    is_late = row - alert.row > _TIMELY_ROWS
    untold = {c.node for c in further} & tracker.number_names - told - spell.later_onsets.keys()
    if is_late and untold:
        first = replace(first, effects=tuple(sorted({*first.effects, *untold})))
    is_same = (first.node, first.kind) == (alert.node, alert.kind)
    is_table = design.columns[first.node] not in design.number_nodes
    # Too few recent rows may have come before it to better the first account.
    is_ill_founded = is_same and 4 * windows.rows_after > windows.split
    if not (is_table and (is_ill_founded or first.support < min(alert.support, tracker.sure / 2))):
        yield from _redated(tracker, spell, first, recent, row)
    elif is_same and not spell.symptom:
        tracker.watch(spell, first.symptom, recent, alert.changed_at, row)
    yield from _take_further(tracker, spell, further, recent, row)
    yield from absorb(tracker, spell, row)


def _redated(
    tracker: Tracker, spell: Spell, cause: Cause, recent: Recent, row: int
) -> Iterator[Alert]:
    """Adopt a cause. A table's first date may have come from a neighbour's, and be too early."""
    onset = spell.alert.changed_at
    if cause.symptom and cause.node not in tracker.number_names:
        onset = min(redate(recent, cause.symptom, onset, row, False), spell.alert.row)
    if onset > spell.alert.changed_at:
        others = [other for other in tracker.spells if other is not spell]
        windows = frame(recent, others, onset, row)
        causes = explain(windows, tracker.fits, spell.sources, spell.amid_wander, tracker.sure)
        for later in causes[:1]:
            if later.node == cause.node:
                yield from tracker.adopt(spell, later, recent, row, onset)
                return
    yield from tracker.adopt(spell, cause, recent, row)


def _take_further(
    tracker: Tracker, lead: Spell, causes: list[Cause], recent: Recent, row: int
) -> Iterator[Alert]:
    kin = {s.alert.node: s for s in tracker.live() if s.alert.incident == lead.alert.incident}
    named = {spell.alert.node for spell in tracker.spells if spell.lead == lead.alert.id}
    # Too few rows cannot tell causes apart, and one that began with the first has had its page.
    is_timely, onsets = LOOKS[1] <= row - lead.alert.row <= _TIMELY_ROWS, lead.later_onsets
    for cause in causes:
        if cause.node in onsets:
            cause = _from_own_onset(tracker, cause, onsets[cause.node], recent, row)
        may_open = is_timely or cause.node in onsets or cause.node not in tracker.number_names
        if spell := kin.get(cause.node):
            if spell.lead == lead.alert.id and spell.alert.state == OPEN:
                yield from tracker.adopt(spell, cause, recent, row)
        elif may_open and cause.node in set(lead.sources) - named and len(named) < _MOST_FURTHER:
            named.add(cause.node)
            node = recent.design.columns[cause.node]
            onset = onsets.get(cause.node, lead.alert.changed_at)
            finding = Finding(row, node, cause.kind, onset, cause.support)
            spell = tracker.open(finding, recent, cause)
            spell.lead = lead.alert.id
            spell.alert = replace(spell.alert, incident=lead.alert.incident)
            yield spell.alert
    for spell in tracker.open_spells():
        if spell.lead == lead.alert.id and all(spell.alert.node != c.node for c in causes):
            yield from spell.revise(row, state=MERGED)


def _from_own_onset(tracker: Tracker, cause: Cause, onset: int, recent: Recent, row: int) -> Cause:
    windows = frame(recent, [], onset, row)
    if not windows.split:
        return cause
    own = numbers.change_in(windows, tracker.fits.of(windows), cause.node, tracker.sure)
    return replace(own, support=cause.support) if own else cause


def absorb(tracker: Tracker, spell: Spell, row: int) -> Iterator[Alert]:
    """Fold in the other alerts that this one explains."""
    for other in tracker.open_spells():
        alert = other.alert
        is_explained = other.is_guess and alert.node in (spell.alert.node, *spell.alert.effects)
        is_rival = other is not spell and other.lead != spell.alert.id
        if is_rival and is_explained and spell.began_with(alert.changed_at, alert.row):
            spell.sources += other.sources
            yield from other.revise(row, state=MERGED)
