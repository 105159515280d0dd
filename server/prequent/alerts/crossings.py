"""A mechanism's crossing, whose cause is still to be found: another alert's, or a new one."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from prequent.alerts.alert import OPEN, Alert
from prequent.alerts.framing import frame
from prequent.alerts.outside import shows_outside
from prequent.alerts.revising import absorb, look
from prequent.alerts.spell import Spell
from prequent.alerts.tracker import LOOKS, Tracker
from prequent.diagnosis import calendar
from prequent.diagnosis.cause import Cause
from prequent.diagnosis.onset import redate, reference_of
from prequent.diagnosis.tables import change_between
from prequent.diagnosis.verdict import FEWEST_ROWS_BEFORE, explain, table_cause
from prequent.diagnosis.windows import Windows
from prequent.encoding.design import Design
from prequent.encoding.recent import Recent
from prequent.monitors.finding import (
    MECHANISM,
    MISFIT,
    MISSING,
    REPEATS,
    STUCK,
    Finding,
)

_BORNE_OUT = (0.75, 2.0)
"""The share of what is sure, for a column with no open alert and for one that has one."""
_NOT_BACK = 4.0
"""The log Bayes factor by which a table differs from what it was before a fault."""
_FURTHER_STEP = LOOKS[-1]
"""A slow change that is dated sooner after an open alert's is that one, seen by another test."""
_SPREADS_WITHIN = 128
"""A fault may take so many rows to reach the other numbers."""


def take(tracker: Tracker, finding: Finding, recent: Recent, windows: Windows) -> Iterator[Alert]:
    """A mechanism's crossing: an effect of another alert, or a new one."""
    design, row, onset = recent.design, finding.row, finding.onset
    name, is_number = recent.graph.names[finding.node], finding.node in design.number_nodes
    row_spells = [spell for spell in tracker.live() if spell.is_of_rows]
    for spell in row_spells:
        if is_number and _spreads_to_numbers(spell, finding, design):
            join(tracker, spell, finding, recent)
            return
        if spell.began_with(onset, row) and _reaches(spell, finding, design):
            yield from spell.add_effect(name, row)
            return
    cause = _first_account(tracker, finding, recent, windows)
    if cause and cause.symptom and (is_number or finding.reference is not None):
        onset = redate(recent, cause.symptom, onset, row, is_number)
        ends = (s.likely_end for s in tracker.live() if {name, cause.node} & s.columns)
        if any(end is not None and onset < end <= finding.onset for end in ends):
            onset = finding.onset  # the earlier rows with its symptom were a fault that is over
    if onset != finding.onset:
        finding, windows = replace(finding, onset=onset), frame(recent, tracker.spells, onset, row)
        cause = _first_account(tracker, finding, recent, windows)
    # A slow bet may only have beaten a stale fit, so a fresh one must bear it out.
    is_slow = is_number and (row - onset > LOOKS[2] or bool(tracker.open_spells()))
    is_stale = row - onset > LOOKS[2] and any(name in s.columns for s in tracker.open_spells())
    is_slow &= not finding.amid_wander and (finding.reference is None or is_stale)
    if not cause or (is_slow and cause.support < _BORNE_OUT[is_stale] * tracker.sure):
        return
    if row - onset >= LOOKS[1] and _is_one_wild_value(cause, windows):
        return
    starts = (s.alert.changed_at for s in tracker.open_spells() if s.alert.node == cause.node)
    if is_stale and any(0 < onset - start < _FURTHER_STEP for start in starts):
        return
    if calendar.only_moved_on(windows, design.columns[cause.node]):
        return
    # A neighbour's table may be the first to show what the periods have told already.
    told = [spell for spell in tracker.open_spells() if spell.fault and cause.node in spell.columns]
    on_cause = replace(finding, node=design.columns[cause.node])
    if told and cause.node != name and not shows_outside(tracker, told, on_cause, recent):
        return
    for spell in row_spells:
        # A neighbour's first crossing is faint, so its date counts for less than its verdict.
        is_first = row - finding.gap < spell.alert.changed_at and finding.reference is not None
        is_late_effect = spell.alert.state == OPEN and name != cause.node
        is_late_effect &= is_first or spell.alert.kind == STUCK
        if spell.alert.node == cause.node and (is_late_effect or spell.began_with(onset, row)):
            yield from spell.add_effect(name, row)
            if spell.alert.state == OPEN:
                yield from look(tracker, spell, recent, row)
            return
    spell = tracker.open(finding, recent, cause)
    spell.sources, spell.looks = [name], [row + later for later in LOOKS]
    yield spell.alert
    yield from absorb(tracker, spell, row)


