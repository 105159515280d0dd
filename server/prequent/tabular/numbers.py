"""Numbers as people write them: decimal commas, grouped digits, (5) and 5-, and units."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from prequent.errors import InvalidInput, quoted
from prequent.tabular.texts import (
    Distinct,
    Mask,
    Remarks,
    blanked,
    changed,
    mask,
    matches,
    substitution,
)

if TYPE_CHECKING:
    from prequent.tabular.source import Source

BLANKS = (
    *("", "?", "NA", "<NA>", "N/A", "n/a", "N.A.", "n.a.", "NaN", "nan", "NAN", "NaT"),
    *("NULL", "Null", "null", r"\N"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!"),
)
GAPS = ("-", "--", "\u2013", "\u2014", ".", "..", "na", "None", "missing", "Missing", "MISSING")
"""Blank among measurements. Elsewhere they may be categories."""

_FEW_VALUES = 12
_MOSTLY = 0.9
_SPACE = r"[ \x{A0}\x{202F}]"
_GROUPING = r" '\x{A0}\x{202F}\x{2009}\x{2019}"
UNIT = r"\p{Sc}|%|°[CF]?|EUR|USD|GBP|CHF|[km]?g|[kcm]?m|km/h|m?l|m?s|min|h|[kM]?Wh?|h?Pa"
_DIGITS = rf"[.,]?\d[\d.,{_GROUPING}]*"
_DRESSED = rf"^\(?[-+\x{{2013}}]?(\p{{Sc}}{_SPACE}?[-(]?)?{_DIGITS}[-)]?({_SPACE}?({UNIT}))?[-)]?$"
_UNDRESSED = rf"^[-+]?{_DIGITS}$"
_CODE = r"^(\(\d+\)|\d+-|\d+(\.[012]\d\d){3})$"
"""A footnote, an area code, a grade or an IP address."""
_NEGATIVE = "is read as a negative number; a model's `--column NAME=category` keeps it as a code"
_KEPT = "is kept as a code; a model's `--column NAME=number` reads it as a negative number"


@dataclass(frozen=True)
class _Notation:
    mark: str
    other: str

    def reads(self, values: Any) -> Mask:
        grouped = rf"[1-9]\d{{0,2}}([{self.other}{_GROUPING}]\d{{3}})+"
        lakhs = r"|[1-9]\d?(,\d\d)+,\d{3}" if self.mark == "." else ""
        fraction = rf"[{self.mark}]\d+"
        ungrouped = rf"(\d+\.?|\d*{fraction})([eE][-+]?\d+)?"
        return matches(values, rf"^[-+]?({ungrouped}|({grouped}{lakhs})({fraction})?)$")

    def plain(self, values: Any) -> Any:
        ungrouped = pc.replace_substring_regex(values, f"[{self.other}{_GROUPING}]", "")
        return pc.replace_substring(ungrouped, self.mark, ".")


_POINT, _COMMA = _Notation(".", ","), _Notation(",", ".")


class Numerals:
    """What each of some texts could be as a number, whatever stands beside it."""

    def __init__(self, values: Any) -> None:
        self._values = values
        self._is_dressed = matches(values, _DRESSED) & ~matches(values, _UNDRESSED)
        self.bare = changed(values, self._is_dressed, _undressed)
        self.by_point, self.by_comma = _POINT.reads(self.bare), _COMMA.reads(self.bare)
        self.is_number = self.by_point | self.by_comma
        self.has_comma, self.has_point = (mask(pc.match_substring(self.bare, m)) for m in ",.")
        self.shows_point = self.by_point & ~self.by_comma
        # Dots alone, as in 192.168.100.200, do not show a decimal comma.
        self.shows_comma = self.by_comma & ~self.by_point & self.has_comma
        self.may_be_code = self._matching(self._is_dressed | ~self.by_point, _CODE)
        self.has_unit = self._matching(self._is_dressed, UNIT)
        self.units = changed(
            values, self.has_unit, substitution(rf"[-+().,\d\x{{2013}}{_GROUPING}]", "")
        )
        is_marked = self.has_comma | self.has_point | self._matching(self.has_unit, r"\p{Sc}|%|°")
        self.is_amount = self.is_number & is_marked & ~self.may_be_code
        """No code is written so."""

    def plain(self, where: Mask, uses_comma: Mask) -> tuple[Any, Mask]:
        """The texts with the chosen numbers made plain, and those that their mark could read."""
        is_read = where & np.where(uses_comma, self.by_comma, self.by_point)
        values = pc.if_else(is_read & self._is_dressed, self.bare, self._values)
        values = changed(values, is_read & uses_comma, _COMMA.plain)
        is_grouped = matches(values, f"[,{_GROUPING}]")
        return changed(values, is_read & ~uses_comma & is_grouped, _POINT.plain), is_read

    def under_each_mark(self) -> list[Any]:
        """The texts with their numbers made plain: by a decimal point, and by a comma."""
        marks = (np.full(len(self.is_number), uses_comma) for uses_comma in (False, True))
        return [self.plain(self.is_number, own)[0] for own in marks]

    def _matching(self, where: Mask, pattern: str) -> Mask:
        found = where & self.is_number
        if found.any():
            found[found] = matches(self._values.filter(found), pattern)
        return found


def are_numbers(values: Any) -> Mask:
    """In any of the notations."""
    return Numerals(values).is_number


def to_floats(texts: Any) -> NDArray[np.float64]:
    """NaN for a text that is no plain number."""
    is_number = matches(texts, r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$")
    return np.asarray(pc.cast(blanked(texts, ~is_number), pa.float64()))


def are_gaps(values: Any) -> Mask:
    return mask(pc.is_in(values, pa.array(GAPS)))


def are_mostly(numbers: NDArray[np.intp], filled: NDArray[np.intp]) -> Mask:
    return (2 * numbers > filled) & (numbers >= _MOSTLY * filled - 1)


class Numbers:
    """Remembers what each column of one file has shown."""

    def __init__(self, source: "Source") -> None:
        self._source = source
        self._given = {"point": _POINT, "comma": _COMMA}.get(source.layout.decimal or "")
        self._notations: dict[str, _Notation] = {}
        self._units: dict[str, str] = {}
        self._measured: set[str] = set()
        self._remarks = Remarks(source)
        self._has_doubted_points = False

    def plain(self, cells: Distinct, values: Any, numeric: Collection[str]) -> Any:
        """Rewrite the columns that are `numeric`, or mostly numbers."""
        numerals, is_gap = Numerals(values), are_gaps(values)
        is_filled = mask(values.is_valid()) & ~is_gap
        self._measured.update(numeric)
        is_mostly = are_mostly(cells.count(numerals.is_number), cells.count(is_filled))
        counts = (is_mostly | cells.among(self._measured)) & ~cells.is_literal
        is_number = numerals.is_number & counts[cells.owner]
        is_number &= ~self._codes(cells, numerals, is_number)
        is_number &= ~self._in_other_units(cells, numerals.units, numerals.has_unit & is_number)
        uses_comma = self._choose_marks(cells, numerals, is_number)[cells.owner]
        values, is_read = numerals.plain(is_number, uses_comma)
        self._remarks.once(cells, is_read & numerals.may_be_code & ~numerals.has_point, _NEGATIVE)

        is_measured = (cells.count(is_read) > _FEW_VALUES) | cells.among(self._notations)
        self._measured.update(cells.names[at] for at in np.flatnonzero(is_measured))
        in_measured = (cells.among(self._measured) & ~cells.is_literal)[cells.owner]
        # Where the model knows that a column holds numbers, it names the bad rows itself.
        is_stray = in_measured & is_filled & ~is_read & ~cells.among(numeric)[cells.owner]
        if is_stray.any():
            is_stray &= ~matches(values, r"(?i)^[-+]?(inf(inity)?|\d*\.\d+)$")
        self._remarks.once(cells, is_stray, "is text among numbers")
        self._remarks.once(cells, in_measured & is_gap, "is read as a blank")
        return blanked(values, in_measured & is_gap)

    def _codes(self, cells: Distinct, numerals: Numerals, is_number: Mask) -> Mask:
        """Those such as (1), 5-, or 10g beside 10, unless their column holds amounts."""
        is_bare = is_number & ~numerals.may_be_code & ~numerals.has_unit
        has_bare = cells.count(is_bare) > 0
        has_amounts = (cells.count(is_number & numerals.is_amount) > 0) | cells.has_negatives
        has_amounts |= cells.among(self._measured)
        has_amounts |= has_bare & (cells.count(is_number) > _FEW_VALUES)
        is_doubtful = is_number & ~has_amounts[cells.owner]
        is_code = is_doubtful & numerals.may_be_code
        self._remarks.once(cells, is_code & ~numerals.has_point, _KEPT)
        return is_code | (is_doubtful & numerals.has_unit & has_bare[cells.owner])

    def _in_other_units(self, cells: Distinct, units: Any, has_unit: Mask) -> Mask:
        """A column may have one unit. With 5 kg beside 300 g, both stay text."""
        is_other = np.zeros(len(units), np.bool_)
        for column, name in cells.having(has_unit):
            span = cells.span(column)
            shown = units[span].filter(has_unit[span]).unique()
            is_category = cells.is_state[span][has_unit[span]].any()
            if name not in self._units and len(shown) == 1 and not is_category:
                unit = self._units[name] = shown[0].as_py()
                self._source.note(f"Column {quoted(name)} is read without its {quoted(unit)}.")
            is_other[span] = mask(pc.not_equal(units[span], self._units.get(name, "")))
        return is_other & has_unit

    def _choose_marks(self, cells: Distinct, numerals: Numerals, is_number: Mask) -> Mask:
        """Whether each column has decimal commas: as it shows, or else as the others do."""
        points = cells.count(is_number & numerals.shows_point)
        commas = cells.count(is_number & numerals.shows_comma)
        for column in np.flatnonzero(points != commas):
            own = _POINT if points[column] > commas[column] else _COMMA
            self._notations.setdefault(cells.names[column], self._given or own)
        shown = set(self._notations.values())
        usual = self._given or (shown.pop() if len(shown) == 1 else None)
        if usual is None:
            is_open = ~cells.among(self._notations)[cells.owner] & ~cells.is_state
            is_open &= is_number & numerals.by_comma
            self._doubt(cells, is_open & numerals.has_comma, "comma")
            is_open &= numerals.by_point & numerals.has_point
            self._doubt(cells, is_open & matches(numerals.bare, r"\d$"), "point")
        return np.array([self._notations.get(name, usual) == _COMMA for name in cells.names])

    def _doubt(self, cells: Distinct, is_doubtful: Mask, mark: str) -> None:
        """A point is taken for a decimal one, except between semicolons, which go with commas."""
        if not is_doubtful.any():
            return
        line, value = cells.first(cells.having(is_doubtful)[0][0], is_doubtful)
        doubt = f"line {line:,}, the {mark} of {value} may mark decimals or thousands"
        if mark == "comma" or self._source.delimiter == ";":
            raise InvalidInput(
                f"cannot read {self._source.name}: on {doubt}; "
                "pass --decimal comma or --decimal point"
            )
        if not self._has_doubted_points:
            self._has_doubted_points = True
            self._source.note(f"On {doubt}. It is read as decimals; if not, pass --decimal comma.")


def _undressed(values: Any) -> Any:
    """Without a unit, and with any minus in front."""
    values = pc.replace_substring_regex(values, rf"{_SPACE}?({UNIT})([-)]?)$", r"\2")
    values = pc.replace_substring_regex(values, rf"\p{{Sc}}{_SPACE}?", "")
    return pc.replace_substring_regex(values, r"^\((.*)\)$|^(.*)-$|^\x{2013}(.*)$", r"-\1\2\3")
