"""Decide what a finding is: more of an open alert, the end of one, or a new one."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from prequent.alerts import excusing
from prequent.alerts.alert import MERGED, OPEN, Alert
from prequent.alerts.ending import settle
from prequent.alerts.framing import frame
from prequent.alerts.outside import shows_outside
from prequent.alerts.revising import absorb, look
from prequent.alerts.spell import Spell, Suspect
from prequent.alerts.tracker import LOOKS, Tracker
from prequent.clock.clock import Clock
from prequent.clock.periods import DAY, HOUR
from prequent.diagnosis import calendar, numbers, sentences, values
from prequent.diagnosis.cause import Cause
from prequent.diagnosis.onset import date, redate, reference_of
from prequent.diagnosis.tables import change_between
from prequent.diagnosis.verdict import FEWEST_ROWS_BEFORE, explain, table_cause
from prequent.diagnosis.windows import Windows
from prequent.encoding.design import Design
from prequent.encoding.recent import Recent
from prequent.monitors.finding import (
    HABIT,
    LINK,
    MECHANISM,
    MISFIT,
    MISSING,
    NEW_VALUE,
    REPEATS,
    STUCK,
    VOLUME,
    Finding,
)

_SEEN_IN_PERIODS = (MECHANISM, MISSING, LINK)
_GROSS = 5.0
_BORNE_OUT = (0.75, 2.0)
"""The share of what is sure, for a column with no open alert and for one that has one."""
_NOT_BACK = 4.0
"""The log Bayes factor by which a table differs from what it was before a fault."""
_FURTHER_STEP = LOOKS[-1]
"""A slow change that is dated sooner after an open alert's is that one, seen by another test."""
_SPREADS_WITHIN = 128
"""A fault may take so many rows to reach the other numbers."""


def take(
    tracker: Tracker, clock: Clock, finding: Finding, recent: Recent, found_at: int | None = None
) -> Iterator[Alert]:
    """`found_at` is the row at which a finding that has waited first came."""
    name, row = recent.graph.names[finding.node], finding.row
    name = finding.effects[0] if finding.kind == REPEATS else name
    if finding.has_ended:
        end = None if finding.is_accepted else finding.onset
        for spell in tracker.open_spells():
            if (spell.alert.node, HABIT if spell.is_of_habit else spell.alert.kind) == (
                name,
                finding.kind,
            ):
                yield from settle(tracker, spell, recent, row, end)
        return
    if finding.kind == REPEATS:
        yield from _take_repeats(tracker, finding, recent)
        return
    if finding.kind == VOLUME:
        yield from () if clock.keeps_time else _take_pause(tracker, finding, recent)
        return
    is_left_to_periods = (clock.wanders or clock.expects_a_stir) and clock.measures(name)
    is_left_to_periods &= finding.kind in _SEEN_IN_PERIODS
    is_sudden = finding.is_dated and not finding.amid_wander and name in tracker.number_names
    is_sudden &= row - finding.onset <= LOOKS[2]
    is_mix = name in clock.options.dimensions and finding.kind not in (MISSING, STUCK)
    if is_mix or (is_left_to_periods and not is_sudden):
        return
    is_crossing = finding.kind == MECHANISM or finding.gap < math.inf
    finding = replace(finding, onset=date(recent, finding)) if is_crossing else finding
    if excusing.is_explained(tracker, finding, recent):
        return
    if excusing.must_wait(tracker, finding, recent, found_at):
        return
    first = replace(finding, row=found_at or row)
    suspect = Suspect(name, finding.onset, finding.evidence, finding.amid_wander, first.row, row)
    ending = [spell for spell in tracker.live() if spell.ends_with(name, first)]
    if ending and not all(_is_apart(spell, finding, recent) for spell in ending):
        if finding.is_dated and all(spell.alert.state == OPEN for spell in ending):
            tracker.suspects.append(suspect)
        return
    neighbours = recent.design.neighbours(finding.node)
    covering = []
    for spell in tracker.live():
        may_follow = spell.fault and is_crossing and spell.alert.node in neighbours
        may_be_more = is_crossing or (spell.fault and finding.kind == MISSING)
        if may_be_more and spell.covers(spell.alert.node if may_follow else name, finding):
            covering.append(spell)
    if covering and not shows_outside(tracker, covering, finding, recent):
        _join(tracker, covering[0], finding, recent)
        return
    is_hasty = finding.kind == MECHANISM and not finding.is_dated and row - finding.onset < LOOKS[1]
    near = {name, *neighbours} if is_hasty else set()
    if any(s.columns & near and s.course.evidence > 0 for s in tracker.open_spells()):
        tracker.suspects.append(suspect)  # too few rows have come to show a recovery
        return
    windows = frame(recent, tracker.spells, finding.onset, row)
    may_be_calendar = finding.kind not in (MISSING, STUCK, MISFIT)
    if may_be_calendar and calendar.only_moved_on(windows, finding.node):
        if row - finding.onset < LOOKS[3]:  # too soon to tell whether it still comes in runs
            tracker.suspects.append(suspect)
        return
    if is_left_to_periods:
        # Periods would blur a short, huge fault. Any other must be larger than their wander.
        causes = numbers.explain(windows, [finding.node], tracker.sure)
        if not causes or causes[0].support < _GROSS * tracker.sure:
            tracker.suspects += [suspect] * (found_at is None)
            return
    if finding.kind == MECHANISM:
        yield from _take_crossing(tracker, finding, recent, windows)
    elif finding.kind in (LINK, HABIT):
        # Any other change may bring two columns together, or make an hour unusual.
        is_alone = not any(_accounts_for(spell, name, finding) for spell in tracker.live())
        if is_alone and (cause := values.explain(windows, finding)):
            spell = tracker.open(finding, recent, cause)
            spell.is_of_habit = finding.kind == HABIT
            yield spell.alert
    elif cause := values.explain(windows, finding):
        yield from _take_told(tracker, finding, recent, cause)


