"""Numbers as people write them: decimal commas, grouped digits, (5) and 5-, and units."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from prequent.tabular.texts import Mask, blanked, changed, mask, matches, substitution

BLANKS = (
    *("", "?", "NA", "<NA>", "N/A", "n/a", "N.A.", "n.a.", "NaN", "nan", "NAN", "NaT"),
    *("NULL", "Null", "null", r"\N"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!"),
)
GAPS = ("-", "--", "\u2013", "\u2014", ".", "..", "na", "None", "missing", "Missing", "MISSING")
"""Blank among measurements. Elsewhere they may be categories."""

_MOSTLY = 0.9
_SPACE = r"[ \x{A0}\x{202F}]"
_GROUPING = r" '\x{A0}\x{202F}\x{2009}\x{2019}"
UNIT = r"\p{Sc}|%|°[CF]?|EUR|USD|GBP|CHF|[km]?g|[kcm]?m|km/h|m?l|m?s|min|h|[kM]?Wh?|h?Pa"
_DIGITS = rf"[.,]?\d[\d.,{_GROUPING}]*"
_DRESSED = rf"^\(?[-+\x{{2013}}]?(\p{{Sc}}{_SPACE}?[-(]?)?{_DIGITS}[-)]?({_SPACE}?({UNIT}))?[-)]?$"
_UNDRESSED = rf"^[-+]?{_DIGITS}$"
_CODE = r"^(\(\d+\)|\d+-|\d+(\.[012]\d\d){3})$"
"""A footnote, an area code, a grade or an IP address."""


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

    def take(self, places: NDArray[np.intp]) -> "Numerals":
        taken = copy.copy(self)
        vars(taken).update({name: array.take(places) for name, array in vars(self).items()})
        return taken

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
        return [self.plain(self.is_number, mark)[0] for mark in marks]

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


def are_mostly(some: NDArray[np.int64], every: NDArray[np.int64]) -> Mask:
    return (2 * some > every) & (some >= _MOSTLY * every - 1)


def _undressed(values: Any) -> Any:
    """Without a unit, and with any minus in front."""
    values = pc.replace_substring_regex(values, rf"{_SPACE}?({UNIT})([-)]?)$", r"\2")
    values = pc.replace_substring_regex(values, rf"\p{{Sc}}{_SPACE}?", "")
    return pc.replace_substring_regex(values, r"^\((.*)\)$|^(.*)-$|^\x{2013}(.*)$", r"-\1\2\3")
