"""What a learner asks of a kind of mechanism: score a block of rows, and then learn it."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from prequent.encoding.batch import Batch
from prequent.encoding.design import Design
from prequent.encoding.lags import NO_SLOTS
from prequent.encoding.recent import Recent
from prequent.network.compiled import Codes, Floats, Integers
from prequent.state.component import Component

NEVER = 2**62
"""As the row of a pause."""


@dataclass(frozen=True)
class Block:
    """Rows, ready to learn. Codes must be below their variables' sizes."""

    codes: Codes
    weights: Floats
    numbers: Floats
    """The values of the design's columns of numbers. NaN for a blank, or a cell that was set."""
    keys: Integers
    """A hash of each row's key, or 0."""
    times: Floats | None = None
    slots: Integers = field(default_factory=lambda: NO_SLOTS)
    beliefs: Floats = field(default_factory=lambda: np.zeros((1, 0)))
    """A hidden Markov model's, which learning moves on. `slots` has each row's place among them."""
    utc_offsets: Floats | None = None
    """With `times`: how many seconds each row's own clock is ahead of UTC."""
    batch: Batch = field(default_factory=lambda: Batch(0, {}))
    """The rows as they came, for the columns that are not modelled."""

    def __len__(self) -> int:
        return len(self.weights)

    @cached_property
    def has_blanks(self) -> bool:
        return bool(self.codes.min() < 0)

    def __getitem__(self, rows: slice) -> "Block":
        if rows.indices(len(self)) == (0, len(self), 1):
            return self
        codes, numbers = self.codes[:, rows].copy(), self.numbers[:, rows].copy()
        times = None if self.times is None else self.times[rows]
        utc_offsets = None if self.utc_offsets is None else self.utc_offsets[rows]
        weights, slots = self.weights[rows], self.slots[rows]
        keys, batch = self.keys[rows], self.batch.slice(*rows.indices(len(self))[:2])
        return Block(codes, weights, numbers, keys, times, slots, self.beliefs, utc_offsets, batch)


@dataclass(frozen=True)
class Crossing:
    """A mechanism's evidence of change passed its threshold at `row`, and began anew."""

    row: int
    node: int
    onset: int
    evidence: float
    reference: Floats | None = None
    """For a table, the counts or the fixed table that lost the bet."""
    is_fixed: bool = False
    gap: float = math.inf
    """The rows since its last crossing."""


@dataclass(frozen=True)
class Forecasts:
    """How a block's rows stood to their forecasts, each made before the row was learned."""

    log_score: Floats
    flags: NDArray[np.uint8]
    crossings: Sequence[Crossing] = ()


class Mechanism(Component):
    """No result may depend on where a block ends."""

    def prepare(self, block: Block, start: int, most_rows: int) -> int:
        """How many of the rows from `start` it takes next. It must be given exactly those."""
        return most_rows

    def learn(
        self, block: Block, recent: Recent, pool: Executor | None, beside: Callable[[], object]
    ) -> Forecasts:
        """`beside` is other work on the block. Call it once, on a spare core if there is one."""
        raise NotImplementedError

    def widen(self, design: Design) -> None:
        """Go on under the same design with one more state in a column."""
