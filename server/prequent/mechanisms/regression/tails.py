"""How surprising a residual is, by the sizes that the same column's residuals have had.

Within their range that is a rank. Beyond it the tail is taken to be Pareto's, with the posterior of
its index integrated out, which is exact for a power law and cautious for any lighter tail.
"""

import math

import numpy as np

from prequent.mechanisms.dirichlet import lanes
from prequent.mechanisms.dirichlet.lanes import WIDTH
from prequent.mechanisms.regression.fit import TAIL_STEPS
from prequent.network.compiled import Floats, inlined

_SMALLEST = 0.5
_STEP = math.log(2) / 8
_TAIL_ROWS = 30.0
"""The largest residuals, at most an eighth of all, that the tail's index is learned from."""
_PRIOR_ROWS, _PRIOR_EXCESS = 3.0, 0.25
"""As if three of them had been a quarter larger than the smallest, much as under a normal curve."""


@inlined
def step_of(size: float) -> float:
    """The first step takes in all the usual sizes, and the last all the huge ones."""
    return min(math.log(size / _SMALLEST) / _STEP, TAIL_STEPS - 1.0) if size > _SMALLEST else 0.0


@inlined
def surprise_at(tail: Floats, step: float) -> float:
    """Read one step lower, so that a size that many rows share exactly stays a usual one."""
    below = int(step)
    lower = tail[max(below - 1, 0)]
    return float(lower + (step - below) * (tail[below] - lower))


@inlined
def fill_steps(residuals: Floats, count: int, steps: Floats) -> None:
    """Both have room for whole lanes. NaN has the first step."""
    for at in range(0, count, WIDTH):
        residual = lanes.load(residuals, at)
        size = lanes.maximum(lanes.maximum(residual, residual * -1.0), _SMALLEST)
        step = lanes.log(size * (1 / _SMALLEST)) * (1 / _STEP)
        lanes.store(steps, at, lanes.where_above(step, TAIL_STEPS - 1.0, TAIL_STEPS - 1.0, step))


@inlined
def surprises_of(tail: Floats, residuals: Floats, count: int, surprises: Floats) -> None:
    fill_steps(residuals, count, surprises)
    for at in range(count):
        surprises[at] = surprise_at(tail, surprises[at])


@inlined
def tabulate(counts: Floats, tail: Floats) -> None:
    rows = counts.sum()
    wanted, start, beyond = min(_TAIL_ROWS, max(rows / 8, 2.0)), TAIL_STEPS, 0.0
    while start > 0 and beyond + counts[start - 1] <= wanted:
        start -= 1
        beyond += counts[start]
    excess = _PRIOR_ROWS * _PRIOR_EXCESS
    for step in range(start, TAIL_STEPS):
        excess += counts[step] * (step + 0.5 - start) * _STEP
    left = rows
    for step in range(TAIL_STEPS):
        chance = (left + 1) / (rows + 1)
        if step > start:
            share = (1 + (step - start) * _STEP / excess) ** -(beyond + _PRIOR_ROWS)
            chance = max((beyond + 1) * share, left) / (rows + 1)
        tail[step] = -np.log(chance)
        left -= counts[step]
