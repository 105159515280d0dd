"""Where the kernel finds things in its arrays.

A cell is a record of eight floats: its prior, its counts, the reference's counts, and five memories
that fade at different speeds. A parent configuration is its cells, a record of their totals, and a
record for its monitor. Nodes sit in groups of eight, one to a lane, narrowest first.
After the tables come the marginals: for each group, a record to a state and a field to a node.
"""

import math
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from prequent.mechanisms.dirichlet.lanes import WIDTH, Lanes, load, store
from prequent.network.cells import SET, STATE_BITS
from prequent.network.compiled import Codes, Floats, Integers, inlined
from prequent.network.graph import Graph

NO_NEGATIVE_INDEXES = True  # a promise to the compiler

Offsets = NDArray[np.int32]

# The fields of a cell.
PRIOR, COUNT, REFERENCE, FIRST_MEMORY = range(4)
MEMORIES = WIDTH - FIRST_MEMORY
EXTRA_RECORDS = 2  # the totals and the monitor
# The fields of a configuration's monitor, which are also the first rows of a group's state.
ROWS, SCORE, EXPECTED, VARIANCE = range(4)
SUMS = 4
# The other rows of a group's state. The mixture is the Bayes forecast's weight, then the memories'.
UNIFORM, LAST_CROSSING, MIXTURE = range(SUMS, SUMS + 3)
PARTS = 1 + MEMORIES
EVIDENCE = MIXTURE + PARTS
BETS = 11
ONSET = EVIDENCE + BETS
STATE_ROWS = ONSET + BETS
# The columns of `seats`, which has a row for each lane of each group. An empty seat's node is -1.
NODE, STATES, FIRST_RECORD, CONFIGURATIONS, FIRST_PARENT, PARENTS, FIRST_CHANCE = range(7)
# A group's marginals all end at this record, so a state is as far before it as before its totals.
MARGINAL_END = 7
# Each seat's table follows four stand-in records. An empty cell pads a narrow node in a wide group,
# and a certain one-state configuration takes the place of a family that is skipped.
EMPTY_CELL, SKIPPED_CELL, SKIPPED_TOTALS = -4, -3, -2
STAND_INS = 4
MANY_STATES = 24
"""A node with more has its other states forecast eight at a time, apart from its group."""
BLOCK = 128
"""Rows are located, and their logarithms taken, at most this many at a time."""
# A block's offsets are a run for each lane of each turn. Fixed strides spare the kernel registers,
# and an odd number of cache lines keeps the runs from evicting each other.
RUN = BLOCK + 16
TURN = WIDTH * RUN


def seat_nodes(graph: Graph) -> tuple[Integers, Integers, int]:
    """The `seats` and `parents` arrays for a graph, and the number of records that it needs."""
    narrowest_first = sorted(range(len(graph.sizes)), key=graph.sizes.__getitem__)
    starts = [0, *accumulate(math.prod(graph.shape(node)) for node in range(len(graph.sizes)))]
    seats = []
    parents: list[tuple[int, int]] = []
    records = 0
    for node in [-1] * (-len(narrowest_first) % WIDTH) + narrowest_first:
        records += STAND_INS
        if node < 0:
            seats.append((node, 1, records, 0, 0, 0, 0))
            continue
        states, rows = graph.sizes[node], graph.configurations(node)
        seats.append(
            (node, states, records, rows, len(parents), len(graph.parents[node]), starts[node])
        )
        parents += [(parent, graph.sizes[parent]) for parent in graph.parents[node]]
        records += rows * (states + EXTRA_RECORDS)
    ends = records + np.cumsum([seat[STATES] for seat in seats[WIDTH - 1 :: WIDTH]], dtype=np.int64)
    seated = np.column_stack(
        [np.array(seats, np.int64).reshape(-1, MARGINAL_END), ends.repeat(WIDTH)]
    )
    return seated, np.array(parents, np.int64).reshape(-1, 2), int(ends.max(initial=records))


@inlined
def locate(
    seat: Integers,
    parents: Integers,
    codes: Codes,
    start: int,
    rounds: int,
    found: Offsets,
    offsets: Offsets,
) -> None:
    """Find the records that one seat uses on a run of rows, one run of offsets every `TURN`.

    The runs are the totals, the observed cell, and then each other cell in turn, unless there are
    `MANY_STATES`. A family is skipped if it has a blank, or if its own cell was set.
    """
    states, first = np.int32(seat[STATES]), seat[FIRST_RECORD]
    node_codes, unseated = codes[max(seat[NODE], 0), start:], min(seat[NODE], 0)
    rows = len(found)
    signs = totals = offsets[:rows]
    for row in range(rows):
        found[row] = 0
        signs[row] = node_codes[row] | unseated | (SET - 1 - node_codes[row])
    for position in range(seat[FIRST_PARENT], seat[FIRST_PARENT] + seat[PARENTS]):
        column, size = codes[parents[position, 0], start:], parents[position, 1]
        for row in range(rows):
            found[row] = found[row] * size + (column[row] & STATE_BITS)
            signs[row] |= column[row]
    stand_in = np.int32((first + SKIPPED_TOTALS) * WIDTH)
    for row in range(rows):
        base = np.int32((first + found[row] * (states + EXTRA_RECORDS)) * WIDTH)
        present = signs[row] >= 0
        found[row] = base if present else np.int32(-1)
        totals[row] = np.int32(base + states * WIDTH) if present else stand_in
    for turn in range(rounds):
        cells, live = offsets[(turn + 1) * TURN :], turn < (1 if states > MANY_STATES else states)
        stand_in = np.int32((first + (EMPTY_CELL if turn else SKIPPED_CELL)) * WIDTH)
        for row in range(rows):
            state = np.int32(node_codes[row] + turn)
            state = np.int32(state - states) if state >= states else state
            cell = np.int32(found[row] + state * WIDTH)
            cells[row] = cell if live & (found[row] >= 0) else stand_in


@inlined
def add_to_cell(records: Floats, cell: int, totals: int, added: Lanes) -> tuple[Lanes, Lanes]:
    """The one update of a family: a weighted cell. A skipped family's goes to its stand-in.

    Returns the two records as they were.
    """
    old_cell, old_totals = load(records, cell), load(records, totals)
    store(records, cell, old_cell + added)
    store(records, totals, old_totals + added)
    return old_cell, old_totals
