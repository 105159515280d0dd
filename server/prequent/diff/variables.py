"""Both sides' samples of a column, as codes. The rows before come first."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from prequent.diff.cells import Cells
from prequent.encoding.columns import spelling_in
from prequent.encoding.kinds import FEW_VALUES
from prequent.network.compiled import Floats, Integers

MOST_VALUES = 4_000
"""A category's rarer values share its last state."""
_THINNEST_TAIL = 3


class Form(NamedTuple):
    """Each row's group."""

    codes: Integers
    size: int

    def crossed(self, other: "Form") -> "Form":
        """A group for each pair of groups that some row has."""
        codes, size = self.codes * other.size + other.codes, self.size * other.size
        if size > 4 * len(codes) + 1_000:
            used, codes = np.unique(codes, return_inverse=True)
            return Form(codes, len(used))
        ranks = np.cumsum(np.bincount(codes, minlength=size) > 0)
        return Form((ranks - 1).take(codes), int(ranks[-1]))

    def at(self, rows: Integers | slice) -> "Form":
        return Form(self.codes[rows], self.size)

    def by_side(self, rows_before: int) -> Integers:
        sides = np.split(self.codes, [rows_before])
        return np.array([np.bincount(codes, minlength=self.size) for codes in sides])


@dataclass(frozen=True, eq=False)
class Variable:
    name: str
    fine: Form
    groups: Integers
    """For each fine state, its state in a form that has only a few."""

    @cached_property
    def coarse(self) -> Form:
        size = int(self.groups.max()) + 1
        is_same = size == self.fine.size
        return self.fine if is_same else Form(self.groups.take(self.fine.codes), size)

    @property
    def slices(self) -> Form:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Categorical(Variable):
    labels: tuple[str, ...]
    """A blank is "". If there is one more state, it has the values that are too rare to list."""

    @property
    def slices(self) -> Form:
        return self.fine

    @classmethod
    def of(cls, name: str, fine: Form, labels: tuple[str, ...], rows_before: int) -> "Categorical":
        """The coarse form keeps the values that are commonest, or whose shares moved most."""
        if fine.size <= FEW_VALUES:
            return cls(name, fine, np.arange(fine.size), labels)
        counts = fine.by_side(rows_before)
        shares = counts / counts.sum(axis=1, keepdims=True)
        interest = counts.sum(axis=0) / counts.sum() + 10 * np.abs(shares[1] - shares[0])
        groups = np.full(fine.size, FEW_VALUES - 1)
        groups[np.argsort(-interest, kind="stable")[: FEW_VALUES - 1]] = range(FEW_VALUES - 1)
        return cls(name, fine, groups, labels)


@dataclass(frozen=True, eq=False)
class Numeric(Variable):
    """Its states are the ranges between cuts, then a blank, and then text or infinity."""

    numbers: Floats
    cuts: Floats
    quartiles: Floats
    """The cuts of the coarse form, rounded."""
    text: str
    """The commonest cell that spells no number, if there is one."""

    @property
    def slices(self) -> Form:
        return self.coarse


def categorical(old: Cells, new: Cells) -> Categorical:
    spell, uses = spelling_in(old.name), Counter[str]()
    for names, positions in (old.values, new.values):
        for name, count in zip(names, np.bincount(positions).tolist(), strict=False):
            uses[name] += count
    spelled, counts = dict[str, str](), Counter[str]()
    for name in sorted(+uses, key=lambda name: (-uses[name], name)):
        counts[spelled.setdefault(spell(name), name)] += uses[name]
    labels = sorted(counts, key=lambda name: (-counts[name], name))[:MOST_VALUES]
    states = {spell(label): state for state, label in enumerate(labels)}
    codes = [
        np.array([states.get(spell(name), len(labels)) for name in names]).take(positions)
        for names, positions in (old.values, new.values)
    ]
    fine = Form(np.concatenate(codes), len(labels) + (len(counts) > len(labels)))
    return Categorical.of(old.name, fine, tuple(labels), len(old.column))


def numeric(old: Cells, new: Cells) -> Numeric:
    numbers = np.concatenate([old.numbers, new.numbers])
    is_odd = np.concatenate([cells.is_text | cells.is_infinite for cells in (old, new)])
    numbers[is_odd] = np.nan
    ordered = np.sort(numbers[~np.isnan(numbers)])
    quartiles = _rounded_quartiles(ordered)
    cuts = np.union1d(cuts_of(ordered, numbers[: len(old.column)]), quartiles)
    fine = binned(numbers, cuts)
    fine.codes[is_odd] = fine.size - 1
    ranges = np.searchsorted(quartiles, np.append(cuts, np.inf))
    groups = np.append(ranges, [len(quartiles) + 1, len(quartiles) + 2])
    texts = [cells.commonest(cells.is_text) for cells in (new, old) if cells.is_text.any()]
    return Numeric(old.name, fine, groups, numbers, cuts, quartiles, texts[0] if texts else "")


def binned(numbers: Floats, cuts: Floats) -> Form:
    """A number that equals a cut is below it."""
    codes = np.zeros(len(numbers), np.int8)
    for cut in cuts:
        codes += numbers > cut
    codes[np.isnan(numbers)] = len(cuts) + 1
    return Form(codes.astype(np.int64), len(cuts) + 3)


def cuts_of(ordered: Floats, before: Floats) -> Floats:
    """Quantiles, ever thinner tails, and the ends of the range before.

    A value that is more common than a quantile's share has a range of its own.
    """
    if not (rows := len(ordered)):
        return ordered
    parts = 4 * min(max(round(rows ** (1 / 3) / 8), 1), 4)
    ranks, tail = [part * rows // parts for part in range(1, parts)], rows // parts
    while (tail := tail // 3) >= _THINNEST_TAIL:
        ranks += [tail - 1, rows - tail - 1]
    starts, ends = (np.searchsorted(ordered, ordered[ranks], end) for end in ("left", "right"))
    ranks += list(starts[(ends - starts > rows / parts) | (ends == rows)] - 1)
    if not np.isnan(before).all():
        ranks.append(int(np.searchsorted(ordered, np.nanmin(before))) - 1)
        ranks.append(int(np.searchsorted(ordered, np.nanmax(before))))
    cuts = np.unique(ordered[ranks])
    return np.asarray(cuts[cuts < ordered[-1]])


def _rounded_quartiles(ordered: Floats) -> Floats:
    if not len(ordered):
        return ordered
    cuts = ordered[np.arange(1, 4) * len(ordered) // 4]
    if (steps := np.diff(cuts)).all():
        digits = 1 - math.floor(math.log10(steps.min()))
        cuts = np.array([round(cut, digits) for cut in cuts.tolist()])
    return np.unique(cuts[cuts < ordered[-1]])
