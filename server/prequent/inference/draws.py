"""The compiled samplers: likelihood weighting, and a Gibbs chain."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from prequent.inference.effort import spend
from prequent.inference.evidence import Case
from prequent.inference.junction import flatten
from prequent.inference.layout import (
    Layout,
    add_blank_ancestors,
    given_blanket,
    lay_out,
    logs_of,
    table_row,
)
from prequent.network.compiled import Codes, Floats, Integers, inlined, kernel

MOST_DRAWN_CELLS = 500_000_000
"""The most nodes times rows that one request may draw, kept or not."""

_BLOCK_CELLS = 250_000
_STEPS_IN_A_CELL = 8


class Sampler:
    """One seeded stream of draws. Its rows are rows by nodes."""

    def __init__(self, case: Case, seed: int) -> None:
        self.random = np.random.default_rng(seed % 2**64)
        self._layout, self._evidence = lay_out(case.network.graph), case.row()
        self._chances = flatten(case.network.tables)
        self._logs = logs_of(self._chances)
        # A node with many states or parents takes longer to draw.
        steps = int(self._layout.sizes.sum()) + len(self._layout.parents)
        self.most_rows = MOST_DRAWN_CELLS // max(len(self._evidence), steps // _STEPS_IN_A_CELL)

    def weighted(self, rows: int) -> Iterator[tuple[Codes, Floats]]:
        """Blocks of rows that agree with the evidence, each with the log of its likelihood."""
        block = max(_BLOCK_CELLS // len(self._evidence), 1)
        for first in range(0, rows, block):
            drawn = np.tile(self._evidence, (min(block, rows - first), 1))
            spend(drawn.size)
            log_weights = np.empty(len(drawn))
            _draw_weighted(self._layout, self._chances, self._logs, self.random, drawn, log_weights)
            yield drawn, log_weights

    def chain(self, start: Codes, rows: int, burn_in: int, thinning: int) -> Codes:
        """`start` has a state for every node, agrees with the evidence, and is possible."""
        drawn = np.tile(self._evidence, (rows, 1))
        tables = self._layout, self._chances, self._logs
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
def _fill(
    layout: Layout, chances: Floats, logs: Floats, random: Generator, nodes: Integers, row: Codes
) -> float:
    """Draw the blanks among `nodes`, in order, and return the log likelihood of the others."""
    log_weight = 0.0
    for node in nodes:
        first = table_row(layout, row, node)
        if row[node] < 0:
            row[node] = pick(chances, first, layout.sizes[node], random.random())
        else:
            log_weight += logs[first + row[node]]
    return log_weight


@kernel
def _draw_weighted(
    layout: Layout, chances: Floats, logs: Floats, random: Generator, rows: Codes, weights: Floats
) -> None:
    for index in range(len(rows)):
        weights[index] = _fill(layout, chances, logs, random, layout.order, rows[index])


@kernel
def _run_chain(
    layout: Layout,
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
    needed, distribution = np.empty(len(state), np.bool_), np.empty(layout.sizes.max())
    for node in range(len(state)):
        needed[node] = evidence[node] >= 0
    add_blank_ancestors(layout, evidence, needed)
    for sweep in range(1 - burn_in, len(rows) * thinning + 1):
        log_weight = 0.0
        for node in layout.order:
            if evidence[node] < 0 and needed[node]:
                given_blanket(layout, logs, state, needed, node, distribution)
                state[node] = pick(distribution, 0, layout.sizes[node], random.random())
            elif needed[node]:
                # Its parents came earlier in the order, so they have had their turn.
                log_weight += logs[table_row(layout, state, node) + state[node]]
            proposal[node] = evidence[node]
        # Zeros can wall off states from moves of one node. This Metropolis jump reaches them all.
        gain = _fill(layout, chances, logs, random, layout.order, proposal) - log_weight
        if random.random() < math.exp(gain):
            state, proposal = proposal, state
        if sweep > 0 and sweep % thinning == 0:
            row = rows[sweep // thinning - 1]
            for node in range(len(state)):
                row[node] = state[node] if needed[node] else -1
            _fill(layout, chances, logs, random, layout.order, row)
