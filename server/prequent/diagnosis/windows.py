"""The rows before a change and those after it, which is all that a diagnosis reads."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from prequent.encoding.design import Design
from prequent.encoding.recent import Rows, cells_of, count_cells
from prequent.network.compiled import Codes, Flags, Floats, Integers

KEY_MEMORY = 1_024
"""A row has a previous one if its key came within so many rows."""


def previous_rows(keys: Integers) -> Integers:
    """The place of each row's previous one, or -1."""
    order, previous = np.argsort(keys, kind="stable"), np.full(len(keys), -1)
    follows = (np.diff(keys[order]) == 0) & (np.diff(order) < KEY_MEMORY)
    previous[order[1:][follows]] = order[:-1][follows]
    return previous


@dataclass(frozen=True)
class Windows:
    design: Design
    rows: Rows
    is_usual: Flags
    """Columns by the rows before the change: false where an earlier fault had a hand in it."""
    when: str
    """The start of the change, for a sentence."""

    @property
    def split(self) -> int:
        """The place of the first row after the change."""
        return int(self.is_usual.shape[1])

    @property
    def rows_after(self) -> int:
        return len(self.rows.keys) - self.split

    @cached_property
    def previous(self) -> Integers:
        return previous_rows(self.rows.keys)

    def from_row(self, place: int) -> "Windows":
        """Without the first rows after the change, up to that place."""
        kept = np.r_[: self.split, place : len(self.rows.keys)]
        return replace(self, rows=self.rows.picked(kept))

    def sides(self, node: int, members: list[int]) -> tuple[Codes, Codes]:
        """Some nodes' codes in the rows that were usual for `node`, and in those after."""
        codes = self.rows.codes[members]
        return codes[:, : self.split][:, self.is_usual[node]], codes[:, self.split :]

    def counts(self, node: int, parents: list[int]) -> tuple[Floats, Floats]:
        """A table before, and after, with a row for each configuration of the parents."""
        shape = [self.design.graph.sizes[member] for member in (*parents, node)]
        before, after = self.sides(node, [*parents, node])
        return count_cells(cells_of(before, shape), shape), count_cells(
            cells_of(after, shape), shape
        )
