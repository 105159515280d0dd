"""What each column has held so far. Feeds store this, so traits may only be added at the end."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

Habits = dict[str, Sequence[Any]]
"""Each column's `Habit`, as JSON holds it."""


class Trait(IntEnum):
    """Something that a cell may show. A column counts its cells that have shown each."""

    FILLED = 0
    DATE = 1
    NUMBER = 2
    AMOUNT = 3
    POINT = 4
    COMMA = 5
    BARE_NUMBER = 6
    MEASUREMENT = 7
    SETTLED_POINT = 8
    SETTLED_COMMA = 9
    FITS_DAY_FIRST = 10
    FITS_MONTH_FIRST = 11
    FITS_YEAR_FIRST = 12
    SETTLED_DAY_FIRST = 13
    SETTLED_MONTH_FIRST = 14
    SETTLED_YEAR_FIRST = 15
    SERIAL = 16
    DOUBTFUL = 17


FEWEST_TRAITS = 6
"""The first stored form has only so many counts, and no numbers."""


@dataclass
class Habit:
    unit: str
    counts: list[int]
    numbers: list[str]
    """The first few different ones."""

    @classmethod
    def of(cls, stored: Sequence[Any] | None) -> "Habit":
        unit, counts, *later = stored or ("", ())
        padding = [0] * (len(Trait) - len(counts))
        return cls(unit, [*counts, *padding], list(later[0]) if later else [])

    def stored(self) -> Sequence[Any]:
        return self.unit, self.counts, self.numbers


SETTLED_ORDERS = (Trait.SETTLED_DAY_FIRST, Trait.SETTLED_MONTH_FIRST, Trait.SETTLED_YEAR_FIRST)
FITTING_ORDERS = (Trait.FITS_DAY_FIRST, Trait.FITS_MONTH_FIRST, Trait.FITS_YEAR_FIRST)
_SETTLED_MARKS = (Trait.SETTLED_POINT, Trait.SETTLED_COMMA)
_WORTH_CELLS = 10
"""What all earlier files count for, in saying which kind of values a column holds."""


def shared_traits(delimiter: str | None, other: str | None) -> tuple[Trait, ...]:
    """What one file may settle for another. Decimal marks go with the delimiter."""
    return (*SETTLED_ORDERS, *_SETTLED_MARKS) if delimiter == other else SETTLED_ORDERS


def passed_on(habits: Habits, shared: Sequence[Trait]) -> Habits:
    """For the next file, whose own marks and order of dates come before those of earlier ones."""
    later: Habits = {}
    for name, stored in habits.items():
        habit = Habit.of(stored)
        _weaken_kinds(habit.counts)
        for trait in (Trait.POINT, Trait.COMMA, *FITTING_ORDERS, *SETTLED_ORDERS, *_SETTLED_MARKS):
            habit.counts[trait] = min(habit.counts[trait], 1) if trait in shared else 0
        later[name] = habit.stored()
    return later


def _weaken_kinds(counts: list[int]) -> None:
    """These are judged as shares of the filled cells. A date may be spelled in either way."""
    filled = counts[Trait.FILLED]
    counts[Trait.DATE] = counts[Trait.SERIAL] = min(
        counts[Trait.DATE] + counts[Trait.SERIAL], filled
    )
    if filled > _WORTH_CELLS:
        for trait in (Trait.FILLED, Trait.NUMBER, Trait.DATE, Trait.SERIAL):
            counts[trait] = round(counts[trait] * _WORTH_CELLS / filled)


def adopt(
    habits: Habits, column: str, shown_by: Habits, traits: Sequence[Trait] = SETTLED_ORDERS
) -> None:
    """Let a column go by what other rows have settled, in any column."""
    habit = Habit.of(habits.get(column))
    for trait in traits:
        habit.counts[trait] += sum(Habit.of(other).counts[trait] for other in shown_by.values())
    habits[column] = habit.stored()
