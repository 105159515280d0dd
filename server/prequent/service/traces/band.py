"""What the steps before an onset foretell for all the steps, and how far a usual one may stray.

The level before the onset competes with the same time on earlier days and weeks, scaled to that
level. The scatter is that of chance, times a dispersion that the steps before the onset show.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from prequent.network.compiled import Flags, Floats
from prequent.service.traces.measures import Statistic
from prequent.service.traces.steps import DAY, Steps

_DEVIATIONS, _WILD_DEVIATIONS = 3.0, 3.0
_FEWEST_STEPS = 5
_CYCLES = {"days": (DAY, 7), "weeks": (7 * DAY, 4)}
_LEAST_COVER = 0.9
_MUCH_BETTER = 0.8
_POWERS = (1.0, 0.5, 0.0)
"""Box and Cox's, for numbers whose scatter may grow with them."""
_LEAST_DISPERSION = {Statistic.SHARE: 1.0, Statistic.ROWS: 0.05}
"""Rows that come by a timetable scatter less than chance would, but shares do not."""
_TINY = 1e-12


@dataclass(frozen=True)
class Band:
    basis: str
    expected: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True)
class _Fit:
    basis: str
    expected: Floats
    dispersion: float
    power: float = 1.0
    misfit: float = 0.0
    """The dispersion, in units that are the same for each power."""


def fit_band(
    steps: Steps, statistic: Statistic, onset: float, pasts: Sequence[Steps]
) -> Band | None:
    """`pasts` reach further back, and may be of a wider slice, since only their shape counts."""
    is_before = (steps.grid.starts + steps.grid.step <= onset) & ~np.isnan(steps.values)
    if (known := int(is_before.sum())) < _FEWEST_STEPS:
        return None
    has_powers = statistic not in _LEAST_DISPERSION and steps.values[is_before].min() > 0

    def fit(basis: str, shape: Floats) -> _Fit:
        powers = _POWERS if has_powers else _POWERS[:1]
        fits = (_fit(basis, shape, power, steps, statistic, is_before) for power in powers)
        return min(fits, key=lambda each: each.misfit)

    with np.errstate(all="ignore"):
        level = fit("level", np.ones(steps.grid.size))
        habits = (fit(*habit) for habit in _habits(steps, onset, pasts))
        better = (each for each in habits if each.misfit < _MUCH_BETTER * level.misfit)
        best = min(better, key=lambda each: each.misfit, default=level)
        # Few steps tell their own scatter poorly.
        band = _around(best, steps, statistic, _DEVIATIONS * (1 + 2 / known))
    return band if np.isfinite([band.low, band.high]).all() else None


def told_band(steps: Steps, share: float) -> Band:
    """Around a share that is known from elsewhere."""
    fit = _Fit("level", np.full(steps.grid.size, min(share, 1.0)), 1.0)
    return _around(fit, steps, Statistic.SHARE, _DEVIATIONS)


def _habits(steps: Steps, onset: float, pasts: Sequence[Steps]) -> Iterator[tuple[str, Floats]]:
    """Each step's median over the same time in the last few cycles before the onset."""
    middles = steps.grid.starts + steps.grid.step / 2
    for basis, (cycle, most) in _CYCLES.items():
        nearest = np.maximum(np.ceil((middles - onset) / cycle), 1)
        earlier = middles - cycle * (nearest + np.arange(most)[:, None])
        for past in pasts if steps.grid.step < cycle else ():
            values = past.at(earlier)
            has_any = np.isfinite(values).any(axis=0)
            if has_any.mean() >= _LEAST_COVER:
                habit = np.nanmedian(values[:, has_any], axis=0)
                yield basis, np.interp(middles, middles[has_any], habit)


def _fit(
    basis: str, shape: Floats, power: float, steps: Steps, statistic: Statistic, is_used: Flags
) -> _Fit:
    """A second pass leaves out the wild steps, such as those of an earlier incident."""
    values, weights = steps.values, steps.weights
    is_scaled = values[is_used].min() >= 0 and shape.min() >= 0
    # The change of scale is judged by its Jacobian, at the geometric mean.
    unit = np.exp(2 * (power - 1) * np.log(values[is_used]).mean()) if power != 1 else 1.0
    for _ in range(2):
        level = np.average(values[is_used], weights=weights[is_used])
        usual = np.average(shape[is_used], weights=weights[is_used])
        expected = shape * (level / usual) if is_scaled and usual > 0 else shape + (level - usual)
        if statistic is Statistic.SHARE:
            expected = expected.clip(0, 1)
        squares = _squared_errors(steps, statistic, expected, power)
        dispersion = float(np.nan_to_num(squares[is_used].sum() / (is_used.sum() - 1), nan=np.inf))
        is_tame = is_used & (squares <= _WILD_DEVIATIONS**2 * dispersion)
        if is_tame.sum() >= _FEWEST_STEPS:
            is_used = is_tame
    dispersion = max(dispersion, _LEAST_DISPERSION.get(statistic, 0.0))
    return _Fit(basis, expected, dispersion, power, dispersion / unit)


def _squared_errors(steps: Steps, statistic: Statistic, expected: Floats, power: float) -> Floats:
    errors, variances = steps.values - expected, np.ones(steps.grid.size)
    if statistic is Statistic.SHARE:
        variances = expected * (1 - expected)
    elif statistic is Statistic.ROWS:
        variances = expected
    elif power != 1:
        errors = _rescaled(steps.values, power) - _rescaled(expected, power)
    return np.asarray(steps.weights * errors**2 / np.maximum(variances, _TINY))


def _rescaled(values: Floats, power: float) -> Floats:
    return np.asarray(values**power / power if power else np.log(values))


def _around(fit: _Fit, steps: Steps, statistic: Statistic, deviations: float) -> Band:
    """Each is set on the scale that makes its scatter even, so a rare share's band is lopsided."""
    has_rows, expected = steps.weights > 0, fit.expected
    usual_weight = np.median(steps.weights[has_rows]) if has_rows.any() else 1.0
    reach = deviations * np.sqrt(fit.dispersion / np.where(has_rows, steps.weights, usual_weight))
    moves = np.array([-reach, reach])
    if statistic is Statistic.SHARE:
        low, high = np.sin((np.arcsin(np.sqrt(expected)) + moves / 2).clip(0, np.pi / 2)) ** 2
    elif statistic is Statistic.ROWS:
        low, high = (np.sqrt(expected) + moves / 2).clip(0) ** 2
    elif fit.power != 1:
        ends = _rescaled(expected, fit.power) + moves
        low, high = (ends * fit.power).clip(0) ** (1 / fit.power) if fit.power else np.exp(ends)
    else:
        low, high = expected + moves
    return Band(fit.basis, expected, low, high)
