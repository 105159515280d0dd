"""Why a row is surprising: each cell against all the others, and the conflict among them."""

import math
import sys
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from prequent.errors import InvalidInput, LimitExceeded
from prequent.inference.batch import given_the_rest
from prequent.inference.effort import capped
from prequent.inference.evidence import Case, ImpossibleEvidence, check_codes, given_row
from prequent.inference.local import ZERO_SCORED_AT
from prequent.inference.pruning import check_possible
from prequent.inference.queries import log_evidence, query
from prequent.network.compiled import Codes, Floats
from prequent.network.priors import Network

MOST_EXPLAINING_WORK = 250_000_000
"""The cells that may go on those of a row's cells that each need a query of their own."""

_TOO_MUCH_WORK = (
    f"explaining this row would take over {MOST_EXPLAINING_WORK:,} cells, because its blanks link "
    "so many of its cells; fill in more of the row, or query the nodes one at a time"
)


@dataclass(frozen=True)
class Cell:
    node: int
    surprise: float
    """-ln p(cell | all the other observed cells), and at most 708."""
    expected: Floats
    """The node's distribution given those cells."""
    mode: int


@dataclass(frozen=True)
class Explanation:
    cells: tuple[Cell, ...]
    """The observed ones, in node order."""
    log_score: float | None
    """-ln P(observed cells). None where that is too large to compute."""
    conflict: float | None
    """Jensen's measure, ln(product of P(cell) / P(all cells)): above 0, the cells disagree."""
    impossible: bool
    """The row hits a zero. Then every figure is computed with the zeros raised to 1e-12."""


def explain(network: Network, row: Codes) -> Explanation:
    """`row` has a code for each node, negative where the cell is blank."""
    check_codes(network.graph, row[:, None])
    given, impossible = given_row(row), False
    try:
        check_possible(Case.of(network, given))
    except ImpossibleEvidence:
        raised = tuple(np.where(table > 0, table, ZERO_SCORED_AT) for table in network.tables)
        network, impossible = Network(network.graph, raised), True

    nodes = list(given.evidence)
    copies = np.broadcast_to(row[:, None], (len(row), len(nodes)))
    targets = np.array(nodes, np.int64)
    with capped(MOST_EXPLAINING_WORK, _TOO_MUCH_WORK):
        answers = given_the_rest(network, copies, targets, _refuse)
    cells = []
    for node in nodes:
        expected, answers = np.split(answers, [network.graph.sizes[node]])
        cells.append(Cell(node, _surprise(expected[row[node]]), expected, int(expected.argmax())))

    log_score = conflict = None
    # The cells' own figures are local, and still worth having when these two are out of reach.
    with suppress(LimitExceeded), capped(MOST_EXPLAINING_WORK, _TOO_MUCH_WORK):
        log_score = 0.0 - log_evidence(network, given).log_probability
        priors = query(network, nodes).probabilities
        conflict = log_score - sum(
            _surprise(prior[row[node]]) for node, prior in zip(nodes, priors, strict=True)
        )
    return Explanation(tuple(cells), log_score, conflict, impossible)


def _refuse(_: int, error: InvalidInput) -> None:
    raise error


def _surprise(chance: float) -> float:
    return max(0.0, -math.log(max(chance, sys.float_info.min)))
