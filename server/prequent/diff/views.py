"""The ways to look at a column. Each asks whether a row's state is among some states."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from prequent.diff.evidence import evidence_of
from prequent.diff.variables import Form
from prequent.network.compiled import Flags, Floats


class View(NamedTuple):
    """For each state, whether it is a hit, and whether its rows count at all."""

    is_hit: Flags
    is_read: Flags

    def way(self, move: float) -> int:
        """For a number whose hits moved so: 1 if it rose, -1 if it fell, and otherwise 0."""
        return int(np.sign(move)) * (int(self.is_hit[-3]) - int(self.is_hit[0]))


@dataclass(frozen=True, eq=False)
class Views:
    """Each state by itself. A number is also seen above each cut, and between two of them."""

    states: Form
    hits: Flags | None = None
    """States by views."""
    reads: Flags | None = None

    @classmethod
    def of_number(cls, states: Form) -> "Views":
        ranges, state = states.size - 2, np.arange(states.size)[:, None]
        below = np.cumsum(np.bincount(states.codes, minlength=ranges)[:ranges])
        lows = np.flatnonzero(below < 0.3 * below[-1])
        highs = np.searchsorted(below, below[-1] - below[lows])
        is_outside = (state <= lows) | (state > highs)
        hits = np.hstack([state > state.T[:, : ranges - 1], is_outside, state == state.T])
        reads = np.tile(state < ranges, hits.shape[1])
        reads[:, -2:] = True
        return cls(states, hits & reads, reads)

    def evidence(self, table: Floats) -> Floats:
        """For a table whose first axis is the side and last the state, that of each view."""
        if self.hits is None or self.reads is None:
            return evidence_of(table, table.sum(axis=-1, keepdims=True))
        return evidence_of(table @ self.hits, table @ self.reads)

    def view(self, place: int) -> View:
        if self.hits is None or self.reads is None:
            return View(np.arange(self.states.size) == place, np.ones(self.states.size, np.bool_))
        return View(self.hits[:, place], self.reads[:, place])
