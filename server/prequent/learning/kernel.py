"""The compiled loop that scores each row and then learns it.

docs/method.md gives the formulas. No result depends, even in its last bit, on where a batch starts
or ends: sums run in row order, and periodic work is tied to the row's number in the stream.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from prequent.inference.factors import MOST_STEPS, workspace
from prequent.inference.links import Links
from prequent.inference.local import IMPOSSIBLE, ZERO_SCORED_AT
from prequent.learning import beliefs, blanks, evidence, lanes
from prequent.learning.forecast import (
    LOWEST_CHANCE,
    forecast,
    forecast_other,
    reweigh,
)
from prequent.learning.lanes import WIDTH, Lanes, gather, load, multiply_add, peek, store
from prequent.learning.layout import (
    BLOCK,
    CONFIGURATIONS,
    COUNT,
    EXTRA_RECORDS,
    FIRST_MEMORY,
    FIRST_RECORD,
    LAST_CROSSING,
    MANY_STATES,
    MARGINAL_END,
    MEMORIES,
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
    locate,
    marginal_of,
)
from prequent.learning.table_kernels import tabulate
from prequent.network.compiled import Codes, Floats, Integers, inlined, kernel, subroutine

# The entries of `settings`.
LEARNS, MIXES, TESTS_PRIOR, THRESHOLD, UNREPORTED_GAP = range(5)

_IS_COUNT = (np.arange(WIDTH) == COUNT) * 1.0
_IS_REFERENCE = (np.arange(WIDTH) == REFERENCE) * 1.0
_IS_MEMORY = (np.arange(WIDTH) >= FIRST_MEMORY) * 1.0
_LANE = np.arange(WIDTH) * 1.0
_NEXT_RECORDS = np.arange(WIDTH) * WIDTH
_WIDE_ROUNDS = 2  # a group with wide nodes has these too, for the two sums over their other states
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
def _learning_fields(settings: Floats) -> Lanes:
    return multiply_add(load(_IS_COUNT, 0), settings[LEARNS], load(_IS_MEMORY, 0))


@inlined
def _add_state(chance: Lanes, expected: Lanes, squared: Lanes) -> tuple[Lanes, Lanes]:
    logarithm = lanes.log(lanes.maximum(chance, LOWEST_CHANCE))
    term = lanes.maximum(chance, 0.0) * logarithm
    return expected - term, multiply_add(term, logarithm, squared)


@subroutine
def _sum_wide_nodes(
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

    It follows each single row of `_step_through`, whose loop a call inside would slow down.
    """
    zero, own = lanes.spread(0.0), work[2 * WIDTH * WIDTH :]
    store(sums, out, zero)
    store(sums, out + WIDTH, zero)
    for lane in range(WIDTH):
        states, totals = seats[lane, STATES], peek(offsets, lane * RUN + row) // WIDTH
        if states <= MANY_STATES or totals < seats[lane, FIRST_RECORD]:
            continue
        for part in range(1 + MEMORIES):
            store(own, part * WIDTH, lanes.spread(peek(work, part * WIDTH + lane)))
        observed = peek(offsets, TURN + lane * RUN + row) // WIDTH
        expected = squared = zero
        for first in range(totals - states, totals, WIDTH):
            chance = forecast_other(gather(records[first:], _NEXT_RECORDS, 0, 1), gain, own)
            record = load(_LANE, 0) + first
            apart = (record - observed) * (record - observed)
            chance = lanes.where_above(totals, record, lanes.where_above(apart, 0, chance, 0), 0)
            expected, squared = _add_state(chance, expected, squared)
        sums[out + lane], sums[out + WIDTH + lane] = lanes.total(expected), lanes.total(squared)


@inlined
def _turns(seats: Integers) -> int:
    """How many states a group steps through together: as many as its widest narrow node has."""
    turns = 2
    for lane in range(WIDTH):
        if seats[lane, STATES] <= MANY_STATES:
            turns = max(turns, seats[lane, STATES])
    return turns


