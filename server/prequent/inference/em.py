"""Batch EM over rows with blank cells and hidden variables.

Each pass sets a table to the mean of its posterior, (prior + counts) / their sum. That climbs
the objective `sum of weight x ln P(row) + sum of prior x ln(table)`, which never falls.
"""

import enum
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from prequent.errors import InvalidInput
from prequent.inference.evidence import check_tables
from prequent.inference.expectation import Counter, Expectation, Expected
from prequent.inference.junction import flatten, split
from prequent.network.compiled import Codes, Flags, Floats
from prequent.network.priors import Network

_LEAST_START = 1e-12
_NUDGE = 0.5  # the standard deviation of the noise on a log probability


class Stop(enum.StrEnum):
    CONVERGED = "converged"
    PASS_LIMIT = "pass_limit"
    CANCELLED = "cancelled"


@dataclass(frozen=True)
class Progress:
    objectives: tuple[float, ...]
    """One for each finished pass."""
    rows_done: int
    """In the pass under way."""


@dataclass(frozen=True)
class Fit:
    """As of the last finished pass. If none finished, no counts and the starting tables."""

    counts: tuple[Floats, ...]
    tables: tuple[Floats, ...]
    objectives: tuple[float, ...]
    """Under the tables that each pass started from."""
    stopped: Stop
    impossible_rows: int
    """Rows left out because they hit a cell that is zero in both the start and the prior."""


def fit(
    start: Network,
    prior: Sequence[Floats],
    codes: Codes,
    *,
    weights: Floats | None = None,
    intervened: Flags | None = None,
    most_passes: int = 100,
    tolerance: float = 1e-6,
    seed: int = 0,
    keep_going: Callable[[Progress], bool] = lambda _: True,
    counter: Counter | None = None,
) -> Fit:
    """Run passes until one gains no more than `tolerance` nats for each unit of row weight.

    `codes` and `intervened` are nodes by rows. A set cell is neither scored nor learned at its own
    node, and a blank with no scored descendant gains no counts. `keep_going` is called after each
    chunk of rows, and cancels the run by returning False. Rows that depend on each other bring
    their own `counter`, which has their weights and set cells.
    """
    if most_passes < 1 or not tolerance >= 0:
        raise InvalidInput("EM needs at least one pass, and a tolerance that is not negative")
    check_tables(start.graph, start.tables, "starting probabilities")
    check_tables(start.graph, prior, "prior counts")
    data: Counter = counter or Expectation(start.graph, codes, weights, intervened)
    alphas, objectives = flatten(prior), list[float]()
    pulled = alphas > 0
    hidden = np.flatnonzero(codes.max(axis=1, initial=-1) < 0).tolist()
    chances = flatten(_break_symmetry(start, hidden, seed))
    # A zero that the prior does not share would make the first objective -inf.
    chances[pulled & (chances == 0)] = _LEAST_START
    last, tables = Expected(np.zeros_like(alphas), 0.0, 0), start.tables

    def one_pass() -> Expected | None:
        counts, log_likelihood, impossible = np.zeros_like(alphas), 0.0, 0
        for rows_done, part in data.parts(chances):
            if part:
                counts += part.counts
                log_likelihood += part.log_likelihood
                impossible += part.impossible_rows
            if not keep_going(Progress(tuple(objectives), rows_done)):
                return None
        return Expected(counts, log_likelihood, impossible)

    stopped = Stop.PASS_LIMIT
    for _ in range(most_passes):
        if (expected := one_pass()) is None:
            stopped = Stop.CANCELLED
            break
        last = expected
        logs = np.log(np.maximum(chances[pulled], np.finfo(np.float64).tiny))
        objectives.append(last.log_likelihood + float((alphas[pulled] * logs).sum()))
        tables = tuple(map(_normalised, split(start.graph, alphas + last.counts), start.tables))
        chances = flatten(tables)
        if (
            len(objectives) > 1
            and objectives[-1] - objectives[-2] <= tolerance * data.weights.sum()
        ):
            stopped = Stop.CONVERGED
            break
    counts = split(start.graph, last.counts)
    return Fit(counts, tables, tuple(objectives), stopped, last.impossible_rows)


def _normalised(table: Floats, otherwise: Floats) -> Floats:
    totals = table.sum(axis=1, keepdims=True)
    rows: Floats = np.divide(table, totals, out=otherwise.astype(np.float64), where=totals > 0)
    return rows


def _break_symmetry(start: Network, hidden: Sequence[int], seed: int) -> list[Floats]:
    """Nudge the children of each hidden node that has two states which they cannot tell apart.

    EM would never separate those. Tables that already do are left alone, so a run can resume.
    """
    graph, tables, random = start.graph, list(start.tables), np.random.default_rng(seed % 2**64)
    children: dict[int, list[int]] = {node: [] for node in hidden}
    for child, parents in enumerate(graph.parents):
        for parent in children.keys() & parents:
            children[parent].append(child)
    nudged = set()
    for node, node_children in children.items():
        effects = [
            np.moveaxis(
                tables[child].reshape(graph.shape(child)), graph.parents[child].index(node), 0
            )
            for child in node_children
        ]
        if effects:
            by_state = np.hstack([effect.reshape(graph.sizes[node], -1) for effect in effects])
            if len({state.tobytes() for state in by_state.round(9)}) < graph.sizes[node]:
                nudged.update(node_children)
    for child in sorted(nudged):
        noise = np.exp(random.normal(0, _NUDGE, tables[child].shape))
        tables[child] = _normalised(tables[child] * noise, tables[child])
    return tables
