"""What all work on many rows shares: one tree, chunks, and pruning within a row."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from prequent.errors import InvalidInput
from prequent.inference.junction import MOST_CELLS, plan_tree
from prequent.inference.links import FIRST_CHANCE, LAST_CHANCE, Links, link
from prequent.inference.passes import OVER_BUDGET, SUM, at, solve
from prequent.network.compiled import Codes, Flags, Floats, Integers, inlined
from prequent.network.graph import Graph

# Evidence shrinks a tree by so much that one far past the limit is still worth having.
_MOST_UNOBSERVED_CELLS = 1 << 40
_CHUNK_CELLS = 20_000_000
_FEWEST_ROWS, _MOST_ROWS = 16, 1024


class RowPlan:
    """A row that the kernels find `OVER_BUDGET` is left for a plan of its own."""

    def __init__(self, graph: Graph) -> None:
        tree = plan_tree(graph, _MOST_UNOBSERVED_CELLS, MOST_CELLS)
        self.links = link(graph)
        self.plan = tree.plan if tree else np.zeros(0, np.int64)
        self.work_size = tree.work_size if tree else 0
        fitting = _CHUNK_CELLS // tree.cells if tree else 0
        self._chunk_rows = min(max(fitting, _FEWEST_ROWS), _MOST_ROWS)

    def chunks(self, rows: int) -> Iterator[slice]:
        """Runs of rows that are brief enough for a caller to stop between them."""
        for first in range(0, rows, self._chunk_rows):
            yield slice(first, min(first + self._chunk_rows, rows))


def by_rows(codes: Codes, chunk: slice) -> Codes:
    """A copy that kernels may write to, with each row's codes side by side."""
    return np.array(codes[:, chunk].T, order="C")


@contextmanager
def naming_row(row: int) -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        raise type(error)(f"row {row}: {error}") from None


@inlined
def solve_needed(
    plan: Integers,
    links: Links,
    chances: Floats,
    spare: Floats,
    row: Codes,
    needed: Flags,
    work: Floats,
) -> float:
    """Solve with only the needed tables. `spare` is a copy of `chances`, and is left as one.

    Every other table becomes ones. Barren blanks are written into `row` as state 0, so that they
    shrink the work as evidence does.
    """
    if len(plan) == 0:
        return OVER_BUDGET
    for node in range(len(row)):
        if not needed[node]:
            row[node] = max(row[node], 0)
            for cell in range(links.nodes[node, FIRST_CHANCE], links.nodes[node, LAST_CHANCE]):
                spare[at(cell)] = 1.0
    total = solve(plan, spare, row, work, SUM, np.bool_(True))
    for node in range(len(row)):
        if not needed[node]:
            for cell in range(links.nodes[node, FIRST_CHANCE], links.nodes[node, LAST_CHANCE]):
                spare[at(cell)] = chances[at(cell)]
    return total