@inlined
def _step_through(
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
    """Forecast and learn a group's rows. Returns the next row, and whether evidence crossed.

    For each row, `chances` gets which lanes took part, and the chance of each state but one.
    """
    mixes, tests_prior = settings[MIXES] > 0, settings[TESTS_PRIOR] > 0
    threshold = settings[THRESHOLD]
    learning = _learning_fields(settings)
    for row in range(start, stop):
        gain, out = gains[row], row * rounds * WIDTH
        totals = gather(records, offsets, row, RUN)
        cell = gather(records, offsets, TURN + row, RUN)
        marginal = marginal_of(records, marginal_end, offsets, row)
        # Learning here, with the old values in hand, lets the next row start sooner. The reference
        # ignores row weights, or weights that depend on the state would look like a change.
        newest = learning * load(gain, WIDTH)
        added = multiply_add(newest, peek(weights, row), load(_IS_REFERENCE, 0))
        for lane in range(WIDTH):
            at = lane * RUN + row
            add_to_cell(records, peek(offsets, TURN + at), peek(offsets, at), added)

        present = lanes.where_above(totals[REFERENCE], -1.0, 1.0, 0.0)
        chance = forecast(state, cell, totals, gain, work)
        pooled = evidence.challenge(state, cell, totals, marginal, gain, present, tests_prior)
        if mixes:
            reweigh(state, chance, work)
        scored = lanes.where_above(cell[PRIOR], 0.0, chance, lanes.maximum(chance, ZERO_SCORED_AT))
        if lanes.any_above(scored, chance):
            flags[row] |= IMPOSSIBLE
        store(chances, out, present)
        store(chances, out + WIDTH, scored)
        for turn in range(2, turns):
            other = gather(records, offsets, turn * TURN + row, RUN)
            store(chances, out + turn * WIDTH, forecast_other(other, gain, work))
        if lanes.any_above(pooled, threshold):
            return row + 1, True
    return stop, False


@inlined
def _monitor(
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
def _close_block(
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
            if done - 1 - state[LAST_CROSSING, lane] > settings[UNREPORTED_GAP]:
                must_report = True
            else:
                evidence.restart(records, state, seats[lane], lane, done - 1)
    return must_report


@subroutine
def _learn_in(
    room: Any,
    seats: Integers,
    codes: Codes,
    tables: Floats,
    held: Floats,
    first_group: int,
    last_group: int,
    has_blanks: bool,
    records: Floats,
    states: Floats,
    parents: Integers,
    seat_of: Integers,
    link_nodes: Integers,
    link_relatives: Integers,
    settings: Floats,
    gains: Floats,
    weights: Floats,
    first_row: int,
    marks: Integers,
    sampled: Integers,
    progress: Integers,
    scores: Floats,
    flags: NDArray[np.uint8],
    history: Floats,
    chain: tuple[int, int],
    slots: Integers,
) -> bool:
    """Advance each group from row `progress[group]` to the end of `codes`.

    Groups run one after another, unless blanks tie them together row by row; the blanks' part of
    each score then goes to the last row of `scores`. Returns early, with True, when a node's
    evidence crossed at the row before its group's progress: the caller restarts it and calls again.
    At each row count in `marks`, `history` gets the monitors' sums and the log evidence.
    Before each row in `sampled`, `tables` gets the forecast tables.
    A hidden Markov model gives its `chain`, and each row's slot among the beliefs that are `held`.
    """
    turns, rounds, found, row, offsets, chances, work, space, spare = room
    period, stop, links = len(gains) - 1, codes.shape[1], Links(link_nodes, link_relatives)
    span, block, lag = last_group - first_group if has_blanks else 1, len(found), chain[1]

    for lead in range(first_group, last_group, span):
        mark = sample = 0
        while progress[lead] < stop:
            at, base = progress[lead], 0
            rows = min(block, BLOCK - (first_row + at) % BLOCK, stop - at)
            own_gains, own_weights = gains[(first_row + at) % period :], weights[at:]
            for seat in range(lead * WIDTH, (lead + span) * WIDTH):
                runs, group = offsets[base + seat % WIDTH * RUN :], seat // WIDTH
                locate(seats[seat], parents, codes, at, turns[group] - 1, found[:rows], runs)
                base += rounds[group] * TURN * (seat % WIDTH == WIDTH - 1)

            taken, crossed = 0, False
            while taken < rows and not crossed:
                while sample < len(sampled) and sampled[sample] < first_row + at + taken:
                    sample += 1
                if sample < len(sampled) and sampled[sample] == first_row + at + taken:
                    first, last = lead * WIDTH, (lead + span) * WIDTH
                    tabulate(records, states, seats, first, last, own_gains[taken], tables[sample])
                    if lag >= 0 and codes[lag, at + taken] < 0:
                        beliefs.put_in_tables(held[slots[at + taken]], lag, links, tables[sample])
                    sample += 1
                until = (
                    min(sampled[sample] - first_row - at, rows) if sample < len(sampled) else rows
                )
                if has_blanks or rounds[lead] > turns[lead]:
                    until = taken + 1
                if has_blanks:
                    for node in range(len(row)):
                        row[node] = codes[node, at + taken]
                    newest = _learning_fields(settings) * load(own_gains[until], 0)
                    store(work, 0, newest * own_weights[taken])
                    scores[-1, at + taken], flags[at + taken] = blanks.learn_blanks(
                        records,
                        states,
                        seats,
                        seat_of,
                        links,
                        row,
                        chain,
                        held[slots[at + taken] if lag >= 0 else 0],
                        own_gains[taken],
                        work,
                        settings[MIXES] > 0,
                        space,
                        spare,
                    )
                base = 0
                for group in range(lead, lead + span):
                    until, crossing = _step_through(
                        records,
                        states[group],
                        settings,
                        seats[group * WIDTH, MARGINAL_END],
                        offsets[base:],
                        turns[group],
                        rounds[group],
                        own_gains,
                        own_weights,
                        chances[base // RUN * block :],
                        work,
                        flags[at:],
                        taken,
                        until,
                    )
                    if rounds[group] > turns[group]:
                        out = base // RUN * block + (taken * rounds[group] + turns[group]) * WIDTH
                        group_seats, gain = seats[group * WIDTH :], own_gains[taken]
                        _sum_wide_nodes(
                            records, group_seats, offsets[base:], taken, gain, work, chances, out
                        )
                    crossed, base = crossed or crossing, base + rounds[group] * TURN
                taken = until

            done, base, must_report = first_row + at + taken, 0, False
            while mark < len(marks) and marks[mark] < done:
                mark += 1
            is_mark = mark < len(marks) and marks[mark] == done
            for group in range(lead, lead + span):
                state, first = states[group], group * WIDTH
                own_scores = scores[group, at : at + taken]
                _monitor(
                    records,
                    state,
                    offsets[base:],
                    turns[group],
                    rounds[group],
                    chances[base // RUN * block :],
                    own_scores,
                )
                point = history[mark * is_mark, first : first + WIDTH * is_mark]
                must_report |= _close_block(
                    records, state, seats[first:], settings, gains, done, point
                )
                progress[group], base = at + taken, base + rounds[group] * TURN
            if must_report:
                return True
    return False


@kernel
def learn(
    seats: Integers,
    codes: Codes,
    tables: Floats,
    held: Floats,
    others: Any,
    first_group: int,
    last_group: int,
    has_blanks: bool,
) -> bool:
    """Make room for `_learn_in`, which takes the `others`, and is faster for making no arrays."""
    turns, rounds = np.zeros(last_group, np.int64), np.zeros(last_group, np.int64)
    for group in range(first_group, last_group):
        turns[group] = _turns(seats[group * WIDTH :])
        is_wide = seats[(group + 1) * WIDTH - 1, STATES] > MANY_STATES
        rounds[group] = turns[group] + _WIDE_ROUNDS * is_wide
    widths = rounds.sum() if has_blanks else rounds.max()
    block = max(min(BLOCK, 32 * BLOCK // widths, codes.shape[1]), 1)
    found, row = np.empty(block, np.int32), np.empty(len(codes), np.int16)
    offsets = np.empty(widths * TURN, np.int32)
    chances, work = lanes.scratch(widths * WIDTH * block), lanes.scratch(3 * WIDTH * WIDTH)
    nodes, cells = len(codes) * has_blanks, tables.shape[1] * has_blanks
    space = workspace(nodes, cells, MOST_STEPS * has_blanks)
    spare = blanks.scratch(nodes, cells, held.shape[1])
    room = (turns, rounds, found, row, offsets, chances, work, space, spare)
    return _learn_in(room, seats, codes, tables, held, first_group, last_group, has_blanks, *others)


@kernel
def add_up(sums: Floats, parts: Floats) -> None:
    """Add each row of `parts` to `sums`, in order. NumPy's order depends on the array's shape."""
    for part in range(parts.shape[0]):
        for column in range(parts.shape[1]):
            sums[column] += parts[part, column]
