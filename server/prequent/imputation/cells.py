"""Rows with blanks, as an imputer sees them. Arrays over cells are nodes by rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from prequent.encoding.columns import Bins
from prequent.inference.context import Family
from prequent.network.compiled import Codes, Flags, Floats, Integers, inlined, kernel

Keys = NDArray[np.uint64]
Rule = Mapping[int, Flags]
"""Some states for each of some nodes. A row breaks it if all those nodes are in those states."""


@dataclass(frozen=True)
class Scale:
    """Between a binned column's numbers and its states."""

    bins: Bins
    seen: Floats
    """The finite numbers in the reference rows, in order."""
    stand_ins: Floats
    """A number inside each bin, for those in which none was seen."""

    @cached_property
    def bounds(self) -> Integers:
        """Where each bin begins in `seen`, and where the last ends."""
        return np.searchsorted(self.states_of(self.seen), np.arange(len(self.stand_ins) + 1))

    def states_of(self, numbers: Floats) -> Integers:
        return self.bins.place(numbers).astype(np.int64)

    def numbers_in(self, states: ArrayLike, shares: ArrayLike = 0.5) -> Floats:
        """For each state, that quantile of the numbers that were seen in its bin."""
        states = np.asarray(states)
        first, counts = self.bounds[states], np.diff(self.bounds)[states]
        places = first + np.minimum(counts * np.asarray(shares), counts - 1).astype(np.int64)
        found = self.seen[places] if len(self.seen) else 0.0
        return np.where(counts > 0, found, self.stand_ins.take(states))


@dataclass(frozen=True)
class Cells:
    sizes: tuple[int, ...]
    """Each node's number of states."""
    scales: Mapping[int, Scale]
    """For the nodes that are binned numbers."""
    codes: Codes
    """-1 in a blank cell."""
    numbers: Mapping[int, Floats]
    """The raw values of the nodes in `scales`. NaN in a blank cell, and in an infinite one."""
    is_set: Flags
    """The cells that an intervention set. They say nothing of their parents."""
    context: frozenset[int] = field(default=frozenset(), kw_only=True)
    """Previous values, the hour and the weekday. Their blanks are filled, but never shown."""
    context_families: Mapping[int, Family] = field(default_factory=dict, kw_only=True)
    """How the context's nodes depend on each other. Given only where some of them are blank."""

    @property
    def rows(self) -> int:
        return int(self.codes.shape[1])

    def blanks(self) -> dict[int, Integers]:
        """Each node that has blank cells, with their rows."""
        nodes = np.flatnonzero(self.codes.min(axis=1, initial=0) < 0).tolist()
        return {node: np.flatnonzero(self.codes[node] < 0) for node in nodes}

    def take(self, rows: Integers) -> Self:
        """A copy of these rows, in this order."""
        return replace(
            self,
            codes=self.codes.take(rows, axis=1),
            numbers={node: values[rows] for node, values in self.numbers.items()},
            is_set=self.is_set.take(rows, axis=1),
        )

    def to_fill(self, keys: Keys, rules: Sequence[Rule] = ()) -> "Gaps":
        fields = self.sizes, self.scales, self.codes, self.numbers, self.is_set
        return Gaps(
            *fields, keys, rules, context=self.context, context_families=self.context_families
        )


@dataclass(frozen=True)
class Gaps(Cells):
    """The rows to fill."""

    keys: Keys
    """Each row's own seed, so that its draws do not depend on the rows that come with it."""
    rules: Sequence[Rule]
    """What background knowledge rules out."""

    def take(self, rows: Integers) -> Self:
        return replace(super().take(rows), keys=self.keys[rows])

    def uniforms(self, *purpose: int) -> Floats:
        """A number from [0, 1) for each row. Each purpose gets independent ones."""
        [counter] = np.random.SeedSequence([len(purpose), *purpose]).generate_state(1)
        return _uniforms(self.keys, int(counter))


def row_keys(random: np.random.Generator, numbers: Integers) -> Keys:
    """Seeds for the rows with these numbers."""
    return _scrambled(random.integers(2**64, dtype=np.uint64), numbers)


@inlined
def _split_mix(key: np.uint64, counter: int) -> np.uint64:
    """Any place in SplitMix64's stream (Steele, Lea and Flood, 2014), with no state to keep."""
    bits = key + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def uniform(key: np.uint64, counter: int) -> float:
    return float(_split_mix(key, counter) >> np.uint64(11)) / 2.0**53


@kernel
def _uniforms(keys: Keys, counter: int) -> Floats:
    drawn = np.empty(len(keys))
    for row in range(len(keys)):
        drawn[row] = uniform(keys[row], counter)
    return drawn


@kernel
def _scrambled(key: np.uint64, counters: Integers) -> Keys:
    keys = np.empty(len(counters), np.uint64)
    for row in range(len(keys)):
        keys[row] = _split_mix(key, counters[row])
    return keys
