"""Queries on many rows at once. `codes` are nodes by rows, and negative where a cell is blank."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from prequent.errors import InvalidInput, LimitExceeded
from prequent.inference.effort import spend
from prequent.inference.evidence import Case, check_codes, check_nodes, given_row
from prequent.inference.junction import flatten, marginals
from prequent.inference.links import (
    FIRST_CHANCE,
    LAST_CHANCE,
    SIZE,
    Links,
    add_blank_ancestors,
    given_blanket,
    logs_of,
    table_row,
)
from prequent.inference.ordering import TooLarge
from prequent.inference.passes import OVER_BUDGET, REGION
from prequent.inference.pruning import too_large
from prequent.inference.queries import exact_joints, groups_of, plan_problems
from prequent.inference.rows import RowPlan, by_rows, naming_row, solve_needed
from prequent.network.compiled import Codes, Flags, Floats, Integers, inlined, kernel
from prequent.network.priors import Network

MOST_ANSWER_CELLS = 100_000_000

OnRefusal = Callable[[int, InvalidInput], None]
"""Told of a row that is impossible or too large. Unless it raises, the row's answer is NaN."""


def _raise_with_row(row: int, error: InvalidInput) -> None:
    with naming_row(row):
        raise error


@dataclass(frozen=True)
class Decisions:
    codes: Codes
    """The likeliest state, or the decision of least expected cost. Ties go to the first.

    -1 for a row with no answer.
    """
    expected_costs: Floats | None
    """Of each row's decision, where costs were given."""


def posteriors(
    network: Network, codes: Codes, *, on_refusal: OnRefusal = _raise_with_row
) -> tuple[Floats, ...]:
    """For each node, rows by states. An observed cell has all its probability on its state."""
    graph = network.graph
    check_codes(graph, codes)
    _check_answer_size(codes.shape[1], sum(graph.sizes))
    out = np.empty((codes.shape[1], sum(graph.sizes)))
    rows, chances = RowPlan(graph), flatten(network.tables)

    def together(chunk: slice) -> Floats:
        totals = np.full(chunk.stop - chunk.start, OVER_BUDGET)
        if len(rows.plan):
            work = np.empty(rows.work_size)
            _posteriors(rows.plan, chances, by_rows(codes, chunk), work, out[chunk], totals)
        return totals

    for row in _unsolved(rows, together, codes.shape[1]):
        try:
            out[row] = _alone(network, codes[:, row], range(len(graph.sizes)))
        except InvalidInput as error:
            on_refusal(row, error)
            out[row] = np.nan
    return tuple(np.split(out, np.cumsum(graph.sizes)[:-1], axis=1))


def predict(
    network: Network, codes: Codes, target: int, *, on_refusal: OnRefusal = _raise_with_row
) -> Floats:
    """The target given each row's other cells, as rows by states."""
    check_nodes(network.graph, [target])
    check_codes(network.graph, codes)
    states = network.graph.sizes[target]
    _check_answer_size(codes.shape[1], states)
    targets = np.full(codes.shape[1], target, np.int64)
    return given_the_rest(network, codes, targets, on_refusal).reshape(-1, states)


def decide(chances: Floats, costs: ArrayLike | None) -> Decisions:
    """The best decision for each row of `chances`. Costs are indexed `[truth][decision]`."""
    states = chances.shape[1]
    matrix = None if costs is None else np.asarray(costs, np.float64)
    if matrix is not None and (matrix.shape != (states, states) or not np.isfinite(matrix).all()):
        raise InvalidInput(
            f"the costs must be {states} by {states} finite numbers: "
            "a row for each true state, and a column for each decision"
        )
    # Not a matrix product, whose rounding, and so its ties, can depend on the size of the batch.
    losses = -chances if matrix is None else np.einsum("rt,td->rd", chances, matrix)
    codes = np.where(np.isnan(chances[:, 0]), -1, losses.argmin(axis=1)).astype(np.int16)
    return Decisions(codes, None if matrix is None else losses.min(axis=1))


