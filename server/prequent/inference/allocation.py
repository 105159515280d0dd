"""Greedy allocation with forced selection: GAFS (Antos, Grover and Szepesvari).

Each row goes to the stratum that is furthest behind its ideal share, which follows from the
estimated variances. But a stratum below a slowly rising floor comes first, so that one whose
variance was underestimated by bad luck is not starved.
"""

import math
from dataclasses import dataclass

import numpy as np

from prequent.network.compiled import Floats, Integers

_HALVINGS = 100
_LEAST_SHARE = 1e-12


@dataclass(frozen=True)
class Spread:
    """What each stratum has shown."""

    seen: Floats
    squares: Floats
    """The sum of squared distances from the stratum's mean."""

    @classmethod
    def of_counts(cls, counts: Floats, values: Floats | None) -> "Spread":
        """From strata by states. Without `values`, a row is the indicator of its state."""
        seen = counts.sum(axis=1)
        shares = counts / np.where(seen > 0, seen, 1.0)[:, None]
        if values is None:
            return cls(seen, (counts * (1 - shares)).sum(axis=1))
        return cls(seen, (counts * (values - (shares @ values)[:, None]) ** 2).sum(axis=1))

    @classmethod
    def of_numbers(cls, strata: Integers, size: int, numbers: Floats, weights: Floats) -> "Spread":
        seen = np.bincount(strata, weights, size).astype(np.float64)
        means = np.bincount(strata, weights * numbers, size) / np.where(seen > 0, seen, 1.0)
        squares = np.bincount(strata, weights * (numbers - means[strata]) ** 2, size)
        return cls(seen, squares.astype(np.float64))

    def of(self, strata: Integers) -> "Spread":
        return Spread(self.seen[strata], self.squares[strata])

    @property
    def variances(self) -> Floats:
        """Each leans on the pooled variance as on one row, so a few equal values prove nothing."""
        freedom = (self.seen - 1).clip(min=0)
        squares = np.where(freedom > 0, self.squares, 0.0)
        pooled = squares.sum() / max(freedom.sum(), 1.0)
        return np.asarray((squares + pooled) / (freedom + 1))


def ideal_shares(variances: Floats, population: Floats | None) -> Floats:
    """Equal errors in all strata (GAFS-MAX), or Neyman's shares for a population (GAFS-WL)."""
    if not variances.any():
        variances = np.ones(len(variances))
    needs = variances if population is None else population / population.max() * np.sqrt(variances)
    return np.asarray(needs / needs.sum())


def allocate(seen: Floats, shares: Floats, rows: int, exploration: float) -> Integers:
    """How many of the next rows each stratum gets."""
    floor = 1 + exploration * math.sqrt((seen.sum() + rows) / len(seen))
    forced = np.ceil(floor - seen).clip(0, rows).astype(np.int64)
    if forced.sum() >= rows:
        return _deal(seen, np.ones(len(seen)), rows)
    return forced + _deal(seen + forced, shares.clip(min=_LEAST_SHARE), rows - int(forced.sum()))


def _deal(seen: Floats, shares: Floats, rows: int) -> Integers:
    """As if each row in turn went to the least `seen / shares`, in time that `rows` cannot grow."""

    def up_to(level: float) -> Integers:
        return np.asarray(np.ceil(level * shares - seen).clip(0, rows), np.int64)

    low, high = 0.0, float(((seen + rows) / shares).min())
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (middle, high) if up_to(middle).sum() <= rows else (low, middle)
    dealt = up_to(low)
    # What is left is a tie at that level, which goes to the first strata.
    while left := rows - int(dealt.sum()):
        dealt[np.argsort((seen + dealt) / shares, kind="stable")[:left]] += 1
    return dealt
