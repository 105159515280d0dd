"""Take in a period's sums, and set the evidence that each measure of each slice is not as usual.

Eight measures go at a time. Only the few that stray from their level are then weighed, one by one.
"""

import math
from typing import NamedTuple

import numpy as np

from prequent.clock.baselines import (
    BY_HOUR,
    ROWS,
    SQUARES,
    SUM,
    TOO_NOISY,
    UNSEEN_IN_ALL_VOLUME,
    WINDOWS,
    Baselines,
    nearest,
    note_wander,
    variance_of,
    wander_of,
)
from prequent.clock.periods import HOUR
from prequent.clock.slices import ALL, MOST_SLICES, VOLUME
from prequent.mechanisms.dirichlet.lanes import (
    WIDTH,
    any_above,
    lane_of,
    load,
    maximum,
    spread,
    store,
    where_above,
    with_lane,
)
from prequent.network.compiled import Flags, Floats, inlined, lean_kernel

NO_NEGATIVE_INDEXES = True  # a promise to the compiler

_KEPT = np.array([1 - 1 / periods for periods in WINDOWS])
_LANE_NUMBERS = np.arange(float(WIDTH))
_LEVEL_SECONDS, _LEVEL_ROWS = 3 * HOUR, 1_000.0
"""A level remembers at least this long, and this many rows."""
_FEWEST_KNOWN = 8.0
_BURSTS_KEPT = 1 - 1 / 500
_NEARLY_NONE = 0.05
_WORTH_A_LOOK = 4.0
_LOOKS_WRONG, _DOUBTED = 3.0, 0.2
"""The evidence at which a period looks wrong, and its weight in a level then."""


class _Cell(NamedTuple):
    """One measure of one slice, in one window."""

    is_number: bool
    is_rate: bool
    seen: float
    worth: float
    """As so many independent rows."""
    level: float
    known: float
    """The rows behind the level."""
    variance: float


