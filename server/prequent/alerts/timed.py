"""Alerts on periods of event time: take each as it closes, then settle, revise and open."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from prequent.alerts.alert import ACCEPTED, MERGED, OPEN, RECOVERED, SETTLED, Alert
from prequent.alerts.routines import was_kept
from prequent.alerts.spell import Spell
from prequent.alerts.tracker import LOOKS, Tracker
from prequent.clock import leads, wording
from prequent.clock.clock import Clock
from prequent.clock.columns import BLANK, ROW, TIME
from prequent.clock.fault import Fault
from prequent.clock.inquiry import Account
from prequent.clock.leads import Change, Open
from prequent.clock.periods import DAY, HOUR, Period
from prequent.diagnosis.sentences import moment
from prequent.encoding.recent import Recent
from prequent.encoding.times import on_own_clock
from prequent.monitors.finding import MECHANISM, MISSING, RECORDING, VOLUME

_LOOKS = frozenset((1, 2, 3, 4, 6, 8, 10, 16, 32))
"""So many periods after an alert opens, its account is worked out again."""
_WEAK, _SUDDEN, _SLICED_WITHIN = 2.0, 3.0, 16
_WORSE = 1.5
"""A slice must be hit this much harder than all the rows, to be added to their alert."""
_LEVELS_WAIT = 6 * HOUR
"""The usual levels take in a fault only once it has lasted this long."""
_BETWEEN_INQUIRIES = 6
"""The most periods, while the evidence stays high."""
_GUESS_WAITS = HOUR / 2
"""For so long after single rows raise an alert, nothing is taken for wander."""


def take(tracker: Tracker, clock: Clock, recent: Recent, period: Period) -> Iterator[Alert]:
    length = clock.periods.length
    now, timed = period.start + length, _timed(tracker)
    is_fresh = any(now < fault.start + _LEVELS_WAIT or not period.count for _, fault in timed)
    lately = period.closed_at - period.count * max(_GUESS_WAITS // length, 1)
    is_calm = not timed and all(s.alert.row < lately for s in tracker.open_spells() if s.is_guess)
    is_suspect = clock.add(period, not is_fresh, is_calm, bool(timed))
    for spell, fault in timed:
        yield from _follow(tracker, clock, recent, period, spell, fault)
    if is_suspect and now >= clock.standing.next_inquiry:
        others, changes = _others(tracker, None), _changes(tracker, clock, period, None)
        if account := leads.explain(clock, recent.design, now, others, changes):
            yield from _raise(tracker, clock, recent, period, account)
        clock.standing.inquiries += 1
        waits = min(1 + clock.standing.inquiries // 3, _BETWEEN_INQUIRIES)
        clock.standing.next_inquiry = now + length * waits
    clock.standing.inquiries *= is_suspect


def drop_unfollowed(tracker: Tracker, clock: Clock, row: int) -> Iterator[Alert]:
    """Settle the alerts that were open when the periods stopped."""
    for spell, _ in () if clock.periods.length else _timed(tracker):
        yield from spell.revise(max(row, spell.alert.revised_at), state=SETTLED, outcome=ACCEPTED)


def _timed(tracker: Tracker) -> list[tuple[Spell, Fault]]:
    return [(spell, spell.fault) for spell in tracker.open_spells() if spell.fault]


def _others(tracker: Tracker, but: Spell | None) -> list[Open]:
    return [
        Open(f.subject, spell.alert.effects) for spell, f in _timed(tracker) if spell is not but
    ]


def _changes(tracker: Tracker, clock: Clock, period: Period, but: Spell | None) -> list[Change]:
    """On steady rows their own tests name a cause best, and what follows from it is no news."""
    changes = []
    for spell in () if clock.wanders else tracker.live():
        alert = spell.alert
        if spell is not but and alert.is_on_node and alert.support > _WEAK * tracker.sure:
            is_new = alert.row >= period.closed_at - _SLICED_WITHIN * period.count
            may_be_sliced = is_new and spell.is_of_rows and alert.state == OPEN
            row = alert.ended_at or alert.changed_at
            subject = spell.fault.subject if spell.fault else None
            changes.append(Change(row, alert.node if may_be_sliced else None, subject))
    return changes


def _follow(
    tracker: Tracker, clock: Clock, recent: Recent, period: Period, spell: Spell, fault: Fault
) -> Iterator[Alert]:
    length, row = clock.periods.length, period.closed_at
    now = period.start + length
    is_lost = not fault.subject.fits(clock.columns) or fault.opened_at < clock.standing.first_row
    if not is_lost and fault.has_ended(period, length, clock.columns, clock.scales):
        clock.end_fault(fault.start, fault.end)
        end = min(row if fault.end_row is None else fault.end_row, row)
        yield from spell.revise(
            row,
            state=SETTLED,
            outcome=RECOVERED,
            ended_at=end,
            ended_time=fault.end if clock.keeps_time else recent.time(end, row),
            ended_utc_offset_seconds=recent.utc_offset(row, row),
        )
    elif is_lost or (now >= fault.start + DAY and (period.count or not fault.is_silence)):
        yield from spell.revise(row, state=SETTLED, outcome=ACCEPTED)
    elif (now - fault.opened) // length in _LOOKS and not fault.evidence:
        account = leads.explain(
            clock,
            recent.design,
            now,
            _others(tracker, spell),
            _changes(tracker, clock, period, spell),
            fault.start,
        )
        # Once the sample has lost the rows from before the fault, it can add nothing.
        is_sound = account and (account.before[-1:, TIME] < fault.start).all()
        if account and is_sound and _is_same_fault(account, fault):
            yield from _adopt(tracker, clock, recent, period, spell, account, fault.opened)


def _is_same_fault(account: Account, fault: Fault) -> bool:
    """Two faults may begin together, and the stronger must not take the other's alert."""
    new, old = account.subject, fault.subject
    if account.onset > fault.opened:
        return False
    is_of_counts = {new.what, old.what} <= {"volume", "share"}
    is_named = old.column in (new.column, *account.effects)
    return is_named or (new.is_number and old.is_number) or is_of_counts


