"""A batch's text cells as one array, so that one call serves all the columns."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from prequent.errors import quoted
from prequent.tabular.batch import Batch
from prequent.tabular.cleaning.habits import Habit, Habits, Trait
from prequent.tabular.numbers import BLANKS, are_gaps
from prequent.tabular.texts import Mask, blanked, changed, mask, matches, substitution

States = Mapping[str, Collection[str]]
Counts = NDArray[np.int64]

_CLEANED = re.compile(r"[-+]?\d*\.?\d+([eE][-+]?\d+)?|\d{4}-\d\d-\d\d([ T].*)?")
_STATES_JUDGED = 100
_STRAY_STATES = 2
"""The state for other values, and a word that stood in for numbers that were yet to come."""
_LOOSE_ACCENT = r"[\p{M}\x{1100}-\x{11FF}]"
# Only these are folded, since folding would also turn 10² into 102.
_WIDE_NUMBER = r"^[-+\d.,()/: \x{2212}\x{FF04}\x{FF05}\x{FF08}-\x{FF1A}\x{FFE5}]+$"
_TYPESET_MINUS = substitution(r"^\x{2212}(\p{Sc}?[.,]?\d)", r"-\1")


class Cells:
    """The entries to decide on, column after column. Masks and counts have one item for each.

    An entry is a column's distinct value, or with `is_row_by_row` a single cell.
    """

    def __init__(
        self,
        batch: Batch,
        states: States,
        numeric: Collection[str],
        habits: Habits,
        *,
        is_row_by_row: bool = False,
    ) -> None:
        self.names, self._lines = list(batch.columns), batch.lines
        self._is_row_by_row, self._stored = is_row_by_row, habits
        self.habits = [Habit.of(habits.get(name)) for name in self.names]
        self._counts = np.array([habit.counts for habit in self.habits], np.int64)

        coded = [c.cast(pa.string()).dictionary_encode("encode") for c in batch.columns.values()]
        written = pa.concat_arrays([column.dictionary for column in coded])
        written = pc.utf8_trim_whitespace(pc.utf8_rtrim(written, "\0"))
        self.distinct = _tidied(written)
        self._lay_out(coded)
        self.written, self.values = written.take(self.at), self.distinct.take(self.at)
        self.is_numeric = self.spread([name in numeric for name in self.names])
        self._compare_with(states)
        self.is_gap = are_gaps(self.distinct)[self.at]
        self.is_filled = mask(self.values.is_valid()) & ~self.is_gap
        self.filled = self.seen(Trait.FILLED, self.is_filled)

    def _lay_out(self, coded: list[Any]) -> None:
        sizes = [len(column.dictionary) for column in coded]
        self._entries = [np.asarray(column.indices) for column in coded]
        """For each column, every row's entry within the column's span."""
        if self._is_row_by_row:
            offsets = np.cumsum([0, *sizes[:-1]])
            self.at = (np.array(self._entries) + offsets[:, None]).ravel()
            """Each entry's place among the `distinct` values."""
            sizes = [len(self._lines)] * len(coded)
            self._entries = [np.arange(len(self._lines))] * len(coded)
        else:
            self.at = np.arange(sum(sizes))
        self._uses = np.concatenate([np.bincount(entries) for entries in self._entries])
        self._sizes, self._starts = np.array(sizes), np.cumsum([0, *sizes])

    def _compare_with(self, states: States) -> None:
        self.is_state = np.zeros(len(self.at), np.bool_)
        is_literal, has_negatives, has_units = np.zeros((3, len(self.names)), np.bool_)
        for column, name in enumerate(self.names):
            if (known := states.get(name)) is None:
                continue
            judged, span = list(islice(known, _STATES_JUDGED)), self.span(column)
            plain = list(filter(_CLEANED.fullmatch, judged))
            is_literal[column] = not known or len(judged) > 2 * len(plain) + _STRAY_STATES
            has_negatives[column] = any(state[0] == "-" for state in plain)
            has_units[column] = sum(bool(re.search(r"\d", state)) for state in judged) > len(plain)
            self.is_state[span] = mask(pc.is_in(self.written[span], pa.array(known, pa.string())))
        self.is_literal = self.spread(is_literal)
        """The column holds names, however like a number or a date one of them is."""
        self.has_negative_states = self.spread(has_negatives)
        self.has_units_in_states = self.spread(has_units)

    def span(self, column: int) -> slice:
        return slice(self._starts[column], self._starts[column + 1])

    def spread(self, by_column: Any) -> NDArray[Any]:
        """Each entry gets its column's item."""
        return np.repeat(by_column, self._sizes)

    def having(self, where: Mask) -> list[int]:
        """The columns that have a chosen entry."""
        return np.flatnonzero(self._by_column(where)).tolist()

    def visible(self, amounts: NDArray[Any], before: Any = 0) -> Counts:
        """For each entry, the sum over those of its column that it may go by."""
        if self._is_row_by_row:
            sums = amounts.reshape(len(self.names), -1).cumsum(axis=1)
            return np.asarray((sums + np.reshape(before, (-1, 1))).ravel())
        return self.spread(before + self._by_column(amounts))

    def seen(self, trait: Trait, where: Mask) -> Counts:
        """Count the chosen cells, once a batch. Gives how many each entry's column has had."""
        amounts = where * self._uses
        seen = self.visible(amounts, self._counts[:, trait])
        self._counts[:, trait] += self._by_column(amounts)
        return seen

    def seen_anywhere(self, trait: Trait, where: Mask) -> Counts:
        """As `seen`, but summed over all columns, also those that this batch lacks."""
        absent = (Habit.of(self._stored[name]) for name in self._stored.keys() - set(self.names))
        elsewhere = sum(habit.counts[trait] for habit in absent)
        seen = self.seen(trait, where)
        if self._is_row_by_row:
            by_row = seen.reshape(len(self.names), -1).sum(axis=0)
            return np.tile(by_row + elsewhere, len(self.names))
        return np.full(len(seen), self._counts[:, trait].sum() + elsewhere)

    def _by_column(self, amounts: NDArray[Any]) -> Counts:
        return np.add.reduceat(amounts, self._starts[:-1], dtype=np.int64)

    def first(self, column: int, where: Mask) -> tuple[int, str]:
        """The line of a column's first chosen value, and the words that name it."""
        span, entries = self.span(column), self._entries[column]
        row = int(where[span][entries].argmax())
        value = self.written[span][entries[row]].as_py()
        return self._lines[row], f"{quoted(value)} in column {quoted(self.names[column])}"

    def seen_before(self, trait: Trait, shown: Mask, column: int, where: Mask) -> int:
        """A trait's count as of the column's first chosen value. `seen` has had `shown`."""
        span, entries = self.span(column), self._entries[column]
        later = shown[span][entries[int(where[span][entries].argmax()) :]]
        return int(self._counts[column, trait] - later.sum())

    def keep_habits(self) -> None:
        for name, habit, counts in zip(self.names, self.habits, self._counts.tolist(), strict=True):
            habit.counts = counts
            self._stored[name] = habit.stored()

    def columns(self, values: Any) -> dict[str, Any]:
        """The whole columns, with `values` in place of all that are no state."""
        values = pc.if_else(self.is_state, self.written, values)
        return {
            name: values[self.span(column)].take(self._entries[column])
            for column, name in enumerate(self.names)
        }


def _tidied(values: Any) -> Any:
    """What is done to a value whatever its column holds."""
    values = blanked(values, mask(pc.is_in(values, pa.array(BLANKS))))
    return changed(values, mask(pc.invert(pc.string_is_ascii(values))), _as_typed)


def _as_typed(values: Any) -> Any:
    """Undo full-width digits, a typeset minus, and accents saved apart from their letters."""
    is_wide = matches(values, _WIDE_NUMBER) & matches(values, r"\p{Nd}")
    values = changed(values, is_wide, lambda wide: pc.utf8_normalize(wide, "NFKD"))
    return changed(_TYPESET_MINUS(values), matches(values, _LOOSE_ACCENT), _composed)


def _composed(values: Any) -> Any:
    # Arrow's utf8_normalize composes nothing in release 25 and before.
    return pa.array([unicodedata.normalize("NFC", text) for text in values.to_pylist()])
