"""Arrow's text functions under NumPy masks, and a batch's distinct texts as one array."""

import re
from collections.abc import Callable, Collection, Mapping
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from prequent.errors import quoted
from prequent.tabular.batch import Batch

if TYPE_CHECKING:
    from prequent.tabular.source import Source

Mask = NDArray[np.bool_]

_CLEANED = re.compile(r"[-+]?\d*\.?\d+([eE][-+]?\d+)?|\d{4}-\d\d-\d\d([ T].*)?")
_STATES_JUDGED = 100
_STRAY_STATES = 2
"""The state for other values, and a word that stood in for numbers that were yet to come."""


def mask(booleans: Any) -> Mask:
    return np.asarray(booleans.fill_null(False).to_numpy(zero_copy_only=False))


def matches(texts: Any, pattern: str) -> Mask:
    return mask(pc.match_substring_regex(texts, pattern))


def changed(texts: Any, where: Mask, change: Callable[[Any], Any]) -> Any:
    """`change` sees only the chosen texts, so that the others cost nothing."""
    if not where.any():
        return texts
    return pc.replace_with_mask(texts, pa.array(where), change(texts.filter(where)))


def blanked(texts: Any, where: Mask) -> Any:
    return changed(texts, where, lambda own: pa.nulls(len(own), pa.string()))


def joined(texts: Any) -> Any:
    """The texts end to end, as a buffer for Arrow's readers."""
    return pc.binary_join(pa.ListArray.from_arrays([0, len(texts)], texts), "")[0].as_buffer()


def substitution(pattern: str, replacement: str) -> Callable[[Any], Any]:
    return lambda texts: pc.replace_substring_regex(texts, pattern, replacement)


class Distinct:
    """Each text column's distinct values, end to end, so that one call serves all the columns."""

    def __init__(self, batch: Batch, names: list[str], states: Mapping[str, Collection[str]]):
        self.names, self._lines = names, batch.lines
        self._coded = [batch.columns[name].cast(pa.string()).dictionary_encode() for name in names]
        sizes = [len(own.dictionary) for own in self._coded]
        self._starts = np.cumsum([0, *sizes]).tolist()
        self.owner = np.repeat(np.arange(len(names)), sizes)
        """The column of each value."""
        values = pa.concat_arrays([own.dictionary for own in self._coded])
        self.written = pc.utf8_trim_whitespace(pc.utf8_rtrim(values, "\0"))
        self.is_state = np.zeros(len(values), np.bool_)
        self.is_literal = np.zeros(len(names), np.bool_)
        """The columns that hold names, however like a number or a date one of them is."""
        self.has_negatives = np.zeros(len(names), np.bool_)
        """The columns that have a negative number among their states."""
        for column, name in enumerate(names):
            if (known := states.get(name)) is not None:
                judged, span = list(islice(known, _STATES_JUDGED)), self.span(column)
                plain = list(filter(_CLEANED.fullmatch, judged))
                self.is_literal[column] = not known or len(judged) > 2 * len(plain) + _STRAY_STATES
                self.has_negatives[column] = any(state[0] == "-" for state in plain)
                self.is_state[span] = mask(
                    pc.is_in(self.written[span], pa.array(known, pa.string()))
                )

    def span(self, column: int) -> slice:
        return slice(self._starts[column], self._starts[column + 1])

    def count(self, where: Mask) -> NDArray[np.intp]:
        """For each column, how many of its values are chosen."""
        return np.bincount(self.owner[where], minlength=len(self.names))

    def among(self, names: Collection[str]) -> Mask:
        return np.array([name in names for name in self.names])

    def having(self, where: Mask) -> list[tuple[int, str]]:
        """The number and name of each column that has a chosen value."""
        return [(at, self.names[at]) for at in np.flatnonzero(self.count(where)).tolist()]

    def first(self, column: int, where: Mask) -> tuple[int, str]:
        """The line of a column's first chosen value, and the words that name it."""
        span = self.span(column)
        position = int(where[span].argmax())
        line = self._lines[pc.index(self._coded[column].indices, position).as_py()]
        value = self.written[span][position].as_py()
        return line, f"{quoted(value)} in column {quoted(self.names[column])}"

    def places(self, column: int) -> NDArray[np.intp]:
        """Where each row's value is among all the values. A null is at -1."""
        places = np.asarray(self._coded[column].indices.fill_null(-1), np.intp)
        return np.where(places < 0, -1, places + self._starts[column])

    def columns(self, values: Any) -> dict[str, Any]:
        """The whole columns, with `values` in place of all that are no state."""
        values = pc.if_else(self.is_state, self.written, values)
        return {
            name: values[self.span(column)].take(self._coded[column].indices)
            for column, name in enumerate(self.names)
        }


class Remarks:
    """Says each thing once for a column, about the first value that it is true of."""

    def __init__(self, source: "Source") -> None:
        self._source = source
        self._said: set[tuple[str, str]] = set()

    def once(self, cells: Distinct, where: Mask, remark: str) -> None:
        where = where & ~cells.is_state
        for column, name in cells.having(where):
            if (name, remark) not in self._said:
                self._said.add((name, remark))
                line, value = cells.first(column, where)
                self._source.note(f"On {self._source.unit} {line:,}, {value} {remark}.")