def _raise(
    tracker: Tracker, clock: Clock, recent: Recent, period: Period, account: Account
) -> Iterator[Alert]:
    """It takes over from an alert that single rows raised, if it can say more."""
    now, row, subject = period.start + clock.periods.length, period.closed_at, account.subject
    if subject.is_number and not subject.where and _is_known(tracker, clock, subject.column):
        return
    first_row = _first_row(clock, period, account)
    names = {subject.column, *account.effects, *(name for name, _ in subject.where)}
    if subject.column in recent.design.columns:
        names |= recent.design.neighbours(recent.design.columns[subject.column])
    # So strong a change would have shown before, had it come with an older alert.
    is_sudden = account.evidence > _SUDDEN * clock.sure
    earlier = [
        spell
        for spell in tracker.live()
        if (spell.is_guess or spell.alert.kind == MISSING)
        and not spell.fault
        and spell.columns & names
        if spell.alert.row >= first_row - recent.size or spell.alert.node == subject.column
        if not (is_sudden and spell.alert.row < first_row - 2 * max(period.count, LOOKS[-1]))
        if spell.alert.state == OPEN or (spell.alert.ended_at or 0) > (first_row + row) / 2
    ]
    still_open = [spell for spell in earlier if spell.alert.state == OPEN]
    fields = _fields(tracker, clock, recent, period, account)
    if earlier and not (
        still_open and _says_more(clock, account, fields["size"], still_open[0].alert)
    ):
        return
    if still_open and not clock.wanders and subject.what != "volume":
        # A wrong slice is worse than none, so it must leave nothing of the change.
        others = [*_others(tracker, None), Open(subject, account.effects)]
        changes = _changes(tracker, clock, period, None)
        rest = leads.explain(clock, recent.design, now, others, changes, account.onset)
        if rest and rest.subject.column == subject.column:
            return
    if still_open:
        spell, *merged = still_open
        yield from _adopt(tracker, clock, recent, period, spell, account, now)
        for other in merged:
            yield from other.revise(row, state=MERGED)
        return
    tracker.last_id += 1
    kin = (s.alert.incident for s, fault in _timed(tracker) if fault.start == account.onset)
    time = recent.time(row, row)
    if clock.keeps_time:  # a silence is dated alike whether a tick or a later row showed it
        time = max(now, time or now) if period.count else now
    alert = Alert(
        **fields,
        id=tracker.last_id,
        row=row,
        evidence=account.evidence,
        incident=next(kin, tracker.last_id),
        revised_at=row,
        time=time,
        utc_offset_seconds=recent.utc_offset(row, row),
    )
    fault = replace(leads.fault_of(clock, account, now), opened=now, opened_at=row, last_heard=now)
    tracker.spells.append(Spell(alert, row, fault=fault))
    yield alert