def given_the_rest(
    network: Network, codes: Codes, targets: Integers, on_refusal: OnRefusal
) -> Floats:
    """Each row's own target given its other cells, one distribution after another."""
    rows, chances = RowPlan(network.graph), flatten(network.tables)
    places = np.concatenate([[0], rows.links.nodes[targets, SIZE].cumsum()])
    out = np.empty(places[-1])
    has_zeros = np.minimum.reduceat(chances, rows.links.nodes[:, FIRST_CHANCE]) == 0
    tables = rows.plan, rows.links, chances, logs_of(chances), has_zeros

    def together(chunk: slice) -> Floats:
        totals, work = np.empty(chunk.stop - chunk.start), np.empty(rows.work_size)
        chunk_out = out[places[chunk.start] : places[chunk.stop]]
        _predict(*tables, by_rows(codes, chunk), targets[chunk], work, chunk_out, totals)
        return totals

    for row in _unsolved(rows, together, len(targets)):
        rest = codes[:, row].copy()
        rest[targets[row]] = -1
        distribution = out[places[row] : places[row + 1]]
        try:
            distribution[:] = _alone(network, rest, [targets[row]])
        except InvalidInput as error:
            on_refusal(row, error)
            distribution[:] = np.nan
    return out


def _alone(network: Network, row: Codes, nodes: Sequence[int]) -> Floats:
    """The nodes' posteriors under a plan made for this row, which is slower but prunes more."""
    case, groups = Case.of(network, given_row(row)), groups_of(network.graph, nodes, joint=False)
    try:
        answers = exact_joints(case, plan_problems(case, groups))
    except TooLarge as error:
        raise too_large(error, "use a single query, which can sample, ") from None
    return flatten([answers[group] for group in groups])


def _check_answer_size(rows: int, states: int) -> None:
    if rows * states > MOST_ANSWER_CELLS:
        raise LimitExceeded(
            f"the answer would hold {rows * states:,} probabilities, and the limit is "
            f"{MOST_ANSWER_CELLS:,}; send at most {MOST_ANSWER_CELLS // states:,} rows at a time"
        )


def _unsolved(plan: RowPlan, together: Callable[[slice], Floats], rows: int) -> Iterator[int]:
    """Run the chunks, and give the rows that a single query must answer or refuse."""
    for chunk in plan.chunks(rows):
        spend()  # a chance to stop
        yield from (chunk.start + np.flatnonzero(~np.isfinite(together(chunk)))).tolist()


@kernel
def _posteriors(
    plan: Integers, chances: Floats, rows: Codes, work: Floats, out: Floats, totals: Floats
) -> None:
    for index in range(len(rows)):
        totals[index] = marginals(plan, chances, rows[index], work, out[index])


@inlined
def _plainly_possible(
    links: Links, chances: Floats, has_zeros: Flags, row: Codes, needed: Flags
) -> bool:
    """Whether every needed table that has zeros is observed, and at a cell that is not one."""
    for node in range(len(row)):
        if has_zeros[node] and needed[node]:
            first = table_row(links, row, node)
            if first < 0 or row[node] < 0 or chances[first + row[node]] == 0:
                return False
    return True


@kernel
def _predict(
    plan: Integers,
    links: Links,
    chances: Floats,
    logs: Floats,
    has_zeros: Flags,
    rows: Codes,
    targets: Integers,
    work: Floats,
    out: Floats,
    totals: Floats,
) -> None:
    spare, needed, place = chances.copy(), np.empty(rows.shape[1], np.bool_), 0
    for index in range(len(rows)):
        row, target = rows[index], targets[index]
        states = links.nodes[target, SIZE]
        distribution = out[place : place + states]
        place += states
        for node in range(len(row)):
            needed[node] = row[node] >= 0 or node == target
        add_blank_ancestors(links, row, needed)
        if given_blanket(links, logs, row, needed, target, distribution):
            for state in range(states):
                if distribution[state] > distribution[row[target]]:
                    row[target] = state
            if _plainly_possible(links, chances, has_zeros, row, needed):
                totals[index] = 0.0
                continue
        row[target] = -1
        totals[index] = solve_needed(plan, links, chances, spare, row, needed, work)
        if math.isfinite(totals[index]):
            first, last = links.nodes[target, FIRST_CHANCE], links.nodes[target, LAST_CHANCE]
            for state in range(states):
                distribution[state] = 0.0
                for cell in range(first + state, last, states):
                    distribution[state] += work[plan[REGION] + cell]
