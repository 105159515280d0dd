"""What the kernel does for one group of eight nodes: on each row, and after each block of rows."""

import numpy as np
from numpy.typing import NDArray

from prequent.inference.local import IMPOSSIBLE, ZERO_SCORED_AT
from prequent.mechanisms.dirichlet import evidence, lanes
from prequent.mechanisms.dirichlet.forecast import (
    LOWEST_CHANCE,
    Cell,
    forecast,
    forecast_other,
    reweigh,
)
from prequent.mechanisms.dirichlet.lanes import (
    WIDTH,
    Lanes,
    gather,
    load,
    multiply_add,
    peek,
    store,
)
from prequent.mechanisms.dirichlet.layout import (
    BLOCK,
    CONFIGURATIONS,
    COUNT,
    EXTRA_RECORDS,
    FIRST_MEMORY,
    FIRST_RECORD,
    LAST_CROSSING,
    MANY_STATES,
    MIXTURE,
    NODE,
    PARTS,
    PRIOR,
    REFERENCE,
    RUN,
    SCORE,
    SKIPPED_CELL,
    STATES,
    SUMS,
    TURN,
    Offsets,
    add_to_cell,
)
from prequent.network.compiled import Floats, Integers, inlined, subroutine

NO_NEGATIVE_INDEXES = True  # a promise to the compiler

# The entries of `settings`.
LEARNS, MIXES, TESTS_PRIOR, THRESHOLD, UNREPORTED_GAPS = range(5)
"""The settings. They end with a gap for each node."""

_IS_COUNT = (np.arange(WIDTH) == COUNT) * 1.0
_IS_REFERENCE = (np.arange(WIDTH) == REFERENCE) * 1.0
_IS_MEMORY = (np.arange(WIDTH) >= FIRST_MEMORY) * 1.0
_LANE = np.arange(WIDTH) * 1.0
_NEXT_RECORDS = np.arange(WIDTH) * WIDTH
_NEGLIGIBLE = 1e-140  # smaller counts are dropped before they become slow subnormal floats


@inlined
def _rescale(records: Floats, seat: Integers, gain: Floats) -> None:
    shrink = lanes.spread(1.0) / load(gain, 0)
    least = (load(_IS_COUNT, 0) + load(_IS_MEMORY, 0)) * _NEGLIGIBLE
    record = seat[FIRST_RECORD] + SKIPPED_CELL
    for configuration in range(seat[CONFIGURATIONS] + 1):
        states = seat[STATES] if configuration else 1
        for cell in range(record * WIDTH, (record + states + 1) * WIDTH, WIDTH):
            faded = load(records, cell) * shrink
            kept = lanes.where_above(least, 0.0, lanes.where_above(faded, least, faded, 0.0), faded)
            store(records, cell, kept)
        record += states + EXTRA_RECORDS


@inlined
def learning_fields(settings: Floats) -> Lanes:
    return multiply_add(load(_IS_COUNT, 0), settings[LEARNS], load(_IS_MEMORY, 0))


@inlined
def _add_state(chance: Lanes, expected: Lanes, squared: Lanes) -> tuple[Lanes, Lanes]:
    logarithm = lanes.log(lanes.maximum(chance, LOWEST_CHANCE))
    term = lanes.maximum(chance, 0.0) * logarithm
    return expected - term, multiply_add(term, logarithm, squared)