@lean_kernel
def judge(
    state: Baselines,
    sums: Floats,
    is_used: Flags,
    is_measured: Floats,
    last_number: int,
    start: float,
    length: int,
    learns: tuple[bool, bool],
    most: Floats,
) -> float:
    """`learns` is for the levels, and for the wander. `is_measured` is 1 or 0 for each measure.

    `most` gets each measure's highest. Gives the most that there would be with no wander or habits.
    """
    # The habits are those of the two nearest hours.
    hours = (int((start + HOUR / 2) // HOUR), int((start - HOUR / 2) // HOUR))
    measures, plainest = len(is_measured), 0.0
    plane = MOST_SLICES * measures
    for cell in range(0, state.evidence.size, WIDTH):
        store(state.evidence, cell, spread(0.0))
    for at in range(MOST_SLICES):
        for wanted in range(0, measures * is_used[at], WIDTH):
            first = min(wanted, measures - WIDTH)  # the last eight overlap the ones before
            measure_of, cell = load(_LANE_NUMBERS, 0) + first, at * measures + first
            is_on = where_above(measure_of, wanted - 1, load(is_measured, first), 0.0)
            if not any_above(is_on, 0.0):
                continue
            is_number = where_above(measure_of, last_number, 0.0, measure_of)
            rows = load(sums, ROWS * plane + cell) * is_on
            total = load(sums, SUM * plane + cell) * is_on
            squares = load(sums, SQUARES * plane + cell) * is_on
            known = load(state.level, ROWS * plane + cell)
            known_total = load(state.level, SUM * plane + cell)
            known_squares = load(state.level, SQUARES * plane + cell)
            unknown = spread(1.0) / maximum(known, 1e-9)
            level, trust = known_total * unknown, spread(1.0)
            variance = variance_of(known, known_total, known_squares, is_number)
            is_known = where_above(_FEWEST_KNOWN, known, 0.0, is_on)
            for window in range(len(WINDOWS)):
                kept, held = where_above(is_on, 0.0, _KEPT[window], 1.0), 3 * window * plane + cell
                weight = load(state.windows, held + ROWS * plane) * kept + rows
                summed = load(state.windows, held + SUM * plane) * kept + total
                squared = load(state.windows, held + SQUARES * plane) * kept * kept + rows
                store(state.windows, held + ROWS * plane, weight)
                store(state.windows, held + SUM * plane, summed)
                store(state.windows, held + SQUARES * plane, squared)
                gap, is_judged = summed - level * weight, where_above(0.5, weight, 0.0, is_known)
                strays = where_above(gap * gap, variance * squared * _WORTH_A_LOOK, is_judged, 0.0)
                is_sampled = learns[1] and window < BY_HOUR
                if not (is_sampled or any_above(strays, 0.0)):
                    continue
                seen, evenness = summed / weight, weight / squared
                worth = weight * where_above(evenness, 2.0, 2.0, evenness)
                noise = variance * (spread(1.0) / worth + unknown)
                # A count's usual value lies between these two.
                unit = where_above(is_number, 0.0, 1.0, maximum(seen, level) + unknown + 1e-12)
                teaches = where_above(unit * unit * TOO_NOISY, noise, is_judged * is_sampled, 0.0)
                for lane in range(WIDTH):
                    if not (lane_of(strays, lane) or lane_of(teaches, lane)):
                        continue
                    measure = first + lane
                    one = _Cell(
                        lane_of(is_number, lane) > 0,
                        measure == VOLUME and at == ALL,
                        lane_of(seen, lane),
                        lane_of(worth, lane),
                        lane_of(level, lane),
                        lane_of(known, lane),
                        lane_of(variance, lane),
                    )
                    usual, tau = _expected(state, window, at, measure, hours, one)
                    own_noise = lane_of(noise, lane)
                    if lane_of(strays, lane):
                        evidence, plain = _evidence(one, usual, own_noise, tau)
                        signed = math.copysign(evidence, one.seen - usual)
                        state.evidence[window, at, measure] = signed
                        most[measure], plainest = max(most[measure], evidence), max(plainest, plain)
                        if evidence > _LOOKS_WRONG:
                            trust = with_lane(trust, lane, _DOUBTED)
                    if is_sampled:
                        size = 1.0 if one.is_number else usual
                        error, wander = (one.seen - usual) / size, state.wander[window]
                        own_noise /= size**2
                        note_wander(wander, at, measure, error, own_noise, tau, _BURSTS_KEPT)
            for field, added in ((ROWS, rows), (SUM, total)):
                place = field * plane + cell
                store(state.hour, place, load(state.hour, place) + added)
            trust = trust * (is_on if learns[0] else where_above(_LEVEL_ROWS / 10, known, is_on, 0))
            is_rate = where_above(measure_of, VOLUME, 0.0, at == ALL)
            forgets = where_above(known, _LEVEL_ROWS, 1.0, is_rate)
            kept = spread(1.0) - trust * forgets * (length / _LEVEL_SECONDS)
            store(state.level, ROWS * plane + cell, known * kept + trust * rows)
            store(state.level, SUM * plane + cell, known_total * kept + trust * total)
            store(state.level, SQUARES * plane + cell, known_squares * kept + trust * squares)
    return plainest


@inlined
def _expected(
    state: Baselines, window: int, at: int, measure: int, hours: tuple[int, int], cell: _Cell
) -> tuple[float, float]:
    """The usual value, and its wander."""
    usual = nearest(state, at, measure, hours, cell.level, cell.seen)
    tau = wander_of(state, window, at, measure, cell.is_number)
    if cell.is_rate and window and cell.seen < _NEARLY_NONE * usual:
        tau = min(tau, UNSEEN_IN_ALL_VOLUME)  # no wander excuses a stop
    if not cell.is_number:
        usual += (cell.seen > usual) / cell.known + 1e-12
    return usual, tau


@inlined
def _evidence(cell: _Cell, usual: float, noise: float, tau: float) -> tuple[float, float]:
    """With the wander and the habits, and without."""
    seen, worth = cell.seen, cell.worth
    if cell.is_number:
        return (seen - usual) ** 2 / (noise + tau) / 2, (seen - cell.level) ** 2 / noise / 2
    unsure = 1 / (cell.known * usual + 1)
    evidence = _count_evidence(seen * worth, usual * worth, tau + unsure)
    if cell.is_rate:
        return evidence, 0.0
    if seen > 2 * usual:
        evidence *= _beyond_poisson(seen, usual)
    return evidence, _count_evidence(seen * worth, cell.variance * worth, unsure)


@inlined
def _count_evidence(count: float, expected: float, tau: float) -> float:
    """The log likelihood ratio of a negative binomial."""
    own = count * math.log(count / expected) if count > 0 else 0.0
    return own - (count + 1 / tau) * math.log((count + 1 / tau) / (expected + 1 / tau))


@inlined
def _beyond_poisson(seen: float, usual: float) -> float:
    """How much more a share says than a count would, since it cannot pass 1."""
    hits, left = seen * math.log(seen / usual), max(1 - seen, 1e-9)
    return (hits + left * math.log(left / (1 - usual))) / (hits - seen + usual)
