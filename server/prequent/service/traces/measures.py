"""What a trace follows, and its value in each of some rows."""

from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from prequent.diagnosis.sentences import some_of
from prequent.encoding.batch import Batch, distinct
from prequent.encoding.cell_types import type_of
from prequent.encoding.columns import Bins, Category, spelling_in, state_name, to_numbers
from prequent.encoding.design import Design
from prequent.network.compiled import Flags, Floats, Integers
from prequent.service.queries.counting import TYPES

BLANK, REPEAT = "", "a repeat"


class Statistic(StrEnum):
    ROWS = "rows"
    SHARE = "share"
    MEDIAN = "median"
    MEAN = "mean"


class Reading(StrEnum):
    """What of a cell is read."""

    VALUE = "value"
    TYPE = "type"
    REPEAT = "repeat"


@dataclass(frozen=True)
class Clause:
    """A column has one of `states`, or else its number lies under `low` or over `high`."""

    column: str
    words: str
    states: tuple[str, ...] = ()
    low: float = -np.inf
    high: float = np.inf
    is_negated: bool = False
    is_previous: bool = False
    reading: Reading = Reading.VALUE

    @classmethod
    def one_of(cls, column: str, states: tuple[str, ...]) -> "Clause":
        named = some_of([state or "blank" for state in states], "or")
        return cls(column, f"{column} is {named}", states)

    def read(self, design: Design, batch: Batch) -> Floats:
        """For each row 1 or 0, or NaN where it cannot be told."""
        if self.states:
            labels, positions = labels_of(self.column, self.reading, batch)
            answers = np.where(self._are_listed(design, labels), 1.0, 0.0)
            if BLANK not in self.states:
                answers[[label == BLANK for label in labels]] = np.nan
            answers = answers[positions]
        else:
            numbers = numbers_of(self.column, batch)
            is_outside = (numbers < self.low) | (numbers > self.high)
            answers = np.where(np.isnan(numbers), np.nan, is_outside)
        if self.is_previous:
            answers = np.append(answers, np.nan)[_previous_rows(design, batch)]
        return 1 - answers if self.is_negated else answers

    def _are_listed(self, design: Design, labels: list[str]) -> Flags:
        """By its own spelling, or by its state, such as its bin or "other"."""
        spelling = spelling_in(self.column)
        wanted = set(map(spelling, self.states))
        are_listed = np.array([spelling(label) in wanted for label in labels], np.bool_)
        node = design.columns.get(self.column)
        if node is None or self.reading is not Reading.VALUE:
            return are_listed
        coder = design.coders[node]
        codes = [code for code, state in enumerate(coder.states) if state in self.states]
        found = np.array([coder.code(label) if codes else -1 for label in labels], np.int64)
        if isinstance(coder, Category) and coder.is_open:
            found[(found < 0) & np.array(list(map(bool, labels)), np.bool_)] = len(coder.values)
        return np.asarray(are_listed | np.isin(found, codes))


@dataclass(frozen=True)
class Measure:
    statistic: Statistic
    column: str = ""
    hit: Clause | None = None
    """For a share, what is counted. If None, `with_likeliest_hit` is still to choose it."""
    among: tuple[Clause, ...] = ()
    reading: Reading = Reading.VALUE
    usual: float | None = None
    """The figure before, if an alert's sentence gives it. For rows, that is how many a second."""

    @property
    def subject(self) -> str:
        return self.hit.words if self.hit else self.column

    def columns(self, design: Design) -> set[str]:
        """Those that it reads."""
        keys = (design.key for clause in self.among if clause.is_previous)
        return set(filter(None, (self.column, *(clause.column for clause in self.among), *keys)))

    def is_among(self, design: Design, batch: Batch) -> Flags:
        is_among = np.ones(batch.size, np.bool_)
        for clause in self.among:
            is_among &= clause.read(design, batch) == 1
        return is_among

    def read(self, design: Design, batch: Batch) -> Floats:
        """NaN for a row that has no value."""
        if self.statistic is Statistic.ROWS:
            return np.ones(batch.size)
        return self.hit.read(design, batch) if self.hit else numbers_of(self.column, batch)

    def with_likeliest_hit(self, batch: Batch, is_before: Flags, is_during: Flags) -> "Measure":
        """With the value whose share rose most."""
        if self.statistic is not Statistic.SHARE or self.hit:
            return self
        labels, before, during = counts_of(self, batch, is_before, is_during)
        rises = during / max(during.sum(), 1) - before / max(before.sum(), 1)
        hit = Clause.one_of(self.column, (labels[rises.argmax()] if labels else BLANK,))
        return replace(self, hit=replace(hit, reading=self.reading))


def is_number(design: Design, column: str) -> bool:
    return column in design.columns and isinstance(design.coders[design.columns[column]], Bins)


def numbers_of(column: str, batch: Batch) -> Floats:
    numbers = to_numbers(column, batch.column(column))
    return np.where(np.isfinite(numbers), numbers, np.nan)


def labels_of(column: str, reading: Reading, batch: Batch) -> tuple[list[str], Integers]:
    """Labels, none of which repeats, and each row's place among them."""
    found, positions = distinct(column, batch.column(column))
    texts = [state_name(text or BLANK) for text in found]
    if reading is Reading.TYPE:
        texts = [type_of(text) if text else TYPES[-1] for text in texts]
    place_of: dict[str, int] = {}
    places = np.array([place_of.setdefault(text, len(place_of)) for text in texts], np.int64)
    places = places[positions]
    if reading is not Reading.REPEAT:
        return list(place_of), places
    kinds = np.ones(batch.size, np.int64)
    kinds[np.unique(places, return_index=True)[1]] = 0
    kinds[places == place_of.get(BLANK, -1)] = 2
    return ["new", REPEAT, BLANK], kinds


def counts_of(
    measure: Measure, batch: Batch, is_before: Flags, is_during: Flags
) -> tuple[list[str], Integers, Integers]:
    """The labels that came on either side, and how often on each."""
    labels, places = labels_of(measure.column, measure.reading, batch)
    before = np.bincount(places[is_before], minlength=len(labels))
    during = np.bincount(places[is_during], minlength=len(labels))
    seen = np.flatnonzero(before + during)
    return [labels[place] for place in seen.tolist()], before[seen], during[seen]


def _previous_rows(design: Design, batch: Batch) -> Integers:
    """Each row's last row of the same key, or -1."""
    keys = np.zeros(batch.size, np.int64)
    if design.key:
        _, keys = labels_of(design.key, Reading.VALUE, batch)
    order, previous = np.argsort(keys, kind="stable"), np.full(batch.size, -1)
    is_same = keys[order[1:]] == keys[order[:-1]]
    previous[order[1:][is_same]] = order[:-1][is_same]
    return previous
