"""Evidence that a number has changed: bets on its residuals, for each column and pooled.

docs/method.md derives them. While a column's alarm is on, it raises no other.
"""

import math
from typing import NamedTuple

import numpy as np

from prequent.mechanisms.bars import BEYOND_USUAL, GROSS, MOST_RISE, caution
from prequent.mechanisms.dirichlet import lanes
from prequent.mechanisms.dirichlet.lanes import WIDTH, Lanes, load, store, where_above
from prequent.mechanisms.regression.fit import CLIP, OF_MEAN, OF_SURPRISE, VIEWS, Fit
from prequent.mechanisms.regression.forecasts import Made
from prequent.network.compiled import Floats, inlined, lean_kernel

# The bets sit side by side in the lanes of a vector.
SUDDEN, WIDER, UP, DOWN, SLOWLY_UP, SLOWLY_DOWN, BETS = range(7)
_ON_SURPRISE = np.array([0.8, 0.4, 0, 0, 0, 0, 0, 0])
_ON_MEAN = np.array([0, 0, 1, -1, 0.25, -0.25, 0, 0])
_KEPT = np.array([0.9, 1, 1, 1, 1, 1, 0, 0])
"""The share of its evidence that a bet keeps from row to row."""
_FIXED_COST = -np.log1p(-_ON_SURPRISE) + _ON_MEAN**2 / 3
_SQUARE_COST = _ON_MEAN**2 / 6
_SLOW_ON_SURPRISE = _ON_SURPRISE * (_KEPT == 1)
_SIZE_ON_MEAN = np.abs(_ON_MEAN)
_ONE_ROW = 0.6
"""The most of its bar that a bet can win on one row, so that a lone wild value raises nothing."""
_TWO_ROWS = 0.75
_USUAL_KEPT = 0.5 ** (1 / 10_000)
_SHORTEST_ALARM = 16
LASTING = 128
"""An alarm that has gone on for so many rows is about a new level."""

EVIDENCE, ONSET, PEAK, USUAL, FIELDS = range(5)
RAISED_AT, BEGAN_AT, WINNER, ALARM_FIELDS = range(4)
NO_ROW = -1.0
_TOTAL, _SURE_PART, _STRONGEST, _LEADER, POOL_FIELDS = range(5)
_LAST_SURE_PART = FIELDS
_KEPT_FAULTS = 8
_POOL_KEPT, _POOL_BEYOND_USUAL = 0.5 ** (1 / 2_000), 1.2
"""A sum over columns varies less from peak to peak than one column does."""
_SLOW_AMID_BURSTS = 8.0 * (_KEPT == 1)
"""Where the columns often burst together, a slow bet needs this many times their excess."""
_UNSURE_ROWS = 12


class Bets(NamedTuple):
    columns: Floats
    """Columns by views by fields by bets."""
    pooled: Floats
    """Views by fields. Its onset is the row of its crossing, while that lasts."""
    alarms: Floats
    faults: Floats
    """Each column's last few, as their first rows and their ends. No fit learns from them."""

    @classmethod
    def empty(cls, columns: int) -> "Bets":
        pooled, alarms = np.zeros((VIEWS, FIELDS + 1)), np.full((columns, ALARM_FIELDS), NO_ROW)
        pooled[:, ONSET] = NO_ROW
        state = np.zeros((columns, VIEWS, FIELDS, WIDTH))
        return cls(state, pooled, alarms, np.zeros((columns, _KEPT_FAULTS, 2)))


@inlined
def gains(fit: Fit, column: int, view: int, residual: float, surprise: float) -> Lanes:
    """The log of what each bet wins on a row. With no change, none can expect to gain."""
    mean = min(max(residual, -CLIP), CLIP) - fit.lean[column, view]
    cost = load(_FIXED_COST, 0) + load(_SQUARE_COST, 0) * (mean * mean)
    cost = cost + load(_SLOW_ON_SURPRISE, 0) * fit.allowance[column, view, OF_SURPRISE]
    cost = cost + load(_SIZE_ON_MEAN, 0) * fit.allowance[column, view, OF_MEAN]
    return load(_ON_SURPRISE, 0) * surprise + load(_ON_MEAN, 0) * mean - cost


