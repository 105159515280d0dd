"""From the cells whose evidence is high, to the one account of what changed."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from prequent.clock.baselines import ROWS, SUM, WINDOWS, wander_within
from prequent.clock.clock import Clock
from prequent.clock.columns import ROW, TIME
from prequent.clock.fault import Fault, Subject, What
from prequent.clock.inquiry import Account, Inquiry, Lead
from prequent.clock.periods import DAY, length_for_bursts
from prequent.clock.slices import ALL, VOLUME
from prequent.encoding.design import Design
from prequent.network.compiled import Floats
from prequent.options import Metric

_MOST_LEADS = 5
_OF_NUMBERS: tuple[What, ...] = ("level", "relation", "blanks")
_BORNE_OUT, _BY_ROWS_ALONE = 0.6, 1.0
"""The share of what is sure that the rows must show, after a sure cell and after a clue."""
_ROLLOUT = 4 * DAY
"""For so long after a column gains a value, its older ones may give way to it."""
_BEYOND_SWING, _WIDEST_SWING = 1.25, 6.0
"""A share must move further than it does in the course of a usual day."""
_FEW_ROWS, _LEAST_SHIFT = 20, 0.12
"""A number must move by so much of its deviation."""
_GROSS_VOLUME, _STOPPED = 2.0, 0.25


class Open(NamedTuple):
    """A fault that has its alert already."""

    subject: Subject
    effects: Sequence[str]

    @property
    def columns(self) -> set[str]:
        return {self.subject.column, *self.effects}


class Change(NamedTuple):
    """Of another alert. What came before it is no guide to a column that may follow it."""

    row: int
    unless: str | None
    """The alert's own column, while its slice may yet be found."""
    subject: Subject | None
    """If periods follow it. Without the rows of its slice, the earlier ones are a guide again."""


def explain(
    clock: Clock,
    design: Design,
    now: float,
    others: Sequence[Open],
    changes: Sequence[Change],
    onset: float | None = None,
) -> Account | None:
    """Of a new change, or else again of the one that began at `onset`."""
    evidence, sure, length = _news(clock, now), clock.sure, clock.periods.length
    is_faint = onset is None and np.abs(evidence).max() < sure
    # Beside another fault, whose evidence is high already, a lead must be sure by itself.
    least = sure if is_faint or (others and onset is None) else sure / 2
    leads = [each for each in _leads(clock, evidence, least) if not _is_known(each.subject, others)]
    leads = [each for each in leads if clock.keeps_time or each.subject.what != "volume"]
    if not leads:
        return None
    faults = [each.subject for each in others]
    inquiry = Inquiry(_sampled(clock), design, clock.slices, clock.scales, now, faults)
    leads, accounts = leads[:_MOST_LEADS], []
    for lead in leads:
        lead = lead if onset is None else lead._replace(seconds=now - onset)
        earliest = now - lead.seconds - (8 if lead.subject.what == "volume" else 36) * length
        masks = [each.subject for each in others if each.subject.where and _meet(lead, each)]
        felt = (c for c in changes if c.unless != lead.subject.column and c.subject not in masks)
        since = max((change.row for change in felt), default=0)
        account = inquiry.account(lead, earliest, masks, since * (lead.subject.what != "volume"))
        # Another slice's fault in the same column raises the sums too.
        is_shadowed = onset is None and any(lead.subject.column in o.columns for o in others)
        if (
            account
            and account.evidence > _least(clock, account.subject, is_faint or is_shadowed)
            and _stands(clock, account, lead, now, others)
            and not any(_follows(clock, account, each) for each in others)
        ):
            accounts.append(account)
            leads += _reversed(clock, account, lead, leads)
            tried = {each.subject for each in leads}
            leads += [cause for cause in account.causes if cause.subject not in tried]
    found = [Open(each.subject, each.effects) for each in accounts]
    causes = [each for each in accounts if not any(_follows(clock, each, o) for o in found)]
    best = max(causes or accounts, key=partial(_standing, clock), default=None)
    if best and best.subject.what == "volume":
        return best
    return _of_all_volume(clock, now, others, onset is not None) or best


