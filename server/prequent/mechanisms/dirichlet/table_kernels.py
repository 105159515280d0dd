"""Kernels that write out the forecast tables, and score rows against them without learning."""

import numpy as np
from numpy.typing import NDArray

from prequent.inference.factors import MOST_STEPS, find_factors, workspace
from prequent.inference.links import Links, find_row
from prequent.inference.local import IMPOSSIBLE, ZERO_SCORED_AT, look_up, sum_out
from prequent.mechanisms.dirichlet import lanes
from prequent.mechanisms.dirichlet.forecast import forecast, forecast_other
from prequent.mechanisms.dirichlet.lanes import WIDTH
from prequent.mechanisms.dirichlet.layout import (
    CONFIGURATIONS,
    EXTRA_RECORDS,
    FIRST_CHANCE,
    FIRST_RECORD,
    MIXTURE,
    PARTS,
    STATES,
)
from prequent.network.cells import SET
from prequent.network.compiled import Codes, Floats, Integers, kernel


@kernel
def tabulate(
    records: Floats,
    states: Floats,
    seats: Integers,
    first: int,
    last: int,
    gain: Floats,
    chances: Floats,
) -> None:
    """Write the forecast tables of some seats into `chances`, which holds every node's in turn."""
    spread, out = lanes.scratch(PARTS * WIDTH), lanes.scratch(WIDTH)
    offsets = np.empty(WIDTH, np.int32)
    for seat in range(first, last):
        # Here the lanes are eight configurations of one node.
        for part in range(PARTS):
            weight = states[seat // WIDTH, MIXTURE + part, seat % WIDTH]
            lanes.store(spread, part * WIDTH, lanes.spread(weight))
        mixture = lanes.load_many(spread, 0, PARTS)
        size, configurations = seats[seat, STATES], seats[seat, CONFIGURATIONS]
        for start in range(0, configurations, WIDTH):
            used = min(WIDTH, configurations - start)
            for lane in range(WIDTH):
                configuration = start + min(lane, used - 1)
                offsets[lane] = (
                    seats[seat, FIRST_RECORD] + configuration * (size + EXTRA_RECORDS)
                ) * WIDTH
            totals = lanes.gather(records[size:], offsets, 0, 1)
            _, _, worth = forecast(mixture, totals, totals, gain)
            at = seats[seat, FIRST_CHANCE] + start * size
            for state in range(size):
                cell = lanes.gather(records[state:], offsets, 0, 1)
                lanes.store(out, 0, forecast_other(cell, gain, worth))
                for lane in range(used):
                    chances[np.uint64(at + lane * size + state)] = out[lane]


@kernel
def score(
    links: Links,
    chances: Floats,
    surprises: Floats,
    rows: Codes,
    scores: Floats,
    flags: NDArray[np.uint8],
) -> None:
    """Score rows, given one to an array row. A cell that counts as a zero has infinite surprise."""
    space = workspace(len(links.nodes), len(chances), MOST_STEPS)
    for number in range(len(rows)):
        row, has_blanks = rows[number], False
        for node in range(len(row)):
            at, _ = find_row(links, row, node, -1)
            has_blanks |= at < 0
            if at >= 0 and row[node] < SET:
                is_zero = surprises[at] == np.inf
                scores[number] += -np.log(ZERO_SCORED_AT) if is_zero else surprises[at]
                flags[number] |= IMPOSSIBLE * is_zero
        if has_blanks:
            blanks, families, values = find_factors(links, row, -1, space)
            if families:
                look_up(links, chances, space, families)
                surprise, flagged = sum_out(space, blanks, families, values)
                scores[number] += surprise
                flags[number] |= flagged
