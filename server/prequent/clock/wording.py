"""An account's sentence, and how much harm it does."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from prequent.clock.columns import BLANK, WAS_SET, Columns
from prequent.clock.fault import Subject
from prequent.clock.inquiry import Account
from prequent.clock.scales import Scales
from prequent.diagnosis import sentences
from prequent.diagnosis.statement import Statement
from prequent.diagnosis.symptom import Sign, Term
from prequent.monitors.finding import Where
from prequent.network.compiled import Floats
from prequent.options import Metric

HARMLESS = 0.04
_RARE, _SHOWN = 0.2, 0.125
_SURE_DEVIATIONS = 4.0


def sentence(
    account: Account, columns: Columns, scales: Scales, when: str, rates: tuple[float, float]
) -> tuple[str, Statement]:
    """`rates` are the rows a second, of all slices, before and after."""
    if account.subject.what == "volume":
        return _of_volume(account, when, *_rates_within(account, columns, rates))
    if account.subject.is_number:
        return _of_number(account, when, *_sides(account.subject, account, columns, scales))
    return _of_share(account, columns, scales, when)


def _of_volume(account: Account, when: str, then: float, now: float) -> tuple[str, Statement]:
    place, verb = _where(account.subject.where), "rose" if account.way > 0 else "fell"
    if now:
        news = f"{verb} near {when}: from {_rate(then)} to {_rate(now)}"
    else:
        news = f"stopped near {when}: none has come since, where {_rate(then)} came before"
    return f"Rows{place and f' where {place}'} {news}.", Statement(then)


def _of_number(account: Account, when: str, before: Floats, after: Floats) -> tuple[str, Statement]:
    subject, verb = account.subject, "rose" if account.way > 0 else "fell"
    is_mean, place = _is_in_a_tail(before, after), _place(subject)
    name, centre = ("mean", np.mean) if is_mean else ("median", np.median)
    then, now = (float(centre(side)) if len(side) else math.nan for side in (before, after))
    rows = f"{len(after):,} {'such ' * bool(place)}row{'s' * (len(after) != 1)}"
    if len(before):
        went = "went from {} to {}".format(*sentences.figures(then, now))
    else:
        went = f"was {sentences.figures(now)[0]}"
    if account.way * (now - then) < 0:
        went += f", {('below', 'above')[account.way > 0]} what the other numbers imply"
        verb = "changed"
    words = f"{subject.column} {verb} near {when}: {place}its {name} {went}, over {rows}."
    return words, Statement(then, is_mean=is_mean)


def _of_share(
    account: Account, columns: Columns, scales: Scales, when: str
) -> tuple[str, Statement]:
    subject, place = account.subject, _place(account.subject)
    before, after = _sides(subject, account, columns, scales)
    then_words = "before" if len(before) else "of all rows before"
    if not len(before):  # a slice that is new
        before, _ = _sides(replace(subject, where=()), account, columns, scales)
    name, value, usual = subject.column, subject.value, float(before.mean())
    counted = sentences.tally(int(after.sum()), len(after), usual, bool(place), then_words)
    if value == BLANK:
        words = f"{name}'s blank rate changed near {when}: {place}it was blank {counted}."
        return words, Statement(usual)
    words = f"{name} changed near {when}: {place}it was {value} {counted}."
    return words, Statement(usual, Sign((Term(name),), (value,)), value)


def _place(subject: Subject) -> str:
    return f"where {_where(subject.where)}, " if subject.where else ""


def _is_in_a_tail(before: Floats, after: Floats) -> bool:
    """Whether so few of the rows moved that the median hardly shows it."""
    if not (len(before) and len(after)):
        return False
    by_median, by_mean = (abs(centre(after) - centre(before)) for centre in (np.median, np.mean))
    return bool(by_median < _SHOWN * by_mean)


def harm(
    account: Account,
    columns: Columns,
    scales: Scales,
    metrics: Sequence[Metric],
    rates: tuple[float, float],
) -> float:
    """How badly the slice is hit, by the change itself or by a share that followed it.

    With `metrics`, another column does only what it does to them.
    """
    subject = account.subject
    if subject.what == "volume":
        then, now = _rates_within(account, columns, rates)
        return 1 - now / then if now < then else HARMLESS * 2
    shares = (replace(share, where=subject.where) for share in account.shares)
    followed = (replace(account, subject=share, way=1, shares=()) for share in shares)
    harms = [harm(each, columns, scales, metrics, rates) for each in followed]
    return max([_own_harm(account, columns, scales, metrics), *harms])


def _own_harm(
    account: Account, columns: Columns, scales: Scales, metrics: Sequence[Metric]
) -> float:
    subject = account.subject
    own = _moved(subject, account, columns, scales)
    if subject.what == "blanks" or any(metric.column == subject.column for metric in metrics):
        return own
    if metrics:
        subjects = [
            Subject("level" if m.value is None else "share", m.column, m.value or "", subject.where)
            for m in metrics
        ]
        moves = (_moved(s, account, columns, scales) for s in subjects if s.fits(columns))
        return max(min(own, HARMLESS), *moves, 0.0)
    return min(own, HARMLESS) if _is_mix(account, columns, scales) else own


def _is_mix(account: Account, columns: Columns, scales: Scales) -> bool:
    """Rows moved between a column's common values, none of which looks like a failure."""
    if (subject := account.subject).what != "share" or subject.value == BLANK:
        return False
    keys = columns.keys(account.before)[:, columns.categories.index(subject.column)]
    usual = subject.values(columns, scales, account.before).mean()
    return len(np.unique(keys)) > 2 and not (account.way > 0 and usual < _RARE / 2)


