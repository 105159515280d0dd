"""Junction trees, and the kernels that other kernels call to run them.

Tables travel as one flat array, `chances`: node after node, each configurations by states.
`evidence` has one code for each node, negative where it is unobserved. Nothing here checks codes.
"""

import functools
import math
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from prequent.inference import passes
from prequent.inference.ordering import Scope, TooLarge
from prequent.inference.passes import (
    FIRST_TERM,
    HALF,
    HEAD,
    LOW_HALF,
    REGION,
    SUM,
    TABLES,
    at,
    solve,
    sum_to_nodes,
)
from prequent.inference.steps import UNIT, Step, cells_of, plan_steps, strides_of
from prequent.inference.tape import play_tape, record_tape
from prequent.network.compiled import Codes, Floats, Integers, inlined, kernel
from prequent.network.graph import Graph

MOST_CELLS = 20_000_000
"""The limit of exact inference. A cell takes about 12 bytes of scratch, and at most 24."""

_HIGHEST_BUDGET = 1 << 30  # so that a place fits half an integer


class FactorTree:
    """A plan to sum out a product of tables over any variables. Raises TooLarge.

    `cells` counts the cells of every clique of the tree in its binary form, which is the number of
    products in one pass with nothing observed. Planning allocates nothing of that size.
    A `budget` caps the scratch, and evidence that leaves more cells than that gives `OVER_BUDGET`.
    """

    def __init__(
        self,
        sizes: Sequence[int],
        scopes: Sequence[Scope],
        most_cells: int,
        budget: int | None = None,
    ) -> None:
        self._sizes, self._scopes = sizes, scopes
        self._steps = plan_steps(sizes, scopes, most_cells)
        self.cells = sum(cells_of(step.summed + step.kept, sizes) for step in self._steps)
        if self.cells > most_cells:
            raise TooLarge(self.cells)
        self.starts = [0, *accumulate(cells_of(scope, sizes) for scope in scopes)]
        results = sum(cells_of(s.summed, sizes) + cells_of(s.kept, sizes) for s in self._steps)
        self._budget = min(self.cells, budget or self.cells, _HIGHEST_BUDGET)
        self._region = self.starts[-1] + min(results, self._budget + len(self._steps)) + 3
        self.work_size = 3 * self._region + passes.RECORD_WIDTH * (len(self._steps) + 1)
        self.plan = self._lay_out()

    def _lay_out(self) -> Integers:
        plan = [0] * HEAD
        for scope in self._scopes:
            plan += cells_of(scope[-1:], self._sizes), cells_of(scope, self._sizes)
        plan[TABLES], plan[passes.TABLE_CELLS] = len(self._scopes), self.starts[-1]
        plan[passes.STEPS], plan[passes.FIRST_STEP] = len(self._steps), len(plan)
        for step in self._steps:
            plan += self._encode(step)
        plan[REGION], plan[passes.BUDGET], plan[FIRST_TERM] = self._region, self._budget, len(plan)
        return np.array(plan, np.int64)

    def _encode(self, step: Step) -> list[int]:
        head = [0, 0, 0, len(step.summed), len(step.kept)]
        axes = {v: [v, self._sizes[v], 0, 0] for v in step.summed + step.kept}
        halves = (passes.LEFT_SOURCE, step.left, 0), (passes.RIGHT_SOURCE, step.right, HALF)
        for source, factor, shift in halves:
            if (earlier := factor - len(self._scopes)) >= 0:
                head[source] = earlier + 1
                for variable in self._steps[earlier].kept:
                    axes[variable][passes.IN_RESULTS] |= LOW_HALF << shift
                continue
            head[passes.TABLE_PLACES] += self.starts[factor] << shift  # the unit follows the tables
            scope = () if factor == UNIT else self._scopes[factor]
            for variable, stride in strides_of(scope, self._sizes).items():
                if variable in axes:
                    axes[variable][passes.TABLE_STRIDES] += stride << shift
        return head + [field for axis in axes.values() for field in axis]


class JunctionTree(FactorTree):
    """The tree of a graph's families. Raises TooLarge; `plan_tree` returns None instead."""

    def __init__(
        self, sizes: Scope, parents: tuple[Scope, ...], most_cells: int, budget: int | None
    ) -> None:
        families = [(*node_parents, node) for node, node_parents in enumerate(parents)]
        super().__init__(sizes, families, most_cells, budget)
        terms, cells = record_tape(sizes, families, self._steps)
        self.plan[passes.TAPE_CELLS] = cells
        self.plan = np.concatenate([self.plan, terms])
        self.work_size = max(self.work_size, cells)
        self.prior_products = len(terms) or 2 * self.cells
        """What `marginals` costs with no evidence."""


def plan_tree(graph: Graph, most_cells: int, budget: int | None = None) -> JunctionTree | None:
    """The graph's tree, or None if it has more than `most_cells` cells. Callers share it."""
    return _cached_tree(graph.sizes, graph.parents, most_cells, budget)


@functools.lru_cache(maxsize=32)
def _cached_tree(
    sizes: Scope, parents: tuple[Scope, ...], most_cells: int, budget: int | None
) -> JunctionTree | None:
    try:
        return JunctionTree(sizes, parents, most_cells, budget)
    except TooLarge:
        return None


def flatten(tables: Sequence[Floats]) -> Floats:
    """Tables in the layout of `chances`."""
    return np.concatenate([np.ravel(table) for table in tables], dtype=np.float64)


@inlined
def _count_states(plan: Integers) -> int:
    states = 0
    for node in range(plan[TABLES]):
        states += plan[at(HEAD + 2 * node)]
    return states


@kernel
def marginals(plan: Integers, chances: Floats, evidence: Codes, work: Floats, out: Floats) -> float:
    """Return ln P(evidence), and fill `out` with each node's posterior, node after node.

    Impossible evidence gives -inf and zeros. With no evidence, the tables' rows must sum to 1.
    """
    observed = 0
    for node in range(plan[TABLES]):
        observed += evidence[node] >= 0
    if not observed and plan[FIRST_TERM] < len(plan):
        play_tape(plan, chances, work, out, _count_states(plan))
        return 0.0
    total = solve(plan, chances, evidence, work, SUM, np.bool_(True))
    if math.isfinite(total):
        sum_to_nodes(plan, evidence, work, out)
    else:
        for state in range(_count_states(plan)):
            out[state] = 0.0
    return total


def split(graph: Graph, flat: Floats) -> tuple[Floats, ...]:
    """Views of each node's table, in an array that `flatten` could have made."""
    stops = np.cumsum([math.prod(graph.shape(node)) for node in range(len(graph.sizes))])
    parts = np.split(flat, stops[:-1])
    return tuple(p.reshape(-1, size) for p, size in zip(parts, graph.sizes, strict=True))