def _sampled(clock: Clock) -> Floats:
    """Without the rows of faults that are over."""
    rows, length = clock.sample.rows, clock.periods.length
    for start, end in clock.standing.faults:
        rows = rows[(rows[:, TIME] < start - length) | (rows[:, TIME] >= end + length)]
    return rows


def counted(clock: Clock, account: Account, first_row: int) -> Account:
    """With the rows that its sentence speaks of, though its search may have left some out."""
    if account.subject.what == "volume":
        return account
    rows = _sampled(clock)
    before = rows[(rows[:, TIME] < account.onset) & (rows[:, ROW] >= first_row)]
    after = clock.sample.rows[clock.sample.rows[:, TIME] >= account.onset]
    return replace(account, before=before if len(before) else account.before, after=after)


def _follows(clock: Clock, account: Account, other: Open) -> bool:
    """Whether what accounts for it is part of another fault, in most of the same rows."""
    causes = {cause.subject.column for cause in account.causes}
    if other.subject.column == account.subject.column or other.columns.isdisjoint(causes):
        return False
    rows = account.after[account.subject.holds(clock.columns, account.after)]
    return bool(2 * other.subject.holds(clock.columns, rows).sum() > len(rows))


def _least(clock: Clock, subject: Subject, is_faint: bool) -> float:
    """The evidence that the rows must show. A mix has so many slices that they must be sure."""
    slices, weight = clock.slices, 1.0
    if subject.what == "share":
        weight = float(slices.weights[slices.share_of(subject.column, subject.value)])
    return (_BY_ROWS_ALONE if is_faint or weight < 1 else _BORNE_OUT) * clock.sure / max(weight, 1)


def _reversed(clock: Clock, account: Account, lead: Lead, tried: Sequence[Lead]) -> list[Lead]:
    """A share that rose among a rare value's rows may be that value's rise, seen from its side."""
    where, known = dict(account.subject.where), {each.subject for each in tried}
    subjects = (
        Subject("share", each.column, each.value)
        for each in clock.slices.used.values()
        if each.share is not None and each.value in where.get(each.column, ())
    )
    is_due = account.subject.what == "share" and len(tried) < 2 * _MOST_LEADS
    return [Lead(each, 1, lead.seconds) for each in subjects if is_due and each not in known]


def _standing(clock: Clock, account: Account) -> float:
    """A slice that stops changes every share that it was in, and a metric moves its effects."""
    subject = account.subject
    names = (*clock.columns.categories, *clock.columns.numbers)
    is_metric = any(Metric.of(m, names).column == subject.column for m in clock.options.metrics)
    return account.evidence * (2 if subject.what == "volume" or is_metric else 1)


