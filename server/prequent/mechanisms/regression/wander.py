"""How far a number moves with no change, and so how far it must move before a slow bet gains."""

import math

import numpy as np

from prequent.mechanisms.regression.fit import LEVEL, Fit
from prequent.mechanisms.regression.sums import dot, total
from prequent.network.compiled import Floats, inlined

_PERIOD = 32
KEPT = 0.9
"""Of the wander that one fit saw, the next remembers at least this share."""
_BEYOND_WANDER = np.array([6.0, 32.0])
"""For the mean and for the surprise. Real columns' bursts are far beyond their usual wander."""
_BEYOND_DRIFT = 3.0
_MOST_DEPENDENCE = 32.0
_UNSURE_ROWS = 2 * _PERIOD


@inlined
def wander_of(centred: Floats) -> float:
    """The deviation of a period's true mean: the root of tau, or 0 unless it is sure."""
    periods, squares = len(centred) // _PERIOD, 0.0
    for period in range(periods):
        mean = total(centred[period * _PERIOD : (period + 1) * _PERIOD]) / _PERIOD
        squares += mean * mean / periods
    by_chance = dot(centred, centred) / len(centred) / _PERIOD
    return math.sqrt(max(squares - by_chance * (1 + 3 * math.sqrt(2 / max(periods, 1))), 0.0))


@inlined
def drift_of(values: Floats) -> float:
    """The deviation of their quarters' means, less twice what chance gives independent rows."""
    quarter, overall, squares, steps = len(values) // 4, 0.0, 0.0, 0.0
    for start in range(0, 4 * quarter, quarter):
        mean = total(values[start : start + quarter]) / quarter
        overall, squares = overall + mean / 4, squares + mean * mean / 4
    for at in range(1, len(values)):
        steps += (values[at] - values[at - 1]) ** 2
    return math.sqrt(max(squares - overall**2 - steps / len(values) / quarter, 0.0))


@inlined
def dependence_of(values: Floats) -> float:
    """As for a first-order autoregression. Past a limit, the forecast from its past takes over."""
    mean, steps = total(values) / len(values), 0.0
    for at in range(1, len(values)):
        steps += (values[at] - values[at - 1]) ** 2
    squares = dot(values, values) - mean * mean * len(values)
    return min(max(4 * squares / steps - 1, 1.0), _MOST_DEPENDENCE) if steps else 1.0


def set_allowances(fit: Fit) -> None:
    """The wander, the fit's own error, and the drift that a column's past does not follow."""
    rows = fit.rows.clip(min=1)
    unfollowed = abs(1 - fit.slopes[:, LEVEL].sum(axis=1)) * fit.drift / fit.spread[:, LEVEL]
    error = 1 / np.sqrt(rows) + (_UNSURE_ROWS / rows) ** 2
    fit.allowance[:] = (
        fit.wander * _BEYOND_WANDER + (error + _BEYOND_DRIFT * unfollowed)[:, None, None]
    )
