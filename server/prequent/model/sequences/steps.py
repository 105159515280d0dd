"""One row as a step of a chain: the chance of its cells and of each state, given each last state.

Most rows are plain: the step is a slice of the state's table, times one cell of each child for each
state. A row is tangled if other blanks have to be summed out, or if its state was set.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from prequent.inference.factors import MOST_STEPS, Workspace, find_factors, workspace
from prequent.inference.links import FIRST_CHANCE, FIRST_CHILD, FIRST_PARENT, SIZE, Links
from prequent.inference.local import look_up, sum_out
from prequent.mechanisms.dirichlet.beliefs import put_in_sum, values_of
from prequent.network.cells import BLANK, SET, STATE_BITS
from prequent.network.compiled import Codes, Floats, Integers, inlined, kernel, subroutine

RowFlags = NDArray[np.uint8]
"""IMPOSSIBLE and APPROXIMATE, for each row."""

STARTS = -1
"""In `previous`: the row needs no belief, since the state before it is known or there is none."""
ABSENT = -1
FEW_STATES = 8
"""Up to here a sum is quicker in a register than in vectors, whose loops are slow to start."""


class Steps(NamedTuple):
    codes: Codes
    state: int
    lag: int
    cells: NDArray[np.int32]
    """Nodes by rows: each family's cell among the chances, with the state at its first value."""
    strides: Integers
    """For each family, from one value of the state to the next. 0 if it has no part there."""
    lag_stride: int
    is_tangled: NDArray[np.bool_]
    previous: Integers
    """The row that holds each row's belief. One past the last row is the first that was held."""


class Scratch(NamedTuple):
    space: Workspace
    row: Codes
    matrix: Floats
    """A tangled step: previous states by states."""
    certain: Floats
    """The belief where the previous state is known, and a step has one row to start from."""
    even: Floats
    predicted: Floats
    ratios: Floats


@kernel
def new_scratch(nodes: int, cells: int, states: int, tangles: bool) -> Scratch:
    return Scratch(
        workspace(nodes, cells * tangles, MOST_STEPS * tangles),
        np.empty(nodes, np.int16),
        np.empty(states * states),
        np.ones(1),
        np.full(states, 1 / states),
        np.empty(states),
        np.empty(states),
    )


@kernel
def link_rows(slots: Integers, lags: Codes) -> tuple[Integers, Integers]:
    """`previous`, and the slots of the beliefs that come from before these rows."""
    rows, held = len(slots), 0
    previous, held_slots = np.empty(rows, np.int64), np.empty(rows, np.int64)
    latest = np.full(slots.max() + 1 if rows else 0, STARTS)
    for row in range(rows):
        slot = slots[row]
        previous[row] = STARTS if lags[row] >= 0 else latest[slot]
        if lags[row] < 0 and latest[slot] == STARTS:
            previous[row], held_slots[held] = rows + held, slot
            held += 1
        latest[slot] = row
    return previous, held_slots[:held]


@kernel
def locate(
    links: Links, codes: Codes, columns: int, state: int, lag: int
) -> tuple[NDArray[np.int32], Integers, int, NDArray[np.bool_]]:
    """The `cells`, `strides`, `lag_stride` and `is_tangled` of these rows."""
    rows, lag_stride = codes.shape[1], 0
    cells, strides = np.empty((columns, rows), np.int32), np.zeros(columns, np.int64)
    is_tangled, has_gap = codes[state] >= SET, np.empty(rows, np.bool_)
    for node in range(columns):
        shown, found, first = codes[node], cells[node], links.nodes[node, FIRST_CHANCE]
        for row in range(rows):
            found[row], has_gap[row] = first + shown[row] * (node != state), False
        strides[node], stride = node == state, links.nodes[node, SIZE]
        last = links.nodes[node, FIRST_CHILD] - 1
        for position in range(last, links.nodes[node, FIRST_PARENT] - 1, -1):
            parent = links.relatives[position]
            given = codes[parent]
            if parent == state:
                strides[node] = stride
            elif parent == lag and node == state:
                lag_stride = stride
                for row in range(rows):  # a belief starts at the value after "unknown"
                    found[row] += stride * (given[row] & STATE_BITS if given[row] >= 0 else 1)
            else:
                for row in range(rows):
                    found[row] += stride * (given[row] & STATE_BITS if given[row] >= 0 else 0)
                    has_gap[row] |= given[row] < 0
            stride *= links.nodes[parent, SIZE]
        for row in range(rows):
            is_scored = (node == state) | ((shown[row] >= 0) & (shown[row] < SET))
            is_tangled[row] |= is_scored & has_gap[row]
            found[row] = found[row] if is_scored & ~has_gap[row] else ABSENT
    return cells, strides, lag_stride, is_tangled