def rates(clock: Clock, account: Account, now: float) -> tuple[float, float]:
    """The rows a second in the hour before, and since."""
    length, counts = clock.periods.length, clock.counts
    since = int(np.clip((now - account.onset) // length, 1, len(counts) - 2))
    known = int((account.onset - clock.standing.began) // length)
    earlier = counts[: -since - bool(account.onset % length)]  # less a period that was cut short
    before = earlier[-max(min(3_600 // length, known), 1) :]
    return float(before.mean()) / length, float(counts[-since:].mean()) / length


def fault_of(clock: Clock, account: Account, now: float) -> Fault:
    subject, read = account.subject, (clock.columns, clock.scales)
    if subject == Subject("volume"):
        usual, rate = rates(clock, account, now)
        seconds = now - account.onset
        return Fault(subject, account.onset, usual, seconds, rate * seconds, now)
    rows, total = subject.sums(*read, account.before)
    if not (rows or subject.is_number):
        rows, total = replace(subject, where=()).sums(*read, account.before)
    return Fault(
        subject, account.onset, total / max(rows, 1), *subject.sums(*read, account.after), now
    )


def _news(clock: Clock, now: float) -> Floats:
    """The evidence, less that of a release's taking over."""
    evidence, slices = clock.baselines.evidence * clock.slices.weights, clock.slices
    for place, way in _rolling(clock, now):
        for cells in (evidence[:, place, VOLUME], evidence[:, :, slices.measure_of[place]]):
            cells[way * cells > 0] = 0.0
    return evidence


def _rolling(clock: Clock, now: float) -> Iterator[tuple[int, int]]:
    """Slices, each with a way in which it is expected to move."""
    used = {at: each for at, each in clock.slices.used.items() if each.share is not None}
    young = {at for at, each in used.items() if now < each.since + _ROLLOUT and each.since}
    columns = {used[at].column for at in young}
    yield from (
        (at, 1 if at in young else -1) for at, each in used.items() if each.column in columns
    )


def _leads(clock: Clock, evidence: Floats, least: float) -> list[Lead]:
    """One for each measure: volume first, and then the strongest."""
    slices, numbers, leads = clock.slices, clock.columns.numbers, []
    strengths = np.abs(evidence).max(axis=(0, 1))
    strengths = np.maximum(strengths, clock.clues * (evidence.max(axis=(0, 1)) > 0))
    # A value's share of all the rows is its slice's volume too.
    strengths[VOLUME] = max(strengths[VOLUME], np.abs(evidence[:, ALL, slices.first_share :]).max())
    for measure in np.flatnonzero(strengths > least).tolist():
        cells = evidence[..., measure]
        window, place = np.unravel_index(np.abs(cells).argmax(), cells.shape)
        if measure == VOLUME:
            subject = Subject("volume")
        elif measure < slices.first_share:
            view, number = divmod(measure - 1, len(numbers))
            subject = Subject(_OF_NUMBERS[view], numbers[number])
        else:
            each = slices.used[slices.by_measure[measure]]
            subject = Subject("share", each.column, each.value)
        way, seconds = 1 if cells[window, place] > 0 else -1, WINDOWS[window] * clock.periods.length
        ways = (-1, 1) if measure == VOLUME else (way,)
        leads += [(measure != VOLUME, -strengths[measure], Lead(subject, w, seconds)) for w in ways]
    return [lead for *_, lead in sorted(leads, key=lambda each: each[:2])]


def _meet(lead: Lead, other: Open) -> bool:
    """Whether the other fault could show in this measure."""
    are_counts = [each.what in ("volume", "share") for each in (lead.subject, other.subject)]
    return are_counts[0] == are_counts[1] or lead.subject.column in other.effects


def _is_known(subject: Subject, others: Sequence[Open]) -> bool:
    """A fault in all the rows leaves none in which to look for another of its measures."""
    return any(
        subject.column in each.columns or (subject.what == "relation" and each.subject.is_number)
        for each in others
        if not each.subject.where and each.subject.what != "volume"
    )


def _stands(clock: Clock, account: Account, lead: Lead, now: float, others: Sequence[Open]) -> bool:
    subject, used = account.subject, clock.slices.used
    if _is_known(subject, others) or not (clock.keeps_time or subject.where):
        return False
    if account.apart < _least(clock, subject, False):
        return False
    if subject.is_number:
        views = (subject, replace(lead.subject, where=subject.where))
        clearest = max(_beyond_wander(clock, account, view) for view in views)
        return clearest > clock.sure * (1 if others else _BORNE_OUT / 1.5)
    if subject.what == "share":  # the sample knows nothing of cycles
        measure = clock.slices.share_of(subject.column, subject.value)
        is_sure = np.abs(clock.baselines.evidence[:, ALL, measure]).max() > clock.sure
        habit = clock.baselines.daily[:, ALL, measure]
        swing = np.fmax.reduce(habit, initial=0.0) / max(np.fmin.reduce(habit, initial=1.0), 1e-6)
        least = math.log(np.clip(swing * _BEYOND_SWING, 1.0, _WIDEST_SWING)) * clock.keeps_time
        return bool(subject.where or is_sure) and account.log_odds > least
    if subject.what != "volume":
        return True
    then, since = (
        float(subject.holds(clock.columns, rows).mean()) for rows in (account.before, account.after)
    )
    rolling = {
        (used[at].column, (used[at].value,))
        for at, way in _rolling(clock, now)
        if way == account.way
    }
    if not subject.where or max(then, since) == 1 or rolling.intersection(subject.where):
        return False
    cells = clock.baselines.evidence[:, _places(clock, subject), VOLUME] * account.way
    if len(subject.where) == 1 and cells.max(axis=0).min() < clock.sure / 2:
        return False
    # Either the other rows kept their volume, or all did, and then only the mix changed.
    usual, rate = rates(clock, account, now)
    moved, implied = math.log((rate + 1e-9) / (usual + 1e-9)), math.log((1 - then) / (1 - since))
    is_plain = abs(implied) > _STOPPED and since > _STOPPED**2 * then
    return abs(moved - implied) < abs(moved) if is_plain else since < _STOPPED * then


def _places(clock: Clock, subject: Subject) -> list[int]:
    where = dict(subject.where)
    return [
        at for at, each in clock.slices.used.items() if each.value in where.get(each.column, ())
    ]


def _beyond_wander(clock: Clock, account: Account, subject: Subject) -> float:
    """The evidence of a number's shift, given the wander of each value that makes up its slice."""
    measure = 1 + subject.view(clock.columns)
    tau = wander_within(clock.baselines, np.array(_places(clock, subject) or [ALL]), measure)
    (then_rows, then), (rows, now) = (
        subject.sums(clock.columns, clock.scales, each) for each in (account.before, account.after)
    )
    shift = now / max(rows, 1) - then / max(then_rows, 1)
    variance = 1 / max(rows, 1) + 1 / max(then_rows, _FEW_ROWS) + tau
    return shift**2 / variance / 2 * (abs(shift) > _LEAST_SHIFT)


def _of_all_volume(
    clock: Clock, now: float, others: Sequence[Open], is_again: bool
) -> Account | None:
    state, length = clock.baselines, clock.periods.length
    strength = max(state.evidence[:, ALL, VOLUME], key=abs)
    if (
        not clock.keeps_time
        or abs(strength) < clock.sure / (1 + is_again)
        or any(each.subject == Subject("volume") for each in others)
        or length_for_bursts(clock.counts, length)
    ):
        return None
    way, usual = (
        (1 if strength > 0 else -1),
        length * state.level[SUM, ALL, VOLUME] / state.level[ROWS, ALL, VOLUME],
    )
    counts = clock.counts[::-1][: max(int((now - clock.standing.began) // length) - 1, 1)]
    # Each period votes by which side it is on, of halfway between the usual rate and the latest.
    periods = float(np.cumsum(way * (counts - (usual + counts[0]) / 2)).argmax() + 1)
    if not counts[0]:  # the last period with rows was cut short, by as much as it lacks
        counts = np.append(counts, max(usual, 1))
        last = int(np.argmax(counts > 0))
        periods = last + max(1 - counts[last] / max(usual, 1), 0.0)
    nothing = np.zeros((0, clock.columns.width))
    account = Account(
        Subject("volume"), way, now - int(periods * length), abs(strength), nothing, nothing
    )
    before, since = rates(clock, account, now)
    # A slice that has its own alert for volume may account for part of it.
    gross = _GROSS_VOLUME ** (1 + 2 * any(each.subject.what == "volume" for each in others))
    return account if (since > gross * before if way > 0 else before > gross * since) else None
