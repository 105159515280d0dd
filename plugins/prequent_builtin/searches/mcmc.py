"""Metropolis-Hastings over graphs."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from prequent.plugin import Dag, Floats, Problem, Sampler, Walk
from prequent_builtin.options import AtLeastOne
from prequent_builtin.searches.auto import Auto

RESTING_SHARE = 0.1


def offers(gains: Floats) -> tuple[Floats, float]:
    """Weights in proportion to min(1, each move's ratio of posteriors), and their log sum."""
    logs = np.minimum(gains, 0)
    if (highest := float(logs.max())) == -math.inf:
        return logs, highest
    weights = np.exp(logs - highest)
    return weights, highest + math.log(weights.sum())


class _Chain:
    """Offers each move in proportion to min(1, its ratio of posteriors) (Zanella, 2020).

    The posteriors then cancel in the Hastings ratio, and leave that of the two graphs' totals.
    """

    def __init__(self, walk: Walk, temperature: float) -> None:
        self.walk, self._temperature = walk, temperature
        self._weights, self._log_total = self._offers()

    def step(self) -> None:
        # A chain that always moved could fall into step with the thinning.
        if self._log_total == -math.inf or self.walk.problem.random.random() < RESTING_SHARE:
            return
        back = self.walk.make(self.walk.draw(self._weights))
        weights, log_total = self._offers()
        if self.walk.problem.random.random() < math.exp(min(self._log_total - log_total, 0)):
            self._weights, self._log_total = weights, log_total
        else:
            self.walk.make(back)

    def _offers(self) -> tuple[Floats, float]:
        return offers(self.walk.gains() / self._temperature)


@dataclass(frozen=True)
class Tempered(Sampler):
    """Runs hotter chains beside the real one, and swaps graphs between them (Geyer, 1991)."""

    takes_graph_scores = True

    thinning: AtLeastOne = 5
    """Moves for each draw."""
    temperatures: Annotated[int, Field(ge=1, le=64)] = 4
    hottest: Annotated[float, Field(ge=1, le=1e6)] = 2.0

    def sample(self, problem: Problem, draws: int) -> Iterator[Dag]:
        # On many rows, no chain of single moves would reach the likely graphs from afar.
        yield (first := Auto().search(problem))
        heats = np.geomspace(1, self.hottest, self.temperatures).tolist()
        chains = [_Chain(Walk(problem, first), heat) for heat in heats]
        for draw in range(1, draws):
            for chain in chains:
                for _ in range(self.thinning):
                    if not problem.go_on(draw / draws):
                        return
                    chain.step()
            for at in range(draw % 2, len(chains) - 1, 2):
                cold, hot = chains[at].walk, chains[at + 1].walk
                gain = (hot.score - cold.score) * (1 / heats[at] - 1 / heats[at + 1])
                if problem.random.random() < math.exp(min(gain, 0)):
                    chains[at : at + 2] = _Chain(hot, heats[at]), _Chain(cold, heats[at + 1])
            yield chains[0].walk.graph


@dataclass(frozen=True)
class MetropolisHastings(Sampler):
    """Draws graphs by adding, removing and reversing edges (Madigan and York, 1995)."""

    takes_graph_scores = True

    thinning: AtLeastOne = 5

    def sample(self, problem: Problem, draws: int) -> Iterator[Dag]:
        return Tempered(self.thinning, temperatures=1).sample(problem, draws)
