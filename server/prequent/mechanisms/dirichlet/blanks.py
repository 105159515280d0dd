"""Score a row's blanks under the live tables, and learn their expected counts."""

import numpy as np

from prequent.inference import factors
from prequent.inference.factors import FIRST_VALUE, VALUES, Workspace, find_factors
from prequent.inference.links import Links
from prequent.inference.local import sum_out
from prequent.mechanisms.dirichlet import beliefs, lanes
from prequent.mechanisms.dirichlet.forecast import LOWEST_CHANCE, forecast
from prequent.mechanisms.dirichlet.lanes import WIDTH, Lanes, load, store
from prequent.mechanisms.dirichlet.layout import (
    EXTRA_RECORDS,
    FIRST_RECORD,
    MIXTURE,
    PARTS,
    STATES,
    Offsets,
    add_to_cell,
)
from prequent.network.compiled import Codes, Floats, Integers, inlined, lean_kernel, subroutine

NO_NEGATIVE_INDEXES = True  # a promise to the compiler


@inlined
def _forecast_values(
    records: Floats,
    weights: Floats,
    offsets: Offsets,
    capacity: int,
    values: int,
    gain: Floats,
    space: Workspace,
    shares: Floats,
) -> None:
    """Here the lanes are eight cells of any nodes. `shares` gets each memory's part in each."""
    for start in range(0, values, WIDTH):
        mixture = lanes.gather(weights, offsets, 2 * capacity + start, 1)
        cell = lanes.gather(records, offsets, start, 1)
        totals = lanes.gather(records, offsets, capacity + start, 1)
        chance, earned, _ = forecast(mixture, cell, totals, gain)
        store(space.values, start, lanes.where_above(chance, 2 * LOWEST_CHANCE, chance, 0.0))
        scale, by_part = lanes.spread(1.0) / chance, lanes.empty_records()
        for part in range(PARTS):
            by_part = lanes.replaced(by_part, part, earned[part] * scale)
        by_cell = lanes.transpose(by_part)
        for lane in range(WIDTH):
            store(shares, (start + lane) * WIDTH, by_cell[lane])


@inlined
def scratch(nodes: int, cells: int, believed: int) -> tuple[Offsets, Floats, Floats, Floats]:
    return (
        np.empty(3 * (cells + WIDTH), np.int32),
        lanes.scratch(nodes * WIDTH),
        lanes.scratch((cells + WIDTH) * WIDTH),
        lanes.scratch(WIDTH + believed),
    )


@subroutine
def _forecast_families(
    records: Floats,
    states: Floats,
    seats: Integers,
    seat_of: Integers,
    gain: Floats,
    families: int,
    values: int,
    space: Workspace,
    spare: tuple[Offsets, Floats, Floats, Floats],
) -> None:
    offsets, weights, shares, _ = spare
    capacity = len(offsets) // 3
    for family in range(families):
        seat, first = (
            seat_of[space.factors[family, factors.NODE]],
            space.factors[family, FIRST_VALUE],
        )
        size, record = seats[seat, STATES], seats[seat, FIRST_RECORD]
        for part in range(PARTS):
            weights[family * WIDTH + part] = states[seat // WIDTH, MIXTURE + part, seat % WIDTH]
        for value in range(first, first + space.factors[family, VALUES]):
            base = record + space.configurations[value] * (size + EXTRA_RECORDS)
            offsets[value] = (base + space.states[value]) * WIDTH
            offsets[capacity + value] = (base + size) * WIDTH
            offsets[2 * capacity + value] = family * WIDTH
    for padding in range(values, values + WIDTH):
        for run in range(3):
            offsets[run * capacity + padding] = offsets[run * capacity]
    _forecast_values(records, weights, offsets, capacity, values, gain, space, shares)


@lean_kernel
def learn_blanks(
    records: Floats,
    states: Floats,
    seats: Integers,
    seat_of: Integers,
    links: Links,
    row: Codes,
    chain: tuple[int, int],
    belief: Floats,
    gain: Floats,
    added: Floats,
    mixes: bool,
    space: Workspace,
    spare: tuple[Offsets, Floats, Floats, Floats],
) -> tuple[float, int]:
    """Learn the families that have a blank. Returns their part of the row's score, and its flags.

    `added` is what a whole row would add to a cell's fields. Under `auto`, each family's mixture
    also takes its posterior given the observed cells. `chain` has the nodes of a hidden Markov
    model's state and its lag, or else -1s; the key's `belief` then moves on to this row's state.
    """
    state, lag = chain
    is_believed = state >= 0 and row[state] < 0
    blanks, families, values = find_factors(links, row, -1, space)
    offsets, _, shares, work = spare
    capacity, moved = len(offsets) // 3, work[len(work) - len(belief) :]
    if is_believed and not space.marks[state, factors.HAS_FACTOR]:
        # Nothing in the row depends on the state, so it is not learned. Its belief still moves on.
        blanks, families, values = find_factors(links, row, state, space)
        _forecast_families(records, states, seats, seat_of, gain, families, values, space, spare)
        beliefs.put_in_sum(belief, lag, space)
        sum_out(space, blanks, families, values)
        beliefs.take_marginal(space, state, moved)
        blanks, families, values = find_factors(links, row, -1, space)
    surprise, flags = 0.0, 0
    if families:
        _forecast_families(records, states, seats, seat_of, gain, families, values, space, spare)
        if lag >= 0:
            beliefs.put_in_sum(belief, lag, space)
        surprise, flags = sum_out(space, blanks, families, values)
    if is_believed:
        if space.marks[state, factors.HAS_FACTOR]:
            beliefs.take_marginal(space, state, moved)
        for hidden_state in range(len(belief)):
            belief[hidden_state] = moved[hidden_state]

    whole: Lanes = load(added, 0)
    for family in range(families):
        if space.factors[family, factors.NODE] == lag:
            continue
        mixture, first = lanes.spread(0.0), space.factors[family, FIRST_VALUE]
        for value in range(first, first + space.factors[family, VALUES]):
            posterior = space.posteriors[value]
            add_to_cell(records, offsets[value], offsets[capacity + value], whole * posterior)
            mixture = lanes.multiply_add(load(shares, value * WIDTH), posterior, mixture)
        if mixes:
            seat = seat_of[space.factors[family, factors.NODE]]
            store(work, 0, mixture)
            for part in range(PARTS):
                states[seat // WIDTH, MIXTURE + part, seat % WIDTH] = work[part]
    return surprise, flags
