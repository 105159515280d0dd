"""Alerts on the fields: tell what their watch has found, follow it, and settle it."""

from collections.abc import Iterator
from dataclasses import replace

from prequent.alerts.alert import MERGED, Alert
from prequent.alerts.ending import settle
from prequent.alerts.framing import frame
from prequent.alerts.spell import Spell
from prequent.alerts.tracker import Tracker
from prequent.diagnosis import fields, values
from prequent.encoding.new_fields import ANY_FIELD, groups_of
from prequent.encoding.recent import Recent
from prequent.monitors.fields.arrival import LONGEST_WAIT
from prequent.monitors.fields.matter import (
    CROWDED,
    ENOUGH_HITS,
    NEW,
    RENAMED,
    RETYPED,
    SET_ASIDE,
    VANISHED,
    Matter,
)
from prequent.monitors.fields.watch import FieldsWatch
from prequent.monitors.finding import MISSING, SCHEMA, Finding

_ENOUGH_TOLD = 200
"""A sentence is worked out again as its hits grow fourfold, until it rests on so many."""
_LONGEST_NOTICE = 16_000
"""A new field's alert settles when the field is taken in, or else after so many rows."""


def conclude(watch: FieldsWatch, tracker: Tracker, recent: Recent) -> Iterator[Alert]:
    """Once the rows that the watch has taken have been learned. `recent` ends with them."""
    for matter in [each for each in watch.matters if each.next_look <= recent.stop]:
        yield from _look(watch, tracker, matter, recent)
    yield from _judge_arrivals(watch, tracker, recent)
    for matter in watch.matters:
        if matter.kind == VANISHED and not matter.spell:
            _date_back(matter, recent)
    while fresh := [each for each in watch.matters if not each.spell and each.kind != SET_ASIDE]:
        if _is_only_the_mix(watch, tracker, fresh[0], recent):
            watch.matters.remove(fresh[0])
            continue
        together = [each for each in fresh if _go_together(each, fresh[0])]
        yield from tell(watch, tracker, together, recent)


def _date_back(matter: Matter, recent: Recent) -> None:
    """Its first blanks were not counted if a new field might have been its new name."""
    start = max(matter.onset - ENOUGH_HITS, recent.earliest(recent.stop - 1))
    if start < matter.onset:
        [codes] = recent.read([recent.design.columns[matter.name]], start, matter.onset)
        blanks = int((codes[::-1] < 0).cumprod().sum())
        matter.marks = [*range(matter.onset - blanks, matter.onset), *matter.marks]
        matter.onset, matter.hits = matter.onset - blanks, matter.hits + blanks


def _go_together(matter: Matter, other: Matter) -> bool:
    """As the members of one object do. Each change of type has a slice of its own."""
    return matter is other or matter.kind == other.kind in (NEW, VANISHED, RENAMED)


def _spell_of(tracker: Tracker, matter: Matter) -> Spell | None:
    spells = (s for s in tracker.open_spells() if s.matter and s.key == matter.spell)
    return next(spells, None)


def _told_by(watch: FieldsWatch, spell: Spell) -> list[Matter]:
    return [matter for matter in watch.matters if matter.spell == spell.key]


def _look(watch: FieldsWatch, tracker: Tracker, matter: Matter, recent: Recent) -> Iterator[Alert]:
    row, known, spell = recent.stop, recent.design.known_columns, _spell_of(tracker, matter)
    end = None
    if matter.kind in (NEW, CROWDED):
        matter.looked_at = row
        is_done = not spell or row >= matter.onset + _LONGEST_NOTICE
        is_done |= matter.kind == CROWDED or matter.name in known
    elif matter.kind != SET_ASIDE and matter.name not in recent.design.columns:
        is_done = True
    else:
        has_values = matter.fresh_hits < row - matter.looked_at
        end = matter.end if matter.look(row, tracker.sure) else None
        matter.is_accepted = not spell
        # Blanks that have been accepted must still be excused, until the column is let go.
        is_excuse = matter.kind == RENAMED or (matter.kind == VANISHED and not has_values)
        is_done = end is not None or (matter.is_accepted and not is_excuse)
    if is_done:
        watch.close(matter, row, is_over=end is not None)
        if spell and not _told_by(watch, spell):
            yield from settle(tracker, spell, recent, row - 1, end)
    elif spell and matter is _told_by(watch, spell)[0] and not matter.recovery:
        has_grown = 4 * matter.told_hits <= matter.hits
        if has_grown and 0 < matter.told_hits < _ENOUGH_TOLD:
            yield from _retell(watch, spell, recent)


def _judge_arrivals(watch: FieldsWatch, tracker: Tracker, recent: Recent) -> Iterator[Alert]:
    row, arrivals = recent.stop, watch.arrivals.by_name
    fresh, watch.arrivals.fresh = watch.arrivals.fresh, []
    _note_crowds(watch, [name for name in fresh if not arrivals[name].is_judged], recent)
    judged = [name for name in fresh if arrivals[name].is_judged]
    pairs = [
        (-fit, old, name)
        for name in judged
        for fit, old in fields.old_names(name, arrivals[name], recent, watch.runs, len(judged) == 1)
    ]
    for _, old, name in sorted(pairs):
        if not (arrivals[name].replaces or watch.matter(RENAMED, old)):
            arrivals[name].replaces, arrivals[name].is_told = old, True
            evidence = tracker.sure + len(arrivals[name].marks)
            renamed = Matter.of(RENAMED, old, arrivals[name].marks, row, evidence)
            watch.matters.append(replace(renamed, detail=name))
            yield from _drop_vanishing(watch, tracker, watch.matters[-1], recent)
    for name in judged:
        arrivals[name].sample = arrivals[name].instead_of = arrivals[name].perhaps_replaces = []
    for name, arrival in arrivals.items():
        if not arrival.is_told and (name in judged or row >= arrival.marks[0] + LONGEST_WAIT):
            is_like_others = name not in judged and _has_told_its_like(watch, name)
            arrival.is_told = True
            if not is_like_others:
                watch.matters.append(Matter.of(NEW, name, arrival.marks, row, tracker.sure))


