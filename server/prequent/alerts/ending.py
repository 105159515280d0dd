"""Settle the alerts whose change has ended, or has lasted long enough to be the new normal."""

from collections.abc import Iterator

from prequent.alerts.alert import ACCEPTED, OPEN, RECOVERED, SETTLED, Alert
from prequent.alerts.course import HAS_RECOVERED
from prequent.alerts.framing import frame
from prequent.alerts.spell import Spell
from prequent.alerts.tracker import Tracker
from prequent.diagnosis import numbers
from prequent.diagnosis.symptom import Symptom
from prequent.diagnosis.verdict import FEWEST_ROWS_BEFORE
from prequent.encoding.recent import Recent


def follow(tracker: Tracker, recent: Recent, stop: int) -> Iterator[Alert]:
    """Settle, in order, the alerts that end before `stop`."""
    ends: list[tuple[int, int, int | None, Spell]] = []
    for spell in tracker.open_spells():
        alert, course = spell.alert, spell.course
        course.followed_to = max(course.followed_to, recent.first_row)
        if spell.gone_at is not None:
            ends.append((spell.gone_at, alert.id, None, spell))
            continue
        if spell.fault:
            continue
        began = (alert.changed_at, alert.changed_time)
        while standing := course.follow(
            spell.symptom, recent, stop, began, tracker.sure, may_recover=spell.may_recover
        ):
            row, end = course.followed_to - 1, course.end if standing == HAS_RECOVERED else None
            if end is None or not (symptom := _lingering(tracker, spell, recent, row)):
                ends.append((row, alert.id, end, spell))
                break
            tracker.watch(spell, symptom, recent, end, row)
            course = spell.course
    for row, _, end, spell in sorted(ends):
        row = max(row, spell.alert.revised_at)
        yield from settle(tracker, spell, recent, row, end)


def _lingering(tracker: Tracker, spell: Spell, recent: Recent, row: int) -> Symptom | None:
    """A fault is not over while a number that moved with its cause is still far off."""
    alert, names = spell.alert, spell.columns & tracker.number_names - {spell.alert.node}
    start = recent.earliest(row)
    if not names or alert.changed_at < start + FEWEST_ROWS_BEFORE:
        return None
    windows = frame(recent, [], alert.changed_at, row, most_rows=row)
    windows = windows.from_row(spell.course.end - start)
    return numbers.lingering(windows, tracker.fits.of(windows), names, tracker.sure)


def settle(
    tracker: Tracker, spell: Spell, recent: Recent, row: int, end: int | None
) -> Iterator[Alert]:
    """It recovered at `end`, or else is the new normal."""
    if spell.alert.state != OPEN:
        return
    spell.looks = []
    if end is None:
        yield from spell.revise(row, state=SETTLED, outcome=ACCEPTED)
        return
    end = min(end, row)
    yield from spell.revise(
        row,
        state=SETTLED,
        outcome=RECOVERED,
        ended_at=end,
        ended_time=recent.time(end, row),
        ended_utc_offset_seconds=recent.utc_offset(end, row),
    )
    # The column is back where it was before this, and so before any further step.
    for later in tracker.open_spells():
        alert = later.alert
        is_further_step = spell.alert.changed_at < alert.changed_at < end and alert.row <= row
        if alert.node == spell.alert.node and later.is_guess and is_further_step:
            yield from settle(tracker, later, recent, row, end)
