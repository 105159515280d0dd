"""Which incidents happen, when, and in which slices. The rate has no say in it."""

from collections.abc import Sequence
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from bench.traffic.faults import Blanks, Failures, Fault, Growth, Planted, Repeats, Silence
from bench.traffic.trades import Trade
from bench.traffic.usual import DAY, HOUR, MINUTE, ROLLOUT, START, Rows, Usual, Where

FIRST, LAST = START + 15 * DAY, START + 24 * DAY
SHORTEST, LONGEST = HOUR / 2, 5 * HOUR
ACCOUNT_SHARE = 0.003
USUAL_RATE = 2.0
"""Incidents are sized for this many rows a second."""
THRESHOLD = float(np.log(1e7))
"""The evidence at which a test that is told the slice raises an alert."""

_CALM = 4 * HOUR
"""The least time after an incident in which there is no other."""
_FOUND_IN = 6 * MINUTE
"""A slice is large enough if that test would, on average, take no longer."""
_MOST_OF_WIDER = 0.7
"""A slice holds at most this share of any that lacks one of its columns, so each column matters."""
_ACCOUNT, _RELEASE = "one account fails", "the new release fails"


class _Kind(NamedTuple):
    name: str
    node: str
    kinds: tuple[str, ...]
    fault: Fault
    depth: int = 0
    """How many of the trade's slicing columns pick its slice."""
    never_by: str | None = None


def plant(usual: Usual) -> list[Planted]:
    """One incident in each equal share of the days, in a random order and at a random time."""
    random, kinds = usual.random("incidents"), _kinds(usual.trade)
    slot = (LAST - FIRST) / len(kinds)
    release, released = next(each for each in usual.releases(LAST).items() if each[1] >= FIRST)
    in_release = kinds.pop()
    kinds = [kinds[index] for index in random.permutation(len(kinds))]
    kinds.insert(int((released + ROLLOUT / 2 - FIRST) // slot), in_release)
    planted = []
    for index, kind in enumerate(kinds):
        length = round(SHORTEST * (LONGEST / SHORTEST) ** random.random())
        start = round(FIRST + index * slot + random.uniform(0, slot - length - _CALM))
        if kind.name == _RELEASE:
            where: Where = {usual.trade.release: [release]}
        elif kind.name == _ACCOUNT:
            nearest = np.abs(usual.account_shares - ACCOUNT_SHARE).argsort()[:3]
            where = {usual.trade.account: [usual.accounts[random.choice(nearest)]]}
        else:
            trial = usual.draw(int((start - START) // HOUR), USUAL_RATE, "trial")
            where = _slice(kind, usual.trade.slicing, trial, random)
        end = start + length
        planted.append(Planted(kind.name, start, end, kind.node, kind.kinds, where, kind.fault))
    return planted


def _kinds(trade: Trade) -> list[_Kind]:
    """The fault in the release is last."""
    outcome, numbers = trade.outcome.name, {number.name: number for number in trade.numbers}
    slight, marked = numbers[trade.grows_by_a_tenth], numbers[trade.grows_by_two_fifths]
    gross, blank = trade.numbers[0], numbers[trade.goes_blank]
    changed, misrecorded = ("mechanism",), ("mechanism", "recording", "range")
    by_a_tenth = Growth(slight, 1.1, trade.numbers)
    return [
        _Kind("failures in two columns", outcome, changed, Failures(0.25), 2),
        _Kind("failures in three columns", outcome, changed, Failures(0.6), 3),
        _Kind(_ACCOUNT, outcome, changed, Failures(1.0)),
        # A tenth is under two deviations of the wander in each level of the number's own category.
        _Kind("a number grows 10%", slight.name, changed, by_a_tenth, 1, slight.category),
        _Kind("a number grows 40%", marked.name, changed, Growth(marked, 1.4, trade.numbers), 1),
        _Kind("a number grows 100-fold", gross.name, misrecorded, Growth(gross, 100), 1),
        _Kind("a column goes blank", blank.name, ("missing",), Blanks(blank), 1),
        _Kind("a slice stops", "", ("volume",), Silence(), 1),
        _Kind("the feed stops", "", ("volume",), Silence()),
        _Kind("rows come twice", trade.id, ("repeats",), Repeats(0.3)),
        _Kind(_RELEASE, outcome, changed, Failures(0.15)),
    ]


def _slice(kind: _Kind, slicing: Sequence[str], trial: Rows, random: np.random.Generator) -> Where:
    """Any that is large enough in a trial hour, or else the one with the most evidence."""
    columns = [name for name in slicing if name != kind.never_by]
    slices: list[Where] = [
        {name: [value] for name, value in zip(names, values, strict=True)}
        for names in combinations(columns, kind.depth)
        for values in product(*(trial.labels[name] for name in names))
    ]
    best, most = slices[0], -np.inf
    for index in random.permutation(len(slices)):
        hit = trial.within(where := slices[index])
        wider = ({name: where[name] for name in where if name != dropped} for dropped in where)
        if any(hit.sum() > _MOST_OF_WIDER * trial.within(each).sum() for each in wider):
            continue
        total = kind.fault.apply(trial.copy(), hit).log_ratio.sum()
        if total * _FOUND_IN / HOUR >= THRESHOLD:
            return where
        if total > most:
            best, most = where, total
    return best
