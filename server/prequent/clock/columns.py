"""The columns that the clock reads, and a block's rows as one matrix of them.

A category's values are keys, which outlast the states of any one design.
"""

import hashlib
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from prequent.encoding.batch import distinct
from prequent.encoding.columns import Category, state_name
from prequent.encoding.design import Design
from prequent.encoding.ignored import IgnoreReason, unique_share
from prequent.mechanisms.base import Block
from prequent.network.cells import SET
from prequent.network.compiled import Floats
from prequent.options import Metric, Options
from prequent.state.fields import LARGEST

TIME, ROW, FIRST_KEY = range(3)
"""The places in a row of the matrix. The numbers follow the keys."""
NO_KEY = 0.0
WAS_SET = LARGEST
"""In place of a number."""
BLANK = ""
_MOST_CATEGORIES, _MOST_NUMBERS = 24, 24
_MOST_UNIQUE = 0.9


@lru_cache(1 << 16)
def key_of(column: str, value: str) -> float:
    digest = hashlib.blake2b(f"{column}\0{value}".encode(), digest_size=6).digest()
    return float(int.from_bytes(digest) + 1)


@lru_cache(1 << 14)
def _named(column: str, label: str | None) -> tuple[float, str]:
    value = state_name(label or BLANK)
    return key_of(column, value), value


@dataclass(frozen=True)
class Columns:
    categories: tuple[str, ...]
    numbers: tuple[str, ...]

    @classmethod
    def of(cls, design: Design, options: Options) -> "Columns":
        """Of a wide table, those that the user named come first."""
        named = {
            *options.dimensions,
            *(Metric.of(m, design.columns).column for m in options.metrics),
        }
        numbers = {design.coders[node].name for node in design.number_nodes}
        # An account's column has too many values for a table, but its commonest are slices.
        accounts = {
            name
            for name in design.left_out_as(IgnoreReason.IDENTIFIER)
            if unique_share(design.ignored[name]) < _MOST_UNIQUE
        }
        accounts |= {design.key} if design.key else set()

        def first(names: set[str], most: int) -> tuple[str, ...]:
            return tuple(sorted(sorted(names, key=lambda name: (name not in named, name))[:most]))

        categories = design.columns.keys() - numbers | accounts
        return cls(first(categories, _MOST_CATEGORIES), first(numbers, _MOST_NUMBERS))

    @property
    def width(self) -> int:
        return self.first_number + len(self.numbers)

    @property
    def first_number(self) -> int:
        return FIRST_KEY + len(self.categories)

    def is_sound(self, rows: Floats, seen: int) -> bool:
        """Whether an imported matrix has times, keys, and the numbers of rows that have come."""
        is_whole = (np.abs(rows[:, : self.first_number]) < 1e15).all()
        return bool(is_whole and ((rows[:, ROW] >= 0) & (rows[:, ROW] < seen)).all())

    def keys(self, rows: Floats) -> Floats:
        return rows[:, FIRST_KEY : self.first_number]

    def values(self, rows: Floats) -> Floats:
        return rows[:, self.first_number :]


@dataclass(frozen=True)
class Reader:
    columns: Columns
    design: Design

    @cached_property
    def _states(self) -> dict[str, tuple[str, ...]]:
        coders = (coder for coder in self.design.coders if isinstance(coder, Category))
        return {c.name: c.values for c in coders if c.name in self.columns.categories}

    @cached_property
    def _keys(self) -> dict[str, Floats]:
        """By code. "other" has no key, and a blank's code counts from the end."""
        return {
            name: np.array(
                [*(key_of(name, value) for value in values), NO_KEY, key_of(name, BLANK)]
            )
            for name, values in self._states.items()
        }

    @cached_property
    def names(self) -> dict[float, str]:
        """Of the modelled values, by key."""
        values = ((name, value) for name, each in self._states.items() for value in (*each, BLANK))
        return {key_of(name, value): value for name, value in values}

    def read(self, block: Block, times: Floats, first_row: int, names: dict[float, str]) -> Floats:
        """The values of columns that are not modelled are added to `names`."""
        design, columns = self.design, self.columns
        rows = np.empty((len(block), columns.width))
        rows[:, TIME], rows[:, ROW] = times, np.arange(first_row, first_row + len(block))
        for place, name in enumerate(columns.categories, FIRST_KEY):
            if name in self._keys:
                codes, keys = block.codes[design.columns[name]], self._keys[name]
                rows[:, place] = keys[np.where(codes >= SET, len(keys) - 2, codes.clip(min=-1))]
            else:
                labels, positions = distinct(name, block.batch.column(name))
                used, keys = np.flatnonzero(np.bincount(positions)).tolist(), np.zeros(len(labels))
                named = [_named(name, labels[at]) for at in used]
                keys[used] = [key for key, _ in named]
                names.update(named)
                rows[:, place] = keys[positions]
        for place, name in enumerate(columns.numbers, columns.first_number):
            node = design.columns[name]
            # A cell that was set is neither a number nor a blank.
            numbers = block.numbers[design.number_nodes.index(node)]
            rows[:, place] = np.where(block.codes[node] >= SET, WAS_SET, numbers)
        return rows
