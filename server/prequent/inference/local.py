"""Sum out one row's blanks by bucket elimination (Dechter, 1999), touching only their families.

Blanks that share no family never meet in a bucket, so the usual row costs a few dozen steps.
"""

import numpy as np

from prequent.inference.factors import (
    BUCKET,
    FIRST_MAP,
    FIRST_MEMBER,
    FIRST_VALUE,
    LONGEST_SCOPE,
    MEMBERS,
    NEXT,
    NODE,
    STAMP,
    STATES,
    STRIDE,
    TABLE,
    VALUES,
    Workspace,
)
from prequent.inference.links import FIRST_CHANCE, SIZE, Links
from prequent.inference.loopy import approximate
from prequent.network.compiled import Floats, inlined, subroutine

NO_NEGATIVE_INDEXES = True  # a promise to the compiler

ZERO_SCORED_AT = 1e-12
# The flags of a row's score.
IMPOSSIBLE, APPROXIMATE = 1, 2

_RESCALE_BELOW = 1e-100


@inlined
def _file(space: Workspace, factor: int) -> None:
    """Put a factor in the bucket of the first of its blanks to be eliminated."""
    factors, first = space.factors, space.factors[factor, FIRST_MEMBER]
    if factors[factor, MEMBERS]:
        bucket = space.members[first]
        for member in range(first + 1, first + factors[factor, MEMBERS]):
            bucket = min(bucket, space.members[member])
        factors[factor, NEXT] = space.blanks[bucket, BUCKET]
        space.blanks[bucket, BUCKET] = factor


@inlined
def _plan(space: Workspace, blanks: int, families: int) -> bool:
    """Work out each bucket's message, and say whether the whole sum is affordable."""
    factors, variables = space.factors, space.blanks
    for blank in range(blanks):
        variables[blank, BUCKET] = variables[blank, STAMP] = -1
    for factor in range(families):
        _file(space, factor)
    steps = tables = 0
    for blank in range(blanks):
        message, factor = families + blank, variables[blank, BUCKET]
        first = factors[message - 1, FIRST_MEMBER] + factors[message - 1, MEMBERS]
        size, members = 1, 0
        variables[blank, STAMP] = blank
        while factor >= 0:
            start = factors[factor, FIRST_MEMBER]
            for other in space.members[start : start + factors[factor, MEMBERS]]:
                if variables[other, STAMP] != blank:
                    variables[other, STAMP], space.members[first + members] = blank, other
                    size, members = size * variables[other, STATES], members + 1
                    if size > len(space.maps) or members == LONGEST_SCOPE:
                        return False
            factor = factors[factor, NEXT]
        factor = variables[blank, BUCKET]
        while factor >= 0:
            factors[factor, FIRST_MAP] = steps
            steps += size * variables[blank, STATES]
            factor = factors[factor, NEXT]
        if steps > len(space.maps):
            return False
        variables[blank, TABLE] = tables
        tables += size * variables[blank, STATES]
        factors[message, FIRST_VALUE] = (
            factors[message - 1, FIRST_VALUE] + factors[message - 1, VALUES]
        )
        factors[message, VALUES] = size
        factors[message, FIRST_MEMBER], factors[message, MEMBERS] = first, members
        _file(space, message)
    return True


@inlined
def _map_onto(space: Workspace, factor: int, blank: int, message: int) -> None:
    """For each cell of a bucket's table, find the factor's value that belongs to it."""
    factors, variables = space.factors, space.blanks
    first = factors[message, FIRST_MEMBER]
    for other in space.members[first : first + factors[message, MEMBERS]]:
        variables[other, STRIDE] = 0
    stride, start = 1, factors[factor, FIRST_MEMBER]
    for other in space.members[start : start + factors[factor, MEMBERS]]:
        variables[other, STRIDE] = stride
        stride *= variables[other, STATES]
    mapped, size = space.maps[factors[factor, FIRST_MAP] :], variables[blank, STATES]
    for state in range(size):
        mapped[state] = factors[factor, FIRST_VALUE] + state * variables[blank, STRIDE]
    for other in space.members[first : first + factors[message, MEMBERS]]:
        stride = variables[other, STRIDE]
        for cell in range(size * (variables[other, STATES] - 1)):
            mapped[cell + size] = mapped[cell] + stride
        size *= variables[other, STATES]


