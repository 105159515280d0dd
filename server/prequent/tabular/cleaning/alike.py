"""Clean two tables alike, though they may have been saved in different ways.

What one table leaves in doubt, such as the order of 01/02/2026, the other may settle. But it never
outweighs a table's own cells.
"""

from collections.abc import Collection

from prequent.tabular.base import Source
from prequent.tabular.batch import Batch
from prequent.tabular.cleaning import Cleaner
from prequent.tabular.cleaning.cells import States
from prequent.tabular.cleaning.habits import Habit, Trait
from prequent.tabular.cleaning.remarks import FeedRemarks

_WORTH_CELLS = 10
_KINDS = (Trait.FILLED, Trait.DATE, Trait.NUMBER, Trait.SERIAL)
"""These are judged as shares of the filled cells. Of the others, one cell is enough."""
_OWN = (Trait.FITS_DAY_FIRST, Trait.FITS_MONTH_FIRST, Trait.FITS_YEAR_FIRST, Trait.DOUBTFUL)


def cleaner_like(
    source: Source, other: Source, its_start: Batch, states: States, numeric: Collection[str]
) -> Cleaner:
    """A cleaner of `source`, which goes by the start of the `other` table where it is in doubt."""
    silent = Cleaner(other, remarks=FeedRemarks(lambda _: None, ()))
    silent.clean(its_start, states, numeric)
    hints = {name: _weakened(Habit.of(habit)).stored() for name, habit in silent.habits.items()}
    return Cleaner(source, hints)


def _weakened(habit: Habit) -> Habit:
    share = min(_WORTH_CELLS / max(habit.counts[Trait.FILLED], 1), 1.0)
    counts = [
        round(count * share) if trait in _KINDS else 0 if trait in _OWN else min(count, 1)
        for trait, count in zip(Trait, habit.counts, strict=True)
    ]
    return Habit(habit.unit, counts, habit.numbers)
