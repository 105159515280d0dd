"""How a hidden Markov model's belief about its previous state enters a row's sum, and leaves it."""

from prequent.inference.factors import FIRST_VALUE, HAS_FACTOR, VALUES, Workspace
from prequent.inference.links import FIRST_CHANCE, Links
from prequent.network.compiled import Floats, inlined


@inlined
def values_of(space: Workspace, node: int) -> tuple[int, int]:
    """Where a family's values start and stop. There are none if it is not in the sum."""
    factor = space.marks[node, HAS_FACTOR] - 1
    if factor < 0:
        return 0, 0
    first = space.factors[factor, FIRST_VALUE]
    return first, first + space.factors[factor, VALUES]


@inlined
def _write(belief: Floats, table: Floats, first: int) -> None:
    table[first] = 0.0  # "unknown" stands only for a key that has no previous row
    for state in range(len(belief)):
        table[first + 1 + state] = belief[state]


@inlined
def put_in_sum(belief: Floats, lag: int, space: Workspace) -> None:
    first, stop = values_of(space, lag)
    if first < stop:
        _write(belief, space.values, first)


@inlined
def put_in_tables(belief: Floats, lag: int, links: Links, chances: Floats) -> None:
    _write(belief, chances, links.nodes[lag, FIRST_CHANCE])


@inlined
def take_marginal(space: Workspace, node: int, out: Floats) -> None:
    """A blank's posterior, once the sum is done."""
    for state in range(len(out)):
        out[state] = 0.0
    first, stop = values_of(space, node)
    for value in range(first, stop):
        out[space.states[value]] += space.posteriors[value]