@inlined
def _bars(state: Floats, sure: float) -> Lanes:
    """A column's usual bursts would feed its slow bets too."""
    usual = lanes.maximum(load(state, USUAL * WIDTH), state[USUAL, SUDDEN])
    # Fading evidence has a ceiling, so past a point its bar rises half as fast.
    bars, eased = usual * BEYOND_USUAL, (usual + sure) * (BEYOND_USUAL / 2)
    eased = where_above(load(_KEPT, 0), _KEPT[SUDDEN], bars, eased)
    return lanes.maximum(where_above(bars, eased, eased, bars), sure)


@inlined
def _bet(state: Floats, won: Lanes, bars: Lanes, row: int, is_alarmed: bool) -> Lanes:
    """A peak becomes a usual one when its evidence is spent."""
    evidence, peak = load(state, EVIDENCE * WIDTH), load(state, PEAK * WIDTH)
    store(state, ONSET * WIDTH, where_above(evidence, 0.0, load(state, ONSET * WIDTH), float(row)))
    most = bars * _ONE_ROW
    evidence = lanes.maximum(evidence * load(_KEPT, 0) + where_above(won, most, most, won), 0.0)
    peak = lanes.maximum(peak, evidence)
    if not is_alarmed:
        usual = load(state, USUAL * WIDTH) * _USUAL_KEPT
        store(state, USUAL * WIDTH, where_above(evidence, 0.0, usual, lanes.maximum(usual, peak)))
        peak = where_above(evidence, 0.0, peak, 0.0)
    store(state, EVIDENCE * WIDTH, evidence)
    store(state, PEAK * WIDTH, peak)
    return evidence


@inlined
def _raise_alarm(
    bets: Bets, column: int, view: int, bet: int, row: int, evidence: float, found: Floats
) -> None:
    alarm = bets.alarms[column]
    alarm[RAISED_AT], alarm[WINNER] = row, bet
    alarm[BEGAN_AT] = bets.columns[column, view, ONSET, bet]
    found[0], found[1], found[2], found[3] = row, column, alarm[BEGAN_AT], evidence


@inlined
def _goes_on(bets: Bets, column: int, sure: float) -> bool:
    """Whether a quick bet, or the one that won, is still near a high peak."""
    for view in range(VIEWS):
        state = bets.columns[column, view]
        for bet in range(BETS):
            if bet in (SUDDEN, UP, DOWN) or bet == bets.alarms[column, WINNER]:
                peak = state[PEAK, bet]
                if peak > sure / 2 and state[EVIDENCE, bet] > peak - sure / 2:
                    return True
    return False


@lean_kernel
def end_alarm(bets: Bets, column: int, end: int, sure: float) -> None:
    """A change that barely won is taken for wander. A fault leaves the bars as they were."""
    alarm, faults, is_fault = bets.alarms[column], bets.faults[column], False
    for view in range(VIEWS):
        state = bets.columns[column, view]
        is_fault |= lanes.any_above(load(state, PEAK * WIDTH), _bars(state, sure) * GROSS)
    for view in range(VIEWS):
        state = bets.columns[column, view]
        most = _bars(state, sure) * (MOST_RISE / BEYOND_USUAL)
        peak, usual = load(state, PEAK * WIDTH), load(state, USUAL * WIDTH)
        if not is_fault:
            store(state, USUAL * WIDTH, lanes.maximum(usual, where_above(peak, most, most, peak)))
        store(state, EVIDENCE * WIDTH, lanes.spread(0.0))
        store(state, PEAK * WIDTH, lanes.spread(0.0))
    if is_fault and end > alarm[BEGAN_AT]:
        oldest = 0
        for place in range(len(faults)):
            if faults[place, 1] < faults[oldest, 1]:
                oldest = place
        faults[oldest, 0], faults[oldest, 1] = alarm[BEGAN_AT], end
    alarm[RAISED_AT] = NO_ROW