@subroutine
def sum_wide_nodes(
    records: Floats,
    seats: Integers,
    offsets: Offsets,
    row: int,
    gain: Floats,
    work: Floats,
    sums: Floats,
    out: int,
) -> None:
    """Store what the unobserved states add to E, and to E of the square, in each wide lane.

    It follows each single row of `step_through`, whose loop a call inside would slow down.
    """
    zero, lane_worth = lanes.spread(0.0), work[PARTS * WIDTH :]
    store(sums, out, zero)
    store(sums, out + WIDTH, zero)
    for lane in range(WIDTH):
        states, totals = seats[lane, STATES], peek(offsets, lane * RUN + row) // WIDTH
        if states <= MANY_STATES or totals < seats[lane, FIRST_RECORD]:
            continue
        for part in range(PARTS):
            store(lane_worth, part * WIDTH, lanes.spread(peek(work, part * WIDTH + lane)))
        worth = lanes.load_many(lane_worth, 0, PARTS)
        observed = peek(offsets, TURN + lane * RUN + row) // WIDTH
        expected = squared = zero
        for first in range(totals - states, totals, WIDTH):
            chance = forecast_other(gather(records[first:], _NEXT_RECORDS, 0, 1), gain, worth)
            record = load(_LANE, 0) + first
            apart = (record - observed) * (record - observed)
            chance = lanes.where_above(totals, record, lanes.where_above(apart, 0, chance, 0), 0)
            expected, squared = _add_state(chance, expected, squared)
        sums[out + lane], sums[out + WIDTH + lane] = lanes.total(expected), lanes.total(squared)


@inlined
def count_turns(seats: Integers) -> int:
    """How many states a group steps through together: as many as its widest narrow node has."""
    turns = 2
    for lane in range(WIDTH):
        if seats[lane, STATES] <= MANY_STATES:
            turns = max(turns, seats[lane, STATES])
    return turns


@inlined
def _learn_lane(
    records: Floats, end: int, offsets: Offsets, row: int, lane: int, added: Lanes, marginal: Lanes
) -> tuple[Lanes, Lanes, Lanes]:
    totals, cell = peek(offsets, lane * RUN + row), peek(offsets, TURN + lane * RUN + row)
    old_cell, old_totals = add_to_cell(records, cell, totals, added)
    chance = peek(records, end * WIDTH + lane + cell - totals)
    return old_cell, old_totals, lanes.with_lane(marginal, lane, chance)


@inlined
def _learn_row(
    records: Floats, end: int, offsets: Offsets, row: int, added: Lanes
) -> tuple[Cell, Cell, Lanes]:
    """Add to each lane's cell. Returns the cells and totals as they were, and the marginal chances.

    The group's marginals `end` at that record. As a loop, this would not stay in registers.
    """
    marginal = lanes.spread(0.0)
    cell0, totals0, marginal = _learn_lane(records, end, offsets, row, 0, added, marginal)
    cell1, totals1, marginal = _learn_lane(records, end, offsets, row, 1, added, marginal)
    cell2, totals2, marginal = _learn_lane(records, end, offsets, row, 2, added, marginal)
    cell3, totals3, marginal = _learn_lane(records, end, offsets, row, 3, added, marginal)
    cell4, totals4, marginal = _learn_lane(records, end, offsets, row, 4, added, marginal)
    cell5, totals5, marginal = _learn_lane(records, end, offsets, row, 5, added, marginal)
    cell6, totals6, marginal = _learn_lane(records, end, offsets, row, 6, added, marginal)
    cell7, totals7, marginal = _learn_lane(records, end, offsets, row, 7, added, marginal)
    return (
        lanes.transpose((cell0, cell1, cell2, cell3, cell4, cell5, cell6, cell7)),
        lanes.transpose((totals0, totals1, totals2, totals3, totals4, totals5, totals6, totals7)),
        marginal,
    )


