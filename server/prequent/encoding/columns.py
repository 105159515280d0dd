"""How one column's raw values become state codes."""

import bisect
import math
import re
import zlib
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from prequent.encoding.batch import Column, distinct, read_texts
from prequent.errors import listed
from prequent.network.cells import BLANK
from prequent.network.compiled import Codes, Floats, kernel
from prequent.network.graph import MAX_NAME_LENGTH
from prequent_client.rows.coded import Coded
from prequent_client.rows.values import label, spelling

UNKNOWN = -2
MAX_INFERRED_STATES = 500
LARGEST_NUMBER = 1e150
"""Arithmetic on raw numbers clips them to this, so that no difference of two overflows."""
_FEW_CUTS = 64
_FEW_LABELS = 4
_MANY_TEXTS = 1_000
VERSION_NAME = re.compile(
    r"(^|[\W_])(?i:version|ver|release|firmware)s?$|[a-z](Version|Ver|Release|Firmware)$"
)


def to_number(text: str | None) -> float | None:
    """The number that a label spells, NaN for a blank, or None."""
    if text is None or not text.strip():
        return math.nan
    try:
        return None if "_" in text else float(text)
    except ValueError:
        return None


def spelling_in(column: str) -> Callable[[str], str]:
    """3.10 and 3.1 are one number, unless the column's name says that they are versions."""
    return partial(spelling, is_version=bool(VERSION_NAME.search(column)))


def state_name(text: str) -> str:
    """The name of the state that an inferred category gives to a value.

    A long value is named by its start and a checksum.
    """
    name = text.strip().replace("\0", "\ufffd")
    if len(name) > MAX_NAME_LENGTH:
        return f"{name[: MAX_NAME_LENGTH - 11]}...{zlib.crc32(name.encode()):08x}"
    return name


def state_names(
    name: str, column: Column, rows: NDArray[np.intp] | slice = slice(None)
) -> tuple[list[str], NDArray[np.intp], NDArray[np.intp]]:
    """The names of the values in some rows, in order of arrival, though a name may repeat.

    With them come each name's first place among those rows, and each row's place among the names.
    """
    labels, positions = distinct(name, column)
    used, first, positions = np.unique(positions[rows], return_index=True, return_inverse=True)
    order = np.argsort(first)
    names = [state_name(labels[position] or "") for position in used[order].tolist()]
    return names, first[order], np.argsort(order)[positions]


def texts_in(name: str, column: Column, is_wanted: NDArray[np.bool_]) -> list[str]:
    """The wanted rows' values as states would name them. A blank is empty text."""
    names, _, positions = state_names(name, column, np.flatnonzero(is_wanted))
    return [names[position] for position in positions.tolist()]


