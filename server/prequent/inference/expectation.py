"""The expected counts of rows with blank cells: one pass of EM."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from prequent.errors import InvalidInput
from prequent.inference.evidence import Case, Given, check_codes
from prequent.inference.junction import split
from prequent.inference.links import (
    FIRST_CHANCE,
    LAST_CHANCE,
    Links,
    add_blank_ancestors,
    table_row,
)
from prequent.inference.ordering import TooLarge
from prequent.inference.passes import OVER_BUDGET, REGION, at
from prequent.inference.pruning import Problem, agreeing, ancestral, family, too_large
from prequent.inference.rows import RowPlan, by_rows, naming_row, solve_needed
from prequent.network.compiled import Codes, Flags, Floats, Integers, inlined, kernel
from prequent.network.graph import Graph
from prequent.network.priors import Network


@dataclass(frozen=True)
class Expected:
    counts: Floats
    """Laid out as `chances`."""
    log_likelihood: float
    impossible_rows: int


class Counter(Protocol):
    """Whatever can give the expected counts of some rows."""

    weights: Floats

    def parts(self, chances: Floats) -> Iterator[tuple[int, Expected | None]]:
        """Now and then, how many rows are done, and anything to add to the sum."""


class Expectation:
    """Checked rows, and how to count a chunk of them under any tables."""

    def __init__(
        self, graph: Graph, codes: Codes, weights: Floats | None, intervened: Flags | None
    ) -> None:
        check_codes(graph, codes)
        rows = codes.shape[1]
        self.weights = np.ones(rows) if weights is None else np.array(weights, np.float64)
        if self.weights.shape != (rows,) or not (
            np.isfinite(self.weights.sum()) and (self.weights >= 0).all()
        ):
            raise InvalidInput("each row needs one finite weight that is not negative")
        if intervened is None:
            intervened = np.broadcast_to(False, codes.shape)
        elif intervened.shape != codes.shape or intervened.dtype != np.bool_:
            raise InvalidInput("the mask of set cells must be boolean, and shaped as the codes")
        elif (unset := (intervened & (codes < 0)).any(axis=0)).any():
            raise InvalidInput(f"row {unset.argmax()}: a blank cell cannot have been set")
        self._graph, self._codes, self._intervened = graph, codes, intervened
        self._plan = RowPlan(graph)

    def parts(self, chances: Floats) -> Iterator[tuple[int, Expected | None]]:
        for chunk in self._plan.chunks(len(self.weights)):
            yield chunk.stop, self._count_chunk(chances, chunk)

    def _count_chunk(self, chances: Floats, chunk: slice) -> Expected:
        rows, weights = by_rows(self._codes, chunk), self.weights[chunk]
        needed = np.ascontiguousarray((rows >= 0) & ~self._intervened[:, chunk].T)
        counts, totals = np.zeros_like(chances), np.zeros(len(rows))
        plan, work = self._plan, np.empty(self._plan.work_size)
        _count(plan.plan, plan.links, chances, rows, needed, weights, work, counts, totals)
        if len(unsolved := np.flatnonzero(totals == OVER_BUDGET)):
            network = Network(self._graph, split(self._graph, chances))
            tallies = split(self._graph, counts)
            for index in unsolved.tolist():
                with naming_row(chunk.start + index):
                    totals[index] = self._count_alone(network, chunk.start + index, tallies)
        possible = totals > -math.inf
        log_likelihood = float((totals[possible] * weights[possible]).sum())
        return Expected(counts, log_likelihood, int((~possible).sum()))

    def _count_alone(self, network: Network, row: int, counts: tuple[Floats, ...]) -> float:
        cells = {node: code for node, code in enumerate(self._codes[:, row].tolist()) if code >= 0}
        do = {node: code for node, code in cells.items() if self._intervened[node, row]}
        case = Case.of(network, Given(cells, do=do))
        nodes = [node for node in ancestral(case) if node not in do]
        try:
            problem = Problem(case, nodes, [])
        except TooLarge as error:
            raise too_large(error) from None
        total, posteriors = problem.solve()
        for factor, node in enumerate(nodes):
            node_counts = counts[node].reshape(self._graph.shape(node))
            share = self.weights[row] * problem.part(posteriors, factor)
            node_counts[agreeing(case, family(case, node))] += share
        return total


@inlined
def _count_observed(
    links: Links, chances: Floats, row: Codes, needed: Flags, weight: float, counts: Floats
) -> float:
    total = 0.0
    for node in range(len(row)):
        if needed[node]:
            total += math.log(chances[table_row(links, row, node) + row[node]])
    for node in range(len(row)):
        if needed[node] and total > -math.inf:
            counts[table_row(links, row, node) + row[node]] += weight
    return total


@kernel
def _count(
    plan: Integers,
    links: Links,
    chances: Floats,
    rows: Codes,
    scored: Flags,
    weights: Floats,
    work: Floats,
    counts: Floats,
    totals: Floats,
) -> None:
    spare = chances.copy()
    for index in range(len(rows)):
        row, needed, weight = rows[index], scored[index], weights[index]
        if weight == 0:
            continue
        add_blank_ancestors(links, row, needed)
        blanks = 0
        for node in range(len(row)):
            blanks += needed[node] and row[node] < 0
        if not blanks:
            totals[index] = _count_observed(links, chances, row, needed, weight, counts)
            continue
        totals[index] = solve_needed(plan, links, chances, spare, row, needed, work)
        if math.isfinite(totals[index]):
            posteriors_at = plan[REGION]
            for node in range(len(row)):
                if needed[node]:
                    for cell in range(
                        links.nodes[node, FIRST_CHANCE], links.nodes[node, LAST_CHANCE]
                    ):
                        counts[at(cell)] += weight * work[at(posteriors_at + cell)]
