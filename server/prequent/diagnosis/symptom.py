"""A symptom is what an alert's sentence claims: a sign that came more often, among some rows.

It is stated in values, not in bins or tables, so it can be followed through any later design.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pydantic
from numpy.typing import NDArray

from prequent.encoding.columns import Category
from prequent.encoding.design import Design
from prequent.encoding.recent import Rows
from prequent.network.cells import SET, STATE_BITS
from prequent.network.compiled import Floats, Integers
from prequent.state.fields import Count

Answers = NDArray[np.int8]
"""For each row: 1 for yes, 0 for no, or UNKNOWN."""
UNKNOWN = -1


@dataclass(frozen=True)
class Term:
    column: str
    is_previous: bool = False
    unit: float = 0.0
    """If it is over 0, a number is read as ln(1 + x / unit)."""
    slope: float = 1.0

    def numbers(self, design: Design, rows: Rows, previous: Integers) -> Floats:
        if (node := design.columns.get(self.column)) not in design.number_nodes:
            return np.full(len(rows.keys), np.nan)
        numbers = rows.numbers[design.number_nodes.index(node)]
        if self.is_previous:
            numbers = np.where(previous < 0, np.nan, numbers[previous])
        if self.unit > 0:
            numbers = np.copysign(np.log1p(np.abs(numbers) / self.unit), numbers)
        return np.asarray(numbers * self.slope)


@dataclass(frozen=True)
class Sign:
    """A category has one of `states`; or a sum of numbers is out of bounds; or else, a blank."""

    terms: Annotated[tuple[Term, ...], pydantic.Field(min_length=1)]
    states: tuple[str, ...] = ()
    low: float | None = None
    high: float | None = None
    is_negated: bool = False

    @property
    def column(self) -> str:
        return self.terms[0].column

    def sums(self, design: Design, rows: Rows, previous: Integers) -> Floats:
        return np.asarray(sum(term.numbers(design, rows, previous) for term in self.terms))

    def read(self, design: Design, rows: Rows, previous: Integers, is_given: bool) -> Answers:
        """A cell that was set counts only where the sign `is_given`, as a condition."""
        if (node := design.columns.get(self.column)) is None:
            return np.full(len(rows.keys), UNKNOWN, np.int8)
        codes, coder = rows.codes[node], design.coders[node]
        if self.low is not None or self.high is not None:
            sums = self.sums(design, rows, previous)
            low = -np.inf if self.low is None else self.low
            high = np.inf if self.high is None else self.high
            holds, is_known = (sums < low) | (sums > high), ~np.isnan(sums)
        elif self.states:
            if self.terms[0].is_previous:
                codes = np.where(previous < 0, UNKNOWN, codes[previous])
            is_listed = np.zeros(len(coder.states), np.bool_)
            is_listed[[code for code in map(coder.code, self.states) if code >= 0]] = True
            holds = is_listed.take(codes & STATE_BITS, mode="clip")
            is_known = (codes >= 0) & (is_given | (codes < SET)) & isinstance(coder, Category)
        else:
            holds, is_known = codes < 0, codes < SET
        return np.where(is_known, holds != self.is_negated, UNKNOWN).astype(np.int8)


@dataclass(frozen=True)
class Symptom:
    sign: Sign
    where: tuple[Sign, ...]
    usual: Annotated[float, pydantic.Field(ge=0, le=1)]
    """The share of such rows that had the sign before."""
    usual_rows: Count
    """How many rows that share was counted from."""
    is_arrival: bool = False
    """A column that had only been blank came alive, which is no fault to recover from."""

    @property
    def looks_back(self) -> bool:
        return any(term.is_previous for sign in (self.sign, *self.where) for term in sign.terms)

    @property
    def usual_chance(self) -> float:
        return (self.usual * self.usual_rows + 0.5) / (self.usual_rows + 1)

    def read(self, design: Design, rows: Rows, previous: Integers) -> Answers:
        answers = self.sign.read(design, rows, previous, is_given=False)
        for condition in self.where:
            answers[condition.read(design, rows, previous, is_given=True) != 1] = UNKNOWN
        return answers


def log_ratio(hits: Floats, rows: Floats, chance: Floats | float) -> Floats:
    """How much likelier some hits are at their own rate than at `chance`, in nats."""

    def part(count: Floats, expected: Floats) -> Floats:
        return np.asarray(count * np.log(np.maximum(count, 1e-12) / np.maximum(expected, 1e-12)))

    return part(hits, rows * chance) + part(rows - hits, rows * (1 - chance))