def _accounts_for(spell: Spell, name: str, finding: Finding) -> bool:
    if finding.kind == LINK:
        return spell.began_with(finding.onset, finding.row)
    is_near = name in spell.columns or spell.began_with(finding.onset, finding.row)
    alert = spell.alert
    return is_near and (alert.state == OPEN or (alert.ended_at or alert.revised_at) > finding.onset)


def _is_apart(spell: Spell, finding: Finding, recent: Recent) -> bool:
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


def _take_repeats(tracker: Tracker, finding: Finding, recent: Recent) -> Iterator[Alert]:
    [name], rows = finding.effects, finding.row + 1 - finding.onset
    when = sentences.moment(finding.onset, recent.local_time(finding.onset, finding.row))
    counted = sentences.tally(finding.hits, rows, finding.usual)
    summary = f"{name} began to repeat near {when}: it had come before {counted}."
    cause = Cause(name, REPEATS, summary, finding.hits / rows, finding.evidence)
    yield tracker.open(finding, recent, cause).alert


def _take_pause(tracker: Tracker, finding: Finding, recent: Recent) -> Iterator[Alert]:
    """Where rows are too few for periods, a pause is known only once it is over."""
    row, start = finding.row, max(finding.onset, recent.earliest(finding.row))
    times = recent.times_of(start, row + 1)
    if times is None or np.isnan(times).any() or not len(steps := np.diff(times)):
        return
    if steps.min() < -DAY:  # rows came, with wrong dates
        return
    last = start + int(steps.argmax())
    summary = (
        f"Rows stopped near {sentences.moment(last, recent.local_time(last, row))}: none came for "
        f"{steps.max() / HOUR:,.0f} hours, far longer than any pause in the weeks before."
    )
    cause = Cause("", VOLUME, summary, 1.0, finding.evidence)
    spell = tracker.open(replace(finding, onset=last), recent, cause)
    yield spell.alert
    yield from settle(tracker, spell, recent, row, last + 1)


def _join(tracker: Tracker, spell: Spell, finding: Finding, recent: Recent) -> None:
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


def _take_told(tracker: Tracker, finding: Finding, recent: Recent, cause: Cause) -> Iterator[Alert]:
    """A finding that names its own cause, and so overrules a guess about the same change."""
    name, row = cause.node, finding.row
    related = [
        s
        for s in tracker.open_spells()
        if not s.matter and s.gone_at is None and s.began_with(finding.onset, row)
    ]
    if any(spell.alert.node == name and not spell.is_guess for spell in related):
        return
    for spell in related if finding.kind == STUCK else ():
        is_together = spell.alert.changed_at == finding.onset or name in spell.columns
        if spell.alert.kind == STUCK and is_together:
            yield from spell.add_effect(name, row)
            return
    is_category = finding.node not in recent.design.number_nodes
    has_alert = any(spell.alert.node == name for spell in tracker.open_spells())
    if finding.kind == STUCK and is_category and has_alert and not related:
        return  # once a value has become common, its runs are longer
    near = recent.design.neighbours(finding.node) if finding.kind != MISFIT else set()
    guesses = [
        spell
        for spell in related
        if spell.is_guess and (spell.alert.node in near or name == spell.alert.node)
    ]
    if guesses:
        spell, *others = guesses
        disturbed = set[str]().union(*(guess.columns for guess in guesses), cause.effects)
        support = sum(guess.alert.support for guess in guesses) + finding.evidence
        cause = replace(cause, effects=tuple(sorted(disturbed - {name})), support=support)
        spell.looks, spell.seen_at = [], row
        yield from tracker.adopt(spell, cause, recent, row)
        for other in others:
            yield from other.revise(row, state=MERGED)
    else:
        spell = tracker.open(finding, recent, cause)
        yield spell.alert
    if finding.kind == NEW_VALUE:  # a value has its name only from its second row
        spell.looks = [row + later for later in LOOKS[2:4]]
        spell.sources = list(dict.fromkeys([*spell.sources, name]))


def _take_crossing(
    tracker: Tracker, finding: Finding, recent: Recent, windows: Windows
) -> Iterator[Alert]:
    """A mechanism's crossing: an effect of another alert, or a new one."""
    design, row, onset = recent.design, finding.row, finding.onset
    name, is_number = recent.graph.names[finding.node], finding.node in design.number_nodes
    row_spells = [spell for spell in tracker.live() if spell.is_of_rows]
    for spell in row_spells:
        if is_number and _spreads_to_numbers(spell, finding, design):
            _join(tracker, spell, finding, recent)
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
    starts = (s.alert.changed_at for s in tracker.open_spells() if s.alert.node == cause.node)
    if is_stale and any(0 < onset - start < _FURTHER_STEP for start in starts):
        return
    if calendar.only_moved_on(windows, design.columns[cause.node]):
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


def _first_account(
    tracker: Tracker, finding: Finding, recent: Recent, windows: Windows
) -> Cause | None:
    design, node = recent.design, finding.node
    name = design.coders[node].name
    causes = explain(windows, [name], finding.amid_wander, tracker.sure)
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