@inlined
def step_through(
    records: Floats,
    state: Floats,
    settings: Floats,
    marginal_end: int,
    offsets: Offsets,
    turns: int,
    rounds: int,
    gains: Floats,
    weights: Floats,
    chances: Floats,
    work: Floats,
    flags: NDArray[np.uint8],
    start: int,
    stop: int,
) -> tuple[int, bool]:
    """Forecast and learn some of a group's rows. Returns the next, and whether evidence crossed.

    For each row, `chances` gets which lanes took part, and the chance of each state but one.
    In a group with wide nodes, `work` gets what `sum_wide_nodes` needs.
    """
    mixes, tests_prior = settings[MIXES] > 0, settings[TESTS_PRIOR] > 0
    near, learning = 0.99 * settings[THRESHOLD], learning_fields(settings)
    row, is_near = start, False
    while row < stop and not is_near:
        gain, out = gains[row], row * rounds * WIDTH
        # The reference ignores weights, since any that depend on the state would look like change.
        newest = learning * load(gain, WIDTH)
        added = multiply_add(newest, peek(weights, row), load(_IS_REFERENCE, 0))
        cell, totals, marginal = _learn_row(records, marginal_end, offsets, row, added)
        present = lanes.where_above(totals[REFERENCE], -1.0, 1.0, 0.0)
        mixture = lanes.load_many(state, MIXTURE * WIDTH, PARTS)
        chance, earned, worth = forecast(mixture, cell, totals, gain)
        highest = evidence.challenge(state, cell, totals, marginal, gain, present, tests_prior)
        if mixes:
            reweigh(state, earned, chance)
        scored = lanes.where_above(cell[PRIOR], 0.0, chance, lanes.maximum(chance, ZERO_SCORED_AT))
        if lanes.any_above(scored, chance):
            flags[row] |= IMPOSSIBLE
        store(chances, out, present)
        store(chances, out + WIDTH, scored)
        for turn in range(2, turns):
            other = gather(records, offsets, turn * TURN + row, RUN)
            store(chances, out + turn * WIDTH, forecast_other(other, gain, worth))
        if rounds > turns:
            lanes.store_many(work, 0, worth)
        # A node's evidence is a mean, so most rows need not pool it.
        row, is_near = row + 1, lanes.any_above(highest, near)
    return row, is_near and lanes.any_above(evidence.pool(state), settings[THRESHOLD])


@inlined
def add_to_monitors(
    records: Floats,
    state: Floats,
    offsets: Offsets,
    turns: int,
    rounds: int,
    chances: Floats,
    scores: Floats,
) -> None:
    """Add each row's S, E and V to its mechanisms and configurations."""
    zero = lanes.spread(0.0)
    for row in range(len(scores)):
        at = row * rounds * WIDTH
        present, chance = load(chances, at), load(chances, at + WIDTH)
        surprise = zero - lanes.log(chance)
        expected = chance * surprise
        squared = expected * surprise
        left = lanes.spread(1.0) - chance
        for turn in range(2, turns):
            chance = load(chances, at + turn * WIDTH)
            left = left - chance
            expected, squared = _add_state(chance, expected, squared)
        if rounds > turns:
            others = load(chances, at + turns * WIDTH)
            expected, squared = expected + others, squared + load(chances, at + (turns + 1) * WIDTH)
            left = lanes.where_above(others, 0.0, 0.0, left)
        expected, squared = _add_state(left, expected, squared)
        variance = squared - expected * expected
        sums = (present, surprise * present, expected * present, variance * present)
        for field in range(SUMS):
            store(state, field * WIDTH, load(state, field * WIDTH) + sums[field])
        by_lane = lanes.transpose((*sums, zero, zero, zero, zero))
        for lane in range(WIDTH):
            monitor = peek(offsets, lane * RUN + row) + WIDTH
            store(records, monitor, load(records, monitor) + by_lane[lane])
        scores[row] = lanes.total(sums[SCORE])


@subroutine
def close_block(
    records: Floats,
    state: Floats,
    seats: Integers,
    settings: Floats,
    gains: Floats,
    done: int,
    history: Floats,
) -> bool:
    """Do a group's periodic work after `done` rows, and say whether it has a crossing to report."""
    period, must_report = len(gains) - 1, False
    if done % BLOCK == 0:
        evidence.settle(state, done, BLOCK, settings[THRESHOLD])
    pooled = evidence.pool(state)
    for lane in range(WIDTH):
        own_evidence = lanes.lane_of(pooled, lane)
        if done % BLOCK == 0 and evidence.marginals_are_due(done):
            evidence.count_marginal(records, seats[lane], lane)
        if done % period == 0:
            _rescale(records, seats[lane], gains[period])
        if len(history):
            for field in range(SUMS):
                history[lane, field] = state[field, lane]
            history[lane, SUMS] = np.log(max(own_evidence, 1.0))
        if own_evidence > settings[THRESHOLD]:
            gap = done - 1 - state[LAST_CROSSING, lane]
            if gap > settings[UNREPORTED_GAPS + seats[lane, NODE]]:
                must_report = True
            else:
                evidence.restart(records, state, seats[lane], lane, done - 1)
    return must_report
