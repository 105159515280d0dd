"""The compiled samplers: likelihood weighting, and a Gibbs chain."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from prequent.inference.effort import spend
from prequent.inference.evidence import Case
from prequent.inference.junction import flatten
from prequent.inference.links import (
    DOWNWARD,
    SIZE,
    Links,
    add_blank_ancestors,
    given_blanket,
    link_parents,
    logs_of,
    table_row,
)
from prequent.network.compiled import Codes, Floats, inlined, kernel

MOST_DRAWN_CELLS = 500_000_000
"""The most nodes times rows that one request may draw, kept or not."""

_BLOCK_CELLS = 250_000
_STEPS_IN_A_CELL = 8


class Sampler:
    """One seeded stream of draws. Its rows are rows by nodes."""

    def __init__(self, case: Case, seed: int) -> None:
        self.random = np.random.default_rng(seed % 2**64)
        graph = case.network.graph
        self._links, self._evidence = link_parents(graph.sizes, graph.parents), case.row()
        self._chances = flatten(case.network.tables)
        self._logs = logs_of(self._chances)
        # A node with many states or parents takes longer to draw.
        steps = sum(graph.sizes) + sum(map(len, graph.parents))
        self.most_rows = MOST_DRAWN_CELLS // max(len(self._evidence), steps // _STEPS_IN_A_CELL)

    def weighted(self, rows: int) -> Iterator[tuple[Codes, Floats]]:
        """Blocks of rows that agree with the evidence, each with the log of its likelihood."""
        block = max(_BLOCK_CELLS // len(self._evidence), 1)
        for first in range(0, rows, block):
            drawn = np.tile(self._evidence, (min(block, rows - first), 1))
            spend(drawn.size)
            log_weights = np.empty(len(drawn))
            _draw_weighted(self._links, self._chances, self._logs, self.random, drawn, log_weights)
            yield drawn, log_weights

    def chain(self, start: Codes, rows: int, burn_in: int, thinning: int) -> Codes:
        """`start` has a state for every node, agrees with the evidence, and is possible."""
        drawn = np.tile(self._evidence, (rows, 1))
        tables = self._links, self._chances, self._logs
        _run_chain(*tables, self.random, start.copy(), burn_in, thinning, drawn)
        return drawn


@inlined
def pick(chances: Floats, first: int, states: int, uniform: float) -> int:
    """Never a state of probability zero, even where rounding leaves the sum under 1."""
    picked = 0
    for state in range(states):
        if chances[first + state] > 0:
            picked = state
            uniform -= chances[first + state]
            if uniform < 0:
                break
    return picked


@inlined
def _fill(links: Links, chances: Floats, logs: Floats, random: Generator, row: Codes) -> float:
    """Draw the blanks, parents first, and return the log likelihood of the others."""
    log_weight = 0.0
    for position in range(len(row)):
        node = links.nodes[position, DOWNWARD]
        first = table_row(links, row, node)
        if row[node] < 0:
            row[node] = pick(chances, first, links.nodes[node, SIZE], random.random())
        else:
            log_weight += logs[first + row[node]]
    return log_weight


@kernel
def _draw_weighted(
    links: Links, chances: Floats, logs: Floats, random: Generator, rows: Codes, weights: Floats
) -> None:
    for index in range(len(rows)):
        weights[index] = _fill(links, chances, logs, random, rows[index])


@kernel
def _run_chain(
    links: Links,
    chances: Floats,
    logs: Floats,
    random: Generator,
    state: Codes,
    burn_in: int,
    thinning: int,
    rows: Codes,
) -> None:
    """Each of `rows` arrives holding the evidence. The chain is over the evidence's ancestors."""
    evidence, proposal = rows[0].copy(), rows[0].copy()
    needed, distribution = np.empty(len(state), np.bool_), np.empty(links.nodes[:, SIZE].max())
    for node in range(len(state)):
        needed[node] = evidence[node] >= 0
    add_blank_ancestors(links, evidence, needed)
    for sweep in range(1 - burn_in, len(rows) * thinning + 1):
        log_weight = 0.0
        for position in range(len(state)):
            node = links.nodes[position, DOWNWARD]
            if evidence[node] < 0 and needed[node]:
                given_blanket(links, logs, state, needed, node, distribution)
                state[node] = pick(distribution, 0, links.nodes[node, SIZE], random.random())
            elif needed[node]:
                # Its parents came earlier in the order, so they have had their turn.
                log_weight += logs[table_row(links, state, node) + state[node]]
            proposal[node] = evidence[node]
        # Zeros can wall off states from moves of one node. This Metropolis jump reaches them all.
        gain = _fill(links, chances, logs, random, proposal) - log_weight
        if random.random() < math.exp(gain):
            state, proposal = proposal, state
        if sweep > 0 and sweep % thinning == 0:
            row = rows[sweep // thinning - 1]
            for node in range(len(state)):
                row[node] = state[node] if needed[node] else -1
            _fill(links, chances, logs, random, row)
