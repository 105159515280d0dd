"""Two windows' period sums, and how surely a mean moved between them.

Periods are joined into blocks of one length, and a move is judged by a t test against the wander
among the blocks.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from prequent.clock.periods import DAY
from prequent.diff.result import Part
from prequent.network.compiled import Floats, Integers

FEWEST_PERIODS = 5
_WANTED_BLOCKS = 12
_NEARLY_ALL = 0.99

Point = tuple[int, str, str, str, float, float]
"""A period's time, a slice's column and value, a measure, and their count and sum."""
Track = Floats
"""The counts of each block, and then their sums."""
ALL_ROWS = ("", "", "")


@dataclass(frozen=True)
class Sums:
    step: int
    periods: tuple[int, int]
    cut: int
    """How many of the blocks are before."""
    tracks: dict[tuple[str, str, str], Track]
    """By slice and measure. Only those that were kept throughout both windows."""

    @classmethod
    def of(cls, step: int, before: Sequence[Point], after: Sequence[Point]) -> "Sums | None":
        """None if the periods are too few to show any wander."""
        times = [sorted({point[0] for point in side}) for side in (before, after)]
        periods = len(times[0]), len(times[1])
        if not min(periods) or sum(periods) < FEWEST_PERIODS:
            return None
        tracks: dict[tuple[str, str, str], Track] = defaultdict(lambda: np.zeros((2, sum(periods))))
        for side, own, first in zip((before, after), times, (0, periods[0]), strict=True):
            places = {time: place for place, time in enumerate(own, first)}
            for time, column, value, measure, count, total in side:
                tracks[column, value, measure][:, places[time]] = count, total
        # A sum that is missing on a day that has others is of no rows. Otherwise it was not kept.
        days, rows = np.concatenate(times) // DAY, tracks[ALL_ROWS][0]
        starts, cut = _block_starts(step, *periods)

        def is_kept(track: Track) -> bool:
            known = rows * np.isin(days, days[track[0] > 0])
            sides = zip(np.split(known, [periods[0]]), np.split(rows, [periods[0]]), strict=True)
            return all(part.sum() >= _NEARLY_ALL * whole.sum() for part, whole in sides)

        kept = {key: np.add.reduceat(t, starts, axis=1) for key, t in tracks.items() if is_kept(t)}
        return cls(step, periods, cut, kept)

    @property
    def detail(self) -> float:
        return len(self.tracks) * float(self.tracks[ALL_ROWS][0].sum())

    def totals(self, track: Track) -> tuple[Floats, Floats]:
        """Counts before and after, and then sums."""
        counts, sums = np.add.reduceat(track, [0, self.cut], axis=1)
        return counts, sums

    def slices(self, measure: str) -> dict[str, dict[str, Track]]:
        """By column, and then by value."""
        found: dict[str, dict[str, Track]] = defaultdict(dict)
        for (column, value, of_measure), track in sorted(self.tracks.items()):
            if column and of_measure == measure:
                found[column][value] = track
        return found


def _block_starts(step: int, before: int, after: int) -> tuple[Integers, int]:
    """Whole days where there are enough, since they leave the daily cycle out of the wander."""
    length, a_day = max((before + after) // _WANTED_BLOCKS, 1), DAY // step
    if before + after >= FEWEST_PERIODS * a_day:
        length = a_day
    length = min(length, before, after)
    early, late = (np.arange(n // length) * n // (n // length) for n in (before, after))
    return np.append(early, before + late), len(early)


class Move(NamedTuple):
    before: float
    after: float
    error: float
    margin: float
    """Half of the 95% interval."""
    evidence: float

    @property
    def step(self) -> float:
        return self.after - self.before

    def part(self, weight: float = 1.0) -> Part:
        step, margin = weight * self.step, weight * self.margin
        return Part(step, step - margin, step + margin)


UNKNOWN = Move(0.0, 0.0, math.inf, math.inf, 0.0)


def move_of(sums: Sums, track: Track, is_share: bool = False) -> Move:
    """A change midway through `after` would pass for wander, so `before`'s alone is tried too."""
    from scipy.special import stdtr, stdtrit

    sides = [side[:, side[0] > 0] for side in np.split(track, [sums.cut], axis=1)]
    blocks = np.array([side.shape[1] for side in sides])
    if not blocks.min() or blocks.sum() < FEWEST_PERIODS - 1:
        return UNKNOWN
    counts, totals = sums.totals(track)
    means = totals / counts
    unit = float(np.abs(means).max()) or 1.0  # so that no square overflows
    squares = np.array(
        [
            np.square((side[1] - mean * side[0]) / side[0].mean() / unit).sum()
            for side, mean in zip(sides, means, strict=True)
        ]
    )
    least = 1e-18
    if is_share:
        share = totals.sum() / counts.sum()
        least = max(share * (1 - share) * (1 / counts).sum() / unit**2, least)
    tests = []
    for used in ([0, 1], [0]):
        if (freedom := int((blocks[used] - 1).sum())) > 0:
            per_block = counts[used].sum() / blocks[used].sum()
            weight = max((1 / blocks).sum(), per_block * (1 / counts).sum())
            error = unit * math.sqrt(max(squares[used].sum() / freedom * weight, least))
            chance = 4 * stdtr(freedom, -abs(means[1] - means[0]) / error)
            tests.append((error, error * stdtrit(freedom, 0.975), -math.log(max(chance, 1e-300))))
    error, margin, _ = map(float, tests[0])
    evidence = max(0.0, *(test[2] for test in tests))
    return Move(float(means[0]), float(means[1]), error, margin, evidence)