@inlined
def _take_pool(pooled: Floats, pool: Floats, row: int, sure: float, least: float) -> bool:
    """Whether the columns' sudden evidence, taken together, crosses at this row."""
    pooled[USUAL] *= _POOL_KEPT
    pooled[PEAK], bar = max(pooled[PEAK], pool[_TOTAL]), _POOL_BEYOND_USUAL * pooled[USUAL]
    # One wild row may show in many columns, so the pool too needs a second.
    won = min(pool[_SURE_PART] - _KEPT[SUDDEN] * pooled[_LAST_SURE_PART], _ONE_ROW * least)
    pooled[EVIDENCE] = max(_KEPT[SUDDEN] * pooled[EVIDENCE] + won, 0.0)
    pooled[_LAST_SURE_PART] = pool[_SURE_PART]
    is_sure = pool[_SURE_PART] > least and pooled[EVIDENCE] > _TWO_ROWS * least
    crosses: bool = pooled[ONSET] < 0 and pool[_TOTAL] > bar and is_sure
    if crosses:
        pooled[ONSET] = row
    bar = max(bar, sure)
    if pool[_TOTAL] < bar / BEYOND_USUAL or 0 <= pooled[ONSET] < row - LASTING:
        pooled[USUAL] = max(pooled[USUAL], min(pooled[PEAK], bar * MOST_RISE / _POOL_BEYOND_USUAL))
        pooled[PEAK], pooled[ONSET] = 0.0, NO_ROW
    return crosses


@inlined
def take(
    bets: Bets, fit: Fit, made: Made, rows: range, sure: float, pools: Floats, found: Floats
) -> int:
    """Write each crossing's row, column, onset and evidence to `found`, and say how many came.

    `pools` is space for each view's sums over the columns.
    """
    columns, crossings = len(bets.alarms), 0
    # As if each column had changed with a chance of one over the root of their number.
    idle, pooled_sure = math.log(columns) / 2, sure + math.sqrt(columns)
    for at, row in enumerate(rows):
        for view in range(VIEWS):
            for field in range(POOL_FIELDS):
                pools[view, field] = 0.0
        for column in range(columns):
            alarm = bets.alarms[column]
            young = caution(fit.rows[column] / fit.dependence[column], _UNSURE_ROWS)
            for view in range(VIEWS):
                state, residual = bets.columns[column, view], made.residuals[column, view, at]
                if np.isnan(residual):
                    continue
                bars, pool = _bars(state, sure), pools[view]
                plain = lanes.lane_of(bars, SUDDEN)
                excess = max(bets.pooled[view, USUAL] - sure - columns / 2, 0.0)
                bars = lanes.maximum(bars, load(_SLOW_AMID_BURSTS, 0) * excess) * young
                won = gains(fit, column, view, residual, made.surprises[column, view, at])
                evidence = _bet(state, won, bars, row, alarm[RAISED_AT] >= 0)
                if alarm[RAISED_AT] < 0 and lanes.any_above(evidence, bars):
                    bet = 0
                    while lanes.lane_of(evidence, bet) <= lanes.lane_of(bars, bet):
                        bet += 1
                    won_with = state[EVIDENCE, bet]
                    _raise_alarm(bets, column, view, bet, row, won_with, found[crossings])
                    crossings += 1
                sudden = min(state[EVIDENCE, SUDDEN], sure)
                is_news = alarm[RAISED_AT] < 0 or row - alarm[RAISED_AT] < _SHORTEST_ALARM / 2
                if sudden > 0 and is_news:
                    share = sudden * sure / plain
                    pool[_TOTAL] += share
                    pool[_SURE_PART] += (
                        fit.independence[column, view] * max(sudden - idle, 0.0) / young
                    )
                    if share > pool[_STRONGEST]:
                        pool[_STRONGEST], pool[_LEADER] = share, column
            if 0 <= alarm[RAISED_AT] < row - _SHORTEST_ALARM and not _goes_on(bets, column, sure):
                end_alarm(bets, column, row, sure)
        for view in range(VIEWS):
            pool, column = pools[view], int(pools[view, _LEADER])
            crosses = _take_pool(bets.pooled[view], pool, row, sure, pooled_sure)
            if crosses and bets.alarms[column, RAISED_AT] < 0:
                _raise_alarm(bets, column, view, SUDDEN, row, pool[_SURE_PART], found[crossings])
                crossings += 1
    return crossings


def most_crossings(columns: int, rows: int) -> int:
    return columns * (1 + rows // _SHORTEST_ALARM)
