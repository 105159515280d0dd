"""Baum-Welch: EM whose expected counts come from whole sequences, and not from single rows.

A key's first retained row starts a sequence, as does the row after any that a rollback undid. A
fresh start must win by a factor of 100, since it gives the states other meanings. Where weights
differ between rows, the objective may fall slightly, which ends the run.
"""

from collections.abc import Iterator

import numpy as np

from prequent.encoding.design import Chain
from prequent.inference.expectation import Expected
from prequent.inference.local import IMPOSSIBLE
from prequent.model.sequences.sequences import Sequences
from prequent.network.compiled import Floats, Integers
from prequent.network.priors import Network

_FOLLOWED = 0.75


class BaumWelch:
    def __init__(self, sequences: Sequences, weights: Floats) -> None:
        """A weight scales its row's counts and score, and leaves the row's evidence as it is."""
        self._sequences, self.weights = sequences, weights

    def parts(self, chances: Floats) -> Iterator[tuple[int, Expected | None]]:
        sequences, counts = self._sequences, np.zeros_like(chances)
        filtered = sequences.unfiltered()
        for done in sequences.forward(chances, filtered):
            yield done // 2, None
        for done in sequences.backward(chances, filtered, self.weights, counts):
            yield (sequences.rows + done) // 2, None
        is_impossible = (filtered.flags & IMPOSSIBLE > 0) & (self.weights > 0)
        surprise = float((filtered.scores * self.weights).sum(where=~is_impossible))
        yield sequences.rows, Expected(counts, -surprise, int(is_impossible.sum()))


def fresh_start(network: Network, chain: Chain, number: int) -> Network:
    """Tables in which the states look alike, for EM to part, but already follow each other.

    Were the states independent, no pass would gain from parting them. In even starts a state
    tends to stay, and in odd ones to move on round a cycle: of all states, then of two, and so on.
    """
    graph, tables = network.graph, list(network.tables)
    for child, parents in enumerate(graph.parents):
        axes = tuple(axis for axis, parent in enumerate(parents) if parent in chain)
        table = tables[child].reshape(graph.shape(child))
        if child == chain.state:
            states = graph.sizes[child]
            moves = np.full((1 + states, states), 1 / states)
            moves[1:] += _FOLLOWED * (np.eye(states)[_successors(states, number)] - moves[1:])
            alike = np.expand_dims(moves, [a for a in range(len(parents)) if a not in axes])
        else:
            alike = table.mean(axis=axes, keepdims=True)
        tables[child] = np.broadcast_to(alike, table.shape).reshape(tables[child].shape).copy()
    return Network(graph, tuple(tables))


def _successors(states: int, number: int) -> Integers:
    successors = np.arange(states)
    if number % 2:
        length = states if number == 1 else 2 + (number // 2 - 1) % max(states - 1, 1)
        for first in range(0, states, length):
            successors[first : first + length] = np.roll(successors[first : first + length], -1)
    return successors