@subroutine
def sum_row(
    links: Links,
    steps: Steps,
    chances: Floats,
    at: int,
    belief: Floats,
    likelihood: Floats,
    scratch: Scratch,
) -> tuple[float, int, int]:
    """Sum out a row's blanks and its state, given a belief and soft evidence on the state.

    Returns the surprise, the flags, and how many families have posteriors in the workspace.
    """
    row, space, state_code = scratch.row, scratch.space, steps.codes[steps.state, at]
    for node in range(len(row)):
        row[node] = steps.codes[node, at]
    row[steps.state] = BLANK
    blanks, families, values = find_factors(links, row, steps.state, space)
    look_up(links, chances, space, families)
    put_in_sum(belief, steps.lag, space)
    first, stop = values_of(space, steps.state)
    for value in range(first, stop):
        state = space.states[value]
        chance = 1.0 if state_code >= SET else space.values[value]
        agrees = state_code < 0 or state == state_code & STATE_BITS
        space.values[value] = chance * likelihood[state] * agrees
    surprise, flags = sum_out(space, blanks, families, values)
    return surprise, flags, families


@subroutine
def _untangle(
    links: Links, steps: Steps, chances: Floats, at: int, scratch: Scratch
) -> tuple[float, int]:
    """Fill `scratch.matrix`. Returns the logarithm of its scale, and the row's flags."""
    even, matrix, space = scratch.even, scratch.matrix, scratch.space
    states, is_carried = len(even), steps.previous[at] != STARTS
    surprise, flags, _ = sum_row(links, steps, chances, at, even, even, scratch)
    for cell in range(len(matrix)):
        matrix[cell] = 0.0
    first, stop = values_of(space, steps.state)
    for value in range(first, stop):
        lagged = space.configurations[value] * states // steps.lag_stride % (states + 1)
        before = max(lagged - 1, 0) * is_carried
        matrix[before * states + space.states[value]] += space.posteriors[value]
    return np.log(states) * (1 + is_carried) - surprise, flags


@inlined
def find_step(
    links: Links, steps: Steps, chances: Floats, at: int, scratch: Scratch
) -> tuple[int, int, float, int]:
    """Where a row's step starts, its stride between previous states, its log scale and its flags.

    The step is among the chances, or in `scratch.matrix` if the row is tangled.
    """
    if not steps.is_tangled[at]:
        return int(steps.cells[steps.state, at]), steps.lag_stride, 0.0, 0
    logarithm, flags = _untangle(links, steps, chances, at, scratch)
    return 0, len(scratch.even), logarithm, flags


@inlined
def predict(belief: Floats, table: Floats, first: int, stride: int, out: Floats) -> None:
    # Unsigned indices spare numba its test for negative ones.
    if len(out) <= FEW_STATES:
        for state in range(len(out)):
            total = 0.0
            for before in range(len(belief)):
                total += belief[before] * table[np.uint64(first + before * stride + state)]
            out[state] = total
        return
    for state in range(len(out)):
        out[state] = belief[0] * table[np.uint64(first + state)]
    for before in range(1, len(belief)):
        share, start = belief[before], first + before * stride
        for state in range(len(out)):
            out[state] += share * table[np.uint64(start + state)]
