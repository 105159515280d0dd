"""The findings that tell their own cause, such as a stuck value, a new link or a pause."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from prequent.alerts.alert import MERGED, OPEN, Alert
from prequent.alerts.ending import settle
from prequent.alerts.spell import Spell
from prequent.alerts.tracker import LOOKS, Tracker
from prequent.clock.periods import DAY, HOUR
from prequent.diagnosis import sentences, values
from prequent.diagnosis.cause import Cause
from prequent.diagnosis.statement import Statement
from prequent.diagnosis.windows import Windows
from prequent.encoding.recent import Recent
from prequent.monitors.finding import (
    HABIT,
    LINK,
    MISFIT,
    NEW_VALUE,
    REPEATS,
    STUCK,
    VOLUME,
    Finding,
)


def take(tracker: Tracker, finding: Finding, recent: Recent, cause: Cause) -> Iterator[Alert]:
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


def take_link_or_habit(
    tracker: Tracker, finding: Finding, recent: Recent, windows: Windows
) -> Iterator[Alert]:
    """Any other change may bring two columns together, or make an hour unusual."""
    name = recent.graph.names[finding.node]
    is_alone = not any(_accounts_for(spell, name, finding) for spell in tracker.live())
    if is_alone and (cause := values.explain(windows, finding)):
        spell = tracker.open(finding, recent, cause)
        spell.is_of_habit = finding.kind == HABIT
        yield spell.alert


def _accounts_for(spell: Spell, name: str, finding: Finding) -> bool:
    if finding.kind == LINK:
        return spell.began_with(finding.onset, finding.row)
    is_near = name in spell.columns or spell.began_with(finding.onset, finding.row)
    alert = spell.alert
    return is_near and (alert.state == OPEN or (alert.ended_at or alert.revised_at) > finding.onset)


def take_repeats(tracker: Tracker, finding: Finding, recent: Recent) -> Iterator[Alert]:
    [name], rows = finding.effects, finding.row + 1 - finding.onset
    when = sentences.moment(finding.onset, recent.local_time(finding.onset, finding.row))
    counted = sentences.tally(finding.hits, rows, finding.usual)
    summary = f"{name} began to repeat near {when}: it had come before {counted}."
    stated = Statement(finding.usual)
    cause = Cause(name, REPEATS, summary, finding.hits / rows, finding.evidence, statement=stated)
    yield tracker.open(finding, recent, cause).alert


def take_pause(tracker: Tracker, finding: Finding, recent: Recent) -> Iterator[Alert]:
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
