"""Give cells the one spelling that the server reads: real blanks, plain numbers, ISO dates."""

import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from prequent.tabular.batch import Batch
from prequent.tabular.dates import Dates
from prequent.tabular.numbers import BLANKS, Numbers
from prequent.tabular.source import Source
from prequent.tabular.texts import Distinct, blanked, changed, mask, matches, substitution

_LOOSE_ACCENT = r"[\p{M}\x{1100}-\x{11FF}]"
# Only these are folded, since folding would also turn 10² into 102.
_WIDE_NUMBER = r"^[-+\d.,()/: \x{2212}\x{FF04}\x{FF05}\x{FF08}-\x{FF1A}\x{FFE5}]+$"
_TYPESET_MINUS = substitution(r"^\x{2212}(\p{Sc}?[.,]?\d)", r"-\1")


class Cleaner:
    """Cleans one file's batches. A column keeps the notation that it first showed."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._numbers, self._dates = Numbers(source), Dates(source)

    def clean(
        self, batch: Batch, states: Mapping[str, Collection[str]], numeric: Collection[str] = ()
    ) -> Batch:
        """A value among its column's `states` is left as it is. `numeric` columns hold numbers.

        A column whose `states` are mostly text, or empty, has no numbers or dates rewritten.
        """
        names = [name for name, column in batch.columns.items() if is_text(column.type)]
        if not names:
            return batch
        cells = Distinct(batch, names, states)
        values = self._dates.in_iso(cells, tidied(cells.written))
        if self._source.is_delimited:
            values = self._numbers.plain(cells, values, numeric)
        return replace(batch, columns=batch.columns | cells.columns(values))


def tidied(values: Any) -> Any:
    """What is done to a value whatever its column holds."""
    values = blanked(values, mask(pc.is_in(values, pa.array(BLANKS))))
    return changed(values, mask(pc.invert(pc.string_is_ascii(values))), _as_typed)


def _as_typed(values: Any) -> Any:
    """Undo full-width digits, a typeset minus, and accents saved apart from their letters."""
    is_wide = matches(values, _WIDE_NUMBER) & matches(values, r"\p{Nd}")
    values = changed(values, is_wide, lambda own: pc.utf8_normalize(own, "NFKD"))
    return changed(_TYPESET_MINUS(values), matches(values, _LOOSE_ACCENT), _composed)


def _composed(values: Any) -> Any:
    # Arrow's utf8_normalize composes nothing in release 25 and before.
    return pa.array([unicodedata.normalize("NFC", text) for text in values.to_pylist()])


def is_text(kind: Any) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return kind in (pa.string(), pa.large_string(), pa.string_view())