@inlined
def _collect(space: Workspace, blanks: int, families: int) -> float:
    """Leave in each bucket its blank given the later ones, and return the log of the sum."""
    factors, variables, values = space.factors, space.blanks, space.values
    logarithm, product = 0.0, 1.0
    for blank in range(blanks):
        message, states = families + blank, variables[blank, STATES]
        start = variables[blank, TABLE]
        table = space.tables[start : start + states * factors[message, VALUES]]
        for cell in range(len(table)):
            table[cell] = 1.0
        factor, whole = variables[blank, BUCKET], 1.0
        while factor >= 0:
            _map_onto(space, factor, blank, message)
            mapped, scale = space.maps[factors[factor, FIRST_MAP] :], 1.0
            if whole < _RESCALE_BELOW:
                logarithm, scale = logarithm + np.log(whole), 1.0 / whole
            whole = 0.0
            for cell in range(len(table)):
                table[cell] *= scale * values[mapped[cell]]
                whole += table[cell]
            if whole < _RESCALE_BELOW**3:
                return -np.inf
            factor = factors[factor, NEXT]
        if whole < _RESCALE_BELOW or product < _RESCALE_BELOW:
            logarithm, product = logarithm + np.log(product), 1.0
        product *= whole
        for value in range(factors[message, VALUES]):
            given, summed = table[value * states : (value + 1) * states], 0.0
            for state in range(states):
                summed += given[state]
            values[factors[message, FIRST_VALUE] + value] = summed / whole
            scale = 1.0 / summed if summed > _RESCALE_BELOW**3 else 0.0
            for state in range(states):
                given[state] *= scale
    return float(logarithm + np.log(product))


@inlined
def _distribute(space: Workspace, blanks: int, families: int) -> None:
    factors, variables, posteriors = space.factors, space.blanks, space.posteriors
    last = families + blanks - 1
    for value in range(factors[last, FIRST_VALUE] + factors[last, VALUES]):
        posteriors[value] = 0.0
    for blank in range(blanks - 1, -1, -1):
        message, states = families + blank, variables[blank, STATES]
        start = variables[blank, TABLE]
        table = space.tables[start : start + states * factors[message, VALUES]]
        if factors[message, MEMBERS]:
            for value in range(factors[message, VALUES]):
                weight = posteriors[factors[message, FIRST_VALUE] + value]
                for cell in range(value * states, (value + 1) * states):
                    table[cell] *= weight
        factor = variables[blank, BUCKET]
        while factor >= 0:
            mapped = space.maps[factors[factor, FIRST_MAP] :]
            for cell in range(len(table)):
                posteriors[mapped[cell]] += table[cell]
            factor = factors[factor, NEXT]


@subroutine
def sum_out(space: Workspace, blanks: int, families: int, values: int) -> tuple[float, int]:
    """From the families' `values`, fill their `posteriors`. Returns -ln of the sum, and flags."""
    flags, tries = 0, 2 if _plan(space, blanks, families) else 0
    for _ in range(tries):
        logarithm = _collect(space, blanks, families)
        if logarithm > -np.inf:
            _distribute(space, blanks, families)
            return max(-logarithm, 0.0), flags
        flags = IMPOSSIBLE  # so try again, with the zeros raised
        for value in range(values):
            space.values[value] = max(space.values[value], ZERO_SCORED_AT)
    return approximate(space, blanks, families, ZERO_SCORED_AT), flags | APPROXIMATE


@inlined
def look_up(links: Links, chances: Floats, space: Workspace, families: int) -> None:
    """Fill the families' values from whole tables, laid end to end."""
    for factor in range(families):
        node, first = space.factors[factor, NODE], space.factors[factor, FIRST_VALUE]
        table, states = chances[links.nodes[node, FIRST_CHANCE] :], links.nodes[node, SIZE]
        for value in range(first, first + space.factors[factor, VALUES]):
            space.values[value] = table[space.configurations[value] * states + space.states[value]]