def unused_name(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += "*"
    return name


@kernel
def _look_up(table: Codes, positions: NDArray[np.integer[Any]], codes: Codes) -> None:
    if 0 < len(table) <= _FEW_LABELS:  # choosing among them takes vector instructions
        last = len(table) - 1
        a, b, c, d = table[0], table[min(1, last)], table[min(2, last)], table[last]
        for row in range(len(codes)):
            place = positions[row]
            codes[row] = (b if place & 1 else a) if place < 2 else (d if place & 1 else c)
    else:
        for row in range(len(codes)):
            codes[row] = table[np.uint32(positions[row])]


@kernel
def _count_cuts(cuts: Floats, numbers: Floats, codes: Codes) -> None:
    """A binary search would guess most of its branches wrong."""
    codes[:] = 0
    for cut in cuts:
        for row in range(len(codes)):
            codes[row] += numbers[row] >= cut


@dataclass(frozen=True)
class _Coder:
    name: str

    def code(self, value: object) -> int:
        raise NotImplementedError

    def fill(self, column: Column, codes: Codes) -> None:
        labels, positions = distinct(self.name, column)
        table = np.array([self.code(text) for text in labels], np.int16)
        # One compiled version for coded columns, and one for all the others.
        _look_up(table, positions if type(column) is Coded else positions.astype(np.int32), codes)


@dataclass(frozen=True)
class Category(_Coder):
    """Declared states are closed. Inferred ones are open, and end with a state for new values.

    1, 1.0 and "1" are one value, and so are True and "TRUE". Space around text is ignored. Trailing
    zeros count only where both spellings are declared, or where `spelling_in` finds a version.
    """

    values: tuple[str, ...]
    is_open: bool = False
    fitted: int = 0
    """How many of an open category's values it began with."""

    @property
    def is_full(self) -> bool:
        return len(self.states) >= MAX_INFERRED_STATES

    @cached_property
    def states(self) -> tuple[str, ...]:
        return (*self.values, unused_name("other", self.values)) if self.is_open else self.values

    @cached_property
    def _exact(self) -> dict[object, int]:
        return {value: code for code, value in enumerate(self.values)}

    @cached_property
    def _spell(self) -> Callable[[str], str]:
        return spelling_in(self.name) if self.is_open else spelling

    @cached_property
    def _spellings(self) -> dict[str, int]:
        codes: dict[str, int] = {}
        for code, key in enumerate(map(self._spell, self.values)):
            codes[key] = UNKNOWN if key in codes else code
        return codes

    def code(self, value: object) -> int:
        if (code := self._exact.get(value)) is not None:
            return code
        if (text := label(value)) is None:
            return BLANK
        if (code := self._exact.get(text)) is not None:
            return code
        key = self._spell(state_name(text) if self.is_open else text)
        return self._spellings.get(key, UNKNOWN if key else BLANK)

    @property
    def expectation(self) -> str:
        return f"one of its states: {listed(self.values, most=20)}"


@dataclass(frozen=True)
class Bins(_Coder):
    """Each edge is a value, and whether that value itself falls in the bin below."""

    edges: tuple[tuple[float, bool], ...]
    is_strict: bool = True
    """Whether text that is no number is refused, or taken as a blank."""
    expectation = "a number"

    @cached_property
    def _cuts(self) -> list[float]:
        return [math.nextafter(value, math.inf) if below else value for value, below in self.edges]

    @cached_property
    def states(self) -> tuple[str, ...]:
        """Edges are spelled exactly. A rounded one would name values that its bin lacks."""

        def exact(value: float) -> str:
            short = f"{value:.6g}"
            return short if float(short) == value else repr(float(value)).removesuffix(".0")

        return self._names(exact)

    @cached_property
    def rounded_states(self) -> tuple[str, ...]:
        """The names that earlier releases gave, which queries still take."""
        values = {value for value, _ in self.edges}
        digits = next(n for n in range(6, 18) if len({f"{v:.{n}g}" for v in values}) == len(values))
        return self._names(lambda value: f"{value:.{digits}g}")

    def _names(self, spell: Callable[[float], str]) -> tuple[str, ...]:
        if not self.edges:
            return ("any",)
        edges = [(spell(value), below) for value, below in self.edges]
        inner = [
            low if low == high else f"{'(' if opens else '['}{low}, {high}{']' if closes else ')'}"
            for (low, opens), (high, closes) in pairwise(edges)
        ]
        (first, closes), (last, opens) = edges[0], edges[-1]
        return (f"{'<=' if closes else '<'} {first}", *inner, f"{'>' if opens else '>='} {last}")

    def code(self, value: object) -> int:
        number = value if type(value) is float else to_number(label(value))
        if number is None:
            return UNKNOWN if self.is_strict else BLANK
        return BLANK if math.isnan(number) else bisect.bisect_right(self._cuts, number)

    def fill(self, column: Column, codes: Codes) -> None:
        if (numbers := as_floats(column)) is None:
            super().fill(column, codes)
        else:
            codes[:] = self.place(numbers)

    def place(self, numbers: Floats) -> Codes:
        numbers, codes = np.array(numbers), np.empty(len(numbers), np.int16)
        if len(self._cuts) <= _FEW_CUTS:
            _count_cuts(np.array(self._cuts, np.float64), numbers, codes)
        else:
            codes[:] = np.searchsorted(self._cuts, numbers, "right")
        codes[np.isnan(numbers)] = BLANK
        return codes


def to_numbers(name: str, column: Column) -> Floats:
    """The column's numbers, with NaN for a blank and for text that spells none."""
    if (numbers := as_floats(column)) is not None:
        return numbers
    labels, positions = distinct(name, column)
    return np.array([to_number(text) for text in labels], np.float64).take(positions)


def as_floats(column: Column) -> Floats | None:
    """The column's numbers, where Arrow can give the same as `to_number` much faster."""
    if (kind := getattr(column, "type", None)) is None:
        return None
    if pa.types.is_float32(kind):
        return parsed(column.cast(pa.string()))
    is_number = pa.types.is_integer(kind) or kind == pa.float64()
    return parsed(column) if is_number else read_texts(column, parsed)


def parsed(column: Column) -> Floats | None:
    """An Arrow column as floats, unless it holds something else."""
    with suppress(pa.ArrowInvalid):
        if len(column) > _MANY_TEXTS and column.type in (pa.string(), pa.large_string()):
            column[:8].cast(pa.float64())  # a cast that fails still goes through every row
        return np.asarray(column.cast(pa.float64()).to_numpy(zero_copy_only=False))
    return None


Coder = Category | Bins


def has_only_grown(before: Coder, after: Coder) -> bool:
    if isinstance(before, Category) and isinstance(after, Category):
        return before.name == after.name and before.values == after.values[: len(before.values)]
    return before == after
