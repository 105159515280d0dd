"""The marginal and conditional monitors, which need whole tables and so may sample the rows."""

from dataclasses import dataclass

import numpy as np

from prequent.inference.factors import MOST_STEPS, Workspace, find_factors, workspace
from prequent.inference.junction import JunctionTree, marginals, plan_tree
from prequent.inference.links import (
    FIRST_CHANCE,
    FIRST_CHILD,
    LAST_CHANCE,
    LAST_CHILD,
    SIZE,
    Links,
    find_row,
)
from prequent.inference.local import ZERO_SCORED_AT, look_up, sum_out
from prequent.mechanisms.dirichlet import lanes
from prequent.mechanisms.dirichlet.beliefs import take_marginal
from prequent.mechanisms.dirichlet.forecast import LOWEST_CHANCE
from prequent.mechanisms.dirichlet.lanes import WIDTH
from prequent.mechanisms.dirichlet.layout import EXPECTED, ROWS, SCORE, VARIANCE
from prequent.network.cells import BLANK, SET, STATE_BITS
from prequent.network.compiled import Codes, Floats, Integers, inlined, kernel
from prequent.network.graph import Graph
from prequent.state.fields import Count

MARGINAL, CONDITIONAL = range(2)
MOST_TREE_CELLS = 2_000_000
TOO_DENSE = f"the graph is too dense: its junction tree would have over {MOST_TREE_CELLS:,} cells"

# Costs are counted in the time that ingest takes for one cell.
_SHARE_OF_INGEST = 0.02
_OPENING_BUDGET = 1_000_000


@dataclass(frozen=True)
class Schedule:
    """Every one of the first `opening` scored rows is monitored, and then each `stride`th row."""

    opening: Count
    stride: Count

    @classmethod
    def choose(cls, setting: str, graph: Graph) -> "Schedule":
        if setting != "sampled":
            return cls(0, 1 if setting == "all" else 0)
        tree, nodes = tree_for(graph), len(graph.names)
        cost = 8 * nodes + graph.cells // 3 + (tree.prior_products // 3 if tree else 0)
        rows = int(cost / (_SHARE_OF_INGEST * max(nodes, WIDTH)))
        return cls(max(_OPENING_BUDGET // cost, 1), 1 << rows.bit_length())

    def rows(self, start: int, stop: int, unscored: int) -> Integers:
        opened = min(max(unscored + self.opening, start), stop)
        if not self.stride or (opened == start and -start % self.stride >= stop - start):
            return _NO_ROWS
        return np.append(
            np.arange(start, opened), np.arange(opened + -opened % self.stride, stop, self.stride)
        )


_NO_ROWS = np.zeros(0, np.int64)


def tree_for(graph: Graph) -> JunctionTree | None:
    """None where the graph is too dense for the marginal monitor."""
    return plan_tree(graph, MOST_TREE_CELLS)


@inlined
def _from_blanket(links: Links, chances: Floats, row: Codes, node: int, out: Floats) -> bool:
    """The node given the other cells, unless a blank among its neighbours is in the way."""
    nodes = links.nodes
    for state in range(len(out)):
        out[state] = 1.0
    for position in range(nodes[node, FIRST_CHILD] - 1, nodes[node, LAST_CHILD]):
        family = node if position < nodes[node, FIRST_CHILD] else links.relatives[position]
        if row[family] < SET:
            at, step = find_row(links, row, family, node)
            if at < 0:
                return False
            whole = 0.0
            for state in range(len(out)):
                out[state] *= chances[np.uint64(at + state * step)]
                whole += out[state]
            if whole < LOWEST_CHANCE:
                return False
            for state in range(len(out)):
                out[state] /= whole
    return True


@inlined
def _by_elimination(
    links: Links, chances: Floats, row: Codes, node: int, space: Workspace, out: Floats
) -> None:
    observed, row[node] = row[node], BLANK
    blanks, families, values = find_factors(links, row, node, space)
    row[node] = observed
    look_up(links, chances, space, families)
    sum_out(space, blanks, families, values)
    take_marginal(space, node, out)


@inlined
def _intervene(links: Links, chances: Floats, row: Codes) -> None:
    for node in range(len(row)):
        if row[node] >= SET:
            table = chances[links.nodes[node, FIRST_CHANCE] : links.nodes[node, LAST_CHANCE]]
            for cell in range(len(table)):
                table[cell] = cell % links.nodes[node, SIZE] == row[node] & STATE_BITS


@kernel
def measure(
    links: Links, plan: Integers, work_size: int, tables: Floats, rows: Codes, results: Floats
) -> None:
    """Fill `results[row, monitor, node]` with that row's sums. Each row has its own tables.

    An empty `plan` leaves the marginal monitor out.
    """
    nodes, states = len(links.nodes), links.nodes[:, SIZE].sum()
    space = workspace(nodes, tables.shape[1], MOST_STEPS)
    work, nothing = np.empty(work_size), np.full(nodes, BLANK, np.int16)
    forecasts, logs = np.ones(states + WIDTH), np.empty(states + WIDTH)
    for number in range(len(rows)):
        row, chances = rows[number], tables[number]
        for monitor in range(MARGINAL if len(plan) else CONDITIONAL, CONDITIONAL + 1):
            if monitor == MARGINAL:
                _intervene(links, chances, row)
                marginals(plan, chances, nothing, work, forecasts[:states])
            else:
                start = 0
                for node in range(nodes):
                    out = forecasts[start : start + links.nodes[node, SIZE]]
                    if 0 <= row[node] < SET and not _from_blanket(links, chances, row, node, out):
                        _by_elimination(links, chances, row, node, space, out)
                    start += len(out)
            for start in range(0, states, WIDTH):
                chance = lanes.maximum(lanes.load(forecasts, start), LOWEST_CHANCE)
                lanes.store(logs, start, lanes.log(chance))
            start = 0
            for node in range(nodes):
                size, sums = links.nodes[node, SIZE], results[number, monitor, node]
                if 0 <= row[node] < SET:
                    expected = squared = 0.0
                    for state in range(start, start + size):
                        expected -= forecasts[state] * logs[state]
                        squared += forecasts[state] * logs[state] ** 2
                    is_zero = forecasts[start + row[node]] <= LOWEST_CHANCE
                    sums[SCORE] = -np.log(ZERO_SCORED_AT) if is_zero else -logs[start + row[node]]
                    sums[ROWS], sums[EXPECTED], sums[VARIANCE] = 1, expected, squared - expected**2
                start += size
