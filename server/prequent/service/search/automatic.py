"""The search that a warm-up runs, and that proposes challengers.

A review searches at each doubling of the rows from 4,000, until those are four times the rows that
it reads. It also does 2,000, 4,000, ... rows after an alert's onset, on the rows since. In between,
a quick look starts a search only if some single move would gain `_STALE_NATS`. A column that comes
alive gets its edges at once, with no trial.

The seed and the work are fixed, so batching and restarts change nothing.
"""

import logging
from collections.abc import Sequence
from dataclasses import replace

from prequent.encoding.design import Design
from prequent.model.reviews.challenger import DECISIVE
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
from prequent.structure.graphs import arcs
from prequent.structure.numeric.score import MOST_CELLS, NumericScore
from prequent.structure.problem import Effort
from prequent.structure.rules import named_graph

_MOST_WORK = 1.5e9
_FILLING_ROUNDS = 4
_STALE_NATS = 20.0
"""Edges that are barely worth their place gain or lose less than this from window to window."""
_logger = logging.getLogger(__name__)


def find_edges(
    registry: Registry,
    design: Design,
    sample: Sample,
    present: Sequence[Edge] | None,
    is_thorough: bool,
) -> Sequence[Edge]:
    """A failure costs the model its new edges, and not its rows."""
    try:
        return _find_edges(registry, design, sample, present, is_thorough)
    except Exception:
        _logger.exception("the search %r failed, so the graph stays as it was", DEFAULT_SEARCH)
        return present or ()


def _find_edges(
    registry: Registry,
    design: Design,
    sample: Sample,
    present: Sequence[Edge] | None,
    is_thorough: bool,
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
    method, score = (
        Method(registry, Plan(search, options=options)),
        NumericScore(data, numbers, start),
    )
    rules = Rules.of(data.names, known, context_of(design, data))
    rules, effort = (
        replace(rules, allowed=rules.allowed & score.allowed),
        Effort(most_work=_MOST_WORK),
    )
    problem = Problem(data, score, rules, start, method.random(), effort, MOST_CELLS)
    if present is not None:
        problem.refill(problem.start, 2 * _FILLING_ROUNDS)
        if not is_thorough and Walk(problem).gains().max() < _STALE_NATS:
            return present
    found = directed_by_rank(problem, method.find(problem), ranks_of(data, numbers))
    if present is not None and problem.total(found) - problem.total(problem.start) < DECISIVE:
        return present
    return [(data.names[parent], data.names[child]) for parent, child in arcs(found)]
