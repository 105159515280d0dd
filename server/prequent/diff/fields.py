"""Decide what each field is: a number, a category, one to leave out, or one that came or went."""

import re
from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np

from prequent.diagnosis.calendar import is_calendar_name
from prequent.diff.cells import Cells
from prequent.diff.evidence import evidence_of, sure_evidence
from prequent.diff.question import Question
from prequent.diff.result import FieldChange, FieldEvent
from prequent.diff.side import Side
from prequent.encoding.batch import Batch, concatenate
from prequent.encoding.columns import Bins
from prequent.encoding.ignored import IgnoreReason
from prequent.encoding.kinds import FEW_VALUES, infer_column
from prequent.encoding.time_columns import date_numbers
from prequent.errors import InvalidInput, listed, one_of, quoted

_MOSTLY = 0.95
_FEWEST_RETYPED = 3
_SURE = sure_evidence(columns=100)
_ROW_NUMBER = IgnoreReason.IDENTIFIER.with_detail("it numbers the rows")
_LOOKS_BACK = re.compile(r"(?i)[_ ](last|past|prev(ious)?|prior|this|next)[_ ]")
_HOUR = re.compile(r"(?i)h(ou)?r$")


class Kind(Enum):
    CATEGORY = auto()
    NUMBER = auto()


@dataclass
class Fields:
    kinds: dict[str, Kind] = field(default_factory=dict)
    """Those of the columns to compare, in order of name."""
    ignored: dict[str, str] = field(default_factory=dict)
    changes: list[FieldChange] = field(default_factory=list)


def survey(before: Side, after: Side, question: Question, needed: set[str]) -> Fields:
    """A `needed` column is compared whatever it looks like."""
    _check_names(before, after, question, needed)
    fields, samples = Fields(), (before.sample(), after.sample())
    shared = before.names & after.names
    for name in sorted(before.names | after.names):
        old, new = (Cells(name, sample.column(name)) for sample in samples)
        if name in question.ignore:
            fields.ignored[name] = IgnoreReason.NAMED.value
        elif name == question.time and name in shared - needed:
            fields.ignored[name] = IgnoreReason.TIME.value
        elif change := _change(old, new, name in shared):
            if name in needed - question.dimensions:
                raise InvalidInput(f"the question rests on a field that differs: {change.summary}")
            fields.changes.append(change)
        elif isinstance(kind := _kind(old, new, question.kinds.get(name), name in needed), Kind):
            fields.kinds[name] = kind
        else:
            fields.ignored[name] = kind
    if not (fields.kinds or fields.changes):
        reasons = "; ".join(f"{quoted(n)} is {why}" for n, why in [*fields.ignored.items()][:5])
        raise InvalidInput(f"the tables have no column to compare: {reasons}")
    return fields


def _check_names(before: Side, after: Side, question: Question, needed: set[str]) -> None:
    old, new = before.names - question.ignore, after.names - question.ignore
    if 2 * len(old & new) < min(len(old), len(new)):
        shared = f"only {listed(sorted(old & new))}" if old & new else "no column"
        raise InvalidInput(
            f"the tables seem unrelated, since they share {shared}: before has "
            f"{listed(sorted(old - new), 5)}, and after has {listed(sorted(new - old), 5)}"
        )
    if clash := needed & question.ignore:
        raise InvalidInput(f"column {quoted(min(clash))} is needed, so it cannot be in `ignore`")
    time = set() if question.time is None else {question.time}
    for name in sorted(needed | time | question.kinds.keys()):
        one_of(sorted(before.names | after.names | question.ignore), "column", name)
    for kind in question.kinds.values():
        one_of(("category", "number"), "kind", kind)


def _change(old: Cells, new: Cells, is_in_both: bool) -> FieldChange | None:
    if old.is_temporal and new.is_temporal:
        return None
    heads = old.head, new.head
    if not (is_in_both and all(head.filled for head in heads)):
        return _came_or_went(old, new, is_in_both)
    numeric, other = sorted(heads, key=lambda cells: -cells.number_share)
    if numeric.number_share < _MOSTLY or other.number_share > 1 - _MOSTLY:
        return None
    number, text = numeric.commonest(~np.isnan(numeric.numbers)), other.commonest(other.is_text)
    # A few rows of a column that has both sorts of value may all be of the rarer sort.
    if min(numeric.filled, other.filled) < _FEWEST_RETYPED:
        return None
    forms = [f"numbers, such as {number}", f'text, such as "{text}"']
    then, now = forms if numeric is heads[0] else forms[::-1]
    summary = f"{old.name} changed type: it held {then}, and now holds {now}."
    return FieldChange(old.name, FieldEvent.RETYPED, summary, "high")


