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
from prequent.monitors.finding import Where
from prequent.network.compiled import Floats
from prequent.options import Metric

HARMLESS = 0.04
_RARE, _SHOWN = 0.2, 0.125
_SURE_DEVIATIONS = 4.0


def sentence(
    account: Account, columns: Columns, scales: Scales, when: str, rates: tuple[float, float]
) -> str:
    """`rates` are the rows a second, of all slices, before and after."""
    subject, verb = account.subject, "rose" if account.way > 0 else "fell"
    place = _where(subject.where)
    if subject.what == "volume":
        then, now = _rates_within(account, columns, rates)
        noun = f"Rows{place and f' where {place}'}"
        if not now:
            return (
                f"{noun} stopped near {when}: none has come since, where {_rate(then)} came before."
            )
        return f"{noun} {verb} near {when}: from {_rate(then)} to {_rate(now)}."
    place = place and f"where {place}, "
    before, after = _sides(subject, account, columns, scales)
    if subject.is_number:
        name, centre = ("mean", np.mean) if _is_in_a_tail(before, after) else ("median", np.median)
        then, now = (float(centre(side)) if len(side) else math.nan for side in (before, after))
        rows = f"{len(after):,} {'such ' * bool(place)}row{'s' * (len(after) != 1)}"
        if not len(before):
            went = f"was {sentences.figures(now)[0]}"
        else:
            went = "went from {} to {}".format(*sentences.figures(then, now))
        if account.way * (now - then) < 0:
            went, verb = (
                f"{went}, {('below', 'above')[account.way > 0]} what the other numbers imply",
                "changed",
            )
        return f"{subject.column} {verb} near {when}: {place}its {name} {went}, over {rows}."
    then_words = "before" if len(before) else "of all rows before"
    if not len(before):  # a slice that is new
        before, _ = _sides(replace(subject, where=()), account, columns, scales)
    usual = float(before.mean())
    counted = sentences.tally(int(after.sum()), len(after), usual, bool(place), then_words)
    if subject.what == "blanks" or subject.value == BLANK:
        return f"{subject.column}'s blank rate changed near {when}: {place}it was blank {counted}."
    return f"{subject.column} changed near {when}: {place}it was {subject.value} {counted}."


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