def _is_one_wild_value(cause: Cause, windows: Windows) -> bool:
    """It wins most of a slow bet, and a heavy tail's ordinary rows may then bring the rest."""
    design = windows.design
    if not cause.symptom or design.columns[cause.node] not in design.number_nodes:
        return False
    answers = cause.symptom.read(design, windows.rows, windows.previous)
    return bool(np.count_nonzero(answers[windows.split :] == 1) == 1)


def join(tracker: Tracker, spell: Spell, finding: Finding, recent: Recent) -> None:
    """A number's finding may be a further cause, so it brings a look."""
    name = recent.graph.names[finding.node]
    lead = next((each for each in tracker.live() if each.alert.id == spell.lead), spell)
    spell.seen_at = lead.seen_at = finding.row
    if name in lead.sources or lead.fault or lead.alert.kind == REPEATS:
        return
    lead.sources.append(name)
    is_look_near = bool(lead.looks) and lead.looks[0] <= finding.row + LOOKS[2]
    if name in tracker.number_names and lead.alert.state == OPEN and lead.is_guess:
        lead.looks = lead.looks if is_look_near else [finding.row + LOOKS[1], *lead.looks]
        if finding.onset > lead.alert.row + LOOKS[2]:
            lead.later_onsets[name] = finding.onset


def is_apart(spell: Spell, finding: Finding, recent: Recent) -> bool:
    """Whether a table that moved as a fault ended has a fault of its own, and did not move back."""
    design, node, row = recent.design, finding.node, finding.row
    is_involved = design.coders[node].name in spell.columns
    if is_involved or finding.amid_wander or node in design.number_nodes:
        return False
    start, changed_at = recent.earliest(row), spell.alert.changed_at
    if changed_at < start + FEWEST_ROWS_BEFORE:
        return not _reaches(spell, finding, design)
    windows = frame(recent, [], changed_at, row, most_rows=row).from_row(finding.onset - start)
    return change_between(*windows.counts(node, list(design.graph.parents[node]))) > _NOT_BACK


def _first_account(
    tracker: Tracker, finding: Finding, recent: Recent, windows: Windows
) -> Cause | None:
    design, node = recent.design, finding.node
    name = design.coders[node].name
    causes = explain(windows, tracker.fits, [name], finding.amid_wander, tracker.sure)
    cause = causes[0] if causes else None
    is_own_table = not cause or (cause.node, cause.kind, cause.effects) == (name, MECHANISM, ())
    if not is_own_table or (finding.is_dated and not finding.amid_wander):
        return cause
    if cause and (node in design.number_nodes or finding.amid_wander):
        return cause
    # The reference has seen more rows from before the change, so its account is the better one.
    after = recent.counts(node, max(finding.onset, recent.earliest(finding.row)), finding.row + 1)
    before = (reference_of(recent, finding) - after - 1 / design.graph.sizes[node]).round()
    parents = list(design.graph.parents[node])
    own = table_cause(design, node, parents, before.clip(min=0), after, windows.when)
    return own and replace(own, support=cause.support if cause else finding.evidence)


def _spreads_to_numbers(spell: Spell, finding: Finding, design: Design) -> bool:
    """Any number may rest on any other, so those that move together have one diagnosis."""
    alert, numbers = spell.alert, (design.coders[node].name for node in design.number_nodes)
    if spell.lead or not spell.is_guess or set(spell.sources).isdisjoint(numbers):
        return False
    is_spreading = alert.state == OPEN and finding.onset <= spell.course.end + LOOKS[1]
    is_spreading &= 0 <= finding.onset - alert.changed_at <= _SPREADS_WITHIN
    return is_spreading or spell.began_with(finding.onset, finding.row)


def _reaches(spell: Spell, finding: Finding, design: Design) -> bool:
    """Whether an alert's cause could move the table of a column."""
    if not design.has_graph and finding.node not in design.number_nodes:
        return spell.alert.state == OPEN and spell.alert.kind != MISSING
    culprit, name = design.columns[spell.alert.node], design.coders[finding.node].name
    is_mechanism = spell.is_guess or spell.alert.kind == MISFIT
    is_mechanism &= spell.alert.kind != "recording" and culprit not in design.number_nodes
    tables = [culprit] if is_mechanism else design.families_of(culprit)
    # Under arrows that point the wrong way, one change moves the neighbours' tables too.
    may_point_wrong = finding.amid_wander or design.is_learned
    return finding.node in tables or (may_point_wrong and name in design.neighbours(culprit))
