"""What each kind of incident does to the rows, and the evidence that it leaves."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from bench.traffic.trades import Number
from bench.traffic.usual import Floats, Mask, Rows, Where


class Evidence(NamedTuple):
    time: Floats
    log_ratio: Floats
    """Of the likelihood under the fault to the usual one."""


class Fault(Protocol):
    def apply(self, rows: Rows, hit: Mask) -> Evidence:
        """Change the rows that are hit, in place."""


@dataclass(frozen=True)
class Failures:
    share: float
    """Of the rows that would have succeeded."""

    def apply(self, rows: Rows, hit: Mask) -> Evidence:
        usual = rows.failure_chance[hit]
        rows.failure_chance[hit] = faulty = usual + (1 - usual) * self.share
        ratio = np.where(rows.luck[hit] < faulty, faulty / usual, 1 - self.share)
        return Evidence(rows.time[hit], np.log(ratio))


@dataclass(frozen=True)
class Growth:
    number: Number
    factor: float
    followers: Sequence[Number] = ()
    """Those of these that depend on the number move with it. None does if it is misrecorded."""

    def apply(self, rows: Rows, hit: Mask) -> Evidence:
        shifts = {self.number.name: np.log(self.factor)}
        for follower in self.followers:
            if follower.parent in shifts:
                shifts[follower.name] = follower.slope * shifts[follower.parent]
        for name, shift in shifts.items():
            rows.logs[name][hit] += shift
        step = np.log(self.factor) / self.number.spread
        return Evidence(rows.time[hit], step * rows.noise[self.number.name][hit] + step**2 / 2)


@dataclass(frozen=True)
class Blanks:
    number: Number

    def apply(self, rows: Rows, hit: Mask) -> Evidence:
        rows.logs[self.number.name][hit] = np.nan
        return Evidence(rows.time[hit], np.full(hit.sum(), -np.log(self.number.blank_share)))


@dataclass(frozen=True)
class Silence:
    def apply(self, rows: Rows, hit: Mask) -> Evidence:
        """Silence has the chance exp(-n) where n rows are due, so each lost row is worth 1."""
        rows.copies[hit] = 0
        return Evidence(rows.time[hit], np.ones(hit.sum()))


@dataclass(frozen=True)
class Repeats:
    share: float

    def apply(self, rows: Rows, hit: Mask) -> Evidence:
        """No id usually comes twice, so one that does is proof."""
        # A row's microseconds are a draw that owes nothing to its values.
        repeated = hit & (rows.arrival * 1_000 % 1 < self.share)
        rows.copies[repeated] = 2
        return Evidence(rows.time[repeated], np.full(repeated.sum(), np.inf))


@dataclass(frozen=True)
class Planted:
    name: str
    start: float
    end: float
    node: str
    """The column to blame: none for volume, and the id for repeats."""
    kinds: tuple[str, ...]
    """An alert of any of these kinds is right."""
    where: Where
    fault: Fault

    def apply(self, rows: Rows) -> Evidence:
        during = (self.start <= rows.time) & (rows.time < self.end)
        return self.fault.apply(rows, during & rows.within(self.where))