def _has_told_its_like(watch: FieldsWatch, name: str) -> bool:
    told = (other for other, arrival in watch.arrivals.by_name.items() if arrival.is_told)
    return any(groups_of(other).keys() & groups_of(name).keys() for other in told)


def _note_crowds(watch: FieldsWatch, newest: list[str], recent: Recent) -> None:
    """One notice speaks for all the names of a pattern that these have filled."""
    if not newest:
        return
    room, arrivals = watch.arrivals.room(recent.design), watch.arrivals.by_name
    for group in sorted(set(filter(None, map(room.full_group, newest)))):
        names = [name for name in arrivals if group == ANY_FIELD or group in groups_of(name)]
        marks = sorted(arrivals[name].marks[0] for name in names)
        crowd = Matter.of(CROWDED, names[-1], marks, recent.stop, float(len(names)))
        watch.matters.append(replace(crowd, detail=group))
        for arrival in (arrivals[name] for name in names if not arrivals[name].is_judged):
            arrival.is_told = arrival.is_crowded = True
            arrival.perhaps_replaces = []


def _drop_vanishing(
    watch: FieldsWatch, tracker: Tracker, renamed: Matter, recent: Recent
) -> Iterator[Alert]:
    """A field that seemed to have gone has turned up. The rename takes over its alert."""
    if vanished := watch.matter(VANISHED, renamed.name):
        watch.matters.remove(vanished)
        spell = _spell_of(tracker, vanished)
        if spell and not _told_by(watch, spell):
            spell.matter, renamed.spell = RENAMED, spell.key
        if spell:
            yield from _retell(watch, spell, recent)


def _is_only_the_mix(watch: FieldsWatch, tracker: Tracker, matter: Matter, recent: Recent) -> bool:
    """As when only the web's rows lack a field, and for a while only those come."""
    if matter.kind != VANISHED or not matter.usual:
        return False
    windows = frame(recent, tracker.spells, matter.onset, recent.stop - 1)
    return values.follows_a_mix(windows, recent.design.columns[matter.name])


def tell(
    watch: FieldsWatch, tracker: Tracker, matters: list[Matter], recent: Recent
) -> Iterator[Alert]:
    """They are of one kind, and have just been found."""
    first, row = matters[0], recent.stop - 1
    onset, names = min(first.onset, row), {matter.name for matter in matters}
    if first.kind == VANISHED:
        for name in names:
            watch.runs.excuse(recent.design.columns[name])
    is_joinable = first.kind in (NEW, VANISHED, RENAMED)
    kin = [
        spell
        for spell in tracker.open_spells()
        if is_joinable and spell.matter == first.kind and spell.began_with(onset, row)
        if _told_by(watch, spell)
    ]
    guesses = [s for s in tracker.open_spells() if _was_a_guess_at(s, first, names, recent)]
    if not (spells := [*kin[:1], *guesses]):
        cause, where = fields.explain(matters, recent)
        spell = tracker.open(Finding(row, 0, SCHEMA, onset, first.evidence), recent, cause)
        spell.alert, first.told_hits = replace(spell.alert, where=where), first.hits
        if first.kind in (NEW, CROWDED):  # a notice is no part of a fault
            spell.alert = replace(spell.alert, incident=spell.alert.id)
    else:
        spell = spells[0]
    spell.matter, spell.symptom, spell.fault, spell.looks = first.kind, None, None, []
    if not spell.key:
        spell.key = watch.last_spell = watch.last_spell + 1
    for matter in matters:
        matter.spell = spell.key
    is_of_columns = first.kind in (VANISHED, RENAMED, RETYPED)
    spell.sources = [each.name for each in _told_by(watch, spell) if is_of_columns]
    yield from _retell(watch, spell, recent) if spells else [spell.alert]
    for other in spells[1:]:
        yield from other.revise(row, state=MERGED)


def _was_a_guess_at(spell: Spell, matter: Matter, names: set[str], recent: Recent) -> bool:
    """Whether another test was quicker to see this change, and took it for something else."""
    if spell.matter or not spell.alert.is_on_node or matter.kind in (NEW, CROWDED, SET_ASIDE):
        return False
    if not spell.began_with(matter.onset, recent.stop - 1):
        return False
    if matter.kind == RETYPED:
        return spell.alert.kind != MISSING and not names.isdisjoint(spell.columns)
    return spell.alert.node in names


def _retell(watch: FieldsWatch, spell: Spell, recent: Recent) -> Iterator[Alert]:
    matters = _told_by(watch, spell)
    cause, where = fields.explain(matters, recent)
    matters[0].told_hits = matters[0].hits
    changes = {name: value for name, value in vars(cause).items() if name != "symptom"}
    yield from spell.revise(recent.stop - 1, **changes, where=where)