def _came_or_went(old: Cells, new: Cells, is_in_both: bool) -> FieldChange | None:
    """A field with no value at all is as good as absent. One that is rare may be so by chance."""
    name, filled, rows = old.name, [old.filled, new.filled], [len(old.column), len(new.column)]
    is_usual = not is_in_both and 2 * sum(filled) > rows[bool(new.filled)]
    if all(filled) or not (is_usual or evidence_of(filled, rows) > _SURE):
        return None
    if new.filled:
        summary = f"{name} is new: no row before has a value in it."
        return FieldChange(name, FieldEvent.CAME, summary, "low")
    summary = f"{name} is gone: no row after has a value in it."
    return FieldChange(name, FieldEvent.WENT, summary, "high")


def _kind(old: Cells, new: Cells, declared: str | None, is_needed: bool) -> Kind | str:
    """Or the reason to leave it out."""
    if declared is not None:
        return Kind[declared.upper()]
    with np.errstate(over="ignore"):
        found = _inferred(old, new)
    if isinstance(found, Kind) or not is_needed:
        return found
    is_numeric = old.head.number_share >= _MOSTLY
    return Kind.NUMBER if is_numeric else Kind.CATEGORY


def _inferred(old: Cells, new: Cells) -> Kind | str:
    """The samples are in no order, so a counter is known by its values and not by its steps."""
    if old.is_temporal or new.is_temporal:
        return IgnoreReason.TIMESTAMP.value
    name, heads = old.name, [old.head, new.head]
    if any(head.is_infinite.any() and head.number_share >= _MOSTLY for head in heads):
        return Kind.NUMBER
    pooled = concatenate([Batch(len(head.column), {name: head.column}) for head in heads])
    found = infer_column(name, pooled.column(name), None)
    fuller = max(heads, key=lambda head: head.filled)
    is_number = isinstance(found, Bins) or found == IgnoreReason.COUNTER
    if not is_number and (heads[0].number_share >= _MOSTLY) != (heads[1].number_share >= _MOSTLY):
        numeric = max(heads, key=lambda head: head.number_share)
        if numeric.filled and isinstance(infer_column(name, numeric.column, None), Bins):
            return Kind.NUMBER
    if is_number:
        if date_numbers(name, np.sort(fuller.numbers)):
            return IgnoreReason.TIMESTAMP.value
        return _ROW_NUMBER if _numbers_rows(old if fuller is heads[0] else new) else Kind.NUMBER
    if isinstance(found, str) and not found.startswith(IgnoreReason.IDENTIFIER):
        return found
    # Two tables of the same things have each identifier twice.
    values = len(set(fuller.values[0]))
    if isinstance(found, str) or values > max(FEW_VALUES, 0.9 * fuller.filled):
        return IgnoreReason.IDENTIFIER.with_detail(f"{values:,} values in {fuller.filled:,} rows")
    return Kind.CATEGORY


def is_calendar(old: Cells, new: Cells) -> bool:
    """A name is not enough: spend_last_month is an amount, and hr may be a heart rate."""
    if not is_calendar_name(old.name) or _LOOKS_BACK.search(old.name):
        return False
    heads = old.head, new.head
    numbers = np.nan_to_num(np.concatenate([head.numbers for head in heads]))
    if not _HOUR.search(old.name):
        return not (numbers % 1).any()
    texts = (head.commonest(head.is_text) for head in heads if head.is_text.any())
    return bool(numbers.max() <= 24) and all(re.search(r"\d", text) for text in texts)


def _numbers_rows(cells: Cells) -> bool:
    """Whole numbers that lie side by side. A measurement that did would often repeat, too."""
    numbers = np.sort(cells.numbers[~np.isnan(cells.numbers)])
    if (numbers % 1).any():
        return False
    steps = np.diff(numbers)
    repeats, neighbours = np.count_nonzero(steps == 0), np.count_nonzero(steps == 1)
    if len(numbers) > FEW_VALUES and neighbours == len(steps):
        return True
    return bool(neighbours >= 3 * FEW_VALUES + 10 * repeats)
