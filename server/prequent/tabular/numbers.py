"""Numbers as people write them: decimal commas, grouped digits, (5) and 5-, and units."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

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
_UNIT = r"\p{Sc}|%|°[CF]?|EUR|USD|GBP|CHF|[km]?g|[kcm]?m|km/h|m?l|m?s|min|h|[kM]?Wh?|h?Pa"
_DIGITS = rf"[.,]?\d[\d.,{_GROUPING}]*"
_DRESSED = rf"^\(?[-+\x{{2013}}]?(\p{{Sc}}{_SPACE}?[-(]?)?{_DIGITS}[-)]?({_SPACE}?({_UNIT}))?[-)]?$"
_UNDRESSED = rf"^[-+]?{_DIGITS}$"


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


def are_numbers(values: Any) -> Mask:
    """In any of the notations."""
    bare = changed(values, _are_dressed(values), _undressed)
    return _POINT.reads(bare) | _COMMA.reads(bare)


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
        is_dressed = _are_dressed(values)
        bare = changed(values, is_dressed, _undressed)
        by_point, by_comma = _POINT.reads(bare), _COMMA.reads(bare)
        is_gap = mask(pc.is_in(values, pa.array(GAPS)))
        is_filled = mask(values.is_valid()) & ~is_gap
        numbers, filled = cells.count(by_point | by_comma), cells.count(is_filled)
        self._measured.update(numeric)
        is_mostly = (2 * numbers > filled) & (numbers >= _MOSTLY * filled - 1)
        counts = (is_mostly | cells.among(self._measured))[cells.owner]
        is_number = (by_point | by_comma) & counts
        is_number &= ~self._in_other_units(cells, values, is_dressed & is_number)
        by_point, by_comma = by_point & is_number, by_comma & is_number

        uses_comma = self._choose_marks(cells, bare, by_point, by_comma)[cells.owner]
        is_read = np.where(uses_comma, by_comma, by_point)
        values = pc.if_else(is_read & is_dressed, bare, values)
        values = changed(values, is_read & uses_comma, _COMMA.plain)
        is_grouped = matches(values, f"[,{_GROUPING}]")
        values = changed(values, is_read & ~uses_comma & is_grouped, _POINT.plain)

        is_measured = (cells.count(is_read) > _FEW_VALUES) | cells.among(self._notations)
        self._measured.update(cells.names[at] for at in np.flatnonzero(is_measured))
        in_measured = cells.among(self._measured)[cells.owner]
        # Where the model knows that a column holds numbers, it names the bad rows itself.
        is_stray = in_measured & is_filled & ~is_read & ~cells.among(numeric)[cells.owner]
        if is_stray.any():
            is_stray &= ~matches(values, r"(?i)^[-+]?(inf(inity)?|\d*\.\d+)$")
        self._remarks.once(cells, is_stray, "is text among numbers")
        self._remarks.once(cells, in_measured & is_gap, "is read as a blank")
        return blanked(values, in_measured & is_gap)

    def _in_other_units(self, cells: Distinct, values: Any, is_dressed: Mask) -> Mask:
        """A column may have one unit. With 5 kg beside 300 g, both stay text."""
        is_other = np.zeros(len(values), np.bool_)
        if not is_dressed.any():
            return is_other
        has_unit = is_dressed & matches(values, _UNIT)
        units = changed(values, has_unit, substitution(rf"[-+().,\d\x{{2013}}{_GROUPING}]", ""))
        for column, name in cells.having(has_unit):
            span = cells.span(column)
            shown = units[span].filter(has_unit[span]).unique()
            is_category = cells.is_state[span][has_unit[span]].any()
            if name not in self._units and len(shown) == 1 and not is_category:
                unit = self._units[name] = shown[0].as_py()
                self._source.note(f"Column {quoted(name)} is read without its {quoted(unit)}.")
            is_other[span] = mask(pc.not_equal(units[span], self._units.get(name, "")))
        return is_other & has_unit

    def _choose_marks(self, cells: Distinct, bare: Any, by_point: Mask, by_comma: Mask) -> Mask:
        """Whether each column has decimal commas: as it shows, or else as the others do."""
        has_comma, has_point = (mask(pc.match_substring(bare, mark)) for mark in ",.")
        points = cells.count(by_point & ~by_comma)
        # Dots alone, as in 192.168.100.200, do not show a decimal comma.
        commas = cells.count(by_comma & ~by_point & has_comma)
        for column in np.flatnonzero(points != commas):
            own = _POINT if points[column] > commas[column] else _COMMA
            self._notations.setdefault(cells.names[column], self._given or own)
        shown = set(self._notations.values())
        usual = self._given or (shown.pop() if len(shown) == 1 else None)
        if usual is None:
            is_open = ~cells.among(self._notations)[cells.owner] & by_comma & ~cells.is_state
            self._doubt(cells, is_open & has_comma, "comma")
            self._doubt(cells, is_open & by_point & has_point & matches(bare, r"\d$"), "point")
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


def _are_dressed(values: Any) -> Mask:
    return matches(values, _DRESSED) & ~matches(values, _UNDRESSED)


def _undressed(values: Any) -> Any:
    """Without a unit, and with any minus in front."""
    values = pc.replace_substring_regex(values, rf"{_SPACE}?({_UNIT})([-)]?)$", r"\2")
    values = pc.replace_substring_regex(values, rf"\p{{Sc}}{_SPACE}?", "")
    return pc.replace_substring_regex(values, r"^\((.*)\)$|^(.*)-$|^\x{2013}(.*)$", r"-\1\2\3")
