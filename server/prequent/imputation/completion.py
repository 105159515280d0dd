"""Fill all of a row's blanks together, from a network: with the likeliest states, or a draw."""

import functools
import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from prequent.errors import InvalidInput, LimitExceeded
from prequent.imputation.cells import Gaps, Keys, uniform
from prequent.imputation.filled import Filled
from prequent.inference import batch, queries, sampling
from prequent.inference.context import by_context, with_families
from prequent.inference.evidence import given_row
from prequent.inference.interventions import by_intervention, cut_off
from prequent.inference.junction import MOST_CELLS, flatten
from prequent.inference.links import FIRST_CHANCE, LAST_CHANCE, SIZE, Links, logs_of
from prequent.inference.passes import LOG_MAX, LOG_SUM, OVER_BUDGET, REGION, STEPS, draw_back, solve
from prequent.inference.rows import RowPlan, by_rows
from prequent.network.cells import BLANK, SET
from prequent.network.compiled import Codes, Floats, Integers, kernel
from prequent.network.graph import Graph, Variable
from prequent.network.priors import Network

_IMPOSSIBLE = "the tables give it probability 0, however its blanks are filled"
_KEPT = 0
_TIE_DIGITS = 12
_RULE = Variable("rule_out", ("kept", "broken"))


def complete(network: Network, gaps: Gaps, *, draw: bool = False, medians: bool = True) -> Filled:
    """Exact, under the rules. Each cell's probability is its own, given the observed cells.

    With `medians`, a number that is not drawn gets its posterior median. Bins hold about equal
    shares of the rows, so the likeliest one can be anywhere.
    """
    filled, (guarded, codes) = Filled(gaps), _with_rules(network, gaps)
    reason = _IMPOSSIBLE + (" within `rule_out`" if gaps.rules else "")
    marginals = {node: np.zeros((gaps.rows, gaps.sizes[node])) for node in filled.blanks}
    for intervened, rows in _groups(guarded, gaps):
        evidence = codes.take(rows, axis=1)
        try:
            by_node = batch.posteriors(intervened, evidence, on_refusal=_pass_over_impossible)
            is_possible = ~np.isnan(by_node[0][:, 0])
            filled.refuse(rows[~is_possible], reason)
            kept, evidence = rows[is_possible], evidence[:, is_possible]
            if not draw:
                _settle_beside_context(intervened, evidence, gaps.context)
            codes[:, kept] = _joint_states(intervened, evidence, gaps.keys[kept], draw)
        except LimitExceeded:
            raise LimitExceeded(
                f"the graph is too dense to fill these rows exactly, within {MOST_CELLS:,} cells; "
                "use the imputer 'markov_blanket', or remove edges or states"
            ) from None
        for node, chances in marginals.items():
            chances[kept] = by_node[node][is_possible]
    for node, rows in filled.blanks.items():
        states = codes[node, rows]
        put = filled.put_drawn if draw else filled.put
        put(node, states, marginals[node][rows, states].clip(0, 1))
    if medians and not draw:
        for node in sorted(filled.blanks.keys() & gaps.scales.keys()):
            filled.choose(node, marginals[node][filled.blanks[node]])
    return filled


def _groups(network: Network, gaps: Gaps) -> Iterator[tuple[Network, NDArray[np.intp]]]:
    """The rows that one network fills."""
    marked = np.where(gaps.is_set, SET, gaps.codes)
    for is_lacking, alike in by_context(marked, np.arange(gaps.rows), gaps.context):
        joined = with_families(network, gaps.context_families if is_lacking else {})
        for rows, set_nodes in by_intervention(marked, alike):
            yield cut_off(joined, set_nodes), rows


def _pass_over_impossible(_: int, error: InvalidInput) -> None:
    if isinstance(error, LimitExceeded):
        raise error


def _with_rules(network: Network, gaps: Gaps) -> tuple[Network, Codes]:
    """Each rule becomes a child of its nodes, which is seen to be kept wherever one is blank."""
    graph, tables, codes = network.graph, list(network.tables), [gaps.codes]
    for rule in gaps.rules:
        is_broken = np.ravel(functools.reduce(np.multiply.outer, rule.values()))
        tables.append(np.column_stack([~is_broken, is_broken]).astype(np.float64))
        codes.append(np.where((gaps.codes[list(rule)] < 0).any(axis=0), _KEPT, BLANK)[None])
    variables = graph.variables + (_RULE,) * len(gaps.rules)
    guarded = Graph(variables, (*graph.parents, *map(tuple, gaps.rules)))
    return Network(guarded, tuple(tables)), np.concatenate(codes, dtype=np.int16)


def _settle_beside_context(network: Network, codes: Codes, context: frozenset[int]) -> None:
    """Give each blank that shares a table with blank context its likeliest state, in turn.

    That sums the context out. A joint maximum would suppose whichever hour leaves least doubt.
    """
    beside = defaultdict[int, set[int]](set)
    for child, parents in enumerate(network.graph.parents):
        if context_parents := context.intersection(parents):
            for node in {child, *parents} - context:
                beside[node] |= context_parents
    for node, context_nodes in sorted(beside.items()):
        rows = np.flatnonzero((codes[node] < 0) & (codes[list(context_nodes)] < 0).any(axis=0))
        if len(rows):
            chances = batch.posteriors(network, codes.take(rows, axis=1))[node]
            codes[node, rows] = chances.round(_TIE_DIGITS).argmax(axis=1)


def _joint_states(network: Network, codes: Codes, keys: Keys, draw: bool) -> Codes:
    """A state for every node. Each row must be possible."""
    plan, rows = RowPlan(network.graph), by_rows(codes, slice(None))
    totals = np.full(len(rows), OVER_BUDGET)
    if len(plan.plan):
        tables = plan.plan, plan.links, logs_of(flatten(network.tables))
        _fill_rows(*tables, rows, keys, draw, np.empty(plan.work_size), totals)
    for row in np.flatnonzero(totals == OVER_BUDGET).tolist():
        given = given_row(rows[row])
        if draw:
            drawn = sampling.sample(network, 1, given, method="gibbs", seed=int(keys[row]))
            rows[row] = drawn.codes[:, 0]
        else:
            rows[row] = queries.most_probable(network, given).codes
    return rows.T


@kernel
def _fill_rows(
    plan: Integers,
    links: Links,
    logs: Floats,
    rows: Codes,
    keys: Keys,
    draw: bool,
    work: Floats,
    totals: Floats,
) -> None:
    uniforms = np.empty(plan[STEPS])
    for index in range(len(rows)):
        row = rows[index]
        totals[index] = solve(
            plan, logs, row, work, LOG_SUM if draw else LOG_MAX, np.bool_(not draw)
        )
        if not math.isfinite(totals[index]):
            continue
        if draw:
            for step in range(len(uniforms)):
                uniforms[step] = uniform(keys[index], step)
            draw_back(plan, work, uniforms)
        for node in range(len(row)):
            if row[node] < 0:
                first, last = links.nodes[node, FIRST_CHANCE], links.nodes[node, LAST_CHANCE]
                row[node] = work[plan[REGION] :][first:last].argmax() % links.nodes[node, SIZE]