def move_of(before: Floats, after: Floats, is_number: bool, must_be_sure: bool) -> float:
    """A share's difference, or a number's against its usual size."""
    if not (len(before) and len(after)):
        return 0.0
    move, pooled = abs(after.mean() - before.mean()), np.concatenate([before, after]).std()
    by_chance = _SURE_DEVIATIONS * pooled * math.sqrt(1 / len(before) + 1 / len(after))
    if must_be_sure and move < by_chance:
        return 0.0
    if not is_number:
        return float(move)
    move = abs(np.median(after) - np.median(before))
    return float(min(move / (np.median(np.abs(before)) or before.std() or move or 1.0), 1.0))


def _moved(subject: Subject, account: Account, columns: Columns, scales: Scales) -> float:
    before, after = _sides(subject, account, columns, scales)
    if not len(before):
        before, _ = _sides(replace(subject, where=()), account, columns, scales)
    return move_of(before, after, subject.is_number, must_be_sure=subject != account.subject)


def _sides(subject: Subject, account: Account, columns: Columns, scales: Scales) -> list[Floats]:
    """The slice's values before and after, with numbers as they came."""
    sides = []
    for rows in (account.before, account.after):
        rows = rows[subject.holds(columns, rows)]
        if subject.is_number:
            values = columns.values(rows)[:, columns.numbers.index(subject.column)]
        else:
            values = subject.values(columns, scales, rows)
        sides.append(values[values < WAS_SET])
    return sides


def _rates_within(account: Account, columns: Columns, rates: tuple[float, float]) -> list[float]:
    if not account.subject.where:
        return list(rates)
    sides = zip(rates, (account.before, account.after), strict=True)
    return [rate * float(account.subject.holds(columns, rows).mean()) for rate, rows in sides]


def _rate(per_second: float) -> str:
    count, unit = (
        (per_second * 60, "a minute") if per_second * 60 >= 1 else (per_second * 3600, "an hour")
    )
    return f"{sentences.figures(count)[0]} {unit}"


def _where(where: Where) -> str:
    return " and ".join(
        f"{name} is {sentences.some_of([value or 'blank' for value in values], 'or')}"
        for name, values in where
    )
