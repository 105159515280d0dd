"""Tell a column that a fault moved from the column that moved it.

An effect's mechanism held: given its cause, it is as it was. Its cause, given it, is not.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from prequent.diagnosis.symptom import log_ratio
from prequent.encoding.design import Design
from prequent.network.compiled import Flags, Floats, Integers

SHRUNK = 30.0
"""A slice's own earlier rows are joined by so many like the rest."""
VALUE_COST = 4.0
"""In nats: the evidence that naming one value takes."""


class Sides(NamedTuple):
    """The places of some rows."""

    usual: Integers
    """All those before the change."""
    is_inside: Flags
    """Which of them are in the slice."""
    after: Integers
    """The slice's, since the change."""

    @property
    def before(self) -> Integers:
        return np.asarray(self.usual[self.is_inside])

    def known(self, values: Floats) -> "Sides":
        is_known = ~np.isnan(values)
        kept = is_known[self.usual]
        return Sides(self.usual[kept], self.is_inside[kept], self.after[is_known[self.after]])


@dataclass(frozen=True)
class Rise:
    """A category's value that came more often in a slice."""

    value: int
    hits: Floats
    """1 for each row that has the value, 0 for one with another, and NaN for one with none."""
    sides: Sides
    is_sure: bool

    @classmethod
    def of(cls, codes: Integers, sides: Sides, suspects: Collection[int] = ()) -> "Rise | None":
        """The clearest, if its odds doubled and it is sure or a suspect. A blank is under 0."""
        both, size = (codes[sides.before], codes[sides.after]), int(codes.max(initial=0)) + 1
        counts = np.array([np.bincount(e[e >= 0], minlength=size) for e in both], np.float64)
        if not (rows := counts.sum(axis=1, keepdims=True)).all():
            return None
        then, now = counts / rows
        evidence = log_ratio(counts, rows, counts.sum(axis=0) / rows.sum()).sum(axis=0)
        value = int((evidence * (now > then)).argmax())
        is_sure = bool(evidence[value] > VALUE_COST + math.log(np.count_nonzero(then + now)))
        # A mix drifts with the hour, so enough rows make a small rise sure with no fault.
        has_doubled = now[value] * (1 - then[value]) > 2 * then[value] * (1 - now[value])
        if not (has_doubled and (is_sure or value in suspects)):
            return None
        hits = np.where(codes < 0, np.nan, codes == value)
        return cls(value, hits, sides.known(hits), is_sure)

    def follows(self, values: Floats, is_given: bool) -> bool:
        """Whether it is an effect of the values. The rows must show the way, unless `is_given`."""
        if not (self.is_sure and self._is_tied_to(values) and self._holds_given(values)):
            return False
        return is_given or self._shift_in(values) > 2 * VALUE_COST

    def only_selects(self, values: Floats) -> bool:
        """Whether its rows' values moved toward the rest's, as when other rows merely join them."""
        if not self._is_tied_to(values):
            return False
        sides, gap = self.sides.known(values), self._gap(values)
        then, now = (self.hits[rows].mean() for rows in (sides.before, sides.after))
        move = values[sides.after].mean() - values[sides.before].mean()
        if now <= then or abs(move) >= abs(move - gap * (now - then)):
            return False  # it accounts for a move of the values, and does not make one up
        rest = (values - gap * self.hits)[sides.before].mean()
        own = values[sides.after[self.hits[sides.after] > 0]].mean()
        # Of the gap, `then / now` would be left if they had, and all of it if nothing moved.
        return bool(gap and -1 / 2 < (own - rest) / gap < (1 + then / now) / 2)

    def _is_tied_to(self, values: Floats) -> bool:
        """Whether the two surely went together before the change."""
        usual, is_inside, after = self.sides.known(values)
        if not (is_inside.any() and len(after)):
            return False
        rows, hits = _count(_strata(values[usual], values[usual]), self.hits[usual])
        return _surprise(rows, hits, hits.sum() / rows.sum()) > 2 * VALUE_COST

    def _holds_given(self, values: Floats) -> bool:
        """Whether the values, by their earlier tie, take away most of the evidence of the rise."""
        sides = self.sides.known(values)
        usual, after = values[sides.usual], self.hits[sides.after]
        strata = _strata(usual, values[np.concatenate([sides.usual, sides.after])])
        earlier, later, size = strata[: len(usual)], strata[len(usual) :], int(strata.max()) + 1
        rows, hits = _count(earlier, self.hits[sides.usual], size)
        own_rows, own_hits = _count(earlier[sides.is_inside], self.hits[sides.before], size)
        overall = (own_hits.sum() + 0.5) / (own_rows.sum() + 1)
        chances = (own_hits + SHRUNK * (hits + overall) / (rows + 1)) / (own_rows + SHRUNK)
        later_rows, later_hits = _count(later, after, size)
        whole = float(log_ratio(later_hits.sum(), later_rows.sum(), overall))
        return _surprise(later_rows, later_hits, chances) < whole / 2

    def _shift_in(self, values: Floats) -> float:
        """The evidence that the values moved among rows with this value, or among the others."""
        sides = self.sides.known(values)
        errors, evidence = values - self._gap(values) * self.hits, 0.0
        centre = errors[sides.before].mean()
        for hit in (0.0, 1.0):
            then, now = (errors[at[self.hits[at] == hit]] for at in (sides.usual, sides.after))
            if len(then) and len(now):
                variance = np.concatenate([then, now]).var()
                weight = 1 / len(now) + 1 / len(then) + 1 / len(sides.before)
                evidence += (now.mean() - centre) ** 2 / max(variance * weight, 1e-12) / 2
        return float(evidence)

    def _gap(self, values: Floats) -> float:
        """How much higher the values were with it than without."""
        usual = self.sides.known(values).usual
        is_hit = self.hits[usual] > 0
        return float(values[usual[is_hit]].mean() - values[usual[~is_hit]].mean())


def ancestors(design: Design, name: str) -> set[str]:
    """By the user's own arrows. A search's may point either way, so they give none."""
    found: set[int] = set()
    waiting = [design.columns[name]] if design.is_given and name in design.columns else []
    while waiting:
        parents = set(design.causes_of(waiting.pop())) - found
        found |= parents
        waiting += parents
    return {design.coders[node].name for node in found} - {name}


def followers(pairs: Sequence[tuple[str, str]], causes: Sequence[str]) -> set[str]:
    """The causes and all that they lead to, where each pair is a cause and its effect."""
    found = set(causes)
    while more := {effect for cause, effect in pairs if cause in found} - found:
        found |= more
    return found


def _strata(usual: Floats, values: Floats) -> Integers:
    """Each half as large as the last toward either tail, which is where a fault takes a number."""
    ordered = np.sort(usual)
    halvings = max(int(math.log2(2 * len(usual) / SHRUNK)), 1)
    ranks = len(usual) >> np.arange(1, halvings + 1)
    edges = np.unique(ordered[np.concatenate([ranks, len(usual) - 1 - ranks])])
    # The lowest edge has a stratum of its own, so that a share's 0 and 1 are always apart.
    return np.asarray(edges.searchsorted(values) + (values >= edges[0]))


def _count(strata: Integers, hits: Floats, size: int = 0) -> tuple[Floats, Floats]:
    rows, totals = np.bincount(strata, minlength=size), np.bincount(strata, hits, size)
    return rows.astype(np.float64), totals.astype(np.float64)


def _surprise(rows: Floats, hits: Floats, chances: Floats | float) -> float:
    """The evidence against the strata's chances, less what luck gives each."""
    return float(log_ratio(hits, rows, chances).sum() - np.count_nonzero(rows) / 2)
