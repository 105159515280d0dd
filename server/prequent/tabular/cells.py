"""Give cells the one spelling that the server reads: no padding, real blanks, decimal points."""

import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from prequent.errors import InvalidInput, quoted
from prequent.tabular.batch import Batch
from prequent.tabular.source import Source

BLANKS = ("", "?", "NA", "NaN", "nan", "N/A", "n/a", "#N/A", "NULL", "null", r"\N")

_SPACES = " '\u00a0\u202f\u2019"
_MOSTLY = 0.9


@dataclass(frozen=True)
class _Notation:
    mark: str
    grouping: str

    def reads(self, values: Any) -> Any:
        whole = rf"(\d*|[1-9]\d{{0,2}}([{self.grouping}]\d{{3}})+)"
        number = rf"^[-+]?{whole}([{self.mark}]\d+)?([eE][-+]?\d+)?$"
        return pc.match_substring_regex(values, number)

    def plain(self, values: Any) -> Any:
        ungrouped = pc.replace_substring_regex(values, f"[{self.grouping}]", "")
        return pc.if_else(
            self.reads(values), pc.replace_substring(ungrouped, self.mark, "."), values
        )


_POINT, _COMMA = _Notation(".", "," + _SPACES), _Notation(",", "." + _SPACES)


class Cleaner:
    """Cleans one file's batches. A column keeps the decimal mark that it first showed."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._given = {"point": _POINT, "comma": _COMMA}.get(source.layout.decimal or "")
        self._notations: dict[str, _Notation] = {}

    def clean(self, batch: Batch, states: Mapping[str, Collection[str]]) -> Batch:
        """A value among its column's `states` is left as it is."""
        # The work is done on each column's distinct values.
        coded = {
            name: column.cast(pa.string()).dictionary_encode()
            for name, column in batch.columns.items()
            if _is_text(column.type)
        }
        written = {name: pc.utf8_trim_whitespace(c.dictionary) for name, c in coded.items()}
        values = {
            name: pc.if_else(pc.is_in(own, pa.array(BLANKS)), None, _composed(own))
            for name, own in written.items()
        }
        if self._source.is_delimited:
            values |= self._with_plain_numbers(values, batch, states)
        columns = dict(batch.columns)
        for name, own in values.items():
            if name in states:
                is_state = pc.is_in(written[name], pa.array(states[name], pa.string()))
                own = pc.if_else(is_state, written[name], own)
            columns[name] = own.take(coded[name].indices)
        return replace(batch, columns=columns)

    def _with_plain_numbers(
        self, values: Mapping[str, Any], batch: Batch, states: Mapping[str, Collection[str]]
    ) -> dict[str, Any]:
        undecided = [name for name in values if self._stays_undecided(name, values[name])]
        rewritten = {}
        shown = set(self._notations.values())
        for name in [*self._notations.keys() & values.keys(), *undecided]:
            own = self._notations.get(name) or self._given
            own = own or (shown.copy().pop() if len(shown) == 1 else None)
            if own is None:
                self._refuse_commas(name, values[name], batch, states.get(name, ()))
            rewritten[name] = (own or _POINT).plain(values[name])
        return rewritten

    def _stays_undecided(self, name: str, values: Any) -> bool:
        """Record the mark that the column shows. True if its numbers read either way."""
        if name in self._notations:
            return False
        values = values.drop_null()
        if not pc.any(pc.match_substring_regex(values, rf"\d[.,{_SPACES}]\d")).as_py():
            return False
        by_point, by_comma = _POINT.reads(values), _COMMA.reads(values)
        if pc.or_(by_point, by_comma).true_count < _MOSTLY * len(values) - 1:
            return False
        points = pc.and_not(by_point, by_comma).true_count
        # Dots alone, as in 192.168.100.200, do not show a decimal comma.
        has_comma = pc.match_substring(values, ",")
        commas = pc.and_(pc.and_not(by_comma, by_point), has_comma).true_count
        if points == commas:
            return True
        self._notations[name] = self._given or (_POINT if points > commas else _COMMA)
        return False

    def _refuse_commas(self, name: str, values: Any, batch: Batch, states: Collection[str]) -> None:
        doubtful = values.filter(pc.and_(pc.match_substring(values, ","), _COMMA.reads(values)))
        for value in doubtful.to_pylist():
            if value not in states:
                row = pc.index(pc.utf8_trim_whitespace(batch.columns[name]), value).as_py()
                raise InvalidInput(
                    f"cannot read {self._source.name}: on line {batch.lines[row]:,}, the comma of "
                    f"{quoted(value)} in column {quoted(name)} may mark decimals or thousands; "
                    "pass --decimal comma or --decimal point"
                )


def _composed(values: Any) -> Any:
    """An accent is the same if it was saved apart from its letter, and so is a typeset minus."""
    if not pc.string_is_ascii(values).false_count:
        return values
    values = pc.replace_substring_regex(values, r"^\x{2212}([\d.,]+([eE][-+]?\d+)?)$", r"-\1")
    return pa.array([unicodedata.normalize("NFC", text) for text in values.to_pylist()])


def _is_text(kind: Any) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return kind in (pa.string(), pa.large_string(), pa.string_view())
