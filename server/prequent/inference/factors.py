"""The families that one row's blanks touch, as factors over those blanks."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from prequent.inference.links import (
    DOWNWARD,
    ELIMINATION,
    FIRST_CHILD,
    FIRST_PARENT,
    LAST_CHILD,
    SIZE,
    Links,
)
from prequent.network.cells import SET, STATE_BITS
from prequent.network.compiled import Codes, Floats, Integers, inlined, subroutine

NO_NEGATIVE_INDEXES = True  # a promise to the compiler

MOST_STEPS = 1 << 21
"""The most multiplications that one row's exact sum may take: a few milliseconds."""
LONGEST_SCOPE = 48

# The columns of `factors`: first the families, then the messages of an elimination.
NODE, FIRST_VALUE, VALUES, FIRST_MEMBER, MEMBERS, NEXT, FIRST_MAP = range(7)
# The columns of `blanks`, which are in the order of their elimination.
STATES, BUCKET, TABLE, STRIDE, STAMP = range(5)
# The columns of `marks`, which has a row for each node.
IS_ACTIVE, BLANK_NUMBER, HAS_FACTOR = range(3)


class Workspace(NamedTuple):
    factors: Integers
    blanks: Integers
    marks: Integers
    members: Integers
    """Each factor's blanks. The first varies fastest among its values."""
    configurations: NDArray[np.int32]
    states: NDArray[np.int32]
    """With `configurations`, the table cell that each value of a family stands for."""
    values: Floats
    posteriors: Floats
    maps: NDArray[np.int32]
    tables: Floats


@inlined
def workspace(nodes: int, cells: int, steps: int) -> Workspace:
    """Only the part that a row uses is ever touched, and so takes up memory."""
    return Workspace(
        np.empty((2 * nodes, 7), np.int64),
        np.empty((nodes, 5), np.int64),
        np.empty((nodes, 3), np.int64),
        np.empty(2 * nodes * LONGEST_SCOPE, np.int64),
        np.empty(cells, np.int32),
        np.empty(cells, np.int32),
        np.empty(cells + steps + 8),
        np.empty(cells + steps),
        np.empty(steps, np.int32),
        np.empty(max(steps, 4 * cells + nodes * LONGEST_SCOPE)),
    )


@inlined
def _add_family(links: Links, row: Codes, node: int, space: Workspace, factor: int) -> None:
    nodes, factors = links.nodes, space.factors
    first = factors[factor - 1, FIRST_VALUE] + factors[factor - 1, VALUES] if factor else 0
    first_member = factors[factor - 1, FIRST_MEMBER] + factors[factor - 1, MEMBERS] if factor else 0
    configurations, states = space.configurations[first:], space.states[first:]
    size, members, known, stride = 1, 0, 0, 1
    configurations[0] = 0
    if row[node] >= 0:
        states[0] = row[node]
    else:
        size, members = nodes[node, SIZE], 1
        space.members[first_member] = space.marks[node, BLANK_NUMBER]
        for state in range(size):
            configurations[state], states[state] = 0, state
    for position in range(nodes[node, FIRST_CHILD] - 1, nodes[node, FIRST_PARENT] - 1, -1):
        parent = links.relatives[position]
        if row[parent] >= 0:
            known += (row[parent] & STATE_BITS) * stride
        else:
            space.members[first_member + members] = space.marks[parent, BLANK_NUMBER]
            members += 1
            for value in range(size, size * nodes[parent, SIZE]):
                configurations[value] = configurations[value - size] + stride
                states[value] = states[value - size]
            size *= nodes[parent, SIZE]
        stride *= nodes[parent, SIZE]
    for value in range(size):
        configurations[value] += known
    factors[factor, NODE], factors[factor, FIRST_VALUE], factors[factor, VALUES] = node, first, size
    factors[factor, FIRST_MEMBER], factors[factor, MEMBERS] = first_member, members


@subroutine
def find_factors(links: Links, row: Codes, target: int, space: Workspace) -> tuple[int, int, int]:
    """List the cells that the blanks could be in. Returns how many blanks, factors and values.

    A blank with no observed descendant sums to 1 and is left out, unless it is `target`. So is
    the family of a cell that was set.
    """
    nodes, marks = links.nodes, space.marks
    # Blanks are listed without a branch, since the processor could not guess which cells they are.
    blanks = 0
    for position in range(len(nodes)):
        node = nodes[position, DOWNWARD]
        code = row[node]
        marks[node, IS_ACTIVE], marks[node, HAS_FACTOR] = (code >= 0) & (code < SET), 0
        space.blanks[blanks, STAMP] = node
        blanks += code < 0
    if target >= 0:
        marks[target, IS_ACTIVE] = 1
    for blank in range(blanks - 1, -1, -1):
        node = space.blanks[blank, STAMP]
        for child in range(nodes[node, FIRST_CHILD], nodes[node, LAST_CHILD]):
            marks[node, IS_ACTIVE] |= marks[links.relatives[child], IS_ACTIVE]
    blanks = 0
    for position in range(len(nodes)):
        node = nodes[position, ELIMINATION]
        marks[node, BLANK_NUMBER], space.blanks[blanks, STAMP] = blanks, node
        blanks += (row[node] < 0) & (marks[node, IS_ACTIVE] > 0)
    factors = 0
    for blank in range(blanks):
        node = space.blanks[blank, STAMP]
        space.blanks[blank, STATES] = nodes[node, SIZE]
        for position in range(nodes[node, FIRST_CHILD] - 1, nodes[node, LAST_CHILD]):
            family = node if position < nodes[node, FIRST_CHILD] else links.relatives[position]
            if marks[family, IS_ACTIVE] and not marks[family, HAS_FACTOR]:
                marks[family, HAS_FACTOR] = factors + 1
                _add_family(links, row, family, space, factors)
                factors += 1
    if not factors:
        return 0, 0, 0
    return (
        blanks,
        factors,
        space.factors[factors - 1, FIRST_VALUE] + space.factors[factors - 1, VALUES],
    )