def _is_known(tracker: Tracker, clock: Clock, name: str) -> bool:
    """Whether a number has just kept its routine, or has an alert for breaking its habit."""
    if any(spell.is_of_habit and spell.alert.node == name for spell in tracker.open_spells()):
        return True
    now, length = clock.standing.reached, clock.periods.length
    # The rows are ahead of the periods by as much as the wait for late ones.
    return clock.keeps_time and was_kept(tracker.moves, name, now - 2 * length, now + length + HOUR)


def _says_more(clock: Clock, account: Account, size: float, alert: Alert) -> bool:
    subject = account.subject
    if subject.what == "volume" or (clock.wanders and subject.where):
        return True
    if subject.where and account.evidence > 2 * _WEAK * max(alert.support, 0.0):
        return True
    is_same = alert.node == subject.column and (subject.is_number or not alert.effects)
    is_worse = size > _WORSE * alert.size or subject.is_number
    return is_same and is_worse and bool(subject.where) and alert.kind != RECORDING


def _adopt(
    tracker: Tracker,
    clock: Clock,
    recent: Recent,
    period: Period,
    spell: Spell,
    account: Account,
    opened: float,
) -> Iterator[Alert]:
    fault = leads.fault_of(clock, account, period.start + clock.periods.length)
    spell.fault = replace(fault, opened=opened, opened_at=period.closed_at, last_heard=opened)
    spell.symptom, spell.looks, spell.sources = None, [], []
    fields = _fields(tracker, clock, recent, period, account)
    fields["changed_at"] = min(fields["changed_at"], spell.alert.row)
    yield from spell.revise(period.closed_at, **fields)


def _first_row(clock: Clock, period: Period, account: Account) -> int:
    """Where no row has come since the onset, the last before it."""
    sample = clock.sample.rows
    return int(np.min(sample[sample[:, TIME] >= account.onset, ROW], initial=period.closed_at))


def _last_step(tracker: Tracker, column: str, first_row: int) -> int:
    """Where an earlier change of all the column's rows began, if it has lasted. Or else 0."""
    alerts = (spell.alert for spell in tracker.live() if spell.alert.node == column)
    lasting = (each for each in alerts if not each.where and each.ended_at is None)
    return max((each.changed_at for each in lasting if each.row < first_row - LOOKS[-1]), default=0)


def _fields(
    tracker: Tracker, clock: Clock, recent: Recent, period: Period, account: Account
) -> dict[str, Any]:
    subject, row, first_row = account.subject, period.closed_at, _first_row(clock, period, account)
    offset, read = recent.utc_offset(row, row), (clock.columns, clock.scales)
    counted = leads.counted(clock, account, _last_step(tracker, subject.column, first_row))
    rates = leads.rates(clock, account, period.start + clock.periods.length)
    time = account.onset if clock.keeps_time else recent.time(first_row, row)
    when = moment(first_row, None if time is None else on_own_clock(time, offset))
    summary, statement = wording.sentence(counted, *read, when, rates)
    is_blank = subject.what == "blanks" or (subject.what, subject.value) == ("share", BLANK)
    return {
        "node": subject.column,
        "kind": VOLUME if subject.what == "volume" else MISSING if is_blank else MECHANISM,
        "where": subject.where,
        "summary": summary,
        "statement": statement,
        "size": wording.harm(account, *read, tracker.metrics, rates),
        "support": account.evidence,
        "effects": account.effects,
        "changed_at": first_row,
        "changed_time": time,
        "changed_utc_offset_seconds": offset,
    }
