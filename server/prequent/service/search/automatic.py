"""The search that a warm-up runs, and that proposes challengers.

The seed and the work are fixed, so batching and restarts change nothing.
"""

import logging
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from prequent.encoding.design import Design
from prequent.model.graphs import Scope
from prequent.model.reviews.challenger import DECISIVE
from prequent.network.compiled import Flags
from prequent.network.graph import Edge
from prequent.plugin import Knowledge, Problem, Rules, Walk
from prequent.plugin.registry import Registry
from prequent.service.search.method import (
    DEFAULT_SEARCH,
    FILLING_SEARCH,
    MOST_USUAL_PARENTS,
    Method,
    Plan,
)
from prequent.structure.arrows import directed_by_rank, ranks_of
from prequent.structure.from_design import Sample, context_of, dataset_of, hidden_among
from prequent.structure.graphs import Dag, arcs, blankets
from prequent.structure.numeric.score import MOST_CELLS, NumericScore
from prequent.structure.problem import Effort
from prequent.structure.rules import named_graph

_FIRST_WORK = 1.5e9
_LEAST_WORK, _WORK_OF_A_COLUMN = 1e8, 2e6
"""For a review, which starts from the present graph."""
_MOST_OPEN_COLUMNS = 200
_FILLING_ROUNDS = 4
_STALE_NATS = 20.0
"""Edges that are barely worth their place gain or lose less than this from window to window."""
_logger = logging.getLogger(__name__)


def find_edges(
    registry: Registry,
    design: Design,
    sample: Sample,
    present: Sequence[Edge] | None,
    scope: Scope,
) -> Sequence[Edge]:
    """A failure costs the model its new edges, and not its rows."""
    try:
        return _find_edges(registry, design, sample, present, scope)
    except Exception:
        _logger.exception("the search %r failed, so the graph stays as it was", DEFAULT_SEARCH)
        return present or ()


def _find_edges(
    registry: Registry,
    design: Design,
    sample: Sample,
    present: Sequence[Edge] | None,
    scope: Scope,
) -> Sequence[Edge]:
    codes, weights, numbers = sample
    if not codes.size:
        return present or ()
    data = dataset_of(design, codes, weights)
    if present and design.is_pinned and hidden_among(data, present):
        return present
    start = named_graph(data.names, present or (), "the graph")
    most = max(MOST_USUAL_PARENTS, *map(len, start))
    # Among so many possible edges, the score alone would take some by chance.
    known = Knowledge(max_parents=most, edge_probability=1 / (len(data.names) + 1))
    search, options = DEFAULT_SEARCH, {"ges_above": len(data.names)}  # GES would spend all the work
    if data.is_filled is not None:
        search, options["rounds"] = FILLING_SEARCH, _FILLING_ROUNDS
    method, is_open = Method(registry, Plan(search, options=options)), np.ones(len(start), np.bool_)
    if present is not None:
        is_open = _open_columns(design, data.names, scope)
    score = NumericScore(data, numbers, start, is_open)
    rules = Rules.of(data.names, known, context_of(design, data))
    rules = _held(replace(rules, allowed=rules.allowed & score.allowed), start, is_open)
    work = _FIRST_WORK if present is None else max(_LEAST_WORK, _WORK_OF_A_COLUMN * is_open.sum())
    effort = Effort(most_work=work)
    whole = problem = Problem(data, score, rules, start, method.random(), effort, MOST_CELLS)
    if present is not None:
        problem.refill(problem.start, 2 * _FILLING_ROUNDS)
        if scope.near is not None:
            if not (is_near := _near(problem, scope.near)).any():
                return present
            near = _held(rules, start, is_near)
            problem = whole.restricted(allowed=near.allowed, required=near.required)
    found = directed_by_rank(whole, method.find(problem), ranks_of(data, numbers))
    if present is not None and problem.total(found) - problem.total(problem.start) < DECISIVE:
        return present
    return [(data.names[parent], data.names[child]) for parent, child in arcs(found)]


def _open_columns(design: Design, names: Sequence[str], scope: Scope) -> Flags:
    """Those that the scope names come first."""
    columns = [name for name in names if name in design.columns]
    drawn = np.random.default_rng(scope.seed).permutation(columns).tolist()
    chosen = sorted(drawn, key=lambda name: name not in (scope.near or ()))[:_MOST_OPEN_COLUMNS]
    return np.isin(names, chosen)


def _near(problem: Problem, names: Collection[str]) -> Flags:
    """The named nodes and the ends of the moves that gain much, with their Markov blankets."""
    is_gainful = Walk(problem).gains() >= _STALE_NATS
    is_near = is_gainful.any(axis=0) | is_gainful.any(axis=1)
    is_near |= np.isin(problem.data.names, list(names))
    around = blankets(problem.start)
    is_near[[other for node in np.flatnonzero(is_near) for other in around[node]]] = True
    return np.asarray(is_near)


def _held(rules: Rules, graph: Dag, may_change: Flags) -> Rules:
    """The other nodes keep the parents that they have in the graph."""
    allowed, required = rules.allowed.copy(), list(rules.required)
    for node in np.flatnonzero(~may_change).tolist():
        allowed[node], required[node] = False, graph[node]
        allowed[node, list(graph[node])] = True
    return replace(rules, allowed=allowed, required=required)
