"""What a fit says of each column of numbers. Each array's first axis runs over those columns."""

from typing import NamedTuple

import numpy as np

from prequent.network.compiled import Floats, Integers

LEVEL, RELATION = range(2)
"""The two views of a number: from its own past, and from that and the row's other numbers."""
VIEWS = 2
LAST, SECOND_LAST, TRAIL = range(3)
PASTS = 3
"""A term is a column's number, or the count of columns plus one of these."""
NO_TERM = -1
MOST_TERMS = 5
MOST_GROUPINGS, MOST_GROUPS = 3, 64
"""The category columns that give a number offsets, and the states of each that get one."""
TAIL_STEPS = 160
FEWEST_ROWS = 12
CLIP = 3.0
"""In spreads. A bet on the mean takes no residual for larger."""
OF_MEAN, OF_SURPRISE = range(2)


class Fit(NamedTuple):
    unit: Floats
    """A skewed column is read as ln(1 + x / unit). Zero leaves it as it is."""
    centre: Floats
    groupings: Integers
    rows: Floats
    """How many rows each column's fit rests on. Zero if they were too few."""
    dependence: Floats
    """How many of those rows tell as much as one independent row would."""
    terms: Integers
    slopes: Floats
    intercept: Floats
    offsets: Floats
    spread: Floats
    degrees: Floats
    """Those of freedom of the forecast's Student t."""
    tails: Floats
    """-ln of the chance that a residual is at least each size."""
    lean: Floats
    """The mean of the clipped residuals, which skew moves from zero."""
    wander: Floats
    """How far the mean of the residuals, and of their surprises, moves with no change."""
    drift: Floats
    """How far each column's level has been seen to move within a fit's rows, on its scale."""
    allowance: Floats
    """How far each of those two means must move before a slow bet gains."""
    independence: Floats
    """One over the number of columns that share this residual."""

    @classmethod
    def empty(cls, columns: int) -> "Fit":
        views = (columns, VIEWS)
        return cls(
            unit=np.zeros(columns),
            centre=np.zeros(columns),
            groupings=np.full((columns, MOST_GROUPINGS), NO_TERM),
            rows=np.zeros(columns),
            dependence=np.ones(columns),
            terms=np.full((*views, MOST_TERMS), NO_TERM),
            slopes=np.zeros((*views, MOST_TERMS)),
            intercept=np.zeros(views),
            offsets=np.zeros((*views, MOST_GROUPINGS, MOST_GROUPS)),
            spread=np.ones(views),
            degrees=np.ones(views),
            tails=np.zeros((*views, TAIL_STEPS)),
            lean=np.zeros(views),
            wander=np.zeros((*views, 2)),
            drift=np.zeros(columns),
            allowance=np.zeros((*views, 2)),
            independence=np.ones(views),
        )
