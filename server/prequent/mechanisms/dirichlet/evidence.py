"""Evidence of change: bets against a reference that never forgets.

Each bet adds up its likelihood ratios for a change at every row so far (the Shiryaev-Roberts
statistic), and a node's evidence is their weighted mean. Without a change it gains at most 1 a row
on average, which is what bounds false alerts.
"""

import numpy as np

from prequent.inference.local import ZERO_SCORED_AT
from prequent.mechanisms.dirichlet import lanes
from prequent.mechanisms.dirichlet.forecast import Cell
from prequent.mechanisms.dirichlet.lanes import WIDTH, Lanes, load, multiply_add, peek, store
from prequent.mechanisms.dirichlet.layout import (
    BETS,
    CONFIGURATIONS,
    EVIDENCE,
    EXTRA_RECORDS,
    FIRST_MEMORY,
    FIRST_RECORD,
    LAST_CROSSING,
    MARGINAL_END,
    MEMORIES,
    ONSET,
    PRIOR,
    REFERENCE,
    STATES,
    UNIFORM,
)
from prequent.network.compiled import Floats, Integers, inlined, kernel

# A memory leans on the reference as on this many rows.
_LEANS = (2.0, 4.0, 10.0, 30.0, 100.0)
# The others bet that these shares of the rows are noise: any state alike, or drawn from the node's
# marginal whatever its parents. The marginal is nearer to the table, so it takes more to matter.
UNIFORM_SHARES = (0.02, 0.09, 0.33)
MARGINAL_SHARES = (0.06, 0.18, 0.45)
_SHARES = len(UNIFORM_SHARES)
# Bold bets overshoot the level, and so raise fewer false alerts than their weights allow. The
# faintest races the reference, which takes a slow change in, so its weight decides what is found.
_PARTS = (4, 2, 8, 1, 3, 4, 5, 3, 2, 1, 1)  # uniform, then marginal, then the memories
WEIGHTS = tuple(part / sum(_PARTS) for part in _PARTS)
_LOWEST_LEVEL = 2_048.0
_MOST_IDLE, _IDLE_SHARE = 4_096.0, 1 / 16
_MARGINALS_EVERY = 4_096


def threshold(rows_per_false_alert: float, nodes: int) -> float:
    """The evidence that raises an alert, were there one test for each node."""
    return rows_per_false_alert * nodes


def crossing_level(threshold: float) -> float:
    """The evidence at which a mechanism's bets win.

    The threshold itself would hold the budget, but leave none of it to the tests of raw values. The
    lowest level is one that the rows between two calls of `settle` cannot reach by number alone.
    """
    return max(1.5 * threshold, _LOWEST_LEVEL)


@inlined
def _place_bet(state: Floats, bet: int, ratio: Lanes, present: Lanes, highest: Lanes) -> Lanes:
    """The 1 that is added stands for a change at the next row."""
    evidence = multiply_add(load(state, (EVIDENCE + bet) * WIDTH), ratio, present)
    store(state, (EVIDENCE + bet) * WIDTH, evidence)
    return lanes.maximum(highest, evidence)


@inlined
def challenge(
    state: Floats,
    cell: Cell,
    totals: Cell,
    marginal: Lanes,
    gain: Floats,
    present: Lanes,
    tests_prior: bool,
) -> Lanes:
    """Add the observed cells to each bet's evidence, and return each node's highest."""
    if tests_prior:
        rarity = totals[PRIOR] / lanes.maximum(cell[PRIOR], totals[PRIOR] * ZERO_SCORED_AT)
    else:
        # Counting the row itself keeps a bet from winning only because it sharpens faster.
        rarity = (totals[REFERENCE] + 1.0) / (cell[REFERENCE] + 1.0)
    highest = lanes.spread(0.0)
    to_uniform = multiply_add(load(state, UNIFORM * WIDTH), rarity, -1.0) * present
    to_marginal = multiply_add(marginal, rarity, -1.0) * present
    for share in range(_SHARES):
        ratio = multiply_add(to_uniform, UNIFORM_SHARES[share], 1.0)
        highest = _place_bet(state, share, ratio, present, highest)
    for share in range(_SHARES):
        ratio = multiply_add(to_marginal, MARGINAL_SHARES[share], 1.0)
        highest = _place_bet(state, _SHARES + share, ratio, present, highest)
    for memory in range(MEMORIES):
        field = FIRST_MEMORY + memory
        lean = _LEANS[memory] * peek(gain, field)
        ratio = multiply_add(cell[field], rarity, lean) / (totals[field] + lean)
        highest = _place_bet(state, 2 * _SHARES + memory, ratio, present, highest)
    return highest


@inlined
def settle(state: Floats, row: int, rows: int, level: float) -> None:
    """Every so many `rows`, move the onset up to `row` for each bet that is not winning.

    One that agrees with the reference gains 1 a row and never loses. Past a point those gains are
    taken back, or a constant column would cross in the end.
    """
    idle = min(_MOST_IDLE, level * _IDLE_SHARE)
    for bet in range(BETS):
        at, onset_at = (EVIDENCE + bet) * WIDTH, (ONSET + bet) * WIDTH
        evidence, onset = load(state, at), load(state, onset_at)
        evidence = lanes.where_above(evidence, idle, lanes.maximum(evidence - rows, idle), evidence)
        store(state, at, evidence)
        store(state, onset_at, lanes.where_above(evidence + onset, row + 1, onset, row))


@inlined
def pool(state: Floats) -> Lanes:
    """The nodes' evidence."""
    pooled = lanes.spread(0.0)
    for bet in range(BETS):
        bet_evidence = load(state, (EVIDENCE + bet) * WIDTH)
        pooled = multiply_add(bet_evidence, WEIGHTS[bet], pooled)
    return pooled


@kernel
def pooled_evidence(states: Floats) -> Floats:
    """The evidence of each lane of some groups."""
    pooled = np.empty((len(states), WIDTH))
    for group in range(len(states)):
        store(pooled, group * WIDTH, pool(states[group]))
    return pooled


@inlined
def marginals_are_due(rows: int) -> bool:
    return rows % _MARGINALS_EVERY == 0 or rows & (rows - 1) == 0


@kernel
def count_marginal(records: Floats, seat: Integers, lane: int) -> None:
    """Bring a node's marginal up to date with its reference."""
    states, record, rows = seat[STATES], seat[FIRST_RECORD], 1.0
    marginal = records[seat[MARGINAL_END] - states : seat[MARGINAL_END], lane]
    marginal[:] = 1 / states
    for _ in range(seat[CONFIGURATIONS]):
        if records[record + states, REFERENCE] > 0:
            rows += records[record + states, REFERENCE]
            for node_state in range(states):
                marginal[node_state] += records[record + node_state, REFERENCE]
        record += states + EXTRA_RECORDS
    for node_state in range(states):
        marginal[node_state] /= rows


@kernel
def restart(records: Floats, state: Floats, seat: Integers, lane: int, row: int) -> None:
    """Begin a node's reference and evidence anew, after its evidence crossed at `row`."""
    state[LAST_CROSSING, lane] = row
    for bet in range(BETS):
        state[EVIDENCE + bet, lane] = 1.0
        state[ONSET + bet, lane] = row + 1
    record = seat[FIRST_RECORD]
    for _ in range(seat[CONFIGURATIONS]):
        for cell in range(record, record + seat[STATES] + 1):
            records[cell, REFERENCE] = 0.0
        record += seat[STATES] + EXTRA_RECORDS
